//! The fit from RDC's own bases, which copes with collinear features by the rank rule.

use super::canonical::leading_pairs;
use super::features::{FeatureMatrix, ROWS_AT_ONCE};
use super::{FitOptions, Solution};
use crate::coefficient::rank_both;
use crate::control::{Control, chunks};
use crate::data::{Ranked, Strata, Variable};
use crate::error::Result;
use crate::measure::basis::Basis;
use crate::measure::cross::cross_matrix;
use crate::measure::{Measure, Side, correlation};
use crate::numeric::matrix::product;
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Col, Mat, Par, Row};

/// A variable's basis, and the features that it orthonormalises.
struct KeptFeatures {
    ranked: Ranked,
    basis: Basis,
    kept: Vec<usize>,
}

pub(super) fn solve(
    (x, y): (&Variable<'_>, &Variable<'_>),
    features: &[FeatureMatrix<'_>; 2],
    options: &FitOptions,
    control: &Control,
) -> Result<Solution> {
    let measure = Measure::Rdc(options.rdc.clone());
    let (x, y) = rank_both(x, y, &Strata::default(), &measure, control)?;
    let embed = |ranked: Ranked, side: Side| {
        let (basis, kept) = options.rdc.basis_and_kept(&ranked.support, side, control)?;
        Ok(KeptFeatures { ranked, basis, kept })
    };
    let (x, y) = control.both(|| embed(x, Side::X), || embed(y, Side::Y))?;
    // The bases that have no reduction are those that define no correlation.
    measure.reduction(&x.basis, &y.basis, x.ranked.support.freedom())?;

    let atoms = x.ranked.paired_atoms(&y.ranked);
    let cross = cross_matrix(&x.basis, &y.basis, (&atoms.0, &atoms.1), control)?;
    let (values, [left, right]) = leading_pairs(cross.as_ref(), options.components, control)?;
    let (x, y) = control.both(|| x.express(left, &features[0], control), || y.express(right, &features[1], control))?;
    Ok(Solution {
        correlations: values.iter().map(|value| correlation(value * value)).collect(),
        means: [x.0, y.0],
        coefficients: [x.1, y.1],
    })
}

impl KeptFeatures {
    /// The features' means less their origin, and the coefficients on them of unit `directions` in the basis.
    ///
    /// The kept features are QR for the basis Q, so the coefficients solve a triangular system.
    fn express(
        &self,
        mut directions: Mat<f64>,
        features: &FeatureMatrix<'_>,
        control: &Control,
    ) -> Result<(Vec<f64>, Mat<f64>)> {
        let (origin, samples, rank) = (features.origin()?, features.samples(), self.basis.rank());
        let (mut means, mut triangle) = (vec![0.0; origin.len()], Mat::<f64>::zeros(rank, rank));
        let (table, mut sums) = (self.basis.matrix(), Col::<f64>::zeros(rank));
        for rows in chunks(0..samples, ROWS_AT_ONCE) {
            let (block, _) = features.shifted(rows.clone(), &origin)?;
            means.iter_mut().zip(block.col_iter()).for_each(|(mean, feature)| *mean += feature.sum() / samples as f64);
            let atoms = &self.ranked.atom_of[rows];
            let basis = Mat::from_fn(rank, atoms.len(), |function, row| table[(atoms[row] as usize, function)]);
            let kept = Mat::from_fn(atoms.len(), rank, |row, feature| block[(row, self.kept[feature])]);
            triangle += product(basis.as_ref(), kept.as_ref(), control)?;
            basis.col_iter().for_each(|functions| sums += functions);
        }
        // A basis that was centred as the original's is may keep a trace of the constant.
        triangle -= sums * Row::from_fn(rank, |feature| means[self.kept[feature]]);
        solve_upper_triangular_in_place(triangle.as_ref(), directions.as_mut(), Par::Seq);
        let mut coefficients = Mat::zeros(origin.len(), directions.ncols());
        for (&feature, row) in self.kept.iter().zip(directions.row_iter()) {
            coefficients.row_mut(feature).copy_from(row * ((samples - 1) as f64).sqrt());
        }
        Ok((means, coefficients))
    }
}
