//! All that a pair's null distribution depends on.

use super::enumerate::may_be_few;
use super::saddlepoint::{GaussianLimit, Profile, Saddlepoint};
use super::ties::Margins;
use crate::data::Support;
use crate::error::Result;
use crate::measure::comparison::Comparison;
use crate::measure::reduction::Reduction;
use std::sync::{Arc, OnceLock};

#[derive(Clone)]
pub(crate) struct NullModel {
    pub comparison: Comparison,
    pub profiles: [Arc<Profile>; 2],
    limit: Arc<OnceLock<GaussianLimit>>,
}

impl NullModel {
    pub fn new(comparison: Comparison, profiles: [Arc<Profile>; 2]) -> Self {
        Self { comparison, profiles, limit: Arc::default() }
    }

    pub fn of_supports(comparison: Comparison, [x, y]: [&Support; 2]) -> Self {
        let profiles =
            [(&comparison.x, x), (&comparison.y, y)].map(|(basis, own)| Profile::new(basis.clone(), own).into());
        Self::new(comparison, profiles)
    }

    pub fn class(&self) -> ModelClass {
        let Comparison { reduction, freedom, .. } = self.comparison.clone();
        ModelClass { reduction, freedom, limit: self.limit.clone() }
    }

    pub fn margins(&self) -> Margins<'_> {
        Margins { x: &self.profiles[0].ties, y: &self.profiles[1].ties }
    }

    /// False if it surely has more tables than this.
    pub fn may_have_few(&self, tables: usize) -> bool {
        may_be_few(self.margins(), tables)
    }

    pub fn saddlepoint(&self) -> Result<Saddlepoint<'_>> {
        let limit = match self.limit.get() {
            Some(known) => known,
            None => {
                let limit = GaussianLimit::new(&self.comparison, &self.profiles)?;
                self.limit.get_or_init(|| limit)
            }
        };
        Ok(Saddlepoint { model: self, limit })
    }
}

/// What the models of like pairs share: their reduction and its Gaussian limit.
#[derive(Clone)]
pub(crate) struct ModelClass {
    reduction: Arc<Reduction>,
    freedom: usize,
    limit: Arc<OnceLock<GaussianLimit>>,
}

impl ModelClass {
    pub fn of(self, profiles: [Arc<Profile>; 2]) -> NullModel {
        let (Self { reduction, freedom, limit }, [x, y]) = (self, profiles.each_ref().map(|own| own.basis.clone()));
        NullModel { comparison: Comparison { x, y, reduction, freedom }, profiles, limit }
    }
}
