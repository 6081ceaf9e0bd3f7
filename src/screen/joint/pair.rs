//! One pair of a joint screen, in full.

use super::JointScreen;
use crate::control::Control;
use crate::data::{Column, Scale, Strata, Support, Ties, Variable};
use crate::error::{Result, if_testable};
use crate::measure::basis::{Basis, indicator_basis};
use crate::measure::comparison::Comparison;
use crate::measure::rdc::Weights;
use crate::measure::{Measure, Side};
use crate::numeric::spectral::Block;
use crate::numeric::vector::{Quad, add_scaled, dot, update};
use std::sync::Arc;

pub(super) type Pair = (u32, u32);

/// The phenotype on some samples.
pub(super) struct Target {
    pub strata: Strata,
    pub ties: Ties,
    pub basis: Arc<Basis>,
    /// What the linear model explains: orthonormal columns, by sample.
    linear: Vec<Vec<f64>>,
}

/// Embeds features against the phenotype.
pub(super) struct Embedder<'a> {
    pub screen: &'a JointScreen,
    pub control: &'a Control,
    measure: Measure,
    /// The phenotype on all samples.
    pub complete: Arc<Target>,
}

/// Features on the samples that they all have, beside the phenotype.
pub(super) struct Embedded {
    pub ties: Ties,
    pub target: Arc<Target>,
    pub comparison: Comparison,
    pub value: f64,
    columns: Vec<Vec<f64>>,
}

impl<'a> Embedder<'a> {
    pub fn for_pairs(screen: &'a JointScreen, control: &'a Control) -> Result<Self> {
        Self::new(screen, Measure::Rdc(screen.rdc.clone()), control)
    }

    /// With the weights that `rdc` would draw for one column from the same stream.
    pub fn for_single_features(screen: &'a JointScreen, control: &'a Control) -> Result<Self> {
        let mut rdc = screen.rdc.clone();
        if let Weights::Given { x, y } = &mut rdc.weights {
            *y = x.split_off(x.len().min(2 * rdc.k)).into_iter().chain(y.iter().copied()).take(2 * rdc.k).collect();
        }
        Self::new(screen, Measure::Rdc(rdc), control)
    }

    fn new(screen: &'a JointScreen, measure: Measure, control: &'a Control) -> Result<Self> {
        let complete = Target::new(screen.phenotype.borrowed(), screen.strata.clone(), &measure, control)?.into();
        Ok(Self { screen, control, measure, complete })
    }

    /// `None` if the pair cannot be tested.
    pub fn pair(&self, (x, w): Pair) -> Result<Option<Embedded>> {
        self.embed(vec![self.screen.values(Side::X, x), self.screen.values(Side::Y, w)])
    }

    pub fn embed(&self, mut columns: Vec<Vec<f64>>) -> Result<Option<Embedded>> {
        let mut target = self.complete.clone();
        if columns.iter().flatten().any(|value| value.is_nan()) {
            let is_observed = |row: &usize| columns.iter().all(|column| !column[*row].is_nan());
            let rows: Vec<usize> = (0..self.screen.samples()).filter(is_observed).collect();
            columns = columns.iter().map(|column| rows.iter().map(|&row| column[row]).collect()).collect();
            target = Target::new(
                self.screen.phenotype.of_rows(&rows),
                target.strata.of_rows(&rows),
                &self.measure,
                self.control,
            )?
            .into();
        }
        let variable: Variable<'_> =
            columns.iter().map(|column| Column::Numeric(column.into())).collect::<Vec<_>>().into();
        let ties = Ties::new(&variable, &target.strata, Scale::Copula)?;
        if has_constant_column(&ties.support) {
            return Ok(None);
        }
        let basis = self.measure.basis(&ties.support, Side::X, self.control)?;
        let compared = Comparison::of_bases(&self.measure, basis.into(), target.basis.clone(), ties.support.freedom());
        let Ok(comparison) = if_testable(compared)? else { return Ok(None) };
        let value = comparison.value((&ties.atom_of, &target.ties.atom_of), self.control)?;
        Ok(Some(Embedded { ties, target, comparison, value, columns }))
    }
}

fn has_constant_column(support: &Support) -> bool {
    let is_constant =
        |column: &Vec<f64>| support.strata().all(|atoms| column[atoms].windows(2).all(|pair| pair[0] == pair[1]));
    support.coordinates.iter().any(is_constant)
}

impl Target {
    fn new(phenotype: Column<'_>, strata: Strata, measure: &Measure, control: &Control) -> Result<Self> {
        let ties = Ties::new(&vec![phenotype.borrowed()].into(), &strata, Scale::Copula)?;
        let linear = match phenotype {
            Column::Numeric(values) => orthonormal_within(vec![values.into_owned()], &strata),
            Column::Categorical(_) if ties.support.is_constant() => Vec::new(),
            Column::Categorical(_) => {
                let indicators = indicator_basis(&ties.support, control)?;
                indicators
                    .matrix()
                    .col_iter()
                    .map(|column| ties.atom_of.iter().map(|&atom| column[atom as usize]).collect())
                    .collect()
            }
        };
        Ok(Self { basis: measure.basis(&ties.support, Side::Y, control)?.into(), strata, ties, linear })
    }
}

impl Embedded {
    /// NaN if a value is infinite.
    pub fn r_squared(&self) -> f64 {
        let predictors = orthonormal_within(self.columns.clone(), &self.target.strata);
        let row = |response: &Vec<f64>| {
            Quad(std::array::from_fn(|index| predictors.get(index).map_or(0.0, |column| dot(column, response))))
        };
        let entries: Vec<Quad> = self.target.linear.iter().map(row).collect();
        Block { entries: &entries, rows: entries.len(), columns: 2, stride: 1 }.largest_square().clamp(0.0, 1.0)
    }
}

/// The columns, centred within strata and made orthonormal. Like `lm`, it drops a collinear one.
fn orthonormal_within(columns: Vec<Vec<f64>>, strata: &Strata) -> Vec<Vec<f64>> {
    let mut kept: Vec<Vec<f64>> = Vec::new();
    for mut column in columns {
        let (sizes, mut sums) = (strata.sizes(column.len()), vec![0.0; strata.count()]);
        column.iter().enumerate().for_each(|(row, value)| sums[strata.of_row(row)] += value);
        for (row, value) in column.iter_mut().enumerate() {
            *value -= sums[strata.of_row(row)] / sizes[strata.of_row(row)] as f64;
        }
        let whole = dot(&column, &column);
        for earlier in &kept {
            let overlap = dot(earlier, &column);
            add_scaled(&mut column, -overlap, earlier);
        }
        let new = dot(&column, &column);
        if new > 1e-14 * whole || !new.is_finite() {
            update(&mut column, |value| value / new.sqrt());
            kept.push(column);
        }
    }
    kept
}
