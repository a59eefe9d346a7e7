//! Judges with subjects that have seen nothing else, so that a fixture holds all that it takes.

use crate::harness::{Case, Exercised, Rig, Verdict};
use crate::minimize::{Failing, preceded_by};

/// Starts the subjects again for every case.
pub struct Fresh<'a>(pub &'a mut dyn Rig);

impl Rig for Fresh<'_> {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.0.restart();
        self.0.judge(case)
    }

    fn exercised(&self) -> Exercised {
        self.0.exercised()
    }

    fn failing_code(&mut self, case: &Case) -> Option<String> {
        self.0.failing_code(case)
    }

    fn restart(&mut self) {}

    fn restarts_each_time(&self) -> bool {
        true
    }
}

/// How a case fails with fresh subjects and the full time.
pub fn alone(case: &Case, rig: &mut dyn Rig) -> Option<Failing> {
    let case = Case { is_hurried: false, ..case.clone() };
    Fresh(rig).judge(&case).failure().map(|failure| Failing { case, failure })
}

/// The case if it fails alone, or else with as few as will do of the cases before it.
pub fn reproduce(
    failing: &Failing,
    earlier: &dyn Fn() -> Vec<Case>,
    rig: &mut dyn Rig,
) -> Option<Failing> {
    alone(&failing.case, rig).or_else(|| {
        let earlier = earlier();
        let counts =
            std::iter::successors(Some(1), |&count| (count < earlier.len()).then_some(4 * count));
        let histories = counts.map(|count| &earlier[earlier.len().saturating_sub(count)..]);
        let cases =
            histories.filter(|it| !it.is_empty()).filter_map(|it| preceded_by(it, &failing.case));
        cases
            .filter_map(|case| alone(&case, rig))
            .find(|it| it.failure.has_same_complaint(&failing.failure))
    })
}
