//! What a dump does not say about its target. `docs/targets.md` describes the file.

use regex_lite::Regex;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;

/// The targets that come with splitcheck: what a triple may begin with, and the file.
pub const TARGETS: [(&[&str], &str); 4] = [
    (&["x86_64", "amd64"], include_str!("targets/x86_64.toml")),
    (&["aarch64", "arm64"], include_str!("targets/aarch64.toml")),
    (&["riscv64"], include_str!("targets/riscv64.toml")),
    (&["arm", "thumb"], include_str!("targets/arm.toml")),
];

/// A regular expression that must match a whole name. White space in it is ignored.
#[derive(Default)]
pub struct Pattern(Option<Regex>);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let regex = Regex::new(&format!("(?x)^(?:{})$", String::deserialize(from)?));
        regex.map(|regex| Self(Some(regex))).map_err(serde::de::Error::custom)
    }
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(name))
    }

    /// The template with the groups of the match in it, if the name matches.
    pub fn rewrite(&self, name: &str, template: &str) -> Option<String> {
        let mut result = String::new();
        self.0.as_ref()?.captures(name)?.expand(template, &mut result);
        Some(result)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The bytes of a register at which a part of it can end, in ascending order.
    pub cuts: Vec<u16>,
    pub banks: BTreeMap<String, Bank>,
    pub registers: Vec<Registers>,
    #[serde(default)]
    pub zero_registers: Pattern,
    #[serde(default)]
    pub constant_registers: Pattern,
    pub classes: Vec<Class>,
    #[serde(default)]
    pub earlier_classes: Vec<String>,
    #[serde(default)]
    pub sub_registers: Vec<SubRegister>,
    /// What may stand beside the register and the slot in a spill or a reload.
    pub spill_operands: Vec<Vec<String>>,
    pub loads: Vec<Sized>,
    pub stores: Vec<Sized>,
    #[serde(default)]
    pub moves: Vec<Sized>,
    #[serde(default)]
    pub constants: Vec<Constant>,
    #[serde(default)]
    pub pure: Pattern,
    #[serde(default)]
    pub commutative: Pattern,
    /// Their two uses change places if the lowest bit of the operand after those flips.
    #[serde(default)]
    pub selects: Pattern,
    #[serde(default)]
    pub indirect_branches: Pattern,
    #[serde(default)]
    pub folding: Folding,
}

/// Registers that overlap no others. Every name is a part of one of them, or several.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bank {
    pub count: u16,
    pub bytes: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registers {
    pub bank: String,
    /// The first is number 0 of the bank.
    #[serde(default)]
    pub names: Vec<String>,
    /// Its first group is the number.
    #[serde(default)]
    pub pattern: Pattern,
    pub bytes: u16,
    #[serde(default)]
    pub offset: u16,
    /// The bytes from one number to the next, if that is not the bank's.
    pub stride: Option<u16>,
    #[serde(default)]
    pub zeroes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    pub names: Pattern,
    pub bank: String,
    /// Of each of its registers, if it is a tuple.
    pub bytes: u16,
    #[serde(default = "one")]
    pub count: u16,
    /// The distance between the numbers of a tuple's registers.
    #[serde(default = "one")]
    pub spacing: u16,
    #[serde(default)]
    pub zeroes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubRegister {
    /// Its first group, if it has one, counts strides.
    pub names: Pattern,
    pub bytes: u16,
    #[serde(default)]
    pub offset: u16,
    pub stride: Option<u16>,
    #[serde(default)]
    pub zeroes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sized {
    pub opcodes: Pattern,
    /// Without it, all of the registers that the instruction names.
    pub bytes: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constant {
    pub opcodes: Pattern,
    /// What lies beyond is zero.
    pub bytes: u16,
    /// Without it, the last operand.
    pub value: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Folding {
    /// How many operands an address has, if other memory than a slot can be folded.
    pub address_operands: Option<usize>,
    /// A letter of the opcode that becomes another.
    pub letters: Option<(char, char)>,
    #[serde(default)]
    pub rules: Vec<Fold>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fold {
    pub from: Pattern,
    pub to: Vec<String>,
    /// A last operand that only the one or the other has.
    pub drops: Option<String>,
    pub adds: Option<String>,
}

fn one() -> u16 {
    1
}

impl Target {
    pub fn for_triple(triple: &str) -> Option<Self> {
        let is_for = |starts: &[&str]| starts.iter().any(|start| triple.starts_with(start));
        let (_, text) = TARGETS.iter().find(|(starts, _)| is_for(starts))?;
        Some(Self::from_toml(text).expect("the targets that we ship are valid"))
    }

    pub fn from_toml(text: &str) -> Result<Self, String> {
        let target: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        let banks = target.registers.iter().map(|it| &it.bank);
        let mut banks = banks.chain(target.classes.iter().map(|it| &it.bank));
        if let Some(bank) = banks.find(|&it| !target.banks.contains_key(it)) {
            return Err(format!("there is no bank `{bank}`"));
        }
        if !target.cuts.is_sorted_by(|a, b| a < b) || target.cuts.first().is_none_or(|&it| it == 0)
        {
            return Err("`cuts` are positive, and ascend".into());
        }
        match target
            .banks
            .iter()
            .find(|(_, bank)| target.lanes(bank.bytes).is_none_or(|it| it == 0))
        {
            Some((name, _)) => {
                Err(format!("the `bytes` of the bank `{name}` are not among the `cuts`"))
            }
            None => Ok(target),
        }
    }

    /// The lanes of a register that lie below this byte, if a part can end there.
    pub fn lanes(&self, bytes: u16) -> Option<u16> {
        if bytes == 0 {
            return Some(0);
        }
        self.cuts.iter().position(|&cut| cut == bytes).map(|position| position as u16 + 1)
    }
}
