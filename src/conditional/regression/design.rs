//! Everything about the regressions that depends on z alone.

use super::determined::Course;
use super::dictionary::{Covariate, Dictionary, MOST_CROSSED_LEVELS};
use super::partition::Partition;
use super::scores::Scores;
use super::span::{Groups, Span, bind, scatter};
use crate::data::{Column, Ranked, Scale, Strata, Variable};
use crate::error::{Result, Untestable};
use crate::memory::require_memory;
use crate::numeric::summary::extremes;
use crate::random::derive;
use crate::scheme::MOST_CATEGORIES;
use faer::{ColRef, Mat};

pub(in crate::conditional) const LEAST_FREEDOM: usize = 3;
/// A factor with more levels has no term in the dictionary.
const MOST_WRITTEN_LEVELS: usize = 300;

pub(crate) struct Design {
    /// Names the repeats that it fits, beyond the design that it came from.
    key: u64,
    z: Variable<'static>,
    /// Numbers along which each level of the largest factor has its own slope.
    sloped_columns: Vec<Vec<f64>>,
    /// What a linear model removes: each number's own values, and each factor's main effect.
    pub(super) linear: Span,
    pub(super) mean: Span,
    pub(super) dictionary: Dictionary,
    /// Samples with the same value of a column, or of all, such as a subject's visits or a day's batch, and the slopes
    /// of many levels.
    pub(super) repeats: Vec<Partition>,
    /// The bounded trends of z's columns, with unit variance, along which a dependence may change its sign.
    pub(in crate::conditional) modifiers: Mat<f64>,
}

impl Design {
    /// `z` has no missing values.
    pub fn new(z: &Variable<'_>) -> Result<Self> {
        Self::with_slopes(z, Vec::new())
    }

