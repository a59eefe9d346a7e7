//! Soaks of subjects whose bugs are exactly known.

use super::{Attribution, Investigation, attribute};
use crate::fault::Faults;
use crate::features::Feature::{self, *};
use crate::features::Features;
use crate::fixture::Folder;
use crate::harness::tests::{harness, population};
use crate::harness::{Case, Choices, Exercised, Failure, Rig, Split, Verdict};
use crate::judges::Cause::{self, MissingMove, Refusal};
use crate::minimize::{Failing, Signature};
use crate::soak::plan::Soak;
use crate::soak::{Breakdown, Group, Hooks, Outcome, replay_known};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

const CASES: u64 = 1500;

/// A case with all these features fails with this cause and message.
type Bug = (&'static [Feature], Cause, &'static str);

const FREQUENT: Bug = (&[Loops], Refusal, "no");
const RARE: Bug = (&[SeveralTies, ColdBlocks], Refusal, "no");
/// The message of a bug that stands for skipping such cases.
const SKIPS: &str = "skips";

struct Buggy {
    /// The first that fits hides the others.
    bugs: &'static [Bug],
    judged: Arc<AtomicU64>,
}

impl Rig for Buggy {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.judged.fetch_add(1, Relaxed);
        let failing = Failing { case: case.clone(), failure: Failure::new(Refusal, "") };
        let features = Signature::of(&failing).needs;
        match self.bugs.iter().find(|bug| (Features::of(bug.0) - features).is_empty()) {
            Some((_, _, SKIPS)) => Verdict::Skipped(SKIPS.into()),
            Some(&(_, cause, message)) => Failure::new(cause, message).into(),
            None => Verdict::Passed,
        }
    }

    fn exercised(&self) -> Exercised {
        Exercised::default()
    }

    fn failing_code(&mut self, _: &Case) -> Option<String> {
        None
    }

    fn restart(&mut self) {}
}

fn soak() -> Soak {
    let choices = Choices { splits: vec![Split::NONE], ..Choices::default() };
    Soak { cases: Some(CASES), jobs: 1, ..Soak::new(population(choices), 1) }
}

/// Also counts the cases that were judged, the minimizer's included.
fn run(soak: Soak, bugs: &'static [Bug], groups: Vec<Group>) -> (Outcome, u64) {
    let judged = Arc::new(AtomicU64::new(0));
    let hooks = Hooks {
        rig: &|| Box::new(Buggy { bugs, judged: judged.clone() }),
        progress: &|_| {},
        interrupt: &AtomicBool::new(false),
    };
    let outcome = soak.run(Outcome { groups, ..Outcome::default() }, &hooks).expect("it runs");
    (outcome, judged.load(Relaxed))
}

fn leaves(outcome: &Outcome) -> Vec<Features> {
    outcome.findings().map(|group| group.needs().leaves()).collect()
}

fn known_in(folder: &tempfile::TempDir, bugs: &'static [Bug]) -> Vec<Group> {
    let rig = |_: &Case| Box::new(Buggy { bugs, judged: Arc::default() }) as Box<dyn Rig>;
    replay_known(&[folder.path().into()], &soak().population, &rig).expect("they are valid").groups
}

fn saving_in(folder: &tempfile::TempDir) -> Soak {
    soak().saving_in(Folder::new(folder.path()).ok())
}

#[test]
fn a_rare_bug_is_found_beside_a_frequent_one_with_the_same_cause() {
    let (outcome, judged) = run(soak(), &[FREQUENT, RARE], Vec::new());
    assert_eq!(leaves(&outcome), [FREQUENT.0, RARE.0].map(Features::of));
    let counts: Vec<u64> = outcome.findings().map(|group| group.occurrences).collect();
    assert!(counts[0] > CASES / 3 && counts[1] < CASES / 50, "{counts:?}");
    assert!(judged < 3 * CASES, "the minimizer was kept busy: {judged}");
}

#[test]
fn a_known_bug_is_counted_and_hides_no_other() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    run(saving_in(&folder), &[FREQUENT], Vec::new());
    let known = || known_in(&folder, &[FREQUENT]);
    let (alone, _) = run(soak(), &[FREQUENT], known());
    assert!(leaves(&alone).is_empty() && alone.groups[0].occurrences > CASES / 3);
    assert_eq!(leaves(&run(soak(), &[FREQUENT, RARE], known()).0), [Features::of(RARE.0)]);
}

#[test]
fn a_bug_in_every_case_hides_none_in_other_words_or_of_another_kind() {
    let bugs: &[Bug] = &[
        (&[Loops], Refusal, "out of registers"),
        (&[Calls], MissingMove, "no"),
        (&[], Refusal, "no"),
    ];
    assert_eq!(run(soak(), bugs, Vec::new()).0.findings().count(), 3);
}

#[test]
fn numbers_and_operands_in_a_message_make_no_new_group() {
    let bugs: &[Bug] = &[
        (&[Loops], Refusal, "no register for v3 in `add` (block one)"),
        (&[], Refusal, "no register for v12 in `mix` (block two)"),
    ];
    assert_eq!(leaves(&run(soak(), bugs, Vec::new()).0), [Features::NONE]);
}

#[test]
fn a_variant_that_is_skipped_is_not_cured() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    run(saving_in(&folder), &[FREQUENT], Vec::new());
    let mut cases = (0..).map(|ordinal| soak().case(ordinal));
    let failing = cases.find_map(|case| {
        let failure = Buggy { bugs: &[FREQUENT], judged: Arc::default() }.judge(&case).failure()?;
        Some(Failing { case, failure })
    });
    let is_known = |bugs| {
        let (known, rig) = (known_in(&folder, bugs), &mut Buggy { bugs, judged: Arc::default() });
        matches!(attribute(failing.clone().unwrap(), &known, rig), Attribution::Known(_))
    };
    assert!(is_known(&[FREQUENT]) && !is_known(&[FREQUENT, (&[], Refusal, SKIPS)]));
}

