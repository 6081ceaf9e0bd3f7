//! A statistic's null in the limit where the cross-product is Gaussian, as a table of −ln p.

use crate::control::lock;
use crate::measure::reduction::Penalty;
use crate::numeric::chi_square::ChiSquare;
use crate::numeric::elementary::decay;
use crate::numeric::vector::vectorized;
use crate::random::Stream;
use statrs::function::gamma::ln_gamma;
use std::collections::BTreeMap;
use std::f64::consts::{LN_2, PI};
use std::sync::{Arc, Mutex};

/// Tables reach this −ln p, just past the smallest p-value.
const HIGHEST: f64 = 700.0;
/// What no formula gives is averaged over this many fixed draws, to about 1%.
const DRAWS: usize = 1 << 10;

type Resolution = (usize, usize);

/// An increasing, piecewise linear function from a statistic to its −ln p, which starts at 0.
#[derive(Debug)]
pub(super) struct Limit {
    sizes: Vec<f64>,
    heights: Vec<f64>,
}

impl Limit {
    /// From knots in increasing order. Those that do not rise are left out.
    fn new(start: f64, knots: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (mut sizes, mut heights) = (vec![start], vec![0.0]);
        for (size, height) in knots {
            if size > sizes[sizes.len() - 1] && height > heights[heights.len() - 1] {
                sizes.push(size);
                heights.push(height);
            }
        }
        Self { sizes, heights }
    }

    #[inline]
    pub fn height(&self, size: f64) -> f64 {
        interpolate(&self.sizes, &self.heights, size).max(0.0)
    }

    pub fn size(&self, height: f64) -> f64 {
        interpolate(&self.heights, &self.sizes, height)
    }

    /// The best of several top left corners' −ln χ² tails, each less its penalty.
    pub fn of_best_score(corners: &[(Resolution, Penalty)]) -> Arc<Self> {
        type Key = Vec<(Resolution, [u64; 2])>;
        static KNOWN: Mutex<BTreeMap<Key, Arc<Limit>>> = Mutex::new(BTreeMap::new());
        // The same table serves a pair and its mirror image.
        let [mut own, mut mirrored] = [false, true].map(|is_mirrored| {
            Vec::from_iter(
                corners.iter().map(|&((a, b), penalty)| (if is_mirrored { (b, a) } else { (a, b) }, penalty)),
            )
        });
        [&mut own, &mut mirrored].into_iter().for_each(|side| side.sort_by_key(|&((a, b), _)| (a * b, a)));
        let key = |corners: &[(Resolution, Penalty)]| {
            Vec::from_iter(corners.iter().map(|&(corner, own)| (corner, [own.fixed, own.further].map(f64::to_bits))))
        };
        let corners = if key(&own) <= key(&mirrored) { own } else { mirrored };
        lock(&KNOWN).entry(key(&corners)).or_insert_with(|| Self::union(&corners).into()).clone()
    }

    /// Sums the chances that each corner is the first to reach a score. Given everything else, that holds
    /// on an interval of the corner's own sum of squares, whose chance is known.
    fn union(corners: &[(Resolution, Penalty)]) -> Self {
        let tails = Vec::from_iter(corners.iter().map(|((a, b), _)| ChiSquare::with_freedom(a * b)));
        let (sums, start) =
            (CornerSums::new(corners), -corners.iter().map(|corner| corner.1.fixed).fold(f64::MAX, f64::min));
        let steps = std::iter::successors(Some(0.04), |step| (*step < HIGHEST).then_some(0.1 + 1.35 * step));
        // The table bends where penalties grow.
        let mut scores = Vec::from_iter(
            steps.map(|step| start + step).chain((0..5).map(|step| Penalty::RAMP[0] + 0.25 * f64::from(step))),
        );
        scores.sort_by(f64::total_cmp);
        let needed = |(tail, corner): (&Arc<ChiSquare>, &(Resolution, Penalty))| {
            Vec::from_iter(scores.iter().map(|score| tail.sum_for(corner.1.height(*score))))
        };
        let needed: Vec<Vec<f64>> = tails.iter().zip(corners).map(needed).collect();
        let (mut chances, mut ends) = (vec![0.0; scores.len()], vec![0.0; DRAWS]);
        for (index, &(corner, penalty)) in corners.iter().enumerate() {
            // An earlier corner's sum is its part outside this one, plus a share of this one's.
            let overlap = |&(earlier, _): &(Resolution, Penalty)| {
                let inside = sums.of((corner.0.min(earlier.0), corner.1.min(earlier.1)));
                let outside = Vec::from_iter(sums.of(earlier).iter().zip(inside).map(|(all, inside)| all - inside));
                (outside, Vec::from_iter(sums.of(corner).iter().zip(inside).map(|(own, inside)| own / inside)))
            };
            let overlaps: Vec<(Vec<f64>, Vec<f64>)> = corners[..index].iter().map(overlap).collect();
            for (knot, (chance, score)) in chances.iter_mut().zip(&scores).enumerate() {
                let (least, height) = (needed[index][knot], penalty.height(*score).max(0.0));
                // Sums further out than this have no weight.
                ends.fill(tails[index].sum_for(height + 12.0));
                let missed = vectorized(
                    #[inline(always)]
                    || {
                        for ((outside, multiples), needed) in overlaps.iter().zip(&needed) {
                            for ((end, outside), multiple) in ends.iter_mut().zip(outside).zip(multiples) {
                                let reaches = (needed[knot] - outside) * multiple;
                                *end = if reaches < *end { reaches } else { *end };
                            }
                        }
                        ends.iter_mut().for_each(|end| *end = tails[index].neg_log_sf(end.max(least)));
                        ends.iter_mut().for_each(|end| *end = decay((*end - height).max(0.0)));
                        ends.iter().sum::<f64>()
                    },
                );
                *chance += (score - height).exp() * (1.0 - missed / DRAWS as f64);
            }
        }
        Self::new(start, scores.iter().zip(chances).map(|(&score, chance)| (score, score - chance.ln())))
    }

