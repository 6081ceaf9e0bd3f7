//! One null distribution: enumerated, or sampled and followed into the tail as far as it is needed.

use super::budget::{Effort, FEWEST_PARTICLES};
use super::enumerate::enumerate;
use super::layout::Margins;
use super::p_value::{PType, PValue};
use super::permuted::PermutedStatistic;
use super::splitting::{OrderedValue, Splitting, sort_descending};
use crate::control::{Control, chunks};
use crate::error::Result;
use crate::measure::comparison::Comparison;
use crate::measure::reduction::Threshold;
use crate::memory::reserve;
use crate::random::{Stream, derive};

/// A level that holds still for this many halvings has found nothing higher.
const STALLED_ROUNDS: usize = 24;

/// A step function from a statistic's value to its p-value.
///
/// It depends on the bases, the margins, the effort and the seed. Following it further changes nothing
/// that it held, so a p-value never depends on which other values were asked about.
pub(crate) struct Null {
    /// In increasing order. The steps are numbered by them, and one more lies `beyond`.
    values: Vec<f64>,
    p_values: Vec<PValue>,
    beyond: PValue,
    /// How many of the steps are not from the tail.
    body: usize,
    /// The sampled values, in the order drawn.
    draws: Vec<f64>,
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

impl Null {
    /// Enumerates the null if it is small. Otherwise nothing is known of it until it is [followed](Self::follow).
    pub fn new(
        comparison: &Comparison,
        margins: Margins,
        effort: Effort,
        seed: u64,
        control: &Control,
    ) -> Result<Self> {
        // Unlike nulls get unlike draws, so that their errors average out over a screen.
        let seed = derive(seed, margins.fingerprint());
        let statistic = PermutedStatistic::new(comparison, margins, control)?;
        let tables = enumerate(&statistic, effort.tables, control)?;
        let mut null = Self {
            values: Vec::new(),
            p_values: Vec::new(),
            beyond: PValue::sampled(0, effort.draws),
            body: 0,
            draws: Vec::new(),
            statistic,
            effort,
            seed,
            stage: Stage::Drawing(Vec::new()),
        };
        if let Some(tables) = tables {
            null.list(tables);
        }
        Ok(null)
    }

    fn list(&mut self, mut tables: Vec<(f64, f64)>) {
        tables.sort_by(|a, b| b.0.total_cmp(&a.0));
        let most = tables.iter().map(|table| table.1).fold(0.0, f64::max);
        // Small counts are recovered as whole numbers, so that the p-values are exact fractions.
        let ways = |ln_ways: f64| if most < 25.0 { ln_ways.exp().round() } else { (ln_ways - most).exp() };
        let mut total = 0.0;
        let mut running = |table: &(f64, f64)| {
            total += ways(table.1);
            total
        };
        let at_or_above: Vec<f64> = tables.iter().map(&mut running).collect();
        self.p_values = at_or_above.iter().rev().map(|ways| PValue::new(ways / total, 0.0, PType::Exact)).collect();
        self.values = tables.iter().rev().map(|table| table.0).collect();
        (self.body, self.beyond, self.stage) = (tables.len(), self.last(), Stage::Ended);
    }

    /// Follows the null until it reaches `value` or ends.
    pub fn follow(&mut self, value: f64, control: &Control) -> Result<()> {
        while value > self.settled() {
            self.advance(control)?;
        }
        Ok(())
    }

    /// Follows the null until it shows p-values of at most `p` or ends.
    pub fn follow_to_p(&mut self, p: f64, control: &Control) -> Result<()> {
        while self.settled() < f64::INFINITY && self.p_values.last().is_none_or(|last| last.p > p) {
            self.advance(control)?;
        }
        Ok(())
    }

    /// Makes all the draws, but leaves the tail.
    pub fn finish_drawing(&mut self, control: &Control) -> Result<()> {
        while matches!(self.stage, Stage::Drawing(_)) {
            self.advance(control)?;
        }
        Ok(())
    }

