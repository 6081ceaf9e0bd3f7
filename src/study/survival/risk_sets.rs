//! Cox's partial likelihood, with Efron's rule for tied times.

use super::Survival;
use crate::data::{Ranked, Scale, Strata};
use crate::error::Result;
use crate::numeric::elementary::decay;
use crate::numeric::vector::{F64x4, add_quads, update, vectorized};
use std::ops::Range;

/// Time is cut into this many periods with equally many events, in each of which a hazard ratio is constant.
pub(super) const PERIODS: usize = 8;

pub(super) struct RiskSets {
    /// The samples that are ever at risk at an event, stratum by stratum, from the last time to the first.
    /// Everything else here is by these places.
    pub rows: Vec<usize>,
    steps: Vec<Step>,
}

/// A time with events.
struct Step {
    /// Those who are at risk at it, but at no later one, and have no event.
    censored: Range<usize>,
    events: Range<usize>,
    period: usize,
    /// Whether it is its stratum's latest event time, where the risk set starts empty.
    starts_stratum: bool,
}

/// The score and the information of some columns, in one period. Rows are padded to whole quads.
#[derive(Clone)]
pub(super) struct Moments {
    pub score: Vec<F64x4>,
    pub information: Vec<F64x4>,
}

/// Weighted sums over some samples: of 1, of their rows, and of the rows' outer products.
struct Sums(f64, Moments);

impl Sums {
    #[inline(always)]
    fn add(&mut self, weight: f64, row: &[F64x4]) {
        self.0 += weight;
        add_quads(&mut self.1.score, weight, row);
        add_square(&mut self.1.information, weight, row);
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.0 = 0.0;
        self.1.score.fill(F64x4::ZERO);
        self.1.information.fill(F64x4::ZERO);
    }
}

impl RiskSets {
    pub fn new(survival: &Survival, strata: &Strata) -> Result<Self> {
        let times = Ranked::new(&survival.times.clone().into(), &Strata::default(), Scale::Copula)?;
        let (time, is_event) = (|row: usize| times.atom_of[row] as usize, |row: &usize| survival.events[*row]);
        let mut counts = vec![0; times.support.atoms()];
        (0..survival.samples()).filter(is_event).for_each(|row| counts[time(row)] += 1);
        let (total, mut before) = (counts.iter().sum::<usize>().max(1), 0);
        let periods = Vec::from_iter(counts.iter().map(|count| {
            before += count;
            PERIODS * (2 * before - count) / (2 * total)
        }));
        let mut sets = Self { rows: Vec::new(), steps: Vec::new() };
        for mut rows in strata.members(survival.samples()) {
            rows.sort_by_key(|row| (std::cmp::Reverse(time(*row)), is_event(row)));
            let (first, mut start) = (sets.steps.len(), sets.rows.len());
            for run in rows.chunk_by(|a, b| is_event(a) == is_event(b) && time(*a) == time(*b)) {
                let events = sets.rows.len()..sets.rows.len() + run.len();
                sets.rows.extend(run);
                if is_event(&run[0]) {
                    let (censored, starts_stratum) = (start..events.start, sets.steps.len() == first);
                    start = events.end;
                    sets.steps.push(Step { censored, events, period: periods[time(run[0])], starts_stratum });
                }
            }
            sets.rows.truncate(start);
        }
        Ok(sets)
    }

    /// The events among those with a weight, in each period.
    pub fn events(&self, weights: &[f64]) -> [usize; PERIODS] {
        let mut counts = [0; PERIODS];
        for step in &self.steps {
            counts[step.period] += weights[step.events.clone()].iter().filter(|&&weight| weight > 0.0).count();
        }
        counts
    }

