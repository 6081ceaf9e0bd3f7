//! Adjusting p-values for the number of tests, as R's `p.adjust` does.

use serde::{Deserialize, Serialize};

/// How a screen's p-values are adjusted for their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Adjust {
    /// Benjamini and Hochberg's false discovery rate.
    #[default]
    Bh,
    /// Benjamini and Yekutieli's false discovery rate, valid under any dependence.
    By,
    /// Bonferroni's family-wise error rate.
    Bonferroni,
    /// Holm's step-down family-wise error rate.
    Holm,
    /// Hochberg's step-up family-wise error rate.
    Hochberg,
    /// Hommel's family-wise error rate. It needs every p-value, so not for all-pairs screens that drop rows.
    Hommel,
    /// Westfall and Young's step-down family-wise error rate, within each `y` feature.
    MaxT,
    /// No adjustment.
    None,
}

/// A p-value, and how many of all tests have one at most as large.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RankedP {
    pub p: f64,
    pub rank: u64,
}

impl Adjust {
    /// Adjusts `ranked`, which is in increasing order but may skip tests, for `tests` tests.
    /// Skipping can only raise a step-up result. Max-T is not a function of the p-values.
    pub(crate) fn apply(self, ranked: &[RankedP], tests: u64) -> Vec<f64> {
        let all = tests as f64;
        let remaining = |test: &RankedP| test.p * (all - test.rank as f64 + 1.0);
        let mut adjusted: Vec<f64> = match self {
            Self::None | Self::MaxT => ranked.iter().map(|test| test.p).collect(),
            Self::Bonferroni => ranked.iter().map(|test| all * test.p).collect(),
            Self::Holm | Self::Hochberg => ranked.iter().map(remaining).collect(),
            Self::Bh | Self::By => {
                let dependence = if self == Self::By { statrs::function::harmonic::harmonic(tests) } else { 1.0 };
                ranked.iter().map(|test| dependence * all / test.rank as f64 * test.p).collect()
            }
            Self::Hommel => hommel(&ranked.iter().map(|test| test.p).collect::<Vec<_>>()),
        };
        match self {
            Self::Holm => running(adjusted.iter_mut(), f64::max),
            Self::Hochberg | Self::Bh | Self::By => running(adjusted.iter_mut().rev(), f64::min),
            _ => {}
        }
        adjusted.iter().map(|p| p.min(1.0)).collect()
    }

    /// Among `tests` tests, `kept` have a p-value of at most `p`. Tests with a p-value above the
    /// one returned cannot change how those are adjusted.
    pub(crate) fn relevant_up_to(self, p: f64, kept: u64, tests: u64) -> f64 {
        match self {
            Self::Bh | Self::By => p * tests as f64 / kept.max(1) as f64,
            Self::Hochberg | Self::Hommel => p * tests as f64,
            _ => p,
        }
    }
}

pub(crate) fn running<'a>(values: impl Iterator<Item = &'a mut f64>, pick: fn(f64, f64) -> f64) {
    let mut so_far = f64::NAN;
    for value in values {
        so_far = pick(so_far, *value);
        *value = so_far;
    }
}

/// With αᵢ the largest Simes p-value among sets of the i or more largest p-values, the adjusted
/// p-value is the least over i of max(i·p, αᵢ₊₁). A convex hull gives each Simes p-value.
fn hommel(sorted: &[f64]) -> Vec<f64> {
    let count = sorted.len();
    let slope = |from: usize, to: usize| (sorted[to] - sorted[from]) / (to - from) as f64;
    let (mut hull, mut alphas): (Vec<usize>, Vec<f64>) = Default::default();
    for first in (0..count).rev() {
        while matches!(hull[..], [.., far, near] if slope(first, near) >= slope(near, far)) {
            hull.pop();
        }
        hull.push(first);
        let ratio = |place: usize| sorted[hull[place]] / (hull[place] - first + 1) as f64;
        let (mut low, mut high) = (0, hull.len() - 1);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if ratio(middle + 1) < ratio(middle) { (middle + 1, high) } else { (low, middle) };
        }
        alphas.push((count - first) as f64 * ratio(low));
    }
    alphas.push(0.0);
    running(alphas.iter_mut().rev(), f64::max);
    let mut size = count;
    let adjust = |&p: &f64| {
        while size > 1 && (size - 1) as f64 * p >= alphas[size - 1] {
            size -= 1;
        }
        (size as f64 * p).max(alphas[size]).min(alphas[size - 1].max(p))
    };
    sorted.iter().map(adjust).collect()
}
