//! A job's rectangle as a matrix product. Single precision sifts and counts the pairs, and the few
//! that may be returned are measured again.

use super::job::{Feature, Job};
use crate::cache::Cache;
use crate::control::{Control, chunks, lock};
use crate::error::Result;
use crate::measure::basis::Basis;
use crate::measure::reduction::Reduction;
use crate::measure::tile::{LANES, Packed, ROWS, Tile};
use crate::null::{Null, StepIndex};
use crate::screen::driver::{Area, Member, Members};
use crate::screen::p_values::{Candidate, Nulls};
use crate::screen::table::Table;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// From this many pairs on, a job is worth a matrix product.
const FEWEST_PAIRS: u64 = 256;

/// Packed lanes, which every group of the other side meets again: by side, first feature and number.
pub(super) type LaneCache = Cache<(bool, u32, usize), Arc<Vec<Packed<LANES>>>>;

pub(super) fn lane_cache() -> LaneCache {
    const MEGABYTES: usize = 64;
    Cache::new(MEGABYTES)
}

pub(super) struct Product<'a> {
    /// The shorter side, and the longer.
    rows: &'a [Member<Feature>],
    lanes: &'a [Member<Feature>],
    packed_rows: Vec<Packed<ROWS>>,
    packed_lanes: Arc<Vec<Packed<LANES>>>,
    /// Whether the rows are the y side.
    is_turned: bool,
    is_triangle: bool,
    reduction: Reduction,
    samples: usize,
    control: &'a Control,
}

/// What a piece of the product found.
#[derive(Default)]
struct Sifted {
    pairs: u64,
    /// The null's step for each pair that was only counted.
    steps: Vec<u32>,
    /// The pairs measured again, each with its single-precision bounds.
    measured: Vec<(Candidate, (f64, f64))>,
}

impl<'a> Product<'a> {
    /// `None` if the pairs are better measured one by one.
    pub fn new(job: &'a Job<'a>, area: &Area<'a, Feature>, cache: &LaneCache) -> Result<Option<Self>> {
        let &Area::Rectangle { sides: [x, y], is_triangle } = area else { return Ok(None) };
        let (comparison, samples, control) = (&job.comparison, job.ranks.samples, job.ranks.control);
        if area.len() < FEWEST_PAIRS || !Tile::fits(&comparison.reduction) {
            return Ok(None);
        }
        let is_turned = x.len() > y.len();
        let ((rows, row_basis), (lanes, lane_basis), reduction) = if is_turned {
            ((y, &comparison.y), (x, &comparison.x), comparison.reduction.transposed())
        } else {
            ((x, &comparison.x), (y, &comparison.y), comparison.reduction.clone())
        };
        let packed_lanes = cache.get_or_make((is_turned, lanes[0].index, lanes.len()), || {
            let bytes = size_of::<f32>() * lanes.len().next_multiple_of(LANES) * samples * lane_basis.rank();
            Ok((pack(lanes, lane_basis, samples, control)?.into(), bytes))
        })?;
        let packed_rows = pack(rows, row_basis, samples, control)?;
        Ok(Some(Self { rows, lanes, packed_rows, packed_lanes, is_turned, is_triangle, reduction, samples, control }))
    }