    /// For each period. The `table` has `width` columns, and a sample whose relative hazard is 0 is left out.
    pub fn moments(&self, table: &[F64x4], width: usize, hazards: &[f64]) -> Vec<Moments> {
        let quads = width.div_ceil(4);
        let zeros = Moments { score: vec![F64x4::ZERO; quads], information: vec![F64x4::ZERO; width * quads] };
        let (mut periods, mut mean) = (vec![zeros.clone(); PERIODS], zeros.score.clone());
        let mut at_risk = Sums(0.0, zeros);
        vectorized(
            #[inline(always)]
            || {
                for step in &self.steps {
                    let (own, row) = (&mut periods[step.period], |place: usize| &table[place * quads..][..quads]);
                    if step.starts_stratum {
                        at_risk.clear();
                    }
                    step.censored.clone().for_each(|place| at_risk.add(hazards[place], row(place)));
                    let events = || step.events.clone().filter(|&place| hazards[place] > 0.0);
                    let count = events().count();
                    // At each of d tied events, one more d-th of them all is at risk.
                    let mut tied = Sums(0.0, Moments { score: Vec::new(), information: Vec::new() });
                    if count > 1 {
                        tied.1 = at_risk.1.clone();
                        tied.clear();
                        events().for_each(|place| tied.add(hazards[place] / count as f64, row(place)));
                    }
                    for place in events() {
                        if count == 1 {
                            at_risk.add(hazards[place], row(place));
                        } else {
                            at_risk.0 += tied.0;
                            add_quads(&mut at_risk.1.score, 1.0, &tied.1.score);
                            add_quads(&mut at_risk.1.information, 1.0, &tied.1.information);
                        }
                        mean.fill(F64x4::ZERO);
                        add_quads(&mut mean, at_risk.0.recip(), &at_risk.1.score);
                        add_quads(&mut own.score, 1.0, row(place));
                        add_quads(&mut own.score, -1.0, &mean);
                        add_quads(&mut own.information, at_risk.0.recip(), &at_risk.1.information);
                        add_square(&mut own.information, -1.0, &mean);
                    }
                }
            },
        );
        periods
    }

    /// The events' log likelihood in some `periods`, and its first two derivatives, if each hazard is multiplied
    /// by exp(t · effect).
    fn likelihood(&self, periods: &Range<usize>, effects: &[f64], hazards: &[f64], t: f64) -> [f64; 3] {
        let highest = effects.iter().fold(f64::MIN, |highest, &own| if own > highest { own } else { highest });
        let mut weights = effects.to_vec();
        update(&mut weights, |effect| decay(t * (highest - effect)));
        let powers = |place: usize| {
            let (weight, effect) = (hazards[place] * weights[place], effects[place]);
            F64x4([weight, weight * effect, weight * effect * effect, 0.0])
        };
        let (mut at_risk, [mut value, mut slope, mut curvature]) = (F64x4::ZERO, [0.0; 3]);
        // One logarithm serves many events.
        let mut product = 1.0_f64;
        for step in &self.steps {
            if step.starts_stratum {
                at_risk = F64x4::ZERO;
            }
            if step.period < periods.start {
                continue;
            }
            at_risk = step.censored.clone().fold(at_risk, |sum, place| sum.plus(powers(place)));
            let events = || step.events.clone().filter(|&place| hazards[place] > 0.0);
            let tied = events().fold(F64x4::ZERO, |sum, place| sum.plus(powers(place)));
            if step.period >= periods.end {
                at_risk = at_risk.plus(tied);
                continue;
            }
            let share = F64x4([(events().count() as f64).recip(); 4]).times(tied);
            for place in events() {
                at_risk = at_risk.plus(share);
                let [mean, square] = [1, 2].map(|power| at_risk.0[power] / at_risk.0[0]);
                value += t * (effects[place] - highest);
                (slope, curvature) = (slope + effects[place] - mean, curvature + square - mean * mean);
                product *= at_risk.0[0];
                if !(1e-100..1e100).contains(&product) {
                    (value, product) = (value - product.ln(), 1.0);
                }
            }
        }
        [value - product.ln(), slope, curvature]
    }

