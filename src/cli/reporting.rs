//! The reports that `fuzz` and `merge` end with.

use super::args::ReportArgs;
use super::output::{emit_json, say};
use super::record::Record;
use super::session::{Outcome, Session};
use crate::fixture::{Folder, write_atomically};
use crate::report::run::Run;
use std::path::{Path, PathBuf};

/// Fails now if a file could not be written there later.
pub fn check_writable(path: &Path) -> Outcome<()> {
    // The new file is renamed into place, which would replace a link or a device.
    let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    if is_special || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(format!("cannot write `{}`: it is not a plain file", path.display()).into());
    }
    Folder::new(path.parent().unwrap_or(path))?;
    Ok(())
}

impl ReportArgs {
    pub fn check(&self) -> Outcome<()> {
        let paths = [&self.report, &self.junit, &self.html].into_iter().flatten();
        paths.map(PathBuf::as_path).try_for_each(check_writable)
    }

    /// Tries every report, even if one fails.
    pub fn deliver(&self, session: &Session, run: &Run, record: Option<&Record>) -> Outcome<()> {
        let (mut harness, mut json) = (session.harness(), run.json());
        if let Some(record) = record {
            json["record"] = serde_json::json!(record);
        }
        let write = |path: &Option<PathBuf>, text: &mut dyn FnMut() -> Result<String, String>| {
            path.as_deref().map_or(Ok(()), |path| Ok(write_atomically(path, &text()?)?))
        };
        let outcomes = [
            write(&self.report, &mut || Ok(format!("{json:#}\n"))),
            write(&self.junit, &mut || run.junit(&mut harness)),
            write(&self.html, &mut || Ok(run.page(&mut harness))),
            if self.json { emit_json(&json) } else { say(run.text(&mut harness)) },
        ];
        outcomes.into_iter().collect()
    }
}
