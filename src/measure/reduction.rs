//! From a cross-product to one number, where larger means more dependent.

use super::basis::Basis;
use super::cross::Shape;
use crate::numeric::chi_square::ChiSquare;
use crate::numeric::spectral::{Corner, ordering};
use crate::numeric::vector::{F64x4, vectorized};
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
    /// Whether the value is a squared canonical correlation.
    pub is_correlation: bool,
    rule: Rule,
    /// The blocks of each height, if they fit the usual ladder of widths.
    block_rows: Vec<BlockRow>,
}

/// Blocks of one height whose widths are 1, 2, 4, 8 or 16, or as good as that because of zeros.
#[derive(Clone, Debug)]
struct BlockRow {
    rows: usize,
    /// The log₂ of each block's width.
    steps: Vec<u8>,
}

#[derive(Clone, Debug)]
enum Rule {
    SumOfSquares,
    LargestSquare,
    BestScore { freedom: f64, largest_penalty: f64, scores: Vec<Score> },
}

/// −ln of a block's χ² tail, less its penalty.
///
/// The sum of squares is Pillai's trace. As a share B of its maximum it is close to a beta variable,
/// and a multiple of −ln(1 − B) to a χ² (Bartlett). The plain χ² tail of the sum overrates fine
/// resolutions far out, where their null would then swamp the strongest trends.
#[derive(Clone, Debug)]
pub(crate) struct Score {
    tail: Arc<ChiSquare>,
    pub penalty: Penalty,
    /// One over the largest possible sum.
    to_share: f64,
    multiple: f64,
}

/// What a resolution's −ln p loses, for being one of many.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Penalty {
    pub fixed: f64,
    /// It loses this much more on its way through [`Self::RAMP`].
    pub further: f64,
}

impl Penalty {
    /// In terms of −ln p less the fixed part. It starts at about the 5% level, so a single test is not affected there.
    pub const RAMP: [f64; 2] = [3.5, 6.5];

    pub fn fixed(fixed: f64) -> Self {
        Self { fixed, further: 0.0 }
    }

    #[inline(always)]
    pub fn score(self, height: f64) -> f64 {
        let (score, [start, end]) = (height - self.fixed, Self::RAMP);
        score - self.further * ((score - start) * (1.0 / (end - start))).clamp(0.0, 1.0)
    }

    /// Its inverse.
    pub fn height(self, score: f64) -> f64 {
        let [start, end] = Self::RAMP;
        score + self.fixed + self.further * ((score - start) / (end - start - self.further)).clamp(0.0, 1.0)
    }
}

/// A level, prepared so that cross-products can be compared with it cheaply.
pub(crate) struct Threshold {
    level: f64,
    /// For each block, the sums of squares that tie with the level and that pass it.
    sums: Vec<(f64, f64)>,
}

impl Reduction {
    fn new(blocks: Vec<(usize, usize)>, rule: Rule, tolerance: f64) -> Self {
        let widest = blocks.iter().map(|block| block.1).max().unwrap_or(0);
        let fits = widest <= 16 && blocks.iter().all(|block| block.1.is_power_of_two() || block.1 == widest);
        let step = |block: &(usize, usize)| block.1.next_power_of_two().ilog2() as u8;
        let block_row =
            |blocks: &[(usize, usize)]| BlockRow { rows: blocks[0].0, steps: blocks.iter().map(step).collect() };
        let block_rows = blocks.chunk_by(|a, b| a.0 == b.0).filter(|_| fits).map(block_row).collect();
        Self { shape: Shape::covering(&blocks), blocks, tolerance, is_correlation: false, rule, block_rows }
    }

    pub fn sum_of_squares(x: &Basis, y: &Basis) -> Self {
        let most = (x.moments[1] * y.moments[1]).sqrt();
        Self::new(vec![(x.rank(), y.rank())], Rule::SumOfSquares, TIE_TOLERANCE * most)
    }

