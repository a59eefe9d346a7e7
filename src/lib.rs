//! Finds, proves and minimizes bugs in live-range splitting and register allocation.
//!
//! splitcheck generates programs, has them split and allocated, proves that the target code reads
//! the right values on every path, and runs it beside the original. A failure becomes a small
//! fixture with an explanation.
//!
//! Implement [`Allocator`] or [`Splitter`], and hand it to a [`Suite`]: [`Suite::soak`] is a test,
//! [`fuzz`] is a fuzz target, and `Suite::main` is the whole command line.

#![warn(missing_docs)]
#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "the command line uses the rest")
)]

// Each group imports only from those above it.
mod buffers;
mod spelling;

mod code;
mod features;
pub mod ir;
mod location;
pub mod target;

mod generate;
mod text;
mod validate;

mod judges;

mod allocate;
mod analysis;
mod split;

mod adapter;
mod fault;
#[cfg(feature = "cli")]
mod verify;

mod harness;

mod fixture;
mod minimize;
mod soak;

#[cfg(feature = "cli")]
mod cli;
#[cfg(any(test, feature = "internals"))]
#[doc(hidden)]
pub mod internals;
mod report;
mod suite;

pub use crate::features::{Feature, Features, UnknownFeature};
pub use allocate::{AllocError, Allocation, Allocator, Form, Input};
pub use code::Edit;
pub use generate::Recipe;
pub use harness::Kind;
pub use split::Splitter;
pub use suite::{Finding, Report, Suite, Tested, Tester, fuzz};
#[cfg(feature = "regalloc2")]
pub use {adapter::regalloc2::Inexpressible, fixture::regalloc2::regalloc2_fixture};
