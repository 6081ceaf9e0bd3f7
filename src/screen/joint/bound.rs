//! A cheap upper bound on the RDC of eight pairs at once.
//!
//! With slow waves, every feature that survives RDC's rank rule is close to a polynomial of
//! degree 5 in the two copulas. The canonical correlation with all 20 such monomials then bounds
//! RDC, and needs only sums of uᵃvᵇ: products of one table for each feature.

use super::JointScreen;
use super::pair::Target;
use crate::data::{Scale, Ties};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Rows;
use crate::measure::cross::Shape;
use crate::measure::rdc::Activation;
use crate::numeric::spectral::Block;
use crate::numeric::vector::{Quad, vectorized};

pub(super) const LANES: usize = 8;
const DEGREE: usize = 5;
const MONOMIALS: usize = (DEGREE + 1) * (DEGREE + 2) / 2 - 1;
/// Covers the part of the features beyond degree 5.
const SLACK: f64 = 1.02;
/// A smaller pivot, as a share of its diagonal, marks a pair as tied or strongly dependent.
/// Its RDC then has fewer dimensions than usual, and so a lower critical value.
const LEAST_PIVOT: f64 = 5e-4;

type Lanes = [Quad; LANES / 4];

/// Powers of an `x` feature's copula u, alone and times each function of the phenotype.
pub(super) struct RowTable {
    table: Vec<Quad>,
    /// Its sums, which are the products with v⁰.
    sums: Vec<Quad>,
}

/// For each power from 1 up, that power of eight `w` features' copulas v.
pub(super) struct LaneTable(Vec<Vec<Quad>>);

pub(super) struct Bounder<'a> {
    screen: &'a JointScreen,
    /// By sample: 1, then each stratum's normalised indicator, then the phenotype's basis.
    functions: Vec<Vec<f64>>,
    strata: usize,
    /// A row table's columns as (function, power of u), those needed with higher powers of v first.
    columns: Vec<(usize, usize)>,
    /// By function and power of u, the place in `columns`.
    places: Vec<Vec<usize>>,
    /// For each power of v, the shape of its product with a row table.
    shapes: Vec<Shape>,
    monomials: Vec<(usize, usize)>,
    samples: Vec<u32>,
}

impl<'a> Bounder<'a> {
    /// `None` where the bound does not hold, or would save nothing.
    pub fn new(screen: &'a JointScreen, target: &Target) -> Result<Option<Self>> {
        const FASTEST_WAVE: f64 = 0.35;
        const MOST_FUNCTIONS: usize = 40;
        let (rdc, samples, strata) = (&screen.rdc, screen.samples(), target.strata.count());
        let is_slow = |weights: &[f64]| rdc.s.abs() / 3.0 * weights[0].hypot(weights[1]) <= FASTEST_WAVE;
        let holds = matches!(rdc.f, Activation::Sin) && rdc.weights_for(Side::X, 2)?.chunks(3).all(is_slow);
        if !holds || strata + target.basis.rank() > MOST_FUNCTIONS || samples < 2 * (MONOMIALS + strata) {
            return Ok(None);
        }
        let mut functions = vec![vec![1.0; samples]];
        for (stratum, size) in target.strata.sizes(samples).into_iter().enumerate() {
            functions.push(
                (0..samples)
                    .map(|row| f64::from(target.strata.of_row(row) == stratum) / (size as f64).sqrt())
                    .collect(),
            );
        }
        functions
            .extend(target.basis.at(&target.ties.atom_of).col_iter().map(|column| column.iter().copied().collect()));

        let degree = |function: usize| if function == 0 { 2 * DEGREE } else { DEGREE };
        let mut columns: Vec<(usize, usize)> =
            (0..functions.len()).flat_map(|f| (0..=degree(f)).map(move |a| (f, a))).collect();
        columns.sort_by_key(|&(function, a)| std::cmp::Reverse(degree(function) - a));
        let mut places = vec![vec![0; 2 * DEGREE + 1]; functions.len()];
        columns.iter().enumerate().for_each(|(place, &(function, a))| places[function][a] = place);
        let shape =
            |b: usize| Shape::covering(&[(columns.iter().filter(|&&(f, a)| a + b <= degree(f)).count(), LANES)]);
        let shapes = (0..=2 * DEGREE).map(shape).collect();
        let monomials = (1..=DEGREE).flat_map(|total| (0..=total).map(move |a| (a, total - a))).collect();
        Ok(Some(Self {
            screen,
            functions,
            strata,
            columns,
            places,
            shapes,
            monomials,
            samples: (0..samples as u32).collect(),
        }))
    }

    /// The copula on (−1, 1). A missing value is NaN, which spreads to the bounds of its pairs.
    fn copula(&self, side: Side, feature: u32) -> Result<Vec<f64>> {
        let Ties { support, atom_of } =
            Ties::new(&self.screen.values(side, feature).into(), &self.screen.strata, Scale::Copula)?;
        Ok(atom_of
            .iter()
            .map(|&atom| support.coordinates[0].get(atom as usize).map_or(f64::NAN, |u| 2.0 * u - 1.0))
            .collect())
    }

