//! Sorting a screen's pairs into jobs, one for each null distribution.

use super::features::Group;
use super::{Pair, Pairs, Screen};
use crate::control::{Control, chunks};
use crate::data::{MISSING, Support, Ties};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::random::derive;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

/// Jobs and pairs are planned this many at a time, so that memory does not follow their number.
const BATCH: usize = 1 << 22;

/// Pairs whose two supports are the same, and which therefore share one exact null.
pub(super) enum Job {
    /// All pairs of two groups of complete features.
    Groups(usize, usize),
    Listed(Vec<Pair>),
}

/// A pair on the samples that both members have, ranked among those.
pub(super) struct Matched<'a> {
    pub supports: [Cow<'a, Support>; 2],
    /// For every sample of the screen, `MISSING` in both or in neither.
    pub atoms: [Cow<'a, [u32]>; 2],
}

impl<'a> Matched<'a> {
    /// Whether both features have every sample, and so keep their own supports.
    pub fn is_complete(&self) -> bool {
        matches!(self.supports[0], Cow::Borrowed(_))
    }

    pub fn observed_atoms(mut self) -> [Cow<'a, [u32]>; 2] {
        if !self.is_complete() {
            self.atoms.iter_mut().for_each(|atoms| atoms.to_mut().retain(|&atom| atom != MISSING));
        }
        self.atoms
    }
}

/// A screen with its choice of pairs.
pub(super) struct Plan<'a> {
    pub screen: &'a Screen,
    pub pairs: &'a Pairs,
    pub control: &'a Control,
    /// For each side and group. Empty where there are too many to keep.
    bases: [Vec<OnceLock<Arc<Basis>>>; 2],
}

impl<'a> Plan<'a> {
    pub fn new(screen: &'a Screen, pairs: &'a Pairs, control: &'a Control) -> Result<Self> {
        const MOST_CACHED_ATOMS: usize = 1 << 20;
        pairs.check([Side::X, Side::Y].map(|side| screen.features(side).len()))?;
        let bases = [Side::X, Side::Y].map(|side| {
            let groups = &screen.features(side).groups;
            let atoms: usize = groups.iter().map(|group| group.support.atoms()).sum();
            vec![OnceLock::new(); if groups.len() == 1 || atoms <= MOST_CACHED_ATOMS { groups.len() } else { 0 }]
        });
        Ok(Self { screen, pairs, control, bases })
    }

