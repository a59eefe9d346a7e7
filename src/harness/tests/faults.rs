//! The planted faults: that they are found, named and minimized.

use super::{cases, harness};
use crate::fault::{FAULTS, Fault};
use crate::fixture;
use crate::harness::{Case, Choices, Rig, Verdict};
use crate::minimize::{Failing, minimize};
use std::sync::atomic::AtomicBool;

fn failures(
    fault: &'static Fault,
    size: Option<usize>,
    seed: u64,
) -> impl Iterator<Item = Failing> {
    let (mut harness, choices) =
        (harness(), Choices { faults: [fault].into_iter().collect(), size, ..Choices::default() });
    cases(choices, seed)
        .take(20_000)
        .filter_map(move |case| Some(Failing { failure: harness.judge(&case).failure()?, case }))
}

fn minimized(failing: &Failing) -> Failing {
    minimize(failing, &mut harness(), &AtomicBool::new(false))
}

#[test]
fn the_three_named_faults_get_their_own_name() {
    for name in ["lost-pass-through", "cyclic-copy", "stale-back-edge"] {
        let causes: Vec<_> = failures(Fault::named(name).unwrap(), None, 1)
            .take(600)
            .map(|it| it.failure.cause.name())
            .collect();
        let others: Vec<_> = causes.iter().filter(|&&cause| cause != name).collect();
        assert!(causes.len() == 600 && others.len() <= 30, "{name}: {others:?}");
    }
}

#[test]
fn every_fault_minimizes_to_a_small_fixed_point_that_survives_its_text() {
    let mut sizes = Vec::new();
    for fault in FAULTS {
        let failing =
            failures(fault, None, 2).next().unwrap_or_else(|| panic!("{} is missed", fault.name));
        let small = minimized(&failing);
        let text = fixture::print(&small.case, None, None);
        let case = fixture::parse(&text, None).unwrap().case;
        assert!(
            harness().judge(&case).failure().is_some_and(|it| it.is_like(&failing.failure)),
            "{text}"
        );
        let mended = Case { faults: Default::default(), ..case.clone() };
        assert!(matches!(harness().judge(&mended), Verdict::Passed), "{text}");
        assert_eq!(fixture::print(&minimized(&Failing { case, ..small }).case, None, None), text);
        assert!(small.case.program.size() <= 15, "{text}");
        sizes.push(small.case.program.size());
    }
    sizes.sort_unstable();
    assert!(sizes.len() >= 24 && sizes[sizes.len() / 2] <= 6, "{sizes:?}");
}

#[test]
fn a_program_of_500_instructions_gets_small_too() {
    for name in ["lost-pass-through", "cyclic-copy", "stale-back-edge", "one-temporary"] {
        let failing = failures(Fault::named(name).unwrap(), Some(600), 3)
            .find(|it| it.case.program.size() >= 500)
            .unwrap();
        assert!(minimized(&failing).case.program.size() <= 15, "{name}");
    }
}

#[test]
#[ignore = "takes a minute"]
fn many_findings_of_every_fault_are_small() {
    let (mut sizes, mut times) = (Vec::new(), Vec::new());
    for fault in FAULTS.iter().filter(|fault| !fault.needs.has(crate::Feature::Large)) {
        for failing in
            failures(fault, None, 4).take(40).chain(failures(fault, Some(500), 4).take(3))
        {
            let start = std::time::Instant::now();
            let small = minimized(&failing).case;
            times.push(start.elapsed());
            sizes.push(small.program.size());
            if small.program.size() > 12 {
                println!("{}", fixture::print(&small, None, None));
            }
        }
    }
    sizes.sort_unstable();
    times.sort_unstable();
    let (middle, last) = (sizes.len() / 2, sizes.len() - 1);
    println!(
        "{} findings: median {} instructions in {:?}; most {} and {:?}",
        sizes.len(),
        sizes[middle],
        times[middle],
        sizes[last],
        times[last]
    );
    assert!(sizes[middle] <= 6 && sizes[last] <= 15);
}
