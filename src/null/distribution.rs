//! One null distribution: enumerated, or sampled and then followed into the tail on demand.

use super::enumerate::enumerate;
use super::p_value::{PType, PValue, Permutations};
use super::pairing::Pairing;
use super::splitting::{Splitting, Standing, sort_by_standing};
use crate::control::{Control, chunks};
use crate::error::{Result, require_memory};
use crate::random::{Stream, derive};

const DEEPEST: f64 = 1e-30;
/// Sampling may stop once every statistic it serves has this many exceedances: a 12% error.
const ENOUGH_EXCEEDANCES: usize = 64;
/// A level that holds still for this many halvings has found nothing higher.
const STALLED_ROUNDS: usize = 24;
const FEWEST_PARTICLES: usize = 128;

/// How much work a null deserves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    /// The most outcomes to enumerate.
    tables: usize,
    draws: usize,
    particles: usize,
    /// How far to follow the tail, if at all.
    floor: Option<f64>,
    stops_early: bool,
}

impl Effort {
    /// For a single test, which runs all B permutations.
    pub fn single(options: &Permutations) -> Self {
        const FEWEST_TO_START_A_TAIL: usize = 19;
        let draws = if options.tail { options.count.max(FEWEST_TO_START_A_TAIL) } else { options.count };
        let floor = options.tail.then(|| options.p_min.unwrap_or(DEEPEST));
        Self { tables: options.count, draws, particles: 768, floor, stops_early: false }
    }

    /// For a single test whose null is only approximate, so that a precise tail would be wasted.
    pub fn approximate(options: &Permutations) -> Self {
        Self::single(options).with_enough_particles()
    }

    /// For one of a screen's `nulls`, which serves `served` of its `tests`.
    ///
    /// A shared null's error moves all its p-values together, so it gets more work. Where there
    /// are many nulls, the rarely used ones get less, and go only as deep as any adjustment needs.
    pub fn shared(options: &Permutations, served: u64, tests: u64, nulls: usize) -> Self {
        const FEW_NULLS: usize = 100;
        let single = Self::single(options);
        let share = served as f64 / tests.max(served) as f64;
        if served >= 100 && share >= 0.05 {
            let more = ((20.0 * share).min(10.0) * options.count as f64).min(1e5) as usize;
            let draws = if options.tail { single.draws.max(more) } else { single.draws };
            return Self { draws, particles: if share > 0.5 { 1_024 } else { single.particles }, ..single };
        }
        let stops_early = served < 100;
        if nulls <= FEW_NULLS {
            return Self { stops_early, ..single }.with_enough_particles();
        }
        let floor = options.tail.then(|| options.p_min.unwrap_or(1e-3 / tests as f64));
        // Among thousands of small jobs, splitting reaches the tail sooner than more draws would.
        let is_crowded = options.tail && nulls > 10 * FEW_NULLS;
        let draws = if is_crowded && served < 1_000 { single.draws.min(2_500) } else { single.draws };
        let effort = Self { draws, floor, stops_early, particles: FEWEST_PARTICLES, ..single };
        // Tails take most of such a screen's time, so it gives up some precision. Its errors show that.
        if is_crowded && tests > 1_000_000 { effort } else { effort.with_enough_particles() }
    }

    /// Each halving adds its error. These many keep nine estimates in ten within a factor of 2 down
    /// to the floor or 1e-10, and within a factor of 3 beyond.
    fn with_enough_particles(self) -> Self {
        let halvings = (0.01 / self.floor.unwrap_or(1.0)).log2();
        Self { particles: ((12.0 * halvings) as usize).clamp(FEWEST_PARTICLES, 384), ..self }
    }

    /// For a pair of a joint screen of `tests`, or for a class of its pairs.
    pub fn joint(options: &Permutations, tests: u64, is_one_pair: bool) -> Self {
        Self {
            stops_early: is_one_pair,
            draws: Self::single(options).draws,
            ..Self::shared(options, 1, tests, tests as usize)
        }
    }

    pub fn floor(&self) -> Option<f64> {
        self.floor
    }

    /// For a null that is only to be drawn, from at most `draws` permutations.
    pub fn for_picture(self, draws: usize) -> Self {
        Self { draws: self.draws.min(draws), floor: None, ..self }
    }

    /// For a null that only has to put tie patterns on one scale, down to `floor`.
    pub fn rough(floor: f64) -> Self {
        Self { tables: 2_000, draws: 2_000, particles: 48, floor: Some(floor), stops_early: false }
    }
}

