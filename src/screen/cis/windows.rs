//! Which variants each gene meets.

use crate::control::chunks;
use crate::error::{Result, require};
use crate::screen::plan::Unit;
use crate::screen::source::BLOCK_VALUES;
use std::ops::Range;

/// For each gene, a range of variants.
pub(in crate::screen) struct Windows(pub Vec<Range<usize>>);

impl Windows {
    pub fn new(windows: Vec<Range<usize>>, [variants, genes]: [usize; 2]) -> Result<Self> {
        let are_valid = windows.len() == genes
            && windows.iter().all(|own| own.start < own.end && own.end <= variants)
            && windows.is_sorted_by_key(|own| own.start);
        let rule = "a range of variants for each gene, none empty, in order of their starts";
        require(are_valid, "windows", rule, windows.len()).map(|()| Self(windows))
    }

    /// Runs of variants, each with the run of genes whose windows it touches.
    pub fn units(&self, samples: usize) -> Vec<Unit> {
        let mut covered: Vec<Range<usize>> = Vec::new();
        for window in &self.0 {
            match covered.last_mut() {
                Some(last) if window.start <= last.end => last.end = last.end.max(window.end),
                _ => covered.push(window.clone()),
            }
        }
        let mut first = 0;
        let unit = |variants: Range<usize>| {
            first += self.0[first..].iter().take_while(|own| own.end <= variants.start).count();
            let genes = first..self.0.partition_point(|own| own.start < variants.end);
            Unit::Rectangle {
                places: [0..variants.len(), 0..genes.len()],
                features: [variants, genes],
                is_triangle: false,
            }
        };
        covered.into_iter().flat_map(|run| chunks(run, (BLOCK_VALUES / samples).max(64))).map(unit).collect()
    }

    /// Cuts some `variants` wherever the window of one of these `genes` starts or ends.
    pub(super) fn segments(&self, variants: Range<usize>, genes: Range<usize>) -> Vec<Range<usize>> {
        let ends = self.0[genes].iter().flat_map(|own| [own.start, own.end]).filter(|end| variants.contains(end));
        let mut cuts = Vec::from_iter(ends.chain([variants.start, variants.end]));
        cuts.sort_unstable();
        cuts.dedup();
        cuts.windows(2).map(|ends| ends[0]..ends[1]).collect()
    }
}
