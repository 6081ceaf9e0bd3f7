//! Finding the steps of millions of roughly known values in a null.

use super::distribution::Null;

/// A value is placed only if its bounds' p-values are within this ratio.
const LOOSEST: f64 = 1.005;
const CELLS: usize = 1 << 14;

/// An even grid over the values that a null had when it was indexed, with each cell's first step.
pub(crate) struct StepIndex {
    start: f64,
    cells_per_unit: f64,
    first_steps: Vec<u32>,
}

impl StepIndex {
    pub fn new(null: &Null) -> Self {
        let start = null.values()[0];
        let mut index = Self { start, cells_per_unit: CELLS as f64 / (null.reach() - start), first_steps: Vec::new() };
        let mut first_steps = Vec::with_capacity(CELLS + 1);
        for (&value, step) in null.values().iter().zip(0..) {
            first_steps.resize(index.cell(value) + 1, step);
        }
        first_steps.resize(CELLS + 1, null.values().len() as u32);
        index.first_steps = first_steps;
        index
    }

    #[inline(always)]
    fn cell(&self, value: f64) -> usize {
        (((value - self.start) * self.cells_per_unit) as u32 as usize).min(CELLS)
    }

    /// A step whose p-value is at least that of any value within the bounds, and barely above.
    #[inline(always)]
    pub fn step_within(&self, null: &Null, (low, high): (f64, f64)) -> Option<usize> {
        let (low, high, values) = (low - null.tolerance(), high - null.tolerance(), null.values());
        // Usually the cell's first step will do, and among counts its allowance needs no search.
        let step = self.first_steps[self.cell(low)] as usize;
        let allowed = step + (null.outcomes.saturating_sub(step) as u32 as f64 * (1.0 - 1.0 / LOOSEST)) as u32 as usize;
        if allowed < null.counted_steps() && high <= values[allowed] {
            return Some(step);
        }
        let step = values.partition_point(|&known| known < low);
        let last = step + values[step..].iter().take_while(|&&known| known < high).count();
        (step == last || null.at_step(step).p <= LOOSEST * null.at_step(last).p).then_some(step)
    }
}
