//! Somebody's code for one function, with the text that it was read from.

use super::constants::RELOAD;
use super::error::TextError;
use super::lex::{Kind, Tokens};
use super::parse::Syntax;
use crate::code::Storage;
use crate::ir::{Function, Inst, Op};

pub type Shape = (Op, usize, usize);

/// What two instructions must share to be the same one.
pub fn shape(function: &Function, inst: Inst) -> Shape {
    (function.op(inst), function.defs(inst).len(), function.uses(inst).len())
}

/// One function as somebody wrote it.
#[derive(Clone, Copy)]
pub struct Transcript<'a> {
    pub theirs: &'a Function,
    pub syntax: &'a Syntax,
    pub text: &'a str,
    pub storage: Storage,
}

impl Transcript<'_> {
    pub fn error(&self, inst: Inst, message: impl Into<String>) -> TextError {
        TextError { message: message.into(), span: self.syntax.inst_spans[inst.index()].clone() }
    }

    /// The word after the `=` of a statement.
    pub fn mnemonic(&self, inst: Inst) -> &str {
        let statement = &self.text[self.syntax.inst_spans[inst.index()].clone()];
        let Ok(mut tokens) = Tokens::new(statement) else { return "" };
        while tokens.take().is_ok_and(|token| token.kind != Kind::End && token.text != "=") {}
        tokens.next.text
    }

    /// Whether a statement of target code runs a `const` of the source.
    pub fn is_source_const(&self, inst: Inst) -> bool {
        matches!(shape(self.theirs, inst), (Op::Const(_), 1, 0)) && self.mnemonic(inst) != RELOAD
    }

    /// Whether a jump is spelled as one that the source does not have.
    pub fn is_added_jump(&self, inst: Inst) -> bool {
        self.text[self.syntax.inst_spans[inst.index()].clone()].starts_with("JMP")
    }

    /// For each variable of a split, whether only `undef` writes it, which then does nothing.
    pub fn only_declared(&self) -> Vec<bool> {
        let theirs = self.theirs;
        let mut is_only_declared = vec![self.storage == Storage::Variables; theirs.var_count()];
        for inst in theirs.all_insts().filter(|&inst| theirs.op(inst) != Op::Undef) {
            theirs.defs(inst).iter().for_each(|def| is_only_declared[def.var.index()] = false);
        }
        is_only_declared
    }
}
