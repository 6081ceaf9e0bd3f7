//! From measured pairs to rows with p-values, by nulls that outlast a unit.

use super::row::Hit;
use super::table::Table;
use crate::cache::Cache;
use crate::control::{Control, lock};
use crate::error::Result;
use crate::null::{Budget, Effort, Null, NullModel, PValue, Tilt};
use crate::numeric::vector::F64x4;
use std::sync::{Arc, Mutex};

const CACHE_MEGABYTES: usize = 192;

/// A row, and the value that its null is in terms of.
pub(super) struct Candidate {
    pub hit: Hit,
    pub value: f64,
    /// Its p-value, if it lies beyond the tail of that null.
    pub beyond: Option<PValue>,
}

pub(super) struct Nulls<'a> {
    pub budget: Budget,
    shared: Cache<u64, Null>,
    /// Those of single pairs, with `None` where the tables proved too many.
    exact: Cache<u64, Option<Arc<Null>>>,
    control: &'a Control,
}

impl<'a> Nulls<'a> {
    pub fn new(budget: Budget, control: &'a Control) -> Self {
        Self { budget, shared: Cache::new(CACHE_MEGABYTES), exact: Cache::new(CACHE_MEGABYTES / 4), control }
    }

    pub fn build(&self, model: &NullModel, effort: Effort) -> Result<Null> {
        Null::new(model, effort, self.budget.seed(), self.control)
    }

    /// Runs `work` on the null with this key, as far as earlier work has followed it.
    pub fn with<T>(
        &self,
        key: u64,
        build: impl FnOnce() -> Result<Null>,
        work: impl FnOnce(&mut Null) -> Result<T>,
    ) -> Result<T> {
        let mut null = self.shared.take(&key).map_or_else(build, Ok)?;
        let (outcome, bytes) = (work(&mut null)?, null.bytes());
        self.shared.put(key, null, bytes);
        Ok(outcome)
    }

    /// The candidates' rows, with their p-values under `null`.
    pub fn assign(&self, null: &mut Null, candidates: Vec<Candidate>, table: &Mutex<Table>) -> Result<Vec<Hit>> {
        let is_exact = null.is_exact();
        let beyond = |candidate: &Candidate| candidate.beyond.filter(|_| !is_exact);
        let within = candidates.iter().filter(|candidate| beyond(candidate).is_none());
        null.follow(within.map(|candidate| candidate.value).fold(f64::NEG_INFINITY, f64::max), self.control)?;
        let hit =
            |own: &Candidate| Hit { p_value: beyond(own).unwrap_or_else(|| null.steps.p_value(own.value)), ..own.hit };
        let hits: Vec<Hit> = candidates.iter().map(hit).collect();
        lock(table)
            .can_reach(candidates.iter().filter_map(beyond).map(|p_value| p_value.p).fold(null.least_p, f64::min));
        Ok(hits)
    }

    /// The row of a candidate whose null is drawn or listed for it alone.
    pub fn alone(&self, model: &NullModel, candidate: Candidate, table: &Mutex<Table>) -> Result<Hit> {
        Ok(self.assign(&mut self.build(model, self.budget.effort_serving(1.0))?, vec![candidate], table)?[0])
    }

    /// The p-value of a pair that shares no null, and the least that it could have had. It is rough above `most_p`.
    pub fn own(
        &self,
        key: u64,
        model: &NullModel,
        (cross, value): (&[F64x4], f64),
        most_p: f64,
        tilt: &mut Tilt,
    ) -> Result<(PValue, f64)> {
        let enumerate = || {
            let null = Null::exact(model, self.budget.tables(), self.control)?.map(Arc::new);
            let bytes = null.as_ref().map_or(0, |null| null.bytes());
            Ok((null, bytes))
        };
        let may_list = model.may_have_few(self.budget.tables());
        let wanted = self.budget.floor()..=if may_list { 1.0 } else { most_p };
        let mut saddlepoint = || model.saddlepoint()?.p_value_within(cross, value, wanted.clone(), tilt);
        let first = (may_list && self.budget.lists_up_to() < 1.0).then(&mut saddlepoint).transpose()?;
        let is_enumerated = may_list && first.is_none_or(|own| own.p <= self.budget.lists_up_to());
        Ok(match if is_enumerated { self.exact.get_or_make(key, enumerate)? } else { None } {
            Some(null) => (null.steps.p_value(value), null.least_p),
            None => (first.map_or_else(saddlepoint, Ok)?, self.budget.least_p(model)),
        })
    }
}