    pub fn row_table(&self, x: u32) -> Result<RowTable> {
        let quads = self.columns.len().div_ceil(4);
        let (mut table, mut sums) = (vec![Quad::ZERO; quads * self.samples.len()], self.shapes[0].zeros());
        for (sample, (row, u)) in table.chunks_mut(quads).zip(self.copula(Side::X, x)?).enumerate() {
            let mut powers = [1.0; 2 * DEGREE + 1];
            (1..powers.len()).for_each(|a| powers[a] = powers[a - 1] * u);
            for (entry, &(function, a)) in Quad::flat_mut(row).iter_mut().zip(&self.columns) {
                *entry = self.functions[function][sample] * powers[a];
            }
        }
        let ones = [Quad([1.0; 4]); LANES / 4];
        let ones = Rows { table: &ones, quads: LANES / 4 };
        self.shapes[0].accumulate(
            Rows { table: &table, quads },
            &self.samples,
            ones,
            &vec![0; self.samples.len()],
            &mut sums,
        );
        Ok(RowTable { table, sums })
    }

    pub fn lane_table(&self, w: &[u32]) -> Result<LaneTable> {
        let mut powers = vec![vec![Quad::ZERO; self.samples.len() * LANES / 4]; 2 * DEGREE];
        for (lane, &feature) in w.iter().enumerate() {
            for (sample, v) in self.copula(Side::Y, feature)?.into_iter().enumerate() {
                powers.iter_mut().fold(v, |value, power| {
                    Quad::flat_mut(power)[sample * LANES + lane] = value;
                    value * v
                });
            }
        }
        Ok(LaneTable(powers))
    }

    /// For each lane, a bound on the squared RDC, or `None` if its pair is unusual.
    pub fn bounds(&self, rows: &RowTable, lanes: &LaneTable) -> [Option<f64>; LANES] {
        let left = Rows { table: &rows.table, quads: self.columns.len().div_ceil(4) };
        let product = |(shape, table): (&Shape, &Vec<Quad>)| {
            let mut sums = shape.zeros();
            shape.accumulate(left, &self.samples, Rows { table, quads: LANES / 4 }, &self.samples, &mut sums);
            sums
        };
        let products: Vec<Vec<Quad>> = self.shapes[1..].iter().zip(&lanes.0).map(product).collect();
        let by_power: Vec<&[Lanes]> =
            std::iter::once(&rows.sums).chain(&products).map(|sums| sums.as_chunks().0).collect();
        vectorized(
            #[inline(always)]
            || self.canonical_correlations(&by_power),
        )
    }

    /// Cholesky factorisation of the monomials' Gram matrix, bordered by the strata in front,
    /// which centres it, and by the phenotype below, which whitens their cross-product.
    #[inline(always)]
    fn canonical_correlations(&self, sums: &[&[Lanes]]) -> [Option<f64>; LANES] {
        let (strata, rank) = (self.strata, self.functions.len() - 1 - self.strata);
        let sum = |function: usize, (a, b): (usize, usize)| sums[b][self.places[function][a]];
        let width = strata + MONOMIALS;
        let mut factor = vec![[Quad::ZERO; LANES / 4]; (MONOMIALS + rank) * width];
        for (row, &monomial) in factor.chunks_mut(width).zip(&self.monomials) {
            (0..strata).for_each(|stratum| row[stratum] = sum(1 + stratum, monomial));
        }
        let mut is_usual = [true; LANES];
        for (column, &(a, b)) in self.monomials.iter().enumerate() {
            let (known, diagonal) = (strata + column, sum(0, (2 * a, 2 * b)));
            let (own, below) = factor[column * width..].split_at_mut(width);
            let own = &own[..known];
            let mut scale = less_dot(diagonal, own, own);
            for (lane, pivot) in Quad::flat_mut(&mut scale).iter_mut().enumerate() {
                is_usual[lane] &= *pivot > LEAST_PIVOT * Quad::flat(&diagonal)[lane];
                *pivot = 1.0 / pivot.sqrt();
            }
            for (row, index) in below.chunks_exact_mut(width).zip(column + 1..) {
                let entry = match self.monomials.get(index) {
                    Some(&(c, d)) => sum(0, (a + c, b + d)),
                    None => sum(1 + strata + index - MONOMIALS, (a, b)),
                };
                let [first, second] = less_dot(entry, &row[..known], own);
                row[known] = [Quad::ZERO.plus_product(first, scale[0]), Quad::ZERO.plus_product(second, scale[1])];
            }
        }
        let stride = rank.div_ceil(4);
        let (mut entries, mut bounds) = (vec![Quad::ZERO; MONOMIALS * stride], [None; LANES]);
        for lane in (0..LANES).filter(|&lane| is_usual[lane]) {
            for (function, row) in factor[MONOMIALS * width..].chunks_exact(width).enumerate() {
                for (target, entry) in entries.chunks_exact_mut(stride).zip(&row[strata..]) {
                    Quad::flat_mut(target)[function] = Quad::flat(entry)[lane];
                }
            }
            bounds[lane] =
                Some(SLACK * Block { entries: &entries, rows: MONOMIALS, columns: rank, stride }.largest_square());
        }
        bounds
    }
}

/// `start` − Σ aᵢbᵢ, lane by lane.
#[inline(always)]
fn less_dot(start: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = [Quad::ZERO; LANES / 4];
    for (a, b) in a.iter().zip(b) {
        sum = [sum[0].plus_product(a[0], b[0]), sum[1].plus_product(a[1], b[1])];
    }
    [start[0].minus(sum[0]), start[1].minus(sum[1])]
}