/// A step function from a statistic's value to its p-value.
///
/// It depends on the pairing, the effort and the seed. Following it further changes nothing that it held.
pub(crate) struct Null {
    /// In increasing order. The steps are numbered by them, and one more lies beyond.
    values: Vec<f64>,
    /// The p-values of the last steps, where they are not just counts of `draws`.
    listed: Vec<PValue>,
    beyond: PValue,
    /// The sampled values, in the order drawn.
    pub draws: Vec<f64>,
    /// The number of outcomes enumerated or drawn.
    pub outcomes: usize,
    pairing: Pairing,
    effort: Effort,
    seed: u64,
    tail: Tail,
}

enum Tail {
    /// Not begun. It will start from the draws above the one with this rank from the top.
    From(usize),
    Following(Splitting),
    Ended,
}

impl Null {
    /// Builds the null as far as `largest`, the largest value that it is to serve.
    pub fn new(pairing: Pairing, effort: Effort, seed: u64, largest: f64, control: &Control) -> Result<Self> {
        let tables = enumerate(&pairing, effort.tables, control)?;
        let mut null = Self {
            values: Vec::new(),
            listed: Vec::new(),
            beyond: PValue::sampled(0, 0),
            draws: Vec::new(),
            outcomes: 0,
            pairing,
            effort,
            seed,
            tail: Tail::Ended,
        };
        match tables {
            Some(tables) => null.list(tables),
            None => null.sample(largest, control)?,
        }
        null.follow(largest, control)?;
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
        self.listed = at_or_above.iter().rev().map(|ways| PValue::new(ways / total, 0.0, PType::Exact)).collect();
        self.values = tables.iter().rev().map(|table| table.0).collect();
        (self.outcomes, self.beyond) = (tables.len(), self.listed[tables.len() - 1]);
    }

    fn sample(&mut self, largest: f64, control: &Control) -> Result<()> {
        const WORK_AT_ONCE: usize = 200_000;
        let (wanted, tolerance) = (self.effort.draws, self.tolerance());
        require_memory(24.0 * wanted as f64, "The permutations", "Lower `B`")?;
        let mut exceeding = 0;
        // Stopping only at sizes fixed in advance keeps (1 + b) / (1 + B) valid (cf. Besag and Clifford 1991).
        while self.draws.len() < wanted && exceeding < ENOUGH_EXCEEDANCES {
            let done = self.draws.len();
            let goal =
                if self.effort.stops_early { wanted.min((done * 3 / 2).max(2 * ENOUGH_EXCEEDANCES)) } else { wanted };
            let runs = control.map(chunks(done..goal, WORK_AT_ONCE / self.pairing.cost()), |run| Ok(self.draw(run)))?;
            self.draws.extend(runs.into_iter().flatten());
            exceeding += self.draws[done..].iter().filter(|&&value| value >= largest - tolerance).count();
        }
        self.outcomes = self.draws.len();
        self.values = self.draws.clone();
        self.values.sort_unstable_by(f64::total_cmp);
        self.beyond = PValue::sampled(0, self.outcomes);
        if self.effort.floor.is_some() {
            // With fewer exceedances than this, the tail is the more precise estimate.
            let rank = (self.outcomes / 200).max((self.outcomes / 80).min(32)).clamp(10, self.particle_count() / 3);
            let level = self.values[self.outcomes - rank];
            self.values.truncate(self.values.partition_point(|&value| value <= level + tolerance));
            self.tail = Tail::From(rank);
        }
        Ok(())
    }

    fn draw(&self, numbers: std::ops::Range<usize>) -> Vec<f64> {
        let mut arrangement = self.pairing.layout.start.clone();
        let (mut state, mut scratch) = (self.pairing.new_state(), self.pairing.reduction.scratch());
        let value = |number: usize| {
            self.arrange(number, &mut arrangement);
            self.pairing.evaluate(&arrangement, &mut state, &mut scratch)
        };
        numbers.map(value).collect()
    }

    /// Each draw has its own stream, so it can be made again.
    fn arrange(&self, number: usize, arrangement: &mut [u32]) {
        self.pairing.layout.shuffle(arrangement, Stream::new(self.seed, number as u64));
    }

    /// Fewer for very many samples, where each particle is large.
    fn particle_count(&self) -> usize {
        let samples = self.pairing.layout.start.len();
        self.effort.particles.min(((1 << 22) / samples).max(if samples > 50_000 { FEWEST_PARTICLES } else { 256 }))
    }

    /// Follows the tail until it reaches `value` or ends.
    pub fn follow(&mut self, value: f64, control: &Control) -> Result<()> {
        while value > self.reach() {
            let floor = self.effort.floor.unwrap_or(1.0);
            match &mut self.tail {
                Tail::Ended => break,
                &mut Tail::From(rank) => self.tail = Tail::Following(self.start_tail(rank)?),
                Tail::Following(splitting) => {
                    let passed = splitting.advance(&self.pairing, control)?;
                    self.extend(passed, floor);
                }
            }
        }
        Ok(())
    }

