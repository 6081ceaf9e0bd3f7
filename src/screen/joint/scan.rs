//! Working through a joint screen's pairs, the most promising first.

use super::bound::{Bounder, LANES};
use super::nulls::{Key, Nulls};
use super::pair::{Embedded, Embedder};
use super::{JointFilter, JointHit, JointPart, JointScreen};
use crate::control::{Control, chunks};
use crate::error::Result;
use crate::measure::{Side, correlation};
use crate::null::PValue;
use crate::numeric::chi_square::upper_tail;
use crate::random::Stream;
use crate::screen::tally::{SMALL_SCREEN, Tally};
use crate::screen::{Pair, Pairs, Selection};
use std::ops::Range;

/// A screen of no more pairs than this gives each its own null. A larger one samples this many.
const PILOT: usize = 4_096;
/// A pair is dropped untested only if its p-value seems this many times too large.
const GENEROSITY: f64 = 4.0;

/// A piece of work.
enum Area {
    /// Places in the two sides' orders.
    Grid(Range<usize>, Range<usize>),
    Listed(Range<usize>),
}

struct Scan<'a> {
    embedder: &'a Embedder<'a>,
    bounder: Option<Bounder<'a>>,
    listed: &'a [Pair],
    filter: &'a JointFilter,
    /// For each side, each feature's own RDC.
    own_rdc: [Vec<f64>; 2],
    /// For each side, the features by decreasing RDC.
    order: [Vec<u32>; 2],
}

#[derive(Default)]
struct Found {
    tests: u64,
    untestable: u64,
    /// Rows whose p-values are still 1, each with its null and its value.
    candidates: Vec<(JointHit, Key, f64)>,
}

pub(super) fn run(
    screen: &JointScreen,
    pairs: &Pairs,
    selection: &Selection,
    filter: &JointFilter,
    share: (usize, usize),
    control: &Control,
) -> Result<JointPart> {
    let sizes = screen.features.each_ref().map(Vec::len);
    let (listed, all) = match pairs {
        Pairs::Listed(listed) => (&listed[..], listed.len() as u64),
        Pairs::All => (&[][..], sizes[0] as u64 * sizes[1] as u64),
    };
    let mut part = JointPart { share, tally: Tally::new(*selection, all, all <= SMALL_SCREEN)?, untestable: 0 };
    control.expect(all / share.1 as u64);
    let (embedder, own_rdc) = (Embedder::for_pairs(screen, control)?, own_rdc(screen, control)?);
    let order = own_rdc.each_ref().map(|rdc| {
        let mut order: Vec<u32> = (0..rdc.len() as u32).collect();
        order.sort_by(|&a, &b| rdc[b as usize].max(0.0).total_cmp(&rdc[a as usize].max(0.0)));
        order
    });
    let can_bound = listed.is_empty() && !part.tally.keeps_all() && embedder.complete.basis.rank() > 0;
    let bounder = if can_bound { Bounder::new(screen, &embedder.complete)? } else { None };
    let scan = Scan { embedder: &embedder, bounder, listed, filter, own_rdc, order };

    let pilot = if all > PILOT as u64 { scan.pilot()? } else { Vec::new() };
    let mut nulls = Nulls::new(&embedder, all, &pilot);
    let lightest = scan.lightest_classes(&pilot)?;
    let areas = if matches!(pairs, Pairs::All) {
        scan.grid()
    } else {
        chunks(0..listed.len(), 256).map(Area::Listed).collect()
    };
    for areas in control.waves(areas.into_iter().skip(share.0).step_by(share.1), 16) {
        let cutoff = GENEROSITY * part.tally.cutoffs().kept;
        let least_value = nulls.least_critical_value(&lightest, cutoff)?;
        let mut candidates = Vec::new();
        for found in control.map(areas, |area| scan.search(area, &nulls, cutoff, least_value))? {
            part.tally.tests += found.tests;
            part.untestable += found.untestable;
            candidates.extend(found.candidates);
        }
        candidates.sort_by_key(|candidate| candidate.1);
        let tests: Vec<_> = candidates.iter().map(|&(hit, key, value)| (key, (hit.x, hit.w), value)).collect();
        let hits: Vec<_> = candidates
            .iter()
            .zip(nulls.p_values(&tests)?)
            .map(|(found, p_value)| JointHit { p_value, ..found.0 })
            .collect();
        hits.iter().for_each(|hit| part.tally.count(hit.p_value.p, 1));
        part.tally.offer(hits)?;
    }
    part.tally.least_p = nulls.least_p;
    Ok(part)
}

fn own_rdc(screen: &JointScreen, control: &Control) -> Result<[Vec<f64>; 2]> {
    let embedder = Embedder::for_single_features(screen, control)?;
    let side = |side: Side| {
        control.map(0..screen.features[side as usize].len() as u32, |feature| {
            Ok(embedder.embed(vec![screen.values(side, feature)])?.map_or(f64::NAN, |own| correlation(own.value)))
        })
    };
    Ok([side(Side::X)?, side(Side::Y)?])
}

