//! Taking units from the sources, through an embedding, to a table.

use super::checkpoint;
use super::depth::Equaliser;
use super::groups::Contrasts;
use super::part::{Identity, Part};
use super::plan::{Plan, Unit, pair_count};
use super::row::{Contrast, Pair};
use super::source::{Source, map_features};
use super::table::Table;
use crate::control::{Control, lock};
use crate::data::{Column, Values};
use crate::error::Result;
use crate::measure::Side;
use crate::random::derive;
use std::sync::{Arc, Mutex, PoisonError};

/// How a kind of screen sees its features.
pub(super) trait Embedding: Sync {
    type Feature: Send + Sync;

    /// All the work that one feature needs, whatever its partners.
    fn embed(&self, side: Side, values: Values<'_>) -> Result<Self::Feature>;

    /// The same for a feature of a source whose `depth` is known.
    fn embed_equalised(&self, side: Side, values: Values<'_>, depth: &Equaliser) -> Result<Self::Feature> {
        self.embed(side, depth.apply(&values))
    }

    /// Features are held in order of this key, so that a rectangle's pairs are alike.
    fn order(_: &Self::Feature) -> u64 {
        0
    }
}

/// Holds features as they are.
pub(super) struct Columns;

impl Embedding for Columns {
    type Feature = Column<'static>;

    fn embed(&self, _: Side, values: Values<'_>) -> Result<Self::Feature> {
        Ok(values.into_column().into_owned())
    }
}

/// How a kind of screen tests pairs.
pub(super) trait Sweep: Sync {
    type Embedding: Embedding;

    fn embedding(&self) -> &Self::Embedding;

    /// Settles the budget of the nulls from the pilot, and returns about how many tests there are.
    fn calibrate(&mut self, pilot: &Area<'_, FeatureOf<Self>>) -> Result<f64>;

    /// Up to `count` pairs that a cheap look expects to be among the strongest.
    fn promising<'f>(&self, _: &Area<'f, FeatureOf<Self>>, _count: usize) -> Result<Vec<Members<'f, FeatureOf<Self>>>> {
        Ok(Vec::new())
    }

    /// Tests the pairs of one unit.
    fn sweep(&self, area: &Area<'_, FeatureOf<Self>>, table: &Mutex<Table>) -> Result<()>;
}

type FeatureOf<S> = <<S as Sweep>::Embedding as Embedding>::Feature;

/// An embedded feature, with its index in its source.
pub(super) struct Member<F> {
    pub index: u32,
    pub feature: F,
}

pub(super) type Members<'a, F> = [&'a Member<F>; 2];

pub(super) fn indices<F>([x, y]: Members<'_, F>) -> Pair {
    (x.index, y.index)
}

/// Pairs of embedded features.
pub(super) enum Area<'a, F> {
    /// A triangle has the same features on both sides, and takes each pair once.
    Rectangle {
        sides: [&'a [Member<F>]; 2],
        is_triangle: bool,
    },
    Listed(Vec<Members<'a, F>>),
}

impl<'a, F> Area<'a, F> {
    pub fn len(&self) -> u64 {
        match self {
            Self::Rectangle { sides, is_triangle } => pair_count(sides.map(<[_]>::len), *is_triangle),
            Self::Listed(pairs) => pairs.len() as u64,
        }
    }

    pub fn pairs(&self) -> Box<dyn Iterator<Item = Members<'a, F>> + '_> {
        match *self {
            Self::Rectangle { sides: [x, y], is_triangle } => Box::new(
                x.iter()
                    .zip(1..)
                    .flat_map(move |(x, next)| y[if is_triangle { next } else { 0 }..].iter().map(move |y| [x, y])),
            ),
            Self::Listed(ref pairs) => Box::new(pairs.iter().copied()),
        }
    }

    /// The pairs of each y, in order of y.
    pub fn families(&self) -> Vec<Vec<Members<'a, F>>> {
        let mut pairs: Vec<_> = self.pairs().collect();
        pairs.sort_by_key(|[_, y]| y.index);
        pairs.chunk_by(|a, b| a[1].index == b[1].index).map(<[_]>::to_vec).collect()
    }
}

/// The features that one side holds.
struct Held<F> {
    indices: Vec<u32>,
    /// In the embedding's order.
    members: Vec<Member<F>>,
    /// For each of `indices`, its place among `members`.
    places: Vec<usize>,
    /// And how it differs between two groups.
    contrasts: Vec<Option<Contrast>>,
    hash: u64,
}

/// Holds what the current unit needs, and reads only what the one before did not.
pub(super) struct Loader<'a, F> {
    x: &'a dyn Source,
    y: Option<&'a dyn Source>,
    equalisers: &'a [Option<Equaliser>; 2],
    /// If the one y has two groups.
    two_groups: Option<Contrasts<'a>>,
    control: &'a Control,
    held: [Option<Arc<Held<F>>>; 2],
}

