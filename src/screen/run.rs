//! Running a screen: its plan, the embedding that it takes, and what identifies it.

use super::checkpoint;
use super::cis::CisTests;
use super::depth::Equaliser;
use super::driver::{self, Loader};
use super::facade::{Kind, Screen};
use super::groups::{Contrasts, Groups};
use super::joint::{self, Joint};
use super::matched::{self, Matched};
use super::part::{Identity, Part, serialised};
use super::plan::{Dimensions, Pairs, Plan, Unit, Whole};
use super::ranks::{self, RankTests, Ranks};
use super::row::{ScreenResult, Selection};
use super::source::{Source, map_features, weight};
use super::study::{self, StudyTests};
use crate::control::Control;
use crate::data::Values;
use crate::error::{Error, Result};
use crate::measure::Measure;
use crate::null::Permutations;
use crate::null::adjust::Adjust;
use crate::random::derive;
use crate::scheme::Scheme;
use crate::study::Study;
use ndarray::Array2;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

impl Screen<'_> {
    /// Tests the pairs and returns the selected rows.
    pub fn run(&self, pairs: &Pairs, selection: &Selection, control: &Control) -> Result<ScreenResult> {
        // Against one y or groups, small units cost time, and only workers and checkpoints gain by them.
        let shape = self.shape(selection);
        let shape =
            Dimensions { is_shared_out: self.checkpoint.is_some() || !(shape.has_one_y() || shape.by_group), ..shape };
        let (plan, done) = self.plan_for(shape, pairs, selection, control)?;
        Part::combine([self.run_plan(&plan, control)?].into_iter().chain(done))
    }

    /// The work that is left, to be [split](Plan::split) among machines, and what the checkpoint holds.
    pub fn plan(&self, pairs: &Pairs, selection: &Selection, control: &Control) -> Result<(Plan, Option<Part>)> {
        self.plan_for(self.shape(selection), pairs, selection, control)
    }

    fn plan_for(
        &self,
        shape: Dimensions,
        pairs: &Pairs,
        selection: &Selection,
        control: &Control,
    ) -> Result<(Plan, Option<Part>)> {
        let is_listed = matches!(pairs, Pairs::Listed(_));
        self.check_adjustment(selection.adjust, is_listed)?;
        selection.validate()?;
        let units = match &self.kind {
            Kind::Cis(windows) if !is_listed => windows.units(self.x.shape().0),
            Kind::Cis(_) => return Err(Error::invalid("pairs", "cannot be listed in a cis screen")),
            _ => shape.units(pairs)?,
        };
        let mut family_sizes =
            vec![if is_listed { 0 } else { shape.counts[0] as u32 }; if shape.by_family { shape.counts[1] } else { 0 }];
        if let (Pairs::Listed(pairs), true) = (pairs, shape.by_family) {
            pairs.iter().for_each(|&(_, y)| family_sizes[y as usize] += 1);
        }
        let screen = self.identity()?;
        let request = serialised(&(selection, &units))?;
        let mut identity = Identity { options: xxh3_64_with_seed(&request, screen.options), ..screen };
        let mut done = None;
        if let Some(folder) = &self.checkpoint {
            for source in [Some(self.x), self.y].into_iter().flatten() {
                let all = Vec::from_iter(0..source.shape().1 as u32);
                let hashes = map_features(source, &all, |values| Ok(values.hash()), control)?;
                identity.data = hashes.into_iter().fold(identity.data, derive);
            }
            done = checkpoint::load(folder, &identity, control)?;
        }
        let whole = Whole {
            shape,
            pairs: units.iter().map(Unit::len).sum(),
            unit_count: units.len() as u32,
            is_listed,
            family_sizes,
            pilot: shape.pilot(&units),
            selection: *selection,
            screen,
            identity,
            checkpoint: self.checkpoint.clone(),
        };
        let finished: std::collections::HashSet<&u32> = done.iter().flat_map(|done| &done.units).collect();
        let units = (0..).zip(units).filter(|(number, _)| !finished.contains(number)).collect();
        Ok((Plan { units, whole }, done))
    }

    /// Does a plan of this screen, or a share of one, for [`Part::combine`]. It reads only the plan's
    /// [features](Plan::features).
    pub fn run_plan(&self, plan: &Plan, control: &Control) -> Result<Part> {
        let whole = &plan.whole;
        if let Some(difference) = self.identity()?.difference(&whole.screen) {
            return Err(Error::invalid("plan", format!("is of a screen with {difference}")));
        }
        let is_single = whole.shape.has_one_y() && self.tests_pairs();
        let owned = |values: Values<'_>| Ok(values.into_column().into_owned());
        let single = self.y.filter(|_| is_single).map(|y| map_features(y, &[0], owned, control)).transpose()?;
        let single = single.into_iter().flatten().next().filter(|_| self.design.survival.is_none());
        let (groups, depth) =
            (single.as_ref().and_then(Groups::if_two), self.equalisers[0].as_ref().map(Equaliser::depth));
        let two_groups = groups.as_ref().map(|groups| Contrasts::in_own_units(groups, depth));
        control.run(f64::INFINITY, || match (&self.kind, &self.measure, &self.z) {
            (Kind::Cis(windows), _, Some(z)) => {
                driver::run(CisTests::new(z, windows, &self.options.permutations, control)?, self.loader(control), plan)
            }
            _ if !self.design.is_plain() => {
                let study = Study::new(self.design, self.whole_z.as_ref(), self.given(), self.x.shape().0, control)?;
                let tests = StudyTests::new(study, self.contrasts(), &self.options.permutations, whole, control);
                driver::run(tests, self.loader(control).comparing(two_groups), plan)
            }
            (Kind::Joint(phenotype), Measure::Rdc(rdc), _) => {
                let joint = Joint::new(phenotype, &self.strata, (rdc, &self.options.permutations), whole, control)?;
                driver::run(joint, self.loader(control), plan)
            }
            (_, Measure::Chs(chs), Some(z)) if matches!(self.scheme, Scheme::Matched(_)) => {
                let matched = Matched::new(z, &self.options, chs, whole, control);
                driver::run(matched, self.loader(control).comparing(two_groups), plan)
            }
            _ => {
                let mut ranks = self.ranks(control)?;
                if let Some(phenotype) = single.filter(|_| self.scheme != Scheme::Adjusted) {
                    ranks = ranks.with_phenotype(phenotype)?;
                }
                driver::run(
                    RankTests::new(ranks, &self.options.permutations, whole),
                    self.loader(control).comparing(two_groups),
                    plan,
                )
            }
        })
    }

    /// The measure for each `x` feature (rows) and each `y` feature (columns), or for all pairs
    /// within `x`. A pair that defines no value gets NaN.
    pub fn coefficients(&self, control: &Control) -> Result<Array2<f64>> {
        self.matrix(false, control)
    }

    /// The same with a multiscale score on the scale of a correlation, from 0 to 1, less what chance gives.
    pub fn strengths(&self, control: &Control) -> Result<Array2<f64>> {
        self.matrix(true, control)
    }

    fn matrix(&self, is_scaled: bool, control: &Control) -> Result<Array2<f64>> {
        if !self.tests_pairs() || !self.design.is_plain() {
            return Err(Error::invalid("screen", "has no matrix if it is joint or cis, or has subjects or censoring"));
        }
        if let Scheme::Matched(_) = self.scheme {
            return Err(Error::invalid("method", "cannot be \"chs\" for a matrix given a continuous `z`. Use \"rdc\""));
        }
        let shape = Dimensions { is_shared_out: false, ..self.shape(&Selection::default()) };
        control.run(20.0 * shape.samples as f64 * shape.counts[0] as f64 * shape.counts[1] as f64, || {
            ranks::matrix::coefficients(&self.ranks(control)?, self.loader(control), &shape, is_scaled)
        })
    }

    pub(super) fn loader<'s, F: Send + Sync>(&'s self, control: &'s Control) -> Loader<'s, F> {
        Loader::new(self.x, self.y, &self.equalisers, control)
    }

    fn contrasts(&self) -> Option<Contrasts<'_>> {
        let Kind::Markers(groups) = self.kind else { return None };
        Some(Contrasts::new(groups, self.equalisers[0].as_ref()?.depth()))
    }

    fn ranks<'s>(&'s self, control: &'s Control) -> Result<Ranks<'s>> {
        let mut ranks = Ranks::new(&self.measure, &self.strata, self.x.shape().0, self.y.is_none(), control);
        if let Some(contrasts) = self.contrasts() {
            ranks = ranks.with_groups(contrasts);
        }
        match &self.z {
            Some(z) if self.scheme == Scheme::Adjusted => ranks.adjusted_for(z),
            _ => Ok(ranks),
        }
    }

    pub(super) fn shape(&self, selection: &Selection) -> Dimensions {
        let (most_pairs, pilot_rounds) = match (&self.kind, self.scheme) {
            (Kind::Joint(_), _) => (joint::most_pairs(selection), joint::PILOT_ROUNDS),
            (_, Scheme::Matched(_)) => (matched::MOST_PAIRS, 1),
            _ if !self.design.is_plain() => (study::MOST_PAIRS, 1),
            _ => (ranks::MOST_PAIRS, 1),
        };
        let (samples, counts) = (self.x.shape().0, [self.x, self.y.unwrap_or(self.x)].map(|source| source.shape().1));
        let (is_within, by_family) = (self.y.is_none(), selection.adjust == Adjust::MaxT);
        // An adjusted feature holds a basis, where others hold only their ranks.
        let [samples, thin_samples] = match self.scheme {
            Scheme::Adjusted => [4 * samples; 2],
            Scheme::Matched(_) => [samples; 2],
            _ if matches!(self.kind, Kind::Joint(_))
                || by_family
                || self.equalisers[0].as_ref().is_some_and(Equaliser::fills_zeros) =>
            {
                [samples; 2]
            }
            _ => [samples, weight(self.x)],
        };
        let by_group = matches!(self.kind, Kind::Markers(_));
        Dimensions {
            samples,
            thin_samples,
            counts,
            by_group,
            is_within,
            most_pairs,
            pilot_rounds,
            by_family,
            is_shared_out: true,
        }
    }

    fn check_adjustment(&self, adjust: Adjust, is_listed: bool) -> Result<()> {
        let problem = match self.kind {
            _ if adjust != Adjust::MaxT => return Ok(()),
            Kind::Joint(_) => "cannot be \"maxT\" in a joint screen. Use \"holm\"",
            Kind::Cis(_) => "cannot be \"maxT\" in a cis screen",
            _ if let Scheme::Matched(_) = self.scheme => {
                "cannot be \"maxT\" for CHS with a continuous `z`. Use \"holm\", or another `method`"
            }
            _ if self.y.is_none() && !is_listed => "can be \"maxT\" only with a `y` or with `pairs`",
            Kind::Pairs | Kind::Markers(_) => return Ok(()),
        };
        Err(Error::invalid("adjust", problem))
    }

    /// Without reading any feature.
    fn identity(&self) -> Result<Identity> {
        let (phenotype, windows) = match &self.kind {
            Kind::Pairs | Kind::Markers(_) => (None, None),
            Kind::Joint(phenotype) => (Some(phenotype), None),
            Kind::Cis(windows) => (None, Some(&windows.0)),
        };
        let shapes = format!("{:?}", (self.x.shape(), self.y.map(Source::shape), phenotype.is_some()));
        let outcome = self.design.survival.map(|own| own.variable());
        let given = [&self.whole_z, &outcome].into_iter().flatten().flat_map(|own| &own.columns).chain(phenotype);
        let data = given.fold(xxh3_64(shapes.as_bytes()), |hash, column| {
            xxh3_64_with_seed(column.bytes(), derive(hash, column.bytes().len() as u64))
        });
        let depths = self.equalisers.each_ref().map(|own| own.as_ref().map(Equaliser::depth));
        let data = xxh3_64_with_seed(&serialised(&(depths, self.design.subjects, windows))?, data);
        let (settings, weights) = self.measure.fingerprints()?;
        let Permutations { count, tail, p_min, seed } = self.options.permutations;
        let options =
            format!("{:?}", (env!("CARGO_PKG_VERSION"), count, tail, p_min, self.options.conditioning.detrend));
        Ok(Identity { data, options: xxh3_64_with_seed(options.as_bytes(), settings), seed: derive(seed, weights) })
    }
}
