//! RDC's basis: random features of the copula (Lopez-Paz, Hennig and Schölkopf 2013).

use super::Side;
use super::basis::{Basis, Orthonormal, check_level_count, indicator, indicator_basis};
use super::slow_waves::{self, Wave};
use crate::control::Control;
use crate::data::Support;
use crate::error::{Error, Result, require, require_memory};
use crate::numeric::elementary::{SMALL_ANGLE, cos, normal_quantile, sin, small_sin};
use crate::numeric::vector::{add_scaled, update, update_with};
use crate::random::Stream;
use ndarray::{Array2, ShapeBuilder};
use std::borrow::Cow;
use std::sync::Arc;

const MOST_FEATURES: usize = 10_000;

/// The options of the Randomized Dependence Coefficient.
#[derive(Clone, Debug)]
pub struct Rdc {
    /// The number of random features of each variable, at most 10,000.
    pub k: usize,
    /// The scale of the random projections.
    pub s: f64,
    /// The function applied to them.
    pub f: Activation,
    /// The projections' directions.
    pub weights: Weights,
}

impl Default for Rdc {
    /// The original's defaults: 20 sines at scale 1/6.
    fn default() -> Self {
        Self { k: 20, s: 1.0 / 6.0, f: Activation::Sin, weights: Weights::Seed(0) }
    }
}

/// A function from projections, with samples in rows, to features with as many rows.
pub type CustomActivation = dyn Fn(Array2<f64>) -> Result<Array2<f64>> + Send + Sync;

/// The nonlinearity that turns projections into features.
#[derive(Clone)]
pub enum Activation {
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// Any other. It sees the samples in sorted order, and must treat equal rows alike.
    Custom(Arc<CustomActivation>),
}

impl std::fmt::Debug for Activation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Sin => "Sin",
            Self::Cos => "Cos",
            Self::Custom(_) => "Custom",
        })
    }
}

/// Standard normal weights: for each of the `k` features, one for each input and one for the offset.
///
/// The inputs are the numeric columns and, beside them, an indicator for each category.
#[derive(Clone, Debug)]
pub enum Weights {
    /// Drawn from this seed.
    Seed(u64),
    /// Drawn by the caller.
    Given {
        /// The first variable's weights.
        x: Vec<f64>,
        /// The second variable's weights.
        y: Vec<f64>,
    },
}

impl Rdc {
    pub(crate) fn validate(&self) -> Result<()> {
        require((1..=MOST_FEATURES).contains(&self.k), "k", "from 1 to 10000", self.k)?;
        require((1e-9..=1e9).contains(&self.s.abs()), "s", "from 1e-9 to 1e9 in size", self.s)
    }

