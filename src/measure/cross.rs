//! The cross-product of two bases over matched samples: the inner loop of every permutation.

use super::basis::{Basis, Rows};
use crate::control::{Control, chunks};
use crate::error::Result;
use crate::numeric::matrix::product;
use crate::numeric::vector::{F64x4, add_scaled, vectorized};
use faer::Mat;
use std::ops::Range;

/// Which entries of a row-major cross-product are needed: a staircase in its top left corner.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// The quads needed in each row, never increasing.
    pub widths: Vec<usize>,
    panels: Vec<Panel>,
}

/// A part of the cross-product that fits the registers.
#[derive(Clone, Debug)]
struct Panel {
    rows: Range<usize>,
    quads: Range<usize>,
}

impl Shape {
    /// The least shape that covers each top left block of (rows, columns).
    pub fn covering(blocks: &[(usize, usize)]) -> Self {
        let height = blocks.iter().map(|block| block.0).max().unwrap_or(0);
        let width = |row: usize| blocks.iter().filter(|block| block.0 > row).map(|block| block.1.div_ceil(4)).max();
        let widths: Vec<usize> = (0..height).filter_map(width).collect();
        let (mut panels, mut start) = (Vec::new(), 0);
        for run in widths.chunk_by(|a, b| a == b) {
            let (most_rows, most_quads) = if run.len() <= 3 {
                (3, 4)
            } else if run[0] == 1 {
                (8, 1)
            } else {
                (6, 2)
            };
            let even_rows = run.len().div_ceil(run.len().div_ceil(most_rows));
            for rows in chunks(start..start + run.len(), even_rows) {
                panels.extend(chunks(0..run[0], most_quads).map(|quads| Panel { rows: rows.clone(), quads }));
            }
            start += run.len();
        }
        Self { widths, panels }
    }

    /// Quads from one row to the next.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.widths.first().copied().unwrap_or(0)
    }

    pub fn zeros(&self) -> Vec<F64x4> {
        vec![F64x4::ZERO; self.widths.len() * self.stride()]
    }

    /// Vector multiply-adds for each sample.
    pub fn cost(&self) -> usize {
        self.widths.iter().sum()
    }

    /// Adds `left[left_rows[i]] ⊗ right[right_rows[i]]` to `cross`, for every i.
    pub fn accumulate(
        &self,
        left: Rows<'_>,
        left_rows: &[u32],
        right: Rows<'_>,
        right_rows: &[u32],
        cross: &mut [F64x4],
    ) {
        // Every panel reads the same rows, so they come in runs that stay in the first cache.
        const QUADS_PER_RUN: usize = 512;
        let run = match QUADS_PER_RUN / (left.quads + right.quads) {
            _ if self.panels.len() == 1 => usize::MAX,
            fitting @ 32.. => fitting,
            _ => 128,
        };
        let stride = self.stride();
        for rows in left_rows.chunks(run).zip(right_rows.chunks(run)) {
            for panel in &self.panels {
                let cross = &mut cross[panel.rows.start * stride + panel.quads.start..];
                let job =
                    PanelJob { left, right, rows, first_row: panel.rows.start, first_quad: panel.quads.start, stride };
                macro_rules! by_size {
                    ($($quads:literal: $($rows:literal)*;)*) => {
                        match (panel.quads.len(), panel.rows.len()) {
                            $($(($quads, $rows) => job.run::<$rows, $quads>(cross),)*)*
                            size => unreachable!("no panel is {size:?}"),
                        }
                    };
                }
                by_size!(1: 1 2 3 4 5 6 7 8; 2: 1 2 3 4 5 6; 3: 1 2 3; 4: 1 2 3;);
            }
        }
    }

    /// Sets `next` to `cross` + (`left.0` − `left.1`) ⊗ (`right.0` − `right.1`), which is what a swap does.
    #[inline(always)]
    pub fn add_differences(
        &self,
        left: (&[f64], &[f64]),
        right: (&[F64x4], &[F64x4]),
        cross: &[F64x4],
        next: &mut [F64x4],
    ) {
        let job = DifferenceJob { left, right, cross: &cross[..next.len()], stride: self.stride() };
        for panel in &self.panels {
            match panel.quads.len() {
                1 => job.run::<1>(panel, next),
                2 => job.run::<2>(panel, next),
                3 => job.run::<3>(panel, next),
                _ => job.run::<4>(panel, next),
            }
        }
    }

    /// The cross-product of two bases over the samples with these atoms.
    pub fn cross(&self, x: &Basis, y: &Basis, atoms: (&[u32], &[u32]), control: &Control) -> Result<Vec<F64x4>> {
        /// From this many quads on, gathering the rows for a threaded matrix product pays.
        const WIDE: usize = 1 << 13;
        let samples_at_once = ((1 << 26) / self.cost().max(1)).clamp(512, 1 << 16);
        let mut cross = self.zeros();
        for (x_atoms, y_atoms) in atoms.0.chunks(samples_at_once).zip(atoms.1.chunks(samples_at_once)) {
            control.check()?;
            if self.cost() < WIDE || self.cost() < cross.len() {
                self.accumulate(x.rows(), x_atoms, y.rows(), y_atoms, &mut cross);
                continue;
            }
            let part = product(y.at(y_atoms).transpose(), x.at(x_atoms).as_ref(), control)?;
            for (index, row) in cross.chunks_mut(self.stride()).enumerate() {
                add_scaled(F64x4::flat_mut(row), 1.0, part.col_as_slice(index));
            }
        }
        Ok(cross)
    }
}

