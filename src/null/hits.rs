//! Heavy hits: a rare value of one variable on a rare value of the other.
//!
//! A few of them can outweigh all other samples, so a table's far tail may lie in a mode that its near
//! tail hardly contains, and that no run of swaps above a level reaches. Splitting therefore favours
//! arrangements whose load of hits is rare, and weights them back.

use super::layout::{Block, Layout};
use crate::random::Stream;
use std::f64::consts::E;
use std::ops::Range;

/// A sample is heavy from this multiple of the mean leverage on. Hits matter if both sides reach the next.
const HEAVY: f64 = 3.0;
const VERY_HEAVY: f64 = 10.0;
/// A hit has no surprise where its cell expects this many samples.
const UNSURPRISING: f64 = 3.0;

/// A basis row's squared norm, which is about one over the count of a rare value. Zero unless it is heavy.
#[derive(Clone, Copy)]
struct Leverage {
    size: f64,
    ln: f64,
}

impl Leverage {
    const LIGHT: Self = Self { size: 0.0, ln: f64::NEG_INFINITY };

    fn of_heavy(sizes: &[f64], mean: f64) -> Option<Vec<Self>> {
        let leverage = |&size: &f64| if size > HEAVY * mean { Self { size, ln: size.ln() } } else { Self::LIGHT };
        sizes.iter().any(|&size| size > VERY_HEAVY * mean).then(|| sizes.iter().map(leverage).collect())
    }
}

/// Draws an index in proportion to its size.
struct Lottery {
    running_totals: Vec<f64>,
}

impl Lottery {
    fn new(sizes: impl Iterator<Item = f64>) -> Self {
        let add = |total: &mut f64, size: f64| {
            *total += size;
            Some(*total)
        };
        Self { running_totals: sizes.scan(0.0, add).collect() }
    }

    fn total(&self) -> f64 {
        self.running_totals.last().copied().unwrap_or(0.0)
    }

    fn draw(&self, stream: &mut Stream) -> usize {
        let ticket = stream.uniform() * self.total();
        self.running_totals.partition_point(|&total| total < ticket)
    }
}

/// A block's heavy samples, numbered from `first` on.
struct Pool {
    block: Block,
    first: usize,
    samples: Lottery,
}

/// The heavy places and heavy moving samples of a layout.
pub(super) struct Hits {
    /// Of each active place.
    places: Vec<Leverage>,
    /// Each active place's tie, numbered from 1 among the heavy ones, or 0.
    ties: Vec<u32>,
    /// Of each moving atom, with a range that holds the numbers of its heavy samples.
    atoms: Vec<(Leverage, Range<usize>)>,
    pools: Vec<Pool>,
    /// The heavy places that can be hit, each with its pool.
    targets: Vec<(usize, usize)>,
    target_lottery: Lottery,
    ln_scale: f64,
}

/// An arrangement's hits.
#[derive(Clone, Default)]
pub(super) struct Load {
    /// The Euclidean norm of `by_tie`, which is largest where the hits share a tie, as the statistic is.
    pub total: f64,
    /// The sum of the surprises in each heavy fixed tie.
    by_tie: Vec<f64>,
    /// The place of each heavy sample.
    holders: Vec<u32>,
}

impl Load {
    pub fn copy_from(&mut self, other: &Self) {
        self.total = other.total;
        self.by_tie.copy_from_slice(&other.by_tie);
        self.holders.copy_from_slice(&other.holders);
    }
}

impl Hits {
    /// From the leverages of the active places and of the moving atoms. `None` if no hit is heavy.
    pub fn new(layout: &Layout, places: &[f64], atoms: &[f64]) -> Option<Self> {
        let samples = layout.start.len() as f64;
        let place_mean = places.iter().sum::<f64>() / samples;
        let atom_mean = layout.start.iter().map(|&atom| atoms[atom as usize]).sum::<f64>() / samples;
        let places = Leverage::of_heavy(places, place_mean)?;
        let mut number = 0;
        let tie = |(place, own): (usize, &Leverage)| {
            number += u32::from(own.size > 0.0 && (place == 0 || layout.fixed[place - 1] != layout.fixed[place]));
            if own.size > 0.0 { number } else { 0 }
        };
        let ties = places.iter().enumerate().map(tie).collect();
        let mut atoms: Vec<_> = Leverage::of_heavy(atoms, atom_mean)?.into_iter().map(|atom| (atom, 0..0)).collect();
        let (mut pools, mut targets, mut count) = (Vec::new(), Vec::new(), 0);
        for block in &layout.blocks {
            let (first, mut sizes) = (count, Vec::new());
            for index in 0..block.len() {
                let (leverage, numbers) = &mut atoms[layout.start[block.place(index)] as usize];
                if leverage.size > 0.0 {
                    *numbers = if numbers.end == 0 { count } else { numbers.start }..count + 1;
                    sizes.push(leverage.size);
                    count += 1;
                }
            }
            if count > first {
                let heavy = block.active.clone().filter(|&place| places[place].size > 0.0);
                targets.extend(heavy.map(|place| (place, pools.len())));
                pools.push(Pool { block: block.clone(), first, samples: Lottery::new(sizes.into_iter()) });
            }
        }
        let target_lottery = Lottery::new(targets.iter().map(|target| places[target.0].size));
        let ln_scale = (UNSURPRISING * samples).ln();
        (!targets.is_empty()).then_some(Self { places, ties, atoms, pools, targets, target_lottery, ln_scale })
    }

