//! What the random pairs of `model` do not show: malformed input, words, and rare paths.

use splitcheck_checker::{
    Checker, Defect, Error, Function, Limit, Location, Machine, Names, Question, Side, Site, Space,
    Unsupported, check,
};

const X: Location = Location::variable(0, 1);
const R0: Location = Location::register(0, 1);
const R1: Location = Location::register(1, 1);

/// Block 0 is begun, and the last block ends in a stop.
fn function(body: impl FnOnce(&mut Function)) -> Function {
    let mut function = Function::new();
    function.block(0);
    body(&mut function);
    function.stop();
    function
}

#[test]
fn malformed_input_is_unsupported_on_either_side() {
    let mut machine = Machine::new();
    let (pairs, ragged) = (machine.tuples(2, [R0, R1]), machine.tuples(2, [R0]));
    let foreign = Machine::new().join([R0, R1]);
    type Body<'a> = &'a dyn Fn(&mut Function);
    let cases: [(Defect, Body); 15] = [
        (Defect::Layout, &|f| f.block(1)),
        (Defect::Layout, &|f| f.stop()),
        (Defect::RepeatedBlock, &|f| {
            f.stop();
            f.block(0)
        }),
        (Defect::UnknownBlock, &|f| {
            f.jump(2);
            f.block(1)
        }),
        (Defect::StrayEdge, &|f| _ = f.edge(0)),
        (Defect::Location, &|f| _ = f.opaque(0).reads(R0.part(1, 1))),
        (Defect::Location, &|f| _ = f.opaque(0).clobbers(foreign)),
        (Defect::Location, &|f| _ = f.opaque(0).reads(Location::slot(0, 1, 0))),
        (Defect::Widths, &|f| _ = f.copy().moves(R0, Location::register(2, 2))),
        (Defect::OutOfPlace, &|f| _ = f.copy().reads(R0)),
        (Defect::OutOfPlace, &|f| _ = f.opaque(0).takes_no_code()),
        (Defect::UnknownOperand, &|f| _ = f.opaque(0).reads(R0).tie(0, 1)),
        (Defect::UnknownOperand, &|f| {
            f.opaque(0).reads(R0);
            f.edge(0).withholds(0);
        }),
        (Defect::Choices, &|f| _ = f.opaque(0).reads(R0).within(pairs)),
        (Defect::Choices, &|f| _ = f.opaque(0).reads(R0).together(&[0, 0], ragged)),
    ];
    for (expected, body) in cases {
        let (bad, good) = (function(body), function(|_| {}));
        for (side, before, after) in [(Side::Before, &bad, &good), (Side::After, &good, &bad)] {
            let answer = check(&machine, before, after);
            let Err(Error::Unsupported(Unsupported::Malformed { at: Some(at), defect })) = answer
            else {
                panic!("{expected:?}: {answer:?}");
            };
            assert_eq!((at.side, defect), (side, expected));
        }
    }
    let error = check(&machine, &Function::new(), &Function::new()).unwrap_err();
    assert!(error.to_string().starts_with("unsupported: a function must be blocks"));
}

#[test]
fn a_huge_number_is_refused_before_it_costs_memory() {
    let far_cell = function(|f| _ = f.opaque(0).reads(Location::variable(u32::MAX - 1, 1)));
    let far_block = function(|f| {
        f.stop();
        f.block(u32::MAX)
    });
    for it in [far_cell, far_block] {
        let answer = check(&Machine::new(), &it, &it);
        assert!(matches!(answer, Err(Error::Unsupported(Unsupported::Limit(Limit::Records(_))))));
    }
}

struct X86;

impl Names for X86 {
    fn location(&self, location: Location) -> String {
        match (location.space(), location.first(), location.lanes()) {
            (Space::Register, 0, 3) => "eax".into(),
            (Space::Register, 1, 1) => "ah".into(),
            (_, first, _) => format!("%{first}"),
        }
    }

    fn block(&self, _: Side, number: u32) -> String {
        format!("bb.{number}")
    }

    fn statement(&self, site: Site) -> String {
        format!("`{}`", ["mov", "jz", "lahf", "ret"][site.number as usize])
    }
}

