//! Changing features so that samples which a test exchanges are equally deep.

use super::quantiles::{misfit, residuals};
use super::strata::by_depth;
use super::survey::{Depth, Verdict};
use super::thinning::{Thinning, stream_of};
use crate::data::{Column, Strata, Values};
use crate::numeric::summary::correlation;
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
