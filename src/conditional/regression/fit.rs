//! A model that grows by the terms that its responses show.

use super::design::Design;
use super::dictionary::{Dictionary, Term};
use super::evidence::Standard;
use super::partition::Partition;
use super::span::{DEPENDENT, Span, Unmixed, bind, owned};
use crate::numeric::tall::single_inner_products;
use crate::numeric::vector::{update_with, weighted_dot};
use faer::{Mat, MatRef};
use std::borrow::Cow;

/// A response with less than this share of its sum of squares left is fitted exactly.
pub(super) const EXACT_FIT: f64 = 1e-11;

/// How readily terms are added. A term that both variables have and neither fit finds biases their test,
/// and a spurious one takes a large share of a small study's information.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::conditional) enum Caution {
    /// Chance should add a term to few variables.
    Strict,
    /// For a variable that has shown it is not linear in z.
    Lenient,
}

#[derive(Clone)]
pub(in crate::conditional) struct Fit<'a> {
    design: &'a Design,
    base: Cow<'a, Span>,
    /// The terms added, orthonormal beside the base.
    own: Mat<f64>,
    /// For each column of the dictionary, its squared norm beside the model.
    norms: Vec<f64>,
    /// For each axis, the dimensions of its bins that the added terms take.
    overlaps: Vec<f64>,
    /// The share of the samples that are observed.
    observed: f64,
    caution: Caution,
    /// The most columns that may be added.
    most: usize,
}

/// Columns beside the base that may join a model, and what their being picked from many costs.
struct Offer<'o> {
    columns: Cow<'o, Unmixed>,
    is_whole: bool,
    cost: f64,
}

impl<'a> Fit<'a> {
    /// The linear model, on all samples but the `gaps`.
    pub fn linear(design: &'a Design, gaps: &[usize], caution: Caution) -> Self {
        let mut fit = Self::on(design, &design.linear, gaps, caution);
        fit.norms[..design.dictionary.linear_columns].fill(0.0);
        fit
    }

    /// The mean alone, so that linear terms too must show.
    pub fn bare(design: &'a Design, gaps: &[usize], caution: Caution) -> Self {
        Self::on(design, &design.mean, gaps, caution)
    }

    fn on(design: &'a Design, base: &'a Span, gaps: &[usize], caution: Caution) -> Self {
        let observed = 1.0 - gaps.len() as f64 / design.samples() as f64;
        let base = if gaps.is_empty() { Cow::Borrowed(base) } else { Cow::Owned(base.without(gaps)) };
        let (own, norms) = (Mat::zeros(design.samples(), 0), vec![observed; design.dictionary.columns.ncols()]);
        Self {
            design,
            most: 2 * base.freedom() / 3,
            overlaps: vec![0.0; design.dictionary.axes.len()],
            base,
            own,
            norms,
            observed,
            caution,
        }
    }

    /// For a variable with only this many samples outside its largest tie. More terms would fit them one by one.
    pub fn of_events(self, events: usize) -> Self {
        const EVENTS_EACH: usize = 4;
        const FEW: usize = 20;
        let caution = if events < FEW.min(self.base.freedom() / 5) { Caution::Lenient } else { self.caution };
        Self { most: self.most.min(1 + events / EVENTS_EACH), caution, ..self }
    }

    pub fn freedom(&self) -> usize {
        self.base.freedom() - self.own.ncols()
    }

    /// The degrees of freedom that it takes, besides the mean.
    pub fn size(&self) -> usize {
        ((self.observed * self.design.samples() as f64).round() as usize).saturating_sub(1 + self.freedom())
    }

