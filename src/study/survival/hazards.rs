//! The multiscale test of a hazard: functions of x, times functions of time, beside a Cox model in z.

use super::Survival;
use super::risk_sets::{PERIODS, RiskSets};
use crate::cache::Cache;
use crate::data::{MISSING, Strata};
use crate::error::{Error, Result, Untestable};
use crate::measure::basis::Basis;
use crate::measure::comparison::Observed;
use crate::measure::multiscale::{HEAD_START, reduction_of_scales};
use crate::measure::reduction::Reduction;
use crate::null::{GaussianLimit, PType, PValue, SMALLEST_P};
use crate::numeric::matrix::solve;
use crate::numeric::vector::{F64x4, add_scaled, dot};
use crate::study::functions::{Functions, Level};
use crate::study::units::{all_scales, bearable};
use faer::{Mat, MatRef};
use std::f64::consts::{LN_2, PI};
use std::sync::Arc;

/// x gets a function for this many events, and time one for twice as many, though each may always have two. A
/// selected term of z needs as many.
const EVENTS_EACH: usize = 10;

/// For a test given so many `terms`.
fn fewest_events(terms: usize) -> usize {
    2 * terms + 2
}

/// A Cox model without x.
pub(in crate::study) struct Hazards {
    sets: RiskSets,
    /// By place, with unit norms.
    covariates: Mat<f64>,
    relative: Vec<f64>,
    /// The martingale residuals for each function of time, which stand for the outcome in max-T.
    pub residuals: Functions,
    /// By the scales of x and of time.
    nulls: Cache<[[usize; 3]; 2], Arc<(Reduction, GaussianLimit)>>,
}

/// A feature against a censored outcome.
pub(crate) struct Tested {
    pub observed: Observed,
    pub p_value: PValue,
    /// With the time, so negative where more of x means a higher risk. NaN without an order.
    pub correlation: f64,
    /// Between the upper and the lower half of x.
    pub hazard_ratio: f64,
    null: Arc<(Reduction, GaussianLimit)>,
}

impl Tested {
    pub fn limit(&self) -> &GaussianLimit {
        &self.null.1
    }
}

/// The score and the information of z's terms, and then of each function of x with each of time.
struct Terms<'t> {
    score: Vec<f64>,
    information: Mat<f64>,
    /// By place: z's columns, and then x's.
    table: MatRef<'t, f64>,
    hazards: &'t [f64],
    covariates: usize,
    times: usize,
    /// The information of a term with unit norm, roughly.
    usual: f64,
}

/// A function of time in a period: 1, and then cosines of the share of the events that have passed.
fn of_time(function: usize, period: usize) -> f64 {
    (PI * function as f64 * (period as f64 + 0.5) / PERIODS as f64).cos()
}

impl Hazards {
    pub fn new(survival: &Survival, level: &Level<'_>) -> Result<Self> {
        let Some(adjuster) = &level.adjuster else {
            return Self::given(survival, &level.strata, Mat::zeros(level.samples, 0));
        };
        let (strata, linear) = adjuster.terms_of(None);
        let (width, first) = (linear.ncols(), Self::given(survival, &strata, linear)?);
        let residuals = first.residuals.table(&Vec::from_iter(0..level.samples as u32));
        let mut terms = adjuster.terms_of(Some(residuals.subcols(0, 1))).1;
        let events: usize = first.sets.events(&first.relative).iter().sum();
        terms.truncate(level.samples, terms.ncols().min(width.max(events / EVENTS_EACH)));
        if terms.ncols() > width { Self::given(survival, &strata, terms) } else { Ok(first) }
    }

