//! Testing a unit: rectangles by a product that sifts them, and other pairs one by one.

use super::embedding::{Feature, Ranks};
use super::entrants::Entrants;
use super::job::Jobs;
use super::pair::EmbeddedPair;
use super::tiles::{self, LaneCache, Product, Sieve};
use super::trends::strongest_trends;
use crate::control::lock;
use crate::error::{Result, if_testable};
use crate::measure::reduction::Reduction;
use crate::measure::tile::Tile;
use crate::null::{Budget, Null, PType, PValue, Permutations, Saddlepoint, StepIndex, Tilt};
use crate::screen::driver::{Area, Members, Sweep, indices};
use crate::screen::p_values::{Candidate, Nulls};
use crate::screen::plan::Whole;
use crate::screen::row::{Hit, SMALL_SCREEN};
use crate::screen::table::Table;
use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

/// Beyond about this p-value a pair is counted by its exact value, so that counts do not show how it was sifted.
const COUNTED_EXACTLY: f64 = 1e-6;

pub(in crate::screen) struct RankTests<'a> {
    ranks: Ranks<'a>,
    options: &'a Permutations,
    whole: &'a Whole,
    nulls: Nulls<'a>,
    /// The fingerprints of the supports that have a null in common with many pairs.
    common: HashSet<u64>,
    drops_rows: bool,
    lanes: LaneCache,
    max_t: Option<Entrants<'a>>,
}

/// What came of some pairs that have their own nulls.
struct Batch {
    /// A pair whose p-value is surely above this gets none.
    most_p: f64,
    tests: u64,
    hits: Vec<Hit>,
    least_p: f64,
    tilt: Tilt,
}

impl<'a> RankTests<'a> {
    pub fn new(mut ranks: Ranks<'a>, options: &'a Permutations, whole: &'a Whole) -> Self {
        let nulls = Nulls::new(Budget::unshared(options, whole.pairs), ranks.control);
        let drops_rows = !whole.selection.keeps_all(whole.pairs);
        ranks.is_unordered = ranks.is_within && !whole.is_listed;
        ranks.is_by_class = drops_rows && options.tail && !whole.is_listed && !whole.shape.is_thin();
        Self {
            ranks,
            options,
            whole,
            nulls,
            common: HashSet::new(),
            drops_rows,
            lanes: tiles::lane_cache(),
            max_t: None,
        }
    }

