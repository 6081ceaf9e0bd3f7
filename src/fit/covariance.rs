//! The fit from covariance matrices, summed over blocks of rows so that the features are never held whole.
//!
//! Covariances square the features' condition number, so this needs a ridge or well-spread features.

use super::canonical::leading_pairs;
use super::features::{FeatureMatrix, ROWS_AT_ONCE};
use super::{FitOptions, Solution};
use crate::control::{Control, chunks};
use crate::error::{Error, Result, Untestable};
use crate::measure::correlation;
use crate::memory::require_memory;
use crate::numeric::matrix::{product, row_chunks};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatRef, Par, Side};

/// Up to this sum of variance inflation factors, the rank rule keeps every feature, and rounding
/// changes no direction's variance by more than a small share.
const MOST_INFLATION: f64 = 1e12;
/// Along a direction with this share of the features' mean variance, rounding moves a correlation
/// by about 1e-7. Weaker directions are not trusted.
const LEAST_VARIANCE: f64 = 1e-9;

/// The means (less their origin) and covariances of x's features followed by y's.
struct Moments {
    means: Vec<f64>,
    covariance: Mat<f64>,
    x_width: usize,
}

/// The solution, or `None` if there is no ridge and the features are too collinear to do without.
pub(super) fn solve(
    features: &[FeatureMatrix<'_>; 2],
    options: &FitOptions,
    control: &Control,
) -> Result<Option<Solution>> {
    let moments = Moments::of(features, control)?;
    let (x_own, _, y_with_x, y_own) = moments.covariance.split_at(moments.x_width, moments.x_width);
    let own = [x_own, y_own];
    if let Some(side) = own.iter().position(|&own| mean_variance(own) == 0.0) {
        return Err([Untestable::ConstantX, Untestable::ConstantY][side].into());
    }
    let whiteners =
        control.both(|| whitener(x_own, options.ridge, control), || whitener(y_own, options.ridge, control))?;
    let (Some(x_whitener), Some(y_whitener)) = whiteners else {
        let problem = "is too small for features this collinear or this large";
        return if options.ridge > 0.0 { Err(Error::invalid("ridge", problem)) } else { Ok(None) };
    };
    let half = product(x_whitener.as_ref(), y_with_x.transpose(), control)?;
    let whitened = product(half.as_ref(), y_whitener.transpose(), control)?;
    drop(half);
    let (values, [left, right]) = leading_pairs(whitened.as_ref(), options.components, control)?;
    let directions = [
        product(x_whitener.transpose(), left.as_ref(), control)?,
        product(y_whitener.transpose(), right.as_ref(), control)?,
    ];

    // A ridge makes each score's variance less than 1, so a singular value is a covariance until divided by both spreads.
    let spreads = [spreads(x_own, directions[0].as_ref(), control)?, spreads(y_own, directions[1].as_ref(), control)?];
    let real: Vec<usize> = (0..values.len()).filter(|&pair| spreads[0][pair] > 0.0 && spreads[1][pair] > 0.0).collect();
    if options.ridge == 0.0 && real.len() < values.len() {
        return Ok(None);
    }
    if real.is_empty() {
        return Err(Error::invalid("ridge", "leaves no component, because the features are exactly uncorrelated"));
    }
    let standardised = |side: usize| {
        let scaled = |row: usize, column: usize| directions[side][(row, real[column])] / spreads[side][real[column]];
        Mat::from_fn(directions[side].nrows(), real.len(), scaled)
    };
    let correlation = |&pair: &usize| correlation((values[pair] / (spreads[0][pair] * spreads[1][pair])).powi(2));
    let (x_means, y_means) = moments.means.split_at(moments.x_width);
    Ok(Some(Solution {
        correlations: real.iter().map(correlation).collect(),
        means: [x_means.to_vec(), y_means.to_vec()],
        coefficients: [0, 1].map(standardised),
    }))
}

impl Moments {
    fn of(features: &[FeatureMatrix<'_>; 2], control: &Control) -> Result<Self> {
        const ROWS_PER_UPDATE: usize = 4 * ROWS_AT_ONCE;
        const PANEL: usize = 192;
        let origins = [features[0].origin()?, features[1].origin()?];
        let (samples, x_width, width) = (features[0].samples(), origins[0].len(), origins[0].len() + origins[1].len());
        require_memory(8.0 * width as f64 * (2 * (width + ROWS_PER_UPDATE)) as f64, "The covariances", "Lower `k`")?;
        let (mut covariance, mut means) = (Mat::<f64>::zeros(width, width), vec![0.0; width]);
        let mut block = Mat::<f64>::zeros(ROWS_PER_UPDATE.min(samples), width);
        for rows in chunks(0..samples, ROWS_PER_UPDATE) {
            control.map(row_chunks(block.subrows_mut(0, rows.len()), ROWS_AT_ONCE), |(start, piece)| {
                let own = rows.start + start..rows.start + start + piece.nrows();
                let (mut x_part, mut y_part) = piece.split_at_col_mut(x_width);
                x_part.copy_from(features[0].shifted(own.clone(), &origins[0])?.0);
                y_part.copy_from(features[1].shifted(own, &origins[1])?.0);
                Ok(())
            })?;
            let block = block.subrows(0, rows.len());
            means.iter_mut().zip(block.col_iter()).for_each(|(mean, feature)| *mean += feature.sum() / samples as f64);
            // Panels of the lower triangle, the widest first so that threads finish together.
            control.map(row_chunks(covariance.as_mut(), PANEL).into_iter().rev(), |(start, panel)| {
                let (own, end) = (block.subcols(start, panel.nrows()), start + panel.nrows());
                matmul(panel.subcols_mut(0, end), Accum::Add, own.transpose(), block.subcols(0, end), 1.0, Par::Seq);
                Ok(())
            })?;
        }
        for column in 0..width {
            control.check()?;
            for row in column..width {
                let centred = covariance[(row, column)] - samples as f64 * means[row] * means[column];
                covariance[(row, column)] = centred / (samples - 1) as f64;
                covariance[(column, row)] = covariance[(row, column)];
            }
        }
        Ok(Self { means, covariance, x_width })
    }
}

fn mean_variance(covariance: MatRef<'_, f64>) -> f64 {
    covariance.diagonal().column_vector().sum() / covariance.nrows() as f64
}

/// The inverse of the Cholesky factor of the covariance with its ridge, if that can be trusted.
fn whitener(covariance: MatRef<'_, f64>, ridge: f64, control: &Control) -> Result<Option<Mat<f64>>> {
    control.check()?;
    let (mut matrix, added) = (covariance.to_owned(), ridge * mean_variance(covariance));
    matrix.diagonal_mut().column_vector_mut().iter_mut().for_each(|variance| *variance += added);
    let Ok(cholesky) = matrix.llt(Side::Lower) else { return Ok(None) };
    control.check()?;
    matrix.fill(0.0);
    invert_lower_triangular(matrix.as_mut(), cholesky.L(), Par::Seq);
    let inflation: f64 =
        (0..matrix.ncols()).map(|feature| covariance[(feature, feature)] * matrix.col(feature).squared_norm_l2()).sum();
    Ok((inflation.is_finite() && (ridge > 0.0 || inflation <= MOST_INFLATION)).then_some(matrix))
}

/// The standard deviation of the scores along each direction, or 0 where it is too weak to trust.
fn spreads(covariance: MatRef<'_, f64>, directions: MatRef<'_, f64>, control: &Control) -> Result<Vec<f64>> {
    let (images, least) = (product(covariance, directions, control)?, LEAST_VARIANCE * mean_variance(covariance));
    let spread = |index: usize| {
        let variance: f64 = directions.col(index).transpose() * images.col(index);
        if variance > least * directions.col(index).squared_norm_l2() { variance.sqrt() } else { 0.0 }
    };
    Ok((0..directions.ncols()).map(spread).collect())
}