    fn given(survival: &Survival, strata: &Strata, covariates: Mat<f64>) -> Result<Self> {
        const MOST_ROUNDS: usize = 12;
        let sets = RiskSets::new(survival, strata)?;
        let (places, width) = (sets.rows.len(), covariates.ncols());
        let covariates = Mat::from_fn(places, width, |place, column| covariates[(sets.rows[place], column)]);
        let (mut relative, mut logs) = (vec![1.0; places], vec![0.0; places]);
        let events: usize = sets.events(&relative).iter().sum();
        if width > 0 && events < fewest_events(width) {
            let problem = format!("has {width} terms, and `y` has {events} events. It needs over 2 for each term");
            return Err(Error::invalid("z", problem));
        }
        let table = Basis::of_columns(covariates.as_ref())?;
        for _ in 0..if width > 0 { MOST_ROUNDS } else { 0 } {
            let terms = Terms::new(&sets, &table, &relative, [width, 0]);
            let effects = terms.effects(&terms.solve(&[]).0, &[], 0);
            let (step, gain) = sets.climb(&[(0..PERIODS, effects.clone())], &relative);
            add_scaled(&mut logs, step, &effects);
            let highest = logs.iter().copied().fold(f64::MIN, f64::max);
            relative = logs.iter().map(|own| (own - highest).max(-100.0).exp()).collect();
            if gain < 1e-6 {
                break;
            }
        }
        let (scales, mut residuals) = (time_scales(sets.events(&relative)), Mat::zeros(survival.samples(), 4));
        for function in 0..4 {
            let own = sets.residuals(&relative, |period| of_time(function, period));
            sets.rows.iter().zip(own).for_each(|(&row, residual)| residuals[(row, function)] = residual);
        }
        let basis = Basis::of_columns(residuals.as_ref())?.of_kept(&[0, 1, 2, 3], &scales).into();
        let residuals = Functions::of_rows(basis, survival.samples(), &[], true);
        Ok(Self { sets, covariates, relative, residuals, nulls: Cache::new(1) })
    }

    /// For max-T: x's functions as the risk sets see them, so that features are correlated as their scores are.
    pub fn exposed(&self, x: &Functions, level: &Level<'_>) -> Result<Functions> {
        let (table, mut exposed) =
            (x.table(&x.atoms.dense(&level.strata, level.samples)), Mat::zeros(level.samples, x.width()));
        for (function, column) in table.col_iter().enumerate() {
            let values = Vec::from_iter(self.sets.rows.iter().map(|&row| column[row]));
            let own = self.sets.exposures(&self.relative, &values);
            self.sets.rows.iter().zip(own).for_each(|(&row, value)| exposed[(row, function)] = value);
        }
        let basis = Basis::of_columns(exposed.as_ref())?.of_kept(&Vec::from_iter(0..x.width()), &x.scales);
        Ok(Functions::of_rows(basis.into(), level.samples, &[], x.has_order))
    }

