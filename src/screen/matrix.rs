//! A screen's coefficients without their tests.

use super::direct::Tester;
use super::plan::{Job, Plan};
use super::{Pairs, Screen};
use crate::control::Control;
use crate::error::{Result, if_testable, require_memory};
use crate::measure::Side;
use ndarray::{Array2, ShapeBuilder};
use std::sync::{Mutex, PoisonError};

impl Screen {
    /// The measure for each `x` feature (rows) and each `y` feature (columns), or for all pairs
    /// within `x`. A pair that defines no value gets NaN.
    pub fn coefficients(&self, control: &Control) -> Result<Array2<f64>> {
        let shape = (self.x.len(), self.features(Side::Y).len());
        let advice = "Screen the pairs with `top` or `max_p` instead";
        require_memory(40.0 * shape.0 as f64 * shape.1 as f64, "The matrix", advice)?;
        let matrix = Mutex::new(Array2::from_elem(shape.f(), f64::NAN));
        let plan = Plan::new(self, &Pairs::All, control)?;
        let fill = |job: &Job| {
            let Ok(tester) = if_testable(Tester::new(&plan, job))? else { return Ok(()) };
            let values = tester.map(|pair| {
                control.advance(1);
                Ok(self.options.measure.statistic(tester.value(pair)?))
            })?;
            let mut matrix = matrix.lock().unwrap_or_else(PoisonError::into_inner);
            for ((x, y), value) in plan.members(job).zip(values) {
                matrix[(x as usize, y as usize)] = value;
                if self.is_within() {
                    matrix[(y as usize, x as usize)] = value;
                }
            }
            Ok(())
        };
        control.expect(plan.count(|_| true));
        control.run(20.0 * (self.samples * shape.0 * shape.1) as f64, || {
            plan.each_batch(|jobs, _| control.map(&jobs, fill).map(drop))?;
            let diagonal = (0..shape.0 as u32).filter(|_| self.is_within()).map(|feature| (feature, feature));
            control.map(&plan.jobs_for(diagonal.collect())?.0, fill)
        })?;
        Ok(matrix.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
