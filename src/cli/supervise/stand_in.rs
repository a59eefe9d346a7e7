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
use crate::ir::{Draft, Function, Inst};
use crate::split::Splitter;
use crate::target::{Loc, Machine};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::time::Duration;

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
    fn patience_for(&self, function: &Function) -> Duration {
        startup_patience(full_time(self.timeout, function.inst_count()))
    }
}

impl Splitter for Remote {
    /// A splitter has no other way to fail than to panic, and the harness catches that.
    fn split(&mut self, draft: &mut Draft) {
        let function = draft.to_function();
        let split: Result<Function, _> = self.ask(&function, self.patience_for(&function));
        *draft = Draft::from(&split.unwrap_or_else(|error| panic!("{error}")));
    }
}

struct RemoteAllocator {
    remote: Remote,
    declared: (Features, Form),
}

impl Allocator for RemoteAllocator {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let Input { function, machine, ssa, .. } = input;
        let reshaped =
            Reshaped { function: function.clone(), ssa: ssa.cloned().unwrap_or_default() };
        let patience = self.remote.patience_for(function);
        let answer = self.remote.ask::<Allocated>(&(reshaped, machine), patience);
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
            let subject = session.subjects.find(&name)?;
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
        reply(|| Ok(allocate(&mut **allocator, task)));
    }
    while let Some(splitter) = &mut splitter
        && let Some(function) = hear_parent::<Function>()?
    {
        reply(|| {
            let mut draft = Draft::from(&function);
            splitter.split(&mut draft);
            Ok(draft.to_function())
        });
    }
    Ok(Status::Clean)
}

fn allocate(allocator: &mut dyn Allocator, (reshaped, machine): (Reshaped, Machine)) -> Allocated {
    let mut output = Allocation::default();
    allocator.allocate(reshaped.input(&machine), &mut output)?;
    Ok((output.placed, output.edits))
}
