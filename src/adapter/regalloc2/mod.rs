//! The allocators of the regalloc2 crate. `docs/regalloc2.md` has the contract that this keeps.

mod allocator;
mod answer;
mod contract;
mod export;
mod function;
mod import;
mod registers;

use super::subject::{Nature, Subject};
use crate::allocate::Allocator;
pub use allocator::{ALGORITHMS, Regalloc2};
pub use import::{Inexpressible, import};
use regalloc2::Algorithm;
use std::sync::Arc;

pub fn subjects() -> Vec<Subject<dyn Allocator>> {
    let subject = |(algorithm, name, about): (Algorithm, &str, &str)| Subject::<dyn Allocator> {
        name: name.into(),
        about: about.into(),
        make: Arc::new(move || Ok(Box::new(Regalloc2::new(algorithm)))),
        nature: Nature::Linked,
        export: Some(export::export),
    };
    ALGORITHMS.map(subject).into()
}
