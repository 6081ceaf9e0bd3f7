//! Running a screen, whole or as one of several parts that are combined later.

use super::direct::Tester;
use super::max_t::{self, Exceedances};
use super::plan::{Job, Plan};
use super::tally::{Row, SMALL_SCREEN, Selection, Tally, first_and_rest};
use super::tiled::{self, LaneCache};
use super::{Hit, Pairs, Screen, ScreenResult, Skipped};
use crate::control::Control;
use crate::error::{Result, Untestable, if_testable, require};
use crate::null::Effort;
use crate::null::adjust::Adjust;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// From this many pairs on, a job is worth a matrix product.
const LEAST_TILED: u64 = 256;
/// From this many on, a job is spread over all parts and threads.
const LEAST_SPREAD: u64 = 1 << 20;

/// One machine's share of a screen. It can be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// This part's index, and the number of parts.
    share: (usize, usize),
    pub(super) tally: Tally<Hit>,
    untestable: u64,
    skipped: Vec<Skipped>,
    informative: Option<usize>,
    max_t: Vec<Exceedances>,
}

impl Row for Hit {
    fn p(&self) -> f64 {
        self.p_value.p
    }

    fn tie_break(&self) -> ([f64; 2], u32, u32) {
        ([self.estimate, self.score], self.x, self.y)
    }
}

impl Part {
    /// The result of a whole screen, identical to that of [`Screen::run`]. Every part must be there once.
    pub fn combine(parts: Vec<Self>) -> Result<ScreenResult> {
        let (mut whole, parts) = first_and_rest(parts, |part| part.share)?;
        for part in parts {
            whole.tally.absorb(part.tally)?;
            whole.untestable += part.untestable;
            whole.skipped.extend(part.skipped);
            whole.max_t.iter_mut().zip(part.max_t).for_each(|(total, more)| total.absorb(&more));
        }
        whole.skipped.sort_by_key(|pair| pair.x);
        let (tests, least_p) = (whole.tally.tests, whole.tally.least_p);
        let (hits, adjusted) = whole.tally.finish(|hits, adjusted| max_t::adjust(whole.max_t, hits, adjusted));
        Ok(ScreenResult {
            hits,
            adjusted,
            tests,
            least_p,
            untestable: whole.untestable,
            skipped: whole.skipped,
            informative: whole.informative,
        })
    }
}

impl Screen {
    /// Runs part `share.0` (from 0) of `share.1`, for [`Part::combine`].
    pub fn run_part(
        &self,
        pairs: &Pairs,
        selection: &Selection,
        share: (usize, usize),
        control: &Control,
    ) -> Result<Part> {
        require(share.0 < share.1, "share", "an index and a larger count", share)?;
        let plan = Plan::new(self, pairs, control)?;
        let (all, tests) = (plan.count(|_| true), plan.count(|group| !group.support.is_constant()));
        let is_small = all <= SMALL_SCREEN || self.y.len() == 1;
        let tally = Tally::new(*selection, tests, is_small)?;
        let part = Part {
            share,
            tally,
            untestable: 0,
            skipped: Vec::new(),
            informative: self.informative(),
            max_t: Vec::new(),
        };
        let run = Run { lanes: LaneCache::new(self), plan, tests, share, part: Mutex::new(part) };
        control.run(f64::INFINITY, || {
            control.expect(all / share.1 as u64);
            if let Some(z) = &self.z {
                return super::matched::test(&run, z, selection.adjust);
            }
            run.plan.each_batch(|jobs, nulls| run.test_batch(jobs, nulls))?;
            if selection.adjust == Adjust::MaxT {
                let exceedances = max_t::count(&run.plan, share)?;
                run.part().max_t = exceedances;
            }
            Ok(())
        })?;
        Ok(run.part.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A part in the making.
pub(super) struct Run<'a> {
    pub plan: Plan<'a>,
    pub lanes: LaneCache,
    /// The number of pairs in which neither feature is constant.
    pub tests: u64,
    pub share: (usize, usize),
    part: Mutex<Part>,
}

impl Run<'_> {
    pub fn part(&self) -> MutexGuard<'_, Part> {
        self.part.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn test_batch(&self, mut jobs: Vec<Job>, nulls: usize) -> Result<()> {
        // The largest go first and one at a time, so that the cutoffs are tight for the rest.
        jobs.sort_by_cached_key(|job| Reverse(self.plan.size(job)));
        let spread = jobs.partition_point(|job| self.is_tiled(job) && self.plan.size(job) >= LEAST_SPREAD);
        for job in &jobs[..spread] {
            self.test_job(job, nulls, self.share)?;
        }
        let own = jobs[spread..].iter().skip(self.share.0).step_by(self.share.1);
        self.plan.control.map(own, |job| self.test_job(job, nulls, (0, 1)))?;
        Ok(())
    }

    fn is_tiled(&self, job: &Job) -> bool {
        matches!(job, Job::Groups(..)) && self.plan.size(job) >= LEAST_TILED && !self.part().tally.keeps_all()
    }

    /// Tests this `share` of the job's pairs.
    fn test_job(&self, job: &Job, nulls: usize, share: (usize, usize)) -> Result<()> {
        let size = self.plan.size(job);
        let effort = Effort::shared(&self.plan.screen.options.permutations, size, self.tests, nulls);
        match (if_testable(Tester::new(&self.plan, job))?, job) {
            (Ok(tester), &Job::Groups(x, y)) if self.is_tiled(job) => tiled::test(self, &tester, [x, y], effort, share),
            (Ok(tester), _) => {
                let (hits, least_p) = tester.test_each(effort)?;
                self.note_least(least_p);
                self.record(hits)
            }
            (Err(reason), _) => {
                if share.0 == 0 {
                    self.skip(job, reason);
                }
                Ok(())
            }
        }
    }

    pub fn note_least(&self, p: f64) {
        let tally = &mut self.part().tally;
        tally.least_p = tally.least_p.min(p);
    }

    /// Takes in rows that were tested in full.
    pub fn record(&self, hits: Vec<Hit>) -> Result<()> {
        self.plan.control.advance(hits.len() as u64);
        let tally = &mut self.part().tally;
        tally.tests += hits.len() as u64;
        hits.iter().for_each(|hit| tally.count(hit.p_value.p, 1));
        tally.offer(hits)
    }

    pub fn skip(&self, job: &Job, reason: Untestable) {
        let samples = self.plan.supports(job)[0].samples() as u32;
        self.plan.control.advance(self.plan.size(job));
        let mut part = self.part();
        part.untestable += self.plan.size(job);
        if self.plan.screen.y.len() == 1 {
            part.skipped.extend(self.plan.members(job).map(|(x, y)| Skipped { x, y, samples, reason }));
        }
    }
}
