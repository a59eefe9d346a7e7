//! Generates valid programs that terminate, with a random subset of the named features in each.

mod body;
mod dice;
mod machine;
mod operands;
mod plan;
mod recipe;
mod statement;
mod style;
mod writer;

use crate::features::{Feature, Features};
pub use dice::Dice;
pub use machine::random_machine;
pub use recipe::{Part, Recipe};
use style::{Signature, Style};

use crate::ir::{Block, Func, Function, Op, Program, Type, Var};
use crate::target::Machine;
use body::Body;
use operands::Operands;
use plan::{COUNTERS, Outline, Step};
use recipe::Genes;
use writer::{Reserved, VarSet, Writer};

/// How many sets of inputs each program gets.
const INPUT_SETS: usize = 3;
/// Leaves room among the first 64 variables for the reserved ones.
const LARGEST_POOL: usize = 48;

/// What to generate within.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub machine: &'a Machine,
    pub features: Features,
    /// About how many instructions; without it, the theme decides.
    pub size: Option<usize>,
}

#[derive(Default)]
pub struct Generator {
    signatures: Vec<Signature>,
    steps: Vec<Step>,
    defined_into: Vec<VarSet>,
    operands: Operands,
    unshuffled: Function,
    order: Vec<Block>,
    positions: Vec<Block>,
    renamed: Vec<Option<Var>>,
}

impl Generator {
    /// Returns the features that were drawn. The program shows no others, unless `size` is large.
    pub fn generate(
        &mut self,
        recipe: &Recipe,
        bounds: Bounds,
        program: &mut Program,
        inputs: &mut Vec<Vec<u64>>,
    ) -> Features {
        let mut theme = recipe.dice(Part::Style);
        let (style, size) = draw_style(&mut theme, bounds);
        let helpers =
            if style.features.has(Feature::Calls) { theme.weighted(&[(3, 1), (1, 2)]) } else { 0 };
        let helper_size = (size / 4).min(20);
        self.signatures.clear();
        for index in 0..=helpers {
            let size = if index == 0 { size - helpers * helper_size } else { helper_size };
            self.signatures.push(Signature {
                size,
                ..draw_signature(&mut theme, &style, bounds.machine, index == 0)
            });
        }
        program.main = Func::new(0);
        program.functions.set_len(helpers + 1);
        let mut genes = recipe.genes();
        for (index, function) in program.functions.iter_mut().enumerate() {
            self.write_function(
                Func::new(index),
                &style,
                bounds.machine,
                theme.fork(index as u64),
                &mut genes,
                function,
            );
            if style.features.has(Feature::Layout) {
                self.shuffle_blocks(function, &mut theme);
            }
            function.number_vars_in_order(&mut self.renamed);
            function.make_original();
            bounds.machine.apply_convention(function);
        }
        let mut dice = recipe.dice(Part::Inputs);
        inputs.resize_with(
            if program.main().parameters().is_empty() { 1 } else { INPUT_SETS },
            Vec::new,
        );
        for values in inputs {
            values.clear();
            values.extend(program.main().parameters().iter().map(|_| dice.below(200) as u64));
        }
        style.features
    }

    fn write_function(
        &mut self,
        func: Func,
        style: &Style,
        machine: &Machine,
        mut theme: Dice,
        genes: &mut Genes,
        function: &mut Function,
    ) {
        let (signature, callees) =
            (&self.signatures[func.index()], &self.signatures[func.index() + 1..]);
        let is_main = func.index() == 0;
        let (is_recursive, has_entry_loop) =
            (signature.has_counter && !is_main, signature.has_counter && is_main);
        let least = 1 + usize::from(is_recursive) + 2 * usize::from(has_entry_loop);
        let per_step = 5 + style.longest_block;
        let steps = (2 * signature.size / per_step).max(least);
        let can_invoke = style.features.has(Feature::TerminatorCalls) && !callees.is_empty();
        let outline =
            Outline { features: style.features, steps, is_recursive, has_entry_loop, can_invoke };
        plan::plan(&outline, &mut theme, genes, &mut self.steps);

        function.clear();
        function.result = signature.result;
        let passed = &signature.parameters[usize::from(signature.has_counter)..];
        // Variable 0 is an `int`; the parameters take the next variables unless the first is one too.
        let first_parameter = usize::from(passed.first() != Some(&Type::INT));
        function
            .types
            .extend(std::iter::repeat_n(Type::INT, first_parameter).chain(passed.iter().copied()));
        let writable = function.var_count().max(if is_main {
            style.pool
        } else {
            style.pool.min(signature.size / 2)
        });
        let pool = writable + theme.weighted(&[(2, 0), (2, 1), (1, 2)]);
        while function.var_count() < pool {
            function.add_var(if style.features.has(Feature::Floats) && theme.one_in(3) {
                Type::FLOAT
            } else {
                Type::INT
            });
        }
        let floats = function
            .vars()
            .filter(|&var| function.type_of(var) == Type::FLOAT)
            .fold(0, |set, var| set | 1 << var.raw());
        let counters = std::array::from_fn(|_| function.add_var(Type::INT));
        let reserved = Reserved {
            counters,
            one: function.add_var(Type::INT),
            scratch: function.add_var(Type::INT),
            flag: function.add_var(Type::BOOL),
        };
        let crowd = (0..if is_main { style.crowd } else { 0 })
            .map(|_| function.add_var(Type::INT))
            .collect();
        let counter = signature.has_counter.then_some(counters[COUNTERS]);
        let parameters: writer::Vars = counter
            .into_iter()
            .chain((first_parameter..).map(Var::new).take(passed.len()))
            .collect();
        let mut writer = Writer {
            function,
            operands: &mut self.operands,
            machine,
            style,
            callees,
            first_callee: func.index() + 1,
            pool,
            writable: (1 << writable) - 1,
            floats,
            defined: 0,
            reserved,
        };
        writer.plain(Op::Entry, &parameters, &[]);
        Body {
            writer,
            func,
            signature,
            steps: &self.steps,
            defined_into: &mut self.defined_into,
            theme,
            genes,
            crowd,
        }
        .write();
    }

