//! Has `llc` allocate several functions at once, and says what became of each.

use super::llc::{Llc, Run, arguments};
use super::write::Job;
use crate::allocate::AllocError;
use std::process::ExitStatus;
use std::time::Duration;

/// With no limit every pass still runs, and says on which function. That names the function that
/// `llc` hangs in or gives up on, which its own errors do not in every version.
const SHOW_PROGRESS: &str = "-opt-bisect-limit=-1";
const PROGRESS: &str = "BISECT: ";
const REFUSALS: [&str; 3] = [
    "ran out of registers during register allocation",
    "inline assembly requires more registers than available",
    "register allocation failed",
];

/// The allocated body of a function.
pub type Answer = Result<String, AllocError>;

/// A run that gave no answers.
#[derive(Debug)]
pub struct Loss {
    pub error: AllocError,
    /// The position of the function that `llc` was at, if it said so.
    pub suspect: Option<usize>,
}

/// All jobs must have one subtarget.
pub fn allocate(
    llc: &Llc,
    algorithm: &str,
    jobs: &[&Job],
    patience: Duration,
) -> Result<Vec<Answer>, Loss> {
    let mir: String = jobs.iter().enumerate().map(|(number, job)| job.document(number)).collect();
    let mut arguments = arguments(algorithm, jobs[0].subtarget);
    arguments.push(SHOW_PROGRESS.into());
    let run = llc.run(&arguments, &mir, patience).map_err(|error| Loss {
        error: AllocError::Unsupported(format!("llc could not be run: {error}")),
        suspect: None,
    })?;
    answers(&run, jobs.len())
}

fn answers(run: &Run, count: usize) -> Result<Vec<Answer>, Loss> {
    let mut answers: Vec<Answer> = bodies(&run.printed).map(|body| Ok(body.into())).collect();
    let (mut current, mut refusal, mut is_attributed) = (None, None, answers.len() == count);
    for line in run.complaints.lines() {
        if line.starts_with(PROGRESS) {
            current = number_after(line, "function (f").filter(|&number| number < count);
        } else if let Some(words) = REFUSALS.iter().find(|&words| line.contains(words)) {
            let error = refusal.insert(AllocError::Refused(format!("llc says: {words}")));
            match current.and_then(|number| answers.get_mut(number)) {
                Some(answer) => *answer = Err(error.clone()),
                None => is_attributed = false,
            }
        }
    }
    let Some(status) = &run.status else {
        let error = AllocError::TimedOut("llc did not finish; `--timeout` allows more".into());
        return Err(Loss { error, suspect: current });
    };
    let has_succeeded = *status == ExitStatus::default().to_string();
    if is_attributed && (has_succeeded || refusal.is_some()) {
        return Ok(answers);
    }
    let stack_dump = run.complaints.lines().rfind(|line| line.contains("Running pass '"));
    let error = match refusal {
        Some(refusal) if stack_dump.is_none() => refusal,
        _ if has_succeeded => AllocError::Gibberish("llc did not print the function".into()),
        _ => death(status, &run.complaints, stack_dump),
    };
    let suspect = stack_dump.and_then(|line| number_after(line, "function '@f"));
    Err(Loss { error, suspect: suspect.filter(|&number| number < count) })
}

fn death(status: &str, complaints: &str, stack_dump: Option<&str>) -> AllocError {
    let mut lines = complaints.lines().filter(|line| !line.starts_with(PROGRESS));
    let line_with =
        |signs: &[&str]| lines.clone().find(|line| signs.iter().any(|sign| line.contains(sign)));
    // Before the first pass, `llc` has only parsed and verified what we wrote.
    let rejection = line_with(&["<stdin>:", "Bad machine code", "Unknown command"]);
    if let Some(line) = rejection.filter(|_| !complaints.contains(PROGRESS)) {
        return AllocError::Unsupported(format!("llc rejects what splitcheck gave it: {line}"));
    }
    let pass = stack_dump.and_then(|line| line.split('\'').nth(1));
    let place = pass.map(|pass| format!(" in the pass `{pass}`")).unwrap_or_default();
    let cause = line_with(&["Bad machine code", "LLVM ERROR", "Assertion", "UNREACHABLE"]);
    let words = cause.or_else(|| lines.next_back().filter(|_| pass.is_none())).unwrap_or("");
    AllocError::Died(format!("llc ended ({status}){place}\n{}", words.trim()).trim_end().into())
}

fn number_after(line: &str, prefix: &str) -> Option<usize> {
    line.split_once(prefix)?.1.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

/// The `body` of each function, as long as they come in the order of their numbers.
fn bodies(mir: &str) -> impl Iterator<Item = &str> {
    mir.split("\nname:").skip(1).enumerate().map_while(|(number, document)| {
        let (name, rest) = document.split_once('\n')?;
        let (_, body) = rest.split_once("\nbody:")?.1.split_once('\n')?;
        let (body, _) = body.split_once("\n...")?;
        (name.trim() == format!("f{number}")).then_some(body)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT_F1: &str = "BISECT: running pass (1) twoaddressinstruction on function (f0)\n\
        BISECT: running pass (2) twoaddressinstruction on function (f1)\n";
    const AT_F2: &str = "BISECT: running pass (3) twoaddressinstruction on function (f2)\n";
    const REFUSAL: &str = "error: ran out of registers during register allocation\n";

    /// A run on three functions, of which the first `printed` come back.
    fn outcome(status: Option<&str>, printed: usize, errors: &str) -> Result<Vec<Answer>, Loss> {
        let document =
            |number| format!("---\nname: f{number}\nstack: []\nbody: |\nbody {number}\n...\n");
        let printed = (0..printed).map(document).collect();
        answers(&Run { status: status.map(String::from), printed, complaints: errors.into() }, 3)
    }

    #[test]
    fn a_refusal_costs_only_the_function_that_was_at_work() {
        let answers = outcome(Some("1"), 3, &format!("{AT_F1}{REFUSAL}{AT_F2}")).unwrap();
        assert!(
            matches!(&answers[..], [Ok(_), Err(AllocError::Refused(_)), Ok(last)] if last == "body 2")
        );
    }

    #[test]
    fn a_refusal_of_no_known_function_spoils_every_answer() {
        let loss = outcome(Some("1"), 3, REFUSAL).unwrap_err();
        assert!(matches!(loss, Loss { error: AllocError::Refused(_), suspect: None }));
    }

    #[test]
    fn a_hang_and_a_crash_name_their_function() {
        let hang = outcome(None, 0, AT_F1).unwrap_err();
        assert!(matches!(hang, Loss { error: AllocError::TimedOut(_), suspect: Some(1) }));
        let dump = format!("{AT_F1}{REFUSAL}{AT_F2}2.\tRunning pass 'PBQP' on function '@f2'\n#0");
        let crash = outcome(Some("11"), 0, &dump).unwrap_err();
        assert_eq!(crash.error, AllocError::Died("llc ended (11) in the pass `PBQP`".into()));
        assert_eq!(crash.suspect, Some(2));
    }

    #[test]
    fn bad_machine_code_is_ours_only_before_the_first_pass() {
        let error = |errors: &str| outcome(Some("6"), 0, errors).unwrap_err().error;
        let complaint = "*** Bad machine code: Using an undefined physical register ***\n";
        assert!(matches!(error(complaint), AllocError::Unsupported(_)));
        assert!(matches!(error(&format!("{AT_F1}{complaint}")), AllocError::Died(_)));
    }
}
