//! The sweep for max-T, in which permutations of y are more columns.
//!
//! All of a y's pairs see the same permutations, which keeps the dependence between features.
//! They are compared on the scale of p-values (min-P), or sparse genes would set the threshold for all.

use super::embedding::{Feature, Ranks};
use super::pair::EmbeddedPair;
use crate::cache::Cache;
use crate::control::chunks;
use crate::data::MISSING;
use crate::error::{Result, if_testable};
use crate::measure::tile::{LANES, Packed, ROWS, Tile};
use crate::null::{LogPMap, Permutations};
use crate::random::{Stream, derive};
use crate::screen::driver::{Area, Members};
use crate::screen::max_t::{Family, Interval};
use std::ops::Range;
use std::sync::Arc;

const CACHE_MEGABYTES: usize = 32;
/// A slab of pairs has about this many samples in all, so that its packed bases stay small.
const SLAB_VALUES: usize = 1 << 18;

pub(super) struct SharedPermutations {
    count: usize,
    seed: u64,
    rows_by_stratum: Vec<Vec<usize>>,
    maps: Cache<u64, Arc<LogPMap>>,
}

/// A pair, ready to be permuted.
struct Entrant<'a> {
    pair: EmbeddedPair<'a>,
    map: Arc<LogPMap>,
    /// Its strength as it is.
    strength: f32,
}

/// Pairs that are permuted together.
enum Bundle<'a> {
    /// Of one class, with no missing values.
    Tiles(&'a [Entrant<'a>], Vec<Packed<ROWS>>),
    /// A pair with missing values, which permutes y in its own way, or with bases too wide for a tile.
    /// With the observed atoms of x, and all those of y.
    Apart(&'a Entrant<'a>, [Vec<u32>; 2]),
}

impl SharedPermutations {
    pub fn new(ranks: &Ranks<'_>, options: &Permutations) -> Self {
        Self {
            count: options.count,
            seed: derive(options.seed, u64::MAX),
            rows_by_stratum: ranks.strata.members(ranks.samples),
            maps: Cache::new(CACHE_MEGABYTES),
        }
    }

    /// What the permutations make of some `pairs` of one y, which has `size` in all.
    pub fn family(&self, ranks: &Ranks<'_>, pairs: Vec<Members<'_, Feature>>, size: u32) -> Result<Family> {
        let (permutations, seen) = (self.count as u32, pairs.len() as u32);
        let mut family = Family { permutations, size, seen, members: Vec::new(), covered: Vec::new() };
        for slab in pairs.chunks((SLAB_VALUES / ranks.samples.max(1)).max(16 * ROWS)) {
            let entrants =
                ranks.map(&Area::Listed(slab.to_vec()), |pair| Ok(if_testable(self.entrant(ranks, pair))?.ok()))?;
            let mut entrants: Vec<Entrant<'_>> = entrants.into_iter().flatten().collect();
            entrants.sort_by(|a, b| a.tile_class().cmp(&b.tile_class()));
            let alike = entrants.chunk_by(|a, b| a.tile_class().is_some() && a.tile_class() == b.tile_class());
            let bundles = ranks.control.map(alike, |entrants| Bundle::new(ranks, entrants))?;
            let mut weakest_first: Vec<(usize, f32)> = entrants.iter().map(|own| own.strength).enumerate().collect();
            weakest_first.sort_by(|a, b| a.1.total_cmp(&b.1));
            let batches = chunks(0..if entrants.is_empty() { 0 } else { self.count }, LANES);
            let covered = ranks.control.map(batches, |batch| {
                let scores = self.scores(ranks, &bundles, &ranks.dense(&slab[0][1].feature.atoms), batch.clone())?;
                Ok(cover(weakest_first.iter().map(|&(place, strength)| (strength, &scores[place])), batch))
            })?;
            family.covered.extend(covered.into_iter().flatten());
            family.members.extend(entrants.iter().map(|own| (own.pair.members[0].index, own.strength)));
        }
        Ok(family)
    }

    fn entrant<'a>(&self, ranks: &Ranks<'_>, members: Members<'a, Feature>) -> Result<Entrant<'a>> {
        let pair = ranks.pair(members)?;
        let map = self.maps.get_or_make(pair.key, || Ok((LogPMap::new(&pair.model)?.into(), size_of::<LogPMap>())))?;
        let strength = map.at(pair.value(ranks)? - pair.model.comparison.reduction.tolerance);
        Ok(Entrant { pair, map, strength })
    }

    /// For each row, the row whose y it takes.
    fn permutation(&self, number: usize, samples: usize) -> Vec<u32> {
        let (mut stream, mut sources) = (Stream::new(self.seed, number as u64), Vec::from_iter(0..samples as u32));
        for rows in &self.rows_by_stratum {
            stream.shuffle(rows.len() - 1, rows.len(), |a, b| sources.swap(rows[a], rows[b]));
        }
        sources
    }

