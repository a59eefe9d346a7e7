//! Executed cost and size under each split and allocator, side by side.

use super::{Table, cost_json};
use crate::code::Cost;
use crate::fixture::one_line;
use crate::spelling::counted;
use serde_json::{Value, json};
use std::fmt;

#[derive(Clone, Copy)]
pub struct Measure {
    pub executed: Cost,
    pub size: usize,
}

#[derive(Clone)]
pub struct Trial {
    pub allocator: String,
    pub split: String,
    /// Or a word that says why there is none.
    pub measure: Result<Measure, &'static str>,
}

#[derive(Clone)]
pub struct Comparison {
    pub name: String,
    pub instructions: usize,
    /// For each allocator in turn, the same `splits` splits.
    pub trials: Vec<Trial>,
    pub splits: usize,
}

impl Comparison {
    /// A sum is given only where every program has a figure.
    pub fn sum<'a>(mut all: impl ExactSizeIterator<Item = &'a Self>) -> Option<Self> {
        let mut sum = Self { name: format!("all {} programs", all.len()), ..all.next()?.clone() };
        for other in all {
            sum.instructions += other.instructions;
            for (sum, trial) in sum.trials.iter_mut().zip(&other.trials) {
                sum.measure = sum.measure.and_then(|Measure { mut executed, size }| {
                    executed += trial.measure?.executed;
                    Ok(Measure { executed, size: size + trial.measure?.size })
                });
            }
        }
        Some(sum)
    }

    pub fn json(&self, file: &str) -> Value {
        let trial = |Trial { allocator, split, measure }: &Trial| {
            json!({
                "allocator": allocator,
                "split": split,
                "verdict": measure.err().unwrap_or("passed"),
                "cost": measure.ok().map(|it| it.executed.total()),
                "executed": measure.ok().map(|it| cost_json(it.executed)),
                "size": measure.ok().map(|it| it.size),
            })
        };
        let results: Vec<Value> = self.trials.iter().map(trial).collect();
        json!({ "file": file, "instructions": self.instructions, "results": results })
    }
}

/// A cost, with how far it is from the allocator's cost without splitting.
fn cost_cell(measure: Measure, column: &[Trial]) -> String {
    let cost = measure.executed.total();
    let unsplit = column.iter().find(|it| it.split == "none").and_then(|it| it.measure.ok());
    match unsplit.map_or(0, |it| i128::from(cost) - i128::from(it.executed.total())) {
        0 => cost.to_string(),
        change => format!("{cost} ({change:+})"),
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut table, columns) = (Table::default(), self.trials.chunks(self.splits));
        let mut row = |first: &str, cells: &dyn Fn(&[Trial]) -> [String; 2]| {
            let cells =
                columns.clone().map(cells).flat_map(|[cost, size]| [String::new(), cost, size]);
            table.row([one_line(first)].into_iter().chain(cells))
        };
        row("", &|column| [one_line(&column[0].allocator), String::new()]);
        row("split", &|_| ["cost".into(), "size".into()]);
        for (position, trial) in self.trials.iter().enumerate().take(self.splits) {
            row(&trial.split, &|column| match column[position].measure {
                Ok(measure) => [cost_cell(measure, column), measure.size.to_string()],
                Err(why) => [why.into(), String::new()],
            });
        }
        write!(f, "{}: {}\n{table}", self.name, counted(self.instructions, "instruction"))?;
        let measured = self.trials.iter().filter_map(|it| Some((it.measure.ok()?, it)));
        match measured.min_by_key(|(measure, _)| (measure.executed.total(), measure.size)) {
            Some((_, it)) => {
                writeln!(f, "cheapest: {}, split {}", one_line(&it.allocator), one_line(&it.split))
            }
            None => Ok(()),
        }
    }
}
