//! Westfall and Young's step-down adjustment, within each y feature.
//!
//! All of a y's pairs see the same permutations, which keeps the dependence between features.
//! They are compared on the scale of p-values (min-P), or sparse genes would set the bar for all.

use super::direct::Tester;
use super::plan::{Job, Plan};
use super::tile::{LANES, Packed, ROWS, Tile};
use super::{Hit, Pair};
use crate::control::chunks;
use crate::data::{MISSING, Strata};
use crate::error::{Error, Result, if_testable};
use crate::measure::Side;
use crate::measure::comparison::Comparison;
use crate::null::{Effort, Null};
use crate::random::{Stream, derive};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// How often the permutations' best, among this pair and all weaker ones, reached this pair.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Exceedances {
    pair: Pair,
    count: u32,
    permutations: u32,
}

impl Exceedances {
    pub fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.permutations += other.permutations;
    }
}

/// Replaces `adjusted` by the max-T p-values, if there are `exceedances`: for each y, strongest first.
pub(super) fn adjust(exceedances: Vec<Exceedances>, hits: &[Hit], adjusted: &mut [f64]) {
    let mut by_pair = HashMap::new();
    for family in exceedances.chunk_by(|a, b| a.pair.1 == b.pair.1) {
        let mut p = 0.0_f64;
        for entry in family {
            p = p.max(f64::from(entry.count + 1) / f64::from(entry.permutations + 1));
            by_pair.insert(entry.pair, p);
        }
    }
    // The rows' own order differs by Monte Carlo error, and adjusted values must not fall along it.
    let mut so_far: HashMap<u32, f64> = HashMap::new();
    for (hit, adjusted) in hits.iter().zip(adjusted) {
        if let Some(p) = by_pair.get(&(hit.x, hit.y)) {
            let highest = so_far.entry(hit.y).or_default();
            *highest = highest.max(*p).max(hit.p_value.p);
            *adjusted = *highest;
        }
    }
}

/// An increasing map from a job's values to about −ln p. Any fixed one gives a valid adjustment.
struct Ruler {
    start: f64,
    knots_per_unit: f64,
    surprises: Vec<f64>,
}

impl Ruler {
    const SPANS: usize = 128;

    fn new(null: &Null) -> Self {
        let start = null.values()[0];
        let width = (null.reach() - start) / Self::SPANS as f64;
        let at =
            |knot: usize| -null.p_value(start + knot as f64 * width - null.tolerance()).p.ln() + 1e-4 * knot as f64;
        let mut surprises: Vec<f64> = (0..=Self::SPANS).map(at).collect();
        // One more span, with the mean slope, carries on past the end.
        surprises.push(surprises[Self::SPANS] * (1.0 + 1.0 / Self::SPANS as f64));
        Self { start, knots_per_unit: 1.0 / width, surprises }
    }

    #[inline(always)]
    fn surprise(&self, value: f64) -> f32 {
        let place = (value - self.start) * self.knots_per_unit;
        let knot = (place as u32 as usize).min(Self::SPANS);
        (self.surprises[knot] + (place - knot as f64) * (self.surprises[knot + 1] - self.surprises[knot])) as f32
    }
}

/// What the pairs of a job share.
struct Scale {
    comparison: Comparison,
    ruler: Ruler,
}

#[derive(Clone, Copy)]
struct Member {
    pair: Pair,
    scale: usize,
    surprise: f32,
}

