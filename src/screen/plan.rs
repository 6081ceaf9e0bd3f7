//! Cutting a screen's pairs into units of work, by the data's shape and the options alone.

use super::part::Identity;
use super::row::{Pair, Selection};
use super::source::BLOCK_VALUES;
use crate::control::chunks;
use crate::error::{Error, Result, require};
use crate::measure::Side;
use crate::memory::require_memory;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;

/// With fewer features on one side, a screen is thin: reading the other side is much of its work.
const THIN: usize = 16;
/// A screen has at least about this many units, so that they can be shared out evenly.
const UNITS_IF_THIN: u64 = 16;
const UNITS: u64 = 64;
const FEWEST_PAIRS: u64 = 8;
/// Where each feature meets many others, this many blocks of a side are held and sorted together.
const BLOCKS_HELD: usize = 8;
/// The pilot has up to this many features a side, from this many places. Up to this many pairs, it has all.
const PILOT_FEATURES: usize = 256;
const PILOT_RUNS: usize = 4;
pub(super) const PILOT_PAIRS: usize = 4_096;

/// Which pairs a screen tests. Without `y` features, both members of a pair are `x` features.
#[derive(Clone, Debug)]
pub enum Pairs {
    /// Each `x` with each `y`; or each pair within `x`, once.
    All,
    /// These, by index from 0.
    Listed(Vec<(u32, u32)>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Unit {
    /// For each side, the features to hold, and which `places` of them count once the embedding has
    /// sorted like next to like. A triangle has the same on both sides, and takes each pair once.
    Rectangle {
        features: [Range<usize>; 2],
        places: [Range<usize>; 2],
        is_triangle: bool,
    },
    Listed(Vec<Pair>),
}

impl Unit {
    pub fn len(&self) -> u64 {
        match self {
            Self::Rectangle { places, is_triangle, .. } => pair_count([places[0].len(), places[1].len()], *is_triangle),
            Self::Listed(pairs) => pairs.len() as u64,
        }
    }

    /// The features that a side must hold, in increasing order.
    pub fn features(&self, side: Side, is_within: bool) -> Vec<u32> {
        match self {
            Self::Rectangle { features, .. } => features[side as usize].clone().map(|index| index as u32).collect(),
            Self::Listed(pairs) if is_within => distinct(pairs.iter().flat_map(|&(x, y)| [x, y])),
            Self::Listed(pairs) => distinct(pairs.iter().map(|&(x, y)| if side == Side::X { x } else { y })),
        }
    }
}

pub(super) fn pair_count([x, y]: [usize; 2], is_triangle: bool) -> u64 {
    if is_triangle { x as u64 * x.saturating_sub(1) as u64 / 2 } else { x as u64 * y as u64 }
}

fn features_in_a_block(weight: usize) -> usize {
    (BLOCK_VALUES / weight.max(1)).max(FEWEST_PAIRS as usize)
}

fn distinct(features: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut features: Vec<u32> = features.collect();
    features.sort_unstable();
    features.dedup();
    features
}

/// All that the units depend on, besides the pairs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Dimensions {
    /// What a feature weighs, in ranked samples.
    pub samples: usize,
    /// The same for an `x` of a thin screen, which stays sparse if it is.
    pub thin_samples: usize,
    pub counts: [usize; 2],
    /// Whether the y are groups, which all meet an x at once.
    pub by_group: bool,
    pub is_within: bool,
    /// A second or so of work.
    pub most_pairs: u64,
    /// How many pairs the pilot has for each of its features.
    pub pilot_rounds: usize,
    /// Whether each y should meet as many of its partners as possible at once.
    pub by_family: bool,
    /// Whether even a small screen is to have many units.
    pub is_shared_out: bool,
}

impl Dimensions {
    pub fn has_one_y(&self) -> bool {
        !self.is_within && self.counts[1] == 1
    }

    pub fn is_thin(&self) -> bool {
        self.by_group || !self.is_within && self.counts.iter().any(|&count| count < THIN)
    }

    fn block_features(&self) -> usize {
        features_in_a_block(self.samples)
    }

