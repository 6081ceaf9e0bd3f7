//! A column's ranks, and smooth functions of them.

use crate::data::{Ranked, Scale, Strata};
use crate::error::Result;
use crate::numeric::elementary::{cos, normal_quantile};
use faer::Mat;
use std::f64::consts::PI;

pub(super) const FEWEST_CURVES: usize = 5;
const MOST_COARSE: usize = 24;
pub(super) const MOST_CURVES: usize = 32;

/// One column on the two scales that its ranks give.
pub(super) struct Scores {
    /// (rank − ½) / n, with ties averaged.
    pub uniform: Vec<f64>,
    pub normal: Vec<f64>,
    /// How often each distinct value occurs.
    pub counts: Vec<u32>,
}

impl Scores {
    pub fn of(values: &[f64]) -> Result<Self> {
        let Ranked { support, atom_of } = Ranked::new(&values.into(), &Strata::default(), Scale::Copula)?;
        let half_step = 0.5 / values.len() as f64;
        let uniform: Vec<f64> = support.coordinates[0].iter().map(|copula| copula - half_step).collect();
        let normal: Vec<f64> = uniform.iter().map(|&p| normal_quantile(p)).collect();
        let by_row = |by_atom: &[f64]| atom_of.iter().map(|&atom| by_atom[atom as usize]).collect();
        Ok(Self { uniform: by_row(&uniform), normal: by_row(&normal), counts: support.counts })
    }

    /// The normal score, then cosines of rising frequency: `count` columns in all.
    ///
    /// The cosines run over the average of the two scales. Ranks alone squeeze the tails, where a
    /// trend moves fastest, and normal scores alone squeeze the bulk.
    pub fn curves(&self, count: usize) -> Mat<f64> {
        let samples = self.uniform.len();
        let range = -2.0 * normal_quantile(0.5 / samples as f64);
        let position = |row: usize| (self.uniform[row] + 0.5 + self.normal[row] / range) / 2.0;
        let mut curves = Mat::zeros(samples, count);
        for row in 0..samples {
            curves[(row, 0)] = self.normal[row];
            let first = cos(PI * position(row));
            let (mut previous, mut current) = (1.0, first);
            for frequency in 1..count {
                curves[(row, frequency)] = current;
                (previous, current) = (current, 2.0 * first * current - previous);
            }
        }
        curves
    }

    /// Enough curves for a trend of any shape, where a prior decides how many are used.
    pub fn fine_curves(&self) -> Mat<f64> {
        self.curves((self.uniform.len() / 6).clamp(FEWEST_CURVES, MOST_CURVES))
    }

    /// Enough curves for a smooth function of fitted values.
    pub fn link_curves(&self) -> Mat<f64> {
        self.curves(coarse_count(self.uniform.len()))
    }
}

/// How many curves a smooth trend needs, at the n^⅓ rate of nonparametric regression.
pub(super) fn coarse_count(samples: usize) -> usize {
    ((2.0 * (samples as f64).cbrt()) as usize).clamp(FEWEST_CURVES, MOST_COARSE)
}