/// The whole cross-product of two bases, as a matrix.
pub(crate) fn cross_matrix(x: &Basis, y: &Basis, atoms: (&[u32], &[u32]), control: &Control) -> Result<Mat<f64>> {
    if x.rank() == 0 || y.rank() == 0 {
        return Ok(Mat::zeros(x.rank(), y.rank()));
    }
    let shape = Shape::covering(&[(x.rank(), y.rank())]);
    let cross = shape.cross(x, y, atoms, control)?;
    Ok(Mat::from_fn(x.rank(), y.rank(), |row, column| F64x4::flat(&cross)[4 * shape.stride() * row + column]))
}

#[derive(Clone, Copy)]
struct PanelJob<'a> {
    left: Rows<'a>,
    right: Rows<'a>,
    rows: (&'a [u32], &'a [u32]),
    first_row: usize,
    first_quad: usize,
    stride: usize,
}

impl PanelJob<'_> {
    fn run<const ROWS: usize, const QUADS: usize>(self, cross: &mut [F64x4]) {
        let left = (&F64x4::flat(self.left.table)[self.first_row..], 4 * self.left.quads);
        let right = (&self.right.table[self.first_quad..], self.right.quads);
        let sums = vectorized(
            #[inline(always)]
            move || {
                let [mut sums, mut twins] = [[[F64x4::ZERO; QUADS]; ROWS]; 2];
                // Under eight sums leave the multipliers waiting, so a small panel takes two samples at once.
                let paired = if ROWS * QUADS <= 6 { self.rows.0.len() / 2 * 2 } else { 0 };
                let pairs = self.rows.0[..paired].as_chunks::<2>().0.iter().zip(self.rows.1.as_chunks::<2>().0);
                for (left_rows, right_rows) in pairs {
                    add_outer(&mut sums, left, left_rows[0], right, right_rows[0]);
                    add_outer(&mut twins, left, left_rows[1], right, right_rows[1]);
                }
                for (sum, &twin) in sums.as_flattened_mut().iter_mut().zip(twins.as_flattened()) {
                    *sum = sum.plus(twin);
                }
                for (&left_row, &right_row) in self.rows.0[paired..].iter().zip(&self.rows.1[paired..]) {
                    add_outer(&mut sums, left, left_row, right, right_row);
                }
                sums
            },
        );
        for (row, sums) in sums.iter().enumerate() {
            for (entry, &sum) in cross[row * self.stride..].iter_mut().zip(sums) {
                *entry = entry.plus(sum);
            }
        }
    }
}

/// Adds the outer product of two rows, each from a table with its stride.
#[inline(always)]
fn add_outer<const ROWS: usize, const QUADS: usize>(
    sums: &mut [[F64x4; QUADS]; ROWS],
    (left, left_stride): (&[f64], usize),
    left_row: u32,
    (right, right_stride): (&[F64x4], usize),
    right_row: u32,
) {
    let (left_at, right_at) = (left_row as usize * left_stride, right_row as usize * right_stride);
    // One test here lets the compiler drop the four in the slices.
    assert!(
        left.len() >= ROWS && right.len() >= QUADS && left_at <= left.len() - ROWS && right_at <= right.len() - QUADS
    );
    let (factors, values) = (&left[left_at..][..ROWS], &right[right_at..][..QUADS]);
    for row in 0..ROWS {
        for quad in 0..QUADS {
            sums[row][quad] = sums[row][quad].plus_scaled(factors[row], values[quad]);
        }
    }
}

struct DifferenceJob<'a> {
    left: (&'a [f64], &'a [f64]),
    right: (&'a [F64x4], &'a [F64x4]),
    cross: &'a [F64x4],
    stride: usize,
}

impl DifferenceJob<'_> {
    #[inline(always)]
    fn run<const QUADS: usize>(&self, panel: &Panel, next: &mut [F64x4]) {
        let first = panel.quads.start;
        let mut steps = [F64x4::ZERO; QUADS];
        for ((step, a), &b) in
            steps.iter_mut().zip(&self.right.0[first..][..QUADS]).zip(&self.right.1[first..][..QUADS])
        {
            *step = a.minus(b);
        }
        let mut at = panel.rows.start * self.stride + first;
        for (a, b) in self.left.0[panel.rows.clone()].iter().zip(&self.left.1[panel.rows.clone()]) {
            let (from, to) = (&self.cross[at..at + QUADS], &mut next[at..at + QUADS]);
            for quad in 0..QUADS {
                to[quad] = from[quad].plus_scaled(a - b, steps[quad]);
            }
            at += self.stride;
        }
    }
}
