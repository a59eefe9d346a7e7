//! Hands out the slots of one function's frame.

use super::position::Interval;
use super::vacancies::Vacancies;
use crate::target::{Loc, Machine};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Default)]
pub struct Slots {
    used: usize,
    pub cells_of_class: Vec<u8>,
    pub vacancies: Vacancies,
    /// For each class, slots that hold a value only briefly.
    pub temporaries: Vec<Vec<Loc>>,
}

impl Slots {
    pub fn reset(&mut self, machine: &Machine) {
        self.used = 0;
        self.cells_of_class.clear();
        self.cells_of_class.extend(machine.classes().iter().map(|class| class.slot_cells));
        self.vacancies.clear();
        self.vacancies.queues.resize_with(machine.classes().len(), BinaryHeap::new);
        self.temporaries.resize_with(machine.classes().len(), Vec::new);
        self.temporaries.iter_mut().for_each(Vec::clear);
    }

    /// A slot that nothing else has.
    pub fn fresh(&mut self, class: usize) -> Loc {
        let slot = Loc::slot(self.used);
        self.used += usize::from(self.cells_of_class[class]);
        slot
    }

    /// The same slot each time it is asked for by this number.
    pub fn temporary(&mut self, class: usize, number: usize) -> Loc {
        while self.temporaries[class].len() <= number {
            let slot = self.fresh(class);
            self.temporaries[class].push(slot);
        }
        self.temporaries[class][number]
    }

    /// A slot that is free during `span`: `preferred`, if that is such a slot of this class.
    pub fn during(&mut self, class: usize, span: Interval, preferred: Loc) -> Loc {
        let Vacancies { queues, busy_until } = &mut self.vacancies;
        let mut found = Some(preferred).filter(|slot| {
            busy_until.get(slot.key()).is_some_and(|&end| slot.is_slot() && end < span.start)
        });
        while let Some(&Reverse((end, slot))) =
            queues[class].peek().filter(|first| found.is_none() && first.0.0 < span.start)
        {
            queues[class].pop();
            found = Some(slot).filter(|slot| busy_until[slot.key()] == end);
        }
        let slot = found.unwrap_or_else(|| self.fresh(class));
        let Vacancies { queues, busy_until } = &mut self.vacancies;
        if busy_until.len() <= slot.key() {
            busy_until.resize(slot.key() + 1, u32::MAX);
        }
        busy_until[slot.key()] = span.end;
        queues[class].push(Reverse((span.end, slot)));
        slot
    }
}
