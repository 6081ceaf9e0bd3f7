//! A job's rectangle as a matrix product in single precision or in bytes, which sifts its pairs.

use super::embedding::{Feature, Pattern, Ranks};
use super::pair::EmbeddedPair;
use crate::cache::Cache;
use crate::control::chunks;
use crate::data::Atoms;
use crate::error::Result;
use crate::measure::Side;
use crate::measure::reduction::Reduction;
use crate::measure::tile::{LANES, Packed, ROWS, Rounded, Tile};
use crate::numeric::vector::vectorized;
use crate::screen::driver::Member;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// From this many pairs on, a job is worth a matrix product.
pub(super) const FEWEST_PAIRS: u64 = 256;

/// Whether the product is quicker than visiting each pair's non-zero samples.
pub(super) fn beats_sparse_pairs(sides: [&[Member<Feature>]; 2], reduction: &Reduction, samples: usize) -> bool {
    /// Nanoseconds for a sample and quad in a tile, and by itself for a pair, a non-zero sample, and an atom's quad.
    const COSTS: [f64; 4] = [0.05, 2_000.0, 4.0, 0.5];
    let quads = reduction.shape.cost() as f64;
    let cost = |member: &Member<Feature>| {
        let visited = if let Atoms::Sparse(atoms) = &member.feature.atoms { atoms.rows.len() } else { samples };
        COSTS[2] * visited as f64 + COSTS[3] * quads * member.feature.support.atoms() as f64
    };
    let [x, y] = sides.map(|side| side.iter().map(cost).sum::<f64>() / side.len() as f64);
    COSTS[0] * quads * samples as f64 <= COSTS[1] + x.min(y)
}

/// Packed lanes, which every group of the other side meets again: by side, first feature and number.
pub(super) type LaneCache = Cache<(Side, u32, usize), Arc<Operand<LANES>>>;

pub(super) fn lane_cache() -> LaneCache {
    const MEGABYTES: usize = 128;
    Cache::new(MEGABYTES)
}

/// The bases of one side's features.
pub(super) struct Operand<const WIDTH: usize> {
    patterns: Vec<Arc<Pattern>>,
    packed: Vec<Packed<WIDTH>>,
    /// Each of those in bytes, once it was needed.
    rounded: Vec<OnceLock<Rounded<WIDTH>>>,
}

impl<const WIDTH: usize> Operand<WIDTH> {
    fn new(ranks: &Ranks<'_>, members: &[Member<Feature>], side: Side) -> Result<Self> {
        let patterns = ranks.control.map_in_runs(members, LANES, |member| ranks.pattern_of(&member.feature, side))?;
        let packed = ranks.control.map(members.chunks(WIDTH).zip(patterns.chunks(WIDTH)), |(members, patterns)| {
            let variables =
                patterns.iter().zip(members).map(|(own, member)| (&*own.basis, ranks.dense(&member.feature.atoms)));
            Packed::new(patterns[0].basis.rank(), ranks.samples, variables)
        })?;
        Ok(Self { patterns, rounded: packed.iter().map(|_| OnceLock::new()).collect(), packed })
    }

    fn rounded(&self, tile: usize) -> &Rounded<WIDTH> {
        self.rounded[tile].get_or_init(|| Rounded::new(&self.packed[tile]))
    }

    /// With the bytes, and without the patterns that features share.
    fn bytes(&self) -> usize {
        let distinct = self.patterns.chunk_by(|a, b| a.fingerprint == b.fingerprint).skip(1);
        self.packed.iter().map(|packed| packed.bytes() * 5 / 4).chain(distinct.map(|run| run[0].profile.bytes())).sum()
    }
}

/// A pair's row and lane in a product.
pub(super) type Place = (usize, usize);
/// Ranges of packed rows and of packed lanes.
pub(super) type Piece = (Range<usize>, Range<usize>);

/// What a product looks for, and how closely.
#[derive(Clone, Copy)]
pub(super) struct Sieve {
    pub least: f64,
    /// A pair that may reach this value is measured in double precision.
    pub exact_from: f64,
    /// Whether the product is taken in bytes. Every pair that is left is then measured so.
    pub is_in_bytes: bool,
}

