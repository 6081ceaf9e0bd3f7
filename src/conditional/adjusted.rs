//! A variable's basis given z: the measure's functions of its ranked residuals, with its fitted terms projected out.

use super::functions::{CHECKED, Functions, Tabulated, zero_gaps};
use super::regression::{Caution, Course, Design, Fit, LEAST_FREEDOM, Trend, column, owned, settle};
use super::residuals::{Findings, Response, gaps};
use crate::cache::Cache;
use crate::control::Control;
use crate::data::{Column, Strata, Support, Variable};
use crate::error::{Error, Result, if_testable};
use crate::measure::basis::Basis;
use crate::measure::{Measure, Side};
use crate::null::{Profile, Ties};
use crate::numeric::vector::dot;
use faer::{Mat, MatRef};
use std::sync::Arc;

const CACHE_MEGABYTES: usize = 32;

/// Makes the bases of any number of variables given one z.
pub(crate) struct Adjuster<'a> {
    design: Design,
    /// With intercepts or slopes for the repeated values that some variable showed.
    finer_designs: Cache<u64, Option<Arc<Design>>>,
    pub(super) measure: &'a Measure,
    functions: Functions<'a>,
    /// By the number of samples, the rank and the scales.
    stand_ins: Cache<(usize, usize, Vec<usize>, Side), Arc<Profile>>,
    pub(super) control: &'a Control,
}

pub(crate) struct Adjusted {
    /// Orthonormal, with a row for each sample, which is 0 in a gap.
    pub basis: Arc<Basis>,
    /// What stands for it in a null.
    pub profile: Arc<Profile>,
    /// The dimension of the space that its basis lies in.
    pub freedom: usize,
    pub gaps: Vec<usize>,
    /// The share of its samples in its largest tie, unless it is one column of residuals, which are like any other's.
    pub tied: Option<f64>,
    /// If it is tied, the mean leverage of the samples that its trend rests on.
    pub(super) leverage: f64,
    /// Functions of z along which its spread or shape still changes. It is exchangeable if there are none.
    pub(super) drift: Vec<Vec<f64>>,
    /// Its ranks with the same terms projected out. Empty unless it has an order.
    pub(super) ranks: Vec<f64>,
    pub(super) side: Side,
}

impl<'a> Adjuster<'a> {
    /// `z` has no missing values.
    pub fn new(z: &Variable<'_>, measure: &'a Measure, control: &'a Control) -> Result<Self> {
        let (functions, stand_ins) = (Functions::new(measure, control), Cache::new(CACHE_MEGABYTES));
        Ok(Self {
            design: Design::new(z)?,
            finer_designs: Cache::new(8 * CACHE_MEGABYTES),
            measure,
            functions,
            stand_ins,
            control,
        })
    }

    /// The same where too few samples are the caller's error, and not one pair's status.
    pub fn new_or_invalid(z: &Variable<'_>, measure: &'a Measure, control: &'a Control) -> Result<Self> {
        let problem = || {
            format!(
                "leaves under {LEAST_FREEDOM} degrees of freedom: {} samples or subjects are too few for so many terms",
                z.shape().0
            )
        };
        if_testable(Self::new(z, measure, control))?.map_err(|_| Error::invalid("z", problem()))
    }

    pub fn samples(&self) -> usize {
        self.design.samples()
    }

    /// The degrees of freedom that the linear model leaves.
    pub fn freedom(&self) -> usize {
        self.design.freedom()
    }

    /// What the linear model leaves of `columns` in all samples but the `gaps`, and its degrees of freedom.
    pub fn linear_residuals(&self, columns: Mat<f64>, gaps: &[usize]) -> (Mat<f64>, usize) {
        let fit = Fit::linear(&self.design, gaps, Caution::Strict);
        (fit.residuals(columns), fit.freedom())
    }

    /// The levels of z's largest factor, and orthonormal terms beside them: the linear model's, and any that a
    /// `response` shows.
    pub fn terms_of(&self, response: Option<MatRef<'_, f64>>) -> (Strata, Mat<f64>) {
        let mut fit = Fit::linear(&self.design, &[], Caution::Strict);
        response.into_iter().for_each(|own| drop(fit.select(owned(own), &[])));
        (self.design.strata(), fit.columns())
    }

