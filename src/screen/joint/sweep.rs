//! Working through a joint screen's pairs, the most promising first.
//!
//! A class of pairs takes the null of its first member in the pilot. That is the same whichever rows
//! are asked for, and so then are the p-values.

use super::bound::Bounder;
use super::pair::{Class, Embedded, Embedder};
use crate::control::{Control, lock};
use crate::data::{Column, Strata, Values};
use crate::error::{Error, Result};
use crate::measure::comparison::Observed;
use crate::measure::rdc::Rdc;
use crate::measure::tile::{LANES, ROWS};
use crate::measure::{Measure, Side, correlation};
use crate::null::{Budget, Null, Permutations};
use crate::screen::driver::{Area, Embedding, Member, Members, Sweep, indices};
use crate::screen::p_values::{Candidate, Nulls};
use crate::screen::plan::{PILOT_PAIRS, Whole};
use crate::screen::row::{Hit, Selection};
use crate::screen::table::Table;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The bound rules a pair out if the lightest classes would give it this many times the cutoff,
const MARGIN_OF_BOUND: f64 = 4.0;
/// and a pair gets no p-value if even its optimistic one is this many times the cutoff.
const MARGIN_OF_OPTIMISM: f64 = 16.0;
/// How many of the classes with the least rank and leverage, and so the lowest critical values, are asked.
const LIGHTEST_CLASSES: usize = 8;
/// A class's null gets the effort of one that serves this many tests.
const SERVED_BY_A_CLASS: f64 = 1_000.0;
/// The spread of log₂ p within a class, for each unit of −log₂ p.
const SHARING_ERROR: f64 = 0.02;

const PAIRS_PER_TASK: usize = 8;

/// Enough pairs to meet all but the rarest classes.
pub(in crate::screen) const PILOT_ROUNDS: usize = 16;

/// Fewer where every pair is to be measured in full.
pub(in crate::screen) fn most_pairs(selection: &Selection) -> u64 {
    if selection.max_p < 1.0 || selection.top < usize::MAX { 1 << 20 } else { 1 << 16 }
}

pub(in crate::screen) struct Feature {
    column: Arc<Column<'static>>,
    /// What the bound needs of it.
    copula: Vec<f64>,
    own_rdc: f64,
}

pub(in crate::screen) struct Joint<'a> {
    pairs: Embedder<'a>,
    /// With the weights that `rdc` would draw for one column from the same stream.
    singles: Embedder<'a>,
    bounder: Option<Bounder<'a>>,
    representatives: BTreeMap<Class, [Arc<Column<'static>>; 2]>,
    lightest: Vec<Class>,
    nulls: Nulls<'a>,
    control: &'a Control,
}

impl<'a> Joint<'a> {
    pub fn new(
        phenotype: &'a Column<'static>,
        strata: &'a Strata,
        (rdc, options): (&Rdc, &Permutations),
        whole: &Whole,
        control: &'a Control,
    ) -> Result<Self> {
        let pairs = Embedder::new(phenotype, strata, Measure::Rdc(rdc.clone()), control)?;
        let can_bound = !whole.is_listed && !whole.selection.keeps_all(whole.pairs);
        let functions = pairs.complete.basis.at(&pairs.complete.ranked.atom_of);
        Ok(Self {
            bounder: Bounder::new(rdc, strata, functions.as_ref())?.filter(|_| can_bound),
            singles: Embedder::new(phenotype, strata, Measure::Rdc(rdc.redrawn(1, 1)), control)?,
            pairs,
            representatives: BTreeMap::new(),
            lightest: Vec::new(),
            nulls: Nulls::new(Budget::unshared(options, whole.pairs), control),
            control,
        })
    }

    fn with_class_null<T>(&self, class: Class, work: impl FnOnce(&mut Null) -> Result<T>) -> Result<T> {
        let build = || {
            let [x, w] = &self.representatives[&class];
            let embedded = self.pairs.embed(&[x, w])?.ok_or_else(|| Error::invalid("f", "must not be random"))?;
            self.nulls.build(&embedded.null_model(), self.nulls.budget.effort_serving(SERVED_BY_A_CLASS))
        };
        self.nulls.with(class.key(), build, work)
    }

