//! Ranking features, and what those with the same ties share.

use super::adjusted::adjusted;
use super::markers::{Marker, Markers};
use crate::cache::Cache;
use crate::conditional::{Adjusted, Adjuster};
use crate::control::Control;
use crate::data::{Atoms, Column, MISSING, Ranked, Scale, SparseColumn, Strata, Support, Values};
use crate::error::Result;
use crate::measure::basis::Basis;
use crate::measure::indicators::indicator_basis;
use crate::measure::{Measure, Side};
use crate::null::{ModelClass, Profile};
use crate::numeric::vector::{F64x4, dot, sum};
use crate::random::derive;
use crate::screen::depth::Equaliser;
use crate::screen::driver::{Area, Embedding, Members};
use std::borrow::Cow;
use std::sync::Arc;

pub(in crate::screen) const MOST_PAIRS: u64 = 1 << 21;
const CACHE_MEGABYTES: usize = 96;

pub(in crate::screen) struct Feature {
    pub(super) support: Arc<Support>,
    pub(super) fingerprint: u64,
    /// Its pattern's class where pairs are grouped by that, and otherwise its fingerprint.
    pub(super) class: u64,
    pub(super) atoms: Atoms,
    pub(super) is_complete: bool,
    /// See [`crate::Hit::r_squared`].
    pub(super) r_squared: f64,
    /// What its pattern's ranks are multiplied by. See [`Column::direction`].
    pub(super) direction: f64,
    pub(super) marker: Option<Box<Marker>>,
    /// Given covariates, each sample is an atom, and each feature has its own pattern.
    pub(super) adjusted: Option<Fitted>,
}

pub(super) type Fitted = Arc<(Adjusted, Arc<Pattern>)>;

/// What features with the same support share.
pub(super) struct Pattern {
    pub basis: Arc<Basis>,
    /// Of that basis or, for an adjusted feature, of what stands for it in a null.
    pub profile: Arc<Profile>,
    /// See [`Support::standard_ranks`].
    pub ranks: Vec<f64>,
    /// The basis's sums in each stratum, which are 0 but for rounding that near-collinear functions magnify.
    pub totals: Vec<F64x4>,
    pub fingerprint: u64,
    /// Patterns of one class have the same reduction and Gaussian limit with any partner.
    pub class: u64,
}

