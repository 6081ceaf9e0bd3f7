//! A p-value with its precision, and the options that govern both.

use crate::error::{Result, require};
use crate::numeric::chi_square::{ChiSquare, upper_tail};
use serde::{Deserialize, Serialize};
use std::f64::consts::LN_2;

/// No p-value is reported below this, so none is ever 0.
pub(crate) const SMALLEST_P: f64 = 1e-300;
const MOST_PERMUTATIONS: usize = 100_000_000;

/// How a null distribution is found.
#[derive(Clone, Debug)]
pub struct Permutations {
    /// B, the number of random permutations, at most 10⁸. A null with few enough distinct
    /// outcomes, never more than B, is enumerated instead.
    pub count: usize,
    /// Whether p-values may go past what B permutations can show. Without it they are exact or plainly sampled.
    pub tail: bool,
    /// With `tail`, the floor of p-values that are not exact. A sampled tail is then followed all the way to it. With
    /// `None` the floor is 1e-300, and the saddlepoint takes over from sampling at 1e-30.
    pub p_min: Option<f64>,
    /// The seed of all random draws.
    pub seed: u64,
}

impl Default for Permutations {
    fn default() -> Self {
        Self { count: 9_999, tail: true, p_min: None, seed: 0 }
    }
}

impl Permutations {
    pub(crate) fn validate(&self) -> Result<()> {
        require((1..=MOST_PERMUTATIONS).contains(&self.count), "B", "from 1 to 100000000", self.count)?;
        let p_min = self.p_min.unwrap_or(SMALLEST_P);
        require((SMALLEST_P..1.0).contains(&p_min), "p_min", "from 1e-300 to below 1", p_min)
    }
}

/// How a p-value was got, from the most precise way to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PType {
    /// By enumerating every outcome.
    Exact,
    /// As (1 + b) / (1 + B), with b of B random permutations at or above the observed statistic.
    Sampled,
    /// By multilevel splitting.
    Tail,
    /// From the permutation distribution's cumulant function, with no draws.
    Saddlepoint,
    /// The tail was followed this far without reaching the statistic: the p-value is at most this.
    Floor,
}

/// A permutation p-value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PValue {
    /// The p-value, never 0.
    pub p: f64,
    /// The standard error of log₂ p: from sampling, or the saddlepoint's usual distance from the exact value.
    pub error: f64,
    /// How it was got.
    pub kind: PType,
}

impl PValue {
    pub(crate) fn new(p: f64, variance_of_ln: f64, kind: PType) -> Self {
        Self { p, error: variance_of_ln.sqrt() / LN_2, kind }.at_least(SMALLEST_P)
    }

    /// From `exceeding` of `draws` permutations at or above the observed statistic.
    pub(crate) fn sampled(exceeding: usize, draws: usize) -> Self {
        let p = (exceeding + 1) as f64 / (draws + 1) as f64;
        Self::new(p, (1.0 - p) / (exceeding + 1) as f64, PType::Sampled)
    }

    /// This p-value times the conditional one of a step further out.
    pub(crate) fn times(self, step: Self) -> Self {
        Self { p: self.p * step.p, error: self.error.hypot(step.error), kind: PType::Tail }
    }

    pub(crate) fn at_least(self, floor: f64) -> Self {
        if self.p < floor { Self { p: floor, kind: PType::Floor, ..self } } else { self }
    }

    /// Fisher's combination of independent p-values.
    pub(crate) fn combined(parts: &[Self]) -> Self {
        if let [only] = parts {
            return *only;
        }
        let sum: f64 = parts.iter().map(|part| -2.0 * part.p.ln()).sum();
        let tail = ChiSquare::with_freedom(2 * parts.len());
        let slope = 2.0 * (tail.neg_log_sf(sum + 0.1) - tail.neg_log_sf(sum)) / 0.1;
        let error = slope * parts.iter().map(|part| part.error.powi(2)).sum::<f64>().sqrt();
        let kind = parts.iter().map(|part| part.kind).max().unwrap_or(PType::Exact);
        Self { p: upper_tail(sum, 2.0 * parts.len() as f64), error, kind }.at_least(SMALLEST_P)
    }
}
