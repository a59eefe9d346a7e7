//! Makes the machine of a case simpler.

use super::pick::Pick;
use super::sketch::Sketch;
use crate::features::Feature;
use crate::ir::Constraint;
use crate::target::{Machine, MachineFile, Reg};
use std::sync::Arc;

/// Swaps the machine. A register keeps its name, or else its number; otherwise its mentions go.
pub fn replace(sketch: &mut Sketch, machine: Machine) {
    let old = std::mem::replace(&mut sketch.machine, Arc::new(machine));
    let new = sketch.machine.clone();
    let allocatable = |reg: &Reg| !new.scratch().contains(*reg);
    let translate = |reg: Reg| {
        new.register(&old.loc_name(reg))
            .or((reg.index() < new.register_count()).then_some(reg))
            .filter(allocatable)
    };
    for inst in sketch.insts_mut().filter(|inst| !inst.op.follows_convention()) {
        inst.clobbers = inst.clobbers.iter().filter_map(translate).collect();
        for operand in inst.operands_mut() {
            if let Constraint::Fixed(reg) = operand.constraint {
                operand.constraint = translate(reg).map_or(Constraint::Register, Constraint::Fixed);
            }
        }
    }
}

fn edit(sketch: &mut Sketch, change: impl FnOnce(&mut MachineFile)) {
    let mut file = sketch.machine.to_file();
    change(&mut file);
    if let Ok(machine) = Machine::from_file(&file) {
        replace(sketch, machine);
    }
}

/// Does nothing for a feature that is not a machine's.
pub fn strip(sketch: &mut Sketch, feature: Feature) {
    match feature {
        Feature::Classes => {
            sketch.drop_floats();
            edit(sketch, |file| file.class.truncate(1));
        }
        Feature::WideSlots => {
            edit(sketch, |file| file.class.iter_mut().for_each(|class| class.slot_cells = None))
        }
        Feature::Scratch => {
            edit(sketch, |file| file.class.iter_mut().for_each(|class| class.scratch = None))
        }
        _ => {}
    }
}

pub fn simplify(sketch: &mut Sketch, pick: &mut Pick) {
    if weight(&sketch.machine) == 0 {
        return;
    }
    if pick.next() {
        replace(sketch, Machine::default());
    }
    for feature in crate::features::Features::OF_MACHINES.iter().filter(|_| pick.next()) {
        strip(sketch, feature);
    }
    for (index, class) in sketch.machine.clone().classes().iter().enumerate() {
        // The upper half of the registers first, and then each alone.
        let count = class.registers.len();
        let Some(picked) = pick.among(count + 1) else { continue };
        edit(sketch, |file| {
            let class = &mut file.class[index];
            let dropped: Vec<String> = class
                .registers
                .drain(if picked == 0 {
                    count.div_ceil(2)..count
                } else {
                    count - picked..count - picked + 1
                })
                .collect();
            class.arguments.retain(|name| !dropped.contains(name));
            if dropped.contains(&class.result) {
                class.result.clone_from(&class.registers[0]);
            }
            class.preserved.retain(|name| !dropped.contains(name) && *name != class.result);
        });
    }
}

/// 0 for the default machine.
pub fn weight(machine: &Machine) -> usize {
    static DEFAULT: std::sync::LazyLock<Machine> = std::sync::LazyLock::new(Machine::default);
    let wide = machine.classes().iter().filter(|class| class.slot_cells > 1).count();
    if *machine == *DEFAULT { 0 } else { machine.register_count() + wide }
}
