//! What people and programs read: diagnostics, summaries and pages.

mod diagnostic;
#[cfg(feature = "cli")]
pub mod explain;
mod finding;
mod summary;
mod table;

pub use diagnostic::Diagnostic;
pub use finding::{Evidence, describe_failure, explain_failure};
pub use summary::{explain_group, findings_text, json, tally_text};
pub use table::Table;
