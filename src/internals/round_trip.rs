//! Any bytes give an error with its place, or something that prints, parses again and can be judged.

use crate::adapter::Subjects;
use crate::allocate::builtin::Algorithm;
use crate::code::Storage;
use crate::fixture::{self, Document, decode};
use crate::harness::{Case, Harness, Judge, Split, Verdict};
use crate::oracle::{Oracle, Rejection};
use crate::report::{Diagnostic, Evidence, explain_failure};
use crate::split::Policy;
use crate::text::{CodeError, Listing, TextError, parse_code, parse_program, print_program};
use std::sync::{Arc, LazyLock};

const FUEL: u64 = 300;
/// Between a program and its code, in the input of `read_code`.
const DIVIDER: &str = "\n---\n";

static BUILT_IN: LazyLock<Arc<Subjects>> =
    LazyLock::new(|| Arc::new(Subjects { allocators: Vec::new(), splitter: None }));

fn or_shown<T>(outcome: Result<T, TextError>, text: &str) -> Option<T> {
    let show = |error: TextError| {
        assert!(text.get(error.span.clone()).is_some(), "{error:?} points outside the text");
        Diagnostic::in_text(error, text, "input").render(false);
    };
    outcome.map_err(show).ok()
}

fn read(text: &str) -> Option<Document> {
    let mut document = or_shown(fixture::parse(text, None), text)?;
    document.case.fuel = FUEL;
    Some(document)
}

/// A valid program also has to pass, fully split, under each built-in allocator.
pub fn read_program(bytes: &[u8]) {
    let Some(Document { case, .. }) = read(&decode(bytes)) else { return };
    let printed = print_program(&case.program, &case.machine);
    let (again, _) = parse_program(&printed, &case.machine)
        .unwrap_or_else(|error| panic!("{error} in:\n{printed}"));
    assert_eq!(print_program(&again, &case.machine), printed);
    let mut harness = Harness::new(BUILT_IN.clone());
    let mut case =
        Case { split: Split::Policy(Policy::Blocks, 0), faults: Default::default(), ..case };
    for (_, name, _) in Algorithm::ALL {
        case.allocator = name.into();
        let verdict = harness.judge(&case);
        assert!(matches!(verdict, Verdict::Passed), "{name}: {verdict:?} for:\n{printed}");
    }
    assert_passes_as_text(
        &case,
        &Listing::of(&case.program, &case.machine, &harness.pipeline.code),
    );
}

fn assert_passes_as_text(case: &Case, Listing { text, .. }: &Listing) {
    let written = parse_code(text, &case.program, &case.machine, Storage::Machine)
        .unwrap_or_else(|error| panic!("{error} in:\n{text}"));
    let outcome = Oracle::default().judge(case.trial(&written.code));
    outcome.unwrap_or_else(|rejection| panic!("{rejection:?} for:\n{text}"));
}

/// Takes a program, a line of three dashes, and then target code or a split program.
pub fn read_code(bytes: &[u8]) {
    let text = decode(bytes);
    let Some((source, text)) = text.split_once(DIVIDER) else { return };
    let Some(Document { case, .. }) = &read(source) else { return };
    for storage in [Storage::Machine, Storage::Variables] {
        let parsed = parse_code(text, &case.program, &case.machine, storage);
        let parsed =
            parsed.map_err(|(CodeError::Unreadable(error) | CodeError::Foreign(error))| error);
        let Some(written) = or_shown(parsed, text) else { continue };
        let (code, listing) = (&written.code, &written.listing);
        match Oracle::default().judge(case.trial(code)) {
            Err(Rejection::Contradiction(message)) => panic!("{message}"),
            Err(rejection) => {
                Evidence { case, code, listing, origin: "input" }
                    .describe(&rejection)
                    .render(false);
            }
            Ok(()) if storage == Storage::Machine => {
                assert_passes_as_text(case, &Listing::of(&case.program, &case.machine, code))
            }
            Ok(()) => {}
        }
    }
}

/// Only a planted fault may make a fixture fail, and then the failure has to be explained.
pub fn read_fixture(bytes: &[u8]) {
    let Some(document) = read(&decode(bytes)) else { return };
    let print = |it: &Document| fixture::print(&it.case, it.recorded.as_ref(), None);
    let printed = print(&document);
    let again =
        fixture::parse(&printed, None).unwrap_or_else(|error| panic!("{error} in:\n{printed}"));
    assert_eq!(print(&again), printed);
    let (case, mut harness) = (&document.case, Harness::new(BUILT_IN.clone()));
    match harness.judge(case) {
        Verdict::Passed | Verdict::Unavailable(_) => {}
        Verdict::Failed(failure) if !case.faults.is_empty() => {
            explain_failure(&mut harness, case, &failure).render(false);
        }
        verdict => panic!("{verdict:?} for:\n{printed}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Dice;
    use crate::harness::tests::{cases, harness, on_random_machines};

    /// Deletes, repeats or replaces a few words.
    fn garbled(text: &str, dice: &mut Dice) -> String {
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n', ';', '[']).collect();
        for _ in 0..dice.below(3) {
            let (at, other) = (dice.below(words.len()), dice.pick(&words));
            match dice.below(3) {
                0 => _ = words.remove(at),
                1 => words.insert(at, other),
                _ => words[at] = other,
            }
        }
        words.concat()
    }

    #[test]
    fn garbled_texts_are_refused_or_survive_the_round_trip() {
        let (mut harness, mut dice, mut accepted) = (harness(), Dice::new(1), 0);
        for case in cases(on_random_machines(), 10).take(300) {
            let text = fixture::print(&crate::minimize::with_explicit_points(&case), None, None);
            assert!(harness.compile(&case).is_ok());
            let code = Listing::of(&case.program, &case.machine, &harness.pipeline.code).text;
            let changed = garbled(&text, &mut dice);
            accepted += usize::from(read(&changed).is_some());
            read_program(changed.as_bytes());
            read_fixture(changed.as_bytes());
            read_code(format!("{text}{DIVIDER}{}", garbled(&code, &mut dice)).as_bytes());
        }
        assert!((60..240).contains(&accepted), "{accepted}");
    }
}
