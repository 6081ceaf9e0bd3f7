//! How far a linear function of the cross-product lies in its permutation distribution's tail.
//!
//! For a direction Θ, a sample in cell (i, j) of a block's table adds hᵢⱼ = uᵢᵀΘvⱼ. With ρ and σ the
//! block's margins and m its size, the sum's cumulant function is close to
//!
//! K(t) = Σ (m − 1) · min over β of [Σᵢ ρᵢ ln Σⱼ σⱼ exp(t·hᵢⱼ·m / (m − 1) + βⱼ) − Σⱼ σⱼβⱼ].
//!
//! The minimum holds both margins of the tilted table fixed, and Sinkhorn's scaling finds it. Any other
//! β or t gives a smaller deviance, so stopping early errs on the safe side.

use super::profile::{BinnedBlock, Bins, Profile};
use crate::numeric::elementary::decay;
use crate::numeric::vector::{F64x4, add_quads, vectorized};
use faer::{Mat, MatRef};
use std::array::from_fn;
use std::ops::Range;

const MOST_STEPS: usize = 30;
const MOST_SCALINGS: usize = 20;
/// Half the deviance is found to within this, plus this share of it.
const PRECISION: (f64, f64) = (0.004, 2e-4);

/// A sample's distance from its bin's mean, over the root of the hidden share times the largest cell.
const JUMP: f64 = 3.0;

/// Room to work in, which one thread may use for many pairs.
#[derive(Default)]
pub(crate) struct Tilt {
    tables: Vec<Table>,
    /// For each row of each table, how far each cell's h·m / (m − 1) is below the row's largest.
    gaps: Vec<F64x4>,
    /// σⱼ·exp(βⱼ) for each table.
    scales: Vec<F64x4>,
    /// exp(−t·gap) for one table, a number for each of its rows, and one for each column.
    kernel: Vec<F64x4>,
    totals: Vec<f64>,
    columns: Vec<F64x4>,
    /// The sum if each row's samples were all in its largest cell.
    ceiling: f64,
    /// The variance that the bins hide, which is taken as Poisson jumps of this size. As a Gaussian, it
    /// would make one rare sample at the edge of its bin look like many.
    hidden: f64,
    jump: f64,
}

/// A block in which both variables vary.
struct Table {
    rows: BinnedBlock,
    columns: BinnedBlock,
    gaps: Range<usize>,
    scales: Range<usize>,
}

/// K and its first two derivatives.
#[derive(Clone, Copy)]
struct Cumulants([f64; 3]);

impl Tilt {
    /// G = 2·sup (t·`sum` − K(t)) along `direction`. It is only rough outside `wanted`.
    pub(super) fn deviance(
        &mut self,
        [x, y]: [&Profile; 2],
        direction: MatRef<'_, f64>,
        sum: f64,
        wanted: Range<f64>,
    ) -> f64 {
        let bins = [x.bins(direction.nrows()), y.bins(direction.ncols())];
        // The longer side runs along the vectors.
        let (profiles, bins, direction) = if bins[0].count > bins[1].count {
            ([y, x], [bins[1], bins[0]], direction.transpose())
        } else {
            ([x, y], bins, direction)
        };
        vectorized(
            #[inline(always)]
            || {
                let [variance, third] = self.prepare(profiles, bins, direction);
                // Exact for a Poisson variable with these cumulants.
                let bend = sum * third / (variance * variance);
                let start = sum / variance * if bend > 1e-6 { bend.ln_1p() / bend } else { 1.0 };
                let precision = PRECISION.0 + PRECISION.1 * start * sum;
                if start > 0.0 && start.is_finite() {
                    2.0 * self.climb(bins, sum, start, precision, wanted)
                } else {
                    0.0
                }
            },
        )
    }

