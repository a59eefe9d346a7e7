//! Has the checker prove target code. Nothing in the code is trusted.

mod claim;
mod moves;
mod objection;
mod ranges;
mod structure;
mod translation;

pub use claim::{Claim, Flaw};
pub use objection::{Objection, Route};
pub use ranges::check_ranges;

use crate::ir::{Block, Var};
use crate::target::Loc;
use splitcheck_checker::{Checker, Question};
use structure::Structure;
use translation::{Translation, variable};

#[derive(Default)]
pub struct Prover {
    structure: Structure,
    translation: Translation,
    checker: Checker,
}

impl Prover {
    /// Makes this the claim that the other methods are about.
    pub fn take_up(&mut self, claim: Claim) -> Result<(), Flaw> {
        self.structure.check(claim)?;
        self.translation.state(claim, &self.structure.reach);
        Ok(())
    }

    pub fn prove(&mut self, claim: Claim) -> Result<(), Objection> {
        self.take_up(claim).map_err(Objection::Flaw)?;
        let Translation { before, after, places } = &self.translation;
        let answer = self.checker.check(&places.machine, before, after);
        answer.map_err(|error| Objection::of(claim, error))
    }

    /// Whether some other edge than the one from `except` into a block of the code brings `var` in
    /// `loc`.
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
        let Translation { before, after, places } = &mut self.translation;
        let (location, variable) = (places.of(loc), variable(var));
        let enters = |&from: &u32| {
            from != except
                && self.structure.reach.has(Block::from_raw(from))
                && claim.code.successors(from as usize).contains(&block)
        };
        (0..claim.code.blocks.len() as u32).filter(enters).take(EDGES_ASKED).any(|block| {
            let question = Question { block, location, variable };
            self.checker.holds(&places.machine, before, after, question) == Ok(true)
        })
    }
}
