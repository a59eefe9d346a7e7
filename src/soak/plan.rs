//! What a soak is to judge.

use crate::fixture::{Folder, Pending};
use crate::harness::Population;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Share `number` of `count`, counted from 1: every `count`th case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// The index in the whole run of this shard's case `ordinal`.
    pub fn index(self, ordinal: u64) -> u64 {
        ordinal.saturating_mul(self.count).saturating_add(self.number - 1)
    }

    /// How many of the run's first `cases` are this shard's.
    pub fn share(self, cases: u64) -> u64 {
        cases.saturating_sub(self.number - 1).div_ceil(self.count)
    }

    /// The least number of cases of the whole run that gives this shard `done`.
    pub fn cases_for(self, done: u64) -> u64 {
        done.checked_sub(1).map_or(0, |last| self.index(last) + 1)
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
        let valid = numbers.filter(|&(number, count)| (1..=count).contains(&number));
        valid
            .map(|(number, count)| Self { number, count })
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

#[derive(Clone, Debug)]
pub struct Soak {
    pub population: Population,
    pub seed: u64,
    /// Of the whole run, over all shards.
    pub cases: Option<u64>,
    pub time: Option<Duration>,
    pub shard: Shard,
    /// 0 is one for each core.
    pub jobs: usize,
    pub folder: Option<Folder>,
    pub pending: Option<Pending>,
    pub stops_at_first: bool,
}
