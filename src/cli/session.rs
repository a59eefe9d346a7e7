//! What all commands share: the subjects, reading files into cases, and the ways to fail.

use super::args::{InputArgs, PipelineArgs, ShapeArgs};
use super::status::{Error, Outcome};
use super::supervise::Isolated;
use crate::Suite;
use crate::adapter::{Nature, Subjects};
use crate::fault::Faults;
use crate::features::Features;
use crate::fixture::{self, Document, read_text};
use crate::harness::{Case, Choices, Harness, MachineChoice, Rig, Split, Verdict, check_faults};
use crate::report::Diagnostic;
use crate::spelling::unknown;
use crate::split::Policy;
use crate::target::{Machine, PRESETS};
use crate::text::{Source, TextError, parse_inputs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// A file that has been read and parsed.
pub struct Loaded {
    pub name: String,
    source: Source,
    pub document: Document,
}

impl Loaded {
    pub fn error(&self, error: TextError) -> Error {
        self.source.locate(error).into()
    }
}

pub fn display_name(path: &Path) -> String {
    if path == Path::new("-") { "<standard input>".into() } else { path.display().to_string() }
}

/// The program that was read from `path`, with what it imports. A fixture has to replay anywhere,
/// so it imports nothing.
pub fn gather(path: &Path, text: String) -> Outcome<Source> {
    if fixture::is_fixture(&text) {
        return Ok(Source::verbatim(display_name(path), text));
    }
    // A file that is named `-` is not standard input.
    let read = |path: &Path| read_text(&Path::new(".").join(path));
    Ok(Source::gather(display_name(path), path, text, read)?)
}

pub struct Session {
    pub suite: Suite,
    pub subjects: Arc<Subjects>,
    pub timeout: Duration,
}

impl Session {
    pub fn harness(&self) -> Harness {
        Harness::new(self.subjects.clone())
    }

    /// Whether a case's subjects could take this process down. The built-in ones are trusted.
    pub fn is_risky(&self, case: &Case) -> bool {
        let is_linked =
            self.subjects.find(&case.allocator).is_ok_and(|found| found.nature == Nature::Linked);
        is_linked || matches!(case.split, Split::Subject(_))
    }

    /// A rig that survives whatever the case's subjects do.
    pub fn rig_for(&self, case: &Case) -> Box<dyn Rig> {
        if self.is_risky(case) {
            Box::new(Isolated::new(self.timeout))
        } else {
            Box::new(self.harness())
        }
    }

    /// A harness that has split and allocated the case.
    pub fn compile(&self, case: &Case) -> Outcome<Harness> {
        if self.is_risky(case) {
            // A subject that dies or hangs must do so elsewhere first.
            let verdict =
                self.rig_for(case).judge(&Case { inputs: Vec::new(), fuel: 0, ..case.clone() });
            if let Some(failure) = verdict.failure().filter(|failure| {
                matches!(failure.kind(), crate::harness::Kind::Crash | crate::harness::Kind::Hang)
            }) {
                return Err(Verdict::Failed(failure).into());
            }
        }
        let mut harness = self.harness();
        harness.pipeline.splitting.gives_names = true;
        harness.compile(case)?;
        Ok(harness)
    }

    fn machine(&self, name: Option<&str>) -> Outcome<Option<MachineChoice>> {
        let Some(name) = name else { return Ok(self.suite.choices.machine.clone()) };
        let machine = match Machine::preset(name) {
            Some(preset) => preset,
            None if name == "random" => return Ok(Some(MachineChoice::Random)),
            None if !name.contains(['.', '/']) && !Path::new(name).exists() => {
                return Err(unknown(
                    "machine",
                    name,
                    PRESETS.iter().map(|preset| preset.0).chain(["random"]),
                )
                .into());
            }
            None => {
                let text = read_text(Path::new(name))?;
                let located = |error: crate::target::MachineError| TextError {
                    message: error.message,
                    span: error.span.unwrap_or(0..0),
                };
                Machine::from_toml(&text)
                    .map_err(|error| Diagnostic::in_text(located(error), &text, name))?
            }
        };
        Ok(Some(MachineChoice::Fixed(Arc::new(machine))))
    }

    fn own_splitter(&self) -> Option<&str> {
        self.subjects.splitter.as_ref().map(|subject| subject.name.as_str())
    }

    /// The faults with these names, or without any, the suite's.
    pub fn faults(&self, names: &[String]) -> Result<Faults, String> {
        if names.is_empty() { self.suite.planted() } else { Faults::named(names) }
    }

    /// What generated cases are drawn from.
    pub fn choices(&self, pipeline: &PipelineArgs, shape: &ShapeArgs) -> Outcome<Choices> {
        let defaults = &self.suite.choices;
        let split = |name: &String| match name.contains('@') {
            true => {
                Err("chosen points need a program; generated programs take a policy".to_string())
            }
            false => Split::named(name, self.own_splitter()),
        };
        Ok(Choices {
            allocators: if pipeline.allocator.is_empty() {
                &defaults.allocators
            } else {
                &pipeline.allocator
            }
            .clone(),
            splits: if pipeline.split.is_empty() {
                defaults.splits.clone()
            } else {
                pipeline.split.iter().map(split).collect::<Result<_, _>>()?
            },
            layout: pipeline.layout,
            machine: self.machine(pipeline.machine.as_deref())?,
            faults: self.faults(&pipeline.fault)?,
            features: defaults.features - Features::from(shape.without.clone()),
            size: shape.size.map(|size| size as usize),
        })
    }

    pub fn load(&self, path: &Path, pipeline: &PipelineArgs, input: &InputArgs) -> Outcome<Loaded> {
        self.load_text(path, read_text(path)?, pipeline, input)
    }

    /// As `load`, for a file that has been read.
    pub fn load_text(
        &self,
        path: &Path,
        text: String,
        pipeline: &PipelineArgs,
        input: &InputArgs,
    ) -> Outcome<Loaded> {
        self.parse_source(display_name(path), gather(path, text)?, pipeline, input)
    }

    /// For text that stands alone, as a fixture does.
    pub fn parse(
        &self,
        name: String,
        text: String,
        pipeline: &PipelineArgs,
        input: &InputArgs,
    ) -> Outcome<Loaded> {
        self.parse_source(name.clone(), Source::verbatim(name, text), pipeline, input)
    }

    fn parse_source(
        &self,
        name: String,
        source: Source,
        pipeline: &PipelineArgs,
        input: &InputArgs,
    ) -> Outcome<Loaded> {
        let text = source.text();
        let machine = match self.machine(pipeline.machine.as_deref())? {
            // A fixture knows its machine better than the suite's default does.
            _ if pipeline.machine.is_none() && fixture::is_fixture(text) => None,
            Some(MachineChoice::Fixed(machine)) => Some(machine),
            Some(MachineChoice::Random) if pipeline.machine.is_some() => {
                return Err("`--machine random` is for generated programs".into());
            }
            _ => None,
        };
        let mut document =
            fixture::parse(text, machine.as_ref()).map_err(|error| source.locate(error))?;
        if !input.args.is_empty() {
            document.case.inputs = vec![parse_inputs(document.case.program.main(), &input.args)?];
            document.has_inputs = true;
        }
        document.case.fuel = input.steps.unwrap_or(document.case.fuel);
        Ok(Loaded { name, source, document })
    }

    /// The program under each allocator and split that is asked for. By default those are all
    /// built-in allocators, fully split, or an outside one alone.
    pub fn cases(&self, base: &Case, pipeline: &PipelineArgs) -> Outcome<Vec<Case>> {
        let faults = self.faults(&pipeline.fault)?;
        let mut allocators = if pipeline.allocator.is_empty() {
            &self.suite.choices.allocators
        } else {
            &pipeline.allocator
        }
        .clone();
        if allocators.is_empty() {
            allocators = faults.built_in_allocators();
        }
        let mut cases = Vec::new();
        for allocator in allocators {
            let is_built_in = self.subjects.find(&allocator)?.is_built_in();
            let default = self.own_splitter().unwrap_or(if is_built_in {
                Policy::Blocks.name()
            } else {
                Policy::None.name()
            });
            for split in pipeline
                .split
                .iter()
                .map(String::as_str)
                .chain(pipeline.split.is_empty().then_some(default))
            {
                let split = Split::parse(split, &base.program, self.own_splitter())?;
                cases.push(Case {
                    allocator: allocator.clone(),
                    split,
                    layout: pipeline.layout.unwrap_or_default(),
                    faults,
                    ..base.clone()
                });
            }
        }
        check_faults(faults, &Vec::from_iter(cases.iter().map(|it| (&*it.allocator, &it.split))))?;
        Ok(cases)
    }

    /// A fixture's own case, or a plain program's cases.
    pub fn cases_of(&self, document: &Document, pipeline: &PipelineArgs) -> Outcome<Vec<Case>> {
        match document.is_fixture {
            true => Ok(vec![self.recorded_case(&document.case, pipeline)?]),
            false => self.cases(&document.case, pipeline),
        }
    }

    /// A fixture's own case, with what the options override.
    pub fn recorded_case(&self, recorded: &Case, pipeline: &PipelineArgs) -> Outcome<Case> {
        let mut case = recorded.clone();
        if pipeline.allocator.len() > 1 || pipeline.split.len() > 1 {
            return Err("a fixture takes one `--allocator` and one `--split`".into());
        }
        case.allocator = pipeline.allocator.first().cloned().unwrap_or(case.allocator);
        self.subjects.find(&case.allocator)?;
        if let Some(split) = pipeline.split.first() {
            case.split = Split::parse(split, &case.program, self.own_splitter())?;
        }
        case.layout = pipeline.layout.unwrap_or(case.layout);
        if !pipeline.fault.is_empty() {
            case.faults = self.faults(&pipeline.fault)?;
            check_faults(case.faults, &[(&case.allocator, &case.split)])?;
        }

        Ok(case)
    }
}
