//! States both sides of a function for the checker: its blocks, and the instructions that are matched.

use super::align::{Counterpart, Match};
use super::mir::{Block, Operand};
use super::side::{Meaning, Role, Side};
use super::storage::{Nature, Place, Storage};
use super::writer::{Keys, Objection, Rest, Write, Writer};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use splitcheck_checker::{Location, Machine};

/// The opcodes of what stands for no instruction. The others are positions before the stage.
const LANDING: u32 = u32::MAX;
const DISPATCH: u32 = u32::MAX - 1;

/// For some matches, by their instruction after the stage: two uses that have changed places.
pub type Swaps = FxHashMap<usize, (usize, usize)>;

pub struct Translation<'a, 'w, 't> {
    /// Before the stage, and after it.
    pub writers: [Writer<'a, 'w>; 2],
    pub machine: &'w mut Machine,
    pub storage: &'w mut Storage<'t>,
    pub swaps: &'w Swaps,
    pub keys: Keys<'a>,
    /// What each mask destroys on each side.
    pub masks: Vec<(&'a str, [Vec<Location>; 2])>,
}

/// The operands of a match, each on both sides.
#[derive(Default)]
struct Operands {
    /// With the number of the operand before the stage.
    uses: SmallVec<[(usize, [Location; 2]); 4]>,
    defs: SmallVec<[(usize, [Write; 2]); 2]>,
}

