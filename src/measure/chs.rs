//! CHS's basis: U with UUᵀ = G(G + nεI)⁻¹, for the centred kernel G (Reddi and Póczos 2013).

use super::basis::Basis;
use super::kernel::{Factor, Kernel, KernelMatrix};
use super::whole_kernel::WholeKernel;
use crate::control::Control;
use crate::data::{Scale, Support};
use crate::error::{Result, require};
use crate::memory::require_memory;
use crate::numeric::matrix::{eigen, failed, multiply_into, product};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatRef, Par, Side};

/// The share of UUᵀ's trace that each of the two truncations may leave out.
const ACCURACY: f64 = 1e-7;
/// Past this rank, finding the eigenvectors costs more than dropping the weak ones saves.
const MOST_FOR_EIGEN: usize = 200;

/// The options of the copula Hilbert-Schmidt measures.
#[derive(Clone, Debug)]
pub struct Chs {
    /// The regularisation ε. Smaller values keep finer detail, and more noise.
    pub eps: f64,
    /// The kernel's width. `None` takes each variable's median non-zero distance.
    pub sigma: Option<f64>,
    /// The kernel's shape.
    pub kernel: Kernel,
    /// Whether to use ranks. Without them this is the normalised Hilbert-Schmidt measure (NHS).
    pub copula: bool,
    /// The most columns in a kernel's factor. `None` keeps all that the exact value needs.
    pub max_rank: Option<usize>,
}

impl Default for Chs {
    /// The paper's settings, with ε = 1e-6.
    fn default() -> Self {
        Self { eps: 1e-6, sigma: None, kernel: Kernel::Gaussian, copula: true, max_rank: None }
    }
}

impl Chs {
    /// The default with ε = 0.01, which gives tests far more power.
    pub fn for_tests() -> Self {
        Self { eps: 1e-2, ..Self::default() }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        require((1e-12..=1e6).contains(&self.eps), "eps", "from 1e-12 to 1e6", self.eps)?;
        let sigma = self.sigma.unwrap_or(1.0);
        require(sigma.is_normal() && sigma > 0.0, "sigma", "positive and finite", sigma)?;
        require(self.max_rank != Some(0), "max_rank", "at least 1", 0)
    }

    pub(crate) fn scale(&self) -> Scale {
        if self.copula { Scale::Copula } else { Scale::Raw }
    }

    /// The centred low-rank factor L of the kernel, LᵀL, and nε.
    fn factor(&self, support: &Support, control: &Control) -> Result<(Factor, Mat<f64>, f64)> {
        let enough = |spread: f64| ACCURACY * self.eps.min(spread);
        let mut factor = KernelMatrix::new(support, self.kernel, self.sigma).factor(&enough, self.max_rank, control)?;
        require_memory((32 * factor.rank().pow(2)) as f64, "The kernel", "Set a lower `max_rank`")?;
        let gram = factor.centre(support, control)?;
        Ok((factor, gram, support.samples() as f64 * self.eps))
    }

    fn whole_kernel(&self, support: &Support) -> Result<Option<WholeKernel>> {
        if self.max_rank.is_some() { Ok(None) } else { WholeKernel::new(support, self.kernel, self.sigma, self.eps) }
    }

    /// tr(AᵀUUᵀA) without U, for centred columns A that are given as their `sums` over each atom.
    pub(crate) fn explained(&self, support: &Support, sums: MatRef<'_, f64>, control: &Control) -> Result<f64> {
        if let Some(whole) = self.whole_kernel(support)? {
            return Ok(whole.explained(sums));
        }
        let (factor, gram, ridge) = self.factor(support, control)?;
        let overlaps = product(factor.matrix().transpose(), sums, control)?;
        Ok(product(shrink_by_cholesky(gram, ridge)?.0.transpose(), overlaps.as_ref(), control)?.squared_norm_l2())
    }

    pub(crate) fn basis(&self, support: &Support, control: &Control) -> Result<Basis> {
        // A Gaussian kernel's factor is narrower than the whole, which every later step gains from.
        if self.kernel == Kernel::Laplace
            && let Some(whole) = self.whole_kernel(support)?
            && let Some(basis) = whole.into_basis(control)?
        {
            return Ok(basis);
        }
        let (factor, gram, ridge) = self.factor(support, control)?;
        let (transform, weights) = if factor.rank() <= MOST_FOR_EIGEN {
            shrink_by_eigen(gram, ridge)?
        } else {
            shrink_by_cholesky(gram, ridge)?
        };
        let mut basis = Basis::filled(support.atoms(), weights.len(), |table| {
            multiply_into(table, factor.matrix(), transform.as_ref(), control)
        })?;
        basis.moments = [weights.iter().sum(), weights.iter().map(|weight| weight * weight).sum()];
        Ok(basis)
    }
}

/// (I − R)A, for the `basis` of R and the `functions` A, both with a row for each sample.
pub(crate) fn unexplained_by(basis: MatRef<'_, f64>, functions: Mat<f64>, control: &Control) -> Result<Mat<f64>> {
    let overlap = product(basis.transpose(), functions.as_ref(), control)?;
    Ok(functions - product(basis, overlap.as_ref(), control)?)
}

/// T with TTᵀ ≈ (`gram` + `ridge`·I)⁻¹, and the squared norm that each column of LT has.
fn shrink_by_eigen(gram: Mat<f64>, ridge: f64) -> Result<(Mat<f64>, Vec<f64>)> {
    let (values, vectors) = eigen(gram.as_ref())?;
    let mut weights: Vec<f64> = values.iter().map(|value| value.max(0.0) / (value.max(0.0) + ridge)).collect();
    let mut spare = ACCURACY * weights.iter().sum::<f64>();
    while let Some(weight) = weights.pop_if(|weight| *weight <= spare) {
        spare -= weight;
    }
    let shrunk = |row: usize, column: usize| vectors[(row, column)] / (values[column] + ridge).sqrt();
    Ok((Mat::from_fn(values.len(), weights.len(), shrunk), weights))
}

/// As [`shrink_by_eigen`], without dropping anything.
fn shrink_by_cholesky(mut gram: Mat<f64>, ridge: f64) -> Result<(Mat<f64>, Vec<f64>)> {
    for entry in gram.diagonal_mut().column_vector_mut().iter_mut() {
        *entry += ridge;
    }
    let cholesky = gram.llt(Side::Lower).map_err(failed)?;
    gram.fill(0.0);
    invert_lower_triangular(gram.as_mut().transpose_mut(), cholesky.L(), Par::Seq);
    let weights = gram.col_iter().map(|column| (1.0 - ridge * column.squared_norm_l2()).max(0.0)).collect();
    Ok((gram, weights))
}
