//! Keeping a screen's best rows, and enough of the others to adjust them.

use super::genes::Genes;
use super::max_t::MaxT;
use super::row::{Contrast, Hit, Pair, ScreenResult, Selection, Skipped};
use crate::error::{Error, Result, Untestable};
use crate::memory::require_memory;
use crate::null::adjust::{Adjust, RankedP};
use serde::{Deserialize, Serialize};

/// Dropped p-values are counted in bins this wide on the log scale, and rounded up.
const BIN_WIDTH: f64 = 0.002;
const MOST_ROWS: f64 = 5e7;
/// Here and in the caller's table.
const BYTES_PER_ROW: f64 = 300.0;

/// The p-values up to which pairs still matter.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Cutoffs {
    /// Above this a pair cannot be returned.
    pub kept: f64,
    /// Above this it cannot change the adjustment either, and need not be counted.
    pub counted: f64,
}

/// The outcome does not depend on the order in which rows, counts and other tables arrive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    selection: Selection,
    pairs: u64,
    /// Whether all rows stay until they are adjusted, which is then exact.
    pub keeps_all: bool,
    /// Whether pairs above `cutoffs.kept` were passed over without being counted.
    pub is_pruned: bool,
    pub cutoffs: Cutoffs,
    rows: Vec<Hit>,
    /// Every test's p-value, kept or not, by bin from 1 downwards.
    histogram: Vec<u64>,
    pub tests: u64,
    pub untestable: u64,
    skipped: Vec<Skipped>,
    /// The smallest p-value that any of the nulls can give.
    least_p: f64,
    informative: Option<usize>,
    pub max_t: MaxT,
    pub genes: Genes,
}

impl Table {
    /// For a screen of `pairs` pairs.
    pub fn new(selection: Selection, pairs: u64) -> Self {
        let keeps_all = selection.keeps_all(pairs);
        Self {
            selection,
            pairs,
            keeps_all,
            is_pruned: false,
            cutoffs: Cutoffs { kept: if keeps_all { 1.0 } else { selection.max_p }, counted: f64::MAX },
            rows: Vec::new(),
            histogram: Vec::new(),
            tests: 0,
            untestable: 0,
            skipped: Vec::new(),
            least_p: 1.0,
            informative: None,
            max_t: MaxT::default(),
            genes: Genes::default(),
        }
    }

    /// An empty table that starts from this one's cutoffs.
    pub fn successor(&self) -> Self {
        Self { cutoffs: self.cutoffs, ..Self::new(self.selection, self.pairs) }
    }

    /// Refuses at once if the rows of about this many `tests` would not fit.
    pub fn check_size(&self, tests: f64) -> Result<()> {
        self.check_rows(if self.keeps_all {
            tests
        } else {
            (tests * self.selection.max_p).min(self.selection.top as f64)
        })
    }

    fn check_rows(&self, rows: f64) -> Result<()> {
        let advice = match self.selection.adjust {
            Adjust::Hommel | Adjust::MaxT => "Choose another `adjust`, so that `top` or `max_p` can drop rows",
            _ if self.selection.is_by_y => "Screen fewer features or groups at once",
            _ => "Set `top` or a lower `max_p`",
        };
        if rows > MOST_ROWS {
            let problem = format!("The result would have {rows:.0} rows or more, and the limit is {MOST_ROWS}");
            return Err(Error::TooLarge { problem, advice });
        }
        require_memory(rows * BYTES_PER_ROW - size_of_val(&self.rows[..]) as f64, "The result", advice)
    }

    /// Whether `top` has yet to cut any row, so that the next few may lower the cutoffs by far.
    pub fn is_filling(&self) -> bool {
        !self.keeps_all && (self.selection.top as u64) < self.pairs && self.cutoffs.kept == self.selection.max_p
    }

    /// Takes in rows that were tested in full.
    pub fn record(&mut self, hits: Vec<Hit>) -> Result<()> {
        self.tests += hits.len() as u64;
        hits.iter().for_each(|hit| self.count(hit.p_value.p, 1));
        self.offer(hits)
    }

    /// Notes that some test could have had this p-value.
    pub fn can_reach(&mut self, p: f64) {
        self.least_p = self.least_p.min(p);
    }

    /// Keeps the most that any test had.
    pub fn note_informative(&mut self, count: Option<usize>) {
        self.informative = self.informative.max(count);
    }

    /// Counts pairs that cannot be tested, and lists them if asked.
    pub fn skip(&mut self, pairs: impl Iterator<Item = Pair>, samples: usize, reason: Untestable, lists_skipped: bool) {
        for (x, y) in pairs {
            self.untestable += 1;
            self.skipped.extend(lists_skipped.then_some(Skipped { x, y, samples: samples as u32, reason }));
        }
    }

    /// Notes `tests` tests with a p-value of at most `p`. Those never noted count as 1.
    pub fn count(&mut self, p: f64, tests: u64) {
        if !self.keeps_all {
            let bin = bin_of(p);
            self.histogram.resize(self.histogram.len().max(bin + 1), 0);
            self.histogram[bin] += tests;
        }
    }