    /// The pair, refined now unless a large screen may first sift it on its rough value.
    fn pair<'f>(&self, members: Members<'f, Feature>) -> Result<EmbeddedPair<'f>> {
        let pair = self.ranks.pair(members)?;
        let is_fair = members.iter().all(|member| member.feature.is_complete);
        if self.sifts_rough() && is_fair && !self.shares(&pair) { Ok(pair) } else { self.ranks.refined(pair, true) }
    }

    fn sifts_rough(&self) -> bool {
        self.whole.pairs > SMALL_SCREEN && !self.whole.shape.is_thin() && !self.whole.shape.by_family
    }

    fn shares(&self, pair: &EmbeddedPair<'_>) -> bool {
        self.nulls.budget.is_shared(pair.key, &pair.model)
    }

    fn with_null<T>(&self, pair: &EmbeddedPair<'_>, work: impl FnOnce(&mut Null) -> Result<T>) -> Result<T> {
        self.nulls.with(pair.key, || self.nulls.build(&pair.model, self.nulls.budget.effort(pair.key)), work)
    }

    /// Measures a pair whose null is shared.
    fn candidate(&self, pair: &EmbeddedPair<'_>, tilt: &mut Tilt) -> Result<Candidate> {
        let (cross, value) = pair.measure(&self.ranks)?;
        let beyond = self.nulls.budget.beyond_the_tail(&pair.model, &cross, value, tilt)?;
        Ok(Candidate { hit: pair.row(&self.ranks, &cross), value, beyond })
    }

    /// Own p-values are counted up to this, and the rest as 1, so that their cost does not grow with the pairs.
    fn counted_up_to(&self) -> f64 {
        /// About this many unrelated pairs then get a p-value only to be counted.
        const COUNTED: f64 = (1 << 16) as f64;
        Saddlepoint::sifted_with(COUNTED / self.whole.pairs as f64)
    }

    fn batch(&self, table: &Mutex<Table>) -> Batch {
        let cutoffs = lock(table).cutoffs;
        let most_p = cutoffs.kept.max(cutoffs.counted.min(self.counted_up_to()));
        Batch { most_p, tests: 0, hits: Vec::new(), least_p: 1.0, tilt: Tilt::default() }
    }

    /// Tests a pair that has its own null. Returns the least p-value that it could have had, if it got one.
    fn test_own(&self, mut pair: EmbeddedPair<'_>, batch: &mut Batch) -> Result<Option<f64>> {
        let (mut cross, mut value) = pair.measure(&self.ranks)?;
        let is_large = self.whole.pairs > SMALL_SCREEN;
        let optimistic = if is_large { pair.model.saddlepoint()?.optimistic_p(value).powf(pair.slack()) } else { 0.0 };
        if optimistic > batch.most_p {
            return Ok(None);
        }
        if pair.is_rough {
            let Ok(refined) = if_testable(self.ranks.refined(pair, true))? else { return Ok(None) };
            ((cross, value), pair) = (refined.measure(&self.ranks)?, refined);
        }
        let (mut p_value, least_p) =
            self.nulls.own(pair.key, &pair.model, (&cross, value), batch.most_p, &mut batch.tilt)?;
        // An exact p-value could be smaller than sifting allows, and then depend on the rows asked for.
        if p_value.p < optimistic * (1.0 - 1e-9) {
            p_value = PValue { p: optimistic, error: (optimistic / p_value.p).log2(), kind: PType::Saddlepoint };
        }
        if p_value.p <= batch.most_p {
            batch.hits.push(Hit { p_value, ..pair.row(&self.ranks, &cross) });
        }
        Ok(Some(least_p))
    }

    fn record(&self, Batch { tests, hits, least_p, .. }: Batch, table: &Mutex<Table>) -> Result<()> {
        let mut table = lock(table);
        table.tests += tests;
        table.can_reach(least_p);
        hits.iter().filter(|hit| hit.p_value.p <= self.counted_up_to()).for_each(|hit| table.count(hit.p_value.p, 1));
        table.offer(hits)
    }

    /// Tests the pairs that have their own nulls, and returns the others with their nulls' keys.
    fn test_run<'f>(
        &self,
        run: &[Members<'f, Feature>],
        table: &Mutex<Table>,
    ) -> Result<Vec<(u64, Members<'f, Feature>, Candidate)>> {
        let (mut batch, mut waiting, budget) = (self.batch(table), Vec::new(), &self.nulls.budget);
        for &members in run {
            match if_testable(self.pair(members))? {
                Err(reason) => {
                    let samples = self.ranks.margins(members).0;
                    lock(table).skip([indices(members)].into_iter(), samples, reason, self.whole.shape.has_one_y());
                }
                Ok(pair) if self.shares(&pair) => {
                    waiting.push((pair.key, members, self.candidate(&pair, &mut batch.tilt)?));
                }
                Ok(pair) => {
                    let at_best = budget.least_p(&pair.model);
                    let least_p = self.test_own(pair, &mut batch)?.filter(|_| !self.drops_rows);
                    batch.least_p = batch.least_p.min(least_p.unwrap_or(at_best));
                    batch.tests += 1;
                }
            }
        }
        self.record(batch, table).map(|()| waiting)
    }

    fn test_each(&self, pairs: &[Members<'_, Feature>], table: &Mutex<Table>) -> Result<()> {
        const SAMPLES_PER_TASK: usize = 1 << 14;
        const PAIRS_AT_ONCE: usize = 1 << 18;
        let (control, shape) = (self.ranks.control, &self.whole.shape);
        let size = (SAMPLES_PER_TASK / self.ranks.samples.max(1)).max(if shape.by_group { shape.counts[1] } else { 1 });
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let runs = pairs.chunks(size.min(pairs.len().div_ceil(16)));
            let mut by_null: BTreeMap<u64, (Members<'_, Feature>, Vec<Candidate>)> = BTreeMap::new();
            for (key, members, candidate) in control.map(runs, |run| self.test_run(run, table))?.into_iter().flatten() {
                by_null.entry(key).or_insert_with(|| (members, Vec::new())).1.push(candidate);
            }
            control.map(by_null.into_values(), |(members, candidates)| {
                let hits = self.with_null(&self.pair(members)?, |null| self.nulls.assign(null, candidates, table))?;
                lock(table).record(hits)
            })?;
        }
        Ok(())
    }

    /// Returns the pairs that are better tested one by one.
    fn test_rectangle<'f>(
        &'f self,
        area: &Area<'f, Feature>,
        table: &Mutex<Table>,
    ) -> Result<Vec<Members<'f, Feature>>> {
        let (&Area::Rectangle { sides, is_triangle }, Some(members)) = (area, area.pairs().next()) else {
            return Ok(area.pairs().collect());
        };
        let pays = |reduction: &Reduction| {
            Tile::fits(reduction) && tiles::beats_sparse_pairs(sides, reduction, self.ranks.samples)
        };
        let first = match if_testable(self.ranks.pair(members))? {
            Ok(first) if pays(&first.comparison.reduction) && Saddlepoint::suits(&first.model) => first,
            _ => return Ok(area.pairs().collect()),
        };
        let is_shared = self.shares(&first);
        if !is_shared && !Saddlepoint::suits_class(&first.model) || first.is_rough && (is_shared || !self.sifts_rough())
        {
            return Ok(area.pairs().collect());
        }
        let product = Product::new(&self.ranks, first, (sides, is_triangle), &self.lanes)?;
        if is_shared {
            self.with_null(&product.first, |null| self.sift_shared(&product, null, table))?;
        } else {
            self.sift_own(&product, table)?;
        }
        Ok(Vec::new())
    }

    fn sift_own(&self, product: &Product<'_>, table: &Mutex<Table>) -> Result<()> {
        lock(table).can_reach(self.nulls.budget.least_p(&product.freest_pair()?.model));
        let saddlepoint = product.first.model.saddlepoint()?;
        let least = |batch: &Batch| saddlepoint.critical_value(batch.most_p.powf(product.first.slack().recip()));
        let is_in_bytes = product.suits_bytes(least(&self.batch(table)));
        let test = |piece| {
            let (mut batch, mut places) = (self.batch(table), Vec::new());
            let sieve = Sieve { least: least(&batch), exact_from: f64::INFINITY, is_in_bytes };
            batch.tests = product.sift(piece, sieve, |place, _| places.push(place))?;
            for place in places {
                self.ranks.control.check()?;
                self.test_own(product.pair(place)?, &mut batch)?;
            }
            self.record(batch, table)
        };
        self.ranks.control.map(product.pieces(), test).map(drop)
    }

    /// Counts most pairs by their steps in `null`, and measures again the few that may be returned.
    fn sift_shared(&self, product: &Product<'_>, null: &mut Null, table: &Mutex<Table>) -> Result<()> {
        let (control, model) = (self.ranks.control, &product.first.model);
        null.finish_drawing(control)?;
        let end = if null.is_exact() { f64::INFINITY } else { self.nulls.budget.end_of_tail(model)? };
        let (index, mut counts, is_filling) =
            (StepIndex::new(&null.steps), Vec::<u64>::new(), lock(table).is_filling());
        let exact_from = model.saddlepoint()?.limit.value(-COUNTED_EXACTLY.ln());
        for pieces in control.waves(product.pieces(), is_filling) {
            let cutoffs = lock(table).cutoffs;
            let [counted, kept] = [cutoffs.counted, cutoffs.kept].map(|p| null.critical_value(p).min(end));
            let sieve = Sieve {
                least: counted,
                exact_from,
                is_in_bytes: counted >= exact_from && product.suits_bytes(counted),
            };
            let sifted = control.map(pieces, |piece| {
                let (mut steps, mut doubtful, mut tilt) = (Vec::new(), Vec::new(), Tilt::default());
                let tests = product.sift(piece, sieve, |place, bounds| {
                    match if bounds.1 < kept { index.step_within(&null.steps, bounds) } else { None } {
                        Some(step) => steps.push(step as u32),
                        None => doubtful.push((place, bounds)),
                    }
                })?;
                let measure = |(place, bounds)| Ok((self.candidate(&product.pair(place)?, &mut tilt)?, bounds));
                Ok((tests, steps, doubtful.into_iter().map(measure).collect::<Result<Vec<_>>>()?))
            })?;
            let (beyond, within): (Vec<_>, Vec<_>) = sifted
                .iter()
                .flat_map(|piece| &piece.2)
                .partition(|(pair, _)| pair.beyond.is_some() && end.is_finite());
            null.follow(
                within.iter().map(|(pair, bounds)| bounds.1.max(pair.value)).fold(f64::MIN, f64::max),
                control,
            )?;
            counts.resize(null.steps.count(), 0);
            sifted.iter().flat_map(|piece| &piece.1).for_each(|&step| counts[step as usize] += 1);
            for (pair, bounds) in within {
                // The same rule as for the others, so that counts do not depend on which pairs were measured.
                counts[index.step_within(&null.steps, *bounds).unwrap_or_else(|| null.steps.of(pair.value))] += 1;
            }
            let beyond: Vec<PValue> = beyond.into_iter().filter_map(|(pair, _)| pair.beyond).collect();
            let tests: u64 = sifted.iter().map(|piece| piece.0).sum();
            let candidates = sifted.into_iter().flat_map(|piece| piece.2).map(|(pair, _)| pair).collect();
            let hits = self.nulls.assign(null, candidates, table)?;
            let mut table = lock(table);
            table.tests += tests;
            beyond.iter().for_each(|p_value| table.count(p_value.p, 1));
            table.offer(hits)?;
        }
        let mut table = lock(table);
        for (step, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            table.count(null.steps.at(step).p, count);
        }
        Ok(())
    }
}

