//! Deciding whether a source is to be adjusted for depth, and by which sizes.

use super::excerpt::Excerpt;
use super::look::{FEWEST_FEATURES, Kind, Look};
use super::scale::CountScale;
use super::storage::Storage;
use super::totals::Totals;
use crate::control::Control;
use crate::error::{Error, Result, require};
use crate::numeric::summary::{centred, median};
use crate::numeric::vector::dot;
use crate::screen::source::Source;
use serde::{Deserialize, Serialize};

/// What a caller wants and knows of a source's depth.
#[derive(Clone, Debug, Default)]
pub struct DepthOptions {
    /// When to adjust.
    pub rule: DepthRule,
    /// A size for each sample. Under [`DepthRule::Auto`], sizes that merely repeat the totals are improved on.
    pub sizes: Option<Vec<f64>>,
    /// Whether the values are known to be counts, which may then be estimates.
    pub is_counts: bool,
    /// Whether features are to be compared with each other, which asks more of their total.
    pub is_for_pairs: bool,
}

/// When to adjust for depth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DepthRule {
    /// For counts and normalised counts.
    #[default]
    Auto,
    /// For any values.
    Always,
    /// For none.
    Never,
}

/// What is to be done about depth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// Nothing.
    Ignore,
    /// Compare sparse counts among samples of like depth.
    Strata,
    /// Rank each count's quantile, given its sample's size.
    Quantiles,
    /// Take the logarithm of depth as a covariate, as the values cannot be read as counts.
    Covariate,
    /// The caller must choose another [`DepthRule`].
    Ask(Doubt),
}

/// Why the data alone do not say what to do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Doubt {
    /// They may be counts, or other measurements.
    Scores,
    /// They are too few features for their total to be the depth.
    FewFeatures,
    /// They may be normalised counts that cannot be found again, such as TPM.
    Unreadable,
}

/// What a source showed of its samples' depth, for [`Screen::with_depth`](crate::Screen::with_depth).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Depth {
    pub(super) verdict: Verdict,
    pub(super) sizes: Vec<f64>,
    /// Of the source as a whole.
    pub(super) reads: f64,
    pub(super) storage: Storage,
    /// Whether a read is worth more in some samples than in others.
    pub(super) is_scaled: bool,
    pub(super) look: Look,
}

impl Depth {
    /// Reads a little of `source` and, if it may hold counts, all of it.
    pub fn survey(source: &dyn Source, options: &DepthOptions, control: &Control) -> Result<Self> {
        let ((samples, count), rule) = (source.shape(), options.rule);
        if let Some(sizes) = &options.sizes {
            require(sizes.len() == samples, "depth", &format!("{samples} samples long"), sizes.len())?;
            let stray = sizes.iter().find(|size| !(0.0..f64::INFINITY).contains(*size));
            stray.map_or(Ok(()), |size| require(false, "depth", "finite and not negative", size))?;
        }
        control.run(10.0 * samples as f64 * count as f64, || {
            let look = Look::at(&Excerpt::of(source, control)?);
            let raw = Storage::Raw { scale: look.scale, are_estimates: !look.is_whole };
            let plain = Self {
                verdict: Verdict::Ignore,
                sizes: Vec::new(),
                reads: 0.0,
                storage: raw.clone(),
                is_scaled: false,
                look,
            };
            let (are_enough, is_asked) = (count >= FEWEST_FEATURES, rule == DepthRule::Always);
            let storage = match look.kind {
                _ if rule == DepthRule::Never || samples < 2 => return Ok(plain),
                Kind::Normalised => are_enough.then(|| Storage::normalised(source, &look, control)).transpose()?,
                Kind::Whole | Kind::Amounts if are_enough => Some(raw),
                Kind::Whole | Kind::Bounded if is_asked => Some(raw),
                _ => (options.is_counts && look.lowest >= 0.0).then_some(raw),
            };
            let totals = storage.as_ref().map(|storage| Totals::of(source, storage, control)).transpose()?.flatten();
            match (totals, &storage) {
                (Some(totals), Some(storage)) => {
                    Self { storage: storage.clone(), ..plain }.of_counts(&totals, options, count, control)
                }
                _ => plain.of_other_values(source, options, control),
            }
        })
    }

    /// What is to be done.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Each sample's depth, in any unit. Empty if it is to be ignored.
    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// Their logarithms, in which an empty sample is half as deep as the next.
    pub fn log_sizes(&self) -> Vec<f64> {
        let least = 0.5 * self.sizes.iter().copied().filter(|size| *size > 0.0).fold(f64::MAX, f64::min);
        self.sizes.iter().map(|size| size.max(least).ln()).collect()
    }

    /// Whether the counts were found again in normalised or transformed values.
    pub fn is_normalised(&self) -> bool {
        !matches!(self.storage, Storage::Raw { scale: CountScale::None, .. })
    }

    /// The same for a screen that cannot have strata.
    pub(in crate::screen) fn without_strata(self) -> Self {
        Self { verdict: if self.verdict == Verdict::Strata { Verdict::Quantiles } else { self.verdict }, ..self }
    }