pub(super) struct Product<'a> {
    /// The pair of each side's first feature or, in a triangle, of the first two.
    pub first: EmbeddedPair<'a>,
    /// The shorter side, and the longer.
    rows: (&'a [Member<Feature>], Operand<ROWS>),
    lanes: (&'a [Member<Feature>], Arc<Operand<LANES>>),
    /// Whether the rows are the y side.
    is_turned: bool,
    is_triangle: bool,
    reduction: Reduction,
    ranks: &'a Ranks<'a>,
}

impl<'a> Product<'a> {
    /// Of the pairs of `x` and `y`, which are of the class of the `first`.
    pub fn new(
        ranks: &'a Ranks<'a>,
        first: EmbeddedPair<'a>,
        ([x, y], is_triangle): ([&'a [Member<Feature>]; 2], bool),
        cache: &LaneCache,
    ) -> Result<Self> {
        let is_turned = x.len() > y.len();
        let [(rows, row_side), (lanes, lane_side)] =
            if is_turned { [(y, Side::Y), (x, Side::X)] } else { [(x, Side::X), (y, Side::Y)] };
        let (reduction, is_reversed) = (&*first.comparison.reduction, !std::ptr::eq(first.members[0], &x[0]));
        let reduction = if is_turned == is_reversed { reduction.clone() } else { reduction.transposed() };
        let operand = cache.get_or_make((lane_side, lanes[0].index, lanes.len()), || {
            let operand = Operand::new(ranks, lanes, lane_side)?;
            let bytes = operand.bytes();
            Ok((operand.into(), bytes))
        })?;
        let (rows, lanes) = ((rows, Operand::new(ranks, rows, row_side)?), (lanes, operand));
        Ok(Self { first, rows, lanes, is_turned, is_triangle, reduction, ranks })
    }

    pub fn pair(&self, (row, lane): Place) -> Result<EmbeddedPair<'a>> {
        let mut sides =
            [(&self.rows.0[row], &self.rows.1.patterns[row]), (&self.lanes.0[lane], &self.lanes.1.patterns[lane])];
        sides.rotate_left(self.is_turned.into());
        self.ranks.pair_like(&self.first, sides.map(|side| side.0), sides.map(|side| side.1.clone()))
    }

    /// The pair whose members can be arranged in the most ways, and so may have the smallest p-value.
    pub fn freest_pair(&self) -> Result<EmbeddedPair<'a>> {
        let freest = |patterns: &[Arc<Pattern>]| {
            let ways = patterns.iter().map(|pattern| pattern.profile.ties.ln_arrangements()).enumerate();
            ways.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |freest| freest.0)
        };
        self.pair((freest(&self.rows.1.patterns), freest(&self.lanes.1.patterns)))
    }

    /// Pieces small enough that their rows stay in cache.
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        const ROW_BYTES: usize = 1 << 18;
        const LANE_TILES: usize = 8;
        let tiles = (ROW_BYTES / (size_of::<f32>() * ROWS * self.ranks.samples * self.reduction.shape.widths.len()))
            .clamp(4, 8);
        chunks(0..self.rows.1.packed.len(), tiles)
            .flat_map(|rows| chunks(0..self.lanes.1.packed.len(), LANE_TILES).map(move |lanes| (rows.clone(), lanes)))
            .filter(|(rows, lanes)| !self.is_triangle || ROWS * rows.start + 1 < LANES * lanes.end)
    }

    /// Whether bytes rule out so many pairs below `least` that measuring the rest is quicker than single precision.
    pub fn suits_bytes(&self, least: f64) -> bool {
        /// Rounding a tile's operands costs about as much as this many of their products.
        const FEWEST_TILES: usize = 8;
        const TILES_TRIED: usize = 16;
        /// Nanoseconds that bytes save for a sample and quad, and that measuring takes for a pair, a sample, and its quad.
        const COSTS: [f64; 4] = [0.06, 500.0, 1.5, 0.25];
        let tiles = [self.rows.1.packed.len(), self.lanes.1.packed.len()];
        if !Rounded::<ROWS>::is_supported() || tiles[0] < FEWEST_TILES || tiles[1] < 2 {
            return false;
        }
        let mut tile = Tile::new(&self.reduction, self.ranks.samples);
        let (thresholds, mut left) = (tile.thresholds(self.first.model.to_observed_scale(least)), 0);
        for tried in 0..TILES_TRIED {
            let operands =
                (self.rows.1.rounded(tried * tiles[0] / TILES_TRIED), self.lanes.1.rounded(tried % (tiles[1] - 1)));
            tile.each_candidate(operands, [u32::MAX; ROWS], &thresholds, |_| left += 1);
        }
        let (samples, quads) = (self.ranks.samples as f64, self.reduction.shape.cost() as f64);
        f64::from(left) * (COSTS[1] + samples * (COSTS[2] + COSTS[3] * quads))
            <= (TILES_TRIED * ROWS * LANES) as f64 * COSTS[0] * samples * quads
    }

    /// Visits each pair whose value may reach `sieve.least`, with bounds on that value. Returns the number of pairs.
    #[inline(always)]
    pub fn sift(&self, (rows, lanes): Piece, sieve: Sieve, mut visit: impl FnMut(Place, (f64, f64))) -> Result<u64> {
        let (mut tile, model) = (Tile::new(&self.reduction, self.ranks.samples), &self.first.model);
        let (thresholds, mut pairs, mut to_measure) =
            (tile.thresholds(model.to_observed_scale(sieve.least)), 0, Vec::new());
        for (lanes, rows) in lanes.flat_map(|lanes| rows.clone().map(move |rows| (lanes, rows))) {
            let wanted: [u32; ROWS] = std::array::from_fn(|row| self.lanes_wanted(ROWS * rows + row, LANES * lanes));
            if wanted == [0; ROWS] {
                continue;
            }
            self.ranks.control.check()?;
            pairs += u64::from(wanted.iter().map(|lanes| lanes.count_ones()).sum::<u32>());
            let place = |(row, lane)| (ROWS * rows + row, LANES * lanes + lane);
            if sieve.is_in_bytes {
                let operands = (self.rows.1.rounded(rows), self.lanes.1.rounded(lanes));
                tile.each_candidate(operands, wanted, &thresholds, |pair| to_measure.push(place(pair)));
                continue;
            }
            tile.compute(&self.rows.1.packed[rows], &self.lanes.1.packed[lanes]);
            tile.each_reaching(wanted, &thresholds, |row, lane, (low, high)| match model.to_null_scale(high) {
                high if high < sieve.exact_from => visit(place((row, lane)), (model.to_null_scale(low), high)),
                _ => to_measure.push(place((row, lane))),
            });
        }
        for place in to_measure {
            let bounds = self.measure(place)?;
            if bounds.1 >= sieve.least {
                visit(place, bounds);
            }
        }
        Ok(pairs)
    }

    /// Bounds on a pair's value that allow only for the order of its sums.
    fn measure(&self, (row, lane): Place) -> Result<(f64, f64)> {
        const ROUNDING: f64 = 1e-8;
        let [x, y] = [&self.rows.0[row], &self.lanes.0[lane]].map(|member| self.ranks.dense(&member.feature.atoms));
        let (of_x, of_y) = (&self.rows.1.patterns[row].basis, &self.lanes.1.patterns[lane].basis);
        let cross = self.reduction.shape.cross(of_x, of_y, (&x, &y), self.ranks.control)?;
        let value = vectorized(
            #[inline(always)]
            || self.reduction.value(&cross, &mut self.reduction.scratch()),
        );
        let (model, error) = (&self.first.model, self.reduction.uncertainty(value, ROUNDING));
        Ok((model.to_null_scale(value - error), model.to_null_scale(value + error)))
    }

    /// A bit for each lane from `first` on that makes a pair with `row`.
    #[inline(always)]
    fn lanes_wanted(&self, row: usize, first: usize) -> u32 {
        let below = |end: usize| ((1_u64 << end.saturating_sub(first).min(LANES)) - 1) as u32;
        if row < self.rows.0.len() {
            below(self.lanes.0.len()) & !below(if self.is_triangle { row + 1 } else { 0 })
        } else {
            0
        }
    }
}
