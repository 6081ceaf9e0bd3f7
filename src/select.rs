//! Greedy forward selection: each step adds the feature that tells most about y beside those chosen.

use crate::control::Control;
use crate::data::{Ranked, Strata, Support, Variable, complete_length};
use crate::error::{Error, Result, Untestable, if_testable, require};
use crate::measure::basis::Basis;
use crate::measure::chs::{Chs, unexplained_by};
use crate::measure::comparison::Comparison;
use crate::measure::rdc::Rdc;
use crate::measure::{Measure, Side};
use faer::Mat;
use std::sync::Arc;

/// Candidates for each work item.
const BATCH: usize = 16;

/// One feature that [`dep_select`] chose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The feature's column.
    pub feature: usize,
    /// RDC between y and the features chosen up to this one, or this one's CHS given the earlier ones.
    pub statistic: f64,
}

/// The result of [`dep_select`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Selected {
    /// The features in the order chosen. There are fewer than asked if no other could be scored.
    pub steps: Vec<Step>,
    /// The columns that were passed over as constant.
    pub constant: Vec<usize>,
}

/// Chooses up to `size` of the columns of `candidates`, one at a time, by [`Measure::Rdc`] or [`Measure::Chs`].
///
/// A copy of a chosen feature (the same or reversed ranks, or the same categories) is passed over,
/// and the first of equally good candidates wins. [`Weights::Given`](crate::Weights::Given) is read as one stream, `x` and
/// then `y`, from which each set of features takes its weights and then y's, as if drawing them.
///
/// ```
/// use rankdep::{Column, Control, Measure, Rdc, Variable, dep_select};
///
/// let wave = |step: u32| (0..100).map(|i| f64::from(i * step % 101)).collect::<Vec<f64>>();
/// let y: Vec<f64> = wave(7).iter().zip(wave(40)).map(|(a, b)| 2.0 * a + b).collect();
/// let candidates = Variable::from([7, 7, 23, 40].map(|step| Column::Numeric(wave(step).into())).to_vec());
/// let selected = dep_select(&candidates, &y.into(), 2, &Measure::Rdc(Rdc::default()), &Control::default())?;
/// assert_eq!([selected.steps[0].feature, selected.steps[1].feature], [0, 3]);
/// # Ok::<(), rankdep::Error>(())
/// ```
pub fn dep_select(
    candidates: &Variable<'_>,
    y: &Variable<'_>,
    size: usize,
    measure: &Measure,
    control: &Control,
) -> Result<Selected> {
    measure.validate()?;
    let (samples, count) = (complete_length(&[("x", candidates), ("y", y)])?, candidates.columns.len());
    require((1..=count).contains(&size), "size", &format!("from 1 to {count}"), size)?;
    let rank = |features: &[usize]| {
        let columns: Vec<_> = features.iter().map(|&feature| candidates.columns[feature].borrowed()).collect();
        Ranked::new(&columns.into(), &Strata::default(), measure.scale())
    };
    control.run(1e3 * (samples * count) as f64, || {
        let y = Ranked::new(y, &Strata::default(), measure.scale())?;
        if y.support.is_constant() {
            return Err(Untestable::ConstantY.into());
        }
        let is_constant = control.map(0..count, |feature| Ok(rank(&[feature])?.support.is_constant()))?;
        let (constant, mut open): (Vec<usize>, Vec<usize>) = (0..count).partition(|&feature| is_constant[feature]);
        let (mut chosen, mut steps) = (Vec::new(), Vec::new());
        control.expect((size * open.len()) as u64);
        while steps.len() < size {
            let scorer = StepScorer::new(measure, &rank(&chosen)?, &y, control)?;
            let score = |&feature: &usize| {
                control.check()?;
                control.advance(1);
                let set = [&chosen[..], &[feature]].concat();
                let statistic = if_testable(scorer.statistic(&rank(&set)?, set.len(), &y, control))?;
                Ok(statistic.ok().map(|statistic| Step { feature, statistic }))
            };
            let scored =
                control.map(open.chunks(BATCH), |batch| batch.iter().map(score).collect::<Result<Vec<_>>>())?;
            let Some(best) = first_best(scored.into_iter().flatten().flatten().collect()) else { break };
            chosen.push(best.feature);
            steps.push(best);
            let last = rank(&[best.feature])?;
            let others = control.map(open, |feature| Ok((!is_copy(&rank(&[feature])?, &last)).then_some(feature)))?;
            open = others.into_iter().flatten().collect();
        }
        Ok(Selected { steps, constant })
    })
}

