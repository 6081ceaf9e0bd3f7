//! The multiscale measure: bases ordered from coarse to fine, and the resolutions tried on them.

use super::bandwidth::median_distance;
use super::basis::{Basis, Orthonormal};
use super::indicators::indicator_basis;
use super::kernel::{Kernel, KernelMatrix};
use super::reduction::Reduction;
use crate::control::Control;
use crate::data::Support;
use crate::error::Result;
use crate::memory::require_memory;
use crate::numeric::elementary::{cos, normal_quantile};
use crate::numeric::matrix::{eigen, multiply_into};
use crate::numeric::vector::update;
use faer::Mat;
use std::f64::consts::PI;

/// The number of functions of a single column at each scale.
const SCALE_SIZES: [usize; 5] = [1, 2, 4, 8, 16];

/// Above 1 this favours coarse resolutions, where most real signals lie.
const PENALTY: f64 = 1.5;
/// The same where the coarsest has several functions already, and so less power to spare.
const WIDE_PENALTY: f64 = 2.5;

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

/// A normal score and then cosines of the rank, averaged within ties.
fn rank_basis(support: &Support, control: &Control) -> Result<Basis> {
    const FINEST: usize = SCALE_SIZES[SCALE_SIZES.len() - 1];
    // The functions stand twice at the end, as columns and as the table.
    let bytes = 16 * support.samples() + support.atoms() * (24 + 2 * 8 * FINEST);
    require_memory(bytes as f64, "The basis", "Use fewer samples")?;
    // Each function sums to 0 in a stratum, so a large tie needs no places: it takes what the others leave.
    const LARGE_TIE: u32 = 64;
    let (mut places, mut large_ties) = (Vec::new(), Vec::new());
    for atoms in support.strata() {
        let counts = &support.counts[atoms.clone()];
        let large = atoms.clone().max_by_key(|&atom| support.counts[atom]);
        let large = large.filter(|&atom| support.counts[atom] > LARGE_TIE && !support.is_aligned);
        let (size, mut below): (u32, u32) = (counts.iter().sum(), 0);
        for (atom, &count) in atoms.zip(counts) {
            if support.is_aligned {
                places.extend(std::iter::repeat_n(support.coordinates[0][atom], count as usize));
            } else if Some(atom) != large {
                places.extend((below..below + count).map(|rank| (f64::from(rank) + 0.5) / f64::from(size)));
            }
            below += count;
        }
        large_ties.push(large);
    }
    let mass = support.mass();
    let mut basis = Orthonormal::new(&mass);
    let (mut values, mut means) = (places.clone(), vec![0.0; support.atoms()]);
    basis.make_room(FINEST)?;
    for frequency in 1..=FINEST {
        control.check()?;
        if basis.is_complete() {
            break;
        }
        values.copy_from_slice(&places);
        match frequency as f64 {
            1.0 => update(&mut values, trend),
            frequency => update(
                &mut values,
                #[inline(always)]
                |place| cos(PI * frequency * place),
            ),
        }
        let mut rest = &values[..];
        for (atoms, &large) in support.strata().zip(&large_ties) {
            let mut total = 0.0;
            for atom in atoms.filter(|&atom| Some(atom) != large) {
                let tied;
                (tied, rest) = rest.split_at(support.counts[atom] as usize);
                let sum = tied.iter().sum::<f64>();
                (means[atom], total) = (sum / tied.len() as f64, total + sum);
            }
            large.into_iter().for_each(|atom| means[atom] = -total / f64::from(support.counts[atom]));
        }
        // Where a cosine averages out within every tie, only rounding error is left of it.
        mass.centre(&mut means);
        if means.iter().any(|mean| mean.abs() > 1e-9) {
            basis.offer(&means)?;
        }
    }
    let mut basis = basis.into_basis()?;
    basis.scales = SCALE_SIZES.iter().map(|&size| size.min(basis.rank())).collect();
    Ok(basis)
}

/// The normal score with its tails drawn in, which also finds steps and bounded trends.
fn trend(place: f64) -> f64 {
    const CLIPPED: f64 = 0.125;
    normal_quantile(CLIPPED + (1.0 - 2.0 * CLIPPED) * place)
}

/// The support with each numeric column's copula replaced by its trend.
fn with_trends(support: &Support) -> Support {
    let mut trends = support.clone();
    for atoms in support.strata() {
        let half_step = 0.5 / f64::from(support.counts[atoms.clone()].iter().sum::<u32>());
        for column in &mut trends.coordinates {
            update(&mut column[atoms.clone()], |copula| trend(copula - half_step));
        }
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
    let mut factor = matrix.factor(&|spread| 1e-5 * spread, Some(FACTOR_RANK), control)?;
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

/// Each resolution's score is −ln of its tail, less a multiple of the log of its rank by size.
pub(super) fn reduction(x: &Basis, y: &Basis, freedom: usize) -> Reduction {
    let mirrored = RESOLUTIONS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let mut sizes: Vec<(usize, usize)> = mirrored.map(|(a, b)| (x.scales[a], y.scales[b])).collect();
    sizes.sort_unstable();
    sizes.dedup();
    let multiple = if sizes[0] == (1, 1) { PENALTY } else { WIDE_PENALTY };
    let penalty = |&(a, b): &(usize, usize)| {
        let smaller = sizes.iter().filter(|(c, d)| c * d < a * b).count();
        let equal = sizes.iter().filter(|(c, d)| c * d == a * b).count();
        let lag = if smaller > 0 { x.head_start.max(y.head_start) } else { 0.0 };
        lag + multiple * (smaller as f64 + 0.5 * (equal + 1) as f64).ln()
    };
    Reduction::best_score(sizes.iter().map(|size| (*size, penalty(size))).collect(), freedom)
}
