//! Machines as TOML: the presets, users' files and the copy inside a fixture.

use super::{Class, KINDS, Loc, Machine, Reg, RegSet, numbered};
use crate::spelling::unknown;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Name, description and text of each preset.
pub(crate) const PRESETS: [(&str, &str, &str); 4] = [
    ("r4", "four registers and nothing else; a call preserves R1", include_str!("presets/r4.toml")),
    (
        "x86-64",
        "shaped like System V x86-64: 14 integer and 16 two-cell vector registers",
        include_str!("presets/x86-64.toml"),
    ),
    (
        "aarch64",
        "shaped like AArch64: 26 integer and 31 two-cell vector registers, and a scratch for each",
        include_str!("presets/aarch64.toml"),
    ),
    (
        "riscv64",
        "shaped like RV64G: 26 integer and 32 float registers",
        include_str!("presets/riscv64.toml"),
    ),
];

/// Why a machine file was refused.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct MachineError {
    /// What is wrong.
    pub message: String,
    /// The bytes of the file to blame, where they are known.
    pub span: Option<Range<usize>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MachineFile {
    /// The format's version; a file without one is version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    pub class: Vec<ClassFile>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClassFile {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<String>,
    pub registers: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scratch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot_cells: Option<u8>,
    #[serde(default)]
    pub arguments: Vec<String>,
    pub result: String,
    #[serde(default)]
    pub preserved: Vec<String>,
}

/// A complaint, and the word of the file that it is about.
type Refusal = (String, String);

impl From<Machine> for MachineFile {
    fn from(machine: Machine) -> Self {
        machine.to_file()
    }
}

impl TryFrom<MachineFile> for Machine {
    type Error = MachineError;

    fn try_from(file: MachineFile) -> Result<Self, MachineError> {
        Self::from_file(&file)
    }
}

impl Machine {
    /// One of `r4`, `x86-64`, `aarch64` and `riscv64`.
    pub fn preset(name: &str) -> Option<Self> {
        let (.., text) = PRESETS.iter().find(|preset| preset.0 == name)?;
        Some(Self::from_toml(text).expect("the presets are valid"))
    }

