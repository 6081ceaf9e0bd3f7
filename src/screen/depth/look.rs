//! What kind of values a source holds, judged from some of its features and samples.

use super::excerpt::{Excerpt, MOST_ALLELES, is_whole};
use super::lattice::{Levels, Logarithm, Spacing, TOLERANCE};
use super::scale::CountScale;
use crate::numeric::summary::median;
use crate::numeric::vector::known;
use serde::{Deserialize, Serialize};

/// Fewer features cannot show their samples' depth.
pub(super) const FEWEST_FEATURES: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Mostly whole numbers from 0 on, with no common upper limit.
    Whole,
    /// Whole numbers that stop at a limit, or that vary too little, as genotypes and scores do.
    Bounded,
    /// Counts that were scaled by sample, or of which logarithms were taken.
    Normalised,
    /// Other values that are often at their lowest, such as TPM.
    Floored,
    /// Others that have the range of reads, such as estimated counts.
    Amounts,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Look {
    pub kind: Kind,
    /// What is undone to give amounts. The fields below are of those, unless the values are normalised.
    pub scale: CountScale,
    /// That of normalised values.
    pub logarithm: Logarithm,
    /// The value that stands for no reads, if the samples have one in common.
    pub zero: Option<f64>,
    /// What a read is worth on the linear scale, in a usual sample.
    pub one_read: f64,
    pub lowest: f64,
    pub highest: f64,
    /// Whether many features are mostly zero.
    pub is_sparse: bool,
    /// Whether nearly all hold whole numbers alone.
    pub is_whole: bool,
    /// Whether their range or their noise is that of reads.
    pub is_like_reads: bool,
}

impl Look {
    pub fn at(all: &Excerpt) -> Self {
        let plain = Self::as_they_are(all);
        // Another pseudocount, or a few logged measurements, may give whole numbers too. Only counts have their floor at 0.
        if plain.zero != Some(0.0) && (plain.kind == Kind::Normalised || all.features.len() < FEWEST_FEATURES) {
            return plain;
        }
        let of_counts = CountScale::of_counts(all).map(|(scale, counts)| Self { scale, ..Self::as_they_are(&counts) });
        of_counts.filter(|own| matches!(own.kind, Kind::Whole | Kind::Bounded)).unwrap_or(plain)
    }

    fn as_they_are(all: &Excerpt) -> Self {
        /// Estimated counts are whole in at least this share of their values, unless they are rescaled.
        const WHOLE: f64 = 0.3;
        /// The usual gene has less than this in RPKM or TPM, and more reads.
        const MOST_RPKM: f64 = 20.0;
        let sparse = all.sparse_part();
        let (typical, highest) = (sparse.as_ref().unwrap_or(all), all.values().fold(f64::NEG_INFINITY, f64::max));
        let lowest = typical.values().fold(f64::INFINITY, f64::min);
        let zero = typical.common(lowest);
        let look = Self { zero, one_read: 1.0, lowest, highest, is_sparse: sparse.is_some(), ..Self::default() };
        if !(highest - lowest).is_finite() {
            return look;
        }
        let mut levels = vec![Levels::NONE; all.features[0].len()];
        let are_enough = all.features.len() >= FEWEST_FEATURES;
        for feature in typical.features.iter().filter(|_| are_enough || zero == Some(0.0)) {
            levels.iter_mut().zip(feature).for_each(|(levels, &value)| levels.add(value));
        }
        if let Some((logarithm, one_read)) = normalisation(&levels, if are_enough { 4 } else { 10 }) {
            let scale = CountScale::of_lattices(logarithm, zero);
            return Self { kind: Kind::Normalised, scale, logarithm, one_read, ..look };
        }
        let positive = || typical.values().filter(|value| *value > 0.0);
        let is_unsigned = all.share_of_features(|own| known(own).any(|value| value < 0.0)) < 0.05;
        if is_unsigned && positive().filter(|&value| is_whole(value)).count() as f64 > WHOLE * positive().count() as f64
        {
            return Self {
                kind: if all.is_bounded() || all.varies_less_than_counts() { Kind::Bounded } else { Kind::Whole },
                is_whole: all.share_of_features(|own| known(own).all(is_whole)) > 0.95,
                is_like_reads: all.has_the_range_of_reads() || all.has_the_noise_of_reads(),
                ..look
            };
        }
        let kind = match () {
            () if highest > 1.0 && highest <= MOST_ALLELES && is_unsigned => Kind::Other,
            () if all.is_floored() => Kind::Floored,
            () if is_unsigned && median(positive().collect()) > MOST_RPKM && all.has_the_range_of_reads() => {
                Kind::Amounts
            }
            () => Kind::Other,
        };
        Self { kind, one_read: positive().fold(1.0, f64::min), ..look }
    }

    /// Whether the values would fit a rating scale.
    pub fn is_small(&self) -> bool {
        self.highest <= 10.0
    }

    /// Whether they go beyond any usual score or logarithm.
    pub fn is_large(&self) -> bool {
        self.highest > 100.0
    }

    /// Whether values that are not counts seem to be logarithms, and neither amounts nor shares.
    pub fn seems_logarithmic(&self) -> bool {
        /// A trillion, as a binary logarithm.
        const LARGEST: f64 = 40.0;
        matches!(self.kind, Kind::Floored | Kind::Other)
            && (self.lowest < 0.0 || self.highest > 1.0 && self.highest <= LARGEST)
    }
}

/// The logarithm under which most samples' `levels` lie on lattices, and the usual unit of those.
fn normalisation(levels: &[Levels], fewest_samples: usize) -> Option<(Logarithm, f64)> {
    const MOST: f64 = 0.7;
    let fit = |logarithm: Logarithm| {
        let spacings = levels.iter().filter_map(|own| own.spacing(logarithm, 1));
        let mut spacings = Vec::from_iter(spacings.filter(|own| own.steps > 1));
        spacings.sort_by(|a, b| a.misfit.total_cmp(&b.misfit));
        let misfit =
            spacings.get((MOST * spacings.len() as f64) as usize).filter(|_| spacings.len() >= fewest_samples)?.misfit;
        spacings.retain(|own| own.misfit < TOLERANCE);
        (misfit < TOLERANCE).then_some((misfit, logarithm, spacings))
    };
    let (_, logarithm, mut spacings) =
        Logarithm::USUAL.into_iter().filter_map(fit).min_by(|a, b| a.0.total_cmp(&b.0))?;
    spacings.sort_by(|a, b| a.unit.total_cmp(&b.unit));
    let unit = spacings[spacings.len() / 2].unit;
    let is_usual = |own: &&Spacing| (own.unit / unit - 1.0).abs() < 1e-6;
    // One grid for all samples is that of whole or rounded numbers.
    let is_one_grid = 3 * spacings.iter().filter(is_usual).count() > spacings.len();
    (logarithm != Logarithm::NONE || !is_one_grid).then_some((logarithm, unit))
}
