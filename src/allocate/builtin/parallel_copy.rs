//! Lowers a parallel copy between locations to moves that the machine has, in linear time.
//!
//! Moves whose destination nobody still reads go first. What remains is cycles, each broken by
//! parking one value in a free register or a temporary slot. A move from slot to slot goes through
//! a free register, or borrows one, which waits in a second temporary slot.

use super::copies::{Home, Transfer};
use super::slots::Slots;
use crate::code::Edit;
use crate::target::{Loc, Machine, RegSet};

const NONE: u32 = u32::MAX;
pub const PARKING_SLOT: usize = 0;
pub const BORROWING_SLOT: usize = 1;
/// The temporary slots from this number on are not used here.
pub const TEMPORARY_SLOTS: usize = 2;

#[derive(Clone, Copy)]
struct Role {
    readers: u32,
    /// The transfer that has yet to write this location.
    writer: u32,
}

const IDLE: Role = Role { readers: 0, writer: NONE };

/// Where moves go, and what they may use.
pub struct Workshop<'a> {
    pub machine: &'a Machine,
    pub slots: &'a mut Slots,
    pub edits: &'a mut Vec<Edit>,
}

#[derive(Default)]
pub struct Lowering {
    roles: Vec<Role>,
    transfers: Vec<Transfer>,
    ready: Vec<u32>,
    /// The registers whose present value is still needed.
    holding: RegSet,
}

impl Lowering {
    /// `live` holds the registers that are needed after the copy; the result, those needed before.
    /// Transfers to the same location must carry the same value.
    pub fn lower(&mut self, transfers: &[Transfer], live: RegSet, shop: &mut Workshop) -> RegSet {
        // Most copies only load operands, or store one result, and then any order will do.
        let to: RegSet = transfers.iter().filter_map(|it| it.to.reg()).collect();
        let from: RegSet = transfers.iter().filter_map(|it| it.from.loc()?.reg()).collect();
        let only_loads =
            to.len() == transfers.len() && (to - live).is_empty() && (to & from).is_empty();
        let only_stores = transfers.len() == 1 && to.is_empty() && !from.is_empty();
        if !(only_loads || only_stores) {
            return self.untangle(transfers, live, shop);
        }
        shop.edits.extend(transfers.iter().map(|it| it.from.load_into(it.to)));
        (live - to) | from
    }

    fn untangle(&mut self, transfers: &[Transfer], live: RegSet, shop: &mut Workshop) -> RegSet {
        self.transfers.clear();
        let (mut bystanders, mut sources) = (live, RegSet::EMPTY);
        for &transfer @ Transfer { to, from, .. } in transfers {
            let is_dead = to.reg().is_some_and(|reg| !live.contains(reg));
            if from == Home::At(to) || is_dead || self.role(to).writer != NONE {
                continue;
            }
            self.role(to).writer = self.transfers.len() as u32;
            self.transfers.push(transfer);
            bystanders -= to;
            if let Home::At(from) = from {
                self.role(from).readers += 1;
                sources |= from;
            }
        }
        self.holding = bystanders | sources;
        self.lower_trees(bystanders, shop);
        // A cycle that starts at a register parks its first value without a detour.
        for starts_at_slot in [false, true] {
            for index in 0..self.transfers.len() {
                let Transfer { to, from, .. } = self.transfers[index];
                if to.is_slot() == starts_at_slot
                    && from.loc().is_some()
                    && self.roles[to.key()].writer != NONE
                {
                    self.lower_cycle(index, shop);
                }
            }
        }
        for index in 0..self.transfers.len() {
            let transfer = self.transfers[index];
            self.roles[transfer.to.key()] = IDLE;
            match transfer.from {
                Home::At(from) => self.roles[from.key()].readers = 0,
                Home::Constant(_) => self.emit(transfer, shop),
            }
        }
        bystanders | sources
    }

    #[inline]
    fn role(&mut self, loc: Loc) -> &mut Role {
        if self.roles.len() <= loc.key() {
            assert!(loc != Loc::NONE, "a value has no home");
            self.roles.resize(loc.key() + 1, IDLE);
        }
        &mut self.roles[loc.key()]
    }

    fn lower_trees(&mut self, bystanders: RegSet, shop: &mut Workshop) {
        let unread = (0..)
            .zip(&self.transfers)
            .filter(|(_, transfer)| self.roles[transfer.to.key()].readers == 0);
        self.ready.extend(unread.map(|(index, _)| index));
        self.ready.reverse();
        while let Some(index) = self.ready.pop() {
            let transfer = self.transfers[index as usize];
            let Home::At(from) = transfer.from else { continue };
            self.emit(transfer, shop);
            self.roles[transfer.to.key()].writer = NONE;
            let source = &mut self.roles[from.key()];
            source.readers -= 1;
            if source.readers == 0 {
                self.holding -= RegSet::from(from) - bystanders;
                self.ready.extend((source.writer != NONE).then_some(source.writer));
            }
        }
    }

