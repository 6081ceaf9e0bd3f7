//! All pairs of two groups as a matrix product. Single precision sifts and counts them; the few
//! that may be returned are measured again in double precision.

use super::direct::{Measured, Tester};
use super::run::Run;
use super::tile::{LANES, Packed, ROWS, Tile};
use super::{Pair, Screen};
use crate::control::chunks;
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::reduction::Reduction;
use crate::null::{Effort, Null, StepIndex};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Packed lanes, kept while they fit a budget, because every other group meets them again.
pub(super) struct LaneCache {
    /// By side and by the lanes' first feature.
    packed: [Vec<OnceLock<Packed<LANES>>>; 2],
    bytes: AtomicUsize,
}

impl LaneCache {
    pub fn new(screen: &Screen) -> Self {
        let cells = |side| (0..screen.features(side).len()).map(|_| OnceLock::new()).collect();
        Self { packed: [Side::X, Side::Y].map(cells), bytes: 0.into() }
    }

    fn with<T>(
        &self,
        screen: &Screen,
        lanes: &Operand<'_>,
        members: &[u32],
        work: impl FnOnce(&Packed<LANES>) -> T,
    ) -> T {
        const BUDGET: usize = 1 << 28;
        let cell = &self.packed[if screen.is_within() { 0 } else { lanes.side as usize }][members[0] as usize];
        let bytes = 4 * LANES * screen.samples * lanes.basis.rank();
        if cell.get().is_some() || self.bytes.fetch_add(bytes, Relaxed) + bytes <= BUDGET {
            return work(cell.get_or_init(|| lanes.pack(screen, members)));
        }
        work(&lanes.pack(screen, members))
    }
}

/// One of the two groups.
struct Operand<'a> {
    side: Side,
    members: &'a [u32],
    basis: &'a Basis,
}

impl Operand<'_> {
    fn pack<const WIDTH: usize>(&self, screen: &Screen, members: &[u32]) -> Packed<WIDTH> {
        Packed::new(self.basis, screen.samples, members.iter().map(|&member| screen.atoms(self.side, member)))
    }
}

struct Product<'a> {
    run: &'a Run<'a>,
    tester: &'a Tester<'a>,
    rows: Operand<'a>,
    lanes: Operand<'a>,
    /// For the cross-product of rows with lanes.
    reduction: Reduction,
    is_triangular: bool,
    index: StepIndex,
}

/// The values from which pairs are counted, and from which they are measured again.
#[derive(Clone, Copy)]
struct Thresholds {
    counted: f64,
    measured: f64,
}

#[derive(Default)]
struct Sifted {
    pairs: u64,
    /// The null's step for each pair that was only counted.
    steps: Vec<u32>,
    /// The pairs measured again, each with its single-precision bounds.
    measured: Vec<(Measured, (f64, f64))>,
}

/// Tests this `share` of the pairs of two groups.
pub(super) fn test(
    run: &Run<'_>,
    tester: &Tester<'_>,
    groups: [usize; 2],
    effort: Effort,
    share: (usize, usize),
) -> Result<()> {
    let (comparison, control) = (&tester.comparison, run.plan.control);
    let operand =
        |side: Side, basis| Operand { side, members: &run.plan.group(side, groups[side as usize]).members, basis };
    let (x, y) = (operand(Side::X, &comparison.x), operand(Side::Y, &comparison.y));
    let (rows, lanes, reduction) = if x.members.len() <= y.members.len() {
        (x, y, comparison.reduction.clone())
    } else {
        (y, x, comparison.reduction.transposed())
    };
    let mut null = tester.null(effort, f64::NEG_INFINITY)?;
    run.note_least(null.least_p());
    let product = Product {
        index: StepIndex::new(&null),
        run,
        tester,
        rows,
        lanes,
        reduction,
        is_triangular: run.plan.is_triangular(tester.job),
    };

    let mut counts: Vec<u64> = Vec::new();
    let row = tester.row_maker();
    for areas in control.waves(product.areas().skip(share.0).step_by(share.1), 64) {
        let cutoffs = run.part().tally.cutoffs();
        let thresholds =
            Thresholds { counted: null.critical_value(cutoffs.counted), measured: null.critical_value(cutoffs.kept) };
        let sifted = control.map(areas, |area| product.sift(area, &null, thresholds))?;
        let measured = || sifted.iter().flat_map(|area| &area.measured);
        null.follow(
            measured().map(|(pair, bounds)| bounds.1.max(pair.observed.value)).fold(f64::MIN, f64::max),
            control,
        )?;

        counts.resize(null.values().len() + 1, 0);
        sifted.iter().flat_map(|area| &area.steps).for_each(|&step| counts[step as usize] += 1);
        for (pair, bounds) in measured() {
            // The same rule as for the others, so that counts do not depend on which pairs were measured.
            counts[product.index.step_within(&null, *bounds).unwrap_or_else(|| null.step(pair.observed.value))] += 1;
        }
        let tally = &mut run.part().tally;
        tally.tests += sifted.iter().map(|area| area.pairs).sum::<u64>();
        tally.offer(measured().map(|(pair, _)| row(pair, null.p_value(pair.observed.value))))?;
    }
    let tally = &mut run.part().tally;
    for (step, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        tally.count(null.at_step(step).p, count);
    }
    Ok(())
}

