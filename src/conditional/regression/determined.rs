//! Variables that are a function of one column of z. Their residuals would be only the fit's error, which
//! another such variable shares.

use super::jump::LEAST_SIDE;
use crate::data::{Column, MISSING};
use crate::numeric::summary::{correlation, largest_magnitude};
use std::cmp::Ordering;
use std::collections::BTreeSet;

/// How a variable runs along a column of z, if it seldom turns.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::conditional) enum Course {
    /// It bends smoothly, or stands still in places as a rounded or cut copy does.
    Exact,
    /// It has noise, though less than its steps.
    Precise,
}

/// The course of `column` along a covariate with these `values`, whose `rows` are in increasing order.
pub(super) fn course(column: &Column<'_>, values: &[f64], rows: &[usize]) -> Option<Course> {
    /// Noise turns at two steps in three.
    const STEPS_FOR_A_TURN: usize = 30;
    let own = |row: usize| match column {
        Column::Numeric(own) => own[row],
        Column::Categorical(codes) if codes[row] == MISSING => f64::NAN,
        Column::Categorical(codes) => codes[row].into(),
    };
    let mut observed = rows.iter().map(|&row| (values[row], own(row))).filter(|point| !point.1.is_nan());
    let (mut last, mut heading, mut left) = (observed.next()?, Ordering::Equal, BTreeSet::new());
    let [mut steps, mut turns, mut flats, mut run, mut longest, mut seen] = [0, 0, 0, 1, 1, 1];
    for point in observed {
        match point.1.partial_cmp(&last.1)? {
            Ordering::Equal => (flats, run) = (flats + usize::from(point.0 > last.0), run + 1),
            _ if point.0 == last.0 => return None,
            direction => {
                let is_turn = if column.numbers().is_some() {
                    direction == heading.reverse()
                } else {
                    left.insert(last.1.to_bits());
                    left.contains(&point.1.to_bits())
                };
                (steps, turns, heading, run) = (steps + 1, turns + usize::from(is_turn), direction, 1);
            }
        }
        if turns > 2 + seen / 8 {
            return None;
        }
        (last, longest, seen) = (point, longest.max(run), seen + 1);
    }
    let is_determined = turns <= steps / STEPS_FOR_A_TURN && seen >= longest + LEAST_SIDE && seen >= 2 * LEAST_SIDE;
    is_determined.then(|| {
        let points = rows.iter().map(|&row| (values[row], own(row))).filter(|point| point.1.is_finite());
        if flats < LEAST_SIDE && is_jagged(points.collect()) { Course::Precise } else { Course::Exact }
    })
}

/// Whether `points` lie above and below the chords of their neighbours by turns, as noise puts them two times in three.
fn is_jagged(mut points: Vec<(f64, f64)>) -> bool {
    const ROUNDING: f64 = 1e-11;
    let (count, least) = (points.len(), ROUNDING * largest_magnitude(points.iter().map(|point| &point.1)));
    points.dedup();
    let height = |[before, own, after]: &[(f64, f64); 3]| {
        own.1 - before.1 - (after.1 - before.1) * (own.0 - before.0) / (after.0 - before.0)
    };
    let heights = Vec::from_iter(points.array_windows().map(height).filter(|height| height.abs() > least));
    let changes = heights.array_windows().filter(|[before, own]| (*before > 0.0) != (*own > 0.0)).count();
    // Noise would not repeat itself where the covariate does.
    4 * changes >= points.len() && count - points.len() < 2
}

/// Whether neighbours among these `rows` have more alike `residuals` than noise would.
pub(super) fn follows(residuals: &[f64], rows: &[usize]) -> bool {
    const TOLERATED: f64 = 0.2;
    let own = Vec::from_iter(rows.iter().map(|&row| residuals[row]).filter(|own| !own.is_nan()));
    let Some(pairs) = own.len().checked_sub(1) else { return false };
    correlation(own[..pairs].to_vec(), own[1..].to_vec()) > TOLERATED + (pairs as f64).sqrt().recip()
}
