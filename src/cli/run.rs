//! `run`: a program's output, and nothing else.

use super::args::RunArgs;
use super::output::written;
use super::session::Session;
use super::status::{Error, Outcome, Status};
use crate::harness::{Case, Verdict};
use crate::judges::{Ending, Halt, Interpreter};
use crate::report::explain_failure;
use crate::text::TextError;
use std::io::{self, BufWriter, Write};

/// A few seconds of an endless loop.
const DEFAULT_STEPS: u64 = 500_000_000;

pub fn run(session: &Session, args: &RunArgs) -> Outcome {
    let loaded = session.load(&args.file, &args.pipeline, &args.input)?;
    let (base, pipeline) = (&loaded.document.case, &args.pipeline);
    let Some(inputs) = base.inputs.first().filter(|_| loaded.document.has_inputs) else {
        return Err("`@main` takes inputs: give them after `--`, or in an `# ARGS:` comment".into());
    };
    let mut interpreter = Interpreter::default();
    let mut on_machine = None;
    if pipeline.allocator.is_empty() {
        if !pipeline.split.is_empty() || !pipeline.fault.is_empty() || pipeline.layout.is_some() {
            return Err("`--split`, `--layout` and `--fault` need an `--allocator`; the interpreter runs the program as it is".into());
        }
        interpreter.load_program(&base.program);
    } else {
        let [case] = <[Case; 1]>::try_from(session.cases(base, pipeline)?)
            .map_err(|_| "`run` takes one `--allocator` and one `--split`")?;
        let mut harness = session.compile(&case)?;
        // Code that is malformed cannot be loaded. Code that is only wrong runs, and shows it.
        let is_proved = match harness.judges.prove(case.trial(&harness.pipeline.allocating.code)) {
            Err(rejection @ crate::judges::Rejection::Malformed(..)) => {
                return Err(Verdict::from(&rejection).into());
            }
            proof => matches!(proof, Ok(None)),
        };
        interpreter.load_code(&case.program, &case.machine, &harness.pipeline.allocating.code);
        on_machine = (!is_proved).then_some(case);
    }
    let source_map = &loaded.document.source_map;
    for (func, _) in base.program.functions().filter(|it| source_map.is_void(it.0)) {
        interpreter.declare_void(func);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    let ran = interpreter
        .run(inputs, args.input.steps.unwrap_or(DEFAULT_STEPS), &mut out)
        .and_then(|ending| out.flush().map(|()| ending));
    let ending = written(ran)?;
    if let Some(case) = on_machine {
        return Err(rejected(session, &case));
    }
    match ending {
        None | Some(Ending { halt: Halt::Finished, .. }) => Ok(Status::Clean),
        Some(ending) => {
            let span = source_map.span(ending.at.0, ending.at.1);
            Err(loaded.error(TextError { message: ending.describe(&base.program), span }))
        }
    }
}

fn rejected(session: &Session, case: &Case) -> Error {
    let mut harness = session.harness();
    match crate::harness::Rig::judge(&mut harness, case) {
        Verdict::Failed(failure) => Error {
            status: Status::Finding,
            diagnostic: Box::new(explain_failure(&mut harness, case, &failure)),
        },
        Verdict::Passed => Error {
            status: Status::Finding,
            ..Error::from(
                "the checker rejected this code, but the allocator's next answer was right",
            )
        },
        other => other.into(),
    }
}
