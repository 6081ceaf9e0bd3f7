//! CHS's operator R = I − nε(G + nεI)⁻¹ from the whole kernel matrix, where that has nearly full rank.
//!
//! Centring the kernel is the same as projecting out the constant in the metric of (K + nεI)⁻¹.

use super::basis::Basis;
use super::kernel::{Kernel, KernelMatrix, MOST_COLUMNS};
use crate::control::Control;
use crate::data::Support;
use crate::error::Result;
use crate::memory::reserve;
use crate::numeric::matrix::failed;
use faer::linalg::matmul::matmul;
use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Col, Mat, MatRef, Par, Side};

/// The kernel between atoms, in coordinates where each counts as often as it occurs.
pub(super) struct WholeKernel {
    /// Of K + nεI.
    cholesky: Llt<f64>,
    ridge: f64,
    /// The roots of the atoms' counts, which are the constant in these coordinates.
    roots: Col<f64>,
}

impl WholeKernel {
    /// `None` where a low-rank factor is cheaper or more accurate.
    pub fn new(support: &Support, kernel: Kernel, sigma: Option<f64>, eps: f64) -> Result<Option<Self>> {
        /// By the number of columns, the most atoms at which the Gaussian kernel's rank is nearly full.
        const MOST_ATOMS: [usize; 5] = [0, 0, 250, 800, 2000];
        let (atoms, columns) = (support.atoms(), support.coordinates.len());
        let most = match kernel {
            Kernel::Laplace if columns > 0 => MOST_COLUMNS,
            _ => MOST_ATOMS[columns.min(MOST_ATOMS.len() - 1)],
        };
        if atoms > most || support.stratum_ends.len() > 1 || !(1e-8..=1.0).contains(&eps) {
            return Ok(None);
        }
        let _room = reserve((32 * atoms * atoms) as f64, "The kernel", "Set `max_rank`")?;
        let (kernel, ridge) = (KernelMatrix::new(support, kernel, sigma), support.samples() as f64 * eps);
        let roots = Col::from_fn(atoms, |atom| f64::from(support.counts[atom]).sqrt());
        let mut matrix = Mat::<f64>::zeros(atoms, atoms);
        for atom in 0..atoms {
            let column = &mut matrix.col_as_slice_mut(atom)[atom..];
            kernel.column(atom, atom, column);
            if atoms < support.samples() {
                column.iter_mut().zip(roots.iter().skip(atom)).for_each(|(value, root)| *value *= root * roots[atom]);
            }
            column[0] += ridge;
        }
        Ok(Some(Self { cholesky: matrix.llt(Side::Lower).map_err(failed)?, ridge, roots }))
    }

    /// tr(AᵀRA) for centred columns A, given as their `sums` over each atom.
    pub fn explained(&self, sums: MatRef<'_, f64>) -> f64 {
        let root = |atom: usize| self.roots[atom];
        let entry = |atom, column: usize| if column == 0 { root(atom) } else { sums[(atom, column - 1)] / root(atom) };
        let mut solved = Mat::from_fn(sums.nrows(), 1 + sums.ncols(), entry);
        let whole = solved.subcols(1, sums.ncols()).squared_norm_l2();
        solve_lower_triangular_in_place(self.cholesky.L(), solved.as_mut(), Par::Seq);
        let (constant, others) = solved.split_at_col(1);
        let along_constant = (constant.transpose() * others).squared_norm_l2() / constant.squared_norm_l2();
        (whole - self.ridge * (others.squared_norm_l2() - along_constant)).max(0.0)
    }

    /// U with UUᵀ = R, unless R is so near singular that subtracting from I leaves too few digits of it.
    pub fn into_basis(self, control: &Control) -> Result<Option<Basis>> {
        const LEAST_MEAN_WEIGHT: f64 = 1e-4;
        let Self { cholesky, ridge, roots } = self;
        let (atoms, unit) = (roots.nrows(), &roots / roots.norm_l2());
        let mut operator = cholesky.inverse();
        drop(cholesky);
        control.check()?;
        // R with the constant put back at weight 1, so that it has a Cholesky factor.
        let image = &operator * &unit;
        let overlap: f64 = image.transpose() * &unit;
        matmul(&mut operator, Accum::Add, image.as_mat(), image.as_mat().transpose(), -1.0 / overlap, Par::Seq);
        operator *= -ridge;
        operator.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += 1.0);
        let moments = [operator.diagonal().column_vector().sum() - 1.0, operator.squared_norm_l2() - 1.0];
        let factored = operator.llt(Side::Lower).ok().filter(|_| moments[0] > LEAST_MEAN_WEIGHT * atoms as f64);
        let Some(cholesky) = factored else { return Ok(None) };
        drop(operator);
        let means = cholesky.L().transpose() * &unit / roots.norm_l2();
        let mut basis = Basis::filled(atoms, atoms, |mut table| {
            table.copy_from(cholesky.L());
            for (row, root) in table.row_iter_mut().zip(roots.iter()) {
                row.iter_mut().zip(means.iter()).for_each(|(value, mean)| *value = *value / root - mean);
            }
            Ok(())
        })?;
        basis.moments = moments;
        Ok(Some(basis))
    }
}
