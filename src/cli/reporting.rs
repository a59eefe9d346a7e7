//! The reports that `fuzz` and `merge` end with.

use super::args::ReportArgs;
use super::output::{emit_json, say};
use super::record::Record;
use super::session::Session;
use super::status::Outcome;
use crate::fixture::{Folder, write_atomically};
use crate::report::run::Run;
use std::path::{Path, PathBuf};

/// Fails now if a file could not be written there later.
pub fn check_writable(path: &Path) -> Outcome<()> {
    if path == Path::new("-") {
        return Err("this option writes a file, not standard output; `--json` prints".into());
    }
    // The new file is renamed into place, which would replace a link or a device.
    let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    if is_special || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(format!("cannot write `{}`: it is not a plain file", path.display()).into());
    }
    Folder::new(path.parent().unwrap_or(path))?;
    Ok(())
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    real(a) == real(b)
}

impl ReportArgs {
    pub fn check(&self) -> Outcome<()> {
        let paths: Vec<&PathBuf> =
            [&self.report, &self.junit, &self.html].into_iter().flatten().collect();
        for (position, path) in paths.iter().enumerate() {
            check_writable(path)?;
            if paths[..position].iter().any(|other| is_same_file(other, path)) {
                return Err(format!("two reports cannot both go to `{}`", path.display()).into());
            }
        }
        Ok(())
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