impl<'a, 'w> Translation<'a, 'w, '_> {
    fn before(&self) -> &'w Side<'a> {
        self.writers[0].side
    }

    fn after(&self) -> &'w Side<'a> {
        self.writers[1].side
    }

    pub fn state(&mut self, mut matches: &[Match]) -> Result<(), Objection> {
        let blocks = self.before().function.blocks.iter().zip(&self.after().function.blocks);
        for writer in &mut self.writers {
            // The first block may be the head of a loop.
            writer.out.block(0);
            let mut statement = writer.out.copy();
            writer.side.zero_roots.iter().for_each(|&root| _ = statement.zeroes(root));
            writer.out.jump(1 + writer.side.function.blocks[0].number);
        }
        let pads: Vec<u32> = self
            .before()
            .function
            .blocks
            .iter()
            .filter(|it| it.is_landing_pad)
            .map(|it| it.number)
            .collect();
        let pads = rustc_hash::FxHashSet::from_iter(pads);
        for (position, (old, new)) in blocks.enumerate() {
            let own = matches.split_off(..matches.partition_point(|it| it.after < new.insts.end));
            let next = self.before().function.blocks.get(position + 1).map(|it| it.number);
            self.block([old, new], own.unwrap_or_default(), next, &|it| pads.contains(&it))?;
        }
        Ok(())
    }

    fn block(
        &mut self,
        blocks @ [old, _]: [&Block; 2],
        matches: &[Match],
        layout_next: Option<u32>,
        is_pad: &dyn Fn(u32) -> bool,
    ) -> Result<(), Objection> {
        self.writers.iter_mut().for_each(|writer| writer.out.block(1 + old.number));
        if old.is_landing_pad {
            self.land(old);
        }
        let (function, meanings) = (&self.before().function, &self.before().meanings);
        let is_call = |it: &&Match| {
            function.operands(it.before).iter().any(|it| matches!(it, Operand::Mask(_)))
        };
        let (pads, mut unreached): (Vec<u32>, Vec<u32>) =
            old.successors.iter().partition(|&&it| is_pad(it));
        let thrower =
            matches.iter().rfind(|it| !pads.is_empty() && is_call(it)).map(|it| it.before);
        let mut falls_to = layout_next.filter(|next| unreached.contains(next));
        let mut next = blocks.map(|block| block.insts.start);
        for it in matches {
            self.state_free(&mut next, [it.before, it.after])?;
            self.state_match(it)?;
            let named = function.operands(it.before).iter().filter_map(Operand::block);
            let mut targets: SmallVec<[u32; 2]> =
                named.filter(|it| old.successors.contains(it)).collect();
            if meanings[it.before] == Meaning::IndirectBranch {
                targets.extend(std::mem::take(&mut unreached));
            }
            unreached.retain(|it| !targets.contains(it));
            // What follows an `asm goto` does not run on the way to its targets.
            if function.insts[it.before].opcode == "INLINEASM_BR" && old.successors.len() > 1 {
                falls_to = falls_to.filter(|next| !targets.contains(next));
            }
            targets.extend(pads.iter().copied().filter(|_| thrower == Some(it.before)));
            for writer in &mut self.writers {
                targets.iter().for_each(|to| _ = writer.out.edge(1 + to));
            }
        }
        self.state_free(&mut next, blocks.map(|block| block.insts.end))?;
        unreached.extend(falls_to.filter(|next| !unreached.contains(next)));
        unreached.extend(pads.iter().filter(|_| thrower.is_none()));
        self.writers.iter_mut().for_each(|writer| leave(writer, &unreached));
        Ok(())
    }

    /// The unwinder fills the registers that are live into a landing pad before allocation.
    fn land(&mut self, pad: &Block) {
        let names =
            pad.live_ins.split(',').filter_map(|it| it.trim().strip_prefix('$')?.split(':').next());
        let mut roots =
            Vec::from_iter(names.flat_map(|name| self.storage.physical(name).place.roots.clone()));
        roots.sort_by_key(|root| root.first());
        roots.dedup();
        for writer in &mut self.writers {
            let mut statement = writer.out.opaque(LANDING);
            roots.iter().for_each(|&root| _ = statement.writes(root));
        }
    }

    /// States what each side has from `next` up to `ends`, and moves `next` past that.
    fn state_free(&mut self, next: &mut [usize; 2], ends: [usize; 2]) -> Result<(), Objection> {
        for ((writer, next), end) in self.writers.iter_mut().zip(next).zip(ends) {
            for inst in std::mem::replace(next, end + 1)..end {
                debug_assert!(writer.side.roles[inst] != Role::Opaque);
                writer.state(inst, &mut self.keys, self.machine)?;
            }
        }
        Ok(())
    }

    fn state_match(&mut self, it: &Match) -> Result<(), Objection> {
        let (before, mut operands) = (self.before(), Operands::default());
        self.check_ties(it.after)?;
        let mut counterparts: SmallVec<[Counterpart; 4]> = match it.folded.is_empty() {
            true => self.after().explicit(it.after).map(Counterpart::Operand).collect(),
            false => it.folded.clone(),
        };
        if let Some(&(one, other)) = self.swaps.get(&it.after) {
            counterparts.swap(one, other);
        }
        for (old, new) in before.explicit(it.before).zip(counterparts) {
            self.add_operand(&mut operands, it, old, new)?;
        }
        self.add_implicit(&mut operands, it)?;
        let mask = before.function.operands(it.before).iter().find_map(|operand| match *operand {
            Operand::Mask(mask) => Some(self.mask(mask)),
            _ => None,
        });
        let mask = mask.transpose()?;
        let is_early = |def: usize| before.register(def).is_some_and(|it| it.is_early);
        let is_read = |def: usize| operands.uses.iter().any(|read| overlap(before, read.0, def));
        for (side, (writer, tag)) in self.writers.iter_mut().zip([it.before, it.after]).enumerate()
        {
            let mut statement = writer.out.opaque(it.before as u32);
            statement.tag(tag as u32);
            // An early result that is read too cannot lose its value first, so the other uses wait.
            let updated =
                operands.defs.iter().map(|def| def.0).find(|&def| is_early(def) && is_read(def));
            for &(read, locations) in &operands.uses {
                match updated.is_some_and(|def| {
                    !overlap(before, read, def)
                        && before
                            .register(read)
                            .is_some_and(|it| it.number.is_some() && it.tie.is_none())
                }) {
                    true => statement.reads_late(locations[side]),
                    false => statement.reads(locations[side]),
                };
            }
            for (def, writes) in &operands.defs {
                match is_early(*def) && !is_read(*def) {
                    true => statement.writes_early(writes[side].filled),
                    false => statement.writes(writes[side].filled),
                };
                writes[side].spoil(&mut statement, self.machine);
            }
            mask.iter()
                .flat_map(|&mask| &self.masks[mask].1[side])
                .for_each(|&it| _ = statement.destroys(it));
        }
        Ok(())
    }

    fn check_ties(&self, inst: usize) -> Result<(), Objection> {
        let operands = self.after().function.operands(inst);
        let name = |it: &Operand<'a>| {
            it.register().map(|it| (it.number, it.number.map_or(it.name, |_| it.sub_register)))
        };
        let is_met = |operand: &Operand<'a>| {
            let tie = operand.register().and_then(|it| it.tie);
            tie.is_none_or(|def| {
                operands.get(usize::from(def)).is_some_and(|def| name(def) == name(operand))
            })
        };
        if operands.iter().all(is_met) { Ok(()) } else { Err(Objection::Untied(inst)) }
    }

    /// Its position in `masks`.
    fn mask(&mut self, mask: &'a str) -> Result<usize, Objection> {
        if let Some(known) = self.masks.iter().position(|it| it.0 == mask) {
            return Ok(known);
        }
        let [before, after] = [self.before(), self.after()]
            .map(|side| self.storage.destroyed(mask, &side.plain_roots));
        self.masks.push((mask, [before?, after?]));
        Ok(self.masks.len() - 1)
    }

    fn add_operand(
        &mut self,
        operands: &mut Operands,
        it: &Match,
        old: usize,
        new: Counterpart,
    ) -> Result<(), Objection> {
        let before = self.before();
        let (Some(register), Some(place)) = (before.register(old), before.place(old)) else {
            return Ok(());
        };
        if register.is_undef && !register.is_def {
            return Ok(());
        }
        let (own, machine) = (place.part(place.lanes.clone(), self.machine), &mut *self.machine);
        let [old_writer, writer] = &mut self.writers;
        let in_memory = |named: Place| Write {
            filled: named.part(named.lanes.clone(), &mut Machine::new()),
            named,
            rest: Rest::Lost,
            above: None,
            is_undef: false,
        };
        let (mut write, mut read) = (None, None);
        match new {
            Counterpart::Operand(new) if register.is_def => {
                write = writer.write(new, own.lanes(), machine)
            }
            Counterpart::Operand(new) => {
                read = writer.read(new).map(|it| it.part(it.lanes.clone(), machine))
            }
            Counterpart::Slot(number) => {
                let slot = writer.slot(it.after, number, own.lanes(), writer.bytes(place))?;
                (read, write) = (Some(slot.roots[0]), Some(in_memory(slot)));
            }
            Counterpart::Memory(address) => {
                let named = writer.temporary(&Place { lanes: 0..place.width(), ..place.clone() });
                let all = named.part(named.lanes.clone(), machine);
                let lanes =
                    writer.side.access_bytes(it.after).and_then(|it| self.storage.target.lanes(it));
                let filled = all.part(0, lanes.unwrap_or(u16::MAX).min(all.lanes()));
                let load = Write { filled, named, rest: Rest::Zero, above: None, is_undef: false };
                writer.load(it.after, address, &load, &mut self.keys, machine);
                read = Some(all);
            }
        }
        let narrower = || {
            format!(
                "an operand of `{}` has become narrower",
                before.function.insts[it.before].opcode
            )
        };
        if register.is_def {
            let write = write.filter(|it| it.filled.lanes() == own.lanes());
            let writes =
                old_writer.write(old, own.lanes(), machine).zip(write).ok_or_else(narrower)?;
            operands.defs.push((old, writes.into()));
        } else {
            let read = read.filter(|it| it.lanes() >= own.lanes()).ok_or_else(narrower)?;
            operands.uses.push((old, [own, read.part(0, own.lanes())]));
        }
        Ok(())
    }

    /// A stage adds implicit operands that only keep registers alive, so those from before it count.
    fn add_implicit(&mut self, operands: &mut Operands, it: &Match) -> Result<(), Objection> {
        let (before, after) = (self.before(), self.after());
        let implicit = |side: &'w Side<'a>, inst: usize| {
            side.function.insts[inst]
                .operands
                .clone()
                .filter(|&it| side.function.operands[it].is_implicit())
        };
        let defs = || {
            before.function.insts[it.before]
                .operands
                .clone()
                .filter(|&it| before.register(it).is_some_and(|it| it.is_def))
        };
        for (position, old) in implicit(before, it.before).enumerate() {
            let (Some(register), Some((place, nature))) =
                (before.register(old), &before.places[old])
            else {
                continue;
            };
            if register.is_def && defs().any(|other| is_written_by(before, old, other)) {
                continue;
            }
            if register.number.is_some() {
                let is_alike = |&new: &usize| {
                    after.register(new).is_some_and(|it| {
                        (it.is_def, it.tie.is_some()) == (register.is_def, register.tie.is_some())
                    })
                };
                let new = implicit(after, it.after).nth(position).filter(is_alike);
                let new = new.ok_or_else(|| {
                    format!(
                        "the implicit {register} of `{}` is gone",
                        before.function.insts[it.before].opcode
                    )
                })?;
                self.add_operand(operands, it, old, Counterpart::Operand(new))?;
            } else if register.is_def && *nature != Nature::Zero {
                let writes = [(); 2].map(|()| self.writers[0].write(old, u16::MAX, self.machine));
                if let [Some(one), Some(other)] = writes {
                    operands.defs.push((old, [one, other]));
                }
            } else if !register.is_def && !register.is_undef {
                operands.uses.push((old, [place.part(place.lanes.clone(), self.machine); 2]));
            }
        }
        Ok(())
    }
}

/// Whether an implicit def adds nothing to another def of its instruction.
fn is_written_by(side: &Side, implicit: usize, other: usize) -> bool {
    let (Some(own), Some(theirs)) = (side.place(implicit), side.place(other)) else { return false };
    let is_explicit = !side.function.operands[other].is_implicit();
    match own.whole {
        _ if implicit == other => false,
        Some(_) => own.whole == theirs.whole && (is_explicit || other < implicit),
        None if is_explicit => own.shares_a_root(theirs),
        None => theirs.covers(own) && (other < implicit || !own.covers(theirs)),
    }
}

fn overlap(side: &Side, one: usize, other: usize) -> bool {
    side.place(one).zip(side.place(other)).is_some_and(|(one, other)| one.overlaps(other))
}

fn leave(writer: &mut Writer, successors: &[u32]) {
    if let [only] = successors {
        writer.out.jump(1 + only);
        return;
    }
    if !successors.is_empty() {
        writer.out.opaque(DISPATCH);
        successors.iter().for_each(|to| _ = writer.out.edge(1 + to));
    }
    writer.out.stop();
}