    /// Tabulates h, and returns the sum's second and third cumulants.
    #[inline(always)]
    fn prepare(&mut self, profiles: [&Profile; 2], [x, y]: [&Bins; 2], direction: MatRef<'_, f64>) -> [f64; 2] {
        self.tables.clear();
        self.gaps.clear();
        self.scales.clear();
        (self.ceiling, self.hidden) = (0.0, 0.0);
        let (mut cumulants, mut highest) = ([0.0; 2], 0.0);
        for (block, (&rows, &columns)) in x.blocks().iter().zip(y.blocks()).enumerate() {
            if rows.bins == 1 || columns.bins == 1 {
                continue;
            }
            let (freedom, quads, shares) = ((rows.samples - 1) as f64, columns.quads(), y.shares(columns));
            let gaps = self.gaps.len()..self.gaps.len() + rows.bins * quads;
            self.gaps.resize(gaps.end, F64x4::ZERO);
            for right in 0..direction.ncols() {
                self.columns.clear();
                self.columns.resize(rows.quads(), F64x4::ZERO);
                for left in 0..direction.nrows() {
                    add_quads(&mut self.columns, direction[(left, right)] * (1.0 + 1.0 / freedom), x.means(rows, left));
                }
                for (row, &factor) in self.gaps[gaps.clone()].chunks_exact_mut(quads).zip(F64x4::flat(&self.columns)) {
                    add_quads(row, factor, y.means(columns, right));
                }
            }
            let mut variance = 0.0;
            for (row, &share) in self.gaps[gaps.clone()].chunks_exact_mut(quads).zip(F64x4::flat(x.shares(rows))) {
                let [mut squares, mut cubes, mut largest] = [F64x4::ZERO; 3];
                for (&value, &share) in row.iter().zip(shares) {
                    let square = value.times(value).times(share);
                    (squares, cubes) = (squares.plus(square), cubes.plus_product(square, value));
                    largest = F64x4(from_fn(|lane| larger(largest.0[lane], value.0[lane])));
                }
                // The padding is 0, which is no larger, because a row's mean is 0.
                let largest = largest.0.into_iter().fold(0.0, larger);
                row.iter_mut().for_each(|value| *value = F64x4([largest; 4]).minus(*value));
                variance += freedom * share * squares.sum();
                cumulants[1] += freedom * share * cubes.sum();
                self.ceiling += freedom * share * largest;
                highest = larger(highest, largest);
            }
            cumulants[0] += variance;
            if rows.is_merged || columns.is_merged {
                self.hidden += (spread(direction, profiles.map(|side| side.gram(block))) / freedom - variance).max(0.0);
            }
            let scales = self.scales.len()..self.scales.len() + quads;
            self.scales.extend(shares);
            self.tables.push(Table { rows, columns, gaps, scales });
        }
        let variance = cumulants[0] + self.hidden;
        // Unless both are mostly tied, the hidden part is a sum over many samples.
        self.jump = JUMP * profiles[0].tied * profiles[1].tied * highest * (self.hidden / variance).sqrt();
        [variance, cumulants[1] + self.hidden * self.jump]
    }

    /// The largest t·`sum` − K(t), by Newton's method on ln K′, which is nearly linear where K is skewed.
    #[inline(always)]
    fn climb(&mut self, bins: [&Bins; 2], sum: f64, mut t: f64, precision: f64, wanted: Range<f64>) -> f64 {
        /// Newton's estimate of what is left to gain is not short by more than this factor.
        const SHORTFALL: f64 = 3.0;
        let (mut best, mut bracket) = (0.0_f64, 0.0..f64::INFINITY);
        for _ in 0..MOST_STEPS {
            let Cumulants([value, slope, curvature]) = self.cumulants(bins, t, precision / self.tables.len() as f64);
            let (height, gain) = (t * sum - value, (sum - slope).powi(2) / (2.0 * curvature));
            best = best.max(height);
            if gain < precision {
                return best.max(height + gain);
            }
            if 2.0 * best > wanted.end || 2.0 * (height + SHORTFALL * gain) < wanted.start {
                break;
            }
            bracket = if slope < sum { t..bracket.end } else { bracket.start..t };
            let next = (t + (sum / slope).ln() * slope / curvature).min(4.0 * t);
            t = if next > bracket.start && next < bracket.end { next } else { 0.5 * (bracket.start + bracket.end) };
        }
        best
    }

    #[inline(always)]
    fn cumulants(&mut self, [x, y]: [&Bins; 2], t: f64, precision: f64) -> Cumulants {
        let Self { tables, gaps, scales, kernel, totals, columns, ceiling, hidden, jump } = self;
        let power = (t * *jump).clamp(1e-5, 300.0);
        let (rise, unit) = (power.exp_m1(), t / power);
        let mut sums = [
            t * *ceiling + *hidden * unit * unit * (rise - power),
            *ceiling + *hidden * unit * rise,
            *hidden * (1.0 + rise),
        ];
        for table in tables.iter() {
            let gaps = &gaps[table.gaps.clone()];
            kernel.resize(kernel.len().max(gaps.len()), F64x4::ZERO);
            for (entry, &gap) in F64x4::flat_mut(kernel).iter_mut().zip(F64x4::flat(gaps)) {
                *entry = decay(t * gap);
            }
            totals.resize(totals.len().max(table.rows.bins), 0.0);
            columns.resize(columns.len().max(table.scales.len()), F64x4::ZERO);
            let mut tilted = Tilted {
                kernel: &kernel[..gaps.len()],
                row_shares: &F64x4::flat(x.shares(table.rows))[..table.rows.bins],
                column_shares: y.shares(table.columns),
                scales: &mut scales[table.scales.clone()],
                totals,
                columns: &mut columns[..table.scales.len()],
            };
            let freedom = (table.rows.samples - 1) as f64;
            tilted.balance(precision / freedom);
            sums.iter_mut().zip(tilted.cumulants(gaps).0).for_each(|(sum, own)| *sum += freedom * own);
        }
        Cumulants(sums)
    }
}

