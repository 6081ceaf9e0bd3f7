//! A step function from a statistic's value to its p-value.

use super::p_value::{PType, PValue};

pub(crate) struct Steps {
    /// In increasing order. The steps are numbered by them, and one more lies `beyond`.
    pub(super) values: Vec<f64>,
    pub(super) p_values: Vec<PValue>,
    pub(super) beyond: PValue,
    /// How many of the steps are not from the tail.
    pub(super) body: usize,
    /// Values that differ by no more than this are tied.
    pub(super) tolerance: f64,
}

impl Steps {
    /// With none known yet.
    pub(super) fn new(beyond: PValue, tolerance: f64) -> Self {
        Self { values: Vec::new(), p_values: Vec::new(), beyond, body: 0, tolerance }
    }

    /// From every table's value and the log of its number of permutations.
    pub(super) fn exact(mut tables: Vec<(f64, f64)>, tolerance: f64) -> Self {
        tables.sort_by(|a, b| b.0.total_cmp(&a.0));
        let most = tables.iter().map(|table| table.1).fold(0.0, f64::max);
        // Small counts are recovered as whole numbers, so that the p-values are exact fractions.
        let ways = |ln_ways: f64| if most < 25.0 { ln_ways.exp().round() } else { (ln_ways - most).exp() };
        let mut total = 0.0;
        let mut running = |table: &(f64, f64)| {
            total += ways(table.1);
            total
        };
        let at_or_above: Vec<f64> = tables.iter().map(&mut running).collect();
        let p_value = |ways: &f64| PValue::new(ways / total, 0.0, PType::Exact);
        let mut steps = Self {
            values: tables.iter().rev().map(|table| table.0).collect(),
            p_values: at_or_above.iter().rev().map(p_value).collect(),
            body: tables.len(),
            ..Self::new(p_value(&total), tolerance)
        };
        steps.beyond = steps.p_value(tables[0].0);
        steps
    }

    pub(super) fn last(&self) -> PValue {
        self.at(self.values.len() - 1)
    }

    /// The largest value that lies on a known step.
    pub(super) fn reach(&self) -> f64 {
        self.values.last().map_or(f64::NEG_INFINITY, |last| last + self.tolerance)
    }

    /// The number of steps, counting the one beyond the last value.
    pub fn count(&self) -> usize {
        self.values.len() + 1
    }

    #[inline(always)]
    pub fn of(&self, value: f64) -> usize {
        let least = value - self.tolerance;
        self.values.partition_point(|&known| known < least)
    }

    #[inline]
    pub fn at(&self, step: usize) -> PValue {
        self.p_values.get(step).copied().unwrap_or(self.beyond)
    }

    pub fn p_value(&self, value: f64) -> PValue {
        self.at(self.of(value))
    }
}
