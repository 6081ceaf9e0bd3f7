//! Some features of a source in some samples, and the signs of counts and of scores in them.
//!
//! Tables have stray columns and codes, so each sign rests on most features, never on one.

use crate::control::{Control, chunks};
use crate::data::{Column, Values};
use crate::error::Result;
use crate::numeric::summary::median;
use crate::numeric::vector::{dot, known, sum};
use crate::screen::source::{Source, map_features};

const FEATURES: usize = 2_048;
const RUNS: usize = 4;
const SAMPLES: usize = 256;
/// No genotype or dosage is above this.
pub(super) const MOST_ALLELES: f64 = 2.0;

pub(super) struct Excerpt {
    /// The numeric features, with NaN where a value is missing.
    pub features: Vec<Vec<f64>>,
}

pub(super) fn is_whole(value: f64) -> bool {
    value as u64 as f64 == value
}

impl Excerpt {
    pub fn of(source: &dyn Source, control: &Control) -> Result<Self> {
        let (samples, count) = source.shape();
        let runs = chunks(0..count, count.div_ceil(RUNS)).flat_map(|run| run.take(FEATURES / RUNS));
        let step = samples.div_ceil(SAMPLES).max(1);
        let some = |values: Values<'_>| {
            Ok(match values {
                Values::Dense(Column::Categorical(_)) => None,
                Values::Dense(Column::Numeric(values)) => Some(values.iter().copied().step_by(step).collect()),
                Values::Sparse(own, _) => {
                    let at = |row: usize| own.rows.binary_search(&(row as u32)).map_or(0.0, |place| own.values[place]);
                    Some((0..samples).step_by(step).map(at).collect())
                }
            })
        };
        let features = map_features(source, &Vec::from_iter(runs.map(|index| index as u32)), some, control)?;
        Ok(Self { features: features.into_iter().flatten().collect() })
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.features.iter().flat_map(|own| known(own))
    }

    /// Its mostly zero features, if they are many. No stray column is likely to be among them.
    pub fn sparse_part(&self) -> Option<Self> {
        const MANY: usize = 50;
        let is_sparse = |own: &&Vec<f64>| 2 * own.iter().filter(|value| **value == 0.0).count() >= own.len();
        let features = Vec::from_iter(self.features.iter().filter(is_sparse).cloned());
        (features.len() >= MANY.max(self.features.len() / 4)).then_some(Self { features })
    }

    /// The `lowest` value, if several samples have it.
    pub fn common(&self, lowest: f64) -> Option<f64> {
        let has_it = |&row: &usize| self.features.iter().any(|own| own[row] - lowest <= 1e-9 * lowest.abs());
        (0..self.features.first()?.len()).filter(has_it).nth(1).map(|_| lowest)
    }

    pub fn share_of_features(&self, holds: impl Fn(&[f64]) -> bool) -> f64 {
        self.features.iter().filter(|own| holds(own)).count() as f64 / self.features.len() as f64
    }

    /// Whether many features stop at one value, as genotypes and scores do. Counts go on to the next few.
    pub fn is_bounded(&self) -> bool {
        let mut maxima = Vec::from_iter(self.features.iter().map(|own| known(own).fold(0.0, f64::max)));
        maxima.sort_by(f64::total_cmp);
        let limit = maxima[9 * maxima.len() / 10].max(MOST_ALLELES);
        let at_it = maxima.iter().filter(|&&own| own == limit).count();
        let just_above = maxima.iter().filter(|&&own| own > limit && own <= 2.0 * limit).count();
        100 * just_above < maxima.len() && (limit == MOST_ALLELES || at_it >= (maxima.len() / 10).max(2))
    }

    /// Whether most features' variance is well below their mean, which counting alone would give them.
    pub fn varies_less_than_counts(&self) -> bool {
        const SHARE: f64 = 0.7;
        let dispersion = |feature: &Vec<f64>| {
            let mut values = Vec::from_iter(known(feature));
            // After a merge, the zeros of counts may be missing instead.
            if 2 * values.len() < feature.len() && !values.contains(&0.0) {
                values.resize(feature.len(), 0.0);
            }
            let (samples, total) = (values.len() as f64, sum(&values));
            (samples * dot(&values, &values) / total - total) / (samples - 1.0)
        };
        median(self.features.iter().map(dispersion).collect()) < SHARE
    }

    /// Whether over a fifth of the values repeat their feature's lowest.
    pub fn is_floored(&self) -> bool {
        let repeats = |own: &Vec<f64>| {
            let lowest = known(own).fold(f64::INFINITY, f64::min);
            own.iter().filter(|&&value| value == lowest).count().saturating_sub(1)
        };
        5 * self.features.iter().map(repeats).sum::<usize>() > self.values().count()
    }

    /// Whether the features' means span orders of magnitude and reach down to a few reads, as no array's do.
    pub fn has_the_range_of_reads(&self) -> bool {
        const SPAN: f64 = 10.0;
        const FEW: f64 = 3.0;
        let means = self.features.iter().map(|own| known(own).sum::<f64>() / known(own).count() as f64);
        let mut means = Vec::from_iter(means.filter(|mean| *mean > 0.0));
        means.sort_by(f64::total_cmp);
        let tail = means.len() / 20;
        means.get(tail).is_some_and(|low| means[means.len() - 1 - tail] > SPAN * low)
            && self.share_of_features(|own| known(own).any(|value| value <= FEW)) >= 0.002
    }

    /// Whether features vary about their share of each sample's total as Poisson counts would.
    pub fn has_the_noise_of_reads(&self) -> bool {
        let total = |row: usize| self.features.iter().map(|own| own[row]).filter(|value| !value.is_nan()).sum();
        let totals: Vec<f64> = (0..self.features[0].len()).map(total).collect();
        let reads = sum(&totals);
        let pearson = |own: &Vec<f64>| {
            let share = sum(own) / reads;
            let terms = own.iter().zip(&totals).map(|(value, total)| (value - share * total).powi(2) / (share * total));
            terms.sum::<f64>() / (own.len() as f64 - 1.0)
        };
        (0.7..1.4).contains(&median(self.features.iter().map(pearson).collect()))
    }
}
