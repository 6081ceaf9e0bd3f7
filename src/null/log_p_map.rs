//! Putting the statistics of different nulls on one scale.

use super::model::NullModel;
use super::saddlepoint::Profile;
use crate::error::Result;
use crate::numeric::elementary::bennett;
use crate::numeric::vector::F64x4;

const SPANS: usize = 64;
/// The map is tabulated up to this −ln p of the Gaussian limit, and linear beyond.
const HIGHEST: f64 = 400.0;
/// Each span rises by at least this, so that different values stay different.
const LEAST_RISE: f64 = 1e-4;

/// An increasing map from a null's values to about −ln p. Any fixed one gives a valid max-T adjustment.
///
/// Its knots are evenly spaced in the root of the value's distance from the least.
pub(crate) struct LogPMap {
    start: f64,
    knots_per_unit: f64,
    heights: [f64; SPANS + 1],
}

impl LogPMap {
    /// From the Gaussian limit, with Bennett's allowance for a sum that jumps where rare values meet.
    pub fn new(model: &NullModel) -> Result<Self> {
        let (limit, [x, y]) = (model.saddlepoint()?.limit, &model.profiles);
        let jump = skewness(x) * skewness(y) * (model.comparison.freedom as f64).sqrt();
        let (start, end) = (limit.value(0.0), limit.value(HIGHEST));
        let knots_per_unit = SPANS as f64 / (end - start).sqrt();
        let at = |knot: usize| {
            let height = limit.height(start + (knot as f64 / knots_per_unit).powi(2));
            bennett(height, jump) + LEAST_RISE * knot as f64
        };
        Ok(Self { start, knots_per_unit, heights: std::array::from_fn(at) })
    }

    #[inline(always)]
    pub fn at(&self, value: f64) -> f32 {
        let place = (value - self.start).abs().sqrt().copysign(value - self.start) * self.knots_per_unit;
        let knot = (place as u32 as usize).min(SPANS - 1);
        (self.heights[knot] + (place - knot as f64) * (self.heights[knot + 1] - self.heights[knot])) as f32
    }

    /// A value that maps to at most `height`.
    pub fn value_below(&self, height: f32) -> f64 {
        match self.heights.partition_point(|&known| known < f64::from(height.next_down())) {
            0 => f64::NEG_INFINITY,
            knots => self.start + ((knots - 1) as f64 / self.knots_per_unit).powi(2),
        }
    }
}

/// The sum of cubes of a variable's first function, which has a sum of squares of 1.
fn skewness(profile: &Profile) -> f64 {
    let (mut squares, mut cubes) = (0.0, 0.0);
    for tie in profile.ties.blocks().flat_map(|block| block.ties) {
        let value = F64x4::flat(profile.basis.rows().get(tie.atom as usize))[0];
        (squares, cubes) =
            (squares + f64::from(tie.count) * value * value, cubes + f64::from(tie.count) * value.powi(3));
    }
    cubes.abs() / squares.powf(1.5)
}