impl Product<'_> {
    /// Ranges of the two groups' members, small enough that the packed rows stay in cache.
    fn areas(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let row_bytes = 4 * ROWS * self.run.plan.screen.samples * self.rows.basis.rank();
        let tiles = ((1 << 18) / row_bytes).clamp(4, 8);
        let lanes = LANES * ((1 << 29) / (row_bytes * tiles * self.lanes.basis.rank() * 4)).clamp(1, 32);
        let all = chunks(0..self.rows.members.len(), ROWS * tiles)
            .flat_map(move |rows| chunks(0..self.lanes.members.len(), lanes).map(move |lanes| (rows.clone(), lanes)));
        all.filter(|(rows, lanes)| !self.is_triangular || rows.start + 1 < lanes.end)
    }

    fn sift(&self, (rows, lanes): (Range<usize>, Range<usize>), null: &Null, thresholds: Thresholds) -> Result<Sifted> {
        let screen = self.run.plan.screen;
        let pack = |rows: Range<usize>| (rows.clone(), self.rows.pack::<ROWS>(screen, &self.rows.members[rows]));
        let packed_rows: Vec<_> = chunks(rows, ROWS).map(pack).collect();
        let mut tile = Tile::new(&self.reduction, screen.samples);
        let bars = tile.bars(thresholds.counted);
        let mut sifted = Sifted::default();
        let mut doubtful: Vec<(Pair, (f64, f64))> = Vec::new();
        for lanes in chunks(lanes, LANES) {
            self.run.plan.control.check()?;
            self.run.lanes.with(screen, &self.lanes, &self.lanes.members[lanes.clone()], |packed_lanes| {
                for (rows, packed) in
                    packed_rows.iter().filter(|(rows, _)| !self.is_triangular || rows.start + 1 < lanes.end)
                {
                    tile.compute(packed, packed_lanes);
                    let wanted: [u32; ROWS] = std::array::from_fn(|row| {
                        if row < rows.len() { self.lanes_wanted(rows.start + row, &lanes) } else { 0 }
                    });
                    sifted.pairs += u64::from(wanted.iter().map(|lanes| lanes.count_ones()).sum::<u32>());
                    tile.each_reaching(wanted, &bars, |row, lane, bounds| {
                        let is_dropped = bounds.1 < thresholds.measured;
                        match if is_dropped { self.index.step_within(null, bounds) } else { None } {
                            Some(step) => sifted.steps.push(step as u32),
                            None => doubtful.push((self.pair(rows.start + row, lanes.start + lane), bounds)),
                        }
                    });
                }
            });
        }
        for (pair, bounds) in doubtful {
            sifted.measured.push((self.tester.measure(pair)?, bounds));
        }
        self.run.plan.control.advance(sifted.pairs);
        Ok(sifted)
    }

    /// A bit for each of `lanes` that makes a pair with `row`.
    #[inline(always)]
    fn lanes_wanted(&self, row: usize, lanes: &Range<usize>) -> u32 {
        let below = |count: usize| ((1_u64 << count.min(LANES)) - 1) as u32;
        below(lanes.len()) & !below(if self.is_triangular { (row + 1).saturating_sub(lanes.start) } else { 0 })
    }

    fn pair(&self, row: usize, lane: usize) -> Pair {
        let (row, lane) = (self.rows.members[row], self.lanes.members[lane]);
        if self.rows.side == Side::X { (row, lane) } else { (lane, row) }
    }
}
