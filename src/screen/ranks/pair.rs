//! Measuring one pair.

use super::adjusted::adjusted;
use super::embedding::{Feature, Pattern, Ranks};
use crate::data::{Atoms, MISSING, SparseAtoms};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Rows;
use crate::measure::comparison::Comparison;
use crate::null::{ModelClass, NullModel};
use crate::numeric::vector::{F64x4, vectorized};
use crate::permutation_test::PermutationTest;
use crate::screen::driver::{Members, indices};
use crate::screen::row::Hit;
use std::borrow::Cow;
use std::sync::Arc;

/// A testable pair, on the samples that both members have.
pub(super) struct EmbeddedPair<'a> {
    pub members: Members<'a, Feature>,
    pub comparison: Comparison,
    pub model: NullModel,
    /// Whether this is only a first look at two adjusted features, which is still to be [refined](Ranks::refined).
    pub is_rough: bool,
    /// Names its null.
    pub key: u64,
    patterns: [Arc<Pattern>; 2],
    atoms: [Cow<'a, Atoms>; 2],
}

impl Ranks<'_> {
    pub(super) fn pair<'f>(&self, members: Members<'f, Feature>) -> Result<EmbeddedPair<'f>> {
        if let (Some(adjuster), [Some(x), Some(y)]) = (&self.adjuster, members.map(|own| &own.feature.adjusted)) {
            let atoms = members.map(|member| Cow::Borrowed(&member.feature.atoms));
            return self.join(members, [x.1.clone(), y.1.clone()], atoms, |patterns| {
                let pair = if Arc::ptr_eq(&patterns[0], &x.1) { [&x.0, &y.0] } else { [&y.0, &x.0] };
                self.class_of(patterns, self.samples - 1, || adjuster.model(pair))
            });
        }
        let shared = self.shared(members);
        let pattern =
            |side: Side| self.pattern(&shared.supports[side as usize], shared.fingerprints[side as usize], side);
        let patterns = [pattern(Side::X)?, pattern(Side::Y)?];
        self.join(members, patterns, shared.observed_atoms(), |patterns| {
            let [x, y] = patterns.each_ref().map(|pattern| &pattern.profile);
            let freedom = x.ties.samples() - x.ties.blocks().len();
            self.class_of(patterns, freedom, || {
                let comparison = Comparison::of_bases(self.measure, x.basis.clone(), y.basis.clone(), freedom)?;
                Ok(NullModel::new(comparison, [x.clone(), y.clone()]))
            })
        })
    }

    fn class_of(
        &self,
        [x, y]: &[Arc<Pattern>; 2],
        freedom: usize,
        model: impl FnOnce() -> Result<NullModel>,
    ) -> Result<ModelClass> {
        const USUAL_BYTES: usize = 1 << 12;
        self.classes.get_or_make((x.class, y.class, freedom), || Ok((model()?.class(), USUAL_BYTES)))
    }

    /// A rough pair on the samples that it has, `for_a_test` or for its coefficient.
    pub(super) fn refined<'f>(&self, pair: EmbeddedPair<'f>, for_a_test: bool) -> Result<EmbeddedPair<'f>> {
        let (Some(adjuster), Some(both), true) = (&self.adjuster, adjusted(pair.members), pair.is_rough) else {
            return Ok(pair);
        };
        let PermutationTest { comparison, model, atoms } = adjuster.problem(both, for_a_test)?;
        let atoms = [atoms.0, atoms.1].map(|atoms| Cow::Owned(Atoms::Dense(atoms)));
        Ok(EmbeddedPair { comparison, model, is_rough: false, atoms, ..pair })
    }

    /// Another pair of the class of `first`, with no missing values.
    pub(super) fn pair_like<'f>(
        &self,
        first: &EmbeddedPair<'_>,
        members: Members<'f, Feature>,
        patterns: [Arc<Pattern>; 2],
    ) -> Result<EmbeddedPair<'f>> {
        self.join(members, patterns, members.map(|member| Cow::Borrowed(&member.feature.atoms)), |_| {
            Ok(first.model.class())
        })
    }

    fn join<'f>(
        &self,
        mut members: Members<'f, Feature>,
        mut patterns: [Arc<Pattern>; 2],
        mut atoms: [Cow<'f, Atoms>; 2],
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
        let comparison = model.comparison_of(patterns.each_ref().map(|pattern| pattern.basis.clone()));
        let is_rough = adjusted(members).is_some_and(|[x, y]| x.needs_refining(y));
        let key = self.null_key(if is_rough { self.fingerprints_of(members) } else { [x.1, y.1] });
        Ok(EmbeddedPair { members, comparison, model, is_rough, key, patterns, atoms })
    }
}

