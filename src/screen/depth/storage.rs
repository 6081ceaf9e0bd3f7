//! How a source holds its counts, and reading them back.

use super::lattice::{Lattice, Levels, Logarithm};
use super::look::Look;
use super::scale::CountScale;
use crate::control::Control;
use crate::data::{Column, SparseColumn, Values};
use crate::error::Result;
use crate::numeric::elementary::ROUNDER;
use crate::numeric::vector::{update, vectorized};
use crate::screen::source::{Source, fold_features};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Storage {
    /// On one scale for all samples. Estimates are rounded.
    Raw { scale: CountScale, are_estimates: bool },
    /// On each sample's own lattice.
    Normalised { logarithm: Logarithm, lattices: Vec<Lattice>, keeps_zeros: bool },
    /// Beyond reading, so that any value above a feature's lowest counts as one.
    Unknown,
}

impl Storage {
    /// Each sample's lattice, from its lowest values in all features or, in sparse data, in the sparse ones.
    pub fn normalised(source: &dyn Source, look: &Look, control: &Control) -> Result<Self> {
        let ((samples, count), keeps_zeros, logarithm) = (source.shape(), look.zero == Some(0.0), look.logarithm);
        let add = |levels: &mut Vec<Levels>, _, values: Values<'_>| {
            let entries = values.entries(keeps_zeros);
            if !(keeps_zeros && look.is_sparse) || 2 * entries.rows.len() <= samples {
                entries
                    .rows
                    .iter()
                    .zip(entries.values.iter())
                    .for_each(|(&row, &value)| levels[row as usize].add(value));
            }
        };
        let all = Vec::from_iter(0..count as u32);
        let (parts, _) = fold_features(source, &all, || vec![Levels::NONE; samples], add, control)?;
        let lattice = |row: usize| {
            let mut levels = Levels::NONE;
            parts.iter().for_each(|part| levels.merge(&part[row]));
            levels.add(if keeps_zeros { 0.0 } else { f64::INFINITY });
            Ok(levels.lattice(logarithm, look.zero.map(|zero| logarithm.undone(zero))))
        };
        Ok(Self::Normalised { logarithm, lattices: control.map_in_runs(0..samples, 1 << 10, lattice)?, keeps_zeros })
    }

    /// Each sample's reads for a unit of its values. Empty unless they are normalised.
    pub fn per_unit(&self) -> Vec<f64> {
        if let Self::Normalised { lattices, .. } = self {
            lattices.iter().map(|own| own.per_unit).collect()
        } else {
            Vec::new()
        }
    }

    /// A feature's whole numbers of reads, which may include zeros and NaN. `None` for a stray column of other values.
    pub fn counts<'v>(&self, values: &'v Values<'_>) -> Option<SparseColumn<'v>> {
        if let Values::Dense(Column::Categorical(_)) = values {
            return None;
        }
        let mut counts = values.entries(!matches!(self, Self::Normalised { keeps_zeros: false, .. } | Self::Unknown));
        let reads = counts.values.to_mut();
        match self {
            Self::Normalised { logarithm, lattices, .. } => {
                logarithm.undo(reads);
                for (value, &row) in reads.iter_mut().zip(counts.rows.iter()) {
                    let Lattice { offset, per_unit } = lattices[row as usize];
                    *value = (*value - offset) * per_unit;
                }
            }
            Self::Unknown => {
                let lowest = reads.iter().copied().fold(f64::INFINITY, f64::min);
                update(reads, |value| if value.is_nan() { value } else { f64::from(value > lowest) });
            }
            Self::Raw { scale, .. } => scale.undo(reads),
        }
        let [invalid, low, off] = vectorized(
            #[inline(always)]
            || round(reads),
        );
        (invalid == 0 && (matches!(self, Self::Raw { are_estimates: true, .. }) || 4 * off <= low)).then_some(counts)
    }
}

/// Rounds `reads`. Returns how many are impossible, how many are low, and how many of those were far from whole.
#[inline(always)]
fn round(reads: &mut [f64]) -> [usize; 3] {
    /// Above this, a file's own rounding may put a count anywhere.
    const LOW: f64 = 10.0;
    const FAR: f64 = 0.2;
    let [mut invalid, mut low, mut off] = [0; 3];
    for value in reads {
        let whole = *value + ROUNDER - ROUNDER;
        let is_low = (*value > 1e-3) & (*value < LOW);
        invalid += usize::from(!(0.0..1e13).contains(&whole) & !whole.is_nan());
        low += usize::from(is_low);
        off += usize::from(is_low & (((*value - whole).abs() > FAR) | (whole == 0.0)));
        *value = whole;
    }
    [invalid, low, off]
}
