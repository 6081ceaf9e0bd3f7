//! A cheap upper bound on the RDC of eight pairs at once.
//!
//! With slow waves, every feature that survives RDC's rank rule is close to a polynomial of
//! degree 5 in the two copulas. The canonical correlation with all 20 such monomials then bounds
//! RDC, and needs only sums of uᵃvᵇ: products of one table for each feature.

use crate::data::{Ranked, Scale, Strata};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Rows;
use crate::measure::cross::Shape;
use crate::measure::rdc::{Activation, Rdc};
use crate::numeric::spectral::Corner;
use crate::numeric::vector::{F64x4, vectorized};
use faer::MatRef;

pub(crate) const LANES: usize = 8;
const DEGREE: usize = 5;
const MONOMIALS: usize = (DEGREE + 1) * (DEGREE + 2) / 2 - 1;
/// Covers the part of the features beyond degree 5.
const SLACK: f64 = 1.02;
/// A smaller pivot, as a share of its diagonal, marks a pair as tied or strongly dependent.
/// Its RDC then has fewer dimensions than usual, and so a lower critical value.
const LEAST_PIVOT: f64 = 5e-4;

type Lanes = [F64x4; LANES / 4];

/// Powers of an `x` feature's copula u, alone and times each function of the phenotype.
pub(crate) struct RowTable {
    table: Vec<F64x4>,
    /// Its sums, which are the products with v⁰.
    sums: Vec<F64x4>,
}

/// For each power from 1 up, that power of eight `w` features' copulas v.
pub(crate) struct LaneTable(Vec<Vec<F64x4>>);

