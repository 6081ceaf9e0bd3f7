//! The first stage: everything that depends on z alone.

use super::jump::Cuts;
use super::order::Order;
use super::ridge::{Prior, RidgeFit, Term};
use super::scores::{FEWEST_CURVES, MOST_CURVES, Scores, coarse_count};
use super::span::Groups;
use super::spectrum::Spectrum;
use super::terms::{Frame, INTERACTION_COLUMNS, MOST_SLOPES};
use crate::control::Control;
use crate::data::{Column, Variable};
use crate::error::{Result, Untestable};
use crate::memory::require_memory;
use faer::{Col, Mat, MatRef};

/// With fewer degrees of freedom than this, or than three for each column, no trend can be judged.
const LEAST_FREEDOM: usize = 9;

/// A z with continuous columns, prepared for regressions on it. All its rows are in `order`.
pub(crate) struct Covariates {
    pub(super) order: Order,
    pub(super) values: Variable<'static>,
    pub(super) frame: Frame,
    /// What the raw values add to the normal scores.
    pub(super) raw: Term,
    /// A smooth term for each column, and then the interactions.
    pub(super) nonlinear: Vec<Term>,
    cuts: Vec<Cuts>,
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
        let (strata, continuous) = crate::scheme::split(z)?;
        let width = continuous.columns.len();
        // At the peak each column of a term stands about twice.
        let interactions = (INTERACTION_COLUMNS * width.saturating_sub(1) / 2).min(2 * INTERACTION_COLUMNS);
        let slopes = (width * (strata.count() - 1)).min(MOST_SLOPES);
        let bytes = 2 * size_of::<f64>() * samples * ((width + 2) * MOST_CURVES + interactions + slopes);
        require_memory(bytes as f64, "The regression on `z`", "Use fewer samples, or fewer columns of `z`")?;

        let order = Order::by_strata(&strata, samples).then_by(&continuous)?;
        let groups = Groups::new(order.rows.iter().map(|&row| strata.of_row(row) as u32).collect());
        let sorted = order.arrange(&continuous);
        let columns: Vec<&[f64]> = sorted.columns.iter().filter_map(Column::numbers).collect();
        let scores = control.map(&columns, |values| Scores::of(values))?;
        let frame = Frame::new(groups, &scores);
        if frame.strata.freedom() < LEAST_FREEDOM.max(3 * frame.linear.columns.ncols()) {
            return Err(Untestable::TooFewSamples.into());
        }

        let raw: Vec<_> = columns.iter().zip(&scores).map(|(values, scores)| standardised(values, scores)).collect();
        let raw = Mat::from_fn(samples, width, |row, column| raw[column][row]);
        let curves: Vec<_> = scores.iter().map(|scores| scores.curves(FEWEST_CURVES)).collect();
        let mut nonlinear = control.map(&scores, |scores| Ok(frame.term(scores.fine_curves(), Prior::Smooth)))?;
        let cuts = control.map(scores.iter().zip(&nonlinear), |(scores, smooth)| {
            Ok(Cuts::new(&scores.uniform, &frame.strata, [frame.linear.columns.as_ref(), coarse(smooth)]))
        })?;
        let copula: Vec<_> = scores.into_iter().map(|scores| scores.uniform).collect();
        let (interactions, modifiers) = control.both(
            || Ok([frame.pairs(&curves), frame.polynomials(&raw), frame.by_stratum(&curves)]),
            || Spectrum::of_covariates(samples, &copula, control),
        )?;
        nonlinear.extend(interactions.into_iter().flatten());
        Ok(Self {
            values: order.arrange(z),
            order,
            raw: frame.term(raw, Prior::Flat),
            frame,
            nonlinear,
            cuts,
            copula,
            modifiers,
        })
    }

    /// The memory that it holds, roughly.
    pub fn bytes(&self) -> usize {
        let terms = self.nonlinear.iter().map(|term| term.columns.ncols()).sum::<usize>();
        8 * self.frame.rows() * (terms + self.modifiers.functions.ncols() + 8 * self.copula.len())
    }

    /// A term for each column in which the response jumps. The terms of `fit` must end with `nonlinear`.
    pub(super) fn jumps(&self, fit: &RidgeFit) -> Vec<Term> {
        let strata = &self.frame.strata;
        let level = strata.residuals(self.frame.linear.columns.as_ref(), fit.residuals.as_mat().to_owned());
        let coefficients = &fit.coefficients[fit.coefficients.len() - self.nonlinear.len()..];
        let step = |((cuts, smooth), coefficients): ((&Cuts, &Term), &Col<f64>)| {
            let with_own_curve = &level + &smooth.columns * coefficients.as_mat();
            cuts.best_step(strata.residuals(coarse(smooth), with_own_curve).col(0), fit.noise)
        };
        let steps = self.cuts.iter().zip(&self.nonlinear).zip(coefficients).filter_map(step);
        steps.map(|step| self.frame.term(step, Prior::Flat)).collect()
    }
}

/// The curves that a jump competes with. The fine ones would hide it, and still not fit it.
fn coarse(smooth: &Term) -> MatRef<'_, f64> {
    smooth.columns.subcols(0, smooth.columns.ncols().min(coarse_count(smooth.columns.nrows())))
}

/// Centred and scaled so that powers cannot overflow. Infinite values leave only the ranks.
fn standardised(values: &[f64], scores: &Scores) -> Vec<f64> {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if !largest.is_finite() {
        return scores.normal.clone();
    }
    let mean = values.iter().map(|value| value / largest).sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value / largest - mean).collect()
}
