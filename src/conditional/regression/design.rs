//! Everything about the regressions that depends on z alone.

use super::determined::Course;
use super::dictionary::{Covariate, Dictionary};
use super::partition::Partition;
use super::scores::Scores;
use super::span::{Groups, Span, bind, scatter};
use crate::data::{Column, Ranked, Scale, Strata, Variable};
use crate::error::{Result, Untestable};
use crate::memory::require_memory;
use faer::{ColRef, Mat};
use std::sync::OnceLock;

const LEAST_FREEDOM: usize = 3;
/// A factor with more levels is centred out, and has no columns.
const MOST_WRITTEN_LEVELS: usize = 300;
/// A factor with more has no products in the dictionary. If it is the largest, its slopes are fitted level by level.
pub(super) const MOST_CROSSED_LEVELS: usize = 50;

pub(crate) struct Design {
    z: Variable<'static>,
    /// Numbers along which each level of the largest factor has its own slope.
    trends: Vec<Vec<f64>>,
    /// What a linear model removes: each number's own values, and each factor's main effect.
    pub(super) linear: Span,
    pub(super) mean: Span,
    pub(super) dictionary: Dictionary,
    pub(super) repeats: Vec<Repeats>,
    /// The bounded trends of z's columns, with unit variance, along which a dependence may change its sign.
    pub(in crate::conditional) modifiers: Mat<f64>,
}

/// Samples with the same value of a column, or of all, such as a subject's visits or a day's batch, or the slopes
/// of many levels.
pub(super) struct Repeats {
    pub partition: Partition,
    /// The design that fits them.
    design: OnceLock<Result<Design>>,
}

impl Design {
    /// `z` has no missing values.
    pub fn new(z: &Variable<'_>) -> Result<Self> {
        Self::with_trends(z, Vec::new())
    }

    fn with_trends(z: &Variable<'_>, trends: Vec<Vec<f64>>) -> Result<Self> {
        let (samples, width) = z.shape();
        let (mut factors, mut numbers, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
        for own in &z.columns {
            let ranked = Ranked::new(&vec![own.borrowed()].into(), &Strata::default(), Scale::Copula)?;
            let (is_numbering, values) = (ranked.support.is_numbering(), Groups::new(ranked.atom_of));
            match (own, values.sizes.len()) {
                (_, 1) => {}
                (_, 2) => numbers.push(Covariate::number(&Vec::from_iter(values.labels.iter().map(|&at| at.into())))?),
                _ if is_numbering => factors.push(values),
                (Column::Numeric(own), count) => {
                    numbers.extend(Covariate::numbers(own)?);
                    if is_cheap_factor(count, samples) { factors.push(values) } else { repeated.push(values) }
                }
                _ => factors.push(values),
            }
        }
        let rows = (width > 1).then(|| Ranked::new(z, &Strata::default(), Scale::Copula)).transpose()?;
        repeated.extend(rows.map(|rows| Groups::new(rows.atom_of)));
        repeated.retain(|groups| groups.sizes.len() < samples);
        factors.sort_by_key(|factor| factor.sizes.len());
        let written = factors.iter().rev().skip(1).map(|factor| factor.sizes.len()).sum::<usize>() + numbers.len();
        let bytes = 3 * size_of::<f64>() * samples * (written + Dictionary::MOST_COLUMNS.min(samples));
        require_memory(bytes as f64, "The regression on `z`", "Use fewer samples, or fewer columns of `z`")?;

        let mean = Span::new(Groups::single(samples), &[], Mat::zeros(samples, 0));
        let (largest, others) = factors.split_last().unwrap_or((&mean.groups, &[]));
        let indicators = Vec::from_iter(others.iter().map(Groups::indicators));
        let columns = indicators.iter().flat_map(Mat::col_iter).chain(numbers.iter().map(Covariate::values));
        let linear = Span::new(largest.clone(), &trends, bind(samples, columns));
        if linear.freedom() < LEAST_FREEDOM {
            return Err(Untestable::TooFewSamples.into());
        }
        let sloped = numbers.iter().filter(|_| largest.sizes.len() > MOST_CROSSED_LEVELS);
        let slopes = sloped.map(|own| Partition::of_slopes(&own.values, &linear));
        let partitions = repeated.into_iter().map(|groups| Partition::new(groups, &linear)).chain(slopes);
        let room = linear.freedom() as f64 - LEAST_FREEDOM.max(samples / 10) as f64;
        let repeats = partitions.filter(|own| (0.5..=room).contains(&own.degrees));
        let repeats = repeats.map(|partition| Repeats { partition, design: OnceLock::new() }).collect();
        factors.retain(|factor| factor.sizes.len() <= MOST_WRITTEN_LEVELS);
        let modifiers = Vec::from_iter(numbers.iter().filter_map(|own| modifier(&own.scores)));
        Ok(Self {
            z: z.owned(),
            repeats,
            modifiers: bind(samples, modifiers.iter().map(|own| ColRef::from_slice(own))),
            dictionary: Dictionary::new(numbers, &factors, &linear, &mean),
            trends,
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

    /// How a variable's `column` runs along one of z's, if it is a function of that.
    pub(in crate::conditional) fn course_of(&self, column: &Column<'_>) -> Option<Course> {
        self.dictionary.axes.iter().filter_map(|axis| axis.course_of(column)).max()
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

    /// The same with an intercept or a slope for each of these groups.
    pub(super) fn with<'a>(&self, repeats: &'a Repeats) -> Result<&'a Self> {
        let make = || match &repeats.partition.slopes {
            Some(slopes) => Self::with_trends(&self.z, [&self.trends[..], std::slice::from_ref(slopes)].concat()),
            None => {
                let factor = Variable::categorical(&repeats.partition.groups.labels[..]);
                Self::with_trends(&Variable::joined([&self.z, &factor]), self.trends.clone())
            }
        };
        repeats.design.get_or_init(make).as_ref().map_err(Clone::clone)
    }
}

/// Whether a number has so few values that each can have an intercept at no real cost.
fn is_cheap_factor(values: usize, samples: usize) -> bool {
    const MOST_VALUES: usize = 8;
    const SAMPLES_EACH: usize = 25;
    values <= MOST_VALUES && SAMPLES_EACH * (values - 2) <= samples
}

/// A column's standardised ranks, unless a rare value dominates them.
fn modifier(scores: &Scores) -> Option<Vec<f64>> {
    const MOST: f64 = 2.5;
    let spread = (scatter(scores.uniform.iter().copied()) / scores.uniform.len() as f64).sqrt();
    let values = Vec::from_iter(scores.uniform.iter().map(|rank| (rank - 0.5) / spread));
    values.iter().all(|value| value.abs() <= MOST).then_some(values)
}
