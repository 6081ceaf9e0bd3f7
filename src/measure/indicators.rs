//! The basis of an unordered factor.

use super::basis::{Basis, Orthonormal};
use crate::control::Control;
use crate::data::Support;
use crate::error::{Error, Result};
use crate::numeric::vector::F64x4;

/// Its centred indicators, made orthonormal.
pub(crate) fn indicator_basis(support: &Support, control: &Control) -> Result<Basis> {
    check_level_count(support.level_count())?;
    if support.stratum_ends.len() == 1 && support.levels.iter().copied().eq(0..support.atoms() as u32) {
        return helmert_basis(&support.counts);
    }
    let mass = support.mass();
    let mut basis = Orthonormal::new(&mass);
    for level in 0..support.level_count() as u32 {
        control.check()?;
        basis.offer(&indicator(&support.levels, level))?;
    }
    basis.into_basis()
}

/// What Gram-Schmidt makes of them without strata: each level against all later ones.
fn helmert_basis(counts: &[u32]) -> Result<Basis> {
    let rank = counts.len() - 1;
    let (mut basis, mut later) = (Basis::zeroed(counts.len(), rank)?, Vec::with_capacity(rank));
    let mut rest: f64 = counts.iter().map(|&count| f64::from(count)).sum();
    for (row, &count) in F64x4::flat_mut(basis.table_mut()).chunks_mut(rank.next_multiple_of(4).max(1)).zip(counts) {
        let (level, count) = (later.len(), f64::from(count));
        row[..level].copy_from_slice(&later);
        rest -= count;
        if level < rank {
            let norm = (count * rest * (count + rest)).sqrt();
            row[level] = rest / norm;
            later.push(-count / norm);
        }
    }
    Ok(basis)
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
    Err(Error::TooLarge { problem, advice: "Merge rare levels, or pass numbers as numbers" })
}
