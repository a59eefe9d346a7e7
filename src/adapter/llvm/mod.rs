//! LLVM's allocators, through `llc`.

use super::Subject;
use crate::allocate::Allocator;

pub fn subjects() -> Vec<Subject<dyn Allocator>> {
    Vec::new()
}
