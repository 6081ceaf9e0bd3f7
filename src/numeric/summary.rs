//! Plain summaries of lists of numbers.

use super::vector::{dot, mean_of_known, update};

/// Less the mean of those that are not NaN.
pub(crate) fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = mean_of_known(&values);
    update(&mut values, |value| value - mean);
    values
}

/// Of those that are not NaN.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.retain(|value| !value.is_nan());
    let middle = values.len() / 2;
    if values.is_empty() { f64::NAN } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

/// Pearson's correlation.
pub(crate) fn correlation(a: Vec<f64>, b: Vec<f64>) -> f64 {
    let [a, b] = [a, b].map(centred);
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

/// The least and the greatest of those that are not NaN.
pub(crate) fn extremes(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick))
}

/// The largest absolute value, and never 0, so that it can be divided by.
pub(crate) fn largest_magnitude<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()))
}

/// The power of two at or below that. Dividing by it keeps squares in range, and adds no rounding error.
pub(crate) fn exact_unit<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    largest_magnitude(values).log2().floor().exp2()
}
