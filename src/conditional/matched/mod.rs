//! The conditional CHS test.
//!
//! Both variables are detrended and embedded, every function of z that may still drive y is
//! projected out, and the rows are permuted within small matched blocks. The work comes in three
//! stages, so that a screen repeats only the last: [`Covariates`] depends on z, [`Prepared::new`]
//! on y as well, and [`Prepared::against`] on x.

mod covariates;
mod detrended;
mod matching;
mod order;
mod phenotype;
mod plain;
mod spectrum;

use super::regression::Groups;
use crate::control::Control;
use crate::data::Variable;
use crate::error::Result;
use crate::measure::Measure;
use crate::measure::basis::Basis;
use crate::measure::chs::Chs;
use crate::measure::comparison::Comparison;
use crate::null::{NullModel, Profile, Ties};
use crate::permutation_test::PermutationTest;
pub(crate) use covariates::Covariates;
use faer::Mat;
use phenotype::Phenotype;
use plain::Plain;
use std::sync::Arc;

/// A variable y, ready to be tested against any number of others given z.
pub(crate) enum Prepared<'a> {
    Detrended(Phenotype<'a>),
    Plain(Plain<'a>),
}

impl<'a> Prepared<'a> {
    pub fn new(
        y: &Variable<'_>,
        z: &'a Covariates,
        (chs, detrend): (&'a Chs, bool),
        control: &Control,
    ) -> Result<Self> {
        if detrend {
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
    let ties = Ties::of_distinct(&blocks.sizes);
    let profiles = [&x, &y].map(|basis| Profile::unordered(basis.clone(), ties.clone()).into());
    let comparison = Comparison::of_bases(&Measure::Chs(chs.clone()), x, y, blocks.freedom())?;
    Ok(PermutationTest {
        model: NullModel::new(comparison.clone(), profiles),
        comparison,
        atoms: (atoms.clone(), atoms),
    })
}
