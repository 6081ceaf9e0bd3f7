//! What a conditioning variable means for the permutations.

use crate::data::{Column, Ranked, Scale, Strata, Variable};
use crate::error::{Error, Result};
use crate::measure::Measure;
use crate::measure::chs::Chs;
use serde::{Deserialize, Serialize};

/// A numeric column with at most this many distinct values is categorical,
pub(crate) const MOST_CATEGORIES: usize = 8;
/// as long as the strata still average this many samples.
const LEAST_STRATUM_SIZE: usize = 5;

/// Which samples a test exchanges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// All of them. The test is exact.
    Free,
    /// Those within each of this many strata of a categorical `z`. The test is exact.
    Strata(usize),
    /// For CHS, those within small blocks matched on a continuous `z`, inside this many strata.
    /// The test is approximate.
    Matched(usize),
    /// All of them, once each variable is adjusted for a continuous `z`, or for factors that cross into
    /// too many strata. The test is approximate.
    Adjusted,
    /// This many whole subjects, as a variable is fixed within them.
    BetweenSubjects(usize),
    /// The signs of this many subjects' own effects, as both variables vary within them.
    WithinSubjects(usize),
    /// At each event of a censored outcome, those who are still at risk. The test is approximate.
    RiskSets,
}

/// What tests are given: `z`, and its strata unless it is adjusted for.
pub(crate) struct Given {
    pub z: Option<Variable<'static>>,
    pub strata: Option<Strata>,
}

impl Given {
    /// For the recommended measure.
    pub fn new(z: Option<Variable<'static>>) -> Result<Self> {
        let (scheme, strata) = Scheme::choose(z.as_ref(), None, &Conditioning::default())?;
        Ok(Self { z, strata: (scheme != Scheme::Adjusted).then_some(strata) })
    }
}

/// How a `z` with continuous columns is treated.
#[derive(Clone, Debug)]
pub struct Conditioning {
    /// Whether to subtract a fit on `z` from both variables first. Only CHS can do without.
    pub detrend: bool,
}

impl Default for Conditioning {
    fn default() -> Self {
        Self { detrend: true }
    }
}

impl Scheme {
    /// The scheme that `z` calls for by default. It must have no missing values.
    pub fn of(z: &Variable<'_>) -> Result<Self> {
        Self::given(z, None, &Conditioning::default())
    }

    /// The same for this measure, or for the recommended one.
    pub fn given(z: &Variable<'_>, measure: Option<&Measure>, conditioning: &Conditioning) -> Result<Self> {
        crate::data::complete_length(&[("z", z)])?;
        Ok(Self::choose(Some(z), measure, conditioning)?.0)
    }

    /// The measure that tests use unless they are given one.
    pub fn recommended(self) -> Measure {
        if matches!(self, Self::Matched(_)) { Measure::Chs(Chs::for_tests()) } else { Measure::Multiscale }
    }

    /// With the strata within which it permutes.
    pub(crate) fn choose(
        z: Option<&Variable<'_>>,
        measure: Option<&Measure>,
        &Conditioning { detrend }: &Conditioning,
    ) -> Result<(Self, Strata)> {
        let Some(z) = z else { return Ok((Self::Free, Strata::default())) };
        let Split { strata, factors, continuous } = Split::of(z)?;
        let is_continuous = !continuous.columns.is_empty();
        let is_chs = measure.map_or(is_continuous && !detrend, |measure| matches!(measure, Measure::Chs(_)));
        Ok(match measure {
            Some(Measure::Chs(chs)) if is_continuous && detrend && !chs.copula => {
                return Err(Error::invalid("copula", "must be on to detrend by a continuous `z`"));
            }
            _ if is_continuous && is_chs => (Self::Matched(strata.count()), strata),
            _ if is_continuous && !detrend => {
                return Err(Error::invalid("detrend", "can be off only with `method = \"chs\"`"));
            }
            _ if is_continuous || !is_chs && crosses_thinly(&factors, &strata)? => (Self::Adjusted, Strata::default()),
            _ => (Self::within(&strata), strata),
        })
    }

    pub(crate) fn within(strata: &Strata) -> Self {
        if strata.count() == 1 { Self::Free } else { Self::Strata(strata.count()) }
    }
}

/// Whether the `strata` in which some `factors` cross take notably more degrees of freedom than their main effects.
fn crosses_thinly(factors: &Variable<'_>, strata: &Strata) -> Result<bool> {
    /// Exactness is worth this many, or this share of them.
    const AFFORDABLE: (f64, f64) = (2.0, 0.05);
    let contrasts = |column: &Column<'_>| Ok(Strata::of(&vec![column.borrowed()].into())?.count() - 1);
    let terms = (1 + factors.columns.iter().map(contrasts).sum::<Result<usize>>()?) as f64;
    Ok(strata.count() as f64 - terms > AFFORDABLE.0.max(AFFORDABLE.1 * (factors.shape().0 as f64 - terms)))
}

/// The columns of z that are categories, the strata in which they cross, and the columns that still vary within those.
pub(crate) struct Split<'a> {
    pub strata: Strata,
    factors: Variable<'a>,
    pub continuous: Variable<'a>,
}

impl<'a> Split<'a> {
    pub fn of(z: &'a Variable<'_>) -> Result<Self> {
        let samples = z.shape().0;
        let ties = |column: &Column<'_>, strata: &Strata| {
            Ranked::new(&vec![column.borrowed()].into(), strata, Scale::Copula).map(|ranked| ranked.support)
        };
        let (mut factors, mut numeric) = (Variable::from(Vec::<Column<'a>>::new()), Vec::new());
        let mut numberings = Vec::new();
        for column in &z.columns {
            match column.numbers().map(|_| ties(column, &Strata::default())).transpose()? {
                Some(support) if !support.is_numbering() => numeric.push((support.atoms(), column)),
                support => {
                    numberings.extend(support.map(|support| (support.atoms(), column)));
                    factors.columns.push(column.borrowed());
                }
            }
        }
        if numberings.len() > 1 && Strata::of(&factors)?.count() == samples {
            // They are the coordinates of a lattice, whose cells hold nothing to exchange.
            factors.columns.retain(|column| column.numbers().is_none());
            numeric.append(&mut numberings);
        }
        let mut by_size = numeric.clone();
        by_size.sort_by_key(|(values, _)| *values);
        for (_, column) in by_size.into_iter().take_while(|(values, _)| *values <= MOST_CATEGORIES) {
            factors.columns.push(column.borrowed());
            if Strata::of(&factors)?.count() * LEAST_STRATUM_SIZE > samples {
                factors.columns.pop();
            }
        }
        let (strata, mut continuous) = (Strata::of(&factors)?, Vec::new());
        for (values, column) in numeric {
            if values > strata.count() || !ties(column, &strata)?.is_constant() {
                continuous.push(column.borrowed());
            }
        }
        Ok(Self { strata, factors, continuous: continuous.into() })
    }

    /// Those of each factor.
    pub fn levels(&self) -> Result<Vec<Strata>> {
        self.factors.columns.iter().map(|column| Strata::of(&vec![column.borrowed()].into())).collect()
    }
}
