//! `explain`: every step of the method for one program.

use super::args::{InputArgs, PipelineArgs};
use super::output::{emit, note};
use super::reporting::{check_writable, is_same_file};
use super::session::{Loaded, Session};
use super::status::{Error, Outcome, Status};
use crate::fixture::{one_line, write_atomically};
use crate::harness::{Case, Verdict};
use crate::ir::Func;
use crate::report::explain::{Explanation, Workings};
use crate::report::explain_failure;
use crate::spelling::unknown;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  splitcheck explain program.bril --split loops -- 3 true
  splitcheck explain program.bril --allocator linear --html program.html
  splitcheck explain program.bril --emit code > program.code

The defaults are `--allocator graph` and `--split blocks`. An outside allocator gets no split, and
a fixture brings its own.")]
pub struct ExplainArgs {
    /// A program or a fixture, or - for standard input
    file: PathBuf,
    /// Show only this function; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "emit")]
    function: Vec<String>,
    /// Print one JSON object
    #[arg(long, group = "format")]
    json: bool,
    /// Print the control-flow and interference graphs for Graphviz
    #[arg(long, group = "format")]
    dot: bool,
    /// Print only a text that you can edit and give to `check`
    #[arg(long, value_name = "WHAT", group = "format")]
    emit: Option<Emit>,
    /// Write one self-contained page, in place of the text
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// The target code, for `check --code`
    Code,
    /// The split program, for `check --split-program`
    Split,
}

pub fn run(session: &Session, args: &ExplainArgs) -> Outcome {
    args.html.as_deref().map_or(Ok(()), check_writable)?;
    if args.html.as_ref().is_some_and(|page| is_same_file(page, &args.file)) {
        return Err("`--html` would overwrite the program".into());
    }
    let loaded = session.load(&args.file, &args.pipeline, &args.input)?;
    let case = &choose_case(session, &loaded, &args.pipeline)?;
    let chosen = choose_functions(case, &args.function)?;
    let mut harness = session.compile(case)?;
    let failure = match harness.judge_code(case) {
        Ok(()) => None,
        Err(Verdict::Failed(failure)) => Some(failure),
        Err(other) => return Err(other.into()),
    };
    let workings = Workings::take(case, &mut harness, failure.is_none());
    let finding = failure.map(|failure| explain_failure(&mut harness, case, &failure));
    drop(harness);
    let explain =
        || Explanation::of(case, &workings, |it| chosen.is_empty() || chosen.contains(&it));
    let message = finding.as_ref().map(|finding| finding.render(false));
    if let Some(path) = &args.html {
        write_atomically(path, &explain().page(&loaded.name, message.as_deref()))?;
        note(format_args!("wrote {}", one_line(&path.to_string_lossy())));
    }
    match args.emit {
        Some(Emit::Code) => emit(workings.target_code().unwrap_or_default())?,
        Some(Emit::Split) => emit(&workings.split_program(case))?,
        None if args.json => emit(&json(&loaded.name, explain(), message)?)?,
        None if args.dot => emit(&explain().dot())?,
        None if args.html.is_none() => emit(&format!("{}: {}", one_line(&loaded.name), explain()))?,
        None => {}
    }
    finding.map_or(Ok(Status::Clean), |it| Err(Error { status: Status::Finding, ..it.into() }))
}

fn json(file: &str, explanation: Explanation, finding: Option<String>) -> Outcome<String> {
    #[derive(serde::Serialize)]
    struct Object<'a> {
        file: &'a str,
        finding: Option<String>,
        #[serde(flatten)]
        explanation: Explanation<'a>,
    }
    let text = serde_json::to_string(&Object { file, finding, explanation });
    text.map(|text| text + "\n").map_err(|error| Error::bug(&error.to_string()))
}

fn choose_case(session: &Session, loaded: &Loaded, pipeline: &PipelineArgs) -> Outcome<Case> {
    if pipeline.allocator.len() > 1 || pipeline.split.len() > 1 {
        return Err(
            "`explain` takes one `--allocator` and one `--split`; `compare` takes more".into()
        );
    }
    let cases = session.cases_of(&loaded.document, pipeline)?;
    cases.into_iter().next().ok_or_else(|| "there is no allocator to explain".into())
}

fn choose_functions(case: &Case, wanted: &[String]) -> Outcome<Vec<Func>> {
    let names: Vec<_> = case.program.functions().map(|(func, _)| case.program.name(func)).collect();
    let find = |name: &String| {
        let name = name.trim_start_matches('@');
        let position = names.iter().position(|known| known == name);
        position
            .map(Func::new)
            .ok_or_else(|| unknown("function", name, names.iter().map(|it| &**it)))
    };
    Ok(wanted.iter().map(find).collect::<Result<_, _>>()?)
}
