//! Which nulls are sampled, and how much work each gets. A screen decides that once, from a pilot
//! sample of its pairs.

use super::model::NullModel;
use super::p_value::{PValue, Permutations, SMALLEST_P};
use super::saddlepoint::{Saddlepoint, Tilt};
use crate::error::Result;
use crate::numeric::vector::F64x4;
use std::collections::HashMap;

/// A null is sampled if it has at most this many samples, and serves at least this share of the tests.
const MOST_SAMPLES_TO_DRAW: usize = 1_000;
const SHARED: f64 = 0.05;
/// By default a sampled tail is followed this far, and the saddlepoint takes over beyond.
const DEEPEST: f64 = 1e-30;
/// Unshared nulls may list `TABLES_IN_ALL` tables together, and each at least `FEWEST_TABLES`.
const TABLES_IN_ALL: f64 = (1 << 23) as f64;
const FEWEST_TABLES: usize = 256;
/// If that is still too many, only pairs whose saddlepoint p-value is at most this do.
const WORTH_LISTING: f64 = 0.1;
/// Sampling that stops at this many exceedances has an error of 12%.
const ENOUGH_EXCEEDANCES: usize = 64;
const FEWEST_DRAWS_FOR_A_TAIL: usize = 19;

/// A shared null's error moves all its p-values together. So from these shares of a screen's tests
/// on, it gets this multiple of the draws, and these particles.
const WIDELY_SHARED: [(f64, usize, usize); 2] = [(0.5, 10, 1_024), (SHARED, 2, SINGLE_PARTICLES)];
const MOST_EXTRA_DRAWS: usize = 100_000;
/// A null that serves fewer than many tests stops drawing early, unless a screen shares only a few.
const FEW_NULLS: f64 = 10.0;
const MANY_TESTS: f64 = 100.0;

const SINGLE_PARTICLES: usize = 768;
pub(super) const FEWEST_PARTICLES: usize = 128;
/// Each halving adds its error. This many for each, up to the most, keep nine estimates in ten
/// within a factor of 2 down to the floor or 1e-10, and within a factor of 3 beyond.
const PARTICLES_PER_HALVING: f64 = 12.0;
const MOST_MODEST_PARTICLES: usize = 384;

/// The work that one null gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// The most outcomes to enumerate.
    pub tables: usize,
    pub(super) draws: usize,
    /// A value's p-value is final once this many draws have reached it.
    pub(super) exceedances: Option<usize>,
    pub(super) particles: usize,
    /// How far to follow the tail, if at all.
    pub floor: Option<f64>,
}

impl Effort {
    /// For a single test, which runs all B permutations.
    pub fn single(options: &Permutations) -> Self {
        let draws = if options.tail { options.count.max(FEWEST_DRAWS_FOR_A_TAIL) } else { options.count };
        let floor = options.tail.then(|| options.p_min.unwrap_or(DEEPEST));
        Self { tables: options.count, draws, exceedances: None, particles: SINGLE_PARTICLES, floor }
    }

    /// With only as many particles as the floor needs.
    pub fn modest(self) -> Self {
        let wanted = PARTICLES_PER_HALVING * (0.01 / self.floor.unwrap_or(1.0)).log2();
        Self { particles: (wanted as usize).clamp(FEWEST_PARTICLES, MOST_MODEST_PARTICLES), ..self }
    }
}

/// A screen's number of tests and of nulls, and the share of the tests that each common null serves.
pub(crate) struct Budget {
    options: Permutations,
    pub tests: f64,
    nulls: f64,
    fewest_tables: usize,
    shares: HashMap<u64, f64>,
}

impl Budget {
    /// From the null of each pilot pair among `pairs`, or `None` for one that cannot be tested.
    pub fn from_pilot(options: &Permutations, pairs: u64, pilot: &[Option<u64>]) -> Self {
        let mut shares = HashMap::new();
        pilot.iter().flatten().for_each(|&null| *shares.entry(null).or_insert(0.0) += 1.0);
        let sampled = pilot.iter().flatten().count() as f64;
        let tests = pairs as f64 * (sampled / pilot.len().max(1) as f64);
        // Chao's (1987) estimate of the kinds that a sample missed.
        let [once, twice] = [1.0, 2.0].map(|times| shares.values().filter(|&&seen| seen == times).count() as f64);
        let nulls = shares.len() as f64 + (once * (once - 1.0) / (2.0 * twice + 2.0)).min(tests - sampled);
        // That is a lower bound, and far too low if the sample has met few nulls twice.
        let nulls = if 2.0 * once > sampled { nulls.max(tests * once / sampled) } else { nulls };
        shares.values_mut().for_each(|seen| *seen /= sampled);
        Self { options: options.clone(), tests, nulls, fewest_tables: FEWEST_TABLES, shares }
    }

