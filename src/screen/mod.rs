//! Screens: many tests that share their bases and their nulls.

mod direct;
mod features;
pub(crate) mod joint;
mod matched;
mod matrix;
mod max_t;
mod plan;
mod run;
mod tally;
mod tile;
mod tiled;

use crate::control::Control;
use crate::data::{Column, Strata, Variable, check_sample_count, complete_length};
use crate::error::{Result, Untestable, require};
use crate::measure::Side;
use crate::null::PValue;
use crate::problem::TestOptions;
use crate::scheme::Scheme;
use features::Features;
use ndarray::ArrayView2;
pub use run::Part;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
pub use tally::Selection;

/// Two features, by index.
type Pair = (u32, u32);

/// Features to be tested against each other, or against one or more phenotypes.
///
/// Features are ranked as they are added, so a large matrix can come block by block. Each pair is
/// tested on the samples that it has in common.
///
/// ```
/// use ndarray::Array2;
/// use rankdep::{Column, Control, Pairs, Screen, Selection, Side, TestOptions};
///
/// let genes = Array2::from_shape_fn((50, 200), |(i, j)| ((i * i * (j + 1)) as f64).sin());
/// let phenotype: Vec<f64> = genes.column(7).iter().map(|x| x * x).collect();
/// let control = Control::default();
/// let mut screen = Screen::new(50, None, TestOptions::default())?;
/// screen.add_matrix(Side::X, genes.view(), &control)?;
/// screen.add_columns(Side::Y, &[Column::Numeric(phenotype.into())], &control)?;
/// let result = screen.run(&Pairs::All, &Selection::default(), &control)?;
/// assert_eq!((result.hits[0].x, result.tests), (7, 200));
/// # Ok::<(), rankdep::Error>(())
/// ```
pub struct Screen {
    samples: usize,
    options: TestOptions,
    scheme: Scheme,
    strata: Strata,
    /// Kept only if it has continuous columns.
    z: Option<Variable<'static>>,
    x: Features,
    y: Features,
}

/// Which pairs a screen tests. Without `y` features, both members of a pair are `x` features.
#[derive(Clone, Debug)]
pub enum Pairs {
    /// Each `x` with each `y`; or each pair within `x`, once.
    All,
    /// These, by index from 0.
    Listed(Vec<(u32, u32)>),
}

impl Pairs {
    /// Refuses a pair outside the two sides' numbers of features.
    fn check(&self, sizes: [usize; 2]) -> Result<()> {
        let Self::Listed(listed) = self else { return Ok(()) };
        let stray = listed.iter().find(|pair| pair.0 as usize >= sizes[0] || pair.1 as usize >= sizes[1]);
        require(stray.is_none(), "pairs", &format!("indices below {sizes:?}"), stray)
    }
}

/// A tested pair.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    /// The first feature's index.
    pub x: u32,
    /// The second feature's index.
    pub y: u32,
    /// The number of samples in which both are observed.
    pub samples: u32,
    /// The measure's value.
    pub statistic: f64,
    /// The largest canonical correlation of the functions used.
    pub estimate: f64,
    /// The rank correlation (within strata), for direction. NaN for an unordered factor.
    pub spearman: f64,
    /// For the multiscale measure, how many functions of x and of y gave the best score.
    pub resolution: Option<(u16, u16)>,
    /// The unadjusted p-value.
    pub p_value: PValue,
    /// Orders equal p-values: larger is stronger, whatever the tie pattern.
    pub score: f64,
}

/// A pair that could not be tested.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    /// The first feature's index.
    pub x: u32,
    /// The second feature's index.
    pub y: u32,
    /// The number of samples in which both are observed.
    pub samples: u32,
    /// Why not.
    pub reason: Untestable,
}

/// The rows that a screen kept.
#[derive(Clone, Debug, PartialEq)]
pub struct ScreenResult {
    /// By increasing p-value.
    pub hits: Vec<Hit>,
    /// Each hit's p-value, adjusted over all tests.
    pub adjusted: Vec<f64>,
    /// The number of pairs tested.
    pub tests: u64,
    /// The number of pairs that could not be.
    pub untestable: u64,
    /// No pair could have had a smaller p-value, because of the design, the number of permutations or the floor.
    pub least_p: f64,
    /// Those pairs themselves, if there is a single `y`.
    pub skipped: Vec<Skipped>,
    /// If there is a single `y`, the number of samples in the strata where it varies.
    pub informative: Option<usize>,
}

impl Screen {
    /// An empty screen of `samples` samples, given `z` if there is one. `z` may have no missing values.
    pub fn new(samples: usize, z: Option<&Variable<'_>>, options: TestOptions) -> Result<Self> {
        options.validate()?;
        check_sample_count(samples)?;
        if let Some(z) = z {
            let length = complete_length(&[("z", z)])?;
            require(length == samples, "z", &format!("{samples} samples long"), length)?;
        }
        let (scheme, strata) = Scheme::choose(z)?;
        let z = z.filter(|_| matches!(scheme, Scheme::Matched(_))).map(|z| z.of_rows(&Vec::from_iter(0..samples)));
        // Trends are fitted across the strata, so they need ranks across them.
        let (options, strata) =
            if z.is_some() { (crate::conditional::admitted(&options)?, Strata::default()) } else { (options, strata) };
        Ok(Self { samples, options, scheme, strata, z, x: Features::default(), y: Features::default() })
    }

    /// Which samples its tests exchange.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// With a single `y`, the number of samples in the strata where it varies. No others inform a test.
    fn informative(&self) -> Option<usize> {
        let support = &self.y.groups.first().filter(|_| self.y.len() == 1)?.support;
        let varying = support.strata().filter(|atoms| atoms.len() > 1);
        Some(varying.flat_map(|atoms| &support.counts[atoms]).map(|&count| count as usize).sum())
    }

    /// Adds each column of `matrix` as a feature. The matrix may have any memory layout.
    pub fn add_matrix(&mut self, side: Side, matrix: ArrayView2<'_, f64>, control: &Control) -> Result<()> {
        self.add(side, matrix.ncols(), |index| matrix.column(index).into(), control)
    }

    /// Adds each column as a feature.
    pub fn add_columns(&mut self, side: Side, columns: &[Column<'_>], control: &Control) -> Result<()> {
        self.add(side, columns.len(), |index| columns[index].borrowed(), control)
    }

    fn add<'a>(
        &mut self,
        side: Side,
        count: usize,
        column: impl Fn(usize) -> Column<'a> + Sync,
        control: &Control,
    ) -> Result<()> {
        let features = if side == Side::X { &mut self.x } else { &mut self.y };
        let ranking = (self.samples, &self.strata, self.options.measure.scale());
        control.run(50.0 * (count * self.samples) as f64, || features.extend(count, &column, ranking, control))
    }

    /// Tests the pairs and returns the selected rows.
    pub fn run(&self, pairs: &Pairs, selection: &Selection, control: &Control) -> Result<ScreenResult> {
        Part::combine(vec![self.run_part(pairs, selection, (0, 1), control)?])
    }

    /// Whether both members of a pair come from `x`.
    fn is_within(&self) -> bool {
        self.y.len() == 0
    }

    fn features(&self, side: Side) -> &Features {
        if side == Side::X || self.is_within() { &self.x } else { &self.y }
    }

    /// Each sample's atom, or `MISSING`.
    fn atoms(&self, side: Side, feature: u32) -> Cow<'_, [u32]> {
        self.features(side).atoms(feature, self.samples, &self.strata)
    }
}
