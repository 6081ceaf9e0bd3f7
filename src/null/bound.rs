//! A bound on the permutation p-value, which saves following the tail of an overwhelming statistic.
//!
//! As a permutation is revealed place by place, the expected cross-product is a martingale. Each
//! step adds (u − ū) ⊗ (v − v̄): x's row less the mean of its later rows, and y's less the mean of
//! those still unplaced. Bennett's inequality holds for its norm (Pinelis 1994, theorem 3.4).

use super::layout::Margins;
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::numeric::vector::F64x4;

/// Whether a permutation provably reaches `value` with a chance below `p`.
pub(crate) fn is_rarer_than(p: f64, value: f64, comparison: &Comparison, margins: &Margins) -> bool {
    let reduction = &comparison.reduction;
    let mut total = 0.0;
    reduction.blocks.iter().zip(reduction.least_sums(value - reduction.tolerance)).all(|(&block, sum)| {
        total += largest_p([&comparison.x, &comparison.y], block, margins, sum);
        total < p
    })
}

/// Bounds the chance that the top left `rows` × `columns` of the cross-product have this `sum` of squares.
fn largest_p([x, y]: [&Basis; 2], (rows, columns): (usize, usize), margins: &Margins, sum: f64) -> f64 {
    let (mut mean_norm, mut variance, mut largest_step) = (0.0, 0.0, 0.0_f64);
    for block in &margins.blocks {
        let (mut x_mean, mut y_mean) = (vec![0.0; rows], vec![0.0; columns]);
        let (x_atoms, y_atoms) = (&margins.x[block.clone()], &margins.y[block.clone()]);
        for (&atom, earlier) in y_atoms.iter().zip(0..) {
            join(&mut y_mean, earlier, row(y, atom));
        }
        let squares = y_atoms.iter().map(|&atom| squared_distance(&y_mean, row(y, atom)));
        let (scatter, farthest) = squares.fold((0.0, 0.0_f64), |(sum, most), square| (sum + square, most.max(square)));
        for (&atom, later) in x_atoms.iter().zip(0..) {
            if later > 0 {
                let square = squared_distance(&x_mean, row(x, atom));
                variance += square * farthest.min(scatter / f64::from(later + 1));
                largest_step = largest_step.max(2.0 * (square * farthest).sqrt());
            }
            join(&mut x_mean, later, row(x, atom));
        }
        let [x_square, y_square] = [x_mean, y_mean].map(|mean| mean.iter().map(|value| value * value).sum::<f64>());
        mean_norm += block.len() as f64 * (x_square * y_square).sqrt();
    }
    let (reach, spread) = ((sum.sqrt() - mean_norm).max(0.0) / largest_step, variance / largest_step.powi(2));
    // NaN, where nothing varies, becomes 1.
    (2.0 * (reach - (reach + spread) * (reach / spread).ln_1p()).exp()).min(1.0)
}

fn row(basis: &Basis, atom: u32) -> &[f64] {
    F64x4::flat(basis.rows().get(atom as usize))
}

/// Adds `row` to a mean of `count` others.
fn join(mean: &mut [f64], count: u32, row: &[f64]) {
    let share = 1.0 / f64::from(count + 1);
    mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * (value - *mean));
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use statrs::function::factorial::ln_binomial;

    /// One function that is −1 on atom 0 and 1 on atom 1.
    fn signs() -> Basis {
        Basis::filled(2, 1, |mut table| {
            (table[(0, 0)], table[(1, 0)]) = (-1.0, 1.0);
            Ok(())
        })
        .unwrap()
    }

    #[test]
    fn it_lies_above_the_hypergeometric_tail() {
        for (x_ones, y_ones) in [(500, 500), (30, 400), (20, 20)] {
            let atoms = |ones: u64| (0..1_000).map(|place| u32::from(place >= 1_000 - ones)).collect();
            let margins = Margins { x: atoms(x_ones), y: atoms(y_ones), blocks: std::iter::once(0..1_000).collect() };
            let sum = |both: u64| (1_000.0 - 2.0 * (x_ones + y_ones - 2 * both) as f64).powi(2);
            let ln_ways = |both| ln_binomial(y_ones, both) + ln_binomial(1_000 - y_ones, x_ones - both);
            let chance = |both| (ln_ways(both) - ln_binomial(1_000, x_ones)).exp();
            let bound = |both| largest_p([&signs(), &signs()], (1, 1), &margins, sum(both));
            for both in 0..=x_ones {
                let exact: f64 = (0..=x_ones).filter(|&other| sum(other) >= sum(both)).map(chance).sum();
                assert!(bound(both) >= exact.min(0.999), "{x_ones} {y_ones} {both}");
            }
            assert!(x_ones < 500 || bound(x_ones) < 1e-30);
        }
    }

    #[test]
    fn it_lies_above_the_binomial_tail() {
        // With blocks of two, the cross-product is twice a sum of random signs.
        let atoms: Vec<u32> = (0..240).map(|place| place % 2).collect();
        let margins = Margins { x: atoms.clone(), y: atoms, blocks: crate::control::chunks(0..240, 2).collect() };
        let bound =
            |flipped: u64| largest_p([&signs(), &signs()], (1, 1), &margins, (240.0 - 4.0 * flipped as f64).powi(2));
        let mut tail = 0.0;
        for flipped in 0..60 {
            tail += 2.0 * ln_binomial(120, flipped).exp() / 2_f64.powi(120);
            assert!(bound(flipped) >= tail);
        }
        assert!(bound(0) < 1e-9);
    }
}
