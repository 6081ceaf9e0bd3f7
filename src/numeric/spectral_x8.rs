//! The largest squared singular values of eight small matrices at once, in single precision.
//!
//! The method is that of [`spectral`](super::spectral), with one matrix in each vector lane.

use super::vector::vectorized;

/// One entry of each of the eight matrices.
pub(crate) type F32x8 = [f32; 8];

/// The results' relative error.
pub(crate) const ACCURACY: f64 = 8e-6;
/// A power's top eigenvector holds at least this share of its trace once its square has this trace.
const PURE: f32 = 1.0 - 4e-6;
/// Eigenvalues that these many squarings do not tell apart are equal within [`ACCURACY`].
const MOST_SQUARINGS: usize = 24;

/// Room to work on matrices whose shorter side is `size`.
pub(crate) struct Solver {
    size: usize,
    room: Vec<F32x8>,
}

impl Solver {
    pub fn new(size: usize) -> Self {
        Self { size, room: vec![[0.0; 8]; 3 * size * size] }
    }

    /// `matrices` holds one row of `size` entries after another. No lane's result depends on the others.
    pub fn largest_squares(&mut self, matrices: &[F32x8]) -> F32x8 {
        let room = &mut self.room[..];
        vectorized(
            #[inline(always)]
            // Constant sizes let the compiler unroll the usual cases.
            || match self.size {
                2 => solve(2, matrices, room),
                3 => solve(3, matrices, room),
                4 => solve(4, matrices, room),
                5 => solve(5, matrices, room),
                size => solve(size, matrices, room),
            },
        )
    }
}

#[inline(always)]
fn solve(size: usize, matrices: &[F32x8], room: &mut [F32x8]) -> F32x8 {
    let (gram, room) = room[..3 * size * size].split_at_mut(size * size);
    let (mut power, mut square) = room.split_at_mut(size * size);
    gram_into(gram, size, matrices);
    power.copy_from_slice(gram);
    let (mut values, mut is_open) = ([0.0; 8], [true; 8]);
    for _ in 0..MOST_SQUARINGS {
        let mut scales = [f32::MIN_POSITIVE; 8];
        (0..size).for_each(|index| add_product(&mut scales, power[index * (size + 1)], [1.0; 8]));
        scales = scales.map(f32::recip);
        let (mut quotients, mut purities) = ([0.0; 8], [0.0; 8]);
        for (entry, &own) in power.iter_mut().zip(&*gram) {
            (0..8).for_each(|lane| entry[lane] *= scales[lane]);
            add_product(&mut quotients, *entry, own);
            add_product(&mut purities, *entry, *entry);
        }
        for lane in 0..8 {
            values[lane] = if is_open[lane] { quotients[lane] } else { values[lane] };
            is_open[lane] &= (purities[lane] < PURE) & (purities[lane] > 0.0);
        }
        if is_open == [false; 8] {
            break;
        }
        gram_into(square, size, power);
        (power, square) = (square, power);
    }
    values
}

#[inline(always)]
fn gram_into(gram: &mut [F32x8], size: usize, rows: &[F32x8]) {
    for first in 0..size {
        for second in 0..=first {
            let mut sum = [0.0; 8];
            for row in rows.chunks_exact(size) {
                add_product(&mut sum, row[first], row[second]);
            }
            (gram[first * size + second], gram[second * size + first]) = (sum, sum);
        }
    }
}

#[inline(always)]
fn add_product(sum: &mut F32x8, a: F32x8, b: F32x8) {
    for lane in 0..8 {
        sum[lane] = a[lane].mul_add(b[lane], sum[lane]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use faer::Mat;

    #[test]
    fn it_matches_the_svd_in_every_lane() {
        let mut stream = Stream::new(1, 1);
        for (size, rows) in (2..24).flat_map(|size| [size, size + 1, 3 * size].map(|rows| (size, rows))) {
            // From nothing, through repeated and nearly repeated values, to plain noise.
            let mixes =
                [(0.0, 0.0), (1.0, 0.0), (1.0, 1e-6), (1.0, 1e-4), (0.5, 1e-2), (0.3, 0.3), (0.0, 1.0), (0.0, 1e-7)];
            let entry = |at: usize| {
                mixes.map(|(diagonal, noise)| {
                    (diagonal * f64::from(at / size == at % size) + noise * (stream.uniform() - 0.5)) as f32
                })
            };
            let matrices: Vec<F32x8> = (0..rows * size).map(entry).collect();
            for (lane, value) in Solver::new(size).largest_squares(&matrices).into_iter().enumerate() {
                let matrix = Mat::from_fn(rows, size, |row, column| f64::from(matrices[row * size + column][lane]));
                let exact = matrix.singular_values().unwrap()[0].powi(2);
                assert!((f64::from(value) - exact).abs() <= ACCURACY * exact, "{size} {rows} {lane}");
            }
        }
    }
}
