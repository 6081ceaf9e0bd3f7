//! A cheap upper bound on the RDC of a tile of pairs at once.
//!
//! With slow waves, every feature that survives RDC's rank rule is close to a polynomial of
//! degree 5 in the two copulas. The canonical correlation with all 20 such monomials then bounds
//! RDC, and needs only sums of uᵃvᵇ: products of one table for each feature.

use crate::data::{Ranked, Scale, Strata};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::rdc::{Activation, Rdc};
use crate::measure::tile::{LANES, Packed, Plane, ROWS, multiply};
use crate::numeric::spectral_x8::{F32x8, Solver};
use crate::numeric::vector::{F64x4, vectorized};
use bytemuck::Zeroable;
use faer::MatRef;

const DEGREE: usize = 5;
const MONOMIALS: usize = (DEGREE + 1) * (DEGREE + 2) / 2 - 1;
/// Products of two monomials have the powers from 0 to 10.
const POWERS: usize = 2 * DEGREE + 1;
/// Covers the part of the features beyond degree 5, and single precision.
const SLACK: f32 = 1.02;
/// A smaller pivot, as a share of its diagonal, marks a pair as tied or strongly dependent.
/// Its RDC then has fewer dimensions than usual, and so a lower critical value.
const LEAST_PIVOT: f32 = 5e-4;

type Lanes = [f32; LANES];

pub(super) struct Bounder<'a> {
    groups: &'a Strata,
    /// By sample: 1, then each stratum's normalised indicator, then the phenotype's basis.
    functions: Vec<Vec<f64>>,
    strata: usize,
    /// A row table's columns, as (function, power of u).
    columns: Vec<(usize, usize)>,
    /// The sums that are needed, as (column, power of v),
    needed: Vec<(usize, usize)>,
    /// and their places there by function, power of u and power of v.
    places: Vec<[[usize; POWERS]; POWERS]>,
    monomials: Vec<(usize, usize)>,
    samples: Vec<u32>,
}

