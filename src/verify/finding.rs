//! Puts what is wrong in the terms of the dump.

use super::dump::Stage;
use super::mir::Operand;
use super::side::{Meaning, Role, Side};
use super::writer::Writer;
use crate::judges::Cause;
use serde::{Deserialize, Serialize};
use splitcheck_checker::{self as checker, Culprit, Fault, Location, Space, Wrong};
use std::ops::Range;

/// Of a longer path, only the last blocks are named.
const LONGEST_PATH: usize = 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub function: String,
    pub stage: Stage,
    pub cause: Cause,
    pub title: String,
    /// The file, line and column of the instruction at which it shows.
    pub source: Option<String>,
    /// The function after the stage, without its masks, and marks in that. The first is the main one.
    pub code: String,
    pub marks: Vec<(Range<usize>, String)>,
    pub notes: Vec<String>,
}

/// A finding that still lacks the text of its function.
pub struct Complaint {
    pub cause: Cause,
    pub title: String,
    /// Instructions after the stage.
    pub marks: Vec<(usize, String)>,
    pub notes: Vec<String>,
}

impl Complaint {
    pub fn at(inst: usize, cause: Cause, title: impl Into<String>) -> Self {
        Self { cause, title: title.into(), marks: vec![(inst, String::new())], notes: Vec::new() }
    }

    pub fn changed(
        before: &Side,
        after: &Side,
        block: usize,
        old: Option<usize>,
        new: Option<usize>,
    ) -> Self {
        let own = &after.function.blocks[block];
        let title = match old {
            Some(old) => format!("bb.{} lacks `{}` here", own.number, brief(before, old)),
            None => format!("bb.{} has an instruction too many", own.number),
        };
        let marks =
            Vec::from_iter(new.or(own.insts.clone().last()).map(|inst| (inst, String::new())));
        Self { cause: Cause::ChangedProgram, title, marks, notes: Vec::new() }
    }

    /// `old` is the instruction before the stage that matches the one at which it shows.
    pub fn of(wrong: &Wrong, before: &Side, old: Option<usize>, writer: &Writer) -> Option<Self> {
        let (after, inst) = (writer.side, wrong.at.tag as usize);
        let name = |inst, location| name_in(writer, inst, location);
        let mut complaint = match wrong.fault {
            Fault::Value { location, variable, lane, culprit, .. } => {
                let (place, value) = (name(inst, location), register_in(before, old?, variable)?);
                let (value, label) = match place == value {
                    true => ("its value".into(), format!("reads {place}")),
                    false => (value.clone(), format!("reads {place} as {value}")),
                };
                let title = format!("{place} does not hold {value} when it is read");
                let mut complaint = Self::at(inst, Cause::MissingMove, title);
                complaint.marks[0].1 = label;
                complaint.notes.extend(
                    (lane > 0)
                        .then(|| "its lowest bytes are right, and higher ones are not".into()),
                );
                complaint.notes.push(format!("before: {}", brief(before, old?)));
                complaint.blame(culprit, location, writer);
                let refill = last_def(after, inst, location);
                let refill = refill.filter(|it| complaint.marks.iter().all(|mark| mark.0 != *it));
                complaint.marks.extend(refill.map(|it| (it, format!("the last write to {place}"))));
                complaint
            }
            Fault::Collision { location, other, .. } => {
                let title = format!(
                    "a result is in {}, but the instruction writes {} too",
                    name(inst, location),
                    name(inst, other)
                );
                Self::at(inst, Cause::CollidingDefs, title)
            }
            _ => return None,
        };
        after.function.insts.get(inst)?;
        let path = Vec::from_iter(
            wrong.path.blocks.iter().skip(1).map(|block| format!("bb.{}", block - 1)),
        );
        let hidden = path.len().saturating_sub(LONGEST_PATH);
        let start = if hidden > 0 { format!("({hidden} more) → ") } else { String::new() };
        complaint
            .notes
            .push(format!("path: {start}{}, which no input need take", path[hidden..].join(" → ")));
        Some(complaint)
    }

