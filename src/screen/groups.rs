//! Groups of samples that are each compared with the rest, and the sizes of their differences.

use super::depth::Depth;
use super::row::Contrast;
use super::source::{Block, Source};
use crate::data::{Column, MISSING, SparseColumn, Values, sorted_rows, ties};
use crate::error::{Result, require};
use crate::measure::indicators::check_level_count;
use crate::numeric::summary::extremes;

/// Each sample's group, for [`Screen::markers`](super::Screen::markers). As a source, it has a feature for each
/// group, which says whether a sample is in it.
#[derive(Clone, Debug)]
pub struct Groups {
    pub(super) codes: Vec<u16>,
    sizes: Vec<f64>,
}

impl Groups {
    /// From codes that count from 0, with none missing.
    pub fn new(codes: &[u32]) -> Result<Self> {
        let count = codes.iter().max().map_or(0, |&last| last as usize + 1);
        require(count >= 2 && !codes.contains(&MISSING), "groups", "complete, and at least 2 in number", count)?;
        check_level_count(count)?;
        let mut sizes = vec![0.0; count];
        codes.iter().for_each(|&code| sizes[code as usize] += 1.0);
        Ok(Self { codes: codes.iter().map(|&code| code as u16).collect(), sizes })
    }

    /// Of a column with two values, none missing, in their order.
    pub(super) fn if_two(column: &Column<'_>) -> Option<Self> {
        let values = column.as_numbers();
        let ends = extremes(&values);
        let codes = values.iter().map(|value| ends.iter().position(|end| end == value).map(|code| code as u32));
        Self::new(&codes.collect::<Option<Vec<u32>>>()?).ok()
    }

    pub(super) fn count(&self) -> usize {
        self.sizes.len()
    }
}

impl Source for Groups {
    fn shape(&self) -> (usize, usize) {
        (self.codes.len(), self.count())
    }

    fn read(&self, features: &[u32]) -> Result<Block<'_>> {
        let is_in = |&group: &u32| {
            Column::Categorical(self.codes.iter().map(|&own| u32::from(u32::from(own) == group)).collect())
        };
        Ok(Block::Columns(features.iter().map(is_in).collect()))
    }
}

/// Measures how features differ between groups.
pub(super) struct Contrasts<'a> {
    pub groups: &'a Groups,
    units: Units<'a>,
    one_read: Option<f64>,
}

enum Units<'a> {
    /// Those of a fold change, with any factors that bring counts to the mean depth.
    Amounts(&'a Depth, Option<Vec<f64>>),
    /// The values' own, though counts are brought to the mean depth too.
    Own(Option<(&'a Depth, Vec<f64>)>),
}

/// What a group has of a feature.
#[derive(Clone, Copy, Default)]
struct Sums {
    samples: f64,
    /// Those that are not left out as zeros, and those above zero.
    listed: f64,
    seen: f64,
    amounts: f64,
    ranks: f64,
}

/// A feature's amounts, and their places in increasing order with whether each is above the one before.
pub(super) struct Sorted<'v> {
    amounts: SparseColumn<'v>,
    places: Vec<u32>,
    is_new: Vec<bool>,
    samples: usize,
}

impl<'a> Contrasts<'a> {
    pub fn new(groups: &'a Groups, depth: &'a Depth) -> Self {
        Self { groups, units: Units::Amounts(depth, depth.to_mean_depth()), one_read: depth.one_read() }
    }

    pub fn in_own_units(groups: &'a Groups, depth: Option<&'a Depth>) -> Self {
        Self {
            groups,
            units: Units::Own(depth.and_then(|depth| Some((depth, depth.to_mean_depth()?)))),
            one_read: None,
        }
    }

    pub fn sort<'v>(&self, values: &'v Values<'_>) -> Sorted<'v> {
        let mut amounts = match &self.units {
            Units::Amounts(depth, factors) => depth.amounts(values, factors.as_deref()),
            Units::Own(Some((depth, factors))) => depth.scaled(values, factors),
            Units::Own(None) => values.entries(true),
        };
        let samples = self.groups.codes.len();
        // The zeros that are left out must come first.
        if amounts.values.iter().fold(false, |any, &amount| any | (amount <= 0.0)) {
            amounts = SparseColumn { values: amounts.dense(samples).into(), rows: (0..samples as u32).collect() };
        }
        let (places, is_new) = sorted_rows(&amounts.values);
        Sorted { amounts, places, is_new, samples }
    }

    /// Of each group with the rest.
    pub fn of(&self, Sorted { amounts, places, is_new, samples }: &Sorted<'_>) -> Vec<Contrast> {
        let groups = Vec::from_iter(amounts.rows.iter().map(|&row| self.groups.codes[row as usize]));
        let mut sums = Vec::from_iter(self.groups.sizes.iter().map(|&samples| Sums { samples, ..Sums::default() }));
        for (&group, &amount) in groups.iter().zip(amounts.values.iter()) {
            let own = &mut sums[group as usize];
            if amount.is_nan() {
                own.samples -= 1.0;
            } else {
                (own.listed, own.seen, own.amounts) =
                    (own.listed + 1.0, own.seen + f64::from(amount > 0.0), own.amounts + amount);
            }
        }
        let zeros = (samples - groups.len()) as f64;
        for tie in ties(is_new) {
            let rank = zeros + 0.5 * (tie.start + tie.end) as f64;
            places[tie].iter().for_each(|&place| sums[groups[place as usize] as usize].ranks += rank);
        }
        let [samples, seen, amounts] = [|own: &Sums| own.samples, |own: &Sums| own.seen, |own: &Sums| own.amounts]
            .map(|field| sums.iter().map(field).sum::<f64>());
        let contrast = |own: &Sums| {
            let rest = samples - own.samples;
            let ranks = own.ranks + 0.5 * zeros * (own.samples - own.listed);
            let [inside, outside] = [own.amounts / own.samples, (amounts - own.amounts) / rest];
            // Half a read in the smaller of the two keeps the ratio finite, and favours neither.
            let half_a_read = self.one_read.map(|read| 0.5 * read / own.samples.min(rest));
            Contrast {
                auc: (ranks - 0.5 * own.samples * own.samples) / (own.samples * rest),
                log2_fold: half_a_read.map_or(inside - outside, |half| ((inside + half) / (outside + half)).log2()),
                difference: inside - outside,
                seen: [own.seen / own.samples, (seen - own.seen) / rest],
            }
        };
        sums.iter().map(contrast).collect()
    }
}

impl Sorted<'_> {
    /// The number of each sample's class of neighbouring ranks, if there are so many distinct values that the
    /// classes are as good. A small tie is never cut, and a large one has a class to itself.
    pub fn classes(&self) -> Option<Values<'_>> {
        const MANY: usize = 1_024;
        const CLASSES: usize = 64;
        if self.is_new.iter().filter(|is_new| **is_new).count() < MANY {
            return None;
        }
        let (mut classes, size) = (vec![f64::NAN; self.amounts.rows.len()], self.places.len() / CLASSES);
        let (mut class, mut filled) = (0.0, size);
        for tie in ties(&self.is_new) {
            if filled + tie.len() > size {
                (class, filled) = (class + 1.0, 0);
            }
            filled += tie.len();
            self.places[tie].iter().for_each(|&place| classes[place as usize] = class);
        }
        Some(Values::Sparse(SparseColumn { rows: self.amounts.rows[..].into(), values: classes.into() }, self.samples))
    }
}