    /// For a screen in which each pair may need its own null.
    pub fn unshared(options: &Permutations, pairs: u64) -> Self {
        let (tests, shares) = (pairs as f64, HashMap::new());
        Self { options: options.clone(), tests, nulls: tests, fewest_tables: FEWEST_TABLES, shares }
    }

    /// Lets each null list this many `tables`, however many nulls there are.
    pub fn list_at_least(&mut self, tables: usize) {
        self.fewest_tables = self.fewest_tables.max(tables);
    }

    pub fn seed(&self) -> u64 {
        self.options.seed
    }

    /// For the null with this key.
    pub fn effort(&self, null: u64) -> Effort {
        let (single, share) = (Effort::single(&self.options), self.shares.get(&null).copied().unwrap_or(0.0));
        match WIDELY_SHARED.iter().find(|tier| share >= tier.0 && share * self.tests >= MANY_TESTS) {
            Some(&(_, multiple, particles)) => {
                let extra = if self.options.tail { (multiple * single.draws).min(MOST_EXTRA_DRAWS) } else { 0 };
                Effort { draws: single.draws.max(extra), particles, ..single }
            }
            None => self.effort_serving(share * self.tests),
        }
    }

    /// For a null that serves a small share of the tests, `served` in number.
    pub fn effort_serving(&self, served: f64) -> Effort {
        let mut effort = Effort::single(&self.options);
        let shares_a_few = !self.shares.is_empty() && self.nulls <= FEW_NULLS;
        effort.exceedances = (served < MANY_TESTS && !shares_a_few).then_some(ENOUGH_EXCEEDANCES);
        effort.modest()
    }

    /// Whether the null with this key is made once for all its pairs, as steps. The others' pairs each
    /// find their own p-value: exactly if they have few [tables](Self::tables), or by the saddlepoint.
    pub fn is_shared(&self, null: u64, model: &NullModel) -> bool {
        let is_cheap = || self.is_sampled(model) || model.may_have_few(self.options.count);
        self.must_sample(model) || self.is_common(null) && is_cheap()
    }

    /// Whether it may be [shared](Self::is_shared), whatever its model.
    pub fn is_common(&self, null: u64) -> bool {
        !self.options.tail || self.shares.get(&null).is_some_and(|&share| share >= SHARED)
    }

    /// Whether a single test, or a shared null, is sampled if it cannot be enumerated.
    pub fn is_sampled(&self, model: &NullModel) -> bool {
        let is_small = model.margins().x.samples() <= MOST_SAMPLES_TO_DRAW;
        self.must_sample(model) || is_small && !model.is_projected()
    }

    fn must_sample(&self, model: &NullModel) -> bool {
        !self.options.tail || !Saddlepoint::suits(model)
    }

    /// The most tables that a pair with its own null lists.
    pub fn tables(&self) -> usize {
        ((TABLES_IN_ALL / self.nulls) as usize).max(self.fewest_tables).min(self.options.count)
    }

    /// A pair with few tables lists them if its saddlepoint p-value is at most this.
    pub fn lists_up_to(&self) -> f64 {
        if self.nulls * self.fewest_tables as f64 <= TABLES_IN_ALL { 1.0 } else { WORTH_LISTING }
    }

    /// No saddlepoint p-value is below this.
    pub fn floor(&self) -> f64 {
        self.options.p_min.unwrap_or(SMALLEST_P)
    }

    /// The least p-value that this model can get, or 1 if the tail is not followed.
    pub fn least_p(&self, model: &NullModel) -> f64 {
        if self.options.tail { self.floor().max(model.rarest_outcome()) } else { 1.0 }
    }

    /// The saddlepoint p-value of a pair whose null is sampled, if it lies beyond the end of the tail.
    pub fn beyond_the_tail(
        &self,
        model: &NullModel,
        cross: &[F64x4],
        value: f64,
        tilt: &mut Tilt,
    ) -> Result<Option<PValue>> {
        if value < self.end_of_tail(model)? {
            return Ok(None);
        }
        let p_value = model.saddlepoint()?.p_value(cross, value, self.floor(), tilt)?;
        Ok((p_value.p <= self.options.p_min.unwrap_or(DEEPEST)).then_some(p_value))
    }

    /// No smaller value lies [beyond the tail](Self::beyond_the_tail).
    pub fn end_of_tail(&self, model: &NullModel) -> Result<f64> {
        let end = self.options.p_min.unwrap_or(DEEPEST).min(DEEPEST);
        let is_endless = !self.options.tail || model.rarest_outcome() >= end;
        Ok(if is_endless { f64::INFINITY } else { model.saddlepoint()?.limit.value(-end.ln()) })
    }
}
