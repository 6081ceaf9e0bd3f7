//! Sorting pairs into jobs, and measuring one pair.

use super::embedding::{Feature, Pattern, Ranks};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::comparison::Comparison;
use crate::null::{ModelClass, NullModel};
use crate::numeric::vector::F64x4;
use crate::screen::driver::{Area, Member, Members, indices};
use crate::screen::row::Hit;
use std::borrow::Cow;
use std::sync::Arc;

/// Pairs that are worked on together.
pub(super) struct Jobs<'a> {
    /// Each side of these has one pattern, or one class of them, and no missing values. The largest come first.
    pub rectangles: Vec<Area<'a, Feature>>,
    pub others: Vec<Members<'a, Feature>>,
}

impl<'a> Jobs<'a> {
    /// With rectangles of at least `fewest` pairs. A feature that `stands_apart` is not mixed with its class.
    pub fn of(area: &Area<'a, Feature>, fewest: u64, stands_apart: impl Fn(&Feature) -> bool) -> Self {
        /// Pairs come in squares of this many groups a side, whose patterns stay in the cache.
        const GROUPS_AT_ONCE: usize = 32;
        let &Area::Rectangle { sides, is_triangle } = area else {
            return Self { rectangles: Vec::new(), others: area.pairs().collect() };
        };
        let is_alike = |Member { feature: a, .. }: &Member<Feature>, Member { feature: b, .. }: &Member<Feature>| {
            a.fingerprint == b.fingerprint || a.class == b.class && !stands_apart(a) && !stands_apart(b)
        };
        let [x, y] = sides.map(|side| Vec::from_iter(side.chunk_by(is_alike).enumerate()));
        let squares = x.chunks(GROUPS_AT_ONCE).flat_map(|x| y.chunks(GROUPS_AT_ONCE).map(move |y| (x, y)));
        let mut jobs = Self { rectangles: Vec::new(), others: Vec::new() };
        for (&(i, x), &(j, y)) in squares.flat_map(|(x, y)| x.iter().flat_map(move |x| y.iter().map(move |y| (x, y)))) {
            let job = Area::Rectangle { sides: [x, y], is_triangle: is_triangle && i == j };
            if is_triangle && j < i {
                continue;
            }
            if job.len() >= fewest && x[0].feature.is_complete && y[0].feature.is_complete {
                jobs.rectangles.push(job);
            } else {
                jobs.others.extend(job.pairs());
            }
        }
        jobs.rectangles.sort_by_key(|job| std::cmp::Reverse(job.len()));
        jobs
    }
}

/// A testable pair, on the samples that both members have.
pub(super) struct EmbeddedPair<'a> {
    pub members: Members<'a, Feature>,
    pub model: NullModel,
    /// Names its null.
    pub key: u64,
    patterns: [Arc<Pattern>; 2],
    atoms: [Cow<'a, [u32]>; 2],
}

impl Ranks<'_> {
    pub(super) fn pair<'f>(&self, members: Members<'f, Feature>) -> Result<EmbeddedPair<'f>> {
        let shared = self.shared(members);
        let pattern =
            |side: Side| self.pattern(&shared.supports[side as usize], shared.fingerprints[side as usize], side);
        let patterns = [pattern(Side::X)?, pattern(Side::Y)?];
        self.join(members, patterns, shared.observed_atoms(), |[x, y]| {
            let freedom = x.profile.ties.samples() - x.profile.ties.blocks().len();
            self.classes.get_or_make((x.class, y.class, freedom), || {
                const USUAL_BYTES: usize = 1 << 12;
                let [x, y] = [&x.profile, &y.profile];
                let comparison = Comparison::of_bases(self.measure, x.basis.clone(), y.basis.clone(), freedom)?;
                Ok((NullModel::new(comparison, [x.clone(), y.clone()]).class(), USUAL_BYTES))
            })
        })
    }

    /// Another pair of the class of `first`, with no missing values.
    pub(super) fn pair_like<'f>(
        &self,
        first: &EmbeddedPair<'_>,
        members: Members<'f, Feature>,
        patterns: [Arc<Pattern>; 2],
    ) -> Result<EmbeddedPair<'f>> {
        self.join(members, patterns, members.map(|member| member.feature.atoms[..].into()), |_| Ok(first.model.class()))
    }

    fn join<'f>(
        &self,
        mut members: Members<'f, Feature>,
        mut patterns: [Arc<Pattern>; 2],
        mut atoms: [Cow<'f, [u32]>; 2],
        class: impl FnOnce(&[Arc<Pattern>; 2]) -> Result<ModelClass>,
    ) -> Result<EmbeddedPair<'f>> {
        // One order for each pair, so that no bit of its row depends on how the features were sorted.
        let [x, y] = [0, 1].map(|side| (patterns[side].class, patterns[side].fingerprint, members[side].index));
        if self.is_unordered && x > y {
            members.reverse();
            patterns.reverse();
            atoms.reverse();
        }
        let model = class(&patterns)?.of(patterns.each_ref().map(|pattern| pattern.profile.clone()));
        Ok(EmbeddedPair { members, model, key: self.null_key([x.1, y.1]), patterns, atoms })
    }
}

impl EmbeddedPair<'_> {
    pub fn cross(&self, ranks: &Ranks<'_>) -> Result<Vec<F64x4>> {
        self.model.comparison.cross((&self.atoms[0], &self.atoms[1]), ranks.control)
    }

    /// The reduction's value alone.
    pub fn value(&self, ranks: &Ranks<'_>) -> Result<f64> {
        Ok(self.model.comparison.value_of(&self.cross(ranks)?))
    }

    /// Its row, still without a p-value.
    pub fn row(&self, ranks: &Ranks<'_>, cross: &[F64x4]) -> Hit {
        let (comparison, [x, y]) = (&self.model.comparison, &self.atoms);
        let observed = comparison.observe(cross);
        let mut hit =
            Hit::new(indices(self.members), x.len(), ranks.measure, observed, comparison.score(observed.value));
        hit.r_squared = self.members[0].feature.r_squared;
        let [of_x, of_y] = self.patterns.each_ref().map(|pattern| &pattern.ranks);
        if !of_x.is_empty() && !of_y.is_empty() {
            let products = x.iter().zip(y.iter()).map(|(&x, &y)| of_x[x as usize] * of_y[y as usize]);
            hit.spearman = products.sum::<f64>().clamp(-1.0, 1.0);
        }
        if ranks.is_unordered && hit.x > hit.y {
            (hit.x, hit.y, hit.resolution) = (hit.y, hit.x, hit.resolution.map(|(x, y)| (y, x)));
        }
        hit
    }
}
