//! The allocators of the regalloc2 crate.

use super::Subject;
use crate::allocate::Allocator;

pub fn subjects() -> Vec<Subject<dyn Allocator>> {
    Vec::new()
}
