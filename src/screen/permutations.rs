//! The sweep for max-T, in which permutations of y are more columns.
//!
//! All of a y's pairs see the same permutations, which keeps the dependence between features.
//! They are compared on the scale of p-values (min-P), or sparse genes would set the threshold for all.

use super::max_t::{Family, Interval};
use crate::control::{Control, chunks};
use crate::data::{MISSING, Strata};
use crate::error::Result;
use crate::measure::comparison::Comparison;
use crate::measure::tile::{CacheLine, LANES, Packed, ROWS, Tile};
use crate::null::{LogPMap, Permutations};
use crate::numeric::vector::{F64x4, update, vectorized};
use crate::random::{Stream, derive};
use std::ops::Range;
use std::sync::Arc;

/// A slab of pairs has about this many samples in all, so that its packed bases stay small.
const SLAB_VALUES: usize = 1 << 18;

pub(super) struct SharedPermutations<'a> {
    count: usize,
    seed: u64,
    samples: usize,
    pub rows_by_stratum: Vec<Vec<usize>>,
    control: &'a Control,
}

/// The functions in a cache line.
const RUN: usize = 16;

/// Room to bridge a pair's gaps: for x's functions, and for what each lane's cross-product gains.
type Room = (Vec<CacheLine>, Vec<[CacheLine; LANES]>);

/// A pair, ready to be permuted.
pub(super) struct Entrant {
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

impl<'c> SharedPermutations<'c> {
    pub fn new(samples: usize, strata: &Strata, options: &Permutations, control: &'c Control) -> Self {
        let (seed, rows_by_stratum) = (derive(options.seed, u64::MAX), strata.members(samples));
        Self { count: options.count, seed, samples, rows_by_stratum, control }
    }

    /// An empty family, for `seen` of a y's `size` pairs.
    pub fn family(&self, size: u32, seen: usize) -> Family {
        Family { permutations: self.count as u32, size, seen: seen as u32, members: Vec::new(), covered: Vec::new() }
    }

    /// How many pairs to [add](Self::add) at once.
    pub fn slab(&self) -> usize {
        (SLAB_VALUES / self.samples.max(1)).max(16 * ROWS)
    }