    /// The largest eigenvalue of CᵀC, for a matrix of standard normals.
    pub fn of_largest_root((rows, columns): Resolution) -> Arc<Self> {
        static KNOWN: Mutex<BTreeMap<Resolution, Arc<Limit>>> = Mutex::new(BTreeMap::new());
        let (few, many) = (rows.min(columns), rows.max(columns));
        lock(&KNOWN).entry((few, many)).or_insert_with(|| Self::largest_root(few, many).into()).clone()
    }

    /// The density at λ is a χ²-like factor times the mean of det(λ − W) where W < λ, with W the Wishart
    /// matrix of one row and one column fewer.
    fn largest_root(few: usize, many: usize) -> Self {
        let (a, b) = (few as f64, many as f64);
        let edge = a.sqrt() + b.sqrt();
        let next = |root: &f64| Some(root + 0.05 + 0.04 * (root - edge).max(0.0));
        let roots = std::iter::successors(Some(if few == 1 { 0.05 } else { (edge - 5.0).max(0.05) }), next);
        let sizes: Vec<f64> = roots.take_while(|root| *root < edge + (2.0 * HIGHEST).sqrt()).map(|r| r * r).collect();
        if few == 1 {
            let tail = ChiSquare::with_freedom(many);
            return Self::new(0.0, sizes.iter().map(|&size| (size, tail.neg_log_sf(size))));
        }
        let constant = 0.5 * (PI.ln() - (a + b - 1.0) * LN_2) - ln_gamma(a / 2.0) - ln_gamma(b / 2.0);
        let smaller = Tridiagonal::wishart(few - 1, many - 1);
        let ln_density = |&size: &f64| {
            constant + 0.5 * ((a + b - 3.0) * size.ln() - size) + smaller.mean_determinant(size).max(1e-300).ln()
        };
        let ln_densities: Vec<f64> = sizes.iter().map(ln_density).collect();
        // From the top down, as multiples of the density, which is exponential between knots.
        let (mut multiple, mut ln_tails) = (2.0, vec![0.0; sizes.len() - 1]);
        for knot in (0..ln_tails.len()).rev() {
            let rise = ln_densities[knot + 1] - ln_densities[knot];
            multiple = multiple * rise.exp() + (sizes[knot + 1] - sizes[knot]) * rise.exp_m1() / rise;
            ln_tails[knot] = ln_densities[knot] + multiple.ln();
        }
        // The draws' error in the total belongs to the body, where the determinants vary most.
        let total = ln_tails.iter().copied().filter(|tail| tail.is_finite()).fold(f64::MIN, f64::max);
        let height = |ln_tail: f64| total * (ln_tail - total).exp() - ln_tail;
        let knots = sizes.iter().zip(ln_tails).map(|(&size, ln_tail)| (size, height(ln_tail)));
        Self::new(0.0, knots.filter(|knot| knot.1.is_finite()))
    }