    pub fn units(&self, pairs: &Pairs) -> Result<Vec<Unit>> {
        let Pairs::Listed(pairs) = pairs else { return self.rectangles() };
        let stray = pairs.iter().find(|&&(x, y)| x as usize >= self.counts[0] || y as usize >= self.counts[1]);
        require(stray.is_none(), "pairs", &format!("indices below {:?}", self.counts), stray)?;
        // In order of their first partners, features such as neighbouring genes share most of the others.
        let (mut pairs, mut first_partners) = (pairs.clone(), vec![u32::MAX; self.counts[1]]);
        pairs.iter().for_each(|&(x, y)| first_partners[y as usize] = first_partners[y as usize].min(x));
        pairs.sort_unstable_by_key(|&(x, y)| (first_partners[y as usize], y, x));
        let size = (pairs.len() as u64)
            .div_ceil(if self.is_shared_out { UNITS_IF_THIN } else { 1 })
            .clamp(FEWEST_PAIRS, self.most_pairs);
        let (mut units, mut features) = (Vec::<Vec<Pair>>::new(), 0);
        let mut last_units = self.counts.map(|count| vec![0; count]);
        for (x, y) in pairs {
            if units.last().is_none_or(|unit| unit.len() as u64 == size)
                || features >= BLOCKS_HELD * self.block_features()
            {
                units.push(Vec::new());
                features = 0;
            }
            let number = units.len();
            for (last_units, feature) in last_units.iter_mut().zip([x, y]) {
                features += usize::from(std::mem::replace(&mut last_units[feature as usize], number) != number);
            }
            units[number - 1].push((x, y));
        }
        Ok(units.into_iter().map(Unit::Listed).collect())
    }

    fn rectangles(&self) -> Result<Vec<Unit>> {
        const MOST_UNITS: f64 = (1 << 22) as f64;
        let is_thin = self.is_thin();
        let extents = self.extents(is_thin);
        let (pairs, each) = (pair_count(self.counts, self.is_within) as f64, (extents[0] * extents[1]) as f64);
        if pairs > MOST_UNITS * each {
            let problem =
                format!("There are {pairs:.0} pairs, and the limit for such a screen is {:.0}", MOST_UNITS * each);
            return Err(Error::TooLarge { problem, advice: "Screen fewer features, or list the `pairs`" });
        }
        require_memory(3.0 * size_of::<Unit>() as f64 * pairs / each, "The plan", "Screen fewer features")?;
        let held = extents
            .map(|extent| if is_thin { extent } else { extent * (BLOCKS_HELD * self.block_features() / extent) });
        let grid = |ends: [usize; 2], sizes: [usize; 2], is_triangle: bool| {
            let all = chunks(0..ends[0], sizes[0])
                .flat_map(move |x| chunks(0..ends[1], sizes[1]).map(move |y| [x.clone(), y]));
            all.filter(move |[x, y]| !is_triangle || x.start <= y.start)
        };
        let units = grid(self.counts, held, self.is_within).flat_map(|features| {
            let is_diagonal = self.is_within && features[0] == features[1];
            grid([features[0].len(), features[1].len()], extents, is_diagonal).map(move |places| Unit::Rectangle {
                features: features.clone(),
                is_triangle: is_diagonal && places[0] == places[1],
                places,
            })
        });
        Ok(units.collect())
    }

    /// How many features of each side a rectangle has.
    fn extents(&self, is_thin: bool) -> [usize; 2] {
        const TILE: usize = crate::measure::tile::LANES;
        let units = if !self.is_shared_out {
            1
        } else if is_thin {
            UNITS_IF_THIN
        } else {
            UNITS
        };
        let size =
            pair_count(self.counts, self.is_within).div_ceil(units).clamp(FEWEST_PAIRS, self.most_pairs) as usize;
        let fit = |side: usize, wanted: usize| {
            let is_long = is_thin && side == 0;
            let wanted =
                wanted.min(if is_long { features_in_a_block(self.thin_samples) } else { self.block_features() });
            (if wanted > 4 * TILE { wanted.next_multiple_of(TILE) } else { wanted }).clamp(1, self.counts[side].max(1))
        };
        if self.is_within {
            return [fit(0, size.isqrt()); 2];
        }
        if self.by_group {
            return [fit(0, size.div_ceil(self.counts[1])), self.counts[1]];
        }
        let short = usize::from(self.counts[1] <= self.counts[0]);
        let (first, wanted) = match (is_thin, self.by_family) {
            (true, _) => (short, THIN),
            (false, true) => (0, size),
            (false, false) => (short, size.isqrt()),
        };
        let mut extents = [fit(first, wanted); 2];
        extents[1 - first] = fit(1 - first, size.div_ceil(extents[first]));
        extents
    }

