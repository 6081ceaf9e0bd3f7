//! Groups of samples whose means or slopes would show structure that is too fine for the dictionary.

use super::span::{Groups, Span};
use crate::numeric::tall::slice;
use crate::numeric::vector::{F64x4, dot};
use faer::{Mat, MatRef};
use std::collections::BTreeMap;

pub(super) struct Partition {
    pub groups: Groups,
    /// The rows, group by group.
    rows: Vec<u32>,
    /// From [`Span::slopes_along`], if it stands for its groups' slopes and not their means.
    pub slopes: Option<Vec<f64>>,
    /// The dimension of its contrasts that the linear model leaves.
    pub degrees: f64,
}

impl Partition {
    pub fn new(groups: Groups, span: &Span) -> Self {
        let mut cells = BTreeMap::new();
        groups.labels.iter().zip(&span.groups.labels).for_each(|cell| *cells.entry(cell).or_insert(0.0_f64) += 1.0);
        let overlap = |((&own, &other), count): ((&u32, &u32), f64)| {
            count * count / (groups.sizes[own as usize] * span.groups.sizes[other as usize]) as f64
        };
        let degrees = groups.sizes.len() as f64 - cells.into_iter().map(overlap).sum::<f64>();
        let rows = groups.members().into_iter().flatten().map(|row| row as u32).collect();
        let partition = Self { groups, rows, slopes: None, degrees };
        Self { degrees: degrees - partition.between(span.columns.as_ref()), ..partition }
    }

    /// The slopes of the span's own groups along a `trend`.
    pub fn of_slopes(trend: &[f64], span: &Span) -> Self {
        let slopes = span.slopes_along(trend);
        let degrees = dot(&slopes, &slopes);
        let partition = Self { groups: span.groups.clone(), rows: Vec::new(), slopes: Some(slopes), degrees };
        Self { degrees: degrees - partition.between(span.columns.as_ref()), ..partition }
    }

    /// What it stands for, written out.
    pub fn columns(&self) -> Mat<f64> {
        let Self { groups, slopes: Some(slopes), .. } = self else { return self.groups.indicators() };
        let slope = |row: usize, group: usize| if groups.labels[row] as usize == group { slopes[row] } else { 0.0 };
        Mat::from_fn(groups.rows(), groups.sizes.len(), slope)
    }

    /// The sum of squares that it explains in all `columns`.
    pub fn between(&self, columns: MatRef<'_, f64>) -> f64 {
        let mut squares = 0.0;
        for column in 0..columns.ncols() {
            let (values, mut rest) = (slice(columns, column), &self.rows[..]);
            if let Some(slopes) = &self.slopes {
                let sizes = self.groups.sums(values.iter().zip(slopes).map(|(value, slope)| value * slope));
                squares += dot(&sizes, &sizes);
                continue;
            }
            for &size in &self.groups.sizes {
                let rows;
                (rows, rest) = rest.split_at(size);
                let ((quads, odd), at) = (rows.as_chunks::<4>(), |row: u32| values[row as usize]);
                let sums = quads.iter().fold(F64x4::ZERO, |sums, rows| sums.plus(F64x4(rows.map(at))));
                squares += odd.iter().fold(sums.sum(), |sum, &row| sum + at(row)).powi(2) / size as f64;
            }
        }
        squares
    }
}
