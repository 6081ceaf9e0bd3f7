//! The search for a threshold in one column of z, which smooth curves cannot follow.

use super::span::{DEPENDENT, Span};
use faer::{Col, Mat, MatRef};

/// A step with fewer samples on one side would only fit those.
pub(super) const LEAST_SIDE: usize = 4;

/// The places at which a column can be cut.
pub(super) struct Cuts {
    /// The rows, by increasing value.
    rows: Vec<usize>,
    /// How many rows lie below each cut, and the squared norm that its step has beside the linear model.
    steps: Vec<(usize, f64)>,
}

impl Cuts {
    /// Of a column with these `values`, whose `rows` are in increasing order.
    pub fn new(values: &[f64], rows: Vec<usize>, Span { groups, columns, .. }: &Span) -> Self {
        let (mut below, mut centred_norm) = (vec![0.0; groups.sizes.len()], 0.0);
        let (mut overlaps, mut steps) = (Col::<f64>::zeros(columns.ncols()), Vec::new());
        for (pair, count) in rows.windows(2).zip(1..) {
            let (row, next) = (pair[0], pair[1]);
            let in_group = &mut below[groups.labels[row] as usize];
            centred_norm += 1.0 - (2.0 * *in_group + 1.0) / groups.size_at(row) as f64;
            *in_group += 1.0;
            overlaps += columns.row(row).transpose();
            let norm = centred_norm - overlaps.squared_norm_l2();
            let is_inner = count.min(rows.len() - count) >= LEAST_SIDE;
            if is_inner && values[row] < values[next] && norm > DEPENDENT.powi(2) * count as f64 {
                steps.push((count, norm));
            }
        }
        Self { rows, steps }
    }

    /// The step that explains most of any column of `residuals`.
    pub fn best_step(&self, residuals: MatRef<'_, f64>) -> Option<Mat<f64>> {
        let (mut best, mut most) = (None, 0.0);
        for residuals in residuals.col_iter() {
            let (mut sum, mut summed) = (0.0, 0);
            for &(count, norm) in &self.steps {
                sum += self.rows[summed..count].iter().map(|&row| residuals[row]).sum::<f64>();
                summed = count;
                if sum * sum > most * norm {
                    (best, most) = (Some(count), sum * sum / norm);
                }
            }
        }
        let mut step = Mat::zeros(self.rows.len(), 1);
        self.rows[..best?].iter().for_each(|&row| step[(row, 0)] = 1.0);
        Some(step)
    }
}
