//! Planted faults. Each changes what one pass hands to the next, as a mistake of real allocators does.

mod answers;
mod catalog;
mod copies;
mod functions;
mod placements;

pub use catalog::{FAULTS, Fault, Plant};

use crate::allocate::builtin::{Algorithm, Seams};
use crate::features::Features;
use crate::spelling::unknown;
use crate::split::HandsOn;
use serde::{Deserialize, Serialize};

impl Fault {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names = FAULTS.iter().map(|fault| fault.name).chain(["none"]);
        FAULTS.iter().find(|fault| fault.name == name).ok_or_else(|| unknown("fault", name, names))
    }

    pub fn is_of_splitter(&self) -> bool {
        matches!(self.plant, Plant::Splitter(_))
    }

    pub fn reaches(&self, allocator: &str) -> bool {
        match self.plant {
            Plant::Splitter(_) => true,
            Plant::Allocators(algorithms, _) => {
                Algorithm::named(allocator).is_some_and(|it| algorithms.contains(&it))
            }
        }
    }
}

/// The faults that are planted at once: a bit for each of [`FAULTS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faults(u64);

const _: () = assert!(FAULTS.len() <= u64::BITS as usize);

impl Faults {
    pub const NONE: Self = Self(0);

    /// Each text is a name, several with commas between them, or `none`.
    pub fn named(texts: &[impl AsRef<str>]) -> Result<Self, String> {
        let names = texts.iter().flat_map(|text| text.as_ref().split(',')).map(str::trim);
        names.filter(|&name| name != "none").map(Fault::named).collect()
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn iter(self) -> impl Iterator<Item = &'static Fault> {
        let last = (u64::BITS - self.0.leading_zeros()) as usize;
        (0..last).filter(move |at| self.0 >> at & 1 == 1).map(|at| &FAULTS[at])
    }

    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    pub fn of_splitter(self) -> Vec<HandsOn> {
        let seam = |fault: &Fault| match fault.plant {
            Plant::Splitter(seam) => Some(seam),
            Plant::Allocators(..) => None,
        };
        self.iter().filter_map(seam).collect()
    }

    /// The seams of a built-in allocator, with those of these faults that apply to it.
    pub fn of_allocator(self, algorithm: Algorithm) -> Seams {
        let mut seams = Seams::default();
        for fault in self.iter() {
            if let Plant::Allocators(algorithms, plant) = fault.plant
                && algorithms.contains(&algorithm)
            {
                plant(&mut seams);
            }
        }
        seams
    }

    /// The features without which one of them cannot fire.
    pub fn needs(self) -> Features {
        self.iter().fold(Features::NONE, |needs, fault| needs | fault.needs)
    }

    /// The built-in allocators in which one of these faults can fire; all three if there is no fault.
    pub fn built_in_allocators(self) -> Vec<String> {
        let names = Algorithm::ALL.iter().map(|row| row.1.to_string());
        names.filter(|name| self.is_empty() || self.iter().any(|it| it.reaches(name))).collect()
    }
}

impl<'a> FromIterator<&'a Fault> for Faults {
    fn from_iter<I: IntoIterator<Item = &'a Fault>>(faults: I) -> Self {
        let position = |fault: &Fault| FAULTS.iter().position(|it| std::ptr::eq(it, fault));
        Self(faults.into_iter().filter_map(position).fold(0, |bits, at| bits | 1 << at))
    }
}

/// What `named` reads back.
impl std::fmt::Display for Faults {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.iter().map(|fault| fault.name).collect();
        f.pad(&if names.is_empty() { "none".into() } else { names.join(", ") })
    }
}
