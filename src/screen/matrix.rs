//! A screen's coefficients without their tests.

use super::direct::Tester;
use super::plan::{Job, Plan};
use super::{Pair, Pairs, Screen};
use crate::control::Control;
use crate::error::{Result, if_testable, require_memory};
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::numeric::matrix::product;
use crate::numeric::vector::{Quad, vectorized};
use faer::Mat;
use ndarray::{Array2, ShapeBuilder};
use std::sync::{Mutex, PoisonError};

/// A matrix product pays from about this many features a side.
const FEWEST_IN_BLOCK: usize = 8;

impl Screen {
    /// The measure for each `x` feature (rows) and each `y` feature (columns), or for all pairs
    /// within `x`. A pair that defines no value gets NaN.
    pub fn coefficients(&self, control: &Control) -> Result<Array2<f64>> {
        let shape = (self.x.len(), self.features(Side::Y).len());
        let advice = "Screen the pairs with `top` or `max_p` instead";
        require_memory(40.0 * shape.0 as f64 * shape.1 as f64, "The matrix", advice)?;
        let matrix = Mutex::new(Array2::from_elem(shape.f(), f64::NAN));
        let store = |values: Vec<(Pair, f64)>| {
            control.advance(values.len() as u64);
            let mut matrix = matrix.lock().unwrap_or_else(PoisonError::into_inner);
            for ((x, y), value) in values {
                let statistic = self.options.measure.statistic(value);
                matrix[(x as usize, y as usize)] = statistic;
                if self.is_within() {
                    matrix[(y as usize, x as usize)] = statistic;
                }
            }
        };
        let plan = Plan::new(self, &Pairs::All, control)?;
        let fill = |job: &Job| {
            let Ok(tester) = if_testable(Tester::new(&plan, job))? else { return Ok(()) };
            match blocks(&tester) {
                Some(blocks) => control.map(blocks, |[x, y]| block_values(&tester, x, y).map(store)).map(drop),
                None => tester.map(|pair| Ok((pair, tester.value(pair)?))).map(store),
            }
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

/// The job's features in blocks whose bases are multiplied at once, if there are enough of them.
fn blocks<'a>(Tester { plan, job, comparison, .. }: &Tester<'a>) -> Option<Vec<[&'a [u32]; 2]>> {
    const MOST_COLUMNS: usize = 400;
    const MOST_VALUES: usize = 1 << 22;
    let &&Job::Groups(x, y) = job else { return None };
    let (x, y) = (&plan.group(Side::X, x).members, &plan.group(Side::Y, y).members);
    let size = MOST_COLUMNS.min(MOST_VALUES / plan.screen.samples) / comparison.x.rank().max(comparison.y.rank());
    if size.min(x.len()).min(y.len()) < FEWEST_IN_BLOCK {
        return None;
    }
    let all = x.chunks(size).flat_map(|x| y.chunks(size).map(move |y| [x, y]));
    Some(all.filter(|[x, y]| !plan.is_triangular(job) || x[0] <= y[0]).collect())
}

fn block_values(tester: &Tester<'_>, x: &[u32], y: &[u32]) -> Result<Vec<(Pair, f64)>> {
    let Tester { plan, job, comparison, .. } = tester;
    let stacked = |side: Side, members: &[u32], basis: &Basis| {
        let mut rows = Mat::<f64>::zeros(members.len() * basis.rank(), plan.screen.samples);
        for (&member, start) in members.iter().zip((0..).step_by(basis.rank())) {
            for (sample, &atom) in plan.screen.atoms(side, member).iter().enumerate() {
                let functions = &Quad::flat(basis.rows().get(atom as usize))[..basis.rank()];
                rows.col_as_slice_mut(sample)[start..start + basis.rank()].copy_from_slice(functions);
            }
        }
        rows
    };
    let (x_rows, y_rows) = (stacked(Side::X, x, &comparison.x), stacked(Side::Y, y, &comparison.y));
    let products = product(y_rows.as_ref(), x_rows.transpose(), plan.control)?;
    let (reduction, height, width) = (&comparison.reduction, comparison.x.rank(), comparison.y.rank());
    let (mut cross, mut scratch, mut values) = (reduction.shape.zeros(), reduction.scratch(), Vec::new());
    let is_triangular = plan.is_triangular(job);
    for (i, &first) in x.iter().enumerate() {
        for (j, &second) in y.iter().enumerate().filter(|(_, second)| !is_triangular || first < **second) {
            for (function, row) in cross.chunks_mut(reduction.shape.stride()).enumerate() {
                let entries = &products.col_as_slice(i * height + function)[j * width..][..width];
                Quad::flat_mut(row)[..width].copy_from_slice(entries);
            }
            let value = vectorized(
                #[inline(always)]
                || reduction.value(&cross, &mut scratch),
            );
            values.push(((first, second), value));
        }
    }
    Ok(values)
}
