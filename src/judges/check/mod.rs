//! The symbolic checker. It trusts nothing in the code: structure first, then constraints, then values.

mod claim;
mod constraints;
mod needs;
mod prover;
mod ranges;
mod structure;

pub use claim::{Claim, Flaw};
pub use ranges::check_ranges;

use crate::code::{Step, Storage};
use crate::ir::{Inst, Var};
use crate::target::Loc;
use prover::{Failure, Problem, Prover, Refutation};
use structure::Structure;

/// A path from the entry of a function to one use.
#[derive(Clone, Debug)]
pub struct Route {
    /// The successor taken at each terminator.
    pub choices: Vec<u32>,
    pub inst: Inst,
    pub use_index: usize,
}

pub enum Objection {
    /// Code that fails `check_ranges` always has one, though not one that can be shown.
    Flaw(Flaw),
    /// The use at the end of this route reads a wrong value.
    WrongValue(Route),
    /// A proof would take more than this.
    Limit(&'static str),
}

#[derive(Default)]
pub struct Checker {
    structure: Structure,
    prover: Prover,
}

impl<'a> Claim<'a> {
    fn problem(self, structure: &'a Structure) -> Problem<'a> {
        let scratch = (self.storage == Storage::Machine).then(|| self.machine.scratch());
        Problem {
            function: self.function,
            code: self.code,
            postorder: &structure.postorder,
            is_chained: &structure.is_chained,
            scratch,
            last_location: structure.last_location,
            has_wide_slots: self.machine.has_wide_slots(),
        }
    }
}

impl Checker {
    pub fn check(&mut self, claim: Claim) -> Result<(), Objection> {
        self.structure.check(claim).map_err(Objection::Flaw)?;
        let proof = self.prover.prove(claim.problem(&self.structure));
        proof.map_err(|failure| match failure {
            Failure::Refuted(refutation) => Objection::WrongValue(route(claim, refutation)),
            Failure::Limit(limit) => Objection::Limit(limit),
        })
    }

    /// Whether some other edge than the one from `except` into a block of the code brings `var` in
    /// `loc`. The claim's structure must be right.
    pub fn another_edge_delivers(
        &mut self,
        claim: Claim,
        block: u32,
        except: u32,
        loc: Loc,
        var: Var,
    ) -> bool {
        // Each answer costs a proof, and a join may have thousands of edges.
        const EDGES_ASKED: usize = 4;
        let _ = self.structure.check(claim);
        let problem = claim.problem(&self.structure);
        let enters =
            |&&from: &&u32| from != except && claim.code.successors(from as usize).contains(&block);
        let mut others = self.structure.postorder.iter().rev().filter(enters).take(EDGES_ASKED);
        others.any(|&from| self.prover.holds_after(problem, from, loc, var))
    }
}

/// Joins a shortest path from the entry to the blocks of a refutation.
fn route(claim: Claim, refutation: Refutation) -> Route {
    let code = claim.code;
    let mut reached_from = vec![None; code.blocks.len()];
    let mut queue = std::collections::VecDeque::from([0]);
    while let Some(block) = queue.pop_front() {
        for &next in code.successors(block as usize) {
            if reached_from[next as usize].is_none() {
                reached_from[next as usize] = Some(block);
                queue.push_back(next);
            }
        }
    }
    let approach = std::iter::successors(reached_from[refutation.blocks[0] as usize], |&block| {
        reached_from[block as usize]
    });
    let mut blocks: Vec<u32> = approach.collect();
    blocks.reverse();
    blocks.extend(&refutation.blocks);
    let choices = (blocks.windows(2).filter(|pair| code.blocks[pair[0] as usize].origin.is_some()))
        .filter_map(|pair| {
            code.successors(pair[0] as usize).iter().position(|&next| next == pair[1])
        })
        .map(|index| index as u32)
        .collect();
    let last_steps = &code.steps[code.step_ids(blocks[blocks.len() - 1] as usize)];
    let the_use = last_steps.iter().find_map(|&step| {
        let Step::Inst { origin, first } = step else { return None };
        let index =
            refutation.location.checked_sub(first as usize + claim.function.defs(origin).len())?;
        (index < claim.function.uses(origin).len()).then_some((origin, index))
    });
    let (inst, use_index) = the_use.expect("a need starts at a use of its last block");
    Route { choices, inst, use_index }
}
