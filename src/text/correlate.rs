//! Reads somebody's target code or split program, and lines it up with the source.
//!
//! Functions and blocks are matched by name, and instructions by their order within a block. What
//! comes out is only a claim, which the checker verifies.

use super::TextError;
use super::listing::{FunctionListing, Listing};
use super::parse::{Dialect, Parsed, Syntax, parse};
use crate::code::{Code, Edit, FunctionCode, Overhead, Storage};
use crate::ir::{Block, Func, Function, Inst, Op, Program};
use crate::spelling::unknown;
use crate::target::{Loc, Machine};
use rustc_hash::FxHashMap;

/// Code that was read from text.
pub struct Written {
    pub code: Code,
    pub listing: Listing,
    /// Each function as it was written, in the source's order, with the origins that were matched.
    pub functions: Vec<Function>,
}

/// Reads target code if `storage` is the machine's, and otherwise a split program.
pub fn parse_code(
    text: &str,
    source: &Program,
    machine: &Machine,
    storage: Storage,
) -> Result<Written, TextError> {
    let dialect = if storage == Storage::Machine { Dialect::TargetCode } else { Dialect::Program };
    let Parsed { program: theirs, syntax } = parse(text, machine, dialect)?;
    let source_ids: FxHashMap<String, Func> =
        source.functions().map(|(func, _)| (source.name(func).into(), func)).collect();
    let (mut as_source, mut as_theirs) = (Vec::new(), vec![None; source.functions.len()]);
    for (func, function) in theirs.functions() {
        let name = &function.names.function;
        let Some(&id) = source_ids.get(name) else {
            let message = unknown(
                "function of the source program",
                name,
                source_ids.keys().map(String::as_str),
            );
            return Err(TextError { message, span: syntax[func.index()].inst_spans[0].clone() });
        };
        as_source.push(id);
        as_theirs[id.index()] = Some(func);
    }
    let mut listing = Listing { text: text.into(), functions: Vec::new() };
    let (mut codes, mut functions) = (Vec::new(), Vec::new());
    for (func, function) in source.functions() {
        let Some(their_id) = as_theirs[func.index()] else {
            let end = text.trim_end().len();
            return Err(TextError {
                message: format!("`@{}` is missing", source.name(func)),
                span: end..end,
            });
        };
        let mut written = theirs[their_id].clone();
        for callee in written.insts.iter_mut().filter_map(|inst| inst.op.callee_mut()) {
            *callee = as_source[callee.index()];
        }
        let reader = Reader {
            source: function,
            theirs: &written,
            syntax: &syntax[their_id.index()],
            text,
            machine,
            storage,
        };
        let (matched, spans) = reader.match_to_source()?;
        let (code, listed) = Reader { theirs: &matched, syntax: &spans, ..reader }.translate()?;
        codes.push(code);
        listing.functions.push(listed);
        functions.push(matched);
    }
    Ok(Written { code: Code { functions: codes.into(), storage }, listing, functions })
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    source: &'a Function,
    theirs: &'a Function,
    syntax: &'a Syntax,
    text: &'a str,
    machine: &'a Machine,
    storage: Storage,
}

/// What two instructions must share to be the same one.
fn shape(function: &Function, inst: Inst) -> (Op, usize, usize) {
    let op = match function.op(inst) {
        Op::PinnedCopy => Op::Copy,
        op => op,
    };
    (op, function.defs(inst).len(), function.uses(inst).len())
}