#[test]
fn a_group_with_fewer_features_takes_in_an_earlier_one() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (first, _) = run(saving_in(&folder), &[(&[Layout, Loops], Refusal, "no")], Vec::new());
    let wider: &[Bug] = &[(&[Layout], Refusal, "no")];
    let (second, _) = run(saving_in(&folder), wider, first.groups);
    assert_eq!(leaves(&second), [Layout.into()]);
    assert_eq!((second.groups[0].merged_into, second.groups[0].occurrences), (Some(1), 0));
    let saved = known_in(&folder, wider);
    assert_eq!(Vec::from_iter(saved.iter().map(Group::needs)), [Layout.into()]);
}

#[test]
fn the_groups_do_not_depend_on_the_number_of_workers() {
    let groups = |jobs| {
        let (outcome, _) = run(Soak { jobs, ..soak() }, &[FREQUENT, RARE], Vec::new());
        Vec::from_iter(
            outcome.groups.into_iter().map(|it| (it.case_index, it.occurrences, it.fixture)),
        )
    };
    assert_eq!(groups(1), groups(4));
}

#[test]
fn a_fault_of_the_splitter_makes_one_group_with_its_name() {
    for (name, seed) in [("lost-pass-through", 1), ("stale-back-edge", 6)] {
        let choices = Choices { faults: Faults::named(&[name]).unwrap(), ..Choices::default() };
        let soak = Soak { cases: Some(200), jobs: 1, ..Soak::new(population(choices), seed) };
        let interrupt = &AtomicBool::new(false);
        let hooks = Hooks { rig: &|| Box::new(harness()), progress: &|_| {}, interrupt };
        let outcome = soak.run(Outcome::default(), &hooks).expect("it runs");
        assert_eq!(Vec::from_iter(outcome.findings().map(|it| it.failure.cause.name())), [name]);
    }
}

#[test]
fn deaths_differ_by_their_kind_of_error_and_not_by_its_details() {
    let death = |words: &str| {
        let message = format!("the process ended (exit status: 1)\nTraceback\n{words}");
        crate::harness::Verdict::from(crate::AllocError::Died(message)).failure().unwrap()
    };
    assert!(death("KeyError: 3").is_like(&death("KeyError: 'add'")));
    assert!(!death("KeyError: 3").is_like(&death("IndexError: list index out of range")));
}

/// Stands for a bug that takes only size.
struct Crowded(Buggy);

impl Rig for Crowded {
    fn judge(&mut self, case: &Case) -> Verdict {
        match case.program.functions.iter().any(|function| function.inst_count() > 60) {
            true => Failure::new(Refusal, "no").into(),
            false => self.0.judge(case),
        }
    }

    fn exercised(&self) -> Exercised {
        Exercised::default()
    }

    fn failing_code(&mut self, _: &Case) -> Option<String> {
        unreachable!("a refusal has no code")
    }

    fn restart(&mut self) {}
}

#[test]
fn a_known_refusal_that_needs_no_feature_hides_none_that_does() {
    let run = |bugs, groups| {
        let rig = &|| Box::new(Crowded(Buggy { bugs, judged: Arc::default() })) as Box<dyn Rig>;
        let hooks = Hooks { rig, progress: &|_| {}, interrupt: &AtomicBool::new(false) };
        let soak = Soak { cases: Some(400), ..soak() };
        soak.run(Outcome { groups, ..Outcome::default() }, &hooks).expect("it runs")
    };
    let first = run(&[], Vec::new());
    assert!(first.breakdown.is_none());
    assert_eq!(leaves(&first), [Features::NONE]);
    let known = first.findings().map(|group| Group { is_known: true, ..group.clone() }).collect();
    assert_eq!(leaves(&run(&[FREQUENT], known)), [Loops.into()]);
}

#[test]
fn a_known_bug_that_ends_nearly_every_case_is_no_pass() {
    let (folder, bugs): (_, &[Bug]) = (tempfile::tempdir().unwrap(), &[(&[], Refusal, "no")]);
    let short = |soak| Soak { cases: Some(20), ..soak };
    run(short(saving_in(&folder)), bugs, Vec::new());
    let (mut outcome, _) = run(short(soak()), bugs, known_in(&folder, bugs));
    outcome.tally.subjects.values_mut().for_each(|turnout| turnout.with_code = 1);
    assert!(outcome.shortfalls(0.1)[0].contains("gave code for only 1 of 21"));
}

#[test]
fn a_panic_of_our_own_is_no_finding() {
    let interrupt = &AtomicBool::new(false);
    let hooks = Hooks { rig: &|| panic!("on purpose"), progress: &|_| {}, interrupt };
    let outcome = soak().run(Outcome::default(), &hooks).expect("it runs");
    assert!(matches!(outcome.breakdown, Some(Breakdown::Bug { .. })) && outcome.groups.is_empty());
}

#[test]
fn an_interrupted_look_records_no_signature() {
    let rig = &mut Buggy { bugs: &[(&[], Refusal, "no")], judged: Arc::default() };
    let case = crate::minimize::with_explicit_points(&soak().case(0));
    let failing = Failing { failure: rig.judge(&case).failure().unwrap(), case };
    let group = Investigation::new(&AtomicBool::new(true)).run(&failing, rig).unwrap();
    assert!(group.signature.is_none() && !group.fixture.contains("# needs"));
}
