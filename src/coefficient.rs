//! The coefficients: one number for the strength of a dependence.

use crate::control::Control;
use crate::data::{Ranked, Strata, Variable, complete_length};
use crate::error::{Error, Result, Untestable};
use crate::measure::basis::Basis;
use crate::measure::chs::Chs;
use crate::measure::comparison::Comparison;
use crate::measure::cross::cross_matrix;
use crate::measure::rdc::Rdc;
use crate::measure::{Measure, Side};
use crate::numeric::matrix::product;

/// Multiply-adds for each value ranked and embedded, roughly, to decide on threads.
const WORK_PER_VALUE: f64 = 100.0;

/// The Randomized Dependence Coefficient, from 0 to 1.
///
/// ```
/// use rankdep::{Control, Rdc, rdc};
///
/// let x: Vec<f64> = (-50..=50).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| x * x).collect();
/// assert!(rdc(&x.into(), &y.into(), &Rdc::default(), &Control::default())? > 0.99);
/// # Ok::<(), rankdep::Error>(())
/// ```
pub fn rdc(x: &Variable<'_>, y: &Variable<'_>, options: &Rdc, control: &Control) -> Result<f64> {
    coefficient(x, y, &Measure::Rdc(options.clone()), control)
}

/// The copula Hilbert-Schmidt measure tr(RᵧRₓ), which is 0 or more.
pub fn chs(x: &Variable<'_>, y: &Variable<'_>, options: &Chs, control: &Control) -> Result<f64> {
    coefficient(x, y, &Measure::Chs(options.clone()), control)
}

fn coefficient(x: &Variable<'_>, y: &Variable<'_>, measure: &Measure, control: &Control) -> Result<f64> {
    measure.validate()?;
    complete_length(&[("x", x), ("y", y)])?;
    control.run(embedding_work(measure, &[x, y]), || {
        let (x, y) = rank_both(x, y, &Strata::default(), measure, control)?;
        let (comparison, atoms) =
            control.both(|| Comparison::new(measure, &x.support, &y.support, control), || Ok(x.paired_atoms(&y)))?;
        Ok(measure.statistic(comparison.value((&atoms.0, &atoms.1), control)?))
    })
}

pub(crate) fn rank_both(
    x: &Variable<'_>,
    y: &Variable<'_>,
    strata: &Strata,
    measure: &Measure,
    control: &Control,
) -> Result<(Ranked, Ranked)> {
    let scale = measure.scale_in(strata, x.shape().0);
    control.both(|| Ranked::new(x, strata, scale), || Ranked::new(y, strata, scale))
}

fn embedding_work(measure: &Measure, variables: &[&Variable<'_>]) -> f64 {
    let one = |variable: &&Variable<'_>| {
        let (samples, columns) = variable.shape();
        let per_value = match measure {
            Measure::Rdc(rdc) => rdc.k * columns,
            _ => 20 * columns.pow(3),
        };
        (samples * columns) as f64 * WORK_PER_VALUE * per_value as f64 / 20.0
    };
    variables.iter().map(one).sum()
}

/// Conditional CHS: tr(Rᵧ (I − R_z) R₍ₓ,z₎ (I − R_z)). Only `x` is joined with `z`, so it is not symmetric.
pub fn chs_cond(x: &Variable<'_>, y: &Variable<'_>, z: &Variable<'_>, options: &Chs, control: &Control) -> Result<f64> {
    options.validate()?;
    complete_length(&[("x", x), ("y", y), ("z", z)])?;
    let measure = Measure::Chs(options.clone());
    let joined = Variable::joined([x, z]);
    control.run(embedding_work(&measure, &[&joined, y, z]), || {
        let rank = |variable: &Variable<'_>| Ranked::new(variable, &Strata::default(), options.scale());
        let embed = |variable: &Variable<'_>| -> Result<(Ranked, Basis)> {
            let ranked = rank(variable)?;
            let basis = measure.basis(&ranked.support, Side::X, control)?;
            Ok((ranked, basis))
        };
        if rank(x)?.support.is_constant() {
            return Err(Untestable::ConstantX.into());
        }
        let (joined, (y, z)) = control.both(|| embed(&joined), || Ok((embed(y)?, embed(z)?)))?;
        if y.1.rank() == 0 {
            return Err(Untestable::ConstantY.into());
        }
        let cross = |a: &(Ranked, Basis), b: &(Ranked, Basis)| {
            let atoms = a.0.paired_atoms(&b.0);
            cross_matrix(&a.1, &b.1, (&atoms.0, &atoms.1), control)
        };
        let (direct, (y_on_z, z_on_joined)) =
            control.both(|| cross(&y, &joined), || Ok((cross(&y, &z)?, cross(&z, &joined)?)))?;
        Ok((direct - product(y_on_z.as_ref(), z_on_joined.as_ref(), control)?).squared_norm_l2())
    })
}

/// Joint CHS: the sum over j of the measure between variable j and all later ones, given `z` if any.
pub fn chs_joint(
    variables: &[Variable<'_>],
    z: Option<&Variable<'_>>,
    options: &Chs,
    control: &Control,
) -> Result<f64> {
    let term = |(first, rest): (&Variable<'_>, Variable<'_>)| match z {
        Some(z) => chs_cond(first, &rest, z, options, control),
        None => chs(first, &rest, options, control),
    };
    joint_terms(variables)?.map(term).sum()
}

/// Each variable but the last, with all that come after it.
pub(crate) fn joint_terms<'a, 'b>(
    variables: &'a [Variable<'b>],
) -> Result<impl Iterator<Item = (&'a Variable<'b>, Variable<'a>)>> {
    if variables.len() < 2 {
        return Err(Error::invalid("vars", format!("must hold at least 2 variables, not {}", variables.len())));
    }
    Ok((1..variables.len()).map(|rest| (&variables[rest - 1], Variable::joined(&variables[rest..]))))
}
