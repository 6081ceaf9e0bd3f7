//! The sweep for max-T, in which permutations of y are more columns.
//!
//! All of a y's pairs see the same permutations, which keeps the dependence between features.
//! They are compared on the scale of p-values (min-P), or sparse genes would set the threshold for all.
//! Any fixed statistic gives a valid adjustment, so an x with missing values meets y's own functions,
//! scaled to the samples that it has. It then shares their product with all other features.

use super::embedding::{Feature, Ranks};
use super::pair::EmbeddedPair;
use crate::cache::Cache;
use crate::control::chunks;
use crate::data::MISSING;
use crate::error::{Result, if_testable};
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::measure::tile::{CacheLine, LANES, Packed, ROWS, Tile};
use crate::null::{LogPMap, NullModel, Permutations, Tilt};
use crate::numeric::vector::{F64x4, add_scaled, update, vectorized};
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

/// The functions in a cache line.
const RUN: usize = 16;

/// Room to bridge a pair's gaps: for x's functions, and for what each lane's cross-product gains.
type Room = (Vec<CacheLine>, Vec<[CacheLine; LANES]>);

/// A pair, ready to be permuted.
struct Entrant {
    index: u32,
    comparison: Comparison,
    /// Each sample's atom of x, or `MISSING` where either lacks it.
    atoms: Vec<u32>,
    /// The samples that x alone lacks, and the factor on the cross-product that makes up for them.
    gaps: Vec<u32>,
    scale: f64,
    /// With gaps: for each run of x's functions, their scaled values at each sample.
    by_sample: Vec<CacheLine>,
    /// Just below its value as it is.
    least: f64,
    map: Arc<LogPMap>,
}

/// Pairs with the same reduction, from the weakest on, and their bases unless those are too wide for a tile.
type Bundle<'a> = (&'a [Entrant], Option<Vec<Packed<ROWS>>>);

/// The permutations of one tile's lanes, among the samples that y has.
struct Batch<'a> {
    y: &'a [u32],
    /// Its basis at each sample.
    functions: &'a Packed<1>,
    /// For each row, the row whose y it takes, and the row that takes its own.
    sources: Vec<[u32; LANES]>,
    takers: Vec<[u32; LANES]>,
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
        let (permutations, seen, control) = (self.count as u32, pairs.len() as u32, ranks.control);
        let mut family = Family { permutations, size, seen, members: Vec::new(), covered: Vec::new() };
        let y = &ranks.dense(&pairs[0][1].feature.atoms)[..];
        let basis = &ranks.pattern_of(&pairs[0][1].feature, Side::Y)?.basis;
        let functions = Packed::new(basis.rank(), y.len(), [(&**basis, y)].into_iter())?;
        for slab in pairs.chunks((SLAB_VALUES / ranks.samples.max(1)).max(16 * ROWS)) {
            let entrant = |pair| Ok(if_testable(self.entrant(ranks, pair, y))?.ok());
            let mut entrants: Vec<Entrant> =
                ranks.map(&Area::Listed(slab.to_vec()), entrant)?.into_iter().flatten().collect();
            entrants.sort_by(|a, b| a.class().cmp(&b.class()).then(a.strength().total_cmp(&b.strength())));
            let bundles =
                control.map(entrants.chunk_by(|a, b| a.class() == b.class()), |alike| bundle(ranks, alike))?;
            let mut weakest_first: Vec<(usize, f32)> = entrants.iter().map(Entrant::strength).enumerate().collect();
            weakest_first.sort_by(|a, b| a.1.total_cmp(&b.1));
            let covered =
                control.map(chunks(0..if entrants.is_empty() { 0 } else { self.count }, LANES), |numbers| {
                    let scores = self.batch(numbers.start, y, &functions).scores(ranks, &bundles)?;
                    Ok(cover(weakest_first.iter().map(|&(place, strength)| (strength, &scores[place])), numbers))
                })?;
            family.covered.extend(covered.into_iter().flatten());
            family.members.extend(entrants.iter().map(|own| (own.index, own.strength())));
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
        let (mut model, mut scale, mut by_sample) = (pair.model, 1.0, Vec::new());
        if !gaps.is_empty() {
            let (observed, freedom) = (model.comparison.freedom, own_y.support.freedom());
            let profiles = [model.profiles[0].clone(), ranks.pattern_of(own_y, Side::Y)?.profile.clone()];
            let [of_x, of_y] = profiles.each_ref().map(|profile| profile.basis.clone());
            scale = (of_y.moments[0] / self.spread(&of_y, y, &atoms) * observed as f64 / freedom as f64).sqrt();
            by_sample.resize(of_x.rank().div_ceil(RUN) * y.len(), CacheLine([0.0; RUN]));
            of_x.gather(&atoms, |sample, row| {
                row.iter().enumerate().for_each(|(at, value)| {
                    by_sample[at / RUN * y.len() + sample].0[at % RUN] = (scale * value) as f32
                });
            });
            model = NullModel::new(Comparison::of_bases(ranks.measure, of_x, of_y, freedom)?, profiles);
        }
        let map = self.map(derive(pair.key, own_y.fingerprint), &model)?;
        let mut entrant = Entrant {
            index: members[0].index,
            comparison: model.comparison,
            atoms,
            gaps,
            scale,
            by_sample,
            least: 0.0,
            map,
        };
        entrant.least = entrant.value(ranks, |row| y[row as usize])? - entrant.comparison.reduction.tolerance;
        Ok(entrant)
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
        let (map, gaps, by_sample) = (self.map(key, &model)?, Vec::new(), Vec::new());
        Ok(Entrant { index, comparison, atoms: atoms.to_vec(), gaps, scale: 1.0, by_sample, least, map })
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
        self.rows_by_stratum.iter().map(of_stratum).sum::<f64>().max(1e-6 * basis.moments[0])
    }

    /// The permutations from number `first` on.
    fn batch<'a>(&self, first: usize, y: &'a [u32], functions: &'a Packed<1>) -> Batch<'a> {
        let mut batch = Batch { y, functions, sources: vec![[0; LANES]; y.len()], takers: vec![[0; LANES]; y.len()] };
        for lane in 0..LANES {
            let mut stream = Stream::new(self.seed, (first + lane) as u64);
            let mut sources = Vec::from_iter(0..y.len() as u32);
            for rows in &self.rows_by_stratum {
                stream.shuffle(rows.len() - 1, rows.len(), |a, b| sources.swap(rows[a], rows[b]));
            }
            for row in 0..y.len() as u32 {
                let source = if y[row as usize] == MISSING { row } else { next_in_cycle(row, y, |row| sources[row]) };
                (batch.sources[row as usize][lane], batch.takers[source as usize][lane]) = (source, row);
            }
        }
        batch
    }
}

