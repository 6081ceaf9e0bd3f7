//! Numbers that stand for a missing value, such as −1 or −9 among genotypes.
//!
//! It is a check of users' input like those in R, and is here because it reads every value.

use ndarray::ArrayView1;

/// With fewer values, a gap before the lowest or highest shows nothing.
const FEWEST_VALUES: usize = 8;
/// Counts can have a stray 9, but not this many without a 3.
const FEWEST_NINES: usize = 5;
/// With this many features that have a 3, a table is not of genotypes.
const FEWEST_COUNTS: usize = 5;

/// The first of a table's features that seems to hold such a code, and the code.
pub fn find<'a>(features: impl Iterator<Item = ArrayView1<'a, f64>> + Clone, samples: usize) -> Option<(usize, f64)> {
    if samples < FEWEST_VALUES {
        return None;
    }
    let is_on_a_signed_scale = || features.clone().flatten().any(|&value| value == -2.0);
    let mut is_signed = None;
    let mut codes = features.clone().enumerate().filter_map(|(index, values)| Some((index, code_in(values)?)));
    let are_counts = || {
        let is_count = |own: &ArrayView1<'_, f64>| {
            own.iter().any(|&value| value == 3.0) && own.iter().all(|value| value.fract() == 0.0)
        };
        features.clone().filter(is_count).nth(FEWEST_COUNTS - 1).is_some()
    };
    let mut among_counts = None;
    // Beside −2, as in copy numbers or differences, small negative numbers are values. So is 9 beside counts.
    codes.find(|&(_, code)| match code {
        ..=-99.0 => true,
        0.0.. if *among_counts.get_or_insert_with(are_counts) => false,
        _ => !*is_signed.get_or_insert_with(is_on_a_signed_scale),
    })
}

fn code_in(values: ArrayView1<'_, f64>) -> Option<f64> {
    // Most features have no such value at all, which vector code can see.
    let is_suspect = |any: bool, &value: &f64| any | (value < 0.0) | (value == 9.0) | (value == 99.0);
    if values.as_slice().is_some_and(|values| !values.chunks(64).any(|run| run.iter().fold(false, is_suspect))) {
        return None;
    }
    let (mut negative, mut negatives, mut high_code, mut nines, mut highest) = (0.0, 0, 0.0, 0, 0.0_f64);
    for &value in values {
        if value < 0.0 {
            if negatives > 0 && value != negative {
                return None;
            }
            (negative, negatives) = (value, negatives + 1);
        } else if value == 9.0 || value == 99.0 {
            (high_code, nines) = (value, nines + 1);
        } else {
            highest = if value > highest { value } else { highest };
        }
    }
    let is_genotype = highest <= 2.0 && highest > 0.0;
    let is_code = match negative {
        _ if negative.fract() != 0.0 => false,
        0.0 => {
            return (is_genotype && highest == 2.0 && (nines >= FEWEST_NINES || high_code > 9.0)).then_some(high_code);
        }
        // −1, 0, 1 is a coding of its own.
        -1.0 => is_genotype && nines == 0 && highest > 1.0 && !is_logged_count(highest),
        -2.0 => false,
        -9.0 => is_genotype || negatives > 1,
        -99.0 | -999.0 | -9999.0 | -99999.0 => true,
        _ => is_genotype && nines == 0,
    };
    is_code.then_some(negative)
}

/// In `log2(counts + 0.5)`, a count of 0 is −1.
fn is_logged_count(value: f64) -> bool {
    (value.exp2().fract() - 0.5).abs() < 0.01
}
