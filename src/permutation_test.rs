//! A test once its data are embedded: its options, its permutation problem and its result.

use crate::coefficient::rank_both;
use crate::control::Control;
use crate::data::{Ranked, Strata, Variable};
use crate::error::Result;
use crate::measure::Measure;
use crate::measure::comparison::Comparison;
use crate::null::{Budget, Effort, Null, NullModel, PValue, Permutations, Tilt};
use crate::scheme::{Conditioning, Scheme};

/// How many values of the null a result keeps.
pub(crate) const NULL_SAMPLE_SIZE: usize = 999;

/// What to test with.
#[derive(Clone, Debug, Default)]
pub struct TestOptions {
    /// The measure of dependence. `None` is the [recommended](Scheme::recommended) one for `z`.
    pub measure: Option<Measure>,
    /// How its null distribution is found.
    pub permutations: Permutations,
    /// How a `z` with continuous columns is treated.
    pub conditioning: Conditioning,
}

impl TestOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        self.measure.iter().try_for_each(Measure::validate)?;
        self.permutations.validate()
    }

    pub(crate) fn scheme(&self, z: Option<&Variable<'_>>) -> Result<(Scheme, Strata)> {
        Scheme::choose(z, self.measure.as_ref(), &self.conditioning)
    }

    pub(crate) fn measure_for(&self, scheme: Scheme) -> Measure {
        self.measure.clone().unwrap_or_else(|| scheme.recommended())
    }
}

/// The outcome of a test.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TestResult {
    /// The measure's value.
    pub statistic: f64,
    /// An effect size from 0 to 1: the largest canonical correlation of the functions used.
    pub estimate: f64,
    /// For the multiscale measure, how many functions of x and of y gave the best score.
    pub resolution: Option<(usize, usize)>,
    /// The p-value, its precision, and how it was got.
    pub p_value: PValue,
    /// The number of permutations drawn, or of outcomes enumerated. The saddlepoint needs none.
    pub outcomes: usize,
    /// Which samples were exchanged.
    pub scheme: Scheme,
    /// The number of samples in blocks where both variables vary, or of such subjects.
    pub informative: usize,
    /// Up to 999 values from the statistic's null distribution or, with the saddlepoint, from its Gaussian limit.
    pub null: Vec<f64>,
    /// See [`Hit::hazard_ratio`](crate::Hit::hazard_ratio).
    pub hazard_ratio: Option<f64>,
}

/// Two bases, the samples that join them, and the blocks within which those are exchangeable.
pub(crate) struct PermutationTest {
    pub comparison: Comparison,
    pub model: NullModel,
    /// Each sample's atom of x and of y.
    pub atoms: (Vec<u32>, Vec<u32>),
}

impl PermutationTest {
    pub fn within(
        strata: &Strata,
        x: &Variable<'_>,
        y: &Variable<'_>,
        measure: &Measure,
        control: &Control,
    ) -> Result<Self> {
        let (x, y): (Ranked, Ranked) = rank_both(x, y, strata, measure, control)?;
        let comparison = Comparison::new(measure, &x.support, &y.support, control)?;
        let model = NullModel::of_supports(comparison.clone(), [&x.support, &y.support]);
        Ok(Self { comparison, model, atoms: x.paired_atoms(&y) })
    }

    pub fn test(&self, scheme: Scheme, effort: Effort, options: &TestOptions, control: &Control) -> Result<TestResult> {
        let (model, budget) = (&self.model, Budget::unshared(&options.permutations, 1));
        let cross = self.comparison.cross((&self.atoms.0, &self.atoms.1), control)?;
        let (measure, observed) = (options.measure_for(scheme), self.comparison.observe(&cross));
        let value = model.to_null_scale(observed.value);
        let exact = Null::exact(model, effort.tables, control)?;
        let saddlepoint = match exact {
            Some(_) => None,
            None if matches!(scheme, Scheme::Matched(_)) || budget.is_sampled(model) => {
                budget.beyond_the_tail(model, &cross, value, &mut Tilt::default())?
            }
            None => Some(model.saddlepoint()?.p_value(&cross, value, budget.floor(), &mut Tilt::default())?),
        };
        let (p_value, outcomes, null) = if let Some(p_value) = saddlepoint {
            (p_value, 0, model.saddlepoint()?.limit.sample(NULL_SAMPLE_SIZE))
        } else {
            let mut null = exact.map_or_else(|| Null::sampled(model, effort, budget.seed(), control), Ok)?;
            null.follow(value, control)?;
            (null.steps.p_value(value), null.outcomes(), null.sample(NULL_SAMPLE_SIZE))
        };
        Ok(TestResult {
            statistic: measure.statistic(observed.value),
            estimate: observed.estimate,
            resolution: observed.resolution,
            p_value,
            outcomes,
            hazard_ratio: None,
            scheme,
            informative: model.margins().informative(),
            null: null.into_iter().map(|value| measure.statistic(model.to_observed_scale(value))).collect(),
        })
    }
}
