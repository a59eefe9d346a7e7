//! What `cc` found in one compilation, kept in a file beside the compiler's output.

use crate::fixture::{read_text, write_atomically};
use crate::report::verified::Verified;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const SUFFIX: &str = ".splitcheck.json";

#[derive(Serialize, Deserialize)]
struct Results {
    /// Whether they count only while the file that they are named after is there.
    goes_with_output: bool,
    verified: Verified,
}

fn path_for(output: &Path) -> PathBuf {
    let mut name = output.as_os_str().to_owned();
    name.push(SUFFIX);
    name.into()
}

pub fn save(output: &Path, verified: Verified) -> Result<(), String> {
    // A link step has the name of its output in common with no compilation that still counts.
    if verified.functions == 0 && verified.errors.is_empty() {
        let _ = std::fs::remove_file(path_for(output));
        return Ok(());
    }
    let results = Results { goes_with_output: output.is_file(), verified };
    write_atomically(&path_for(output), &serde_json::json!(results).to_string())
}

/// All the results below a folder.
pub fn gather(folder: &Path) -> Result<Verified, String> {
    let (mut all, mut is_any) = (Verified::default(), false);
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.map_err(|error| error.to_string())?.into_path();
        let Some(output) = path.to_str().and_then(|it| it.strip_suffix(SUFFIX)) else { continue };
        let results: Results = serde_json::from_str(&read_text(&path)?).map_err(|error| {
            format!("cannot read `{}`: {error}; build it again", path.display())
        })?;
        if !results.goes_with_output || Path::new(output).exists() {
            (all, is_any) = (all.and(results.verified), true);
        }
    }
    if is_any { Ok(all) } else { Err("nothing here was built with `splitcheck cc`".into()) }
}
