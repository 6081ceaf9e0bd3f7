//! How the mean of one column depends on z.

use super::fit::{EXACT_FIT, Fit};
use super::scores::Scores;
use super::span::{bind, column, owned};
use crate::error::Result;
use crate::numeric::elementary::ROUNDER;
use crate::numeric::vector::{dot, update, update_with};
use faer::{ColRef, Mat};

/// A sample with more leverage, such as the only one of its batch, has no residual to speak of.
pub(crate) const MOST_LEVERAGE: f64 = 0.999;

pub(in crate::conditional) struct Trend<'a> {
    pub fit: Fit<'a>,
    /// In standard deviations of the response.
    pub fitted: Vec<f64>,
    /// Divided by √(1 − leverage), so that the fit does not make their spread depend on z. NaN where there is none.
    pub residuals: Vec<f64>,
    /// The share of the response's variance that is left.
    pub unexplained: f64,
    /// Whether the fit explains more than chance would.
    pub is_real: bool,
}

impl<'a> Trend<'a> {
    /// By `fit` as it is. The `response` has about unit scale, is centred, and is 0 in the fit's gaps.
    pub fn of(response: &[f64], fit: Fit<'a>) -> Self {
        let residuals = fit.residuals(owned(column(response)));
        Self::from_residuals(response, fit, &residuals)
    }

    /// With the terms that the response shows, among them the leading columns of `extras`.
    ///
    /// A trend may act through an unknown link, so each fit lends the next curves in its own fitted values.
    pub fn selected(response: &[f64], fit: Fit<'a>, extras: &[Mat<f64>]) -> Result<Self> {
        const MOST_ROUNDS: usize = 3;
        let mut trend = Self::of(response, fit);
        for _ in 0..MOST_ROUNDS {
            let offered = Vec::from_iter(trend.link()?.into_iter().chain(extras.iter().map(|own| owned(own.as_ref()))));
            let (size, mut fit) = (trend.fit.size(), trend.fit);
            let residuals = fit.select(owned(column(response)), &offered);
            trend = Self::from_residuals(response, fit, &residuals);
            if trend.fit.size() == size {
                break;
            }
        }
        Ok(trend)
    }

    fn from_residuals(response: &[f64], fit: Fit<'a>, residuals: &Mat<f64>) -> Self {
        let (whole, left) = (dot(response, response), residuals.squared_norm_l2());
        let is_real = fit.explains(residuals.as_ref(), whole);
        let (mut fitted, mut residuals) = (response.to_vec(), residuals.col_as_slice(0).to_vec());
        let unit = |squares: f64| (response.len() as f64 / squares).sqrt();
        let scales = [unit(whole.max(f64::MIN_POSITIVE)), if left > EXACT_FIT * whole { unit(left) } else { 0.0 }];
        update_with(&mut fitted, &residuals, |value, residual| settle(scales[0] * (value - residual)));
        update_with(&mut residuals, &fit.leverage(), |residual, leverage| {
            settle(scales[1] * residual / if leverage < MOST_LEVERAGE { (1.0 - leverage).sqrt() } else { f64::NAN })
        });
        Self { fit, fitted, residuals, unexplained: left / whole, is_real }
    }

    /// Curves in the fitted values, if those are more than noise.
    pub fn link(&self) -> Result<Option<Mat<f64>>> {
        self.is_real.then(|| Ok(Scores::of(&self.fitted)?.link_curves())).transpose()
    }

    /// Their square and cube, which show most links at a fraction of the cost.
    pub fn powers(&self) -> Option<Mat<f64>> {
        self.is_real.then(|| {
            let mut powers = bind(self.fitted.len(), [ColRef::from_slice(&self.fitted); 2]);
            update(powers.col_as_slice_mut(0), |value| value * value);
            update(powers.col_as_slice_mut(1), |value| value * value * value);
            powers
        })
    }

    /// The trend in the size of the residuals, from a `bare` fit. It may also follow the fitted mean.
    pub fn of_spread(&self, bare: Fit<'a>) -> Result<Self> {
        let mut sizes = self.residuals.clone();
        update(&mut sizes, f64::abs);
        Self::selected(&Scores::of(&sizes)?.normal, bare, self.link()?.as_slice())
    }

    /// The residuals over their fitted `spread`. A unit of the normal score of a size is close to a unit of its logarithm.
    pub fn standardised(&self, spread: &Self) -> Vec<f64> {
        self.residuals.iter().zip(&spread.fitted).map(|(residual, spread)| settle(residual / spread.exp())).collect()
    }
}

/// Rounds away the last bits, so that values which are equal in theory are ranked as ties.
#[inline(always)]
pub(crate) fn settle(value: f64) -> f64 {
    const GRID: f64 = (1 << 26) as f64;
    (value * GRID + ROUNDER - ROUNDER) / GRID
}
