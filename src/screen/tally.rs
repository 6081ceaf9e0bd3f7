//! Keeping a screen's best rows, and enough of the others to adjust them.

use crate::error::{Error, Result, require, require_memory};
use crate::null::adjust::{Adjust, Ranked};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// Dropped p-values are counted in bins this wide on the log scale, and rounded up.
const BIN_WIDTH: f64 = 0.002;
const MOST_ROWS: f64 = 5e7;
/// Here and in the caller's table.
const BYTES_PER_ROW: f64 = 250.0;

/// Which rows a screen returns, and how it adjusts them. Adjustment is always over all tests.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The adjustment for multiple testing.
    pub adjust: Adjust,
    /// The largest unadjusted p-value to return.
    pub max_p: f64,
    /// The most rows to return.
    pub top: usize,
}

impl Default for Selection {
    /// Every row, with Benjamini and Hochberg's adjustment.
    fn default() -> Self {
        Self { adjust: Adjust::Bh, max_p: 1.0, top: usize::MAX }
    }
}

impl Selection {
    pub(crate) fn validate(&self) -> Result<()> {
        require(self.max_p > 0.0 && self.max_p <= 1.0, "max_p", "above 0 and at most 1", self.max_p)?;
        require(self.top > 0, "top", "at least 1", self.top)
    }
}

/// A row that can be ranked.
pub(crate) trait Row {
    fn p(&self) -> f64;
    /// Orders equal p-values: effect sizes, larger first, and then indices that tell any two rows apart.
    fn tie_break(&self) -> ([f64; 2], u32, u32);

    /// Whether it may be returned at all. Other rows only count towards the adjustment.
    fn is_wanted(&self) -> bool {
        true
    }

    fn rank_against(&self, other: &Self) -> Ordering {
        self.p().total_cmp(&other.p()).then_with(|| {
            let (own, other) = (self.tie_break(), other.tie_break());
            other.0.partial_cmp(&own.0).unwrap_or(Ordering::Equal).then((own.1, own.2).cmp(&(other.1, other.2)))
        })
    }
}

/// The p-values up to which pairs still matter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cutoffs {
    /// Above this a pair cannot be returned.
    pub kept: f64,
    /// Above this it cannot change the adjustment either, and need not be counted.
    pub counted: f64,
}

/// The outcome does not depend on the order in which rows and counts arrive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tally<R> {
    selection: Selection,
    /// Whether all rows stay until they are adjusted, which is then exact.
    keeps_all: bool,
    most_tests: u64,
    rows: Vec<R>,
    cutoff: f64,
    /// Every test's p-value, kept or not, by bin from 1 downwards.
    histogram: Vec<u64>,
    pub tests: u64,
    /// The smallest p-value that any of the nulls can give.
    pub least_p: f64,
}

impl<R: Row> Tally<R> {
    /// Refuses at once if the rows would not fit.
    pub fn new(selection: Selection, most_tests: u64, is_small: bool) -> Result<Self> {
        selection.validate()?;
        let expected = (most_tests as f64 * selection.max_p).min(selection.top as f64);
        let needs_all = matches!(selection.adjust, Adjust::Hommel | Adjust::MaxT);
        let keeps_all = is_small || needs_all || expected >= most_tests as f64;
        if needs_all {
            check_rows(most_tests as f64, "Choose another `adjust`, so that `top` or `max_p` can drop rows")?;
        }
        check_rows(if keeps_all { most_tests as f64 } else { expected }, FEWER_ROWS)?;
        let cutoff = if keeps_all { 1.0 } else { selection.max_p };
        Ok(Self {
            selection,
            keeps_all,
            most_tests,
            rows: Vec::new(),
            cutoff,
            histogram: Vec::new(),
            tests: 0,
            least_p: 1.0,
        })
    }

    pub fn keeps_all(&self) -> bool {
        self.keeps_all
    }

    pub fn cutoffs(&self) -> Cutoffs {
        let kept = self.rows.len().min(self.selection.top) as u64;
        let relevant = self.selection.adjust.relevant_up_to(self.cutoff, kept, self.most_tests);
        // The margin keeps a partly counted bin from mattering.
        Cutoffs { kept: self.cutoff, counted: relevant * (1.0 + 10.0 * BIN_WIDTH) }
    }

    /// Notes `tests` tests with a p-value of at most `p`. Those never noted count as 1.
    pub fn count(&mut self, p: f64, tests: u64) {
        if self.keeps_all {
            return;
        }
        let bin = bin_of(p);
        if bin >= self.histogram.len() {
            self.histogram.resize(bin + 1, 0);
        }
        self.histogram[bin] += tests;
    }

