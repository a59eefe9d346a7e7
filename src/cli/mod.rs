//! The command line: arguments in, an exit status out.

mod args;
mod catalog;
mod check;
mod commands;
mod compare;
mod explain;
mod export;
mod fuzz;
mod judging;
mod merge;
mod minimize;
mod output;
mod record;
mod replay;
mod reporting;
mod run;
mod serve;
mod session;
mod status;
mod supervise;
mod verify;

use crate::Suite;
use crate::adapter::{echo_errors, exec};
use crate::harness::guard;
use clap::{CommandFactory, FromArgMatches};
use commands::{Cli, Command};
use session::Session;
use status::{Error, Outcome};
use std::ffi::OsStr;
use std::process::ExitCode;
use std::sync::Arc;

impl Suite {
    /// Runs the whole `splitcheck` command line, with this suite's subjects and settings as its
    /// defaults. Call it first thing in `main`: it starts the same program again to supervise it.
    ///
    /// ```no_run
    /// fn main() -> std::process::ExitCode {
    ///     splitcheck::Suite::new().main()
    /// }
    /// ```
    pub fn main(mut self) -> ExitCode {
        let (role, mut arguments) = supervise::role_and_arguments();
        if arguments.get(1).is_some_and(|first| verify::cc::is_rustc(first)) {
            arguments.insert(1, "cc".into());
        }
        let matches = Cli::command().get_matches_from(arguments);
        let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        self.max_skipped = cli.max_skipped.or(self.max_skipped);
        crate::adapter::llvm::set_timeout(&mut self.subjects.allocators, cli.timeout);
        // Only the command line can name a command to run.
        let named = matches
            .subcommand()
            .and_then(|(_, options)| options.try_get_many::<String>("allocator").ok()?);
        let names = named.into_iter().flatten().chain(&self.choices.allocators);
        self.subjects.allocators.retain(|subject| !subject.name.starts_with("exec:"));
        self.subjects.allocators.extend(names.filter_map(|name| exec::subject(name, cli.timeout)));
        // Over many cases, what a subject prints would drown the report.
        if !matches!(cli.command, Command::Fuzz(_) | Command::Minimize(_)) {
            echo_errors();
        }
        let subjects = match (&role, &cli.command) {
            (Some(_), _) | (_, Command::Serve(_)) => self.subjects.clone(),
            (None, _) => supervise::with_stand_ins(&self, cli.timeout),
        };
        let session = Session { subjects: Arc::new(subjects), suite: self, timeout: cli.timeout };
        let outcome = guard(|| {
            session.suite.check_names()?;
            match role {
                Some(role) => play(&session, &role, &cli.command),
                None => dispatch(&session, &cli.command),
            }
        });
        let outcome = outcome.unwrap_or_else(|panic| {
            Err(Error::bug(&format!("panic at {}: {}", panic.site, panic.message)))
        });
        ExitCode::from(outcome.unwrap_or_else(|error| {
            output::note(error.diagnostic.render(true));
            error.status
        }) as u8)
    }
}

fn play(session: &Session, role: &OsStr, command: &Command) -> Outcome {
    supervise::take_standard_output()?;
    match (role.to_str(), command) {
        (Some(supervise::POOL), Command::Fuzz(args)) => fuzz::run_as_pool(session, args),
        (Some(supervise::JUDGE), _) => supervise::serve_as_judge(session.harness()),
        _ => supervise::serve_as_subject(session),
    }
}

fn dispatch(session: &Session, command: &Command) -> Outcome {
    match command {
        Command::Fuzz(args) => fuzz::run(session, args),
        Command::Verify(args) => verify::run(args),
        Command::Cc(args) => verify::cc::run(args),
        Command::Run(args) => run::run(session, args),
        Command::Check(args) => check::run(session, args),
        Command::Explain(args) => explain::run(session, args),
        Command::Compare(args) => compare::run(session, args),
        Command::Merge(args) => merge::run(session, args),
        Command::Export(args) => export::run(session, args),
        Command::Serve(args) => serve::run(session, args),
        Command::Minimize(args) => minimize::run(session, args),
        Command::Replay(args) => replay::run(session, args),
        Command::Gen(args) => catalog::generate(session, args),
        Command::List { what } => catalog::list(session, *what),
        Command::Faults(args) => catalog::measure_faults(session, args),
    }
}
