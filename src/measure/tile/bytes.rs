//! Bases rounded to bytes. Their products take a quarter of the time, and are good to a known few per cent.

use super::single::Packed;
use super::{LANES, Plane, ROWS};
use crate::numeric::vector::vectorized;

/// Samples that share a scale, and are summed in 16 bits.
const RUN: usize = 128;
/// A run's norm before rounding. After it the norm is at most 181, so the product of two fits 16 bits.
const NORM: f32 = 175.0;
/// No byte is further from 0. The instruction takes one operand unsigned, so rows have this added, and adds two
/// products, which must fit 16 bits too.
const LARGEST: i8 = 90;

/// The bases of up to `WIDTH` variables. Functions come in turn, each in runs of samples.
pub(crate) struct Rounded<const WIDTH: usize> {
    /// By pair of samples and then variable. A row's two bytes stand twice, to be loaded as 32 bits.
    bytes: Vec<i8>,
    /// For each run and variable, what a step of a byte is worth.
    steps: Vec<[f32; WIDTH]>,
    /// And what cancels the rows' offset in a product with it.
    starts: Vec<[i16; WIDTH]>,
    /// For each number of leading functions, the largest Frobenius norm of a variable's rounding errors.
    errors: Vec<f32>,
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    samples: usize,
}

impl<const WIDTH: usize> Rounded<WIDTH> {
    const BYTES_PER_PAIR: usize = if WIDTH == ROWS { 4 * WIDTH } else { 2 * WIDTH };

    /// Whether this processor multiplies bytes quickly.
    pub fn is_supported() -> bool {
        cfg_select! {
            target_arch = "x86_64" => pulp::x86::V3::is_available(),
            _ => false,
        }
    }

    pub fn new(packed: &Packed<WIDTH>) -> Self {
        let (rank, samples) = packed.shape();
        let bytes = Vec::with_capacity(rank * samples.div_ceil(2) * Self::BYTES_PER_PAIR);
        let mut rounded = Self { bytes, steps: Vec::new(), starts: Vec::new(), errors: vec![0.0], samples };
        let mut squared_errors = [0.0; WIDTH];
        for function in 0..rank {
            for run in packed.function(function).as_chunks::<WIDTH>().0.chunks(RUN) {
                vectorized(
                    #[inline(always)]
                    || rounded.push_run(run, &mut squared_errors),
                );
            }
            rounded.errors.push(squared_errors.into_iter().fold(0.0, f32::max).sqrt());
        }
        rounded
    }

    #[inline(always)]
    fn push_run(&mut self, run: &[[f32; WIDTH]], squared_errors: &mut [f32; WIDTH]) {
        /// Adding this rounds to a whole number, which the lowest bits then hold.
        const ROUNDER: f32 = (3 << 22) as f32;
        let [mut squares, mut largest, mut totals] = [[0.0_f32; WIDTH]; 3];
        for values in run {
            for place in 0..WIDTH {
                let square = values[place] * values[place];
                squares[place] += square;
                largest[place] = if square > largest[place] { square } else { largest[place] };
            }
        }
        let step = |place: usize| (squares[place].sqrt() / NORM).max(largest[place].sqrt() / f32::from(LARGEST));
        let steps: [f32; WIDTH] = std::array::from_fn(|place| step(place).max(1e-15));
        let scales = steps.map(f32::recip);
        for pair in run.chunks(2) {
            let mut bytes = [[0_i8; WIDTH]; 2];
            for (bytes, values) in bytes.iter_mut().zip(pair) {
                for place in 0..WIDTH {
                    let shifted = values[place] * scales[place] + ROUNDER;
                    squared_errors[place] += (values[place] - (shifted - ROUNDER) * steps[place]).powi(2);
                    totals[place] += shifted - ROUNDER;
                    bytes[place] = shifted.to_bits() as i8;
                }
            }
            let pairs: [[i8; 2]; WIDTH] = std::array::from_fn(|place| [bytes[0][place], bytes[1][place]]);
            if WIDTH == ROWS {
                let doubled = pairs.map(|pair| [pair.map(|byte| byte.wrapping_add(LARGEST)); 2]);
                self.bytes.extend_from_slice(doubled.as_flattened().as_flattened());
            } else {
                self.bytes.extend_from_slice(pairs.as_flattened());
            }
        }
        self.starts.push(totals.map(|total| (total as i16).wrapping_mul(-i16::from(LARGEST))));
        self.steps.push(steps);
    }

