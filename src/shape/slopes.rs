//! Spearman's statistic in every interval of y at once.

use super::{Axis, INTERVALS, Lanes};
use crate::data::{MISSING, Ranked};
use crate::numeric::elementary::bennett;
use crate::numeric::vector::vectorized;
use std::array::from_fn;

/// The evidence for a rise in each interval, as a normal score. NaN where nothing varies.
pub(super) struct Slopes(pub Vec<f64>);

/// A stratum's sums in each interval of a fitted value f: of f, of f times the place, of f², and of f times the rank.
#[derive(Default)]
struct FitSums([Lanes; 4]);

impl FitSums {
    #[inline(always)]
    fn add(&mut self, fitted: f64, [is_inside, place, ..]: &[Lanes; 4]) {
        for lane in 0..INTERVALS {
            self.0[0][lane] += fitted * is_inside[lane];
            self.0[1][lane] += fitted * place[lane];
            self.0[2][lane] += fitted * fitted * is_inside[lane];
        }
    }

    /// What a line in f takes from the places' product with the ranks, and from their sum of squares.
    #[inline(always)]
    fn explained(&self, lane: usize, size: f64, places: f64) -> [f64; 2] {
        let [sum, with_places, squares, with_ranks] = self.0.each_ref().map(|own| own[lane]);
        let (scatter, with_places) = (squares - sum * sum / size, with_places - sum * places / size);
        let slope = if scatter > 1e-9 * squares { with_places / scatter } else { 0.0 };
        [slope * (with_ranks - 0.5 * size * sum), slope * with_places]
    }
}

impl Axis {
    /// One pass in order of x ranks it within every interval. Strata add as in van Elteren's test.
    /// If x has `fitted` values that are still in it, its ranks meet only the part of y that they leave.
    pub(super) fn slopes(
        &self,
        Ranked { support, atom_of }: &Ranked,
        inflation: &Lanes,
        fitted: Option<&[f64]>,
    ) -> Slopes {
        let mut ends =
            Vec::from_iter(support.counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count))));
        let mut rows = vec![0; support.samples()];
        for (&atom, row) in atom_of.iter().zip(0_u32..).filter(|own| *own.0 != MISSING) {
            rows[ends[atom as usize] as usize] = row;
            ends[atom as usize] += 1;
        }
        let (mut cumulants, mut rest) = ([[0.0; INTERVALS]; 3], &rows[..]);
        let powers = |row: u32| &self.powers[self.class_of[row as usize] as usize];
        vectorized(
            #[inline(always)]
            || {
                for atoms in support.strata() {
                    let (mut places, [mut products, mut squares, mut cubes]) =
                        ([[0.0; INTERVALS]; 4], [[0.0; INTERVALS]; 3]);
                    let mut fit = FitSums::default();
                    for &count in &support.counts[atoms] {
                        let (tie, [before, sum, ..]) = (rest.split_off(..count as usize).unwrap_or(&[]), places);
                        for &row in tie {
                            let powers = powers(row).as_flattened();
                            places.as_flattened_mut().iter_mut().zip(powers).for_each(|(sum, power)| *sum += power);
                        }
                        let ranks: Lanes = from_fn(|lane| 0.5 * (before[lane] + places[0][lane]));
                        for lane in 0..INTERVALS {
                            let (rank, size) = (ranks[lane], places[0][lane] - before[lane]);
                            products[lane] += rank * (places[1][lane] - sum[lane]);
                            squares[lane] += size * rank * rank;
                            cubes[lane] += size * rank * rank * rank;
                        }
                        if let Some(fitted) = fitted {
                            let earlier = fit.0[0];
                            tie.iter().for_each(|&row| fit.add(fitted[row as usize], powers(row)));
                            for lane in 0..INTERVALS {
                                fit.0[3][lane] += ranks[lane] * (fit.0[0][lane] - earlier[lane]);
                            }
                        }
                    }
                    for lane in (0..INTERVALS).filter(|&lane| places[0][lane] > 1.0) {
                        let size = places[0][lane];
                        let [of_x, skew_of_x] = central(size, [0.5 * size * size, squares[lane], cubes[lane]]);
                        let [of_y, skew_of_y] = central(size, from_fn(|power| places[power + 1][lane]));
                        let [product, scatter] = fit.explained(lane, size, places[1][lane]);
                        let left = 1.0 - scatter / of_y;
                        // What is left of a perfect fit is rounding error.
                        if left > 1e-6 {
                            cumulants[0][lane] +=
                                (products[lane] - 0.5 * size * places[1][lane] - product) / (size + 1.0);
                            cumulants[1][lane] += of_x * of_y * left / ((size - 1.0) * (size + 1.0).powi(2));
                            cumulants[2][lane] +=
                                skew_of_x * skew_of_y * left * left.sqrt() / (size * (size + 1.0).powi(3));
                        }
                    }
                }
            },
        );
        let score = |lane: usize| {
            let (spread, sign) = (cumulants[1][lane].sqrt(), cumulants[0][lane].signum());
            let jump = sign * cumulants[2][lane] / spread.powi(3);
            let height = bennett(0.5 * (cumulants[0][lane] / spread).powi(2) / inflation[lane], jump);
            if spread > 1e-7 { sign * (2.0 * height).sqrt() } else { f64::NAN }
        };
        Slopes((0..self.intervals.len()).map(score).collect())
    }
}

/// Central sums of squares and cubes, from the sums of the first three powers of `size` numbers.
#[inline(always)]
fn central(size: f64, [sum, squares, cubes]: [f64; 3]) -> [f64; 2] {
    let mean = sum / size;
    [squares - mean * sum, cubes - 3.0 * mean * squares + 2.0 * mean * mean * sum]
}
