//! The embedding for CHS given a continuous z. No two pairs share a null, but those on the same samples share
//! the work on z, and those with one y the work on it.

use super::driver::Columns;
use super::driver::{Area, Members, Sweep, indices};
use super::p_values::{Candidate, Nulls};
use super::plan::Whole;
use super::row::Hit;
use super::table::Table;
use crate::cache::Cache;
use crate::conditional::matched::{Covariates, Prepared};
use crate::control::{Control, lock};
use crate::data::{Column, Variable, complete_rows};
use crate::error::{Result, Untestable, if_testable};
use crate::measure::Measure;
use crate::measure::chs::Chs;
use crate::null::{Budget, Tilt};
use crate::permutation_test::{PermutationTest, TestOptions};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub(super) const MOST_PAIRS: u64 = 1 << 10;
const CACHE_MEGABYTES: usize = 64;

pub(super) struct Matched<'a> {
    z: &'a Variable<'static>,
    chs: (&'a Chs, bool),
    measure: Measure,
    lists_skipped: bool,
    /// By the samples that a pair has.
    covariates: Cache<Vec<usize>, Arc<Covariates>>,
    nulls: Nulls<'a>,
    control: &'a Control,
}

impl<'a> Matched<'a> {
    pub fn new(
        z: &'a Variable<'static>,
        options: &TestOptions,
        chs: &'a Chs,
        whole: &Whole,
        control: &'a Control,
    ) -> Self {
        let nulls = Nulls::new(Budget::unshared(&options.permutations, whole.pairs), control);
        let lists_skipped = whole.shape.has_one_y();
        let (chs, measure) = ((chs, options.conditioning.detrend), Measure::Chs(chs.clone()));
        Self { z, chs, measure, lists_skipped, covariates: Cache::new(CACHE_MEGABYTES), nulls, control }
    }

    /// Tests pairs of one y that have the same `rows`.
    fn test_family(&self, rows: &[usize], pairs: &[Members<'_, Column<'static>>], table: &Mutex<Table>) -> Result<()> {
        let on_rows = |column: &Column<'_>| Variable::from(vec![column.of_rows(rows)]);
        let skip = |pairs: &[Members<'_, _>], reason: Untestable| {
            lock(table).skip(pairs.iter().copied().map(indices), rows.len(), reason, self.lists_skipped);
            Ok(())
        };
        let covariates = self.covariates.get_or_make(rows.to_vec(), || {
            let covariates = Covariates::new(&self.z.of_rows(rows), self.control)?;
            let bytes = covariates.bytes();
            Ok((covariates.into(), bytes))
        });
        let covariates = match if_testable(covariates)? {
            Ok(covariates) => covariates,
            Err(reason) => return skip(pairs, reason),
        };
        let prepared = Prepared::new(&on_rows(&pairs[0][1].feature), &covariates, self.chs, self.control)?;
        let test = |&pair: &Members<'_, Column<'static>>| {
            let (PermutationTest { model, atoms, .. }, spearman) =
                match if_testable(prepared.against(&on_rows(&pair[0].feature), self.control))? {
                    Ok(found) => found,
                    Err(reason) => return skip(&[pair], reason),
                };
            let cross = model.comparison.cross((&atoms.0, &atoms.1), self.control)?;
            let observed = model.comparison.observe(&cross);
            let (value, budget) = (observed.value, &self.nulls.budget);
            let hit = Hit::new(indices(pair), rows.len(), &self.measure, observed, model.comparison.score(value));
            let beyond = budget.beyond_the_tail(&model, &cross, value, &mut Tilt::default())?;
            let hit = self.nulls.alone(&model, Candidate { hit: Hit { spearman, ..hit }, value, beyond }, table)?;
            lock(table).record(vec![hit])
        };
        self.control.map(pairs, test).map(drop)
    }
}

impl Sweep for Matched<'_> {
    type Embedding = Columns;

    fn embedding(&self) -> &Columns {
        &Columns
    }

    fn calibrate(&mut self, _: &Area<'_, Column<'static>>) -> Result<f64> {
        Ok(self.nulls.budget.tests)
    }

    fn sweep(&self, area: &Area<'_, Column<'static>>, table: &Mutex<Table>) -> Result<()> {
        let test = |family: Vec<Members<'_, Column<'static>>>| {
            let mut by_rows: BTreeMap<Vec<usize>, Vec<_>> = BTreeMap::new();
            for pair in family {
                by_rows.entry(complete_rows(&pair.map(|member| &member.feature))).or_default().push(pair);
            }
            self.control.map(&by_rows, |(rows, pairs)| self.test_family(rows, pairs, table))
        };
        self.control.map(area.families(), test).map(drop)
    }
}
