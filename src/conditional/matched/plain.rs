//! The statistic of Reddi and Póczos (2013) as it is, [`chs_cond`](crate::chs_cond), in matched blocks.

use super::covariates::Covariates;
use super::detrended::Detrended;
use super::matching::Matching;
use super::order::Order;
use super::{basis_in_blocks, test_in_blocks};
use crate::conditional::regression::Groups;
use crate::control::Control;
use crate::data::{Ranked, Strata, Variable};
use crate::error::{Result, Untestable};
use crate::measure::basis::Basis;
use crate::measure::chs::{Chs, unexplained_by};
use crate::measure::{Measure, Side};
use crate::permutation_test::PermutationTest;
use faer::Mat;
use std::sync::Arc;

pub(crate) struct Plain<'a> {
    z: &'a Covariates,
    chs: &'a Chs,
    order: Order,
    blocks: Groups,
    of_z: Mat<f64>,
    of_y: Arc<Basis>,
}

impl<'a> Plain<'a> {
    pub fn new(y: &Variable<'_>, z: &'a Covariates, chs: &'a Chs, control: &Control) -> Result<Self> {
        let order = z.order.then_by(y)?;
        let y = order.arrange(y);
        let (of_y, of_z) = control.both(|| embed(&y, chs, control), || embed(&z.values, chs, control))?;
        let blocks = Matching::CLOSE.blocks(&Detrended::new(y, Side::Y, z, control)?.models, z)?;
        Ok(Self { z, chs, order, of_y: basis_in_blocks(&of_y, &blocks)?.into(), blocks, of_z })
    }

    /// Pairs (I − R_z) U₍ₓ,z₎ with Uᵧ.
    pub fn against(&self, x: &Variable<'_>, control: &Control) -> Result<PermutationTest> {
        if Ranked::new(x, &Strata::default(), self.chs.scale())?.support.is_constant() {
            return Err(Untestable::ConstantX.into());
        }
        let x = self.order.then_by(x)?.arrange(x);
        let joined = embed(&Variable::joined([&x, &self.z.values]), self.chs, control)?;
        let of_x = basis_in_blocks(&unexplained_by(self.of_z.as_ref(), joined, control)?, &self.blocks)?;
        test_in_blocks(self.chs, of_x.into(), self.of_y.clone(), &self.blocks)
    }
}

/// CHS's basis, with a row for each sample.
fn embed(variable: &Variable<'_>, chs: &Chs, control: &Control) -> Result<Mat<f64>> {
    let Ranked { support, atom_of } = Ranked::new(variable, &Strata::default(), chs.scale())?;
    Ok(Measure::Chs(chs.clone()).basis(&support, Side::X, control)?.at(&atom_of))
}
