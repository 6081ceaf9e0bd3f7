//! Sorting a column, which is most of the cost of a large coefficient.

use super::rounding::{are_one_value, join_split_ties};
use crate::numeric::elementary::ROUNDER;
use crate::numeric::vector::{has_nan, vectorized};

/// An integer that sorts as `value` does, with −0 equal to 0.
#[inline(always)]
fn order_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The rows that are not NaN, by increasing value, each with whether it differs from the one before by more
/// than rounding error.
///
/// Two passes of a radix sort put the rows in order of their cell on a fine, even grid. Only the
/// few that share a cell are compared.
pub(crate) fn sorted_rows(values: &[f64]) -> (Vec<u32>, Vec<bool>) {
    let digit_bits = (values.len().max(1).ilog2() / 2 + 3).min(11);
    let mut words = vec![0; values.len()];
    vectorized(
        #[inline(always)]
        || place_on_grid(values, (1 << (2 * digit_bits)) - 1, &mut words),
    );
    if has_nan(values) {
        words.retain(|&word| !values[word as u32 as usize].is_nan());
    }
    sort_by_two_digits(&mut words, digit_bits);

    let mut rows: Vec<u32> = words.iter().map(|&word| word as u32).collect();
    let (mut is_new, mut keyed, mut close) = (vec![true; rows.len()], Vec::new(), Vec::new());
    let mut start = 0;
    while let Some(skipped) = words[start..].windows(2).position(|pair| pair[0] >> 32 == pair[1] >> 32) {
        start += skipped;
        let end = start + words[start..].iter().take_while(|&word| word >> 32 == words[start] >> 32).count();
        keyed.clear();
        keyed.extend(rows[start..end].iter().map(|&row| (order_key(values[row as usize]), row)));
        keyed.sort_unstable_by_key(|entry| entry.0);
        rows[start..end].iter_mut().zip(&keyed).for_each(|(row, entry)| *row = entry.1);
        is_new[start + 1..end].iter_mut().zip(keyed.windows(2)).for_each(|(flag, pair)| *flag = pair[0].0 != pair[1].0);
        let value = |place: usize| values[rows[place] as usize];
        close.extend((start + 1..end).filter(|&at| is_new[at] && are_one_value(value(at - 1), value(at), f64::MAX)));
        start = end;
    }
    join_split_ties(|place| values[rows[place] as usize], &mut is_new, &close);
    (rows, is_new)
}

/// Makes each word a value's cell, and then its row.
#[inline(always)]
fn place_on_grid(values: &[f64], last_cell: u32, words: &mut [u64]) {
    let ((low, high), last) = (finite_range(values), f64::from(last_cell));
    // An irrational width keeps the cells' borders off round numbers, so that a split tie stays in one cell.
    let cells_per_unit = (last - std::f64::consts::FRAC_1_PI) / (high - low);
    for ((word, value), row) in words.iter_mut().zip(values).zip(0_u64..) {
        let place = (value - low) * cells_per_unit;
        let place = if place > 0.0 { place } else { 0.0 };
        *word = (if place < last { place } else { last } + ROUNDER).to_bits() << 32 | row;
    }
}