#[test]
fn a_wrong_answer_has_the_use_the_write_and_the_path_in_the_compilers_names() {
    let side = |word, flags| {
        function(|f| {
            f.opaque(0).writes(word);
            f.opaque(1);
            f.edge(2);
            f.jump(1);
            f.block(1);
            f.opaque(2).writes(flags);
            f.jump(2);
            f.block(2);
            f.opaque(3).reads(word);
        })
    };
    let (before, eax) =
        (side(Location::variable(0, 3), Location::variable(3, 1)), Location::register(0, 3));
    let error = check(&Machine::new(), &before, &side(eax, eax.part(1, 1))).unwrap_err();
    let lines = [
        "`ret` in bb.2 reads eax, which does not hold %0 in lane 1",
        "  cause: `lahf` in bb.1 writes ah, destroying it",
        "  path: bb.0 -> bb.1 -> bb.2",
    ];
    assert_eq!(error.describe(&X86), lines.join("\n"));
}

#[test]
fn the_shapes_of_a_pure_instructions_inputs_count() {
    let pair = Location::register(0, 2);
    let side = |inputs: &[Location], result| {
        function(|f| {
            inputs.iter().fold(f.pure(0).writes(result), |it, &input| it.reads(input));
            f.opaque(0).reads(result);
        })
    };
    let answer = |inputs| check(&Machine::new(), &side(&[pair], X), &side(inputs, R0));
    assert_eq!(answer(std::slice::from_ref(&pair)), Ok(()));
    assert!(matches!(answer(&[R0, R1]), Err(Error::Wrong(_))));
}

/// Reads `read` after a loop in which a pure instruction updates `counter`.
fn counting_loop(counter: Location, read: Location, defines: bool) -> Function {
    function(|f| {
        if defines {
            f.opaque(0).writes(read);
        }
        f.jump(1);
        f.block(1);
        f.opaque(1);
        f.edge(2);
        f.pure(0).reads(counter).writes(counter);
        f.jump(1);
        f.block(2);
        f.opaque(2).reads(read);
    })
}

#[test]
fn a_counter_may_be_in_the_register_of_an_undefined_variable_only() {
    let answer = |defines| {
        check(&Machine::new(), &counting_loop(R0, X, defines), &counting_loop(R0, R0, defines))
    };
    assert_eq!(answer(false), Ok(()));
    assert!(matches!(answer(true), Err(Error::Wrong(_))));
}

#[test]
fn a_chain_may_be_moved_across_a_join_up_to_the_depth_limit() {
    let answer = |length: u32, [is_early_before, is_early_after]: [bool; 2]| {
        let side = |value, is_early| {
            function(|f| {
                let chain = |f: &mut Function| {
                    (0..length).for_each(|_| _ = f.pure(0).reads(value).writes(value))
                };
                f.opaque(0).writes(value);
                if is_early {
                    chain(f)
                }
                f.opaque(1);
                f.edge(1);
                f.jump(1);
                f.block(1);
                if !is_early {
                    chain(f)
                }
                f.opaque(2).reads(value);
            })
        };
        let (before, after) = (
            side(Location::variable(0, 64), is_early_before),
            side(Location::register(0, 64), is_early_after),
        );
        check(&Machine::new(), &before, &after)
    };
    for order in [[true, false], [false, true]] {
        assert_eq!(answer(256, order), Ok(()));
        assert_eq!(answer(257, order), Err(Unsupported::Limit(Limit::Depth(256)).into()));
    }
}

#[test]
fn a_question_at_a_jump() {
    let side = |one, other| {
        function(|f| {
            f.opaque(0).writes(one);
            f.opaque(1);
            f.edge(2);
            f.copy().moves(other, one);
            f.jump(1);
            f.block(1);
            f.jump(2);
            f.block(2);
        })
    };
    let (before, after) = (side(X, X), side(R0, R1));
    let ask = |block, location| {
        Checker::new().holds(
            &Machine::new(),
            &before,
            &after,
            Question { block, location, variable: X },
        )
    };
    assert_eq!(
        [ask(0, R0), ask(0, R1), ask(1, R1), ask(2, R1)],
        [true, false, true, false].map(Ok)
    );
    let unknown = Unsupported::Malformed { at: None, defect: Defect::UnknownBlock };
    assert_eq!(ask(3, R0), Err(unknown.into()));
}

#[test]
fn every_lane_counts_although_no_operand_names_a_part() {
    let mut machine = Machine::new();
    // Its first lane is undefined on entry, and its second is not.
    let (mixed, pair) = (machine.join([X, R0]), Location::register(2, 2));
    let reading = |location| function(|f| _ = f.opaque(0).reads(location));
    assert!(matches!(check(&machine, &reading(mixed), &reading(pair)), Err(Error::Wrong(_))));
    let clobbering = function(|f| _ = f.opaque(0).clobbers_early(pair.part(1, 1)).reads(pair));
    assert!(matches!(check(&machine, &reading(pair), &clobbering), Err(Error::Wrong(_))));
}