    pub fn test(
        &self,
        measure: &(impl Fn(Members<'_, Feature>) -> Result<Candidate> + Sync),
        nulls: &Nulls<'_>,
        null: &mut Null,
        table: &Mutex<Table>,
    ) -> Result<()> {
        null.finish_drawing(self.control)?;
        let (index, mut counts, is_filling) = (StepIndex::new(null), Vec::<u64>::new(), lock(table).is_filling());
        for pieces in self.control.waves(self.pieces(), is_filling) {
            let cutoffs = lock(table).cutoffs;
            let least = [cutoffs.counted, cutoffs.kept].map(|p| null.critical_value(p));
            let sifted = self.control.map(pieces, |piece| self.sift(piece, measure, (null, &index), least))?;
            let measured = || sifted.iter().flat_map(|piece| &piece.measured);
            null.follow(
                measured().map(|(pair, bounds)| bounds.1.max(pair.value)).fold(f64::MIN, f64::max),
                self.control,
            )?;

            counts.resize(null.values().len() + 1, 0);
            sifted.iter().flat_map(|piece| &piece.steps).for_each(|&step| counts[step as usize] += 1);
            for (pair, bounds) in measured() {
                // The same rule as for the others, so that counts do not depend on which pairs were measured.
                counts[index.step_within(null, *bounds).unwrap_or_else(|| null.step(pair.value))] += 1;
            }
            let tests: u64 = sifted.iter().map(|piece| piece.pairs).sum();
            let candidates = sifted.into_iter().flat_map(|piece| piece.measured).map(|(pair, _)| pair).collect();
            let hits = nulls.assign(null, candidates, table)?;
            let mut table = lock(table);
            table.tests += tests;
            table.offer(hits)?;
        }
        let mut table = lock(table);
        for (step, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            table.count(null.at_step(step).p, count);
        }
        Ok(())
    }

    /// Ranges of packed rows and of packed lanes, small enough that the rows stay in cache.
    fn pieces(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        const ROW_BYTES: usize = 1 << 18;
        const LANE_TILES: usize = 8;
        let tiles =
            (ROW_BYTES / (size_of::<f32>() * ROWS * self.samples * self.reduction.shape.widths.len())).clamp(4, 8);
        chunks(0..self.packed_rows.len(), tiles)
            .flat_map(|rows| chunks(0..self.packed_lanes.len(), LANE_TILES).map(move |lanes| (rows.clone(), lanes)))
            .filter(|(rows, lanes)| !self.is_triangle || ROWS * rows.start + 1 < LANES * lanes.end)
    }

    /// Counts the pairs from the value `counted` on, and measures those from `kept` on.
    fn sift(
        &self,
        (rows, lanes): (Range<usize>, Range<usize>),
        measure: &impl Fn(Members<'_, Feature>) -> Result<Candidate>,
        (null, index): (&Null, &StepIndex),
        [counted, kept]: [f64; 2],
    ) -> Result<Sifted> {
        let mut tile = Tile::new(&self.reduction, self.samples);
        let (thresholds, mut sifted, mut doubtful) = (tile.thresholds(counted), Sifted::default(), Vec::new());
        for (lanes, rows) in lanes.flat_map(|lanes| rows.clone().map(move |rows| (lanes, rows))) {
            let wanted: [u32; ROWS] = std::array::from_fn(|row| self.lanes_wanted(ROWS * rows + row, LANES * lanes));
            if wanted == [0; ROWS] {
                continue;
            }
            self.control.check()?;
            sifted.pairs += u64::from(wanted.iter().map(|lanes| lanes.count_ones()).sum::<u32>());
            tile.compute(&self.packed_rows[rows], &self.packed_lanes[lanes]);
            tile.each_reaching(wanted, &thresholds, |row, lane, bounds| {
                match if bounds.1 < kept { index.step_within(null, bounds) } else { None } {
                    Some(step) => sifted.steps.push(step as u32),
                    None => doubtful.push((&self.rows[ROWS * rows + row], &self.lanes[LANES * lanes + lane], bounds)),
                }
            });
        }
        for (row, lane, bounds) in doubtful {
            sifted.measured.push((measure(if self.is_turned { [lane, row] } else { [row, lane] })?, bounds));
        }
        Ok(sifted)
    }

    /// A bit for each lane from `first` on that makes a pair with `row`.
    #[inline(always)]
    fn lanes_wanted(&self, row: usize, first: usize) -> u32 {
        let below = |end: usize| ((1_u64 << end.saturating_sub(first).min(LANES)) - 1) as u32;
        if row < self.rows.len() {
            below(self.lanes.len()) & !below(if self.is_triangle { row + 1 } else { 0 })
        } else {
            0
        }
    }
}

fn pack<const WIDTH: usize>(
    members: &[Member<Feature>],
    basis: &Basis,
    samples: usize,
    control: &Control,
) -> Result<Vec<Packed<WIDTH>>> {
    control.map(members.chunks(WIDTH), |members| {
        Packed::new(basis, samples, members.iter().map(|member| &member.feature.atoms))
    })
}
