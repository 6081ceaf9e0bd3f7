//! Ranking features, and sorting their pairs into jobs.

use crate::cache::Cache;
use crate::control::Control;
use crate::data::{Column, MISSING, Ranked, Strata, Support};
use crate::error::Result;
use crate::measure::basis::{Basis, indicator_basis};
use crate::measure::comparison::Comparison;
use crate::measure::{Measure, Side};
use crate::null::Margins;
use crate::numeric::vector::{dot, sum};
use crate::random::derive;
use crate::screen::driver::{Area, Embedding, Members, indices};
use crate::screen::p_values::Candidate;
use crate::screen::row::Hit;
use std::borrow::Cow;
use std::sync::Arc;

pub(in crate::screen) const MOST_PAIRS: u64 = 1 << 21;
const CACHE_MEGABYTES: usize = 96;

pub(in crate::screen) struct Feature {
    support: Arc<Support>,
    fingerprint: u64,
    /// Each sample's atom, or `MISSING`.
    pub(super) atoms: Vec<u32>,
    is_complete: bool,
    /// See [`Hit::r_squared`].
    r_squared: f64,
}

pub(in crate::screen) struct Ranks<'a> {
    pub(super) measure: &'a Measure,
    pub(super) strata: &'a Strata,
    pub(super) samples: usize,
    /// Whether both members of a pair come from x. They then use the same functions, so the result is symmetric.
    pub(super) is_within: bool,
    /// With a single y: orthonormal functions of it, by sample, and the samples in strata where it varies.
    contrasts: Vec<Vec<f64>>,
    pub(super) informative: Option<usize>,
    supports: Cache<u64, Arc<Support>>,
    bases: Cache<(u64, Side), Arc<Basis>>,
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
        let (supports, bases) = (Cache::new(CACHE_MEGABYTES / 4), Cache::new(CACHE_MEGABYTES));
        Self { measure, strata, samples, is_within, contrasts: Vec::new(), informative: None, supports, bases, control }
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

    /// Splits `area` into jobs, the largest first.
    pub(super) fn jobs<'f>(&self, area: &Area<'f, Feature>) -> Result<Vec<Area<'f, Feature>>> {
        let (mut jobs, mut others) = (Vec::new(), Vec::new());
        if let Area::Rectangle { sides, is_triangle } = *area {
            let [x, y] =
                sides.map(|side| Vec::from_iter(side.chunk_by(|a, b| a.feature.fingerprint == b.feature.fingerprint)));
            for (i, &x) in x.iter().enumerate() {
                for (&y, j) in y.iter().zip(0..).skip(if is_triangle { i } else { 0 }) {
                    let job = Area::Rectangle { sides: [x, y], is_triangle: is_triangle && i == j };
                    if x[0].feature.is_complete && y[0].feature.is_complete {
                        jobs.push(job);
                    } else {
                        others.extend(job.pairs());
                    }
                }
            }
        } else {
            others.extend(area.pairs());
        }
        let mut keyed = self.map(&Area::Listed(others), |pair| Ok((self.shared(pair).key(), pair)))?;
        keyed.sort_by_key(|(key, _)| *key);
        jobs.extend(
            keyed.chunk_by(|a, b| a.0 == b.0).map(|run| Area::Listed(run.iter().map(|entry| entry.1).collect())),
        );
        jobs.retain(|job| job.len() > 0);
        jobs.sort_by_key(|job| std::cmp::Reverse(job.len()));
        Ok(jobs)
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

    /// What the job that has this pair shares.
    pub(super) fn job<'f>(&'f self, pair: Members<'f, Feature>) -> Result<Job<'f>> {
        let shared = self.shared(pair);
        let basis = |side: Side| {
            let functions = if self.is_within { Side::X } else { side };
            self.bases.get_or_make((shared.fingerprints[side as usize], functions), || {
                let basis = self.measure.basis(&shared.supports[side as usize], functions, self.control)?;
                let bytes = basis.bytes();
                Ok((basis.into(), bytes))
            })
        };
        let comparison =
            Comparison::of_bases(self.measure, basis(Side::X)?, basis(Side::Y)?, shared.supports[0].freedom())?;
        Ok(Job { ranks: self, key: shared.key(), comparison, supports: shared.supports })
    }
}