    fn with_slopes(z: &Variable<'_>, sloped_columns: Vec<Vec<f64>>) -> Result<Self> {
        let (samples, width) = z.shape();
        let (mut factors, mut numbers, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
        let ranked = z.columns.iter().map(Ranked::of_column).collect::<Result<Vec<_>>>()?;
        let is_numbering = |own: &Column<'_>, ranked: &Ranked| own.numbers().is_some() && ranked.support.is_numbering();
        // Several such columns may be the coordinates of a lattice, which interact smoothly.
        let is_lattice = z.columns.iter().zip(&ranked).filter(|own| is_numbering(own.0, own.1)).count() > 1;
        let mut is_rounded = false;
        for (own, ranked) in z.columns.iter().zip(ranked) {
            let (is_numbering, values) = (is_numbering(own, &ranked), Groups::new(ranked.atom_of));
            match (own, values.sizes.len()) {
                (_, 1) => {}
                (_, 2) => numbers.push(Covariate::number(&Vec::from_iter(values.labels.iter().map(|&at| at.into())))?),
                (Column::Numeric(own), count) if is_lattice || !is_numbering => {
                    numbers.extend(Covariate::numbers(own)?);
                    if is_numbering || is_cheap_factor(count, samples) {
                        factors.push(values);
                    } else if is_tied_by_rounding(own, &values) {
                        is_rounded = true;
                    } else {
                        repeated.push(values);
                    }
                }
                _ => factors.push(values),
            }
        }
        let rows = (width > 1).then(|| Ranked::new(z, &Strata::default(), Scale::Copula)).transpose()?;
        repeated.extend(rows.map(|rows| Groups::new(rows.atom_of)).filter(|_| !is_rounded));
        repeated.retain(|groups| groups.sizes.len() < samples);
        factors.sort_by_key(|factor| factor.sizes.len());
        let written = factors.iter().rev().skip(1).map(|factor| factor.sizes.len()).sum::<usize>() + numbers.len();
        let terms =
            Dictionary::likely_columns(numbers.len() + factors.iter().map(|own| own.sizes.len()).sum::<usize>());
        let bytes = 3 * size_of::<f64>() * samples * (written + terms.min(samples));
        require_memory(bytes as f64, "The regression on `z`", "Use fewer samples, or fewer columns of `z`")?;

        let mean = Span::new(Groups::single(samples), &[], Mat::zeros(samples, 0));
        let (largest, others) = factors.split_last().unwrap_or((&mean.groups, &[]));
        let indicators = Vec::from_iter(others.iter().map(Groups::indicators));
        let columns = indicators.iter().flat_map(Mat::col_iter).chain(numbers.iter().map(Covariate::values));
        let linear = Span::new(largest.clone(), &sloped_columns, bind(samples, columns));
        if linear.freedom() < LEAST_FREEDOM {
            return Err(Untestable::TooFewSamples.into());
        }
        let sloped = numbers.iter().filter(|_| largest.sizes.len() > MOST_CROSSED_LEVELS);
        let slopes = sloped.map(|own| Partition::of_slopes(&own.values, &linear));
        let partitions = repeated.into_iter().map(|groups| Partition::new(groups, &linear)).chain(slopes);
        let room = linear.freedom() as f64 - LEAST_FREEDOM.max(samples / 10) as f64;
        let repeats = partitions.filter(|own| (0.5..=room).contains(&own.degrees)).collect();
        factors.retain(|factor| factor.sizes.len() <= MOST_WRITTEN_LEVELS);
        let modifiers = Vec::from_iter(numbers.iter().filter_map(|own| modifier(&own.scores)));
        Ok(Self {
            key: 0,
            z: z.owned(),
            repeats,
            modifiers: bind(samples, modifiers.iter().map(|own| ColRef::from_slice(own))),
            dictionary: Dictionary::new(numbers, &factors, &linear, &mean),
            sloped_columns,
            linear,
            mean,
        })
    }

    pub fn samples(&self) -> usize {
        self.linear.groups.rows()
    }

    /// The degrees of freedom that the linear model leaves.
    pub fn freedom(&self) -> usize {
        self.linear.freedom()
    }

    /// The levels of the largest factor, which has no columns.
    pub fn strata(&self) -> Strata {
        Strata::of_labels(self.linear.groups.labels.clone())
    }

    /// How a variable's `column` runs along one of z's, if its ranks nearly follow that.
    pub(in crate::conditional) fn course_of(&self, column: &Column<'_>) -> Option<Course> {
        self.dictionary.axes.iter().filter_map(|axis| axis.course_of(column)).min()
    }

    /// Whether some `residuals` still run smoothly along one of z's columns.
    pub(in crate::conditional) fn is_followed_by(&self, residuals: &[f64]) -> bool {
        self.dictionary.axes.iter().any(|axis| axis.is_followed_by(residuals))
    }

    /// Whether any samples have the same value of a column, or of all.
    pub fn has_repeats(&self) -> bool {
        !self.repeats.is_empty()
    }

    /// The memory that it holds, roughly.
    pub fn bytes(&self) -> usize {
        self.samples()
            * (8 * (self.linear.columns.ncols() + 16 * self.z.shape().1) + 4 * self.dictionary.columns.ncols())
    }

    /// Names the design that also fits the repeats at this `place`.
    pub(in crate::conditional) fn key_with(&self, place: usize) -> u64 {
        derive(self.key, place as u64)
    }

    /// That design, with an intercept or a slope for each of their groups.
    pub(in crate::conditional) fn with(&self, place: usize) -> Result<Self> {
        let design = match &self.repeats[place].slopes {
            Some(slopes) => {
                Self::with_slopes(&self.z, [&self.sloped_columns[..], std::slice::from_ref(slopes)].concat())
            }
            None => {
                let factor = Variable::categorical(&self.repeats[place].groups.labels[..]);
                Self::with_slopes(&Variable::joined([&self.z, &factor]), self.sloped_columns.clone())
            }
        };
        Ok(Self { key: self.key_with(place), ..design? })
    }
}

/// Whether a number has so few values that each can have an intercept at no real cost.
fn is_cheap_factor(values: usize, samples: usize) -> bool {
    const SAMPLES_EACH: usize = 25;
    values <= MOST_CATEGORIES && SAMPLES_EACH * (values - 2) <= samples
}

/// Whether a column's few ties are likelier from rounding than from subjects. Intercepts would leave little to test.
///
/// Its `values` are then whole numbers, close enough to meet by chance, but not a run as subjects' numbers are.
fn is_tied_by_rounding(values: &[f64], ties: &Groups) -> bool {
    const ALONE: f64 = 0.4;
    const FEW_REPEATS: f64 = 20.0;
    const RUN_FILLED: f64 = 0.8;
    /// Values crowd at their centre and on round numbers, so they meet up to this much more than even ones.
    const CROWDING: f64 = 8.0;
    let [least, most] = extremes(values);
    let (samples, distinct, places) = (values.len() as f64, ties.sizes.len() as f64, most - least + 1.0);
    let alone = ties.sizes.iter().filter(|&&size| size == 1).count() as f64;
    values.iter().all(|value| value.fract() == 0.0)
        && alone > ALONE * samples
        && (1.0..FEW_REPEATS.min(CROWDING * 0.5 * samples * samples / places)).contains(&(samples - distinct))
        && distinct < RUN_FILLED * places
}

/// A column's standardised ranks, unless a rare value dominates them.
fn modifier(scores: &Scores) -> Option<Vec<f64>> {
    const MOST: f64 = 2.5;
    let spread = (scatter(scores.uniform.iter().copied()) / scores.uniform.len() as f64).sqrt();
    let values = Vec::from_iter(scores.uniform.iter().map(|rank| (rank - 0.5) / spread));
    values.iter().all(|value| value.abs() <= MOST).then_some(values)
}
