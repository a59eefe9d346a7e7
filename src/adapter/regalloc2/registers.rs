//! A machine in regalloc2's terms.

use crate::allocate::AllocError;
use crate::target::{Loc, Machine, Reg, RegSet};
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

pub const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// Within a class the allocatable registers are numbered from 0, so that a limit means the same on
/// both sides, and the scratch register comes last.
pub struct Registers {
    pub machine: Machine,
    pub environment: MachineEnv,
    theirs: [PReg; Reg::LIMIT],
    ours: [Loc; PReg::NUM_INDEX],
}

impl Registers {
    pub fn new(machine: &Machine) -> Result<Self, AllocError> {
        let classes = machine.classes();
        // The highest number stands for no register.
        if classes.len() > CLASSES.len() || classes.iter().any(|it| it.movable().len() > PReg::MAX)
        {
            let reason = "regalloc2 has at most 3 classes of at most 63 registers";
            return Err(AllocError::Unsupported(reason.into()));
        }
        let mut environment = MachineEnv {
            preferred_regs_by_class: [PRegSet::empty(); 3],
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        let (mut theirs, mut ours) = ([PReg::invalid(); Reg::LIMIT], [Loc::NONE; PReg::NUM_INDEX]);
        for (index, class) in classes.iter().enumerate() {
            for (number, reg) in class.registers.iter().chain(class.scratch).enumerate() {
                let physical = PReg::new(number, CLASSES[index]);
                (theirs[reg.index()], ours[physical.index()]) = (physical, reg.into());
                if class.scratch == Some(reg) {
                    environment.scratch_by_class[index] = Some(physical);
                } else if class.preserved.contains(reg) {
                    environment.non_preferred_regs_by_class[index].add(physical);
                } else {
                    environment.preferred_regs_by_class[index].add(physical);
                }
            }
        }
        Ok(Self { machine: machine.clone(), environment, theirs, ours })
    }

    pub fn physical(&self, reg: Reg) -> PReg {
        self.theirs[reg.index()]
    }

    /// Any instruction may overwrite a scratch register already, so it is no clobber.
    pub fn clobbers(&self, regs: RegSet) -> PRegSet {
        (regs - self.machine.scratch()).iter().map(|reg| self.physical(reg)).collect()
    }

    pub fn meaning(&self, physical: PReg) -> Option<Loc> {
        self.ours.get(physical.index()).copied().filter(|&loc| loc != Loc::NONE)
    }
}
