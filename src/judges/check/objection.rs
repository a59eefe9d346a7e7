//! Puts what the checker finds in the terms of the program and its code.

use super::claim::{Claim, Flaw};
use crate::code::Step;
use crate::ir::{Constraint, Inst, Operand};
use crate::judges::Cause;
use crate::target::Loc;
use splitcheck_checker::{Error, Fault, Unsupported, Wrong};

/// A path from the entry of a function to one use.
#[derive(Clone, Debug)]
pub struct Route {
    /// The successor taken at each terminator.
    pub choices: Vec<u32>,
    pub inst: Inst,
    pub use_index: usize,
}

pub enum Objection {
    Flaw(Flaw),
    /// The use at the end of this route reads a wrong value.
    WrongValue(Route),
    /// A proof would cost too much, for this reason.
    Limit(String),
    /// What no code of the right structure should come to.
    Unexpected(Error),
}

impl Objection {
    pub(super) fn of(claim: Claim, error: Error) -> Self {
        match &error {
            Error::Wrong(wrong) => Self::of_wrong(claim, wrong).unwrap_or(Self::Unexpected(error)),
            Error::Unsupported(Unsupported::Limit(limit)) => Self::Limit(limit.to_string()),
            Error::Unsupported(_) => Self::Unexpected(error),
        }
    }

    fn of_wrong(claim @ Claim { function, code, .. }: Claim, wrong: &Wrong) -> Option<Self> {
        let (block, step) = (wrong.at.block as usize, wrong.at.tag as usize);
        let &Step::Inst { origin: inst, first } = code.steps.get(step)? else { return None };
        let placed = &code.locations[first as usize..][..function.operands(inst).len()];
        let (defs, uses) = code.operands(function, inst, first);
        let (cause, position, message) = match wrong.fault {
            Fault::Value { .. } if wrong.path.is_cut_short => {
                return Some(Self::Limit("the path to a wrong value is too long to follow".into()));
            }
            Fault::Value { operand, .. } => {
                let use_index = operand as usize - defs.len();
                let choices = choices(claim, &wrong.path.blocks);
                return Some(Self::WrongValue(Route { choices, inst, use_index }));
            }
            Fault::Misplaced { operand, .. } => {
                let (position, operands) = (operand as usize, function.operands(inst));
                let message = misplaced(claim, &operands[position], placed[position], uses);
                (Cause::MisplacedOperand, position, message)
            }
            Fault::Collision { operand, .. } => {
                let loc = defs[operand as usize];
                let with = match (function.clobbers(inst) & loc).is_empty() {
                    true => "and so is another",
                    false => "which this instruction clobbers",
                };
                let message = format!("a result is in {}, {with}", claim.machine.loc_name(loc));
                (Cause::CollidingDefs, defs.iter().rposition(|&def| def == loc)?, message)
            }
            _ => return None,
        };
        Some(Self::Flaw(Flaw { cause, block, step: Some(step), operand: Some(position), message }))
    }
}

/// The successors that the source takes on a path through the blocks of the code.
fn choices(Claim { code, .. }: Claim, blocks: &[u32]) -> Vec<u32> {
    let edges = blocks.windows(2).filter(|edge| code.blocks[edge[0] as usize].origin.is_some());
    let position =
        |edge: &[u32]| code.successors(edge[0] as usize).iter().position(|&to| to == edge[1]);
    edges.filter_map(position).map(|index| index as u32).collect()
}

fn misplaced(
    Claim { function, machine, .. }: Claim,
    operand: &Operand,
    loc: Loc,
    uses: &[Loc],
) -> String {
    let ty = function.type_of(operand.var);
    let wanted = match operand.constraint {
        Constraint::Register => format!("an allocatable register for {ty}"),
        Constraint::Any => format!("an allocatable register or a slot for {ty}"),
        Constraint::Stack => format!("a slot for {ty}"),
        Constraint::Fixed(reg) => machine.loc_name(reg),
        Constraint::Limit(n) => format!("one of the first {n} registers for {ty}"),
        Constraint::Tie(to) => {
            format!("{}, the register of use {to}", machine.loc_name(uses[usize::from(to)]))
        }
    };
    let (name, found) = (function.var_name(operand.var), machine.loc_name(loc));
    format!("`{name}` is in {found}, but must be in {wanted}")
}
