//! All that a pair's null distribution depends on.

use super::enumerate::may_be_few;
use super::saddlepoint::{GaussianLimit, Profile, Saddlepoint, bartlett_multiplier};
use super::ties::Margins;
use crate::data::Support;
use crate::error::Result;
use crate::measure::Measure;
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::measure::reduction::Reduction;
use std::sync::{Arc, OnceLock};

#[derive(Clone)]
pub(crate) struct NullModel {
    pub comparison: Comparison,
    pub profiles: [Arc<Profile>; 2],
    limit: Arc<OnceLock<GaussianLimit>>,
    projected: Option<Projected>,
    /// A bound on the p-value that is known apart from the profiles.
    rarest: f64,
}

/// Bases that were projected off functions of z lie in fewer dimensions than a permutation spreads them over.
/// They are compared in those, by this reduction.
#[derive(Clone)]
struct Projected {
    reduction: Arc<Reduction>,
    freedom: usize,
}

impl NullModel {
    pub fn new(comparison: Comparison, profiles: [Arc<Profile>; 2]) -> Self {
        Self { comparison, profiles, limit: Arc::default(), projected: None, rarest: 0.0 }
    }

    pub fn no_rarer_than(self, rarest: f64) -> Self {
        Self { rarest, ..self }
    }

    /// No outcome is less likely than this.
    pub fn rarest_outcome(&self) -> f64 {
        self.margins().rarest_outcome().max(self.rarest)
    }

    /// The same null, standing for that of bases which lie in a space of `freedom` dimensions.
    pub fn projected(self, measure: &Measure, freedom: usize) -> Result<Self> {
        let reduction = measure.reduction(&self.comparison.x, &self.comparison.y, freedom)?.into();
        Ok(Self { projected: Some(Projected { reduction, freedom }), ..self })
    }

    /// Whether it is [projected](Self::projected), and so only approximates the observed value's distribution.
    pub fn is_projected(&self) -> bool {
        self.projected.is_some()
    }

    /// The dimension of the space that the observed bases lie in.
    pub fn freedom(&self) -> usize {
        self.projected.as_ref().map_or(self.comparison.freedom, |own| own.freedom)
    }

    /// How the bases that it stands for are compared.
    pub fn comparison_of(&self, [x, y]: [Arc<Basis>; 2]) -> Comparison {
        let reduction = self.projected.as_ref().map_or(&self.comparison.reduction, |own| &own.reduction).clone();
        Comparison { x, y, reduction, freedom: self.freedom() }
    }

    /// A value of that comparison in the null's own terms. A best score allows for its freedom already.
    #[inline(always)]
    pub fn to_null_scale(&self, value: f64) -> f64 {
        self.rescaled(value, |ratio| ratio)
    }

    /// Its inverse.
    pub fn to_observed_scale(&self, value: f64) -> f64 {
        self.rescaled(value, f64::recip)
    }

    #[inline(always)]
    fn rescaled(&self, value: f64, power: impl Fn(f64) -> f64) -> f64 {
        match &self.projected {
            Some(Projected { reduction, freedom }) if reduction.is_correlation && (0.0..1.0).contains(&value) => {
                let [own, whole] =
                    [*freedom, self.comparison.freedom].map(|own| bartlett_multiplier(reduction.blocks[0], own));
                -(power(own / whole) * (-value).ln_1p()).exp_m1()
            }
            _ => value,
        }
    }

    pub fn of_supports(comparison: Comparison, [x, y]: [&Support; 2]) -> Self {
        let profiles =
            [(&comparison.x, x), (&comparison.y, y)].map(|(basis, own)| Profile::new(basis.clone(), own).into());
        Self::new(comparison, profiles)
    }

    pub fn class(&self) -> ModelClass {
        let Comparison { reduction, freedom, .. } = self.comparison.clone();
        ModelClass { reduction, freedom, limit: self.limit.clone(), projected: self.projected.clone() }
    }

    pub fn margins(&self) -> Margins<'_> {
        Margins { x: &self.profiles[0].ties, y: &self.profiles[1].ties }
    }

    /// False if a bound on its tables is far above this, or if listing them would not make it exact.
    pub fn may_have_few(&self, tables: usize) -> bool {
        !self.is_projected() && may_be_few(self.margins(), tables)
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
    projected: Option<Projected>,
}

impl ModelClass {
    pub fn of(self, profiles: [Arc<Profile>; 2]) -> NullModel {
        let (Self { reduction, freedom, limit, projected }, [x, y]) =
            (self, profiles.each_ref().map(|own| own.basis.clone()));
        NullModel { comparison: Comparison { x, y, reduction, freedom }, profiles, limit, projected, rarest: 0.0 }
    }
}
