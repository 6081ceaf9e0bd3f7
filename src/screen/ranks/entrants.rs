//! The entrants of max-T among ranked features.
//!
//! Any fixed statistic gives a valid adjustment, so an x with missing values meets y's own functions,
//! scaled to the samples that it has. It then shares their product with all other features.

use super::embedding::{Feature, Ranks};
use super::pair::EmbeddedPair;
use crate::cache::Cache;
use crate::data::MISSING;
use crate::error::{Result, if_testable};
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::null::{LogPMap, NullModel, Permutations, Tilt};
use crate::numeric::vector::{F64x4, add_scaled};
use crate::random::derive;
use crate::screen::driver::{Area, Members};
use crate::screen::max_t::Family;
use crate::screen::permutations::{Entrant, SharedPermutations};
use std::sync::Arc;

const CACHE_MEGABYTES: usize = 32;

pub(super) struct Entrants<'a> {
    permutations: SharedPermutations<'a>,
    maps: Cache<u64, Arc<LogPMap>>,
}

impl<'a> Entrants<'a> {
    pub fn new(ranks: &Ranks<'a>, options: &Permutations) -> Self {
        let permutations = SharedPermutations::new(ranks.samples, ranks.strata, options, ranks.control);
        Self { permutations, maps: Cache::new(CACHE_MEGABYTES) }
    }

    /// What the permutations make of some `pairs` of one y, which has `size` in all.
    pub fn family(&self, ranks: &Ranks<'_>, pairs: Vec<Members<'_, Feature>>, size: u32) -> Result<Family> {
        let mut family = self.permutations.family(size, pairs.len());
        let y = &ranks.dense(&pairs[0][1].feature.atoms)[..];
        for slab in pairs.chunks(self.permutations.slab()) {
            let entrant = |pair| Ok(if_testable(self.entrant(ranks, pair, y))?.ok());
            let entrants = ranks.map(&Area::Listed(slab.to_vec()), entrant)?.into_iter().flatten().collect();
            self.permutations.add(&mut family, entrants, y)?;
        }
        Ok(family)
    }

    fn entrant(&self, ranks: &Ranks<'_>, members: Members<'_, Feature>, y: &[u32]) -> Result<Entrant> {
        let (pair, own_y) = (ranks.pair(members)?, &members[1].feature);
        if own_y.adjusted.is_some() {
            return self.adjusted_entrant(ranks, pair, y);
        }
        let atoms = ranks.dense(&ranks.shared(members).atoms[0]).into_owned();
        let gaps = Vec::from_iter(
            (0..y.len() as u32).filter(|&row| atoms[row as usize] == MISSING && y[row as usize] != MISSING),
        );
        let (mut model, mut scale) = (pair.model, 1.0);
        if !gaps.is_empty() {
            let (observed, freedom) = (model.comparison.freedom, own_y.support.freedom());
            let profiles = [model.profiles[0].clone(), ranks.pattern_of(own_y, Side::Y)?.profile.clone()];
            let [of_x, of_y] = profiles.each_ref().map(|profile| profile.basis.clone());
            scale = (of_y.moments[0] / self.spread(&of_y, y, &atoms) * observed as f64 / freedom as f64).sqrt();
            model = NullModel::new(Comparison::of_bases(ranks.measure, of_x, of_y, freedom)?, profiles);
        }
        let map = self.map(derive(pair.key, own_y.fingerprint), &model)?;
        Entrant::new(members[0].index, model.comparison, atoms, 0.0, map).observed(y, gaps, scale, ranks.control)
    }

    /// Its basis is 0 in its gaps, so y is permuted over all samples. Permutations spread y over more dimensions
    /// than it lies in, and know nothing of gaps or blocks, so the pair's own strength comes from its own null.
    fn adjusted_entrant(&self, ranks: &Ranks<'_>, pair: EmbeddedPair<'_>, atoms: &[u32]) -> Result<Entrant> {
        let (index, model, is_rough) = (pair.members[0].index, pair.model.clone(), pair.is_rough);
        let comparison =
            Comparison { x: pair.comparison.x.clone(), y: pair.comparison.y.clone(), ..model.comparison.clone() };
        let key = derive(pair.members[0].feature.fingerprint, pair.members[1].feature.fingerprint);
        let pair = ranks.refined(pair, true)?;
        let (cross, mut least) = pair.measure(ranks)?;
        if is_rough {
            let p = pair.model.saddlepoint()?.p_value(&cross, least, 0.0, &mut Tilt::default())?.p;
            least = model.saddlepoint()?.limit.value(-p.ln());
        }
        Ok(Entrant::new(index, comparison, atoms.to_vec(), least, self.map(key, &model)?))
    }

    fn map(&self, key: u64, model: &NullModel) -> Result<Arc<LogPMap>> {
        self.maps.get_or_make(key, || Ok((LogPMap::new(model)?.into(), size_of::<LogPMap>())))
    }

    /// The sum of squares of y's `basis` about its strata's means, over the samples that x has.
    fn spread(&self, basis: &Basis, y: &[u32], x: &[u32]) -> f64 {
        let of_stratum = |rows: &Vec<usize>| {
            let (mut sums, mut squares, mut count) = (vec![F64x4::ZERO; basis.rows().quads], 0.0, 0.0_f64);
            for row in rows.iter().filter(|&&row| x[row] != MISSING).map(|&row| basis.rows().get(y[row] as usize)) {
                add_scaled(F64x4::flat_mut(&mut sums), 1.0, F64x4::flat(row));
                (squares, count) = (squares + F64x4::dot(row, row), count + 1.0);
            }
            squares - F64x4::dot(&sums, &sums) / count.max(1.0)
        };
        // A basis can be blind to all that these samples differ in.
        self.permutations.rows_by_stratum.iter().map(of_stratum).sum::<f64>().max(1e-6 * basis.moments[0])
    }
}
