//! Bril's SSA operations as copies, so that nothing after the parser needs to know them.
//!
//! | Text | Copy |
//! |---|---|
//! | `set x y` | `x.shadow = id y` |
//! | `x = get` | `x = id x.shadow` |
//! | `x = undef` | `x, undef = id undef undef`, where `undef` never gets a value |

use super::error::TextError;
use super::fresh::FreshNames;
use super::lex::Token;
use crate::ir::{Function, Op, Operand, Type, Var};
use rustc_hash::FxHashMap;

struct Shadow<'a> {
    var: Var,
    is_set: bool,
    /// The result of the `get` that reads it.
    reader: Option<Token<'a>>,
}

/// The shadow variables of the function being read.
#[derive(Default)]
pub struct Shadows<'a>(FxHashMap<&'a str, Shadow<'a>>);

impl<'a> Shadows<'a> {
    fn named(&mut self, name: &'a str, function: &mut Function) -> &mut Shadow<'a> {
        self.0.entry(name).or_insert_with(|| {
            function.names.vars.push(String::new());
            Shadow { var: function.add_var(Type::INT), is_set: false, reader: None }
        })
    }

    pub fn set(&mut self, name: Token<'a>, function: &mut Function) -> Var {
        let shadow = self.named(name.text, function);
        shadow.is_set = true;
        shadow.var
    }

    pub fn get(&mut self, name: Token<'a>, function: &mut Function) -> Result<Var, TextError> {
        let shadow = self.named(name.text, function);
        match shadow.reader.replace(name) {
            Some(_) => {
                Err(name.error(format!("a function has at most one `get` of `{}`", name.text)))
            }
            None => Ok(shadow.var),
        }
    }

    /// Names the shadows, now that all the function's own names are known.
    pub fn finish(self, function: &mut Function) -> Result<(), TextError> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut shadows = Vec::from_iter(self.0);
        shadows.sort_unstable_by_key(|(_, shadow)| shadow.var);
        let mut fresh = FreshNames::avoiding(&function.names.vars);
        for (name, shadow) in shadows {
            if let Some(reader) = shadow.reader.filter(|_| !shadow.is_set) {
                return Err(reader.error(format!("this function has no `set` of `{name}`")));
            }
            function.names.vars[shadow.var.index()] = fresh.take(format!("{name}.shadow"));
        }
        Ok(())
    }
}

/// Makes each `undef` of a typed function a copy. Instructions keep their numbers.
pub fn lower_undefs(function: &mut Function) {
    if function.all_insts().all(|inst| function.op(inst) != Op::Undef) {
        return;
    }
    let old = function.clone();
    let mut names = old.names.vars.clone();
    let (mut fresh, mut valueless) = (FreshNames::avoiding(&names), FxHashMap::default());
    function.clear();
    (function.types, function.result) = (old.types.clone(), old.result);
    for block in old.blocks() {
        for inst in old.insts(block) {
            let (Op::Undef, &[Operand { var, .. }]) = (old.op(inst), old.defs(inst)) else {
                function.push_from(&old, inst);
                continue;
            };
            let nothing = *valueless.entry(old.type_of(var)).or_insert_with(|| {
                names.push(fresh.take("undef".into()));
                function.add_var(old.type_of(var))
            });
            // It is copied to itself because a valid program writes every variable somewhere.
            function.push_plain(Op::Copy, [var, nothing], [nothing, nothing]);
        }
        function.end_block(old.successors(block).iter().copied(), None, old.is_cold(block));
    }
    function.make_original();
    // A fixture holds the copies as text, and must be allocated as this function is.
    let mut renamed = Vec::new();
    function.number_vars_in_order(&mut renamed);
    let mut numbered = Vec::from_iter(renamed.into_iter().zip(names));
    numbered.sort_unstable();
    function.names = old.names;
    function.names.vars = numbered.into_iter().map(|(_, name)| name).collect();
}
