//! The line with which an allocator answers a request.

use super::json::{Line, Parsed, Reader, decimal};
use super::parse_register;
use crate::allocate::{AllocError, Allocation, Gap};
use crate::code::Edit;
use crate::ir::{Block, Function, Inst};
use crate::target::Loc;

/// An answer, but for the allocation that it may hold.
pub struct Answer {
    pub id: u64,
    pub outcome: Result<(), AllocError>,
}

impl Answer {
    /// Adds to `output`, whose numbers are checked later, as those of any allocator are.
    pub fn parse(line: &[u8], output: &mut Allocation) -> Result<Self, String> {
        let (mut id, mut site, mut outcome, mut outcomes) = (None, None, Ok(()), 0);
        let field = |reader: &mut Reader, key: &[u8]| {
            match key {
                b"id" => return reader.value().map(|number| id = Some(number)),
                b"site" => return reader.value().map(|text| site = Some(text)),
                b"edits" => return reader.list(|it| read_edit(it).map(|it| output.edits.push(it))),
                b"locations" => read_locations(reader, output)?,
                b"refused" => outcome = Err(AllocError::Refused(reader.value()?)),
                b"crashed" => {
                    outcome = Err(AllocError::Crashed { message: reader.value()?, site: None })
                }
                b"unsupported" => outcome = Err(AllocError::Unsupported(reader.value()?)),
                _ => return Err(reader.unexpected(key, "a key of an answer")),
            }
            outcomes += 1;
            Ok(())
        };
        Reader::all(line, |reader| reader.object(field))?;
        if outcomes != 1 {
            return Err(
                "an answer has exactly one of `locations`, `refused`, `unsupported` and `crashed`"
                    .into(),
            );
        }
        match &mut outcome {
            Err(AllocError::Crashed { site: place, .. }) => *place = site,
            _ if site.is_some() => return Err("only an answer with `crashed` has a `site`".into()),
            _ => {}
        }
        Ok(Self { id: id.ok_or("an answer has the `id` of its request")?, outcome })
    }

    /// The allocation must have been settled.
    pub fn print_allocation(id: u64, function: &Function, allocation: &Allocation) -> Vec<u8> {
        let places = |inst| allocation.locations[function.operand_ids(inst)].iter().copied();
        print(id, function.all_insts().map(places), &allocation.edits)
    }

    pub fn print_error(id: u64, error: &AllocError) -> Vec<u8> {
        let key = match error {
            AllocError::Unsupported(_) => "unsupported",
            AllocError::Crashed { .. } => "crashed",
            _ => "refused",
        };
        let mut line = Line(Vec::new());
        line.text("{\"id\":").value(id).text(",").value(key).text(":").value(error.to_string());
        if let AllocError::Crashed { site: Some(site), .. } = error {
            line.text(",\"site\":").value(site);
        }
        line.text("}");
        line.0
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
    Ok(print(id, locations, &allocation.edits))
}

fn print(
    id: u64,
    locations: impl IntoIterator<Item = impl IntoIterator<Item = Loc>>,
    edits: &[(Gap, Edit)],
) -> Vec<u8> {
    let mut line = Line(Vec::with_capacity(4096));
    line.text("{\"id\":").value(id);
    line.text(",\"locations\":").list(locations, |line, places| line.list(places, Line::place));
    line.text(",\"edits\":").list(edits, |line, &(gap, edit)| {
        match gap {
            Gap::Before(inst) => line.text("{\"before\":").number(inst.index()),
            Gap::Edge(block, successor) => line.text("{\"edge\":").value((block.raw(), successor)),
        };
        match edit {
            Edit::Move { to, from } => {
                line.text(",\"to\":").place(to).text(",\"from\":").place(from)
            }
            Edit::Const { to, bits } => line.text(",\"to\":").place(to).bits(bits),
        }
        .text("}")
    });
    line.text("}");
    line.0
}

#[inline]
fn read_place(reader: &mut Reader) -> Parsed<Loc> {
    reader.word("a register from R0 to R63, or a slot such as S7", |word| match word {
        [b'S', digits @ ..] => decimal(digits).map(Loc::slot),
        _ => parse_register(word).map(Loc::from),
    })
}

fn read_locations(reader: &mut Reader, output: &mut Allocation) -> Parsed {
    let mut inst = Function::PROLOGUE;
    reader.list(|reader| {
        let mut operand = 0;
        reader.list(|reader| {
            output.place(
                inst,
                operand,
                if reader.null() { Loc::NONE } else { read_place(reader)? },
            );
            operand += 1;
            Ok(())
        })?;
        inst += 1;
        Ok(())
    })
}

fn read_edit(reader: &mut Reader) -> Parsed<(Gap, Edit)> {
    let (mut before, mut edge, mut to, mut from, mut bits) = (None, None, None, None, None);
    reader.object(|reader, key| {
        match key {
            b"before" => before = Some(reader.number()?),
            b"edge" => edge = Some(reader.value()?),
            b"to" => to = Some(read_place(reader)?),
            b"from" => from = Some(read_place(reader)?),
            b"bits" => bits = Some(reader.bits()?),
            _ => return Err(reader.unexpected(key, "a key of an edit")),
        }
        Ok(())
    })?;
    let gap = match (before, edge) {
        (Some(inst), None) => Gap::Before(Inst::from_raw(inst)),
        (None, Some((block, successor))) => Gap::Edge(Block::from_raw(block), successor),
        _ => return Err(reader.error("an edit has exactly one of `before` and `edge`")),
    };
    match (to, from, bits) {
        (Some(to), Some(from), None) => Ok((gap, Edit::Move { to, from })),
        (Some(to), None, Some(bits)) => Ok((gap, Edit::Const { to, bits })),
        _ => Err(reader.error("an edit has `to`, and exactly one of `from` and `bits`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Dice;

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
            ANSWER.replace('R', "\\u0052").replace("\"to", "\"bits\" : null,\t\"t\\u006f");
        for line in [format!(" {sorted:#}\r\n"), sorted.to_string(), escaped] {
            assert_eq!(reprint_answer(line.as_bytes()).unwrap(), ANSWER.as_bytes(), "{line}");
        }
    }

    #[test]
    fn only_json_is_taken_and_it_means_what_it_does_to_serde() {
        let (mut dice, mut taken) = (Dice::new(1), 0);
        for _ in 0..20_000 {
            let (mut line, at) = (ANSWER.as_bytes().to_vec(), dice.below(ANSWER.len()));
            let added = [dice.pick(b"{}[]\",:\\ \t\n\x01019-.enRS")];
            line.splice(at..at + dice.below(2), added.into_iter().take(dice.below(3)));
            if let Ok(printed) = reprint_answer(&line) {
                let value: serde_json::Value = serde_json::from_slice(&line).expect("it is JSON");
                assert_eq!(reprint_answer(value.to_string().as_bytes()), Ok(printed));
                taken += usize::from(line != ANSWER.as_bytes());
            }
        }
        assert!(taken > 500);
    }

    #[test]
    fn what_is_not_an_answer_is_refused_with_the_reason() {
        for (line, reason) in [
            (r#"{"id":1}"#, "exactly one of `locations`"),
            (r#"{"locations":[]}"#, "`id`"),
            (r#"{"id":1,"locations":[]}{"#, "the end of the line, at column 24"),
            (r#"{"id":-1,"locations":[]}"#, "expected u64, at column 8"),
            (r#"{"id":1,"locations":[],"moves":[]}"#, "a key of an answer, not `moves`"),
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
