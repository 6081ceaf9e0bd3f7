//! −ln of the χ² upper tail, tabulated because every permutation needs many of them.

use crate::control::lock;
use statrs::function::gamma::gamma_ur;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

/// Knots per unit of √S. Interpolation between them is within 3e-4.
const KNOTS_PER_UNIT: f64 = 32.0;
const SMALLEST_TABULATED: f64 = 1e-200;

/// The χ² tail on a fixed number of degrees of freedom.
#[derive(Debug)]
pub(crate) struct ChiSquare {
    freedom: f64,
    neg_log_sfs: Vec<f64>,
}

impl ChiSquare {
    pub fn with_freedom(freedom: usize) -> Arc<Self> {
        // Every comparison asks for the small ones, so they take no lock.
        static SMALL: [OnceLock<Arc<ChiSquare>>; 65] = [const { OnceLock::new() }; 65];
        static LARGE: Mutex<BTreeMap<usize, Arc<ChiSquare>>> = Mutex::new(BTreeMap::new());
        let tabulate = || Arc::new(Self::tabulate(freedom as f64));
        match SMALL.get(freedom) {
            Some(table) => table.get_or_init(tabulate).clone(),
            None => lock(&LARGE).entry(freedom).or_insert_with(tabulate).clone(),
        }
    }

    fn tabulate(freedom: f64) -> Self {
        let tails = (1..).map(|knot| upper_tail((f64::from(knot) / KNOTS_PER_UNIT).powi(2), freedom));
        let neg_log_sfs = tails.take_while(|&tail| tail > SMALLEST_TABULATED).map(|tail| -tail.ln());
        Self { freedom, neg_log_sfs: std::iter::once(0.0).chain(neg_log_sfs).collect() }
    }

    /// −ln P(χ² ≥ `sum`).
    #[inline(always)]
    pub fn neg_log_sf(&self, sum: f64) -> f64 {
        let place = sum.sqrt() * KNOTS_PER_UNIT;
        let knot = place as u32 as usize;
        match self.neg_log_sfs.get(knot..knot + 2) {
            Some(&[low, high]) => low + (place - knot as f64) * (high - low),
            _ => self.asymptotic(sum),
        }
    }

    /// Continues the table with the tail's asymptotic form.
    fn asymptotic(&self, sum: f64) -> f64 {
        let last = self.neg_log_sfs.len() - 1;
        let asymptote = |s: f64| 0.5 * (s - self.freedom * s.ln()) + (s - self.freedom + 2.0).ln();
        self.neg_log_sfs[last] + asymptote(sum) - asymptote((last as f64 / KNOTS_PER_UNIT).powi(2))
    }

    /// The least sum whose −ln p is at least this.
    pub fn sum_for(&self, neg_log_sf: f64) -> f64 {
        let knot = self.neg_log_sfs.partition_point(|&known| known < neg_log_sf);
        if knot == 0 {
            return 0.0;
        }
        if let Some(&[low, high]) = self.neg_log_sfs.get(knot - 1..=knot) {
            return (((knot - 1) as f64 + (neg_log_sf - low) / (high - low)) / KNOTS_PER_UNIT).powi(2);
        }
        if neg_log_sf.is_infinite() {
            return neg_log_sf;
        }
        // Out here it is nearly linear, so Newton's steps soon end.
        let start = ((knot - 1) as f64 / KNOTS_PER_UNIT).powi(2);
        (0..8).fold(start, |sum, _| {
            let slope = 0.5 * (1.0 - self.freedom / sum) + 1.0 / (sum - self.freedom + 2.0);
            sum + (neg_log_sf - self.asymptotic(sum)) / slope
        })
    }
}

/// P(χ² ≥ `sum`).
pub(crate) fn upper_tail(sum: f64, freedom: f64) -> f64 {
    if sum > 0.0 { gamma_ur(freedom / 2.0, sum / 2.0) } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::ChiSquare;

    #[test]
    fn it_matches_the_closed_form_on_four_degrees_and_inverts() {
        let table = ChiSquare::with_freedom(4);
        for sum in [0.3_f64, 2.0, 17.0, 400.0, 950.0, 1e4, 1e6] {
            let exact = sum / 2.0 - (1.0 + sum / 2.0).ln();
            assert!((table.neg_log_sf(sum) - exact).abs() < 3e-4, "{sum}");
            assert!((table.sum_for(table.neg_log_sf(sum)) / sum - 1.0).abs() < 1e-12, "{sum}");
        }
    }
}
