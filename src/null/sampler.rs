//! Drawing a null's steps, and following them into the tail.
//!
//! They depend on the bases, the margins, the effort and the seed. Going further changes no step that
//! was known, so a p-value never depends on which other values were asked about.

use super::budget::{Effort, FEWEST_PARTICLES};
use super::p_value::{PType, PValue};
use super::permuted::PermutedStatistic;
use super::splitting::{OrderedValue, Splitting, sort_descending};
use super::steps::Steps;
use crate::control::{Control, chunks};
use crate::error::Result;
use crate::measure::reduction::Threshold;
use crate::memory::reserve;
use crate::random::{Stream, derive};

/// A level that holds still for this many halvings has found nothing higher.
const STALLED_ROUNDS: usize = 24;

pub(super) struct Sampler {
    /// The sampled values, in the order drawn.
    pub draws: Vec<f64>,
    statistic: PermutedStatistic,
    effort: Effort,
    seed: u64,
    stage: Stage,
}

enum Stage {
    /// With the largest draws so far in increasing order, where sampling may stop early.
    Drawing(Vec<f64>),
    /// The tail will start from the draws above this `level`, which has this `rank` from the top.
    BeforeTail {
        rank: usize,
        level: f64,
    },
    InTail(Splitting),
    Ended,
}

impl Sampler {
    pub fn new(statistic: PermutedStatistic, effort: Effort, seed: u64) -> Self {
        Self { draws: Vec::new(), statistic, effort, seed, stage: Stage::Drawing(Vec::new()) }
    }

