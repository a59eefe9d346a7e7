//! Has `llc` compile a file, and print both sides of each stage.

use super::Scope;
use super::stream::{Printed, Stream};
use crate::adapter::llvm::find_llc;
use crate::report::verified::Verified;
use crate::verify::print_options;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub fn takes(path: &Path) -> bool {
    path.extension().is_some_and(|it| ["ll", "bc", "mir"].iter().any(|known| it == *known))
}

/// The value of an option that is spelled `-name=value` or `-name value`, with one dash or two.
pub fn value_of<'a>(options: &'a [String], name: &str) -> Option<&'a str> {
    options.iter().enumerate().rev().find_map(|(position, option)| {
        match option.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
            "" => options.get(position + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}

/// The triple that the top of a module names.
fn triple_in(text: impl BufRead) -> Option<String> {
    let lines =
        text.split(b'\n').map_while(Result::ok).map(|it| String::from_utf8_lossy(&it).into_owned());
    let mut top = lines.take_while(|line| !line.trim_start().starts_with("define "));
    top.find_map(|line| {
        Some(line.trim_start().strip_prefix("target triple")?.split('"').nth(1)?.into())
    })
}

pub struct Compilation<'a> {
    pub llc: PathBuf,
    path: PathBuf,
    pub options: Vec<String>,
    scope: &'a Scope,
    pub triple: Option<String>,
}

impl<'a> Compilation<'a> {
    pub fn new(path: &Path, options: Vec<String>, scope: &'a Scope) -> Result<Self, String> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        // So that no name is taken for an option.
        let mut it = Self {
            llc: find_llc()?,
            path: Path::new(".").join(path),
            options,
            scope,
            triple: None,
        };
        let chosen = ["march", "mtriple"].into_iter().find_map(|name| value_of(&it.options, name));
        it.triple = match chosen {
            Some(name) => Some(name.replace("x86-64", "x86_64")),
            None if path.extension().is_some_and(|it| it == "bc") => it.triple_of_bitcode(),
            None => triple_in(BufReader::new(file)),
        };
        if let (None, Some(triple)) = (&it.triple, scope.triple()) {
            it.options.push(format!("-mtriple={triple}"));
        }
        it.triple =
            it.triple.clone().or(scope.triple().map(String::from)).or_else(|| it.default_triple());
        Ok(it)
    }

    fn start(&self, options: &[String]) -> Result<(Child, BufReader<Printed>), String> {
        let mut command = Command::new(&self.llc);
        command.arg(&self.path).args(&self.options).args(options);
        if value_of(&self.options, "o").is_none() {
            command.args(["-o", "-"]);
        }
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child =
            child.map_err(|error| format!("cannot start `{}`: {error}", self.llc.display()))?;
        let printed = Printed::by(&mut child);
        Ok((child, printed))
    }

    /// `llc` prints the module before its first pass, and is stopped there.
    fn triple_of_bitcode(&self) -> Option<String> {
        let options = ["-print-before-all", "-print-module-scope"].map(String::from);
        let (mut child, printed) = self.start(&options).ok()?;
        let triple = triple_in(printed);
        let _ = (child.kill(), child.wait());
        triple
    }

    fn default_triple(&self) -> Option<String> {
        let version = Command::new(&self.llc).arg("--version").output().ok()?.stdout;
        Some(
            String::from_utf8_lossy(&version)
                .split_once("Default target:")?
                .1
                .split_whitespace()
                .next()?
                .into(),
        )
    }

    pub fn print_options(&self) -> Vec<String> {
        print_options(self.scope.stages(), value_of(&self.options, "regalloc") == Some("pbqp"))
    }

    pub fn verify(&self, stream: Stream) -> Result<Verified, String> {
        let ((mut child, printed), mut said) = (self.start(&self.print_options())?, Vec::new());
        let mut verified =
            stream.verify(printed, &mut said, || self.scope.target(|| self.triple.clone()));
        let status = child.wait().map_err(|error| error.to_string())?;
        if !status.success() {
            let said = String::from_utf8_lossy(&said);
            let first = said.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            verified.errors = vec![format!("{}: `llc` failed ({status}): {first}", stream.name)];
        }
        Ok(verified)
    }
}