/// The next row after `row` that is not missing from `atoms`. This permutes those rows among themselves,
/// where shuffling over all rows would be invalid if missingness follows the phenotype.
#[inline(always)]
fn next_in_cycle(row: u32, atoms: &[u32], next: impl Fn(usize) -> u32) -> u32 {
    let mut source = next(row as usize);
    while atoms[source as usize] == MISSING {
        source = next(source as usize);
    }
    source
}

impl Entrant {
    fn strength(&self) -> f32 {
        self.map.at(self.least)
    }

    /// Within a family, pairs with the same one have the same reduction.
    fn class(&self) -> (usize, &[usize]) {
        (self.comparison.x.rank(), &self.comparison.x.scales)
    }

    /// In double precision, if each row has this atom of y.
    fn value(&self, ranks: &Ranks<'_>, y: impl Fn(u32) -> u32) -> Result<f64> {
        let observed = self.atoms.iter().zip(0..).filter(|(atom, _)| **atom != MISSING);
        let (x, y): (Vec<u32>, Vec<u32>) = observed.map(|(&atom, row)| (atom, y(row))).unzip();
        let mut cross = self.comparison.cross((&x, &y), ranks.control)?;
        update(F64x4::flat_mut(&mut cross), |entry| self.scale * entry);
        Ok(self.comparison.value_of(&cross))
    }
}

fn bundle<'a>(ranks: &Ranks<'_>, entrants: &'a [Entrant]) -> Result<Bundle<'a>> {
    let pack = |entrants: &[Entrant]| {
        let variables = entrants.iter().map(|own| (&*own.comparison.x, &own.atoms));
        let mut packed = Packed::new(entrants[0].comparison.x.rank(), ranks.samples, variables)?;
        let scaled = entrants.iter().enumerate().filter(|(_, own)| !own.gaps.is_empty());
        scaled.for_each(|(place, own)| packed.scale(place, own.scale as f32));
        Ok(packed)
    };
    let fits = Tile::fits(&entrants[0].comparison.reduction);
    Ok((entrants, fits.then(|| ranks.control.map(entrants.chunks(ROWS), pack)).transpose()?))
}

