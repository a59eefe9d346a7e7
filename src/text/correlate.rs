//! Reads somebody's target code or split program, and lines it up with the source.
//!
//! Functions and blocks are matched by name, and instructions by their order within a block. What
//! comes out is only a claim, which the checker verifies.

use super::SourceMap;
use super::constants::{Constants, RELOAD, has_attributes};
use super::error::TextError;
use super::lex::{Kind, Tokens};
use super::listing::{FunctionListing, Listing};
use super::parse::{Dialect, NO_COPIES, Parsed, Syntax, parse};
use crate::code::{Code, Edit, FunctionCode, Overhead, Storage};
use crate::ir::{Block, Func, Function, Inst, Op, Operand, Program, Reach, Type};
use crate::spelling::unknown;
use crate::target::{Loc, Machine};
use rustc_hash::FxHashMap;

/// Code that was read from text.
pub struct Written {
    pub code: Code,
    pub listing: Listing,
    /// Each function as it was written, in the source's order, with the origins that were matched.
    pub functions: Vec<Function>,
    /// Where the instructions of `functions` stand.
    pub(super) places: SourceMap,
}

#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    #[error(transparent)]
    Unreadable(#[from] TextError),
    /// It runs something that the source does not have, so there is nothing to line it up with.
    #[error(transparent)]
    Foreign(TextError),
}

