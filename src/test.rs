//! Permutation tests of one dependence.

use crate::coefficient::joint_terms;
use crate::conditional::Adjuster;
use crate::conditional::matched::{Covariates, Prepared};
use crate::control::Control;
use crate::data::{Variable, complete_length};
use crate::error::Result;
use crate::measure::{Measure, Side};
use crate::null::{Effort, PValue};
use crate::permutation_test::{PermutationTest, TestOptions, TestResult};
use crate::random::derive;
use crate::scheme::Scheme;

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
        let ((scheme, strata), effort) = (options.scheme(z)?, Effort::single(&options.permutations));
        let (problem, effort) = match (scheme, z, &options.measure_for(scheme)) {
            (Scheme::Adjusted, Some(z), measure) => {
                let adjuster = Adjuster::new(z, measure, control)?;
                let (x, y) = control.both(|| adjuster.adjust(x, Side::X), || adjuster.adjust(y, Side::Y))?;
                // The null is only approximate, so a precise tail would be wasted.
                (adjuster.problem([&x, &y], true)?, effort.modest())
            }
            (Scheme::Matched(_), Some(z), Measure::Chs(chs)) => {
                let z = Covariates::new(z, control)?;
                let y = Prepared::new(y, &z, (chs, options.conditioning.detrend), control)?;
                (y.against(x, control)?.0, effort.modest())
            }
            (_, _, measure) => (PermutationTest::within(&strata, x, y, measure, control)?, effort),
        };
        problem.test(scheme, effort, options, control)
    })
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
        // An exact null's sample is sorted, so it is read in a scattered order.
        for (index, value) in joint.null.iter_mut().enumerate() {
            *value += term.null[derive(shift, index as u64) as usize % term.null.len()];
        }
    }
    Ok(TestResult { p_value, resolution: None, ..joint })
}
