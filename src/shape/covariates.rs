//! Taking covariates out of a feature, in a model that leaves y's effect free.
//!
//! Subtracting a fit is not enough: where the effects are not additive, what it leaves bends along y. So samples
//! are also compared only with others of like fitted value, in the feature and in y.

use super::{INTERVALS, Lanes};
use crate::conditional::{Scores, is_tied};
use crate::data::{MISSING, Ranked, Scale, Strata, Variable};
use crate::error::{Error, Result};
use crate::measure::indicators::indicator;
use crate::numeric::matrix::{recipes, solve};
use crate::numeric::summary;
use crate::numeric::tall::inner_products;
use crate::numeric::vector::known;
use faer::{ColRef, Mat};
use std::ops::Range;

const MOST_TERMS: usize = 300;
/// y's classes are merged into runs of about this many samples, each with its own intercept.
const SAMPLES_PER_RUN: usize = 10;
/// A number gets curves only while each term has this many samples.
const SAMPLES_PER_CURVE: usize = 10;
/// Strata of like fitted values have at least this many.
const SAMPLES_PER_STRATUM: usize = 25;

pub(super) struct Covariates {
    /// Their terms, combined so that the parts `within` runs of y are orthonormal.
    whole: Mat<f64>,
    within: Mat<f64>,
    /// Each sample's run, or `MISSING`.
    runs: Vec<u32>,
    /// Of like fitted y.
    strata: Strata,
    /// For each interval, how much the fit's own error multiplies the variance of a slope in the residuals.
    pub inflation: Lanes,
}

impl Covariates {
    /// Beside y, whose classes have these `places`, and whose slopes are taken in these `intervals`. `None` if
    /// the terms take over half of the degrees of freedom, as the residuals would then be mostly the fit's error.
    pub fn new(z: &Variable<'_>, class_of: &[u32], places: &[f64], intervals: &[Range<usize>]) -> Result<Option<Self>> {
        let classes = places.len();
        let (samples, terms) = (class_of.len(), Vec::from_iter(terms_of(z)?.iter().map(|term| standardised(term))));
        let count = (samples / SAMPLES_PER_RUN).max(4).min(classes) as u32;
        let run = |&class: &u32| if class == MISSING { MISSING } else { class * count / classes as u32 };
        let runs = Vec::from_iter(class_of.iter().map(run));
        let [whole, within] = [&vec![0; samples], &runs].map(|runs| {
            let centred = Vec::from_iter(terms.iter().map(|term| centred(term, runs)));
            Mat::from_fn(samples, terms.len(), |row, term| centred[term][row])
        });
        let squares = Vec::from_iter(whole.col_iter().map(|own| own.squared_norm_l2()));
        let mix = recipes(inner_products(within.as_ref(), within.as_ref()).as_ref(), &squares, 1e-3).0;
        if 2 * mix.ncols() + count as usize > samples {
            return Ok(None);
        }
        let y = Vec::from_iter(class_of.iter().map(|&class| if class == MISSING { f64::NAN } else { class.into() }));
        let products = whole.transpose() * ColRef::from_slice(&centred(&y, &vec![0; samples]));
        let gram = inner_products(whole.as_ref(), whole.as_ref());
        let slopes = solve(gram.as_ref(), &Vec::from_iter(products.iter().copied()), 1e-6);
        let fitted = Vec::from_iter((&whole * ColRef::from_slice(&slopes)).iter().copied());
        let strata = cut(&fitted, &Strata::default(), strata_count(samples).isqrt())?;
        let mut own = Self { whole: whole * &mix, within: within * &mix, runs, strata, inflation: [1.0; INTERVALS] };
        for (lane, interval) in intervals.iter().enumerate() {
            let place =
                |row: usize| interval.contains(&(class_of[row] as usize)).then(|| places[class_of[row] as usize]);
            own.inflation[lane] = own.inflation_along(place);
        }
        Ok(Some(own))
    }

    /// The residuals are (I − WQᵀ)e, with W `whole` and Q `within`. This is the variance of their product with the
    /// samples' places, over what their own spread implies. Samples without a `place` are left out.
    fn inflation_along(&self, place: impl Fn(usize) -> Option<f64>) -> f64 {
        let mut along = Mat::<f64>::zeros(self.whole.nrows(), 1);
        let (mut spread, mut freedom) = (0.0, 0.0);
        for rows in self.strata.members(self.whole.nrows()) {
            let (rows, places): (Vec<usize>, Vec<f64>) =
                rows.iter().filter_map(|&row| Some((row, place(row)?))).unzip();
            rows.iter().zip(summary::centred(places)).for_each(|(&row, place)| along[(row, 0)] = place);
            for term in 0..self.whole.ncols() {
                let values = summary::centred(rows.iter().map(|&row| self.whole[(row, term)]).collect());
                spread += rows
                    .iter()
                    .zip(values)
                    .map(|(&row, own)| own * (own - 2.0 * self.within[(row, term)]))
                    .sum::<f64>();
            }
            freedom += rows.len().saturating_sub(1) as f64;
        }
        let weights = &along - &self.within * (self.whole.transpose() * &along);
        (weights.squared_norm_l2() / along.squared_norm_l2() * freedom / (freedom + spread)).max(1.0)
    }

