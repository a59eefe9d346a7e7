//! Turns the names of registers into the checker's cells.
//!
//! A *root* is one register of a bank, such as RAX or Q0, with a cell for each of the target's cuts.
//! An operand names the same lanes of one root, or of several.

use super::mir::Register;
use super::parse::Reason;
use super::target::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use splitcheck_checker::{Location, Machine};
use std::ops::Range;

#[derive(Clone)]
pub struct Place {
    pub roots: SmallVec<[Location; 2]>,
    pub lanes: Range<u16>,
    /// Whether a write to it makes the lanes above it zero.
    pub zeroes: bool,
    /// All of its virtual register.
    pub whole: Option<Location>,
}

impl Place {
    /// These lanes of each root.
    pub fn part(&self, lanes: Range<u16>, machine: &mut Machine) -> Location {
        let of = |root: &Location| root.part(lanes.start, lanes.len() as u16);
        match &self.roots[..] {
            [only] => of(only),
            several => machine.join(several.iter().map(of)),
        }
    }

    pub fn width(&self) -> u16 {
        self.lanes.len() as u16
    }

    pub fn root_width(&self) -> u16 {
        self.roots[0].lanes()
    }

    /// Its first lanes, and no more than it has.
    pub fn narrowed(&self, width: u16) -> Self {
        Self {
            lanes: self.lanes.start..self.lanes.end.min(self.lanes.start + width),
            ..self.clone()
        }
    }

    fn cells(&self) -> impl Iterator<Item = u32> {
        self.roots
            .iter()
            .flat_map(|root| self.lanes.clone().map(|lane| root.first() + u32::from(lane)))
    }

    pub fn shares_a_root(&self, other: &Self) -> bool {
        self.roots.iter().any(|root| other.roots.contains(root))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.lanes.start < other.lanes.end
            && other.lanes.start < self.lanes.end
            && self.shares_a_root(other)
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.lanes.start <= other.lanes.start
            && other.lanes.end <= self.lanes.end
            && other.roots.iter().all(|root| self.roots.contains(root))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    Plain,
    /// It reads as zero, and what is written to it is lost.
    Zero,
    /// No call changes it, whatever the mask says.
    Constant,
    /// The target does not list it, as it need not list flags. It is taken to overlap nothing.
    Unlisted,
}

#[derive(Clone)]
pub struct Physical {
    pub place: Place,
    pub nature: Nature,
}

/// Where an operand lies in its virtual register.
#[derive(Clone)]
struct Layout {
    root_lanes: u16,
    root_count: u16,
    roots: Range<u16>,
    lanes: Range<u16>,
    zeroes: bool,
}

/// What one worker has learnt of a target's names.
pub struct Storage<'t> {
    pub target: &'t Target,
    /// The first cell of each bank.
    bases: FxHashMap<&'t str, u32>,
    cells: u32,
    physical: FxHashMap<Box<str>, Physical>,
    /// By class, and then by sub-register.
    layouts: FxHashMap<Box<str>, Vec<(Box<str>, Layout)>>,
    /// For each mask, whether it preserves each cell of the banks.
    masks: FxHashMap<Box<str>, Vec<bool>>,
}

impl<'t> Storage<'t> {
    pub fn new(target: &'t Target) -> Self {
        let (mut bases, mut cells) = (FxHashMap::default(), 0);
        for (name, bank) in &target.banks {
            bases.insert(name.as_str(), cells);
            cells += u32::from(bank.count) * u32::from(target.lanes(bank.bytes).unwrap_or(0));
        }
        let (physical, layouts, masks) = Default::default();
        Self { target, bases, cells, physical, layouts, masks }
    }

    pub fn physical(&mut self, name: &str) -> &Physical {
        if !self.physical.contains_key(name) {
            let found = self.look_up(name);
            self.physical.insert(name.into(), found);
        }
        &self.physical[name]
    }

    fn look_up(&mut self, name: &str) -> Physical {
        let nature = match () {
            () if self.target.zero_registers.matches(name) => Nature::Zero,
            () if self.target.constant_registers.matches(name) => Nature::Constant,
            () => Nature::Plain,
        };
        if let Some(place) = self.listed(name).or_else(|| self.tuple(name)) {
            return Physical { place, nature };
        }
        self.cells += 1;
        let roots = [Location::register(self.cells - 1, 1)].into_iter().collect();
        Physical {
            place: Place { roots, lanes: 0..1, zeroes: false, whole: None },
            nature: Nature::Unlisted,
        }
    }

    fn listed(&self, name: &str) -> Option<Place> {
        self.target.registers.iter().find_map(|rule| {
            let position = rule.names.iter().position(|it| it == name).map(|it| it as u32);
            let number = position.or_else(|| rule.pattern.rewrite(name, "$1")?.parse().ok())?;
            let bank = &self.target.banks[&rule.bank];
            let start = number.checked_mul(rule.stride.unwrap_or(bank.bytes).into())?
                + u32::from(rule.offset);
            let (roots, lanes) = self.span(start.try_into().ok()?, rule.bytes, bank.bytes)?;
            let (base, width) = (self.bases[rule.bank.as_str()], self.target.lanes(bank.bytes)?);
            let root = |root| Location::register(base + u32::from(root) * u32::from(width), width);
            let place = Place {
                roots: roots.clone().map(root).collect(),
                lanes,
                zeroes: rule.zeroes,
                whole: None,
            };
            (roots.end <= bank.count).then_some(place)
        })
    }

