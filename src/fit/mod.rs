//! The randomized canonical correlation analysis behind RDC, as a model that new data can pass through.

mod canonical;
mod covariance;
mod features;
mod orthogonal;

pub use features::{FeatureMap, Margin};

use crate::control::{Control, chunks};
use crate::data::{Variable, complete_length};
use crate::error::{Error, Result, Untestable, require};
use crate::measure::Side;
use crate::measure::rdc::{Activation, Rdc};
use crate::memory::require_memory;
use crate::numeric::matrix::product;
use faer::{ColRef, Mat, MatRef};
use features::FeatureMatrix;
use ndarray::{Array2, ShapeBuilder};

/// From this many features and multiply-adds on, Gram-Schmidt is worth avoiding.
const MANY_FEATURES: usize = 100;
const SLOW_GRAM_SCHMIDT: f64 = 1e9;

/// The options of [`rdc_fit`].
#[derive(Clone, Debug)]
pub struct FitOptions {
    /// The random features.
    pub rdc: Rdc,
    /// How many pairs of functions to find.
    pub components: usize,
    /// The share of the features' mean variance that is added to each one's: 0, or from 1e-10 to 1e6.
    pub ridge: f64,
}

impl Default for FitOptions {
    /// One component and no ridge: the pair of functions whose correlation is [`rdc`](crate::rdc).
    fn default() -> Self {
        Self { rdc: Rdc::default(), components: 1, ridge: 0.0 }
    }
}

/// Pairs of functions, one of each variable, that are as correlated as the features allow.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Each pair's correlation on the training data. There are fewer than asked if the features span fewer.
    pub correlations: Vec<f64>,
    /// The functions of the first variable.
    pub x: Transform,
    /// The functions of the second.
    pub y: Transform,
}

/// One variable's functions. On the training data they have mean 0 and variance 1.
#[derive(Clone, Debug)]
pub struct Transform {
    /// From data to projections.
    pub map: FeatureMap,
    /// From projections to features.
    pub f: Activation,
    /// One training sample's features, which are subtracted from all. Their means would carry a
    /// rounding error that the huge coefficients of collinear features turn into a bias.
    pub origin: Vec<f64>,
    /// A row for each feature, and a column for each function.
    pub coefficients: Array2<f64>,
    /// Each function's value at the origin.
    pub intercepts: Vec<f64>,
}

/// A fit in terms of the features alone, for x and for y.
struct Solution {
    correlations: Vec<f64>,
    /// The features' means, less their origin.
    means: [Vec<f64>; 2],
    coefficients: [Mat<f64>; 2],
}

/// Fits the canonical correlation analysis of two variables' random features.
///
/// ```
/// use rankdep::{Control, FitOptions, rdc_fit};
///
/// let x: Vec<f64> = (-50..=50).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| x * x).collect();
/// let fit = rdc_fit(&x.into(), &y.into(), &FitOptions::default(), &Control::default())?;
/// let scores = fit.x.scores(&vec![-30.0, 30.0].into(), &Control::default())?;
/// assert!((scores[(0, 0)] - scores[(1, 0)]).abs() < 0.1);
/// # Ok::<(), rankdep::Error>(())
/// ```
pub fn rdc_fit(x: &Variable<'_>, y: &Variable<'_>, options: &FitOptions, control: &Control) -> Result<Fit> {
    let FitOptions { rdc, components, ridge } = options;
    rdc.validate()?;
    require(*components >= 1, "components", "at least 1", components)?;
    require(*ridge == 0.0 || (1e-10..=1e6).contains(ridge), "ridge", "0, or from 1e-10 to 1e6", ridge)?;
    let samples = complete_length(&[("x", x), ("y", y)])?;
    let work = samples as f64 * (rdc.k * rdc.k) as f64;
    control.run(work, || {
        let maps = [FeatureMap::learn(x, rdc, Side::X, control)?, FeatureMap::learn(y, rdc, Side::Y, control)?];
        if let Some(side) = maps.iter().position(FeatureMap::is_constant) {
            return Err([Untestable::ConstantX, Untestable::ConstantY][side].into());
        }
        let features = [FeatureMatrix::new(&maps[0], x, &rdc.f)?, FeatureMatrix::new(&maps[1], y, &rdc.f)?];
        features.iter().try_for_each(FeatureMatrix::check_row_wise)?;
        let is_large = rdc.k >= MANY_FEATURES && work >= SLOW_GRAM_SCHMIDT && samples > 2 * rdc.k;
        let streamed = if *ridge > 0.0 || is_large { covariance::solve(&features, options, control)? } else { None };
        let mut solution = streamed.map_or_else(|| orthogonal::solve((x, y), &features, options, control), Ok)?;
        solution.orient(&features, control)?;

        let [x_origin, y_origin] = [features[0].origin()?, features[1].origin()?];
        let [x_map, y_map] = maps;
        let (x, y) = (solution.transform(0, x_map, &rdc.f, x_origin), solution.transform(1, y_map, &rdc.f, y_origin));
        Ok(Fit { correlations: solution.correlations, x, y })
    })
}

