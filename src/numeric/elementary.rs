//! Elementary functions without branches, so that loops over them vectorise.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI, SQRT_2};

/// Adding this rounds to an integer, which then sits in the low bits.
pub(crate) const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// What the nearest doubles to π and ln 2 leave out.
const PI_REST: f64 = 1.224_646_799_147_353_2e-16;
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

const INVERSE_FACTORIALS: [f64; 22] = {
    let (mut table, mut factorial, mut i) = ([1.0; 22], 1.0, 1);
    while i < 22 {
        factorial *= i as f64;
        table[i] = 1.0 / factorial;
        i += 1;
    }
    table
};

#[inline(always)]
pub(crate) fn sin(x: f64) -> f64 {
    let turns = x.mul_add(FRAC_1_PI, ROUNDER);
    sine_after(x, turns - ROUNDER, turns)
}

pub(crate) const SMALL_ANGLE: f64 = 0.7;

/// The sine of an angle up to [`SMALL_ANGLE`] in size, in half the steps.
#[inline(always)]
pub(crate) fn small_sin(angle: f64) -> f64 {
    sine_series::<4>(angle)
}

#[inline(always)]
fn sine_series<const PAIRS: usize>(angle: f64) -> f64 {
    let square = -angle * angle;
    (polynomial::<PAIRS>(square, |degree| INVERSE_FACTORIALS[2 * degree + 3]) * square).mul_add(angle, angle)
}

#[inline(always)]
pub(crate) fn cos(x: f64) -> f64 {
    let turns = x.mul_add(FRAC_1_PI, 0.5) + ROUNDER;
    sine_after(x, turns - ROUNDER - 0.5, turns)
}

/// The sine of `x − half_turns · π`, negated if the integer in `parity` is odd.
#[inline(always)]
fn sine_after(x: f64, half_turns: f64, parity: f64) -> f64 {
    let angle = half_turns.mul_add(-PI_REST, half_turns.mul_add(-PI, x));
    let sine = sine_series::<5>(angle);
    f64::from_bits(sine.to_bits() ^ (parity.to_bits() << 63))
}

/// e to the power `−x`, for `x ≥ 0`. It levels off near 1e-130, to keep products normal.
#[inline(always)]
pub(crate) fn decay(x: f64) -> f64 {
    let x = if x < 300.0 { -x } else { -300.0 };
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let rest = power.mul_add(-LN_2_REST, power.mul_add(-LN_2, x));
    let series = polynomial::<7>(rest, |degree| INVERSE_FACTORIALS[degree]);
    f64::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// A polynomial with `2 · PAIRS` coefficients. Taking them in pairs halves Horner's chain of waits.
#[inline(always)]
fn polynomial<const PAIRS: usize>(x: f64, coefficient: impl Fn(usize) -> f64) -> f64 {
    let mut value = coefficient(2 * PAIRS - 1).mul_add(x, coefficient(2 * PAIRS - 2));
    for pair in (0..PAIRS - 1).rev() {
        value = value.mul_add(x * x, coefficient(2 * pair + 1).mul_add(x, coefficient(2 * pair)));
    }
    value
}

/// A Gaussian tail's exponent `height`, for a sum of Poisson jumps that each are `jump` standard deviations.
pub(crate) fn bennett(height: f64, jump: f64) -> f64 {
    let excess = jump * (2.0 * height).sqrt();
    if excess > 1e-3 { ((1.0 + excess) * excess.ln_1p() - excess) / (jump * jump) } else { height }
}

/// The standard normal quantile.
pub(crate) fn normal_quantile(p: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p)
}

#[cfg(test)]
mod tests {
    #[test]
    fn they_match_the_standard_library() {
        for step in -20_000..20_000 {
            let x = f64::from(step).powi(3) * 1.37e-9;
            assert!((super::sin(x) - x.sin()).abs() < 4e-16, "sin {x}");
            assert!((super::cos(x) - x.cos()).abs() < 4e-16, "cos {x}");
            assert!((super::small_sin(x % 0.7) - (x % 0.7).sin()).abs() < 2e-16, "small {x}");
            let x = x.abs().min(299.0);
            assert!((super::decay(x) / (-x).exp() - 1.0).abs() < 5e-16, "exp {x}");
        }
    }
}
