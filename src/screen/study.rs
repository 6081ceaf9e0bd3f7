//! The embedding for subjects and for a censored outcome. No two pairs share a null.

use super::depth::Equaliser;
use super::driver::{Area, Embedding, Members, Sweep, indices};
use super::groups::Contrasts;
use super::p_values::{Candidate, Nulls};
use super::permutations::{Entrant, SharedPermutations};
use super::plan::Whole;
use super::row::{Contrast, Hit};
use super::source::{Source, map_features};
use super::table::Table;
use crate::control::{Control, lock};
use crate::data::{Values, Variable};
use crate::error::{Result, if_testable, require};
use crate::measure::comparison::Observed;
use crate::measure::{Measure, Side};
use crate::null::{Budget, LogPMap, Permutations, Tilt};
use crate::permutation_test::PermutationTest;
use crate::random::derive;
use crate::study::{Embedded, Outcome, Problem, Study, Subjects};
use std::sync::Mutex;

pub(super) const MOST_PAIRS: u64 = 1 << 15;

pub(super) struct StudyTests<'a> {
    study: Study<'a>,
    contrasts: Option<Contrasts<'a>>,
    options: &'a Permutations,
    whole: &'a Whole,
    nulls: Nulls<'a>,
    control: &'a Control,
}

pub(super) struct Feature {
    embedded: Embedded,
    contrasts: Vec<Contrast>,
}

impl Subjects {
    /// From each sample's subject, under any codes, for a screen of `x` against `y` or within `x`. Some features of
    /// each show whether they are fixed within subjects.
    pub fn survey(codes: &[u32], x: &dyn Source, y: Option<&dyn Source>, control: &Control) -> Result<Self> {
        const LOOKED_AT: usize = 64;
        let some_of = |source: &dyn Source| {
            let (samples, count) = source.shape();
            require(codes.len() == samples, "subject", &format!("{samples} samples long"), codes.len())?;
            let some = Vec::from_iter((0..count as u32).step_by(count.div_ceil(LOOKED_AT).max(1)));
            let owned = |values: Values<'_>| Ok(Variable::from(vec![values.into_column().into_owned()]));
            map_features(source, &some, owned, control)
        };
        Self::new(codes)?.with_scheme_for(&some_of(x)?, y.map(some_of).transpose()?.as_deref())
    }
}

impl<'a> StudyTests<'a> {
    pub fn new(
        study: Study<'a>,
        contrasts: Option<Contrasts<'a>>,
        options: &'a Permutations,
        whole: &'a Whole,
        control: &'a Control,
    ) -> Self {
        let nulls = Nulls::new(Budget::unshared(options, whole.pairs), control);
        Self { study, contrasts, options, whole, nulls, control }
    }

    /// A pair's row, or `None` if it cannot be tested.
    fn test(&self, pair: Members<'_, Feature>, table: &Mutex<Table>) -> Result<Option<Hit>> {
        let [x, y] = pair.map(|member| &member.feature.embedded);
        let samples = self.study.shared_samples([x, y]);
        let row = |observed: Observed| Hit {
            contrast: pair[0].feature.contrasts.get(pair[1].index as usize).copied(),
            ..Hit::new(indices(pair), samples, &Measure::Multiscale, observed, observed.value)
        };
        Ok(Some(match if_testable(self.study.test([x, y]))? {
            Err(reason) => {
                lock(table).skip([indices(pair)].into_iter(), samples, reason, self.whole.shape.has_one_y());
                return Ok(None);
            }
            Ok(Outcome::Tested(own)) => {
                let (floor, hazard_ratio) = (self.nulls.budget.floor(), own.hazard_ratio);
                lock(table).can_reach(floor);
                Hit {
                    spearman: own.correlation,
                    hazard_ratio,
                    p_value: own.p_value.at_least(floor),
                    ..row(own.observed)
                }
            }
            Ok(Outcome::ToPermute(problem)) => {
                self.permute(&problem, derive(pair[0].index.into(), pair[1].index.into()), row, table)?
            }
        }))
    }

