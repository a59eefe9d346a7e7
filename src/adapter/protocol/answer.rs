//! The line with which an allocator answers a request.

use super::{Bits, Place};
use crate::allocate::{AllocError, Allocation, Gap};
use crate::code::Edit;
use crate::ir::{Block, Function, Inst};
use crate::target::Loc;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `id` and `locations`")]
pub struct Answer {
    pub id: u64,
    /// For each instruction: of its defs, then of its uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    locations: Option<Vec<Vec<Option<Place>>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edits: Vec<PlacedEdit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unsupported: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "EditFields", into = "EditFields")]
struct PlacedEdit(Gap, Edit);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an edit, which is an object")]
struct EditFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edge: Option<(u32, usize)>,
    to: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<Bits>,
}

impl TryFrom<EditFields> for PlacedEdit {
    type Error = &'static str;

    fn try_from(fields: EditFields) -> Result<Self, Self::Error> {
        let EditFields { before, edge, to: Place(to), from, bits } = fields;
        let gap = match (before, edge) {
            (Some(inst), None) => Gap::Before(Inst::from_raw(inst)),
            (None, Some((block, successor))) => Gap::Edge(Block::from_raw(block), successor),
            _ => return Err("an edit has exactly one of `before` and `edge`"),
        };
        match (from, bits) {
            (Some(Place(from)), None) => Ok(Self(gap, Edit::Move { to, from })),
            (None, Some(Bits(bits))) => Ok(Self(gap, Edit::Const { to, bits })),
            _ => Err("an edit has exactly one of `from` and `bits`"),
        }
    }
}

impl From<PlacedEdit> for EditFields {
    fn from(PlacedEdit(gap, edit): PlacedEdit) -> Self {
        let (before, edge) = match gap {
            Gap::Before(inst) => (Some(inst.raw()), None),
            Gap::Edge(block, successor) => (None, Some((block.raw(), successor))),
        };
        let (to, from, bits) = match edit {
            Edit::Move { to, from } => (to, Some(Place(from)), None),
            Edit::Const { to, bits } => (to, None, Some(Bits(bits))),
        };
        Self { before, edge, to: Place(to), from, bits }
    }
}

impl Answer {
    /// The allocation must have been settled.
    pub fn of(id: u64, function: &Function, allocation: &Allocation) -> Self {
        let place = |&loc: &Loc| (loc != Loc::NONE).then_some(Place(loc));
        let places =
            |inst| allocation.locations[function.operand_ids(inst)].iter().map(place).collect();
        let edits = allocation.edits.iter().map(|&(gap, edit)| PlacedEdit(gap, edit)).collect();
        let locations = Some(function.all_insts().map(places).collect());
        Self { id, locations, edits, ..Self::default() }
    }

    pub fn of_error(id: u64, error: AllocError) -> Self {
        match error {
            AllocError::Unsupported(reason) => {
                Self { id, unsupported: Some(reason), ..Self::default() }
            }
            other => Self { id, refused: Some(other.to_string()), ..Self::default() },
        }
    }

    pub fn parse(line: &[u8]) -> Result<Self, String> {
        let line = str::from_utf8(line).map_err(|error| error.to_string())?;
        let answer: Self = serde_json::from_str(line).map_err(|error| error.to_string())?;
        match (&answer.locations, &answer.refused, &answer.unsupported) {
            (Some(_), None, None) | (None, Some(_), None) | (None, None, Some(_)) => Ok(answer),
            _ => {
                Err("an answer has exactly one of `locations`, `refused` and `unsupported`".into())
            }
        }
    }

    /// Its numbers are checked later, as those of any allocator are.
    pub fn deliver(self, output: &mut Allocation) -> Result<(), AllocError> {
        let refusal = self.refused.map(AllocError::Refused);
        if let Some(error) = refusal.or(self.unsupported.map(AllocError::Unsupported)) {
            return Err(error);
        }
        for (inst, places) in self.locations.iter().flatten().enumerate() {
            for (operand, place) in places.iter().enumerate() {
                output.place(Inst::new(inst), operand, place.map_or(Loc::NONE, |place| place.0));
            }
        }
        output.edits.extend(self.edits.iter().map(|&PlacedEdit(gap, edit)| (gap, edit)));
        Ok(())
    }
}