    /// The roots and the lanes of these bytes: part of one root, or several whole ones.
    fn span(&self, start: u16, bytes: u16, root_bytes: u16) -> Option<(Range<u16>, Range<u16>)> {
        let (root, offset) = (start / root_bytes, start % root_bytes);
        let (count, end) = match offset.checked_add(bytes)? {
            end if end <= root_bytes => (1, end),
            _ if offset == 0 && bytes.is_multiple_of(root_bytes) => {
                (bytes / root_bytes, root_bytes)
            }
            _ => return None,
        };
        Some((root..root + count, self.target.lanes(offset)?..self.target.lanes(end)?))
            .filter(|_| bytes > 0)
    }

    /// A tuple is named by its registers, with `_` between them.
    fn tuple(&self, name: &str) -> Option<Place> {
        let mut members = name.split('_').map(|member| self.listed(member));
        let first = members.next()??;
        members.try_fold(first, |mut tuple, member| {
            tuple.roots.extend(member.filter(|it| it.lanes == tuple.lanes)?.roots);
            Some(tuple)
        })
    }

    /// `first_cell` tells where the register lies among the variables, given how many it needs.
    pub fn of_virtual(
        &mut self,
        register: &Register,
        first_cell: impl FnOnce(u16) -> u32,
    ) -> Result<Place, Reason> {
        let known = self.layouts.get(register.name).into_iter().flatten();
        let layout = match known.clone().find(|it| *it.0 == *register.sub_register) {
            Some((_, layout)) => layout.clone(),
            None => {
                let layout = self.layout(register)?;
                let entry = (register.sub_register.into(), layout.clone());
                self.layouts.entry(register.name.into()).or_default().push(entry);
                layout
            }
        };
        let Layout { root_lanes, root_count, roots, lanes, zeroes } = layout;
        let whole =
            Location::variable(first_cell(root_lanes * root_count), root_lanes * root_count);
        let roots = roots.map(|root| whole.part(root * root_lanes, root_lanes)).collect();
        Ok(Place { roots, lanes, zeroes, whole: Some(whole) })
    }

    fn layout(&self, Register { name, sub_register, .. }: &Register) -> Result<Layout, Reason> {
        let target = self.target;
        let class = target.classes.iter().find(|class| class.names.matches(name));
        let class = class.ok_or_else(|| format!("the target does not list the class `{name}`"))?;
        let root_bytes = target.banks[&class.bank].bytes;
        let whole = || {
            let lanes = self.span(0, class.bytes, root_bytes).filter(|it| it.0.len() == 1)?.1;
            Some((0..class.count, lanes, class.zeroes))
        };
        let part = || {
            target.sub_registers.iter().find_map(|rule| {
                let number: u16 = rule.names.rewrite(sub_register, "0$1")?.parse().ok()?;
                let start = number
                    .checked_mul(rule.stride.unwrap_or(root_bytes))?
                    .checked_add(rule.offset)?;
                let (roots, lanes) = self.span(start, rule.bytes, root_bytes)?;
                let first = roots.start.checked_div(class.spacing)?;
                let roots = first..first + roots.len() as u16;
                (roots.end <= class.count).then_some((roots, lanes, rule.zeroes))
            })
        };
        let found = if sub_register.is_empty() { whole() } else { part() };
        let (roots, lanes, zeroes) =
            found.filter(|_| (1..=64).contains(&class.count)).ok_or_else(|| {
                format!("the target does not say where `{sub_register}` lies in the class `{name}`")
            })?;
        let root_lanes = target.lanes(root_bytes).unwrap_or(0);
        Ok(Layout { root_lanes, root_count: class.count, roots, lanes, zeroes })
    }

    /// The lanes of these roots that a call with this mask destroys.
    pub fn destroyed(&mut self, mask: &str, roots: &[Location]) -> Result<Vec<Location>, Reason> {
        if !self.masks.contains_key(mask) {
            if mask.contains(" more") {
                return Err(
                    "a call's mask is cut short: print with `-print-regmask-num-regs=-1`".into()
                );
            }
            let mut is_preserved = vec![false; self.cells as usize];
            let places = mask.split(" $").filter_map(|name| self.listed(name));
            places.for_each(|it| it.cells().for_each(|cell| is_preserved[cell as usize] = true));
            self.masks.insert(mask.into(), is_preserved);
        }
        let (is_preserved, mut destroyed) = (&self.masks[mask], Vec::new());
        for root in roots {
            let (lanes, mut first) =
                (&is_preserved[root.first() as usize..][..root.lanes().into()], 0);
            for run in lanes.chunk_by(|a, b| a == b) {
                destroyed.extend((!run[0]).then(|| root.part(first, run.len() as u16)));
                first += run.len() as u16;
            }
        }
        Ok(destroyed)
    }
}
