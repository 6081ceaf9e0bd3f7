//! The functions of z that a fit may add to the linear model.

use super::determined::{Course, course, follows};
use super::jump::Cuts;
use super::partition::Partition;
use super::scores::{Scores, cosines};
use super::span::{DEPENDENT, Groups, Span, Unmixed, bind, column};
use crate::data::Column;
use crate::error::Result;
use crate::numeric::summary::{extremes, largest_magnitude};
use faer::{ColRef, Mat};
use std::ops::Range;
use std::sync::OnceLock;

/// A factor with more has no products in the dictionary. If it is the largest, its slopes are fitted level by level.
pub(super) const MOST_CROSSED_LEVELS: usize = 50;
/// Pairs of curves, from coarse to fine, whose products describe how two columns interact.
const PRODUCTS: [(usize, usize); 8] = [(1, 1), (1, 2), (2, 1), (2, 2), (0, 0), (1, 3), (3, 1), (3, 3)];
/// All pairs share about this many columns beyond their plain products.
const SURFACE_COLUMNS: usize = 40;
const MOST_PAIRS: usize = 200;
/// Up to this many numbers, there are terms of the third degree.
const MOST_FOR_CUBICS: usize = 5;
const COARSE_CURVES: usize = 5;
const FINE_CURVES: usize = 48;
const BINS: usize = 32;
/// A normal score that adds less than this share of its norm to the values only adds their outliers.
const LEAST_NEW_CURVE: f64 = 0.1;

/// A numeric column of z, or the indicator of one with two values.
pub(super) struct Covariate {
    /// Centred and scaled so that powers cannot overflow.
    pub values: Vec<f64>,
    pub scores: Scores,
    curves: Mat<f64>,
}

/// A covariate with many values, which may act through a fast curve or a threshold.
pub(super) struct Axis {
    values: Vec<f64>,
    scores: Scores,
    /// By increasing value.
    rows: Vec<usize>,
    /// Its coarse curves' place among the terms.
    pub term: usize,
    pub bins: Partition,
    fine: OnceLock<([Unmixed; 2], Cuts)>,
}

/// Columns that enter a fit together or, unless they are `whole`, from the first up to any other.
pub(super) struct Term {
    pub columns: Range<usize>,
    pub is_whole: bool,
}

/// Each term is orthonormal. The first are parts of the linear model, and all others are orthogonal to it.
pub(super) struct Dictionary {
    /// In single precision, which halves the time of a pass over them.
    pub columns: Mat<f32>,
    pub terms: Vec<Term>,
    pub linear_columns: usize,
    pub axes: Vec<Axis>,
}

impl Covariate {
    /// A column of numbers. If it has infinite values, those stand at its finite ends, and each kind gets an indicator.
    pub fn numbers(values: &[f64]) -> Result<Vec<Self>> {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let [least, most] = [f64::min, f64::max].map(|pick| finite().reduce(pick).unwrap_or(0.0));
        let mut columns = vec![Vec::from_iter(values.iter().map(|value| value.clamp(least, most)))];
        columns.extend(
            [f64::INFINITY, f64::NEG_INFINITY].map(|end| values.iter().map(|&own| f64::from(own == end)).collect()),
        );
        columns.iter().filter(|own| own.iter().any(|value| *value != own[0])).map(|own| Self::number(own)).collect()
    }

    pub fn number(values: &[f64]) -> Result<Self> {
        let scores = Scores::of(values)?;
        let largest = largest_magnitude(values);
        let mean = values.iter().map(|value| value / largest).sum::<f64>() / values.len() as f64;
        let centred = values.iter().map(|value| value / largest - mean);
        Ok(Self { values: centred.collect(), curves: scores.curves(COARSE_CURVES), scores })
    }

    pub fn values(&self) -> ColRef<'_, f64> {
        ColRef::from_slice(&self.values)
    }
}

impl Axis {
    pub fn course_of(&self, column: &Column<'_>) -> Option<Course> {
        course(column, &self.values, &self.rows)
    }

