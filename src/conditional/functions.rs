//! Which of the measure's functions an adjusted variable keeps.

use super::blocks::block_size;
use super::regression::bind;
use crate::cache::Cache;
use crate::control::Control;
use crate::data::{Ranked, Scale, Strata, Support, Variable};
use crate::error::Result;
use crate::measure::basis::Basis;
use crate::measure::{Measure, Side};
use crate::numeric::vector::{dot, update, update_with};
use faer::{Mat, MatRef};
use std::sync::Arc;

const CACHE_MEGABYTES: usize = 32;
/// A column has at most this many functions of its rank, and one for this many degrees of freedom.
const MOST_FUNCTIONS: usize = 8;
/// A basis has one function for this many degrees of freedom.
pub(crate) const FREEDOM_EACH: usize = 6;
/// This many of the coarsest functions are checked for dependence on z.
pub(super) const CHECKED: usize = 4;

pub(super) struct Functions<'a> {
    measure: &'a Measure,
    by_support: Cache<(u64, Side), Arc<ByAtom>>,
    control: &'a Control,
}

pub(super) struct ByAtom {
    pub basis: Basis,
    /// The same, stored by columns.
    table: Mat<f64>,
    ranks: Vec<f64>,
}

/// Functions by sample, before anything is projected out.
pub(super) struct Tabulated {
    pub columns: Mat<f64>,
    pub scales: Vec<usize>,
    /// Empty unless it has an order.
    pub ranks: Vec<f64>,
    /// The samples outside its largest tie.
    pub events: usize,
    /// How many functions do not rest on a few samples with rare values.
    well_filled: usize,
}

impl<'a> Functions<'a> {
    pub fn new(measure: &'a Measure, control: &'a Control) -> Self {
        Self { measure, by_support: Cache::new(CACHE_MEGABYTES), control }
    }

    pub fn of(&self, support: &Support, side: Side) -> Result<Arc<ByAtom>> {
        self.by_support.get_or_make((support.fingerprint(), side), || {
            let basis = self.measure.basis(support, side, self.control)?;
            let bytes = 2 * basis.bytes() + size_of::<f64>() * support.atoms();
            Ok((ByAtom { table: basis.matrix().to_owned(), basis, ranks: support.standard_ranks() }.into(), bytes))
        })
    }

    /// As many as this `freedom` allows, of a variable that may be one column of residuals.
    pub fn tabulate(
        &self,
        variable: &Variable<'_>,
        is_residuals: bool,
        freedom: usize,
        side: Side,
    ) -> Result<Tabulated> {
        let Ranked { support, atom_of } = Ranked::new(variable, &Strata::default(), Scale::Copula)?;
        let ByAtom { basis, table, ranks } = &*self.of(&support, side)?;
        let (allowed, is_multiscale) = ((freedom / FREEDOM_EACH).max(2), matches!(self.measure, Measure::Multiscale));
        let rank = basis.rank().min(match basis.scales.as_slice() {
            _ if support.is_one_numeric_column() && is_multiscale => allowed.min(MOST_FUNCTIONS),
            _ if support.coordinates.is_empty() => usize::MAX,
            [] => allowed.max(variable.columns.len()),
            scales => scales.iter().copied().rfind(|&size| size <= allowed).unwrap_or(scales[0]),
        });
        let by_sample = |by_atom: &[f64], values: &mut [f64]| {
            for (value, &atom) in values.iter_mut().zip(&atom_of) {
                *value = by_atom.get(atom as usize).copied().unwrap_or(0.0);
            }
        };
        let mut columns = Mat::zeros(atom_of.len(), rank);
        (0..rank).for_each(|place| by_sample(table.col_as_slice(place), columns.col_as_slice_mut(place)));
        if let Some(residuals) = variable.columns[0].numbers().filter(|_| is_residuals && is_multiscale && rank > 0) {
            prefer_values(columns.col_as_slice_mut(0), residuals);
        }
        let mut own_ranks = vec![0.0; if ranks.is_empty() { 0 } else { atom_of.len() }];
        by_sample(ranks, &mut own_ranks);
        Ok(Tabulated {
            columns,
            scales: basis.scales.iter().map(|&size| size.min(rank)).collect(),
            ranks: own_ranks,
            events: support.samples() - support.counts.iter().max().map_or(0, |&most| most as usize),
            well_filled: pools(&support.counts, 3 * block_size(support.samples()) / 2).saturating_sub(1),
        })
    }
}

