//! Sorting a column, which is most of the cost of a large coefficient.

/// An integer that sorts as `value` does, with −0 equal to 0.
#[inline(always)]
fn order_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The rows that are not NaN, by increasing value, each with whether it differs from the one before.
///
/// Sorting single words is twice as fast as sorting pairs, so each word holds the row in place of
/// its key's last bits, and the few runs that this leaves undecided are sorted again.
pub(super) fn sorted_rows(values: &[f64]) -> (Vec<u32>, Vec<bool>) {
    let row_mask = values.len().next_power_of_two() as u64 - 1;
    let mut words: Vec<u64> = Vec::with_capacity(values.len());
    let observed = values.iter().zip(0_u64..).filter(|(value, _)| !value.is_nan());
    words.extend(observed.map(|(&value, row)| order_key(value) & !row_mask | row));
    // Leaving the row out of the comparison keeps the sort fast on heavily tied data.
    words.sort_unstable_by_key(|word| word | row_mask);

    let key = |word: &u64| order_key(values[(word & row_mask) as usize]);
    let mut is_new = vec![true; words.len()];
    let mut start = 0;
    for run in words.chunk_by_mut(|a, b| a ^ b <= row_mask) {
        if run.len() > 1 {
            run.sort_unstable_by_key(key);
            for (flag, pair) in is_new[start + 1..].iter_mut().zip(run.windows(2)) {
                *flag = key(&pair[0]) != key(&pair[1]);
            }
        }
        start += run.len();
    }
    (words.iter().map(|word| (word & row_mask) as u32).collect(), is_new)
}