    pub fn is_followed_by(&self, residuals: &[f64]) -> bool {
        follows(residuals, &self.rows)
    }

    /// Curves for a trend of any shape, and the places where it may jump. Those of its ranks suit skewed values,
    /// and those of the values suit a cycle, which ranking would make rough.
    pub fn fine(&self, linear: &Span) -> &([Unmixed; 2], Cuts) {
        self.fine.get_or_init(|| {
            let count = FINE_CURVES.min(linear.freedom() / 3).max(COARSE_CURVES);
            let [least, most] = extremes(&self.values);
            let cycles = cosines(self.values.iter().map(|value| (value - least) / (most - least)), count);
            let beside = |curves| Unmixed::new(curves, |curves| linear.residuals(curves)).distinct(LEAST_NEW_CURVE);
            let curves = [self.scores.curves(count), cycles].map(beside);
            (curves, Cuts::new(&self.scores.uniform, self.rows.clone(), linear))
        })
    }
}

/// Terms as they are collected, each with whether it is whole.
struct Terms<'a> {
    terms: Vec<(Mat<f64>, bool)>,
    linear: &'a Span,
}

impl Terms<'_> {
    fn has_room_for(&self, columns: usize) -> bool {
        let used = self.terms.iter().map(|term| term.0.ncols()).sum::<usize>();
        columns <= self.linear.freedom() / 2 && used + columns <= Dictionary::MOST_COLUMNS
    }

    /// Adds a term with a column for each list of factors.
    fn add_products(&mut self, products: &[Vec<ColRef<'_, f64>>], is_whole: bool) {
        if self.has_room_for(if is_whole { products.len() } else { 1 }) {
            let mut columns = Mat::from_fn(self.linear.groups.rows(), products.len(), |_, _| 1.0);
            for (mut column, factors) in columns.col_iter_mut().zip(products) {
                factors.iter().for_each(|own| faer::zip!(&mut column, own).for_each(|faer::unzip!(a, b)| *a *= b));
            }
            self.terms.push((self.linear.new_part(columns, DEPENDENT), is_whole));
        }
    }

    /// Squares, and a surface for each pair, so that one interaction among many is found cheaply.
    fn add_pairs(&mut self, numbers: &[Covariate]) {
        numbers.iter().for_each(|own| self.add_products(&[vec![own.values(); 2]], true));
        let pairs = Vec::from_iter((0..numbers.len()).flat_map(|a| (0..a).map(move |b| [&numbers[a], &numbers[b]])));
        let width = (SURFACE_COLUMNS / pairs.len().max(1)).min(PRODUCTS.len());
        for [a, b] in pairs.iter().filter(|_| pairs.len() <= MOST_PAIRS) {
            // Cut where swapping the two columns would change nothing.
            let width = width - usize::from(matches!(width, 2 | 6));
            let surface = PRODUCTS[..width].iter().map(|&(i, j)| vec![a.curves.col(i), b.curves.col(j)]);
            self.add_products(&Vec::from_iter([vec![a.values(), b.values()]].into_iter().chain(surface)), false);
        }
    }

    /// Whole degrees, which catch curvature that is spread over the columns, and each product of three.
    fn add_polynomials(&mut self, numbers: &[Covariate]) {
        let lower = |factors: &Vec<usize>| {
            Vec::from_iter((0..=factors[factors.len() - 1]).map(|next| [factors, &[next][..]].concat()))
        };
        let quadratic = Vec::from_iter((0..numbers.len()).flat_map(|first| lower(&vec![first])));
        let cubic = Vec::from_iter(quadratic.iter().flat_map(lower));
        let values = |factors: &Vec<usize>| Vec::from_iter(factors.iter().map(|&at| numbers[at].values()));
        for degree in [&quadratic, &cubic] {
            self.add_products(&Vec::from_iter(degree.iter().map(values)), true);
        }
        let triples = cubic.iter().filter(|factors| factors.is_sorted_by(|a, b| a > b));
        triples.for_each(|factors| self.add_products(&[values(factors)], true));
    }

    /// Each factor's products with the others, and slopes and bends that differ between its levels.
    fn add_factors(&mut self, factors: &[Mat<f64>], numbers: &[Covariate]) {
        for (place, factor) in factors.iter().enumerate() {
            let slopes = numbers.iter().map(|own| column(&own.values));
            let bends = numbers.iter().filter(|own| own.scores.counts.len() > 2).map(|own| own.curves.subcols(2, 1));
            for other in factors[..place].iter().map(Mat::as_ref).chain(slopes).chain(bends) {
                let products = factor.col_iter().flat_map(|own| other.col_iter().map(move |other| vec![own, other]));
                self.add_products(&Vec::from_iter(products), true);
            }
        }
    }
}

