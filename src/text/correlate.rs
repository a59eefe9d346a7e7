//! Reads somebody's target code or split program, and lines it up with the source.
//!
//! Functions are matched by name. What comes out is only a claim, which the judges verify.

use super::SourceMap;
use super::align::{Item, Piece, align};
use super::claims::Claims;
use super::constants::Constants;
use super::error::{CodeError, TextError};
use super::listing::{FunctionListing, Listing};
use super::parse::{Dialect, Parsed, Syntax, parse};
use super::transcript::Transcript;
use crate::code::{Code, Edit, FunctionCode, Overhead, Storage};
use crate::ir::{Block, Func, Function, Inst, Op, Operand, Program, Reach, Type};
use crate::spelling::unknown;
use crate::target::{Loc, Machine, RegSet};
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
        let syntax = &syntax[their_id.index()];
        if storage == Storage::Machine {
            // Target code spells its moves otherwise, so an `id` is an instruction.
            let transcript = Transcript { theirs: &theirs[their_id], syntax, text, storage };
            let is_id = |&inst: &Inst| {
                transcript.theirs.op(inst) == Op::Copy && transcript.mnemonic(inst) == "id"
            };
            for inst in transcript.theirs.all_insts().filter(is_id) {
                written.insts[inst.index()].op = Op::PinnedCopy;
            }
        }
        let transcript = Transcript { theirs: &written, syntax, text, storage };
        let claims = Claims::of(transcript, function, machine)?;
        let (matched, spans, restored) = assemble(transcript, function, &align(&claims)?);
        let transcript = Transcript { theirs: &matched, syntax: &spans, ..transcript };
        let (mut code, listed) = translate(transcript, &restored, function, machine)?;
        code.dead = claims.dead.in_source;
        codes.push(code);
        listing.functions.push(listed);
        functions.push(matched);
        places.spans.push(spans.inst_spans);
    }
    Ok(Written { code: Code { functions: codes.into(), storage }, listing, functions, places })
}

/// Their function again, with a block for each piece, and with origins. Its restored jumps come last.
fn assemble(
    written: Transcript,
    source: &Function,
    pieces: &[Piece],
) -> (Function, Syntax, Vec<Inst>) {
    let (theirs, reach) = (written.theirs, Reach::of(written.theirs));
    let (mut matched, mut syntax, mut restored) =
        (Function::default(), Syntax::default(), Vec::new());
    matched.types.clone_from(&theirs.types);
    matched.names.vars.clone_from(&theirs.names.vars);
    for piece in pieces {
        let block = theirs.block_of(piece.start);
        let is_judged = reach.has(block);
        for &item in &piece.items {
            let (inst, claim) = match item {
                Item::Written(inst, claim) => (inst, claim),
                Item::Restored { jump, near } => {
                    restored.push(Inst::new(matched.inst_count()));
                    matched.push(Op::Jump, [], [], RegSet::EMPTY, Some(jump));
                    syntax.inst_spans.push(written.syntax.inst_spans[near.index()].clone());
                    continue;
                }
            };
            let op = match (claim, theirs.op(inst)) {
                (Some(claim), _) => source.op(claim),
                (None, Op::PinnedCopy) if is_judged => Op::Copy,
                (None, Op::Copy) if !is_judged => Op::Nop,
                (None, op) => op,
            };
            let (defs, uses) =
                (theirs.defs(inst).iter().copied(), theirs.uses(inst).iter().copied());
            matched.push(op, defs, uses, theirs.clobbers(inst), claim);
            let operands = theirs.operand_ids(inst);
            syntax.inst_spans.push(written.syntax.inst_spans[inst.index()].clone());
            syntax.operand_spans.extend_from_slice(&written.syntax.operand_spans[operands.clone()]);
            syntax.stated_types.extend(&written.syntax.stated_types[operands]);
        }
        let targets = piece.successors.iter().map(|&next| Block::new(next));
        matched.end_block(targets, piece.origin, theirs.is_cold(block));
        let label = piece.origin.map_or(theirs.label(block), |origin| source.label(origin));
        matched.names.blocks.push(label.into());
    }
    (matched, syntax, restored)
}

fn locations(written: Transcript, machine: &Machine) -> Result<Vec<Loc>, TextError> {
    let locate = |(operand, span): (&Operand, &std::ops::Range<usize>)| {
        let name = &written.theirs.names.vars[operand.var.index()];
        match written.storage {
            Storage::Variables => Ok(Loc::slot(operand.var.index())),
            Storage::Machine => {
                let known = machine.register_names().chain(["S0"]);
                let message = match machine.location(name) {
                    Some(loc) if loc < Loc::slot(Loc::SLOT_LIMIT) => return Ok(loc),
                    Some(_) => format!("slot numbers stay below {}", Loc::SLOT_LIMIT),
                    None => unknown("register or slot", name, known),
                };
                Err(TextError { message, span: span.clone() })
            }
        }
    };
    written.theirs.operands.iter().zip(&written.syntax.operand_spans).map(locate).collect()
}

fn translate(
    written: Transcript,
    restored: &[Inst],
    source: &Function,
    machine: &Machine,
) -> Result<(FunctionCode, FunctionListing), TextError> {
    let (theirs, locations) = (written.theirs, locations(written, machine)?);
    let mut code = FunctionCode::default();
    let mut listed =
        FunctionListing { labels: theirs.names.blocks.clone(), ..FunctionListing::default() };
    let mut constants =
        (written.storage == Storage::Machine).then(|| Constants::of(source, machine));
    for block in theirs.blocks() {
        let mut claims = theirs.insts(block).filter_map(|inst| theirs.origin(inst)).peekable();
        for inst in theirs.insts(block) {
            let placed = &locations[theirs.operand_ids(inst)];
            let (op, mut origin) = (theirs.op(inst), theirs.origin(inst));
            claims.next_if(|_| origin.is_some());
            if restored.binary_search(&inst).is_ok() {
                code.absent_jumps.insert(code.steps.len());
            }
            if let (Op::Const(bits), Some(constants)) = (op, &mut constants)
                && written.is_source_const(inst)
            {
                let ty =
                    written.syntax.stated_types[theirs.def_ids(inst).start].unwrap_or(Type::INT);
                let claim = constants.claim((bits, ty), (theirs, inst), claims.peek().copied());
                origin = claim.map_err(|message| written.error(inst, message))?;
            }
            match (op, origin, placed) {
                (Op::Copy, _, &[to, from]) if written.storage == Storage::Machine => {
                    let (stated, actual) =
                        (written.mnemonic(inst), Overhead::of(Edit::Move { to, from }).mnemonic());
                    if stated != actual && !(to.is_slot() && from.is_slot()) {
                        return Err(written.error(inst, format!("a move between these locations is `{actual}`; the destination stands left of `=`")));
                    }
                    code.push(op, None, placed, theirs.var_count());
                }
                _ => code.push(op, origin, placed, theirs.var_count()),
            }
            listed.steps.resize(code.steps.len(), written.syntax.inst_spans[inst.index()].clone());
        }
        listed.block_ends.push(written.syntax.inst_spans[theirs.terminator(block).index()].clone());
        code.end_block(
            theirs.block_origin(block),
            theirs.successors(block).iter().map(|target| target.raw()),
        );
    }
    match written.storage {
        Storage::Machine => code.size_slots(source, machine),
        Storage::Variables => listed.variables.clone_from(&theirs.names.vars),
    }
    Ok((code, listed))
}