    fn blame(&mut self, culprit: Culprit, read: Location, writer: &Writer) {
        let (side, is_slot) = (writer.side, |it: Location| it.space() == Space::Slot);
        let (Culprit::Overwrote(write) | Culprit::Wrote(write)) = culprit else {
            self.cause = if is_slot(read) { Cause::NeverStored } else { Cause::MissingMove };
            return self.notes.extend(
                (culprit == Culprit::Unwritten).then(|| "nothing writes there on this path".into()),
            );
        };
        let checker::Write { at, location, source, .. } = write;
        let inst = at.tag as usize;
        if at.block == 0 || inst >= side.roles.len() {
            return;
        }
        let (place, is_overwritten) =
            (name_in(writer, inst, location), matches!(culprit, Culprit::Overwrote(_)));
        let is_call = side.function.operands(inst).iter().any(|it| matches!(it, Operand::Mask(_)));
        self.cause = match side.meanings[inst] {
            _ if is_call => Cause::DestroyedByCall,
            Meaning::Constant(..) if !is_overwritten && side.roles[inst] == Role::Free => {
                Cause::WrongConstant
            }
            _ if !is_overwritten && source.is_some_and(is_slot) => Cause::NeverStored,
            _ if !is_overwritten => Cause::MissingMove,
            _ if is_slot(location) => Cause::SlotReused,
            _ if source.is_some() => Cause::OverwrittenByMove,
            _ => Cause::OverwrittenByDef,
        };
        let label = match (is_call, is_overwritten) {
            (true, _) => "the call destroys it".into(),
            (_, true) => format!("overwrites {place}, which holds the value"),
            (_, false) => format!("writes something else to {place}"),
        };
        self.marks.push((inst, label));
    }

    pub fn finish(self, function: &str, stage: Stage, after: &Side) -> Finding {
        let (mut code, mut spans) = (String::new(), Vec::new());
        for block in &after.function.blocks {
            code += &format!("bb.{}:\n", block.number);
            for inst in block.insts.clone() {
                let start = code.len() + 2;
                code += &format!("  {}\n", brief(after, inst));
                spans.push(start..code.len() - 1);
            }
        }
        let place = |&(inst, _): &(usize, String)| after.function.insts[inst].source_place();
        let (source, mut notes) =
            (self.marks.first().and_then(place).map(String::from), self.notes);
        notes.extend(source.iter().map(|place| format!("source: {place}")));
        let marks =
            self.marks.into_iter().map(|(inst, label)| (spans[inst].clone(), label)).collect();
        Finding {
            function: function.into(),
            stage,
            cause: self.cause,
            title: self.title,
            source,
            code,
            marks,
            notes,
        }
    }
}

/// An instruction without what says nothing about values.
fn brief(side: &Side, inst: usize) -> String {
    // Inline assembly has such a word in front of each operand.
    let is_flags = |part: &str| part.starts_with('$') && part.contains(":[");
    let parts = side.function.insts[inst].without_place().split(", ").filter(|it| !is_flags(it));
    let mut text =
        Vec::from_iter(parts).join(", ").replace("renamable ", "").replace("killed ", "");
    if let Some(start) = text.find("<regmask") {
        text.replace_range(
            start + "<regmask".len()..start + text[start..].find('>').unwrap_or(8),
            "",
        );
    }
    text
}

/// Whether an operand's register has the first cell of a location.
fn has_cell(side: &Side, operand: usize, location: Location) -> bool {
    side.place(operand).into_iter().flat_map(|place| &place.roots).any(|root| {
        let cells = root.first()..root.first() + u32::from(root.lanes());
        root.space() == location.space() && cells.contains(&location.first())
    })
}

/// The last instruction before this one in its block that has a result there.
fn last_def(side: &Side, inst: usize, location: Location) -> Option<usize> {
    let block = side.function.blocks.iter().find(|block| block.insts.contains(&inst))?;
    let is_def = |it| side.register(it).is_some_and(|it| it.is_def) && has_cell(side, it, location);
    (block.insts.start..inst).rfind(|&it| side.function.insts[it].operands.clone().any(is_def))
}

/// The operand of an instruction that is in a location. A tuple is taken for the widest.
fn register_in(side: &Side, inst: usize, location: Location) -> Option<String> {
    let mut operands = side.function.insts[inst].operands.clone();
    let operand = match location.space() {
        Space::List => operands.max_by_key(|&it| side.place(it).map(|place| place.roots.len())),
        _ => operands.find(|&it| has_cell(side, it, location)),
    };
    side.register(operand?).map(ToString::to_string)
}

fn name_in(writer: &Writer, inst: usize, location: Location) -> String {
    match location.space() {
        Space::Slot => format!("%stack.{}", writer.slot_at(location.first())),
        _ if inst >= writer.side.roles.len() => "a register".into(),
        _ => register_in(writer.side, inst, location).unwrap_or("its operand".into()),
    }
}