    /// Upper bounds on each member's strength under each permutation of the batch.
    fn scores(
        &self,
        ranks: &Ranks<'_>,
        bundles: &[Bundle<'_>],
        y: &[u32],
        batch: Range<usize>,
    ) -> Result<Vec<[f32; LANES]>> {
        let permutations: Vec<_> = batch.map(|number| self.permutation(number, ranks.samples)).collect();
        let (mut all, mut lanes) = (Vec::new(), None);
        for bundle in bundles {
            match bundle {
                Bundle::Apart(Entrant { pair, map, .. }, [x, y]) => {
                    let mut scores = [f32::MIN; LANES];
                    for (score, sources) in scores.iter_mut().zip(&permutations) {
                        *score = map.at(pair.model.comparison.value((x, &permuted(y, sources)), ranks.control)?);
                    }
                    all.push(scores);
                }
                Bundle::Tiles(entrants, packed) => {
                    let comparison = &entrants[0].pair.model.comparison;
                    let permuted = permutations.iter().map(|sources| (&*comparison.y, permuted(y, sources)));
                    let lanes = match &mut lanes {
                        Some(lanes) => lanes,
                        none => none.insert(Packed::new(comparison.y.rank(), y.len(), permuted)?),
                    };
                    let (mut tile, start) = (Tile::new(&comparison.reduction, ranks.samples), all.len());
                    all.resize(start + entrants.len(), [f32::MIN; LANES]);
                    for ((scores, entrants), rows) in
                        all[start..].chunks_mut(ROWS).zip(entrants.chunks(ROWS)).zip(packed)
                    {
                        ranks.control.check()?;
                        tile.compute(rows, lanes);
                        let wanted = std::array::from_fn(|row| if row < scores.len() { u32::MAX } else { 0 });
                        tile.each_reaching(wanted, &[0.0], |row, lane, (_, high)| {
                            scores[row][lane] = entrants[row].map.at(high)
                        });
                    }
                }
            }
        }
        Ok(all)
    }
}

impl Entrant<'_> {
    /// Pairs with the same one share tiles.
    fn tile_class(&self) -> Option<(usize, &[usize])> {
        let comparison = &self.pair.model.comparison;
        let fits =
            self.pair.members.iter().all(|member| member.feature.is_complete) && Tile::fits(&comparison.reduction);
        fits.then(|| (comparison.x.rank(), &comparison.x.scales[..]))
    }
}

impl<'a> Bundle<'a> {
    fn new(ranks: &Ranks<'_>, entrants: &'a [Entrant<'a>]) -> Result<Self> {
        let Some((rank, _)) = entrants[0].tile_class() else {
            let shared = ranks.shared(entrants[0].pair.members);
            let y = ranks.dense(&shared.atoms[1]).to_vec();
            return Ok(Self::Apart(&entrants[0], [ranks.dense(&shared.observed_atoms()[0]).to_vec(), y]));
        };
        let pack = |entrants: &'a [Entrant<'a>]| {
            let variables = entrants
                .iter()
                .map(|own| (&*own.pair.model.comparison.x, ranks.dense(&own.pair.members[0].feature.atoms)));
            Packed::new(rank, ranks.samples, variables)
        };
        Ok(Self::Tiles(entrants, ranks.control.map(entrants.chunks(ROWS), pack)?))
    }
}

/// The strengths that each permutation of the `batch` covers, from the members' own, in increasing order, and their scores.
fn cover<'a>(members: impl Iterator<Item = (f32, &'a [f32; LANES])>, batch: Range<usize>) -> Vec<Interval> {
    let (mut lows, mut highs, mut covered) = ([0.0; LANES], [f32::MIN; LANES], Vec::new());
    let mut close = |lane: usize, low: f32, high: f32| {
        if low <= high && lane < batch.len() {
            covered.push(Interval { permutation: (batch.start + lane) as u32, low, high });
        }
    };
    for (strength, scores) in members {
        if highs.iter().fold(false, |any, &high| any | (high < strength)) {
            for lane in (0..LANES).filter(|&lane| highs[lane] < strength && scores[lane] >= strength) {
                close(lane, lows[lane], highs[lane]);
                lows[lane] = strength;
            }
        }
        for (high, &score) in highs.iter_mut().zip(scores) {
            *high = if score >= strength && score > *high { score } else { *high };
        }
    }
    (0..LANES).for_each(|lane| close(lane, lows[lane], highs[lane]));
    covered
}

/// The observed `atoms`, permuted among themselves by following each cycle past the missing rows.
/// Shuffling over all rows would be invalid where missingness follows the phenotype.
fn permuted(atoms: &[u32], sources: &[u32]) -> Vec<u32> {
    let mut taken = Vec::with_capacity(atoms.len());
    for (_, mut source) in atoms.iter().zip(sources).filter(|(own, _)| **own != MISSING) {
        while atoms[*source as usize] == MISSING {
            source = &sources[*source as usize];
        }
        taken.push(atoms[*source as usize]);
    }
    taken
}
