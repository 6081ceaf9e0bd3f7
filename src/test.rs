//! Permutation tests of one dependence.

use crate::coefficient::joint_terms;
use crate::conditional::Adjuster;
use crate::conditional::matched::{Covariates, Prepared};
use crate::control::Control;
use crate::data::{Strata, Variable, complete_length};
use crate::error::{Error, Result, Untestable};
use crate::measure::{Measure, Side};
use crate::null::{Effort, PValue};
use crate::permutation_test::{NULL_SAMPLE_SIZE, PermutationTest, TestOptions, TestResult};
use crate::random::derive;
use crate::scheme::{Given, Scheme};
use crate::study::{Design, Input, Outcome, Study, Subjects, Survival};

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
    control.run(work(samples, options), || {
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

/// About how many multiply-adds a test takes.
fn work(samples: usize, options: &TestOptions) -> f64 {
    20.0 * samples as f64 * options.permutations.count as f64
}

/// The same as [`dep_test`] for samples that come from `subjects`, which may have any codes.
///
/// If either variable is fixed within subjects, whole subjects are permuted. Otherwise the test is of the effect of
/// `y` on `x` in the population, from which each subject's own may differ. The two change places if only `x` has
/// few values, as a treatment does.
pub fn subject_test(
    [x, y]: [&Variable<'_>; 2],
    subjects: &[u32],
    z: Option<&Variable<'_>>,
    options: &TestOptions,
    control: &Control,
) -> Result<TestResult> {
    complete_length(&[("x", x), ("y", y), ("subject", &Variable::categorical(subjects))])?;
    let subjects = Subjects::new(subjects)?.with_scheme_for(std::slice::from_ref(x), Some(std::slice::from_ref(y)))?;
    let design = Design { subjects: Some(&subjects), survival: None };
    if subjects.are_compared || !is_set_by_design(x)? || is_set_by_design(y)? {
        return study_test([x, y], design, z, options, control);
    }
    let result = study_test([y, x], design, z, options, control).map_err(|error| match error {
        Error::Untestable(Untestable::ConstantX) => Untestable::ConstantY.into(),
        Error::Untestable(Untestable::ConstantY) => Untestable::ConstantX.into(),
        other => other,
    })?;
    Ok(TestResult { resolution: result.resolution.map(|(y, x)| (x, y)), ..result })
}

/// Whether it has few values, as treatments and visit days do, and is not mostly one of several, as counts are.
fn is_set_by_design(variable: &Variable<'_>) -> Result<bool> {
    let (samples, ties) = (variable.shape().0, Strata::of(variable)?.sizes(variable.shape().0));
    Ok(ties.len() == 2 || 2 * ties.len() <= samples && ties.iter().all(|&tie| 2 * tie as usize <= samples))
}

/// Tests whether the hazard of a censored outcome depends on `x`, in any way and at any time. With `subjects`, each
/// has one outcome and several samples of `x`.
pub fn survival_test(
    x: &Variable<'_>,
    y: &Survival,
    subjects: Option<&[u32]>,
    z: Option<&Variable<'_>>,
    options: &TestOptions,
    control: &Control,
) -> Result<TestResult> {
    let subjects = subjects.map(Subjects::new).transpose()?;
    study_test(
        [x, &y.times.clone().into()],
        Design { subjects: subjects.as_ref(), survival: Some(y) },
        z,
        options,
        control,
    )
}

fn study_test(
    [x, y]: [&Variable<'_>; 2],
    design: Design<'_>,
    z: Option<&Variable<'_>>,
    options: &TestOptions,
    control: &Control,
) -> Result<TestResult> {
    options.validate()?;
    let samples = complete_length(&Vec::from_iter([("x", x), ("y", y)].into_iter().chain(z.map(|z| ("z", z)))))?;
    design.validate(samples, options)?;
    control.run(work(samples, options), || {
        let study = Study::new(design, z, Given::new(design.of_samples(z))?, samples, control)?;
        let embed = |side, own: &Variable<'_>| study.embed(side, Input::Dense(Variable::joined([own])));
        let ((x, y), scheme) =
            (control.both(|| embed(Side::X, x), || embed(Side::Y, y))?, design.scheme().unwrap_or(Scheme::Free));
        match study.test([&x, &y])? {
            Outcome::ToPermute(problem) => {
                let result = problem.test.test(scheme, Effort::single(&options.permutations), options, control)?;
                let resolution = result.resolution.map(|own| problem.resolution(own));
                Ok(TestResult { resolution, informative: problem.informative, ..result })
            }
            Outcome::Tested(own) => Ok(TestResult {
                statistic: own.observed.value,
                estimate: own.observed.estimate,
                resolution: own.observed.resolution,
                p_value: own.p_value.at_least(options.permutations.p_min.unwrap_or(0.0)),
                outcomes: 0,
                scheme,
                informative: study.units().0,
                null: own.limit().sample(NULL_SAMPLE_SIZE),
                hazard_ratio: Some(own.hazard_ratio).filter(|ratio| !ratio.is_nan()),
            }),
        }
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
