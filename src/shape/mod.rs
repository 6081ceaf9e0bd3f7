//! Naming how a feature runs along an ordered variable.
//!
//! Spearman's statistic is taken in overlapping intervals of y. A relation is not monotone if one of them rises and
//! another falls (after Dümbgen 2002). `docs/shapes.md` gives the reasons.

mod covariates;
mod slopes;

use crate::conditional::settle;
use crate::data::{Column, MISSING, Ranked, Scale, Strata};
use crate::error::Result;
use crate::numeric::chi_square::ChiSquare;
use crate::scheme::Given;
use covariates::Covariates;
use slopes::Slopes;
use std::array::from_fn;
use std::ops::Range;

/// The values of y are merged into at most this many classes.
const CLASSES: usize = 64;
const INTERVALS: usize = 32;
/// Each length of interval as a share of y, and how many there are of it.
const LENGTHS: [(f64, usize); 7] =
    [(0.1, 2), (1.0 / 6.0, 11), (0.25, 7), (1.0 / 3.0, 5), (0.5, 3), (2.0 / 3.0, 3), (1.0, 1)];
/// The share of Dümbgen's penalty that short intervals pay. All of it would hide a narrow turn.
const PENALTY: f64 = 0.5;
/// A rise and a fall together count at this level.
const TURN_LEVEL: f64 = 0.05;
/// One alone, or a change of spread, counts at this, so that unrelated variables seldom get a name.
const TREND_LEVEL: f64 = 0.02;

/// How a feature's level, or else its spread, runs along y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It rises, and is not seen to fall.
    Increasing,
    /// It falls, and is not seen to rise.
    Decreasing,
    /// It rises and then falls.
    Peak,
    /// It falls and then rises.
    Valley,
    /// It turns more than once.
    Wave,
    /// Only its spread is seen to change.
    Spread,
    /// Nothing is.
    Flat,
}

/// A feature as a function of y.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// Its name.
    pub shape: Shape,
    /// The value of y at a peak or a valley.
    pub turn: Option<f64>,
    /// The p-value of the hypothesis that it is monotone. It errs on the safe side.
    pub p_monotone: f64,
}

/// A number for each interval.
type Lanes = [f64; INTERVALS];

/// All that depends on y and z alone.
pub(crate) struct Axis {
    /// Each sample's, or `MISSING`.
    class_of: Vec<u32>,
    /// Each class's middle value, and its place from 0 to 1.
    values: Vec<f64>,
    places: Vec<f64>,
    intervals: Vec<Range<usize>>,
    /// Short intervals are many, so they need more.
    penalties: Vec<f64>,
    /// For each class, the powers from 0 to 3 of its place in each interval, or 0 outside it.
    powers: Vec<[Lanes; 4]>,
    strata: Strata,
    covariates: Option<Covariates>,
}

