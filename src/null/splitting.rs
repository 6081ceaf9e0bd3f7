//! Deep tails by adaptive multilevel splitting (as fgsea does for gene sets).
//!
//! A population of arrangements above a level estimates how the tail falls beyond it. Its median
//! becomes the next level, the upper half is copied, and swaps that stay above the level mix them.
//! Particles have equal weights, unless some are [favoured](super::hits).

use super::hits::{Favour, Hits, Load};
use super::p_value::{PType, PValue};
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
    load: Load,
    /// Its share of the probability, up to a factor that all have.
    weight: f64,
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
        let hits = &statistic.hits;
        let particle = |((arrangement, ordered), lineage): ((Vec<u32>, OrderedValue), usize)| {
            let mut state = statistic.new_state();
            statistic.set_state(&arrangement, &mut state);
            let load = hits.as_ref().map_or_else(Load::default, |hits| hits.load(&statistic.layout, &arrangement));
            (Particle { arrangement, state, load, weight: 1.0, lineage }, ordered)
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
        let loads = self.particles[..self.survivors].iter().map(|(particle, _)| (particle.load.total, particle.weight));
        let favour = Favour::flattening(loads);
        self.resample(&favour, Stream::new(round_seed, u64::MAX));

        let (threshold, level, proposals) =
            (statistic.reduction.threshold(self.level.value), self.level, self.proposals(statistic));
        let group_size = (4_096 / proposals).clamp(1, 16);
        let accepted = control.map(self.particles.chunks_mut(group_size).zip(0..), |(group, number)| {
            let mut walk = Walk {
                statistic,
                threshold: &threshold,
                level,
                favoured: statistic.hits.as_ref().map(|hits| (hits, &favour)),
                stream: Stream::new(round_seed, number),
                next: statistic.new_state(),
                scratch: statistic.reduction.scratch(),
            };
            Ok(group.iter_mut().map(|particle| walk.mix(particle, proposals)).sum::<usize>())
        })?;
        self.acceptance = accepted.iter().sum::<usize>() as f64 / (size * proposals) as f64;

        sort_descending(&mut self.particles, statistic.reduction.tolerance);
        let weights = || self.particles.iter().map(|(particle, _)| particle.weight);
        let running = weights().scan(0.0, |sum, weight| Some(*sum + weight).inspect(|next| *sum = *next));
        let at_or_above: Vec<f64> = running.collect();
        let total = at_or_above[size - 1];
        let unit = weights().map(|weight| weight * weight).sum::<f64>() / total;
        self.survivors = at_or_above.partition_point(|&weight| weight <= 0.5 * total).max(1);
        let least_error = self.lineage_variance().sqrt() / std::f64::consts::LN_2;
        // (1 + b) / (1 + N) at each step keeps the product a valid p-value on average.
        let beyond = |place: usize| {
            let p = (at_or_above[place] + unit) / (total + unit);
            self.reached.times(PValue::new(p, (1.0 - p) / (at_or_above[place] / unit + 1.0), PType::Tail))
        };
        let step = |place: usize| {
            let ideal = beyond(place);
            (self.particles[place].1.value, PValue { error: ideal.error.max(least_error), ..ideal })
        };
        let passed = (self.survivors..size).rev().map(step).collect();
        (self.level, self.reached) = (self.particles[self.survivors].1, beyond(self.survivors - 1));
        Ok(passed)
    }

    /// The variance of ln p, from how unevenly the founders have left descendants (Chan and Lai
    /// 2013). Unlike the formula for independent particles, it sees slow mixing. Once few lineages
    /// are left, the survivors become the founders.
    fn lineage_variance(&mut self) -> f64 {
        const TOO_FEW_LINEAGES: f64 = 0.3;
        let mut shares = vec![0.0; self.particles.len()];
        let survivors = &mut self.particles[..self.survivors];
        let total: f64 = survivors.iter().map(|(particle, _)| particle.weight).sum();
        survivors.iter().for_each(|(particle, _)| shares[particle.lineage] += particle.weight / total);
        let concentration: f64 = shares.iter().map(|share| share * share).sum();
        let variance = self.earlier_variance - (1.0 - concentration.min(0.9)).ln();
        if concentration > TOO_FEW_LINEAGES {
            survivors.iter_mut().zip(0..).for_each(|((particle, _), lineage)| particle.lineage = lineage);
            self.earlier_variance = variance;
        }
        variance
    }

    /// Fills the population with copies of the survivors, in proportion to their weight and `favour`, up to one.
    fn resample(&mut self, favour: &Favour, mut stream: Stream) {
        let share = |(particle, _): &(Particle, OrderedValue)| particle.weight * favour.factor(particle.load.total);
        let (size, survivors) = (self.particles.len(), &self.particles[..self.survivors]);
        let spacing = survivors.iter().map(share).sum::<f64>() / size as f64;
        let (mut end, mut sources, mut free) = (stream.uniform(), Vec::new(), Vec::new());
        for (index, survivor) in survivors.iter().enumerate() {
            let start = end as usize;
            end += share(survivor) / spacing;
            match end as usize - start {
                0 => free.push(index),
                copies => sources.extend(std::iter::repeat_n(index, copies - 1)),
            }
        }
        // Rounding may leave one place over.
        sources.extend(sources.last().copied());
        for (place, source) in free.into_iter().chain(self.survivors..size).zip(sources) {
            let Ok([(copy, ordered), source]) = self.particles.get_disjoint_mut([place, source]) else { continue };
            copy.arrangement.copy_from_slice(&source.0.arrangement);
            copy.state.copy_from_slice(&source.0.state);
            copy.load.copy_from(&source.0.load);
            (copy.lineage, *ordered) = (source.0.lineage, source.1);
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
/// Where rare values can meet, a particle is also offered this many swaps that are aimed at them.
const AIMED_SWAPS: usize = 96;

/// Metropolis steps among the arrangements at or above a level.
struct Walk<'a> {
    statistic: &'a PermutedStatistic,
    threshold: &'a Threshold,
    level: OrderedValue,
    favoured: Option<(&'a Hits, &'a Favour)>,
    stream: Stream,
    next: Vec<F64x4>,
    scratch: Vec<F64x4>,
}

impl Walk<'_> {
    /// Returns the number of swaps taken. The draw is integrated out while mixing: an arrangement
    /// tied with the level has the level's draw as its weight.
    fn mix(&mut self, (particle, ordered): &mut (Particle, OrderedValue), proposals: usize) -> usize {
        let Self { statistic, threshold, level, favoured, stream, next, scratch } = self;
        let Particle { arrangement, state, load, weight, .. } = particle;
        let mut is_tied = ordered.value <= level.value;
        let aimed = if favoured.is_some() { AIMED_SWAPS.div_ceil(proposals.div_ceil(BATCH)) } else { 0 };
        let accepted = vectorized(
            #[inline(always)]
            || {
                let mut accepted = 0;
                let mut batch = [(0, 0); BATCH];
                for start in (0..proposals).step_by(BATCH) {
                    let batch = &mut batch[..BATCH.min(proposals - start)];
                    for places in batch.iter_mut() {
                        *places = statistic.layout.propose_swap(stream);
                    }
                    statistic.prefetch(arrangement, batch);
                    for number in 0..batch.len() + aimed {
                        let (places, odds) = match (batch.get(number), *favoured) {
                            (Some(&places), _) => (places, 1.0),
                            (None, Some((hits, _))) => hits.propose(load, arrangement, stream),
                            (None, None) => break,
                        };
                        if arrangement[places.0] == arrangement[places.1]
                            || statistic.layout.fixed[places.0] == statistic.layout.fixed[places.1]
                        {
                            continue;
                        }
                        if let Some((hits, favour)) = *favoured {
                            let after = favour.factor(hits.total_after(load, arrangement, places));
                            if stream.uniform() * favour.factor(load.total) > odds * after {
                                continue;
                            }
                        }
                        match statistic.try_swap(arrangement, places, (state, next), threshold, scratch) {
                            Ordering::Greater => is_tied = false,
                            Ordering::Equal if is_tied || stream.uniform() < level.draw => is_tied = true,
                            _ => continue,
                        }
                        if let Some((hits, _)) = *favoured {
                            hits.record(load, arrangement, places);
                        }
                        arrangement.swap(places.0, places.1);
                        std::mem::swap(state, next);
                        accepted += usize::from(number < batch.len());
                    }
                }
                accepted
            },
        );
        *weight = favoured.map_or(1.0, |(_, favour)| favour.factor(load.total).recip());
        *ordered = if is_tied {
            OrderedValue { value: level.value, draw: level.draw * stream.uniform() }
        } else {
            OrderedValue { value: statistic.value(state, scratch), draw: stream.uniform() }
        };
        accepted
    }
}
