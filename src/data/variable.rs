//! The data as a caller hands them over.

use super::ranked::{Ranked, as_numbers};
use super::rounding::without_rounding_noise;
use crate::error::{Error, Result, Untestable};
use crate::memory::require_memory;
use crate::numeric::vector::has_nan;
use ndarray::{ArrayView1, ArrayView2};
use std::borrow::Cow;

/// The code of a missing category. A missing number is NaN.
pub const MISSING: u32 = u32::MAX;

/// Pairs of row indices must fit a double exactly.
const MOST_SAMPLES: usize = 50_000_000;

/// One value for each sample.
#[derive(Clone, Debug)]
pub enum Column<'a> {
    /// Ordered values. Infinities are ranked like any other number.
    Numeric(Cow<'a, [f64]>),
    /// Unordered categories, under any codes.
    Categorical(Cow<'a, [u32]>),
}

impl Column<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numeric(values) => values.len(),
            Self::Categorical(codes) => codes.len(),
        }
    }

    /// A copy of these samples.
    pub(crate) fn of_rows(&self, rows: &[usize]) -> Column<'static> {
        match self {
            Self::Numeric(values) => Column::Numeric(rows.iter().map(|&row| values[row]).collect()),
            Self::Categorical(codes) => Column::Categorical(rows.iter().map(|&row| codes[row]).collect()),
        }
    }

    pub(crate) fn has_missing(&self) -> bool {
        match self {
            Self::Numeric(values) => has_nan(values),
            Self::Categorical(codes) => codes.contains(&MISSING),
        }
    }

    /// The same values, no longer borrowed.
    pub fn into_owned(self) -> Column<'static> {
        match self {
            Self::Numeric(values) => Column::Numeric(values.into_owned().into()),
            Self::Categorical(codes) => Column::Categorical(codes.into_owned().into()),
        }
    }

    /// −1 for two categories of which the one with the lower code is ranked second, NaN for more, and otherwise 1.
    pub(crate) fn direction(&self) -> Result<f64> {
        let Self::Categorical(codes) = self else { return Ok(1.0) };
        let Ranked { support, atom_of } = Ranked::of_column(self)?;
        let code = |atom: u32| atom_of.iter().position(|&own| own == atom).map(|row| codes[row]);
        Ok(if support.atoms() != 2 {
            f64::NAN
        } else if code(0) < code(1) {
            1.0
        } else {
            -1.0
        })
    }

    pub(crate) fn numbers(&self) -> Option<&[f64]> {
        if let Self::Numeric(values) = self { Some(values) } else { None }
    }

    /// Two categories as numbers, in the order of their codes.
    pub(crate) fn ordered_if_two(self) -> Self {
        let Self::Categorical(codes) = &self else { return self };
        let known = || codes.iter().copied().filter(|&code| code != MISSING);
        let ends = [known().min(), known().max()];
        if known().all(|code| ends.contains(&Some(code))) { Self::Numeric(as_numbers(codes).into()) } else { self }
    }

    /// With codes as numbers, and NaN for a missing one.
    pub(crate) fn as_numbers(&self) -> Cow<'_, [f64]> {
        match self {
            Self::Numeric(values) => values[..].into(),
            Self::Categorical(codes) => as_numbers(codes).into(),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Numeric(values) => bytemuck::cast_slice(values),
            Self::Categorical(codes) => bytemuck::cast_slice(codes),
        }
    }

    pub(crate) fn borrowed(&self) -> Column<'_> {
        match self {
            Self::Numeric(values) => Column::Numeric(values[..].into()),
            Self::Categorical(codes) => Column::Categorical(codes[..].into()),
        }
    }
}

/// One or more columns that count as a single random variable.
///
/// Make one with `From`, from a slice, a vector, an `ndarray` view with samples in rows, or
/// from [`Column`]s.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    pub(crate) columns: Vec<Column<'a>>,
}

impl<'a> Variable<'a> {
    /// A single column of unordered categories.
    pub fn categorical(codes: impl Into<Cow<'a, [u32]>>) -> Self {
        vec![Column::Categorical(codes.into())].into()
    }

    /// The columns of all `parts`, side by side.
    pub fn joined<'b: 'a>(parts: impl IntoIterator<Item = &'a Variable<'b>>) -> Self {
        let columns = parts.into_iter().flat_map(|part| part.columns.iter().map(Column::borrowed));
        Self { columns: columns.collect() }
    }