    /// Makes `x` its normal scores less their fit, and returns the strata. That would sort a large tie by the
    /// covariates, so an `x` with one stays as it is, and its fit is returned too.
    pub fn take_out(&self, x: &mut [f64]) -> Result<(Strata, Option<Vec<f64>>)> {
        let observed = known(x).count();
        let scores = Scores::of(x)?.normal.into_iter().zip(&*x).map(|(score, x)| if x.is_nan() { *x } else { score });
        let scores = Vec::from_iter(scores);
        let left = centred(&scores, &self.runs);
        let coefficients = inner_products(self.within.as_ref(), ColRef::from_slice(&left).as_mat());
        let fitted = &self.whole * coefficients * (x.len() as f64 / observed.max(1) as f64);
        let fitted = fitted.col_as_slice(0);
        let is_tied = is_tied(x, observed)?;
        if !is_tied {
            x.iter_mut().zip(scores).zip(fitted).for_each(|((x, score), fitted)| *x = score - fitted);
        }
        let strata = cut(fitted, &self.strata, strata_count(observed).div_ceil(self.strata.count()))?;
        Ok((strata, is_tied.then(|| fitted.to_vec())))
    }
}

fn strata_count(samples: usize) -> usize {
    (samples / SAMPLES_PER_STRATUM.max(samples.isqrt())).max(1)
}

/// Each of the `strata` cut into so many equal `parts` by these `values`.
fn cut(values: &[f64], strata: &Strata, parts: usize) -> Result<Strata> {
    let Ranked { support, atom_of } = Ranked::new(&values.into(), strata, Scale::Copula)?;
    let part = |atom: u32| (parts as f64 * support.coordinates[0][atom as usize]).ceil() as usize - 1;
    let labels = atom_of.iter().enumerate().map(|(row, &atom)| (strata.of_row(row) * parts + part(atom)) as u32);
    Ok(Strata::of_labels(labels.collect()))
}

/// Over their range, so that no square overflows.
fn standardised(values: &[f64]) -> Vec<f64> {
    let [least, most] = summary::extremes(values);
    values.iter().map(|value| (value - least) / (most - least).max(f64::MIN_POSITIVE)).collect()
}

/// Indicators of categories, and numbers with a few curves in their ranks.
fn terms_of(z: &Variable<'_>) -> Result<Vec<Vec<f64>>> {
    const CURVES: usize = 4;
    let ((samples, columns), mut terms) = (z.shape(), Vec::new());
    for column in &z.columns {
        let Ranked { support, atom_of } = Ranked::of_column(column)?;
        match column.numbers().filter(|_| !support.is_numbering()) {
            Some(values) => {
                let (scores, count) =
                    (Scores::of(values)?, (samples / (SAMPLES_PER_CURVE * columns)).clamp(1, CURVES + 1) - 1);
                terms.push(if values.iter().all(|own| own.is_finite()) {
                    values.to_vec()
                } else {
                    scores.normal.clone()
                });
                terms.extend((1..=count as i32).map(|power| scores.normal.iter().map(|own| own.powi(power)).collect()));
            }
            None if terms.len() + support.atoms() > MOST_TERMS => {
                let problem = format!("`z` has over {MOST_TERMS} terms, which is the limit for a shape");
                return Err(Error::TooLarge { problem, advice: "Give only its categories, or fewer levels" });
            }
            None => {
                terms.extend((1..support.atoms() as u32).map(|atom| indicator(&atom_of, atom)));
            }
        }
    }
    Ok(terms)
}

/// Less the means of their `runs`, with 0 for what is missing.
fn centred(values: &[f64], runs: &[u32]) -> Vec<f64> {
    let places =
        || values.iter().zip(runs).map(|(value, &run)| (run != MISSING && !value.is_nan()).then_some(run as usize));
    let mut sums = vec![(0.0, 0.0); super::CLASSES];
    for (value, run) in values.iter().zip(places()) {
        run.into_iter().for_each(|run| sums[run] = (sums[run].0 + value, sums[run].1 + 1.0));
    }
    values.iter().zip(places()).map(|(value, run)| run.map_or(0.0, |run| value - sums[run].0 / sums[run].1)).collect()
}
