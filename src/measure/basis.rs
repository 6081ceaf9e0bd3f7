//! Functions of a variable, tabulated on its atoms.

use crate::data::Mass;
use crate::error::{Result, require_memory};
use crate::numeric::vector::{Quad, add_scaled, update, weighted_dot};
use faer::{MatMut, MatRef};

/// A table with a row for each atom and a column for each function, padded to whole quads.
#[derive(Clone, Debug)]
pub(crate) struct Basis {
    table: Vec<Quad>,
    rank: usize,
    /// The sum of the columns' squared norms, and of their fourth powers.
    pub moments: [f64; 2],
    /// For the multiscale measure, how many leading columns make up each scale.
    pub scales: Vec<usize>,
}

impl Basis {
    /// The basis of a constant.
    pub fn empty() -> Self {
        Self { table: Vec::new(), rank: 0, moments: [0.0; 2], scales: Vec::new() }
    }

    /// A basis whose table `fill` writes. Its moments are those of orthonormal columns.
    pub fn filled(atoms: usize, rank: usize, fill: impl FnOnce(MatMut<'_, f64>) -> Result<()>) -> Result<Self> {
        if rank == 0 {
            return Ok(Self::empty());
        }
        let quads = rank.div_ceil(4);
        require_memory((32 * atoms * quads) as f64, "The basis", "Lower `k` or `max_rank`")?;
        let mut table = vec![Quad::ZERO; atoms * quads];
        fill(MatMut::from_row_major_slice_mut(Quad::flat_mut(&mut table), atoms, 4 * quads).subcols_mut(0, rank))?;
        Ok(Self { table, rank, moments: [rank as f64; 2], scales: Vec::new() })
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub fn rows(&self) -> Rows<'_> {
        Rows { table: &self.table, quads: self.rank.div_ceil(4) }
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        let width = 4 * self.rank.div_ceil(4);
        let flat = Quad::flat(&self.table);
        MatRef::from_row_major_slice(flat, flat.len() / width.max(1), width).subcols(0, self.rank)
    }
}

/// A borrowed row-major table.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub table: &'a [Quad],
    pub quads: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn get(self, row: usize) -> &'a [Quad] {
        &self.table[row * self.quads..][..self.quads]
    }
}

/// Gram-Schmidt with the rank rule of R's `cancor`, which is part of RDC's definition.
pub(crate) struct Orthonormal<'a> {
    mass: &'a Mass,
    columns: Vec<Vec<f64>>,
}

impl<'a> Orthonormal<'a> {
    /// A function is dropped when less than this share of its centred norm is new.
    const LEAST_NEW: f64 = 1e-7;

    pub fn new(mass: &'a Mass) -> Self {
        Self { mass, columns: Vec::new() }
    }

    pub fn rank(&self) -> usize {
        self.columns.len()
    }

    /// Whether the columns already span every function of the atoms.
    pub fn is_complete(&self) -> bool {
        self.rank() == self.mass.dimension()
    }

    /// Adds what is new in `function`, which it overwrites, and says whether anything was.
    pub fn offer(&mut self, function: &mut [f64]) -> bool {
        if self.is_complete() {
            return false;
        }
        self.mass.centre(function);
        let whole = self.norm(function);
        self.project_out(function);
        if self.norm(function) <= Self::LEAST_NEW * whole {
            return false;
        }
        // One pass is enough to decide, but leaves errors that the division would blow up.
        self.mass.centre(function);
        self.project_out(function);
        let factor = 1.0 / self.norm(function);
        update(function, |value| value * factor);
        self.columns.push(function.to_vec());
        true
    }

    fn norm(&self, function: &[f64]) -> f64 {
        weighted_dot(&self.mass.weights, function, function).sqrt()
    }

    fn project_out(&self, function: &mut [f64]) {
        for column in &self.columns {
            add_scaled(function, -weighted_dot(&self.mass.weights, column, function), column);
        }
    }

    pub fn into_basis(self) -> Result<Basis> {
        const ROWS_IN_CACHE: usize = 256;
        let atoms = self.mass.weights.len();
        Basis::filled(atoms, self.rank(), |mut table| {
            for rows in crate::control::chunks(0..atoms, ROWS_IN_CACHE) {
                let piece = table.as_mut().subrows_mut(rows.start, rows.len());
                for (target, column) in piece.col_iter_mut().zip(&self.columns) {
                    target.iter_mut().zip(&column[rows.clone()]).for_each(|(entry, &value)| *entry = value);
                }
            }
            Ok(())
        })
    }
}

/// The centred indicators of an unordered factor, made orthonormal.
pub(crate) fn indicator_basis(support: &crate::data::Support, control: &crate::Control) -> Result<Basis> {
    check_level_count(support.level_count())?;
    let mass = support.mass();
    let mut basis = Orthonormal::new(&mass);
    for level in 0..support.level_count() as u32 {
        control.check()?;
        basis.offer(&mut indicator(&support.levels, level));
    }
    basis.into_basis()
}

pub(crate) fn indicator(levels: &[u32], level: u32) -> Vec<f64> {
    levels.iter().map(|&own| f64::from(own == level)).collect()
}

pub(crate) fn check_level_count(levels: usize) -> Result<()> {
    const MOST_LEVELS: usize = 2_000;
    if levels <= MOST_LEVELS {
        return Ok(());
    }
    let problem = format!("A factor has {levels} levels, and the limit is {MOST_LEVELS}");
    Err(crate::Error::TooLarge { problem, advice: "Merge rare levels, or pass numbers as numbers" })
}
