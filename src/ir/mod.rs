//! The source program: functions, blocks, instructions and operands.

mod cfg;
mod draft;
mod function;
mod ids;
mod op;
mod operand;
mod reach;
mod types;

pub(crate) use cfg::{Cfg, Incoming};
pub use draft::{Draft, DraftBlock, DraftInst};
pub use function::Function;
pub use ids::{Block, Func, Inst, Var};
pub use op::{Binary, Op, Unary};
pub(crate) use operand::attribute_count;
pub use operand::{Constraint, Operand, Time};
pub(crate) use reach::Reach;
pub use types::{Scalar, Type};

use crate::buffers::Recycled;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Index;

/// Functions that may call each other, one of which is `main`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub(crate) functions: Recycled<Function>,
    pub(crate) main: Func,
}

impl Program {
    /// Every function, with its id.
    pub fn functions(&self) -> impl Iterator<Item = (Func, &Function)> {
        self.functions.iter().enumerate().map(|(index, function)| (Func::new(index), function))
    }

    /// The function that a run starts in.
    pub fn main(&self) -> &Function {
        &self[self.main]
    }

    /// The name of a function without its `@`.
    pub fn name(&self, func: Func) -> Cow<'_, str> {
        match self[func].names.function.as_str() {
            "" if func == self.main => "main".into(),
            "" => func.to_string().into(),
            name => name.into(),
        }
    }

    /// The number of instructions, with terminators and without prologues.
    pub fn size(&self) -> usize {
        self.functions.iter().map(|function| function.inst_count() - 1).sum()
    }
}

impl Index<Func> for Program {
    type Output = Function;
    fn index(&self, func: Func) -> &Function {
        &self.functions[func.index()]
    }
}
