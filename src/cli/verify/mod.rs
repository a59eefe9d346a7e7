//! `verify` and `cc`: prove what LLVM has done to real code.

pub mod cc;
mod llc;
mod reduce;
mod results;
mod stream;

use super::output::{emit_json, say};
use super::reporting::check_writable;
use super::status::{Outcome, Status};
use crate::fixture::{read_text, write_atomically};
use crate::report::verified::Verified;
use crate::verify::{Stage, TARGETS, Target};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use llc::Compilation;
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use stream::Stream;

#[derive(Args)]
pub struct VerifyArgs {
    /// LLVM IR or MIR for llc, a saved dump, - for a dump on standard input, or the folder of a build with `cc`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    /// Exit with 0 although some functions are unsupported
    #[arg(long)]
    allow_unsupported: bool,
    /// Shrink the input with llvm-reduce while its first finding stays, and print it as a test
    #[arg(long, conflicts_with = "json")]
    reduce: bool,
    /// Print one JSON object, in place of the text
    #[arg(long)]
    json: bool,
    /// Also write that object to a file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// For llvm-reduce: exit with 0 if there is a finding of this kind
    #[arg(long, hide = true)]
    still_finds: Option<String>,
    /// For llvm-reduce, which puts the file last
    #[arg(long, hide = true, allow_hyphen_values = true)]
    llc_option: Vec<String>,
    /// Options for llc
    #[arg(last = true, value_name = "LLC_OPTION")]
    options: Vec<String>,
}

#[derive(Args, Clone)]
pub struct Scope {
    /// The target, where the input does not say
    #[arg(long, value_name = "TRIPLE|FILE", env = "SPLITCHECK_TARGET")]
    target: Option<String>,
    /// The part of LLVM to prove
    #[arg(long, value_enum, default_value = "allocation", env = "SPLITCHECK_STAGE")]
    stage: Stages,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stages {
    Allocation,
    Coalescing,
    All,
}

impl Scope {
    fn stages(&self) -> &'static [Stage] {
        match self.stage {
            Stages::Allocation => &[Stage::Allocation],
            Stages::Coalescing => &[Stage::Coalescing],
            Stages::All => &[Stage::Coalescing, Stage::Allocation],
        }
    }

    fn triple(&self) -> Option<&str> {
        self.target.as_deref().filter(|name| !is_file_name(name))
    }

    /// A file of the user's comes first, then the triple that the input names, then the user's.
    fn target(&self, named: impl FnOnce() -> Option<String>) -> Result<Target, String> {
        if let Some(path) = self.target.as_deref().filter(|name| is_file_name(name)) {
            let text = read_text(Path::new(path))?;
            return Target::from_toml(&text).map_err(|error| format!("in `{path}`: {error}"));
        }
        let triple = named().or(self.target.clone());
        let triple = triple.ok_or("a dump does not name its target: give it with `--target`")?;
        Target::for_triple(&triple).ok_or_else(|| {
            let known = TARGETS.map(|it| it.0[0]).join(", ");
            format!("there is no target for `{triple}`: give one of {known}, or a target file, with `--target`")
        })
    }
}

fn is_file_name(name: &str) -> bool {
    name.ends_with(".toml") || name.contains(std::path::is_separator) || Path::new(name).is_file()
}

impl VerifyArgs {
    fn llc_options(&self) -> Vec<String> {
        [&self.llc_option[..], &self.options].concat()
    }

    fn verify(&self, path: &Path, bar: &ProgressBar) -> Verified {
        let name = super::session::display_name(path);
        let stream = Stream { name: &name, stages: self.scope.stages(), bar };
        let verified = if path.is_dir() {
            results::gather(path)
        } else if llc::takes(path) {
            Compilation::new(path, self.llc_options(), &self.scope).and_then(|it| it.verify(stream))
        } else {
            self.verify_dump(path, stream)
        };
        verified.unwrap_or_else(|error| Verified::failed(&name, &error))
    }

    fn verify_dump(&self, path: &Path, stream: Stream) -> Result<Verified, String> {
        let input: Box<dyn Read + Send> = match path == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(|error| error.to_string())?),
        };
        let input =
            BufReader::with_capacity(stream::BUFFER, encoding_rs_io::DecodeReaderBytes::new(input));
        let verified = stream.verify(input, io::sink(), || self.scope.target(|| None));
        if verified.functions > 0 || !verified.errors.is_empty() {
            return Ok(verified);
        }
        let options = crate::verify::print_options(stream.stages, false).join(" ");
        Err(format!("this holds no function of that stage: LLVM prints them with `{options}`"))
    }
}

pub fn run(args: &VerifyArgs) -> Outcome {
    [&args.report, &args.junit].into_iter().flatten().try_for_each(|path| check_writable(path))?;
    if args.reduce && !matches!(&args.files[..], [only] if llc::takes(only)) {
        return Err("`--reduce` takes one `.ll`, `.bc` or `.mir` file".into());
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} files, {msg}");
    let bar = ProgressBar::new(args.files.len() as u64)
        .with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let each = args.files.par_iter().map(|path| (args.verify(path, &bar), bar.inc(1)).0);
    let mut verified = each.reduce(Verified::default, Verified::and);
    bar.finish_and_clear();
    if let Some(kind) = &args.still_finds {
        let is_found = verified.findings.iter().any(|it| it.kind().to_string() == *kind);
        return Ok(if is_found { Status::Clean } else { Status::Finding });
    }
    if verified.functions == 0 && verified.errors.is_empty() {
        verified.errors.push("no function went through that stage".into());
    }
    if let Some(path) = &args.report {
        write_atomically(path, &format!("{:#}\n", verified.json()))?;
    }
    if let Some(path) = &args.junit {
        write_atomically(path, &verified.junit(args.allow_unsupported)?)?;
    }
    match verified.findings.first() {
        Some(finding) if args.reduce => reduce::reduce(args, finding)?,
        _ if args.json => emit_json(&verified.json())?,
        _ => say(verified.text())?,
    }
    match verified.shortfalls(args.allow_unsupported) {
        _ if !verified.findings.is_empty() => Ok(Status::Finding),
        shortfalls if shortfalls.is_empty() => Ok(Status::Clean),
        shortfalls => Err(shortfalls.join("; ").into()),
    }
}