/// The first step whose statistic is the largest up to rounding.
fn first_best(steps: Vec<Step>) -> Option<Step> {
    let largest = steps.iter().map(|step| step.statistic).fold(0.0, f64::max);
    steps.into_iter().find(|step| step.statistic >= largest * (1.0 - 1e-10))
}

/// Whether two columns group the samples alike and, if both are ordered, in the same or the opposite order.
fn is_copy(a: &Ranked, b: &Ranked) -> bool {
    let atoms = a.support.atoms();
    let pairs = || a.atom_of.iter().zip(&b.atom_of).map(|(&a, &b)| (a as usize, b as usize));
    if atoms != b.support.atoms() {
        return false;
    }
    if a.support.is_one_numeric_column() && b.support.is_one_numeric_column() {
        return pairs().all(|(a, b)| a == b) || pairs().all(|(a, b)| a + b + 1 == atoms);
    }
    let mut partners = vec![None; atoms];
    pairs().all(|(a, b)| *partners[a].get_or_insert(b) == b)
}

/// What one step works out once, to score each set of the chosen features and a candidate.
enum StepScorer<'a> {
    /// With the weights and y's basis for a numeric candidate, which has this many inputs.
    Rdc { rdc: &'a Rdc, usual_inputs: usize, usual: (Measure, Arc<Basis>) },
    /// With (I − R_z)Uᵧ for the chosen features z, a row for each sample.
    Chs { chs: &'a Chs, unexplained: Mat<f64> },
}

impl<'a> StepScorer<'a> {
    fn new(measure: &'a Measure, chosen: &Ranked, y: &Ranked, control: &Control) -> Result<Self> {
        match measure {
            Measure::Rdc(rdc) => {
                let usual_inputs = chosen.support.coordinates.len() + chosen.support.level_count() + 1;
                Ok(Self::Rdc { rdc, usual_inputs, usual: prepare_rdc(rdc, usual_inputs, y, control)? })
            }
            Measure::Chs(chs) => {
                let mut unexplained = chs.basis(&y.support, control)?.at(&y.atom_of);
                if !chosen.atom_of.is_empty() {
                    let given = chs.basis(&chosen.support, control)?.at(&chosen.atom_of);
                    unexplained = unexplained_by(given.as_ref(), unexplained, control)?;
                }
                Ok(Self::Chs { chs, unexplained })
            }
            Measure::Multiscale => Err(Error::invalid("measure", "must be RDC or CHS to select features")),
        }
    }

    fn statistic(&self, set: &Ranked, columns: usize, y: &Ranked, control: &Control) -> Result<f64> {
        match self {
            Self::Rdc { rdc, usual_inputs, usual } => {
                let inputs = projected_inputs(&set.support, columns);
                let own = (inputs != *usual_inputs).then(|| prepare_rdc(rdc, inputs, y, control)).transpose()?;
                let (measure, y_basis) = own.as_ref().unwrap_or(usual);
                let basis = measure.basis(&set.support, Side::X, control)?;
                let comparison = Comparison::of_bases(measure, basis.into(), y_basis.clone(), set.support.freedom())?;
                let atoms = set.paired_atoms(y);
                Ok(measure.statistic(comparison.value((&atoms.0, &atoms.1), control)?))
            }
            Self::Chs { chs, unexplained } => {
                let mut sums = Mat::<f64>::zeros(set.support.atoms(), unexplained.ncols());
                for (mut sums, function) in sums.col_iter_mut().zip(unexplained.col_iter()) {
                    set.atom_of.iter().zip(function.iter()).for_each(|(&atom, value)| sums[atom as usize] += value);
                }
                chs.explained(&set.support, sums.as_ref(), control)
            }
        }
    }
}

/// The inputs that a variable draws weights for. Categories alone draw for each column, and use none.
fn projected_inputs(support: &Support, columns: usize) -> usize {
    if support.coordinates.is_empty() { columns } else { support.coordinates.len() + support.level_count() }
}

/// The measure for a set with this many inputs, and y's basis under it.
fn prepare_rdc(rdc: &Rdc, inputs: usize, y: &Ranked, control: &Control) -> Result<(Measure, Arc<Basis>)> {
    let measure = Measure::Rdc(rdc.redrawn(inputs, projected_inputs(&y.support, 1)));
    let basis = measure.basis(&y.support, Side::Y, control)?;
    Ok((measure, basis.into()))
}
