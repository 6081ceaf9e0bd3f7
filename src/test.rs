//! Permutation tests of one dependence.

use crate::coefficient::{joint_terms, rank_both};
use crate::conditional;
use crate::control::Control;
use crate::data::{Strata, Ties, Variable, complete_length};
use crate::error::Result;
use crate::measure::Measure;
use crate::measure::comparison::Comparison;
use crate::null::{Effort, Margins, Null, PValue, Pairing, Permutations};
use crate::random::derive;
use crate::scheme::{Conditioning, Scheme};

/// How many values of the null a result keeps.
const PICTURED: usize = 999;

/// What to test with.
#[derive(Clone, Debug, Default)]
pub struct TestOptions {
    /// The measure of dependence.
    pub measure: Measure,
    /// How its null distribution is found.
    pub permutations: Permutations,
    /// How a `z` with continuous columns is treated.
    pub conditioning: Conditioning,
}

impl TestOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        self.measure.validate()?;
        self.permutations.validate()
    }
}

/// The outcome of a test.
#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    /// The measure's value.
    pub statistic: f64,
    /// An effect size from 0 to 1: the largest canonical correlation of the functions used.
    pub estimate: f64,
    /// For the multiscale measure, how many functions of x and of y gave the best score.
    pub resolution: Option<(usize, usize)>,
    /// The p-value, its precision, and how it was got.
    pub p_value: PValue,
    /// The number of permutations drawn, or of outcomes enumerated.
    pub outcomes: usize,
    /// Which samples were exchanged.
    pub scheme: Scheme,
    /// The number of samples in blocks where both variables vary.
    pub informative: usize,
    /// Up to 999 values that picture the statistic's null distribution.
    pub null: Vec<f64>,
}

/// Tests whether `x` and `y` are independent, given `z` if there is one. No value may be missing.
///
/// ```
/// use rankdep::{Control, PType, TestOptions, dep_test};
///
/// let x: Vec<f64> = (0..40).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| (x / 4.0).sin()).collect();
/// let result = dep_test(&x.into(), &y.into(), None, &TestOptions::default(), &Control::default())?;
/// assert!(result.p_value.p < 1e-6 && result.p_value.kind == PType::Tail);
/// # Ok::<(), rankdep::Error>(())
/// ```
pub fn dep_test(
    x: &Variable<'_>,
    y: &Variable<'_>,
    z: Option<&Variable<'_>>,
    options: &TestOptions,
    control: &Control,
) -> Result<TestResult> {
    options.validate()?;
    let variables: Vec<_> = [("x", x), ("y", y)].into_iter().chain(z.map(|z| ("z", z))).collect();
    let samples = complete_length(&variables)?;
    control.run(20.0 * samples as f64 * options.permutations.count as f64, || {
        let (scheme, strata) = Scheme::choose(z)?;
        if let (Scheme::Matched(_), Some(z)) = (scheme, z) {
            return conditional::test([x, y, z], scheme, options, control);
        }
        let problem = Problem::within(&strata, x, y, &options.measure, control)?;
        problem.test(scheme, Effort::single(&options.permutations), options, control)
    })
}

/// Two bases, the samples that join them, and the blocks within which those are exchangeable.
pub(crate) struct Problem {
    pub comparison: Comparison,
    /// Each sample's atom of x and of y.
    pub atoms: (Vec<u32>, Vec<u32>),
    pub margins: Margins,
}

impl Problem {
    fn within(
        strata: &Strata,
        x: &Variable<'_>,
        y: &Variable<'_>,
        measure: &Measure,
        control: &Control,
    ) -> Result<Self> {
        let (x, y): (Ties, Ties) = rank_both(x, y, strata, measure, control)?;
        Ok(Self {
            comparison: Comparison::new(measure, &x.support, &y.support, control)?,
            atoms: x.matched_with(&y),
            margins: Margins::of_supports(&x.support, &y.support),
        })
    }

    pub fn test(self, scheme: Scheme, effort: Effort, options: &TestOptions, control: &Control) -> Result<TestResult> {
        let TestOptions { measure, permutations, .. } = options;
        let observed = self.comparison.observe((&self.atoms.0, &self.atoms.1), control)?;
        let informative = self.margins.informative();
        let pairing = Pairing::new(&self.comparison, self.margins, control)?;
        let null = Null::new(pairing, effort, permutations.seed, observed.value, control)?;
        Ok(TestResult {
            statistic: measure.statistic(observed.value),
            estimate: observed.estimate,
            resolution: observed.resolution,
            p_value: null.p_value(observed.value),
            outcomes: null.outcomes,
            scheme,
            informative,
            null: null.picture(PICTURED).into_iter().map(|value| measure.statistic(value)).collect(),
        })
    }
}

/// Tests whether all `variables` are jointly independent, given `z` if there is one.
///
/// Each is tested against all later ones. Under joint independence those p-values are
/// independent, and Fisher's method combines them. The statistic is the terms' sum.
pub fn joint_test(
    variables: &[Variable<'_>],
    z: Option<&Variable<'_>>,
    options: &TestOptions,
    control: &Control,
) -> Result<TestResult> {
    let mut terms = Vec::new();
    for ((first, rest), number) in joint_terms(variables)?.zip(0..) {
        let mut options = options.clone();
        options.permutations.seed = derive(options.permutations.seed, number);
        terms.push(dep_test(first, &rest, z, &options, control)?);
    }
    let p_value = PValue::combined(&terms.iter().map(|term| term.p_value).collect::<Vec<_>>());
    let mut joint = terms.swap_remove(0);
    for (term, shift) in terms.into_iter().zip(1..) {
        joint.statistic += term.statistic;
        joint.estimate = joint.estimate.max(term.estimate);
        joint.outcomes = joint.outcomes.max(term.outcomes);
        // An exact picture is sorted, so it is read in a scattered order.
        for (index, value) in joint.null.iter_mut().enumerate() {
            *value += term.null[derive(shift, index as u64) as usize % term.null.len()];
        }
    }
    Ok(TestResult { p_value, resolution: None, ..joint })
}