/// Reads target code if `storage` is the machine's, and otherwise a split program.
pub fn parse_code(
    text: &str,
    source: &Program,
    machine: &Machine,
    storage: Storage,
) -> Result<Written, CodeError> {
    let dialect = if storage == Storage::Machine { Dialect::TargetCode } else { Dialect::Program };
    let Parsed { program: theirs, syntax, .. } = parse(text, machine, dialect)?;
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
            return Err(
                TextError { message, span: syntax[func.index()].inst_spans[0].clone() }.into()
            );
        };
        as_source.push(id);
        as_theirs[id.index()] = Some(func);
    }
    let mut listing = Listing { text: text.into(), functions: Vec::new() };
    let (mut codes, mut functions, mut places) = (Vec::new(), Vec::new(), SourceMap::default());
    for (func, function) in source.functions() {
        let Some(their_id) = as_theirs[func.index()] else {
            let end = text.trim_end().len();
            return Err(TextError {
                message: format!("`@{}` is missing", source.name(func)),
                span: end..end,
            }
            .into());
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
        places.spans.push(spans.inst_spans);
    }
    Ok(Written { code: Code { functions: codes.into(), storage }, listing, functions, places })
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
        let Ok(mut tokens) = Tokens::new(statement) else { return "" };
        while tokens.take().is_ok_and(|token| token.kind != Kind::End && token.text != "=") {}
        tokens.next.text
    }

    /// Whether a statement of target code runs a `const` of the source.
    fn is_source_const(&self, inst: Inst) -> bool {
        matches!(shape(self.theirs, inst), (Op::Const(_), 1, 0)) && self.mnemonic(inst) != RELOAD
    }

    /// Their blocks from the first to the one with the entry's label, if only jumps lead there.
    fn lead_in(&self) -> Vec<Block> {
        let (theirs, label) = (self.theirs, self.source.label(Function::ENTRY));
        let mut entries = vec![0; theirs.block_count()];
        theirs.targets.iter().for_each(|target| entries[target.index()] += 1);
        let mut chain = vec![Function::ENTRY];
        while let Some(&last) =
            chain.last().filter(|&&last| !label.is_empty() && theirs.label(last) != label)
        {
            let jump = theirs.terminator(last);
            match theirs.successors(last) {
                &[next]
                    if shape(theirs, jump) == (Op::Jump, 0, 0) && entries[next.index()] == 1 =>
                {
                    chain.push(next)
                }
                _ => return vec![Function::ENTRY],
            }
        }
        chain
    }

    /// For each variable of a split, whether only `undef` writes it, which then does nothing.
    fn only_declared(&self) -> Vec<bool> {
        let theirs = self.theirs;
        let mut is_only_declared = vec![self.storage == Storage::Variables; theirs.var_count()];
        for inst in theirs.all_insts().filter(|&inst| theirs.op(inst) != Op::Undef) {
            theirs.defs(inst).iter().for_each(|def| is_only_declared[def.var.index()] = false);
        }
        is_only_declared
    }

    /// Their function again, with origins, and with moves ahead of the entry's label put inside it.
    fn match_to_source(&self) -> Result<(Function, Syntax), CodeError> {
        let (source, theirs, lead_in, reach) =
            (self.source, self.theirs, self.lead_in(), Reach::of(self.theirs));
        let labelled: FxHashMap<_, _> =
            source.blocks().map(|block| (source.label(block), block)).collect();
        let mut ids = vec![None; theirs.block_count()];
        lead_in.iter().for_each(|block| ids[block.index()] = Some(Function::ENTRY));
        let others: Vec<Block> =
            theirs.blocks().filter(|block| ids[block.index()].is_none()).collect();
        (1..).zip(&others).for_each(|(id, block)| ids[block.index()] = Some(Block::new(id)));
        let by_shape = source.all_insts().rev().map(|inst| (shape(source, inst), inst)).collect();
        let (mut matched, mut syntax) = (Function::default(), Syntax::default());
        let is_only_declared = self.only_declared();
        matched.types.clone_from(&theirs.types);
        matched.names.vars.clone_from(&theirs.names.vars);
        for parts in [&lead_in[..]].into_iter().chain(others.chunks(1)) {
            let block = parts[parts.len() - 1];
            let (label, is_judged) = (theirs.label(block), reach.has(block));
            let origin = match parts[0] {
                Function::ENTRY => Some(Function::ENTRY),
                _ => labelled.get(&label).copied().filter(|_| !label.is_empty()),
            };
            let insts = origin.iter().flat_map(|&origin| source.insts(origin).rev());
            let mut expected = insts.filter(|&inst| source.op(inst).must_run()).collect();
            let is_kept = |&inst: &Inst| match theirs.op(inst) {
                Op::Undef => !is_only_declared[theirs.defs(inst)[0].var.index()],
                op => !op.is_terminator() || inst == theirs.terminator(block),
            };
            for inst in parts.iter().flat_map(|&part| theirs.insts(part)).filter(is_kept) {
                let claim = is_judged
                    .then(|| self.claim(inst, origin.is_some(), &mut expected, &by_shape))
                    .transpose()?
                    .flatten();
                let op = match (claim, theirs.op(inst)) {
                    (Some(claim), _) => source.op(claim),
                    (None, Op::PinnedCopy) if is_judged => Op::Copy,
                    (None, Op::Copy) if !is_judged => Op::Nop,
                    (None, op) => op,
                };
                let (defs, uses) =
                    (theirs.defs(inst).iter().copied(), theirs.uses(inst).iter().copied());
                matched.push(op, defs, uses, theirs.clobbers(inst), claim);
                syntax.inst_spans.push(self.syntax.inst_spans[inst.index()].clone());
                syntax
                    .operand_spans
                    .extend_from_slice(&self.syntax.operand_spans[theirs.operand_ids(inst)]);
                syntax.stated_types.extend(&self.syntax.stated_types[theirs.operand_ids(inst)]);
            }
            let targets = theirs.successors(block).iter().filter_map(|target| ids[target.index()]);
            matched.end_block(targets, origin, theirs.is_cold(block));
            matched.names.blocks.push(label.into());
        }
        Ok((matched, syntax))
    }

    /// Types and attributes may be left out, but those that are written must be the source's.
    fn compare_details(&self, inst: Inst, origin: Inst) -> Result<(), CodeError> {
        let (source, theirs) = (self.source, self.theirs);
        let mut types =
            self.syntax.stated_types[theirs.def_ids(inst)].iter().zip(source.defs(origin));
        let mut pairs = theirs.operands(inst).iter().zip(source.operands(origin));
        let differing =
            if types.any(|(stated, def)| stated.is_some_and(|ty| ty != source.type_of(def.var))) {
                "types"
            } else if has_attributes(theirs, inst)
                && (theirs.clobbers(inst) != source.clobbers(origin)
                    || pairs.any(|(a, b)| (a.constraint, a.time) != (b.constraint, b.time)))
            {
                "attributes"
            } else {
                return Ok(());
            };
        Err(CodeError::Foreign(self.error(inst, format!("the source has other {differing} here"))))
    }

    /// The source instruction that `inst` stands for. `expected` holds the block's rest, next last.
    fn claim(
        &self,
        inst: Inst,
        in_source_block: bool,
        expected: &mut Vec<Inst>,
        by_shape: &FxHashMap<(Op, usize, usize), Inst>,
    ) -> Result<Option<Inst>, CodeError> {
        let wanted @ (op, defs, uses) = shape(self.theirs, inst);
        let (is_code, refuse) = (self.storage == Storage::Machine, |message: &str| {
            Err(self.error(inst, message).into())
        });
        let is_pinned = if is_code {
            self.mnemonic(inst) == "id"
        } else {
            self.theirs.op(inst) == Op::PinnedCopy
        };
        let is_next = expected.last().is_some_and(|&next| shape(self.source, next) == wanted);
        match op {
            _ if is_code && has_attributes(self.theirs, inst) && !self.is_source_const(inst) => {
                refuse("target code has no attributes or clobbers: it has the source's")
            }
            Op::Copy if is_code && is_pinned && !is_next => refuse(NO_COPIES),
            _ if is_next && (op != Op::Copy || is_pinned) => {
                let origin = expected.pop();
                origin.map_or(Ok(()), |origin| self.compare_details(inst, origin)).map(|()| origin)
            }
            Op::Copy if defs != uses || defs == 0 || (is_code && defs != 1) => {
                refuse("a move has one source for each destination")
            }
            Op::Const(_) | Op::Undef if defs != 1 || uses != 0 => {
                refuse(&format!("`{}` writes one location and reads none", op.name()))
            }
            Op::Copy | Op::Undef | Op::Const(_) => Ok(None),
            Op::Jump if !in_source_block && defs + uses == 0 => Ok(None),
            Op::Entry => refuse("the source has another number of parameters"),
            _ => by_shape.get(&wanted).map(|&claim| Some(claim)).ok_or_else(|| {
                let message = format!(
                    "this function of the source has no `{}` with such operands",
                    op.name()
                );
                CodeError::Foreign(self.error(inst, message))
            }),
        }
    }

    fn locations(&self) -> Result<Vec<Loc>, TextError> {
        let locate = |(operand, span): (&Operand, &std::ops::Range<usize>)| {
            let name = &self.theirs.names.vars[operand.var.index()];
            match self.storage {
                Storage::Variables => Ok(Loc::slot(operand.var.index())),
                Storage::Machine => {
                    let known = self.machine.register_names().chain(["S0"]);
                    let message = match self.machine.location(name) {
                        Some(loc) if loc < Loc::slot(Loc::SLOT_LIMIT) => return Ok(loc),
                        Some(_) => format!("slot numbers stay below {}", Loc::SLOT_LIMIT),
                        None => unknown("register or slot", name, known),
                    };
                    Err(TextError { message, span: span.clone() })
                }
            }
        };
        self.theirs.operands.iter().zip(&self.syntax.operand_spans).map(locate).collect()
    }

    fn translate(&self) -> Result<(FunctionCode, FunctionListing), TextError> {
        let (theirs, locations) = (self.theirs, self.locations()?);
        let mut code = FunctionCode::default();
        let mut listed =
            FunctionListing { labels: theirs.names.blocks.clone(), ..FunctionListing::default() };
        let mut constants =
            (self.storage == Storage::Machine).then(|| Constants::of(self.source, self.machine));
        for block in theirs.blocks() {
            let mut claims = theirs.insts(block).filter_map(|inst| theirs.origin(inst)).peekable();
            for inst in theirs.insts(block) {
                let placed = &locations[theirs.operand_ids(inst)];
                let (op, mut origin) = (theirs.op(inst), theirs.origin(inst));
                claims.next_if(|_| origin.is_some());
                if let (Op::Const(bits), Some(constants)) = (op, &mut constants)
                    && self.is_source_const(inst)
                {
                    let ty =
                        self.syntax.stated_types[theirs.def_ids(inst).start].unwrap_or(Type::INT);
                    let claim = constants.claim((bits, ty), (theirs, inst), claims.peek().copied());
                    origin = claim.map_err(|message| self.error(inst, message))?;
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