impl<'a> Sweep for RankTests<'a> {
    type Embedding = Ranks<'a>;

    fn embedding(&self) -> &Ranks<'a> {
        &self.ranks
    }

    fn calibrate(&mut self, pilot: &Area<'_, Feature>) -> Result<f64> {
        let fingerprints = self.ranks.map(pilot, |pair| Ok(self.ranks.margins(pair).1))?;
        let keys: Vec<Option<u64>> =
            fingerprints.iter().map(|pair| pair.map(|pair| self.ranks.null_key(pair))).collect();
        let budget = Budget::from_pilot(self.options, self.whole.pairs, &keys);
        self.common = fingerprints
            .into_iter()
            .flatten()
            .filter(|&pair| budget.is_common(self.ranks.null_key(pair)))
            .flatten()
            .collect();
        self.nulls.budget = budget;
        if self.whole.shape.by_family {
            self.max_t = Some(Entrants::new(&self.ranks, self.options));
        }
        Ok(self.nulls.budget.tests)
    }

    fn promising<'f>(&self, area: &Area<'f, Feature>, count: usize) -> Result<Vec<Members<'f, Feature>>> {
        strongest_trends(&self.ranks, area, count)
    }

    fn sweep(&self, area: &Area<'_, Feature>, table: &Mutex<Table>) -> Result<()> {
        let (control, fewest) = (self.ranks.control, if self.drops_rows { tiles::FEWEST_PAIRS } else { u64::MAX });
        let Jobs { rectangles, mut others } =
            Jobs::of(area, fewest, |feature| !self.options.tail || self.common.contains(&feature.fingerprint));
        lock(table).note_informative(self.ranks.informative);
        others.extend(control.map(&rectangles, |job| self.test_rectangle(job, table))?.into_iter().flatten());
        self.test_each(&others, table)?;
        let Some(max_t) = &self.max_t else { return Ok(()) };
        let permute = |pairs: Vec<_>| {
            let y = indices(pairs[0]).1;
            let family = max_t.family(&self.ranks, pairs, self.whole.family_sizes[y as usize])?;
            lock(table).max_t.add(y, family)
        };
        control.map(area.families(), permute).map(drop)
    }
}
