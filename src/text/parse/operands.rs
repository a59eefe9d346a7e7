//! The grammar of operands: variables, with their types and attributes.

use super::Parser;
use crate::ir::{Constraint, Op, Operand, Scalar, Time, Type, Var};
use crate::spelling::unknown;
use crate::target::Reg;
use crate::text::error::TextError;
use crate::text::lex::Token;
use crate::text::unsupported;

impl Parser<'_> {
    /// Reads `a: int, b[early]`, and tells for each whether it has a constraint.
    pub(super) fn defs(&mut self) -> Result<Vec<bool>, TextError> {
        let mut constrained = Vec::new();
        loop {
            let mut def = Operand::def(Op::Mix, self.variable()?);
            let mut has_constraint = self.attributes(&mut def)?;
            if self.tokens.accept(":")? {
                let ty = self.ty()?;
                self.syntax.stated_types.pop();
                self.syntax.stated_types.push(Some(ty));
                has_constraint |= self.attributes(&mut def)?;
            } else {
                self.omits_types = true;
            }
            self.operands.push(def);
            constrained.push(has_constraint);
            if !self.tokens.accept(",")? {
                return Ok(constrained);
            }
        }
    }

    /// Notes the place of the next operand.
    pub(super) fn mention(&mut self, name: Token) {
        self.syntax.operand_spans.push(name.span());
        self.syntax.stated_types.push(None);
    }

    pub(super) fn variable(&mut self) -> Result<Var, TextError> {
        let name = self.tokens.name("a variable")?;
        self.mention(name);
        Ok(*self.vars.entry(name.text).or_insert_with(|| {
            self.function.names.vars.push(name.text.into());
            self.function.add_var(Type::INT)
        }))
    }

    /// Reads `[late R2]` if it is there, and tells whether it held a constraint.
    pub(super) fn attributes(&mut self, operand: &mut Operand) -> Result<bool, TextError> {
        const WORDS: [&str; 7] = ["early", "late", "reg", "any", "stack", "limit", "tie"];
        let (mut constraint, mut time) = (None, None);
        if !self.tokens.accept("[")? {
            return Ok(false);
        }
        while !self.tokens.accept("]")? {
            let word = self.tokens.name("an attribute or `]`")?;
            let repeated = match word.text {
                "early" => time.replace(Time::Early).is_some(),
                "late" => time.replace(Time::Late).is_some(),
                "reg" => constraint.replace(Constraint::Register).is_some(),
                "any" => constraint.replace(Constraint::Any).is_some(),
                "stack" => constraint.replace(Constraint::Stack).is_some(),
                "limit" => constraint
                    .replace(Constraint::Limit(self.number("a number of registers")?))
                    .is_some(),
                "tie" => constraint
                    .replace(Constraint::Tie(self.number("the position of a use")?))
                    .is_some(),
                name => {
                    let known = self.machine.register_names().chain(WORDS);
                    let reg = self.machine.register(name);
                    let reg = reg
                        .ok_or_else(|| word.error(unknown("register or attribute", name, known)))?;
                    constraint.replace(Constraint::Fixed(reg)).is_some()
                }
            };
            if repeated {
                return Err(word.error("an operand has at most one constraint and one time"));
            }
            self.tokens.accept(",")?;
        }
        operand.constraint = constraint.unwrap_or(operand.constraint);
        operand.time = time.unwrap_or(operand.time);
        Ok(constraint.is_some())
    }

    fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T, TextError> {
        let token = self.tokens.take()?;
        token.text.parse().map_err(|_| token.expected(what))
    }

    pub(super) fn register(&mut self) -> Result<Reg, TextError> {
        let name = self.tokens.name("a register")?;
        let reg = self.machine.register(name.text);
        reg.ok_or_else(|| name.error(unknown("register", name.text, self.machine.register_names())))
    }

    pub(super) fn ty(&mut self) -> Result<Type, TextError> {
        let mut pointers = 0u8;
        let mut name = self.tokens.name("a type")?;
        while name.text == "ptr" {
            pointers = pointers
                .checked_add(1)
                .ok_or_else(|| name.error("pointers nest at most 255 deep"))?;
            self.tokens.expect("<")?;
            name = self.tokens.name("a type")?;
        }
        let Some(&(_, scalar)) = Scalar::NAMES.iter().find(|known| known.0 == name.text) else {
            let known = Scalar::NAMES.iter().map(|known| known.0).chain(["ptr"]);
            let message = unsupported::type_name(name.text);
            return Err(name.error(message.unwrap_or_else(|| unknown("type", name.text, known))));
        };
        (0..pointers).try_for_each(|_| self.tokens.expect(">"))?;
        Ok(Type { scalar, pointers })
    }
}
