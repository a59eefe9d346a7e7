//! The pipelines and programs that a soak or a fuzz target draws its cases from.

use super::case::{Case, SOAK_FUEL, Split};
use crate::adapter::Subjects;
use crate::allocate::builtin::Algorithm;
use crate::fault::{Fault, Faults};
use crate::features::Features;
use crate::generate::{Bounds, Generator, Part, Recipe, random_machine};
use crate::split::{Layout, Policy};
use crate::target::Machine;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum MachineChoice {
    Fixed(Arc<Machine>),
    Random,
}

/// What the user has fixed. All else is drawn for each case.
#[derive(Clone, Debug)]
pub struct Choices {
    pub allocators: Vec<String>,
    pub splits: Vec<Split>,
    pub layout: Option<Layout>,
    pub machine: Option<MachineChoice>,
    pub faults: Faults,
    pub features: Features,
    pub size: Option<usize>,
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            allocators: Vec::new(),
            splits: Vec::new(),
            layout: None,
            machine: None,
            faults: Faults::NONE,
            features: Features::ALL,
            size: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Population {
    /// Each with the features that its cases stay within.
    pub allocators: Vec<(String, Features)>,
    pub splits: Vec<Split>,
    layout: Option<Layout>,
    pub machine: MachineChoice,
    pub faults: Faults,
    size: Option<usize>,
    /// The most cases that one of the allocators wants to see at once.
    pub batch_size: usize,
}

/// Fails if one of the faults can fire with none of these allocators and splits. A fault that is
/// planted alone must be able to fire with each.
pub fn check_faults(faults: Faults, pipelines: &[(&str, &Split)]) -> Result<(), String> {
    let is_alone = faults.iter().count() == 1;
    for fault in faults.iter() {
        let inert = pipelines.iter().filter_map(|(name, split)| why_inert(fault, name, split));
        let mut reasons: Vec<String> = inert.collect();
        if !reasons.is_empty() && (is_alone || reasons.len() == pipelines.len()) {
            return Err(reasons.swap_remove(0));
        }
    }
    Ok(())
}

/// Why a fault cannot fire with this allocator and split, if it cannot.
fn why_inert(fault: &Fault, allocator: &str, split: &Split) -> Option<String> {
    let splits_edges = match split {
        Split::Policy(policy, _) => !matches!(policy, Policy::None | Policy::Calls),
        Split::Points(points) => !points.is_empty(),
        Split::Subject(_) => false,
    };
    if !fault.reaches(allocator) {
        Some(format!("the fault `{}` is not part of `{allocator}`", fault.name))
    } else if fault.is_of_splitter() && !splits_edges {
        Some(format!("the fault `{}` needs a split on edges, such as `--split blocks`", fault.name))
    } else {
        None
    }
}

impl Population {
    /// Starts each outside allocator once, to ask what it supports.
    pub fn new(choices: Choices, subjects: &Subjects) -> Result<Self, String> {
        let Choices { mut allocators, layout, faults, size, .. } = choices.clone();
        let needs = faults.needs();
        if allocators.is_empty() {
            allocators = faults.built_in_allocators();
        }
        let machine = choices.machine.clone().unwrap_or_else(|| {
            match (needs & Features::OF_MACHINES).is_empty() {
                true => MachineChoice::Fixed(Arc::default()),
                false => MachineChoice::Random,
            }
        });
        let of_machine = match &machine {
            MachineChoice::Fixed(machine) => Some(Features::of_machine(machine)),
            MachineChoice::Random => None,
        };
        let splits = splits(&choices, &allocators);
        let mut population =
            Self { allocators: Vec::new(), splits, layout, machine, faults, size, batch_size: 1 };
        for name in allocators {
            let instance = (subjects.find(&name)?.make)()?;
            let supported = instance.features();
            population.batch_size = population.batch_size.max(instance.batch_size());
            let unsupported = of_machine.unwrap_or_default() - supported;
            if !unsupported.is_empty() {
                return Err(format!(
                    "`{name}` does not support this machine, which has: {unsupported}"
                ));
            }
            let mut features = (choices.features & supported).grounded();
            if let Some(of_machine) = of_machine {
                features = (features - Features::OF_MACHINES) | of_machine;
            }
            if let Some(fault) = faults.iter().find(|fault| !(fault.needs - features).is_empty()) {
                let lacking = fault.needs - features;
                return Err(format!("the fault `{}` cannot fire without: {lacking}", fault.name));
            }

            population.allocators.push((name, features));
        }
        let names = population.allocators.iter().map(|(name, _)| name.as_str());
        let pipelines =
            names.flat_map(|name| population.splits.iter().map(move |split| (name, split)));
        check_faults(faults, &Vec::from_iter(pipelines))?;
        Ok(population)
    }

    /// The features that its cases can have.
    pub fn expected_features(&self) -> Features {
        let all = self.allocators.iter().fold(Features::NONE, |all, (_, features)| all | *features);
        if self.size.is_some() { all - crate::features::Feature::Large } else { all }
    }

    /// A case to draw into. It has its own copy of the machine, so that workers share no counter.
    pub fn blank_case(&self) -> Case {
        let machine = match &self.machine {
            MachineChoice::Fixed(machine) => Machine::clone(machine),
            MachineChoice::Random => Machine::default(),
        };
        Case {
            faults: self.faults,
            fuel: SOAK_FUEL,
            is_supported: true,
            ..Case::new(Default::default(), Arc::new(machine))
        }
    }

    /// Overwrites a case from `blank_case`, and returns the features that were drawn for it.
    pub fn draw(&self, recipe: &Recipe, generator: &mut Generator, case: &mut Case) -> Features {
        let mut dice = recipe.dice(Part::Pipeline);
        let (allocator, features) = &self.allocators[dice.below(self.allocators.len())];
        case.allocator.clone_from(allocator);
        case.split = match &self.splits[dice.below(self.splits.len())] {
            Split::Policy(Policy::Random, 0) => Split::Policy(Policy::Random, dice.roll() >> 32),
            split => split.clone(),
        };
        case.layout = self.layout.unwrap_or(dice.pick(&Layout::ALL).0);
        if let MachineChoice::Random = self.machine {
            case.machine = Arc::new(random_machine(recipe.dice(Part::Machine), *features));
        }
        let bounds = Bounds { machine: &case.machine, features: *features, size: self.size };
        generator.generate(recipe, bounds, &mut case.program, &mut case.inputs)
            | Features::of_machine(&case.machine)
    }

    pub fn case(&self, recipe: &Recipe) -> Case {
        let mut case = self.blank_case();
        self.draw(recipe, &mut Generator::default(), &mut case);
        case
    }
}

/// An outside allocator is tested alone, unless the user asks for our splitter or plants a fault in it.
fn splits(choices: &Choices, allocators: &[String]) -> Vec<Split> {
    if !choices.splits.is_empty() {
        return choices.splits.clone();
    }
    let all = Policy::ALL.iter().map(|row| Split::Policy(row.0, 0));
    match choices.faults.iter().next() {
        Some(fault) if choices.faults.iter().all(Fault::is_of_splitter) => {
            all.filter(|split| why_inert(fault, "", split).is_none()).collect()
        }
        None if allocators.iter().any(|name| Algorithm::named(name).is_none()) => vec![Split::NONE],
        _ => all.collect(),
    }
}
