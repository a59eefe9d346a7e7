//! The line with which an allocator answers a request.

use super::words::Word;
use super::{from_line, to_line};
use crate::allocate::{AllocError, Allocation, Gap};
use crate::code::Edit;
use crate::ir::{Block, Function, Inst};
use crate::target::Loc;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

type Places = SmallVec<[Option<Word<Loc>>; 4]>;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct AnswerFields {
    id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    locations: Option<Vec<Places>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edits: Option<Vec<EditFields>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unsupported: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crashed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct EditFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Inst>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edge: Option<(Block, usize)>,
    to: Word<Loc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Word<Loc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<Word<u64>>,
}

impl EditFields {
    fn of(&(gap, edit): &(Gap, Edit)) -> Self {
        let (before, edge) = match gap {
            Gap::Before(inst) => (Some(inst), None),
            Gap::Edge(block, successor) => (None, Some((block, successor))),
        };
        let (to, from, bits) = match edit {
            Edit::Move { to, from } => (to, Some(Word(from)), None),
            Edit::Const { to, bits } => (to, None, Some(Word(bits))),
        };
        Self { before, edge, to: Word(to), from, bits }
    }

    fn edit(self) -> Result<(Gap, Edit), &'static str> {
        let gap = match (self.before, self.edge) {
            (Some(inst), None) => Gap::Before(inst),
            (None, Some((block, successor))) => Gap::Edge(block, successor),
            _ => return Err("an edit has exactly one of `before` and `edge`"),
        };
        match (self.to, self.from, self.bits) {
            (Word(to), Some(Word(from)), None) => Ok((gap, Edit::Move { to, from })),
            (Word(to), None, Some(Word(bits))) => Ok((gap, Edit::Const { to, bits })),
            _ => Err("an edit has exactly one of `from` and `bits`"),
        }
    }
}

/// An answer, but for the allocation that it may hold.
pub struct Answer {
    pub id: u64,
    pub outcome: Result<(), AllocError>,
}

impl Answer {
    /// Adds to `output`, whose numbers are checked later, as those of any allocator are.
    pub fn parse(line: &[u8], output: &mut Allocation) -> Result<Self, String> {
        let AnswerFields { id, locations, edits, refused, unsupported, crashed, site } =
            from_line(line)?;
        if site.is_some() && crashed.is_none() {
            return Err("only an answer with `crashed` has a `site`".into());
        }
        for (number, fields) in edits.into_iter().flatten().enumerate() {
            output.edits.push(fields.edit().map_err(|rule| format!("edit {number}: {rule}"))?);
        }
        let outcome = match (locations, refused, unsupported, crashed) {
            (Some(locations), None, None, None) => {
                for (inst, places) in locations.iter().enumerate() {
                    let places = places.iter().map(|place| place.map_or(Loc::NONE, |it| it.0));
                    output.place_all(Inst::new(inst), places);
                }
                Ok(())
            }
            (None, Some(reason), None, None) => Err(AllocError::Refused(reason)),
            (None, None, Some(reason), None) => Err(AllocError::Unsupported(reason)),
            (None, None, None, Some(message)) => Err(AllocError::Crashed { message, site }),
            _ => {
                let keys = "`locations`, `refused`, `unsupported` and `crashed`";
                return Err(format!("an answer has exactly one of {keys}"));
            }
        };
        Ok(Self { id, outcome })
    }

    /// The allocation must have been settled.
    pub fn print_allocation(id: u64, function: &Function, allocation: &Allocation) -> Vec<u8> {
        let places = |inst| &allocation.locations[function.operand_ids(inst)];
        print(id, function.all_insts().map(places), &allocation.edits)
    }

