//! A variable with its trend on z taken out.

use super::covariates::Covariates;
use super::scores::Scores;
use super::spectrum::{MOST_FUNCTIONS, Spectrum};
use super::trend::Trend;
use crate::control::Control;
use crate::data::{Column, Ranked, Scale, Strata, Variable};
use crate::error::{Error, Result};
use crate::measure::Side;
use crate::measure::chs::Chs;
use crate::measure::indicators::indicator;

/// A column whose largest tie holds more than this share of the samples is left as it is. The
/// residuals of a tie are a function of z, so subtracting a trend would add dependence on z.
const MOST_TIED: f64 = 0.1;

/// How one numeric column, or one category's indicator, depends on z.
pub(super) struct Model {
    pub mean: Trend,
    /// Fitted for y only. With two values, the mean says everything.
    pub spread: Option<Trend>,
    /// Whether the column was left as it is.
    pub is_tied: bool,
}

pub(super) struct Detrended {
    /// Normal scores of the residuals, or a tied column's own ranks, at unit variance. Categories are unchanged.
    pub variable: Variable<'static>,
    pub models: Vec<Model>,
}

impl Detrended {
    /// `variable` must be in the order of `z`.
    pub fn new(variable: Variable<'static>, side: Side, z: &Covariates, control: &Control) -> Result<Self> {
        let (mut columns, mut models) = (Vec::new(), Vec::new());
        for column in variable.columns {
            if let Column::Numeric(values) = &column {
                let scores = Scores::of(values)?;
                let model = Model::new(&scores, side, z, control)?;
                // A tied column keeps its uneven spread, which normal scores would magnify.
                let values = if model.is_tied {
                    scores.uniform.iter().map(|rank| rank * 12_f64.sqrt()).collect()
                } else {
                    Scores::of(&model.standard_residuals())?.normal
                };
                columns.push(Column::Numeric(values.into()));
                models.push(model);
            } else {
                models.extend(
                    control.map(indicators(&column)?, |values| Model::new(&Scores::of(&values)?, side, z, control))?,
                );
                columns.push(column);
            }
        }
        Ok(Self { variable: columns.into(), models })
    }

    pub fn spectrum(&self, chs: &Chs, control: &Control) -> Result<Spectrum> {
        Spectrum::of_variable(&self.variable, chs, control)
    }

    /// The ranks of a single numeric column.
    pub fn ranks(&self) -> Result<Option<Vec<f64>>> {
        match &self.variable.columns[..] {
            [Column::Numeric(values)] => Ok(Some(Scores::of(values)?.uniform)),
            _ => Ok(None),
        }
    }
}

impl Model {
    fn new(scores: &Scores, side: Side, z: &Covariates, control: &Control) -> Result<Self> {
        let mean = Trend::new(&scores.normal, z, None, control)?;
        let has_spread = side == Side::Y && scores.counts.len() > 2;
        let spread = has_spread.then(|| mean.of_spread(z, control)).transpose()?;
        let largest_tie = scores.counts.iter().copied().max().unwrap_or(0);
        Ok(Self { mean, spread, is_tied: f64::from(largest_tie) > MOST_TIED * scores.normal.len() as f64 })
    }

    /// The residuals, on one scale for all z if the spread is known. A unit of the normal score of
    /// |residual| is close to a unit of its logarithm.
    fn standard_residuals(&self) -> Vec<f64> {
        let scale = |row: usize| self.spread.as_ref().map_or(1.0, |spread| spread.fitted[row].exp());
        self.mean.residuals.iter().enumerate().map(|(row, residual)| residual / scale(row)).collect()
    }
}

/// An indicator for each category, except that two categories need only one.
fn indicators(column: &Column<'_>) -> Result<Vec<Vec<f64>>> {
    let ties = Ranked::new(&vec![column.borrowed()].into(), &Strata::default(), Scale::Copula)?;
    let levels = ties.support.atoms();
    if levels > MOST_FUNCTIONS {
        let problem = format!("A factor has {levels} levels, and the limit with a continuous `z` is {MOST_FUNCTIONS}");
        return Err(Error::TooLarge { problem, advice: "Merge rare levels" });
    }
    Ok((u32::from(levels == 2)..levels as u32).map(|level| indicator(&ties.atom_of, level)).collect())
}