    /// Pieces of work: a few x features with many w, or a run of pairs.
    fn pieces<'f>(&self, area: &Area<'f, Feature>) -> Vec<Area<'f, Feature>> {
        const SAMPLES_IN_ROWS: usize = 1 << 14;
        match *area {
            Area::Rectangle { sides: [x, w], .. } if self.bounder.is_some() => {
                let rows = x.chunks(ROWS * (SAMPLES_IN_ROWS / (ROWS * x[0].feature.copula.len())).clamp(1, 10));
                let sides = rows.flat_map(|x| w.chunks(8 * LANES).map(move |w| [x, w]));
                sides.map(|sides| Area::Rectangle { sides, is_triangle: false }).collect()
            }
            _ => {
                Vec::from_iter(area.pairs()).chunks(PAIRS_PER_TASK).map(|pairs| Area::Listed(pairs.to_vec())).collect()
            }
        }
    }

    /// The pairs whose value may reach `least_value`.
    fn within_reach<'f>(&self, piece: &Area<'f, Feature>, least_value: f64) -> Result<Vec<Members<'f, Feature>>> {
        let (Some(bounder), &Area::Rectangle { sides: [x, w], .. }, true) = (&self.bounder, piece, least_value > 0.0)
        else {
            return Ok(piece.pairs().collect());
        };
        let row_tables = x.chunks(ROWS).map(|x| bounder.row_table(copulas(x))).collect::<Result<Vec<_>>>()?;
        let (mut room, mut pairs) = (bounder.room(), Vec::new());
        for w in w.chunks(LANES) {
            self.control.check()?;
            let lane_table = bounder.lane_table(copulas(w))?;
            for (x, row_table) in x.chunks(ROWS).zip(&row_tables) {
                for (x, bounds) in x.iter().zip(bounder.bounds(row_table, &lane_table, &mut room)) {
                    let reaching = w.iter().zip(bounds).filter(|(_, bound)| f64::from(*bound) >= least_value);
                    pairs.extend(reaching.map(|(w, _)| [x, w]));
                }
            }
        }
        Ok(pairs)
    }

    /// Tests the pairs that need a null of their own, and returns those of a class.
    fn search(
        &self,
        piece: &Area<'_, Feature>,
        cutoff: f64,
        least_value: f64,
        table: &Mutex<Table>,
    ) -> Result<Vec<(Class, Candidate)>> {
        let (mut classed, mut hits, mut untestable) = (Vec::new(), Vec::new(), 0);
        for pair in self.within_reach(piece, least_value)? {
            let Some(embedded) = self.pairs.embed(&pair.map(|member| &*member.feature.column))? else {
                untestable += 1;
                continue;
            };
            if embedded.optimistic_p() > MARGIN_OF_OPTIMISM * cutoff {
                continue;
            }
            let candidate = self.candidate(pair, &embedded)?;
            if let Some(class) = embedded.class().filter(|class| self.representatives.contains_key(class)) {
                classed.push((class, candidate));
                continue;
            }
            hits.push(self.nulls.alone(&embedded.null_model(), candidate, table)?);
        }
        let mut table = lock(table);
        table.untestable += untestable;
        table.tests += piece.len() - untestable - (classed.len() + hits.len()) as u64;
        table.record(hits).map(|()| classed)
    }

    fn candidate(&self, pair: Members<'_, Feature>, embedded: &Embedded<'_>) -> Result<Candidate> {
        let (value, samples) = (embedded.value, embedded.ranked.atom_of.len());
        let observed = Observed { value, estimate: correlation(value), resolution: None };
        let hit = Hit {
            r_squared: embedded.r_squared(self.control)?,
            own_rdc: pair.map(|member| member.feature.own_rdc),
            ..Hit::new(indices(pair), samples, &self.pairs.measure, observed, embedded.comparison.score(value))
        };
        Ok(Candidate { hit, value, beyond: None })
    }
}

fn copulas<'f>(members: impl IntoIterator<Item = &'f Member<Feature>>) -> impl Iterator<Item = &'f [f64]> {
    members.into_iter().map(|member| &member.feature.copula[..])
}

