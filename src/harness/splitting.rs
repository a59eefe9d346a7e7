//! Takes each function of a case through its splitter.

use super::case::{Case, Split};
use super::stage::Stage;
use super::verdict::Verdict;
use crate::adapter::Subjects;
use crate::analysis::Liveness;
use crate::buffers::Recycled;
use crate::code::{Code, FunctionCode, Storage};
use crate::ir::{Draft, Function};
use crate::judges::{EdgeCounts, Interpreter};
use crate::split::{Chooser, Cutter, Job, Point, Policy, Splitter, Survey};
use crate::text::{FreshNames, block_labels};
use crate::validate::check_layout;

/// The fuel of the run that tells `hot-cold` what is hot.
const PROFILE_FUEL: u64 = 10_000_000;
/// Every stage keeps something for each value that is live into a block.
const MOST_LIVE: usize = 8_000_000;
const LIVE_PER_INSTRUCTION: usize = 16;

/// The split functions of the last case, and this worker's instance of a user's splitter.
#[derive(Default)]
pub struct Splitting {
    pub stages: Recycled<Stage>,
    pub points: Vec<Point>,
    /// Whether split functions get readable names, which a soak has no time for.
    pub gives_names: bool,
    interpreter: Interpreter,
    edge_counts: EdgeCounts,
    chooser: Chooser,
    cutter: Cutter,
    splitter: Option<Box<dyn Splitter>>,
}

impl Splitting {
    /// Drops the splitter, and whatever it remembers.
    pub fn restart(&mut self) {
        self.splitter = None;
    }

    /// Analyses the source, and leaves the case's split in `points`.
    pub fn choose_points(&mut self, case: &Case) {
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
            stage.source_analysis.compute(function);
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
        let (seam, mut points) = (case.faults.of_splitter(), &self.points[..]);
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
                    seam: &seam,
                };
                self.cutter.split(job, &mut stage.split).map_err(|limit| {
                    let name = case.program.name(func);
                    Verdict::Skipped(format!("the split of @{name} {limit}; try `--split none`"))
                })?;
            }
            if stage.is_split && self.gives_names {
                let vars = (!own.is_empty()).then(|| self.cutter.var_names(function));
                name_split(function, &mut stage.split, vars);
            }
            if stage.is_split {
                stage.split_analysis.compute(&stage.split);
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
        .map_err(|(_, rule)| Verdict::malformed(format!("the split breaks a rule: {rule}")))?;
    if split
        .blocks()
        .filter_map(|block| split.block_origin(block))
        .any(|origin| origin.index() >= source.block_count())
    {
        return Err(Verdict::malformed("the split has a block of another function"));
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
        Some(inst) => Err(Verdict::malformed(format!(
            "the split changed more of a `{}` than its variables, or changed their types",
            split.op(inst).name()
        ))),
        None => Ok(()),
    }
}