    /// The `key` is the pair's alone.
    fn permute(&self, problem: &Problem, key: u64, row: impl Fn(Observed) -> Hit, table: &Mutex<Table>) -> Result<Hit> {
        let (PermutationTest { comparison, model, atoms }, budget) = (&problem.test, &self.nulls.budget);
        let cross = comparison.cross((&atoms.0, &atoms.1), self.control)?;
        let observed = comparison.observe(&cross);
        let (value, resolution) =
            (model.to_null_scale(observed.value), observed.resolution.map(|own| problem.resolution(own)));
        let hit = Hit { spearman: problem.correlation.clamp(-1.0, 1.0), ..row(Observed { resolution, ..observed }) };
        if self.whole.shape.has_one_y() {
            lock(table).note_informative(Some(problem.informative));
        }
        if budget.is_shared(key, model) {
            return self.nulls.alone(model, Candidate { hit, value, beyond: None }, table);
        }
        let (p_value, least_p) = self.nulls.own(key, model, (&cross, value), 1.0, &mut Tilt::default())?;
        lock(table).can_reach(least_p);
        Ok(Hit { p_value, ..hit })
    }

    /// A pair that has this p-value, ready for max-T, and y's side of it.
    fn entrant(&self, pair: Members<'_, Feature>, p: f64) -> Result<(Entrant, Vec<u32>)> {
        let (PermutationTest { comparison, model, atoms }, is_own) =
            self.study.stand_in(pair.map(|member| &member.feature.embedded))?;
        let cross = comparison.cross((&atoms.0, &atoms.1), self.control)?;
        let (mut value, saddlepoint) = (comparison.value_of(&cross), model.saddlepoint()?);
        if !is_own {
            // It is as far out in these permutations as in its own null.
            let plain = saddlepoint.p_value(&cross, value, 0.0, &mut Tilt::default())?.p;
            value = saddlepoint.limit.value((saddlepoint.limit.height(value) + plain.ln() - p.ln()).max(0.0));
        }
        let (least, map) = (value - comparison.reduction.tolerance, LogPMap::new(&model)?.into());
        Ok((Entrant::new(pair[0].index, model.comparison, atoms.0, least, map), atoms.1))
    }

    /// Tests pairs of one y, and permutes them together.
    fn test_family(&self, pairs: &[Members<'_, Feature>], table: &Mutex<Table>) -> Result<()> {
        let ((units, strata), y) = (self.study.units(), indices(pairs[0]).1);
        let permutations = SharedPermutations::new(units, strata, self.options, self.control);
        let mut family = permutations.family(self.whole.family_sizes[y as usize], pairs.len());
        for slab in pairs.chunks(permutations.slab()) {
            let entrants = self.control.map(slab, |&pair| {
                let Some(hit) = self.test(pair, table)? else { return Ok(None) };
                lock(table).record(vec![hit])?;
                Ok(if_testable(self.entrant(pair, hit.p_value.p))?.ok())
            })?;
            let (entrants, atoms): (Vec<_>, Vec<_>) = entrants.into_iter().flatten().unzip();
            atoms.first().map_or(Ok(()), |y| permutations.add(&mut family, entrants, y))?;
        }
        lock(table).max_t.add(y, family)
    }
}

impl Embedding for StudyTests<'_> {
    type Feature = Feature;

    fn embed(&self, side: Side, values: Values<'_>) -> Result<Feature> {
        Ok(Feature { embedded: self.study.embed(side, values.into())?, contrasts: Vec::new() })
    }

    fn embed_equalised(&self, side: Side, values: Values<'_>, depth: &Equaliser) -> Result<Feature> {
        let contrasts = self.contrasts.as_ref().map_or(Vec::new(), |own| own.of(&own.sort(&values)));
        Ok(Feature { contrasts, ..self.embed(side, depth.apply(&values))? })
    }
}

impl Sweep for StudyTests<'_> {
    type Embedding = Self;

    fn embedding(&self) -> &Self {
        self
    }

    fn calibrate(&mut self, pilot: &Area<'_, Feature>) -> Result<f64> {
        const LOOKED_AT: usize = 16;
        let tables = |pair: Members<'_, Feature>| match self.study.test(pair.map(|own| &own.feature.embedded)) {
            Ok(Outcome::ToPermute(problem)) => problem.test.model.rarest_outcome().recip().round() as usize,
            _ => 0,
        };
        let most = pilot.pairs().take(LOOKED_AT).map(tables).filter(|&tables| tables <= self.options.count).max();
        self.nulls.budget.list_at_least(most.unwrap_or(0));
        Ok(self.nulls.budget.tests)
    }

    fn sweep(&self, area: &Area<'_, Feature>, table: &Mutex<Table>) -> Result<()> {
        const PAIRS_PER_TASK: usize = 16;
        if self.whole.shape.by_family {
            return self.control.map(area.families(), |pairs| self.test_family(&pairs, table)).map(drop);
        }
        let hits = self.control.map_in_runs(area.pairs(), PAIRS_PER_TASK, |pair| self.test(pair, table))?;
        lock(table).record(hits.into_iter().flatten().collect())
    }
}
