//! The kernel's width: the median of the non-zero distances between samples.

use crate::data::Support;
use crate::numeric::summary::exact_unit;
use crate::numeric::vector::update_with;
use crate::random::Stream;

/// With more atoms than this, and several columns, the median is estimated.
const MOST_FOR_EXACT: usize = 2_000;
/// Enough pairs for a standard error near 0.1%.
const SAMPLED_PAIRS: usize = 1 << 18;

/// The median distance over the numeric columns, or 1 if all distances are zero.
pub(crate) fn median_distance(support: &Support) -> f64 {
    let median = match &support.coordinates[..] {
        [] => None,
        [line] => median_on_line(line, &support.counts),
        columns => median_in_space(columns, support),
    };
    median.unwrap_or(1.0)
}

/// Squared distances from atom `from` to the atoms from `start` on, in units of `unit`.
pub(crate) fn squared_distances(columns: &[Vec<f64>], from: usize, start: usize, unit: f64, out: &mut [f64]) {
    out.fill(0.0);
    let inverse = 1.0 / unit;
    for column in columns {
        let origin = column[from];
        update_with(out, &column[start..], move |sum, value| {
            let step = (value - origin) * inverse;
            step.mul_add(step, sum)
        });
    }
}

/// Exact for any size: bisection on the distance, counting the pairs within it in one sweep.
fn median_on_line(line: &[f64], counts: &[u32]) -> Option<f64> {
    let mut points: Vec<(f64, u64)> = line.iter().zip(counts).map(|(&at, &n)| (at, n.into())).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut places, mut cumulative) = (Vec::new(), vec![0_u64]);
    for equal in points.chunk_by(|a, b| a.0 == b.0) {
        places.push(equal[0].0);
        cumulative.push(cumulative[places.len() - 1] + equal.iter().map(|point| point.1).sum::<u64>());
    }
    // The number of pairs within `reach`, the longest of their distances, and the shortest of the others.
    let sweep = |reach: f64| {
        let (mut pairs, mut longest, mut shortest_beyond, mut first) = (0, 0.0_f64, f64::INFINITY, 0);
        for (last, &place) in places.iter().enumerate() {
            while place - places[first] > reach {
                first += 1;
            }
            pairs += (cumulative[last + 1] - cumulative[last]) * (cumulative[last] - cumulative[first]);
            longest = longest.max(place - places[first]);
            if first > 0 {
                shortest_beyond = shortest_beyond.min(place - places[first - 1]);
            }
        }
        (pairs, longest, shortest_beyond)
    };
    let (total, mut high, _) = sweep(f64::INFINITY);
    let mut low = sweep(0.0).2;
    if total == 0 {
        return None;
    }
    while low < high {
        // Halving the bits halves the exponent first, so outliers cost few steps.
        let (pairs, longest, shortest_beyond) = sweep(f64::from_bits(low.to_bits().midpoint(high.to_bits())));
        match (2 * pairs).cmp(&total) {
            std::cmp::Ordering::Equal => return Some(longest.midpoint(shortest_beyond)),
            std::cmp::Ordering::Less => low = shortest_beyond,
            std::cmp::Ordering::Greater => high = longest,
        }
    }
    Some(low)
}

fn median_in_space(columns: &[Vec<f64>], support: &Support) -> Option<f64> {
    let (atoms, weights) = (support.atoms(), support.mass().weights);
    let unit = exact_unit(columns.iter().flatten());
    let median = if atoms <= MOST_FOR_EXACT {
        let mut squares = vec![0.0; atoms];
        median_root(|visit| {
            for from in 0..atoms {
                let squares = &mut squares[from + 1..];
                squared_distances(columns, from, from + 1, unit, squares);
                visit(squares, &weights[from + 1..], weights[from]);
            }
        })
    } else {
        let (squares, weights) = sampled_squares(columns, support, unit);
        median_root(|visit| visit(&squares, &weights, 1.0))
    };
    median.map(|median| median * unit)
}

/// Squared distances of random pairs from different atoms, with weights that make up for leaving
/// out the pairs within one. The draws index sorted atoms, so the rows' order has no effect.
fn sampled_squares(columns: &[Vec<f64>], support: &Support, unit: f64) -> (Vec<f64>, Vec<f64>) {
    let samples = support.sorted_samples();
    let mut stream = Stream::new(0, 0);
    let draw = |_| {
        let first = samples[stream.below(samples.len())] as usize;
        let outside = samples.len() - support.counts[first] as usize;
        let place = stream.below(outside);
        let skipped = if (samples[place] as usize) < first { 0 } else { support.counts[first] as usize };
        let second = samples[place + skipped] as usize;
        let square: f64 = columns.iter().map(|column| ((column[first] - column[second]) / unit).powi(2)).sum();
        (square, outside as f64)
    };
    (0..SAMPLED_PAIRS).map(draw).unzip()
}

/// The weighted median of the roots of the non-zero squares that `each_run` hands over, as
/// (squares, weights, common factor). A histogram finds the few that must be sorted.
fn median_root(mut each_run: impl FnMut(&mut dyn FnMut(&[f64], &[f64], f64))) -> Option<f64> {
    const BUCKETS: usize = 1 << 13;
    const SMALLEST: f64 = 1.0 / (1_u64 << 44) as f64;
    let bucket = |square: f64| {
        let above = (square.to_bits() >> 45).saturating_sub(SMALLEST.to_bits() >> 45) as usize;
        (above + usize::from(square > 0.0)).min(BUCKETS - 1)
    };
    let mut histogram = vec![0.0; BUCKETS];
    each_run(&mut |squares, weights, factor| {
        for (&square, weight) in squares.iter().zip(weights) {
            histogram[bucket(square)] += factor * weight;
        }
    });
    histogram[0] = 0.0;
    let half = histogram.iter().sum::<f64>() / 2.0;
    let (first, last) = middle(histogram.iter().copied().enumerate(), half)?;
    let mut near = Vec::new();
    each_run(&mut |squares, weights, factor| {
        let inside = squares.iter().zip(weights).filter(|(square, _)| (first..=last).contains(&bucket(**square)));
        near.extend(inside.map(|(&square, weight)| (square, factor * weight)));
    });
    near.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (low, high) = middle(near.into_iter(), half - histogram[..first].iter().sum::<f64>())?;
    Some(low.sqrt().midpoint(high.sqrt()))
}

/// The first item at which the weights reach `half`, and the first at which they pass it.
fn middle<T: Copy>(items: impl Iterator<Item = (T, f64)>, half: f64) -> Option<(T, T)> {
    let (mut sum, mut reached) = (0.0, None);
    for (item, weight) in items {
        sum += weight;
        if sum >= half {
            let first = *reached.get_or_insert(item);
            if sum > half {
                return Some((first, item));
            }
        }
    }
    None
}
