//! A screen as its callers describe it.

use super::cis::Windows;
use super::depth::{Depth, Equaliser, Verdict};
use super::groups::Groups;
use super::source::Source;
use crate::data::{Column, Strata, Variable, check_sample_count, complete_length};
use crate::error::{Error, Result, require};
use crate::measure::Measure;
use crate::measure::rdc::Rdc;
use crate::null::Permutations;
use crate::permutation_test::TestOptions;
use crate::scheme::{Given, Scheme, Split};
use crate::study::{Design, Subjects, Survival};
use std::ops::Range;
use std::path::PathBuf;

/// Features to be tested against each other, or against one or more phenotypes.
///
/// Features are read as they are needed, so memory grows only with the rows that are held. Each pair is
/// tested on the samples that it has in common.
///
/// ```
/// use ndarray::Array2;
/// use rankdep::{Column, Control, Pairs, Screen, Selection, TestOptions};
///
/// let genes = Array2::from_shape_fn((50, 200), |(i, j)| ((i * i * (j + 1)) as f64).sin());
/// let phenotype = vec![Column::Numeric(genes.column(7).iter().map(|x| x * x).collect())];
/// let genes = genes.view();
/// let screen = Screen::new(&genes, Some(&phenotype), None, TestOptions::default())?;
/// let result = screen.run(&Pairs::All, &Selection::default(), &Control::default())?;
/// assert_eq!((result.hits[0].x, result.tests), (7, 200));
/// # Ok::<(), rankdep::Error>(())
/// ```
pub struct Screen<'a> {
    pub(super) x: &'a dyn Source,
    pub(super) y: Option<&'a dyn Source>,
    pub(super) z: Option<Variable<'static>>,
    pub(super) kind: Kind<'a>,
    pub(super) options: TestOptions,
    pub(super) measure: Measure,
    pub(super) scheme: Scheme,
    pub(super) strata: Strata,
    pub(super) equalisers: [Option<Equaliser>; 2],
    pub(super) design: Design<'a>,
    /// As it was given. With subjects, `z` has only what varies within them.
    pub(super) whole_z: Option<Variable<'static>>,
    pub(super) checkpoint: Option<PathBuf>,
}

