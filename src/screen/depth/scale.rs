//! Functions that users apply to all counts alike, and finding which one a table has had.

use super::excerpt::Excerpt;
use super::lattice::Logarithm;
use crate::numeric::vector::update;
use serde::{Deserialize, Serialize};

/// How a table's values follow from its amounts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CountScale {
    /// They are the same.
    #[default]
    None,
    /// With this added.
    Shift(f64),
    /// The logarithm of the amount plus a pseudocount.
    Logarithm {
        /// The natural logarithm of its base.
        log_base: f64,
        /// What is added first.
        pseudocount: f64,
    },
    /// The square root.
    Root,
    /// The inverse hyperbolic sine.
    Asinh,
}

/// The whole number that a value stands for, if a file's rounding may have moved it.
fn as_whole(value: f64) -> Option<f64> {
    const CLOSE: f64 = 0.01;
    Some(value.round()).filter(|whole| (value - whole).abs() < CLOSE)
}

impl CountScale {
    /// Of normalised values, in which `zero` stands for no reads.
    pub(super) fn of_lattices(logarithm: Logarithm, zero: Option<f64>) -> Self {
        let pseudocount = zero.map_or(0.0, |zero| logarithm.undone(zero));
        logarithm.log_base().map_or(Self::Shift(pseudocount), |log_base| Self::Logarithm { log_base, pseudocount })
    }

    /// The one without which many of these values are whole numbers, and the values without it.
    pub(super) fn of_counts(all: &Excerpt) -> Option<(Self, Excerpt)> {
        /// Estimated counts are whole in at least this share of their values. By chance, 2% would be.
        const WHOLE: f64 = 0.3;
        const JUDGED: usize = 16_000;
        /// One or two common values, such as a half and a floor, could fit by chance.
        const FEWEST_COUNTS: usize = 3;
        let step = (all.features.len() * all.features.first()?.len()).div_ceil(JUDGED) | 1;
        // Whole values would stay whole, and dosages gather near them.
        let telling = all.values().step_by(step).filter(|&value| value > 0.0 && as_whole(value).is_none());
        let telling = Vec::from_iter(telling);
        let fitting = |scale: Self| {
            let mut amounts = telling.clone();
            scale.undo(&mut amounts);
            let mut counts =
                Vec::from_iter(amounts.into_iter().filter_map(as_whole).filter(|own| (1.0..1e9).contains(own)));
            let whole = counts.len();
            counts.sort_unstable_by(f64::total_cmp);
            counts.dedup();
            (whole as f64 > WHOLE * telling.len() as f64 && counts.len() >= FEWEST_COUNTS).then_some((scale, whole))
        };
        let logarithms = Logarithm::USUAL.into_iter().filter_map(Logarithm::log_base);
        let logarithms = logarithms.map(|log_base| Self::Logarithm { log_base, pseudocount: 1.0 });
        // Large counts under asinh pass for twice as many under a logarithm.
        let (scale, _) = logarithms.chain([Self::Root, Self::Asinh]).filter_map(fitting).max_by_key(|own| own.1)?;
        let mut features = all.features.clone();
        for feature in &mut features {
            scale.undo(feature);
            update(feature, |amount| as_whole(amount).unwrap_or(amount));
        }
        Some((scale, Excerpt { features }))
    }

    /// Turns values into amounts.
    pub(super) fn undo(self, values: &mut [f64]) {
        match self {
            Self::None => {}
            Self::Shift(shift) => update(values, |value| value - shift),
            Self::Logarithm { log_base, pseudocount } => {
                Logarithm(log_base).undo(values);
                update(values, |value| value - pseudocount);
            }
            Self::Root => update(values, |value| value * value.abs()),
            Self::Asinh => update(values, f64::sinh),
        }
    }

    /// Turns amounts into values.
    pub(super) fn apply(self, amounts: &mut [f64]) {
        match self {
            Self::None => {}
            Self::Shift(shift) => update(amounts, |amount| amount + shift),
            Self::Logarithm { log_base, pseudocount } => {
                update(amounts, |amount| (amount + pseudocount).ln() / log_base)
            }
            Self::Root => update(amounts, f64::sqrt),
            Self::Asinh => update(amounts, f64::asinh),
        }
    }
}
