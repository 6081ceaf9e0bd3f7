//! Ranking features, and what those with the same ties share.

use crate::cache::Cache;
use crate::control::Control;
use crate::data::{Column, MISSING, Ranked, Strata, Support};
use crate::error::Result;
use crate::measure::basis::indicator_basis;
use crate::measure::{Measure, Side};
use crate::null::{ModelClass, Profile};
use crate::numeric::vector::{dot, sum};
use crate::random::derive;
use crate::screen::driver::{Area, Embedding, Members};
use std::borrow::Cow;
use std::sync::Arc;

pub(in crate::screen) const MOST_PAIRS: u64 = 1 << 21;
const CACHE_MEGABYTES: usize = 96;

pub(in crate::screen) struct Feature {
    support: Arc<Support>,
    pub(super) fingerprint: u64,
    /// Its pattern's class where pairs are grouped by that, and otherwise its fingerprint.
    pub(super) class: u64,
    /// Each sample's atom, or `MISSING`.
    pub(super) atoms: Vec<u32>,
    pub(super) is_complete: bool,
    /// See [`crate::Hit::r_squared`].
    pub(super) r_squared: f64,
}

/// What features with the same support share.
pub(super) struct Pattern {
    pub profile: Arc<Profile>,
    /// See [`Support::standard_ranks`].
    pub ranks: Vec<f64>,
    pub fingerprint: u64,
    /// Patterns of one class have the same reduction and Gaussian limit with any partner.
    pub class: u64,
}

pub(in crate::screen) struct Ranks<'a> {
    pub(super) measure: &'a Measure,
    pub(super) strata: &'a Strata,
    pub(super) samples: usize,
    /// Whether both members of a pair come from x. They then use the same functions, so the result is symmetric.
    pub(super) is_within: bool,
    /// Whether a pair is also the same either way round. Its row then has the earlier feature first.
    pub(super) is_unordered: bool,
    /// With a single y: orthonormal functions of it, by sample, and the samples in strata where it varies.
    contrasts: Vec<Vec<f64>>,
    pub(super) informative: Option<usize>,
    supports: Cache<u64, Arc<Support>>,
    patterns: Cache<(u64, Side), Arc<Pattern>>,
    /// By the two patterns' classes and their degrees of freedom.
    pub(super) classes: Cache<(u64, u64, usize), ModelClass>,
    /// Whether features are sorted by class, which takes their bases.
    pub(super) is_by_class: bool,
    pub(super) control: &'a Control,
}

impl<'a> Ranks<'a> {
    pub fn new(
        measure: &'a Measure,
        strata: &'a Strata,
        samples: usize,
        is_within: bool,
        control: &'a Control,
    ) -> Self {
        Self {
            measure,
            strata,
            samples,
            is_within,
            is_unordered: false,
            contrasts: Vec::new(),
            informative: None,
            supports: Cache::new(CACHE_MEGABYTES / 4),
            patterns: Cache::new(CACHE_MEGABYTES),
            classes: Cache::new(CACHE_MEGABYTES / 16),
            is_by_class: false,
            control,
        }
    }

    /// Against one phenotype, whose relation to a feature's own values orders rows that ranks leave tied.
    pub fn with_phenotype(self, phenotype: Column<'_>) -> Result<Self> {
        const MOST_LEVELS: usize = 16;
        let Ranked { support, atom_of } = Ranked::new(&vec![phenotype].into(), self.strata, self.measure.scale())?;
        let functions = match support.level_count() {
            _ if support.is_constant() => Vec::new(),
            0 => vec![support.standard_ranks()],
            1..=MOST_LEVELS => {
                let basis = indicator_basis(&support, self.control)?;
                basis.matrix().col_iter().map(|column| column.iter().copied().collect()).collect()
            }
            _ => Vec::new(),
        };
        let by_sample =
            |function: Vec<f64>| atom_of.iter().map(|&atom| *function.get(atom as usize).unwrap_or(&0.0)).collect();
        let varying = support.strata().filter(|atoms| atoms.len() > 1).flat_map(|atoms| &support.counts[atoms]);
        let informative = Some(varying.sum::<u32>() as usize);
        Ok(Self { contrasts: functions.into_iter().map(by_sample).collect(), informative, ..self })
    }

    fn r_squared(&self, values: &[f64]) -> f64 {
        let finite = || values.iter().filter(|value| value.is_finite());
        let mean = Some(sum(values) / values.len() as f64).filter(|mean| mean.is_finite());
        let mean = mean.unwrap_or_else(|| finite().sum::<f64>() / finite().count() as f64);
        let centred: Vec<f64> = values.iter().map(|value| if value.is_finite() { value - mean } else { 0.0 }).collect();
        (self.contrasts.iter().map(|contrast| dot(contrast, &centred).powi(2)).sum::<f64>() / dot(&centred, &centred))
            .max(0.0)
    }

