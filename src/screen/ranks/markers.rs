//! Features that meet each group against the rest. One pass counts a feature's atoms in all groups.

use super::embedding::{Feature, Ranks};
use crate::data::{Atoms, MISSING, Scale, Values};
use crate::error::Result;
use crate::measure::Side;
use crate::screen::depth::Equaliser;
use crate::screen::groups::Contrasts;
use crate::screen::row::Contrast;

/// A feature's table has at most this many cells for each of its non-zero samples, beyond a few.
const CELLS_PER_SAMPLE: usize = 16;
const FEW_CELLS: usize = 1 << 12;

/// What a screen of markers knows of its groups.
pub(super) struct Markers<'a> {
    contrasts: Contrasts<'a>,
    /// For each stratum, its samples in each group.
    by_stratum: Vec<u32>,
}

/// What a feature knows of them.
pub(super) struct Marker {
    pub contrasts: Vec<Contrast>,
    /// For each atom, its samples in each group. Empty if it has missing values, is adjusted, or would be too large.
    table: Vec<u32>,
}

impl<'a> Ranks<'a> {
    pub fn with_groups(mut self, contrasts: Contrasts<'a>) -> Self {
        let groups = contrasts.groups;
        let mut by_stratum = vec![0; self.strata.count() * groups.count()];
        for (row, &group) in groups.codes.iter().enumerate() {
            by_stratum[self.strata.of_row(row) * groups.count() + group as usize] += 1;
        }
        self.markers = Some(Markers { contrasts, by_stratum });
        self
    }

    pub(super) fn embed_marker(
        &self,
        markers: &Markers<'_>,
        values: &Values<'_>,
        depth: &Equaliser,
    ) -> Result<Feature> {
        let sorted = markers.contrasts.sort(values);
        let is_by_rank =
            depth.is_idle() && self.adjuster.is_none() && self.scale == Scale::Copula && self.strata.count() == 1;
        let tested = is_by_rank.then(|| sorted.classes()).flatten().unwrap_or_else(|| depth.apply(values));
        let mut feature = self.embed_values(Side::X, tested, true)?;
        let listed = if let Atoms::Sparse(own) = &feature.atoms { own.rows.len() } else { self.samples };
        let is_small =
            feature.support.atoms() * markers.contrasts.groups.count() <= CELLS_PER_SAMPLE * listed + FEW_CELLS;
        let table = if is_small && feature.is_complete && feature.adjusted.is_none() {
            markers.table(&feature)
        } else {
            Vec::new()
        };
        feature.marker = Some(Marker { contrasts: markers.contrasts.of(&sorted), table }.into());
        Ok(feature)
    }
}

impl Markers<'_> {
    fn table(&self, feature: &Feature) -> Vec<u32> {
        let (codes, groups) = (&self.contrasts.groups.codes, self.contrasts.groups.count());
        let mut table = vec![0; feature.support.atoms() * groups];
        let mut count = |atom: u32, row: usize| table[atom as usize * groups + codes[row] as usize] += 1;
        match &feature.atoms {
            Atoms::Dense(atoms) => atoms.iter().enumerate().for_each(|(row, &atom)| count(atom, row)),
            Atoms::Sparse(own) => {
                own.atoms.iter().zip(&own.rows).for_each(|(&atom, &row)| count(atom, row as usize));
                let strata = feature.support.strata().zip(self.by_stratum.chunks(groups));
                for ((atoms, all), &zero) in strata.zip(&own.zeros).filter(|own| *own.1 != MISSING) {
                    for (group, all) in all.iter().enumerate() {
                        let listed: u32 = atoms.clone().map(|atom| table[atom * groups + group]).sum();
                        table[zero as usize * groups + group] = all - listed;
                    }
                }
            }
        }
        table
    }
}

impl Marker {
    /// The sums in a `group` of some functions, which have a row for each atom. `None` without a table.
    pub fn sums(&self, group: usize, functions: &[f64]) -> Option<Vec<f64>> {
        let atoms = self.table.chunks_exact(self.contrasts.len());
        let mut sums = vec![0.0; functions.len().checked_div(atoms.len())?];
        for (counts, row) in atoms.zip(functions.chunks_exact(sums.len().max(1))) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += f64::from(counts[group]) * value);
        }
        Some(sums)
    }
}