    pub fn test(&self, x: &Functions, level: &Level<'_>) -> Result<Tested> {
        let (all, given) = (x.atoms.dense(&level.strata, level.samples), self.covariates.ncols());
        let atoms = Vec::from_iter(self.sets.rows.iter().map(|&row| all[row]));
        let hazards = atoms.iter().zip(&self.relative).map(|(&atom, &own)| if atom == MISSING { 0.0 } else { own });
        let hazards = Vec::from_iter(hazards);
        let by_period = self.sets.events(&hazards);
        let events: usize = by_period.iter().sum();
        if events < fewest_events(given) {
            return Err(Untestable::TooFewEvents.into());
        }
        if x.width() == 0 {
            return Err(Untestable::ConstantX.into());
        }
        let scales = [bearable(x.scales, events, EVENTS_EACH), time_scales(by_period)];
        let table = Basis::filled(atoms.len(), given + scales[0][2], |mut table| {
            table.as_mut().subcols_mut(0, given).copy_from(&self.covariates);
            for (place, &atom) in atoms.iter().enumerate().filter(|own| *own.1 != MISSING) {
                (0..scales[0][2]).for_each(|own| table[(place, given + own)] = F64x4::flat(x.at(atom))[own]);
            }
            Ok(())
        })?;
        let terms = Terms::new(&self.sets, &table, &hazards, [given, scales[1][2]]).efficient();
        let null = self.nulls.get_or_make(scales, || {
            let [x, time] = scales.map(all_scales);
            let reduction = reduction_of_scales([&x, &time], HEAD_START, events);
            let limit = GaussianLimit::of_best_score(&reduction);
            Ok(((reduction, limit).into(), 0))
        })?;
        let (reduction, limit) = &*null;
        let mut fits = Vec::from_iter(reduction.blocks.iter().zip(reduction.scores()).map(|(&corner, score)| {
            let entries = Vec::from_iter((0..corner.0).flat_map(|a| (0..corner.1).map(move |b| (a, b))));
            let (coefficients, chi_square) = terms.solve(&entries);
            (score.of_chi_square(chi_square), corner, score, entries, coefficients)
        }));
        if !terms.varies(scales[0][0]) {
            return Err(Untestable::ConstantX.into());
        }
        fits[1..].sort_by(|a, b| b.0.total_cmp(&a.0));
        let strength = |deviance: f64| (-(-deviance / events as f64).exp_m1()).sqrt();
        let mut best = Observed { value: f64::NEG_INFINITY, estimate: 0.0, resolution: None };
        let (mut correlation, mut hazard_ratio) = (f64::NAN, f64::NAN);
        // The χ² is too large in the tail, so the deviance along its direction stands for it.
        for (plain, corner, score, entries, coefficients) in fits {
            if plain <= best.value {
                break;
            }
            let size = if corner.1 == 1 { PERIODS } else { 1 };
            let periods =
                (0..PERIODS).step_by(size).map(|own| (own..own + size, terms.effects(&coefficients, &entries, own)));
            let (multiple, deviance) = self.sets.climb(&Vec::from_iter(periods), &hazards);
            if corner == (1, 1) && x.has_order {
                let slope = multiple * coefficients[given];
                (correlation, hazard_ratio) = (
                    -strength(deviance).copysign(slope),
                    (slope * x.step.unwrap_or_else(|| halves_apart(x, &all))).exp(),
                );
            }
            let value = score.of_chi_square(deviance * terms.bartlett(corner, events));
            if value > best.value {
                best = Observed { value, estimate: strength(deviance), resolution: Some(corner) };
            }
        }
        let height = limit.height(best.value);
        let error = (0.08 + height * (0.01 + 0.5 / events as f64)) / LN_2;
        let p_value = PValue {
            p: (-height).exp().max(2.0 * self.sets.chance_of_order(&hazards)).min(1.0),
            error,
            kind: PType::Saddlepoint,
        }
        .at_least(SMALLEST_P);
        Ok(Tested { observed: best, p_value, correlation, hazard_ratio, null })
    }
}

/// How many functions of time make up each scale, with these events in each period.
fn time_scales(events: [usize; PERIODS]) -> [usize; 3] {
    let filled = events.iter().filter(|&&count| count > 0).count().max(1);
    bearable([1, 2, 4], events.iter().sum(), 2 * EVENTS_EACH).map(|size| size.min(filled))
}

