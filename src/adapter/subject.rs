//! An allocator or a splitter that is not built in, and how a worker gets its own.

use crate::allocate::Input;
use std::sync::Arc;

/// Makes one worker's instance of a subject, or says why it cannot be had.
pub type Factory<T> = Arc<dyn Fn() -> Result<Box<T>, String> + Send + Sync>;

/// Writes a finding so that it shows without splitcheck. It gets the allocator's name, the
/// functions of the case as that allocator gets them, and the fixture's `finding` line.
pub type Export = fn(&str, &[Input], &str) -> Result<String, String>;

/// An allocator or a splitter that is not built in.
pub struct Subject<T: ?Sized> {
    pub name: String,
    pub about: String,
    pub make: Factory<T>,
    /// Whether it runs in a process of its own, and so cannot take ours down.
    pub is_separate: bool,
    pub export: Option<Export>,
}

impl<T: ?Sized> Clone for Subject<T> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            about: self.about.clone(),
            make: self.make.clone(),
            is_separate: self.is_separate,
            export: self.export,
        }
    }
}
