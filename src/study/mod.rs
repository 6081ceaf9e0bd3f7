//! Studies whose samples cannot simply be exchanged: those with subjects, and those with a censored outcome.
//!
//! Each variable becomes a few coarse [`Functions`] given z. A pair's functions then make a permutation problem
//! of whole subjects or of their signs, or meet the risk sets. `docs/studies.md` gives the reasons.

mod between;
mod functions;
mod subjects;
mod survival;
mod units;
mod within;

pub(crate) use functions::Input;
pub use subjects::Subjects;
pub use survival::Survival;
pub(crate) use survival::Tested;
pub(crate) use units::Problem;

use crate::conditional::Adjusted;
use crate::control::Control;
use crate::data::{Atoms, MISSING, Strata, Variable};
use crate::error::{Error, Result, require};
use crate::measure::{Measure, Side};
use crate::permutation_test::{PermutationTest, TestOptions};
use crate::scheme::{Given, Scheme};
use between::Between;
use functions::{Functions, Level};
use survival::Hazards;
use within::{Details, Within};

/// What a test or a screen knows of its samples besides `z`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Design<'a> {
    pub subjects: Option<&'a Subjects>,
    pub survival: Option<&'a Survival>,
}

pub(crate) struct Study<'a> {
    of_samples: Level<'a>,
    between: Option<Between<'a>>,
    within: Option<Within<'a>>,
    hazards: Option<Hazards>,
}

/// A variable as a study sees it: on the subjects if they are compared, and otherwise on the samples.
pub(crate) struct Embedded {
    functions: Functions,
    /// Given covariates of the subjects.
    adjusted: Option<Adjusted>,
    details: Details,
    /// How many samples have a value: in each subject if those are compared, and otherwise in all.
    sizes: Vec<f64>,
    /// A factor on its products. Small subjects that all lack a rare value would otherwise look too alike.
    damping: f64,
}

/// What comes of a pair.
pub(crate) enum Outcome {
    ToPermute(Box<Problem>),
    Tested(Tested),
}

impl Design<'_> {
    pub fn is_plain(self) -> bool {
        self.subjects.is_none() && self.survival.is_none()
    }

    /// Refuses what does not go with it.
    pub fn validate(self, samples: usize, options: &TestOptions) -> Result<()> {
        let lengths = [("subject", self.subjects.map(Subjects::samples)), ("y", self.survival.map(Survival::samples))];
        for (name, length) in lengths.into_iter().filter_map(|(name, length)| Some((name, length?))) {
            require(length == samples, name, &format!("{samples} samples long"), length)?;
        }
        if self.survival.is_some() && self.subjects.is_some_and(|own| !own.are_compared) {
            return Err(survival::several_times());
        }
        let what = if self.survival.is_some() { "a censored `y`" } else { "`subject`" };
        if !options.conditioning.detrend {
            return Err(Error::invalid("detrend", format!("cannot be off with {what}")));
        }
        if !matches!(options.measure, None | Some(Measure::Multiscale)) {
            return Err(Error::invalid("method", format!("must be \"multiscale\" with {what}")));
        }
        if self.survival.is_some() && !options.permutations.tail {
            return Err(Error::invalid("tail", "cannot be off with a censored `y`, which is not permuted"));
        }
        Ok(())
    }

    /// Its own scheme, if it has one.
    pub fn scheme(self) -> Option<Scheme> {
        self.survival.map(|_| Scheme::RiskSets).or(self.subjects.map(Subjects::scheme))
    }

    /// What of `z` is taken out sample by sample.
    pub fn of_samples(self, z: Option<&Variable<'_>>) -> Option<Variable<'static>> {
        match self.subjects {
            Some(subjects) => subjects.of_samples(z),
            None => z.map(Variable::owned),
        }
    }
}

