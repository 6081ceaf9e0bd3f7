//! RDC's features as functions of any data, through the copula of the training data.

use super::to_array;
use crate::control::Control;
use crate::data::{Column, Ranked, Scale, Strata, Variable, are_one_value};
use crate::error::{Error, Result, require};
use crate::measure::Side;
use crate::measure::indicators::check_level_count;
use crate::measure::rdc::{Activation, Rdc, apply_custom};
use crate::numeric::vector::update;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use std::collections::HashMap;
use std::ops::Range;

pub(super) const ROWS_AT_ONCE: usize = 512;

/// A numeric column's distribution in the training data.
#[derive(Clone, Debug, PartialEq)]
pub struct Margin {
    /// The distinct values, increasing.
    pub values: Vec<f64>,
    /// For each of them, the number of samples at or below it.
    pub cumulative: Vec<f64>,
}

impl Margin {
    fn of(column: &[f64]) -> Result<Self> {
        let ranked = Ranked::new(&column.into(), &Strata::default(), Scale::Copula)?;
        let values = ranked.per_atom(|row| column[row]);
        let cumulative = ranked.support.counts.iter().scan(0, |sum, &count| {
            *sum += count;
            Some(f64::from(*sum))
        });
        Ok(Self { values, cumulative: cumulative.collect() })
    }

    /// The average rank among the training values, over their number. Only order counts, so a value
    /// in a gap ranks halfway across it, and one outside the range ranks as the nearer end.
    fn copula(&self, value: f64) -> f64 {
        let last = self.values.len() - 1;
        let above = self.values[..last].partition_point(|&known| known < value);
        let [low, high] = [above.saturating_sub(1), above].map(|atom| self.values[atom]);
        let same = [high, low].iter().position(|&known| known == value || are_one_value(known, value, high - low));
        let atom = above.saturating_sub(same.unwrap_or(0));
        let below = atom.checked_sub(1).map_or(0.0, |previous| self.cumulative[previous]);
        let is_in_gap = same.is_none() && atom > 0 && value < high;
        let through = if is_in_gap { below } else { self.cumulative[atom] };
        0.5 * (below + through + 1.0) / self.cumulative[last]
    }
}

/// What turns a sample into the projections that the activation sees.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureMap {
    /// One for each numeric column, in order.
    pub margins: Vec<Margin>,
    /// Each combination of the categorical columns' codes that the training data had.
    pub levels: Vec<Vec<u32>>,
    /// Scaled weights: for each feature, one for each margin and level, and an offset.
    /// Without margins there are none, and the levels' indicators are the features.
    pub weights: Vec<f64>,
}

impl FeatureMap {
    pub(super) fn learn(data: &Variable<'_>, rdc: &Rdc, side: Side, control: &Control) -> Result<Self> {
        let (numbers, codes) = split_columns(data);
        let margins = control.map(numbers, Margin::of)?;
        let mut levels = Vec::new();
        if !codes.is_empty() {
            // Numbered as `rdc` numbers them, so that each level meets the same weights.
            let ranked = Ranked::new(data, &Strata::default(), Scale::Copula)?;
            check_level_count(ranked.support.level_count())?;
            levels.resize(ranked.support.level_count(), Vec::new());
            for (row, &atom) in ranked.atom_of.iter().enumerate() {
                levels[ranked.support.levels[atom as usize] as usize] =
                    codes.iter().map(|column| column[row]).collect();
            }
        }
        let (inputs, mut weights) = (margins.len() + levels.len(), Vec::new());
        if !margins.is_empty() {
            let scale = rdc.s / (inputs + 1) as f64;
            weights.extend(rdc.weights_for(side, inputs)?.iter().map(|weight| scale * weight));
        }
        Ok(Self { margins, levels, weights })
    }

    pub(super) fn is_constant(&self) -> bool {
        self.levels.len() <= 1 && self.margins.iter().all(|margin| margin.values.len() == 1)
    }

    /// The margins, the levels and the offset.
    fn inputs(&self) -> usize {
        self.margins.len() + self.levels.len() + 1
    }

    /// The fields are public, and come back from storage.
    fn is_well_formed(&self) -> bool {
        let is_whole = |margin: &Margin| !margin.values.is_empty() && margin.values.len() == margin.cumulative.len();
        self.margins.iter().all(is_whole) && self.weights.len().is_multiple_of(self.inputs())
    }
}

fn split_columns<'a>(data: &'a Variable<'_>) -> (Vec<&'a [f64]>, Vec<&'a [u32]>) {
    let (mut numbers, mut codes) = (Vec::new(), Vec::new());
    for column in &data.columns {
        match column {
            Column::Numeric(values) => numbers.push(&values[..]),
            Column::Categorical(values) => codes.push(&values[..]),
        }
    }
    (numbers, codes)
}

/// The features of some data, computed a block of rows at a time.
pub(super) struct FeatureMatrix<'a> {
    map: &'a FeatureMap,
    f: &'a Activation,
    samples: usize,
    numbers: Vec<&'a [f64]>,
    codes: Vec<&'a [u32]>,
    level_of: HashMap<&'a [u32], usize>,
}

