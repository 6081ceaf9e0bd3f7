//! The cross-products of 6 × 32 pairs at once, in single precision or in bytes.
//!
//! The operands are packed once, in the order that the kernel reads them, and each tile is reduced
//! while it is still in cache. A general matrix product would repack them and write it all out.

mod bytes;
mod single;

use super::reduction::Reduction;
use crate::numeric::spectral_x8::{self, F32x8, Solver};
use crate::numeric::vector::vectorized;
use bytemuck::{Pod, Zeroable};
pub(crate) use bytes::Rounded;
pub(crate) use single::{CacheLine, Packed, multiply};

/// With two vectors of lanes, six rows fill the sixteen registers of AVX2.
pub(crate) const ROWS: usize = 6;
pub(crate) const LANES: usize = 32;

/// One number for each pair of a tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Plane(pub [[f32; LANES]; ROWS]);

pub(crate) struct Tile<'a> {
    reduction: &'a Reduction,
    /// The entries needed, as (row, column). For RDC they run along the shorter side first.
    needed: Vec<(usize, usize)>,
    /// For each block of the reduction, the largest earlier one inside it, and its other entries' places in `needed`.
    members: Vec<(Option<usize>, Vec<usize>)>,
    entries: Vec<Plane>,
    sums: Vec<Plane>,
    /// A bound on the norm of a cross-product's rounding error.
    error: f64,
    /// The pairs that reached a threshold, as (row, lane).
    reached: Vec<(usize, usize)>,
    /// For RDC, eight of those pairs' cross-products, with the shorter side along the rows.
    gathered: Vec<F32x8>,
    solver: Solver,
}

impl<'a> Tile<'a> {
    /// Whether a tile of these cross-products is small enough for each thread to hold one.
    pub fn fits(reduction: &Reduction) -> bool {
        const MOST_BYTES: usize = 1 << 23;
        4 * reduction.shape.cost() * size_of::<Plane>() <= MOST_BYTES
    }

    pub fn new(reduction: &'a Reduction, samples: usize) -> Self {
        let inside = |block: &(usize, usize), entry: &(usize, usize)| entry.0 < block.0 && entry.1 < block.1;
        let all = (0..4 * reduction.shape.stride())
            .flat_map(|column| (0..reduction.shape.widths.len()).map(move |row| (row, column)));
        let mut needed: Vec<(usize, usize)> =
            all.filter(|entry| reduction.blocks.iter().any(|block| inside(block, entry))).collect();
        let (height, width) = reduction.blocks[0];
        if reduction.needs_entries() && height > width {
            needed.sort_unstable();
        }
        let members_of = |(number, block): (usize, &(usize, usize))| {
            let is_inner = |&inner: &usize| inside(&(block.0 + 1, block.1 + 1), &reduction.blocks[inner]);
            let inner =
                (0..number).filter(is_inner).max_by_key(|&inner| reduction.blocks[inner].0 * reduction.blocks[inner].1);
            let is_new =
                |entry| inside(block, entry) && inner.is_none_or(|inner| !inside(&reduction.blocks[inner], entry));
            (inner, (0..needed.len()).filter(|&at| is_new(&needed[at])).collect())
        };
        let members = reduction.blocks.iter().enumerate().map(members_of).collect();
        Self {
            reduction,
            members,
            entries: vec![Plane::zeroed(); needed.len()],
            sums: vec![Plane::zeroed(); reduction.blocks.len()],
            error: single::error(samples),
            reached: Vec::new(),
            gathered: vec![[0.0; 8]; needed.len()],
            solver: Solver::new(if reduction.needs_entries() { height.min(width) } else { 0 }),
            needed,
        }
    }

    pub fn compute(&mut self, rows: &Packed<ROWS>, lanes: &Packed<LANES>) {
        multiply(&self.needed, &mut self.entries, rows, lanes);
    }

    /// Computes a tile, and gives each block's sums of squares.
    pub fn block_sums(&mut self, rows: &Packed<ROWS>, lanes: &Packed<LANES>) -> &[Plane] {
        self.compute(rows, lanes);
        self.sum_squares();
        &self.sums
    }

