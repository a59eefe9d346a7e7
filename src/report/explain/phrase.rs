//! Text that knows which of its words stand for which of the source's variables.

use crate::ir::{Block, Func, Function, Inst, Op, Var};
use crate::text::Printer;
use serde::{Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;

/// A name or a location with the variable that it stands for, or any other text.
#[derive(Clone)]
pub struct Word<'a> {
    pub text: Cow<'a, str>,
    pub var: Option<Var>,
}

impl<'a> Word<'a> {
    pub fn plain(text: impl Into<Cow<'a, str>>) -> Self {
        Self { text: text.into(), var: None }
    }

    pub fn of(source: &'a Function, var: Var) -> Self {
        Self { text: source.var_name(var), var: Some(var) }
    }
}

impl Serialize for Word<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[derive(Clone, Default)]
pub struct Phrase<'a>(pub Vec<Word<'a>>);

impl<'a> Phrase<'a> {
    pub fn plain(text: impl Into<Cow<'a, str>>) -> Self {
        Self(vec![Word::plain(text)])
    }

    pub fn list(words: &[Word<'a>], separator: &'static str) -> Self {
        let spaced = words.iter().flat_map(|word| [Word::plain(separator), word.clone()]);
        Self(spaced.skip(1).collect())
    }

    pub fn then(mut self, separator: &'static str, rest: Self) -> Self {
        self.0.push(Word::plain(separator));
        self.0.extend(rest.0);
        self
    }

    /// Finds the operands in a printed statement, `x, y = op @callee a b`, or a function's header.
    pub fn statement(text: &str, defs: &[Option<Var>], uses: &[Option<Var>]) -> Self {
        let after = |from: usize, pattern: &str| {
            text[from..].find(pattern).map_or(text.len(), |at| from + at + pattern.len())
        };
        let (mut words, mut done) = (Vec::new(), 0);
        let mut take = |start: usize, var| {
            let length = text[start..].find([' ', '[', ',', ':', ';', ')']);
            let end = length.map_or(text.len(), |length| start + length);
            words.push(Word::plain(text[done..start].to_string()));
            words.push(Word { text: text[start..end].to_string().into(), var });
            done = end;
            if text[end..].starts_with('[') { after(end, "]") } else { end }
        };
        let mut at = if text.starts_with('@') { after(0, "(") } else { 0 };
        for (position, &var) in defs.iter().enumerate() {
            at = take(if position == 0 { at } else { after(at, ", ") }, var);
        }
        if !defs.is_empty() {
            at = after(at, " = ");
        }
        if text[after(at, " ")..].starts_with('@') {
            at = after(at, " ");
        }
        for &var in uses {
            at = take(after(at, " "), var);
        }
        words.push(Word::plain(text[done..].to_string()));
        words.retain(|word| !word.text.is_empty());
        Self(words)
    }

    /// An instruction of the printer's function, whose variables `stands_for` maps to the source's.
    pub fn inst(
        printer: Printer,
        (func, block, inst): (Func, Block, Inst),
        stands_for: impl Fn(Var) -> Option<Var>,
    ) -> Self {
        let function = printer.function;
        let text = match function.op(inst) {
            Op::Entry => printer.header(func),
            _ => printer.inst(block, inst),
        };
        let vars: Vec<_> = function.operands(inst).iter().map(|it| stands_for(it.var)).collect();
        let (defs, uses) = vars.split_at(function.defs(inst).len());
        Self::statement(&text, defs, uses)
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|word| word.text.chars().count()).sum()
    }

    /// At most `width` characters, the last of them `…` if any are missing.
    pub fn clipped(mut self, width: usize) -> Self {
        if self.width() > width {
            let mut room = width - 1;
            self.0.retain_mut(|word| {
                if let Some((end, _)) = word.text.char_indices().nth(room) {
                    word.text.to_mut().truncate(end);
                }
                room -= word.text.chars().count();
                !word.text.is_empty()
            });
            self.0.push(Word::plain("…"));
        }
        self
    }
}

impl fmt::Display for Phrase<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|word| f.write_str(&word.text))
    }
}

impl Serialize for Phrase<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
