//! Screens given a continuous z. No two pairs share a null, but all share the work on z, and those
//! with one y the work on it.

use super::direct::Measured;
use super::plan::Job;
use super::run::Run;
use super::{Hit, Pair, Pairs};
use crate::conditional::{self, Covariates, Prepared};
use crate::control::chunks;
use crate::data::{Column, MISSING, Variable};
use crate::error::{Error, Result, if_testable};
use crate::measure::Side;
use crate::null::adjust::Adjust;
use crate::null::{Effort, Null, Pairing};
use crate::problem::Problem;
use std::borrow::Cow;

const PAIRS_PER_TASK: usize = 16;

/// Tests the run's share of the pairs.
pub(super) fn test(run: &Run<'_>, z: &Variable<'_>, adjust: Adjust) -> Result<()> {
    if adjust == Adjust::MaxT {
        let problem = "cannot be \"maxT\" with a continuous `z`, whose null is approximate. Use \"holm\"";
        return Err(Error::invalid("adjust", problem));
    }
    let (screen, control) = (run.plan.screen, run.plan.control);
    let mut listed = match run.plan.pairs {
        Pairs::Listed(pairs) => Some(pairs.clone()),
        Pairs::All => None,
    };
    listed.iter_mut().for_each(|pairs| pairs.sort_by_key(|pair| pair.1));
    let partners = |y: u32| -> Vec<u32> {
        let Some(pairs) = &listed else {
            return (0..if screen.is_within() { y } else { screen.x.len() as u32 }).collect();
        };
        let from = &pairs[pairs.partition_point(|pair| pair.1 < y)..];
        from.iter().take_while(|pair| pair.1 == y).map(|pair| pair.0).collect()
    };
    let complete = if_testable(Covariates::new(z, control))?.ok();
    control.map(0..screen.features(Side::Y).len() as u32, |y| {
        let (part, parts) = run.share;
        let own: Vec<u32> = partners(y).into_iter().skip((part + y as usize) % parts).step_by(parts).collect();
        if own.is_empty() { Ok(()) } else { test_against(run, &own, y, z, complete.as_ref()) }
    })?;
    Ok(())
}

/// Tests `partners` against the feature `y`. `complete` is `z` prepared for all samples.
fn test_against(
    run: &Run<'_>,
    partners: &[u32],
    y: u32,
    z: &Variable<'_>,
    complete: Option<&Covariates>,
) -> Result<()> {
    let (screen, control) = (run.plan.screen, run.plan.control);
    let phenotype = Feature::new(run, Side::Y, y);
    let rows = phenotype.observed_among(0..screen.samples);
    let own =
        if rows.len() < screen.samples { if_testable(Covariates::new(&z.of_rows(&rows), control))?.ok() } else { None };
    let covariates = if rows.len() < screen.samples { own.as_ref() } else { complete };
    let prepared = covariates.map(|z| Prepared::new(&phenotype.on(&rows), z, &screen.options, control)).transpose()?;

    let test_one = |x: u32| {
        let feature = Feature::new(run, Side::X, x);
        let shared = feature.observed_among(rows.iter().copied());
        let (problem, spearman) = match &prepared {
            Some(prepared) if shared.len() == rows.len() => prepared.against(&feature.on(&rows), control)?,
            _ => conditional::problem(
                [&feature.on(&shared), &phenotype.on(&shared), &z.of_rows(&shared)],
                &screen.options,
                control,
            )?,
        };
        row(run, (x, y), problem, spearman)
    };
    control.map(chunks(0..partners.len(), PAIRS_PER_TASK), |task| {
        let mut hits = Vec::new();
        for &x in &partners[task] {
            match if_testable(test_one(x))? {
                Ok(hit) => hits.push(hit),
                Err(reason) => run.skip(&Job::Listed(vec![(x, y)]), reason),
            }
        }
        run.record(hits)
    })?;
    Ok(())
}

fn row(run: &Run<'_>, pair: Pair, problem: Problem, spearman: f64) -> Result<Hit> {
    let (control, permutations) = (run.plan.control, &run.plan.screen.options.permutations);
    let Problem { comparison, atoms, margins } = problem;
    let observed = comparison.observe((&atoms.0, &atoms.1), control)?;
    let effort = Effort::shared(permutations, 1, run.tests, run.tests as usize);
    let pairing = Pairing::new(&comparison, margins, control)?;
    let null = Null::new(pairing, effort, permutations.seed, observed.value, control)?;
    run.note_least(null.least_p());
    let p_value = null.p_value(observed.value);
    Ok(run.plan.row(
        &Measured { pair, observed, spearman },
        atoms.0.len(),
        p_value,
        comparison.scorer()(observed.value),
    ))
}

/// A stored feature, turned back into a column.
struct Feature<'a> {
    atoms: Cow<'a, [u32]>,
    /// Each atom's number, unless the atoms are categories.
    values: Option<&'a Vec<f64>>,
}

impl<'a> Feature<'a> {
    fn new(run: &Run<'a>, side: Side, index: u32) -> Self {
        let screen = run.plan.screen;
        Self {
            atoms: screen.atoms(side, index),
            values: screen.features(side).group(index).support.coordinates.first(),
        }
    }

    fn observed_among(&self, rows: impl Iterator<Item = usize>) -> Vec<usize> {
        rows.filter(|&row| self.atoms[row] != MISSING).collect()
    }

    fn on(&self, rows: &[usize]) -> Variable<'static> {
        let atoms = rows.iter().map(|&row| self.atoms[row]);
        let column = match self.values {
            Some(values) => Column::Numeric(atoms.map(|atom| values[atom as usize]).collect()),
            None => Column::Categorical(atoms.collect()),
        };
        vec![column].into()
    }
}