pub(crate) struct Bounder<'a> {
    groups: &'a Strata,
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
    /// Against a `phenotype` with this basis, by sample. `None` where the bound does not hold, or would save nothing.
    pub fn new(rdc: &Rdc, groups: &'a Strata, phenotype: MatRef<'_, f64>) -> Result<Option<Self>> {
        const FASTEST_WAVE: f64 = 0.35;
        const MOST_FUNCTIONS: usize = 40;
        let ((samples, rank), strata) = (phenotype.shape(), groups.count());
        let is_slow = |weights: &[f64]| rdc.s.abs() / 3.0 * weights[0].hypot(weights[1]) <= FASTEST_WAVE;
        let holds = matches!(rdc.f, Activation::Sin) && rdc.weights_for(Side::X, 2)?.chunks(3).all(is_slow);
        if !holds || rank == 0 || strata + rank > MOST_FUNCTIONS || samples < 2 * (MONOMIALS + strata) {
            return Ok(None);
        }
        let mut functions = vec![vec![1.0; samples]];
        for rows in groups.members(samples) {
            let mut indicator = vec![0.0; samples];
            rows.iter().for_each(|&row| indicator[row] = (rows.len() as f64).sqrt().recip());
            functions.push(indicator);
        }
        functions.extend(phenotype.col_iter().map(|column| column.iter().copied().collect()));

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
            groups,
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
    pub fn copula(&self, values: &[f64]) -> Result<Vec<f64>> {
        let Ranked { support, atom_of } = Ranked::new(&values.into(), self.groups, Scale::Copula)?;
        Ok(atom_of
            .iter()
            .map(|&atom| support.coordinates[0].get(atom as usize).map_or(f64::NAN, |u| 2.0 * u - 1.0))
            .collect())
    }

    pub fn row_table(&self, copula: &[f64]) -> RowTable {
        let quads = self.columns.len().div_ceil(4);
        let (mut table, mut sums) = (vec![F64x4::ZERO; quads * self.samples.len()], self.shapes[0].zeros());
        for (sample, (row, u)) in table.chunks_mut(quads).zip(copula).enumerate() {
            let mut powers = [1.0; 2 * DEGREE + 1];
            (1..powers.len()).for_each(|a| powers[a] = powers[a - 1] * u);
            for (entry, &(function, a)) in F64x4::flat_mut(row).iter_mut().zip(&self.columns) {
                *entry = self.functions[function][sample] * powers[a];
            }
        }
        let ones = [F64x4([1.0; 4]); LANES / 4];
        let ones = Rows { table: &ones, quads: LANES / 4 };
        self.shapes[0].accumulate(
            Rows { table: &table, quads },
            &self.samples,
            ones,
            &vec![0; self.samples.len()],
            &mut sums,
        );
        RowTable { table, sums }
    }

    pub fn lane_table<'c>(&self, copulas: impl IntoIterator<Item = &'c [f64]>) -> LaneTable {
        let mut powers = vec![vec![F64x4::ZERO; self.samples.len() * LANES / 4]; 2 * DEGREE];
        for (lane, copula) in copulas.into_iter().enumerate() {
            for (sample, &v) in copula.iter().enumerate() {
                powers.iter_mut().fold(v, |value, power| {
                    F64x4::flat_mut(power)[sample * LANES + lane] = value;
                    value * v
                });
            }
        }
        LaneTable(powers)
    }

    /// For each lane, a bound on the squared RDC, or `None` if its pair is unusual.
    pub fn bounds(&self, rows: &RowTable, lanes: &LaneTable) -> [Option<f64>; LANES] {
        let left = Rows { table: &rows.table, quads: self.columns.len().div_ceil(4) };
        let product = |(shape, table): (&Shape, &Vec<F64x4>)| {
            let mut sums = shape.zeros();
            shape.accumulate(left, &self.samples, Rows { table, quads: LANES / 4 }, &self.samples, &mut sums);
            sums
        };
        let products: Vec<Vec<F64x4>> = self.shapes[1..].iter().zip(&lanes.0).map(product).collect();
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
        let mut factor = vec![[F64x4::ZERO; LANES / 4]; (MONOMIALS + rank) * width];
        for (row, &monomial) in factor.chunks_mut(width).zip(&self.monomials) {
            (0..strata).for_each(|stratum| row[stratum] = sum(1 + stratum, monomial));
        }
        let mut is_usual = [true; LANES];
        for (column, &(a, b)) in self.monomials.iter().enumerate() {
            let (known, diagonal) = (strata + column, sum(0, (2 * a, 2 * b)));
            let (own, below) = factor[column * width..].split_at_mut(width);
            let own = &own[..known];
            let mut scale = less_dot(diagonal, own, own);
            for (lane, pivot) in F64x4::flat_mut(&mut scale).iter_mut().enumerate() {
                is_usual[lane] &= *pivot > LEAST_PIVOT * F64x4::flat(&diagonal)[lane];
                *pivot = 1.0 / pivot.sqrt();
            }
            for (row, index) in below.chunks_exact_mut(width).zip(column + 1..) {
                let entry = match self.monomials.get(index) {
                    Some(&(c, d)) => sum(0, (a + c, b + d)),
                    None => sum(1 + strata + index - MONOMIALS, (a, b)),
                };
                let [first, second] = less_dot(entry, &row[..known], own);
                row[known] = [F64x4::ZERO.plus_product(first, scale[0]), F64x4::ZERO.plus_product(second, scale[1])];
            }
        }
        let stride = rank.div_ceil(4);
        let (mut entries, mut bounds) = (vec![F64x4::ZERO; MONOMIALS * stride], [None; LANES]);
        for lane in (0..LANES).filter(|&lane| is_usual[lane]) {
            for (function, row) in factor[MONOMIALS * width..].chunks_exact(width).enumerate() {
                for (target, entry) in entries.chunks_exact_mut(stride).zip(&row[strata..]) {
                    F64x4::flat_mut(target)[function] = F64x4::flat(entry)[lane];
                }
            }
            bounds[lane] =
                Some(SLACK * Corner { entries: &entries, rows: MONOMIALS, columns: rank, stride }.largest_square());
        }
        bounds
    }
}

/// `start` − Σ aᵢbᵢ, lane by lane.
#[inline(always)]
fn less_dot(start: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sum = [F64x4::ZERO; LANES / 4];
    for (a, b) in a.iter().zip(b) {
        sum = [sum[0].plus_product(a[0], b[0]), sum[1].plus_product(a[1], b[1])];
    }
    [start[0].minus(sum[0]), start[1].minus(sum[1])]
}