    /// A variable whose functions are these `columns` already, with 0 in its `gaps`.
    pub fn adjust_functions(&self, columns: Mat<f64>, scales: &[usize], gaps: Vec<usize>) -> Result<Adjusted> {
        let mut fit = Fit::linear(&self.design, &gaps, Caution::Strict);
        fit.select(owned(columns.subcols(0, columns.ncols().min(CHECKED))), &[]);
        let (columns, mut kept) = fit.orthonormalise(columns);
        kept.truncate(fit.freedom());
        let (basis, tied, side) = (Arc::new(basis_of(columns.as_ref(), &kept, scales)?), Some(0.0), Side::X);
        let (profile, freedom) = (self.profile(&basis, &[self.samples()], tied, side)?, fit.freedom());
        Ok(Adjusted { basis, profile, freedom, gaps, tied, leverage: 0.0, drift: Vec::new(), ranks: Vec::new(), side })
    }

    /// Only a single column may have missing values.
    pub fn adjust(&self, variable: &Variable<'_>, side: Side) -> Result<Adjusted> {
        let gaps = gaps(variable);
        let responses: Vec<_> = variable.columns.iter().map(|own| Response::of(own, &gaps)).collect::<Result<_>>()?;
        let course = if let [column] = &variable.columns[..] { self.design.course_of(column) } else { None };
        let target = Target { variable, responses, course, gaps, side };
        let mut finer: Option<Arc<Design>> = None;
        let as_constant =
            || Ok(Adjusted { gaps: target.gaps.clone(), ..self.adjust(&vec![0.0; self.samples()].into(), side)? });
        if course == Some(Course::Exact) {
            return as_constant();
        }
        loop {
            let design = finer.as_deref().unwrap_or(&self.design);
            let quick = self.quickly(&target, design)?;
            let is_careful = quick.is_none();
            let (fit, functions, drift) = quick.map_or_else(|| self.carefully(&target, design), Ok)?;
            if is_careful && target.is_misfitted(design, &fit, &functions.ranks) {
                return as_constant();
            }
            let first = || fit.residuals(owned(functions.columns.subcols(0, functions.columns.ncols().min(1))));
            let repeats = design.has_repeats().then(|| fit.repeats_in(first().as_ref())).flatten();
            match repeats.map(|place| self.finer_design(design, place)).transpose()?.flatten() {
                Some(next) => finer = Some(next),
                None => return self.project(&target, design, (fit, functions, drift)),
            }
        }
    }

    /// The `design` with its repeats at this `place` fitted, if they can be.
    fn finer_design(&self, design: &Design, place: usize) -> Result<Option<Arc<Design>>> {
        self.finer_designs.get_or_make(design.key_with(place), || {
            let finer = if_testable(design.with(place))?.ok().map(Arc::new);
            let bytes = finer.as_ref().map_or(0, |own| own.bytes());
            Ok((finer, bytes))
        })
    }

