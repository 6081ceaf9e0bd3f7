//! One pair of a joint screen, in full.

use crate::control::Control;
use crate::data::{Column, Ranked, Scale, Strata, Support, Variable, complete_rows};
use crate::error::{Result, if_testable};
use crate::measure::basis::{Basis, Orthonormal, rescale};
use crate::measure::comparison::Comparison;
use crate::measure::indicators::indicator_basis;
use crate::measure::reduction::Reduction;
use crate::measure::{Measure, Side};
use crate::null::NullModel;
use crate::numeric::chi_square::upper_tail;
use crate::numeric::vector::F64x4;
use crate::random::derive;
use std::sync::Arc;

/// The width of a class, on the log scale, in the sum of squared leverages and in the largest.
const CLASS_WIDTHS: [f64; 2] = [0.06, 0.3];

/// The phenotype on some samples.
pub(super) struct Target {
    strata: Strata,
    pub ranked: Ranked,
    pub basis: Arc<Basis>,
    /// What the linear model explains, unless a value is infinite.
    linear: Option<Arc<Basis>>,
}

/// Embeds features against the phenotype.
pub(super) struct Embedder<'a> {
    phenotype: &'a Column<'static>,
    pub measure: Measure,
    /// The phenotype on all samples.
    pub complete: Arc<Target>,
    control: &'a Control,
}

/// Features on the samples that they all have, beside the phenotype.
pub(super) struct Embedded<'a> {
    pub ranked: Ranked,
    target: Arc<Target>,
    pub comparison: Comparison,
    pub value: f64,
    columns: Variable<'a>,
}

/// A two-column basis depends on its pair, so no null is shared exactly. Among pairs with few ties,
/// though, it depends on little but these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Class {
    rank: usize,
    leverages: [i32; 2],
    phenotype: u64,
}

impl Class {
    pub fn key(self) -> u64 {
        [self.rank as u64, self.leverages[0] as u64, self.leverages[1] as u64].into_iter().fold(self.phenotype, derive)
    }
}

impl<'a> Embedder<'a> {
    pub fn new(
        phenotype: &'a Column<'static>,
        strata: &Strata,
        measure: Measure,
        control: &'a Control,
    ) -> Result<Self> {
        let complete = Target::new(phenotype.borrowed(), strata.clone(), &measure, control)?.into();
        Ok(Self { phenotype, measure, complete, control })
    }

    /// `None` if they cannot be tested.
    pub fn embed<'c>(&self, columns: &[&'c Column<'_>]) -> Result<Option<Embedded<'c>>> {
        let (mut target, mut variable) =
            (self.complete.clone(), Variable::from(Vec::from_iter(columns.iter().map(|column| column.borrowed()))));
        if columns.iter().any(|column| column.has_missing()) {
            let rows = complete_rows(columns);
            variable = variable.of_rows(&rows);
            target =
                Target::new(self.phenotype.of_rows(&rows), target.strata.of_rows(&rows), &self.measure, self.control)?
                    .into();
        }
        let ranked = Ranked::new(&variable, &target.strata, Scale::Copula)?;
        if has_constant_column(&ranked.support) {
            return Ok(None);
        }
        let basis = self.measure.basis(&ranked.support, Side::X, self.control)?;
        let compared =
            Comparison::of_bases(&self.measure, basis.into(), target.basis.clone(), ranked.support.freedom());
        let Ok(comparison) = if_testable(compared)? else { return Ok(None) };
        let value = comparison.value((&ranked.atom_of, &target.ranked.atom_of), self.control)?;
        Ok(Some(Embedded { ranked, target, comparison, value, columns: variable }))
    }
}

fn has_constant_column(support: &Support) -> bool {
    let is_constant =
        |column: &Vec<f64>| support.strata().all(|atoms| column[atoms].windows(2).all(|pair| pair[0] == pair[1]));
    support.coordinates.iter().any(is_constant)
}

impl Target {
    fn new(phenotype: Column<'_>, strata: Strata, measure: &Measure, control: &Control) -> Result<Self> {
        let variable = vec![phenotype].into();
        let ranked = Ranked::new(&variable, &strata, Scale::Copula)?;
        let linear = match ranked.support.level_count() {
            0 => linear_basis(&variable, &ranked)?,
            _ => Some(indicator_basis(&ranked.support, control)?.into()),
        };
        Ok(Self { basis: measure.basis(&ranked.support, Side::Y, control)?.into(), strata, ranked, linear })
    }
}

impl Embedded<'_> {
    pub fn null_model(&self) -> NullModel {
        NullModel::of_supports(self.comparison.clone(), [&self.ranked.support, &self.target.ranked.support])
    }

    /// The pair's class, unless it has many ties.
    pub fn class(&self) -> Option<Class> {
        const LEAST_DISTINCT: f64 = 0.9;
        let (support, rows) = (&self.ranked.support, self.comparison.x.rows());
        let (mut squares, mut largest) = (0.0, 0.0_f64);
        for (atom, &count) in support.counts.iter().enumerate() {
            let leverage = F64x4::flat(rows.get(atom)).iter().map(|value| value * value).sum::<f64>();
            (squares, largest) = (squares + f64::from(count) * leverage * leverage, largest.max(leverage));
        }
        let leverages = [squares.ln() / CLASS_WIDTHS[0], largest.ln() / CLASS_WIDTHS[1]].map(|bin| bin.floor() as i32);
        let class =
            Class { rank: self.comparison.x.rank(), leverages, phenotype: self.target.ranked.support.fingerprint() };
        (support.atoms() as f64 >= LEAST_DISTINCT * support.samples() as f64).then_some(class)
    }

    /// Below the p-value for normal data, where the largest root of a × b is at least a χ² on a + b − 1.
    pub fn optimistic_p(&self) -> f64 {
        let sum = -(self.comparison.freedom as f64) * (1.0 - self.value.min(1.0 - 1e-12)).ln();
        upper_tail(sum, (self.comparison.x.rank() + self.comparison.y.rank() - 1) as f64)
    }

    /// NaN if a value is infinite.
    pub fn r_squared(&self, control: &Control) -> Result<f64> {
        let (Some(x), Some(y)) = (linear_basis(&self.columns, &self.ranked)?, self.target.linear.clone()) else {
            return Ok(f64::NAN);
        };
        let linear = Comparison { reduction: Reduction::largest_square(&x, &y).into(), x, y, ..self.comparison };
        Ok(linear.value((&self.ranked.atom_of, &self.target.ranked.atom_of), control)?.min(1.0))
    }
}

/// The numeric columns of `variable` as they are, made orthonormal. Like `lm`, it drops a collinear one.
fn linear_basis(variable: &Variable<'_>, ranked: &Ranked) -> Result<Option<Arc<Basis>>> {
    let mass = ranked.support.mass();
    let mut basis = Orthonormal::new(&mass);
    for column in variable.columns.iter().filter_map(Column::numbers) {
        if column.iter().any(|value| value.is_infinite()) {
            return Ok(None);
        }
        let mut function = ranked.per_atom(|row| column[row]);
        rescale(&mut function);
        basis.offer(&function)?;
    }
    Ok(Some(basis.into_basis()?.into()))
}
