//! Functions of a variable, tabulated on its atoms.

use crate::control::chunks;
use crate::data::{MISSING, Mass, Support};
use crate::error::Result;
use crate::memory::reserve;
use crate::numeric::summary::exact_unit;
use crate::numeric::tall::slice;
use crate::numeric::vector::{F64x4, sum, update, vectorized};
use faer::{Mat, MatMut, MatRef};
use std::hint::black_box;

pub(super) const SMALLER_BASIS: &str = "Use fewer samples, or lower `k` or `max_rank`";

/// A table with a row for each atom and a column for each function, padded to whole quads.
#[derive(Clone, Debug)]
pub(crate) struct Basis {
    table: Vec<F64x4>,
    rank: usize,
    /// The sum of the columns' squared norms, and of their fourth powers.
    pub moments: [f64; 2],
    /// For the multiscale measure, how many leading columns make up each scale.
    pub scales: Vec<usize>,
    /// What its coarsest resolution is ahead of the others by, beyond their usual penalties.
    pub head_start: f64,
}

impl Basis {
    /// The basis of a constant.
    pub fn empty() -> Self {
        Self { table: Vec::new(), rank: 0, moments: [0.0; 2], scales: Vec::new(), head_start: 0.0 }
    }

    /// A basis whose table is still to be written. Its moments are those of orthonormal columns.
    pub fn zeroed(atoms: usize, rank: usize) -> Result<Self> {
        let quads = atoms * rank.div_ceil(4);
        let _room = reserve((size_of::<F64x4>() * quads) as f64, "The basis", SMALLER_BASIS)?;
        Ok(Self {
            table: vec![F64x4::ZERO; quads],
            rank,
            moments: [rank as f64; 2],
            scales: Vec::new(),
            head_start: 0.0,
        })
    }

    /// One whose table `fill` writes.
    pub fn filled(atoms: usize, rank: usize, fill: impl FnOnce(MatMut<'_, f64>) -> Result<()>) -> Result<Self> {
        let mut basis = Self::zeroed(atoms, rank)?;
        if rank > 0 {
            let table = F64x4::flat_mut(&mut basis.table);
            fill(MatMut::from_row_major_slice_mut(table, atoms, rank.next_multiple_of(4)).subcols_mut(0, rank))?;
        }
        Ok(basis)
    }

    /// From a matrix that is stored by columns.
    pub fn of_columns(columns: MatRef<'_, f64>) -> Result<Self> {
        let mut basis = Self::zeroed(columns.nrows(), columns.ncols())?;
        let (quads, zeros) = (basis.rank.div_ceil(4), vec![0.0; columns.nrows()]);
        for quad in 0..quads {
            let column =
                |lane: usize| if 4 * quad + lane < basis.rank { slice(columns, 4 * quad + lane) } else { &zeros };
            let [a, b, c, d] = std::array::from_fn(column);
            for (row, (((&a, &b), &c), &d)) in basis.table.chunks_exact_mut(quads).zip(a.iter().zip(b).zip(c).zip(d)) {
                row[quad] = F64x4([a, b, c, d]);
            }
        }
        Ok(basis)
    }

    /// Gives it the `scales` of its source basis, counted in the `kept` columns, and the trend's head start.
    pub fn of_kept(self, kept: &[usize], scales: &[usize]) -> Self {
        let scales = scales.iter().map(|&size| kept.partition_point(|&place| place < size).max(1)).collect();
        Self { scales, head_start: super::multiscale::HEAD_START, ..self }
    }

    /// With each function times its factor. Its moments stay those of the original.
    pub fn times(&self, factors: &[f64]) -> Self {
        let mut scaled = self.clone();
        for row in F64x4::flat_mut(&mut scaled.table).chunks_mut(self.rank.next_multiple_of(4).max(1)) {
            row.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
        scaled
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.table[..])
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn is_orthonormal(&self) -> bool {
        self.moments == [self.rank as f64; 2]
    }

    #[inline(always)]
    pub fn rows(&self) -> Rows<'_> {
        Rows { table: &self.table, quads: self.rank.div_ceil(4) }
    }

    pub fn table_mut(&mut self) -> &mut [F64x4] {
        &mut self.table
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        let width = 4 * self.rank.div_ceil(4);
        let flat = F64x4::flat(&self.table);
        MatRef::from_row_major_slice(flat, flat.len() / width.max(1), width).subcols(0, self.rank)
    }

    /// For each stratum, a row of the functions' sums over its samples.
    pub fn totals(&self, support: &Support) -> Vec<F64x4> {
        let rows = self.rows();
        let mut totals = vec![F64x4::ZERO; support.stratum_ends.len() * rows.quads];
        vectorized(
            #[inline(always)]
            || {
                for (totals, atoms) in totals.chunks_mut(rows.quads.max(1)).zip(support.strata()) {
                    for atom in atoms {
                        for (total, &value) in totals.iter_mut().zip(rows.get(atom)) {
                            *total = total.plus_scaled(support.counts[atom].into(), value);
                        }
                    }
                }
            },
        );
        totals
    }

    /// Visits each sample that is not missing with its atom's row.
    #[inline(always)]
    pub fn gather(&self, atoms: &[u32], mut visit: impl FnMut(usize, &[f64])) {
        for (sample, &atom) in atoms.iter().enumerate().filter(|(_, atom)| **atom != MISSING) {
            visit(sample, &F64x4::flat(self.rows().get(atom as usize))[..self.rank]);
        }
    }

    /// The rows of these atoms.
    pub fn at(&self, atoms: &[u32]) -> Mat<f64> {
        let (table, mut rows) = (self.matrix(), Mat::zeros(atoms.len(), self.rank));
        // A few columns at a time, so that both sides are read and written in whole cache lines.
        for columns in chunks(0..self.rank, 8) {
            for (row, &atom) in atoms.iter().enumerate() {
                columns.clone().for_each(|column| rows[(row, column)] = table[(atom as usize, column)]);
            }
        }
        rows
    }
}

/// A borrowed row-major table.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub table: &'a [F64x4],
    pub quads: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn get(self, row: usize) -> &'a [F64x4] {
        &self.table[row * self.quads..][..self.quads]
    }

    /// Reads a little of these rows, so that their cache misses overlap.
    #[inline(always)]
    pub fn prefetch(self, rows: impl Iterator<Item = usize>) {
        let ends = |row: &[F64x4]| [0, row.len() / 2, row.len() - 1].map(|quad| row[quad].0[0].to_bits());
        std::hint::black_box(rows.map(|row| ends(self.get(row))).fold(0, |bits, [a, b, c]| bits ^ a ^ b ^ c));
    }
}

