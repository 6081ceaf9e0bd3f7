//! The largest squared singular value of a small matrix.
//!
//! Repeated squaring of the Gram matrix needs no branches and keeps full accuracy at repeated
//! singular values, which tied data produce and which defeat root finding.

use super::vector::{F64x4, vectorized};
use faer::{Mat, MatRef, Side};
use std::cmp::Ordering;

/// The top left `rows` × `columns` of a row-major matrix with `stride` quads to a row.
#[derive(Clone, Copy)]
pub(crate) struct Corner<'a> {
    pub entries: &'a [F64x4],
    pub rows: usize,
    pub columns: usize,
    pub stride: usize,
}

/// Enough squarings to tell apart eigenvalues that differ by rounding error.
const MOST_SQUARINGS: usize = 46;

/// Calls `$small` with the Gram matrix of a block whose shorter side is at most 32.
macro_rules! with_gram {
    ($block:expr, |$gram:ident| $small:expr, $large:expr) => {
        with_gram!($block, $gram, $small, $large, [(4, 1), (5, 2), (8, 2), (12, 3), (16, 4), (20, 5), (24, 6), (28, 7), (32, 8)])
    };
    ($block:expr, $gram:ident, $small:expr, $large:expr, [$(($size:literal, $quads:literal)),*]) => {
        match $block.rows.min($block.columns) {
            $(side if side <= $size => vectorized(
                #[inline(always)]
                || {
                    let $gram = Gram::<$size, $quads>::of($block);
                    $small
                },
            ),)*
            _ => $large,
        }
    };
}

impl Corner<'_> {
    /// The largest eigenvalue of CᵀC. Entries of the last quad past `columns` must be zero.
    #[inline(always)]
    pub fn largest_square(self) -> f64 {
        match (self.rows, self.columns) {
            (0, _) | (_, 0) => 0.0,
            (1, _) => F64x4::dot(self.row(0), self.row(0)),
            (2, _) => {
                let (first, second) = (self.row(0), self.row(1));
                larger_root(F64x4::dot(first, first), F64x4::dot(second, second), F64x4::dot(first, second))
            }
            (_, 1 | 2) => {
                let [first, second] = Gram::<2, 1>::of(self).0;
                larger_root(first[0].0[0], second[0].0[1], first[0].0[1])
            }
            _ => self.largest_square_by_squaring(),
        }
    }

    fn largest_square_by_squaring(self) -> f64 {
        with_gram!(self, |gram| gram.largest_eigenvalue(), self.largest_square_by_svd())
    }

    fn largest_square_by_svd(self) -> f64 {
        // Without convergence the Frobenius norm still bounds it.
        self.matrix().singular_values().map_or_else(|_| self.matrix().norm_l2(), |values| values[0]).powi(2)
    }

    /// Whether the largest eigenvalue is below `low`, above `high`, or between them.
    ///
    /// It is below a level exactly if level·I − CᵀC is positive definite, and one elimination
    /// shows that, however close the eigenvalues are.
    #[inline(always)]
    pub fn compare(self, low: f64, high: f64) -> Ordering {
        if self.rows.min(self.columns) <= 2 {
            let value = self.largest_square();
            return ordering(value >= low, value > high);
        }
        with_gram!(self, |gram| gram.compare(low, high), self.compare_by_cholesky(low, high))
    }

    fn compare_by_cholesky(self, low: f64, high: f64) -> Ordering {
        let tall = if self.rows < self.columns { self.matrix().transpose() } else { self.matrix() };
        let gram = tall.transpose() * tall;
        let is_below =
            |level: f64| (Mat::<f64>::identity(gram.nrows(), gram.nrows()) * level - &gram).llt(Side::Lower).is_ok();
        if !is_below(high) {
            Ordering::Greater
        } else if is_below(low) {
            Ordering::Less
        } else {
            Ordering::Equal
        }
    }

    fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice_with_stride(F64x4::flat(self.entries), self.rows, self.columns, 4 * self.stride)
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &[F64x4] {
        &self.entries[index * self.stride..][..self.columns.div_ceil(4)]
    }
}

/// Where a value lies that `reaches` a narrow band, or not, and `passes` it, or not.
#[inline(always)]
pub(crate) fn ordering(reaches: bool, passes: bool) -> Ordering {
    (u8::from(reaches) + u8::from(passes)).cmp(&1)
}

/// The larger eigenvalue of a symmetric 2 × 2 matrix.
#[inline(always)]
fn larger_root(first: f64, second: f64, off_diagonal: f64) -> f64 {
    let half_gap = 0.5 * (first - second);
    0.5 * (first + second) + (half_gap * half_gap + off_diagonal * off_diagonal).sqrt()
}

/// A symmetric matrix of at most `SIZE` rows, padded with zeros.
#[derive(Clone, Copy)]
struct Gram<const SIZE: usize, const QUADS: usize>([[F64x4; QUADS]; SIZE]);

impl<const SIZE: usize, const QUADS: usize> Gram<SIZE, QUADS> {
    const ZERO: Self = Self([[F64x4::ZERO; QUADS]; SIZE]);

