//! `serve`: an allocator over the protocol.

use super::output::written;
use super::session::Session;
use super::status::{Error, Outcome, Status};
use super::supervise::{take_standard_output, write_to_parent};
use crate::adapter::protocol::{self, Answer, Greeting, RequestReader};
use crate::allocate::builtin::Algorithm;
use crate::allocate::{AllocError, Allocation, Allocator, Input};

use crate::harness::{Split, check_faults, guard};
use std::io::{self, BufRead, BufReader};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  splitcheck fuzz --allocator 'exec:splitcheck serve'
  splitcheck fuzz --allocator 'exec:splitcheck serve --allocator linear --fault cyclic-copy'")]
pub struct ServeArgs {
    /// A name from `list allocators` [default: graph]
    #[arg(long, value_name = "NAME")]
    allocator: Option<String>,
    /// Plant a fault from `list faults`, or none; may be repeated
    #[arg(long, value_name = "NAME")]
    fault: Vec<String>,
}

fn choose(session: &Session, args: &ServeArgs) -> Result<Box<dyn Allocator>, String> {
    let name = args.allocator.as_ref().or(session.suite.choices.allocators.first());
    let name = name.map_or(Algorithm::Graph.name(), String::as_str);
    let subject = session.subjects.find(name)?;
    let faults = session.faults(&args.fault)?;
    check_faults(faults, &[(name, &Split::NONE)])?;

    subject.make_with(faults)
}

pub fn run(session: &Session, args: &ServeArgs) -> Outcome {
    take_standard_output()?;
    let mut allocator = choose(session, args)?;
    let (mut requests, mut allocation) = (RequestReader::default(), Allocation::default());
    let mut input = BufReader::with_capacity(64 << 10, io::stdin());
    let (mut line, mut is_greeted) = (Vec::new(), false);
    loop {
        line.clear();
        let length = input.read_until(b'\n', &mut line);
        let mut reply = match length.map_err(|error| format!("cannot read a request: {error}"))? {
            0 => return Ok(Status::Clean),
            _ if line.trim_ascii().is_empty() => continue,
            _ if is_greeted => {
                let (id, request) = requests.read(&line);
                let outcome = allocate(&mut *allocator, id, request, &mut allocation);
                // After a panic nothing says what state it is in.
                if let Err(AllocError::Crashed { .. }) = outcome {
                    allocator = choose(session, args)?;
                }
                outcome.or_else(|error| answer_error(id, error))?
            }
            _ => {
                Greeting::check(&line).map_err(|error| format!("in the first line: {error}"))?;
                is_greeted = true;
                protocol::print_declaration(&*allocator)
            }
        };
        reply.push(b'\n');
        if written(write_to_parent(&reply))?.is_none() {
            return Ok(Status::Clean);
        }
    }
}

fn allocate(
    allocator: &mut dyn Allocator,
    id: u64,
    request: Result<Input, String>,
    allocation: &mut Allocation,
) -> Result<Vec<u8>, AllocError> {
    let input = request.map_err(|error| AllocError::Refused(format!("bad request: {error}")))?;
    let outcome = guard(|| {
        allocation.reset(input.function);
        allocator.allocate(input, allocation)?;
        allocation.settle(input.function).map_err(AllocError::Refused)?;
        Ok(Answer::print_allocation(id, input.function, allocation))
    });
    outcome
        .map_err(|panic| AllocError::Crashed { message: panic.message, site: Some(panic.site) })?
}

/// The death of a process behind the allocator ends the command, so that it is not taken for a refusal.
fn answer_error(id: u64, error: AllocError) -> Outcome<Vec<u8>> {
    match error {
        AllocError::Refused(_) | AllocError::Unsupported(_) | AllocError::Crashed { .. } => {
            Ok(Answer::print_error(id, &error))
        }
        _ => Err(Error {
            status: Status::Finding,
            ..format!("the allocator failed: {error}").into()
        }),
    }
}