    /// Keeps those of `rows` that may be returned. They must be [counted](Self::count) as well.
    pub fn offer(&mut self, rows: impl IntoIterator<Item = R>) -> Result<()> {
        let (before, top) = (self.rows.len(), self.selection.top);
        self.rows.extend(rows.into_iter().filter(|row| self.keeps_all || (row.p() <= self.cutoff && row.is_wanted())));
        if !self.keeps_all && self.rows.len() > top.saturating_add(top / 4) {
            self.cutoff = self.rows.select_nth_unstable_by(top - 1, R::rank_against).1.p();
            self.rows.truncate(top);
        }
        if !self.keeps_all && before >> 20 < self.rows.len() >> 20 {
            check_rows(self.rows.len() as f64, FEWER_ROWS)?;
        }
        Ok(())
    }

    pub fn absorb(&mut self, other: Self) -> Result<()> {
        self.tests += other.tests;
        self.least_p = self.least_p.min(other.least_p);
        self.histogram.resize(self.histogram.len().max(other.histogram.len()), 0);
        self.histogram.iter_mut().zip(other.histogram).for_each(|(count, more)| *count += more);
        self.offer(other.rows)
    }

    /// Forgets the counts from the last row's bin on, for a screen that stops counting at its cutoff.
    pub fn forget_beyond_rows(&mut self) {
        self.sort();
        let last = self.rows.last().map_or(usize::MAX, |row| bin_of(row.p()) + 1);
        self.histogram.iter_mut().take(last).for_each(|count| *count = 0);
    }

    fn sort(&mut self) {
        self.rows.sort_unstable_by(R::rank_against);
        if !self.keeps_all {
            self.rows.truncate(self.selection.top);
        }
    }

    /// The selected rows in order, and their adjusted p-values, which `amend` may change first.
    pub fn finish(mut self, amend: impl FnOnce(&[R], &mut [f64])) -> (Vec<R>, Vec<f64>) {
        let Selection { adjust, max_p, top } = self.selection;
        self.sort();
        // The rows, with the upper edge of each bin that holds other tests too, in one order.
        let (mut ranked, mut is_row) = (Vec::<Ranked>::new(), Vec::new());
        let mut bins = self.histogram.iter().enumerate().rev().filter(|(_, count)| **count > 0).peekable();
        let (mut rank, mut counted) = (0, 0);
        for p in self.rows.iter().map(|row| Some(row.p())).chain([None]) {
            while let Some((bin, count)) = bins.next_if(|(bin, _)| p.is_none_or(|p| *bin > bin_of(p))) {
                counted += count;
                if counted > rank {
                    rank = counted;
                    ranked.push(Ranked { p: (-(bin as f64) * BIN_WIDTH).exp(), rank });
                    is_row.push(false);
                }
            }
            if let Some(p) = p {
                rank += 1;
                ranked.push(Ranked { p, rank });
                is_row.push(true);
            }
        }
        let mut adjusted = adjust.apply(&ranked, self.tests);
        let mut is_row = is_row.into_iter();
        adjusted.retain(|_| is_row.next() == Some(true));
        amend(&self.rows, &mut adjusted);
        self.rows.into_iter().zip(adjusted).filter(|(row, _)| row.p() <= max_p && row.is_wanted()).take(top).unzip()
    }
}

fn bin_of(p: f64) -> usize {
    (-p.ln() / BIN_WIDTH - 1e-9) as usize
}

/// Orders the parts of a screen, given as (index, count), and checks that each is there once.
pub(crate) fn first_and_rest<P>(mut parts: Vec<P>, share: impl Fn(&P) -> (usize, usize)) -> Result<(P, Vec<P>)> {
    parts.sort_by_key(&share);
    let shares: Vec<(usize, usize)> = parts.iter().map(share).collect();
    let is_whole = !parts.is_empty() && shares.iter().zip(0..).all(|(&share, index)| share == (index, shares.len()));
    require(is_whole, "parts", "each part once", shares)?;
    Ok((parts.remove(0), parts))
}

/// Up to this many pairs, every row is kept until it has been adjusted.
pub(crate) const SMALL_SCREEN: u64 = 1 << 16;

const FEWER_ROWS: &str = "Set `top` or a lower `max_p`";

fn check_rows(rows: f64, advice: &'static str) -> Result<()> {
    if rows > MOST_ROWS {
        let problem = format!("The result would have {rows:.0} rows or more, and the limit is {MOST_ROWS}");
        return Err(Error::TooLarge { problem, advice });
    }
    require_memory(rows * BYTES_PER_ROW, "The result", advice)
}