/// How functions are centred.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Centring {
    /// Again after each step, and so to the last bit.
    Exact,
    /// By one subtraction, as in `cancor`. Nearly collinear functions magnify what that leaves.
    Once,
}

/// Gram-Schmidt with the rank rule of R's `cancor`, which is part of RDC's definition.
pub(crate) struct Orthonormal<'a> {
    mass: &'a Mass,
    centring: Centring,
    /// This and the functions are padded with zeros to whole quads.
    weights: Vec<F64x4>,
    /// The columns one after another, and then room for a candidate.
    columns: Vec<F64x4>,
    rank: usize,
    /// The norm of what was new in the last function offered or, if it was dropped, its centred norm.
    pub last_norm: f64,
}

impl<'a> Orthonormal<'a> {
    /// A function is dropped when less than this share of its centred norm is new.
    pub const LEAST_NEW: f64 = 1e-7;

    pub fn new(mass: &'a Mass) -> Self {
        Self::with_centring(mass, Centring::Exact)
    }

    pub fn with_centring(mass: &'a Mass, centring: Centring) -> Self {
        let mut weights = vec![F64x4::ZERO; mass.weights.len().div_ceil(4)];
        F64x4::flat_mut(&mut weights)[..mass.weights.len()].copy_from_slice(&mass.weights);
        Self { mass, centring, columns: Vec::new(), weights, rank: 0, last_norm: 0.0 }
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Whether the columns already span every function of the atoms.
    pub fn is_complete(&self) -> bool {
        self.rank() == self.mass.dimension()
    }

    /// Makes room for this many functions in all, or for as many as there can be.
    pub fn make_room(&mut self, rank: usize) -> Result<()> {
        let quads = rank.min(self.mass.dimension()) * self.weights.len();
        let _room = reserve((size_of::<F64x4>() * quads) as f64, "The basis", SMALLER_BASIS)?;
        self.columns.reserve_exact(quads - self.columns.len());
        self.columns.resize(quads, F64x4::ZERO);
        Ok(())
    }

    /// Adds what is new in `function`, and says whether anything was.
    pub fn offer(&mut self, function: &[f64]) -> Result<bool> {
        self.offer_with(|values| values.copy_from_slice(function))
    }

    /// The same for the function that `write` tabulates.
    pub fn offer_with(&mut self, write: impl FnOnce(&mut [f64])) -> Result<bool> {
        const USUAL_RANK: usize = 6;
        if self.is_complete() {
            return Ok(false);
        }
        let start = self.rank * self.weights.len();
        if self.columns.len() == start {
            self.make_room(USUAL_RANK.max(2 * self.rank))?;
        }
        let candidate = &mut F64x4::flat_mut(&mut self.columns[start..])[..self.mass.weights.len()];
        write(candidate);
        if self.centring == Centring::Once {
            self.mass.centre_as_r(candidate);
        }
        let (whole, new) = self.project_out();
        let is_new = new > Self::LEAST_NEW.powi(2) * whole;
        self.last_norm = if is_new { new } else { whole }.sqrt();
        if !is_new {
            return Ok(false);
        }
        // One pass is enough to decide, but leaves errors that the division would blow up.
        let factor = 1.0 / self.project_out().1.sqrt();
        update(F64x4::flat_mut(&mut self.columns[start..][..self.weights.len()]), |value| value * factor);
        self.rank += 1;
        Ok(true)
    }

    /// Centres the candidate and removes the columns from it. Returns its squared norm before and after.
    fn project_out(&mut self) -> (f64, f64) {
        let length = self.weights.len();
        let (columns, candidate) = self.columns[..(self.rank + 1) * length].split_at_mut(self.rank * length);
        if self.centring == Centring::Exact {
            self.mass.centre(&mut F64x4::flat_mut(candidate)[..self.mass.weights.len()]);
        }
        let by_count = [remove::<0>, remove::<1>, remove::<2>, remove::<3>, remove::<4>, remove::<5>];
        let mut remove = |columns: &[F64x4]| by_count[columns.len() / length](candidate, &self.weights, columns);
        let (first, rest) = columns.split_at(self.rank.min(5) * length);
        let (whole, new) = remove(first);
        (whole, rest.chunks(5 * length).fold(new, |_, columns| remove(columns).1))
    }

    /// The share of a constant that the columns span, which is 0 if they are centred.
    pub fn constant_share(&self) -> f64 {
        let columns = self.columns.chunks(self.weights.len()).take(self.rank);
        columns.map(|column| F64x4::dot(column, &self.weights).powi(2)).sum::<f64>() / sum(&self.mass.weights)
    }

    pub fn into_basis(self) -> Result<Basis> {
        const ROWS_IN_CACHE: usize = 128;
        let atoms = self.mass.weights.len();
        let mut basis = Basis::zeroed(atoms, self.rank())?;
        let stride = basis.rows().quads;
        let (length, table) = (4 * self.weights.len(), F64x4::flat_mut(&mut basis.table));
        for rows in chunks(0..atoms, ROWS_IN_CACHE) {
            for (function, column) in F64x4::flat(&self.columns).chunks(length).take(self.rank).enumerate() {
                for (row, &value) in
                    table[4 * stride * rows.start..].chunks_exact_mut(4 * stride).zip(&column[rows.clone()])
                {
                    row[function] = value;
                }
            }
        }
        Ok(basis)
    }
}

/// Scales a function whose squares might leave a double's range.
pub(crate) fn rescale(function: &mut [f64]) {
    let unit = exact_unit(&*function);
    update(function, |value| value / unit);
}

/// Removes `COUNT` orthonormal columns from `function` in two passes. Returns its squared norm before and after.
fn remove<const COUNT: usize>(function: &mut [F64x4], weights: &[F64x4], columns: &[F64x4]) -> (f64, f64) {
    vectorized(
        #[inline(always)]
        || {
            let (length, weights) = (function.len(), &weights[..function.len()]);
            let columns: [&[F64x4]; COUNT] = std::array::from_fn(|index| &columns[index * length..][..length]);
            let (mut before, mut after, mut dots) = (F64x4::ZERO, F64x4::ZERO, [F64x4::ZERO; COUNT]);
            for at in 0..length {
                let weighted = F64x4::ZERO.plus_product(weights[at], function[at]);
                before = before.plus_product(weighted, function[at]);
                for (dot, column) in dots.iter_mut().zip(columns) {
                    *dot = dot.plus_product(weighted, column[at]);
                }
            }
            // Left in sight of their sums, these are vectorised across the columns, with shuffles in each step.
            let (before, dots) = black_box((before, dots));
            let factors = dots.map(|dot| -dot.sum());
            for at in 0..length {
                let mut value = function[at];
                for (factor, column) in factors.into_iter().zip(columns) {
                    value = value.plus_scaled(factor, column[at]);
                }
                after = after.plus_product(F64x4::ZERO.plus_product(weights[at], value), value);
                function[at] = value;
            }
            (before.sum(), black_box(after).sum())
        },
    )
}
