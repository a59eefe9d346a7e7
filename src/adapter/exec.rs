//! An allocator in a process of its own.

use super::Subject;
use crate::allocate::Allocator;
use std::time::Duration;

/// The subject that a name such as `exec:python3 allocator.py` stands for.
pub fn subject(_name: &str, _timeout: Duration) -> Option<Subject<dyn Allocator>> {
    None
}