    /// Permutes some `entrants`, whose y has these atoms.
    pub fn add(&self, family: &mut Family, mut entrants: Vec<Entrant>, y: &[u32]) -> Result<()> {
        let (Some(basis), control) = (entrants.first().map(|own| own.comparison.y.clone()), self.control) else {
            return Ok(());
        };
        let functions = Packed::new(basis.rank(), y.len(), [(&*basis, y)].into_iter())?;
        entrants.sort_by(|a, b| a.class().cmp(&b.class()).then(a.strength().total_cmp(&b.strength())));
        let bundles = control.map(entrants.chunk_by(|a, b| a.class() == b.class()), |alike| bundle(alike, control))?;
        let mut weakest_first: Vec<(usize, f32)> = entrants.iter().map(Entrant::strength).enumerate().collect();
        weakest_first.sort_by(|a, b| a.1.total_cmp(&b.1));
        let covered = control.map(chunks(0..self.count, LANES), |numbers| {
            let scores = self.batch(numbers.start, y, &functions).scores(&bundles, control)?;
            Ok(cover(weakest_first.iter().map(|&(place, strength)| (strength, &scores[place])), numbers))
        })?;
        family.covered.extend(covered.into_iter().flatten());
        family.members.extend(entrants.iter().map(|own| (own.index, own.strength())));
        Ok(())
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
    /// Without gaps. Its value as it is lies just above `least`.
    pub fn new(index: u32, comparison: Comparison, atoms: Vec<u32>, least: f64, map: Arc<LogPMap>) -> Self {
        Self { index, comparison, atoms, gaps: Vec::new(), scale: 1.0, by_sample: Vec::new(), least, map }
    }

    /// With these `gaps` and this `scale`, and the value that it has against these atoms of `y`.
    pub fn observed(self, y: &[u32], gaps: Vec<u32>, scale: f64, control: &Control) -> Result<Self> {
        let (basis, mut by_sample) = (&self.comparison.x, Vec::new());
        if !gaps.is_empty() {
            by_sample.resize(basis.rank().div_ceil(RUN) * y.len(), CacheLine([0.0; RUN]));
            basis.gather(&self.atoms, |sample, row| {
                for (at, value) in row.iter().enumerate() {
                    by_sample[at / RUN * y.len() + sample].0[at % RUN] = (scale * value) as f32;
                }
            });
        }
        let own = Self { gaps, scale, by_sample, ..self };
        Ok(Self { least: own.value(|row| y[row as usize], control)? - own.comparison.reduction.tolerance, ..own })
    }

    fn strength(&self) -> f32 {
        self.map.at(self.least)
    }

    /// Within a family, pairs with the same one have the same reduction.
    fn class(&self) -> (usize, &[usize]) {
        (self.comparison.x.rank(), &self.comparison.x.scales)
    }

    /// In double precision, if each row has this atom of y.
    fn value(&self, y: impl Fn(u32) -> u32, control: &Control) -> Result<f64> {
        let observed = self.atoms.iter().zip(0..).filter(|(atom, _)| **atom != MISSING);
        let (x, y): (Vec<u32>, Vec<u32>) = observed.map(|(&atom, row)| (atom, y(row))).unzip();
        let mut cross = self.comparison.cross((&x, &y), control)?;
        update(F64x4::flat_mut(&mut cross), |entry| self.scale * entry);
        Ok(self.comparison.value_of(&cross))
    }
}

fn bundle<'a>(entrants: &'a [Entrant], control: &Control) -> Result<Bundle<'a>> {
    let pack = |entrants: &[Entrant]| {
        let variables = entrants.iter().map(|own| (&*own.comparison.x, &own.atoms));
        let mut packed = Packed::new(entrants[0].comparison.x.rank(), entrants[0].atoms.len(), variables)?;
        let scaled = entrants.iter().enumerate().filter(|(_, own)| !own.gaps.is_empty());
        scaled.for_each(|(place, own)| packed.scale(place, own.scale as f32));
        Ok(packed)
    };
    let fits = Tile::fits(&entrants[0].comparison.reduction);
    Ok((entrants, fits.then(|| control.map(entrants.chunks(ROWS), pack)).transpose()?))
}

impl Batch<'_> {
    /// The atom of y that a row takes, past the rows that x lacks.
    #[inline(always)]
    fn taken(&self, row: u32, lane: usize, x: &[u32]) -> u32 {
        self.y[next_in_cycle(row, x, |row| self.sources[row][lane]) as usize]
    }

    /// Upper bounds on each entrant's strength under each permutation, where that can matter.
    fn scores(&self, bundles: &[Bundle<'_>], control: &Control) -> Result<Vec<[f32; LANES]>> {
        let (mut all, mut lanes) = (Vec::new(), None);
        for (entrants, packed) in bundles {
            let (Comparison { y, reduction, .. }, start) = (&entrants[0].comparison, all.len());
            all.resize(start + entrants.len(), [f32::MIN; LANES]);
            let Some(packed) = packed else {
                for (scores, own) in all[start..].iter_mut().zip(*entrants) {
                    for (lane, score) in scores.iter_mut().enumerate() {
                        *score = own.map.at(own.value(|row| self.taken(row, lane, &own.atoms), control)?);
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
                (Tile::new(reduction, self.y.len()), [f32::MIN; LANES], Room::default());
            for ((scores, entrants), rows) in all[start..].chunks_mut(ROWS).zip(entrants.chunks(ROWS)).zip(packed) {
                control.check()?;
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
                        // A taker that is a gap itself needs no mending.
                        while atoms[*source as usize] == MISSING && atoms[takers[lane] as usize] != MISSING {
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
