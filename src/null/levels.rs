//! The statistic against a factor with many levels, from the other basis's sums in each level.
//!
//! The factor's basis spans all its levels, so CᵀC = Σ SSᵀ / count over those sums S. A permutation then
//! costs one pass over the samples, and a swap one over two levels, however many there are.

use super::layout::Layout;
use super::ties::Ties;
use crate::measure::basis::Basis;
use crate::measure::reduction::Reduction;
use crate::numeric::spectral::Corner;
use crate::numeric::vector::{F64x4, vectorized};
use std::ops::Range;
use std::sync::Arc;

/// With fewer functions the cross-product is as quick.
const FEWEST_FUNCTIONS: usize = 24;
const MOST_QUADS: usize = 12;

/// The state is CᵀC for a correlation, and otherwise its diagonal.
pub(super) struct Levels {
    /// Each level's places.
    places: Vec<Range<usize>>,
    moving: Arc<Basis>,
    is_whole: bool,
}

impl Levels {
    /// Whether the `fixed` basis, on these `ties`, is that of such a factor.
    pub fn suit(fixed: &Basis, ties: &Ties, moving: &Basis, reduction: &Reduction) -> bool {
        let is_complete = ties.blocks().len() == 1 && ties.blocks().all(|block| block.ties.len() == fixed.rank() + 1);
        let is_used_whole = reduction.blocks.iter().all(|block| block.0 == fixed.rank());
        let is_wide = fixed.rank() >= FEWEST_FUNCTIONS.max(moving.rank()) && moving.rows().quads <= MOST_QUADS;
        is_complete && is_used_whole && is_wide && fixed.is_orthonormal()
    }

    pub fn new(moving: Arc<Basis>, layout: &Layout, reduction: &Reduction) -> Self {
        let mut places = vec![0..0; reduction.blocks[0].0 + 1];
        let mut start = 0;
        for tie in layout.fixed.chunk_by(|a, b| a == b) {
            places[tie[0] as usize] = start..start + tie.len();
            start += tie.len();
        }
        Self { places, moving, is_whole: reduction.needs_entries() }
    }

    pub fn new_state(&self) -> Vec<F64x4> {
        vec![F64x4::ZERO; self.moving.rows().quads * if self.is_whole { self.moving.rank() } else { 1 }]
    }

    pub fn set_state(&self, arrangement: &[u32], state: &mut [F64x4]) {
        state.fill(F64x4::ZERO);
        vectorized(
            #[inline(always)]
            || {
                for places in &self.places {
                    self.add_square(&self.sums(&arrangement[places.clone()]), 1.0 / places.len() as f64, state);
                }
            },
        );
    }

    /// Changes `state` as a swap of two places in these `levels` does.
    #[inline(always)]
    pub fn swap(&self, arrangement: &[u32], levels: [u32; 2], [first, second]: [u32; 2], state: &mut [F64x4]) {
        for (level, (leaving, coming)) in levels.into_iter().zip([(first, second), (second, first)]) {
            let places = self.places[level as usize].clone();
            let (weight, mut sums) = (1.0 / places.len() as f64, self.sums(&arrangement[places]));
            self.add_square(&sums, -weight, state);
            let [leaving, coming] = [leaving, coming].map(|atom| self.moving.rows().get(atom as usize));
            sums.iter_mut()
                .zip(coming)
                .zip(leaving)
                .for_each(|((sum, &coming), &leaving)| *sum = sum.plus(coming).minus(leaving));
            self.add_square(&sums, weight, state);
        }
    }

    #[inline(always)]
    pub fn value(&self, state: &[F64x4], reduction: &Reduction) -> f64 {
        let (size, stride) = (self.moving.rank(), self.moving.rows().quads);
        if self.is_whole {
            return Corner { entries: state, rows: size, columns: size, stride }.largest_square().sqrt();
        }
        let sums = reduction.blocks.iter().map(|block| F64x4::flat(state)[..block.1].iter().sum::<f64>().max(0.0));
        reduction.value_of_sums(sums)
    }

    #[inline(always)]
    fn sums(&self, atoms: &[u32]) -> [F64x4; MOST_QUADS] {
        let mut sums = [F64x4::ZERO; MOST_QUADS];
        for &atom in atoms {
            sums.iter_mut().zip(self.moving.rows().get(atom as usize)).for_each(|(sum, &value)| *sum = sum.plus(value));
        }
        sums
    }

    #[inline(always)]
    fn add_square(&self, sums: &[F64x4; MOST_QUADS], weight: f64, state: &mut [F64x4]) {
        for (row, &factor) in state.chunks_exact_mut(self.moving.rows().quads).zip(F64x4::flat(sums)) {
            for (entry, &sum) in row.iter_mut().zip(sums) {
                *entry = entry.plus_scaled(weight, sum.times(if self.is_whole { F64x4([factor; 4]) } else { sum }));
            }
        }
    }
}