/// A range that the grid can span: wider than a point, and clear of overflow.
#[inline(always)]
fn finite_range(values: &[f64]) -> (f64, f64) {
    const FAR: f64 = 1e300;
    let (mut lows, mut highs) = ([FAR; 4], [-FAR; 4]);
    for values in values.as_chunks::<4>().0 {
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(values) {
            let value = if value.abs() < FAR { value } else { f64::NAN };
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    }
    let (low, high) = (lows.into_iter().fold(FAR, f64::min), highs.into_iter().fold(-FAR, f64::max));
    if high - low > 1.0 / FAR { (low, high) } else { (-1.0, 1.0) }
}

/// Sorts by the two digits that follow each word's low half.
fn sort_by_two_digits(words: &mut [u64], bits: u32) {
    let digit = |word: u64, place: u32| (word >> (32 + place * bits)) as usize & ((1 << bits) - 1);
    let mut starts = vec![[0_u32; 2]; 1 << bits];
    for &word in words.iter() {
        starts[digit(word, 0)][0] += 1;
        starts[digit(word, 1)][1] += 1;
    }
    starts.iter_mut().fold([0, 0], |before, counts| {
        let own = std::mem::replace(counts, before);
        [before[0] + own[0], before[1] + own[1]]
    });
    let mut scatter = |from: &[u64], to: &mut [u64], place: u32| {
        for &word in from {
            let next = &mut starts[digit(word, place)][place as usize];
            to[*next as usize] = word;
            *next += 1;
        }
    };
    let mut halfway = vec![0; words.len()];
    scatter(words, &mut halfway, 0);
    scatter(&halfway, words, 1);
}

/// The places of each run of equal values, from whether each value is above the one before.
pub(crate) fn ties(is_new: &[bool]) -> impl Iterator<Item = std::ops::Range<usize>> {
    is_new.chunk_by(|_, is_new| !is_new).scan(0, |end, tie| Some(std::mem::replace(end, *end + tie.len())..*end))
}

#[cfg(test)]
mod tests {
    use crate::random::Stream;

    #[test]
    fn it_matches_the_standard_sort_on_any_scale() {
        const ODD: [f64; 8] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, f64::MAX, f64::MIN, 5e-324];
        let shapes: [fn(f64) -> f64; 6] = [
            |u| u,
            |u| (1400.0 * (u - 0.5)).exp(),
            |u| (5.0 * u).floor(),
            |u| 1e16 + 100.0 * u,
            |u| 1e-320 * u,
            |_| 3.0,
        ];
        for case in 0..600 {
            let mut stream = Stream::new(1, case as u64);
            let length = stream.below([6, 60, 3_000][case / 6 % 3]);
            let draw = |_| match stream.below(if case < 300 { 40 } else { 1 << 30 }) {
                odd if odd < ODD.len() => ODD[odd],
                _ => shapes[case % 6](stream.uniform()),
            };
            let values: Vec<f64> = (0..length).map(draw).collect();
            let mut expected: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
            expected.sort_by(f64::total_cmp);
            let (mut rows, is_new) = super::sorted_rows(&values);
            assert!(rows.iter().map(|&row| values[row as usize]).eq(expected.iter().copied()), "{case}");
            assert!(is_new.iter().enumerate().all(|(i, &flag)| flag == (i == 0 || expected[i - 1] != expected[i])));
            rows.sort_unstable();
            assert!(rows.windows(2).all(|pair| pair[0] < pair[1]));
        }
    }

    #[test]
    fn differences_of_decimals_tie_as_the_decimals_do() {
        let tie_sizes =
            |values: &[f64]| Vec::from_iter(super::ties(&super::sorted_rows(values).1).map(|tie| tie.len()));
        for case in 0..300 {
            let mut stream = Stream::new(2, case as u64);
            let (length, most, unit) = (20 + stream.below(500), 1 + stream.below(20), [10.0, 1000.0, 7.0][case % 3]);
            let steps = Vec::from_iter((0..length).map(|_| stream.below(2 * most + 1) as f64 - most as f64));
            let change = |step: &f64| {
                let [a, b] = [(); 2].map(|()| stream.below(20_000) as f64);
                (a + b + step) / unit - a / unit - b / unit
            };
            let changes = Vec::from_iter(steps.iter().map(change));
            assert_eq!(tie_sizes(&changes), tie_sizes(&steps), "{case}");
        }
        // Tiny p-values, times with a stray 0, and whole microseconds are all real.
        let times = Vec::from_iter((0..100).map(|step| if step == 0 { 0.0 } else { 1.7e9 + f64::from(step) / 1e3 }));
        for real in [&[1e-300, 1e-200, 3e-20, 0.5][..], &times, &[0.0, 1.7e15, 1.7e15 + 1.0]] {
            assert_eq!(tie_sizes(real).len(), real.len());
        }
    }
}
