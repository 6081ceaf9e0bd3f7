//! A kernel matrix as a low-rank factor, by pivoted Cholesky in blocks. No n × n matrix is formed.

use super::bandwidth::{median_distance, squared_distances};
use crate::control::Control;
use crate::data::Support;
use crate::error::{Error, Result};
use crate::memory::{require_memory, reserve};
use crate::numeric::elementary::decay;
use crate::numeric::matrix::{product, row_chunks};
use crate::numeric::vector::{add_scaled, update, update_with};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatMut, MatRef, Par};

pub(super) const MOST_COLUMNS: usize = 10_000;
pub(super) const MOST_ENTRIES: usize = 1 << 28;
/// Residuals below this are rounding error.
const NOISE: f64 = 1e-14;
/// A pivot must be at least this share of the largest residual, which keeps the factor stable.
const LEAST_PIVOT_SHARE: f64 = 0.03;
const ADVICE: &str = "Set `max_rank` (to 500, say) for an approximation";

/// The kernel's shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kernel {
    /// exp(−‖a − b‖² / 2σ²).
    #[default]
    Gaussian,
    /// exp(−‖a − b‖ / σ). Its matrix has full rank, so it costs far more.
    Laplace,
}

/// The kernel between the atoms of a support. Categories multiply it by 1 if equal and 0 if not.
#[derive(Clone, Copy)]
pub(crate) struct KernelMatrix<'a> {
    support: &'a Support,
    kernel: Kernel,
    sigma: f64,
}

/// L with K ≈ LLᵀ, a row for each atom.
pub(crate) struct Factor {
    entries: Vec<f64>,
    atoms: usize,
}

impl<'a> KernelMatrix<'a> {
    /// Without a `sigma`, the median distance is used.
    pub fn new(support: &'a Support, kernel: Kernel, sigma: Option<f64>) -> Self {
        Self { support, kernel, sigma: sigma.unwrap_or_else(|| median_distance(support)) }
    }

    /// The kernel between `atom` and the atoms from `start` on.
    pub fn column(&self, atom: usize, start: usize, out: &mut [f64]) {
        squared_distances(&self.support.coordinates, atom, start, self.sigma, out);
        match self.kernel {
            Kernel::Gaussian => update(
                out,
                #[inline(always)]
                |square| decay(0.5 * square),
            ),
            Kernel::Laplace => update(
                out,
                #[inline(always)]
                |square| decay(square.sqrt()),
            ),
        }
        if let Some(level) = self.support.levels.get(atom) {
            for (value, other) in out.iter_mut().zip(&self.support.levels[start..]) {
                *value *= f64::from(level == other);
            }
        }
    }

    /// Adds columns until there are `max_rank`, or the mean residual diagonal is at most
    /// `enough(spread)`, where `spread` is what the first column leaves of it.
    pub fn factor(&self, enough: &dyn Fn(f64) -> f64, max_rank: Option<usize>, control: &Control) -> Result<Factor> {
        /// Most kernels are done by this rank, which is not worth asking the memory about.
        const USUAL_RANK: usize = 128;
        let atoms = self.support.atoms();
        let wanted = max_rank.unwrap_or(atoms).min(atoms);
        let refusal = |limit: usize| {
            let problem =
                format!("The kernel needs more than {limit} columns, the most that fit for {atoms} distinct rows");
            Err(Error::TooLarge { problem, advice: ADVICE })
        };
        let limit = wanted.min(MOST_COLUMNS).min(MOST_ENTRIES / atoms);
        let has_full_rank = self.kernel == Kernel::Laplace && !self.support.coordinates.is_empty();
        if has_full_rank && affordable_rank(atoms, limit) < wanted {
            return refusal(affordable_rank(atoms, limit));
        }
        let mut growth = Growth::new(*self);
        growth.grow(1, 0.0, control)?;
        let tolerance = enough(growth.mean_residual()).max(NOISE);
        if growth.grow(USUAL_RANK.min(limit), tolerance, control)? || growth.factor.rank() == wanted {
            return Ok(growth.factor);
        }
        let limit = affordable_rank(atoms, limit);
        let pilot = limit + limit / 4;
        if wanted > limit && atoms > 2 * pilot {
            // A subset needs no more columns than the whole, and shows that much sooner.
            let subset = self.support.subset(&(0..pilot).map(|index| index * atoms / pilot).collect::<Vec<_>>());
            if !Growth::new(KernelMatrix { support: &subset, ..*self }).grow(limit, tolerance, control)? {
                return refusal(limit);
            }
        }
        if !growth.grow(limit, tolerance, control)? && wanted > limit {
            return refusal(limit);
        }
        Ok(growth.factor)
    }
}

