//! `compare`: cost and size under each policy and allocator.

use super::args::{InputArgs, PipelineArgs};
use super::check::judge_case;
use super::judging::Judging;
use super::session::Session;
use super::status::Outcome;
use crate::code::FunctionCode;
use crate::fault::Faults;
use crate::fixture::one_line;
use crate::harness::{Case, Exercised, Verdict};
use crate::judges::{Halt, Interpreter};
use crate::report::comparison::{Comparison, Measure, Trial};
use crate::split::Policy;
use std::path::PathBuf;

const UNFINISHED: &str = "unfinished";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  splitcheck compare program.bril -- 100
  splitcheck compare *.bril --allocator graph --split none --split loops

The defaults are all built-in allocators and all policies.")]
pub struct CompareArgs {
    /// Programs, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(session: &Session, args: &CompareArgs) -> Outcome {
    let mut pipeline = args.pipeline.clone();
    if !Faults::named(&pipeline.fault)?.is_empty() {
        return Err("`compare` measures right code; `check` and `explain` take a `--fault`".into());
    }
    if pipeline.split.is_empty() {
        pipeline.split.extend(Policy::ALL.map(|row| row.1.to_string()));
        pipeline.split.extend(session.subjects.splitter.as_ref().map(|it| it.name.clone()));
    }
    let (mut judging, mut comparisons) = (Judging::new(session, args.json), Vec::new());
    for path in &args.files {
        let mut loaded = session.load(path, &pipeline, &args.input)?;
        if args.input.steps.is_none() {
            shorten_endless_runs(&mut loaded.document.case);
        }
        let cases = session.cases(&loaded.document.case, &pipeline)?;
        let mut trials = Vec::new();
        for (case, split) in cases.iter().zip(pipeline.split.iter().cycle()) {
            let (_, verdict, exercised) =
                judge_case(session, &mut judging, &loaded, case, trials.is_empty())?;
            let measure = measure(session, case, &verdict, &exercised)?;
            trials.push(Trial { allocator: case.allocator.clone(), split: split.clone(), measure });
        }
        if trials.iter().any(|trial| matches!(trial.measure, Err(UNFINISHED))) {
            let name = one_line(&loaded.name);
            judging.gaps.push(format!("{name} has no cost, since a run stopped at a limit"));
        }
        let instructions = loaded.document.case.program.size();
        let splits = pipeline.split.len();
        let comparison = Comparison { name: one_line(&loaded.name), instructions, splits, trials };
        judging.line(&comparison)?;
        comparisons.push((loaded.name, comparison));
    }
    if comparisons.len() > 1 {
        Comparison::sum(comparisons.iter().map(|it| &it.1))
            .map_or(Ok(()), |it| judging.line(it))?;
    }
    judging
        .line("cost: executed ST + LD + MOV + JMP + const; size: instructions of target code")?;
    let programs = comparisons.iter().map(|(name, it)| it.json(name)).collect();
    judging.finish([("programs".to_string(), programs)].into_iter().collect())
}

/// Every trial would run to the limit.
fn shorten_endless_runs(case: &mut Case) {
    let mut interpreter = Interpreter::default();
    interpreter.load_program(&case.program);
    let mut is_endless = |inputs: &Vec<u64>| {
        interpreter
            .run(inputs, case.fuel, &mut std::io::sink())
            .is_ok_and(|ending| ending.halt == Halt::OutOfFuel)
    };
    if case.inputs.iter().any(&mut is_endless) {
        case.fuel /= 16;
    }
}

/// Only code that passed is measured, and only by whole runs.
fn measure(
    session: &Session,
    case: &Case,
    verdict: &Verdict,
    exercised: &Exercised,
) -> Outcome<Result<Measure, &'static str>> {
    Ok(match verdict {
        Verdict::Passed if exercised.met_limit => Err(UNFINISHED),
        Verdict::Passed => {
            let code = session.compile(case)?.pipeline.allocating.code;
            let size = code.functions.iter().map(FunctionCode::size).sum();
            Ok(Measure { executed: exercised.executed, size })
        }
        Verdict::Failed(_) => Err("failed"),
        _ => Err("skipped"),
    })
}