    /// By the linear model alone, if the result shows no more of z. Most features of a screen end here.
    fn quickly<'d>(&self, target: &Target<'_>, design: &'d Design) -> Result<Option<Fitted<'d>>> {
        /// The share of the ranks' variance that outliers may move through the fit.
        const TOLERATED: f64 = 0.01;
        const NORMAL_AGREEMENT: f64 = 0.95;
        let (fit, mut trends) = (Fit::linear(design, &target.gaps, Caution::Strict), Vec::new());
        let functions = self.tabulate(target, design, |response| {
            let trend = Trend::of(&response.scaled, fit.clone());
            let residuals = trend.residuals.clone();
            trends.push(trend);
            Ok(residuals)
        })?;
        let has_outliers = |Trend { residuals, .. }: &Trend<'_>| {
            let mut residuals = residuals.clone();
            zero_gaps(&mut residuals);
            let agreement = dot(&residuals, &functions.ranks).powi(2) / dot(&residuals, &residuals);
            fit.size() as f64 * (NORMAL_AGREEMENT / agreement - 1.0) > TOLERATED * fit.freedom() as f64
        };
        let (bare, checked) =
            (Fit::bare(design, &target.gaps, Caution::Strict).of_events(functions.events), functions.checked());
        let is_plain = checked.ncols() == 0
            || !(trends
                .iter()
                .any(|trend| has_outliers(trend) || trend.powers().is_some_and(|own| fit.shows(checked, own)))
                || bare.shows_any(checked));
        Ok(is_plain.then_some((fit, functions, Vec::new())))
    }

    /// With every term that the columns' means and spreads show, and then the coarse functions.
    fn carefully<'d>(&self, target: &Target<'_>, design: &'d Design) -> Result<Fitted<'d>> {
        let mut found = Findings::none(design, &target.gaps);
        let mut functions = self.tabulate(target, design, |response| found.residuals(response, design))?;
        let (checked, mut found) = (functions.checked(), found.of_events(functions.events));
        if checked.ncols() == 0 {
            return Ok((found.fit, functions, Vec::new()));
        }
        if target.responses.iter().any(Option::is_none) {
            let followed = functions.scales.first().map_or(1, |&coarsest| coarsest.min(CHECKED));
            (0..followed).try_for_each(|place| found.follow(functions.columns.col_as_slice(place)))?;
        }
        found.fit.select(owned(checked), &found.links);
        let left = found.bare.select(owned(checked), &found.links);
        if found.bare.size() > 0 {
            // The linear model's fit is never flat and follows no chance bumps, so it leads the choice of blocks.
            const LEAD: f64 = 2.0;
            let unit = (checked.nrows() as f64).sqrt();
            let fitted = |place: usize, left: &[f64], weight: f64| {
                let values = functions.columns.col_as_slice(place).iter().zip(left);
                Vec::from_iter(values.map(|(value, left)| weight * settle(unit * (value - left))))
            };
            let linear = found.linear.residuals(owned(checked.subcols(0, 1)));
            found.drift.extend((0..left.ncols()).map(|place| fitted(place, left.col_as_slice(place), 1.0)));
            found.drift.push(fitted(0, linear.col_as_slice(0), LEAD));
            functions.keep_checked();
        }
        Ok((found.fit, functions, found.drift))
    }

    /// The measure's functions of the variable, with `residuals` in place of each column that has a response.
    fn tabulate(
        &self,
        target: &Target<'_>,
        design: &Design,
        mut residuals: impl FnMut(&Response<'_>) -> Result<Vec<f64>>,
    ) -> Result<Tabulated> {
        let mut columns = Vec::new();
        for (own, response) in target.variable.columns.iter().zip(&target.responses) {
            let mut values = response.as_ref().map(&mut residuals).transpose()?;
            if let (Some(values), 2..) = (&mut values, target.responses.len()) {
                zero_gaps(values);
            }
            columns.push(values.map_or_else(|| own.borrowed(), |values| Column::Numeric(values.into())));
        }
        self.functions.tabulate(&columns.into(), target.is_one_response(), design.freedom(), target.side)
    }

    fn project(
        &self,
        target: &Target<'_>,
        design: &Design,
        (fit, mut functions, drift): Fitted<'_>,
    ) -> Result<Adjusted> {
        const MOST_TIED_RESIDUALS: f64 = 0.25;
        let largest_tie = 1.0 - functions.events as f64 / (design.samples() - target.gaps.len()).max(1) as f64;
        let is_continuous = target.is_one_response() && largest_tie <= MOST_TIED_RESIDUALS;
        if is_continuous {
            functions.add_products(design.modifiers.as_ref(), design.freedom());
            let room = functions.room_for_own(design.modifiers.ncols(), design.freedom());
            if room > 0 && target.is_blurred_by(&fit) {
                let own = self.functions.tabulate(target.variable, false, design.freedom(), target.side)?;
                functions.add_own(&own, room);
            }
        }
        let Tabulated { columns, scales, ranks, .. } = functions;
        let (columns, mut kept) = fit.orthonormalise(columns);
        kept.truncate(fit.freedom());
        let basis: Arc<Basis> = basis_of(columns.as_ref(), &kept, &scales)?.into();
        let tied = (!is_continuous).then_some(largest_tie);
        let leverage = tied.filter(|_| basis.rank() > 0).map_or(0.0, |_| fit.leverage_at(columns.col_as_slice(0)));
        let ranks =
            if ranks.is_empty() { ranks } else { fit.residuals(owned(column(&ranks))).col_as_slice(0).to_vec() };
        let side = target.side;
        let profile = self.profile(&basis, &[design.samples()], tied, side)?;
        Ok(Adjusted {
            basis,
            profile,
            freedom: fit.freedom(),
            gaps: target.gaps.clone(),
            tied,
            leverage,
            drift,
            ranks,
            side,
        })
    }

    /// What stands for a basis whose rows are exchanged within `blocks` of these sizes. For freely exchanged
    /// residuals that is the basis of distinct ranks, so that they all share one null.
    pub(super) fn profile(
        &self,
        basis: &Arc<Basis>,
        blocks: &[usize],
        tied: Option<f64>,
        side: Side,
    ) -> Result<Arc<Profile>> {
        let own = || Profile::of_samples(basis.clone(), Ties::of_distinct(blocks), tied.unwrap_or(0.0)).into();
        let (&[samples], None, 1..) = (blocks, tied, basis.rank()) else { return Ok(own()) };
        let key = (samples, basis.rank(), basis.scales.clone(), side);
        self.stand_ins.get_or_make(key, || {
            let (support, kept) = (Support::of_distinct(samples), Vec::from_iter(0..basis.rank()));
            let plain = &self.functions.of(&support, side)?.basis;
            // RDC's rank rule may keep fewer functions of these ranks than of the variable's own.
            let plain = if plain.rank() < basis.rank() {
                &Measure::Multiscale.basis(&support, side, self.control)?
            } else {
                plain
            };
            if plain.rank() < basis.rank() {
                return Ok((own(), basis.bytes()));
            }
            let profile =
                Profile::new(basis_of(plain.matrix().to_owned().as_ref(), &kept, &basis.scales)?.into(), &support);
            let bytes = profile.bytes();
            Ok((profile.into(), bytes))
        })
    }
}

