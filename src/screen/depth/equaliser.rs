//! Changing features so that samples which a test exchanges are equally deep.

use super::look::Kind;
use super::quantiles::{misfit, residuals};
use super::strata::by_depth;
use super::survey::{Depth, Verdict};
use super::thinning::{Thinning, stream_of};
use crate::data::{Column, SparseColumn, Strata, Values};
use crate::numeric::summary::{correlation, median};
use crate::numeric::vector::update;
use crate::scheme::Given;

/// Where a negative binomial does not fit, bulk samples are thinned to this quantile of their sizes.
const SHALLOW: f64 = 0.05;

/// What one side of a screen does to its features.
pub(in crate::screen) struct Equaliser {
    depth: Depth,
    step: Step,
}

enum Step {
    None,
    /// Find the counts, and no more.
    Count,
    Thin(Thinning),
    /// With the sizes after thinning.
    Quantiles(Thinning, Vec<f64>),
}

/// Whether two sources seem to come from the same libraries.
fn is_like(a: &Depth, b: &Depth) -> bool {
    const CORRELATION: f64 = 0.6;
    correlation(a.log_sizes(), b.log_sizes()) >= CORRELATION
}

impl Equaliser {
    /// Adds the depth of either side or both to what is `given`, and says what each must do to its features.
    pub fn for_sides(given: &mut Given, depths: [Option<Depth>; 2]) -> [Option<Self>; 2] {
        let with = |verdict| depths.iter().flatten().filter(move |own| own.verdict == verdict);
        // One depth is enough to make the samples exchangeable, and the best known is that of the most reads.
        let sparse = with(Verdict::Strata).max_by(|a, b| a.reads.total_cmp(&b.reads)).cloned();
        let mut covariates = Vec::from_iter(with(Verdict::Covariate));
        given.strata = given.strata.take().filter(|_| covariates.is_empty());
        match (&mut given.strata, &sparse) {
            (Some(strata), Some(depth)) => *strata = by_depth(strata, &depth.sizes),
            _ => covariates.extend(&sparse),
        }
        for depth in covariates {
            let z = given.z.get_or_insert_with(|| Vec::<Column<'_>>::new().into());
            z.columns.push(Column::Numeric(depth.log_sizes().into()));
        }
        let step = |depth: &Depth| match (depth.verdict, &sparse, &given.strata) {
            (Verdict::Strata, Some(sparse), strata) if is_like(depth, sparse) => {
                strata.as_ref().map_or(Step::Count, |strata| Step::Thin(Thinning::new(strata, &sparse.sizes, 0.0)))
            }
            (Verdict::Strata | Verdict::Quantiles, ..) => {
                let thinning = Thinning::new(&Strata::default(), &depth.sizes, SHALLOW);
                let sizes = thinning.sizes(&depth.sizes);
                Step::Quantiles(thinning, sizes)
            }
            _ => Step::None,
        };
        depths.map(|depth| depth.map(|depth| Self { step: step(&depth), depth }))
    }

    pub fn depth(&self) -> &Depth {
        &self.depth
    }

    /// Whether it makes a sparse feature dense.
    pub fn fills_zeros(&self) -> bool {
        matches!(self.step, Step::Quantiles(..))
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.step, Step::None)
    }

    pub fn apply<'v>(&self, values: &'v Values<'_>) -> Values<'v> {
        let Some(mut counts) = (!self.is_idle()).then(|| self.depth.storage.counts(values)).flatten() else {
            return values.borrowed();
        };
        let sizes = &self.depth.sizes;
        match &self.step {
            Step::Thin(thinning) if thinning.matters_to(&counts) => {
                let mut stream = stream_of(&counts);
                thinning.apply(&mut counts, &mut stream);
            }
            Step::Quantiles(thinning, thinned) => {
                let mut stream = stream_of(&counts);
                let mut own = residuals(&counts.dense(sizes.len()), sizes, &mut stream);
                if misfit(&own) {
                    thinning.apply(&mut counts, &mut stream);
                    own = residuals(&counts.dense(sizes.len()), thinned, &mut stream);
                }
                return Values::Dense(Column::Numeric(own.into()));
            }
            _ => {}
        }
        Values::Sparse(counts, sizes.len())
    }
}

impl Depth {
    /// A feature's amounts, for a fold change: 0 without reads, and for each unit of size if those are known.
    /// They are in the order of the values that a user would plot.
    pub(in crate::screen) fn amounts<'v>(&self, values: &'v Values<'_>) -> SparseColumn<'v> {
        let look = &self.look;
        let mut amounts = values.entries(look.kind != Kind::Normalised || look.zero == Some(0.0));
        if look.kind == Kind::Normalised {
            let zero = look.zero.map_or(0.0, |zero| look.logarithm.undone(zero));
            look.logarithm.undo(amounts.values.to_mut());
            update(amounts.values.to_mut(), |value| value - zero);
        } else if self.has_raw_counts() && self.holds_counts(values) {
            for (reads, &row) in amounts.values.to_mut().iter_mut().zip(amounts.rows.iter()) {
                *reads /= self.sizes[row as usize];
            }
        }
        amounts
    }

    /// What brings each sample's raw counts to the mean depth, if the values are such.
    pub fn to_mean_depth(&self) -> Option<Vec<f64>> {
        let mean = self.sizes.iter().sum::<f64>() / self.sizes.len() as f64;
        self.has_raw_counts()
            .then(|| self.sizes.iter().map(|&size| if size > 0.0 { mean / size } else { 1.0 }).collect())
    }

    /// False for a stray column of other values.
    pub(in crate::screen) fn holds_counts(&self, values: &Values<'_>) -> bool {
        self.storage.counts(values).is_some()
    }

    fn has_raw_counts(&self) -> bool {
        self.look.kind != Kind::Normalised && matches!(self.verdict, Verdict::Strata | Verdict::Quantiles)
    }

    /// What one read adds to an amount in a usual sample, or `None` if the values seem to be logarithms already.
    pub(in crate::screen) fn one_read(&self) -> Option<f64> {
        match self.look.kind {
            _ if self.has_raw_counts() => Some(median(self.sizes.clone()).max(f64::MIN_POSITIVE).recip()),
            _ if self.look.seems_logarithmic() => None,
            _ => Some(self.look.one_read),
        }
    }
}
