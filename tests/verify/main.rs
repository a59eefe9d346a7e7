//! `verify` and `cc`: on dumps that are written here, and on what LLVM makes.
#![cfg(all(unix, feature = "cli"))]

#[path = "../common/mod.rs"]
mod common;
mod compilers;
mod dump;
mod input;
mod values;
