//! `export`: a finding in a form that needs only its allocator.

use super::args::{InputArgs, PipelineArgs};
use super::output::emit;
use super::session::Session;
use super::status::{Outcome, Status};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  splitcheck export findings/clobbered-1234.bril > tests/clobbered.rs"
)]
pub struct ExportArgs {
    /// A fixture for regalloc2 or for LLVM
    file: PathBuf,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn run(session: &Session, args: &ExportArgs) -> Outcome {
    let document = session.load(&args.file, &args.pipeline, &InputArgs::default())?.document;
    let case = session.recorded_case(&document.case, &args.pipeline)?;
    let export = session.subjects.find(&case.allocator)?.export;
    let export = export.ok_or("only findings in regalloc2 and in LLVM can be exported")?;
    let functions = session.harness().allocator_inputs(&case)?;
    let inputs: Vec<_> = functions.iter().map(|function| function.input(&case.machine)).collect();
    let finding = document.recorded.map(|it| format!("{} {}", it.failure.kind(), it.failure.cause));
    emit(&export(&case.allocator, &inputs, &finding.unwrap_or_default())?).map(|()| Status::Clean)
}