    /// A sum of squared standard normals with these weights, by Barndorff-Nielsen's r*.
    pub fn of_weighted_squares(weights: impl Iterator<Item = f64> + Clone) -> Self {
        /// Weights below this share of the largest become one χ² with their mean and variance.
        const SMALL: f64 = 0.1;
        let largest = weights.clone().fold(0.0, f64::max);
        let (mut terms, mut sum, mut squares) = (Vec::new(), 0.0, 0.0);
        for weight in weights {
            if weight >= SMALL * largest {
                terms.push((weight, 1.0));
            } else if weight > 0.0 {
                (sum, squares) = (sum + weight, squares + weight * weight);
            }
        }
        terms.extend((squares > 0.0).then(|| (squares / sum, sum * sum / squares)));
        let normal = ChiSquare::with_freedom(1);
        // The size, its −ln p, and a step in t that moves r by a little.
        let at = |t: f64| {
            let [mut value, mut size, mut curvature] = [0.0; 3];
            for &(weight, freedom) in &terms {
                let tilted = weight / (1.0 - 2.0 * weight * t);
                value += 0.5 * freedom * (tilted / weight).ln();
                (size, curvature) = (size + freedom * tilted, curvature + 2.0 * freedom * tilted * tilted);
            }
            let root = (2.0 * (t * size - value)).sqrt().copysign(t);
            let deviate = root + (t * curvature.sqrt() / root).ln() / root;
            let beyond = normal.neg_log_sf(deviate * deviate) + LN_2;
            let height = if deviate > 0.0 { beyond } else { -(-(-beyond).exp()).ln_1p() };
            (t, size, height, (0.25 + 0.05 * root.abs()) / curvature.sqrt())
        };
        let first = 0.1 / (2.0 * terms.iter().map(|term| term.1 * term.0 * term.0).sum::<f64>()).sqrt();
        let below = std::iter::successors(Some(at(-first)), |knot| (knot.2 > 1e-3).then(|| at(knot.0 - 2.0 * knot.3)));
        let next = |t: f64, step: f64| at(t + step.min(0.3 * (0.5 / largest - t)));
        let above = std::iter::successors(Some(at(first)), |knot| (knot.2 < HIGHEST).then(|| next(knot.0, knot.3)));
        Self::new(0.0, Vec::from_iter(below).into_iter().rev().chain(above).map(|knot| (knot.1, knot.2)))
    }
}

/// Linear between the knots, and beyond them.
#[inline]
fn interpolate(from: &[f64], to: &[f64], at: f64) -> f64 {
    let knot = from.partition_point(|&known| known < at).clamp(1, from.len() - 1);
    to[knot - 1] + (at - from[knot - 1]) * (to[knot] - to[knot - 1]) / (from[knot] - from[knot - 1])
}

/// The fixed draws of a χ², one from each of as many equally likely intervals, in an order set by `label`.
fn chi_squares(freedom: usize, label: usize) -> Vec<f64> {
    let tail = ChiSquare::with_freedom(freedom);
    let mut draws = Vec::from_iter((0..DRAWS).map(|draw| tail.sum_for(-((draw as f64 + 0.5) / DRAWS as f64).ln())));
    Stream::new(0, label as u64).shuffle(DRAWS - 1, DRAWS, |a, b| draws.swap(a, b));
    draws
}

/// Draws of a Gaussian matrix's sums of squares, over the corners of a grid.
struct CornerSums(BTreeMap<Resolution, Vec<f64>>);

impl CornerSums {
    fn new(corners: &[(Resolution, Penalty)]) -> Self {
        let edges = |side: fn(Resolution) -> usize| {
            Vec::from_iter(std::collections::BTreeSet::from_iter(
                corners.iter().map(|corner| side(corner.0)).chain([0]),
            ))
        };
        let mut sums = Self(BTreeMap::new());
        for rows in edges(|corner| corner.0).windows(2) {
            let mut strip = vec![0.0; DRAWS];
            for columns in edges(|corner| corner.1).windows(2) {
                if !corners.iter().any(|&((a, b), _)| rows[1] <= a && columns[1] <= b) {
                    break;
                }
                let cell = chi_squares((rows[1] - rows[0]) * (columns[1] - columns[0]), sums.0.len());
                strip.iter_mut().zip(cell).for_each(|(sum, cell)| *sum += cell);
                let mut corner = sums.0.get(&(rows[0], columns[1])).cloned().unwrap_or_else(|| vec![0.0; DRAWS]);
                corner.iter_mut().zip(&strip).for_each(|(sum, strip)| *sum += strip);
                sums.0.insert((rows[1], columns[1]), corner);
            }
        }
        sums
    }

    fn of(&self, corner: Resolution) -> &[f64] {
        &self.0[&corner]
    }
}

/// Draws of a symmetric tridiagonal matrix: for each row, its diagonal and the square of the entry before it.
struct Tridiagonal(Vec<[Vec<f64>; 2]>);

impl Tridiagonal {
    /// With the eigenvalues of a Wishart matrix (Dumitriu and Edelman 2002).
    fn wishart(size: usize, freedom: usize) -> Self {
        let mut previous = vec![0.0; DRAWS];
        let row = |row: usize| {
            let own = chi_squares(freedom - row, 2 * row);
            let before = if row == 0 { vec![0.0; DRAWS] } else { chi_squares(size - row, 2 * row + 1) };
            let diagonal = own.iter().zip(&before).map(|(own, before)| own + before).collect();
            let squares = previous.iter().zip(&before).map(|(previous, before)| previous * before).collect();
            previous = own;
            [diagonal, squares]
        };
        Self((0..size).map(row).collect())
    }

