//! The sweep for max-T, in which permutations of y are more columns.
//!
//! All of a y's pairs see the same permutations, which keeps the dependence between features.
//! They are compared on the scale of p-values (min-P), or sparse genes would set the threshold for all.

use super::job::{Feature, Job, Ranks};
use crate::cache::Cache;
use crate::control::chunks;
use crate::data::MISSING;
use crate::error::{Result, if_testable};
use crate::measure::tile::{LANES, Packed, ROWS, Tile};
use crate::null::{Effort, LogPMap, Permutations};
use crate::random::{Stream, derive};
use crate::screen::driver::{Area, Members};
use crate::screen::max_t::{Family, Interval};
use crate::screen::p_values::Nulls;
use std::ops::Range;
use std::sync::Arc;

/// The maps reach this p-value over the size of a family.
const DEPTH: f64 = 0.01;
const CACHE_MEGABYTES: usize = 32;
/// A slab of pairs has about this many samples in all, so that its packed bases stay small.
const SLAB_VALUES: usize = 1 << 18;

pub(super) struct SharedPermutations {
    count: usize,
    seed: u64,
    rows_by_stratum: Vec<Vec<usize>>,
    effort: Effort,
    maps: Cache<u64, Arc<LogPMap>>,
}

/// A job's pairs, ready to be permuted.
struct Bundle<'a> {
    job: Job<'a>,
    map: Arc<LogPMap>,
    /// Each pair's x, and its strength as it is.
    members: Vec<(u32, f32)>,
    form: Form,
}

enum Form {
    Tiles(Vec<Packed<ROWS>>),
    /// Pairs with missing values, each of which permutes y in its own way, or with bases too wide for
    /// a tile: the observed atoms of x, and all those of y.
    Apart(Vec<[Vec<u32>; 2]>),
}

impl SharedPermutations {
    pub fn new(ranks: &Ranks<'_>, options: &Permutations, largest_family: f64) -> Self {
        Self {
            count: options.count,
            seed: derive(options.seed, u64::MAX),
            rows_by_stratum: ranks.strata.members(ranks.samples),
            effort: Effort::rough(DEPTH / largest_family.max(1.0)),
            maps: Cache::new(CACHE_MEGABYTES),
        }
    }

    /// What the permutations make of some `pairs` of one y, which has `size` in all.
    pub fn family(
        &self,
        ranks: &Ranks<'_>,
        nulls: &Nulls<'_>,
        pairs: Vec<Members<'_, Feature>>,
        size: u32,
    ) -> Result<Family> {
        let (permutations, seen) = (self.count as u32, pairs.len() as u32);
        let mut family = Family { permutations, size, seen, members: Vec::new(), covered: Vec::new() };
        for slab in pairs.chunks((SLAB_VALUES / ranks.samples.max(1)).max(16 * ROWS)) {
            let jobs = ranks.jobs(&Area::Listed(slab.to_vec()))?;
            let bundles = ranks.control.map(&jobs, |area| Ok(if_testable(self.bundle(ranks, nulls, area))?.ok()))?;
            let bundles: Vec<Bundle<'_>> = bundles.into_iter().flatten().collect();
            let members: Vec<(u32, f32)> = bundles.iter().flat_map(|bundle| bundle.members.clone()).collect();
            let mut weakest_first: Vec<(usize, f32)> = members.iter().map(|member| member.1).enumerate().collect();
            weakest_first.sort_by(|a, b| a.1.total_cmp(&b.1));
            let batches = chunks(0..if members.is_empty() { 0 } else { self.count }, LANES);
            let covered = ranks.control.map(batches, |batch| {
                let scores = self.scores(ranks, &bundles, &slab[0][1].feature.atoms, batch.clone())?;
                Ok(cover(weakest_first.iter().map(|&(place, strength)| (strength, &scores[place])), batch))
            })?;
            family.covered.extend(covered.into_iter().flatten());
            family.members.extend(members);
        }
        Ok(family)
    }

    fn bundle<'a>(&self, ranks: &'a Ranks<'a>, nulls: &Nulls<'_>, area: &Area<'a, Feature>) -> Result<Bundle<'a>> {
        let pairs: Vec<_> = area.pairs().collect();
        let job = ranks.job(pairs[0])?;
        let map = self.maps.get_or_make(job.key, || {
            let null = nulls.build(&job.comparison, job.margins(), self.effort)?;
            Ok((LogPMap::new(null, ranks.control)?.into(), size_of::<LogPMap>()))
        })?;
        let tolerance = job.comparison.reduction.tolerance;
        let members = ranks.map(area, |pair| Ok((pair[0].index, map.at(job.value(pair)? - tolerance))))?;
        let form = if job.is_complete() && Tile::fits(&job.comparison.reduction) {
            let pack = |pairs: &[Members<'_, Feature>]| {
                Packed::new(&job.comparison.x, ranks.samples, pairs.iter().map(|pair| &pair[0].feature.atoms))
            };
            Form::Tiles(ranks.control.map(pairs.chunks(ROWS), pack)?)
        } else {
            Form::Apart(ranks.map(area, |pair| {
                let shared = ranks.shared(pair);
                let y = shared.atoms[1].to_vec();
                Ok([shared.observed_atoms()[0].to_vec(), y])
            })?)
        };
        Ok(Bundle { job, map, members, form })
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
        for Bundle { job: Job { comparison, .. }, map, members, form } in bundles {
            let start = all.len();
            all.resize(start + members.len(), [f32::MIN; LANES]);
            match form {
                Form::Apart(pairs) => {
                    for (scores, [x, y]) in all[start..].iter_mut().zip(pairs) {
                        for (score, sources) in scores.iter_mut().zip(&permutations) {
                            *score = map.at(comparison.value((x, &permuted(y, sources)), ranks.control)?);
                        }
                    }
                }
                Form::Tiles(packed) => {
                    let lanes = match &mut lanes {
                        Some(lanes) => lanes,
                        none => none.insert(Packed::new(
                            &comparison.y,
                            y.len(),
                            permutations.iter().map(|sources| permuted(y, sources)),
                        )?),
                    };
                    let mut tile = Tile::new(&comparison.reduction, ranks.samples);
                    for (scores, rows) in all[start..].chunks_mut(ROWS).zip(packed) {
                        ranks.control.check()?;
                        tile.compute(rows, lanes);
                        let wanted = std::array::from_fn(|row| if row < scores.len() { u32::MAX } else { 0 });
                        tile.each_reaching(wanted, &[0.0], |row, lane, (_, high)| scores[row][lane] = map.at(high));
                    }
                }
            }
        }
        Ok(all)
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
