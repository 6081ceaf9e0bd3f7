//! Sorting a unit's pairs into jobs.

use super::embedding::Feature;
use crate::screen::driver::{Area, Member, Members};

/// Pairs that are worked on together.
pub(super) struct Jobs<'a> {
    /// Each side of these has one pattern, or one class of them, and no missing values. The largest come first.
    pub rectangles: Vec<Area<'a, Feature>>,
    pub others: Vec<Members<'a, Feature>>,
}

impl<'a> Jobs<'a> {
    /// With rectangles of at least `fewest` pairs. A feature that `stands_apart` is not mixed with its class.
    pub fn of(area: &Area<'a, Feature>, fewest: u64, stands_apart: impl Fn(&Feature) -> bool) -> Self {
        /// Pairs come in squares of this many groups a side, whose patterns stay in the cache.
        const GROUPS_AT_ONCE: usize = 32;
        let &Area::Rectangle { sides, is_triangle } = area else {
            return Self { rectangles: Vec::new(), others: area.pairs().collect() };
        };
        let is_alike = |Member { feature: a, .. }: &Member<Feature>, Member { feature: b, .. }: &Member<Feature>| {
            a.class == b.class && (a.fingerprint == b.fingerprint || !stands_apart(a) && !stands_apart(b))
        };
        let [x, y] = sides.map(|side| Vec::from_iter(side.chunk_by(is_alike).enumerate()));
        let squares = x.chunks(GROUPS_AT_ONCE).flat_map(|x| y.chunks(GROUPS_AT_ONCE).map(move |y| (x, y)));
        let mut jobs = Self { rectangles: Vec::new(), others: Vec::new() };
        for (&(i, x), &(j, y)) in squares.flat_map(|(x, y)| x.iter().flat_map(move |x| y.iter().map(move |y| (x, y)))) {
            let job = Area::Rectangle { sides: [x, y], is_triangle: is_triangle && i == j };
            if is_triangle && j < i {
                continue;
            }
            if job.len() >= fewest && x[0].feature.is_complete && y[0].feature.is_complete {
                jobs.rectangles.push(job);
            } else {
                jobs.others.extend(job.pairs());
            }
        }
        jobs.rectangles.sort_by_key(|job| std::cmp::Reverse(job.len()));
        jobs
    }
}
