//! The body of the fuzz target for answers of the protocol.

use crate::adapter::protocol::{Answer, reprint_answer};
use crate::allocate::builtin::Algorithm;
use crate::allocate::builtin::BuiltIn;
use crate::allocate::{AllocError, Allocation, Allocator, Input};
use crate::features::Feature;
use crate::generate::Recipe;
use crate::harness::{Case, Harness, Rig, Verdict};
use crate::judges::Cause;
use crate::report::explain_failure;
use crate::suite::Suite;
use crate::target::Machine;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

thread_local! {
    static LINE: RefCell<Vec<u8>> = RefCell::default();
    /// Whether the answer is laid over a right allocation, which takes a short one to the judges.
    static AMENDS: Cell<bool> = const { Cell::new(false) };
    static TARGET: RefCell<(Harness, Case)> = RefCell::new(target());
}

struct Parrot(BuiltIn);

impl Allocator for Parrot {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        if AMENDS.get() {
            self.0.allocate(input, output)?;
        }
        LINE.with_borrow(|line| Answer::parse(line, output)).map_err(AllocError::Gibberish)?.outcome
    }
}

/// One function with several blocks, on a machine with classes, wide slots and scratch registers.
fn target() -> (Harness, Case) {
    let mut suite = Suite::new()
        .allocator("parrot", || Parrot(BuiltIn::new(Algorithm::Linear, Default::default())))
        .machine(Machine::preset("aarch64").expect("aarch64 is a preset"))
        .without(Feature::Calls);
    suite.choices.size = Some(20);
    let population = suite.population().expect("the choices go together");
    let is_rich = |case: &Case| {
        let main = case.program.main();
        let has_float = main.vars().any(|var| main.type_of(var) == crate::ir::Type::FLOAT);
        case.program.functions.len() == 1 && main.block_count() > 3 && has_float
    };
    let case = (0..).map(|index| population.case(&Recipe::of_case(0, index))).find(is_rich);
    (Harness::new(Arc::new(suite.subjects)), case.expect("the cases never run out"))
}

/// What the judges make of a line: as the whole answer, and laid over a right one.
fn verdicts(line: &[u8]) -> [Verdict; 2] {
    LINE.set(line.to_vec());
    TARGET.with_borrow_mut(|(harness, case)| {
        [false, true].map(|amends| {
            AMENDS.set(amends);
            let verdict = harness.judge(case);
            if let Verdict::Failed(failure) = &verdict {
                explain_failure(harness, case, failure).render(false);
            }
            verdict
        })
    })
}

/// Takes the bytes as the answer for a fixed function. It panics only on a bug in splitcheck.
pub fn read_answer(bytes: &[u8]) {
    if let Ok(printed) = reprint_answer(bytes) {
        assert!(serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok(), "it is not JSON");
        assert_eq!(reprint_answer(&printed).as_ref(), Ok(&printed));
    }
    for verdict in verdicts(bytes) {
        match verdict {
            Verdict::Bug(message) | Verdict::Unavailable(message) => panic!("{message}"),
            // Only our own code has run.
            Verdict::Failed(failure) => assert!(failure.cause != Cause::Panic, "{failure:?}"),
            Verdict::Passed | Verdict::Skipped(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Dice;

    #[test]
    fn a_short_answer_reaches_the_judges() {
        let cause = |line: &str| verdicts(line.as_bytes()).map(|it| Some(it.failure()?.cause));
        assert_eq!(cause("{"), [Some(Cause::Gibberish); 2]);
        assert_eq!(cause(r#"{"id":1,"locations":[]}"#), [Some(Cause::MalformedAnswer), None]);
        let illegal = r#"{"id":1,"locations":[],"edits":[{"before":1,"to":"S0","from":"S2"}]}"#;
        assert_eq!(cause(illegal)[1], Some(Cause::IllegalMove));
    }

    #[test]
    fn no_answer_panics_whatever_it_names() {
        let places = ["R0", "R1", "R30", "R58", "R63", "S0", "S1", "S2", "S99999999999"];
        let numbers = [0, 1, 1, 2, 3, 5, 8, 13, 1000, u32::MAX];
        let mut dice = Dice::new(1);
        for _ in 0..1000 {
            let [first, to, from] = [(); 3].map(|()| dice.pick(&places));
            let [inst, block, successor] = [(); 3].map(|()| dice.pick(&numbers));
            let locations = format!("{}[\"{first}\"]", "[],".repeat(dice.below(30)));
            let gap = [format!("\"before\":{inst}"), format!("\"edge\":[{block},{successor}]")];
            let source = [format!("\"from\":\"{from}\""), format!("\"bits\":\"{inst}\"")];
            let edit =
                format!("{{{},\"to\":\"{to}\",{}}}", gap[dice.below(2)], source[dice.below(2)]);
            for (locations, edit) in [(&*locations, ""), ("", &*edit)] {
                let line = format!(r#"{{"id":1,"locations":[{locations}],"edits":[{edit}]}}"#);
                assert!(reprint_answer(line.as_bytes()).is_ok(), "{line}");
                read_answer(line.as_bytes());
            }
        }
    }
}