    /// Adds `change(lane, i, j)` to entry (i, j) of each cross-product in a `row`.
    #[inline(always)]
    pub fn add(&mut self, row: usize, change: impl Fn(usize, usize, usize) -> f32) {
        for (plane, &(i, j)) in self.entries.iter_mut().zip(&self.needed) {
            plane.0[row].iter_mut().enumerate().for_each(|(lane, entry)| *entry += change(lane, i, j));
        }
    }

    fn sum_squares(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                for (block, (inner, members)) in self.members.iter().enumerate() {
                    // Two rows at once keep the multipliers busy.
                    for part in 0..ROWS / 2 {
                        let of = |plane: &Plane| plane.0.as_flattened().as_chunks::<{ 2 * LANES }>().0[part];
                        let mut total = inner.map_or([0.0; 2 * LANES], |inner| of(&self.sums[inner]));
                        for &member in members {
                            for (total, entry) in total.iter_mut().zip(of(&self.entries[member])) {
                                *total = entry.mul_add(entry, *total);
                            }
                        }
                        self.sums[block].0.as_flattened_mut().as_chunks_mut().0[part] = total;
                    }
                }
            },
        );
    }

    /// For each block, a sum of squares. A pair whose true value is `value` or more reaches one of them.
    pub fn thresholds(&self, value: f64) -> Vec<f32> {
        let lowered = |sum: f64| (sum.max(0.0).sqrt() - 4.0 * self.error).max(0.0).powi(2) as f32;
        self.reduction.least_sums(value).into_iter().map(lowered).collect()
    }

    /// Visits the row and lane of each `wanted` pair that reaches one of `thresholds`, with bounds on its true value.
    #[inline(always)]
    pub fn each_reaching(
        &mut self,
        wanted: [u32; ROWS],
        thresholds: &[f32],
        mut visit: impl FnMut(usize, usize, (f64, f64)),
    ) {
        self.find_reaching(wanted, thresholds);
        let Self { reduction, error, .. } = *self;
        let mut visit = |(row, lane): (usize, usize), value: f64, own_error: f64| {
            let uncertainty = reduction.uncertainty(value, error) + own_error;
            visit(row, lane, (value - uncertainty, value + uncertainty));
        };
        if reduction.needs_entries() {
            return self
                .each_root_reaching(thresholds[0], |pair, value| visit(pair, value, spectral_x8::ACCURACY * value));
        }
        for &(row, lane) in &self.reached {
            let sums = self.sums.iter().map(|sums| f64::from(sums.0[row][lane]));
            visit((row, lane), reduction.value_of_sums(sums), 0.0);
        }
    }

    /// Computes a tile from bytes, and visits each `wanted` pair that might reach one of `thresholds`.
    pub fn each_candidate(
        &mut self,
        (rows, lanes): (&Rounded<ROWS>, &Rounded<LANES>),
        wanted: [u32; ROWS],
        thresholds: &[f32],
        mut visit: impl FnMut((usize, usize)),
    ) {
        bytes::multiply(&self.needed, &mut self.entries, rows, lanes);
        let lowered = |(&block, sum): (_, &f32)| (sum.sqrt() - bytes::error(block, rows, lanes)).max(0.0).powi(2);
        let thresholds = Vec::from_iter(self.reduction.blocks.iter().zip(thresholds).map(lowered));
        self.find_reaching(wanted, &thresholds);
        if self.reduction.needs_entries() {
            self.each_root_reaching(thresholds[0], |pair, _| visit(pair));
        } else {
            self.reached.iter().copied().for_each(visit);
        }
    }

    /// Of the pairs reached, visits those whose largest squared singular value reaches `threshold` too, with that value.
    #[inline(always)]
    fn each_root_reaching(&mut self, threshold: f32, mut visit: impl FnMut((usize, usize), f64)) {
        for pairs in self.reached.chunks(8) {
            let places: [usize; 8] = std::array::from_fn(|index| {
                let (row, lane) = pairs[index.min(pairs.len() - 1)];
                (row * LANES + lane).min(ROWS * LANES - 1)
            });
            for (octet, plane) in self.gathered.iter_mut().zip(&self.entries) {
                *octet = places.map(|place| plane.0.as_flattened()[place]);
            }
            for (&pair, value) in pairs.iter().zip(self.solver.largest_squares(&self.gathered).map(f64::from)) {
                if value * (1.0 + spectral_x8::ACCURACY) >= f64::from(threshold) {
                    visit(pair, value);
                }
            }
        }
    }

    fn find_reaching(&mut self, wanted: [u32; ROWS], thresholds: &[f32]) {
        self.sum_squares();
        self.reached.clear();
        vectorized(
            #[inline(always)]
            || {
                for (row, wanted) in wanted.into_iter().enumerate() {
                    let mut margins = [f32::MIN; LANES];
                    for (sums, &threshold) in self.sums.iter().zip(thresholds) {
                        for (margin, &sum) in margins.iter_mut().zip(&sums.0[row]) {
                            *margin = if sum - threshold > *margin { sum - threshold } else { *margin };
                        }
                    }
                    let mut lanes = 0;
                    for (lane, &margin) in margins.iter().enumerate() {
                        lanes |= u32::from(margin >= 0.0) << lane;
                    }
                    self.reached.extend(set_bits(wanted & lanes).map(|lane| (row, lane)));
                }
            },
        );
    }
}