impl<'a, F: Send + Sync> Loader<'a, F> {
    pub fn new(
        x: &'a dyn Source,
        y: Option<&'a dyn Source>,
        equalisers: &'a [Option<Equaliser>; 2],
        control: &'a Control,
    ) -> Self {
        Self { x, y, equalisers, two_groups: None, control, held: [None, None] }
    }

    pub fn comparing(self, two_groups: Option<Contrasts<'a>>) -> Self {
        Self { two_groups, ..self }
    }

    pub fn load(&mut self, unit: &Unit, embedding: &impl Embedding<Feature = F>) -> Result<Area<'_, F>> {
        for side in [Side::X, Side::Y] {
            let indices = unit.features(side, self.y.is_none());
            let candidates = if self.y.is_none() { &self.held[..] } else { &self.held[side as usize..][..1] };
            // The old features go before the new ones come.
            self.held[side as usize] = candidates.iter().flatten().find(|held| held.indices == indices).cloned();
            if self.held[side as usize].is_none() {
                self.held[side as usize] = Some(self.read(side, indices, embedding)?.into());
            }
        }
        let held: Vec<&Held<F>> = self.held.iter().flatten().map(Arc::as_ref).collect();
        let member = |side: usize, index: u32| {
            &held[side].members[held[side].places[held[side].indices.partition_point(|&other| other < index)]]
        };
        Ok(match unit {
            Unit::Rectangle { places, is_triangle, .. } => Area::Rectangle {
                sides: [0, 1].map(|side| &held[side].members[places[side].clone()]),
                is_triangle: *is_triangle,
            },
            Unit::Listed(pairs) => Area::Listed(pairs.iter().map(|&(x, y)| [member(0, x), member(1, y)]).collect()),
        })
    }

    fn read<E: Embedding<Feature = F>>(&self, side: Side, indices: Vec<u32>, embedding: &E) -> Result<Held<F>> {
        let source = self.y.filter(|_| side == Side::Y).unwrap_or(self.x);
        let depth = &self.equalisers[if self.y.is_some() { side as usize } else { 0 }];
        let embed = |values: Values<'_>| {
            let two_groups = self.two_groups.as_ref().filter(|_| side == Side::X);
            let (hash, contrast) = (values.hash(), two_groups.map(|own| own.of(&own.sort(&values))[1]));
            let feature = match depth {
                Some(depth) => embedding.embed_equalised(side, values, depth)?,
                None => embedding.embed(side, values)?,
            };
            Ok((hash, contrast, feature))
        };
        let embedded = map_features(source, &indices, embed, self.control)?;
        let hash = embedded.iter().fold(0, |hash, own| derive(hash, own.0));
        let contrasts = embedded.iter().map(|own| own.1).collect();
        let mut members: Vec<_> =
            embedded.into_iter().zip(&indices).map(|((.., feature), &index)| Member { index, feature }).collect();
        members.sort_by_key(|member| E::order(&member.feature));
        let mut places: Vec<usize> = (0..members.len()).collect();
        places.sort_unstable_by_key(|&place| members[place].index);
        Ok(Held { indices, members, places, contrasts, hash })
    }
}

/// Does the plan's units in turn, each on all threads.
pub(super) fn run<S: Sweep>(mut sweep: S, mut loader: Loader<'_, FeatureOf<S>>, plan: &Plan) -> Result<Part> {
    let (whole, control) = (&plan.whole, loader.control);
    let table = Table::new(whole.selection, whole.pairs);
    let pilot = loader.load(&whole.pilot, sweep.embedding())?;
    table.check_size(sweep.calibrate(&pilot)?)?;
    // A checkpoint has hashed every feature already.
    let hashes = loader.held.iter().flatten().map(|held| held.hash).filter(|_| whole.checkpoint.is_none());
    let identity = Identity { data: hashes.fold(whole.identity.data, derive), ..whole.identity };
    let mut done = Part { identity, units: Vec::new(), unit_count: whole.unit_count, table };
    control.expect(plan.pairs());
    if let Some((unit, count)) = plan.preview() {
        // The best of any pairs bound the best of all, so far fewer rows are made only to be dropped.
        let pairs = sweep.promising(&loader.load(&unit, sweep.embedding())?, count)?;
        let table = Mutex::new(done.table.successor());
        if !pairs.is_empty() {
            sweep.sweep(&Area::Listed(pairs), &table)?;
            done.table.cutoffs = lock(&table).tighten(0);
        }
    }
    for (number, unit) in &plan.units {
        let table = Mutex::new(done.table.successor());
        sweep.sweep(&loader.load(unit, sweep.embedding())?, &table)?;
        let mut table = table.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let (Some(held), Some(_)) = (&loader.held[0], &loader.two_groups) {
            table.add_contrasts(|x| held.contrasts[held.indices.partition_point(|&other| other < x)]);
        }
        let part = Part { identity, units: vec![*number], unit_count: whole.unit_count, table };
        whole.checkpoint.iter().try_for_each(|folder| checkpoint::save(folder, &part))?;
        done.merge(part)?;
        control.advance(unit.len());
    }
    Ok(done)
}
