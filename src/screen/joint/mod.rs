//! The joint screen: each pair of features, as one two-column variable, against a phenotype.

mod bound;
mod nulls;
mod pair;
mod scan;

use super::tally::{Row, Tally, first_and_rest};
use super::{Pairs, Selection};
use crate::control::Control;
use crate::data::{Column, Strata, Variable, complete_length};
use crate::error::{Error, Result, require, require_memory};
use crate::measure::Side;
use crate::measure::rdc::Rdc;
use crate::null::adjust::Adjust;
use crate::null::{PValue, Permutations};
use crate::scheme::Scheme;
use serde::{Deserialize, Serialize};

/// Two sets of numeric features, to be tested in pairs against one phenotype by RDC.
///
/// Large screens skip the pairs that a cheap bound rules out, and let pairs whose bases have the
/// same rank and similar leverages share a null.
pub struct JointScreen {
    phenotype: Column<'static>,
    strata: Strata,
    rdc: Rdc,
    permutations: Permutations,
    /// The `x` features and the `w` features.
    features: [Vec<Stored>; 2],
}

/// A feature's values, or the non-zero ones and their rows if those are few.
struct Stored {
    values: Box<[f64]>,
    rows: Option<Box<[u32]>>,
}

/// Further conditions on the rows returned. They do not change any p-value.
#[derive(Clone, Copy, Debug)]
pub struct JointFilter {
    /// The largest R² of the linear model.
    pub max_r2: f64,
    /// The least RDC.
    pub min_rdc: f64,
}

impl Default for JointFilter {
    fn default() -> Self {
        Self { max_r2: 1.0, min_rdc: 0.0 }
    }
}

/// A tested pair.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointHit {
    /// The index of the `x` feature.
    pub x: u32,
    /// The index of the `w` feature.
    pub w: u32,
    /// The number of samples in which both are observed.
    pub samples: u32,
    /// RDC between the pair and the phenotype.
    pub statistic: f64,
    /// R² of the phenotype's linear model on the two (within strata). For a factor, their largest
    /// squared canonical correlation with its indicators.
    pub r_squared: f64,
    /// Each member's own RDC with the phenotype, or NaN.
    pub own_rdc: [f64; 2],
    /// The unadjusted p-value.
    pub p_value: PValue,
    score: f64,
    is_wanted: bool,
}

impl Row for JointHit {
    fn p(&self) -> f64 {
        self.p_value.p
    }

    fn tie_break(&self) -> ([f64; 2], u32, u32) {
        ([self.statistic, self.score], self.x, self.w)
    }

    fn is_wanted(&self) -> bool {
        self.is_wanted
    }
}

/// The rows that a joint screen kept.
#[derive(Clone, Debug, PartialEq)]
pub struct JointResult {
    /// By increasing p-value.
    pub hits: Vec<JointHit>,
    /// Each hit's p-value, adjusted over all tests. Pairs that were ruled out count as 1.
    pub adjusted: Vec<f64>,
    /// The number of pairs tested.
    pub tests: u64,
    /// The number of pairs that could not be.
    pub untestable: u64,
    /// No pair could have had a smaller p-value, because of the design, the number of permutations or the floor.
    pub least_p: f64,
}

/// One machine's share of a joint screen. It can be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JointPart {
    share: (usize, usize),
    tally: Tally<JointHit>,
    untestable: u64,
}

impl JointPart {
    /// The result of a whole screen. Every part must be there once.
    pub fn combine(parts: Vec<Self>) -> Result<JointResult> {
        let (Self { mut tally, mut untestable, .. }, rest) = first_and_rest(parts, |part| part.share)?;
        for part in rest {
            tally.absorb(part.tally)?;
            untestable += part.untestable;
        }
        tally.forget_beyond_rows();
        let (tests, least_p) = (tally.tests, tally.least_p);
        let (hits, adjusted) = tally.finish(|_, _| ());
        Ok(JointResult { hits, adjusted, tests, untestable, least_p })
    }
}

impl JointScreen {
    /// An empty screen against `phenotype`, within the strata of a categorical `z` if there is one.
    /// Neither may have missing values.
    pub fn new(
        phenotype: Column<'static>,
        z: Option<&Variable<'_>>,
        rdc: Rdc,
        permutations: Permutations,
    ) -> Result<Self> {
        rdc.validate()?;
        permutations.validate()?;
        let y = Variable::from(vec![phenotype.borrowed()]);
        complete_length(&[("y", &y)].into_iter().chain(z.map(|z| ("z", z))).collect::<Vec<_>>())?;
        match Scheme::choose(z)? {
            (Scheme::Matched(_), _) => Err(Error::invalid("z", "must be categorical in a joint screen")),
            (_, strata) => Ok(Self { phenotype, strata, rdc, permutations, features: Default::default() }),
        }
    }

    /// Adds a feature to `x` ([`Side::X`]) or to `w` ([`Side::Y`]).
    pub fn add(&mut self, side: Side, feature: &Column<'_>) -> Result<()> {
        let name = if side == Side::X { "x" } else { "w" };
        let Column::Numeric(values) = feature else {
            return Err(Error::invalid(name, "must hold numbers in a joint screen, not categories"));
        };
        require(values.len() == self.samples(), name, &format!("{} samples long", self.samples()), values.len())?;
        let features = &mut self.features[side as usize];
        if features.len().is_multiple_of(1024) {
            require_memory(8192.0 * values.len() as f64, "The features", "Screen fewer at once")?;
        }
        let rows: Box<[u32]> = (0..values.len() as u32).filter(|&row| values[row as usize] != 0.0).collect();
        features.push(if 2 * rows.len() < values.len() {
            Stored { values: rows.iter().map(|&row| values[row as usize]).collect(), rows: Some(rows) }
        } else {
            Stored { values: values[..].into(), rows: None }
        });
        Ok(())
    }

    /// Tests the pairs and returns the selected rows.
    pub fn run(
        &self,
        pairs: &Pairs,
        selection: &Selection,
        filter: &JointFilter,
        control: &Control,
    ) -> Result<JointResult> {
        JointPart::combine(vec![self.run_part(pairs, selection, filter, (0, 1), control)?])
    }

    /// Runs part `share.0` (from 0) of `share.1`, for [`JointPart::combine`].
    pub fn run_part(
        &self,
        pairs: &Pairs,
        selection: &Selection,
        filter: &JointFilter,
        share: (usize, usize),
        control: &Control,
    ) -> Result<JointPart> {
        require(share.0 < share.1, "share", "an index and a larger count", share)?;
        require(selection.adjust != Adjust::MaxT, "adjust", "a function of the p-values", selection.adjust)?;
        pairs.check(self.features.each_ref().map(Vec::len))?;
        control.run(f64::INFINITY, || scan::run(self, pairs, selection, filter, share, control))
    }

    fn samples(&self) -> usize {
        self.phenotype.len()
    }

    fn values(&self, side: Side, feature: u32) -> Vec<f64> {
        let Stored { values, rows } = &self.features[side as usize][feature as usize];
        let Some(rows) = rows else { return values.to_vec() };
        let mut dense = vec![0.0; self.samples()];
        rows.iter().zip(values).for_each(|(&row, &value)| dense[row as usize] = value);
        dense
    }
}
