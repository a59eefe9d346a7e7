//! The failures that are put down to one bug, and the fixture that stands for them.

use super::doubt::Doubt;
use crate::allocate::builtin::Algorithm;
use crate::features::Features;
use crate::fixture::{self, Folder, Recorded, write_atomically};
use crate::harness::{Case, Failure, Rig};
use crate::minimize::{Failing, Signature};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub allocator: String,
    /// That of the fixture.
    pub failure: Failure,
    /// What each of its failures has. `None` if the case was not minimized.
    pub signature: Option<Signature>,
    /// The first case of this run in the group; `None` for a known bug that has not occurred.
    pub case_index: Option<u64>,
    pub occurrences: u64,
    /// By the [reason](Self::doubt).
    pub doubts: BTreeMap<String, Doubt>,
    /// The size of the fixture's program.
    pub instructions: usize,
    pub fixture: String,
    /// `None` if the run keeps no files, or if `save_error` says why not.
    pub path: Option<PathBuf>,
    /// When this run wrote that file, if it was not there before.
    pub created_at: Option<SystemTime>,
    pub save_error: Option<String>,
    pub is_known: bool,
    /// The position of a later group that has less in its signature, and counts for both.
    pub merged_into: Option<usize>,
    /// Whether the fixture fails with a fresh subject.
    pub repeats: bool,
    /// Whether an input of the generated case showed the failure, and not the checker alone.
    pub was_executed: bool,
    /// From the start of the run to the failure, and from there to the minimized fixture.
    pub seconds_to_find: f64,
    pub seconds_to_minimize: f64,
}

/// The built-in allocators count as one, since they share all but the choice of registers.
pub fn subject_of(allocator: &str) -> &str {
    if Algorithm::named(allocator).is_some() { "built-in" } else { allocator }
}

impl Group {
    /// A group of one case as it stands. The rig must have judged that case last.
    pub fn of(
        Failing { case, failure }: &Failing,
        signature: Option<Signature>,
        rig: &mut dyn Rig,
    ) -> Self {
        let (needs, signs) = signature.map(|it| (it.needs, it.signs)).unzip();
        let recorded = Recorded { needs, signs, ..Recorded::new(failure.clone()) };
        let code = failure.is_in_code().then(|| rig.failing_code(case)).flatten();
        let text = fixture::print(case, Some(&recorded), code.as_deref());
        Self::recorded(text, case, recorded)
    }

    /// A group of one failure that a fresh subject does not repeat.
    pub fn unrepeated(Failing { case, failure }: &Failing) -> Self {
        let recorded = Recorded { repeats: false, ..Recorded::new(failure.clone()) };
        Self::recorded(fixture::print(case, Some(&recorded), None), case, recorded)
    }

    pub fn recorded(fixture: String, case: &Case, recorded: Recorded) -> Self {
        let Recorded { failure, needs, signs, repeats } = recorded;
        Self {
            allocator: case.allocator.clone(),
            was_executed: failure.real_input.is_some(),
            failure,
            signature: needs.map(|needs| Signature { needs, signs: signs.unwrap_or_default() }),
            case_index: None,
            occurrences: 0,
            doubts: BTreeMap::new(),
            instructions: case.program.size(),
            fixture,
            path: None,
            created_at: None,
            save_error: None,
            is_known: false,
            merged_into: None,
            repeats,
            seconds_to_find: 0.0,
            seconds_to_minimize: 0.0,
        }
    }

    /// None if the case was not minimized.
    pub fn needs(&self) -> Features {
        self.signature.as_ref().map(|signature| signature.needs).unwrap_or_default()
    }

    pub fn has_sign(&self, name: &str) -> bool {
        self.signature.as_ref().is_some_and(|signature| signature.signs.has(name))
    }

    pub fn has_complaint(&self, allocator: &str, failure: &Failure) -> bool {
        subject_of(&self.allocator) == subject_of(allocator)
            && self.failure.has_same_complaint(failure)
    }

    /// Whether a failure has this bug's complaint and all of its signature.
    pub fn fits(&self, allocator: &str, failure: &Failure, signature: &Signature) -> bool {
        self.signature.as_ref().is_some_and(|own| signature.includes(own))
            && self.has_complaint(allocator, failure)
    }

    /// Why a failure that fits may still be another bug: it has a rare sign that this one does not
    /// take, or it has unusual features while nothing but the complaint tells this one.
    pub fn doubt(&self, signature: &Signature) -> Option<&'static str> {
        let own = self.signature.as_ref()?;
        match self.failure.is_in_code() || self.failure.has_site() {
            true => signature.signs.rare_beyond(&own.signs),
            false => (!own.is_telling() && signature.is_telling()).then_some("features"),
        }
    }

    pub fn explains(&self, allocator: &str, failure: &Failure, signature: &Signature) -> bool {
        self.fits(allocator, failure, signature) && self.doubt(signature).is_none()
    }

    /// Whether every failure of the other group fits this one. Of those that could not be minimized
    /// there is only the complaint to go by.
    pub fn covers(&self, other: &Self) -> bool {
        match &other.signature {
            Some(signature) => self.fits(&other.allocator, &other.failure, signature),
            None => {
                (&self.signature, self.repeats) == (&None, other.repeats)
                    && self.has_complaint(&other.allocator, &other.failure)
            }
        }
    }

    /// This group's example under another signature, not yet saved.
    pub fn with_signature(&self, signature: &Signature) -> Self {
        let line = |line: &str| match line.split_once(':') {
            Some(("# needs", _)) => format!("# needs: {}\n", signature.needs),
            Some(("# signs", _)) => format!("# signs: {}\n", signature.signs),
            _ => format!("{line}\n"),
        };
        let fixture = self.fixture.lines().map(line).collect();
        Self { signature: Some(signature.clone()), fixture, path: None, ..self.clone() }
    }

    pub fn save(&mut self, folder: Option<&Folder>) {
        let Some(folder) = folder else { return };
        let path = folder.path_for(self.failure.cause.name(), &self.fixture);
        let is_new = !path.exists();
        (self.path, self.save_error) = match write_atomically(&path, &self.fixture) {
            // A fixture that was there before is still there.
            Err(error) if is_new => (None, Some(error)),
            _ => (Some(path), None),
        };
        self.created_at = self.path.as_deref().and_then(last_write).filter(|_| is_new);
    }

    /// Removes the file, unless another run had written it before or has written it since.
    pub fn discard_file(&mut self) {
        let is_own =
            |path: &PathBuf| self.created_at.is_some() && last_write(path) == self.created_at;
        let _ = self.path.take().filter(is_own).map(std::fs::remove_file);
    }
}

fn last_write(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
