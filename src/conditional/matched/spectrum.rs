//! A kernel's leading eigenfunctions, tabulated on the samples.

use crate::control::Control;
use crate::data::{Column, Ranked, Scale, Strata, Variable};
use crate::error::Result;
use crate::measure::bandwidth::median_distance;
use crate::measure::chs::Chs;
use faer::Mat;

/// The default kernel widths, in median distances. Wide kernels put most of the weight on the
/// lowest degrees, which is all that is left to find once z has taken its share of the sample.
const VARIABLE_WIDTH: f64 = 3.0;
const COVARIATE_WIDTH: f64 = 2.0;
/// The most eigenfunctions of x or y, and of z.
pub(super) const MOST_FUNCTIONS: usize = 64;
const MOST_OF_COVARIATES: usize = 40;
/// Functions with less than this share of the first one's weight are dropped.
pub(super) const LEAST_WEIGHT: f64 = 0.02;

/// The eigenpairs of a centred kernel operator, by decreasing eigenvalue.
pub(super) struct Spectrum {
    /// Each has mean 0 and variance 1.
    pub functions: Mat<f64>,
    pub eigenvalues: Vec<f64>,
}

impl Spectrum {
    /// For the detrended x or y.
    pub fn of_variable(variable: &Variable<'_>, chs: &Chs, control: &Control) -> Result<Self> {
        let max_rank = Some(chs.max_rank.map_or(MOST_FUNCTIONS, |rank| rank.min(MOST_FUNCTIONS)));
        Self::new(variable, VARIABLE_WIDTH, &Chs { max_rank, ..chs.clone() }, control)
    }

    pub fn of_covariates(samples: usize, copula: &[Vec<f64>], control: &Control) -> Result<Self> {
        if copula.is_empty() {
            return Ok(Self::of_constant(samples));
        }
        let columns: Vec<_> = copula.iter().map(|values| Column::Numeric(values.into())).collect();
        let max_rank = Some((8 + 4 * columns.len()).min(MOST_OF_COVARIATES));
        Self::new(&columns.into(), COVARIATE_WIDTH, &Chs { max_rank, ..Chs::for_tests() }, control)
    }

    fn of_constant(samples: usize) -> Self {
        Self { functions: Mat::zeros(samples, 0), eigenvalues: Vec::new() }
    }

    fn new(variable: &Variable<'_>, width: f64, chs: &Chs, control: &Control) -> Result<Self> {
        let Ranked { support, atom_of } = Ranked::new(variable, &Strata::default(), Scale::Raw)?;
        if support.is_constant() {
            return Ok(Self::of_constant(atom_of.len()));
        }
        // Shrinking by ε = 1 keeps every weight clear of 1, so the eigenvalues can be read back.
        let sigma = Some(chs.sigma.unwrap_or_else(|| width * median_distance(&support)));
        let basis = Chs { sigma, eps: 1.0, ..chs.clone() }.basis(&support, control)?;
        let table = basis.matrix();
        let squared_norm =
            |column: usize| atom_of.iter().map(|&atom| table[(atom as usize, column)].powi(2)).sum::<f64>();
        let norms: Vec<f64> = (0..basis.rank()).map(squared_norm).collect();
        let mut eigenvalues: Vec<f64> = norms.iter().map(|norm| norm / (1.0 - norm)).collect();
        let least = LEAST_WEIGHT * eigenvalues.first().map_or(0.0, |&first| weight(first, chs.eps));
        eigenvalues.retain(|&value| weight(value, chs.eps) >= least);
        let scales: Vec<f64> = norms.iter().map(|norm| (atom_of.len() as f64 / norm).sqrt()).collect();
        let value = |row: usize, column: usize| table[(atom_of[row] as usize, column)] * scales[column];
        Ok(Self { functions: Mat::from_fn(atom_of.len(), eigenvalues.len(), value), eigenvalues })
    }
}

/// The eigenvalue of CHS's operator G(G + nεI)⁻¹ that goes with this one of G / n.
pub(super) fn weight(eigenvalue: f64, eps: f64) -> f64 {
    eigenvalue / (eigenvalue + eps)
}
