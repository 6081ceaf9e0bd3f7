//! A measure is a basis for each variable and a reduction of their cross-product to one number.

pub(crate) mod bandwidth;
pub(crate) mod basis;
pub(crate) mod chs;
pub(crate) mod comparison;
pub(crate) mod cross;
pub(crate) mod indicators;
pub(crate) mod kernel;
pub(crate) mod multiscale;
mod rank_basis;
pub(crate) mod rdc;
pub(crate) mod reduction;
mod slow_waves;
pub(crate) mod tile;
mod whole_kernel;

use crate::control::Control;
use crate::data::{Scale, Strata, Support};
use crate::error::{Result, Untestable};
use basis::Basis;
use chs::Chs;
use rdc::Rdc;
use reduction::Reduction;

/// How dependence is measured.
#[derive(Clone, Debug, Default)]
pub enum Measure {
    /// The best of several resolutions, from a rank correlation to fine detail. The recommended test.
    #[default]
    Multiscale,
    /// The Randomized Dependence Coefficient.
    Rdc(Rdc),
    /// The copula Hilbert-Schmidt measure.
    Chs(Chs),
}

/// Which of the two variables something belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The first.
    X,
    /// The second.
    Y,
}

impl Measure {
    pub(crate) fn validate(&self) -> Result<()> {
        match self {
            Self::Multiscale => Ok(()),
            Self::Rdc(rdc) => rdc.validate(),
            Self::Chs(chs) => chs.validate(),
        }
    }

    /// Hashes of its settings, and of its random weights.
    pub(crate) fn fingerprints(&self) -> Result<(u64, u64)> {
        let hash = |text: String| xxhash_rust::xxh3::xxh3_64(text.as_bytes());
        let Self::Rdc(rdc) = self else { return Ok((hash(format!("{self:?}")), 0)) };
        Ok((hash(format!("{:?}", (rdc.k, rdc.s, &rdc.f, rdc.probe()?))), hash(format!("{:?}", rdc.weights))))
    }

    /// The scale of a variable that has this many `samples` in these `strata`.
    pub(crate) fn scale_in(&self, strata: &Strata, samples: usize) -> Scale {
        /// Ranks within a stratum of m samples keep about m / (m + 1) of its information.
        const SMALL_STRATUM: usize = 12;
        match self {
            Self::Multiscale if strata.count() > 1.max(samples / SMALL_STRATUM) => Scale::Aligned,
            _ => self.scale(),
        }
    }

    /// The same without strata.
    pub(crate) fn scale(&self) -> Scale {
        match self {
            Self::Chs(chs) => chs.scale(),
            _ => Scale::Copula,
        }
    }

    pub(crate) fn basis(&self, support: &Support, side: Side, control: &Control) -> Result<Basis> {
        match self {
            _ if support.is_constant() => Ok(Basis::empty()),
            Self::Multiscale => multiscale::basis(support, control),
            Self::Rdc(rdc) => rdc.basis(support, side, control),
            Self::Chs(chs) => chs.basis(support, control),
        }
    }

    /// The reduction for two bases in a space of `freedom` dimensions.
    pub(crate) fn reduction(&self, x: &Basis, y: &Basis, freedom: usize) -> Result<Reduction> {
        match self {
            _ if freedom == 0 => Err(Untestable::TooFewSamples.into()),
            _ if x.rank() == 0 => Err(Untestable::ConstantX.into()),
            _ if y.rank() == 0 => Err(Untestable::ConstantY.into()),
            Self::Multiscale => Ok(multiscale::reduction(x, y, freedom)),
            // Two subspaces this large share a direction, whatever the data.
            Self::Rdc(_) if x.rank() + y.rank() > freedom => Err(Untestable::TooFewSamples.into()),
            Self::Rdc(_) => Ok(Reduction::largest_square(x, y)),
            Self::Chs(_) => Ok(Reduction::sum_of_squares(x, y)),
        }
    }

    /// The statistic that users see, from the reduction's value.
    pub(crate) fn statistic(&self, value: f64) -> f64 {
        match self {
            Self::Rdc(_) => correlation(value),
            _ => value,
        }
    }
}

/// A canonical correlation from its square, without rounding noise at either end.
pub(crate) fn correlation(square: f64) -> f64 {
    const NOISE: f64 = 1e-12;
    match square.sqrt() {
        root if root < NOISE => 0.0,
        root if root > 1.0 - NOISE => 1.0,
        root => root,
    }
}
