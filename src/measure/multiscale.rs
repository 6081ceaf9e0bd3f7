//! The multiscale measure: bases ordered from coarse to fine, and the resolutions tried on them.

use super::bandwidth::median_distance;
use super::basis::Basis;
use super::indicators::indicator_basis;
use super::kernel::{Kernel, KernelMatrix, MOST_ENTRIES};
use super::rank_basis::{rank_basis, trend};
use super::reduction::{Penalty, Reduction};
use crate::control::Control;
use crate::data::Support;
use crate::error::Result;
use crate::numeric::matrix::{eigen, multiply_into};
use crate::numeric::vector::update;
use faer::Mat;

/// The number of functions of a single column at each scale.
pub(super) const SCALE_SIZES: [usize; 5] = [1, 2, 4, 8, 16];

/// Above 1 this favours coarse resolutions, where most real signals lie.
const PENALTY: f64 = 1.5;
/// The same where the coarsest has several functions already, and so less power to spare.
const WIDE_PENALTY: f64 = 2.5;

/// Beyond the 5% level, where a screen's hits lie and are mostly trends, finer resolutions lose this much more.
const FURTHER_PENALTY: f64 = 2.0;

/// Studies of counts or with covariates mostly look for shifts, so there the trend is favoured by this logarithm.
pub(crate) const HEAD_START: f64 = 1.2;

/// The pairs of scales that are tried, each with its mirror image.
const RESOLUTIONS: [(usize, usize); 11] =
    [(0, 0), (1, 1), (2, 2), (3, 3), (1, 0), (2, 0), (3, 0), (4, 0), (2, 1), (3, 1), (4, 1)];

pub(super) fn basis(support: &Support, control: &Control) -> Result<Basis> {
    if support.coordinates.is_empty() {
        // Any order among a factor's indicators would make the result depend on its labels.
        let mut basis = indicator_basis(support, control)?;
        basis.scales = vec![basis.rank(); SCALE_SIZES.len()];
        return Ok(basis);
    }
    if support.is_one_numeric_column() { rank_basis(support, control) } else { kernel_basis(support, control) }
}

/// The support with each numeric column's copula replaced by its trend.
fn with_trends(support: &Support) -> Support {
    let mut trends = support.clone();
    for (place, column) in trends.coordinates.iter_mut().enumerate() {
        *column = support.mid_ranks(place);
        update(column, trend);
    }
    trends
}

/// The leading eigenvectors of the centred Gaussian kernel on the columns' trends.
fn kernel_basis(support: &Support, control: &Control) -> Result<Basis> {
    const FACTOR_RANK: usize = 160;
    const NEGLIGIBLE: f64 = 1e-9;
    /// In median distances. A wide kernel's eigenvectors are close to polynomials, in order of degree.
    const WIDTH: f64 = 2.0;
    let trends = with_trends(support);
    let matrix = KernelMatrix::new(&trends, Kernel::Gaussian, Some(WIDTH * median_distance(&trends)));
    let mut factor =
        matrix.factor(&|spread| 1e-5 * spread, Some(FACTOR_RANK.min(MOST_ENTRIES / support.atoms())), control)?;
    let (mut values, vectors) = eigen(factor.centre(support, control)?.as_ref())?;
    let least = NEGLIGIBLE * values[0];
    values.retain(|&value| value > least);
    let scales = eigenvalue_groups(&values, support.coordinates.len() + support.level_count().saturating_sub(1));
    let rank = scales[scales.len() - 1];
    let transform = Mat::from_fn(factor.rank(), rank, |row, column| vectors[(row, column)] / values[column].sqrt());
    let mut basis = Basis::filled(support.atoms(), rank, |table| {
        multiply_into(table, factor.matrix(), transform.as_ref(), control)
    })?;
    basis.scales = scales;
    Ok(basis)
}

/// Cuts each scale at the widest gap among the eigenvalues it may reach: first the `inputs` linear
/// directions, then the quadratic ones. Within a group the eigenvectors are arbitrary.
fn eigenvalue_groups(values: &[f64], inputs: usize) -> Vec<usize> {
    const MOST_FUNCTIONS: usize = 48;
    /// The first scale ends at the first such gap, so that a common factor is tried alone.
    const CLEAR_GAP: f64 = 1.8;
    let most = values.len().min(MOST_FUNCTIONS);
    let gap = |cut: usize| values.get(cut).map_or(f64::INFINITY, |next| values[cut - 1] / next);
    let mut cut = 0;
    let next_cut = |(scale, &size): (usize, &usize)| {
        let reach = if cut < inputs.min(most) && scale < 2 {
            inputs
        } else {
            (inputs * (inputs + 3) / 2).max(2 * cut).max(2 * size)
        };
        let allowed = (cut + 1).max(size).min(most).max(1)..=reach.min(most);
        let leading = allowed.clone().find(|&cut| scale == 0 && gap(cut) > CLEAR_GAP);
        cut = leading.or(allowed.max_by(|&a, &b| gap(a).total_cmp(&gap(b)))).unwrap_or(cut);
        cut
    };
    SCALE_SIZES.iter().enumerate().map(next_cut).collect()
}

pub(super) fn reduction(x: &Basis, y: &Basis, freedom: usize) -> Reduction {
    reduction_of_scales([&x.scales, &y.scales], x.head_start.max(y.head_start), freedom)
}

/// Each resolution's score is −ln of its tail, less a multiple of the log of its rank by size.
pub(crate) fn reduction_of_scales([x, y]: [&[usize]; 2], head_start: f64, freedom: usize) -> Reduction {
    let mirrored = RESOLUTIONS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let mut sizes: Vec<(usize, usize)> = mirrored.map(|(a, b)| (x[a], y[b])).collect();
    sizes.sort_unstable();
    sizes.dedup();
    let multiple = if sizes[0] == (1, 1) { PENALTY } else { WIDE_PENALTY };
    let penalty = |&(a, b): &(usize, usize)| {
        let smaller = sizes.iter().filter(|(c, d)| c * d < a * b).count();
        let equal = sizes.iter().filter(|(c, d)| c * d == a * b).count();
        let lag = if smaller > 0 { head_start } else { 0.0 };
        let further = if smaller > 0 && lag == 0.0 && sizes[0] == (1, 1) { FURTHER_PENALTY } else { 0.0 };
        Penalty { fixed: lag + multiple * (smaller as f64 + 0.5 * (equal + 1) as f64).ln(), further }
    };
    Reduction::best_score(sizes.iter().map(|size| (*size, penalty(size))).collect(), freedom)
}
