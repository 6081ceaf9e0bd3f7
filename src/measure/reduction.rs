//! From a cross-product to one number, where larger means more dependent.

use super::basis::Basis;
use super::cross::Shape;
use crate::numeric::chi_square::ChiSquare;
use crate::numeric::spectral::Block;
use crate::numeric::vector::Quad;
use std::cmp::Ordering;
use std::sync::Arc;

/// Values this close, as a share of the terms summed, are equal.
const TIE_TOLERANCE: f64 = 1e-11;

/// Every reduction looks at the sums of squares of some top left blocks, or is bounded by one.
#[derive(Clone, Debug)]
pub(crate) struct Reduction {
    /// The blocks' (rows, columns), in increasing order.
    pub blocks: Vec<(usize, usize)>,
    pub shape: Shape,
    /// Values that differ by no more than this are tied.
    pub tolerance: f64,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    SumOfSquares,
    LargestSquare,
    BestScore { freedom: f64, scores: Vec<Score> },
}

#[derive(Clone, Debug)]
struct Score {
    tail: Arc<ChiSquare>,
    penalty: f64,
}

/// A level, prepared so that cross-products can be compared with it cheaply.
pub(crate) struct Bar {
    level: f64,
    /// For each block, the sums of squares that tie with the level and that pass it.
    sums: Vec<(f64, f64)>,
}

impl Reduction {
    fn new(blocks: Vec<(usize, usize)>, rule: Rule, tolerance: f64) -> Self {
        Self { shape: Shape::covering(&blocks), blocks, tolerance, rule }
    }

    pub fn sum_of_squares(x: &Basis, y: &Basis) -> Self {
        let most = (x.moments[1] * y.moments[1]).sqrt();
        Self::new(vec![(x.rank(), y.rank())], Rule::SumOfSquares, TIE_TOLERANCE * most)
    }

    /// The largest squared singular value, of orthonormal bases.
    pub fn largest_square(x: &Basis, y: &Basis) -> Self {
        let rule = if x.rank().min(y.rank()) == 1 { Rule::SumOfSquares } else { Rule::LargestSquare };
        Self::new(vec![(x.rank(), y.rank())], rule, TIE_TOLERANCE)
    }

    /// The best χ² surprise, less its penalty, among these blocks of orthonormal bases.
    pub fn best_score(mut blocks: Vec<((usize, usize), f64)>, freedom: usize) -> Self {
        blocks.sort_by_key(|block| block.0);
        let score = |&((rows, columns), penalty)| Score { tail: ChiSquare::with_freedom(rows * columns), penalty };
        let rule = Rule::BestScore { freedom: freedom as f64, scores: blocks.iter().map(score).collect() };
        Self::new(blocks.iter().map(|block| block.0).collect(), rule, TIE_TOLERANCE * freedom as f64)
    }

    /// The same reduction, for the transposed cross-product.
    pub fn transposed(&self) -> Self {
        let blocks = self.blocks.iter().map(|&(rows, columns)| (columns, rows));
        match &self.rule {
            Rule::BestScore { freedom, scores } => {
                Self::best_score(blocks.zip(scores.iter().map(|score| score.penalty)).collect(), *freedom as usize)
            }
            rule => Self::new(blocks.collect(), rule.clone(), self.tolerance),
        }
    }

    pub fn is_sum_of_squares(&self) -> bool {
        matches!(self.rule, Rule::SumOfSquares)
    }

    pub fn has_resolutions(&self) -> bool {
        matches!(self.rule, Rule::BestScore { .. })
    }

    /// Room for [`Self::value`] and [`Self::compare`] to work in.
    pub fn scratch(&self) -> Vec<Quad> {
        vec![Quad::ZERO; self.shape.stride()]
    }

    #[inline(always)]
    pub fn value(&self, cross: &[Quad], scratch: &mut [Quad]) -> f64 {
        self.best(cross, scratch).0
    }

    /// The value, and the block that gave it.
    #[inline(always)]
    pub fn best(&self, cross: &[Quad], scratch: &mut [Quad]) -> (f64, usize) {
        match &self.rule {
            Rule::SumOfSquares => (Quad::dot(cross, cross), 0),
            Rule::LargestSquare => (self.whole(cross).largest_square(), 0),
            Rule::BestScore { freedom, scores } => {
                let mut best = (f64::NEG_INFINITY, 0);
                self.each_block_sum(
                    cross,
                    scratch,
                    #[inline(always)]
                    |block, sum| {
                        let score = scores[block].of(freedom * sum);
                        if score > best.0 {
                            best = (score, block);
                        }
                    },
                );
                best
            }
        }
    }