    fn advance(&mut self, control: &Control) -> Result<()> {
        self.stage = match std::mem::replace(&mut self.stage, Stage::Ended) {
            Stage::Drawing(largest) => self.draw_more(largest, control)?,
            Stage::BeforeTail { rank, level } => Stage::InTail(self.start_tail(rank, level, control)?),
            Stage::InTail(mut splitting) => {
                let goes_on = self.extend(splitting.advance(&self.statistic, control)?);
                if goes_on { Stage::InTail(splitting) } else { Stage::Ended }
            }
            Stage::Ended => Stage::Ended,
        };
        Ok(())
    }

    /// A value that the hth of L draws reaches has p = h / L (Besag and Clifford 1991).
    fn draw_more(&mut self, mut largest: Vec<f64>, control: &Control) -> Result<Stage> {
        const WORK_AT_ONCE: usize = 200_000;
        const BYTES_PER_DRAW: f64 = 56.0;
        let (done, wanted) = (self.draws.len(), self.effort.draws);
        let goal = self.effort.exceedances.map_or(wanted, |enough| wanted.min(done + enough + done / 4));
        let _room = reserve(BYTES_PER_DRAW * (goal - done) as f64, "The permutations", "Lower `B`")?;
        let passed = self.values.last().map(|&value| self.statistic.reduction.threshold(value));
        let runs = control
            .map(chunks(done..goal, WORK_AT_ONCE / self.statistic.cost()), |run| Ok(self.draw(run, passed.as_ref())))?;
        self.draws.reserve_exact(goal - done);
        runs.iter().for_each(|run| self.draws.extend(run));
        let Some(enough) = self.effort.exceedances else {
            largest.clone_from(&self.draws);
            largest.sort_unstable_by(f64::total_cmp);
            return Ok(self.count(&largest));
        };
        for (&value, drawn) in self.draws[done..].iter().zip(done + 1..) {
            if largest.len() + 1 == enough && self.values.last().is_some_and(|&known| value <= known) {
                continue;
            }
            largest.insert(largest.partition_point(|&other| other < value), value);
            if largest.len() == enough {
                self.values.push(largest.remove(0));
                self.p_values.push(PValue::sampled(enough - 1, drawn - 1));
            }
        }
        Ok(if goal < wanted { Stage::Drawing(largest) } else { self.count(&largest) })
    }

    /// Adds a step for each of the `largest` draws, as far as counting them is more precise than the tail.
    fn count(&mut self, largest: &[f64]) -> Stage {
        let (draws, mut counted, mut next) = (self.draws.len(), largest.len(), Stage::Ended);
        if self.effort.floor.is_some() {
            let rank = (draws / 200).max((draws / 80).min(32)).clamp(10, self.particle_count() / 3).min(largest.len());
            let level = largest[largest.len() - rank];
            counted = largest.partition_point(|&value| value <= level + self.tolerance());
            next = Stage::BeforeTail { rank, level };
        }
        self.values.extend(&largest[..counted]);
        self.p_values.extend((0..counted).map(|below| PValue::sampled(largest.len() - below, draws)));
        self.body = self.values.len();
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
        const VERY_MANY_SAMPLES: usize = 50_000;
        let samples = self.statistic.layout.start.len();
        let fewest = if samples > VERY_MANY_SAMPLES { FEWEST_PARTICLES } else { 2 * FEWEST_PARTICLES };
        self.effort.particles.min((PLACES_IN_ALL / samples).max(fewest))
    }

