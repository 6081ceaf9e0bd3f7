//! Westfall and Young's step-down adjustment within each y feature, from pairs that arrive in any order.
//!
//! A pair of strength t counts a permutation in which it, or any weaker pair, reaches t. So a pair
//! that scores s in a permutation covers the strengths from its own up to s, and all that need be
//! kept of a permutation is the union of those intervals.

use super::row::{Hit, Pair};
use crate::error::Result;
use crate::memory::require_memory;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// The strengths that one permutation covers, with both ends.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Interval {
    pub permutation: u32,
    pub low: f32,
    pub high: f32,
}

/// Some of the pairs of one y feature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Family {
    pub permutations: u32,
    /// The number of its pairs in the whole screen, and the number here, testable or not.
    pub size: u32,
    pub seen: u32,
    /// Each testable pair's x and strength.
    pub members: Vec<(u32, f32)>,
    pub covered: Vec<Interval>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct MaxT {
    open: BTreeMap<u32, Family>,
    /// The adjusted p-values of the families that are complete.
    adjusted: Vec<(Pair, f64)>,
}

impl MaxT {
    pub fn add(&mut self, y: u32, mut family: Family) -> Result<()> {
        if let Some(earlier) = self.open.remove(&y) {
            family.seen += earlier.seen;
            family.members.extend(earlier.members);
            family.covered.extend(earlier.covered);
        }
        family.covered.sort_by(|a, b| a.permutation.cmp(&b.permutation).then(a.low.total_cmp(&b.low)));
        family.covered.dedup_by(|next, kept| {
            let overlaps = next.permutation == kept.permutation && next.low <= kept.high;
            kept.high = if overlaps { kept.high.max(next.high) } else { kept.high };
            overlaps
        });
        if family.seen == family.size {
            self.close(y, family);
            return Ok(());
        }
        let bytes = self.open.len() * size_of_val(&family.covered[..]);
        self.open.insert(y, family);
        require_memory(bytes as f64, "Max-T", "Lower `B`, or screen fewer `y` features at once")
    }

    fn close(&mut self, y: u32, Family { permutations, mut members, covered, .. }: Family) {
        members.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        let mut changes = vec![0_i64; members.len() + 1];
        for Interval { low, high, .. } in covered {
            changes[members.partition_point(|member| member.1 > high)] += 1;
            changes[members.partition_point(|member| member.1 >= low)] -= 1;
        }
        let (mut count, mut most) = (0, 0);
        for ((x, _), change) in members.into_iter().zip(changes) {
            count += change;
            most = most.max(count);
            self.adjusted.push(((x, y), (most + 1) as f64 / f64::from(permutations + 1)));
        }
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.adjusted.extend(other.adjusted);
        other.open.into_iter().try_for_each(|(y, family)| self.add(y, family))
    }

    /// Replaces `adjusted` by the max-T p-values, if there are any.
    pub fn adjust(self, hits: &[Hit], adjusted: &mut [f64]) {
        let by_pair: HashMap<Pair, f64> = self.adjusted.into_iter().collect();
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
}