    #[inline(always)]
    fn of(block: Corner<'_>) -> Self {
        let mut gram = Self::ZERO;
        if block.columns <= SIZE && block.columns.div_ceil(4) == QUADS {
            for index in 0..block.rows {
                gram.add_outer(&block.entries[index * block.stride..][..QUADS]);
            }
            return gram;
        }
        for column in 0..block.columns {
            let mut values = [F64x4::ZERO; QUADS];
            for index in 0..block.rows {
                F64x4::flat_mut(&mut values)[index] = F64x4::flat(block.row(index))[column];
            }
            gram.add_outer(&values);
        }
        gram
    }

    #[inline(always)]
    fn add_outer(&mut self, vector: &[F64x4]) {
        // A compiler that sees the symmetry computes half the entries, but one at a time.
        let factors = &F64x4::flat(std::hint::black_box(&vector.as_chunks::<QUADS>().0[0]))[..SIZE];
        for (row, &factor) in self.0.iter_mut().zip(factors) {
            for (entry, &value) in row.iter_mut().zip(&vector[..QUADS]) {
                *entry = entry.plus_scaled(factor, value);
            }
        }
    }

    #[inline(always)]
    fn squared(&self) -> Self {
        let mut square = Self::ZERO;
        for row in &self.0 {
            square.add_outer(row);
        }
        square
    }

    #[inline(always)]
    fn scaled(mut self, factor: f64) -> Self {
        for value in F64x4::flat_mut(self.0.as_flattened_mut()) {
            *value *= factor;
        }
        self
    }

    #[inline(always)]
    fn trace(&self) -> f64 {
        let mut trace = 0.0;
        for i in 0..SIZE {
            trace += self.0[i][i / 4].0[i % 4];
        }
        trace
    }

    #[inline(always)]
    fn dot(&self, other: &Self) -> f64 {
        F64x4::dot(self.0.as_flattened(), other.0.as_flattened())
    }

    #[inline(always)]
    fn largest_eigenvalue(&self) -> f64 {
        let trace = self.trace();
        if trace < f64::MIN_POSITIVE {
            return 0.0;
        }
        // With trace 1, the powers tend to the projection on the top eigenvector.
        let mut power = self.scaled(1.0 / trace).squared().squared();
        for _ in 0..MOST_SQUARINGS / 2 {
            let before = power.trace();
            let square = power.squared();
            let purity = square.trace() / (before * before);
            power = square.squared().scaled(1.0 / before.powi(4));
            // The other eigenvectors' share is now (1 − purity)⁴ / 16.
            if purity > 1.0 - 5e-4 {
                break;
            }
        }
        self.dot(&power) / power.trace()
    }

    #[inline(always)]
    fn compare(&self, low: f64, high: f64) -> Ordering {
        // Elimination waits on a division for each row, so a small matrix tries its powers first.
        // For P = (G / high)ᵏ, tr P² / tr P ≤ λᵏ ≤ √tr P².
        if SIZE <= 8 {
            let (mut power, margin) = (self.scaled(1.0 / high), 16.0 * (1.0 - low / high));
            for _ in 0..3 {
                let square = power.dot(&power);
                if square < 1.0 - margin {
                    return Ordering::Less;
                }
                if square > power.trace() * (1.0 + margin) {
                    return Ordering::Greater;
                }
                power = power.squared();
            }
        }
        match self.least_gap(high) {
            None => Ordering::Greater,
            Some(gap) if gap > high - low || self.least_gap(low).is_some() => Ordering::Less,
            Some(_) => Ordering::Equal,
        }
    }

    /// If the largest eigenvalue is below `level`, at least how far. No eigenvalue of I − G / level
    /// is above 1, so none is below its determinant.
    #[inline(always)]
    fn least_gap(&self, level: f64) -> Option<f64> {
        let (mut rows, mut gap, per_level) = (self.0, level, level.recip());
        for step in 0..SIZE {
            let pivot_row = rows[step];
            let pivot = level - F64x4::flat(&pivot_row)[step];
            if pivot <= 0.0 {
                return None;
            }
            gap *= pivot * per_level;
            let per_pivot = pivot.recip();
            for (row, &entry) in rows.iter_mut().zip(F64x4::flat(&pivot_row)).skip(step + 1) {
                for (quad, &other) in row.iter_mut().zip(&pivot_row) {
                    *quad = quad.plus_scaled(entry * per_pivot, other);
                }
            }
        }
        Some(gap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn it_matches_the_svd_in_every_shape() {
        let mut stream = Stream::new(1, 1);
        for (rows, columns) in (1..35_usize).flat_map(|rows| (1..35_usize).map(move |c| (rows, c))) {
            for nearly_repeated in [false, true] {
                let stride = columns.div_ceil(4) + 1;
                let mut entries = vec![F64x4::ZERO; rows * stride];
                for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                    let noise = stream.uniform() - 0.5;
                    let value = if nearly_repeated { f64::from(i == j) + 1e-7 * noise } else { noise };
                    F64x4::flat_mut(&mut entries)[4 * stride * i + j] = value;
                }
                let block = Corner { entries: &entries, rows, columns, stride };
                let exact = block.largest_square_by_svd();
                assert!((block.largest_square() / exact - 1.0).abs() < 1e-13, "{rows} x {columns}");
                let sides = [1.5, 1.0 + 1e-9, 1.0, 1.0 - 1e-9, 0.5]
                    .map(|factor| block.compare(exact * (factor - 1e-11), exact * (factor + 1e-11)) as i8);
                assert_eq!(sides, [-1, -1, 0, 1, 1], "{rows} x {columns}");
            }
        }
    }
}
