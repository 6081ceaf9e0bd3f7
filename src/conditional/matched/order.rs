//! An order of the samples that the order of the input rows does not affect.

use crate::data::{Ranked, Scale, Strata, Variable};
use crate::error::Result;

/// Samples sorted by z, then by y, then by x. Each refinement only moves samples that agree in all
/// earlier variables, so whatever was computed from those stays valid.
#[derive(Clone)]
pub(super) struct Order {
    /// The input row at each place.
    pub rows: Vec<usize>,
    /// For each place, its rank among the distinct values of the variables sorted by.
    runs: Vec<u32>,
}

impl Order {
    pub fn by_strata(strata: &Strata, samples: usize) -> Self {
        let unsorted = Self { rows: (0..samples).collect(), runs: vec![0; samples] };
        unsorted.refined(|row| strata.of_row(row) as u32)
    }

    pub fn then_by(&self, variable: &Variable<'_>) -> Result<Self> {
        if variable.columns.is_empty() {
            return Ok(self.clone());
        }
        let ties = Ranked::new(variable, &Strata::default(), Scale::Copula)?;
        Ok(self.refined(|row| ties.atom_of[row]))
    }

    fn refined(&self, key: impl Fn(usize) -> u32) -> Self {
        let mut keyed: Vec<_> = self.runs.iter().zip(&self.rows).map(|(&run, &row)| ((run, key(row)), row)).collect();
        keyed.sort_unstable();
        let runs = keyed.chunk_by(|a, b| a.0 == b.0).zip(0..).flat_map(|(tied, run)| tied.iter().map(move |_| run));
        Self { runs: runs.collect(), rows: keyed.iter().map(|&(_, row)| row).collect() }
    }

    pub fn arrange(&self, variable: &Variable<'_>) -> Variable<'static> {
        variable.of_rows(&self.rows)
    }
}
