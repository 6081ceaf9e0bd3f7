//! Two adjusted variables as a permutation problem.

use super::adjusted::{Adjusted, Adjuster, basis_of};
use super::blocks::{block_size, split_strata, split_wide};
use super::regression::{DEPENDENT, Groups};
use crate::error::{Result, Untestable};
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::null::{NullModel, Profile};
use crate::numeric::factorial::ln_binomial;
use crate::numeric::vector::dot;
use crate::permutation_test::PermutationTest;
use std::sync::Arc;

/// With fewer samples in common, a pair is not tested.
const LEAST_SHARED: usize = 5;

impl Adjusted {
    /// The memory that it may come to hold.
    pub fn bytes(&self) -> usize {
        self.profile.bytes() + size_of::<f64>() * self.profile.ties.samples() * (1 + self.drift.len())
    }

    /// Whether its spread or shape still follows z. If one of two variables' does not, their rows are exchangeable.
    pub fn drifts(&self) -> bool {
        !self.drift.is_empty()
    }

    /// Whether the two bases as they are give only a first look at the pair.
    pub fn needs_refining(&self, other: &Self) -> bool {
        !self.gaps.is_empty() || !other.gaps.is_empty() || self.drifts() && other.drifts() || self.can_coincide(other)
    }

    /// Whether both are mostly one value, so that their test counts the samples where the other values meet.
    fn can_coincide(&self, other: &Self) -> bool {
        self.is_mostly_tied() && other.is_mostly_tied()
    }

    pub fn is_mostly_tied(&self) -> bool {
        const MOSTLY: f64 = 0.7;
        self.tied.is_some_and(|share| share > MOSTLY)
    }

    /// The samples that both have.
    pub fn shared_rows(&self, other: &Self) -> Vec<u32> {
        let mut is_shared = vec![true; self.profile.ties.samples()];
        self.gaps.iter().chain(&other.gaps).for_each(|&row| is_shared[row] = false);
        (0..is_shared.len() as u32).filter(|&row| is_shared[row as usize]).collect()
    }

    /// The partial rank correlation, or NaN if either has no order.
    pub fn correlation(&self, other: &Self) -> f64 {
        if self.ranks.is_empty() || other.ranks.is_empty() {
            return f64::NAN;
        }
        let squares = |own: &Self, gaps: &[usize]| {
            dot(&own.ranks, &own.ranks) - gaps.iter().map(|&row| own.ranks[row].powi(2)).sum::<f64>()
        };
        dot(&self.ranks, &other.ranks) / (squares(self, &other.gaps) * squares(other, &self.gaps)).sqrt()
    }
}

impl Adjuster<'_> {
    /// The null of two bases as they are.
    pub fn model(&self, [x, y]: [&Adjusted; 2]) -> Result<NullModel> {
        // A product of two projections has no larger trace than either, so this never understates the variance.
        self.model_of([x.profile.clone(), y.profile.clone()], x.freedom.max(y.freedom))
    }

    fn model_of(&self, profiles: [Arc<Profile>; 2], freedom: usize) -> Result<NullModel> {
        let ([x, y], ties) = (profiles.each_ref().map(|own| own.basis.clone()), &profiles[0].ties);
        let comparison = Comparison::of_bases(self.measure, x, y, ties.samples() - ties.blocks().len())?;
        NullModel::new(comparison, profiles).projected(self.measure, freedom)
    }

    /// The pair on the samples that both have and, `for_a_test`, in blocks along any drift that they both have.
    pub fn problem(&self, pair: [&Adjusted; 2], for_a_test: bool) -> Result<PermutationTest> {
        let [x, y] = pair;
        let mut rows = x.shared_rows(y);
        if !x.needs_refining(y) {
            let model = self.model(pair)?;
            let comparison = model.comparison_of([x.basis.clone(), y.basis.clone()]);
            return Ok(PermutationTest { comparison, model, atoms: (rows.clone(), rows) });
        }
        if rows.len() < LEAST_SHARED {
            return Err(Untestable::TooFewSamples.into());
        }
        let mut groups = Groups::single(rows.len());
        if for_a_test && x.drifts() && y.drifts() {
            let on_rows = |drift: &Vec<f64>| Vec::from_iter(rows.iter().map(|&row| drift[row as usize]));
            let mut drift = Vec::from_iter(x.drift.iter().chain(&y.drift).map(on_rows));
            // An order that does not depend on which variable is x, nor on the order of the samples.
            drift.sort_by_cached_key(|own| own.iter().fold(0_u64, |sum, value| sum.wrapping_add(value.to_bits())));
            let members = split_wide(&split_strata(&groups, &drift, block_size(rows.len())), &drift).members();
            rows = members.concat().into_iter().map(|place| rows[place]).collect();
            groups =
                Groups::new(members.iter().zip(0..).flat_map(|(own, block)| own.iter().map(move |_| block)).collect());
        }
        let regroup = |own: &Adjusted| -> Result<Arc<Basis>> {
            let (columns, kept) = groups.orthonormalise(own.basis.at(&rows), DEPENDENT);
            Ok(basis_of(columns.as_ref(), &kept, &own.basis.scales)?.into())
        };
        let bases = [regroup(x)?, regroup(y)?];
        let profile = |side: usize| self.profile(&bases[side], &groups.sizes, pair[side].tied, pair[side].side);
        let left = |own: &Adjusted| own.freedom as f64 / (own.profile.ties.samples() - own.gaps.len() - 1) as f64;
        let freedom = (groups.freedom() as f64 * left(x).max(left(y))).round() as usize;
        let (profiles, atoms) = ([profile(0)?, profile(1)?], Vec::from_iter(0..rows.len() as u32));
        let (model, bases) = if for_a_test && x.can_coincide(y) {
            // A coincidence keeps its size when both bases are projected, but loses the leverage once they are
            // permuted. So it must lose that here too, and no pair is rarer than all its events meeting.
            let share = ((1.0 - x.leverage) * (1.0 - y.leverage)).sqrt();
            let model = self.model_of(profiles, groups.freedom())?.no_rarer_than(all_meet(pair, rows.len()));
            (model, [bases[0].times(&vec![share; bases[0].rank()]).into(), bases[1].clone()])
        } else {
            (self.model_of(profiles, freedom)?, bases)
        };
        Ok(PermutationTest { comparison: model.comparison_of(bases), model, atoms: (atoms.clone(), atoms) })
    }
}

/// The chance that the samples outside one variable's largest tie all lie outside the other's.
fn all_meet(pair: [&Adjusted; 2], samples: usize) -> f64 {
    let [x, y] = pair.map(|own| ((1.0 - own.tied.unwrap_or(0.0)) * samples as f64).round() as u64);
    (ln_binomial(x.max(y), x.min(y)) - ln_binomial(samples as u64, x.min(y))).exp()
}