    fn of_counts(self, totals: &Totals<'_>, options: &DepthOptions, count: usize, control: &Control) -> Result<Self> {
        /// This many features are more than a questionnaire's, and the next many are counts even if their depths are equal.
        const PLAIN: [usize; 2] = [100, 1_000];
        let &DepthOptions { rule, is_counts, is_for_pairs, .. } = options;
        let (by_sample, is_bulk) = (totals.by_sample(), totals.is_bulk());
        let units = self.storage.per_unit();
        let is_scaled = !are_proportional(&units, &vec![1.0; units.len()]);
        let repeats_totals =
            |sizes: &[f64]| are_proportional(sizes, &by_sample) || are_proportional(sizes, &totals.observed());
        let known = match options.sizes.as_ref() {
            Some(sizes) if rule == DepthRule::Always && seem_logarithms(sizes, &by_sample) => {
                return Err(Error::invalid("depth", "seems to hold logarithms. Give the depths themselves"));
            }
            Some(sizes) if rule == DepthRule::Always => Some(sizes),
            given => given.or(is_scaled.then_some(&units)).filter(|sizes| !repeats_totals(sizes)),
        };
        let is_plain = |least: usize| is_bulk && self.look.is_large() && self.look.is_like_reads && count >= least;
        let may_be_scores = if is_bulk { !is_plain(PLAIN[0]) } else { self.look.is_small() && count < PLAIN[0] };
        // A depth from k features gives two of them a correlation of about 1/k, or 4/k if it is a median.
        let for_pairs = if is_bulk { 8 } else { 2 } * by_sample.len().isqrt();
        let fewest = FEWEST_FEATURES.max(if is_for_pairs { for_pairs } else { 0 });
        let method = if is_bulk { Verdict::Quantiles } else { Verdict::Strata };
        let verdict = match self.look.kind {
            _ if rule == DepthRule::Always => method,
            _ if !(is_counts || is_scaled || is_plain(PLAIN[1]) || totals.share_a_depth()) => return Ok(self),
            Kind::Whole if !is_counts && may_be_scores => Verdict::Ask(Doubt::Scores),
            Kind::Amounts if !is_counts => Verdict::Ask(Doubt::Scores),
            _ if known.is_none() && count < fewest => Verdict::Ask(Doubt::FewFeatures),
            _ => method,
        };
        let sizes = match known {
            Some(sizes) => sizes.clone(),
            None if is_bulk => totals.median_ratios(control)?,
            None => totals.without_dominant(is_for_pairs, control)?,
        };
        Ok(Self { verdict, sizes, reads: by_sample.iter().sum(), is_scaled, ..self })
    }

    /// Without sizes, the number of features that a sample shows stands for its depth.
    fn of_other_values(self, source: &dyn Source, options: &DepthOptions, control: &Control) -> Result<Self> {
        let (is_asked, is_normalised) = (options.rule == DepthRule::Always, self.look.kind == Kind::Normalised);
        let is_transformed = self.look.kind == Kind::Whole && self.look.scale != CountScale::None;
        let is_floored = is_normalised || is_transformed || self.look.kind == Kind::Floored;
        if let Some(sizes) = options.sizes.as_ref().filter(|_| is_asked || is_floored) {
            return Ok(Self { verdict: Verdict::Covariate, sizes: sizes.clone(), ..self });
        }
        let are_enough = source.shape().1 >= FEWEST_FEATURES;
        let is_telling = is_normalised || is_transformed || is_floored && are_enough;
        match is_telling.then(|| Totals::of(source, &Storage::Unknown, control)).transpose()?.flatten() {
            Some(seen) if is_asked || is_normalised || seen.share_a_depth() => {
                let doubt = if are_enough { Doubt::Unreadable } else { Doubt::FewFeatures };
                let verdict = if is_asked { Verdict::Covariate } else { Verdict::Ask(doubt) };
                Ok(Self { verdict, sizes: seen.by_sample(), ..self })
            }
            None if is_asked => Err(Error::invalid(
                "depth",
                "cannot be found from these values, which are not counts. Give a number for each sample",
            )),
            _ => Ok(self),
        }
    }
}

/// Whether `sizes` follow the `totals` closely, but vary far less.
fn seem_logarithms(sizes: &[f64], totals: &[f64]) -> bool {
    const CORRELATION: f64 = 0.9;
    const SLOPE: f64 = 0.3;
    let samples = || sizes.iter().zip(totals).filter(|own| *own.0 > 0.0 && *own.1 > 0.0);
    let (sizes, totals) = samples().map(|(size, total)| (size.ln(), total.ln())).unzip();
    let [sizes, totals] = [sizes, totals].map(centred);
    let (product, squares) = (dot(&sizes, &totals), dot(&totals, &totals));
    product > CORRELATION * (dot(&sizes, &sizes) * squares).sqrt() && product < SLOPE * squares
}

/// Whether nearly all samples have the same ratio.
fn are_proportional(a: &[f64], b: &[f64]) -> bool {
    const CLOSE: f64 = 0.02;
    let ratios = Vec::from_iter(a.iter().zip(b).map(|(a, b)| (a / b).ln()));
    let usual = median(ratios.clone());
    10 * ratios.iter().filter(|ratio| (*ratio - usual).abs() > CLOSE).count() <= ratios.len()
}
