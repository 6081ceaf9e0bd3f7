//! Tests given a z with continuous columns, for which no exact test exists (Shah and Peters 2020).
//!
//! Both variables are detrended and embedded, every function of z that may still drive y is
//! projected out, and the rows are permuted within small matched blocks. The work comes in three
//! stages, so that a screen repeats only the last: [`Covariates`] depends on z, [`Prepared::new`]
//! on y as well, and [`Prepared::against`] on x. `docs/conditional.md` gives the reasons.

mod blocks;
mod covariates;
mod detrended;
mod jump;
mod order;
mod phenotype;
mod plain;
mod ridge;
mod scores;
mod span;
mod spectrum;
mod terms;
mod trend;

use crate::control::Control;
use crate::data::Variable;
use crate::error::{Error, Result};
use crate::measure::Measure;
use crate::measure::basis::Basis;
use crate::measure::chs::Chs;
use crate::measure::comparison::Comparison;
use crate::null::{Effort, NullModel, Profile, Ties};
use crate::permutation_test::{PermutationTest, TestOptions, TestResult};
use crate::scheme::Scheme;
pub(crate) use covariates::Covariates;
use faer::Mat;
use phenotype::Phenotype;
use plain::Plain;
use span::Groups;
use std::sync::Arc;

/// The smallest p-value reported by default. Simulations cannot vouch for the null further out.
const CALIBRATED_TO: f64 = 1e-6;

/// `options`, if they can hold their level with a continuous z, with the tail cut where it is still calibrated.
pub(crate) fn admitted(options: &TestOptions) -> Result<TestOptions> {
    let mut options = options.clone();
    options.measure = Some(options.measure_for(Scheme::Matched(1)));
    options.permutations.p_min.get_or_insert(CALIBRATED_TO);
    chs_of(&options)?;
    Ok(options)
}

fn chs_of(options: &TestOptions) -> Result<&Chs> {
    match &options.measure {
        Some(Measure::Chs(chs)) if chs.copula || !options.conditioning.detrend => Ok(chs),
        Some(Measure::Chs(_)) => Err(Error::invalid("copula", "must be on to detrend by a continuous `z`")),
        _ => Err(Error::invalid(
            "method",
            "cannot hold its level with a continuous `z`. Use `method = \"chs\"`, or make `z` a factor",
        )),
    }
}

/// A variable y, ready to be tested against any number of others given z.
pub(crate) enum Prepared<'a> {
    Detrended(Phenotype<'a>),
    Plain(Plain<'a>),
}

impl<'a> Prepared<'a> {
    pub fn new(y: &Variable<'_>, z: &'a Covariates, options: &'a TestOptions, control: &Control) -> Result<Self> {
        let chs = chs_of(options)?;
        if options.conditioning.detrend {
            Phenotype::new(y, z, chs, control).map(Self::Detrended)
        } else {
            Plain::new(y, z, chs, control).map(Self::Plain)
        }
    }

    /// The permutation problem for `x`, and its partial rank correlation with y. That is NaN unless
    /// both are single numeric columns and were detrended.
    pub fn against(&self, x: &Variable<'_>, control: &Control) -> Result<(PermutationTest, f64)> {
        match self {
            Self::Detrended(y) => y.against(x, control),
            Self::Plain(y) => Ok((y.against(x, control)?, f64::NAN)),
        }
    }
}

/// A single test of x against y given z.
pub(crate) fn test(
    [x, y, z]: [&Variable<'_>; 3],
    scheme: Scheme,
    options: &TestOptions,
    control: &Control,
) -> Result<TestResult> {
    let options = &admitted(options)?;
    let (test, _) = Prepared::new(y, &Covariates::new(z, control)?, options, control)?.against(x, control)?;
    // The null is only approximate, so a precise tail would be wasted.
    test.test(scheme, Effort::single(&options.permutations).modest(), options, control)
}

/// A basis with an atom for each row of `columns`, block after block.
fn basis_in_blocks(columns: &Mat<f64>, blocks: &Groups) -> Result<Basis> {
    // The columns had norms of up to 1 before z was projected out.
    const ROUNDING: f64 = 1e-11;
    if columns.norm_l2() < ROUNDING {
        return Ok(Basis::empty());
    }
    let rows = blocks.members().concat();
    let mut basis = Basis::filled(rows.len(), columns.ncols(), |mut table| {
        rows.iter().enumerate().for_each(|(atom, &row)| table.as_mut().row_mut(atom).copy_from(columns.row(row)));
        Ok(())
    })?;
    basis.moments = [columns.squared_norm_l2(), (columns.transpose() * columns).squared_norm_l2()];
    Ok(basis)
}

fn test_in_blocks(chs: &Chs, x: Arc<Basis>, y: Arc<Basis>, blocks: &Groups) -> Result<PermutationTest> {
    let atoms: Vec<u32> = (0..blocks.rows() as u32).collect();
    let ranges = blocks.sizes.iter().scan(0, |end, size| {
        *end += size;
        Some(*end - size..*end)
    });
    let ties = Ties::of_distinct(&atoms, ranges);
    let profiles = [&x, &y].map(|basis| Profile::unordered(basis.clone(), ties.clone()).into());
    let comparison = Comparison::of_bases(&Measure::Chs(chs.clone()), x, y, blocks.freedom())?;
    Ok(PermutationTest { model: NullModel::new(comparison, profiles), atoms: (atoms.clone(), atoms) })
}
