//! P-values from the permutation distribution's cumulant function, at a cost that does not grow with
//! the samples or the signal.
//!
//! A Gaussian cross-product would give each statistic a null that can be tabulated once. Ties and rare
//! values make the true tail far heavier, so the cross-product's χ² is replaced by its deviance under
//! the permutations, along its own direction, before that table is read.

mod limit;
mod profile;
mod tilt;

use super::model::NullModel;
use super::p_value::{PType, PValue, SMALLEST_P};
use crate::error::Result;
use crate::measure::comparison::Comparison;
use crate::measure::reduction::Reduction;
use crate::numeric::matrix::eigen;
use crate::numeric::vector::F64x4;
use faer::MatRef;
use limit::Limit;
pub(crate) use profile::Profile;
use std::f64::consts::LN_2;
use std::ops::RangeInclusive;
use std::sync::Arc;
pub(crate) use tilt::Tilt;

/// −ln p is at most this multiple of the Gaussian limit's, so that a screen can sift by the plain value.
const MOST_GAIN: f64 = 1.5;
/// A deviance this far above the limit's end needs no more digits.
const BEYOND_ANY_P: f64 = 720.0;

/// Bases of up to this many functions need no more samples than any test.
const NARROW: usize = 48;
/// In Bartlett's factor, a shrunken basis counts as this share of its effective rank.
const SHRUNKEN_RANK: f64 = 0.6;

/// The null of a statistic's value, if its cross-product were Gaussian.
pub(crate) struct GaussianLimit {
    table: Arc<Limit>,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// The table is in terms of the value itself,
    BestScore,
    /// of −ln(1 − value) times this multiple (Bartlett's),
    Correlation(f64),
    /// or of the value times the degrees of freedom.
    Norm(f64),
}

impl GaussianLimit {
    pub(super) fn new(comparison: &Comparison, [x, y]: &[Arc<Profile>; 2]) -> Result<Self> {
        let (reduction, freedom) = (&comparison.reduction, comparison.freedom as f64);
        Ok(if reduction.has_resolutions() {
            Self::of_best_score(reduction)
        } else if reduction.is_correlation {
            let kind = Kind::Correlation(bartlett_multiplier(reduction.blocks[0], comparison.freedom));
            Self { table: Limit::of_largest_root(reduction.blocks[0]), kind }
        } else {
            let (x, y) = (x.spectrum()?, y.spectrum()?);
            let weights = x.iter().flat_map(|x| y.iter().map(move |y| x * y));
            Self { table: Limit::of_weighted_squares(weights).into(), kind: Kind::Norm(freedom) }
        })
    }

    /// Of a reduction that has resolutions.
    pub fn of_best_score(reduction: &Reduction) -> Self {
        let corners = reduction.blocks.iter().zip(reduction.scores()).map(|(&block, score)| (block, score.penalty));
        Self { table: Limit::of_best_score(&Vec::from_iter(corners)), kind: Kind::BestScore }
    }

    /// −ln p.
    pub fn height(&self, value: f64) -> f64 {
        self.table.height(match self.kind {
            Kind::BestScore => value,
            Kind::Correlation(multiple) => -multiple * (1.0 - value).max(f64::EPSILON).ln(),
            Kind::Norm(freedom) => freedom * value,
        })
    }

    /// Evenly spaced quantiles.
    pub fn sample(&self, count: usize) -> Vec<f64> {
        (0..count).map(|index| self.value(-((index as f64 + 0.5) / count as f64).ln())).collect()
    }

    /// The value that has this −ln p.
    pub fn value(&self, height: f64) -> f64 {
        let size = self.table.size(height);
        match self.kind {
            Kind::BestScore => size,
            Kind::Correlation(multiple) => -(-size / multiple).exp_m1(),
            Kind::Norm(freedom) => size / freedom,
        }
    }
}

/// The saddlepoint approximation to one pair's null.
#[derive(Clone, Copy)]
pub(crate) struct Saddlepoint<'a> {
    pub(super) model: &'a NullModel,
    pub limit: &'a GaussianLimit,
}

