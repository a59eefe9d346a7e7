//! Reads the MIR that `llc` prints for one function, as an allocation.
//!
//! An allocation cannot say that instructions were dropped or reordered, so that is checked here.

use super::registers::{BANKS, Physical};
use super::write::{Key, Place, UNDEF_SLOT, has_marker};
use crate::allocate::{AllocError, Allocation, Input};
use crate::code::Edit;
use crate::ir::{Block, Inst, Op};
use crate::target::Loc;

type Outcome<T = ()> = Result<T, &'static str>;

/// `body` is the text of the function's `body` key.
pub fn read(
    input: Input,
    key: &Key,
    body: &str,
    output: &mut Allocation,
) -> Result<(), AllocError> {
    let cells = input.machine.classes().iter().map(|class| class.slot_cells).max().unwrap_or(1);
    let mut reader = Reader { input, key, output, cells: cells.into(), edits: Vec::new() };
    let function = input.function;
    for inst in function.all_insts().filter(|&inst| function.op(inst) == Op::Undef) {
        for def in 0..function.defs(inst).len() {
            reader.output.place(inst, def, reader.slot(UNDEF_SLOT));
        }
    }
    let mut lines = body.lines().map(str::trim).filter(|line| {
        !(line.is_empty() || line.starts_with("successors:") || line.starts_with("liveins:"))
    });
    let mut last = "";
    let mut next_line =
        || lines.next().inspect(|line| last = line).ok_or("the function ends early");
    let outcome = function.blocks().try_for_each(|block| reader.block(block, &mut next_line));
    let outcome =
        outcome.and_then(|()| next_line().map_or(Ok(()), |_| Err("the function goes on")));
    outcome
        .map_err(|problem| AllocError::Gibberish(format!("{problem} in llc's answer, at `{last}`")))
}

/// One MIR instruction.
struct Line<'a> {
    text: &'a str,
    opcode: &'a str,
    operands: &'a str,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        // Only flags, which are in lower case, and defs come before the opcode.
        let from_opcode = &text[text.find(|it: char| it.is_ascii_uppercase()).unwrap_or(0)..];
        let (opcode, operands) = from_opcode.split_once(' ').unwrap_or((from_opcode, ""));
        Self { text, opcode, operands }
    }

    fn number_after(&self, prefix: &str) -> Outcome<usize> {
        let rest = self.operands.split_once(prefix).map_or("", |(_, rest)| rest);
        let digits = rest.split(|it: char| !it.is_ascii_digit()).next();
        digits.and_then(|digits| digits.parse().ok()).ok_or("a number is missing")
    }
}

struct Reader<'a> {
    input: Input<'a>,
    key: &'a Key,
    output: &'a mut Allocation,
    /// Every stack object gets the room of the widest value, since LLVM mixes classes in them.
    cells: usize,
    /// Those since the last marker.
    edits: Vec<Edit>,
}

impl Reader<'_> {
    fn slot(&self, object: usize) -> Loc {
        Loc::slot(object.saturating_mul(self.cells))
    }

    fn registers(&self, text: &str) -> impl Iterator<Item = Outcome<Loc>> {
        let physical = text.split('$').skip(1).filter_map(Physical::parse);
        physical.map(|it| {
            self.key.stand_ins.meaning(it).map(Loc::from).ok_or("a reserved register is used")
        })
    }

    fn register(&self, line: &Line, position: usize) -> Outcome<Loc> {
        self.registers(line.text).nth(position).ok_or("a register is missing")?
    }

    fn block<'t>(
        &mut self,
        block: Block,
        next_line: &mut impl FnMut() -> Outcome<&'t str>,
    ) -> Outcome {
        let (input, function) = (self.input, self.input.function);
        let label = next_line()?.strip_prefix("bb.").and_then(|rest| rest.split([':', ' ']).next());
        if label.and_then(|number| number.parse().ok()) != Some(block.index()) {
            return Err("a block is out of place");
        }
        let mut expected = function.insts(block).filter(|&inst| has_marker(input, inst));
        loop {
            let line = Line::new(next_line()?);
            let operands = match line.opcode {
                "INLINEASM" => line.operands,
                "PseudoCALL" => line.operands.split_once(')').map_or("", |(_mask, rest)| rest),
                "PseudoBRIND" => line.operands.split_once(',').map_or("", |(_target, rest)| rest),
                _ => {
                    let edit = self.edit(&line)?;
                    self.edits.extend(edit);
                    continue;
                }
            };
            match (line.opcode == "PseudoBRIND", expected.next()) {
                (false, Some(inst)) if line.number_after("&i")? == inst.index() => {
                    self.marker(inst, operands)?
                }
                (true, Some(inst)) if inst == function.terminator(block) => {
                    return self.marker(inst, operands);
                }
                (true, None) => break,
                _ => return Err("an instruction is out of place"),
            }
        }
        for successor in 0..function.successors(block).len() {
            self.edits.iter().for_each(|&edit| self.output.edit_on_edge(block, successor, edit));
        }
        self.edits.clear();
        Ok(())
    }

    fn marker(&mut self, inst: Inst, operands: &str) -> Outcome {
        let registers: Vec<Outcome<Loc>> = self.registers(operands).collect();
        for (operand, place) in
            self.key.places[self.input.function.operand_ids(inst)].iter().enumerate()
        {
            let loc = match *place {
                Some(Place::Mentioned(at)) => *registers.get(at).ok_or("a register is missing")?,
                Some(Place::Slot(object)) => Ok(self.slot(object)),
                None => continue,
            };
            self.output.place(inst, operand, loc?);
        }
        self.edits.drain(..).for_each(|edit| self.output.edit_before(inst, edit));
        Ok(())
    }

    fn edit(&self, line: &Line) -> Outcome<Option<Edit>> {
        let slot = || line.number_after("%stack.").map(|object| self.slot(object));
        let first = || self.register(line, 0);
        Ok(Some(match line.opcode {
            "KILL" | "IMPLICIT_DEF" | "ANNOTATION_LABEL" => return Ok(None),
            // Newer versions send a result that nothing reads to the zero register.
            _ if line.text.starts_with("dead $x0 = ") => return Ok(None),
            "COPY" => Edit::Move { to: first()?, from: self.register(line, 1)? },
            "LUI" => Edit::Const { to: first()?, bits: self.constant(line.number_after("")?)? },
            load if BANKS.iter().any(|bank| bank.load == load) => {
                Edit::Move { to: first()?, from: slot()? }
            }
            store if BANKS.iter().any(|bank| bank.store == store) => {
                Edit::Move { to: slot()?, from: first()? }
            }
            _ => return Err("there is an unknown instruction"),
        }))
    }

    fn constant(&self, inst: usize) -> Outcome<u64> {
        match self.input.function.insts.get(inst).map(|data| data.op) {
            Some(Op::Const(bits)) => Ok(bits),
            _ => Err("there is an unknown constant"),
        }
    }
}
