//! Takes each function of a case through the splitter and the allocator, to target code.

use super::case::{Case, Split};
use super::cycles::copy_cycles;
use super::guard::guard;
use super::stage::Stage;
use super::verdict::{Exercise, Exercised, Failure, Verdict};
use crate::adapter::{Reshaped, Reshaper, Subjects};
use crate::allocate::builtin::{Algorithm, BuiltIn, Task};
use crate::allocate::{Allocation, Allocator, Assembler, Input};
use crate::analysis::{Analysis, Crossings, Liveness, features_of};
use crate::buffers::Recycled;
use crate::code::{Code, FunctionCode, Overhead, Storage};
use crate::fault::Rules;
use crate::ir::{Draft, Func, Function};
use crate::judges::{Cause, EdgeCounts, Interpreter};
use crate::split::{Chooser, Cutter, Job, Point, Policy, Splitter, Survey};
use crate::text::{FreshNames, block_labels};
use crate::validate::check_layout;

/// The fuel of the run that tells `hot-cold` what is hot.
const PROFILE_FUEL: u64 = 10_000_000;
/// Every stage keeps something for each value that is live into a block.
const MOST_LIVE: usize = 8_000_000;
const LIVE_PER_INSTRUCTION: usize = 16;

/// The buffers of all stages, and this worker's instances of the subjects.
#[derive(Default)]
pub struct Pipeline {
    pub stages: Recycled<Stage>,
    pub points: Vec<Point>,
    pub code: Code,
    /// Whether split functions get readable names, which a soak has no time for.
    pub names_splits: bool,
    pub built_in: BuiltIn,
    interpreter: Interpreter,
    edge_counts: EdgeCounts,
    chooser: Chooser,
    cutter: Cutter,
    crossings: Crossings,
    reshaper: Reshaper,
    reshaped: Reshaped,
    allocation: Allocation,
    assembler: Assembler,
    allocators: Vec<(String, Box<dyn Allocator>)>,
    splitter: Option<Box<dyn Splitter>>,
}

/// A fault of the allocator's analyses must not change what the splitter is told.
fn rules_of_splitter(case: &Case) -> Rules {
    case.faults.of_splitter().rules()
}

fn check_size(case: &Case) -> Result<(), Verdict> {
    let is_too_large = |function: &Function| {
        Liveness::exceeds(function, MOST_LIVE + LIVE_PER_INSTRUCTION * function.inst_count())
    };
    match case.program.functions().find(|(_, function)| is_too_large(function)) {
        Some((func, _)) => Err(Verdict::Skipped(format!(
            "@{} is past the limit of 8 million values live into blocks, and 16 for each instruction",
            case.program.name(func)
        ))),
        None => Ok(()),
    }
}

