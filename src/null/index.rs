//! Finding the steps of millions of roughly known values in a null.

use super::steps::Steps;

/// A value is placed only if its bounds' p-values are within this ratio.
const LOOSEST: f64 = 1.005;
const MOST_CELLS: usize = 1 << 14;

/// An even grid over the body of a null. It is the same however far the tail was followed.
pub(crate) struct StepIndex {
    start: f64,
    cells_per_unit: f64,
    /// Each cell's first step, and the largest value whose p-value is barely below that step's.
    cells: Vec<(u32, f32)>,
}

impl StepIndex {
    pub fn new(steps: &Steps) -> Self {
        let (values, count) = (&steps.values[..steps.body], (4 * steps.body).min(MOST_CELLS));
        let width = values[values.len() - 1] + steps.tolerance - values[0];
        let mut index = Self { start: values[0], cells_per_unit: count as f64 / width, cells: Vec::new() };
        let mut last = 0;
        for (step, &value) in values.iter().enumerate() {
            while last + 1 < values.len() && steps.at(step).p <= LOOSEST * steps.at(last + 1).p {
                last += 1;
            }
            index.cells.resize(index.cell(value) + 1, (step as u32, (values[last] as f32).next_down()));
        }
        index
    }

    #[inline(always)]
    fn cell(&self, value: f64) -> usize {
        ((value - self.start) * self.cells_per_unit) as u32 as usize
    }

    /// A step whose p-value is at least that of any value within the bounds, and barely above.
    #[inline(always)]
    pub fn step_within(&self, steps: &Steps, (low, high): (f64, f64)) -> Option<usize> {
        let (low, high, values) = (low - steps.tolerance, high - steps.tolerance, &steps.values);
        if let Some(&(step, most)) = self.cells.get(self.cell(low))
            && high <= f64::from(most)
        {
            return Some(step as usize);
        }
        let step = values.partition_point(|&known| known < low);
        let last = step + values[step..].partition_point(|&known| known < high);
        (step == last || steps.at(step).p <= LOOSEST * steps.at(last).p).then_some(step)
    }
}