    /// A fixed sample of the pairs, which shows what kinds there are.
    pub fn pilot(&self, units: &[Unit]) -> Unit {
        let listed = || units.iter().flat_map(|unit| if let Unit::Listed(pairs) = unit { &pairs[..] } else { &[] });
        let count = listed().count();
        if count > 0 {
            let wanted = (count / UNITS_IF_THIN as usize)
                .clamp(PILOT_FEATURES, self.pilot_rounds * PILOT_FEATURES)
                .min(self.block_features());
            return Unit::Listed(listed().step_by(count.div_ceil(wanted)).copied().collect());
        }
        let [x, y] = self.counts.map(|count| {
            let length = PILOT_FEATURES.min(self.block_features()).div_ceil(PILOT_RUNS);
            let runs = chunks(0..count, count.div_ceil(PILOT_RUNS));
            runs.flat_map(|run| run.take(length)).map(|index| index as u32).collect::<Vec<u32>>()
        });
        if pair_count(self.counts, self.is_within) <= PILOT_PAIRS as u64 && [x.len(), y.len()] == self.counts {
            let all = x.iter().flat_map(|&x| y.iter().map(move |&y| (x, y)));
            return Unit::Listed(all.filter(|(x, y)| !self.is_within || x < y).collect());
        }
        // In one round no feature of the longer side comes twice, so the pairs are nearly independent.
        let (length, rounds) = (x.len().max(y.len()), self.pilot_rounds.min(x.len().min(y.len()) / 2).max(1));
        let pair = |index: usize| (x[index % length % x.len()], y[(index % length + index / length + 1) % y.len()]);
        Unit::Listed((0..length * rounds).map(pair).collect())
    }
}

/// Units of a screen that are still to be done, from [`Screen::plan`](super::Screen::plan). It can be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(super) units: Vec<(u32, Unit)>,
    pub(super) whole: Whole,
}

/// What every share of a plan must know of the whole screen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Whole {
    pub shape: Dimensions,
    pub pairs: u64,
    pub unit_count: u32,
    pub is_listed: bool,
    /// For max-T, the number of pairs of each y.
    pub family_sizes: Vec<u32>,
    pub pilot: Unit,
    pub selection: Selection,
    /// Of the screen alone, which a worker checks against its own.
    pub screen: Identity,
    /// That with the selection and the units and, with a checkpoint, all features.
    pub identity: Identity,
    pub checkpoint: Option<PathBuf>,
}

impl Plan {
    /// Shares of nearly equal size, at most `parts` of them.
    pub fn split(self, parts: usize) -> Vec<Self> {
        // Neighbours read the same data, so they go together. But like work lies together too, so all get some of it.
        const RUNS_EACH: usize = 16;
        let mut shares: Vec<(u64, Vec<(u32, Unit)>)> = vec![Default::default(); parts.max(1)];
        for run in self.units.chunks((self.units.len() / (RUNS_EACH * shares.len())).max(1)) {
            if let Some((load, units)) = shares.iter_mut().min_by_key(|share| share.0) {
                *load += run.iter().map(|(_, unit)| unit.len()).sum::<u64>();
                units.extend_from_slice(run);
            }
        }
        let shares = shares.into_iter().filter(|(_, units)| !units.is_empty());
        shares.map(|(_, units)| Self { units, whole: self.whole.clone() }).collect()
    }

    /// If `top` will drop many rows: all pairs of the features that are held first, and how many of them to test.
    pub(super) fn preview(&self) -> Option<(Unit, usize)> {
        /// Making a row costs about as much as looking at this many samples of pairs.
        const ROW_COST: f64 = (1 << 21) as f64;
        const PAIRS_PER_ROW: u64 = 32;
        let (Whole { shape, selection, pairs, .. }, (_, first)) = (&self.whole, self.units.first()?);
        let Unit::Rectangle { features, .. } = first else { return None };
        let is_triangle = shape.is_within && features[0] == features[1];
        let unit = Unit::Rectangle {
            features: features.clone(),
            places: features.clone().map(|own| 0..own.len()),
            is_triangle,
        };
        let pays = selection.top as f64 * ROW_COST >= unit.len() as f64 * shape.samples as f64
            && selection.top as u64 <= unit.len().min(self.pairs()) / PAIRS_PER_ROW
            && selection.top as f64 <= selection.max_p * *pairs as f64;
        (pays && !shape.is_thin() && !selection.keeps_all(*pairs)).then(|| (unit, selection.top + selection.top / 4))
    }

    /// The number of pairs to do.
    pub fn pairs(&self) -> u64 {
        self.units.iter().map(|(_, unit)| unit.len()).sum()
    }

    /// The features of one source that it will read, in increasing order.
    pub fn features(&self, source: Side) -> Vec<u32> {
        let Dimensions { is_within, counts, .. } = self.whole.shape;
        let mut is_read = vec![false; counts[source as usize]];
        for unit in self.units.iter().map(|(_, unit)| unit).chain([&self.whole.pilot]) {
            for side in [Side::X, Side::Y].into_iter().filter(|&side| source == if is_within { Side::X } else { side })
            {
                unit.features(side, is_within).into_iter().for_each(|feature| is_read[feature as usize] = true);
            }
        }
        (0..is_read.len() as u32).filter(|&feature| is_read[feature as usize]).collect()
    }
}
