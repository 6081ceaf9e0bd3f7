//! How the mean of one column depends on z.

use super::covariates::Covariates;
use super::ridge::{LEAST_NOISE, RidgeFit, Term};
use super::scores::Scores;
use super::span::bind;
use crate::control::Control;
use crate::error::Result;
use faer::Mat;

/// A function of z counts as used if the fit kept this share of its coefficient.
const LEAST_KEPT: f64 = 0.05;
const MOST_LEVERAGE: f64 = 0.9;

pub(super) struct Trend {
    pub fitted: Vec<f64>,
    /// Divided by √(1 − leverage), so that the fit does not make their spread depend on z.
    pub residuals: Vec<f64>,
    /// The functions of z that the fit used, the most used first.
    pub directions: Mat<f64>,
}

impl Trend {
    /// Fits `response`, which has about unit scale, on z and on any `extra` function of z.
    ///
    /// Ranking bends a trend by an unknown link, so each fit lends the next a smooth function of
    /// its own fitted values: first the linear fit, then the full one.
    pub fn new(response: &[f64], z: &Covariates, extra: Option<&Term>, control: &Control) -> Result<Self> {
        let strata = &z.frame.strata;
        let fitted = |fit: &RidgeFit| -> Vec<f64> {
            response.iter().zip(fit.residuals.iter()).map(|(value, residual)| settle(value - residual)).collect()
        };
        let link = |fit: &RidgeFit| Scores::of(&fitted(fit)).map(|scores| z.frame.smooth(&scores));

        let mut terms = vec![&z.frame.linear, &z.raw];
        let first_link = link(&RidgeFit::new(response, strata, &terms, control)?)?;
        terms.extend([&first_link].into_iter().chain(extra).chain(&z.nonlinear));
        let smooth = RidgeFit::new(response, strata, &terms, control)?;
        let (second_link, jumps) = (link(&smooth)?, z.jumps(&smooth));
        // Jumps go first, or the curves would take most of each and keep it.
        terms.splice(0..0, &jumps);
        terms.push(&second_link);
        let fit = RidgeFit::new(response, strata, &terms, control)?;

        let mut leverage: Vec<f64> = (0..response.len()).map(|row| 1.0 / strata.size_at(row) as f64).collect();
        for (column, kept) in fit.used(&terms) {
            leverage.iter_mut().zip(column.iter()).for_each(|(total, value)| *total += kept * value * value);
        }
        let scale = f64::from(fit.noise > LEAST_NOISE);
        let studentise =
            |(residual, leverage): (&f64, f64)| settle(scale * residual / (1.0 - leverage.min(MOST_LEVERAGE)).sqrt());
        let mut used: Vec<_> = fit.used(&terms).filter(|&(_, kept)| kept > LEAST_KEPT).collect();
        used.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Self {
            fitted: fitted(&fit),
            residuals: fit.residuals.iter().zip(leverage).map(studentise).collect(),
            directions: bind(response.len(), used.into_iter().map(|(column, _)| column)),
        })
    }

    /// The trend in the size of these residuals, which may also follow the fitted mean.
    pub fn of_spread(&self, z: &Covariates, control: &Control) -> Result<Self> {
        let sizes: Vec<f64> = self.residuals.iter().map(|residual| residual.abs()).collect();
        let by_mean = z.frame.smooth(&Scores::of(&self.fitted)?);
        Self::new(&Scores::of(&sizes)?.normal, z, Some(&by_mean), control)
    }
}

/// Rounds away the last bits, so that values which are equal in theory are ranked as ties.
fn settle(value: f64) -> f64 {
    const GRID: f64 = (1 << 26) as f64;
    (value * GRID).round() / GRID + 0.0
}