/// What is made of a screen's two sources.
pub(super) enum Kind<'a> {
    /// Each pair is tested by itself.
    Pairs,
    /// So is each feature against each of these groups.
    Markers(&'a Groups),
    /// Each pair is tested as one variable against this phenotype.
    Joint(Column<'static>),
    /// Each gene is tested against all variants in its window.
    Cis(Windows),
}

impl<'a> Screen<'a> {
    /// Of `x` against `y`, or of the pairs within `x`, given `z` if there is one. `z` may have no missing values.
    pub fn new(
        x: &'a dyn Source,
        y: Option<&'a dyn Source>,
        z: Option<&Variable<'_>>,
        options: TestOptions,
    ) -> Result<Self> {
        options.validate()?;
        let samples = x.shape().0;
        check_sample_count(samples)?;
        for (name, (length, count)) in [("x", x.shape()), ("y", y.unwrap_or(x).shape())] {
            require(length == samples, name, &format!("{samples} samples long"), length)?;
            require((1..u32::MAX as usize).contains(&count), name, "from 1 to 2³² features", count)?;
        }
        if let Some(length) = z.map(|z| complete_length(&[("z", z)])).transpose()? {
            require(length == samples, "z", &format!("{samples} samples long"), length)?;
        }
        let (scheme, strata) = options.scheme(z)?;
        let (z, measure) = (z.map(Variable::owned), options.measure_for(scheme));
        Ok(Self {
            x,
            y,
            whole_z: z.clone(),
            z,
            kind: Kind::Pairs,
            options,
            measure,
            scheme,
            strata,
            equalisers: [None, None],
            design: Design::default(),
            checkpoint: None,
        })
    }

    /// Of `x` against a censored outcome, given `z` if there is one. Each row has a
    /// [`hazard_ratio`](super::Hit::hazard_ratio).
    pub fn survival(
        x: &'a dyn Source,
        y: &'a Survival,
        z: Option<&Variable<'_>>,
        options: TestOptions,
    ) -> Result<Self> {
        let design = Design { subjects: None, survival: Some(y) };
        design.validate(x.shape().0, &options)?;
        Ok(Self { design, ..Self::new(x, Some(&y.times), z, options)? })
    }

    /// For samples that come from `subjects`, as [`Subjects::survey`] found them. See
    /// [`subject_test`](crate::subject_test).
    pub fn with_subjects(mut self, subjects: &'a Subjects) -> Result<Self> {
        if !self.tests_pairs() || self.design.subjects.is_some() {
            return Err(Error::invalid("subject", "can be given once, and not to a joint or cis screen"));
        }
        self.design.subjects = Some(subjects);
        self.design.validate(self.x.shape().0, &self.options)?;
        // Strata of depth lie within those of `z`, so they are cut again.
        let [x, y] = std::mem::take(&mut self.equalisers).map(|own| own.map(|own| own.depth().clone()));
        self.z = self.design.of_samples(self.whole_z.as_ref());
        (self.scheme, self.strata) = self.options.scheme(self.z.as_ref())?;
        self.with_depth(x, y)
    }

    /// Of `x` against each of the `groups`, which is compared with the rest. Each row has a [`Contrast`](super::Contrast),
    /// on the scale that `depth` found.
    pub fn markers(
        x: &'a dyn Source,
        groups: &'a Groups,
        z: Option<&Variable<'_>>,
        depth: Depth,
        options: TestOptions,
    ) -> Result<Self> {
        let screen = Self::new(x, Some(groups), z, options)?.with_depth(Some(depth), None)?;
        if let Scheme::Matched(_) = screen.scheme {
            return Err(Error::invalid("method", "cannot be \"chs\" for markers given a continuous `z`"));
        }
        Ok(Self { kind: Kind::Markers(groups), ..screen })
    }

    /// Of each gene against the variants in its window, given `z` if there is one. Variants are in order of position,
    /// and genes in order of their `windows`' starts. The result has [`genes`](super::ScreenResult::genes) for rows,
    /// to which `top` and `max_p` do not apply.
    pub fn cis(
        [variants, genes]: [&'a dyn Source; 2],
        windows: Vec<Range<usize>>,
        z: Option<&Variable<'_>>,
        depth: Option<Depth>,
        permutations: Permutations,
    ) -> Result<Self> {
        let (constant, options) =
            (vec![0.0; variants.shape().0].into(), TestOptions { permutations, ..TestOptions::default() });
        let screen = Self::new(variants, Some(genes), Some(z.unwrap_or(&constant)), options)?;
        let screen = Self { scheme: Scheme::Adjusted, ..screen }.with_depth(None, depth.map(Depth::without_strata))?;
        let windows = Windows::new(windows, [variants.shape().1, genes.shape().1])?;
        Ok(Self { kind: Kind::Cis(windows), scheme: Scheme::Adjusted, ..screen })
    }

    /// Adjusts for the sequencing depth of `x`, of `y` or of both, as [`Depth::survey`] found it.
    pub fn with_depth(self, x: Option<Depth>, y: Option<Depth>) -> Result<Self> {
        require(self.equalisers.iter().all(Option::is_none), "depth", "given once", "twice")?;
        for depth in [&x, &y].into_iter().flatten().filter(|depth| depth.verdict() != Verdict::Ignore) {
            let (samples, length) = (self.x.shape().0, depth.sizes().len());
            require(!matches!(depth.verdict(), Verdict::Ask(_)), "depth", "decided", depth.verdict())?;
            require(length == samples, "depth", &format!("{samples} samples long"), length)?;
        }
        let mut given = self.given();
        let equalisers = Equaliser::for_sides(&mut given, [x, y]);
        let (scheme, strata) = match given.strata {
            Some(strata) => (Scheme::within(&strata), strata),
            None if matches!(self.kind, Kind::Joint(_)) => {
                return Err(Error::invalid("depth", "needs counts, or normalised counts, in a joint screen"));
            }
            None => self.options.scheme(given.z.as_ref())?,
        };
        Ok(Self { z: given.z, measure: self.options.measure_for(scheme), scheme, strata, equalisers, ..self })
    }

    /// Of each numeric `x` with each `w`, as one variable, against `phenotype` by RDC, within the strata of a
    /// categorical `z` if there is one. Neither may have missing values.
    ///
    /// Large screens skip the pairs that a cheap bound rules out, and let pairs whose bases have the
    /// same rank and similar leverages share a null.
    pub fn joint(
        [x, w]: [&'a dyn Source; 2],
        phenotype: Column<'_>,
        z: Option<&Variable<'_>>,
        rdc: Rdc,
        permutations: Permutations,
    ) -> Result<Self> {
        let length = complete_length(&[("y", &vec![phenotype.borrowed()].into())])?;
        require(length == x.shape().0, "y", &format!("{} samples long", x.shape().0), length)?;
        let options = TestOptions { measure: Some(Measure::Rdc(rdc)), permutations, ..TestOptions::default() };
        let screen = Self::new(x, Some(w), z, options)?;
        let strata = match z.map(Split::of).transpose()? {
            Some(split) if !split.continuous.columns.is_empty() => {
                return Err(Error::invalid("z", "must be categorical in a joint screen"));
            }
            split => split.map(|split| split.strata).unwrap_or_default(),
        };
        Ok(Self { kind: Kind::Joint(phenotype.into_owned()), scheme: Scheme::within(&strata), strata, ..screen })
    }

    /// Keeps each finished unit in `folder`, and goes on from those that are there. That takes one more pass
    /// over the features, to refuse a folder from other data.
    pub fn with_checkpoint(self, folder: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(folder.into()), ..self }
    }

    /// Which samples its tests exchange.
    pub fn scheme(&self) -> Scheme {
        self.design.scheme().unwrap_or(self.scheme)
    }

    /// Whether each row is the test of an `x` against a `y`.
    pub(super) fn tests_pairs(&self) -> bool {
        match self.kind {
            Kind::Pairs | Kind::Markers(_) => true,
            Kind::Joint(_) | Kind::Cis(_) => false,
        }
    }

    pub(super) fn given(&self) -> Given {
        let is_exact = matches!(self.scheme, Scheme::Free | Scheme::Strata(_));
        Given { z: self.z.clone(), strata: is_exact.then(|| self.strata.clone()) }
    }
}
