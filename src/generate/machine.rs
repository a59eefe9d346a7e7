//! Random machines.

use super::Dice;
use crate::features::{Feature, Features};
use crate::target::{ClassFile, Machine, MachineFile, Reg};

/// A machine with only such machine features as are `allowed`.
pub fn random_machine(mut dice: Dice, allowed: Features) -> Machine {
    let features = dice.subset(allowed);
    let (mut file, mut count) = (MachineFile::default(), 0);
    let classes = if features.has(Feature::Classes) { 2 } else { 1 };
    for index in 0..classes {
        let mut name = || {
            count += 1;
            format!("R{}", count - 1)
        };
        let has_scratch = features.has(Feature::Scratch) && (index == 0 || dice.one_in(2));
        let size = match dice.below(8) {
            0 => dice.between(9, Reg::LIMIT / 2 - usize::from(has_scratch)),
            1 | 2 => dice.between(5, 8),
            _ => dice.between(2, 4),
        };
        let registers: Vec<String> = (0..size).map(|_| name()).collect();
        let mut shuffled = registers.clone();
        dice.shuffle(&mut shuffled);
        let result = shuffled[dice.below(size)].clone();
        let preserved =
            registers.iter().filter(|&reg| *reg != result && dice.one_in(3)).cloned().collect();
        shuffled.truncate(dice.between(1, size.min(8)));
        let is_wide = features.has(Feature::WideSlots) && (index + 1 == classes || dice.one_in(4));
        file.class.push(ClassFile {
            types: if index > 0 { vec!["float".into()] } else { Vec::new() },
            registers,
            scratch: has_scratch.then(name),
            slot_cells: is_wide.then_some(2),
            arguments: shuffled,
            result,
            preserved,
        });
    }
    Machine::from_file(&file).expect("a random machine is valid")
}
