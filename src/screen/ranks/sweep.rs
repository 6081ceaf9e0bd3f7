//! Testing a unit job by job.

use super::job::{Feature, Ranks};
use super::permutations::SharedPermutations;
use super::tiles::{self, LaneCache};
use crate::control::lock;
use crate::error::{Result, if_testable};
use crate::null::{Budget, Permutations};
use crate::screen::driver::{Area, Sweep, indices};
use crate::screen::p_values::Nulls;
use crate::screen::plan::Whole;
use crate::screen::table::Table;
use std::sync::Mutex;

pub(in crate::screen) struct RankTests<'a> {
    ranks: Ranks<'a>,
    options: &'a Permutations,
    whole: &'a Whole,
    nulls: Nulls<'a>,
    lanes: LaneCache,
    max_t: Option<SharedPermutations>,
}

impl<'a> RankTests<'a> {
    pub fn new(ranks: Ranks<'a>, options: &'a Permutations, whole: &'a Whole) -> Self {
        let nulls = Nulls::new(Budget::unshared(options, whole.pairs), ranks.control);
        Self { ranks, options, whole, nulls, lanes: tiles::lane_cache(), max_t: None }
    }

    fn test(&self, area: &Area<'_, Feature>, table: &Mutex<Table>) -> Result<()> {
        let Some(first) = area.pairs().next() else { return Ok(()) };
        let job = match if_testable(self.ranks.job(first))? {
            Ok(job) => job,
            Err(reason) => {
                let samples = self.ranks.shared(first).supports[0].samples();
                lock(table).skip(area.pairs().map(indices), samples, reason, self.whole.shape.has_one_y());
                return Ok(());
            }
        };
        let measure = job.measurer(self.ranks.is_within && !self.whole.is_listed);
        let build = || self.nulls.build(&job.comparison, job.margins(), self.nulls.budget.effort(job.key));
        let drops_rows = !lock(table).keeps_all;
        self.nulls.with(job.key, build, |null| {
            if drops_rows && let Some(product) = tiles::Product::new(&job, area, &self.lanes)? {
                return product.test(&measure, &self.nulls, null, table);
            }
            let hits = self.nulls.assign(null, self.ranks.map(area, &measure)?, table)?;
            lock(table).record(hits)
        })
    }
}

impl<'a> Sweep for RankTests<'a> {
    type Embedding = Ranks<'a>;

    fn embedding(&self) -> &Ranks<'a> {
        &self.ranks
    }

    fn calibrate(&mut self, pilot: &Area<'_, Feature>) -> Result<f64> {
        let keys = self.ranks.map(pilot, |pair| {
            let shared = self.ranks.shared(pair);
            Ok(shared.supports.iter().all(|support| !support.is_constant()).then(|| shared.key()))
        })?;
        self.nulls.budget = Budget::from_pilot(self.options, self.whole.pairs, &keys);
        if self.whole.shape.by_family {
            let largest_family = self.nulls.budget.tests.min(self.whole.shape.counts[0] as f64);
            self.max_t = Some(SharedPermutations::new(&self.ranks, self.options, largest_family));
        }
        Ok(self.nulls.budget.tests)
    }

    fn sweep(&self, area: &Area<'_, Feature>, table: &Mutex<Table>) -> Result<()> {
        let (jobs, control) = (self.ranks.jobs(area)?, self.ranks.control);
        lock(table).informative = self.ranks.informative;
        control.map(&jobs, |job| self.test(job, table))?;
        let Some(max_t) = &self.max_t else { return Ok(()) };
        let permute = |pairs: Vec<_>| {
            let y = indices(pairs[0]).1;
            let family = max_t.family(&self.ranks, &self.nulls, pairs, self.whole.family_sizes[y as usize])?;
            lock(table).max_t.add(y, family)
        };
        control.map(area.families(), permute).map(drop)
    }
}