    /// The `(inputs + 1) × k` weights of one side, by column.
    pub(crate) fn weights_for(&self, side: Side, inputs: usize) -> Result<Cow<'_, [f64]>> {
        let count = (inputs + 1) * self.k;
        match &self.weights {
            Weights::Seed(seed) => {
                let mut stream = Stream::new(*seed, side as u64);
                Ok((0..count).map(|_| normal_quantile(stream.uniform())).collect())
            }
            Weights::Given { x, y } => {
                let given = if side == Side::X { x } else { y };
                let fit = given.len() == count && given.iter().all(|weight| weight.is_finite());
                require(fit, "weights", "(inputs + 1) × k finite numbers", given.len())?;
                Ok(given.into())
            }
        }
    }

    pub(crate) fn basis(&self, support: &Support, side: Side, control: &Control) -> Result<Basis> {
        Ok(self.basis_and_kept(support, side, control)?.0)
    }

    /// The basis, and which features (or, for categories alone, which indicators) the rank rule kept for it.
    pub(crate) fn basis_and_kept(
        &self,
        support: &Support,
        side: Side,
        control: &Control,
    ) -> Result<(Basis, Vec<usize>)> {
        if support.coordinates.is_empty() {
            let basis = indicator_basis(support, control)?;
            let kept = (0..basis.rank()).collect();
            return Ok((basis, kept));
        }
        check_level_count(support.level_count())?;
        let columns = 3 * self.k.min(support.atoms()) + support.level_count();
        require_memory((8 * support.atoms() * columns) as f64, "The random features", "Lower `k`")?;

        let levels = 0..support.level_count() as u32;
        let indicators: Vec<Vec<f64>> = levels.map(|level| indicator(&support.levels, level)).collect();
        let inputs: Vec<&[f64]> = support.coordinates.iter().chain(&indicators).map(Vec::as_slice).collect();
        let weights = self.weights_for(side, inputs.len())?;
        let features: Vec<&[f64]> = weights.chunks(inputs.len() + 1).collect();
        if let Activation::Custom(custom) = &self.f {
            return self.custom_basis(custom.as_ref(), support, &inputs, &features, control);
        }
        if support.is_one_numeric_column()
            && let Some(found) = slow_waves::basis(support, &self.waves(&features))?
        {
            return Ok(found);
        }
        self.built_in_basis(support, &inputs, &features, control)
    }

    /// The features of one column, about the middle of its copula.
    fn waves(&self, features: &[&[f64]]) -> Vec<Wave> {
        let mut sines: Vec<f64> =
            features.iter().map(|weights| self.s * (0.25 * weights[0] + 0.5 * weights[1])).collect();
        let mut cosines = sines.clone();
        update(&mut sines, sin);
        update(&mut cosines, cos);
        let wave = |((weights, sine), cosine): ((&&[f64], f64), f64)| Wave {
            slope: 0.25 * self.s * weights[0],
            start: if matches!(self.f, Activation::Cos) { [cosine, -sine] } else { [sine, cosine] },
        };
        features.iter().zip(sines).zip(cosines).map(wave).collect()
    }

    fn built_in_basis(
        &self,
        support: &Support,
        inputs: &[&[f64]],
        features: &[&[f64]],
        control: &Control,
    ) -> Result<(Basis, Vec<usize>)> {
        let mass = support.mass();
        let (mut basis, mut kept) = (Orthonormal::new(&mass), Vec::new());
        for (index, weights) in features.iter().enumerate() {
            control.check()?;
            // The inputs lie in [0, 1].
            let mean_size = weights.iter().map(|weight| weight.abs()).sum::<f64>() / weights.len() as f64;
            let is_new = basis.offer_with(|feature| {
                self.project(inputs, weights, feature);
                match self.f {
                    Activation::Sin if self.s.abs() * mean_size <= SMALL_ANGLE => update(feature, small_sin),
                    _ => self.f.apply_built_in(feature),
                }
            });
            kept.extend(is_new.then_some(index));
        }
        Ok((basis.into_basis()?, kept))
    }

    fn project(&self, inputs: &[&[f64]], weights: &[f64], projection: &mut [f64]) {
        let scale = self.s / weights.len() as f64;
        let (slope, offset) = (scale * weights[0], scale * weights[inputs.len()]);
        update_with(projection, inputs[0], |_, input| slope.mul_add(input, offset));
        for (input, weight) in inputs.iter().zip(weights).skip(1) {
            add_scaled(projection, scale * weight, input);
        }
    }

    fn custom_basis(
        &self,
        custom: &CustomActivation,
        support: &Support,
        inputs: &[&[f64]],
        features: &[&[f64]],
        control: &Control,
    ) -> Result<(Basis, Vec<usize>)> {
        let samples = support.sorted_samples();
        require_memory((32 * samples.len() * self.k) as f64, "The random features", "Lower `k`")?;
        let mut on_atoms = vec![0.0; support.atoms()];
        let mut projections = Array2::zeros((samples.len(), self.k).f());
        for (mut column, weights) in projections.columns_mut().into_iter().zip(features) {
            self.project(inputs, weights, &mut on_atoms);
            column.iter_mut().zip(&samples).for_each(|(entry, &atom)| *entry = on_atoms[atom as usize]);
        }
        let mass = support.mass();
        let mut basis = Orthonormal::new(&mass);
        let mut kept = Vec::new();
        for (index, column) in apply_custom(custom, projections)?.columns().into_iter().enumerate() {
            control.check()?;
            column.iter().zip(&samples).for_each(|(&value, &atom)| on_atoms[atom as usize] = value);
            kept.extend(basis.offer_rescaled(on_atoms.clone()).then_some(index));
        }
        Ok((basis.into_basis()?, kept))
    }
}

impl Activation {
    /// Applies the sine or the cosine in place.
    pub(crate) fn apply_built_in(&self, values: &mut [f64]) {
        match self {
            Self::Cos => update(values, cos),
            _ => update(values, sin),
        }
    }
}

/// Calls a custom activation and checks what it returns.
pub(crate) fn apply_custom(custom: &CustomActivation, projections: Array2<f64>) -> Result<Array2<f64>> {
    let samples = projections.nrows();
    let features = custom(projections)?;
    if features.nrows() != samples || features.is_empty() {
        let (rows, columns) = features.dim();
        let problem = format!("must return a matrix with {samples} rows, not {rows} by {columns}");
        return Err(Error::invalid("f", problem));
    }
    match features.iter().find(|value| !value.is_finite()) {
        Some(value) => Err(Error::invalid("f", format!("must return finite numbers, not {value}"))),
        None => Ok(features),
    }
}
