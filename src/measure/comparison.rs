//! Two embedded variables and the reduction that compares them.

use super::basis::Basis;
use super::reduction::Reduction;
use super::{Measure, Side, correlation};
use crate::control::Control;
use crate::data::Support;
use crate::error::Result;
use crate::numeric::chi_square::ChiSquare;
use crate::numeric::vector::{F64x4, vectorized};
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Comparison {
    pub x: Arc<Basis>,
    pub y: Arc<Basis>,
    pub reduction: Arc<Reduction>,
    /// The dimension of the space that both bases lie in.
    pub freedom: usize,
}

/// What a comparison makes of the data as they are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observed {
    /// The reduction's value, which null distributions are in terms of.
    pub value: f64,
    /// The largest canonical correlation of the functions that gave it.
    pub estimate: f64,
    /// How many functions of x and of y those were, if the measure chooses.
    pub resolution: Option<(usize, usize)>,
}

impl Comparison {
    pub fn new(measure: &Measure, x: &Support, y: &Support, control: &Control) -> Result<Self> {
        let bases = control.both(|| measure.basis(x, Side::X, control), || measure.basis(y, Side::Y, control))?;
        Self::of_bases(measure, bases.0.into(), bases.1.into(), x.freedom())
    }

    pub fn of_bases(measure: &Measure, x: Arc<Basis>, y: Arc<Basis>, freedom: usize) -> Result<Self> {
        Ok(Self { reduction: measure.reduction(&x, &y, freedom)?.into(), x, y, freedom })
    }

    /// The cross-product over the samples with these atoms.
    pub fn cross(&self, atoms: (&[u32], &[u32]), control: &Control) -> Result<Vec<F64x4>> {
        self.reduction.shape.cross(&self.x, &self.y, atoms, control)
    }

    /// The reduction's value over those samples.
    pub fn value(&self, atoms: (&[u32], &[u32]), control: &Control) -> Result<f64> {
        Ok(self.value_of(&self.cross(atoms, control)?))
    }

    pub fn value_of(&self, cross: &[F64x4]) -> f64 {
        self.best(cross).0
    }

    pub fn observe(&self, cross: &[F64x4]) -> Observed {
        let (value, block) = self.best(cross);
        let square = if self.reduction.is_correlation { value } else { self.reduction.largest_square_in(cross, block) };
        let resolution = self.reduction.has_resolutions().then(|| self.reduction.blocks[block]);
        Observed { value, estimate: correlation(square), resolution }
    }

    fn best(&self, cross: &[F64x4]) -> (f64, usize) {
        vectorized(
            #[inline(always)]
            || self.reduction.best(cross, &mut self.reduction.scratch()),
        )
    }

    /// A score that is comparable across tie patterns, to order equal p-values by: −ln p
    /// under the scaled χ² that has the mean and variance of a sum of squares (Satterthwaite).
    pub fn score(&self, value: f64) -> f64 {
        if self.reduction.has_resolutions() {
            return value;
        }
        let [sum, squares] = [0, 1].map(|power| self.x.moments[power] * self.y.moments[power]);
        let degrees = ((sum * sum / squares).round() as usize).max(1);
        ChiSquare::with_freedom(degrees).neg_log_sf(self.freedom as f64 * sum / squares * value)
    }
}
