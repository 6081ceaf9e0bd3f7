//! Vector instructions, chosen at run time.

use bytemuck::{Pod, Zeroable};
use std::array::from_fn;

/// Compiles `work` once for each instruction set and runs the best one.
///
/// Only code inlined into the closure gains, so mark it and its callees `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Four numbers that the compiler keeps in vector registers.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct F64x4(pub [f64; 4]);

impl F64x4 {
    pub const ZERO: Self = Self([0.0; 4]);

    /// `self + factor · other`.
    #[inline(always)]
    pub fn plus_scaled(self, factor: f64, other: Self) -> Self {
        self.plus_product(Self([factor; 4]), other)
    }

    /// `self + a · b`, lane by lane.
    #[inline(always)]
    pub fn plus_product(self, Self(a): Self, Self(b): Self) -> Self {
        let sum = self.0;
        Self([
            a[0].mul_add(b[0], sum[0]),
            a[1].mul_add(b[1], sum[1]),
            a[2].mul_add(b[2], sum[2]),
            a[3].mul_add(b[3], sum[3]),
        ])
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane] + other.0[lane]))
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane] * other.0[lane]))
    }

    #[inline(always)]
    pub fn minus(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane] - other.0[lane]))
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }

    #[inline(always)]
    pub fn dot(a: &[Self], b: &[Self]) -> f64 {
        let mut sum = Self::ZERO;
        for (&a, &b) in a.iter().zip(b) {
            sum = sum.plus_product(a, b);
        }
        sum.sum()
    }

    #[inline(always)]
    pub fn flat(quads: &[Self]) -> &[f64] {
        bytemuck::cast_slice(quads)
    }

    #[inline(always)]
    pub fn flat_mut(quads: &mut [Self]) -> &mut [f64] {
        bytemuck::cast_slice_mut(quads)
    }
}

/// Σ wᵢ aᵢ bᵢ.
pub(crate) fn weighted_dot(weights: &[f64], a: &[f64], b: &[f64]) -> f64 {
    sum_of(weights, a, b, |w, a, b| w * a * b)
}

/// Σ aᵢ.
pub(crate) fn sum(a: &[f64]) -> f64 {
    sum_of(a, a, a, |_, _, a| a)
}

/// Those that are not NaN.
pub(crate) fn known(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    values.iter().copied().filter(|value| !value.is_nan())
}

/// Their mean, or 0 if there are none.
pub(crate) fn mean_of_known(values: &[f64]) -> f64 {
    let known = Vec::from_iter(known(values));
    sum(&known) / known.len().max(1) as f64
}

pub(crate) fn has_nan(a: &[f64]) -> bool {
    sum_of(a, a, a, |_, _, a| if a.is_nan() { 1.0 } else { 0.0 }) > 0.0
}

/// Σ aᵢ bᵢ.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, a, b, |_, a, b| a * b)
}

#[inline(always)]
fn sum_of(w: &[f64], a: &[f64], b: &[f64], term: impl Fn(f64, f64, f64) -> f64) -> f64 {
    const LANES: usize = 8;
    let ((w, w_rest), (a, a_rest), (b, b_rest)) =
        (w.as_chunks::<LANES>(), a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let sums = vectorized(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for ((w, a), b) in w.iter().zip(a).zip(b) {
                for lane in 0..LANES {
                    sums[lane] += term(w[lane], a[lane], b[lane]);
                }
            }
            sums
        },
    );
    let rest: f64 = w_rest.iter().zip(a_rest).zip(b_rest).map(|((&w, &a), &b)| term(w, a, b)).sum();
    F64x4(from_fn(|i| sums[i] + sums[i + 4])).sum() + rest
}

/// `target += factor · other`, for code that is [`vectorized`] already.
#[inline(always)]
pub(crate) fn add_quads(target: &mut [F64x4], factor: f64, other: &[F64x4]) {
    for (target, &other) in target.iter_mut().zip(other) {
        *target = target.plus_scaled(factor, other);
    }
}

/// `target += factor · other`.
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, other: &[f64]) {
    update_with(target, other, move |value, other| factor.mul_add(other, value));
}

/// Replaces each value by `change(value)`.
#[inline(always)]
pub(crate) fn update(values: &mut [f64], change: impl Fn(f64) -> f64) {
    vectorized(
        #[inline(always)]
        move || {
            for value in values {
                *value = change(*value);
            }
        },
    );
}

/// Replaces each value by `change(value, other)`.
#[inline(always)]
pub(crate) fn update_with(values: &mut [f64], others: &[f64], change: impl Fn(f64, f64) -> f64) {
    vectorized(
        #[inline(always)]
        move || {
            for (value, &other) in values.iter_mut().zip(others) {
                *value = change(*value, other);
            }
        },
    );
}
