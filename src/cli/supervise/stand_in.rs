//! Stands in for the user's subjects in the process that reports. Each call goes to the real one in
//! a child, so that nothing it prints, starts or breaks can touch the report.

use super::{STARTUP, SUBJECT, failure_of, hear, hear_parent, spawn, tell_parent};
use crate::Suite;
use crate::adapter::exec::startup_patience;
use crate::adapter::protocol::to_line;
use crate::adapter::{Child, Reshaped, Subjects, full_time};
use crate::allocate::{AllocError, Allocation, Allocator, Form, Gap, Input};
use crate::cli::session::Session;
use crate::cli::status::{Outcome, Status};
use crate::code::Edit;
use crate::features::Features;
use crate::harness::guard;
use crate::ir::{Draft, Inst, Var};
use crate::split::Splitter;
use crate::target::{Loc, Machine, MachineFile};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// An [`Input`], with nothing lost. The lists are keyed by block, and by edge.
#[derive(Serialize, Deserialize)]
struct Task {
    function: Draft,
    machine: MachineFile,
    parameters: Vec<(u32, Var)>,
    arguments: Vec<(u32, Var)>,
}

/// An [`Allocation`] as the allocator left it.
type Allocated = Result<(Vec<(Inst, usize, Loc)>, Vec<(Gap, Edit)>), AllocError>;

/// The suite's subjects, with a stand-in for each of the user's.
pub fn with_stand_ins(suite: &Suite, timeout: Duration) -> Subjects {
    let mut subjects = suite.subjects.clone();
    for subject in
        subjects.allocators.iter_mut().filter(|it| suite.own_allocators.contains(&it.name))
    {
        let name = subject.name.clone();
        subject.make = Arc::new(move || {
            let (remote, declared) = Remote::start(Some(&name), timeout)?;
            Ok(Box::new(RemoteAllocator { remote, declared }))
        });
    }
    if let Some(subject) = &mut subjects.splitter {
        subject.make = Arc::new(move || Ok(Box::new(Remote::start::<()>(None, timeout)?.0)));
    }
    subjects
}

struct Remote {
    child: Child,
    timeout: Duration,
}

impl Remote {
    /// Makes an allocator, by its name, or else the splitter.
    fn start<T: DeserializeOwned>(
        name: Option<&str>,
        timeout: Duration,
    ) -> Result<(Self, T), String> {
        let mut remote = Self { child: spawn(SUBJECT)?, timeout };
        let made = (remote.listen::<()>(STARTUP))
            .and_then(|()| remote.ask(&name, startup_patience(timeout)));
        let what = name.map_or("the splitter".into(), |name| format!("`{name}`"));
        Ok((remote, made.map_err(|error| format!("cannot make {what}: {error}"))?))
    }

    fn listen<T: DeserializeOwned>(&mut self, patience: Duration) -> Result<T, String> {
        hear(&mut self.child, patience).map_err(|silence| failure_of(silence).message)?
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        patience: Duration,
    ) -> Result<T, String> {
        self.child.send(to_line(request));
        self.listen(patience)
    }

    /// The case has been judged elsewhere already, so this is generous.
    fn patience_for(&self, function: &Draft) -> Duration {
        startup_patience(full_time(self.timeout, function.insts().count()))
    }
}

impl Splitter for Remote {
    /// A splitter has no other way to fail than to panic, and the harness catches that.
    fn split(&mut self, function: &mut Draft) {
        let split = self.ask(function, self.patience_for(function));
        *function = split.unwrap_or_else(|error| panic!("{error}"));
    }
}

struct RemoteAllocator {
    remote: Remote,
    declared: (Features, Form),
}

impl Allocator for RemoteAllocator {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let keyed = |lists: &crate::buffers::Lists<Var>, keys| {
            (0..keys)
                .flat_map(|key| lists.get(key).iter().map(move |&var| (key as u32, var)))
                .collect()
        };
        let task = Task {
            function: input.function.into(),
            machine: input.machine.to_file(),
            parameters: keyed(&input.ssa.parameters, input.function.block_count()),
            arguments: keyed(&input.ssa.arguments, input.function.targets.len()),
        };
        let answer = self.remote.ask::<Allocated>(&task, self.remote.patience_for(&task.function));
        (output.placed, output.edits) = answer.map_err(AllocError::Died)??;
        Ok(())
    }

    fn features(&self) -> Features {
        self.declared.0
    }

    fn form(&self) -> Form {
        self.declared.1
    }
}

fn reply<T: Serialize>(work: impl FnOnce() -> Result<T, String>) {
    tell_parent(
        &guard(work).unwrap_or_else(|panic| {
            Err(format!("it panicked at {}: {}", panic.site, panic.message))
        }),
    );
}

/// The role `subject`.
pub fn serve_as_subject(session: &Session) -> Outcome {
    reply(|| Ok(()));
    let (mut allocator, mut splitter) = (None, None);
    match hear_parent::<Option<String>>()?.flatten() {
        Some(name) => reply(|| {
            let subject = session.subjects.find(&name)?.ok_or("it is built in")?;
            let made = allocator.insert((subject.make)()?);
            Ok((made.features(), made.form()))
        }),
        None => reply(|| {
            splitter = Some((session.subjects.splitter.as_ref().ok_or("there is none")?.make)()?);
            Ok(())
        }),
    }
    while let Some(allocator) = &mut allocator
        && let Some(task) = hear_parent()?
    {
        reply(|| allocate(&mut **allocator, task));
    }
    while let Some(splitter) = &mut splitter
        && let Some(mut function) = hear_parent::<Draft>()?
    {
        reply(|| {
            splitter.split(&mut function);
            Ok(function)
        });
    }
    Ok(Status::Clean)
}

fn allocate(allocator: &mut dyn Allocator, task: Task) -> Result<Allocated, String> {
    let machine = Machine::from_file(&task.machine).map_err(|error| error.message)?;
    let (mut reshaped, mut output) = (Reshaped::default(), Allocation::default());
    let Reshaped { function, ssa } = &mut reshaped;
    task.function.write_to(function);
    ssa.parameters.group(function.block_count(), &task.parameters);
    ssa.arguments.group(function.targets.len(), &task.arguments);
    let allocated = allocator.allocate(reshaped.input(&machine), &mut output);
    Ok(allocated.map(|()| (output.placed, output.edits)))
}