/// How far the mean of x's trend where it is positive lies above that of the rest.
fn halves_apart(x: &Functions, atoms: &[u32]) -> f64 {
    let mut halves = [(0.0, 0.0); 2];
    for value in atoms.iter().filter(|&&atom| atom != MISSING).map(|&atom| x.at(atom)[0].0[0]).filter(|own| *own != 0.0)
    {
        let (sum, count) = &mut halves[usize::from(value > 0.0)];
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    halves[1].0 / halves[1].1 - halves[0].0 / halves[0].1
}

impl<'t> Terms<'t> {
    /// The `table` has this many `covariates` first, and its other columns meet this many functions of time.
    fn new(sets: &RiskSets, table: &'t Basis, hazards: &'t [f64], [covariates, times]: [usize; 2]) -> Self {
        let (width, stride) = (table.rank(), table.rank().next_multiple_of(4));
        let products = (covariates..width).flat_map(|column| (0..times).map(move |time| (column, time)));
        let terms = Vec::from_iter((0..covariates).map(|column| (column, 0)).chain(products));
        let (mut score, mut information) = (vec![0.0; terms.len()], Mat::zeros(terms.len(), terms.len()));
        for (period, moments) in sets.moments(table.rows().table, width, hazards).iter().enumerate() {
            let weights = [0, 1, 2, 3].map(|time| of_time(time, period));
            for (place, &(column, time)) in terms.iter().enumerate() {
                score[place] += weights[time] * F64x4::flat(&moments.score)[column];
                let own = &F64x4::flat(&moments.information)[column * stride..];
                for (sum, other) in information.col_as_slice_mut(place).iter_mut().zip(&terms) {
                    *sum += weights[time] * weights[other.1] * own[other.0];
                }
            }
        }
        let usual = sets.events(hazards).iter().sum::<usize>() as f64 / hazards.len() as f64;
        Self { score, information, table: table.matrix(), hazards, covariates, times, usual }
    }

    /// Less what z's score explains, which is not 0 where x has gaps.
    fn efficient(mut self) -> Self {
        for (column, coefficient) in self.solve(&[]).0.into_iter().enumerate() {
            add_scaled(&mut self.score, -coefficient, self.information.col_as_slice(column));
        }
        self
    }

    /// Whether any of the first `functions` of x tells those at risk apart.
    fn varies(&self, functions: usize) -> bool {
        let mut places = (0..functions).map(|function| self.covariates + function * self.times);
        places.any(|place| self.information[(place, place)] > 1e-8 * self.usual)
    }

    /// Newton's step for z and these `entries`, which are functions of x and of time, and its χ².
    fn solve(&self, entries: &[(usize, usize)]) -> (Vec<f64>, f64) {
        let own = entries.iter().map(|(function, time)| self.covariates + function * self.times + time);
        let places = Vec::from_iter((0..self.covariates).chain(own));
        let information = Mat::from_fn(places.len(), places.len(), |a, b| self.information[(places[a], places[b])]);
        let score = Vec::from_iter(places.iter().map(|&place| self.score[place]));
        let coefficients = solve(information.as_ref(), &score, 1e-8 * self.usual);
        let chi_square = dot(&coefficients, &score).max(0.0);
        (coefficients, chi_square)
    }

    /// What such `coefficients` add to each sample's log hazard in a `period`.
    fn effects(&self, coefficients: &[f64], entries: &[(usize, usize)], period: usize) -> Vec<f64> {
        let mut weights = coefficients[..self.covariates].to_vec();
        weights.resize(self.table.ncols(), 0.0);
        for (&(function, time), coefficient) in entries.iter().zip(&coefficients[self.covariates..]) {
            weights[self.covariates + function] += coefficient * of_time(time, period);
        }
        self.table.row_iter().map(|row| row.iter().zip(&weights).map(|(value, weight)| value * weight).sum()).collect()
    }

    /// The factor that brings a `corner`'s deviance nearer to a χ². It is smaller with few events for the terms,
    /// and where the trend rests on few samples.
    fn bartlett(&self, corner: (usize, usize), events: usize) -> f64 {
        let trend = self.table.col(self.covariates).iter().zip(self.hazards).filter(|own| *own.1 > 0.0);
        let [count, squares, fourths] =
            trend.fold([0.0; 3], |sums, (value, _)| [0, 1, 2].map(|power| sums[power] + value.powi(2 * power as i32)));
        let kurtosis = count * fourths / (squares * squares);
        let terms = 0.5 * (corner.0 * corner.1) as f64 + self.covariates as f64;
        1.0 / (1.0 + terms / events as f64 + (0.25 * kurtosis / events as f64).min(0.5))
    }
}
