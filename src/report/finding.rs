//! Explains why code was rejected: the use, the two values, the guilty write or the missing copy,
//! the path, the witness and the stage to blame.

use super::Diagnostic;
use crate::allocate::builtin::Algorithm;
use crate::code::{Code, Step, Storage};
use crate::fault::Faults;
use crate::harness::{Case, Failure, Harness, Kind, Rig, Split, Stage, Verdict};
use crate::ir::{Block, Func, Function};
use crate::judges::{
    Cause, Culprit, Destruction, Effect, Misread, MissingCopy, Rejection, Token, WrongValue,
};
use crate::target::Loc;
use crate::text::{Listing, Printer, Written, literal, parse_code, print_inputs};

/// A longer path is shown without its middle.
const LONGEST_PATH: usize = 24;
/// The most lines of code that a note holds.
const LONGEST_PLACEMENT: usize = 200;

/// Code that was judged, and the text that stands for it.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub case: &'a Case,
    pub code: &'a Code,
    pub listing: &'a Listing,
    /// The name of the listing's text.
    pub origin: &'a str,
}

/// A failure that there is no code to show for.
pub fn describe_failure(failure: &Failure) -> Diagnostic {
    let notes = [failure.message.clone()]
        .into_iter()
        .chain(
            failure
                .site
                .as_ref()
                .filter(|_| failure.cause == Cause::Panic)
                .map(|site| format!("at {site}")),
        )
        .collect();
    Diagnostic { notes, ..titled(failure.cause, failure.cause.meaning().trim_end_matches('.')) }
}

fn titled(cause: Cause, title: impl Into<String>) -> Diagnostic {
    Diagnostic { id: Some(format!("{}: {cause}", Kind::of(cause))), ..Diagnostic::new(title) }
}

/// Explains a failure of a case. One that lies in the code is judged again, here, for its details.
pub fn explain_failure(harness: &mut Harness, case: &Case, failure: &Failure) -> Diagnostic {
    if !matches!(failure.kind(), Kind::WrongCode | Kind::Constraint) {
        let mut diagnostic = describe_failure(failure);
        if failure.kind() == Kind::Refused {
            diagnostic.notes.extend(valid_placement(harness, case));
        }
        return diagnostic;
    }
    harness.restart();
    harness.pipeline.splitting.gives_names = true;
    let explained = harness.judge(case).failure().and_then(|_| {
        if harness.blames_splitter {
            explain_split(harness, case)
        } else {
            explain_code(harness, case)
        }
    });
    explained.unwrap_or_else(|| describe_failure(failure))
}

/// The evidence that a refusal is wrong: code for the same case, which the judges have passed.
fn valid_placement(harness: &mut Harness, case: &Case) -> Option<String> {
    let case = &Case {
        allocator: Algorithm::Graph.name().into(),
        faults: Faults::NONE,
        split: Split::NONE,
        ..case.clone()
    };
    matches!(harness.judge(case), Verdict::Passed).then_some(())?;
    let listing = Listing::of(&case.program, &case.machine, &harness.pipeline.allocating.code).text;
    Some(match listing.lines().nth(LONGEST_PLACEMENT) {
        None => format!("a valid placement, which was proved right:\n{listing}"),
        Some(_) => "a valid placement exists and was proved right; `explain --allocator graph --split none --fault none --emit code` prints it".into(),
    })
}

fn explain_code(harness: &Harness, case: &Case) -> Option<Diagnostic> {
    let rejection = harness
        .rejection
        .as_ref()
        .filter(|it| matches!(it, Rejection::Flawed(..) | Rejection::WrongValue(_)))?;
    let code = &harness.pipeline.allocating.code;
    let listing = Listing::of(&case.program, &case.machine, code);
    let mut diagnostic =
        Evidence { case, code, listing: &listing, origin: "target code" }.describe(rejection);
    let split = if harness.pipeline.splitting.stages.iter().any(|stage| stage.is_split) {
        "; the split program is right"
    } else {
        ""
    };
    diagnostic.notes.push(format!("stage to blame: the allocator `{}`{split}", case.allocator));
    Some(diagnostic)
}