    /// The value from the blocks' sums of squares, unless it needs the entries themselves.
    #[inline(always)]
    pub fn value_of_sums(&self, sum: impl Fn(usize) -> f64) -> Option<f64> {
        match &self.rule {
            Rule::SumOfSquares => Some(sum(0)),
            Rule::LargestSquare => None,
            Rule::BestScore { freedom, scores } => {
                scores.iter().enumerate().map(|(block, score)| score.of(freedom * sum(block))).reduce(f64::max)
            }
        }
    }

    /// For each block, a sum of squares. To have `value`, some block must reach its own.
    pub fn least_sums(&self, value: f64) -> Vec<f64> {
        match &self.rule {
            Rule::BestScore { freedom, scores } => {
                scores.iter().map(|score| score.tail.sum_for(value + score.penalty) / freedom).collect()
            }
            _ => vec![value],
        }
    }

    /// How far `value` can move when the cross-product moves by `error` in norm.
    #[inline(always)]
    pub fn uncertainty(&self, value: f64, error: f64) -> f64 {
        match &self.rule {
            // A χ² surprise h rises with the root of its sum no faster than 2√(h + 1); penalties are under 3.
            Rule::BestScore { freedom, .. } => 2.0 * error * (freedom * (value + 4.0)).sqrt(),
            _ => error * (2.0 * value.sqrt() + error),
        }
    }

    pub fn bar(&self, level: f64) -> Bar {
        let sums = self.least_sums(level - self.tolerance).into_iter().zip(self.least_sums(level + self.tolerance));
        Bar { level, sums: sums.collect() }
    }

    /// Whether the value is below the bar, tied with it, or above it.
    #[inline(always)]
    pub fn compare(&self, cross: &[Quad], bar: &Bar, scratch: &mut [Quad]) -> Ordering {
        if self.has_resolutions() {
            let (mut ties, mut passes) = (false, false);
            self.each_block_sum(
                cross,
                scratch,
                #[inline(always)]
                |block, sum| {
                    ties |= sum >= bar.sums[block].0;
                    passes |= sum > bar.sums[block].1;
                },
            );
            return (u8::from(ties) + u8::from(passes)).cmp(&1);
        }
        let by_sum = self.compare_value(Quad::dot(cross, cross), bar);
        if by_sum.is_lt() || self.is_sum_of_squares() {
            return by_sum;
        }
        let whole = self.whole(cross);
        match whole.clearly_beside(bar.level, self.tolerance / bar.level) {
            Some(side) => side,
            None => self.compare_value(whole.largest_square(), bar),
        }
    }

    #[inline(always)]
    pub fn compare_value(&self, value: f64, bar: &Bar) -> Ordering {
        (u8::from(value >= bar.level - self.tolerance) + u8::from(value > bar.level + self.tolerance)).cmp(&1)
    }

    /// The largest squared singular value of one block.
    pub fn largest_square_in(&self, cross: &[Quad], block: usize) -> f64 {
        let ((rows, columns), stride) = (self.blocks[block], self.shape.stride());
        let mut entries = cross[..rows * stride].to_vec();
        for row in entries.chunks_mut(stride) {
            Quad::flat_mut(row)[columns..].fill(0.0);
        }
        crate::numeric::vector::vectorized(
            #[inline(always)]
            || Block { entries: &entries, rows, columns, stride }.largest_square(),
        )
    }

    #[inline(always)]
    fn whole<'a>(&self, entries: &'a [Quad]) -> Block<'a> {
        let (rows, columns) = self.blocks[0];
        Block { entries, rows, columns, stride: self.shape.stride() }
    }

    /// Walks down the rows, keeping each column's sum of squares so far.
    #[inline(always)]
    fn each_block_sum(&self, cross: &[Quad], columns_so_far: &mut [Quad], mut visit: impl FnMut(usize, f64)) {
        let stride = self.shape.stride();
        columns_so_far.fill(Quad::ZERO);
        let (mut row, mut column, mut sum) = (0, 0, 0.0);
        for (block, &(rows, columns)) in self.blocks.iter().enumerate() {
            while row < rows {
                let entries = &cross[row * stride..][..self.shape.widths[row]];
                for (total, &entry) in columns_so_far.iter_mut().zip(entries) {
                    *total = total.plus_product(entry, entry);
                }
                (row, column, sum) = (row + 1, 0, 0.0);
            }
            while column < columns {
                if column % 4 == 0 && column + 4 <= columns {
                    sum += columns_so_far[column / 4].sum();
                    column += 4;
                } else {
                    sum += Quad::flat(columns_so_far)[column];
                    column += 1;
                }
            }
            visit(block, sum);
        }
    }
}

impl Score {
    #[inline(always)]
    fn of(&self, sum: f64) -> f64 {
        self.tail.surprise(sum) - self.penalty
    }
}
