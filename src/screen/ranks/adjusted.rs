//! Features given covariates. Each has its own basis, and one profile stands for all that have no large tie.

use super::embedding::{Feature, Fitted, Pattern, Ranks, shape_of};
use crate::conditional::{Adjusted, Adjuster};
use crate::data::{Atoms, Column, Support, Variable};
use crate::error::Result;
use crate::measure::Side;
use crate::random::derive;
use crate::screen::driver::Members;
use xxhash_rust::xxh3::xxh3_64;

/// A basis that is 0 in up to this share of the samples is still a fair first look at its pairs.
const FEW_GAPS: f64 = 0.1;

/// Both members, if they are adjusted.
pub(super) fn adjusted(pair: Members<'_, Feature>) -> Option<[&Adjusted; 2]> {
    Some([&pair[0].feature.adjusted.as_ref()?.0, &pair[1].feature.adjusted.as_ref()?.0])
}

impl Ranks<'_> {
    pub fn adjusted_for(mut self, z: &Variable<'_>) -> Result<Self> {
        self.adjuster = Some(Adjuster::new_or_invalid(z, self.measure, self.control)?);
        Ok(self)
    }

    pub(super) fn embed_adjusted(&self, adjuster: &Adjuster<'_>, side: Side, column: Column<'_>) -> Result<Feature> {
        let key = (derive(xxh3_64(column.bytes()), column.numbers().is_some().into()), self.side(side));
        let fitted = self.fitted.take(&key).map_or_else(|| self.fit(adjuster, key, column), Ok)?;
        let (own, pattern) = &*fitted;
        if own.profile.is_scattered {
            self.fitted.put(key, fitted.clone(), own.bytes());
        }
        Ok(Feature {
            support: self.supports.get_or_make(0, || Ok((Support::of_distinct(self.samples).into(), 0)))?,
            fingerprint: pattern.fingerprint,
            class: pattern.class,
            atoms: Atoms::Dense((0..self.samples as u32).collect()),
            is_complete: self.is_complete(own),
            r_squared: f64::NAN,
            direction: 1.0,
            marker: None,
            adjusted: Some(fitted),
        })
    }

    fn is_complete(&self, own: &Adjusted) -> bool {
        own.gaps.len() as f64 <= FEW_GAPS * self.samples as f64
    }

    fn fit(&self, adjuster: &Adjuster<'_>, (hash, side): (u64, Side), column: Column<'_>) -> Result<Fitted> {
        let own = adjuster.adjust(&vec![column].into(), side)?;
        let shape = shape_of(&own.basis, !own.profile.is_scattered);
        let fingerprint = if own.profile.is_scattered { hash } else { shape };
        let traits = [own.drifts(), own.is_mostly_tied(), own.gaps.is_empty(), self.is_complete(&own)].map(u64::from);
        let class = traits.into_iter().fold(derive(shape, own.freedom as u64), derive);
        let (basis, profile) = (own.basis.clone(), own.profile.clone());
        let pattern = Pattern { basis, profile, ranks: Vec::new(), totals: Vec::new(), fingerprint, class };
        Ok((own, pattern.into()).into())
    }

    /// The fingerprints that name an adjusted pair's null. One that needs refining shares it with no other.
    pub(super) fn fingerprints_of(&self, pair: Members<'_, Feature>) -> [u64; 2] {
        let is_own = adjusted(pair).is_some_and(|[x, y]| x.needs_refining(y));
        pair.map(|own| if is_own { derive(own.feature.fingerprint, own.index.into()) } else { own.feature.fingerprint })
    }
}
