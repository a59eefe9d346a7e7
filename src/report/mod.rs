//! What people and programs read: diagnostics, summaries and pages.

#[cfg(feature = "cli")]
pub mod comparison;
mod cost;
mod diagnostic;
#[cfg(feature = "cli")]
pub mod explain;
mod finding;
#[cfg(feature = "cli")]
pub mod run;
mod summary;
mod table;
#[cfg(feature = "cli")]
pub mod verified;

pub use cost::{cost_json, cost_text};
pub use diagnostic::Diagnostic;
pub use finding::{Evidence, describe_failure, explain_failure};
pub use summary::{explain_group, findings_text, idle_text, json, tally_text};
pub use table::Table;