pub(in crate::screen) struct Ranks<'a> {
    pub(super) measure: &'a Measure,
    pub(super) strata: &'a Strata,
    pub(super) samples: usize,
    stratum_sizes: Vec<u32>,
    pub(super) scale: Scale,
    pub(super) markers: Option<Markers<'a>>,
    pub(super) adjuster: Option<Adjuster<'a>>,
    /// Whether both members of a pair come from x. They then use the same functions, so the result is symmetric.
    pub(super) is_within: bool,
    /// Whether a pair is also the same either way round. Its row then has the earlier feature first.
    pub(super) is_unordered: bool,
    /// With a single y: orthonormal functions of it, by sample, and the samples in strata where it varies.
    y_functions: Vec<Vec<f64>>,
    pub(super) informative: Option<usize>,
    pub(super) supports: Cache<u64, Arc<Support>>,
    patterns: Cache<(u64, Side), Arc<Pattern>>,
    /// Of tied features, by their values. Neighbouring variants are often equal, and lie in several units' windows.
    pub(super) fitted: Cache<(u64, Side), Fitted>,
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
            stratum_sizes: strata.sizes(samples),
            scale: measure.scale_in(strata, samples),
            markers: None,
            adjuster: None,
            is_within,
            is_unordered: false,
            y_functions: Vec::new(),
            informative: None,
            supports: Cache::new(CACHE_MEGABYTES / 4),
            patterns: Cache::new(CACHE_MEGABYTES),
            fitted: Cache::new(2 * CACHE_MEGABYTES),
            classes: Cache::new(CACHE_MEGABYTES / 16),
            is_by_class: false,
            control,
        }
    }

    /// Against one phenotype, whose relation to a feature's own values orders rows that ranks leave tied.
    pub fn with_phenotype(self, phenotype: Column<'_>) -> Result<Self> {
        const MOST_LEVELS: usize = 16;
        let Ranked { support, atom_of } = Ranked::new(&vec![phenotype].into(), self.strata, self.scale)?;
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
        Ok(Self { y_functions: functions.into_iter().map(by_sample).collect(), informative, ..self })
    }

    fn r_squared(&self, values: &[f64]) -> f64 {
        let finite = || values.iter().filter(|value| value.is_finite());
        let mean = Some(sum(values) / values.len() as f64).filter(|mean| mean.is_finite());
        let mean = mean.unwrap_or_else(|| finite().sum::<f64>() / finite().count() as f64);
        let centred: Vec<f64> = values.iter().map(|value| if value.is_finite() { value - mean } else { 0.0 }).collect();
        (self.y_functions.iter().map(|function| dot(function, &centred).powi(2)).sum::<f64>() / dot(&centred, &centred))
            .max(0.0)
    }

    /// y's functions are centred, so the zeros add nothing to their products.
    fn sparse_r_squared(&self, SparseColumn { rows, values }: &SparseColumn<'_>) -> f64 {
        let product = |function: &Vec<f64>| {
            rows.iter().zip(values.iter()).map(|(&row, value)| function[row as usize] * value).sum::<f64>()
        };
        let spread = dot(values, values) - sum(values).powi(2) / self.samples as f64;
        (self.y_functions.iter().map(|function| product(function).powi(2)).sum::<f64>() / spread).max(0.0)
    }

    pub(super) fn dense<'f>(&self, atoms: &'f Atoms) -> Cow<'f, [u32]> {
        atoms.dense(self.strata, self.samples)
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
                atoms: features.map(|feature| Cow::Borrowed(&feature.atoms)),
            };
        }
        let atoms = features.map(|feature| self.dense(&feature.atoms));
        let [x, y] =
            [0, 1].map(|own| Ranked::where_observed(&features[own].support, &atoms[own], &atoms[1 - own], self.scale));
        SharedSamples {
            fingerprints: [x.support.fingerprint(), y.support.fingerprint()],
            supports: [Cow::Owned(x.support), Cow::Owned(y.support)],
            atoms: [x.atom_of, y.atom_of].map(|atoms| Cow::Owned(Atoms::Dense(atoms))),
        }
    }

    /// Names the null of two supports.
    pub(super) fn null_key(&self, [x, y]: [u64; 2]) -> u64 {
        if self.is_unordered { derive(x.min(y), x.max(y)) } else { derive(x, y) }
    }

    pub(super) fn side(&self, side: Side) -> Side {
        if self.is_within { Side::X } else { side }
    }

    /// The number of samples that a pair has, and the fingerprints that name its null unless either is constant.
    pub(super) fn margins(&self, pair: Members<'_, Feature>) -> (usize, Option<[u64; 2]>) {
        if let Some([x, y]) = adjusted(pair) {
            return (
                x.shared_rows(y).len(),
                (x.basis.rank().min(y.basis.rank()) > 0).then(|| self.fingerprints_of(pair)),
            );
        }
        let SharedSamples { supports, fingerprints, .. } = self.shared(pair);
        (supports[0].samples(), supports.iter().all(|support| !support.is_constant()).then_some(fingerprints))
    }

    /// The pattern of the support with this `fingerprint`.
    pub(super) fn pattern(&self, support: &Support, fingerprint: u64, side: Side) -> Result<Arc<Pattern>> {
        let side = self.side(side);
        self.patterns.get_or_make((fingerprint, side), || {
            let basis = self.measure.basis(support, side, self.control)?;
            let shape = shape_of(&basis, support.is_one_numeric_column());
            // CHS's limit depends on the whole spectrum.
            let class = if matches!(self.measure, Measure::Chs(_)) { fingerprint } else { derive(0, shape) };
            let totals = basis.totals(support);
            let (profile, ranks) = (Profile::new(basis.into(), support), support.standard_ranks());
            let bytes = profile.bytes() + size_of_val(&ranks[..]) + size_of_val(&totals[..]);
            Ok((
                Pattern { basis: profile.basis.clone(), profile: profile.into(), ranks, totals, fingerprint, class }
                    .into(),
                bytes,
            ))
        })
    }

    /// A feature's own pattern, on all the samples that it has.
    pub(super) fn pattern_of(&self, feature: &Feature, side: Side) -> Result<Arc<Pattern>> {
        match &feature.adjusted {
            Some(own) => Ok(own.1.clone()),
            None => self.pattern(&feature.support, feature.fingerprint, side),
        }
    }
}