impl Saddlepoint<'_> {
    /// Whether the samples are enough for bases this wide. If not, its p-values are far too large.
    pub fn suits(model: &NullModel) -> bool {
        /// A table of many levels is mostly empty with fewer samples than this for each, outside the largest ties.
        const SAMPLES_PER_LEVEL: usize = 10;
        let (Comparison { x, y, freedom, .. }, margins) = (&model.comparison, model.margins());
        let widest = x.rank().max(y.rank());
        let is_filled = |levels: usize| margins.x.active().min(margins.y.active()) >= SAMPLES_PER_LEVEL * levels;
        (widest <= NARROW || 2.0 * (widest as f64).powf(1.5) <= *freedom as f64)
            && many_levels(model).is_none_or(is_filled)
    }

    /// Whether it suits every pair whose bases have these sizes, whatever their ties.
    pub fn suits_class(model: &NullModel) -> bool {
        Self::suits(model) && many_levels(model).is_none()
    }

    /// Projected bases can reach further than permuted ones, so they get no credit for tails lighter than the limit's.
    fn most_gain(self) -> f64 {
        if self.model.is_projected() { 1.0 } else { MOST_GAIN }
    }

    /// No cross-product with this value gets a smaller p-value.
    pub fn optimistic_p(self, value: f64) -> f64 {
        (-self.most_gain() * self.limit.height(value)).exp()
    }

    /// The p-value whose [critical value](Self::critical_value) about this `share` of unrelated pairs reach.
    pub fn sifted_with(share: f64) -> f64 {
        share.powf(MOST_GAIN)
    }

    /// A value that every p-value of at most `p` reaches.
    pub fn critical_value(self, p: f64) -> f64 {
        if p < 1.0 { self.limit.value(-p.ln() / self.most_gain() * (1.0 - 1e-9)) } else { f64::NEG_INFINITY }
    }

    /// The p-value of a `cross`-product whose plain `value` this is. It is at least `floor`.
    pub fn p_value(self, cross: &[F64x4], value: f64, floor: f64, tilt: &mut Tilt) -> Result<PValue> {
        self.p_value_within(cross, value, floor..=1.0, tilt)
    }

    /// The same, if it is `wanted` at all. One that is too large is only said to be so.
    pub fn p_value_within(
        self,
        cross: &[F64x4],
        value: f64,
        wanted: RangeInclusive<f64>,
        tilt: &mut Tilt,
    ) -> Result<PValue> {
        /// What is not wanted is worked out until its −ln p is this far short.
        const MARGIN: f64 = 1.0;
        let (plain, rarest, floor) = (self.limit.height(value), self.model.rarest_outcome(), *wanted.start());
        let least_height = (-wanted.end().ln() - MARGIN).max(0.0);
        let height = self.height(self.size(cross, value, least_height, tilt)?).min(self.most_gain() * plain);
        // The rarest outcome may have a mirror image with the same value.
        let (p, floor) = ((-height).exp().max(2.0 * rarest).min(1.0), floor.max(SMALLEST_P));
        let error = if p < floor { 0.0 } else { self.error(height, plain) / LN_2 };
        Ok(PValue { p, error, kind: PType::Saddlepoint }.at_least(floor))
    }

    /// −ln p. Functions that live on a few samples seldom move, so a correlation has fewer to choose from.
    fn height(self, size: f64) -> f64 {
        /// A cell that expects this many samples counts half.
        const HALF_ALIVE: f64 = 0.15;
        const LEAST_ALIVE: f64 = 0.5;
        let (Kind::Correlation(_), [x, y]) = (self.limit.kind, &self.model.profiles) else {
            return self.limit.table.height(size);
        };
        let freedom = self.model.comparison.freedom as f64;
        let cells = x.leverages().iter().flat_map(|x| y.leverages().iter().map(move |y| (x, y)));
        let alive: f64 = cells.map(|(x, y)| x.share * y.share / (1.0 + HALF_ALIVE * freedom * x.each * y.each)).sum();
        // Even the emptiest cells each offer a chance of one coincidence.
        let alive = alive.max(LEAST_ALIVE);
        let [rows, columns] = [x, y].map(|side| side.basis.rank() as f64);
        // Both sides shrink alike, until one is down to a single function.
        let between = |rank: f64, other: f64| {
            let rank = (rank * alive.sqrt().min(alive * other).max(alive)).max(1.0);
            [(rank as usize, 1.0 - rank.fract()), (rank.ceil() as usize, rank.fract())]
        };
        let corners = between(rows, columns).map(|a| between(columns, rows).map(|b| ((a.0, b.0), a.1 * b.1)));
        corners
            .as_flattened()
            .iter()
            .map(|&(corner, weight)| weight * Limit::of_largest_root(corner).height(size))
            .sum()
    }

    /// The usual distance of ln p from the permutation p-value of the plain statistic. The terms were
    /// fitted to sampled nulls of real and simulated pairs.
    fn error(self, height: f64, plain: f64) -> f64 {
        let ([x, y], freedom) = (&self.model.profiles, self.model.comparison.freedom as f64);
        let is_wide = x.basis.rank().min(y.basis.rank()) > 1;
        let (tolerated_jump, skew, small_samples) = match self.limit.kind {
            Kind::BestScore => (700.0, 0.9, 0.0),
            Kind::Correlation(_) => (65.0, 1.0, if is_wide { 1.1 } else { 0.0 }),
            Kind::Norm(_) => (700.0, 1.4, 1.1),
        };
        // Where one coincidence of rare values moves the plain statistic far, its null is mostly those.
        let excess = |side: &Profile| (side.leverages()[0].each - side.basis.moments[0] / freedom).max(0.0);
        let jump = height * freedom * excess(x) * excess(y);
        // Against several groups, the deviance and the plain statistic order tables differently, the more so if sparse.
        let has_groups = [x, y].iter().any(|side| coarsest(side) > 1);
        let groups = if has_groups { 0.03 + 0.25 * excess(x).max(excess(y)) } else { 0.0 };
        let share = 0.01 + groups + 0.5 * jump / (jump + tolerated_jump) + small_samples * height / freedom;
        0.08 + height * share.min(0.7) + skew * ((plain + 0.3) / (height + 0.3)).ln().abs() * height.cbrt()
    }

    /// The statistic in the table's terms, with the deviance for its χ².
    fn size(self, cross: &[F64x4], value: f64, least_height: f64, tilt: &mut Tilt) -> Result<f64> {
        let (reduction, [x, y]) = (&self.model.comparison.reduction, &self.model.profiles);
        let (freedom, ceiling) = (self.model.comparison.freedom as f64, self.limit.table.size(BEYOND_ANY_P));
        let entries = MatRef::from_row_major_slice(F64x4::flat(cross), x.basis.rank(), 4 * reduction.shape.stride());
        let corner = |block: usize| entries.submatrix(0, 0, reduction.blocks[block].0, reduction.blocks[block].1);
        match self.limit.kind {
            Kind::BestScore => {
                let mut best = self.limit.table.size(least_height);
                for (place, (block, sum, plain)) in reduction.blocks_by_score(cross).into_iter().enumerate() {
                    // Only the leading resolution may gain on its plain score. So passing over the others is exact,
                    // and a p-value does not depend on what was wanted.
                    let most = if place == 0 && self.most_gain() > 1.0 { f64::INFINITY } else { plain };
                    if most <= best || best >= ceiling {
                        break;
                    }
                    let score = &reduction.scores()[block];
                    let factor = bartlett_multiplier(reduction.blocks[block], self.model.freedom()) / freedom;
                    let wanted = score.chi_square_for(best) / factor..score.chi_square_for(ceiling) / factor;
                    best = best
                        .max(score.of_chi_square(factor * tilt.deviance([x, y], corner(block), sum, wanted)).min(most));
                }
                Ok(best)
            }
            Kind::Correlation(_) => {
                let (whole, shrinkage) =
                    (corner(0), bartlett_multiplier(reduction.blocks[0], self.model.freedom()) / freedom);
                let (sides, whole) =
                    if whole.nrows() < whole.ncols() { ([y, x], whole.transpose()) } else { ([x, y], whole) };
                let (squares, vectors) = eigen((whole.transpose() * whole).as_ref())?;
                let direction = whole * vectors.col(0) * vectors.col(0).transpose();
                Ok(shrinkage
                    * tilt.deviance(sides.map(Arc::as_ref), direction.as_ref(), squares[0], 0.0..ceiling / shrinkage))
            }
            Kind::Norm(_) => {
                // The size for each unit of the χ² that the limit gives this direction.
                let unit = tilt::spread(corner(0), [Some(x.pooled_gram()), Some(y.pooled_gram())]) / value;
                let ranks = [x, y].map(|side| SHRUNKEN_RANK * side.basis.moments[0].powi(2) / side.basis.moments[1]);
                let unit = unit * bartlett(ranks, freedom);
                Ok(if unit > 0.0 { unit * tilt.deviance([x, y], corner(0), value, 0.0..ceiling / unit) } else { 0.0 })
            }
        }
    }
}

/// Bartlett's factor, which brings the deviance of this many functions a side nearer to a χ².
fn bartlett([rows, columns]: [f64; 2], freedom: f64) -> f64 {
    (1.0 - 0.5 * (rows + columns + 1.0) / freedom).max(0.25)
}

/// What turns −ln(1 − r²) of a corner into a χ², in a space of `freedom` dimensions.
pub(super) fn bartlett_multiplier((rows, columns): (usize, usize), freedom: usize) -> f64 {
    freedom as f64 * bartlett([rows as f64, columns as f64], freedom as f64)
}

/// The size of the coarsest scale of a factor or of several columns, if it is large.
fn many_levels(model: &NullModel) -> Option<usize> {
    const FEW: usize = 4;
    model.profiles.iter().map(|side| coarsest(side)).max().filter(|&size| size > FEW)
}

/// The number of functions at the coarsest scale of a factor or of several columns, and otherwise 1.
fn coarsest(side: &Profile) -> usize {
    if side.is_ordered { 1 } else { side.basis.scales.first().copied().unwrap_or(side.basis.rank()) }
}