impl Dictionary {
    pub const MOST_COLUMNS: usize = 1_000;

    /// About the most columns, fine curves included, for so many numbers and levels together.
    pub fn likely_columns(width: usize) -> usize {
        (FINE_CURVES + width * (COARSE_CURVES + 1 + 2 * width)).min(Self::MOST_COLUMNS)
    }

    pub fn new(numbers: Vec<Covariate>, factors: &[Groups], linear: &Span, mean: &Span) -> Self {
        let (samples, factors) = (linear.groups.rows(), Vec::from_iter(factors.iter().map(Groups::indicators)));
        let mut own = Terms { terms: Vec::new(), linear };
        let all = (numbers.len() > 1).then(|| bind(samples, numbers.iter().map(Covariate::values)));
        let parts = numbers.iter().map(|own| column(&own.values).to_owned()).chain(all).chain(factors.iter().cloned());
        own.terms.extend(parts.map(|columns| (mean.new_part(columns, DEPENDENT), true)));
        let linear_columns = own.terms.iter().map(|term| term.0.ncols()).sum();

        let first_curves = own.terms.len();
        let has_curves = |own: &Covariate| own.scores.counts.len() > 2;
        let curves = numbers.iter().filter(|own| has_curves(own)).map(|own| own.curves.clone());
        own.terms.extend(curves.map(|curves| (linear.new_part(curves, LEAST_NEW_CURVE), false)));
        own.add_pairs(&numbers);
        if (2..=MOST_FOR_CUBICS).contains(&numbers.len()) {
            own.add_polynomials(&numbers);
        }
        // The distance from z's centre.
        own.add_products(&[vec![ColRef::from_slice(&linear.leverage)]], true);
        let crossed = factors.partition_point(|own| own.ncols() < MOST_CROSSED_LEVELS);
        own.add_factors(&factors[..crossed], &numbers);

        let all = Vec::from_iter(own.terms.iter().flat_map(|term| term.0.col_iter()));
        let terms = own.terms.iter().scan(0, |end, (columns, is_whole)| {
            *end += columns.ncols();
            Some(Term { columns: *end - columns.ncols()..*end, is_whole: *is_whole })
        });
        let axis = |(Covariate { values, scores, .. }, term): (Covariate, usize)| {
            let bins = BINS.min(samples / 4) as f64;
            let groups = Groups::of(scores.uniform.iter().map(|rank| (rank * bins) as u32));
            let mut rows = Vec::from_iter(0..samples);
            rows.sort_by(|&a, &b| scores.uniform[a].total_cmp(&scores.uniform[b]));
            Axis { rows, bins: Partition::new(groups, linear), values, scores, term, fine: OnceLock::new() }
        };
        let mut columns = Mat::zeros(samples, all.len());
        for (target, own) in columns.col_iter_mut().zip(all) {
            faer::zip!(target, own).for_each(|faer::unzip!(single, value)| *single = *value as f32);
        }
        Self {
            columns,
            terms: terms.collect(),
            linear_columns,
            axes: numbers.into_iter().filter(has_curves).zip(first_curves..).map(axis).collect(),
        }
    }
}