impl Reader<'_> {
    fn error(&self, inst: Inst, message: impl Into<String>) -> TextError {
        TextError { message: message.into(), span: self.syntax.inst_spans[inst.index()].clone() }
    }

    /// The word after the `=` of a statement.
    fn mnemonic(&self, inst: Inst) -> &str {
        let statement = &self.text[self.syntax.inst_spans[inst.index()].clone()];
        statement.split_once('=').and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or("")
    }

    /// Their function again, with origins, and with moves ahead of the entry's label put inside it.
    fn match_to_source(&self) -> Result<(Function, Syntax), TextError> {
        let (source, theirs) = (self.source, self.theirs);
        let labelled: FxHashMap<_, _> =
            source.blocks().map(|block| (source.label(block), block)).collect();
        let entry_label = source.label(Function::ENTRY);
        let second = Block::new(1);
        let merged = !entry_label.is_empty()
            && theirs.op(theirs.terminator(Function::ENTRY)) == Op::Jump
            && theirs.successors(Function::ENTRY) == [second]
            && theirs.label(second) == entry_label
            && theirs.targets.iter().filter(|&&target| target == second).count() == 1;
        let by_shape = source.all_insts().rev().map(|inst| (shape(source, inst), inst)).collect();
        let (mut matched, mut syntax) = (Function::default(), Syntax::default());
        matched.types.clone_from(&theirs.types);
        matched.names.vars.clone_from(&theirs.names.vars);
        let mut expected = Vec::new();
        for block in theirs.blocks() {
            let label = theirs.label(block);
            let origin = match block {
                Function::ENTRY => Some(Function::ENTRY),
                // Nothing can jump to a block without a label.
                _ if label.is_empty() => None,
                _ => labelled.get(&label).copied(),
            };
            if !(merged && block == second) {
                expected.clear();
                expected.extend(origin.iter().flat_map(|&origin| source.insts(origin).rev()));
                expected.retain(|&inst| source.op(inst).must_run());
            }
            let continues = merged && block == Function::ENTRY;
            let is_dead = label.is_empty() && block != Function::ENTRY;
            for inst in
                theirs.insts(block).filter(|&inst| !(continues && inst == theirs.terminator(block)))
            {
                let claim = if is_dead {
                    None
                } else {
                    self.claim(inst, origin.is_some(), &mut expected, &by_shape)?
                };
                let op = claim.map_or(theirs.op(inst), |claim| source.op(claim));
                let (defs, uses) =
                    (theirs.defs(inst).iter().copied(), theirs.uses(inst).iter().copied());
                matched.push(op, defs, uses, theirs.clobbers(inst), claim);
                syntax.inst_spans.push(self.syntax.inst_spans[inst.index()].clone());
                syntax
                    .operand_spans
                    .extend_from_slice(&self.syntax.operand_spans[theirs.operand_ids(inst)]);
            }
            if !continues {
                let targets = theirs
                    .successors(block)
                    .iter()
                    .map(|&target| if merged { target - 1 } else { target });
                matched.end_block(targets, origin, theirs.is_cold(block));
                matched.names.blocks.push(label.into());
            }
        }
        Ok((matched, syntax))
    }

    /// The source instruction that `inst` stands for. `expected` holds the block's rest, next last.
    fn claim(
        &self,
        inst: Inst,
        in_source_block: bool,
        expected: &mut Vec<Inst>,
        by_shape: &FxHashMap<(Op, usize, usize), Inst>,
    ) -> Result<Option<Inst>, TextError> {
        let wanted @ (op, defs, uses) = shape(self.theirs, inst);
        let is_next = expected.last().is_some_and(|&next| shape(self.source, next) == wanted);
        let is_pinned = match self.storage {
            Storage::Machine => self.mnemonic(inst) == "id",
            Storage::Variables => self.theirs.op(inst) == Op::PinnedCopy,
        };
        match op {
            Op::Copy if is_pinned && is_next => Ok(expected.pop()),
            Op::Copy if self.storage == Storage::Machine && is_pinned => {
                Err(self.error(inst, "target code has no copies: write MOV, LD or ST"))
            }
            Op::Copy
                if defs != uses || defs == 0 || (self.storage == Storage::Machine && defs != 1) =>
            {
                Err(self.error(inst, "a move has one source for each destination"))
            }
            Op::Const(_) | Op::Undef if defs != 1 || uses != 0 => {
                Err(self.error(inst, format!("`{}` writes one location and reads none", op.name())))
            }
            Op::Copy | Op::Undef | Op::Const(_) => Ok(None),
            Op::Jump if !in_source_block && defs + uses == 0 => Ok(None),
            _ if is_next => Ok(expected.pop()),
            _ => by_shape.get(&wanted).map(|&claim| Some(claim)).ok_or_else(|| match op {
                Op::Entry => self.error(inst, "the source has another number of parameters"),
                _ => self.error(
                    inst,
                    format!(
                        "this function of the source has no `{}` with such operands",
                        op.name()
                    ),
                ),
            }),
        }
    }

    fn locations(&self) -> Result<Vec<Loc>, TextError> {
        let locate = |(operand, span): (&crate::ir::Operand, &std::ops::Range<usize>)| {
            let name = &self.theirs.names.vars[operand.var.index()];
            match self.storage {
                Storage::Variables => Ok(Loc::slot(operand.var.index())),
                Storage::Machine => self.machine.location(name).ok_or_else(|| TextError {
                    message: unknown(
                        "register or slot",
                        name,
                        self.machine.register_names().chain(["S0"]),
                    ),
                    span: span.clone(),
                }),
            }
        };
        self.theirs.operands.iter().zip(&self.syntax.operand_spans).map(locate).collect()
    }

    fn translate(&self) -> Result<(FunctionCode, FunctionListing), TextError> {
        let (theirs, locations) = (self.theirs, self.locations()?);
        let mut code = FunctionCode::default();
        let mut listed =
            FunctionListing { labels: theirs.names.blocks.clone(), ..FunctionListing::default() };
        // A constant goes straight to a slot only as the source's own instruction, which may allow it.
        let allows_slot = |&inst: &Inst| {
            self.source.defs(inst).iter().any(|def| !def.constraint.needs_register())
        };
        let to_slot: FxHashMap<Op, Inst> = self
            .source
            .all_insts()
            .filter(allows_slot)
            .map(|inst| (self.source.op(inst), inst))
            .collect();
        for block in theirs.blocks() {
            for inst in theirs.insts(block) {
                let placed = &locations[theirs.operand_ids(inst)];
                let (op, mut origin) = (theirs.op(inst), theirs.origin(inst));
                if matches!(op, Op::Const(_))
                    && self.storage == Storage::Machine
                    && placed.iter().all(|loc| loc.is_slot())
                {
                    origin = to_slot.get(&op).copied().filter(|_| placed.len() == 1);
                }
                match (op, origin, placed) {
                    (Op::Copy, _, &[to, from]) if self.storage == Storage::Machine => {
                        let (stated, actual) =
                            (self.mnemonic(inst), Overhead::of(Edit::Move { to, from }).mnemonic());
                        if stated != actual && !(to.is_slot() && from.is_slot()) {
                            return Err(self.error(inst, format!("a move between these locations is `{actual}`; the destination stands left of `=`")));
                        }
                        code.push(op, None, placed, theirs.var_count());
                    }
                    _ => code.push(op, origin, placed, theirs.var_count()),
                }
                listed.steps.resize(code.steps.len(), self.syntax.inst_spans[inst.index()].clone());
            }
            listed
                .block_ends
                .push(self.syntax.inst_spans[theirs.terminator(block).index()].clone());
            code.end_block(
                theirs.block_origin(block),
                theirs.successors(block).iter().map(|target| target.raw()),
            );
        }
        match self.storage {
            Storage::Machine => code.size_slots(self.source, self.machine),
            Storage::Variables => listed.variables.clone_from(&theirs.names.vars),
        }
        Ok((code, listed))
    }
}
