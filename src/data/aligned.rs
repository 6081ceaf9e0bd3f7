//! Ranks across small strata, where ranks within each would keep little more than a sign.

use super::rounding::LAST_BITS;
use super::support::Support;
use crate::numeric::summary::largest_magnitude;

/// Each atom's copula value among all samples' distances from their strata's means, given the atoms' `values`.
/// No permutation within the strata changes it. `None` if a value is infinite, or half the samples share one.
pub(super) fn aligned_copula(support: &Support, mut values: Vec<f64>) -> Option<Vec<f64>> {
    let (samples, largest) = (support.samples() as f64, largest_magnitude(&values));
    let size = |tie: &[usize]| tie.iter().map(|&atom| f64::from(support.counts[atom])).sum::<f64>();
    let mut atoms = Vec::from_iter(0..values.len());
    atoms.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    if !largest.is_normal() || atoms.chunk_by(|&a, &b| values[a] == values[b]).any(|tie| 2.0 * size(tie) >= samples) {
        return None;
    }
    values.iter_mut().for_each(|value| *value /= largest);
    support.mass().centre(&mut values);
    atoms.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut copula, mut below) = (vec![0.0; values.len()], 0.0);
    for tie in atoms.chunk_by(|&a, &b| values[b] - values[a] <= LAST_BITS) {
        let size = size(tie);
        tie.iter().for_each(|&atom| copula[atom] = (below + 0.5 * size) / samples);
        below += size;
    }
    Some(copula)
}