/// A variable that is being adjusted.
struct Target<'a> {
    variable: &'a Variable<'a>,
    /// For each column.
    responses: Vec<Option<Response<'a>>>,
    /// Of a single column.
    course: Option<Course>,
    gaps: Vec<usize>,
    side: Side,
}

impl Target<'_> {
    fn is_one_response(&self) -> bool {
        matches!(self.responses[..], [Some(_)])
    }

    /// Whether `fit` moves its values so far that a fine pattern in them no longer shows in the residuals.
    fn is_blurred_by(&self, fit: &Fit<'_>) -> bool {
        const MOST_LEFT: f64 = 0.85;
        self.least_left_by(fit) < MOST_LEFT
    }

    /// The least share of a response's variance that `fit` leaves.
    fn least_left_by(&self, fit: &Fit<'_>) -> f64 {
        let left = |own: &Response<'_>| fit.residuals(owned(column(&own.scaled))).squared_norm_l2();
        self.responses.iter().flatten().map(left).fold(1.0, f64::min)
    }

    /// Whether it follows z so closely that the `ranks` of its residuals may be mostly the fit's error, which another
    /// variable would share. Only a gentle bend is trusted to be fitted to within such small noise.
    fn is_misfitted(&self, design: &Design, fit: &Fit<'_>, ranks: &[f64]) -> bool {
        const GENTLE_TERMS: usize = 2;
        const LEAST_LEFT: f64 = 1e-6;
        if self.responses.len() > 1 {
            return false;
        }
        let (is_precise, is_gentle) = (self.course.is_some(), fit.own().ncols() <= GENTLE_TERMS);
        if is_gentle {
            is_precise && !ranks.is_empty() && design.is_followed_by(ranks)
        } else {
            is_precise || self.least_left_by(fit) < LEAST_LEFT
        }
    }
}

/// The terms to project out, the functions, and their drift.
type Fitted<'d> = (Fit<'d>, Tabulated, Vec<Vec<f64>>);

/// The leading `columns`, which are those `kept` of a basis with these `scales`.
pub(super) fn basis_of(columns: MatRef<'_, f64>, kept: &[usize], scales: &[usize]) -> Result<Basis> {
    Ok(Basis::of_columns(columns.subcols(0, kept.len()))?.of_kept(kept, scales))
}
