//! Products of tall matrices with few columns, where a general routine would spend most of its time repacking.

use super::vector::{F64x4, vectorized};
use faer::{Mat, MatRef};
use std::array::from_fn;

/// From this many columns on both sides, the general routine is quicker.
const WIDE: usize = 24;
/// The rows of a column that stay in registers.
const RUN: usize = 16;

/// A column of a matrix that is stored by columns.
#[inline(always)]
pub(crate) fn slice<T>(matrix: MatRef<'_, T>, column: usize) -> &[T] {
    matrix.col(column).try_as_col_major().expect("stored by columns").as_slice()
}

macro_rules! inner_products {
    ($(#[$doc:meta])* $name:ident, $real:ty, $lanes:literal) => {
        $(#[$doc])*
        pub(crate) fn $name(a: MatRef<'_, $real>, b: MatRef<'_, $real>) -> Mat<$real> {
            /// `A` by `B` of them. Places beyond the last column repeat it.
            #[inline(always)]
            fn block<const A: usize, const B: usize>([a, b]: [MatRef<'_, $real>; 2], [i, j]: [usize; 2], out: &mut Mat<$real>) {
                let left: [_; A] = from_fn(|k| slice(a, (i + k).min(a.ncols() - 1)).as_chunks::<$lanes>());
                let right: [_; B] = from_fn(|k| slice(b, (j + k).min(b.ncols() - 1)).as_chunks::<$lanes>());
                let (steps, mut sums) = (left[0].0.len(), [[[0.0; $lanes]; A]; B]);
                let (whole_left, whole_right) = (left.map(|own| &own.0[..steps]), right.map(|own| &own.0[..steps]));
                for step in 0..steps {
                    for q in 0..B {
                        for p in 0..A {
                            let (x, y, sum) = (whole_left[p][step], whole_right[q][step], sums[q][p]);
                            sums[q][p] = from_fn(|lane| x[lane].mul_add(y[lane], sum[lane]));
                        }
                    }
                }
                // Without this the compiler vectorises across the sums, not along them.
                let sums = std::hint::black_box(sums);
                for q in 0..B.min(b.ncols() - j) {
                    for p in 0..A.min(a.ncols() - i) {
                        let rest = left[p].1.iter().zip(right[q].1).map(|(x, y)| x * y);
                        out[(i + p, j + q)] = sums[q][p].into_iter().chain(rest).sum();
                    }
                }
            }
            let is_square = a.as_ptr() == b.as_ptr() && a.shape() == b.shape();
            if a.ncols().min(b.ncols()) >= if is_square { 3 * WIDE } else { WIDE } {
                return a.transpose() * b;
            }
            let mut out = Mat::zeros(a.ncols(), b.ncols());
            vectorized(
                #[inline(always)]
                || match b.ncols() {
                    1 => for i in (0..a.ncols()).step_by(6) {
                        block::<6, 1>([a, b], [i, 0], &mut out);
                    },
                    _ => for i in (0..a.ncols()).step_by(2) {
                        for j in (0..b.ncols()).step_by(4).filter(|j| !is_square || j + 4 > i) {
                            block::<2, 4>([a, b], [i, j], &mut out);
                        }
                    },
                },
            );
            for (i, j) in (0..a.ncols()).filter(|_| is_square).flat_map(|i| (0..i).map(move |j| (i, j))) {
                out[(i, j)] = out[(j, i)];
            }
            out
        }
    };
}

inner_products!(
    /// aᵀb.
    inner_products,
    f64,
    4
);
inner_products!(
    /// The same in single precision.
    single_inner_products,
    f32,
    8
);

/// `target += factor · a · weights`.
pub(crate) fn add_combinations(target: &mut Mat<f64>, factor: f64, a: MatRef<'_, f64>, weights: MatRef<'_, f64>) {
    if a.ncols().min(target.ncols()) >= WIDE {
        return faer::linalg::matmul::matmul(target, faer::Accum::Add, a, weights, factor, faer::Par::Seq);
    }
    let mut terms = Vec::with_capacity(a.ncols());
    // Two columns at a time share their loads. A last odd one is paired with itself.
    for first in (0..target.ncols()).step_by(2) {
        let places = [first, (first + 1).min(target.ncols() - 1)];
        let term = |k: usize| (places.map(|place| factor * weights[(k, place)]), slice(a, k));
        terms.clear();
        terms.extend((0..a.ncols()).map(term).filter(|own| own.0 != [0.0; 2]));
        let whole = target.nrows() / RUN * RUN;
        vectorized(
            #[inline(always)]
            || {
                for start in (0..whole).step_by(RUN) {
                    let mut sums =
                        [quads(&target.col_as_slice(first)[start..]), quads(&target.col_as_slice(places[1])[start..])];
                    for &(weights, values) in &terms {
                        let values = quads(&values[start..]);
                        for side in 0..2 {
                            sums[side] = from_fn(|quad| sums[side][quad].plus_scaled(weights[side], values[quad]));
                        }
                    }
                    for side in 0..2 {
                        let run: [f64; RUN] = bytemuck::cast(sums[side]);
                        target.col_as_slice_mut(places[side])[start..][..RUN].copy_from_slice(&run);
                    }
                }
                for (side, place) in (first..=places[1]).enumerate() {
                    let rest = &mut target.col_as_slice_mut(place)[whole..];
                    for (weights, values) in &terms {
                        rest.iter_mut()
                            .zip(&values[whole..])
                            .for_each(|(sum, own)| *sum = weights[side].mul_add(*own, *sum));
                    }
                }
            },
        );
    }
}

/// The first run of these values.
#[inline(always)]
fn quads(values: &[f64]) -> [F64x4; RUN / 4] {
    let quads = values[..RUN].as_chunks::<4>().0;
    [F64x4(quads[0]), F64x4(quads[1]), F64x4(quads[2]), F64x4(quads[3])]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_match_the_general_product_in_every_shape() {
        let table = |rows, columns| Mat::from_fn(rows, columns, |i, j| ((7 * i * i + 3 * j + i * j) % 11) as f64 - 5.0);
        let single = |own: &Mat<f64>| Mat::from_fn(own.nrows(), own.ncols(), |i, j| own[(i, j)] as f32);
        for (rows, left, right) in [(1, 1, 1), (3, 0, 2), (37, 7, 1), (70, 5, 6), (64, 2, 0), (45, 30, 25)] {
            let (a, b) = (table(rows, left), table(rows, right));
            let products = a.transpose() * &b;
            assert_eq!(inner_products(a.as_ref(), b.as_ref()), products);
            assert_eq!(inner_products(a.as_ref(), a.as_ref()), a.transpose() * &a);
            assert_eq!(single_inner_products(single(&a).as_ref(), single(&b).as_ref()), single(&products));
            let mut sum = b.clone();
            add_combinations(&mut sum, -1.0, a.as_ref(), products.as_ref());
            assert_eq!(sum, b - a * products);
        }
    }
}