#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Control;
    use crate::data::{Ranked, Scale, Strata, Variable};
    use crate::measure::basis::Basis;
    use crate::measure::{Measure, Side};
    use crate::random::Stream;

    /// Each pair is sought at exactly its own value, so any error beyond the stated bounds would lose it.
    #[test]
    fn neither_precision_loses_a_pair_at_its_own_value() {
        let (control, mut stream) = (Control::with_threads(1), Stream::new(1, 0));
        let measures = [Measure::Multiscale, Measure::Rdc(Default::default())];
        for (measure, samples, zeros) in
            measures.iter().flat_map(|own| [(own, 41, 0), (own, 129, 100), (own, 700, 680)])
        {
            let mut feature = |noise: f64| {
                let mut keys =
                    Vec::from_iter((0..samples).map(|row| row as f64 / samples as f64 + noise * stream.uniform()));
                let mut sorted = keys.clone();
                sorted.sort_by(f64::total_cmp);
                keys.iter_mut().for_each(|key| *key = key.max(sorted[zeros]));
                Ranked::new(&Variable::from(keys), &Strata::default(), Scale::Copula).unwrap()
            };
            let features = Vec::from_iter((0..LANES).map(|lane| feature((lane * lane) as f64 / 100.0)));
            let basis: Basis = measure.basis(&features[0].support, Side::X, &control).unwrap();
            let reduction = measure.reduction(&basis, &basis, samples - 1).unwrap();
            let variables = || features.iter().map(|own| (&basis, &own.atom_of));
            let rows = Packed::new(basis.rank(), samples, variables().take(ROWS)).unwrap();
            let lanes = Packed::new(basis.rank(), samples, variables()).unwrap();
            let (mut tile, rounded) = (Tile::new(&reduction, samples), (Rounded::new(&rows), Rounded::new(&lanes)));
            for pair in (0..ROWS).flat_map(|row| (0..LANES).map(move |lane| (row, lane))) {
                let atoms = (&features[pair.0].atom_of[..], &features[pair.1].atom_of[..]);
                let cross = reduction.shape.cross(&basis, &basis, atoms, &control).unwrap();
                let value = reduction.value(&cross, &mut reduction.scratch());
                let (thresholds, mut bounds, mut left) = (tile.thresholds(value), None, Vec::new());
                tile.compute(&rows, &lanes);
                tile.each_reaching([u32::MAX; ROWS], &thresholds, |row, lane, own| {
                    bounds = bounds.or(((row, lane) == pair).then_some(own))
                });
                assert!(bounds.is_some_and(|(low, high)| low <= value && value <= high), "{value} {bounds:?}");
                if Rounded::<ROWS>::is_supported() {
                    tile.each_candidate((&rounded.0, &rounded.1), [u32::MAX; ROWS], &thresholds, |own| left.push(own));
                    assert!(left.contains(&pair), "{samples} {pair:?}");
                    assert!(pair != (0, 0) || left.len() < ROWS * LANES / 2, "{}", left.len());
                }
            }
        }
    }
}
