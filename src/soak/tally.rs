//! What a run has judged and skipped, and whether that is enough to call it a pass.

use super::group::subject_of;
use crate::code::Cost;
use crate::features::Features;
use crate::harness::{Case, Exercise, Exercised, Failure};
use crate::spelling::counted;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The default for the share of a subject's cases that may be skipped.
pub const MAX_SKIPPED: f64 = 0.1;
/// One in this many of its other cases must give code.
const LEAST_WITH_CODE: u64 = 10;

/// How often something was exercised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frequency {
    pub cases: u64,
    pub total: u64,
}

/// What became of the cases of one subject.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turnout {
    pub with_code: u64,
    /// Those that it refused, crashed or hung on, or gave a malformed answer for.
    pub without_code: u64,
    pub skipped: u64,
}

/// Sums over cases, which add up in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The cases that got a verdict, whether they passed or not.
    pub cases: u64,
    pub instructions: u64,
    pub subjects: BTreeMap<String, Turnout>,
    /// By reason.
    pub skipped: BTreeMap<String, u64>,
    pub exercised: [Frequency; Exercise::ALL.len()],
    pub executed: Cost,
    /// The features that some judged case was generated with.
    pub features: Features,
}

impl Tally {
    /// Notes the allocators that a run is to test, so that one which gets no case is missed.
    pub fn expect<'a>(&mut self, allocators: impl IntoIterator<Item = &'a str>) {
        allocators.into_iter().for_each(|name| _ = self.turnout(name));
    }

    fn turnout(&mut self, allocator: &str) -> &mut Turnout {
        let subject = subject_of(allocator);
        if !self.subjects.contains_key(subject) {
            self.subjects.insert(subject.into(), Turnout::default());
        }
        self.subjects.get_mut(subject).expect("it was just inserted")
    }

    pub fn count(&mut self, case: &Case, failure: Option<&Failure>, exercised: &Exercised) {
        let turnout = self.turnout(&case.allocator);
        match failure.is_none_or(Failure::is_in_code) {
            true => turnout.with_code += 1,
            false => turnout.without_code += 1,
        }
        self.cases += 1;
        self.instructions += case.program.size() as u64;
        for (frequency, count) in self.exercised.iter_mut().zip(exercised.counts) {
            frequency.cases += u64::from(count > 0);
            frequency.total += count;
        }
        self.executed += exercised.executed;
        self.features = self.features | exercised.features;
    }

    /// Without an allocator it is a file that is skipped, and no subject's case.
    pub fn skip(&mut self, allocator: Option<&str>, reason: String) {
        allocator.inspect(|name| self.turnout(name).skipped += 1);
        self.add_reason(reason, 1);
    }

    fn add_reason(&mut self, reason: String, cases: u64) {
        // A subject may give a new reason every time, and a soak must not grow.
        const REASONS: usize = 32;
        let is_kept = self.skipped.len() < REASONS || self.skipped.contains_key(&reason);
        *self.skipped.entry(if is_kept { reason } else { "other reasons".into() }).or_default() +=
            cases;
    }

    pub fn skipped_cases(&self) -> u64 {
        self.skipped.values().sum()
    }

    pub fn cases_without_code(&self) -> u64 {
        self.subjects.values().map(|turnout| turnout.without_code).sum()
    }

    /// A complaint about each subject that skipped more than this share of its cases.
    pub fn too_many_skipped(&self, max_skipped: f64) -> Vec<String> {
        let most = (1e4 * max_skipped).round() / 100.0;
        let complaint = |(subject, &Turnout { with_code, without_code, skipped }): (&String, _)| {
            let all = with_code + without_code + skipped;
            (skipped as f64 > max_skipped * all as f64).then(|| {
                format!(
                    "`{subject}` skipped {skipped} of {}, which is more than the {most}% allowed",
                    counted(all, "case")
                )
            })
        };
        self.subjects.iter().filter_map(complaint).collect()
    }

    /// A complaint about each subject that gave no code to judge, or hardly any.
    pub fn untested(&self) -> Vec<String> {
        if self.cases == 0 {
            return vec!["no case was judged".into()];
        }
        let complaint = |(subject, turnout): (&String, &Turnout)| {
            let Turnout { with_code, without_code, .. } = *turnout;
            let all = with_code + without_code;
            match with_code {
                0 => Some(format!("no code of `{subject}` was judged")),
                _ => (with_code * LEAST_WITH_CODE < all).then(|| {
                    format!("`{subject}` gave code for only {with_code} of {all} cases, since known bugs end the others")
                }),
            }
        };
        self.subjects.iter().filter_map(complaint).collect()
    }

    pub fn absorb(&mut self, other: Self) {
        self.cases += other.cases;
        self.instructions += other.instructions;
        for (subject, turnout) in other.subjects {
            let sum = self.subjects.entry(subject).or_default();
            sum.with_code += turnout.with_code;
            sum.without_code += turnout.without_code;
            sum.skipped += turnout.skipped;
        }
        other.skipped.into_iter().for_each(|(reason, cases)| self.add_reason(reason, cases));
        for (sum, frequency) in self.exercised.iter_mut().zip(other.exercised) {
            sum.cases += frequency.cases;
            sum.total += frequency.total;
        }
        self.executed += other.executed;
        self.features = self.features | other.features;
    }
}
