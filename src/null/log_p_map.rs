//! Putting the statistics of different nulls on one scale.

use super::distribution::Null;
use crate::control::Control;
use crate::error::Result;

const SPANS: usize = 128;
/// Each span rises by at least this, so that different values stay different.
const LEAST_RISE: f64 = 1e-4;

/// An increasing map from a null's values to about −ln p. Any fixed one gives a valid max-T adjustment.
pub(crate) struct LogPMap {
    start: f64,
    knots_per_unit: f64,
    heights: [f64; SPANS + 2],
}

impl LogPMap {
    pub fn new(mut null: Null, control: &Control) -> Result<Self> {
        null.follow(f64::INFINITY, control)?;
        let start = null.values()[0];
        let width = (null.reach() - start) / SPANS as f64;
        let at = |knot: usize| {
            -null.p_value(start + knot as f64 * width - null.tolerance()).p.ln() + LEAST_RISE * knot as f64
        };
        // One more span, with the mean slope, carries on past the end.
        let heights = std::array::from_fn(|knot| at(knot.min(SPANS)) * (knot as f64 / SPANS as f64).max(1.0));
        Ok(Self { start, knots_per_unit: 1.0 / width, heights })
    }

    #[inline(always)]
    pub fn at(&self, value: f64) -> f32 {
        let place = (value - self.start) * self.knots_per_unit;
        let knot = (place as u32 as usize).min(SPANS);
        (self.heights[knot] + (place - knot as f64) * (self.heights[knot + 1] - self.heights[knot])) as f32
    }
}
