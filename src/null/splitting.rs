//! Deep tails by adaptive multilevel splitting (as fgsea does for gene sets).
//!
//! A population of arrangements above a level estimates how the tail falls beyond it. Its median
//! becomes the next level, the upper half is copied, and swaps that stay above the level mix them.

use super::p_value::PValue;
use super::permuted::PermutedStatistic;
use crate::control::Control;
use crate::error::Result;
use crate::measure::reduction::Threshold;
use crate::numeric::vector::{F64x4, vectorized};
use crate::random::{Stream, derive};
use std::cmp::Ordering;

/// A value with a uniform draw that orders its ties, the smaller draw ranking higher.
/// Without it a discrete statistic would hold the level still.
#[derive(Clone, Copy, Debug)]
pub(super) struct OrderedValue {
    pub value: f64,
    pub draw: f64,
}

#[derive(Clone)]
struct Particle {
    arrangement: Vec<u32>,
    state: Vec<F64x4>,
    /// Which founder it descends from.
    lineage: usize,
}

pub(super) struct Splitting {
    /// The first `survivors` are above `level`; the others are room for copies.
    particles: Vec<(Particle, OrderedValue)>,
    survivors: usize,
    level: OrderedValue,
    /// The probability of passing `level`.
    reached: PValue,
    /// The share of proposed swaps that the last round took.
    acceptance: f64,
    /// The variance of ln p that arose before the current founders.
    earlier_variance: f64,
    seed: u64,
    rounds: u64,
}

/// Sorts from the highest down, and makes values that are tied exactly equal.
pub(super) fn sort_descending<T>(items: &mut [(T, OrderedValue)], tolerance: f64) {
    items.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
    let mut highest = f64::INFINITY;
    for (_, ordered) in items.iter_mut() {
        if ordered.value < highest - tolerance {
            highest = ordered.value;
        }
        ordered.value = highest;
    }
    items.sort_by(|a, b| b.1.value.total_cmp(&a.1.value).then(a.1.draw.total_cmp(&b.1.draw)));
}

impl Splitting {
    /// Starts from sampled `arrangements` that are above `level`, which has probability `reached`.
    pub fn new(
        statistic: &PermutedStatistic,
        arrangements: Vec<(Vec<u32>, OrderedValue)>,
        (level, reached): (OrderedValue, PValue),
        size: usize,
        seed: u64,
    ) -> Self {
        let mut scratch = statistic.reduction.scratch();
        let particle = |((arrangement, ordered), lineage): ((Vec<u32>, OrderedValue), usize)| {
            let mut state = statistic.new_state();
            statistic.evaluate(&arrangement, &mut state, &mut scratch);
            (Particle { arrangement, state, lineage }, ordered)
        };
        let mut particles: Vec<(Particle, OrderedValue)> = arrangements.into_iter().zip(0..).map(particle).collect();
        let survivors = particles.len();
        particles.resize(size, particles[0].clone());
        Self { particles, survivors, level, reached, acceptance: 0.5, earlier_variance: 0.0, seed, rounds: 0 }
    }

    /// Halves the probability. Returns the values passed, from the lowest up, each with its p-value.
    pub fn advance(&mut self, statistic: &PermutedStatistic, control: &Control) -> Result<Vec<(f64, PValue)>> {
        self.rounds += 1;
        let round_seed = derive(self.seed, self.rounds);
        let size = self.particles.len();
        self.copy_survivors(Stream::new(round_seed, u64::MAX));

        let (threshold, level, proposals) =
            (statistic.reduction.threshold(self.level.value), self.level, self.proposals(statistic));
        let group_size = (4_096 / proposals).clamp(1, 16);
        let accepted = control.map(self.particles.chunks_mut(group_size).zip(0..), |(group, number)| {
            let mut walk = Walk {
                statistic,
                threshold: &threshold,
                level,
                stream: Stream::new(round_seed, number),
                next: statistic.new_state(),
                scratch: statistic.reduction.scratch(),
            };
            Ok(group.iter_mut().map(|particle| walk.mix(particle, proposals)).sum::<usize>())
        })?;
        self.acceptance = accepted.iter().sum::<usize>() as f64 / (size * proposals) as f64;

        sort_descending(&mut self.particles, statistic.reduction.tolerance);
        self.survivors = size / 2;
        let least_error = self.lineage_variance().sqrt() / std::f64::consts::LN_2;
        // (1 + b) / (1 + N) at each step keeps the product a valid p-value on average.
        let beyond = |above: usize| {
            let ideal = self.reached.times(PValue::sampled(above, size));
            PValue { error: ideal.error.max(least_error), ..ideal }
        };
        let passed = (self.survivors..size).rev().map(|place| (self.particles[place].1.value, beyond(place + 1)));
        let passed = passed.collect();
        self.level = self.particles[self.survivors].1;
        self.reached = self.reached.times(PValue::sampled(self.survivors, size));
        Ok(passed)
    }