impl<'a> FeatureMatrix<'a> {
    pub fn new(map: &'a FeatureMap, data: &'a Variable<'_>, f: &'a Activation) -> Result<Self> {
        let ((numbers, codes), samples) = (split_columns(data), data.shape().0);
        if !map.is_well_formed() {
            return Err(Error::invalid("map", "has parts that do not fit together"));
        }
        let (wanted, given) =
            ((map.margins.len(), map.levels.first().map_or(0, Vec::len)), (numbers.len(), codes.len()));
        require(given == wanted, "data", &format!("{wanted:?} numeric and categorical columns"), given)?;
        if data.columns.iter().any(|column| column.len() != samples) {
            return Err(Error::invalid("data", "has columns of different lengths"));
        }
        let level_of = map.levels.iter().map(Vec::as_slice).zip(0..).collect();
        Ok(Self { map, f, samples, numbers, codes, level_of })
    }

    pub fn samples(&self) -> usize {
        self.samples
    }

    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// The first sample's features. Sums taken about them lose few digits, and leave a constant at exactly 0.
    pub fn origin(&self) -> Result<Vec<f64>> {
        Ok(self.activate(self.inputs(0..1).0)?.row(0).iter().copied().collect())
    }

    /// The features of these rows less `origin`, and whether each row is complete and of a known level.
    pub fn shifted(&self, rows: Range<usize>, origin: &[f64]) -> Result<(Mat<f64>, Vec<bool>)> {
        let (inputs, is_known) = self.inputs(rows);
        let mut block = self.activate(inputs)?;
        if block.ncols() != origin.len() {
            return Err(Error::invalid("f", format!("must return {} columns, not {}", origin.len(), block.ncols())));
        }
        for (feature, &origin) in origin.iter().enumerate() {
            update(block.col_as_slice_mut(feature), |value| value - origin);
        }
        Ok((block, is_known))
    }

    /// The features where every numeric column is at the same quantile, in the first level.
    pub fn at_quantiles(&self, quantiles: &[f64]) -> Result<Mat<f64>> {
        let (numeric, offset) = (self.numbers.len(), self.map.inputs() - 1);
        let input = |row: usize, input: usize| {
            if input < numeric { quantiles[row] } else { f64::from(input == numeric || input == offset) }
        };
        self.activate(Mat::from_fn(quantiles.len(), offset + 1, input))
    }

    /// Refuses an activation, such as one that standardises columns, under which a sample's score
    /// would depend on the samples predicted with it.
    pub fn check_row_wise(&self) -> Result<()> {
        const QUANTILES: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
        if !self.has_numbers() || !matches!(self.f, Activation::Custom(_)) {
            return Ok(());
        }
        let together = self.at_quantiles(&QUANTILES)?;
        for rows in [0..2, 2..5] {
            let apart = self.at_quantiles(&QUANTILES[rows.clone()])?;
            let expected = together.subrows(rows.start, rows.len());
            if apart.shape() != expected.shape() || (apart - expected).norm_max() > 1e-10 * together.norm_max() {
                return Err(Error::invalid("f", "must treat each row by itself, or new data could not be scored"));
            }
        }
        Ok(())
    }

    /// Copula values, indicators and a column of ones.
    fn inputs(&self, rows: Range<usize>) -> (Mat<f64>, Vec<bool>) {
        let mut inputs = Mat::<f64>::zeros(rows.len(), self.map.inputs());
        let mut is_known = vec![true; rows.len()];
        for (index, (margin, column)) in self.map.margins.iter().zip(&self.numbers).enumerate() {
            let targets = inputs.col_as_slice_mut(index).iter_mut().zip(&mut is_known);
            for ((input, is_known), &value) in targets.zip(&column[rows.clone()]) {
                *input = margin.copula(value);
                *is_known &= !value.is_nan();
            }
        }
        for (place, row) in rows.enumerate().filter(|_| !self.codes.is_empty()) {
            let codes: Vec<u32> = self.codes.iter().map(|column| column[row]).collect();
            match self.level_of.get(&codes[..]) {
                Some(level) => inputs[(place, self.numbers.len() + level)] = 1.0,
                None => is_known[place] = false,
            }
        }
        inputs.col_mut(self.map.inputs() - 1).fill(1.0);
        (inputs, is_known)
    }

    fn activate(&self, inputs: Mat<f64>) -> Result<Mat<f64>> {
        if !self.has_numbers() {
            return Ok(inputs.subcols(0, self.map.levels.len()).to_owned());
        }
        let count = self.map.weights.len() / inputs.ncols();
        let weights = MatRef::from_column_major_slice(&self.map.weights, inputs.ncols(), count);
        let mut block = Mat::zeros(inputs.nrows(), count);
        matmul(block.as_mut(), Accum::Replace, &inputs, weights, 1.0, Par::Seq);
        if let Activation::Custom(custom) = self.f {
            let features = apply_custom(custom.as_ref(), to_array(block.as_ref()))?;
            return Ok(Mat::from_fn(features.nrows(), features.ncols(), |row, column| features[(row, column)]));
        }
        (0..count).for_each(|feature| self.f.apply_built_in(block.col_as_slice_mut(feature)));
        Ok(block)
    }
}
