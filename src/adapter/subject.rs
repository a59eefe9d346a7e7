//! An allocator or a splitter, and how a worker gets its own.

use crate::allocate::builtin::{Algorithm, BuiltIn};
use crate::allocate::{Allocator, Input};
use crate::fault::Faults;
use std::sync::Arc;

/// Makes one worker's instance of a subject, or says why it cannot be had.
pub type Factory<T> = Arc<dyn Fn() -> Result<Box<T>, String> + Send + Sync>;

/// Writes a finding so that it shows without splitcheck. It gets the allocator's name, the
/// functions of the case as that allocator gets them, and the fixture's `finding` line.
pub type Export = fn(&str, &[Input], &str) -> Result<String, String>;

/// Where a subject runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// It is ours: it is trusted not to die or hang, and takes a function as the splitter leaves it.
    BuiltIn(Algorithm),
    /// In this process, which it can take down.
    Linked,
    /// In a process of its own.
    Separate,
}

pub struct Subject<T: ?Sized> {
    pub name: String,
    pub about: String,
    pub make: Factory<T>,
    pub nature: Nature,
    pub export: Option<Export>,
}

impl<T: ?Sized> Clone for Subject<T> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            about: self.about.clone(),
            make: self.make.clone(),
            nature: self.nature,
            export: self.export,
        }
    }
}

impl Subject<dyn Allocator> {
    pub fn built_in((algorithm, name, about): (Algorithm, &str, &str)) -> Self {
        Self {
            name: name.into(),
            about: about.into(),
            make: Arc::new(move || Ok(Box::new(BuiltIn::new(algorithm, Default::default())))),
            nature: Nature::BuiltIn(algorithm),
            export: None,
        }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.nature, Nature::BuiltIn(_))
    }

    /// An instance with those of the faults that are part of it.
    pub fn make_with(&self, faults: Faults) -> Result<Box<dyn Allocator>, String> {
        match self.nature {
            Nature::BuiltIn(it) => Ok(Box::new(BuiltIn::new(it, faults.of_allocator(it)))),
            _ => (self.make)(),
        }
    }
}
