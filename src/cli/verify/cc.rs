//! `cc`: runs clang or rustc as asked, and verifies what it compiles.

use super::llc::value_of;
use super::stream::{Printed, Stream};
use super::{Scope, results};
use crate::cli::output::note;
use crate::cli::status::Outcome;
use crate::verify::print_options;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct CcArgs {
    #[command(flatten)]
    scope: Scope,
    /// clang or rustc, and its arguments
    #[arg(
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "COMPILER ARG"
    )]
    command: Vec<OsString>,
}

/// Cargo puts its wrapper right in front of this, with no room for `cc`.
pub fn is_rustc(program: &OsStr) -> bool {
    Path::new(program).file_stem().is_some_and(|stem| stem == "rustc")
}

struct Compiler<'a> {
    program: &'a OsStr,
    arguments: &'a [OsString],
    /// The same, for looking at.
    words: Vec<String>,
}

impl Compiler<'_> {
    fn command(&self, scope: &Scope) -> io::Result<Command> {
        let is_pbqp = self.words.iter().any(|it| it.contains("regalloc=pbqp"));
        let (options, mut command) =
            (print_options(scope.stages(), is_pbqp), Command::new(self.program));
        if is_rustc(self.program) {
            command.args(self.arguments).args(options.iter().map(|it| format!("-Cllvm-args={it}")));
            // With no token to spare it runs LLVM on one thread at a time, so that dumps do not mingle.
            jobserver::Client::new(0)?.configure(&mut command);
        } else {
            command.arg("--start-no-unused-arguments");
            command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
            command.args(options.iter().flat_map(|it| ["-mllvm", it]));
            command.arg("--end-no-unused-arguments").args(self.arguments);
        }
        Ok(command)
    }

    fn triple(&self) -> Option<String> {
        let ask = |arguments: &[&str]| {
            let answer = Command::new(self.program).args(arguments).stdin(Stdio::null()).output();
            String::from_utf8(answer.ok()?.stdout).ok()
        };
        let named = value_of(&self.words, "target");
        if is_rustc(self.program) {
            return named
                .map(String::from)
                .or_else(|| Some(ask(&["--print", "host-tuple"])?.trim().into()));
        }
        let mut arguments =
            Vec::from_iter(self.words.iter().map(String::as_str).filter(|&it| it == "-m32"));
        arguments.extend(
            named
                .into_iter()
                .flat_map(|triple| ["-target", triple])
                .chain(["-print-target-triple"]),
        );
        match named {
            Some(triple) if arguments[0] != "-m32" => Some(triple.into()),
            _ => Some(ask(&arguments)?.trim().into()),
        }
    }

    fn source(&self) -> Option<&str> {
        let is_source = |word: &&String| {
            let extensions = ["c", "cc", "cpp", "cxx", "C", "m", "mm", "i", "ii", "ll", "bc", "rs"];
            Path::new(word)
                .extension()
                .is_some_and(|it| extensions.iter().any(|known| it == *known))
        };
        self.words
            .iter()
            .rev()
            .filter(|word| !word.starts_with('-'))
            .find(is_source)
            .map(String::as_str)
    }

    /// What it writes, or for rustc the start of those files' names.
    fn output(&self) -> PathBuf {
        let joined = self
            .words
            .iter()
            .rev()
            .find_map(|it| it.strip_prefix("-o").filter(|_| !it.starts_with("-obj")));
        let stem = Path::new(self.source().unwrap_or("a")).file_stem().unwrap_or_default();
        let has = |option: &str| self.words.iter().any(|it| it == option);
        match value_of(&self.words, "o").or(joined) {
            Some(path) => path.into(),
            None if is_rustc(self.program) => {
                let mut name =
                    value_of(&self.words, "crate-name").map_or(stem, OsStr::new).to_owned();
                name.extend(
                    self.words
                        .iter()
                        .find_map(|it| it.split_once("extra-filename="))
                        .map(|it| OsStr::new(it.1)),
                );
                Path::new(value_of(&self.words, "out-dir").unwrap_or(".")).join(name)
            }
            None if has("-S") => Path::new(stem).with_added_extension("s"),
            None if has("-c") => Path::new(stem).with_added_extension("o"),
            None => "a.out".into(),
        }
    }

    fn leaves_code_to_the_linker(&self) -> bool {
        let last = self
            .words
            .iter()
            .rfind(|it| ["-flto", "-fno-lto"].contains(&it.as_str()) || it.starts_with("-flto="));
        last.is_some_and(|it| it != "-fno-lto")
    }
}

/// Ends this process with the compiler's status.
pub fn run(args: &CcArgs) -> Outcome {
    let (program, arguments) = (&args.command[0], &args.command[1..]);
    let words = arguments.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let compiler = Compiler { program, arguments, words };
    let child = compiler.command(&args.scope).and_then(|mut it| it.stderr(Stdio::piped()).spawn());
    let mut child =
        child.map_err(|error| format!("cannot start `{}`: {error}", program.display()))?;
    let printed = Printed::by(&mut child);
    let output = compiler.output();
    let name = compiler.source().map_or(output.display().to_string(), String::from);
    let stream =
        Stream { name: &name, stages: args.scope.stages(), bar: &indicatif::ProgressBar::hidden() };
    let mut verified =
        stream.verify(printed, io::stderr(), || args.scope.target(|| compiler.triple()));
    let status = child.wait().map_err(|error| error.to_string())?;
    if compiler.leaves_code_to_the_linker() {
        verified.errors.push(format!(
            "{name}: with `-flto` the linker allocates registers, which is not verified"
        ));
    }
    // A compiler that has failed does not stand by its code.
    if status.success() && !verified.findings.is_empty() {
        note(verified.findings_text());
    }
    // What it prints, or throws away, is no part of the build.
    let is_kept = output != Path::new("-") && output.metadata().ok().is_none_or(|it| it.is_file());
    let only_asks = verified.functions == 0
        && compiler.source().is_none()
        && value_of(&compiler.words, "o").is_none();
    if status.success() && is_kept && !only_asks {
        results::save(&output, verified)?;
    }
    std::process::exit(status.code().unwrap_or(128))
}
