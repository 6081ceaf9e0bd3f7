//! Bases in single precision, and their products.

use super::{LANES, Plane, ROWS};
use crate::data::MISSING;
use crate::error::Result;
use crate::measure::basis::{Basis, SMALLER_BASIS};
use crate::memory::reserve;
use crate::numeric::vector::F64x4;
use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct CacheLine(pub [f32; 16]);

/// The bases of up to `WIDTH` variables, by function, then sample, then variable.
pub(crate) struct Packed<const WIDTH: usize> {
    lines: Vec<CacheLine>,
    rank: usize,
    samples: usize,
}

impl<const WIDTH: usize> Packed<WIDTH> {
    /// The first `rank` functions of each variable's basis, at its atoms. Missing samples and functions are 0.
    pub fn new<'a>(
        rank: usize,
        samples: usize,
        variables: impl Iterator<Item = (&'a Basis, impl AsRef<[u32]>)>,
    ) -> Result<Self> {
        let _room = reserve((size_of::<f32>() * rank * samples * WIDTH) as f64, "The bases", SMALLER_BASIS)?;
        let mut lines = vec![CacheLine::zeroed(); (rank * samples * WIDTH).div_ceil(16)];
        let entries: &mut [f32] = bytemuck::cast_slice_mut(&mut lines);
        let variables = Vec::from_iter(variables);
        // Sample by sample, so that each cache line is written once.
        for sample in 0..samples {
            let rows: [&[f64]; WIDTH] = std::array::from_fn(|place| match variables.get(place) {
                Some((basis, atoms)) if basis.rank() > 0 && atoms.as_ref()[sample] != MISSING => {
                    F64x4::flat(basis.rows().get(atoms.as_ref()[sample] as usize))
                }
                _ => &[],
            });
            for function in 0..rank {
                let entries = &mut entries[(function * samples + sample) * WIDTH..][..WIDTH];
                entries
                    .iter_mut()
                    .zip(&rows)
                    .for_each(|(entry, row)| *entry = row.get(function).map_or(0.0, |&value| value as f32));
            }
        }
        Ok(Self { lines, rank, samples })
    }

    /// Multiplies the variable at this `place` by `factor`.
    pub fn scale(&mut self, place: usize, factor: f32) {
        let entries: &mut [f32] = bytemuck::cast_slice_mut(&mut self.lines);
        entries.iter_mut().skip(place).step_by(WIDTH).for_each(|entry| *entry *= factor);
    }

    /// The number of functions and of samples.
    pub fn shape(&self) -> (usize, usize) {
        (self.rank, self.samples)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    /// One function's values, by sample and then variable.
    #[inline(always)]
    pub fn function(&self, index: usize) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[index * self.samples * WIDTH..][..self.samples * WIDTH]
    }
}

/// Samples summed in registers before their total is added to the rest.
const RUN: usize = 256;

/// A bound on the norm of a cross-product's rounding error. Each partial sum is at most 1 and is rounded once.
/// Heavily tied data can round one way throughout, which summing in runs keeps from growing with the samples.
pub(super) fn error(samples: usize) -> f64 {
    0.5 * f64::from(f32::EPSILON) * (samples.min(RUN) + samples / RUN + 8) as f64
}

/// Sets each of `entries` to the products of the two functions that `needed` names.
pub(crate) fn multiply(needed: &[(usize, usize)], entries: &mut [Plane], rows: &Packed<ROWS>, lanes: &Packed<LANES>) {
    pulp::Arch::new().dispatch(Products { needed, entries, rows, lanes });
}

struct Products<'a> {
    needed: &'a [(usize, usize)],
    entries: &'a mut [Plane],
    rows: &'a Packed<ROWS>,
    lanes: &'a Packed<LANES>,
}

impl WithSimd for Products<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vectors = LANES / S::F32_LANES;
        for start in (0..self.rows.samples).step_by(RUN) {
            let end = self.rows.samples.min(start + RUN);
            for (plane, &(row, column)) in self.entries.iter_mut().zip(self.needed) {
                let factors = self.rows.function(row)[start * ROWS..end * ROWS].as_chunks::<ROWS>().0;
                let values = S::as_simd_f32s(&self.lanes.function(column)[start * LANES..end * LANES]).0;
                let plane = S::as_mut_simd_f32s(plane.0.as_flattened_mut()).0;
                for first in (0..vectors).step_by(2) {
                    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                    for (factors, values) in factors.iter().zip(values.chunks_exact(vectors)) {
                        let values = [values[first], values[first + 1]];
                        for (sums, &factor) in sums.iter_mut().zip(factors) {
                            let factor = simd.splat_f32s(factor);
                            sums[0] = simd.mul_add_e_f32s(factor, values[0], sums[0]);
                            sums[1] = simd.mul_add_e_f32s(factor, values[1], sums[1]);
                        }
                    }
                    for (row, sums) in sums.iter().enumerate() {
                        for (entry, &sum) in plane[row * vectors + first..].iter_mut().zip(sums) {
                            *entry = if start == 0 { sum } else { simd.add_f32s(*entry, sum) };
                        }
                    }
                }
            }
        }
    }
}
