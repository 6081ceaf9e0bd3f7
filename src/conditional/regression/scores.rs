//! A column's ranks, and smooth functions of them.

use crate::data::{Ranked, Scale, Strata};
use crate::error::Result;
use crate::numeric::elementary::{cos, normal_quantile};
use crate::numeric::vector::update;
use faer::Mat;
use std::f64::consts::PI;

const FEWEST_CURVES: usize = 5;
const MOST_COARSE: usize = 24;

/// One column on the two scales that its ranks give. A missing value stands at the median.
pub(crate) struct Scores {
    /// (rank − ½) / n, with ties averaged.
    pub uniform: Vec<f64>,
    /// Centred, which matters only with ties.
    pub normal: Vec<f64>,
    /// How often each distinct value occurs.
    pub counts: Vec<u32>,
}

impl Scores {
    pub fn of(values: &[f64]) -> Result<Self> {
        let Ranked { support, atom_of } = Ranked::new(&values.into(), &Strata::default(), Scale::Copula)?;
        let uniform = support.mid_ranks(0);
        let mut normal: Vec<f64> = uniform.iter().map(|&p| normal_quantile(p)).collect();
        let by_row = |by_atom: &[f64], median: f64| {
            atom_of.iter().map(|&atom| by_atom.get(atom as usize).copied().unwrap_or(median)).collect()
        };
        let mean = normal.iter().zip(&support.counts).map(|(score, &count)| score * f64::from(count)).sum::<f64>();
        let mean = mean / support.samples() as f64;
        normal.iter_mut().for_each(|score| *score -= mean);
        Ok(Self { uniform: by_row(&uniform, 0.5), normal: by_row(&normal, 0.0), counts: support.counts })
    }

    /// The normal score, then cosines of rising frequency: `count` columns in all.
    ///
    /// The cosines run over the average of the two scales. Ranks alone squeeze the tails, where a
    /// trend moves fastest, and normal scores alone squeeze the bulk.
    pub fn curves(&self, count: usize) -> Mat<f64> {
        let samples = self.uniform.len();
        let range = -2.0 * normal_quantile(0.5 / samples as f64);
        let position = |row: usize| (self.uniform[row] + 0.5 + self.normal[row] / range) / 2.0;
        let mut curves = cosines((0..samples).map(position), count);
        curves.col_as_slice_mut(0).copy_from_slice(&self.normal);
        curves
    }

    /// Enough curves for a smooth function of fitted values.
    pub fn link_curves(&self) -> Mat<f64> {
        self.curves(coarse_count(self.uniform.len()))
    }
}

/// The first `count` cosines of `positions` in [0, 1], of which the first is constant.
pub(super) fn cosines(positions: impl Iterator<Item = f64>, count: usize) -> Mat<f64> {
    let mut first = Vec::from_iter(positions);
    update(&mut first, |position| cos(PI * position));
    let (mut cosines, mut previous, mut current) =
        (Mat::zeros(first.len(), count), first.clone(), vec![1.0; first.len()]);
    for frequency in 0..count {
        cosines.col_as_slice_mut(frequency).copy_from_slice(&current);
        for ((previous, current), first) in previous.iter_mut().zip(&mut current).zip(&first) {
            (*previous, *current) = (*current, 2.0 * first * *current - *previous);
        }
    }
    cosines
}

/// How many curves a smooth trend needs, at the n^⅓ rate of nonparametric regression.
fn coarse_count(samples: usize) -> usize {
    ((2.0 * (samples as f64).cbrt()) as usize).clamp(FEWEST_CURVES, MOST_COARSE)
}