    pub fn group(&self, side: Side, index: usize) -> &'a Group {
        &self.screen.features(side).groups[index]
    }

    fn groups_of(&self, (x, y): Pair) -> [&'a Group; 2] {
        [self.screen.features(Side::X).group(x), self.screen.features(Side::Y).group(y)]
    }

    /// The number of pairs whose members' groups both pass `counts`.
    pub fn count(&self, counts: impl Fn(&Group) -> bool) -> u64 {
        let members = |side| -> u64 {
            self.screen
                .features(side)
                .groups
                .iter()
                .filter(|group| counts(group))
                .map(|group| group.members.len() as u64)
                .sum()
        };
        match self.pairs {
            Pairs::Listed(pairs) => {
                pairs.iter().filter(|&&pair| self.groups_of(pair).into_iter().all(&counts)).count() as u64
            }
            Pairs::All if self.screen.is_within() => members(Side::X) * members(Side::X).saturating_sub(1) / 2,
            Pairs::All => members(Side::X) * members(Side::Y),
        }
    }

    /// Hands over all jobs, a batch at a time, with the number of nulls they are among.
    pub fn each_batch(&self, mut visit: impl FnMut(Vec<Job>, usize) -> Result<()>) -> Result<()> {
        let varied = |side| {
            self.screen
                .features(side)
                .groups
                .iter()
                .filter(|group| group.is_complete && !group.support.is_constant())
                .count()
        };
        let group_nulls = match self.pairs {
            Pairs::Listed(_) => 0,
            Pairs::All if self.screen.is_within() => varied(Side::X) * (varied(Side::X) + 1) / 2,
            Pairs::All => varied(Side::X) * varied(Side::Y),
        };
        let mut group_jobs = self.group_jobs().peekable();
        while group_jobs.peek().is_some() {
            visit(group_jobs.by_ref().take(BATCH / 4).collect(), group_nulls)?;
        }
        let mut listed = self.listed_pairs().peekable();
        while listed.peek().is_some() {
            let (jobs, nulls) = self.jobs_for(listed.by_ref().take(BATCH).collect())?;
            visit(jobs, group_nulls + nulls)?;
        }
        Ok(())
    }

    fn group_jobs(&self) -> impl Iterator<Item = Job> {
        let complete = |side| {
            let groups = self.screen.features(side).groups.iter().enumerate();
            groups.filter(|(_, group)| group.is_complete && matches!(self.pairs, Pairs::All))
        };
        let is_once = |x: &Group, y: &Group| {
            !self.screen.is_within()
                || x.fingerprint < y.fingerprint
                || (x.fingerprint == y.fingerprint && x.members.len() > 1)
        };
        complete(Side::X).flat_map(move |(i, x)| {
            complete(Side::Y).filter(move |(_, y)| is_once(x, y)).map(move |(j, _)| Job::Groups(i, j))
        })
    }

    /// The pairs outside the group jobs: those asked for, or those with missing values.
    fn listed_pairs(&self) -> Box<dyn Iterator<Item = Pair> + '_> {
        if let Pairs::Listed(pairs) = self.pairs {
            return Box::new(pairs.iter().copied());
        }
        let [x, y] = [Side::X, Side::Y].map(|side| self.screen.features(side));
        let all_y: Arc<[u32]> = (0..y.len() as u32).collect();
        let incomplete_y: Arc<[u32]> = all_y.iter().copied().filter(|&j| !y.group(j).is_complete).collect();
        Box::new((0..x.len() as u32).flat_map(move |i| {
            let partners = if x.group(i).is_complete { incomplete_y.clone() } else { all_y.clone() };
            let first = if self.screen.is_within() { partners.partition_point(|&j| j <= i) } else { 0 };
            (first..partners.len()).map(move |index| (i, partners[index]))
        }))
    }

    /// Groups pairs by their supports, and counts the groups in which both members vary.
    pub fn jobs_for(&self, pairs: Vec<Pair>) -> Result<(Vec<Job>, usize)> {
        let key = |pair: Pair| {
            let groups = self.groups_of(pair);
            if groups.iter().all(|group| group.is_complete) {
                return (
                    groups.map(|group| group.fingerprint),
                    groups.iter().all(|group| !group.support.is_constant()),
                    pair,
                );
            }
            let supports = self.matched(pair).supports;
            (
                supports.each_ref().map(|support| support.fingerprint()),
                supports.iter().all(|support| !support.is_constant()),
                pair,
            )
        };
        let tasks = chunks(0..pairs.len(), self.pairs_per_task());
        let mut keyed =
            self.control.map(tasks, |task| Ok(pairs[task].iter().copied().map(key).collect::<Vec<_>>()))?.concat();
        keyed.sort_unstable();
        let runs = || keyed.chunk_by(|a, b| a.0 == b.0);
        let jobs = runs().map(|run| Job::Listed(run.iter().map(|entry| entry.2).collect())).collect();
        Ok((jobs, runs().filter(|run| run[0].1).count()))
    }

    pub fn pairs_per_task(&self) -> usize {
        ((1 << 15) / self.screen.samples.max(1)).max(1)
    }

    /// Whether the job's two groups are one, so that each pair is taken in one order only.
    pub fn is_triangular(&self, job: &Job) -> bool {
        matches!(job, Job::Groups(x, y) if self.screen.is_within() && x == y)
    }

    pub fn size(&self, job: &Job) -> u64 {
        match job {
            Job::Listed(pairs) => pairs.len() as u64,
            &Job::Groups(x, y) => {
                let [x, y] = [self.group(Side::X, x), self.group(Side::Y, y)].map(|group| group.members.len() as u64);
                if self.is_triangular(job) { x * (x - 1) / 2 } else { x * y }
            }
        }
    }

    pub fn members<'j>(&'j self, job: &'j Job) -> Box<dyn Iterator<Item = Pair> + 'j> {
        match job {
            Job::Listed(pairs) => Box::new(pairs.iter().copied()),
            &Job::Groups(x, y) => {
                let (x, y, triangular) =
                    (&self.group(Side::X, x).members, &self.group(Side::Y, y).members, self.is_triangular(job));
                let partners = move |place: usize| &y[if triangular { place + 1 } else { 0 }..];
                Box::new(x.iter().enumerate().flat_map(move |(place, &i)| partners(place).iter().map(move |&j| (i, j))))
            }
        }
    }

    pub fn matched(&self, pair: Pair) -> Matched<'a> {
        let (groups, atoms) =
            (self.groups_of(pair), [self.screen.atoms(Side::X, pair.0), self.screen.atoms(Side::Y, pair.1)]);
        if groups.iter().all(|group| group.is_complete) {
            return Matched { supports: groups.map(|group| Cow::Borrowed(&group.support)), atoms };
        }
        let scale = self.screen.options.measure.scale();
        let [x, y] = [0, 1].map(|own| Ties::where_observed(&groups[own].support, &atoms[own], &atoms[1 - own], scale));
        Matched {
            supports: [Cow::Owned(x.support), Cow::Owned(y.support)],
            atoms: [x.atom_of.into(), y.atom_of.into()],
        }
    }

    /// The supports that a job's pairs share.
    pub fn supports(&self, job: &Job) -> [Cow<'a, Support>; 2] {
        match job {
            Job::Listed(pairs) => self.matched(pairs[0]).supports,
            &Job::Groups(x, y) => {
                [self.group(Side::X, x), self.group(Side::Y, y)].map(|group| Cow::Borrowed(&group.support))
            }
        }
    }

    /// The seed of a job's null. It depends on the supports alone, and so not on the other features.
    pub fn seed(&self, supports: &[Cow<'_, Support>; 2]) -> u64 {
        supports.iter().fold(self.screen.options.permutations.seed, |seed, support| derive(seed, support.fingerprint()))
    }

    pub fn comparison(&self, job: &Job, supports: &[Cow<'_, Support>; 2]) -> Result<Comparison> {
        let groups = match job {
            &Job::Groups(x, y) => [x, y],
            Job::Listed(pairs) => {
                [self.screen.features(Side::X).group_of(pairs[0].0), self.screen.features(Side::Y).group_of(pairs[0].1)]
            }
        };
        let measure = &self.screen.options.measure;
        let basis = |side: Side| -> Result<Arc<Basis>> {
            // Within one matrix both members use the same functions, so the result is symmetric.
            let functions = if self.screen.is_within() { Side::X } else { side };
            let support = &supports[side as usize];
            let cell = self.bases[functions as usize]
                .get(groups[side as usize])
                .filter(|_| matches!(support, Cow::Borrowed(_)));
            if let Some(basis) = cell.and_then(OnceLock::get) {
                return Ok(basis.clone());
            }
            // Computed outside the cell: a thread that waits for help may take up a job that needs it too.
            let basis = Arc::new(measure.basis(support, functions, self.control)?);
            Ok(cell.map_or(&basis, |cell| cell.get_or_init(|| basis.clone())).clone())
        };
        Comparison::of_bases(measure, basis(Side::X)?, basis(Side::Y)?, supports[0].freedom())
    }
}
