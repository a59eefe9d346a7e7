//! The memory of one run. A pointer is an allocation's number above a 32-bit offset.

use super::engine::{Cell, Halt, Limit};
use super::meaning::Trap;

/// The most values that may be allocated at once, and the most allocations in one run.
pub const HEAP_LIMIT: usize = 1 << 24;

/// The most values that one run may allocate in all, since each takes time to clear.
pub const TURNOVER_LIMIT: usize = 1 << 29;

/// An offset that overflowed. It stays out of bounds whatever is added later.
const STRAYED: i32 = i32::MIN;

#[derive(Default)]
pub struct Heap {
    /// Numbers are never used again, so that a freed allocation, which is empty, stays an error.
    allocations: Vec<Box<[Cell]>>,
    cells: usize,
    turnover: usize,
}

pub fn offset(pointer: u64, by: u64) -> u64 {
    let old = pointer as i32;
    let new = i64::from(old).checked_add(by as i64).and_then(|sum| i32::try_from(sum).ok());
    let new = new.filter(|_| old != STRAYED).unwrap_or(STRAYED);
    pointer >> 32 << 32 | u64::from(new as u32)
}

impl Heap {
    pub fn clear(&mut self) {
        self.allocations.clear();
        (self.cells, self.turnover) = (0, 0);
    }

    pub fn allocate(&mut self, size: u64) -> Result<u64, Halt> {
        if size as i64 <= 0 {
            return Err(Trap::EmptyAllocation.into());
        }
        let room = (HEAP_LIMIT - self.cells).min(TURNOVER_LIMIT - self.turnover);
        if size > room as u64 || self.allocations.len() == HEAP_LIMIT {
            return Err(Halt::Limit(Limit::Heap));
        }
        self.cells += size as usize;
        self.turnover += size as usize;
        self.allocations.push(vec![Cell::POISON; size as usize].into());
        Ok((self.allocations.len() as u64) << 32)
    }

    fn allocation(&mut self, pointer: u64) -> Option<&mut Box<[Cell]>> {
        self.allocations.get_mut(((pointer >> 32) as usize).checked_sub(1)?)
    }

    pub fn free(&mut self, pointer: u64) -> Result<(), Trap> {
        let live =
            self.allocation(pointer).filter(|cells| !cells.is_empty() && pointer as u32 == 0);
        let freed = std::mem::take(live.ok_or(Trap::BadFree)?);
        self.cells -= freed.len();
        Ok(())
    }

    #[inline]
    pub fn cell(&mut self, pointer: u64) -> Result<&mut Cell, Trap> {
        self.allocation(pointer)
            .and_then(|cells| cells.get_mut(pointer as u32 as usize))
            .ok_or(Trap::BadPointer)
    }
}
