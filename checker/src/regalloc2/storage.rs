//! Gives cells to regalloc2's registers, slots and vregs.
//!
//! A value has one lane for each logical slot that its class takes, in a register too. Cells are
//! handed out at the first mention, because a client need not know the size of a class that it
//! never uses.

use super::places::CLASSES;
use crate::{Location, Space};
use ::regalloc2::{Allocation, Function, Output, PReg, RegClass, VReg};
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};

const UNSEEN: u32 = u32::MAX;
const REGISTERS_IN_CLASS: u32 = PReg::MAX as u32 + 1;

#[derive(Clone, Copy)]
struct Variable {
    first_cell: u32,
    class: RegClass,
}

#[derive(Clone, Copy, Default)]
struct Class {
    first_cell: u32,
    /// Zero until the class is mentioned.
    lanes: u16,
}

#[derive(Default)]
pub struct Storage {
    classes: [Class; 3],
    variables: Vec<Variable>,
    register_cells: u32,
    variable_cells: u32,
    has_slots: bool,
    names_last_slot: bool,
}

impl Storage {
    pub fn new<F: Function + ?Sized>(function: &F, output: &Output) -> Self {
        let unseen = Variable { first_cell: UNSEEN, class: RegClass::Int };
        Self {
            variables: vec![unseen; function.num_vregs()],
            has_slots: output.num_spillslots > 0,
            names_last_slot: function.multi_spillslot_named_by_last_slot(),
            ..Self::default()
        }
    }

    /// Must come before any other mention of the class. Fails if its size is no power of two.
    pub fn open<F: Function + ?Sized>(&mut self, function: &F, class: RegClass) -> Option<()> {
        if self.classes[class as usize].lanes == 0 {
            let size = if self.has_slots { function.spillslot_size(class) } else { 1 };
            let lanes = u16::try_from(size).ok().filter(|lanes| lanes.is_power_of_two())?;
            self.classes[class as usize] = Class { first_cell: self.register_cells, lanes };
            self.register_cells += REGISTERS_IN_CLASS * u32::from(lanes);
        }
        Some(())
    }

    /// Fails if the vreg is beyond their number, or had another class.
    pub fn variable(&mut self, vreg: VReg) -> Option<Location> {
        let (class, variable) = (vreg.class(), self.variables.get_mut(vreg.vreg())?);
        let lanes = self.classes[class as usize].lanes;
        if variable.first_cell == UNSEEN {
            *variable = Variable { first_cell: self.variable_cells, class };
            self.variable_cells = self.variable_cells.checked_add(lanes.into())?;
        }
        (variable.class == class).then_some(Location::variable(variable.first_cell, lanes))
    }

    /// This register and the next ones of its class. They have no cells if that is not open.
    pub fn registers(&self, first: PReg, count: u16) -> Location {
        let Class { first_cell, lanes } = self.classes[first.class() as usize];
        Location::register(first_cell + first.hw_enc() as u32 * u32::from(lanes), lanes * count)
    }

    /// The most registers of the class that one location can hold.
    pub fn longest_run(&self, class: RegClass) -> u16 {
        u16::MAX / self.classes[class as usize].lanes.max(1)
    }

    /// Where a value of this class is, in a register of that class or in a slot. Fails if the slot
    /// would begin below the frame.
    pub fn place(&self, allocation: Allocation, class: RegClass) -> Option<Location> {
        if let Some(register) = allocation.as_reg() {
            return Some(self.registers(register, 1));
        }
        let lanes = self.classes[class as usize].lanes;
        let below_name = if self.names_last_slot { lanes - 1 } else { 0 };
        let first = (allocation.index() as u32).checked_sub(below_name.into())?;
        Some(Location::slot(first, lanes, lanes.into()))
    }

    /// The way back, in regalloc2's own spelling.
    pub fn name(&self, location: Location) -> String {
        let (first, last) = (location.first, location.first + u32::from(location.lanes) - 1);
        let name = match location.space {
            Space::Slot => {
                let index = if self.names_last_slot { last } else { first };
                Some(format!("stack{index}"))
            }
            Space::Register => self.register_at(first).zip(self.register_at(last)).map(|run| {
                if run.0 == run.1 { run.0.to_string() } else { format!("{}..={}", run.0, run.1) }
            }),
            _ => (self.variables.iter().position(|variable| variable.first_cell == first))
                .map(|number| format!("v{number}")),
        };
        name.unwrap_or_else(|| location.to_string())
    }

    fn register_at(&self, cell: u32) -> Option<PReg> {
        CLASSES.into_iter().find_map(|class| {
            let Class { first_cell, lanes } = self.classes[class as usize];
            let number = cell.checked_sub(first_cell)?.checked_div(lanes.into())?;
            (number < REGISTERS_IN_CLASS).then(|| PReg::new(number as usize, class))
        })
    }
}
