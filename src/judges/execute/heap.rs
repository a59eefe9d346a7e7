//! The memory of one run. A pointer is an allocation's number above a 32-bit offset.
//!
//! A number is a position in a table below a count of that entry's reuses. No number is given out
//! twice, so a freed allocation stays an error, and yet the table does not keep an entry for each.

use super::cell::Cell;
use super::halt::HEAP_LIMIT;
use super::halt::{Halt, Limit};
use super::meaning::Trap;
use rustc_hash::FxHashMap;

/// What each reuse of an entry adds to its number. Positions count from 1, and stay below this.
const REUSE: u32 = 2 * HEAP_LIMIT as u32;

/// The most cells that one step clears, so that a limit on steps is a limit on time.
const PAGE: usize = 16;

/// An offset that overflowed. It stays out of bounds whatever is added later.
const STRAYED: i32 = i32::MIN;

/// A large allocation, which has only the pages that were touched.
#[derive(Default)]
struct Paged {
    size: usize,
    pages: FxHashMap<usize, Box<[Cell; PAGE]>>,
}

enum Cells {
    Freed,
    /// Kept in the table, which halves the memory of a heap that is full of these.
    Single(Cell),
    Whole(Box<[Cell]>),
    Paged(Box<Paged>),
}

impl Cells {
    fn size(&self) -> usize {
        match self {
            Self::Freed => 0,
            Self::Single(_) => 1,
            Self::Whole(cells) => cells.len(),
            Self::Paged(paged) => paged.size,
        }
    }
}

struct Allocation {
    number: u32,
    /// The site of its `alloc`.
    site: u32,
    cells: Cells,
}

#[derive(Default)]
pub struct Heap {
    table: Vec<Allocation>,
    /// The next number of each entry that is free and has one left.
    spare_numbers: Vec<u32>,
    /// An emptied one, for the loop that allocates and frees.
    spare_paged: Option<Box<Paged>>,
    size: usize,
}

pub fn offset(pointer: u64, by: u64) -> u64 {
    let old = pointer as i32;
    let new = i64::from(old).checked_add(by as i64).and_then(|sum| i32::try_from(sum).ok());
    let new = new.filter(|_| old != STRAYED).unwrap_or(STRAYED);
    pointer >> 32 << 32 | u64::from(new as u32)
}

/// Out of range for a number that was never given out.
fn position(number: u32) -> usize {
    ((number % REUSE) as usize).wrapping_sub(1)
}

impl Heap {
    pub fn clear(&mut self) {
        self.table.clear();
        self.spare_numbers.clear();
        self.size = 0;
    }

    pub fn allocate(&mut self, size: u64, site: u32) -> Result<u64, Halt> {
        if size as i64 <= 0 {
            return Err(Trap::EmptyAllocation.into());
        }
        if size > (HEAP_LIMIT - self.size) as u64 {
            return Err(Halt::Limit(Limit::Heap));
        }
        let number = self.spare_numbers.pop().unwrap_or(self.table.len() as u32 + 1);
        if number == REUSE {
            return Err(Halt::Limit(Limit::Pointers));
        }
        let cells = match size as usize {
            1 => Cells::Single(Cell::POISON),
            size @ ..=PAGE => Cells::Whole(vec![Cell::POISON; size].into()),
            size => {
                let mut paged = self.spare_paged.take().unwrap_or_default();
                paged.size = size;
                Cells::Paged(paged)
            }
        };
        self.size += size as usize;
        match self.table.get_mut(position(number)) {
            Some(entry) => *entry = Allocation { number, site, cells },
            None => self.table.push(Allocation { number, site, cells }),
        }
        Ok(u64::from(number) << 32)
    }

    #[inline]
    fn cells(&mut self, pointer: u64) -> Option<&mut Cells> {
        let number = (pointer >> 32) as u32;
        let allocation = self.table.get_mut(position(number))?;
        (allocation.number == number).then_some(&mut allocation.cells)
    }

    pub fn free(&mut self, pointer: u64) -> Result<(), Trap> {
        let live = self.cells(pointer).filter(|cells| cells.size() > 0 && pointer as u32 == 0);
        let freed = std::mem::replace(live.ok_or(Trap::BadFree)?, Cells::Freed);
        self.size -= freed.size();
        // Emptying a map takes time in proportion to the most that it ever held.
        if let Cells::Paged(mut paged) = freed
            && paged.pages.capacity() <= PAGE
        {
            paged.pages.clear();
            self.spare_paged = Some(paged);
        }
        self.spare_numbers.extend(((pointer >> 32) as u32).checked_add(REUSE));
        Ok(())
    }

    #[inline]
    pub fn cell(&mut self, pointer: u64) -> Result<&mut Cell, Trap> {
        let offset = pointer as u32 as usize;
        match self.cells(pointer).ok_or(Trap::BadPointer)? {
            Cells::Single(cell) if offset == 0 => Ok(cell),
            Cells::Whole(cells) => cells.get_mut(offset).ok_or(Trap::BadPointer),
            Cells::Paged(paged) if offset < paged.size => {
                let page =
                    paged.pages.entry(offset / PAGE).or_insert_with(|| [Cell::POISON; PAGE].into());
                Ok(&mut page[offset % PAGE])
            }
            _ => Err(Trap::BadPointer),
        }
    }

    /// The site of an `alloc` whose memory is not freed.
    pub fn leak(&self) -> Option<u32> {
        self.table.iter().find(|allocation| allocation.cells.size() > 0).map(|it| it.site)
    }
}