    /// The likeliest multiple of some `effects`, each of which holds in some periods, and the deviance that it gains.
    /// They are a first Newton step.
    pub fn climb(&self, effects: &[(Range<usize>, Vec<f64>)], hazards: &[f64]) -> (f64, f64) {
        const MOST_STEPS: usize = 25;
        const PRECISION: f64 = 1e-3;
        let at = |t: f64| {
            let own = effects.iter().map(|(periods, effects)| self.likelihood(periods, effects, hazards, t));
            own.fold([0.0; 3], |sums, own| [0, 1, 2].map(|order| sums[order] + own[order]))
        };
        let (start, mut t, mut best, mut bracket) = (at(0.0)[0], 1.0, (0.0, 0.0), 0.0..f64::INFINITY);
        for _ in 0..MOST_STEPS {
            let [value, slope, curvature] = at(t);
            let (step, height) = (slope / curvature, value - start);
            best = if height > best.1 { (t, height) } else { best };
            if slope * step < PRECISION && height >= best.1 && step.abs() < 0.1 * t {
                return (t + step, 2.0 * height + slope * step);
            }
            if slope.abs() * t < 0.01 * PRECISION {
                break;
            }
            bracket = if slope > 0.0 { t..bracket.end } else { bracket.start..t };
            let next = (t + step).min(2.0 * t);
            t = if next > bracket.start && next < bracket.end { next } else { 0.5 * (bracket.start + bracket.end) };
        }
        (best.0, 2.0 * best.1)
    }

    /// The chance that the events fall on these very samples, which no p-value can be below.
    pub fn chance_of_order(&self, hazards: &[f64]) -> f64 {
        let mut logarithm = 0.0;
        for steps in self.steps.chunk_by(|_, next| !next.starts_stratum) {
            let mut at_risk = 0.0;
            for step in steps {
                at_risk += hazards[step.censored.start..step.events.end].iter().sum::<f64>();
                let events = Vec::from_iter(hazards[step.events.clone()].iter().filter(|&&own| own > 0.0));
                let mean = events.iter().copied().sum::<f64>() / events.len() as f64;
                // Tied events may come in any order, and each leaves fewer at risk (Efron 1977).
                let chance =
                    |(gone, &own): (usize, &&f64)| (own * (gone + 1) as f64 / (at_risk - gone as f64 * mean)).ln();
                logarithm += events.iter().enumerate().map(chance).sum::<f64>();
            }
        }
        logarithm.exp().min(1.0)
    }

    /// For each sample, its expected events, with each weighted by `weight` of its period and of the mean of some
    /// `values` among those at risk. Ties follow Breslow's rule.
    fn expected(&self, hazards: &[f64], values: &[f64], weight: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut expected = vec![0.0; self.rows.len()];
        for steps in self.steps.chunk_by(|_, next| !next.starts_stratum) {
            let (mut at_risk, mut sum, mut so_far) = (0.0, 0.0, 0.0);
            let rises = Vec::from_iter(steps.iter().map(|step| {
                for place in step.censored.start..step.events.end {
                    (at_risk, sum) = (at_risk + hazards[place], sum + hazards[place] * values[place]);
                }
                weight(step.period, sum / at_risk) * step.events.len() as f64 / at_risk
            }));
            for (step, rise) in steps.iter().zip(rises).rev() {
                so_far += rise;
                (step.censored.start..step.events.end).for_each(|place| expected[place] = hazards[place] * so_far);
            }
        }
        expected
    }

    /// Each sample's event less what was expected of it, with a weight on each period.
    pub fn residuals(&self, hazards: &[f64], weight: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut residuals = self.expected(hazards, hazards, |period, _| -weight(period));
        for step in &self.steps {
            step.events.clone().for_each(|place| residuals[place] += weight(step.period));
        }
        residuals
    }

    /// Each value less the mean of those that it was at risk with, times the root of its expected events.
    pub fn exposures(&self, hazards: &[f64], values: &[f64]) -> Vec<f64> {
        let (events, sums) =
            (self.expected(hazards, values, |_, _| 1.0), self.expected(hazards, values, |_, mean| mean));
        values
            .iter()
            .zip(events)
            .zip(sums)
            .map(|((value, events), sum)| (value * events - sum) / events.sqrt())
            .collect()
    }
}

#[inline(always)]
fn add_square(target: &mut [F64x4], factor: f64, row: &[F64x4]) {
    for (target, value) in target.chunks_exact_mut(row.len()).zip(F64x4::flat(row)) {
        add_quads(target, factor * value, row);
    }
}
