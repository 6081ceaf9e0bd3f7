//! The first stage: everything that depends on z alone.

use super::order::Order;
use super::spectrum::Spectrum;
use crate::conditional::regression::{Design, Groups, Scores};
use crate::control::Control;
use crate::data::{Column, Variable};
use crate::error::{Result, Untestable};
use crate::scheme::Split;
use faer::Mat;

/// With fewer degrees of freedom than this, or than three for each column, no trend can be judged.
const LEAST_FREEDOM: usize = 9;

/// A z with continuous columns, prepared for regressions on it. All its rows are in `order`.
pub(crate) struct Covariates {
    pub(super) order: Order,
    pub(super) values: Variable<'static>,
    pub(super) strata: Groups,
    pub(super) design: Design,
    /// The normal scores of its continuous columns, and their copula.
    pub(super) normal: Mat<f64>,
    pub(super) copula: Vec<Vec<f64>>,
    /// The functions of z with which the dependence of y on x may vary.
    pub(super) modifiers: Spectrum,
}

impl Covariates {
    /// Among the samples that a screen's feature has, `z` may have no continuous column left.
    pub fn new(z: &Variable<'_>, control: &Control) -> Result<Self> {
        let samples = z.shape().0;
        if samples <= LEAST_FREEDOM {
            return Err(Untestable::TooFewSamples.into());
        }
        let Split { strata, continuous, .. } = Split::of(z)?;
        let order = Order::by_strata(&strata, samples).then_by(&continuous)?;
        let strata = Groups::new(order.rows.iter().map(|&row| strata.of_row(row) as u32).collect());
        let sorted = order.arrange(&continuous);
        let scores = control.map(sorted.columns.iter().filter_map(Column::numbers), Scores::of)?;
        if strata.freedom() < LEAST_FREEDOM.max(3 * scores.len()) {
            return Err(Untestable::TooFewSamples.into());
        }
        let normal = Mat::from_fn(samples, scores.len(), |row, column| scores[column].normal[row]);
        let copula: Vec<_> = scores.into_iter().map(|scores| scores.uniform).collect();
        let (design, modifiers) = control.both(
            || Design::new(&Variable::joined([&Variable::categorical(&strata.labels[..]), &sorted])),
            || Spectrum::of_covariates(samples, &copula, control),
        )?;
        Ok(Self { values: order.arrange(z), order, strata, design, normal, copula, modifiers })
    }

    /// The memory that it holds, roughly.
    pub fn bytes(&self) -> usize {
        self.design.bytes() + 8 * self.strata.rows() * (self.modifiers.functions.ncols() + 3 * self.copula.len())
    }
}
