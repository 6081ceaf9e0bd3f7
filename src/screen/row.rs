//! What a screen is asked for, and what it returns.

use super::genes::GeneHit;
use crate::error::{Result, Untestable, require};
use crate::measure::Measure;
use crate::measure::comparison::Observed;
use crate::null::PValue;
use crate::null::adjust::Adjust;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// Up to this many pairs, every row is kept until it has been adjusted.
pub(super) const SMALL_SCREEN: u64 = 1 << 16;

/// Two features, by index.
pub(super) type Pair = (u32, u32);

/// Which rows a screen returns, and how it adjusts them. Adjustment is always over all tests.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The adjustment for multiple testing.
    pub adjust: Adjust,
    /// The largest unadjusted p-value to return.
    pub max_p: f64,
    /// The most rows to return.
    pub top: usize,
    /// The largest [`Hit::r_squared`] to return.
    pub max_r2: f64,
    /// The least [`Hit::estimate`] to return.
    pub min_estimate: f64,
    /// Whether `top` counts each `y`'s rows apart. All rows are then held until the end.
    pub is_by_y: bool,
}

impl Default for Selection {
    /// Every row, with Benjamini and Hochberg's adjustment.
    fn default() -> Self {
        Self { adjust: Adjust::Bh, max_p: 1.0, top: usize::MAX, max_r2: 1.0, min_estimate: 0.0, is_by_y: false }
    }
}

impl Selection {
    pub(super) fn validate(&self) -> Result<()> {
        require(self.max_p > 0.0 && self.max_p <= 1.0, "max_p", "above 0 and at most 1", self.max_p)?;
        require(self.top > 0, "top", "at least 1", self.top)
    }

    /// Whether all rows of this many `pairs` stay until they are adjusted, which is then exact.
    pub(super) fn keeps_all(&self, pairs: u64) -> bool {
        let is_whole = self.max_p >= 1.0 && self.top as u64 >= pairs;
        is_whole || self.is_by_y || pairs <= SMALL_SCREEN || matches!(self.adjust, Adjust::Hommel | Adjust::MaxT)
    }

    /// Whether a row may be returned. Other rows only count towards the adjustment.
    pub(super) fn admits(&self, hit: &Hit) -> bool {
        hit.p_value.p <= self.max_p
            && hit.estimate >= self.min_estimate
            && (hit.r_squared <= self.max_r2 || self.max_r2 >= 1.0)
    }
}

/// A tested pair.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// The first feature's index.
    pub x: u32,
    /// The second feature's index.
    pub y: u32,
    /// The number of samples in which both are observed.
    pub samples: u32,
    /// The measure's value.
    pub statistic: f64,
    /// The largest canonical correlation of the functions used.
    pub estimate: f64,
    /// The rank correlation (within strata), for direction. Two categories count as 0 and 1, in the order of their
    /// codes. NaN for more, and in a joint screen.
    pub spearman: f64,
    /// For the multiscale measure, how many functions of x and of y gave the best score.
    pub resolution: Option<(u16, u16)>,
    /// In a joint screen, R² of the phenotype's linear model on the two features. Against a single
    /// `y` with an exact null, R² of the feature's own values on y's ranks or categories. Otherwise NaN.
    pub r_squared: f64,
    /// In a joint screen, each feature's own RDC with the phenotype. Otherwise NaN.
    pub own_rdc: [f64; 2],
    /// In a screen of markers, how the group differs from the rest. Against one `y` with two values and none
    /// missing, how the second differs from the first.
    pub contrast: Option<Contrast>,
    /// Against a censored outcome, the hazard of x's upper half over that of its lower half, from Cox's model in
    /// its ranks. NaN for other outcomes, and for more than two categories.
    pub hazard_ratio: f64,
    /// The unadjusted p-value.
    pub p_value: PValue,
    /// Larger is stronger, whatever the tie pattern.
    pub score: f64,
}

/// How a feature differs between a group and the rest. Counts are divided by their samples' sizes, and nothing
/// is adjusted for `z`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contrast {
    /// The chance that a sample of the group has more than one of the rest, with ties as a half.
    pub auc: f64,
    /// The binary logarithm of the ratio of their means or, for values that are logarithms, the difference.
    pub log2_fold: f64,
    /// The difference of their means. Against two groups it is in the values' own units.
    pub difference: f64,
    /// The shares of the group and of the rest that are above zero.
    pub seen: [f64; 2],
}

impl Hit {
    /// A row that has no p-value yet, and no more than every screen reports.
    pub(super) fn new((x, y): Pair, samples: usize, measure: &Measure, observed: Observed, score: f64) -> Self {
        // Without the last bits, which follow the order of a sum, equal effects are equal.
        let rounded = |value: f64| f64::from_bits((value.to_bits() + (1 << 11)) >> 12 << 12);
        Self {
            x,
            y,
            samples: samples as u32,
            statistic: rounded(measure.statistic(observed.value)),
            estimate: rounded(observed.estimate),
            spearman: f64::NAN,
            resolution: observed.resolution.map(|(x, y)| (x as u16, y as u16)),
            r_squared: f64::NAN,
            own_rdc: [f64::NAN; 2],
            contrast: None,
            hazard_ratio: f64::NAN,
            p_value: PValue::sampled(0, 0),
            score: rounded(score),
        }
    }

    /// By p-value, then by effect size in ranks and in the values themselves, and then by index.
    pub(super) fn rank_against(&self, other: &Self) -> Ordering {
        (self.p_value.p.total_cmp(&other.p_value.p))
            .then_with(|| other.estimate.total_cmp(&self.estimate))
            .then_with(|| other.score.total_cmp(&self.score))
            .then_with(|| other.r_squared.total_cmp(&self.r_squared))
            .then_with(|| (self.x, self.y).cmp(&(other.x, other.y)))
    }
}

/// Rows are equal if they have the same bits, and so the same NaNs.
impl PartialEq for Hit {
    fn eq(&self, other: &Self) -> bool {
        postcard::to_vec(self) == postcard::to_vec(other)
    }
}

/// A pair that could not be tested.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The first feature's index.
    pub x: u32,
    /// The second feature's index.
    pub y: u32,
    /// The number of samples in which both are observed.
    pub samples: u32,
    /// Why not.
    pub reason: Untestable,
}

/// The rows that a screen kept.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScreenResult {
    /// By increasing p-value.
    pub hits: Vec<Hit>,
    /// Each hit's p-value, adjusted over all tests. Pairs that a joint screen ruled out count as 1.
    pub adjusted: Vec<f64>,
    /// The number of pairs tested.
    pub tests: u64,
    /// The number of pairs that could not be.
    pub untestable: u64,
    /// Those pairs themselves, if there is a single `y`.
    pub skipped: Vec<Skipped>,
    /// No pair could have had a smaller p-value, because of the design, the number of permutations or the floor.
    pub least_p: f64,
    /// If there is a single `y` and an exact null, the number of samples in the strata where it varies. With
    /// subjects, the number of those that tell anything.
    pub informative: Option<usize>,
    /// Of a cis screen, which has no other rows: each gene, by increasing p-value.
    pub genes: Vec<GeneHit>,
}
