//! From measured pairs to rows with p-values, by nulls that outlast a unit.

use super::row::Hit;
use super::table::Table;
use crate::cache::Cache;
use crate::control::{Control, lock};
use crate::error::Result;
use crate::measure::comparison::Comparison;
use crate::null::{Budget, Effort, Margins, Null};
use std::sync::Mutex;

const CACHE_MEGABYTES: usize = 192;

/// A row that awaits its p-value, and the value that the null is in terms of.
pub(super) struct Candidate {
    pub hit: Hit,
    pub value: f64,
}

pub(super) struct Nulls<'a> {
    pub budget: Budget,
    cache: Cache<u64, Null>,
    control: &'a Control,
}

impl<'a> Nulls<'a> {
    pub fn new(budget: Budget, control: &'a Control) -> Self {
        Self { budget, cache: Cache::new(CACHE_MEGABYTES), control }
    }

    pub fn build(&self, comparison: &Comparison, margins: Margins, effort: Effort) -> Result<Null> {
        Null::new(comparison, margins, effort, self.budget.seed(), self.control)
    }

    /// Runs `work` on the null with this key, as far as earlier work has followed it.
    pub fn with<T>(
        &self,
        key: u64,
        build: impl FnOnce() -> Result<Null>,
        work: impl FnOnce(&mut Null) -> Result<T>,
    ) -> Result<T> {
        let mut null = self.cache.take(&key).map_or_else(build, Ok)?;
        let (outcome, bytes) = (work(&mut null)?, null.bytes());
        self.cache.put(key, null, bytes);
        Ok(outcome)
    }

    /// The candidates' rows, with their p-values under `null`.
    pub fn assign(&self, null: &mut Null, candidates: Vec<Candidate>, table: &Mutex<Table>) -> Result<Vec<Hit>> {
        null.follow(candidates.iter().map(|candidate| candidate.value).fold(f64::MIN, f64::max), self.control)?;
        let least_p = &mut lock(table).least_p;
        *least_p = least_p.min(null.least_p());
        Ok(candidates.into_iter().map(|Candidate { hit, value }| Hit { p_value: null.p_value(value), ..hit }).collect())
    }
}