/// Room for one thread to bound tiles in.
pub(super) struct Room {
    sums: Vec<Plane>,
    factor: Vec<Lanes>,
    gathered: Vec<F32x8>,
    solver: Solver,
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
        let columns = Vec::from_iter((0..functions.len()).flat_map(|f| (0..=degree(f)).map(move |a| (f, a))));
        let (mut needed, mut places) = (Vec::new(), vec![[[0; POWERS]; POWERS]; functions.len()]);
        for (column, &(function, a)) in columns.iter().enumerate() {
            for (b, place) in places[function][a][..=degree(function) - a].iter_mut().enumerate() {
                *place = needed.len();
                needed.push((column, b));
            }
        }
        let monomials = (1..=DEGREE).flat_map(|total| (0..=total).map(move |a| (a, total - a))).collect();
        let samples = (0..samples as u32).collect();
        Ok(Some(Self { groups, functions, strata, columns, needed, places, monomials, samples }))
    }

    /// The copula on (−1, 1). A missing value is NaN, which spreads to the bounds of its pairs.
    pub fn copula(&self, values: &[f64]) -> Result<Vec<f64>> {
        let Ranked { support, atom_of } = Ranked::new(&values.into(), self.groups, Scale::Copula)?;
        Ok(atom_of
            .iter()
            .map(|&atom| support.coordinates[0].get(atom as usize).map_or(f64::NAN, |u| 2.0 * u - 1.0))
            .collect())
    }

    /// Powers of some `x` features' copulas u, times each function.
    pub fn row_table<'c>(&self, copulas: impl Iterator<Item = &'c [f64]>) -> Result<Packed<ROWS>> {
        self.table(&self.columns, copulas)
    }

    /// Powers of some `w` features' copulas v.
    pub fn lane_table<'c>(&self, copulas: impl Iterator<Item = &'c [f64]>) -> Result<Packed<LANES>> {
        self.table(&self.columns[..POWERS], copulas)
    }

    fn table<'c, const WIDTH: usize>(
        &self,
        columns: &[(usize, usize)],
        copulas: impl Iterator<Item = &'c [f64]>,
    ) -> Result<Packed<WIDTH>> {
        let tabulate = |copula: &[f64]| {
            let mut table = Basis::zeroed(copula.len(), columns.len())?;
            for (sample, (row, u)) in table.table_mut().chunks_mut(columns.len().div_ceil(4)).zip(copula).enumerate() {
                let mut powers = [1.0; POWERS];
                (1..POWERS).for_each(|a| powers[a] = powers[a - 1] * u);
                for (entry, &(function, a)) in F64x4::flat_mut(row).iter_mut().zip(columns) {
                    *entry = self.functions[function][sample] * powers[a];
                }
            }
            Ok(table)
        };
        let tables = copulas.map(tabulate).collect::<Result<Vec<_>>>()?;
        Packed::new(columns.len(), self.samples.len(), tables.iter().map(|table| (table, &self.samples)))
    }

    /// The number of the phenotype's functions.
    fn rank(&self) -> usize {
        self.functions.len() - 1 - self.strata
    }

    pub fn room(&self) -> Room {
        Room {
            sums: vec![Plane::zeroed(); self.needed.len()],
            factor: vec![[0.0; LANES]; (MONOMIALS + self.rank()) * (self.strata + MONOMIALS)],
            gathered: vec![[0.0; 8]; MONOMIALS * self.rank()],
            solver: Solver::new(self.rank()),
        }
    }

    /// For each row and lane, a bound on the squared RDC. It is infinite if the pair is unusual.
    pub fn bounds(&self, rows: &Packed<ROWS>, lanes: &Packed<LANES>, room: &mut Room) -> [Lanes; ROWS] {
        multiply(&self.needed, &mut room.sums, rows, lanes);
        std::array::from_fn(|row| {
            let is_usual = vectorized(
                #[inline(always)]
                || self.factorise(&room.sums, row, &mut room.factor),
            );
            let (width, mut bounds) = (self.strata + MONOMIALS, [0.0; LANES]);
            for (part, bounds) in bounds.as_chunks_mut().0.iter_mut().enumerate() {
                for (function, whitened) in room.factor[MONOMIALS * width..].chunks_exact(width).enumerate() {
                    for (target, entry) in room.gathered.chunks_exact_mut(self.rank()).zip(&whitened[self.strata..]) {
                        target[function] = entry.as_chunks().0[part];
                    }
                }
                *bounds = room.solver.largest_squares(&room.gathered);
            }
            std::array::from_fn(|lane| if is_usual[lane] { SLACK * bounds[lane] } else { f32::INFINITY })
        })
    }

    /// Cholesky factorisation of the monomials' Gram matrix in one `row` of a tile, bordered by the strata in front,
    /// which centres it, and by the phenotype below, which whitens their cross-product. Says which pairs are usual.
    #[inline(always)]
    fn factorise(&self, sums: &[Plane], row: usize, factor: &mut [Lanes]) -> [bool; LANES] {
        let (strata, width) = (self.strata, self.strata + MONOMIALS);
        let sum = |function: usize, (a, b): (usize, usize)| sums[self.places[function][a][b]].0[row];
        for (row, &monomial) in factor.chunks_mut(width).zip(&self.monomials) {
            (0..strata).for_each(|stratum| row[stratum] = sum(1 + stratum, monomial));
        }
        let mut is_usual = [true; LANES];
        for (column, &(a, b)) in self.monomials.iter().enumerate() {
            let (known, diagonal) = (strata + column, sum(0, (2 * a, 2 * b)));
            let (own, below) = factor[column * width..].split_at_mut(width);
            let own = &own[..known];
            let mut scales = less_dot(diagonal, own, own);
            for lane in 0..LANES {
                is_usual[lane] &= scales[lane] > LEAST_PIVOT * diagonal[lane];
                scales[lane] = 1.0 / scales[lane].sqrt();
            }
            for (row, index) in below.chunks_exact_mut(width).zip(column + 1..) {
                let entry = match self.monomials.get(index) {
                    Some(&(c, d)) => sum(0, (a + c, b + d)),
                    None => sum(1 + strata + index - MONOMIALS, (a, b)),
                };
                let left = less_dot(entry, &row[..known], own);
                for lane in 0..LANES {
                    row[known][lane] = left[lane] * scales[lane];
                }
            }
        }
        is_usual
    }
}

/// `sum` − Σ aᵢbᵢ, lane by lane.
#[inline(always)]
fn less_dot(mut sum: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sum[lane] = (-a[lane]).mul_add(b[lane], sum[lane]);
        }
    }
    sum
}
