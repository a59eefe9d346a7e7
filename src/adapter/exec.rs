//! An allocator in a process of its own.

use super::protocol::{self, Answer, Greeting, RequestWriter};
use super::subject::{Nature, Subject};
use super::{Child, Pace, Question, Silence};
use crate::allocate::{AllocError, Allocation, Allocator, Form, Input};
use crate::features::Features;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

/// The subject that a name such as `exec:python3 allocator.py` stands for.
pub fn subject(name: &str, timeout: Duration) -> Option<Subject<dyn Allocator>> {
    let (command, pace) = (name.strip_prefix("exec:")?.to_string(), Pace::new(timeout));
    Some(Subject {
        name: name.into(),
        about: "a command that speaks the protocol".into(),
        make: Arc::new(move || Ok(Box::new(Exec::start(&command, pace.clone())?))),
        nature: Nature::Separate,
        export: None,
    })
}

/// How long a command may take to start and declare itself.
pub fn startup_patience(timeout: Duration) -> Duration {
    timeout.saturating_mul(5).max(Duration::from_secs(5))
}

/// A process that has declared itself.
struct Conversation {
    child: Child,
    requests: RequestWriter,
    last_id: u64,
    declared: (Features, Form),
}

impl Conversation {
    fn start(command: &str, timeout: Duration) -> Result<Self, String> {
        let cannot_start =
            |error: &dyn std::fmt::Display| format!("cannot start `{command}`: {error}");
        let words = shell_words::split(command).map_err(|error| cannot_start(&error))?;
        let (program, arguments) = words.split_first().ok_or("`exec:` needs a command")?;
        let mut process = Command::new(program);
        process.args(arguments);
        let mut child = Child::spawn(process, true).map_err(|error| cannot_start(&error))?;
        child.send(protocol::to_line(&Greeting { protocol: protocol::VERSION }));
        let problem = match child.receive_marked("", startup_patience(timeout)) {
            Ok(line) => match protocol::parse_declaration(&line) {
                Ok(declared) => {
                    return Ok(Self { child, requests: Default::default(), last_id: 0, declared });
                }
                Err(error) => about_line(&line, &error),
            },
            Err(Silence::Ended { status, .. }) => format!("it ended ({status})"),
            Err(Silence::TimedOut) => {
                "it printed no line in time; it must flush each one, and `--timeout` allows more"
                    .into()
            }
        };
        Err(with_last_words(&child, format!("`{command}` failed the handshake: {problem}")))
    }

    fn ask(
        &mut self,
        input: Input,
        output: &mut Allocation,
        pace: &Pace,
    ) -> Result<Answer, AllocError> {
        self.last_id += 1;
        self.child.send(self.requests.write(self.last_id, input, self.declared.1.ssa));
        let question = Question {
            instructions: input.function.inst_count(),
            is_hurried: input.is_hurried,
            is_first: self.last_id == 1,
        };
        let line = pace.wait(question, |patience| self.child.receive_marked("", patience));

        let line = line.map_err(|silence| match silence {
            Silence::TimedOut => AllocError::TimedOut("no answer within `--timeout`".into()),
            Silence::Ended { status, .. } => AllocError::Died(with_last_words(
                &self.child,
                format!("the process ended ({status})"),
            )),
        })?;
        let answer =
            Answer::parse(&line, output).and_then(|answer| match answer.id == self.last_id {
                true => Ok(answer),
                false => Err("its `id` is not that of the request".into()),
            });
        answer.map_err(|error| AllocError::Gibberish(about_line(&line, &error)))
    }
}

fn about_line(line: &[u8], error: &str) -> String {
    let excerpt = |text: &str, length| {
        let kept: String = text.chars().take(length).collect();
        kept.replace(char::is_control, "\u{fffd}")
            + if kept.len() < text.len() { "…" } else { "" }
    };
    let start = String::from_utf8_lossy(&line[..line.len().min(1000)]);
    format!("it printed `{}`: {}", excerpt(start.trim_end(), 120), excerpt(error, 300))
}

fn with_last_words(child: &Child, message: String) -> String {
    match child.last_words() {
        words if words.is_empty() => message,
        words => format!("{message}; its standard error ends with:\n{words}"),
    }
}

struct Exec {
    command: String,
    pace: Pace,
    declared: (Features, Form),
    /// `None` once the process has misbehaved: the next function starts another.
    conversation: Option<Conversation>,
}

impl Exec {
    fn start(command: &str, pace: Pace) -> Result<Self, String> {
        let conversation = Conversation::start(command, pace.timeout)?;
        Ok(Self {
            command: command.into(),
            pace,
            declared: conversation.declared,
            conversation: Some(conversation),
        })
    }
}

/// A command that has behaved may have a profile or a log to finish.
impl Drop for Exec {
    fn drop(&mut self) {
        if let Some(conversation) = self.conversation.take() {
            conversation.child.dismiss();
        }
    }
}

impl Allocator for Exec {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let restart = || Conversation::start(&self.command, self.pace.timeout);
        let mut conversation =
            self.conversation.take().map_or_else(restart, Ok).map_err(AllocError::Died)?;
        let answer = conversation.ask(input, output, &self.pace)?;
        self.conversation = Some(conversation);
        answer.outcome
    }

    fn features(&self) -> Features {
        self.declared.0
    }

    fn form(&self) -> Form {
        self.declared.1
    }
}
