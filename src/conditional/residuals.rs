//! A variable's columns with z's effect on their mean and spread taken out.

use super::regression::{Caution, Design, Fit, Scores, Trend};
use crate::data::{Column, MISSING, Ranked, Scale, Strata, Variable, leading_bits};
use crate::error::Result;
use crate::numeric::summary::largest_magnitude;
use crate::numeric::vector::{dot, update};
use faer::Mat;

/// A column with more than this share of its samples in one tie, and more than this many, keeps its own ranks.
/// The residuals of a tie are a function of z, so subtracting a trend would add dependence on z.
const MOST_TIED: (f64, usize) = (0.1, 2);

/// A numeric column to be fitted, centred and scaled, with 0 in its gaps. Infinite values leave only the ranks.
pub(super) struct Response<'a> {
    values: &'a [f64],
    pub scaled: Vec<f64>,
}

/// The rows that a single column lacks.
pub(crate) fn gaps(variable: &Variable<'_>) -> Vec<usize> {
    match &variable.columns[0] {
        column if !column.has_missing() => Vec::new(),
        Column::Numeric(values) => (0..values.len()).filter(|&row| values[row].is_nan()).collect(),
        Column::Categorical(codes) => (0..codes.len()).filter(|&row| codes[row] == MISSING).collect(),
    }
}

/// Whether a column that has this many `samples` is to keep its own ranks.
pub(crate) fn is_tied(values: &[f64], samples: usize) -> Result<bool> {
    let most = ((MOST_TIED.0 * samples as f64) as usize).max(MOST_TIED.1);
    // A large tie fills its bucket, so most columns need no sorting.
    let mut buckets = [0_u32; 256];
    values.iter().for_each(|value| buckets[(leading_bits(*value).wrapping_mul(0x9e37_79b9) >> 24) as usize] += 1);
    if buckets.iter().all(|&count| count as usize <= most) && !Variable::from(values).is_constant() {
        return Ok(false);
    }
    let ties = Ranked::new(&values.into(), &Strata::default(), Scale::Copula)?.support.counts;
    Ok(ties.len() <= 2 || ties.iter().any(|&count| count as usize > most))
}

impl<'a> Response<'a> {
    /// `None` if the column keeps its own ranks.
    pub fn of(column: &'a Column<'_>, gaps: &[usize]) -> Result<Option<Self>> {
        let samples = column.len() - gaps.len();
        let Some(values) = column.numbers() else { return Ok(None) };
        if is_tied(values, samples)? {
            return Ok(None);
        }
        let mut scaled = values.to_vec();
        gaps.iter().for_each(|&row| scaled[row] = 0.0);
        if !(1e-200..1e200).contains(&dot(&scaled, &scaled)) {
            let largest = largest_magnitude(&scaled);
            if largest.is_infinite() {
                return Ok(Some(Self { values, scaled: Scores::of(values)?.normal }));
            }
            update(&mut scaled, |value| value / largest);
        }
        let mean = crate::numeric::vector::sum(&scaled) / samples as f64;
        update(&mut scaled, |value| value - mean);
        gaps.iter().for_each(|&row| scaled[row] = 0.0);
        let unit = dot(&scaled, &scaled).sqrt().recip();
        update(&mut scaled, |value| value * unit);
        Ok(Some(Self { values, scaled }))
    }

    /// Its trend, on its own scale or on normal scores, whichever is likelier.
    fn mean<'d>(&self, linear: &Fit<'d>, design: &Design) -> Result<Trend<'d>> {
        /// Ranks blur a strong effect, so they must be likelier by this logarithm.
        const BENEFIT_OF_DOUBT: f64 = 3.0;
        /// Scales that share this much of their variance are the same.
        const ALIKE: f64 = 0.995;
        let (raw, scores) = (Trend::selected(&self.scaled, linear.clone(), &[])?, Scores::of(self.values)?.normal);
        // The ranks of a precise series hold none of its noise.
        let is_precise = design.course_of(&Column::Numeric(self.values.into())).is_some();
        if is_precise || dot(&self.scaled, &scores).powi(2) > ALIKE * dot(&scores, &scores) {
            return Ok(raw);
        }
        let ranked = Trend::selected(&scores, linear.clone(), &[])?;
        let mut rows = Vec::from_iter((0..scores.len()).filter(|&row| !self.values[row].is_nan()));
        rows.sort_unstable_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        // Spacings between quantiles stand in for the Jacobian of the change of scale.
        let step = (rows.len() / 7).max(MOST_TIED.1 + 1).min(rows.len() - 1);
        let surprise = |response: &[f64], trend: &Trend<'_>| {
            let around =
                |at: usize| response[rows[(at + step).min(rows.len() - 1)]] - response[rows[at.saturating_sub(step)]];
            let noise = dot(response, response) * trend.unexplained / trend.fit.freedom().max(1) as f64;
            (0..rows.len()).map(|at| 0.5 * noise.ln() - around(at).ln()).sum::<f64>() + trend.fit.size() as f64
        };
        let is_ranked = surprise(&scores, &ranked) + BENEFIT_OF_DOUBT < surprise(&self.scaled, &raw);
        Ok(if is_ranked { ranked } else { raw })
    }
}

/// What careful fits of a variable's columns found.
pub(super) struct Findings<'d> {
    /// Has every term that they used.
    pub fit: Fit<'d>,
    /// Curves in their fitted values, which the shape of the residuals may follow too.
    pub links: Vec<Mat<f64>>,
    /// Functions of z along which the variable's distribution is seen to change.
    pub drift: Vec<Vec<f64>>,
    pub linear: Fit<'d>,
    pub bare: Fit<'d>,
}

impl<'d> Findings<'d> {
    pub fn none(design: &'d Design, gaps: &[usize]) -> Self {
        let (linear, bare) = (Fit::linear(design, gaps, Caution::Strict), Fit::bare(design, gaps, Caution::Strict));
        Self { fit: linear.clone(), links: Vec::new(), drift: Vec::new(), linear, bare }
    }

    /// See [`Fit::of_events`].
    pub fn of_events(self, events: usize) -> Self {
        let [fit, linear, bare] = [self.fit, self.linear, self.bare].map(|own| own.of_events(events));
        Self { fit, linear, bare, ..self }
    }

    fn note(&mut self, trend: &Trend<'_>) -> Result<()> {
        self.fit.add(trend.fit.own().to_owned());
        self.links.extend(trend.link()?);
        Ok(())
    }

    /// A column's residuals, over their spread if that follows z.
    pub fn residuals(&mut self, response: &Response<'_>, design: &Design) -> Result<Vec<f64>> {
        let mean = response.mean(&self.linear, design)?;
        self.note(&mean)?;
        let spread = mean.of_spread(self.bare.clone())?;
        if spread.fit.size() == 0 {
            return Ok(mean.residuals);
        }
        self.note(&spread)?;
        let residuals = mean.standardised(&spread);
        self.drift.push(spread.fitted);
        Ok(residuals)
    }

    /// Follows a function of a variable that kept its own ranks.
    pub fn follow(&mut self, function: &[f64]) -> Result<()> {
        self.note(&Trend::selected(function, self.linear.clone(), &[])?)
    }
}