impl EmbeddedPair<'_> {
    /// The most by which refining it may multiply −ln p.
    pub fn slack(&self) -> f64 {
        if self.is_rough { 1.5 } else { 1.0 }
    }

    /// The side with the fewest non-zero samples, if that is how it is held and the other's basis is narrow.
    fn sparser(&self) -> Option<(usize, &SparseAtoms)> {
        const NARROW: usize = 64;
        let sparse = |side: usize| match &*self.atoms[side] {
            Atoms::Sparse(atoms) if self.patterns[1 - side].basis.rank() <= NARROW => Some((side, atoms)),
            _ => None,
        };
        (0..2).filter_map(sparse).min_by_key(|(_, atoms)| atoms.rows.len())
    }

    /// For a marker, the products of some centred functions of x with one of its group. Both have a row for each atom.
    fn in_group(&self, of_x: &[f64], of_y: &[f64]) -> Option<Vec<f64>> {
        let [x, y] = self.members;
        let mut sums = x.feature.marker.as_ref()?.sums(y.index as usize, of_x)?;
        // The group's function differs from its indicator by a factor, and by a constant in each stratum.
        let (first, width) =
            (y.feature.support.strata().find(|atoms| atoms.len() == 2)?.start, of_y.len() / y.feature.support.atoms());
        let factor = y.feature.direction * (of_y[(first + 1) * width] - of_y[first * width]);
        sums.iter_mut().for_each(|sum| *sum *= factor);
        Some(sums)
    }

    /// A sparse side takes the other's basis summed within its atoms. Its zeros get what the rest leave.
    pub fn cross(&self, ranks: &Ranks<'_>) -> Result<Vec<F64x4>> {
        let comparison = &self.comparison;
        if let Some(sums) =
            self.in_group(F64x4::flat(comparison.x.rows().table), F64x4::flat(comparison.y.rows().table))
        {
            return Ok(sums[..comparison.x.rank()].iter().map(|&sum| F64x4([sum, 0.0, 0.0, 0.0])).collect());
        }
        let Some((side, own)) = self.sparser() else {
            return comparison.cross((&ranks.dense(&self.atoms[0]), &ranks.dense(&self.atoms[1])), ranks.control);
        };
        let (support, other) = (&self.members[side].feature.support, &self.patterns[1 - side]);
        let (rows, partners) = (other.basis.rows(), self.atoms[1 - side].at(&own.rows, ranks.strata));
        let (quads, mut sums) = (rows.quads, vec![F64x4::ZERO; support.atoms() * rows.quads]);
        vectorized(
            #[inline(always)]
            || {
                for (&atom, &partner) in own.atoms.iter().zip(&partners) {
                    for (sum, &value) in
                        sums[atom as usize * quads..][..quads].iter_mut().zip(rows.get(partner as usize))
                    {
                        *sum = sum.plus(value);
                    }
                }
                for ((atoms, &zero), totals) in support.strata().zip(&own.zeros).zip(other.totals.chunks(quads)) {
                    for (quad, &total) in totals.iter().enumerate().filter(|_| zero != MISSING) {
                        let rest = atoms.clone().fold(total, |rest, atom| rest.minus(sums[atom * quads + quad]));
                        sums[zero as usize * quads + quad] = rest;
                    }
                }
            },
        );
        let mut sides = [self.patterns[side].basis.rows(), Rows { table: &sums, quads }];
        sides.rotate_left(side);
        let (shape, atoms) = (&comparison.reduction.shape, Vec::from_iter(0..support.atoms() as u32));
        let mut cross = shape.zeros();
        shape.accumulate(sides[0], &atoms, sides[1], &atoms, &mut cross);
        Ok(cross)
    }

    /// The rank correlation, or NaN if either has no order.
    fn spearman(&self, ranks: &Ranks<'_>) -> f64 {
        if let Some([x, y]) = adjusted(self.members) {
            return x.correlation(y).clamp(-1.0, 1.0);
        }
        let of = self.patterns.each_ref().map(|pattern| &pattern.ranks);
        let correlation: f64 = match self.sparser() {
            _ if of.iter().any(|ranks| ranks.is_empty()) => f64::NAN,
            _ if let Some(sums) = self.in_group(of[0], of[1]) => sums[0],
            // The other's ranks are centred, so each stratum's zeros can be taken to have the rank 0.
            Some((side, own)) => {
                let zero =
                    |row: u32| of[side].get(own.zeros[ranks.strata.of_row(row as usize)] as usize).unwrap_or(&0.0);
                let samples = own.rows.iter().zip(&own.atoms).zip(self.atoms[1 - side].at(&own.rows, ranks.strata));
                samples
                    .map(|((&row, &atom), other)| (of[side][atom as usize] - zero(row)) * of[1 - side][other as usize])
                    .sum()
            }
            None => {
                let [x, y] = self.atoms.each_ref().map(|atoms| ranks.dense(atoms));
                x.iter().zip(y.iter()).map(|(&x, &y)| of[0][x as usize] * of[1][y as usize]).sum()
            }
        };
        correlation.clamp(-1.0, 1.0)
    }

    /// The cross-product, and its value in the null's terms.
    pub fn measure(&self, ranks: &Ranks<'_>) -> Result<(Vec<F64x4>, f64)> {
        let cross = self.cross(ranks)?;
        let value = self.model.to_null_scale(self.comparison.value_of(&cross));
        Ok((cross, value))
    }

    /// Its row, still without a p-value.
    pub fn row(&self, ranks: &Ranks<'_>, cross: &[F64x4]) -> Hit {
        let (comparison, samples) = (&self.comparison, self.model.margins().x.samples());
        let observed = comparison.observe(cross);
        let mut hit =
            Hit::new(indices(self.members), samples, ranks.measure, observed, comparison.score(observed.value));
        let [x, y] = self.members.map(|member| &member.feature);
        (hit.r_squared, hit.spearman) = (x.r_squared, x.direction * y.direction * self.spearman(ranks));
        hit.contrast = x.marker.as_ref().map(|marker| marker.contrasts[hit.y as usize]);
        if ranks.is_unordered && hit.x > hit.y {
            (hit.x, hit.y, hit.resolution) = (hit.y, hit.x, hit.resolution.map(|(x, y)| (y, x)));
        }
        hit
    }
}