/// Counts exceedances in this `share` of the permutations.
pub(super) fn count(plan: &Plan<'_>, share: (usize, usize)) -> Result<Vec<Exceedances>> {
    if plan.screen.is_within() && matches!(plan.pairs, super::Pairs::All) {
        return Err(Error::invalid("adjust", "can be max-T only with a `y` or with `pairs`"));
    }
    let tests = plan.count(|group| !group.support.is_constant());
    let effort = Effort::rough(0.01 / tests.min(plan.screen.x.len() as u64).max(1) as f64);
    let (mut scales, mut members) = (Vec::new(), Vec::new());
    let scale_job = |job: &Job| {
        let Ok(tester) = if_testable(Tester::new(plan, job))? else { return Ok(None) };
        let ruler = Ruler::new(&tester.null(effort, f64::INFINITY)?);
        let tolerance = tester.comparison.reduction.tolerance;
        let surprises = tester.map(|pair| Ok((pair, ruler.surprise(tester.value(pair)? - tolerance))))?;
        Ok(Some((Scale { comparison: tester.comparison, ruler }, surprises)))
    };
    plan.each_batch(|jobs, _| {
        for (scale, surprises) in plan.control.map(&jobs, scale_job)?.into_iter().flatten() {
            members.extend(surprises.into_iter().map(|(pair, surprise)| Member {
                pair,
                scale: scales.len(),
                surprise,
            }));
            scales.push(scale);
        }
        Ok(())
    })?;
    members.sort_by(|a, b| a.pair.1.cmp(&b.pair.1).then(b.surprise.total_cmp(&a.surprise)).then(a.pair.cmp(&b.pair)));

    let batches: Vec<_> =
        chunks(0..plan.screen.options.permutations.count, LANES).skip(share.0).step_by(share.1).collect();
    let permutations = batches.iter().map(|batch| batch.len() as u32).sum();
    plan.control.expect((members.len() * batches.len()) as u64);
    let shuffler = Shuffler::new(plan);
    let families = members.chunk_by(|a, b| a.pair.1 == b.pair.1);
    let counts = plan
        .control
        .map(families, |family| Family { plan, scales: &scales, shuffler: &shuffler }.count(family, &batches))?;
    let exceedances = |(member, count): (&Member, u32)| Exceedances { pair: member.pair, count, permutations };
    Ok(members.iter().zip(counts.concat()).map(exceedances).collect())
}

/// The permutations that all features share.
struct Shuffler {
    seed: u64,
    rows_by_stratum: Vec<Vec<u32>>,
}

impl Shuffler {
    fn new(plan: &Plan<'_>) -> Self {
        let strata: &Strata = &plan.screen.strata;
        let mut rows_by_stratum = vec![Vec::new(); strata.count()];
        (0..plan.screen.samples).for_each(|row| rows_by_stratum[strata.of_row(row)].push(row as u32));
        Self { seed: derive(plan.screen.options.permutations.seed, u64::MAX), rows_by_stratum }
    }

    /// For each row, the row whose y it takes.
    fn permutation(&self, number: usize, samples: usize) -> Vec<u32> {
        let (mut stream, mut sources): (Stream, Vec<u32>) =
            (Stream::new(self.seed, number as u64), (0..samples as u32).collect());
        for rows in &self.rows_by_stratum {
            stream.shuffle(rows.len() - 1, rows.len(), |a, b| sources.swap(rows[a] as usize, rows[b] as usize));
        }
        sources
    }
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

/// The pairs of one y feature.
struct Family<'a> {
    plan: &'a Plan<'a>,
    scales: &'a [Scale],
    shuffler: &'a Shuffler,
}

/// Members with one scale, by their places in a slab.
enum Bundle {
    /// Up to six complete members, which share a tile.
    Complete { places: Vec<usize>, rows: Packed<ROWS> },
    /// A member with missing values, which permutes y in its own way: its observed atoms of x, and all those of y.
    Incomplete { place: usize, x: Vec<u32>, y: Vec<u32> },
}

