//! One pair of a joint screen, in full.

use super::JointScreen;
use crate::control::Control;
use crate::data::{Column, Scale, Strata, Support, Ties, Variable};
use crate::error::{Result, if_testable};
use crate::measure::basis::{Basis, Orthonormal, indicator_basis, rescale};
use crate::measure::comparison::Comparison;
use crate::measure::rdc::Weights;
use crate::measure::reduction::Reduction;
use crate::measure::{Measure, Side};
use crate::screen::Pair;
use std::sync::Arc;

/// The phenotype on some samples.
pub(super) struct Target {
    pub strata: Strata,
    pub ties: Ties,
    pub basis: Arc<Basis>,
    /// What the linear model explains, unless a value is infinite.
    linear: Option<Arc<Basis>>,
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
            Column::Numeric(values) => linear_basis(&[values.into_owned()], &ties)?,
            Column::Categorical(_) => Some(indicator_basis(&ties.support, control)?.into()),
        };
        Ok(Self { basis: measure.basis(&ties.support, Side::Y, control)?.into(), strata, ties, linear })
    }
}

impl Embedded {
    /// NaN if a value is infinite.
    pub fn r_squared(&self, control: &Control) -> Result<f64> {
        let (Some(x), Some(y)) = (linear_basis(&self.columns, &self.ties)?, self.target.linear.clone()) else {
            return Ok(f64::NAN);
        };
        let linear = Comparison { reduction: Reduction::largest_square(&x, &y), x, y, ..self.comparison };
        Ok(linear.value((&self.ties.atom_of, &self.target.ties.atom_of), control)?.min(1.0))
    }
}

/// The raw `columns` that `ties` ranks, made orthonormal. Like `lm`, it drops a collinear one.
fn linear_basis(columns: &[Vec<f64>], ties: &Ties) -> Result<Option<Arc<Basis>>> {
    if columns.iter().flatten().any(|value| value.is_infinite()) {
        return Ok(None);
    }
    let mass = ties.support.mass();
    let mut basis = Orthonormal::new(&mass);
    for column in columns {
        let mut function = ties.per_atom(|row| column[row]);
        rescale(&mut function);
        basis.offer(&function);
    }
    Ok(Some(basis.into_basis()?.into()))
}