/// The program after splitting, which must have given names.
pub fn split_text(Case { program, machine, .. }: &Case, stages: &[Stage]) -> String {
    let print = |((func, source), stage): (_, &Stage)| {
        Printer { program, function: stage.result(source).0, machine }.function(func)
    };
    program.functions().zip(stages).map(print).collect::<Vec<_>>().join("\n")
}

/// Judges the split program as `check --split-program` would judge its text.
fn explain_split(harness: &mut Harness, case: &Case) -> Option<Diagnostic> {
    let text = split_text(case, &harness.pipeline.splitting.stages);
    let Written { code, listing, .. } =
        parse_code(&text, &case.program, &case.machine, Storage::Variables).ok()?;
    let rejection = harness.judges.judge(case.trial(&code)).err()?;
    let mut diagnostic = Evidence { case, code: &code, listing: &listing, origin: "split program" }
        .describe(&rejection);
    diagnostic
        .notes
        .push("stage to blame: the splitter; its result is wrong before it is allocated".into());
    Some(diagnostic)
}

impl Evidence<'_> {
    pub fn describe(self, rejection: &Rejection) -> Diagnostic {
        let diagnostic = match rejection {
            Rejection::Malformed(message) => {
                return describe_failure(&Failure::new(Cause::MalformedAnswer, message));
            }
            Rejection::Undecided(message) | Rejection::Contradiction(message) => {
                return Diagnostic::new(message);
            }
            Rejection::Flawed(func, flaw) => {
                let listed = &self.listing.functions[func.index()];
                let span =
                    flaw.step.map_or(&listed.block_ends[flaw.block], |step| &listed.steps[step]);
                Diagnostic {
                    marks: vec![(span.clone(), String::new())],
                    notes: vec![flaw.cause.meaning().into()],
                    ..titled(flaw.cause, &flaw.message)
                }
            }
            Rejection::WrongValue(wrong) => self.wrong_value(wrong),
        };
        Diagnostic { text: self.listing.text.clone(), origin: self.origin.into(), ..diagnostic }
    }

    fn loc(self, func: Func, loc: Loc) -> String {
        self.listing.loc_name(func, &self.case.machine, loc)
    }

    fn token(self, function: &Function, token: Token, like: crate::ir::Var) -> String {
        match token {
            Token::Nothing => "poison".into(),
            Token::Constant(bits) => {
                format!("the constant {}", literal(bits, function.type_of(like)))
            }
            Token::Result { inst: Function::PROLOGUE, var, .. } => {
                format!("the parameter `{}`", function.var_name(var))
            }
            Token::Result { inst, var, round } => {
                let printer =
                    Printer { program: &self.case.program, function, machine: &self.case.machine };
                let round =
                    if round > 1 { format!(" in its round {round}") } else { String::new() };
                format!(
                    "`{}` from `{}`{round}",
                    function.var_name(var),
                    printer.inst(function.block_of(inst), inst)
                )
            }
        }
    }

    fn wrong_value(self, wrong: &WrongValue) -> Diagnostic {
        let WrongValue { func, ref diagnosis, .. } = *wrong;
        let (function, reading, listed) =
            (&self.case.program[func], diagnosis.reading, &self.listing.functions[func.index()]);
        let (var, loc) = (function.var_name(reading.var), self.loc(func, reading.loc));
        let mut marks =
            vec![(listed.steps[reading.step].clone(), format!("reads {loc} as `{var}`"))];
        let [expected, found] =
            [reading.expected, reading.found].map(|token| self.token(function, token, reading.var));
        let twin = if expected == found {
            ", but from another instruction that reads the same"
        } else {
            ""
        };
        let mut notes = vec![
            diagnosis.cause.meaning().into(),
            format!("expected: {expected}"),
            format!("found: {found}{twin}"),
        ];
        if let Some(write) = diagnosis.filled_by.filter(|_| diagnosis.cause == Cause::MissingMove) {
            marks.push((listed.steps[write.step].clone(), format!("is the last to write {loc}")));
        }
        match diagnosis.culprit {
            Culprit::Write(write) => {
                let target = self.loc(func, write.loc);
                let is_call = matches!(self.code.functions[func.index()].steps[write.step], Step::Inst { origin, .. } if function.op(origin).callee().is_some());
                let label = match write.effect {
                    _ if diagnosis.cause == Cause::WrongConstant => {
                        "loads a constant in place of the value".into()
                    }
                    _ if diagnosis.cause == Cause::CyclicCopy => {
                        format!("overwrites {target}, which a later move still reads")
                    }
                    Effect::Clobber if is_call => {
                        format!("the call destroys {target}, which holds the value")
                    }
                    Effect::Clobber => format!("clobbers {target}, which holds the value"),
                    Effect::Overlap => {
                        format!("overwrites part of {target}, which holds the value")
                    }
                    _ => format!("overwrites {target}, which holds the value"),
                };
                marks.push((listed.steps[write.step].clone(), label));
            }
            Culprit::Edge(copy) => {
                if let Some(Destruction { write, .. }) = diagnosis.destruction {
                    let label = format!(
                        "overwrites {}, after the value was saved",
                        self.loc(func, write.loc)
                    );
                    marks.push((listed.steps[write.step].clone(), label));
                }
                let missing = self.missing_copy(func, copy);
                marks.push((
                    listed.block_ends[copy.edge.code_from as usize].clone(),
                    format!("`{}` is not handed on here", function.var_name(copy.var)),
                ));
                notes.push(missing);
            }
            Culprit::Unfilled(place) => notes
                .push(format!("nothing on this path puts the value in {}", self.loc(func, place))),
        }
        notes.push(format!(
            "path in @{}: {}",
            self.case.program.name(func),
            path_text(function, &diagnosis.path)
        ));
        notes.push(self.witness(wrong));
        Diagnostic {
            marks,
            notes,
            ..titled(diagnosis.cause, format!("{loc} does not hold `{var}` when it is read"))
        }
    }

    fn missing_copy(self, func: Func, MissingCopy { edge, var, to, from }: MissingCopy) -> String {
        let function = &self.case.program[func];
        let twins =
            function.successors(edge.from).iter().filter(|&&target| target == edge.to).count();
        let which =
            if twins > 1 { format!(" (successor {})", edge.successor) } else { String::new() };
        // A split's parallel copies go through spare slots, which its text does not have.
        let variables = self.listing.functions[func.index()].variables.len();
        let from = from.filter(|from| {
            self.code.storage == Storage::Machine || from.slot_index() < Some(variables)
        });
        let source = from.map(|from| format!(" from {}", self.loc(func, from))).unwrap_or_default();
        let (from, target) = (function.block_name(edge.from), function.block_name(edge.to));
        format!(
            "missing copy: the edge {from}→{target}{which} does not bring `{}`{source} to {}",
            function.var_name(var),
            self.loc(func, to)
        )
    }

    fn witness(self, wrong: &WrongValue) -> String {
        let Some((input, difference, Misread { use_index, expected, found })) =
            wrong.real_run.and_then(|(input, it)| Some((input, it, it.misread?)))
        else {
            return "witness: a forced run of this path. None of the inputs shows it, and the path may be one that no input takes".into();
        };
        let function = &self.case.program[difference.func];
        let var = function.uses(difference.inst)[use_index].var;
        let value = |bits| literal(bits, function.type_of(var));
        let inputs = match print_inputs(self.case.program.main(), &self.case.inputs[input]) {
            inputs if inputs.is_empty() => "a real run".into(),
            inputs => format!("a real run with the inputs `{inputs}`"),
        };
        format!(
            "witness: {inputs}. At step {} `{}` is {}, but the code reads {}",
            difference.step,
            function.var_name(var),
            value(expected),
            found.map_or("poison".into(), value)
        )
    }
}

fn path_text(function: &Function, path: &[Block]) -> String {
    let names = |blocks: &[Block]| {
        blocks.iter().map(|&block| function.block_name(block)).collect::<Vec<_>>().join(" → ")
    };
    match path.len().checked_sub(LONGEST_PATH) {
        Some(skipped @ 1..) => format!(
            "{} → ({skipped} more) → {}",
            names(&path[..LONGEST_PATH / 2]),
            names(&path[skipped + LONGEST_PATH / 2..])
        ),
        _ => names(path),
    }
}