    /// The variance of ln p, from how unevenly the founders have left descendants (Chan and Lai
    /// 2013). Unlike the formula for independent particles, it sees slow mixing. Once few lineages
    /// are left, the survivors become the founders.
    fn lineage_variance(&mut self) -> f64 {
        const TOO_FEW_LINEAGES: f64 = 0.3;
        let survivors = &mut self.particles[..self.survivors];
        let mut shares = vec![0.0; survivors.len()];
        survivors.iter().for_each(|(particle, _)| shares[particle.lineage] += 1.0 / survivors.len() as f64);
        let concentration: f64 = shares.iter().map(|share| share * share).sum();
        let variance = self.earlier_variance - (1.0 - concentration.min(0.9)).ln();
        if concentration > TOO_FEW_LINEAGES {
            survivors.iter_mut().zip(0..).for_each(|((particle, _), lineage)| particle.lineage = lineage);
            self.earlier_variance = variance;
        }
        variance
    }

    /// Copies each survivor equally often, up to one, with no favour to the higher ones.
    fn copy_survivors(&mut self, mut stream: Stream) {
        let (survivors, copies) = self.particles.split_at_mut(self.survivors);
        let offset = stream.below(survivors.len());
        for (copy, source) in copies.iter_mut().zip(survivors.iter().cycle().skip(offset)) {
            copy.0.arrangement.copy_from_slice(&source.0.arrangement);
            copy.0.state.copy_from_slice(&source.0.state);
            (copy.0.lineage, copy.1) = (source.0.lineage, source.1);
        }
    }

    /// At depth d = −ln p the population is 1/√d standard deviations thick, and a swap moves a
    /// particle by 1/√n of one. So n/d accepted swaps part two copies, however large n is.
    fn proposals(&self, statistic: &PermutedStatistic) -> usize {
        const LEAST_SWAPS: f64 = 16.0;
        const LEAST_ACCEPTANCE: f64 = 0.05;
        let (active, depth) = (statistic.layout.active() as f64, -self.reached.p.ln());
        let copies = self.particles.len() as f64 / self.survivors as f64;
        let wanted = (LEAST_SWAPS.min(2.0 + active / 4.0) + 2.0 * active / (1.0 + depth)) * copies.log2().max(1.0);
        (wanted / self.acceptance.max(LEAST_ACCEPTANCE)).ceil() as usize
    }
}

/// Swaps are proposed this many at a time, so that their rows can be fetched together.
const BATCH: usize = 16;

/// Metropolis steps among the arrangements at or above a level.
struct Walk<'a> {
    statistic: &'a PermutedStatistic,
    threshold: &'a Threshold,
    level: OrderedValue,
    stream: Stream,
    next: Vec<F64x4>,
    scratch: Vec<F64x4>,
}

impl Walk<'_> {
    /// Returns the number of swaps taken. The draw is integrated out while mixing: an arrangement
    /// tied with the level has the level's draw as its weight.
    fn mix(&mut self, (particle, ordered): &mut (Particle, OrderedValue), proposals: usize) -> usize {
        let Self { statistic, threshold, level, stream, next, scratch } = self;
        let Particle { arrangement, state, .. } = particle;
        let mut is_tied = ordered.value <= level.value;
        let accepted = vectorized(
            #[inline(always)]
            || {
                let mut accepted = 0;
                let mut batch = [(0, 0); BATCH];
                for number in 0..proposals {
                    if number % BATCH == 0 {
                        let batch = &mut batch[..BATCH.min(proposals - number)];
                        for places in batch.iter_mut() {
                            *places = statistic.layout.propose_swap(stream);
                        }
                        statistic.prefetch(arrangement, batch);
                    }
                    let places = batch[number % BATCH];
                    if arrangement[places.0] == arrangement[places.1] {
                        continue;
                    }
                    match statistic.try_swap(arrangement, places, (state, next), threshold, scratch) {
                        Ordering::Greater => is_tied = false,
                        Ordering::Equal if is_tied || stream.uniform() < level.draw => is_tied = true,
                        _ => continue,
                    }
                    arrangement.swap(places.0, places.1);
                    std::mem::swap(state, next);
                    accepted += 1;
                }
                accepted
            },
        );
        *ordered = if is_tied {
            OrderedValue { value: level.value, draw: level.draw * stream.uniform() }
        } else {
            OrderedValue { value: statistic.value(state, scratch), draw: stream.uniform() }
        };
        accepted
    }
}