    /// The squared product of each basis's first function.
    pub fn of_first_functions() -> Self {
        Self::new(vec![(1, 1)], Rule::SumOfSquares, TIE_TOLERANCE)
    }

    /// The largest squared singular value, of orthonormal bases.
    pub fn largest_square(x: &Basis, y: &Basis) -> Self {
        let rule = if x.rank().min(y.rank()) == 1 { Rule::SumOfSquares } else { Rule::LargestSquare };
        Self { is_correlation: true, ..Self::new(vec![(x.rank(), y.rank())], rule, TIE_TOLERANCE) }
    }

    /// The best −ln p by χ², less its penalty, among these blocks of orthonormal bases.
    pub fn best_score(mut blocks: Vec<((usize, usize), Penalty)>, freedom: usize) -> Self {
        blocks.sort_by_key(|block| block.0);
        let score = |&(block, penalty)| Score::new(block, penalty, freedom);
        let largest_penalty = blocks.iter().map(|block| block.1.fixed + block.1.further).fold(0.0, f64::max);
        let rule =
            Rule::BestScore { freedom: freedom as f64, largest_penalty, scores: blocks.iter().map(score).collect() };
        Self::new(blocks.iter().map(|block| block.0).collect(), rule, TIE_TOLERANCE * freedom as f64)
    }

    /// The same reduction, for the transposed cross-product.
    pub fn transposed(&self) -> Self {
        let blocks = self.blocks.iter().map(|&(rows, columns)| (columns, rows));
        match &self.rule {
            Rule::BestScore { freedom, scores, .. } => {
                Self::best_score(blocks.zip(scores.iter().map(|score| score.penalty)).collect(), *freedom as usize)
            }
            rule => Self {
                is_correlation: self.is_correlation,
                ..Self::new(blocks.collect(), rule.clone(), self.tolerance)
            },
        }
    }

    pub fn is_sum_of_squares(&self) -> bool {
        matches!(self.rule, Rule::SumOfSquares)
    }

    pub fn has_resolutions(&self) -> bool {
        matches!(self.rule, Rule::BestScore { .. })
    }

    /// Each block's score, if it has resolutions.
    pub fn scores(&self) -> &[Score] {
        if let Rule::BestScore { scores, .. } = &self.rule { scores } else { &[] }
    }

    /// Each of those blocks with its sum of squares and its score, the best first.
    pub fn blocks_by_score(&self, cross: &[F64x4]) -> Vec<(usize, f64, f64)> {
        let mut blocks = Vec::with_capacity(self.blocks.len());
        vectorized(
            #[inline(always)]
            || {
                self.each_block_sum(cross, &mut self.scratch(), |block, sum| {
                    blocks.push((block, sum, self.scores()[block].of(sum)))
                })
            },
        );
        blocks.sort_by(|a, b| b.2.total_cmp(&a.2));
        blocks
    }

    /// Room for [`Self::value`] and [`Self::compare`] to work in.
    pub fn scratch(&self) -> Vec<F64x4> {
        vec![F64x4::ZERO; self.shape.stride()]
    }

    #[inline(always)]
    pub fn value(&self, cross: &[F64x4], scratch: &mut [F64x4]) -> f64 {
        self.best(cross, scratch).0
    }

    /// The value, and the block that gave it.
    #[inline(always)]
    pub fn best(&self, cross: &[F64x4], scratch: &mut [F64x4]) -> (f64, usize) {
        match &self.rule {
            Rule::SumOfSquares => (F64x4::dot(cross, cross), 0),
            Rule::LargestSquare => (self.whole(cross).largest_square(), 0),
            Rule::BestScore { scores, .. } => {
                let mut best = (f64::NEG_INFINITY, 0);
                self.each_block_sum(
                    cross,
                    scratch,
                    #[inline(always)]
                    |block, sum| {
                        let score = scores[block].of(sum);
                        if score > best.0 {
                            best = (score, block);
                        }
                    },
                );
                best
            }
        }
    }