    /// The mean of det(I − W / `size`), with 0 where that matrix is not positive definite.
    fn mean_determinant(&self, size: f64) -> f64 {
        let [mut pivots, mut products] = [[1.0_f64; DRAWS]; 2];
        vectorized(
            #[inline(always)]
            || {
                for [diagonal, squares] in &self.0 {
                    let entries = diagonal.iter().zip(squares);
                    for ((pivot, product), (diagonal, square)) in pivots.iter_mut().zip(&mut products).zip(entries) {
                        let next = size - diagonal - square / *pivot;
                        (*pivot, *product) =
                            if next > 0.0 { (next, *product * next * size.recip()) } else { (1.0, 0.0) };
                    }
                }
            },
        );
        products.iter().sum::<f64>() / DRAWS as f64
    }
}

#[cfg(test)]
mod tests {
    use super::{Limit, Penalty};
    use crate::numeric::chi_square::{ChiSquare, upper_tail};
    use crate::numeric::elementary::normal_quantile;
    use crate::numeric::matrix::eigen;
    use crate::random::Stream;
    use faer::Mat;

    /// Compares the table with `statistic` of many Gaussian matrices.
    fn check(limit: &Limit, (rows, columns): (usize, usize), statistic: impl Fn(&Mat<f64>) -> f64) {
        const DRAWS: usize = 40_000;
        let mut stream = Stream::new(1, 0);
        let mut draw = |_| statistic(&Mat::from_fn(rows, columns, |_, _| normal_quantile(stream.uniform())));
        let heights: Vec<f64> = (0..DRAWS).map(|number| limit.height(draw(number))).collect();
        for p in [0.8_f64, 0.5, 0.05, 0.005] {
            let share = heights.iter().filter(|&&height| height >= -p.ln()).count() as f64 / DRAWS as f64;
            assert!((share / p - 1.0).abs() < 0.04 + 3.5 / (p * DRAWS as f64).sqrt(), "{share} for {p}");
        }
    }

    #[test]
    fn each_table_matches_gaussian_matrices() {
        for shape in [(1, 3), (2, 2), (5, 6)] {
            check(&Limit::of_largest_root(shape), shape, |c| eigen((c * c.transpose()).as_ref()).unwrap().0[0]);
        }
        let corners = [((1, 1), 0.0), ((1, 2), 1.0), ((2, 1), 1.0), ((2, 2), 2.0), ((1, 8), 2.5), ((4, 4), 3.0)];
        let corners = corners.map(|(corner, fixed)| (corner, Penalty { fixed, further: (2.0 * fixed).min(2.0) }));
        let score = |c: &Mat<f64>, &((a, b), penalty): &((usize, usize), Penalty)| {
            penalty.score(ChiSquare::with_freedom(a * b).neg_log_sf(c.submatrix(0, 0, a, b).squared_norm_l2()))
        };
        check(&Limit::union(&corners), (4, 8), |c| corners.iter().map(|own| score(c, own)).fold(f64::MIN, f64::max));
        let weights = (0..12).map(|power| 0.7_f64.powi(power));
        let sum = |c: &Mat<f64>| weights.clone().zip(c.col_as_slice(0)).map(|(weight, z)| weight * z * z).sum();
        check(&Limit::of_weighted_squares(weights.clone()), (12, 1), sum);
    }

    #[test]
    fn the_same_corners_with_other_penalties_have_another_table() {
        for fixed in [0.0_f64, 3.0] {
            let limit = Limit::of_best_score(&[((1, 1), Penalty::fixed(0.0)), ((1, 37), Penalty::fixed(fixed))]);
            // Far out, the two corners seldom pass together.
            assert!((200.0 - limit.height(200.0) - (-fixed).exp().ln_1p()).abs() < 0.02, "{fixed}");
        }
    }

    #[test]
    fn far_tails_match_closed_forms() {
        for size in [30.0_f64, 200.0, 1_200.0] {
            // The largest root of a 2 × 2 matrix, from the joint density of the two.
            let exact = (0.5 * std::f64::consts::PI * size).sqrt() * (1.0 - upper_tail(size, 1.0));
            assert!((Limit::of_largest_root((2, 2)).height(size) - 0.5 * size + exact.ln()).abs() < 0.05, "{size}");
            let equal = Limit::of_weighted_squares([0.5; 6].into_iter());
            assert!((equal.height(0.5 * size) + upper_tail(size, 6.0).ln()).abs() < 0.1, "{size}");
        }
    }
}