impl Batch<'_> {
    /// The atom of y that a row takes, past the rows that x lacks.
    #[inline(always)]
    fn taken(&self, row: u32, lane: usize, x: &[u32]) -> u32 {
        self.y[next_in_cycle(row, x, |row| self.sources[row][lane]) as usize]
    }

    /// Upper bounds on each entrant's strength under each permutation, where that can matter.
    fn scores(&self, ranks: &Ranks<'_>, bundles: &[Bundle<'_>]) -> Result<Vec<[f32; LANES]>> {
        let (mut all, mut lanes) = (Vec::new(), None);
        for (entrants, packed) in bundles {
            let (Comparison { y, reduction, .. }, start) = (&entrants[0].comparison, all.len());
            all.resize(start + entrants.len(), [f32::MIN; LANES]);
            let Some(packed) = packed else {
                for (scores, own) in all[start..].iter_mut().zip(*entrants) {
                    for (lane, score) in scores.iter_mut().enumerate() {
                        *score = own.map.at(own.value(ranks, |row| self.taken(row, lane, &own.atoms))?);
                    }
                }
                continue;
            };
            let permuted =
                |lane: usize| Vec::from_iter(self.sources.iter().map(|sources| self.y[sources[lane] as usize]));
            let lanes = match &mut lanes {
                Some(lanes) => lanes,
                none => {
                    none.insert(Packed::new(y.rank(), self.y.len(), (0..LANES).map(|lane| (&**y, permuted(lane))))?)
                }
            };
            let (mut tile, mut highs, mut room) =
                (Tile::new(reduction, ranks.samples), [f32::MIN; LANES], Room::default());
            for ((scores, entrants), rows) in all[start..].chunks_mut(ROWS).zip(entrants.chunks(ROWS)).zip(packed) {
                ranks.control.check()?;
                tile.compute(rows, lanes);
                for (row, own) in entrants.iter().enumerate().filter(|(_, own)| !own.gaps.is_empty()) {
                    self.bridge_gaps(&mut tile, row, own, &mut room);
                }
                let wanted = std::array::from_fn(|row| if row < scores.len() { u32::MAX } else { 0 });
                // A score adds nothing if weaker pairs have reached as much in every lane.
                let reached = highs.into_iter().fold(f32::MAX, f32::min);
                let least =
                    entrants.iter().map(|own| own.least.max(own.map.value_below(reached))).fold(f64::MAX, f64::min);
                tile.each_reaching(wanted, &tile.thresholds(least), |row, lane, (_, high)| {
                    scores[row][lane] = entrants[row].map.at(high);
                    highs[lane] = highs[lane].max(scores[row][lane]);
                });
            }
        }
        Ok(all)
    }

    /// Mends the products of a tile's `row`: a sample whose source x lacks takes the next one instead.
    fn bridge_gaps(&self, tile: &mut Tile<'_>, row: usize, own: &Entrant, (x, changes): &mut Room) {
        let (atoms, columns) = (&own.atoms[..], own.comparison.y.rank());
        // Copied in order, the lines reach the cache far sooner than as the lanes ask for them.
        x.clone_from(&own.by_sample);
        let runs = x.chunks_exact(atoms.len());
        changes.clear();
        changes.resize(runs.len() * columns, [CacheLine([0.0; RUN]); LANES]);
        vectorized(
            #[inline(always)]
            || {
                for &gap in &own.gaps {
                    let (takers, mut sources) = (&self.takers[gap as usize], self.sources[gap as usize]);
                    for (lane, source) in sources.iter_mut().enumerate() {
                        // A cycle of gaps alone has no taker to mend.
                        while atoms[*source as usize] == MISSING && *source != gap {
                            *source = self.sources[*source as usize][lane];
                        }
                    }
                    for (x, changes) in runs.clone().zip(changes.chunks_exact_mut(columns)) {
                        for (column, changes) in changes.iter_mut().enumerate() {
                            let y = self.functions.function(column);
                            let old = y[gap as usize];
                            for ((change, &taker), &source) in changes.iter_mut().zip(takers).zip(&sources) {
                                let (step, x, mut sums) = (y[source as usize] - old, x[taker as usize].0, change.0);
                                (0..RUN).for_each(|at| sums[at] += step * x[at]);
                                change.0 = sums;
                            }
                        }
                    }
                }
                tile.add(row, |lane, i, j| changes[i / RUN * columns + j][lane].0[i % RUN]);
            },
        );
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