impl Axis {
    /// `None` if y has no order or one value, or the covariates are too many.
    pub fn new(y: &Column<'_>, given: &Given) -> Result<Option<Self>> {
        let y = y.borrowed().ordered_if_two();
        let Some(y) = y.numbers() else { return Ok(None) };
        let ranked = Ranked::new(&y.into(), &Strata::default(), Scale::Copula)?;
        let (ranks, distinct) = (ranked.support.mid_ranks(0), ranked.per_atom(|row| y[row]));
        let class = |atom: usize| {
            if distinct.len() <= CLASSES { atom } else { (ranks[atom] * CLASSES as f64) as usize }
        };
        let (mut of_atom, mut values, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for atoms in Vec::from_iter(0..distinct.len()).chunk_by(|&a, &b| class(a) == class(b)) {
            of_atom.extend(atoms.iter().map(|_| values.len() as u32));
            values.push(distinct[atoms[atoms.len() / 2]]);
            places.push(ranks[atoms[atoms.len() / 2]]);
        }
        if values.len() < 2 {
            return Ok(None);
        }
        let class_of =
            Vec::from_iter(ranked.atom_of.iter().map(|&atom| *of_atom.get(atom as usize).unwrap_or(&MISSING)));
        let intervals = intervals(values.len());
        let powers = |(class, place): (usize, &f64)| {
            from_fn(|power| {
                from_fn(|lane| match intervals.get(lane).filter(|own| own.contains(&class)) {
                    Some(own) => (place - places[own.start]).powi(power as i32),
                    None => 0.0,
                })
            })
        };
        let powers = places.iter().enumerate().map(powers).collect();
        let penalties = intervals
            .iter()
            .map(|own| (2.0 * (values.len() as f64 / own.len() as f64).ln()).sqrt() * PENALTY)
            .collect();
        let z = given.z.as_ref().filter(|_| given.strata.is_none());
        let covariates = match z.map(|z| Covariates::new(z, &class_of, &places, &intervals)).transpose()? {
            Some(None) => return Ok(None),
            covariates => covariates.flatten(),
        };
        let strata = given.strata.clone().unwrap_or_default();
        Ok(Some(Self { class_of, values, places, intervals, penalties, powers, strata, covariates }))
    }

    /// `None` if x has no order, or is constant.
    pub fn describe(&self, x: &Column<'_>) -> Result<Option<Description>> {
        let x = x.borrowed().ordered_if_two();
        let Some(x) = x.numbers() else { return Ok(None) };
        let observed = x.iter().zip(&self.class_of).map(|(&x, &class)| if class == MISSING { f64::NAN } else { x });
        let mut x = Vec::from_iter(observed);
        let taken_out = self.covariates.as_ref().map(|own| own.take_out(&mut x)).transpose()?;
        let (strata, fitted) = taken_out.as_ref().map_or((&self.strata, None), |own| (&own.0, own.1.as_deref()));
        let inflation = self.covariates.as_ref().map_or([1.0; INTERVALS], |own| own.inflation);
        let ranked = Ranked::new(&x.into(), strata, Scale::Copula)?;
        if ranked.support.is_constant() {
            return Ok(None);
        }
        let slopes = self.slopes(&ranked, &inflation, fitted);
        if slopes.0.iter().all(|own| own.is_nan()) {
            return Ok(None);
        }
        let [rise, fall] = [1.0, -1.0].map(|sign| self.strongest(&slopes, sign));
        let (p_monotone, least) = (rise.0.max(fall.0), rise.0.min(fall.0));
        // Without an overall trend, a weaker turn is a better name than none.
        const NO_TREND: f64 = 2.0;
        const HINT: f64 = 0.5;
        let is_level = slopes.0[self.intervals.len() - 1].abs() < NO_TREND;
        let shape = if p_monotone <= TURN_LEVEL || least <= TREND_LEVEL && is_level && p_monotone <= HINT {
            match self.is_wave(&slopes) {
                true => Shape::Wave,
                false if self.middle(rise.1) < self.middle(fall.1) => Shape::Peak,
                false => Shape::Valley,
            }
        } else if least <= TREND_LEVEL {
            if rise.0 < fall.0 { Shape::Increasing } else { Shape::Decreasing }
        } else {
            let ranks = ranked.support.mid_ranks(0);
            let fold = |&atom: &u32| ranks.get(atom as usize).map_or(f64::NAN, |own| settle((own - 0.5).abs()));
            let folded = Ranked::new(&Vec::from_iter(ranked.atom_of.iter().map(fold)).into(), strata, Scale::Copula)?;
            let slopes = self.slopes(&folded, &inflation, fitted);
            let changes = [1.0, -1.0].iter().any(|&sign| self.strongest(&slopes, sign).0 <= TREND_LEVEL);
            if changes { Shape::Spread } else { Shape::Flat }
        };
        let [a, b] = [rise.1, fall.1].map(|lane| &self.intervals[lane]);
        let between = a.start.min(b.start)..a.end.max(b.end);
        let turn = matches!(shape, Shape::Peak | Shape::Valley).then(|| self.turn(&ranked, between, shape));
        Ok(Some(Description { shape, turn, p_monotone }))
    }

    /// The p-value of the largest rise, or with a negative `sign` of the largest fall, and its interval.
    fn strongest(&self, slopes: &Slopes, sign: f64) -> (f64, usize) {
        let margins = (0..slopes.0.len()).map(|lane| (sign * slopes.0[lane] - self.penalties[lane], lane));
        let (margin, lane) = margins.fold((f64::NEG_INFINITY, 0), |best, own| if own.0 > best.0 { own } else { best });
        (self.p_value(slopes, margin), lane)
    }

    /// Bonferroni's bound on the chance that some interval has this `margin`.
    fn p_value(&self, slopes: &Slopes, margin: f64) -> f64 {
        let (normal, tested) =
            (ChiSquare::with_freedom(1), slopes.0.iter().zip(&self.penalties).filter(|own| !own.0.is_nan()));
        let tails = tested.map(|(_, penalty)| 0.5 * (-normal.neg_log_sf((margin + penalty).powi(2))).exp());
        if margin > 0.0 { tails.sum::<f64>().clamp(crate::null::SMALLEST_P, 1.0) } else { 1.0 }
    }

    /// Whether a clear rise lies between two clear falls, or the reverse.
    fn is_wave(&self, slopes: &Slopes) -> bool {
        /// The third needs less, as the other two have shown a turn.
        const LEVEL: f64 = 0.1;
        let margin = |lane: &usize| slopes.0[*lane].abs() - self.penalties[*lane];
        let clear = Vec::from_iter((0..slopes.0.len()).filter(|lane| self.p_value(slopes, margin(lane)) <= LEVEL));
        clear.iter().any(|&inner| {
            let opposed = || {
                clear.iter().filter(|&&lane| slopes.0[lane] * slopes.0[inner] < 0.0).map(|&lane| &self.intervals[lane])
            };
            let middle = self.middle(inner);
            opposed().any(|own| 2 * own.end <= middle + 2) && opposed().any(|own| 2 * own.start + 2 >= middle)
        })
    }

    /// Twice an interval's middle.
    fn middle(&self, lane: usize) -> usize {
        self.intervals[lane].start + self.intervals[lane].end
    }

    /// Where among these `classes` the smoothed ranks are most extreme.
    fn turn(&self, ranked: &Ranked, classes: Range<usize>, shape: Shape) -> f64 {
        const REACH: f64 = 0.15;
        let (sign, mut sums) = (if shape == Shape::Peak { 1.0 } else { -1.0 }, vec![(0.0, 0.0); self.values.len()]);
        for (&atom, &class) in ranked.atom_of.iter().zip(&self.class_of).filter(|own| *own.0 != MISSING) {
            let (sum, count) = &mut sums[class as usize];
            (*sum, *count) = (*sum + sign * ranked.support.coordinates[0][atom as usize], *count + 1.0);
        }
        let level = |class: usize| {
            let weights = self.places.iter().map(|place| (REACH - (place - self.places[class]).abs()).max(0.0));
            let (sum, count) = weights
                .zip(&sums)
                .fold((0.0, 0.0), |all, (weight, own)| (all.0 + weight * own.0, all.1 + weight * own.1));
            (if count > 0.0 { sum / count } else { f64::MIN }, self.values[class])
        };
        let inner = classes.start + 1..classes.end - 1;
        inner.map(level).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(self.values[classes.start], |best| best.1)
    }
}

/// Runs of at least two of so many `classes`, which end with the whole.
fn intervals(classes: usize) -> Vec<Range<usize>> {
    let mut all = Vec::new();
    if classes * (classes - 1) / 2 <= INTERVALS {
        all.extend((2..=classes).flat_map(|length| (0..=classes - length).map(move |start| start..start + length)));
        return all;
    }
    for (share, count) in LENGTHS {
        let length = ((share * classes as f64).round() as usize).max(2);
        let start = |number: usize| ((number * (classes - length)) as f64 / (count - 1).max(1) as f64).round() as usize;
        let new = Vec::from_iter((0..count).map(|number| start(number)..start(number) + length));
        new.into_iter().for_each(|own| all.extend((!all.contains(&own)).then_some(own)));
    }
    all
}