    pub fn print_error(id: u64, error: &AllocError) -> Vec<u8> {
        let (message, empty) = (Some(error.to_string()), AnswerFields { id, ..Default::default() });
        to_line(&match error {
            AllocError::Unsupported(_) => AnswerFields { unsupported: message, ..empty },
            AllocError::Crashed { site, .. } => {
                AnswerFields { crashed: message, site: site.clone(), ..empty }
            }
            _ => AnswerFields { refused: message, ..empty },
        })
    }
}

/// Parses an answer and prints it again. Doing that twice gives the same line as doing it once.
#[cfg(any(test, feature = "internals"))]
pub fn reprint_answer(line: &[u8]) -> Result<Vec<u8>, String> {
    let mut allocation = Allocation::default();
    let Answer { id, outcome } = Answer::parse(line, &mut allocation)?;
    if let Err(error) = outcome {
        return Ok(Answer::print_error(id, &error));
    }
    let mut locations = vec![Vec::new(); allocation.placed.last().map_or(0, |it| it.0.index() + 1)];
    allocation.placed.iter().for_each(|&(inst, _, loc)| locations[inst.index()].push(loc));
    Ok(print(id, locations.iter().map(Vec::as_slice), &allocation.edits))
}

fn print<'a>(
    id: u64,
    locations: impl Iterator<Item = &'a [Loc]>,
    edits: &[(Gap, Edit)],
) -> Vec<u8> {
    let place = |&loc: &Loc| (loc != Loc::NONE).then_some(Word(loc));
    to_line(&AnswerFields {
        id,
        locations: Some(locations.map(|places| places.iter().map(place).collect()).collect()),
        edits: Some(edits.iter().map(EditFields::of).collect()),
        ..Default::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = r#"{"id":1,"locations":[[],["R0","S10",null,"R63"]],"edits":[{"before":1,"to":"S0","from":"R9"},{"before":123,"to":"R1","from":"S999"},{"edge":[0,1],"to":"R1","bits":"18446744073709551615"}]}"#;

    #[test]
    fn an_answer_prints_as_it_is_parsed() {
        for line in [
            ANSWER,
            r#"{"id":2,"refused":"a \"reason\"\n"}"#,
            r#"{"id":3,"unsupported":"ties"}"#,
            r#"{"id":4,"crashed":"no key","site":"mine.py:7"}"#,
        ] {
            assert_eq!(reprint_answer(line.as_bytes()).unwrap(), line.as_bytes());
        }
    }

    #[test]
    fn any_spelling_of_the_same_json_is_the_same_answer() {
        let sorted: serde_json::Value = serde_json::from_str(ANSWER).unwrap();
        let escaped =
            ANSWER.replace('R', "\\u0052").replace("\"from", "\"bits\" : null,\t\"fr\\u006fm");
        for line in [format!(" {sorted:#}\r\n"), sorted.to_string(), escaped] {
            assert_eq!(reprint_answer(line.as_bytes()).unwrap(), ANSWER.as_bytes(), "{line}");
        }
    }

    #[test]
    fn what_is_not_an_answer_is_refused_with_the_reason() {
        for (line, reason) in [
            (r#"{"id":1}"#, "exactly one of `locations`"),
            (r#"{"locations":[]}"#, "`id`"),
            (r#"{"id":1,"locations":[]}{"#, "trailing characters, at column 24"),
            (r#"{"id":-1,"locations":[]}"#, "expected u64, at column 8"),
            (r#"{"id":1,"locations":[],"moves":[]}"#, "unknown field `moves`"),
            (r#"{"id":1,"locations":[["R64"]]}"#, "from R0 to R63"),
            (r#"{"id":1,"locations":[["S-1"]]}"#, "from R0 to R63"),
            (r#"{"id":1,"locations":[],"edits":[{"to":"R0","from":"R1"}]}"#, "`before`"),
            (r#"{"id":1,"locations":[],"edits":[{"before":1,"to":"R0"}]}"#, "`from`"),
        ] {
            let error = reprint_answer(line.as_bytes()).unwrap_err();
            assert!(error.contains(reason), "{line}: {error}");
        }
    }
}