    /// Reads a machine file.
    ///
    /// ```
    /// let text = "[[class]]\nregisters = ['a', 'b']\nresult = 'a'";
    /// assert_eq!(splitcheck::target::Machine::from_toml(text)?.register_count(), 2);
    /// # Ok::<(), splitcheck::target::MachineError>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self, MachineError> {
        let file: MachineFile = toml::from_str(text).map_err(|error| MachineError {
            message: error.message().into(),
            span: error.span(),
        })?;
        Self::build(&file).map_err(|(message, word)| {
            let spellings = [format!("\"{word}\""), format!("'{word}'"), word];
            let found = spellings.iter().find_map(|word| Some((text.rfind(word)?, word.len())));
            MachineError { message, span: found.map(|(start, len)| start..start + len) }
        })
    }

    pub(crate) fn from_file(file: &MachineFile) -> Result<Self, MachineError> {
        Self::build(file).map_err(|(message, _)| MachineError { message, span: None })
    }

    fn build(file: &MachineFile) -> Result<Self, Refusal> {
        if let Some(version) = file.version.filter(|&version| version != 1) {
            let message = format!("this is machine format {version}; this release reads format 1");
            return Err((message, "version".into()));
        }
        if file.class.is_empty() {
            return Err(("a machine needs at least one `[[class]]`".into(), "class".into()));
        }
        let mut machine = Machine {
            classes: Vec::new(),
            register_names: Vec::new(),
            class_of_kind: [0; KINDS.len()],
            scratch: RegSet::EMPTY,
            call_destroys: RegSet::EMPTY,
            classes_in: [0; _],
        };
        for class in &file.class {
            machine.claim_types(class)?;
            machine.add_class(class)?;
        }
        Ok(machine)
    }

    fn claim_types(&mut self, class: &ClassFile) -> Result<(), Refusal> {
        let index = self.classes.len() as u8;
        if index > 0 && class.types.is_empty() {
            let message = "a class after the first needs `types`, such as `types = [\"float\"]`";
            return Err((message.into(), class.result.clone()));
        }
        for name in &class.types {
            let refuse = |message| Err((message, name.clone()));
            match KINDS.iter().position(|kind| kind == name) {
                None => return refuse(unknown("type", name, KINDS)),
                Some(0 | 1) if index > 0 => {
                    return refuse(format!("`{name}` belongs to the first class"));
                }
                Some(kind) if self.class_of_kind[kind] != 0 => {
                    return refuse(format!("`{name}` is given to a class twice"));
                }
                Some(kind) => self.class_of_kind[kind] = index,
            }
        }
        Ok(())
    }

    fn add_register(&mut self, name: &str) -> Result<Reg, Refusal> {
        let index = self.register_names.len();
        let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let is_keyword = ["any", "stack", "reg", "limit", "tie", "early", "late"].contains(&name);
        let problem = if index == Reg::LIMIT {
            format!("a machine has at most {} registers", Reg::LIMIT)
        } else if !is_word || is_keyword || numbered(name, 'S').is_some() {
            format!(
                "`{name}` cannot name a register: use a word that is not a slot or an attribute"
            )
        } else if self.register_names().any(|known| known == name) {
            format!("there are two registers called `{name}`")
        } else {
            self.register_names.push(name.into());
            return Ok(Reg::new(index));
        };
        Err((problem, name.into()))
    }

    fn add_class(&mut self, file: &ClassFile) -> Result<(), Refusal> {
        if file.registers.len() < 2 {
            return Err(("a class needs at least 2 registers".into(), "registers".into()));
        }
        let slot_cells = file.slot_cells.unwrap_or(1);
        if !(1..=2).contains(&slot_cells) {
            return Err(("`slot_cells` is 1 or 2".into(), "slot_cells".into()));
        }
        let first = self.register_names.len();
        let registers: RegSet =
            file.registers.iter().map(|name| self.add_register(name)).collect::<Result<_, _>>()?;
        let scratch = file.scratch.as_ref().map(|name| self.add_register(name)).transpose()?;
        let find = |name: &String| match file.registers.iter().position(|known| known == name) {
            Some(position) => Ok(Reg::new(first + position)),
            None => {
                let known = file.registers.iter().map(String::as_str);
                Err((unknown("register of this class", name, known), name.clone()))
            }
        };
        let arguments: Vec<Reg> = file.arguments.iter().map(find).collect::<Result<_, _>>()?;
        if arguments.iter().copied().collect::<RegSet>().len() < arguments.len() {
            return Err(("`arguments` names a register twice".into(), "arguments".into()));
        }
        let preserved: RegSet = file.preserved.iter().map(find).collect::<Result<_, _>>()?;
        let result = find(&file.result)?;
        if preserved.contains(result) {
            let message =
                format!("`{}` holds the result, so a call cannot preserve it", file.result);
            return Err((message, file.result.clone()));
        }
        let class = Class { registers, scratch, slot_cells, arguments, result, preserved };
        self.scratch |= class.movable() - registers;
        self.call_destroys |= registers - preserved;
        for loc in
            class.movable().iter().map(Loc::from).chain([Loc::slot(0).with_cells(slot_cells)])
        {
            self.classes_in[loc.key()] |= 1 << self.classes.len();
        }
        self.classes.push(class);
        Ok(())
    }

    pub(crate) fn to_file(&self) -> MachineFile {
        let name = |reg: Reg| self.loc_name(reg);
        let class = |(index, class): (usize, &Class)| ClassFile {
            types: (KINDS.iter().zip(self.class_of_kind))
                .filter(|&(_, owner)| index > 0 && usize::from(owner) == index)
                .map(|(kind, _)| kind.to_string())
                .collect(),
            registers: class.registers.iter().map(name).collect(),
            scratch: class.scratch.map(name),
            slot_cells: (class.slot_cells != 1).then_some(class.slot_cells),
            arguments: class.arguments.iter().copied().map(name).collect(),
            result: name(class.result),
            preserved: class.preserved.iter().map(name).collect(),
        };
        MachineFile { version: None, class: self.classes.iter().enumerate().map(class).collect() }
    }

    /// What `from_toml` reads back.
    pub(crate) fn to_toml(&self) -> String {
        toml::to_string(&self.to_file())
            .expect("a machine file holds only tables, words and numbers")
    }

    /// The name of the preset that this machine equals.
    pub(crate) fn preset_name(&self) -> Option<&'static str> {
        PRESETS.iter().map(|preset| preset.0).find(|name| Self::preset(name).as_ref() == Some(self))
    }
}