impl Pipeline {
    /// Runs a step that may panic, and starts afresh if it does.
    pub fn guarded<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, Verdict>,
    ) -> Result<T, Verdict> {
        guard(|| step(self)).unwrap_or_else(|panic| {
            *self = Self { names_splits: self.names_splits, ..Self::default() };
            Err(Failure { site: Some(panic.site), ..Failure::new(Cause::Panic, panic.message) }
                .into())
        })
    }

    /// Drops the subjects' instances, and whatever they remember.
    pub fn restart(&mut self) {
        self.allocators.clear();
        self.splitter = None;
    }

    /// Analyses the source, and leaves the case's split in `points`.
    pub fn choose_points(&mut self, case: &Case) {
        let rules = rules_of_splitter(case);
        self.stages.set_len(case.program.functions.len());
        self.points.clear();
        if let Split::Policy(Policy::HotCold, _) = case.split {
            self.interpreter.load_program(&case.program);
            let inputs = case.inputs.first();
            self.interpreter.edge_counts(
                inputs.map_or(&[], Vec::as_slice),
                inputs.map_or(0, |_| case.fuel.min(PROFILE_FUEL)),
                &mut self.edge_counts,
            );
        }
        for ((func, function), stage) in case.program.functions().zip(self.stages.iter_mut()) {
            stage.source_analysis.compute(function, &rules.analysis);
            if let Split::Policy(policy, seed) = case.split {
                let edge_counts =
                    if policy == Policy::HotCold { self.edge_counts.of(func) } else { &[] };
                self.chooser.choose(
                    policy,
                    &Survey { func, function, analysis: &stage.source_analysis, edge_counts, seed },
                    &mut self.points,
                );
            }
        }
        if let Split::Points(points) = &case.split {
            self.points.extend(points);
        }
        self.points.sort_unstable();
        self.points.dedup();
    }

    pub fn split(&mut self, case: &Case, subjects: &Subjects) -> Result<(), Verdict> {
        check_size(case)?;
        self.choose_points(case);
        let (rules, mut points) = (rules_of_splitter(case), &self.points[..]);
        for ((func, function), stage) in case.program.functions().zip(self.stages.iter_mut()) {
            let own;
            (own, points) = points.split_at(points.partition_point(|point| point.func == func));
            stage.is_split = !own.is_empty();
            if let Split::Subject(name) = &case.split {
                let subject = subjects.splitter.as_ref().ok_or_else(|| {
                    Verdict::Unavailable(format!("there is no splitter `{name}`"))
                })?;
                let splitter = self
                    .splitter
                    .take()
                    .map_or_else(|| (subject.make)(), Ok)
                    .map_err(Verdict::Unavailable)?;
                split_by_subject(&mut **self.splitter.insert(splitter), function, stage)?;
            } else if stage.is_split {
                let job = Job {
                    function,
                    analysis: &stage.source_analysis,
                    points: own,
                    layout: case.layout,
                    rules: &rules.split,
                };
                self.cutter.split(job, &mut stage.split).map_err(|limit| {
                    let name = case.program.name(func);
                    Verdict::Skipped(format!("the split of @{name} {limit}; try `--split none`"))
                })?;
            }
            if stage.is_split && self.names_splits {
                let vars = (!own.is_empty()).then(|| self.cutter.var_names(function));
                name_split(function, &mut stage.split, vars);
            }
            if stage.is_split {
                stage.split_analysis.compute(&stage.split, &rules.analysis);
            }
        }
        Ok(())
    }

    /// The code that the split functions amount to, with their variables as the locations.
    pub fn split_code(&self, case: &Case) -> Code {
        let mut code = Code { storage: Storage::Variables, ..Code::default() };
        code.functions.set_len(self.stages.len());
        for ((stage, source), code) in
            self.stages.iter().zip(case.program.functions.iter()).zip(code.functions.iter_mut())
        {
            code.set_to_variables(stage.result(source).0);
        }
        code
    }

    /// Fills `code`. The case must have been split.
    pub fn allocate(
        &mut self,
        case: &Case,
        subjects: &Subjects,
        exercised: &mut Exercised,
    ) -> Result<(), Verdict> {
        self.code.functions.set_len(case.program.functions.len());
        self.built_in.start_program();
        let algorithm = Algorithm::named(&case.allocator);
        if algorithm.is_none() && !case.is_supported {
            let unsupported = features_of(&case.program, &case.machine)
                - self.allocator(case, subjects)?.features();
            if !unsupported.is_empty() {
                return Err(Verdict::Skipped(format!(
                    "`{}` does not support: {unsupported}",
                    case.allocator
                )));
            }
        }
        for (func, _) in case.program.functions() {
            match algorithm {
                Some(algorithm) => exercised
                    .add(Exercise::CopyCycles, self.allocate_built_in(case, func, algorithm)?),
                None => {
                    self.allocate_outside(case, func, subjects)?;
                    exercised
                        .add(Exercise::CopyCycles, copy_cycles(&self.code.functions[func.index()]));
                }
            }
            let edits = self.allocation.edits.iter();
            let stores = edits.filter(|&&(_, edit)| Overhead::of(edit) == Overhead::Store);
            exercised.add(Exercise::Spills, stores.count() as u64);
        }
        for ((source, stage), code) in case
            .program
            .functions
            .iter()
            .zip(self.stages.iter())
            .zip(self.code.functions.iter_mut())
        {
            code.size_slots(source, &case.machine);
            let (passing, across_calls) = self.crossings.count(source, &stage.source_analysis);
            exercised.add(Exercise::PassThrough, passing);
            exercised.add(Exercise::AcrossCalls, across_calls);
        }
        Ok(())
    }

    /// Returns the number of copy cycles.
    pub fn allocate_built_in(
        &mut self,
        case: &Case,
        func: Func,
        algorithm: Algorithm,
    ) -> Result<u64, Verdict> {
        let faults = case.faults.of_allocator(algorithm.name());
        let rules = faults.rules();
        let (function, analysis) = self.stages[func.index()].result(&case.program[func]);
        let planted = (!faults.is_empty()).then(|| {
            let mut analysis = Analysis::default();
            analysis.compute(function, &rules.analysis);
            analysis
        });
        let analysis = planted.as_ref().unwrap_or(analysis);
        let task = Task {
            function,
            machine: &case.machine,
            analysis,
            analysis_rules: &rules.analysis,
            rules: &rules.allocate,
        };
        self.allocation.reset(function);
        let cycles = self.built_in.allocate(algorithm, task, &mut self.allocation)?;
        self.assembler
            .assemble(function, &mut self.allocation, &mut self.code.functions[func.index()])
            .map_err(malformed)?;
        Ok(cycles)
    }

    fn allocator_index(&mut self, case: &Case, subjects: &Subjects) -> Result<usize, Verdict> {
        if let Some(index) = self.allocators.iter().position(|(name, _)| *name == case.allocator) {
            return Ok(index);
        }
        let subject = subjects
            .find(&case.allocator)
            .and_then(|found| found.ok_or_else(|| "this allocator is built in".into()));
        let instance =
            subject.and_then(|subject| (subject.make)()).map_err(Verdict::Unavailable)?;
        self.allocators.push((case.allocator.clone(), instance));
        Ok(self.allocators.len() - 1)
    }

    pub fn allocator(
        &mut self,
        case: &Case,
        subjects: &Subjects,
    ) -> Result<&mut dyn Allocator, Verdict> {
        let index = self.allocator_index(case, subjects)?;
        Ok(&mut *self.allocators[index].1)
    }

    /// A function of the split case, as the case's outside allocator gets it.
    pub fn reshape(
        &mut self,
        case: &Case,
        func: Func,
        subjects: &Subjects,
    ) -> Result<&Reshaped, Verdict> {
        let form = self.allocator(case, subjects)?.form();
        let (function, analysis) = self.stages[func.index()].result(&case.program[func]);
        self.reshaper.reshape(function, analysis, form, &mut self.reshaped);
        Ok(&self.reshaped)
    }

    fn allocate_outside(
        &mut self,
        case: &Case,
        func: Func,
        subjects: &Subjects,
    ) -> Result<(), Verdict> {
        self.reshape(case, func, subjects)?;
        let index = self.allocator_index(case, subjects)?;
        let function = &self.reshaped.function;
        self.allocation.reset(function);
        let input = Input { is_hurried: case.is_hurried, ..self.reshaped.input(&case.machine) };
        self.allocators[index].1.allocate(input, &mut self.allocation)?;
        self.assembler
            .assemble(function, &mut self.allocation, &mut self.code.functions[func.index()])
            .map_err(malformed)
    }
}

