//! −ln of the χ² upper tail, tabulated because every permutation needs many of them.

use statrs::function::gamma::gamma_ur;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Knots per unit of √S. Interpolation between them is within 3e-4.
const KNOTS_PER_UNIT: f64 = 32.0;
const SMALLEST_TABULATED: f64 = 1e-200;

/// The χ² tail on a fixed number of degrees of freedom.
#[derive(Debug)]
pub(crate) struct ChiSquare {
    freedom: f64,
    surprises: Vec<f64>,
}

impl ChiSquare {
    pub fn with_freedom(freedom: usize) -> Arc<Self> {
        static TABLES: Mutex<BTreeMap<usize, Arc<ChiSquare>>> = Mutex::new(BTreeMap::new());
        let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
        tables.entry(freedom).or_insert_with(|| Arc::new(Self::tabulate(freedom as f64))).clone()
    }

    fn tabulate(freedom: f64) -> Self {
        let tails = (1..).map(|knot| upper_tail((f64::from(knot) / KNOTS_PER_UNIT).powi(2), freedom));
        let surprises = tails.take_while(|&tail| tail > SMALLEST_TABULATED).map(|tail| -tail.ln());
        Self { freedom, surprises: std::iter::once(0.0).chain(surprises).collect() }
    }

    /// −ln P(χ² ≥ `sum`).
    #[inline(always)]
    pub fn surprise(&self, sum: f64) -> f64 {
        let place = sum.sqrt() * KNOTS_PER_UNIT;
        let knot = place as u32 as usize;
        match self.surprises.get(knot..knot + 2) {
            Some(&[low, high]) => low + (place - knot as f64) * (high - low),
            _ => self.far_surprise(sum),
        }
    }

    /// Continues the table with the tail's asymptotic form.
    fn far_surprise(&self, sum: f64) -> f64 {
        let last = self.surprises.len() - 1;
        let asymptote = |s: f64| 0.5 * (s - self.freedom * s.ln()) + (s - self.freedom + 2.0).ln();
        self.surprises[last] + asymptote(sum) - asymptote((last as f64 / KNOTS_PER_UNIT).powi(2))
    }

    /// The least sum with at least this surprise.
    pub fn sum_for(&self, surprise: f64) -> f64 {
        let knot = self.surprises.partition_point(|&known| known < surprise);
        if knot == 0 {
            return 0.0;
        }
        if let Some(&[low, high]) = self.surprises.get(knot - 1..=knot) {
            return (((knot - 1) as f64 + (surprise - low) / (high - low)) / KNOTS_PER_UNIT).powi(2);
        }
        if surprise.is_infinite() {
            return surprise;
        }
        // Out here the slope is just under ½, so these steps climb to the root.
        let start = ((knot - 1) as f64 / KNOTS_PER_UNIT).powi(2);
        (0..200).fold(start, |sum, _| sum + 2.0 * (surprise - self.far_surprise(sum)))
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
            assert!((table.surprise(sum) - exact).abs() < 3e-4, "{sum}");
            assert!((table.sum_for(table.surprise(sum)) / sum - 1.0).abs() < 1e-12, "{sum}");
        }
    }
}