    fn lower_cycle(&mut self, first: usize, shop: &mut Workshop) {
        let Transfer { to: start, class, .. } = self.transfers[first];
        let mut next = first as u32;
        while let Some(&Transfer { to, from: Home::At(from), .. }) =
            self.transfers.get(next as usize)
        {
            self.ready.push(next);
            self.roles[to.key()].writer = NONE;
            next = self.roles[from.key()].writer;
        }
        let before = self.holding;
        let parked = self
            .free_register(class, shop)
            .unwrap_or_else(|| shop.slots.temporary(class, PARKING_SLOT));
        self.emit(Transfer { to: parked, from: Home::At(start), class }, shop);
        for position in 0..self.ready.len() {
            let mut transfer = self.transfers[self.ready[position] as usize];
            if transfer.from == Home::At(start) {
                transfer.from = Home::At(parked);
            }
            self.emit(transfer, shop);
        }
        self.ready.clear();
        self.holding -= RegSet::from(parked) - before;
    }

    fn free_register(&self, class: usize, shop: &Workshop) -> Option<Loc> {
        (shop.machine.classes()[class].movable() - self.holding).first().map(Loc::from)
    }

    #[inline]
    fn emit(&mut self, Transfer { to, from, class }: Transfer, shop: &mut Workshop) {
        let load = |to| from.load_into(to);
        if to.reg().is_some() || from.loc().and_then(Loc::reg).is_some() {
            shop.edits.push(load(to));
            self.holding |= to;
        } else if let Some(reg) = self.free_register(class, shop) {
            shop.edits.extend([load(reg), Edit::Move { to, from: reg }]);
        } else {
            let reg = Loc::from(shop.machine.classes()[class].result);
            let slot = shop.slots.temporary(class, BORROWING_SLOT);
            shop.edits.extend([
                Edit::Move { to: slot, from: reg },
                load(reg),
                Edit::Move { to, from: reg },
                Edit::Move { to: reg, from: slot },
            ]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Reg;
    use std::collections::HashMap;

    /// Lowers a copy in which location `i` gets the value of `sources[i]`, runs the moves, and
    /// checks every destination and live bystander. Returns the number of moves.
    fn check(
        lowering: &mut Lowering,
        machine: &Machine,
        locs: &[Loc],
        sources: &[Option<usize>],
        live: RegSet,
    ) -> usize {
        let (mut slots, mut edits) = (Slots::default(), Vec::new());
        slots.reset(machine);
        locs.iter().filter(|loc| loc.is_slot()).for_each(|&loc| assert_eq!(slots.fresh(0), loc));
        let transfer = |(&to, source): (&Loc, &Option<usize>)| {
            Some(Transfer { to, from: Home::At(locs[(*source)?]), class: 0 })
        };
        let transfers: Vec<Transfer> = locs.iter().zip(sources).filter_map(transfer).collect();
        let needed = lowering.lower(
            &transfers,
            live,
            &mut Workshop { machine, slots: &mut slots, edits: &mut edits },
        );
        let matters = |loc: Loc, set: RegSet| loc.reg().is_none_or(|reg| set.contains(reg));
        let mut values: HashMap<Loc, usize> =
            locs.iter().copied().zip(0..).filter(|&(loc, _)| matters(loc, needed)).collect();
        for edit in &edits {
            let Edit::Move { to, from } = *edit else { panic!("no constant was asked for") };
            assert!(
                !(to.is_slot() && from.is_slot()) && to.reg().is_none_or(|reg| reg.index() < 4),
                "{edit:?}"
            );
            values.insert(to, values[&from]);
        }
        for (index, &loc) in locs.iter().enumerate().filter(|&(_, &loc)| matters(loc, live)) {
            assert_eq!(
                values[&loc],
                sources[index].unwrap_or(index),
                "{loc:?} after {edits:?} for {transfers:?}"
            );
        }
        edits.len()
    }

    fn registers() -> impl Iterator<Item = Loc> {
        (0..4).map(|index| Reg::new(index).into())
    }

    #[test]
    fn every_copy_among_four_registers_and_three_slots() {
        let locs: Vec<Loc> = registers().chain((0..3).map(Loc::slot)).collect();
        let (machine, mut lowering, mut checked) = (Machine::default(), Lowering::default(), 0);
        // Each location takes one of the seven values. Taking its own is being a live bystander,
        // and a register has an eighth choice: to be dead.
        for number in 0..8usize.pow(4) * 7usize.pow(3) {
            let mut rest = number;
            let digit = |loc: &Loc| {
                let base = if loc.is_slot() { 7 } else { 8 };
                let digit = rest % base;
                rest /= base;
                Some(digit).filter(|&digit| digit < 7)
            };
            let sources: Vec<Option<usize>> = locs.iter().map(digit).collect();
            let live = locs
                .iter()
                .zip(&sources)
                .filter_map(|(loc, source)| source.and(loc.reg()))
                .collect();
            check(&mut lowering, &machine, &locs, &sources, live);
            checked += 1;
        }
        assert_eq!(checked, 1_404_928);
    }

    #[test]
    fn a_swap_turns_one_two_into_two_one() {
        let locs: Vec<Loc> = registers().collect();
        let live = RegSet::from_bits(0b11);
        assert_eq!(
            check(
                &mut Lowering::default(),
                &Machine::default(),
                &locs,
                &[Some(1), Some(0), None, None],
                live
            ),
            3
        );
    }

    #[test]
    fn a_long_cycle_takes_moves_in_proportion() {
        let locs: Vec<Loc> = registers().chain((0..10_000).map(Loc::slot)).collect();
        let sources: Vec<_> = (0..locs.len()).map(|index| Some((index + 1) % locs.len())).collect();
        let moves = check(
            &mut Lowering::default(),
            &Machine::default(),
            &locs,
            &sources,
            RegSet::from_bits(0b1111),
        );
        assert!(moves <= 4 * locs.len() + 4);
    }
}
