//! A null distribution made of steps: enumerated, or sampled and followed as far as it is needed.

use super::budget::Effort;
use super::enumerate::enumerate;
use super::model::NullModel;
use super::p_value::PValue;
use super::permuted::PermutedStatistic;
use super::sampler::Sampler;
use super::steps::Steps;
use crate::control::Control;
use crate::error::Result;
use crate::random::derive;

pub(crate) struct Null {
    /// As far as it was followed.
    pub steps: Steps,
    /// No p-value is below this, because of the design, the number of draws or the floor.
    pub least_p: f64,
    /// `None` if it is exact.
    sampler: Option<Sampler>,
}

impl Null {
    /// The exact null, if it has at most this many `tables`.
    pub fn exact(model: &NullModel, tables: usize, control: &Control) -> Result<Option<Self>> {
        if !model.may_have_few(tables) {
            return Ok(None);
        }
        Ok(enumerate(&model.comparison, model.margins(), tables, control)?.map(|tables| {
            let steps = Steps::exact(tables, model.comparison.reduction.tolerance);
            Self { least_p: steps.beyond.p, steps, sampler: None }
        }))
    }

    /// Nothing is known of it until it is [followed](Self::follow).
    pub fn sampled(model: &NullModel, effort: Effort, seed: u64, control: &Control) -> Result<Self> {
        let (margins, unreached) = (model.margins(), PValue::sampled(0, effort.draws));
        let statistic = PermutedStatistic::new(&model.comparison, margins, control)?;
        Ok(Self {
            steps: Steps::new(unreached, model.comparison.reduction.tolerance),
            least_p: effort.floor.unwrap_or(unreached.p).max(margins.rarest_outcome()),
            // Unlike nulls get unlike draws, so that their errors average out over a screen.
            sampler: Some(Sampler::new(statistic, effort, derive(seed, margins.fingerprint()))),
        })
    }

    /// Exact if it can be, and otherwise sampled.
    pub fn new(model: &NullModel, effort: Effort, seed: u64, control: &Control) -> Result<Self> {
        Self::exact(model, effort.tables, control)?.map_or_else(|| Self::sampled(model, effort, seed, control), Ok)
    }

    fn advance_while(&mut self, goes_on: impl Fn(&Steps, &Sampler) -> bool, control: &Control) -> Result<()> {
        while let Some(sampler) = self.sampler.as_mut().filter(|own| !own.has_ended() && goes_on(&self.steps, own)) {
            sampler.advance(&mut self.steps, control)?;
        }
        Ok(())
    }

    /// Follows the null until it reaches `value` or ends.
    pub fn follow(&mut self, value: f64, control: &Control) -> Result<()> {
        self.advance_while(|steps, _| value > steps.reach(), control)
    }

    /// Follows the null until it shows p-values of at most `p` or ends.
    pub fn follow_to_p(&mut self, p: f64, control: &Control) -> Result<()> {
        self.advance_while(|steps, _| steps.p_values.last().is_none_or(|last| last.p > p), control)
    }

    /// Makes all the draws, but leaves the tail.
    pub fn finish_drawing(&mut self, control: &Control) -> Result<()> {
        self.advance_while(|_, sampler| sampler.is_drawing(), control)
    }

    pub fn is_exact(&self) -> bool {
        self.sampler.is_none()
    }

    /// The number of outcomes enumerated or drawn.
    pub fn outcomes(&self) -> usize {
        self.sampler.as_ref().map_or(self.steps.values.len(), |sampler| sampler.draws.len())
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let steps = self.steps.values.capacity() * (size_of::<f64>() + size_of::<PValue>());
        steps + self.sampler.as_ref().map_or(0, Sampler::bytes)
    }

    /// A value that every p-value of at most `p` lies above.
    pub fn critical_value(&self, p: f64) -> f64 {
        let (Steps { values, p_values, beyond, .. }, has_ended) =
            (&self.steps, self.sampler.as_ref().is_none_or(Sampler::has_ended));
        match p_values.partition_point(|step| step.p > p) {
            0 => f64::NEG_INFINITY,
            all if all == values.len() && has_ended && beyond.p > p => f64::INFINITY,
            steps => values[steps - 1],
        }
    }

    /// Up to `most` values from the null: draws, or evenly spaced quantiles if it is exact.
    pub fn sample(&self, most: usize) -> Vec<f64> {
        if let Some(Sampler { draws, .. }) = &self.sampler {
            return draws[..most.min(draws.len())].to_vec();
        }
        let largest = self.steps.values[self.steps.values.len() - 1];
        (0..most).map(|index| self.critical_value((index as f64 + 0.5) / most as f64).min(largest)).collect()
    }
}
