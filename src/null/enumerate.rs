//! The exact null, by listing every contingency table with the data's margins.
//!
//! Tied data have far fewer tables than permutations: two binary variables of any size have a
//! handful, and are always exact.

use super::layout::{Block, ties};
use super::permuted::PermutedStatistic;
use crate::control::Control;
use crate::error::Result;
use crate::numeric::vector::F64x4;
use statrs::function::factorial::{ln_binomial, ln_factorial};
use std::ops::Range;

/// Each table's value and its share of all permutations as a log count, if there are at most `most`.
pub(super) fn enumerate(
    statistic: &PermutedStatistic,
    most: usize,
    control: &Control,
) -> Result<Option<Vec<(f64, f64)>>> {
    // The bound is loose, so a search may still succeed somewhat above it.
    const OPTIMISM: f64 = 4.0;
    const DEEPEST: usize = 1_000;
    let layout = &statistic.layout;
    let mut bound = 0.0;
    let (mut pools, mut needs) = (Vec::new(), Vec::new());
    for block in &layout.blocks {
        let atoms: Vec<u32> = (0..block.len()).map(|index| layout.start[block.place(index)]).collect();
        let pool: Vec<(u32, usize)> = ties(&atoms).map(|tie| (atoms[tie.start], tie.len())).collect();
        let fixed: Vec<Range<usize>> = ties(&layout.fixed[block.active.clone()]).collect();
        if pool.len() == 1 || fixed.is_empty() {
            continue;
        }
        bound += ln_most_tables(
            fixed.iter().map(Range::len).chain([block.passive.len()]).collect(),
            pool.iter().map(|tie| tie.1).collect(),
        );
        if bound > (OPTIMISM * most as f64).ln() {
            return Ok(None);
        }
        needs.extend(
            fixed.iter().map(|tie| (pools.len(), block.active.start + tie.start..block.active.start + tie.end)),
        );
        pools.push((block.clone(), pool));
    }
    if needs.len() > DEEPEST {
        return Ok(None);
    }
    let mut search = Search {
        statistic,
        control,
        most,
        pools,
        needs: &needs,
        arrangement: layout.start.clone(),
        state: statistic.new_state(),
        scratch: statistic.reduction.scratch(),
        tables: Vec::new(),
    };
    let complete = search.start_tie(0, 0.0);
    control.check()?;
    Ok(complete.then_some(search.tables))
}

/// The log of a bound on the number of tables with these row and column sums.
fn ln_most_tables(rows: Vec<usize>, columns: Vec<usize>) -> f64 {
    let bound = |rows: &[usize], columns: usize| {
        let spreads = rows.iter().map(|&sum| ln_binomial((sum + columns - 1) as u64, sum as u64));
        let (total, largest) = spreads.fold((0.0, 0.0_f64), |(total, largest), ways| (total + ways, largest.max(ways)));
        let orders = ln_factorial(rows.iter().sum::<usize>() as u64)
            - rows.iter().map(|&sum| ln_factorial(sum as u64)).sum::<f64>();
        // The other rows determine the largest.
        (total - largest).min(orders)
    };
    // With k distinct values a side there are at least k! tables.
    if rows.len().min(columns.len()) > 12 {
        return f64::INFINITY;
    }
    bound(&rows, columns.len()).min(bound(&columns, rows.len()))
}

struct Search<'a> {
    statistic: &'a PermutedStatistic,
    control: &'a Control,
    most: usize,
    /// For each block that can vary, its moving atoms and how many of each are still unplaced.
    pools: Vec<(Block, Vec<(u32, usize)>)>,
    /// Each active tie's pool and places.
    needs: &'a [(usize, Range<usize>)],
    arrangement: Vec<u32>,
    state: Vec<F64x4>,
    scratch: Vec<F64x4>,
    tables: Vec<(f64, f64)>,
}

/// Each step returns false once the search is abandoned.
impl Search<'_> {
    fn start_tie(&mut self, need: usize, ln_ways: f64) -> bool {
        match self.needs.get(need) {
            Some((pool, places)) => {
                let unplaced = self.pools[*pool].1.iter().map(|tie| tie.1).sum();
                self.fill(need, places.start, 0, unplaced, ln_ways)
            }
            None => self.record(ln_ways),
        }
    }

    /// Fills a tie from `place` on, with the `available` samples of the atoms from `first` on.
    fn fill(&mut self, need: usize, place: usize, first: usize, mut available: usize, ln_ways: f64) -> bool {
        let (pool, end) = (self.needs[need].0, self.needs[need].1.end);
        if place == end {
            return self.start_tie(need + 1, ln_ways);
        }
        for index in first..self.pools[pool].1.len() {
            let (atom, count) = self.pools[pool].1[index];
            available -= count;
            for taken in (end - place).saturating_sub(available).max(1)..=count.min(end - place) {
                self.arrangement[place..place + taken].fill(atom);
                self.pools[pool].1[index].1 = count - taken;
                if !self.fill(
                    need,
                    place + taken,
                    index + 1,
                    available,
                    ln_ways + ln_binomial(count as u64, taken as u64),
                ) {
                    return false;
                }
            }
            self.pools[pool].1[index].1 = count;
            if available < end - place {
                break;
            }
        }
        true
    }

    fn record(&mut self, ln_ways: f64) -> bool {
        if self.tables.len() == self.most || self.control.check().is_err() {
            return false;
        }
        for (block, pool) in &self.pools {
            let mut place = block.passive.start;
            for &(atom, count) in pool {
                self.arrangement[place..place + count].fill(atom);
                place += count;
            }
        }
        let value = self.statistic.evaluate(&self.arrangement, &mut self.state, &mut self.scratch);
        self.tables.push((value, ln_ways));
        true
    }
}