    pub fn is_drawing(&self) -> bool {
        matches!(self.stage, Stage::Drawing(_))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Ended)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let particles = if matches!(self.stage, Stage::InTail(_)) { self.particle_count() } else { 0 };
        8 * self.draws.capacity() + particles * self.statistic.particle_bytes() + self.statistic.bytes()
    }

    pub fn advance(&mut self, steps: &mut Steps, control: &Control) -> Result<()> {
        self.stage = match std::mem::replace(&mut self.stage, Stage::Ended) {
            Stage::Drawing(largest) => self.draw_more(steps, largest, control)?,
            Stage::BeforeTail { rank, level } => Stage::InTail(self.start_tail(rank, level, control)?),
            Stage::InTail(mut splitting) => {
                let goes_on = self.extend(steps, splitting.advance(&self.statistic, control)?);
                if goes_on { Stage::InTail(splitting) } else { Stage::Ended }
            }
            Stage::Ended => Stage::Ended,
        };
        Ok(())
    }

    /// A value that the hth of L draws reaches has p = h / L (Besag and Clifford 1991).
    fn draw_more(&mut self, steps: &mut Steps, mut largest: Vec<f64>, control: &Control) -> Result<Stage> {
        const WORK_AT_ONCE: usize = 200_000;
        const BYTES_PER_DRAW: f64 = 56.0;
        let (done, wanted) = (self.draws.len(), self.effort.draws);
        let goal = self.effort.exceedances.map_or(wanted, |enough| wanted.min(done + enough + done / 4));
        let _room = reserve(BYTES_PER_DRAW * (goal - done) as f64, "The permutations", "Lower `B`")?;
        let passed = steps.values.last().map(|&value| self.statistic.reduction.threshold(value));
        let runs = control
            .map(chunks(done..goal, WORK_AT_ONCE / self.statistic.cost()), |run| Ok(self.draw(run, passed.as_ref())))?;
        self.draws.reserve_exact(goal - done);
        runs.iter().for_each(|run| self.draws.extend(run));
        let Some(enough) = self.effort.exceedances else {
            largest.clone_from(&self.draws);
            largest.sort_unstable_by(f64::total_cmp);
            return Ok(self.count(steps, &largest));
        };
        for (&value, drawn) in self.draws[done..].iter().zip(done + 1..) {
            if largest.len() + 1 == enough && steps.values.last().is_some_and(|&known| value <= known) {
                continue;
            }
            largest.insert(largest.partition_point(|&other| other < value), value);
            if largest.len() == enough {
                steps.values.push(largest.remove(0));
                steps.p_values.push(self.sampled(enough - 1, drawn - 1));
            }
        }
        Ok(if goal < wanted { Stage::Drawing(largest) } else { self.count(steps, &largest) })
    }

    fn sampled(&self, exceeding: usize, draws: usize) -> PValue {
        PValue::sampled(exceeding, draws).at_least(self.effort.floor.unwrap_or(0.0))
    }

    /// Adds a step for each of the `largest` draws, as far as counting them is more precise than the tail.
    fn count(&self, steps: &mut Steps, largest: &[f64]) -> Stage {
        let (draws, mut counted, mut next) = (self.draws.len(), largest.len(), Stage::Ended);
        if self.effort.floor.is_some() {
            let rank = (draws / 200).max((draws / 80).min(32)).clamp(10, self.particle_count() / 3).min(largest.len());
            let level = largest[largest.len() - rank];
            counted = largest.partition_point(|&value| value <= level + self.statistic.reduction.tolerance);
            next = Stage::BeforeTail { rank, level };
        }
        steps.values.extend(&largest[..counted]);
        steps.p_values.extend((0..counted).map(|below| self.sampled(largest.len() - below, draws)));
        steps.body = steps.values.len();
        next
    }

    /// Values below a threshold that the steps have `passed` matter to no later one, and come as −∞.
    fn draw(&self, numbers: std::ops::Range<usize>, passed: Option<&Threshold>) -> Vec<f64> {
        let mut arrangement = self.statistic.layout.start.clone();
        let (mut state, mut scratch) = (self.statistic.new_state(), self.statistic.reduction.scratch());
        let value = |number: usize| {
            self.arrange(number, &mut arrangement);
            self.statistic.set_state(&arrangement, &mut state);
            let is_passed = passed.is_some_and(|passed| self.statistic.is_below(&state, passed, &mut scratch));
            if is_passed { f64::NEG_INFINITY } else { self.statistic.value(&state, &mut scratch) }
        };
        numbers.map(value).collect()
    }

    /// Each draw has its own stream, so it can be made again.
    fn arrange(&self, number: usize, arrangement: &mut [u32]) {
        self.statistic.layout.shuffle(arrangement, Stream::new(self.seed, number as u64));
    }

    /// Fewer for very many samples, where each particle is large.
    fn particle_count(&self) -> usize {
        const PLACES_IN_ALL: usize = 1 << 22;
        const FOR_SEPARATE_MODES: usize = 3;
        const VERY_MANY_SAMPLES: usize = 50_000;
        let samples = self.statistic.layout.start.len();
        let fewest = if samples > VERY_MANY_SAMPLES { FEWEST_PARTICLES } else { 2 * FEWEST_PARTICLES };
        let multiple = if self.statistic.hits.is_some() { FOR_SEPARATE_MODES } else { 1 };
        (multiple * self.effort.particles).min((PLACES_IN_ALL / samples).max(fewest))
    }

    fn start_tail(&self, rank: usize, level: f64, control: &Control) -> Result<Splitting> {
        let bytes = self.particle_count() * self.statistic.particle_bytes();
        let _room = reserve(bytes as f64, "Following the tail", "Set `tail` to false")?;
        let seed = derive(self.seed, u64::MAX);
        let mut stream = Stream::new(seed, 0);
        let high =
            self.draws.iter().enumerate().filter(|(_, value)| **value >= level - self.statistic.reduction.tolerance);
        let mut best: Vec<(usize, OrderedValue)> =
            high.map(|(number, &value)| (number, OrderedValue { value, draw: stream.uniform() })).collect();
        sort_descending(&mut best, self.statistic.reduction.tolerance);
        let again = |&(number, ordered): &(usize, OrderedValue)| {
            let mut arrangement = self.statistic.layout.start.clone();
            self.arrange(number, &mut arrangement);
            Ok((arrangement, ordered))
        };
        let level = (best[rank - 1].1, PValue::sampled(rank - 1, self.draws.len()));
        Ok(Splitting::new(&self.statistic, control.map(&best[..rank - 1], again)?, level, self.particle_count(), seed))
    }

    /// Adds a round's steps, and says whether to go on. Of tied values only the first counts, because
    /// the p-value includes all ties.
    fn extend(&self, steps: &mut Steps, passed: Vec<(f64, PValue)>) -> bool {
        let (reached, floor) = (passed[passed.len() - 1].1.p, self.effort.floor.unwrap_or(1.0));
        for (value, p_value) in passed {
            if value <= steps.reach() {
                continue;
            }
            if p_value.p < floor {
                steps.beyond = p_value.at_least(floor.min(steps.last().p));
                return false;
            }
            steps.values.push(value);
            steps.p_values.push(p_value);
        }
        // If it has stalled, all that is known of higher values is that they are rarer than the last one found.
        steps.beyond = PValue { kind: PType::Floor, ..steps.last() };
        reached >= steps.last().p * 0.5_f64.powi(STALLED_ROUNDS as i32)
    }
}
