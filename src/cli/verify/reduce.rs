//! `verify --reduce`: shrinks an input with `llvm-reduce`, and prints it as a test.

use super::VerifyArgs;
use super::llc::Compilation;
use crate::cli::output::{emit, note};
use crate::cli::status::Outcome;
use crate::fixture::{one_line, read_text};
use crate::report::verified::Placed;
use indicatif::ProgressBar;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The one that goes with this `llc`, since each version writes IR of its own.
fn reducer_beside(llc: &Path) -> PathBuf {
    let real = llc.canonicalize().unwrap_or(llc.into());
    let name =
        real.file_name().unwrap_or_default().to_string_lossy().replacen("llc", "llvm-reduce", 1);
    let sibling = real.with_file_name(name);
    if sibling != real && sibling.is_file() { sibling } else { "llvm-reduce".into() }
}

pub fn reduce(args: &VerifyArgs, first: &Placed) -> Outcome<()> {
    let input = &args.files[0];
    let compilation = Compilation::new(input, args.llc_options(), &args.scope)?;
    let is_mir = input.extension().is_some_and(|it| it == "mir");
    let folder =
        tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let output = folder.path().join(if is_mir { "reduced.mir" } else { "reduced.ll" });
    let (reducer, triple) =
        (reducer_beside(&compilation.llc), compilation.triple.clone().unwrap_or_default());
    let stage = first.finding.stage.name();

    let mut test = vec![
        "verify".into(),
        format!("--stage={stage}"),
        format!("--still-finds={}", first.kind()),
    ];
    test.extend(args.scope.target.iter().map(|target| format!("--target={target}")));
    test.extend(compilation.options.iter().map(|option| format!("--llc-option={option}")));
    let mut command = Command::new(&reducer);
    command.arg("--test").arg(std::env::current_exe().map_err(|error| error.to_string())?);
    command.args(test.iter().map(|it| format!("--test-arg={it}")));
    command.args(
        is_mir.then(|| ["-x=mir".into(), format!("-mtriple={triple}")]).into_iter().flatten(),
    );
    command.arg(Path::new(".").join(input)).arg("-o").arg(&output);
    note(format_args!("reducing `{}`, which may take minutes", first.finding.function));
    let ran = command.stdin(Stdio::null()).output();
    let ran = ran.map_err(|error| format!("cannot start `{}`: {error}", reducer.display()))?;
    if !ran.status.success() {
        let said = String::from_utf8_lossy(&ran.stderr);
        return Err(format!(
            "`llvm-reduce` failed ({}): {}",
            ran.status,
            said.lines().last().unwrap_or_default()
        )
        .into());
    }

    let small = args.verify(&output, &ProgressBar::hidden());
    let finding = small.findings.iter().find(|it| it.kind() == first.kind());
    let finding = finding.ok_or("the input that `llvm-reduce` left has no finding")?;
    let comment = if is_mir { "#" } else { ";" };
    // LLVM's test runner would take a `%` for one of its own.
    let words = |words: &[String]| one_line(&shell_words::join(words)).replace('%', "%%");
    let target = words(&[args.scope.target.clone().unwrap_or(triple)]);
    let (options, printing) = (words(&compilation.options), words(&compilation.print_options()));
    let mut text = format!("{comment} RUN: llc {options} {printing} %s -o /dev/null 2> %t.dump\n");
    text += &format!(
        "{comment} RUN: splitcheck verify --stage {stage} --target {target} %t.dump\n{comment}\n"
    );
    let diagnostic =
        Placed { file: "the code after the stage".into(), ..finding.clone() }.diagnostic();
    text.extend(diagnostic.render(false).lines().map(|line| format!("{comment} {line}\n")));
    emit(&format!("{text}\n{}", read_text(&output)?))
}
