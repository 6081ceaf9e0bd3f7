//! Which pairs of a joint screen share a null.
//!
//! A two-column basis depends on its pair, so no null is shared exactly, short of equal supports.
//! Among pairs with few ties, though, it depends on little but the basis's rank and leverages.
//! Such a class takes the null of its first member in a pilot sample. The pilot is the same
//! whichever rows are asked for, and so then are the p-values.

use super::pair::{Embedded, Embedder};
use crate::error::Result;
use crate::null::{Effort, Margins, Null, PValue, Pairing};
use crate::numeric::vector::Quad;
use crate::random::derive;
use crate::screen::Pair;
use std::collections::HashMap;

/// The width of a class, on the log scale, in the sum of squared leverages and in the largest.
const CLASS_WIDTHS: [f64; 2] = [0.06, 0.3];
/// The spread of log₂ p within a class, for each unit of −log₂ p.
const SHARING_ERROR: f64 = 0.02;

/// Names a null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Key {
    /// The fingerprint of both supports.
    Exact(u64),
    Class {
        rank: usize,
        leverages: [i32; 2],
        phenotype: u64,
    },
}

pub(super) struct Nulls<'a> {
    embedder: &'a Embedder<'a>,
    tests: u64,
    /// The pair whose null stands for each class of the pilot.
    representatives: HashMap<Key, Pair>,
    /// The classes' nulls so far. Exact ones are too many to keep.
    built: HashMap<Key, Null>,
    pub least_p: f64,
}

impl Embedded {
    /// The pair's class, unless it has many ties.
    pub fn class(&self) -> Option<Key> {
        let (support, rows) = (&self.ties.support, self.comparison.x.rows());
        let (mut squares, mut largest) = (0.0, 0.0_f64);
        for (atom, &count) in support.counts.iter().enumerate() {
            let leverage = Quad::flat(rows.get(atom)).iter().map(|value| value * value).sum::<f64>();
            (squares, largest) = (squares + f64::from(count) * leverage * leverage, largest.max(leverage));
        }
        let leverages = [squares.ln() / CLASS_WIDTHS[0], largest.ln() / CLASS_WIDTHS[1]].map(|bin| bin.floor() as i32);
        let class =
            Key::Class { rank: self.comparison.x.rank(), leverages, phenotype: self.target.ties.support.fingerprint() };
        (10 * support.atoms() >= 9 * support.samples()).then_some(class)
    }

    fn fingerprint(&self) -> u64 {
        derive(self.ties.support.fingerprint(), self.target.ties.support.fingerprint())
    }
}

impl<'a> Nulls<'a> {
    /// `pilot` holds pairs with their classes. Without one, every pair has its own null.
    pub fn new(embedder: &'a Embedder<'a>, tests: u64, pilot: &[(Key, Pair)]) -> Self {
        Self {
            embedder,
            tests,
            representatives: pilot.iter().rev().copied().collect(),
            built: HashMap::new(),
            least_p: 1.0,
        }
    }

    pub fn key(&self, embedded: &Embedded) -> Key {
        let class = embedded.class().filter(|class| self.representatives.contains_key(class));
        class.unwrap_or_else(|| Key::Exact(embedded.fingerprint()))
    }

    /// The null of `key`, which `member` has, as far as `largest`.
    fn build(&self, key: Key, member: Pair, largest: f64) -> Result<Option<Null>> {
        let (options, control) = (&self.embedder.screen.permutations, self.embedder.control);
        let Some(embedded) = self.embedder.pair(*self.representatives.get(&key).unwrap_or(&member))? else {
            return Ok(None);
        };
        let effort = Effort::joint(options, self.tests, matches!(key, Key::Exact(_)));
        let margins = Margins::of_supports(&embedded.ties.support, &embedded.target.ties.support);
        let pairing = Pairing::new(&embedded.comparison, margins, control)?;
        Null::new(pairing, effort, derive(options.seed, embedded.fingerprint()), largest, control).map(Some)
    }

    /// Runs `work` on each key's null, built from the given member at least as far as the given value.
    fn with_each<T: Send>(
        &mut self,
        wanted: Vec<(Key, Pair, f64)>,
        work: impl Fn(usize, &mut Null) -> Result<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let jobs: Vec<_> =
            wanted.into_iter().enumerate().map(|(index, job)| (index, job, self.built.remove(&job.0))).collect();
        let done = self.embedder.control.map(jobs, |(index, (key, member, largest), known)| {
            let mut null = if known.is_some() { known } else { self.build(key, member, largest)? };
            let outcome =
                null.as_mut().map(|null| null.follow(largest, self.embedder.control).and_then(|()| work(index, null)));
            let least_p = null.as_ref().map_or(1.0, Null::least_p);
            Ok((
                least_p,
                outcome.transpose()?,
                null.filter(|_| matches!(key, Key::Class { .. })).map(|null| (key, null)),
            ))
        })?;
        let (least, outcomes, nulls): (Vec<_>, Vec<_>, Vec<_>) = done.into_iter().collect();
        self.least_p = least.into_iter().fold(self.least_p, f64::min);
        self.built.extend(nulls.into_iter().flatten());
        Ok(outcomes)
    }

    /// The p-values of (key, pair, value), which must be sorted by key.
    pub fn p_values(&mut self, tests: &[(Key, Pair, f64)]) -> Result<Vec<PValue>> {
        // An exact null may stop early, so each serves one pair, whatever its company.
        let runs: Vec<_> = tests.chunk_by(|a, b| a.0 == b.0 && matches!(a.0, Key::Class { .. })).collect();
        let wanted =
            runs.iter().map(|run| (run[0].0, run[0].1, run.iter().map(|test| test.2).fold(f64::MIN, f64::max)));
        let found = self.with_each(wanted.collect(), |index, null| {
            let read = |&(key, _, value): &(Key, Pair, f64)| {
                let own = null.p_value(value);
                let sharing = if matches!(key, Key::Class { .. }) { -SHARING_ERROR * own.p.log2() } else { 0.0 };
                PValue { error: own.error.hypot(sharing), ..own }
            };
            Ok(runs[index].iter().map(read).collect::<Vec<_>>())
        })?;
        Ok(found.into_iter().flatten().flatten().collect())
    }

    /// A value that every p-value of at most `p` lies above, in all these classes.
    pub fn least_critical_value(&mut self, classes: &[Key], p: f64) -> Result<f64> {
        let control = self.embedder.control;
        let wanted = classes.iter().map(|&class| (class, self.representatives[&class], f64::MIN)).collect();
        let values = self.with_each(wanted, |_, null| {
            while null.settled().is_finite() && null.p_value(null.settled()).p > p {
                null.follow(null.settled() + null.tolerance(), control)?;
            }
            Ok(null.critical_value(p))
        })?;
        Ok(values.into_iter().flatten().reduce(f64::min).unwrap_or(f64::NEG_INFINITY))
    }
}
