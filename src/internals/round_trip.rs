//! Any bytes give an error with its place, or something that prints, parses again and can be judged.

use crate::adapter::Subjects;
use crate::allocate::builtin::Algorithm;
use crate::code::Storage;
use crate::fixture::{self, Document, decode};
use crate::harness::{Case, Harness, Rig, Split, Verdict};
use crate::judges::{Judges, Rejection};
use crate::report::{Diagnostic, Evidence, explain_failure};
use crate::split::Policy;
use crate::text::{
    CodeError, Listing, Source, SourceError, TextError, check_split, parse_code, parse_program,
    print_program,
};
use std::path::Path;
use std::sync::{Arc, LazyLock};

const FUEL: u64 = 300;
/// Between a program and its code, in the input of `read_code`.
const DIVIDER: &str = "\n---\n";

static SUBJECTS: LazyLock<Arc<Subjects>> = LazyLock::new(|| Arc::new(Subjects::standard()));

fn or_shown<T>(outcome: Result<T, TextError>, text: &str) -> Option<T> {
    let show = |error: TextError| {
        assert!(text.get(error.span.clone()).is_some(), "{error:?} points outside the text");
        Diagnostic::in_text(error, text, "input").render(false);
    };
    outcome.map_err(show).ok()
}

fn with_little_fuel(mut document: Document) -> Document {
    document.case.fuel = FUEL;
    document
}

fn read(text: &str) -> Option<Document> {
    or_shown(fixture::parse(text, None), text).map(with_little_fuel)
}

/// As `read`, but it may be JSON. Nothing can be imported.
fn read_any_form(written: &str) -> Option<Document> {
    let read_nothing = |_: &Path| Err("there are no files".into());
    let source = Source::gather("input".into(), Path::new(""), written.into(), read_nothing);
    let document = source.and_then(|source| {
        fixture::parse(source.text(), None).map_err(|error| source.locate(error))
    });
    or_shown(document.map_err(|SourceError { error, .. }| error), written).map(with_little_fuel)
}

/// A valid program also has to pass, fully split, under each built-in allocator.
pub fn read_program(bytes: &[u8]) {
    let Some(Document { case, .. }) = read_any_form(&decode(bytes)) else { return };
    let printed = print_program(&case.program, &case.machine);
    let (again, _) = parse_program(&printed, &case.machine)
        .unwrap_or_else(|error| panic!("{error} in:\n{printed}"));
    assert_eq!(print_program(&again, &case.machine), printed);
    let mut harness = Harness::new(SUBJECTS.clone());
    let mut case =
        Case { split: Split::Policy(Policy::Blocks, 0), faults: Default::default(), ..case };
    for (_, name, _) in Algorithm::ALL {
        case.allocator = name.into();
        let verdict = harness.judge(&case);
        assert!(matches!(verdict, Verdict::Passed), "{name}: {verdict:?} for:\n{printed}");
    }
    assert_passes_as_text(
        &case,
        &Listing::of(&case.program, &case.machine, &harness.pipeline.allocating.code),
    );
}

fn assert_passes_as_text(case: &Case, Listing { text, .. }: &Listing) {
    let written = parse_code(text, &case.program, &case.machine, Storage::Machine)
        .unwrap_or_else(|error| panic!("{error} in:\n{text}"));
    let outcome = Judges::default().judge(case.trial(&written.code));
    outcome.unwrap_or_else(|rejection| panic!("{rejection:?} for:\n{text}"));
}

/// Takes a program, a line of three dashes, and then target code or a split program.
pub fn read_code(bytes: &[u8]) {
    let text = decode(bytes);
    let Some((source, text)) = text.split_once(DIVIDER) else { return };
    let Some(Document { case, source_map, .. }) = &read(source) else { return };
    let placed = |(CodeError::Unreadable(error) | CodeError::Foreign(error))| error;
    for storage in [Storage::Machine, Storage::Variables] {
        let parsed = parse_code(text, &case.program, &case.machine, storage);
        let Some(written) = or_shown(parsed.map_err(placed), text) else { continue };
        let (code, listing) = (&written.code, &written.listing);
        match Judges::default().judge(case.trial(code)) {
            Err(Rejection::Contradiction(message)) => panic!("{message}"),
            Err(rejection) => {
                Evidence { case, code, listing, origin: "input" }
                    .describe(&rejection)
                    .render(false);
            }
            Ok(()) if storage == Storage::Machine => {
                assert_passes_as_text(case, &Listing::of(&case.program, &case.machine, code))
            }
            Ok(()) => {
                let checked = check_split(&written, (&case.program, source_map), &case.machine);
                or_shown(checked.map_err(placed), text);
            }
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
    let (case, mut harness) = (&document.case, Harness::new(SUBJECTS.clone()));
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
    use crate::text::Printer;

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
            let code =
                Listing::of(&case.program, &case.machine, &harness.pipeline.allocating.code).text;
            let changed = garbled(&text, &mut dice);
            accepted += usize::from(read(&changed).is_some());
            read_program(changed.as_bytes());
            read_fixture(changed.as_bytes());
            read_code(format!("{text}{DIVIDER}{}", garbled(&code, &mut dice)).as_bytes());
        }
        assert!((60..240).contains(&accepted), "{accepted}");
    }

    #[test]
    fn garbled_json_and_ssa_are_refused_or_survive_the_round_trip() {
        let json = r#"{ "functions": [ { "name": "main", "args": [ { "name": "größe 1", "type": "int" } ],
            "instrs": [ { "op": "const", "dest": "c", "type": "char", "value": "é" },
            { "op": "alloc", "dest": "p", "type": { "ptr": "char" }, "args": [ "größe 1" ] },
            { "label": "l" }, { "op": "store", "args": [ "p", "c" ] },
            { "op": "call", "funcs": [ "main" ], "args": [ "größe 1" ] },
            { "op": "jmp", "labels": [ "l" ] } ] } ] }"#;
        let ssa = "@main(c: bool) { u: int = undef; set x u; set y u; .head: x: int = get; \
            y = get; z = mix c; set x y; set y z; br c .head .done; .done: print y; }";
        let mut dice = Dice::new(2);
        for text in [json, ssa] {
            let mut accepted = 0;
            for _ in 0..1000 {
                let changed = garbled(text, &mut dice);
                accepted += usize::from(read_any_form(&changed).is_some());
                read_program(changed.as_bytes());
            }
            assert!((200..800).contains(&accepted), "{accepted}");
        }
    }

    #[test]
    fn the_text_of_a_right_split_passes_as_a_program() {
        let mut harness = harness();
        harness.pipeline.splitting.gives_names = true;
        for case in cases(on_random_machines(), 11).take(500) {
            assert!(harness.compile(&case).is_ok());
            let (program, machine) = (&case.program, &case.machine);
            let stages = program.functions().zip(harness.pipeline.splitting.stages.iter());
            let text = String::from_iter(stages.map(|((func, source), stage)| {
                Printer { program, function: stage.result(source).0, machine }.function(func)
            }));
            let source = (program, &Default::default());
            let written = parse_code(&text, program, machine, Storage::Variables)
                .and_then(|it| check_split(&it, source, machine).map(|()| it))
                .unwrap_or_else(|error| panic!("{error} in:\n{text}"));
            let outcome = Judges::default().judge(case.trial(&written.code));
            outcome.unwrap_or_else(|rejection| panic!("{rejection:?} for:\n{text}"));
        }
    }
}
