//! Finding the counts again in normalised values.
//!
//! Once any logarithm is undone, a sample's values are an offset plus whole multiples of what one read is worth.

use crate::numeric::elementary::decay;
use crate::numeric::vector::update;
use serde::{Deserialize, Serialize};

/// Steps between values may be this far from whole reads, as files round them.
pub(super) const TOLERANCE: f64 = 0.12;

/// Any far longer step is a whole number of reads, to the precision of a double.
const LONGEST_STEP: f64 = 1e4;

/// A sample's lowest distinct values, in increasing order and then infinite.
#[derive(Clone, Copy)]
pub(super) struct Levels([f64; 8]);

/// How well a sample's levels lie on a lattice.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub unit: f64,
    /// The furthest that a step is from a whole number of units.
    pub misfit: f64,
    pub steps: usize,
}

impl Levels {
    pub const NONE: Self = Self([f64::INFINITY; 8]);

    #[inline]
    pub fn add(&mut self, value: f64) {
        if value < self.0[7] && !self.0.iter().fold(false, |is_known, &own| is_known | (own == value)) {
            self.0[7] = value;
            self.0.sort_unstable_by(f64::total_cmp);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|&value| self.add(value));
    }

    /// With a unit of about the smallest step over `parts`. `None` without two levels.
    pub fn spacing(&self, logarithm: Logarithm, parts: usize) -> Option<Spacing> {
        let mut levels = Vec::from_iter(self.0.into_iter().filter(|level| level.is_finite()));
        logarithm.undo(&mut levels);
        let steps = || levels.windows(2).map(|pair| pair[1] - pair[0]);
        let rough = steps().reduce(f64::min).filter(|step| *step > 0.0)? / parts as f64;
        let reads = |step: f64| (step / rough).round();
        let unit = steps().sum::<f64>() / steps().map(reads).sum::<f64>();
        let misfit = |step: f64| if reads(step) > LONGEST_STEP { 0.5 } else { (step / rough - reads(step)).abs() };
        let misfit = steps().map(misfit).fold(0.0, f64::max);
        Some(Spacing { unit, misfit, steps: levels.len() - 1 })
    }

    /// The coarsest lattice that holds them. Without a `zero` on the linear scale, it starts within a read of 0.
    pub fn lattice(&self, logarithm: Logarithm, zero: Option<f64>) -> Lattice {
        const MOST_PARTS: usize = 6;
        let mut spacings = (1..=MOST_PARTS).filter_map(|parts| self.spacing(logarithm, parts));
        let Some(Spacing { unit, .. }) = spacings.clone().find(|own| own.misfit < TOLERANCE).or(spacings.next()) else {
            return Lattice { offset: 0.0, per_unit: 0.0 };
        };
        let lowest = logarithm.undone(self.0[0]);
        let offset = zero.unwrap_or_else(|| lowest - unit * (lowest / unit + TOLERANCE).floor());
        Lattice { offset, per_unit: unit.recip() }
    }
}

/// The natural logarithm of the base to which values are logarithms, or 0 if they are not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::screen) struct Logarithm(pub(super) f64);

impl Logarithm {
    pub const NONE: Self = Self(0.0);
    pub const USUAL: [Self; 4] = [Self::NONE, Self(1.0), Self(std::f64::consts::LN_2), Self(std::f64::consts::LN_10)];

    pub fn log_base(self) -> Option<f64> {
        (self != Self::NONE).then_some(self.0)
    }

    pub fn undo(self, values: &mut [f64]) {
        if self != Self::NONE {
            update(
                values,
                #[inline(always)]
                |value| if value.is_nan() { value } else { decay(-(self.0 * value).min(700.0)) },
            );
        }
    }

    pub fn undone(self, value: f64) -> f64 {
        let mut values = [value];
        self.undo(&mut values);
        values[0]
    }
}

/// One sample's linear value for no reads, and its reads for each unit above that.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Lattice {
    pub offset: f64,
    pub per_unit: f64,
}