    /// Applies `work` to each pair, in order.
    pub(super) fn map<'f, T: Send>(
        &self,
        area: &Area<'f, Feature>,
        work: impl Fn(Members<'f, Feature>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        const SAMPLES_PER_TASK: usize = 1 << 12;
        self.control.map_in_runs(area.pairs(), SAMPLES_PER_TASK / self.samples.max(1), work)
    }

    pub(super) fn shared<'f>(&self, pair: Members<'f, Feature>) -> SharedSamples<'f> {
        let features = pair.map(|member| &member.feature);
        if features.iter().all(|feature| feature.is_complete) {
            return SharedSamples {
                supports: features.map(|feature| Cow::Borrowed(&*feature.support)),
                fingerprints: features.map(|feature| feature.fingerprint),
                atoms: features.map(|feature| feature.atoms[..].into()),
            };
        }
        let [x, y] = [0, 1].map(|own| {
            let (own, other) = (features[own], features[1 - own]);
            Ranked::where_observed(&own.support, &own.atoms, &other.atoms, self.measure.scale())
        });
        SharedSamples {
            fingerprints: [x.support.fingerprint(), y.support.fingerprint()],
            supports: [Cow::Owned(x.support), Cow::Owned(y.support)],
            atoms: [x.atom_of.into(), y.atom_of.into()],
        }
    }

    /// Names the null of two supports.
    pub(super) fn null_key(&self, [x, y]: [u64; 2]) -> u64 {
        if self.is_unordered { derive(x.min(y), x.max(y)) } else { derive(x, y) }
    }

    /// The pattern of the support with this `fingerprint`.
    pub(super) fn pattern(&self, support: &Support, fingerprint: u64, side: Side) -> Result<Arc<Pattern>> {
        let side = if self.is_within { Side::X } else { side };
        self.patterns.get_or_make((fingerprint, side), || {
            let basis = self.measure.basis(support, side, self.control)?;
            let shape = basis.scales.iter().fold(basis.rank() as u64, |hash, &size| derive(hash, size as u64));
            // CHS's limit depends on the whole spectrum.
            let class = if matches!(self.measure, Measure::Chs(_)) { fingerprint } else { derive(0, shape) };
            let (profile, ranks) = (Profile::new(basis.into(), support), support.standard_ranks());
            let bytes = profile.bytes() + size_of_val(&ranks[..]);
            Ok((Pattern { profile: profile.into(), ranks, fingerprint, class }.into(), bytes))
        })
    }

    /// A feature's own pattern, on all the samples that it has.
    pub(super) fn pattern_of(&self, feature: &Feature, side: Side) -> Result<Arc<Pattern>> {
        self.pattern(&feature.support, feature.fingerprint, side)
    }
}

impl Embedding for Ranks<'_> {
    type Feature = Feature;

    fn embed(&self, side: Side, column: Column<'_>) -> Result<Feature> {
        let r_squared = match &column {
            Column::Numeric(values) if !self.contrasts.is_empty() => self.r_squared(values),
            _ => f64::NAN,
        };
        let Ranked { support, atom_of } = Ranked::new(&vec![column].into(), self.strata, self.measure.scale())?;
        let (fingerprint, bytes, is_complete) =
            (support.fingerprint(), support.bytes(), support.samples() == self.samples);
        let support = self.supports.get_or_make(fingerprint, || Ok((support.into(), bytes)))?;
        let class = if self.is_by_class && is_complete {
            self.pattern(&support, fingerprint, side)?.class
        } else {
            fingerprint
        };
        Ok(Feature { support, fingerprint, class, atoms: atom_of, is_complete, r_squared })
    }

    fn order(feature: &Feature) -> u64 {
        feature.class << 40 | feature.fingerprint >> 24
    }
}

/// A pair on the samples that both members have, ranked among those.
pub(super) struct SharedSamples<'a> {
    pub supports: [Cow<'a, Support>; 2],
    pub fingerprints: [u64; 2],
    /// For every sample of the screen, `MISSING` in both or in neither.
    pub atoms: [Cow<'a, [u32]>; 2],
}

impl<'a> SharedSamples<'a> {
    pub fn observed_atoms(mut self) -> [Cow<'a, [u32]>; 2] {
        if let Cow::Owned(_) = self.supports[0] {
            self.atoms.iter_mut().for_each(|atoms| atoms.to_mut().retain(|&atom| atom != MISSING));
        }
        self.atoms
    }
}
