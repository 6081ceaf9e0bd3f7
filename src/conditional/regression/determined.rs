//! Variables that are a function of one column of z. Their residuals would be only the fit's error, which
//! another such variable shares.

use super::jump::LEAST_SIDE;
use crate::data::{Column, MISSING};
use std::cmp::Ordering;
use std::collections::BTreeSet;

/// How a variable runs along a column of z with no sign of noise.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::conditional) enum Course {
    /// It always moves, as it would with very little noise too.
    Smooth,
    /// It stands still in places, as a rounded or cut copy does.
    Stepped,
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
    is_determined.then_some(if flats >= LEAST_SIDE { Course::Stepped } else { Course::Smooth })
}
