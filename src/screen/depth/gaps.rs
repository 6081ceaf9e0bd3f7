//! Totals of counts with missing values. A batch that lacks some features must not seem shallow for it.

use crate::numeric::vector::sum;
use std::collections::BTreeMap;

/// For each set of samples, the features that just those lack.
#[derive(Default)]
pub(super) struct Gaps(BTreeMap<Vec<u32>, Vec<u32>>);

impl Gaps {
    pub fn add(&mut self, feature: u32, samples: Vec<u32>) {
        if !samples.is_empty() {
            self.0.entry(samples).or_default().push(feature);
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(samples, features)| self.0.entry(samples).or_default().extend(features));
    }

    /// The `totals` that the samples would have without gaps, if each count is its sample's size times its feature's
    /// rate. Sizes and rates are fitted in turn, to the totals and to each feature's `reads`.
    pub fn filled(&self, totals: &[f64], reads: impl Fn(u32) -> f64) -> Vec<f64> {
        const MOST_ROUNDS: usize = 500;
        const SETTLED: f64 = 1e-5;
        let sets =
            Vec::from_iter(self.0.iter().map(|(rows, which)| (rows, which.iter().map(|&own| reads(own)).sum::<f64>())));
        let complete = (sum(totals) - sets.iter().map(|set| set.1).sum::<f64>()).max(0.0);
        let mut sizes = totals.to_vec();
        for _ in 0..if sets.is_empty() { 0 } else { MOST_ROUNDS } {
            let (all, mut lacking) = (sum(&sizes), vec![0.0; sizes.len()]);
            let mut rates = complete / all;
            for &(rows, reads) in sets.iter().filter(|set| set.1 > 0.0) {
                let rate = reads / (all - rows.iter().map(|&row| sizes[row as usize]).sum::<f64>()).max(reads);
                rows.iter().for_each(|&row| lacking[row as usize] += rate);
                rates += rate;
            }
            let mut is_settled = true;
            for ((size, total), lacking) in sizes.iter_mut().zip(totals).zip(lacking).filter(|own| *own.0.1 > 0.0) {
                let before = std::mem::replace(size, total * rates / (rates - lacking).max(SETTLED * rates));
                is_settled &= (*size - before).abs() <= SETTLED * before;
            }
            if is_settled {
                break;
            }
        }
        sizes
    }
}
