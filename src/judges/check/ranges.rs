//! Checks that everything the code names exists. The machine and the reports index by these numbers.

use super::claim::Claim;
use crate::code::{Edit, Step, Storage};
use crate::ir::Block;
use crate::target::{Loc, Reg};

pub fn check_ranges(Claim { function, machine, code, storage }: Claim) -> Result<(), String> {
    let unknown_registers = machine.register_count()..Reg::LIMIT;
    let slot_limit =
        if storage == Storage::Machine { Loc::slot(Loc::SLOT_LIMIT) } else { Loc::NONE };
    let exists = |loc: Loc| !unknown_registers.contains(&loc.key()) & (loc < slot_limit);
    let check = |loc: Loc| if exists(loc) { Ok(()) } else { Err(why_unknown(loc)) };
    code.locations.iter().try_for_each(|&loc| check(loc))?;
    for step in &code.steps {
        match *step {
            Step::Edit(Edit::Move { to, from }) => {
                check(to)?;
                check(from)?;
            }
            Step::Edit(Edit::Const { to, .. }) | Step::Undef(to) => check(to)?,
            Step::Inst { origin, first } => {
                if origin.index() >= function.inst_count()
                    || first as usize + function.operand_ids(origin).len() > code.locations.len()
                {
                    return Err("an instruction is not one of the source's".into());
                }
            }
        }
    }
    let is_known = |origin: Block| origin.index() < function.block_count();
    let last_target = code.targets.iter().copied().max().unwrap_or(0);
    let blocks_exist = (last_target as usize) < code.blocks.len()
        && code.blocks.iter().all(|block| block.origin.is_none_or(is_known));
    if blocks_exist { Ok(()) } else { Err("a block does not exist".into()) }
}

#[cold]
fn why_unknown(loc: Loc) -> String {
    match loc {
        Loc::NONE => "an operand has no location".into(),
        _ if loc.is_slot() => format!("slot numbers stay below {}", Loc::SLOT_LIMIT),
        _ => format!("the machine has no register {loc:?}"),
    }
}