/// A table whose cell (i, j) has the share ρᵢ · kernelᵢⱼ · scaleⱼ / totalᵢ.
struct Tilted<'a> {
    kernel: &'a [F64x4],
    row_shares: &'a [f64],
    column_shares: &'a [F64x4],
    scales: &'a mut [F64x4],
    totals: &'a mut [f64],
    columns: &'a mut [F64x4],
}

impl Tilted<'_> {
    /// Scales the columns until their shares are within a χ² distance of `precision` from the margin.
    #[inline(always)]
    fn balance(&mut self, precision: f64) {
        for scaling in 0..=MOST_SCALINGS {
            self.columns.fill(F64x4::ZERO);
            let rows = self.kernel.chunks_exact(self.scales.len());
            for (row, total) in rows.clone().zip(self.totals.iter_mut()) {
                *total = F64x4::dot(row, self.scales);
            }
            for ((row, share), total) in rows.zip(self.row_shares).zip(self.totals.iter()) {
                add_quads(self.columns, share / total, row);
            }
            let mut distance = F64x4::ZERO;
            for ((&column, &scale), &share) in self.columns.iter().zip(self.scales.iter()).zip(self.column_shares) {
                let excess = column.times(scale).minus(share);
                distance = distance.plus_product(excess, ratio(excess, share));
            }
            if distance.sum() < precision || scaling == MOST_SCALINGS {
                return;
            }
            for ((scale, &column), &share) in self.scales.iter_mut().zip(self.columns.iter()).zip(self.column_shares) {
                *scale = ratio(share, column);
            }
        }
    }

    /// For one degree of freedom, and without the rows' largest cells.
    #[inline(always)]
    fn cumulants(&mut self, gaps: &[F64x4]) -> Cumulants {
        let (quads, [mut value, mut slope, mut curvature]) = (self.scales.len(), [0.0; 3]);
        self.columns.fill(F64x4::ZERO);
        let rows = self.kernel.chunks_exact(quads).zip(gaps.chunks_exact(quads));
        for ((kernel, gaps), (&share, &total)) in rows.zip(self.row_shares.iter().zip(self.totals.iter())) {
            let cells = || kernel.iter().zip(self.scales.iter()).map(|(entry, &scale)| entry.times(scale)).zip(gaps);
            let mean = cells().fold(F64x4::ZERO, |sum, (cell, &gap)| sum.plus_product(cell, gap)).sum() / total;
            let (weight, mut squares) = (F64x4([share / total; 4]), F64x4::ZERO);
            for ((cell, &gap), column) in cells().zip(self.columns.iter_mut()) {
                let residual = gap.minus(F64x4([mean; 4]));
                let weighted = cell.times(weight).times(residual);
                (squares, *column) = (squares.plus_product(weighted, residual), column.plus(weighted));
            }
            (value, slope, curvature) = (value + share * total.ln(), slope - share * mean, curvature + squares.sum());
        }
        let (within_rows, shares) = (curvature, F64x4::flat(self.column_shares));
        for ((&share, &scale), &column) in shares.iter().zip(F64x4::flat(self.scales)).zip(F64x4::flat(self.columns)) {
            if share > 0.0 {
                value -= share * (scale / share).ln();
                // What the columns' means explain is lost to the fixed margin too.
                curvature -= column * column / share;
            }
        }
        Cumulants([value, slope, curvature.max(0.05 * within_rows)])
    }
}

/// tr(ΘᵀAΘB), for the top left corners of two Gram matrices. `None` stands for the identity.
pub(super) fn spread(direction: MatRef<'_, f64>, [left, right]: [Option<&Mat<f64>>; 2]) -> f64 {
    let corner = |gram: &'_ Mat<f64>, size: usize| gram.submatrix(0, 0, size, size).to_owned();
    let left = left.map(|gram| corner(gram, direction.nrows()) * direction);
    let right = right.map(|gram| direction * corner(gram, direction.ncols()));
    let [left, right] = [&left, &right].map(|product| product.as_ref().map_or(direction, Mat::as_ref));
    let mut sum = 0.0;
    faer::zip!(left, right).for_each(|faer::unzip!(left, right)| sum += left * right);
    sum
}

/// Lane by lane, and 0 in the padding.
#[inline(always)]
fn ratio(above: F64x4, below: F64x4) -> F64x4 {
    F64x4(from_fn(|lane| above.0[lane] / (below.0[lane] + f64::MIN_POSITIVE)))
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