    /// Whether the blocks' sums of squares only bound the value.
    pub fn needs_entries(&self) -> bool {
        matches!(self.rule, Rule::LargestSquare)
    }

    /// The value from the blocks' sums of squares, or its bound.
    #[inline(always)]
    pub fn value_of_sums(&self, sums: impl Iterator<Item = f64>) -> f64 {
        match &self.rule {
            Rule::BestScore { .. } => self.best_of_sums(sums).0,
            _ => sums.sum(),
        }
    }

    /// The best score from the blocks' sums of squares, and the block that gave it.
    #[inline(always)]
    pub fn best_of_sums(&self, sums: impl Iterator<Item = f64>) -> (f64, usize) {
        let scores = self.scores().iter().zip(sums).map(|(score, sum)| score.of(sum)).zip(0..);
        scores.fold((f64::NEG_INFINITY, 0), |best, own| if own.0 > best.0 { own } else { best })
    }

    /// For each block, a sum of squares. To have `value`, some block must reach its own.
    pub fn least_sums(&self, value: f64) -> Vec<f64> {
        match &self.rule {
            Rule::BestScore { scores, .. } => scores.iter().map(|score| score.least_sum(value)).collect(),
            _ => vec![value],
        }
    }

    /// How far `value` can move when the cross-product moves by `error` in norm.
    #[inline(always)]
    pub fn uncertainty(&self, value: f64, error: f64) -> f64 {
        match &self.rule {
            // −ln p of a χ² is h, and rises with the root of its argument no faster than 2√(h + 1).
            Rule::BestScore { freedom, largest_penalty, .. } => {
                let height = value + largest_penalty + 1.0;
                2.0 * error * (freedom * height).sqrt() * Score::steepening(height / freedom)
            }
            _ => error * (2.0 * value.sqrt() + error),
        }
    }

    pub fn threshold(&self, level: f64) -> Threshold {
        let sums = self.least_sums(level - self.tolerance).into_iter().zip(self.least_sums(level + self.tolerance));
        Threshold { level, sums: sums.collect() }
    }

    /// Whether the value is below the threshold, tied with it, or above it.
    #[inline(always)]
    pub fn compare(&self, cross: &[F64x4], threshold: &Threshold, scratch: &mut [F64x4]) -> Ordering {
        if self.has_resolutions() {
            let (mut ties, mut passes) = (false, false);
            self.each_block_sum(
                cross,
                scratch,
                #[inline(always)]
                |block, sum| {
                    ties |= sum >= threshold.sums[block].0;
                    passes |= sum > threshold.sums[block].1;
                },
            );
            return ordering(ties, passes);
        }
        let by_sum = self.compare_value(F64x4::dot(cross, cross), threshold);
        if by_sum.is_lt() || self.is_sum_of_squares() {
            return by_sum;
        }
        self.whole(cross).compare(threshold.level - self.tolerance, threshold.level + self.tolerance)
    }

    #[inline(always)]
    pub fn compare_value(&self, value: f64, threshold: &Threshold) -> Ordering {
        ordering(value >= threshold.level - self.tolerance, value > threshold.level + self.tolerance)
    }

    /// The largest squared singular value of one block.
    pub fn largest_square_in(&self, cross: &[F64x4], block: usize) -> f64 {
        let ((rows, columns), stride) = (self.blocks[block], self.shape.stride());
        let mut entries = cross[..rows * stride].to_vec();
        for row in entries.chunks_mut(stride) {
            F64x4::flat_mut(row)[columns..].fill(0.0);
        }
        vectorized(
            #[inline(always)]
            || Corner { entries: &entries, rows, columns, stride }.largest_square(),
        )
    }

