//! A variable with its trend on z taken out.

use super::covariates::Covariates;
use super::spectrum::{MOST_FUNCTIONS, Spectrum};
use crate::conditional::regression::{Caution, Fit, Scores, Trend, column};
use crate::conditional::residuals::is_tied;
use crate::control::Control;
use crate::data::{Column, Ranked, Variable};
use crate::error::{Error, Result};
use crate::measure::Side;
use crate::measure::chs::Chs;
use crate::measure::indicators::indicator;

/// How one numeric column, or one category's indicator, depends on z.
pub(super) struct Model<'a> {
    pub mean: Trend<'a>,
    /// Fitted for y only. With two values, the mean says everything.
    pub spread: Option<Trend<'a>>,
    /// Whether the column was left as it is.
    pub is_tied: bool,
}

pub(super) struct Detrended<'a> {
    /// Normal scores of the residuals, or a tied column's own ranks, at unit variance. Categories are unchanged.
    pub variable: Variable<'static>,
    pub models: Vec<Model<'a>>,
}

impl<'a> Detrended<'a> {
    /// `variable` must be in the order of `z`.
    pub fn new(variable: Variable<'static>, side: Side, z: &'a Covariates, control: &Control) -> Result<Self> {
        let (mut columns, mut models) = (Vec::new(), Vec::new());
        for mut column in variable.columns {
            // Only ranks are fitted, and these are then a function of z.
            if z.design.course_of(&column).is_some() {
                column = Column::Numeric(vec![0.0; column.len()].into());
            }
            if let Column::Numeric(values) = &column {
                let scores = Scores::of(values)?;
                let model = Model::new(&scores, side, z)?;
                // A tied column keeps its uneven spread, which normal scores would magnify.
                let values = if model.is_tied {
                    scores.uniform.iter().map(|rank| rank * 12_f64.sqrt()).collect()
                } else {
                    let standard = model.spread.as_ref().map(|spread| model.mean.standardised(spread));
                    Scores::of(standard.as_ref().unwrap_or(&model.mean.residuals))?.normal
                };
                columns.push(Column::Numeric(values.into()));
                models.push(model);
            } else {
                models.extend(control.map(indicators(&column)?, |values| Model::new(&Scores::of(&values)?, side, z))?);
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

impl<'a> Model<'a> {
    /// Blocks cannot do all that the projection leaves, so these fits take terms readily.
    fn new(scores: &Scores, side: Side, z: &'a Covariates) -> Result<Self> {
        let mut mean = Trend::selected(&scores.normal, Fit::linear(&z.design, &[], Caution::Lenient), &[])?;
        if z.design.has_repeats() {
            mean.fit.add_repeats(mean.fit.residuals(column(&scores.normal).to_owned()).as_ref());
            mean = Trend::of(&scores.normal, mean.fit);
        }
        let has_spread = side == Side::Y && scores.counts.len() > 2;
        let spread = has_spread.then(|| mean.of_spread(Fit::bare(&z.design, &[], Caution::Lenient))).transpose()?;
        Ok(Self { mean, spread, is_tied: is_tied(&scores.uniform, scores.uniform.len())? })
    }
}

/// An indicator for each category, except that two categories need only one.
fn indicators(column: &Column<'_>) -> Result<Vec<Vec<f64>>> {
    let ties = Ranked::of_column(column)?;
    let levels = ties.support.atoms();
    if levels > MOST_FUNCTIONS {
        let problem = format!("A factor has {levels} levels, and the limit with a continuous `z` is {MOST_FUNCTIONS}");
        return Err(Error::TooLarge { problem, advice: "Merge rare levels" });
    }
    Ok((u32::from(levels == 2)..levels as u32).map(|level| indicator(&ties.atom_of, level)).collect())
}
