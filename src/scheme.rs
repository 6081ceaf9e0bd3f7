//! What a conditioning variable means for the permutations.

use crate::data::{Column, Ranked, Scale, Strata, Variable};
use crate::error::Result;
use crate::measure::Measure;
use crate::measure::chs::Chs;
use serde::{Deserialize, Serialize};

/// A numeric column with at most this many distinct values is categorical,
const MOST_CATEGORIES: usize = 8;
/// as long as the strata still average this many samples.
const LEAST_STRATUM_SIZE: usize = 5;

/// Which samples a test exchanges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// All of them. The test is exact.
    Free,
    /// Those within each of this many strata of a categorical `z`. The test is exact.
    Strata(usize),
    /// Those within small blocks matched on a continuous `z`, inside this many strata.
    /// The test is approximate.
    Matched(usize),
}

/// How a `z` with continuous columns is treated.
#[derive(Clone, Debug)]
pub struct Conditioning {
    /// Whether to subtract a smooth fit on `z` from both variables first.
    pub detrend: bool,
}

impl Default for Conditioning {
    fn default() -> Self {
        Self { detrend: true }
    }
}

impl Scheme {
    /// The scheme that `z` calls for. It must have no missing values.
    pub fn of(z: &Variable<'_>) -> Result<Self> {
        crate::data::complete_length(&[("z", z)])?;
        Ok(Self::choose(Some(z))?.0)
    }

    /// The measure that tests use unless they are given one.
    pub fn recommended(self) -> Measure {
        if matches!(self, Self::Matched(_)) { Measure::Chs(Chs::for_tests()) } else { Measure::Multiscale }
    }

    pub(crate) fn choose(z: Option<&Variable<'_>>) -> Result<(Self, Strata)> {
        let Some(z) = z else { return Ok((Self::Free, Strata::default())) };
        let (strata, continuous) = split(z)?;
        let scheme = match strata.count() {
            count if !continuous.columns.is_empty() => Self::Matched(count),
            1 => Self::Free,
            count => Self::Strata(count),
        };
        Ok((scheme, strata))
    }
}

/// The strata of the categorical columns of `z`, and its columns that still vary within them.
pub(crate) fn split<'a>(z: &Variable<'a>) -> Result<(Strata, Variable<'a>)> {
    let samples = z.shape().0;
    let rank = |column: &Column<'a>, strata: &Strata| Ranked::new(&vec![column.clone()].into(), strata, Scale::Copula);
    let (mut categorical, mut numeric) = (Variable::from(Vec::<Column<'a>>::new()), Vec::new());
    for column in &z.columns {
        match column {
            Column::Categorical(_) => categorical.columns.push(column.clone()),
            Column::Numeric(_) => numeric.push((rank(column, &Strata::default())?.support.atoms(), column)),
        }
    }
    let mut by_size = numeric.clone();
    by_size.sort_by_key(|(values, _)| *values);
    for (_, column) in by_size.into_iter().take_while(|(values, _)| *values <= MOST_CATEGORIES) {
        categorical.columns.push(column.clone());
        if Strata::of(&categorical)?.count() * LEAST_STRATUM_SIZE > samples {
            categorical.columns.pop();
        }
    }
    let strata = Strata::of(&categorical)?;
    let mut continuous = Vec::new();
    for (_, column) in numeric {
        if !rank(column, &strata)?.support.is_constant() {
            continuous.push(column.clone());
        }
    }
    Ok((strata, continuous.into()))
}
