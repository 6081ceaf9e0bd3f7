//! The multiscale basis of one numeric column: a normal score and then cosines of the rank, averaged within ties.

use super::basis::{Basis, Orthonormal};
use super::multiscale::{HEAD_START, SCALE_SIZES};
use crate::control::Control;
use crate::data::Support;
use crate::error::Result;
use crate::memory::require_memory;
use crate::numeric::elementary::{cos, normal_quantile, sin};
use crate::numeric::vector::{update, vectorized};
use std::f64::consts::PI;

const FINEST: usize = SCALE_SIZES[SCALE_SIZES.len() - 1];
const COARSE: usize = 4;
/// The trend leaves out this much of each tail.
const CLIPPED: f64 = 0.125;
/// A tie of more than this many samples, in a stratum of at least this many or of a coarse column, is averaged by a formula.
const WIDE: (u32, u32) = (4, 128);

/// A tie, in shares of its stratum.
#[derive(Clone, Copy)]
struct WideTie {
    middle: f64,
    /// Half its width, and half that of one sample.
    half: f64,
    half_step: f64,
}

pub(super) fn rank_basis(support: &Support, control: &Control) -> Result<Basis> {
    // The functions stand twice at the end, as columns and as the table.
    let bytes = 16 * support.samples() + support.atoms() * (24 + 2 * 8 * FINEST);
    require_memory(bytes as f64, "The basis", "Use fewer samples")?;
    // Each atom is the next of the wide ties (0), or the mean over so many of the next places.
    let (mut places, mut wide, mut lengths) = (Vec::new(), Vec::new(), Vec::with_capacity(support.atoms()));
    for atoms in support.strata() {
        let (size, mut below): (u32, u32) = (support.counts[atoms.clone()].iter().sum(), 0);
        for (atom, &count) in atoms.clone().zip(&support.counts[atoms]) {
            let (start, half_step) = (places.len(), 0.5 / f64::from(size));
            if support.is_aligned {
                places.push(support.coordinates[0][atom]);
            } else if count > WIDE.0 && (size >= WIDE.1 || support.is_coarse) {
                let [middle, half] = [2 * below + count, count].map(|steps| f64::from(steps) * half_step);
                wide.push(WideTie { middle, half, half_step });
            } else {
                places.extend((below..below + count).map(|rank| (f64::from(rank) + 0.5) / f64::from(size)));
            }
            lengths.push(places.len() - start);
            below += count;
        }
    }
    // Beyond its distinct values, a coarse column's functions would only tell strata apart.
    let distinct = support.strata().map(|atoms| atoms.len()).max().unwrap_or(0);
    let (mass, most) = (support.mass(), if support.is_coarse { COARSE.min(distinct - 1) } else { FINEST });
    let mut basis = Orthonormal::new(&mass);
    let (mut values, mut of_wide, mut means) = (places.clone(), vec![0.0; wide.len()], vec![0.0; support.atoms()]);
    basis.make_room(most)?;
    for frequency in 1..=FINEST {
        control.check()?;
        if basis.is_complete() || basis.rank() == most {
            break;
        }
        values.copy_from_slice(&places);
        let angle = PI * frequency as f64;
        match frequency {
            1 => {
                update(&mut values, trend);
                of_wide.iter_mut().zip(&wide).for_each(|(mean, tie)| *mean = tie.mean_trend());
            }
            _ => vectorized(
                #[inline(always)]
                || {
                    for place in &mut values {
                        *place = cos(angle * *place);
                    }
                    for (mean, tie) in of_wide.iter_mut().zip(&wide) {
                        *mean = tie.mean_cosine(angle);
                    }
                },
            ),
        }
        let (mut rest, mut of_wide) = (&values[..], of_wide.iter());
        for (mean, &length) in means.iter_mut().zip(&lengths) {
            let tied;
            (tied, rest) = rest.split_at(length);
            *mean =
                if length == 0 { *of_wide.next().unwrap_or(&0.0) } else { tied.iter().sum::<f64>() / length as f64 };
        }
        // Where a cosine averages out within every tie, only rounding error is left of it.
        mass.centre(&mut means);
        if means.iter().any(|mean| mean.abs() > 1e-9) {
            basis.offer(&means)?;
        }
    }
    let mut basis = basis.into_basis()?;
    basis.scales = SCALE_SIZES.iter().map(|&size| size.min(basis.rank())).collect();
    basis.head_start = if support.is_coarse { HEAD_START } else { 0.0 };
    Ok(basis)
}

/// The normal score with its tails drawn in, which also finds steps and bounded trends.
pub(super) fn trend(place: f64) -> f64 {
    normal_quantile(CLIPPED + (1.0 - 2.0 * CLIPPED) * place)
}

impl WideTie {
    #[inline(always)]
    fn mean_cosine(self, angle: f64) -> f64 {
        cos(angle * self.middle) * sin(angle * self.half) * self.half_step / (self.half * sin(angle * self.half_step))
    }

    /// By the Euler-Maclaurin formula, to within 1e-9.
    fn mean_trend(self) -> f64 {
        let (slope, step) = (1.0 - 2.0 * CLIPPED, 2.0 * self.half_step);
        let up_to = |place: f64| {
            let score = trend(place);
            let density = (-0.5 * score * score).exp() / (2.0 * PI).sqrt();
            let rise = step * slope / density;
            step * rise * (7.0 / 5760.0 * rise * rise * (1.0 + 2.0 * score * score) - 1.0 / 24.0) - density / slope
        };
        (up_to(self.middle + self.half) - up_to(self.middle - self.half)) / (2.0 * self.half)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_tie_has_the_mean_of_its_places() {
        for (below, count, size) in [(0, 5, 128), (100, 28, 128), (3, 900, 1_000), (99_990, 6, 100_000)] {
            let places = Vec::from_iter((below..below + count).map(|rank| (f64::from(rank) + 0.5) / f64::from(size)));
            let mean = |of: fn(f64) -> f64| places.iter().map(|&place| of(place)).sum::<f64>() / f64::from(count);
            let half_step = 0.5 / f64::from(size);
            let tie = WideTie { middle: mean(|place| place), half: f64::from(count) * half_step, half_step };
            assert!((tie.mean_trend() - mean(trend)).abs() < 1e-9, "{size}");
            assert!((tie.mean_cosine(16.0 * PI) - mean(|place| (16.0 * PI * place).cos())).abs() < 1e-12, "{size}");
        }
    }
}