impl Tabulated {
    pub fn checked(&self) -> MatRef<'_, f64> {
        self.columns.subcols(0, self.columns.ncols().min(CHECKED))
    }

    /// Drops the finer functions of a numeric column that follows z. They are narrow bumps along z, which no fit removes.
    pub fn keep_checked(&mut self) {
        let count = if self.ranks.is_empty() { usize::MAX } else { self.well_filled.clamp(1, CHECKED) };
        self.columns.truncate(self.columns.nrows(), count.min(self.columns.ncols()));
        self.scales.iter_mut().for_each(|size| *size = count.min(*size));
    }

    /// Adds the trend's products with a few `modifiers` to the finest scale, which find a sign that changes along z.
    pub fn add_products(&mut self, modifiers: MatRef<'_, f64>, freedom: usize) {
        const MOST_PRODUCTS: usize = 8;
        let (rank, products) = (self.columns.ncols(), modifiers.ncols());
        if let Some(finest) = self.scales.last_mut().filter(|_| rank == MOST_FUNCTIONS)
            && products <= MOST_PRODUCTS.min((freedom / FREEDOM_EACH).saturating_sub(rank))
        {
            let mut columns = bind(modifiers.nrows(), self.columns.col_iter().chain(modifiers.col_iter()));
            for place in rank..rank + products {
                update_with(columns.col_as_slice_mut(place), self.columns.col_as_slice(0), |a, b| a * b);
            }
            (self.columns, *finest) = (columns, *finest + products);
        }
    }

    /// How many functions fit beside the products with these `modifiers`, or 0 if too few for a fine pattern.
    pub fn room_for_own(&self, modifiers: usize, freedom: usize) -> usize {
        const FEWEST: usize = 5;
        let room = (2 * MOST_FUNCTIONS).min(freedom / FREEDOM_EACH).saturating_sub(MOST_FUNCTIONS + modifiers);
        let has_all = self.scales.last() == Some(&(MOST_FUNCTIONS + modifiers));
        if has_all && room >= FEWEST { room } else { 0 }
    }

    /// Adds the finest functions of the variable's `own` ranks to the finest scale.
    pub fn add_own(&mut self, own: &Self, room: usize) {
        let count = room.min(own.columns.ncols());
        let finest = own.columns.subcols(own.columns.ncols() - count, count);
        self.columns = bind(finest.nrows(), self.columns.col_iter().chain(finest.col_iter()));
        self.scales.last_mut().into_iter().for_each(|size| *size += count);
    }
}

pub(super) fn zero_gaps(values: &mut [f64]) {
    update(values, |value| if value.is_nan() { 0.0 } else { value });
}

/// Ranks blur a small sample, so `residuals` with no long tail take the place of their `trend`.
fn prefer_values(trend: &mut [f64], residuals: &[f64]) {
    /// In standard deviations.
    const FURTHEST: f64 = 2.5;
    let mut values = residuals.to_vec();
    zero_gaps(&mut values);
    let squares = dot(&values, &values);
    if values.iter().all(|value| value * value * (values.len() as f64) < FURTHEST * FURTHEST * squares) {
        update_with(trend, &values, |_, value| value / squares.sqrt());
    }
}

/// How many runs of values with at least `size` samples each these `counts` make.
fn pools(counts: &[u32], size: usize) -> usize {
    let fill = |(pools, filled), &count: &u32| {
        if filled + count as usize >= size { (pools + 1, 0) } else { (pools, filled + count as usize) }
    };
    counts.iter().fold((0, 0), fill).0
}