/// A hash of a basis's rank, scales and head start.
pub(super) fn shape_of(basis: &Basis, is_ordered: bool) -> u64 {
    let start = derive(derive(basis.rank() as u64, is_ordered.into()), basis.head_start.to_bits());
    basis.scales.iter().fold(start, |hash, &size| derive(hash, size as u64))
}

impl Embedding for Ranks<'_> {
    type Feature = Feature;

    fn embed(&self, side: Side, values: Values<'_>) -> Result<Feature> {
        self.embed_values(side, values, false)
    }

    fn embed_equalised(&self, side: Side, values: Values<'_>, depth: &Equaliser) -> Result<Feature> {
        match &self.markers {
            Some(markers) => self.embed_marker(markers, &values, depth),
            None => self.embed_values(side, depth.apply(&values), !depth.is_idle()),
        }
    }

    fn order(feature: &Feature) -> u64 {
        feature.class << 40 | feature.fingerprint >> 24
    }
}

impl Ranks<'_> {
    /// Ranks a feature, or adjusts it. With `is_coarse` its basis keeps four functions.
    pub(super) fn embed_values(&self, side: Side, values: Values<'_>, is_coarse: bool) -> Result<Feature> {
        let direction = if let Values::Dense(column) = &values { column.direction()? } else { 1.0 };
        if let Some(adjuster) = &self.adjuster {
            return Ok(Feature { direction, ..self.embed_adjusted(adjuster, side, values.into_column())? });
        }
        let (values, scale) = (values.canonical(), self.scale);
        let r_squared = match &values {
            _ if self.y_functions.is_empty() => f64::NAN,
            Values::Sparse(column, _) => self.sparse_r_squared(column),
            Values::Dense(column) => column.numbers().map_or(f64::NAN, |values| self.r_squared(values)),
        };
        let (mut support, atoms) = match values {
            Values::Sparse(column, _) => {
                let (support, atoms) = Ranked::sparse(&column, self.strata, &self.stratum_sizes, scale);
                (support, Atoms::Sparse(atoms))
            }
            Values::Dense(column) => {
                let Ranked { support, atom_of } = Ranked::new(&vec![column].into(), self.strata, scale)?;
                (support, Atoms::Dense(atom_of))
            }
        };
        support.is_coarse = is_coarse;
        let (fingerprint, bytes, is_complete) =
            (support.fingerprint(), support.bytes(), support.samples() == self.samples);
        let support = self.supports.get_or_make(fingerprint, || Ok((support.into(), bytes)))?;
        let class = if self.is_by_class && is_complete {
            self.pattern(&support, fingerprint, side)?.class
        } else {
            fingerprint
        };
        Ok(Feature {
            support,
            fingerprint,
            class,
            atoms,
            is_complete,
            r_squared,
            direction,
            marker: None,
            adjusted: None,
        })
    }
}

/// A pair on the samples that both members have, ranked among those.
pub(super) struct SharedSamples<'a> {
    pub supports: [Cow<'a, Support>; 2],
    pub fingerprints: [u64; 2],
    /// For every sample of the screen, `MISSING` in both or in neither.
    pub atoms: [Cow<'a, Atoms>; 2],
}

impl<'a> SharedSamples<'a> {
    pub fn observed_atoms(mut self) -> [Cow<'a, Atoms>; 2] {
        for atoms in &mut self.atoms {
            if let Cow::Owned(Atoms::Dense(atoms)) = atoms {
                atoms.retain(|&atom| atom != MISSING);
            }
        }
        self.atoms
    }
}