    /// The terms added.
    pub fn own(&self) -> MatRef<'_, f64> {
        self.own.as_ref()
    }

    /// Those with the base's columns before them.
    pub fn columns(&self) -> Mat<f64> {
        bind(self.own.nrows(), self.base.columns.col_iter().chain(self.own.col_iter()))
    }

    pub fn leverage(&self) -> Cow<'_, [f64]> {
        let mut leverage = Cow::Borrowed(&self.base.leverage[..]);
        for own in 0..self.own.ncols() {
            update_with(leverage.to_mut(), self.own.col_as_slice(own), |sum, value| sum + value * value);
        }
        leverage
    }

    /// The mean leverage, besides the mean's, weighted by the squares of a function with unit norm.
    pub fn leverage_at(&self, function: &[f64]) -> f64 {
        (weighted_dot(&self.leverage(), function, function) - 1.0 / function.len() as f64).clamp(0.0, 1.0)
    }

    pub fn residuals(&self, columns: Mat<f64>) -> Mat<f64> {
        super::span::beside(self.own.as_ref(), self.base.residuals(columns))
    }

    /// Gram-Schmidt on the residuals of `columns`, with the places of those that were kept.
    pub fn orthonormalise(&self, columns: Mat<f64>) -> (Mat<f64>, Vec<usize>) {
        super::span::orthonormalise(columns, |columns| self.residuals(columns), DEPENDENT)
    }

    /// Adds what is new in `columns`, as far as there is room.
    pub fn add(&mut self, columns: Mat<f64>) {
        let new = self.orthonormalise(columns).0;
        self.take(new.subcols(0, new.ncols().min(self.room())));
    }

    fn room(&self) -> usize {
        self.most.saturating_sub(self.own.ncols())
    }

    fn take(&mut self, new: MatRef<'_, f64>) {
        for overlaps in self.products(new).col_iter() {
            self.norms.iter_mut().zip(overlaps.iter()).for_each(|(norm, &own)| *norm -= f64::from(own * own));
        }
        self.overlaps
            .iter_mut()
            .zip(&self.design.dictionary.axes)
            .for_each(|(own, axis)| *own += axis.bins.between(new));
        self.own = bind(new.nrows(), self.own.col_iter().chain(new.col_iter()));
    }

    /// The dictionary's columns times these.
    fn products(&self, columns: MatRef<'_, f64>) -> Mat<f32> {
        let mut single = Mat::<f32>::zeros(columns.nrows(), columns.ncols());
        faer::zip!(&mut single, columns).for_each(|faer::unzip!(single, value)| *single = *value as f32);
        single_inner_products(self.design.dictionary.columns.as_ref(), single.as_ref())
    }

    /// The standard for each column of `residuals`. The first is a mean's, and the others are a shape's.
    fn standards(&self, residuals: MatRef<'_, f64>) -> Vec<Standard> {
        /// With fewer degrees of freedom, a chance term would take much of a variable, so each one short raises the level.
        const AMPLE: f64 = 40.0;
        /// A missed term of the shape biases only the finer resolutions, so it needs more evidence and may be larger.
        const SHAPE_DOUBT: f64 = 0.7;
        const SHAPE_ALLOWANCE: f64 = 1.4;
        let (freedom, choice) = (self.freedom() as f64, (self.design.dictionary.terms.len() as f64).ln());
        // A term with this χ² in both variables moves their correlation by χ² / √freedom standard errors.
        let (level, bias) = match self.caution {
            Caution::Strict => ((2.2 + 0.5 * choice).max(0.3 + choice) + (AMPLE - freedom).max(0.0) / 8.0, 0.7),
            Caution::Lenient => (0.3 + 0.4 * choice, 0.25),
        };
        let standard = |(place, own): (usize, faer::ColRef<'_, f64>)| Standard {
            squares: own.squared_norm_l2(),
            freedom,
            level: level + if place == 0 { 0.0 } else { SHAPE_DOUBT },
            excess: bias * freedom.sqrt() * if place == 0 { 1.0 } else { SHAPE_ALLOWANCE },
        };
        residuals.col_iter().enumerate().map(standard).collect()
    }

    /// For each term of the dictionary, the best margin of its leading columns in any response. These are
    /// estimates, as the columns are no longer orthogonal beside the model.
    fn margins(&self, residuals: MatRef<'_, f64>, standards: &[Standard]) -> Vec<f64> {
        let products = self.products(residuals);
        let margin = |term: &Term| {
            let of_response = |(response, standard): (usize, &Standard)| {
                let squares = products.col_as_slice(response)[term.columns.clone()].iter().map(|own| own * own);
                let columns = squares.map(f64::from).zip(self.norms[term.columns.clone()].iter().copied());
                standard.best_lead(columns, term.is_whole).0
            };
            standards.iter().enumerate().map(of_response).fold(f64::NEG_INFINITY, f64::max)
        };
        self.design.dictionary.terms.iter().map(margin).collect()
    }

    /// A partition's margin in the first column of `residuals`, if the terms added take this `overlap` of its dimension.
    fn margin_of(&self, partition: &Partition, overlap: f64, residuals: MatRef<'_, f64>, standard: Standard) -> f64 {
        let (squares, degrees) = (partition.between(residuals.subcols(0, 1)), partition.degrees - overlap);
        if degrees > 0.5 { standard.margin(squares / self.observed, degrees) } else { f64::NEG_INFINITY }
    }

    /// That of each axis's bins.
    fn margins_of_bins(&self, residuals: MatRef<'_, f64>, standard: Standard) -> impl Iterator<Item = f64> {
        let axes = self.design.dictionary.axes.iter().zip(&self.overlaps);
        axes.map(move |(axis, &overlap)| self.margin_of(&axis.bins, overlap, residuals, standard))
    }

    /// Whether the dictionary has anything for these `residuals`, at the cost of one pass over it.
    pub fn shows_any(&self, residuals: MatRef<'_, f64>) -> bool {
        let standards = self.standards(residuals);
        self.margins(residuals, &standards).into_iter().any(|margin| margin > 0.0)
            || self.margins_of_bins(residuals, standards[0]).any(|margin| margin > 0.0)
    }

    /// Whether they show the leading ones among these `columns`.
    pub fn shows(&self, residuals: MatRef<'_, f64>, columns: Mat<f64>) -> bool {
        self.judge(&self.offer(columns, false, 0.0), residuals, &self.standards(residuals)).0 > 0.0
    }

    /// Whether the model explains more than chance would of a response with this sum of squares.
    pub fn explains(&self, residuals: MatRef<'_, f64>, squares: f64) -> bool {
        let (own, size) = (self.standards(residuals)[0], self.size() as f64);
        Standard { squares, freedom: own.freedom + size, ..own }.margin(squares - own.squares, size) > 0.0
    }

    /// The place among the design's repeats of those whose means or slopes the first column of `residuals` shows most.
    pub fn repeats_in(&self, residuals: MatRef<'_, f64>) -> Option<usize> {
        /// Missed intercepts add up to a large bias, so little evidence is enough. Less still is asked of a variable
        /// that has needed a term already, which may have been standing in for them.
        const LEVEL: f64 = 1.7;
        const LEVEL_AFTER_A_TERM: f64 = 0.7;
        /// The best of more candidates than this pays for the choice.
        const FEW: f64 = 3.0;
        let (first, choice) =
            (*self.standards(residuals).first()?, (self.design.repeats.len() as f64 / FEW).ln().max(0.0));
        let standard =
            Standard { level: choice + if self.own.ncols() > 0 { LEVEL_AFTER_A_TERM } else { LEVEL }, ..first };
        let margin = |own: &Partition| self.margin_of(own, own.between(self.own()), residuals, standard);
        let margins = self.design.repeats.iter().map(margin).zip(0..);
        margins.filter(|own| own.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|own| own.1)
    }

    /// Adds the intercepts or slopes of those repeats as columns, unless they are too many.
    pub fn add_repeats(&mut self, residuals: MatRef<'_, f64>) {
        let repeats = self.repeats_in(residuals).map(|place| &self.design.repeats[place]);
        let fits = |own: &&Partition| own.groups.sizes.len() <= Dictionary::MOST_COLUMNS;
        repeats.filter(fits).into_iter().for_each(|own| self.add(own.columns()));
    }

    fn offer(&self, columns: Mat<f64>, is_whole: bool, cost: f64) -> Offer<'static> {
        Offer { columns: Cow::Owned(Unmixed::new(columns, |columns| self.base.residuals(columns))), is_whole, cost }
    }

    /// The best margin of an offer's leading columns in any response, their number, and the places of all new ones.
    fn judge(&self, offer: &Offer<'_>, residuals: MatRef<'_, f64>, standards: &[Standard]) -> (f64, usize, Vec<usize>) {
        let (products, mut new) = offer.columns.products(self.own(), residuals);
        if offer.is_whole && self.room() < new.len() {
            return (f64::NEG_INFINITY, 0, new);
        }
        new.truncate(self.room());
        let lead = |(response, standard): (usize, &Standard)| {
            let squares = products.col_as_slice(response)[..new.len()].iter().map(|own| (own * own, 1.0));
            standard.best_lead(squares, offer.is_whole)
        };
        let best = standards.iter().enumerate().map(lead).max_by(|a, b| a.0.total_cmp(&b.0));
        let (margin, length) = best.unwrap_or((f64::NEG_INFINITY, 0));
        (margin - offer.cost, length, new)
    }

    /// The dictionary's likeliest terms, and fine curves and a step along the axis that shows most.
    fn offers(&self, residuals: MatRef<'_, f64>, standards: &[Standard]) -> Vec<Offer<'a>> {
        const LIKELIEST: usize = 2;
        const NEAR_MISS: f64 = -1.5;
        const COST_OF_FINE_CURVES: f64 = 1.0;
        const COST_OF_A_STEP: f64 = 1.5;
        let (dictionary, margins) = (&self.design.dictionary, self.margins(residuals, standards));
        let mut offers = Vec::new();
        let mut likely = Vec::from_iter(dictionary.terms.iter().zip(&margins).filter(|own| *own.1 > NEAR_MISS));
        likely.sort_by(|a, b| b.1.total_cmp(a.1));
        for (term, _) in likely.into_iter().take(LIKELIEST) {
            let value = |row, column| f64::from(dictionary.columns[(row, term.columns.start + column)]);
            offers.push(self.offer(Mat::from_fn(residuals.nrows(), term.columns.len(), value), term.is_whole, 0.0));
        }
        let axes = self.margins_of_bins(residuals, standards[0]).zip(&dictionary.axes);
        let best = axes.map(|(bins, axis)| (bins.max(margins[axis.term]), axis)).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, axis)) = best.filter(|own| own.0 > NEAR_MISS) {
            let (curves, cuts) = axis.fine(&self.design.linear);
            offers.extend(curves.iter().map(|own| match self.base {
                Cow::Borrowed(_) => Offer { columns: Cow::Borrowed(own), is_whole: false, cost: COST_OF_FINE_CURVES },
                Cow::Owned(_) => self.offer(owned(own.columns.as_ref()), false, COST_OF_FINE_CURVES),
            }));
            offers.extend(cuts.best_step(residuals).map(|step| self.offer(step, true, COST_OF_A_STEP)));
        }
        offers
    }

    /// Adds terms, from the dictionary or the leading columns of `extras`, while the `responses` show any.
    /// Returns their residuals.
    pub fn select(&mut self, responses: Mat<f64>, extras: &[Mat<f64>]) -> Mat<f64> {
        /// A term that passes by this much is real, and its next curves probably are too.
        const BEYOND_DOUBT: f64 = 5.0;
        const NEXT_CURVES: usize = 2;
        let (whole, mut residuals) = (responses.squared_norm_l2(), self.residuals(responses));
        let extras = Vec::from_iter(extras.iter().map(|columns| self.offer(owned(columns.as_ref()), false, 0.0)));
        while residuals.squared_norm_l2() > EXACT_FIT * whole && self.room() > 0 {
            let standards = self.standards(residuals.as_ref());
            let offers = self.offers(residuals.as_ref(), &standards);
            let judged = extras.iter().chain(&offers).map(|own| (self.judge(own, residuals.as_ref(), &standards), own));
            let Some(((margin, mut length, places), offer)) =
                judged.filter(|own| own.0.0 > 0.0).max_by(|a, b| a.0.0.total_cmp(&b.0.0))
            else {
                break;
            };
            if margin > BEYOND_DOUBT {
                (self.caution, length) = (Caution::Lenient, length + if length > 1 { NEXT_CURVES } else { 0 });
            }
            let chosen = places.iter().take(length).map(|&place| offer.columns.columns.col(place));
            let new = self.orthonormalise(bind(residuals.nrows(), chosen)).0;
            if new.ncols() == 0 {
                break;
            }
            self.take(new.as_ref());
            residuals = super::span::beside(new.as_ref(), residuals);
        }
        residuals
    }
}