impl Solution {
    fn transform(&self, side: usize, map: FeatureMap, f: &Activation, origin: Vec<f64>) -> Transform {
        let (coefficients, means) = (&self.coefficients[side], ColRef::from_slice(&self.means[side]));
        let intercepts = (coefficients.transpose() * means).iter().map(|mean| -mean).collect();
        Transform { map, f: f.clone(), origin, coefficients: to_array(coefficients.as_ref()), intercepts }
    }

    /// A pair's common sign is arbitrary. This makes the first numeric variable's function rise
    /// from its lower to its upper quartiles, so that a monotone transform reads as one.
    fn orient(&mut self, features: &[FeatureMatrix<'_>; 2], control: &Control) -> Result<()> {
        let Some(side) = features.iter().position(FeatureMatrix::has_numbers) else { return Ok(()) };
        let ends = features[side].at_quantiles(&[0.25, 0.75])?;
        let scores = product(ends.as_ref(), self.coefficients[side].as_ref(), control)?;
        for component in (0..scores.ncols()).filter(|&component| scores[(1, component)] < scores[(0, component)]) {
            for coefficients in &mut self.coefficients {
                coefficients.col_mut(component).iter_mut().for_each(|value| *value = -*value);
            }
        }
        Ok(())
    }
}

impl Transform {
    /// The functions' values on `data`, a row for each sample.
    ///
    /// A row with a missing value, or with categories that no training sample had, is NaN.
    pub fn scores(&self, data: &Variable<'_>, control: &Control) -> Result<Array2<f64>> {
        let features = FeatureMatrix::new(&self.map, data, &self.f)?;
        let (samples, (width, components)) = (features.samples(), self.coefficients.dim());
        let sizes = (self.origin.len(), self.intercepts.len());
        require(sizes == (width, components), "coefficients", &format!("{sizes:?} in shape"), (width, components))?;
        require_memory(24.0 * samples as f64 * components as f64, "The scores", "Pass fewer samples at a time")?;
        let coefficients = Mat::from_fn(width, components, |row, column| self.coefficients[(row, column)]);
        let blocks = control.run(samples as f64 * self.map.weights.len() as f64, || {
            control.map(chunks(0..samples, features::ROWS_AT_ONCE), |rows| {
                let (block, is_known) = features.shifted(rows, &self.origin)?;
                let scores = product(block.as_ref(), coefficients.as_ref(), control)?;
                let score = |row: usize, column: usize| {
                    if is_known[row] { scores[(row, column)] + self.intercepts[column] } else { f64::NAN }
                };
                let row = |row: usize| (0..components).map(move |column| score(row, column));
                Ok((0..scores.nrows()).flat_map(row).collect::<Vec<f64>>())
            })
        })?;
        Array2::from_shape_vec((samples, components), blocks.concat()).map_err(|cause| Error::Failed(cause.to_string()))
    }
}

fn to_array(matrix: MatRef<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape().f(), |index| matrix[index])
}
