//! One pass over all counts, and the samples' sizes that follow from it.

use super::gaps::Gaps;
use super::look::FEWEST_FEATURES;
use super::ratios::steady_medians;
use super::storage::Storage;
use crate::control::Control;
use crate::data::Values;
use crate::error::Result;
use crate::numeric::summary::{centred, correlation, median};
use crate::numeric::vector::dot;
use crate::screen::source::{Source, fold_features, map_features};

/// A feature is common if it is seen in this share of the samples, and has this many reads on average.
const COMMON: (f64, f64) = (0.9, 10.0);

pub(super) struct Totals<'a> {
    source: &'a dyn Source,
    storage: &'a Storage,
    /// Each sample's reads in the even and in the odd features.
    halves: Vec<[f64; 2]>,
    features: Vec<Feature>,
    gaps: Gaps,
}

#[derive(Clone, Copy)]
struct Feature {
    reads: f64,
    seen: usize,
    missing: usize,
    is_stray: bool,
}

impl<'a> Totals<'a> {
    /// `None` unless most features hold counts.
    pub fn of(source: &'a dyn Source, storage: &'a Storage, control: &Control) -> Result<Option<Self>> {
        let (samples, count) = source.shape();
        let add = |(halves, gaps): &mut (Vec<[f64; 2]>, Gaps), index: u32, values: Values<'_>| {
            let (mut own, mut missing) = (Feature { reads: 0.0, seen: 0, missing: 0, is_stray: false }, Vec::new());
            let Some(counts) = storage.counts(&values) else { return Feature { is_stray: true, ..own } };
            for (&row, &reads) in counts.rows.iter().zip(counts.values.iter()) {
                if reads.is_nan() {
                    missing.push(row);
                    continue;
                }
                halves[row as usize][index as usize % 2] += reads;
                own.reads += reads;
                own.seen += usize::from(reads > 0.0);
            }
            own.missing = missing.len();
            gaps.add(index, missing);
            own
        };
        let (all, start) = (Vec::from_iter(0..count as u32), || (vec![[0.0; 2]; samples], Gaps::default()));
        let (parts, features) = fold_features(source, &all, start, add, control)?;
        let half = |row: usize| [0, 1].map(|half| parts.iter().map(|part| part.0[row][half]).sum());
        let (halves, mut gaps) = ((0..samples).map(half).collect(), Gaps::default());
        // In a table without zeros, as after a merge, the gaps may stand for them.
        if features.iter().any(|own| own.missing > 0 && own.seen + own.missing < samples) {
            parts.into_iter().for_each(|part| gaps.merge(part.1));
        }
        let is_valid = 4 * features.iter().filter(|own| own.is_stray).count() < count;
        Ok(is_valid.then_some(Self { source, storage, halves, features, gaps }))
    }

    /// Each sample's reads in the features that it has.
    pub fn observed(&self) -> Vec<f64> {
        self.halves.iter().map(|[even, odd]| even + odd).collect()
    }

    /// The same with its gaps filled.
    pub fn by_sample(&self) -> Vec<f64> {
        self.gaps.filled(&self.observed(), |index| self.features[index as usize].reads)
    }

    /// Whether the two halves of the features agree, beyond chance, on which samples are deep.
    pub fn share_a_depth(&self) -> bool {
        const STANDARD_ERRORS: f64 = 3.5;
        let [even, odd] = [0, 1].map(|half| Vec::from_iter(self.halves.iter().map(|own| own[half].sqrt())));
        let correlation = correlation(even, odd);
        correlation * (self.halves.len() as f64 - 2.0).sqrt()
            > STANDARD_ERRORS * (1.0 - correlation.powi(2)).max(0.0).sqrt()
    }

    fn reads(&self) -> f64 {
        self.features.iter().map(|own| own.reads).sum()
    }

    fn common(&self) -> Vec<u32> {
        let samples = self.halves.len() as f64;
        let is_common = |&index: &u32| {
            let own = self.features[index as usize];
            own.seen as f64 >= COMMON.0 * samples && own.reads >= COMMON.1 * samples
        };
        (0..self.features.len() as u32).filter(is_common).collect()
    }

    /// Whether nearly all reads are of common features, as in bulk RNA-seq and unlike cells or microbes.
    pub fn is_bulk(&self) -> bool {
        const SHARE: f64 = 0.9;
        /// More samples than this, with mostly zeros, are deeply sequenced cells.
        const MOST_LIBRARIES: usize = 2_000;
        let (common, samples) = (self.common(), self.halves.len());
        let seen: usize = self.features.iter().map(|own| own.seen).sum();
        let is_widespread = |own: &&Feature| (samples - own.missing) as f64 >= COMMON.0 * samples as f64;
        let reads: f64 = self.features.iter().filter(is_widespread).map(|own| own.reads).sum();
        common.len() >= FEWEST_FEATURES
            && common.iter().map(|&index| self.features[index as usize].reads).sum::<f64>() >= SHARE * reads
            && (samples <= MOST_LIBRARIES || 2 * seen > samples * self.features.len())
    }

    /// The totals, without any features that are so large a share of them that all others would follow those.
    pub fn without_dominant(&self, is_for_pairs: bool, control: &Control) -> Result<Vec<f64>> {
        const SHARE: f64 = 0.05;
        const TIMES_THE_MEAN: f64 = 5.0;
        let most = self.reads() * SHARE.max(TIMES_THE_MEAN / self.features.len() as f64);
        let dominant = Vec::from_iter((0..).zip(&self.features).filter(|own| own.1.reads > most).map(|own| own.0));
        let (totals, mut rests) = (self.by_sample(), self.observed());
        for counts in map_features(self.source, &dominant, |values| Ok(self.dense_counts(&values)), control)? {
            // A sample that has no other reads is shallow, but not empty.
            let less = |rest: f64, reads: f64| if reads > 0.0 { (rest - reads).max(0.5) } else { rest };
            rests.iter_mut().zip(counts).for_each(|(rest, reads)| *rest = less(*rest, reads));
        }
        let reads = |index: u32| if dominant.contains(&index) { 0.0 } else { self.features[index as usize].reads };
        let rests = self.gaps.filled(&rests, reads);
        // If they vary by chance alone, the total is the best depth, but given that they oppose each other feature.
        Ok(if add_to_the_totals(&totals, &rests).unwrap_or(is_for_pairs) { rests } else { totals })
    }

    fn dense_counts(&self, values: &Values<'_>) -> Vec<f64> {
        self.storage.counts(values).map_or_else(Vec::new, |counts| counts.dense(self.halves.len()))
    }

    /// Each sample's size in bulk counts, as a number of reads.
    pub fn median_ratios(&self, control: &Control) -> Result<Vec<f64>> {
        const MOST_FEATURES: usize = 4_096;
        const MOST_VALUES: usize = 1 << 24;
        let (mut chosen, totals) = (self.common(), self.by_sample());
        chosen.sort_by(|&a, &b| self.features[b as usize].reads.total_cmp(&self.features[a as usize].reads));
        chosen.truncate((MOST_VALUES / totals.len()).clamp(FEWEST_FEATURES, MOST_FEATURES));
        chosen.sort_unstable();
        let logs =
            |values: Values<'_>| Ok(self.dense_counts(&values).into_iter().map(|reads| (reads + 0.25).ln()).collect());
        let ratios = steady_medians(map_features(self.source, &chosen, logs, control)?, control)?;
        let typical = median(totals.iter().zip(&ratios).map(|(total, ratio)| total / ratio.exp()).collect());
        let size =
            |(&total, ratio): (&f64, f64)| if total > 0.0 && !ratio.is_nan() { typical * ratio.exp() } else { total };
        Ok(totals.iter().zip(ratios).map(size).collect())
    }
}

/// Whether the `totals` follow the share of some features, as they do a cell's molecules. Where the machine fixes
/// the totals, those features displace the `rests` instead. `None` if their share varies by chance alone.
fn add_to_the_totals(totals: &[f64], rests: &[f64]) -> Option<bool> {
    const TIMES_CHANCE: f64 = 3.0;
    let samples = || totals.iter().zip(rests).filter(|(total, _)| **total > 0.0);
    let depths = centred(samples().map(|(total, _)| total.ln()).collect());
    let shares = centred(samples().map(|(total, rest)| (total / rest).ln()).collect());
    let by_chance: f64 = samples().map(|(total, rest)| rest.recip() - total.recip()).sum();
    let squares = dot(&shares, &shares);
    (squares > TIMES_CHANCE * by_chance).then(|| 2.0 * dot(&depths, &shares) > squares)
}
