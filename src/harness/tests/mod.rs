//! Seeded properties that need the judges and the judged together.

mod corruption;
mod faults;
mod generator;

use super::{Case, Choices, Harness, MachineChoice, Population};
use crate::adapter::Subjects;
use crate::generate::Recipe;
use std::sync::Arc;

pub fn harness() -> Harness {
    Harness::new(Arc::new(Subjects::standard()))
}

pub fn population(choices: Choices) -> Population {
    Population::new(choices, &Subjects::standard()).expect("the choices go together")
}

pub fn on_random_machines() -> Choices {
    Choices { machine: Some(MachineChoice::Random), ..Choices::default() }
}

pub fn cases(choices: Choices, seed: u64) -> impl Iterator<Item = Case> {
    let population = population(choices);
    (0..).map(move |index| population.case(&Recipe::of_case(seed, index)))
}
