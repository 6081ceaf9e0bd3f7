//! Values that are equal but for rounding error, such as those of `(x + 0.1) - x`.
//!
//! Ranks would blow that error up to full size, and it follows whatever the column was computed from.

use crate::numeric::vector::known;
use std::borrow::Cow;

/// Values this close, as a share of their size, differ only in their last bits.
pub(super) const LAST_BITS: f64 = 1e-13;
/// A difference of larger numbers keeps their error, but takes only a few values.
const AFTER_CANCELLATION: f64 = 1e-9;
const MOST_NOISE_VALUES: usize = 32;
/// Error about zero is a small multiple of a power of two below this, where real data use all their bits.
pub(super) const LARGEST_ABOUT_ZERO: f64 = 1e-10;
const UNUSED_BITS: u32 = 40;

fn is_about_zero(value: f64) -> bool {
    value.abs() < LARGEST_ABOUT_ZERO && value.to_bits().trailing_zeros() >= UNUSED_BITS
}

/// Whether two values are one, beside others that lie `spacing` away. Whole numbers are exact.
#[inline]
pub(crate) fn are_one_value(a: f64, b: f64, spacing: f64) -> bool {
    let is_small_beside = |size: f64| (a - b).abs() <= AFTER_CANCELLATION * size;
    (is_small_beside(a.abs().min(b.abs())) && (a.fract() != 0.0 || b.fract() != 0.0)
        || is_about_zero(a) && is_about_zero(b))
        && is_small_beside(spacing)
}

/// Joins the ties that rounding split. At each of the increasing places `close`, a `sorted` value is new but may be
/// [one](are_one_value) with the value before.
pub(super) fn join_split_ties(sorted: impl Fn(usize) -> f64, is_new: &mut [bool], mut close: &[usize]) {
    close.iter().for_each(|&place| is_new[place] = false);
    while let Some(&place) = close.first() {
        let start = is_new[..place].iter().rposition(|&is_new| is_new).unwrap_or(0);
        let end = place + is_new[place..].iter().take_while(|is_new| !**is_new).count();
        let splits;
        (splits, close) = close.split_at(close.partition_point(|&own| own < end));
        let steps = [start, end].into_iter().filter(|own| (1..is_new.len()).contains(own));
        let spacing = steps.map(|own| sorted(own) - sorted(own - 1)).filter(|own| own.is_finite()).reduce(f64::min);
        if splits.len() >= MOST_NOISE_VALUES || !are_one_value(sorted(start), sorted(end - 1), spacing.unwrap_or(0.0)) {
            splits.iter().for_each(|&place| is_new[place] = true);
        }
    }
}

/// Bits that values which are [one](are_one_value) nearly always share.
#[inline]
pub(crate) fn leading_bits(value: f64) -> u32 {
    if is_about_zero(value) { 0 } else { (value as f32).to_bits() }
}

/// `values`, made exactly constant if they differ by rounding error alone. NaN stays.
pub(super) fn without_rounding_noise(values: &[f64]) -> Cow<'_, [f64]> {
    let observed = || known(values);
    let Some(first) = observed().next() else { return values.into() };
    let is_within = |share: f64| observed().all(|value| (value - first).abs() <= share * first.abs());
    let has_few_values = || {
        let mut distinct: Vec<f64> = observed().collect();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        distinct.len() <= MOST_NOISE_VALUES.min(values.len() / 2)
    };
    // Large whole numbers, such as times in microseconds, are exact.
    let is_noise = first.is_finite()
        && (observed().all(is_about_zero)
            || (is_within(AFTER_CANCELLATION)
                && observed().any(|value| value.fract() != 0.0)
                && (is_within(LAST_BITS) || has_few_values())));
    if is_noise {
        values.iter().map(|&value| if value.is_nan() { value } else { first }).collect()
    } else {
        values.into()
    }
}