/// The rank up to `limit` at which a factor, the basis made from it and four square matrices fit the memory.
fn affordable_rank(atoms: usize, mut limit: usize) -> usize {
    while limit > 8 && require_memory((16 * atoms * limit + 32 * limit * limit) as f64, "The kernel", ADVICE).is_err() {
        limit -= limit / 8;
    }
    limit
}

impl Factor {
    pub fn rank(&self) -> usize {
        self.entries.len() / self.atoms
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.entries, self.atoms, self.rank())
    }

    /// Centres the columns and returns their Gram matrix over the samples, whose eigenvalues are
    /// those of the doubly centred kernel.
    pub fn centre(&mut self, support: &Support, control: &Control) -> Result<Mat<f64>> {
        let mass = support.mass();
        let roots: Vec<f64> = mass.weights.iter().map(|weight| weight.sqrt()).collect();
        for column in self.entries.chunks_mut(self.atoms) {
            mass.centre(column);
            update_with(column, &roots, |value, root| value * root);
        }
        let gram = product(self.matrix().transpose(), self.matrix(), control)?;
        for column in self.entries.chunks_mut(self.atoms) {
            update_with(column, &roots, |value, root| value / root);
        }
        Ok(gram)
    }
}

/// A factor in the making.
struct Growth<'a> {
    matrix: KernelMatrix<'a>,
    factor: Factor,
    /// The diagonal of K − LLᵀ.
    residuals: Vec<f64>,
    shares: Vec<f64>,
}

impl<'a> Growth<'a> {
    fn new(matrix: KernelMatrix<'a>) -> Self {
        let (atoms, samples) = (matrix.support.atoms(), matrix.support.samples() as f64);
        let shares = matrix.support.counts.iter().map(|&count| f64::from(count) / samples).collect();
        Self { matrix, factor: Factor { entries: Vec::new(), atoms }, residuals: vec![1.0; atoms], shares }
    }

    fn mean_residual(&self) -> f64 {
        crate::numeric::vector::dot(&self.shares, &self.residuals)
    }

    /// Adds columns up to `most`, and says whether the tolerance was met.
    fn grow(&mut self, most: usize, tolerance: f64, control: &Control) -> Result<bool> {
        loop {
            let mean = self.mean_residual();
            if mean <= tolerance || self.factor.rank() >= most {
                return Ok(mean <= tolerance);
            }
            let (pivots, triangle) = self.choose_pivots(mean, most - self.factor.rank());
            if pivots.is_empty() {
                return Ok(true);
            }
            self.append(&pivots, triangle.as_ref(), control)?;
        }
    }

    /// The worst atom, and others spread evenly over the residual mass.
    fn candidates(&self, mean: f64) -> Vec<usize> {
        let step = mean / (self.factor.rank() / 2).clamp(12, 192) as f64;
        let (mut candidates, mut worst, mut until_next) = (Vec::new(), 0, 0.5 * step);
        for (atom, (&residual, share)) in self.residuals.iter().zip(&self.shares).enumerate() {
            if residual > self.residuals[worst] {
                worst = atom;
            }
            until_next -= residual * share;
            if until_next <= 0.0 {
                candidates.push(atom);
                until_next = until_next.rem_euclid(step);
            }
        }
        candidates.push(worst);
        candidates
    }

