//! Blocks of samples in which y has nearly one distribution.

use super::covariates::Covariates;
use super::detrended::Model;
use crate::conditional::blocks::split_strata;
use crate::conditional::regression::{Groups, Scores};
use crate::error::Result;

/// How closely to match, and the weights of the fitted spread and of z's copula beside the fitted mean.
pub(super) struct Matching {
    size: usize,
    spread: f64,
    covariates: f64,
}

impl Matching {
    /// Standardised residuals are nearly exchangeable already. Blocks absorb what the fits missed,
    /// and each costs a degree of freedom.
    pub const LOOSE: Self = Self { size: 10, spread: 6.0, covariates: 0.5 };
    /// A variable that was left as it is relies on its blocks, and above all on their means.
    pub const CLOSE: Self = Self { size: 5, spread: 1.0, covariates: 0.05 };

    pub fn blocks(&self, models: &[Model<'_>], z: &Covariates) -> Result<Groups> {
        let scaled = |values: &[f64], weight: f64| values.iter().map(|value| weight * value).collect::<Vec<f64>>();
        let mut coordinates = Vec::new();
        for Model { mean, spread, .. } in models {
            // The mean matters in proportion to its size against the noise.
            let (signal, noise) = ((1.0 - mean.unexplained).max(0.0), mean.unexplained);
            coordinates.push(scaled(&Scores::of(&mean.fitted)?.uniform, (signal / noise.max(1e-12)).sqrt()));
            coordinates.extend(spread.iter().map(|spread| scaled(&spread.fitted, self.spread)));
        }
        coordinates.extend(z.copula.iter().map(|copula| scaled(copula, self.covariates)));
        Ok(split_strata(&z.strata, &coordinates, self.size))
    }
}
