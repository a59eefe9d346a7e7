//! What the generator promises: valid, terminating, hard, and steerable programs.

use super::{cases, harness, on_random_machines, population};
use crate::analysis::features_of;
use crate::code::Storage;
use crate::features::{Feature, Features};
use crate::fixture;
use crate::generate::{Dice, Generator, Recipe};
use crate::harness::{Case, Choices, Exercise, MachineChoice, Rig, Verdict};
use crate::judges::{Halt, Judges};
use crate::target::{Machine, PRESETS};
use crate::text::{Listing, parse_code};
use crate::validate::validate;

#[track_caller]
fn assert_sound(harness: &mut crate::harness::Harness, case: &Case) {
    let text = || fixture::print(case, None, None);
    validate(&case.program, &case.machine).unwrap_or_else(|error| panic!("{error}\n{}", text()));
    let verdict = harness.judge(case);
    assert!(matches!(verdict, Verdict::Passed), "{verdict:?}\n{}", text());
    assert!(
        harness.judges.endings.iter().all(|ending| ending.halt == Halt::Finished),
        "{}",
        text()
    );
}

#[test]
fn cases_pass_and_exercise_the_hard_parts_often_enough() {
    const CASES: usize = 4000;
    let (mut harness, mut hits) = (harness(), [0; Exercise::ALL.len()]);
    for case in cases(Choices::default(), 1).take(CASES) {
        assert_sound(&mut harness, &case);
        hits.iter_mut()
            .zip(harness.exercised().counts)
            .for_each(|(hits, count)| *hits += usize::from(count > 0));
    }
    for (exercise, _, name) in Exercise::ALL {
        let least = if exercise == Exercise::CopyCycles { CASES / 10 } else { CASES / 4 };
        assert!(hits[exercise as usize] >= least, "{name}: {hits:?}");
    }
}

#[test]
fn cases_pass_on_presets_and_random_machines() {
    let mut harness = harness();
    cases(on_random_machines(), 2).take(3000).for_each(|case| assert_sound(&mut harness, &case));
    for (name, ..) in PRESETS {
        let machine = Some(MachineChoice::Fixed(Machine::preset(name).unwrap().into()));
        cases(Choices { machine, ..Choices::default() }, 3)
            .take(200)
            .for_each(|case| assert_sound(&mut harness, &case));
    }
}

#[test]
fn every_feature_occurs_and_none_without_being_drawn() {
    let (population, mut generator, mut seen) =
        (population(on_random_machines()), Generator::default(), Features::NONE);
    let mut case = population.blank_case();
    for index in 0..6000 {
        let drawn = population.draw(&Recipe::of_case(4, index), &mut generator, &mut case);
        let found = features_of(&case.program, &case.machine);
        assert_eq!(found - drawn, Features::NONE, "{}", fixture::print(&case, None, None));
        assert_eq!(drawn.has(Feature::Large), Recipe::of_case(4, index).is_large());
        seen = seen | found;
    }
    assert_eq!(seen, Features::ALL);
}

#[test]
fn a_feature_that_is_switched_off_stays_out() {
    for feature in Features::ALL.iter().filter(|&feature| feature != Feature::Large) {
        let choices = Choices { features: Features::ALL - feature, ..on_random_machines() };
        assert!(
            cases(choices, 5)
                .take(100)
                .all(|case| !features_of(&case.program, &case.machine).has(feature)),
            "{feature:?}"
        );
    }
}

fn random_bytes(dice: &mut Dice, length: usize) -> Vec<u8> {
    (0..length).map(|_| dice.roll() as u8).collect()
}

#[test]
fn any_bytes_give_a_sound_case_and_few_give_a_substantial_one() {
    let (population, mut harness, mut dice, mut sizes) =
        (population(Choices::default()), harness(), Dice::new(6), Vec::new());
    for length in (0..1500).map(|round| round % 100) {
        for bytes in [random_bytes(&mut dice, length), vec![0xff; length]]
            .iter()
            .take(if sizes.len() < 100 { 2 } else { 1 })
        {
            let case = population.case(&Recipe::from_bytes(bytes));
            assert_sound(&mut harness, &case);
            sizes.extend((length <= 8).then(|| case.program.size()));
        }
    }
    sizes.sort_unstable();
    assert!(sizes[sizes.len() / 2] >= 30, "{sizes:?}");
}

#[test]
fn a_changed_byte_changes_the_program_locally() {
    let (population, mut dice, mut changes) =
        (population(Choices::default()), Dice::new(7), Vec::new());
    // Variables are numbered by first mention, so the comparison leaves their numbers out.
    let shape = |bytes: &[u8]| -> Vec<_> {
        let program = population.case(&Recipe::from_bytes(bytes)).program;
        program
            .functions
            .iter()
            .flat_map(|it| it.all_insts().map(|inst| (it.op(inst), it.operands(inst).len())))
            .collect()
    };
    for _ in 0..400 {
        let mut bytes = random_bytes(&mut dice, 24);
        let (before, position) = (shape(&bytes), dice.between(4, 23));
        bytes[position] ^= 1;
        let mut after = shape(&bytes);
        let lost = before.iter().filter(|&inst| {
            after.iter().position(|it| it == inst).map(|at| after.swap_remove(at)).is_none()
        });
        changes.push(lost.count() + after.len());
    }
    changes.sort_unstable();
    assert!(changes[changes.len() / 2] > 0 && changes[changes.len() * 9 / 10] <= 10, "{changes:?}");
}

#[test]
fn a_case_and_its_code_survive_their_text() {
    let (mut again, mut harness) = (harness(), harness());
    for case in cases(on_random_machines(), 8).take(600) {
        let text = fixture::print(&crate::minimize::with_explicit_points(&case), None, None);
        let read =
            fixture::parse(&text, None).unwrap_or_else(|error| panic!("{error}\n{text}")).case;
        assert_eq!(fixture::print(&read, None, None), text);
        assert!(harness.compile(&case).is_ok() && again.compile(&read).is_ok());
        assert_eq!(
            *harness.pipeline.allocating.code.functions, *again.pipeline.allocating.code.functions,
            "{text}"
        );
        let listing =
            Listing::of(&case.program, &case.machine, &harness.pipeline.allocating.code).text;
        let written = parse_code(&listing, &read.program, &read.machine, Storage::Machine)
            .unwrap_or_else(|error| panic!("{error}\n{listing}"));
        Judges::default()
            .judge(read.trial(&written.code))
            .unwrap_or_else(|rejection| panic!("{rejection:?}\n{listing}"));
    }
}

#[test]
fn rand_and_quickcheck_drive_the_same_generator() {
    use rand::{RngExt, SeedableRng};
    let (population, mut harness) = (population(Choices::default()), harness());
    let (mut rng, mut generator) = (
        rand::rngs::Xoshiro256PlusPlus::seed_from_u64(9),
        quickcheck::Gen::from_size_and_seed(60, 9),
    );
    for _ in 0..100 {
        assert_sound(&mut harness, &population.case(&rng.random()));
        assert_sound(
            &mut harness,
            &population.case(&quickcheck::Arbitrary::arbitrary(&mut generator)),
        );
    }
    let bytes = b"the same bytes";
    assert_eq!(
        arbitrary::Unstructured::new(bytes).arbitrary::<Recipe>(),
        Ok(Recipe::from_bytes(bytes))
    );
}