impl Embedding for Ranks<'_> {
    type Feature = Feature;

    fn embed(&self, _: Side, column: Column<'_>) -> Result<Feature> {
        let r_squared = match &column {
            Column::Numeric(values) if !self.contrasts.is_empty() => self.r_squared(values),
            _ => f64::NAN,
        };
        let Ranked { support, atom_of } = Ranked::new(&vec![column].into(), self.strata, self.measure.scale())?;
        let (fingerprint, bytes, is_complete) =
            (support.fingerprint(), support.bytes(), support.samples() == self.samples);
        let support = self.supports.get_or_make(fingerprint, || Ok((support.into(), bytes)))?;
        Ok(Feature { support, fingerprint, atoms: atom_of, is_complete, r_squared })
    }

    fn order(feature: &Feature) -> u64 {
        feature.fingerprint
    }
}

/// A pair on the samples that both members have, ranked among those.
pub(super) struct SharedSamples<'a> {
    pub supports: [Cow<'a, Support>; 2],
    fingerprints: [u64; 2],
    /// For every sample of the screen, `MISSING` in both or in neither.
    pub atoms: [Cow<'a, [u32]>; 2],
}

impl<'a> SharedSamples<'a> {
    /// Names the pair's null.
    pub fn key(&self) -> u64 {
        self.fingerprints.into_iter().fold(0, derive)
    }

    pub fn observed_atoms(mut self) -> [Cow<'a, [u32]>; 2] {
        if let Cow::Owned(_) = self.supports[0] {
            self.atoms.iter_mut().for_each(|atoms| atoms.to_mut().retain(|&atom| atom != MISSING));
        }
        self.atoms
    }
}

pub(super) struct Job<'a> {
    pub ranks: &'a Ranks<'a>,
    pub key: u64,
    pub comparison: Comparison,
    supports: [Cow<'a, Support>; 2],
}

impl Job<'_> {
    pub fn margins(&self) -> Margins {
        Margins::of_supports(&self.supports[0], &self.supports[1])
    }

    pub fn is_complete(&self) -> bool {
        self.supports[0].samples() == self.ranks.samples
    }

    /// The reduction's value alone.
    pub fn value(&self, pair: Members<'_, Feature>) -> Result<f64> {
        let [x, y] = self.ranks.shared(pair).observed_atoms();
        self.comparison.value((&x, &y), self.ranks.control)
    }

    /// Measures a pair in double precision, as every returned row is. If `sorts`, the earlier feature comes first.
    pub fn measurer(&self, sorts: bool) -> impl Fn(Members<'_, Feature>) -> Result<Candidate> + Sync {
        let (score, ranks) =
            (self.comparison.scorer(), self.supports.each_ref().map(|support| support.standard_ranks()));
        move |pair| {
            let [x, y] = self.ranks.shared(pair).observed_atoms();
            let observed = self.comparison.observe((&x, &y), self.ranks.control)?;
            let mut hit = Hit::new(indices(pair), x.len(), self.ranks.measure, observed, score(observed.value));
            hit.r_squared = pair[0].feature.r_squared;
            if ranks.iter().all(|ranks| !ranks.is_empty()) {
                let products = x.iter().zip(y.iter()).map(|(&x, &y)| ranks[0][x as usize] * ranks[1][y as usize]);
                hit.spearman = products.sum::<f64>().clamp(-1.0, 1.0);
            }
            if sorts && hit.x > hit.y {
                (hit.x, hit.y, hit.resolution) = (hit.y, hit.x, hit.resolution.map(|(x, y)| (y, x)));
            }
            Ok(Candidate { hit, value: observed.value })
        }
    }
}
