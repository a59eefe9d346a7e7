//! What an allocator is given and what it answers, and the three built-in ones.

mod allocation;
mod assemble;
pub(crate) mod builtin;

pub use allocation::Allocation;
pub(crate) use allocation::Gap;
pub(crate) use assemble::Assembler;

use crate::analysis::Analysis;
use crate::buffers::Lists;
use crate::features::Features;
use crate::ir::{Block, Function, Var};
use crate::target::Machine;
use serde::{Deserialize, Serialize};

/// A register allocator under test.
///
/// Each worker thread makes its own, and calls it once for each function of each case.
/// `examples/allocator.rs` is a whole one. This one forgets that variables need different places:
///
/// ```
/// use splitcheck::{AllocError, Allocation, Allocator, Features, Input, Suite};
///
/// struct FirstFit;
///
/// impl Allocator for FirstFit {
///     fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
///         let Input { function, machine, .. } = input;
///         for inst in function.all_insts() {
///             for (position, operand) in function.operands(inst).iter().enumerate() {
///                 let allowed = machine.candidates(function.type_of(operand.var), operand.constraint);
///                 let first = allowed.first().ok_or(AllocError::Refused("no register".into()))?;
///                 output.place(inst, position, first);
///             }
///         }
///         Ok(())
///     }
///
///     fn features(&self) -> Features {
///         Features::NONE
///     }
/// }
///
/// let report = Suite::new().allocator("first-fit", || FirstFit).soak(10).unwrap_err();
/// assert!(report.to_string().contains("wrong-code"));
/// ```
pub trait Allocator {
    /// Places every operand of the function, and adds the moves that make that right.
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError>;

    /// The features that it can handle. The generator makes no others.
    fn features(&self) -> Features {
        Features::ALL
    }

    /// The form in which it wants its functions.
    fn form(&self) -> Form {
        Form::default()
    }

    /// For an allocator that is slow to start: how many cases [`Allocator::prefetch`] gets at once.
    fn batch_size(&self) -> usize {
        1
    }

    /// Shows it functions that [`Allocator::allocate`] is about to be called with.
    fn prefetch(&mut self, _upcoming: &[Input]) {}
}

/// What is done to a function before an allocator sees it.
///
/// In every form all blocks are reachable, and an [`Op::Undef`](crate::ir::Op::Undef) after the
/// prologue defines each variable that some path would read first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    /// Each variable has one def, which is an operand or a block parameter, and there are no
    /// copies. No parameter is dead or trivial, but for those that stand for a splitter's copies.
    pub ssa: bool,
    /// No edge leads from a block with several successors to one with several predecessors.
    pub split_critical_edges: bool,
}

/// The block parameters of a function in SSA form.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct BlockParameters {
    /// By block.
    pub parameters: Lists<Var>,
    /// By edge.
    pub arguments: Lists<Var>,
}

/// One function to allocate.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The function, in the allocator's [`Form`].
    pub function: &'a Function,
    /// The machine to allocate for.
    pub machine: &'a Machine,
    pub(crate) ssa: Option<&'a BlockParameters>,
    /// The function's analysis, if it is at hand.
    pub(crate) analysis: Option<&'a Analysis>,
    /// Whether an allocator in another process gets little time, if it has hung before.
    pub(crate) is_hurried: bool,
}

impl<'a> Input<'a> {
    pub(crate) fn new(function: &'a Function, machine: &'a Machine) -> Self {
        Self { function, machine, ssa: None, analysis: None, is_hurried: false }
    }

    /// The variables that a block defines on entry. There are none outside SSA form.
    pub fn parameters(&self, block: Block) -> &'a [Var] {
        self.ssa.map_or(&[], |ssa| ssa.parameters.get(block.index()))
    }

    /// What an edge passes to the parameters of its target.
    pub fn arguments(&self, block: Block, successor: usize) -> &'a [Var] {
        let edge = self.function.edges(block).start + successor;
        self.ssa.map_or(&[], |ssa| ssa.arguments.get(edge))
    }
}

/// Why an allocator has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum AllocError {
    /// It gave up. Every function can be allocated, so this is a finding.
    #[error("{0}")]
    Refused(String),
    /// The function has something that it does not claim to handle. The case counts as skipped.
    #[error("{0}")]
    Unsupported(String),
    /// It met an error of its own, as a panic is.
    #[error("{message}")]
    Crashed {
        /// What went wrong.
        message: String,
        /// Where, such as a file and a line. Crashes in different places are different findings.
        site: Option<String>,
    },
    /// The process that it runs in ended.
    #[error("{0}")]
    Died(String),
    /// The process that it runs in printed something that is not an answer.
    #[error("{0}")]
    Gibberish(String),
    /// The process that it runs in did not answer in time.
    #[error("{0}")]
    TimedOut(String),
}