    /// A copy of these samples.
    pub(crate) fn of_rows(&self, rows: &[usize]) -> Variable<'static> {
        Variable { columns: self.columns.iter().map(|column| column.of_rows(rows)).collect() }
    }

    pub(crate) fn owned(&self) -> Variable<'static> {
        Variable { columns: self.columns.iter().map(|column| column.clone().into_owned()).collect() }
    }

    /// Whether each column takes one value, up to rounding error. No value may be missing.
    pub fn is_constant(&self) -> bool {
        self.columns.iter().all(|column| match column {
            Column::Numeric(values) => without_rounding_noise(values).windows(2).all(|pair| pair[0] == pair[1]),
            Column::Categorical(codes) => codes.windows(2).all(|pair| pair[0] == pair[1]),
        })
    }

    /// The number of samples and the number of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.columns.first().map_or(0, Column::len), self.columns.len())
    }
}

impl<'a> From<Vec<Column<'a>>> for Variable<'a> {
    fn from(columns: Vec<Column<'a>>) -> Self {
        Self { columns }
    }
}

impl<'a> From<&'a [f64]> for Variable<'a> {
    fn from(values: &'a [f64]) -> Self {
        vec![Column::Numeric(values.into())].into()
    }
}

impl From<Vec<f64>> for Variable<'_> {
    fn from(values: Vec<f64>) -> Self {
        vec![Column::Numeric(values.into())].into()
    }
}

impl<'a> From<ArrayView1<'a, f64>> for Column<'a> {
    fn from(view: ArrayView1<'a, f64>) -> Self {
        Self::Numeric(view.to_slice().map_or_else(|| view.to_vec().into(), Cow::from))
    }
}

impl<'a> From<ArrayView1<'a, f64>> for Variable<'a> {
    fn from(view: ArrayView1<'a, f64>) -> Self {
        vec![Column::from(view)].into()
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Variable<'a> {
    fn from(view: ArrayView2<'a, f64>) -> Self {
        let column = |index: usize| view.index_axis_move(ndarray::Axis(1), index).into();
        Self { columns: (0..view.ncols()).map(column).collect() }
    }
}

/// The rows in which all of `columns` are observed.
pub(crate) fn complete_rows(columns: &[&Column<'_>]) -> Vec<usize> {
    let is_observed = |column: &Column<'_>, row: usize| match column {
        Column::Numeric(values) => !values[row].is_nan(),
        Column::Categorical(codes) => codes[row] != MISSING,
    };
    (0..columns[0].len()).filter(|&row| columns.iter().all(|column| is_observed(column, row))).collect()
}

pub(crate) fn check_sample_count(samples: usize) -> Result<()> {
    if samples <= MOST_SAMPLES {
        return Ok(());
    }
    let problem = format!("There are {samples} samples, and the limit is {MOST_SAMPLES}");
    Err(Error::TooLarge { problem, advice: "Use a subsample" })
}

/// The number of samples that the named variables share. None may have a missing value.
pub(crate) fn complete_length(variables: &[(&'static str, &Variable<'_>)]) -> Result<usize> {
    const BYTES_PER_SAMPLE: usize = 64;
    const BYTES_PER_VALUE: usize = 32;
    let (first, samples) = (variables[0].0, variables[0].1.shape().0);
    check_sample_count(samples)?;
    for &(name, variable) in variables {
        if variable.columns.is_empty() {
            return Err(Error::invalid(name, "has no columns"));
        }
        if let Some(column) = variable.columns.iter().find(|column| column.len() != samples) {
            let problem = format!("has {} samples, but `{first}` has {samples}", column.len());
            return Err(Error::invalid(name, problem));
        }
        if variable.columns.iter().any(Column::has_missing) {
            return Err(Error::invalid(name, "has missing values"));
        }
    }
    let columns: usize = variables.iter().map(|(_, variable)| variable.columns.len()).sum();
    let bytes = samples as f64 * (BYTES_PER_SAMPLE + BYTES_PER_VALUE * columns) as f64;
    require_memory(bytes, "Ranking the data", "Use fewer samples or columns")?;
    if samples < 2 { Err(Untestable::TooFewSamples.into()) } else { Ok(samples) }
}