    fn start_tail(&self, rank: usize, level: f64, control: &Control) -> Result<Splitting> {
        let bytes = self.particle_count() * self.statistic.particle_bytes();
        let _room = reserve(bytes as f64, "Following the tail", "Set `tail` to false")?;
        let seed = derive(self.seed, u64::MAX);
        let mut stream = Stream::new(seed, 0);
        let high = self.draws.iter().enumerate().filter(|(_, value)| **value >= level - self.tolerance());
        let mut best: Vec<(usize, OrderedValue)> =
            high.map(|(number, &value)| (number, OrderedValue { value, draw: stream.uniform() })).collect();
        sort_descending(&mut best, self.tolerance());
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
    fn extend(&mut self, passed: Vec<(f64, PValue)>) -> bool {
        let (reached, floor) = (passed[passed.len() - 1].1.p, self.effort.floor.unwrap_or(1.0));
        for (value, p_value) in passed {
            if value <= self.reach() {
                continue;
            }
            if p_value.p < floor {
                self.beyond = p_value.at_least(floor.min(self.last().p));
                return false;
            }
            self.values.push(value);
            self.p_values.push(p_value);
        }
        // If it has stalled, all that is known of higher values is that they are rarer than the last one found.
        self.beyond = PValue { kind: PType::Floor, ..self.last() };
        reached >= self.last().p * 0.5_f64.powi(STALLED_ROUNDS as i32)
    }

    fn last(&self) -> PValue {
        self.at_step(self.values.len() - 1)
    }

    pub fn tolerance(&self) -> f64 {
        self.statistic.reduction.tolerance
    }

    /// The largest value that lies on a known step.
    pub fn reach(&self) -> f64 {
        self.values.last().map_or(f64::NEG_INFINITY, |last| last + self.tolerance())
    }

    /// The largest value whose p-value is final.
    fn settled(&self) -> f64 {
        if matches!(self.stage, Stage::Ended) { f64::INFINITY } else { self.reach() }
    }

    fn is_exact(&self) -> bool {
        self.draws.is_empty() && !self.values.is_empty()
    }

    /// The number of outcomes enumerated or drawn.
    pub fn outcomes(&self) -> usize {
        if self.is_exact() { self.values.len() } else { self.draws.len() }
    }

    /// No p-value is below this, because of the design, the number of draws or the floor.
    pub fn least_p(&self) -> f64 {
        if self.is_exact() {
            return self.p_value(self.values[self.values.len() - 1]).p;
        }
        self.effort.floor.unwrap_or(PValue::sampled(0, self.effort.draws).p).max(self.statistic.layout.rarest_outcome)
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let particles = if matches!(self.stage, Stage::InTail(_)) { self.particle_count() } else { 0 };
        let steps = self.values.capacity() * (size_of::<f64>() + size_of::<PValue>());
        8 * self.draws.capacity() + steps + particles * self.statistic.particle_bytes() + self.statistic.bytes()
    }

    /// The values of the steps so far.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Those before the tail, once [drawing has finished](Self::finish_drawing).
    pub fn body(&self) -> &[f64] {
        &self.values[..self.body]
    }

    #[inline(always)]
    pub fn step(&self, value: f64) -> usize {
        let least = value - self.tolerance();
        self.values.partition_point(|&known| known < least)
    }

    #[inline]
    pub fn at_step(&self, step: usize) -> PValue {
        self.p_values.get(step).copied().unwrap_or(self.beyond)
    }

    /// The p-value of a `value` that the null was followed to.
    pub fn p_value(&self, value: f64) -> PValue {
        self.at_step(self.step(value))
    }

    /// A value that every p-value of at most `p` lies above.
    pub fn critical_value(&self, p: f64) -> f64 {
        match self.p_values.partition_point(|step| step.p > p) {
            0 => f64::NEG_INFINITY,
            all if all == self.values.len() && self.settled() == f64::INFINITY && self.beyond.p > p => f64::INFINITY,
            steps => self.values[steps - 1],
        }
    }

    /// Up to `most` values from the null: draws, or evenly spaced quantiles if it is exact.
    pub fn null_sample(&self, most: usize) -> Vec<f64> {
        if !self.is_exact() {
            return self.draws[..most.min(self.draws.len())].to_vec();
        }
        let quantile = |index: usize| self.critical_value((index as f64 + 0.5) / most as f64);
        (0..most).map(|index| quantile(index).min(self.values[self.values.len() - 1])).collect()
    }
}