/// Without `vars`, the source's variables have kept their numbers.
fn name_split(source: &Function, split: &mut Function, vars: Option<Vec<String>>) {
    split.names.vars = vars.unwrap_or_else(|| {
        let mut fresh = FreshNames::avoiding(source.vars().map(|var| source.var_name(var)));
        let added = split.vars().skip(source.var_count()).map(|var| fresh.take(var.to_string()));
        source.vars().map(|var| source.var_name(var).into()).chain(added).collect()
    });
    split.names.function.clone_from(&source.names.function);
    let mut code = FunctionCode::default();
    code.set_to_variables(split);
    split.names.blocks = block_labels(source, &code);
}

fn malformed(message: impl Into<String>) -> Verdict {
    Failure::new(Cause::MalformedAnswer, message).into()
}

fn split_by_subject(
    splitter: &mut dyn Splitter,
    source: &Function,
    stage: &mut Stage,
) -> Result<(), Verdict> {
    use crate::ir::{Op, Operand};
    let mut draft = Draft::from(source);
    splitter.split(&mut draft);
    draft.write_to(&mut stage.split);
    stage.is_split = true;
    let split = &stage.split;
    check_layout(split)
        .map_err(|(_, rule)| malformed(format!("the split breaks a rule: {rule}")))?;
    if split
        .blocks()
        .filter_map(|block| split.block_origin(block))
        .any(|origin| origin.index() >= source.block_count())
    {
        return Err(malformed("the split has a block of another function"));
    }
    let shape = |function: &Function, operand: &Operand| {
        (function.type_of(operand.var), operand.constraint, operand.time)
    };
    let is_faithful = |inst| {
        let (op, mut pairs) = (split.op(inst), split.defs(inst).iter().zip(split.uses(inst)));
        match split.origin(inst) {
            _ if op == Op::Copy => {
                pairs.all(|(def, read)| split.type_of(def.var) == split.type_of(read.var))
            }
            None => op == Op::Jump && split.operands(inst).is_empty(),
            Some(origin) if origin.index() >= source.inst_count() => false,
            Some(origin) => {
                (op, split.clobbers(inst), split.defs(inst).len())
                    == (source.op(origin), source.clobbers(origin), source.defs(origin).len())
                    && split
                        .operands(inst)
                        .iter()
                        .map(|it| shape(split, it))
                        .eq(source.operands(origin).iter().map(|it| shape(source, it)))
            }
        }
    };
    match split.all_insts().find(|&inst| !is_faithful(inst)) {
        Some(inst) => Err(malformed(format!(
            "the split changed more of a `{}` than its variables, or changed their types",
            split.op(inst).name()
        ))),
        None => Ok(()),
    }
}