    pub fn load(&self, layout: &Layout, arrangement: &[u32]) -> Load {
        let mut holders = Vec::new();
        for block in &layout.blocks {
            let (first, places) = (holders.len(), block.active.clone().chain(block.passive.clone()));
            holders.extend(places.filter(|&place| self.atom(arrangement[place]).size > 0.0).map(|place| place as u32));
            holders[first..].sort_by_key(|&place| arrangement[place as usize]);
        }
        let mut by_tie = vec![0.0; self.ties.iter().max().map_or(0, |&last| last as usize) + 1];
        for place in holders.iter().map(|&place| place as usize) {
            by_tie[self.tie(place)] += self.surprise(place, arrangement[place]);
        }
        Load { total: by_tie.iter().map(|sum| sum * sum).sum::<f64>().sqrt(), by_tie, holders }
    }

    #[inline(always)]
    fn tie(&self, place: usize) -> usize {
        self.ties.get(place).map_or(0, |&tie| tie as usize)
    }

    #[inline(always)]
    fn place(&self, place: usize) -> Leverage {
        self.places.get(place).copied().unwrap_or(Leverage::LIGHT)
    }

    #[inline(always)]
    fn atom(&self, atom: u32) -> Leverage {
        self.atoms[atom as usize].0
    }

    /// About −ln of the count that the hit's cell expects.
    #[inline(always)]
    fn surprise(&self, place: usize, atom: u32) -> f64 {
        (self.place(place).ln + self.atom(atom).ln + self.ln_scale).max(0.0)
    }

    /// The two ties of a swap, each with what it gains.
    #[inline(always)]
    fn gains(&self, arrangement: &[u32], (first, second): (usize, usize)) -> [(usize, f64); 2] {
        let gain =
            |own: usize, other: usize| self.surprise(own, arrangement[other]) - self.surprise(own, arrangement[own]);
        [(self.tie(first), gain(first, second)), (self.tie(second), gain(second, first))]
    }

    /// The load's total after a swap between two ties.
    #[inline(always)]
    pub fn total_after(&self, load: &Load, arrangement: &[u32], places: (usize, usize)) -> f64 {
        let [first, second] = self.gains(arrangement, places).map(|(tie, gain)| gain * (2.0 * load.by_tie[tie] + gain));
        if first == 0.0 && second == 0.0 {
            load.total
        } else {
            (load.total * load.total + first + second).max(0.0).sqrt()
        }
    }

    /// Keeps the load in step with a swap that is about to be made.
    pub fn record(&self, load: &mut Load, arrangement: &[u32], (first, second): (usize, usize)) {
        load.total = self.total_after(load, arrangement, (first, second));
        self.gains(arrangement, (first, second)).into_iter().for_each(|(tie, gain)| load.by_tie[tie] += gain);
        let numbers = [first, second].map(|place| {
            self.atoms[arrangement[place] as usize].1.clone().find(|&number| load.holders[number] == place as u32)
        });
        for (number, place) in numbers.into_iter().zip([second, first]) {
            number.into_iter().for_each(|number| load.holders[number] = place as u32);
        }
    }

    /// A swap that brings a heavy place a heavy sample or any sample, equally often, with its Hastings ratio.
    pub fn propose(&self, load: &Load, arrangement: &[u32], stream: &mut Stream) -> ((usize, usize), f64) {
        let (first, pool) = self.targets[self.target_lottery.draw(stream)];
        let Pool { block, first: first_sample, samples } = &self.pools[pool];
        let second = match stream.below(2) {
            0 => load.holders[first_sample + samples.draw(stream)] as usize,
            _ => block.place(stream.below(block.len())),
        };
        let any = samples.total() / block.len() as f64;
        let pull = |place: usize, from: usize| self.place(place).size * (any + self.atom(arrangement[from]).size);
        ((first, second), (pull(first, first) + pull(second, second)) / (pull(first, second) + pull(second, first)))
    }
}

/// How much more often than by chance the population holds each load, rounded to a whole number.
pub(super) struct Favour {
    /// The last stands for all higher loads too.
    factors: Vec<f64>,
}

impl Favour {
    /// For particles with these loads and weights: a part in proportion to weight, and the rest equally among the loads.
    pub fn flattening(particles: impl Iterator<Item = (f64, f64)>) -> Self {
        const EVENLY: f64 = 0.75;
        const MOST_FAVOUR: f64 = 1e8;
        /// This many loads past the highest one held are favoured in advance, each e times the last.
        const AHEAD: usize = 3;
        let mut masses = Vec::new();
        for (load, weight) in particles {
            masses.resize(masses.len().max(bin(load) + 1), 0.0);
            masses[bin(load)] += weight;
        }
        let total: f64 = masses.iter().sum();
        let held = masses.iter().filter(|&&mass| mass * MOST_FAVOUR > total).count() as f64;
        let (lowest, mut below) = (masses.iter().position(|&mass| mass > 0.0).unwrap_or(0), 1.0);
        let factor = |&mass: &f64| {
            below = if mass > 0.0 { 1.0 - EVENLY + EVENLY * total / (held * mass) } else { below * E };
            below.min(MOST_FAVOUR / held)
        };
        let factors: Vec<f64> = masses[lowest..].iter().chain(&[0.0; AHEAD]).map(factor).collect();
        Self { factors: [vec![factors[0]; lowest], factors].concat() }
    }

    #[inline(always)]
    pub fn factor(&self, load: f64) -> f64 {
        self.factors[bin(load).min(self.factors.len() - 1)]
    }
}

#[inline(always)]
fn bin(load: f64) -> usize {
    (load + 0.5) as usize
}