impl Family<'_> {
    /// Works up from the weakest members, in slabs whose packed bases fit in memory.
    fn count(&self, members: &[Member], batches: &[std::ops::Range<usize>]) -> Result<Vec<u32>> {
        const SLAB_VALUES: usize = 1 << 18;
        let slab_size = (SLAB_VALUES / self.plan.screen.samples).max(16 * ROWS);
        let mut counts = vec![0; members.len()];
        let mut maxima: Vec<Vec<f32>> = batches.iter().map(|batch| vec![f32::MIN; batch.len()]).collect();
        for (slab, counts) in members.rchunks(slab_size).zip(counts.rchunks_mut(slab_size)) {
            let bundles = self.bundles(slab);
            let total = std::sync::Mutex::new(counts);
            self.plan.control.map(batches.iter().zip(&mut maxima), |(batch, maxima)| {
                let surprises = self.surprises(slab, &bundles, batch.clone())?;
                let step_down = |(member, surprises): (&Member, &[f32; LANES])| {
                    maxima.iter_mut().zip(surprises).for_each(|(most, &surprise)| *most = most.max(surprise));
                    maxima.iter().filter(|&&most| most >= member.surprise).count() as u32
                };
                let counts: Vec<u32> = slab.iter().zip(&surprises).rev().map(step_down).collect();
                let mut total = total.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
                total.iter_mut().rev().zip(counts).for_each(|(total, count)| *total += count);
                self.plan.control.advance(slab.len() as u64);
                Ok(())
            })?;
        }
        Ok(counts)
    }

    /// Each scale's bundles.
    fn bundles(&self, slab: &[Member]) -> Vec<(&Scale, Vec<Bundle>)> {
        let mut places: Vec<usize> = (0..slab.len()).collect();
        places.sort_by_key(|&place| slab[place].scale);
        let matched = |place: usize| self.plan.matched(slab[place].pair);
        let of_scale = |places: &[usize]| {
            let scale = &self.scales[slab[places[0]].scale];
            let (complete, incomplete): (Vec<usize>, Vec<usize>) =
                places.iter().partition(|&&place| matched(place).is_complete());
            let tiled = complete.chunks(ROWS).map(|places| {
                let atoms = places.iter().map(|&place| self.plan.screen.atoms(Side::X, slab[place].pair.0));
                let rows = Packed::new(&scale.comparison.x, self.plan.screen.samples, atoms);
                Bundle::Complete { places: places.to_vec(), rows }
            });
            let alone = incomplete.into_iter().map(|place| {
                let pair = matched(place);
                Bundle::Incomplete { place, y: pair.atoms[1].to_vec(), x: pair.observed_atoms()[0].to_vec() }
            });
            (scale, tiled.chain(alone).collect())
        };
        places.chunk_by(|&a, &b| slab[a].scale == slab[b].scale).map(of_scale).collect()
    }

    /// Upper bounds on each member's surprise under each permutation of the batch.
    fn surprises(
        &self,
        slab: &[Member],
        bundles: &[(&Scale, Vec<Bundle>)],
        batch: std::ops::Range<usize>,
    ) -> Result<Vec<[f32; LANES]>> {
        let Plan { screen, control, .. } = self.plan;
        let permutations: Vec<_> = batch.map(|number| self.shuffler.permutation(number, screen.samples)).collect();
        let mut surprises = vec![[0.0; LANES]; slab.len()];
        let mut lanes = None;
        for (Scale { comparison, ruler }, bundles) in bundles {
            control.check()?;
            let mut tile = None;
            for bundle in bundles {
                match bundle {
                    Bundle::Incomplete { place, x, y } => {
                        for (surprise, sources) in surprises[*place].iter_mut().zip(&permutations) {
                            *surprise = ruler.surprise(comparison.value((x, &permuted(y, sources)), control)?);
                        }
                    }
                    Bundle::Complete { places, rows } => {
                        let lanes = lanes.get_or_insert_with(|| {
                            let y = screen.atoms(Side::Y, slab[0].pair.1);
                            Packed::new(
                                &comparison.y,
                                y.len(),
                                permutations.iter().map(|sources| permuted(&y, sources)),
                            )
                        });
                        let tile = tile.get_or_insert_with(|| Tile::new(&comparison.reduction, screen.samples));
                        tile.compute(rows, lanes);
                        let wanted = std::array::from_fn(|row| if row < places.len() { u32::MAX } else { 0 });
                        tile.each_reaching(wanted, &[0.0], |row, lane, (_, high)| {
                            surprises[places[row]][lane] = ruler.surprise(high);
                        });
                    }
                }
            }
        }
        Ok(surprises)
    }
}