impl<'a> Study<'a> {
    /// The samples are `given` what [`Design::of_samples`] leaves of `z`, and perhaps their depth.
    pub fn new(
        design: Design<'a>,
        z: Option<&Variable<'_>>,
        given: Given,
        samples: usize,
        control: &'a Control,
    ) -> Result<Self> {
        let is_within = design.subjects.is_some_and(|own| !own.are_compared);
        let of_samples = Level::new(samples, &given, control)?;
        let of_samples = if is_within { of_samples.aligned() } else { of_samples };
        let (mut between, mut within) = (None, None);
        match design.subjects {
            Some(subjects) if is_within => within = Some(Within::new(subjects, &of_samples)),
            Some(subjects) => {
                between = Some(Between::new(subjects, &of_samples, [z, given.z.as_ref()], control)?);
            }
            None => {}
        }
        let hazards = design.survival.map(|survival| match &between {
            Some(between) => Hazards::new(&survival.of_subjects(between.subjects)?, &between.level),
            None => Hazards::new(survival, &of_samples),
        });
        Ok(Self { hazards: hazards.transpose()?, of_samples, between, within })
    }

    pub fn embed(&self, side: Side, input: Input<'_>) -> Result<Embedded> {
        if let Some(between) = &self.between {
            return between.embed(side, input, &self.of_samples);
        }
        let input = input.canonical();
        let values = self.within.as_ref().and_then(|within| within.values(&input, &self.of_samples));
        let (mut functions, Level { samples, strata, .. }) = (self.of_samples.embed(input)?.0, &self.of_samples);
        let squares = self.within.as_ref().map_or_else(faer::Mat::new, |within| within.block_squares(&functions));
        if side == Side::Y {
            // Each x looks up its own rows in it.
            functions.atoms = Atoms::Dense(functions.atoms.dense(strata, *samples).into_owned());
        }
        let details = Details { values, squares };
        Ok(Embedded {
            sizes: vec![functions.observed(*samples) as f64],
            functions,
            adjusted: None,
            details,
            damping: 1.0,
        })
    }

    /// A censored `y` is the study's own, so it may be any variable here.
    pub fn test(&self, pair: [&Embedded; 2]) -> Result<Outcome> {
        let problem = match (&self.hazards, &self.within) {
            (Some(hazards), _) => return hazards.test(&pair[0].functions, self.level()).map(Outcome::Tested),
            (_, Some(within)) => within.problem(pair)?,
            _ => between::problem(pair, self.level())?,
        };
        Ok(Outcome::ToPermute(problem.into()))
    }

    /// For max-T: a problem like the pair's own, on all the [units](Self::units), in which y's side is the same
    /// for every x. Also whether it is the pair's own.
    pub fn stand_in(&self, [x, y]: [&Embedded; 2]) -> Result<(PermutationTest, bool)> {
        if let Some(within) = &self.within {
            return Ok((within.problem([x, y])?.test, true));
        }
        let (level, is_damped) = (self.level(), x.damping * y.damping < 1.0);
        let y = self.hazards.as_ref().map_or(&y.functions, |own| &own.residuals);
        let exposed = self.hazards.as_ref().map(|own| own.exposed(&x.functions, level)).transpose()?;
        let is_whole = [&x.functions, y].iter().all(|own| own.observed(level.samples) == level.samples);
        let test =
            units::join([exposed.as_ref().unwrap_or(&x.functions), y], &Vec::from_iter(0..level.samples), level)?;
        Ok((test, is_whole && !is_damped && level.adjuster.is_none() && self.hazards.is_none()))
    }

    /// How many samples a pair has. A subject counts as many as its less complete variable has.
    pub fn shared_samples(&self, pair: [&Embedded; 2]) -> usize {
        match pair.map(|own| &own.functions.atoms) {
            [Atoms::Dense(x), Atoms::Dense(y)]
                if self.between.is_none() && pair.iter().all(|own| own.sizes[0] < x.len() as f64) =>
            {
                x.iter().zip(y).filter(|(x, y)| **x != MISSING && **y != MISSING).count()
            }
            _ => pair[0].sizes.iter().zip(&pair[1].sizes).map(|(x, y)| x.min(*y)).sum::<f64>() as usize,
        }
    }

    /// How many things are permuted, and within which strata.
    pub fn units(&self) -> (usize, &Strata) {
        self.within.as_ref().map_or((self.level().samples, &self.level().strata), Within::units)
    }

    fn level(&self) -> &Level<'a> {
        self.between.as_ref().map_or(&self.of_samples, |between| &between.level)
    }
}
