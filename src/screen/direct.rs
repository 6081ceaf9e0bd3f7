//! Testing a job's pairs one by one, in double precision. Every returned row passes through here.

use super::plan::{Job, Plan};
use super::{Hit, Pair};
use crate::control::chunks;
use crate::data::Support;
use crate::error::Result;
use crate::measure::comparison::{Comparison, Observed};
use crate::null::{Effort, Margins, Null, PValue, Pairing};
use crate::numeric::vector::weighted_dot;
use std::borrow::Cow;

/// What a job's pairs have in common.
pub(super) struct Tester<'a> {
    pub plan: &'a Plan<'a>,
    pub job: &'a Job,
    pub comparison: Comparison,
    supports: [Cow<'a, Support>; 2],
    ranks: [Vec<f64>; 2],
}

/// A pair's statistics, still without a p-value.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub pair: Pair,
    pub observed: Observed,
    pub spearman: f64,
}

impl<'a> Tester<'a> {
    pub fn new(plan: &'a Plan<'a>, job: &'a Job) -> Result<Self> {
        let supports = plan.supports(job);
        let comparison = plan.comparison(job, &supports)?;
        Ok(Self { plan, job, comparison, ranks: supports.each_ref().map(|support| standard_ranks(support)), supports })
    }

    /// The reduction's value alone.
    pub fn value(&self, pair: Pair) -> Result<f64> {
        let [x, y] = self.plan.matched(pair).observed_atoms();
        self.comparison.value((&x, &y), self.plan.control)
    }

    pub fn measure(&self, pair: Pair) -> Result<Measured> {
        let atoms = self.plan.matched(pair).observed_atoms();
        let observed = self.comparison.observe((&atoms[0], &atoms[1]), self.plan.control)?;
        Ok(Measured { pair, observed, spearman: spearman(&self.ranks, &atoms) })
    }

    /// Applies `work` to each of the job's pairs, in order.
    pub fn map<T: Send>(&self, work: impl Fn(Pair) -> Result<T> + Sync) -> Result<Vec<T>> {
        let pairs: Vec<Pair> = self.plan.members(self.job).collect();
        let tasks = chunks(0..pairs.len(), self.plan.pairs_per_task());
        let done = self
            .plan
            .control
            .map(tasks, |task| pairs[task].iter().map(|&pair| work(pair)).collect::<Result<Vec<T>>>())?;
        Ok(done.into_iter().flatten().collect())
    }

    /// The job's null, built as far as `largest`.
    pub fn null(&self, effort: Effort, largest: f64) -> Result<Null> {
        let margins = Margins::of_supports(&self.supports[0], &self.supports[1]);
        let pairing = Pairing::new(&self.comparison, margins, self.plan.control)?;
        Null::new(pairing, effort, self.plan.seed(&self.supports), largest, self.plan.control)
    }

    pub fn test_each(&self, effort: Effort) -> Result<(Vec<Hit>, f64)> {
        let measured = self.map(|pair| self.measure(pair))?;
        let null = self.null(effort, measured.iter().map(|pair| pair.observed.value).fold(f64::MIN, f64::max))?;
        let row = self.row_maker();
        Ok((measured.iter().map(|pair| row(pair, null.p_value(pair.observed.value))).collect(), null.least_p()))
    }

    pub fn row_maker(&self) -> impl Fn(&Measured, PValue) -> Hit {
        let (score, samples) = (self.comparison.scorer(), self.supports[0].samples());
        move |measured, p_value| self.plan.row(measured, samples, p_value, score(measured.observed.value))
    }
}

impl Plan<'_> {
    pub fn row(&self, measured: &Measured, samples: usize, p_value: PValue, score: f64) -> Hit {
        let Measured { pair, observed, spearman } = *measured;
        let (x, y) = self.as_reported(pair);
        let resolution =
            observed.resolution.map(|(a, b)| if x == pair.0 { (a as u16, b as u16) } else { (b as u16, a as u16) });
        let statistic = self.screen.options.measure.statistic(observed.value);
        Hit {
            x,
            y,
            samples: samples as u32,
            statistic,
            estimate: observed.estimate,
            spearman,
            resolution,
            p_value,
            score,
        }
    }

    /// Of all pairs within one matrix, the earlier feature comes first.
    pub fn as_reported(&self, (x, y): Pair) -> Pair {
        if self.screen.is_within() && matches!(self.pairs, super::Pairs::All) { (x.min(y), x.max(y)) } else { (x, y) }
    }
}

/// Each atom's rank, centred in its stratum and scaled to unit length. Empty for a factor.
fn standard_ranks(support: &Support) -> Vec<f64> {
    if !support.is_one_numeric_column() {
        return Vec::new();
    }
    let (mass, mut ranks) = (support.mass(), support.copula());
    mass.centre(&mut ranks);
    let length = weighted_dot(&mass.weights, &ranks, &ranks).sqrt();
    ranks.iter().map(|rank| rank / length).collect()
}

fn spearman(ranks: &[Vec<f64>; 2], atoms: &[Cow<'_, [u32]>; 2]) -> f64 {
    if ranks.iter().any(Vec::is_empty) {
        return f64::NAN;
    }
    let products = atoms[0].iter().zip(atoms[1].iter()).map(|(&x, &y)| ranks[0][x as usize] * ranks[1][y as usize]);
    products.sum::<f64>().clamp(-1.0, 1.0)
}
