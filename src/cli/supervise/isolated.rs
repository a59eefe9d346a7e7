//! Judges one case at a time in a child, so that whatever ends the child is that case's finding.

use super::{JUDGE, STARTUP, failure_of, hear, hear_parent, spawn, tell_parent};
use crate::adapter::protocol::to_line;
use crate::adapter::{Child, Pace, Question};
use crate::cli::status::{Outcome, Status};
use crate::harness::{Case, Exercised, Harness, Rig, Verdict};
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Default, Serialize, Deserialize)]
struct Details {
    exercised: Exercised,
    code: Option<String>,
}

/// The role `judge`. Only subjects can hang, so it says when they start and when they are done.
pub fn serve_as_judge(mut harness: Harness) -> Outcome {
    tell_parent(&());
    while let Some(case) = hear_parent::<Case>()? {
        tell_parent(&super::watchdog::keeps_own_time(&harness.subjects, &case));
        let mut is_told = false;
        let verdict = harness.judge_in_steps(&case, || {
            tell_parent(&());
            is_told = true;
        });
        if !is_told {
            tell_parent(&());
        }
        let code = harness.failing_code(&case);
        tell_parent(&(verdict, Details { exercised: harness.exercised(), code }));
    }
    Ok(Status::Clean)
}

/// Judges each case in a child, and starts another when that one dies.
pub struct Isolated {
    child: Option<Child>,
    pace: Pace,
    last: Details,
}

impl Isolated {
    pub fn new(timeout: Duration) -> Self {
        Self { child: None, pace: Pace::new(timeout), last: Details::default() }
    }

    fn ask(&mut self, case: &Case) -> Result<Verdict, Verdict> {
        let question = Question {
            instructions: case.program.size(),
            is_hurried: case.is_hurried,
            is_first: self.child.is_none(),
        };
        let mut child = self.child.take().map_or_else(start, Ok).map_err(Verdict::Unavailable)?;
        child.send(to_line(case));
        let keeps_own_time = hear(&mut child, Duration::MAX).map_err(failure_of)?;
        let compiled = match keeps_own_time {
            true => hear::<()>(&mut child, super::watchdog::longest_wait(case, self.pace.timeout)),
            false => self.pace.wait(question, |patience| hear(&mut child, patience)),
        };
        let verdict;
        (verdict, self.last) =
            compiled.and_then(|()| hear(&mut child, Duration::MAX)).map_err(failure_of)?;
        self.child = Some(child);
        Ok(verdict)
    }
}

fn start() -> Result<Child, String> {
    let mut child = spawn(JUDGE)?;
    hear::<()>(&mut child, STARTUP).map_err(|silence| {
        format!("the process to judge in did not start: {}", failure_of(silence).message)
    })?;
    Ok(child)
}

impl Rig for Isolated {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.last = Details::default();
        self.ask(case).unwrap_or_else(|verdict| verdict)
    }

    fn exercised(&self) -> Exercised {
        self.last.exercised.clone()
    }

    fn failing_code(&mut self, _: &Case) -> Option<String> {
        self.last.code.clone()
    }

    fn restart(&mut self) {
        (self.child, self.last) = Default::default();
    }
}
