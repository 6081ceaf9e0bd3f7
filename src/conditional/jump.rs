//! The search for a threshold in one column of z, which smooth curves cannot follow.

use super::span::{DEPENDENT, Groups};
use faer::{Col, ColRef, Mat, MatRef};

/// The places at which a column can be cut.
pub(super) struct Cuts {
    /// The rows, by increasing value.
    rows: Vec<usize>,
    /// How many rows lie below each cut, and the squared norm that its step has beside the smooth fit.
    steps: Vec<(usize, f64)>,
}

impl Cuts {
    /// `smooth` holds the orthonormal columns, centred in `strata`, that a step competes with.
    pub fn new(values: &[f64], strata: &Groups, smooth: [MatRef<'_, f64>; 2]) -> Self {
        let mut rows: Vec<usize> = (0..values.len()).collect();
        rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let (mut below, mut centred_norm) = (vec![0.0; strata.sizes.len()], 0.0);
        let mut overlaps = smooth.map(|columns| Col::<f64>::zeros(columns.ncols()));
        let mut steps = Vec::new();
        for (pair, count) in rows.windows(2).zip(1..) {
            let (row, next) = (pair[0], pair[1]);
            let in_stratum = &mut below[strata.labels[row] as usize];
            centred_norm += 1.0 - (2.0 * *in_stratum + 1.0) / strata.size_at(row) as f64;
            *in_stratum += 1.0;
            let mut norm = centred_norm;
            for (overlap, columns) in overlaps.iter_mut().zip(smooth) {
                *overlap += columns.row(row).transpose();
                norm -= overlap.squared_norm_l2();
            }
            if values[row] < values[next] && norm > DEPENDENT.powi(2) * count as f64 {
                steps.push((count, norm));
            }
        }
        Self { rows, steps }
    }

    /// The step that explains most of `residuals`, if it explains more than the best of n steps
    /// would in pure noise. The residuals must be orthogonal to the smooth columns.
    pub fn best_step(&self, residuals: ColRef<'_, f64>, noise: f64) -> Option<Mat<f64>> {
        let samples = self.rows.len();
        let (mut best, mut most) = (None, 2.0 * (samples as f64).ln() * noise);
        let (mut sum, mut summed) = (0.0, 0);
        for &(count, norm) in &self.steps {
            sum += self.rows[summed..count].iter().map(|&row| residuals[row]).sum::<f64>();
            summed = count;
            if sum * sum / norm > most {
                (best, most) = (Some(count), sum * sum / norm);
            }
        }
        let below = &self.rows[..best?];
        let mut step = Mat::zeros(samples, 1);
        below.iter().for_each(|&row| step[(row, 0)] = 1.0);
        Some(step)
    }
}