    #[inline(always)]
    fn whole<'a>(&self, entries: &'a [F64x4]) -> Corner<'a> {
        let (rows, columns) = self.blocks[0];
        Corner { entries, rows, columns, stride: self.shape.stride() }
    }

    /// Walks down the rows, keeping each column's sum of squares so far.
    #[inline(always)]
    fn each_block_sum(&self, cross: &[F64x4], columns_so_far: &mut [F64x4], mut visit: impl FnMut(usize, f64)) {
        if !self.block_rows.is_empty() {
            return self.each_ladder_sum(cross, visit);
        }
        let stride = self.shape.stride();
        columns_so_far.fill(F64x4::ZERO);
        let (mut row, mut column, mut sum) = (0, 0, 0.0);
        for (block, &(rows, columns)) in self.blocks.iter().enumerate() {
            while row < rows {
                let entries = &cross[row * stride..][..self.shape.widths[row]];
                for (total, &entry) in columns_so_far.iter_mut().zip(entries) {
                    *total = total.plus_product(entry, entry);
                }
                (row, column, sum) = (row + 1, 0, 0.0);
            }
            sum += F64x4::flat(columns_so_far)[column..columns].iter().sum::<f64>();
            column = columns;
            visit(block, sum);
        }
    }

    /// The same in registers, where `block_rows` applies.
    #[inline(always)]
    fn each_ladder_sum(&self, cross: &[F64x4], mut visit: impl FnMut(usize, f64)) {
        let (stride, mut row, mut block) = (self.shape.stride(), 0, 0);
        let [mut first, mut second, mut rest] = [F64x4::ZERO; 3];
        for block_row in &self.block_rows {
            for &width in &self.shape.widths[row..block_row.rows] {
                let entries = &cross[row * stride..row * stride + width];
                row += 1;
                first = first.plus_product(entries[0], entries[0]);
                if let [_, entry, others @ ..] = entries {
                    second = second.plus_product(*entry, *entry);
                    for &entry in others {
                        rest = rest.plus_product(entry, entry);
                    }
                }
            }
            let eight = first.sum() + second.sum();
            let sums = [first.0[0], first.0[0] + first.0[1], first.sum(), eight, eight + rest.sum()];
            for &step in &block_row.steps {
                visit(block, sums[step as usize]);
                block += 1;
            }
        }
    }
}

impl Score {
    fn new((rows, columns): (usize, usize), penalty: Penalty, freedom: usize) -> Self {
        let (most, degrees) = (rows.min(columns), rows * columns);
        let total = (most * freedom) as f64;
        let multiple = (total - 0.5 * degrees as f64 - 1.0).max(0.5 * total);
        Self { tail: ChiSquare::with_freedom(degrees), penalty, to_share: 1.0 / most as f64, multiple }
    }

    /// −ln(1 − B) is replaced by its Padé approximant, which is cheap and stays finite at B = 1.
    #[inline(always)]
    fn of(&self, sum: f64) -> f64 {
        let share = sum * self.to_share;
        self.of_chi_square(self.multiple * share * (6.0 - share) / (6.0 - 4.0 * share))
    }

    #[inline(always)]
    pub fn of_chi_square(&self, chi_square: f64) -> f64 {
        self.penalty.score(self.tail.neg_log_sf(chi_square))
    }

    /// Its inverse.
    pub fn chi_square_for(&self, score: f64) -> f64 {
        self.tail.sum_for(self.penalty.height(score))
    }

    /// A bound on how much the approximant steepens the root of the sum, at this −ln p for each sample.
    #[inline(always)]
    fn steepening(height: f64) -> f64 {
        /// Its slope over the root of its value at B = 1: 7 / √2.5, rounded up.
        const AT_MOST: f64 = 4.5;
        const INITIAL_RATE: f64 = 8.0;
        (1.0 + INITIAL_RATE * height).min(AT_MOST)
    }

    /// The inverse of [`Self::of`], as the smaller root of a quadratic.
    fn least_sum(&self, score: f64) -> f64 {
        let logarithm = (self.chi_square_for(score) / self.multiple).min(1e6);
        let half = 3.0 + 2.0 * logarithm;
        6.0 * logarithm / (half + (half * half - 6.0 * logarithm).sqrt()) / self.to_share
    }
}