impl Embedding for Joint<'_> {
    type Feature = Feature;

    fn embed(&self, side: Side, values: Values<'_>) -> Result<Feature> {
        let column = values.into_column();
        let Some(values) = column.numbers() else {
            let name = if side == Side::X { "x" } else { "w" };
            return Err(Error::invalid(name, "must hold numbers in a joint screen, not categories"));
        };
        Ok(Feature {
            copula: self.bounder.as_ref().map_or(Ok(Vec::new()), |bounder| bounder.copula(values))?,
            own_rdc: self.singles.embed(&[&column])?.map_or(f64::NAN, |own| correlation(own.value)),
            column: column.into_owned().into(),
        })
    }

    /// A strong feature carries any partner. Meeting those first tightens the cutoff of `top` early.
    fn order(feature: &Feature) -> u64 {
        !feature.own_rdc.max(0.0).to_bits()
    }
}

impl Sweep for Joint<'_> {
    type Embedding = Self;

    fn embedding(&self) -> &Self {
        self
    }

    fn calibrate(&mut self, pilot: &Area<'_, Feature>) -> Result<f64> {
        let classify = |[x, w]: Members<'_, Feature>| {
            Ok(self.pairs.embed(&[&x.feature.column, &w.feature.column])?.and_then(|embedded| embedded.class()))
        };
        let pairs: Vec<_> = pilot.pairs().filter(|_| self.nulls.budget.tests > PILOT_PAIRS as f64).collect();
        let classes = self.control.map_in_runs(pairs.iter().copied(), PAIRS_PER_TASK, classify)?;
        let mut classed: Vec<(Class, [&Member<Feature>; 2])> =
            classes.into_iter().zip(pairs).filter_map(|(class, pair)| Some((class?, pair))).collect();
        classed.sort_by_key(|(class, _)| *class);
        for (class, [x, w]) in classed {
            self.representatives.entry(class).or_insert_with(|| [x, w].map(|member| member.feature.column.clone()));
            let is_wanted = self.lightest.len() < LIGHTEST_CLASSES && self.lightest.last() != Some(&class);
            if let Some(bounder) = self.bounder.as_ref().filter(|_| is_wanted) {
                let (rows, lanes) = (bounder.row_table(copulas([x]))?, bounder.lane_table(copulas([w]))?);
                self.lightest
                    .extend(bounder.bounds(&rows, &lanes, &mut bounder.room())[0][0].is_finite().then_some(class));
            }
        }
        Ok(self.nulls.budget.tests)
    }

    fn sweep(&self, area: &Area<'_, Feature>, table: &Mutex<Table>) -> Result<()> {
        lock(table).is_pruned = true;
        let is_filling = lock(table).is_filling();
        for pieces in self.control.waves(self.pieces(area).into_iter(), is_filling) {
            let cutoff = lock(table).cutoffs.kept;
            let critical_values = self.control.map(&self.lightest, |&class| {
                self.with_class_null(class, |null| {
                    null.follow_to_p(MARGIN_OF_BOUND * cutoff, self.control)?;
                    self.nulls.assign(null, Vec::new(), table)?;
                    Ok(null.critical_value(MARGIN_OF_BOUND * cutoff))
                })
            })?;
            let least_value = critical_values.into_iter().reduce(f64::min).unwrap_or(f64::NEG_INFINITY);
            let mut by_class: BTreeMap<Class, Vec<Candidate>> = BTreeMap::new();
            for (class, candidate) in
                self.control.map(&pieces, |piece| self.search(piece, cutoff, least_value, table))?.into_iter().flatten()
            {
                by_class.entry(class).or_default().push(candidate);
            }
            self.control.map(by_class, |(class, candidates)| {
                let mut hits = self.with_class_null(class, |null| self.nulls.assign(null, candidates, table))?;
                for Hit { p_value, .. } in &mut hits {
                    p_value.error = p_value.error.hypot(SHARING_ERROR * p_value.p.log2());
                }
                lock(table).record(hits)
            })?;
        }
        Ok(())
    }
}