    /// One function's bytes, steps and starts in one run.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn run(&self, function: usize, run: usize) -> (&[i8], &[f32; WIDTH], &[i16; WIDTH]) {
        let (pairs, at) = (self.samples.div_ceil(2), function * self.samples.div_ceil(RUN) + run);
        let [start, end] =
            [run, run + 1].map(|run| (function * pairs + pairs.min(run * RUN / 2)) * Self::BYTES_PER_PAIR);
        (&self.bytes[start..end], &self.steps[at], &self.starts[at])
    }
}

/// A bound on the norm of the error in a top left block.
///
/// Bases U and V have singular values of at most 1. With errors E and F, the product is off by EᵀV + UᵀF + EᵀF.
pub(super) fn error(block: (usize, usize), rows: &Rounded<ROWS>, lanes: &Rounded<LANES>) -> f32 {
    /// For the single precision of these sums themselves.
    const MARGIN: f32 = 1.01;
    let (of_rows, of_lanes) = (rows.errors[block.0], lanes.errors[block.1]);
    MARGIN * (of_rows + of_lanes + of_rows * of_lanes)
}

/// Sets each of `entries` to the products of the two functions that `needed` names.
#[cfg(target_arch = "x86_64")]
pub(super) fn multiply(needed: &[(usize, usize)], entries: &mut [Plane], rows: &Rounded<ROWS>, lanes: &Rounded<LANES>) {
    use pulp::{cast, f32x8, i8x32, i16x8, i16x16};
    let Some(simd) = pulp::x86::V3::try_new() else { unreachable!("bytes are used only where they are supported") };
    simd.vectorize(
        #[inline(always)]
        || {
            for run in 0..rows.samples.div_ceil(RUN) {
                for (plane, &(row, column)) in entries.iter_mut().zip(needed) {
                    let ((factors, row_steps, _), (values, lane_steps, starts)) =
                        (rows.run(row, run), lanes.run(column, run));
                    let mut sums: [[i16x16; 2]; ROWS] = [cast(*starts); ROWS];
                    let factors = factors.as_chunks::<4>().0.as_chunks::<ROWS>().0;
                    for (factors, &values) in factors.iter().zip(values.as_chunks::<{ 2 * LANES }>().0) {
                        let values: [i8x32; 2] = cast(values);
                        for (sums, &factor) in sums.iter_mut().zip(factors) {
                            let factor = cast(simd.splat_u32x8(cast(factor)));
                            for (sum, &values) in sums.iter_mut().zip(&values) {
                                *sum = simd.wrapping_add_i16x16(
                                    *sum,
                                    simd.multiply_saturating_add_adjacent_i8x32(factor, values),
                                );
                            }
                        }
                    }
                    let lane_steps: [f32x8; 4] = cast(*lane_steps);
                    for ((entries, sums), &row_step) in plane.0.iter_mut().zip(sums).zip(row_steps) {
                        let (sums, before): ([i16x8; 4], [f32x8; 4]) =
                            (cast(sums), cast(if run == 0 { [0.0; LANES] } else { *entries }));
                        let mut after = before;
                        for part in 0..4 {
                            let sum = simd.convert_i32x8_to_f32x8(simd.convert_i16x8_to_i32x8(sums[part]));
                            after[part] = simd.mul_add_f32x8(
                                simd.mul_f32x8(sum, lane_steps[part]),
                                simd.splat_f32x8(row_step),
                                before[part],
                            );
                        }
                        *entries = cast(after);
                    }
                }
            }
        },
    );
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn multiply(_: &[(usize, usize)], _: &mut [Plane], _: &Rounded<ROWS>, _: &Rounded<LANES>) {
    unreachable!("bytes are used only where they are supported")
}
