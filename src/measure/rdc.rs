//! RDC's basis: random features of the copula (Lopez-Paz, Hennig and Schölkopf 2013).

use super::Side;
use super::basis::{Basis, Centring, Orthonormal, rescale};
use super::indicators::{check_level_count, indicator, indicator_basis};
use super::slow_waves::{self, Wave};
use crate::control::Control;
use crate::data::{Mass, Support};
use crate::error::{Error, Result, require};
use crate::memory::{require_memory, reserve};
use crate::numeric::elementary::{SMALL_ANGLE, cos, normal_quantile, sin, small_sin};
use crate::numeric::vector::{sum, update, update_with};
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

    /// What a custom activation makes of some fixed projections, which tells it from others.
    pub(super) fn probe(&self) -> Result<Vec<f32>> {
        let Activation::Custom(custom) = &self.f else { return Ok(Vec::new()) };
        let projections =
            Array2::from_shape_fn((16, self.k), |(row, column)| self.s * ((1 + row + 16 * column) as f64).sin());
        Ok(custom(projections)?.iter().map(|&value| value as f32).collect())
    }

    /// The options for variables with these numbers of inputs, which take [`Weights::Given`] as one stream.
    pub(crate) fn redrawn(&self, x_inputs: usize, y_inputs: usize) -> Self {
        let Weights::Given { x, y } = &self.weights else { return self.clone() };
        let mut stream = x.iter().chain(y).copied();
        let [x, y] = [x_inputs, y_inputs].map(|inputs| stream.by_ref().take((inputs + 1) * self.k).collect());
        Self { weights: Weights::Given { x, y }, f: self.f.clone(), ..*self }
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
        require_memory((8 * support.atoms() * (support.level_count() + 3)) as f64, "The inputs", "Merge rare levels")?;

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

    /// A bound on the size of a feature's projections, whose inputs lie in [0, 1].
    fn largest_angle(&self, weights: &[f64]) -> f64 {
        self.s.abs() * weights.iter().map(|weight| weight.abs()).sum::<f64>() / weights.len() as f64
    }

    /// The root mean square below which a part of this feature is visibly rounding error.
    ///
    /// The rank rule measures a feature after centring. A nearly flat one, such as a slow cosine, may
    /// then be kept for a part that its last bits shape, and the original's value depends on those bits.
    fn noise_floor(&self, weights: &[f64]) -> f64 {
        /// For each unit of a cosine, which is near 1, and of the largest angle, which few sines come near.
        const VISIBLE: [f64; 2] = [5e-9, 5e-10];
        (VISIBLE[1] * self.largest_angle(weights)).max(if matches!(self.f, Activation::Cos) { VISIBLE[0] } else { 0.0 })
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
            noise_floor: self.noise_floor(weights),
        };
        features.iter().zip(sines).zip(cosines).map(wave).collect()
    }

    /// With fast vector code, unless its rounding would show.
    fn built_in_basis(
        &self,
        support: &Support,
        inputs: &[&[f64]],
        features: &[&[f64]],
        control: &Control,
    ) -> Result<(Basis, Vec<usize>)> {
        let (mass, root_n) = (support.mass(), (support.samples() as f64).sqrt());
        let fast = |index: usize, feature: &mut [f64]| {
            self.project(inputs, features[index], feature);
            match self.f {
                Activation::Sin if self.largest_angle(features[index]) <= SMALL_ANGLE => update(feature, small_sin),
                _ => self.f.apply_built_in(feature),
            }
        };
        let is_robust = |index, basis: &Orthonormal<'_>| basis.last_norm >= root_n * self.noise_floor(features[index]);
        let (basis, kept) = apply_rank_rule(Orthonormal::new(&mass), features.len(), fast, is_robust, control)?;
        if let Some(kept) = kept {
            return Ok((basis.into_basis()?, kept));
        }
        drop(basis);
        // The system's sine and cosine, which R calls too.
        let f = if matches!(self.f, Activation::Cos) { f64::cos } else { f64::sin };
        let faithful = |index: usize, feature: &mut [f64]| {
            self.project(inputs, features[index], feature);
            update(feature, f);
        };
        basis_as_original(&mass, features.len(), faithful, control)
    }

    /// In the original's order of operations, and so with its rounding.
    fn project(&self, inputs: &[&[f64]], weights: &[f64], projection: &mut [f64]) {
        let (scale, offset) = (self.s / weights.len() as f64, weights[inputs.len()]);
        for (index, (input, &weight)) in inputs.iter().zip(weights).enumerate() {
            match (index == 0, index + 1 == inputs.len()) {
                (true, true) => update_with(projection, input, |_, input| scale * (input * weight + offset)),
                (true, false) => update_with(projection, input, |_, input| input * weight),
                (false, true) => update_with(projection, input, |sum, input| scale * (sum + input * weight + offset)),
                (false, false) => update_with(projection, input, |sum, input| sum + input * weight),
            }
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
        let _room = reserve((32 * samples.len() * self.k) as f64, "The random features", "Lower `k`")?;
        let mut on_atoms = vec![0.0; support.atoms()];
        let mut projections = Array2::zeros((samples.len(), self.k).f());
        for (mut column, weights) in projections.columns_mut().into_iter().zip(features) {
            self.project(inputs, weights, &mut on_atoms);
            column.iter_mut().zip(&samples).for_each(|(entry, &atom)| *entry = on_atoms[atom as usize]);
        }
        let features = apply_custom(custom, projections)?;
        let write = |index: usize, feature: &mut [f64]| {
            features.column(index).iter().zip(&samples).for_each(|(&value, &atom)| feature[atom as usize] = value);
            rescale(feature);
        };
        basis_as_original(&support.mass(), features.ncols(), write, control)
    }
}

/// Offers `count` features in turn. Lists those kept, unless it stops at one after which the basis is not `sound`.
fn apply_rank_rule<'a>(
    mut basis: Orthonormal<'a>,
    count: usize,
    write: impl Fn(usize, &mut [f64]),
    sound: impl Fn(usize, &Orthonormal<'_>) -> bool,
    control: &Control,
) -> Result<(Orthonormal<'a>, Option<Vec<usize>>)> {
    let mut kept = Vec::new();
    for index in 0..count {
        control.check()?;
        if basis.is_complete() {
            break;
        }
        kept.extend(basis.offer_with(|feature| write(index, feature))?.then_some(index));
        if !sound(index, &basis) {
            return Ok((basis, None));
        }
    }
    Ok((basis, Some(kept)))
}

/// Centres the features as the original does, unless that leaves enough of a constant to pass for dependence.
fn basis_as_original(
    mass: &Mass,
    count: usize,
    write: impl Fn(usize, &mut [f64]),
    control: &Control,
) -> Result<(Basis, Vec<usize>)> {
    let build =
        |centring| apply_rank_rule(Orthonormal::with_centring(mass, centring), count, &write, |_, _| true, control);
    let (mut basis, mut kept) = build(Centring::Once)?;
    // Two such bases would correlate by this share, and they correlate by twice the root by chance.
    if basis.constant_share() > (basis.rank() as f64 / sum(&mass.weights)).sqrt() {
        (basis, kept) = build(Centring::Exact)?;
    }
    Ok((basis.into_basis()?, kept.unwrap_or_default()))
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
