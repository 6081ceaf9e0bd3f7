//! A test once its data are embedded: its options, its permutation problem and its result.

use crate::coefficient::rank_both;
use crate::control::Control;
use crate::data::{Ranked, Strata, Variable};
use crate::error::Result;
use crate::measure::Measure;
use crate::measure::comparison::Comparison;
use crate::null::{Effort, Margins, Null, PType, PValue, Permutations, is_rarer_than};
use crate::scheme::{Conditioning, Scheme};

/// How many values of the null a result keeps.
const NULL_SAMPLE_SIZE: usize = 999;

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
    /// The number of permutations drawn, or of outcomes enumerated.
    pub outcomes: usize,
    /// Which samples were exchanged.
    pub scheme: Scheme,
    /// The number of samples in blocks where both variables vary.
    pub informative: usize,
    /// Up to 999 values from the statistic's null distribution.
    pub null: Vec<f64>,
}

/// Two bases, the samples that join them, and the blocks within which those are exchangeable.
pub(crate) struct PermutationTest {
    pub comparison: Comparison,
    /// Each sample's atom of x and of y.
    pub atoms: (Vec<u32>, Vec<u32>),
    pub margins: Margins,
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
        Ok(Self {
            comparison: Comparison::new(measure, &x.support, &y.support, control)?,
            atoms: x.paired_atoms(&y),
            margins: Margins::of_supports(&x.support, &y.support),
        })
    }

    pub fn test(self, scheme: Scheme, effort: Effort, options: &TestOptions, control: &Control) -> Result<TestResult> {
        let (measure, permutations) = (options.measure_for(scheme), &options.permutations);
        let observed = self.comparison.observe((&self.atoms.0, &self.atoms.1), control)?;
        let informative = self.margins.informative();
        let known_floor =
            effort.floor.filter(|&floor| is_rarer_than(floor, observed.value, &self.comparison, &self.margins));
        let effort = if known_floor.is_some() { effort.for_sample(NULL_SAMPLE_SIZE) } else { effort };
        let mut null = Null::new(&self.comparison, self.margins, effort, permutations.seed, control)?;
        null.follow(observed.value, control)?;
        let p_value = match (null.p_value(observed.value), known_floor) {
            (PValue { kind: PType::Sampled, .. }, Some(floor)) => PValue::new(floor, 0.0, PType::Floor),
            (p_value, _) => p_value,
        };
        Ok(TestResult {
            statistic: measure.statistic(observed.value),
            estimate: observed.estimate,
            resolution: observed.resolution,
            p_value,
            outcomes: null.outcomes(),
            scheme,
            informative,
            null: null.null_sample(NULL_SAMPLE_SIZE).into_iter().map(|value| measure.statistic(value)).collect(),
        })
    }
}
