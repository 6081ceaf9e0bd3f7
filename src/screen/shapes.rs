//! The shapes of a screen's pairs.

use super::driver::{Columns, indices};
use super::facade::Screen;
use super::plan::{Dimensions, Pairs};
use super::row::Selection;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::shape::{Axis, Description};
use std::collections::HashMap;

impl Screen<'_> {
    /// For each of the `pairs`, its `x` as a function of its `y`, given `z` and depth. It is `None` if either is constant,
    /// or has more than two categories.
    pub fn shapes(&self, pairs: &[(u32, u32)], control: &Control) -> Result<Vec<Option<Description>>> {
        const PAIRS_PER_TASK: usize = 16;
        if !self.tests_pairs() || !self.design.is_plain() {
            return Err(Error::invalid("screen", "has no shapes if it is joint or cis, or has subjects or censoring"));
        }
        let (samples, given) = (self.x.shape().0, self.given());
        let shape = Dimensions { samples, is_shared_out: false, ..self.shape(&Selection::default()) };
        control.run(200.0 * samples as f64 * pairs.len() as f64, || {
            let (mut loader, mut found) = (self.loader(control), HashMap::new());
            for unit in shape.units(&Pairs::Listed(pairs.to_vec()))? {
                let area = loader.load(&unit, &Columns)?;
                let families = control.map(area.families(), |family| {
                    let Some(axis) = Axis::new(&family[0][1].feature, &given)? else { return Ok(Vec::new()) };
                    control.map_in_runs(family, PAIRS_PER_TASK, |pair| {
                        Ok((indices(pair), axis.describe(&pair[0].feature)?))
                    })
                })?;
                found.extend(families.into_iter().flatten());
            }
            Ok(pairs.iter().map(|pair| found.get(pair).copied().flatten()).collect())
        })
    }
}
