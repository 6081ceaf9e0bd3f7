//! Features that are mostly zero, whose work follows their other values.

use super::ranked::Strata;
use super::rounding::LARGEST_ABOUT_ZERO;
use super::variable::Column;
use crate::error::{Result, require};
use std::borrow::Cow;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Numbers that are 0 in all but some rows.
#[derive(Clone, Debug)]
pub struct SparseColumn<'a> {
    /// Those rows, increasing from 0 on.
    pub rows: Cow<'a, [u32]>,
    /// Their values. NaN is a missing one.
    pub values: Cow<'a, [f64]>,
}

impl SparseColumn<'_> {
    pub(crate) fn dense(&self, samples: usize) -> Vec<f64> {
        let mut dense = vec![0.0; samples];
        self.rows.iter().zip(self.values.iter()).for_each(|(&row, &value)| dense[row as usize] = value);
        dense
    }

    fn borrowed(&self) -> SparseColumn<'_> {
        SparseColumn { rows: self.rows[..].into(), values: self.values[..].into() }
    }
}

/// A feature as a source gave it.
pub(crate) enum Values<'a> {
    Dense(Column<'a>),
    /// With the number of samples.
    Sparse(SparseColumn<'a>, usize),
}

impl<'a> Values<'a> {
    pub fn sparse(column @ SparseColumn { rows, values }: &'a SparseColumn<'_>, samples: usize) -> Result<Self> {
        let is_sorted = rows.iter().zip(rows.iter().skip(1)).fold(true, |all, (a, b)| all & (a < b));
        let is_valid = is_sorted && rows.last().is_none_or(|&last| (last as usize) < samples);
        let needs = "sparse with one value for each of its increasing rows";
        require(is_valid && rows.len() == values.len(), "source", needs, (rows.len(), values.len()))?;
        Ok(Self::Sparse(column.borrowed(), samples))
    }

    pub fn hash(&self) -> u64 {
        match self {
            Self::Dense(column) => xxh3_64(column.bytes()),
            Self::Sparse(SparseColumn { rows, values }, _) => {
                xxh3_64_with_seed(bytemuck::cast_slice(values), xxh3_64(bytemuck::cast_slice(rows)))
            }
        }
    }

    pub fn into_column(self) -> Column<'a> {
        match self {
            Self::Dense(column) => column,
            Self::Sparse(column, samples) => Column::Numeric(column.dense(samples).into()),
        }
    }

    pub fn borrowed(&self) -> Values<'_> {
        match self {
            Self::Dense(column) => Values::Dense(column.borrowed()),
            Self::Sparse(column, samples) => Values::Sparse(column.borrowed(), *samples),
        }
    }

    /// Its numbers with their rows, perhaps `without_zeros`. Two categories count as their codes, and more as NaN.
    pub fn entries(&self, without_zeros: bool) -> SparseColumn<'_> {
        let all = |values: Vec<f64>| SparseColumn { rows: (0..values.len() as u32).collect(), values: values.into() };
        match self {
            Self::Sparse(column, _) if without_zeros && !column.values.contains(&0.0) => column.borrowed(),
            Self::Sparse(column, _) if without_zeros => non_zero(column.rows.iter().copied(), &column.values),
            Self::Sparse(column, samples) => all(column.dense(*samples)),
            Self::Dense(Column::Numeric(values)) if without_zeros => non_zero(0.., values),
            Self::Dense(Column::Numeric(values)) => all(values.to_vec()),
            Self::Dense(column) => match column.borrowed().ordered_if_two().numbers() {
                Some(values) => all(values.to_vec()),
                None => all(vec![f64::NAN; column.len()]),
            },
        }
    }

    /// In the form that its values call for, so that no result depends on how they were stored. That is
    /// sparse, with no stored zero, if at least half are zero and the others are ordinary numbers.
    pub fn canonical(self) -> Self {
        let (values, samples) = match &self {
            Self::Dense(Column::Categorical(_)) => return self,
            Self::Dense(Column::Numeric(values)) => (&values[..], values.len()),
            Self::Sparse(column, samples) => (&column.values[..], *samples),
        };
        let others = values.iter().filter(|&&value| value != 0.0).count();
        let is_ordinary = |value: &f64| value.is_finite() & ((*value == 0.0) | (value.abs() >= LARGEST_ABOUT_ZERO));
        if 2 * others > samples || !values.iter().fold(true, |all, value| all & is_ordinary(value)) {
            return Self::Dense(self.into_column());
        }
        match &self {
            Self::Sparse(..) if others == values.len() => self,
            Self::Sparse(column, _) => Self::Sparse(non_zero(column.rows.iter().copied(), values), samples),
            Self::Dense(_) => Self::Sparse(non_zero(0.., values), samples),
        }
    }
}

fn non_zero(rows: impl Iterator<Item = u32>, values: &[f64]) -> SparseColumn<'static> {
    let count = values.iter().filter(|&&value| value != 0.0).count();
    let (mut kept_rows, mut kept, mut next) = (vec![0; count + 1], vec![0.0; count + 1], 0);
    // Writing every value spares a branch that would often be mispredicted.
    for (row, &value) in rows.zip(values) {
        (kept_rows[next], kept[next]) = (row, value);
        next += usize::from(value != 0.0);
    }
    kept_rows.pop();
    kept.pop();
    SparseColumn { rows: kept_rows.into(), values: kept.into() }
}

/// Each sample's atom.
#[derive(Clone)]
pub(crate) enum Atoms {
    /// With `MISSING` where there is none.
    Dense(Vec<u32>),
    Sparse(SparseAtoms),
}

/// The atoms of the samples that are not zero, and of each stratum's zeros.
#[derive(Clone)]
pub(crate) struct SparseAtoms {
    pub rows: Vec<u32>,
    pub atoms: Vec<u32>,
    /// `MISSING` for a stratum without any.
    pub zeros: Vec<u32>,
}

impl Atoms {
    pub fn dense(&self, strata: &Strata, samples: usize) -> Cow<'_, [u32]> {
        match self {
            Self::Dense(atoms) => atoms.into(),
            Self::Sparse(SparseAtoms { rows, atoms, zeros }) => {
                let mut dense = Vec::from_iter((0..samples).map(|row| zeros[strata.of_row(row)]));
                rows.iter().zip(atoms).for_each(|(&row, &atom)| dense[row as usize] = atom);
                dense.into()
            }
        }
    }

    /// The atoms of these increasing `rows`.
    pub fn at(&self, rows: &[u32], strata: &Strata) -> Vec<u32> {
        let own = match self {
            Self::Dense(atoms) => return rows.iter().map(|&row| atoms[row as usize]).collect(),
            Self::Sparse(own) => own,
        };
        let mut found = Vec::from_iter(rows.iter().map(|&row| own.zeros[strata.of_row(row as usize)]));
        let (mut asked, mut held) = (0, 0);
        // A merge without branches, which would be mispredicted half the time.
        while asked < rows.len() && held < own.rows.len() {
            let (wanted, row) = (rows[asked], own.rows[held]);
            found[asked] = std::hint::select_unpredictable(wanted == row, own.atoms[held], found[asked]);
            (asked, held) = (asked + usize::from(wanted <= row), held + usize::from(row <= wanted));
        }
        found
    }
}
