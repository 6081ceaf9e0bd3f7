//! How much work each null gets. A screen decides that once, from a pilot sample of its pairs.

use super::p_value::Permutations;
use std::collections::HashMap;

/// How far a tail is followed by default,
const DEEPEST: f64 = 1e-30;
/// and how far where nulls are many: to this over the number of tests, which any adjustment passes.
const DEEP_ENOUGH: f64 = 1e-3;
/// Sampling that stops at this many exceedances has an error of 12%.
const ENOUGH_EXCEEDANCES: usize = 64;
const FEWEST_DRAWS_FOR_A_TAIL: usize = 19;

/// A shared null's error moves all its p-values together. So from these shares of a screen's tests
/// on, it gets this multiple of the draws, and these particles.
const WIDELY_SHARED: [(f64, usize, usize); 2] = [(0.5, 10, 1_024), (0.05, 2, SINGLE_PARTICLES)];
const MOST_EXTRA_DRAWS: usize = 100_000;
/// A null that serves fewer than many tests stops drawing early, unless a screen shares only a few.
const FEW_NULLS: f64 = 10.0;
const MANY_TESTS: f64 = 100.0;
/// Above this many nulls, the others' tails are only deep enough.
const MANY_NULLS: f64 = 100.0;
/// Above this many, one that serves fewer tests than the next turns to its tail after a few draws.
const CROWD: f64 = 500.0;
const SERVED_IN_A_CROWD: f64 = 1_000.0;
const DRAWS_IN_A_CROWD: usize = 2_500;
/// Tails take most of the time of a crowded screen with more tests, so they get the fewest particles.
const HUGE_SCREEN: f64 = 1e6;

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
    pub(super) tables: usize,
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

    /// For a null that is only to be drawn, from at most `draws` permutations.
    pub fn for_sample(self, draws: usize) -> Self {
        Self { draws: self.draws.min(draws), floor: None, ..self }
    }

    /// For a null that only has to put tie patterns on one scale, down to `floor`.
    pub fn rough(floor: f64) -> Self {
        Self { tables: 2_000, draws: 2_000, exceedances: None, particles: 48, floor: Some(floor) }
    }
}

/// A screen's number of tests and of nulls, and the share of the tests that each common null serves.
pub(crate) struct Budget {
    options: Permutations,
    pub tests: f64,
    nulls: f64,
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
        shares.values_mut().for_each(|seen| *seen /= sampled);
        Self { options: options.clone(), tests, nulls, shares }
    }

    /// For a screen in which each pair may need its own null.
    pub fn unshared(options: &Permutations, pairs: u64) -> Self {
        Self { options: options.clone(), tests: pairs as f64, nulls: pairs as f64, shares: HashMap::new() }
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
        if self.options.tail && self.nulls > MANY_NULLS {
            // Rounded, because the number of tests is an estimate.
            effort.floor = Some(self.options.p_min.unwrap_or(DEEP_ENOUGH / self.tests.log2().ceil().exp2()));
        }
        let is_crowded = self.options.tail && self.nulls > CROWD;
        if is_crowded && served < SERVED_IN_A_CROWD {
            effort.draws = effort.draws.min(DRAWS_IN_A_CROWD);
        }
        if is_crowded && self.tests > HUGE_SCREEN {
            Effort { particles: FEWEST_PARTICLES, ..effort }
        } else {
            effort.modest()
        }
    }
}