    /// Permutes the blocks after the entry, in windows, so that a large function keeps its pressure.
    fn shuffle_blocks(&mut self, function: &mut Function, theme: &mut Dice) {
        let Self { unshuffled, order, positions, .. } = self;
        std::mem::swap(function, unshuffled);
        order.clear();
        order.extend(unshuffled.blocks());
        // A copy of the dice, so that a gene that adds a block shifts no later choice.
        let mut dice = theme.fork(0);
        theme.roll();
        order[1..].chunks_mut(16).for_each(|window| dice.shuffle(window));
        positions.clone_from(order);
        order
            .iter()
            .enumerate()
            .for_each(|(position, block)| positions[block.index()] = Block::new(position));
        function.clear();
        function.types.extend(&unshuffled.types);
        function.result = unshuffled.result;
        for &block in &*order {
            unshuffled.insts(block).for_each(|inst| _ = function.push_from(unshuffled, inst));
            let successors =
                unshuffled.successors(block).iter().map(|target| positions[target.index()]);
            function.end_block(successors, None, unshuffled.is_cold(block));
        }
    }
}

fn draw_style(theme: &mut Dice, bounds: Bounds) -> (Style, usize) {
    let allowed = bounds.features.grounded();
    let mut features = theme.subset(allowed) - Features::OF_MACHINES;
    let registers = bounds.machine.classes()[0].registers.len();
    // From no pressure to three times the register count.
    let pool = (registers * theme.pick(&[2, 3, 4, 5, 6, 6, 8, 8, 12]) / 4).clamp(2, LARGEST_POOL);
    let (mut size, mut crowd) = (theme.between(16, 64), 0);
    let longest_block = theme.pick(&[1, 2, 3, 3, 4, 6]);
    let (attribute_odds, keeps_one) = (theme.pick(&[1, 2, 3, 5]), theme.one_in(2));
    if features.has(Feature::Large) && bounds.size.is_none() {
        (size, crowd) =
            theme.weighted(&[(4, (size, 70)), (2, (size / 2, 270)), (2, (400, 0)), (1, (1500, 0))]);
        features = features
            | (allowed
                & Features::of(&[Feature::MultipleDefs, Feature::AnyDefs, Feature::AnyUses]));
    }
    (
        Style { features, pool, longest_block, attribute_odds, keeps_one, crowd },
        bounds.size.unwrap_or(size),
    )
}

fn draw_signature(theme: &mut Dice, style: &Style, machine: &Machine, is_main: bool) -> Signature {
    let has = |feature| style.features.has(feature);
    let some_type = |theme: &mut Dice| {
        if !is_main && has(Feature::Floats) && theme.one_in(3) { Type::FLOAT } else { Type::INT }
    };
    let mut signature = Signature::default();
    let wants_counter = has(if is_main { Feature::EntryLoop } else { Feature::Recursion });
    let most = machine.classes()[0].arguments.len().min(8)
        + if has(Feature::ManyArguments) { 4 } else { 0 };
    let count = theme.between(usize::from(is_main), most).max(theme.between(0, most));
    for position in 0..count {
        let ty = if position == 0 && wants_counter { Type::INT } else { some_type(theme) };
        let passed = signature
            .parameters
            .iter()
            .filter(|&&other| machine.class_index(other) == machine.class_index(ty))
            .count();
        if has(Feature::ManyArguments) || passed < machine.class(ty).arguments.len() {
            signature.has_counter |= position == 0 && wants_counter;
            signature.parameters.push(ty);
        }
    }
    signature.result = (!is_main && !theme.one_in(6)).then(|| some_type(theme));
    signature
}