    fn start_tail(&self, rank: usize) -> Result<Splitting> {
        let (lowest, seed) = (self.values[self.outcomes - rank] - self.tolerance(), derive(self.seed, u64::MAX));
        let mut stream = Stream::new(seed, 0);
        let high = self.draws.iter().enumerate().filter(|(_, value)| **value >= lowest);
        let mut best: Vec<(usize, Standing)> =
            high.map(|(number, &value)| (number, Standing { value, draw: stream.uniform() })).collect();
        sort_by_standing(&mut best, self.tolerance());
        let again = |&(number, standing): &(usize, Standing)| {
            let mut arrangement = self.pairing.layout.start.clone();
            self.arrange(number, &mut arrangement);
            (arrangement, standing)
        };
        let level = (best[rank - 1].1, PValue::sampled(rank - 1, self.outcomes));
        Splitting::new(&self.pairing, best[..rank - 1].iter().map(again).collect(), level, self.particle_count(), seed)
    }

    /// Adds a round's steps. Of tied values only the first counts: the p-value includes all ties.
    fn extend(&mut self, passed: Vec<(f64, PValue)>, floor: f64) {
        let reached = passed[passed.len() - 1].1.p;
        for (value, p_value) in passed {
            if value <= self.reach() {
                continue;
            }
            if p_value.p < floor {
                self.beyond = p_value.at_least(floor.min(self.last().p));
                self.tail = Tail::Ended;
                return;
            }
            self.values.push(value);
            self.listed.push(p_value);
        }
        if reached < self.last().p * 0.5_f64.powi(STALLED_ROUNDS as i32) {
            // All that is known of higher values is that they are rarer than the last one found.
            self.beyond = PValue { kind: PType::Floor, ..self.last() };
            self.tail = Tail::Ended;
        }
    }

    fn last(&self) -> PValue {
        self.at_step(self.values.len() - 1)
    }

    pub fn tolerance(&self) -> f64 {
        self.pairing.reduction.tolerance
    }

    /// The largest value that lies on a known step.
    pub fn reach(&self) -> f64 {
        self.values[self.values.len() - 1] + self.tolerance()
    }

    /// The largest value whose p-value is final.
    pub fn settled(&self) -> f64 {
        if matches!(self.tail, Tail::Ended) { f64::INFINITY } else { self.reach() }
    }

    /// No p-value is below this, because of the design, the number of draws or the floor.
    pub fn least_p(&self) -> f64 {
        if self.draws.is_empty() {
            return self.p_value(self.values[self.values.len() - 1]).p;
        }
        self.effort.floor.unwrap_or(PValue::sampled(0, self.outcomes).p).max(self.pairing.layout.rarest_outcome)
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline(always)]
    pub fn step(&self, value: f64) -> usize {
        let least = value - self.tolerance();
        self.values.partition_point(|&known| known < least)
    }

    /// The number of leading steps whose p-values are counts of draws.
    pub fn counted_steps(&self) -> usize {
        self.values.len() - self.listed.len()
    }

    #[inline]
    pub fn at_step(&self, step: usize) -> PValue {
        match step.checked_sub(self.counted_steps()) {
            None => PValue::sampled(self.outcomes - step, self.outcomes),
            Some(index) => self.listed.get(index).copied().unwrap_or(self.beyond),
        }
    }

    /// The p-value of a `value` that is [settled](Self::settled).
    pub fn p_value(&self, value: f64) -> PValue {
        self.at_step(self.step(value))
    }

    /// A value that every p-value of at most `p` lies above.
    pub fn critical_value(&self, p: f64) -> f64 {
        let (mut low, mut high) = (0, self.values.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.at_step(middle).p > p { (middle + 1, high) } else { (low, middle) };
        }
        match low {
            0 => f64::NEG_INFINITY,
            _ if low == self.values.len() && self.settled().is_infinite() && self.beyond.p > p => f64::INFINITY,
            _ => self.values[low - 1],
        }
    }

    /// Up to `most` values that picture the null: draws, or evenly spaced quantiles if it is exact.
    pub fn picture(&self, most: usize) -> Vec<f64> {
        if !self.draws.is_empty() {
            return self.draws[..most.min(self.outcomes)].to_vec();
        }
        (0..most)
            .map(|index| {
                self.critical_value((index as f64 + 0.5) / most as f64).min(self.values[self.values.len() - 1])
            })
            .collect()
    }
}
