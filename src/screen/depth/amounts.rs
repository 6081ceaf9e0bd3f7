//! A feature's values at a common depth, for the sizes of differences and for plots.

use super::look::Kind;
use super::scale::CountScale;
use super::survey::{Depth, Verdict};
use crate::data::{SparseColumn, Values};
use crate::numeric::summary::median;

impl Depth {
    /// A feature's amounts, for a fold change: 0 without reads, and times any `factors` of [`Self::to_mean_depth`].
    /// They are in the order of the values that a user would plot.
    pub(in crate::screen) fn amounts<'v>(&self, values: &'v Values<'_>, factors: Option<&[f64]>) -> SparseColumn<'v> {
        let look = &self.look;
        let mut amounts = values.entries(look.kind != Kind::Normalised || look.zero == Some(0.0));
        if look.scale != CountScale::None {
            look.scale.undo(amounts.values.to_mut());
        }
        // A stray column of other values has no depth.
        if let Some(factors) = factors.filter(|_| self.storage.counts(values).is_some()) {
            let entries = amounts.values.to_mut().iter_mut().zip(amounts.rows.iter());
            entries.for_each(|(value, &row)| *value *= factors[row as usize]);
        }
        amounts
    }

    /// The same in the feature's own units.
    pub(in crate::screen) fn scaled<'v>(&self, values: &'v Values<'_>, factors: &[f64]) -> SparseColumn<'v> {
        if self.look.scale != CountScale::None && self.storage.counts(values).is_none() {
            return values.entries(true);
        }
        let mut scaled = self.amounts(values, Some(factors));
        self.look.scale.apply(scaled.values.to_mut());
        scaled
    }

    /// What brings each sample's counts to the mean depth, unless the values are scaled by sample already.
    pub fn to_mean_depth(&self) -> Option<Vec<f64>> {
        let mean = self.sizes.iter().sum::<f64>() / self.sizes.len() as f64;
        let has_counts = match self.verdict {
            Verdict::Strata | Verdict::Quantiles => true,
            Verdict::Covariate => self.look.kind == Kind::Whole,
            Verdict::Ignore | Verdict::Ask(_) => false,
        };
        (has_counts && !self.is_scaled)
            .then(|| self.sizes.iter().map(|&size| if size > 0.0 { mean / size } else { 1.0 }).collect())
    }

    /// How the values follow from the amounts.
    pub fn scale(&self) -> CountScale {
        self.look.scale
    }

    /// What one read adds to an amount in a usual sample, or `None` if the values seem to be logarithms already.
    pub(in crate::screen) fn one_read(&self) -> Option<f64> {
        if let Some(factors) = self.to_mean_depth() {
            let read = if self.look.kind == Kind::Normalised { self.look.one_read } else { 1.0 };
            return Some(read * median(factors));
        }
        (!self.look.seems_logarithmic()).then_some(self.look.one_read)
    }
}