    /// Runs pivoted Cholesky among the candidates alone: the pivots, and their own rows of the factor.
    fn choose_pivots(&self, mean: f64, most: usize) -> (Vec<usize>, Mat<f64>) {
        let candidates = self.candidates(mean);
        let count = candidates.len();
        let least = (LEAST_PIVOT_SHARE * self.residuals[candidates[count - 1]]).max(0.5 * NOISE);
        let subset = self.matrix.support.subset(&candidates);
        let mut block = Mat::<f64>::zeros(count, count);
        for index in 0..count {
            KernelMatrix { support: &subset, ..self.matrix }.column(index, 0, block.col_as_slice_mut(index));
        }
        let known = self.rows_of(&candidates);
        matmul(block.as_mut(), Accum::Add, &known, known.transpose(), -1.0, Par::Seq);

        let mut diagonal: Vec<f64> = (0..count).map(|index| block[(index, index)]).collect();
        let (mut chosen, mut columns): (Vec<usize>, Vec<Vec<f64>>) = Default::default();
        while chosen.len() < most {
            let best = (0..count).fold(0, |best, index| if diagonal[index] > diagonal[best] { index } else { best });
            if diagonal[best] <= least {
                break;
            }
            let mut column = block.col_as_slice(best).to_vec();
            for earlier in &columns {
                add_scaled(&mut column, -earlier[best], earlier);
            }
            let root = diagonal[best].sqrt();
            update(&mut column, |value| value / root);
            update_with(&mut diagonal, &column, |residual, value| residual - value * value);
            (column[best], diagonal[best]) = (root, 0.0);
            chosen.push(best);
            columns.push(column);
        }
        let triangle = Mat::from_fn(chosen.len(), chosen.len(), |row, column| columns[column][chosen[row]]);
        (chosen.iter().map(|&index| candidates[index]).collect(), triangle)
    }

    fn rows_of(&self, atoms: &[usize]) -> Mat<f64> {
        let factor = self.factor.matrix();
        Mat::from_fn(atoms.len(), factor.ncols(), |row, column| factor[(atoms[row], column)])
    }

    fn append(&mut self, pivots: &[usize], triangle: MatRef<'_, f64>, control: &Control) -> Result<()> {
        const ROWS_AT_ONCE: usize = 512;
        let (atoms, rank, matrix) = (self.factor.atoms, self.factor.rank(), self.matrix);
        let (entries, needed) = (&mut self.factor.entries, atoms * (rank + pivots.len()));
        let grown = if needed > entries.capacity() { needed + needed / 2 } else { atoms * pivots.len() };
        let _room = reserve(8.0 * grown as f64, "The kernel", ADVICE)?;
        if needed > entries.capacity() {
            entries.reserve_exact(grown - entries.len());
        }
        let pivot_rows = self.rows_of(pivots);
        self.factor.entries.resize(atoms * (rank + pivots.len()), 0.0);
        let (known, new) = self.factor.entries.split_at_mut(atoms * rank);
        let known = MatRef::from_column_major_slice(known, atoms, rank);
        let pieces = row_chunks(MatMut::from_column_major_slice_mut(new, atoms, pivots.len()), ROWS_AT_ONCE);
        control.map(
            pieces.into_iter().zip(self.residuals.chunks_mut(ROWS_AT_ONCE)),
            |((start, mut piece), residuals)| {
                let mut columns = Mat::<f64>::zeros(piece.nrows(), pivots.len());
                for (index, &pivot) in pivots.iter().enumerate() {
                    matrix.column(pivot, start, columns.col_as_slice_mut(index));
                }
                let known = known.subrows(start, piece.nrows());
                matmul(columns.as_mut(), Accum::Add, known, pivot_rows.transpose(), -1.0, Par::Seq);
                solve_lower_triangular_in_place(triangle, columns.as_mut().transpose_mut(), Par::Seq);
                for index in 0..pivots.len() {
                    update_with(residuals, columns.col_as_slice(index), |residual, value| {
                        (residual - value * value).max(0.0)
                    });
                }
                piece.copy_from(&columns);
                Ok(())
            },
        )?;
        for &pivot in pivots {
            self.residuals[pivot] = 0.0;
        }
        Ok(())
    }
}