impl Scan<'_> {
    /// A strong feature carries any partner. Meeting those first tightens the cutoff of `top` early.
    fn grid(&self) -> Vec<Area> {
        let rows = ((1 << 14) / self.embedder.screen.samples()).clamp(4, 64);
        let lanes = if self.bounder.is_some() { 32 * LANES } else { LANES };
        let all = chunks(0..self.order[0].len(), rows)
            .flat_map(|x| chunks(0..self.order[1].len(), lanes).map(move |w| (x.clone(), w)));
        let mut areas: Vec<_> = all.collect();
        let best = |side: usize, places: &Range<usize>| self.own_rdc[side][self.order[side][places.start] as usize];
        let promise = |(x, w): &(Range<usize>, Range<usize>)| best(0, x).max(best(1, w)).max(0.0);
        areas.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        areas.into_iter().map(|(x, w)| Area::Grid(x, w)).collect()
    }

    /// Random pairs, with their classes.
    fn pilot(&self) -> Result<Vec<(Key, Pair)>> {
        let classed = self.embedder.control.map(0..PILOT as u64, |number| {
            let mut stream = Stream::new(self.embedder.screen.permutations.seed, number);
            let pair = match self.listed {
                [] => (stream.below(self.order[0].len()) as u32, stream.below(self.order[1].len()) as u32),
                listed => listed[stream.below(listed.len())],
            };
            Ok(self.embedder.pair(pair)?.and_then(|embedded| embedded.class()).map(|class| (class, pair)))
        })?;
        Ok(classed.into_iter().flatten().collect())
    }

    /// The pilot's classes with the least rank and leverage, and so the lowest critical values,
    /// among the pairs that the bound applies to.
    fn lightest_classes(&self, pilot: &[(Key, Pair)]) -> Result<Vec<Key>> {
        const CLASSES: usize = 8;
        let Some(bounder) = &self.bounder else { return Ok(Vec::new()) };
        let mut sorted = pilot.to_vec();
        sorted.sort_unstable();
        let mut classes = Vec::new();
        for (class, (x, w)) in sorted {
            let is_new = classes.len() < CLASSES && classes.last() != Some(&class);
            if is_new && bounder.bounds(&bounder.row_table(x)?, &bounder.lane_table(&[w])?)[0].is_some() {
                classes.push(class);
            }
        }
        Ok(classes)
    }

    /// The pairs of `area` whose p-value may be at most `cutoff`.
    fn search(&self, area: Area, nulls: &Nulls<'_>, cutoff: f64, least_value: f64) -> Result<Found> {
        let (pairs, ruled_out) = match area {
            Area::Listed(range) => (self.listed[range].to_vec(), 0),
            Area::Grid(x, w) => self.within_reach(&self.order[0][x], &self.order[1][w], least_value)?,
        };
        let mut found = Found { tests: ruled_out, ..Found::default() };
        for pair in pairs {
            let Some(embedded) = self.embedder.pair(pair)? else {
                found.untestable += 1;
                continue;
            };
            found.tests += 1;
            if optimistic_p(&embedded) <= cutoff {
                found.candidates.push((self.row(pair, &embedded)?, nulls.key(&embedded), embedded.value));
            }
        }
        self.embedder.control.advance(found.tests + found.untestable);
        Ok(found)
    }

    /// The pairs whose value may reach `least_value`, and the number of the others.
    fn within_reach(&self, x: &[u32], w: &[u32], least_value: f64) -> Result<(Vec<Pair>, u64)> {
        let Some(bounder) = self.bounder.as_ref().filter(|_| least_value > 0.0) else {
            return Ok((x.iter().flat_map(|&x| w.iter().map(move |&w| (x, w))).collect(), 0));
        };
        let row_tables = x.iter().map(|&x| bounder.row_table(x)).collect::<Result<Vec<_>>>()?;
        let mut pairs = Vec::new();
        for lanes in w.chunks(LANES) {
            self.embedder.control.check()?;
            let lane_table = bounder.lane_table(lanes)?;
            for (&x, row_table) in x.iter().zip(&row_tables) {
                let bounds = lanes.iter().zip(bounder.bounds(row_table, &lane_table));
                pairs.extend(
                    bounds.filter(|(_, bound)| bound.is_none_or(|bound| bound >= least_value)).map(|(&w, _)| (x, w)),
                );
            }
        }
        let ruled_out = x.len() * w.len() - pairs.len();
        Ok((pairs, ruled_out as u64))
    }

    fn row(&self, (x, w): Pair, embedded: &Embedded) -> Result<JointHit> {
        let (statistic, r_squared) = (correlation(embedded.value), embedded.r_squared(self.embedder.control)?);
        Ok(JointHit {
            x,
            w,
            samples: embedded.ties.atom_of.len() as u32,
            statistic,
            r_squared,
            own_rdc: [self.own_rdc[0][x as usize], self.own_rdc[1][w as usize]],
            p_value: PValue::sampled(0, 0),
            score: embedded.comparison.scorer()(embedded.value),
            is_wanted: statistic >= self.filter.min_rdc
                && (r_squared <= self.filter.max_r2 || self.filter.max_r2 >= 1.0),
        })
    }
}

/// Well below the p-value: for normal data the largest root of a × b is at least a χ² on a + b − 1.
fn optimistic_p(Embedded { comparison, value, .. }: &Embedded) -> f64 {
    let sum = -(comparison.freedom as f64) * (1.0 - value.min(1.0 - 1e-12)).ln();
    upper_tail(sum, (comparison.x.rank() + comparison.y.rank() - 1) as f64) / GENEROSITY
}
