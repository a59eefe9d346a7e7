//! Shapes on which a plain dataflow analysis is quadratic.
//!
//! The checker gets only the steps and the records that the size of a function earns it, so these
//! tests bound its work without a clock.

use splitcheck_checker::{
    Checker, Culprit, Error, Fault, Function, Limit, Limits, Location, Machine, Unsupported, Wrong,
};

const N: u32 = 20_000;

/// States one side, given where each value is there.
type Shape = fn(&mut Function, &dyn Fn(u32) -> Location);

/// Value 0 is in a register and the others in slots. With `clash`, two values share a slot.
fn check_shape(shape: Shape, clash: Option<(u32, u32)>) -> Result<(), Error> {
    let (mut before, mut after) = (Function::new(), Function::new());
    shape(&mut before, &|value| Location::variable(value, 1));
    shape(&mut after, &|value| match (value, clash) {
        (0, _) => Location::register(0, 1),
        (_, Some((one, other))) if value == one => Location::slot(other, 1, 1),
        _ => Location::slot(value, 1, 1),
    });
    after.set_frame(N + 1);
    check_frugally(&before, &after)
}

fn check_frugally(before: &Function, after: &Function) -> Result<(), Error> {
    let mut limits = Limits::default();
    (limits.steps, limits.records) = (0, 0);
    Checker::with_limits(limits).check(&Machine::new(), before, after)
}

/// Returns what is wrong once two values share a slot.
#[track_caller]
fn is_decided(shape: Shape) -> Wrong {
    assert_eq!(check_shape(shape, None), Ok(()));
    match check_shape(shape, Some((N / 2, N / 3))) {
        Err(Error::Wrong(wrong)) if matches!(wrong.fault, Fault::Value { .. }) => *wrong,
        other => panic!("{other:?}"),
    }
}

fn define_all(function: &mut Function, at: &dyn Fn(u32) -> Location) {
    function.block(0);
    (0..=N).for_each(|value| _ = function.opaque(0).writes(at(value)));
}

fn read_all(function: &mut Function, at: &dyn Fn(u32) -> Location) {
    (0..=N).for_each(|value| _ = function.opaque(1).reads(at(value)));
    function.stop();
}

/// Runs `body` or not, and goes on in the block with this number.
fn perhaps(function: &mut Function, join: u32, body: impl FnOnce(&mut Function)) {
    function.opaque(2);
    function.edge(join);
    body(function);
    function.jump(join);
    function.block(join);
}

#[test]
fn many_values_live_across_many_branches() {
    let wrong = is_decided(|function, at| {
        define_all(function, at);
        (1..N).for_each(|join| {
            perhaps(function, join, |it| _ = it.opaque(3).reads(at(0)).writes(at(0)))
        });
        read_all(function, at);
    });
    assert_eq!(wrong.path.blocks.len(), N as usize);
    assert!(matches!(wrong.fault, Fault::Value { culprit: Culprit::Overwrote(_), .. }));
}

#[test]
fn many_values_live_across_many_loops_in_a_loop() {
    is_decided(|function, at| {
        define_all(function, at);
        for head in 1..N {
            function.jump(head);
            function.block(head);
            function.opaque(3).reads(at(head)).writes(at(0));
            function.edge(head);
        }
        function.opaque(2);
        function.edge(1);
        read_all(function, at);
    });
}

#[test]
fn many_values_live_across_deeply_nested_loops() {
    is_decided(|function, at| {
        define_all(function, at);
        for head in 1..N {
            function.jump(head);
            function.block(head);
        }
        for head in (1..N).rev() {
            function.opaque(3).reads(at(0)).writes(at(0));
            function.edge(head);
        }
        read_all(function, at);
    });
}

#[test]
fn many_values_that_may_be_set() {
    is_decided(|function, at| {
        function.block(0);
        for value in 1..N {
            perhaps(function, 2 * value, |it| _ = it.opaque(0).writes(at(value)));
            perhaps(function, 2 * value + 1, |it| _ = it.opaque(1).reads(at(value)));
        }
        read_all(function, at);
    });
}

#[test]
fn a_value_handed_on_through_many_variables_round_a_loop() {
    let wrong = is_decided(|function, at| {
        define_all(function, at);
        function.jump(1);
        function.block(1);
        (0..N).for_each(|value| _ = function.copy().moves(at(value), at(value + 1)));
        function.opaque(3).reads(at(0)).writes(at(N));
        function.edge(1);
        function.stop();
    });
    // The wrong path goes round thousands of times.
    assert!(matches!(wrong.fault, Fault::Value { culprit: Culprit::Untraced, .. }));
    assert!(wrong.path.is_cut_short);
}

#[test]
fn a_switch_with_many_cases() {
    is_decided(|function, at| {
        define_all(function, at);
        function.opaque(2);
        (2..N).for_each(|case| _ = function.edge(case));
        function.stop();
        for case in 2..N {
            function.block(case);
            function.opaque(3).reads(at(case)).writes(at(0));
            function.jump(1);
        }
        function.block(1);
        function.opaque(1).reads(at(0));
        function.stop();
    });
}

#[test]
fn many_constants_computed_again_after_many_branches() {
    let (mut before, mut after, register) =
        (Function::new(), Function::new(), Location::register(0, 1));
    before.block(0);
    after.block(0);
    (0..N).for_each(|it| _ = before.pure(0).immediate(it.into()).writes(Location::variable(it, 1)));
    for side in [&mut before, &mut after] {
        (1..N).for_each(|join| perhaps(side, join, |it| _ = it.opaque(3).clobbers(register)));
    }
    for value in 0..N {
        before.opaque(1).reads(Location::variable(value, 1));
        after.pure(0).immediate(value.into()).writes(register);
        after.opaque(1).reads(register);
    }
    before.stop();
    after.stop();
    assert_eq!(check_frugally(&before, &after), Ok(()));
}

#[test]
fn a_long_chain_of_pure_instructions_that_share_their_inputs() {
    let shape: Shape = |function, at| {
        define_all(function, at);
        perhaps(function, 1, |_| {});
        (1..N).for_each(|it| {
            _ = function.pure(0).reads(at(0)).reads(at(0)).reads(at(it)).writes(at(0))
        });
        function.opaque(1).reads(at(0));
        function.stop();
    };
    assert!(matches!(is_decided(shape).fault, Fault::Value { culprit: Culprit::Wrote(_), .. }));
}

#[test]
fn what_is_quadratic_all_the_same_stops_at_the_limit() {
    // Every value is needed on every edge, and each case writes one.
    let answer = check_shape(
        |function, at| {
            define_all(function, at);
            function.opaque(2);
            (2..N).for_each(|case| _ = function.edge(case));
            function.stop();
            for case in 2..N {
                function.block(case);
                function.opaque(3).writes(at(case));
                function.jump(1);
            }
            function.block(1);
            read_all(function, at);
        },
        None,
    );
    assert!(matches!(answer, Err(Error::Unsupported(Unsupported::Limit(Limit::Steps(_))))));
}
