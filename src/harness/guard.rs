//! Turns a panic into a value, quietly.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Panic> = RefCell::default();
}

#[derive(Default)]
pub struct Panic {
    pub message: String,
    /// The file, from its crate's folder on, and the line: the same on every machine.
    pub site: String,
}

/// What `work` was changing may be left half done, so the caller discards it after a panic.
pub fn guard<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                return previous(info);
            }
            let site = info
                .location()
                .map(|at| format!("{}:{}", portable(at.file()), at.line()))
                .unwrap_or_default();
            LAST_PANIC
                .set(Panic { message: info.payload_as_str().unwrap_or("no message").into(), site });
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    outcome.map_err(|_| LAST_PANIC.take())
}

fn portable(path: &str) -> String {
    let path = path.replace('\\', "/");
    let crate_folder = path.rfind("/src/").and_then(|src| path[..src].rfind('/'));
    path[crate_folder.map_or(0, |slash| slash + 1)..].into()
}