    /// Keeps those of `rows` that may be returned. They must be [counted](Self::count) as well.
    pub fn offer(&mut self, mut rows: Vec<Hit>) -> Result<()> {
        const ROWS_BETWEEN_CHECKS: usize = 1 << 18;
        let (before, top) = (self.rows.len(), self.selection.top);
        rows.retain(|row| self.keeps_all || (row.p_value.p <= self.cutoffs.kept && self.selection.admits(row)));
        if before / ROWS_BETWEEN_CHECKS < (before + rows.len()) / ROWS_BETWEEN_CHECKS {
            self.check_rows((before + rows.len()) as f64)?;
        }
        self.rows.append(&mut rows);
        if !self.keeps_all {
            self.tighten(top / 4);
        }
        Ok(())
    }

    /// Lowers the cutoffs. Rows beyond `top` are dropped once there are more than `spare` of them.
    pub fn tighten(&mut self, spare: usize) -> Cutoffs {
        let top = self.selection.top;
        if self.rows.len() > top.saturating_add(spare) {
            self.cutoffs.kept = self.rows.select_nth_unstable_by(top - 1, Hit::rank_against).1.p_value.p;
            self.rows.truncate(top);
        }
        let relevant =
            self.selection.adjust.relevant_up_to(self.cutoffs.kept, self.rows.len().min(top) as u64, self.pairs);
        // The margin keeps a partly counted bin from mattering.
        self.cutoffs.counted = self.cutoffs.counted.min(relevant * (1.0 + 10.0 * BIN_WIDTH));
        self.cutoffs
    }

    /// Gives each row the contrast of its x.
    pub fn add_contrasts(&mut self, of: impl Fn(u32) -> Option<Contrast>) {
        self.rows.iter_mut().for_each(|row| row.contrast = of(row.x));
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.tests += other.tests;
        self.untestable += other.untestable;
        self.skipped.extend(other.skipped);
        self.can_reach(other.least_p);
        self.note_informative(other.informative);
        self.is_pruned |= other.is_pruned;
        self.max_t.merge(other.max_t)?;
        self.genes.merge(other.genes);
        self.histogram.resize(self.histogram.len().max(other.histogram.len()), 0);
        self.histogram.iter_mut().zip(other.histogram).for_each(|(count, more)| *count += more);
        self.offer(other.rows)
    }

    pub fn finish(mut self) -> ScreenResult {
        self.rows.sort_unstable_by(Hit::rank_against);
        if !self.keeps_all {
            self.rows.truncate(self.selection.top);
        }
        if self.is_pruned {
            // From the last row's bin on, the counts depend on when the cutoff fell.
            let last = self.rows.last().map_or(usize::MAX, |row| bin_of(row.p_value.p) + 1);
            self.histogram.iter_mut().take(last).for_each(|count| *count = 0);
        }
        let mut adjusted = self.adjusted();
        let Self {
            selection, rows: mut hits, tests, untestable, mut skipped, least_p, informative, max_t, genes, ..
        } = self;
        max_t.adjust(&hits, &mut adjusted);
        let mut returned = Vec::new();
        let is_returned = Vec::from_iter(hits.iter().map(|hit| {
            let family = if selection.is_by_y { hit.y as usize } else { 0 };
            returned.resize(returned.len().max(family + 1), 0);
            returned[family] += usize::from(selection.admits(hit));
            selection.admits(hit) && returned[family] <= selection.top
        }));
        let [mut of_hits, mut of_adjusted] = [is_returned.iter(), is_returned.iter()];
        hits.retain(|_| of_hits.next() == Some(&true));
        adjusted.retain(|_| of_adjusted.next() == Some(&true));
        skipped.sort_by_key(|pair| pair.x);
        ScreenResult {
            hits,
            adjusted,
            tests,
            untestable,
            skipped,
            least_p,
            informative,
            genes: genes.finish(selection.adjust),
        }
    }

    /// Adjusts the sorted rows, in one order with the upper edge of each bin that holds other tests too.
    fn adjusted(&self) -> Vec<f64> {
        let (mut ranked, mut is_row) = (Vec::<RankedP>::new(), Vec::new());
        let mut bins = self.histogram.iter().enumerate().rev().filter(|(_, count)| **count > 0).peekable();
        let (mut rank, mut counted) = (0, 0);
        for p in self.rows.iter().map(|row| Some(row.p_value.p)).chain([None]) {
            while let Some((bin, count)) = bins.next_if(|(bin, _)| p.is_none_or(|p| *bin > bin_of(p))) {
                counted += count;
                if counted > rank {
                    rank = counted;
                    ranked.push(RankedP { p: (-(bin as f64) * BIN_WIDTH).exp(), rank });
                    is_row.push(false);
                }
            }
            if let Some(p) = p {
                rank += 1;
                ranked.push(RankedP { p, rank });
                is_row.push(true);
            }
        }
        let adjusted = self.selection.adjust.apply(&ranked, self.tests);
        adjusted.into_iter().zip(is_row).filter_map(|(p, is_row)| is_row.then_some(p)).collect()
    }
}

fn bin_of(p: f64) -> usize {
    (-p.ln() / BIN_WIDTH - 1e-9) as usize
}
