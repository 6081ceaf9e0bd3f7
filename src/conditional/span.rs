//! Projections off the means of groups of rows, and off orthonormal columns.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, Mat, MatRef, Par};

/// A column with less than this share of its norm left is taken to depend on the earlier ones.
/// Gram-Schmidt runs on inner products here, which is fast, and accurate down to about this.
pub(super) const DEPENDENT: f64 = 1e-3;

/// A partition of the rows: the strata, or the matched blocks.
pub(super) struct Groups {
    /// Numbered from 0, without gaps.
    pub labels: Vec<u32>,
    pub sizes: Vec<usize>,
}

impl Groups {
    pub fn new(labels: Vec<u32>) -> Self {
        let mut sizes = vec![0; labels.iter().max().map_or(0, |&last| last as usize + 1)];
        for &label in &labels {
            sizes[label as usize] += 1;
        }
        Self { labels, sizes }
    }

    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    /// The dimension of the contrasts within groups.
    pub fn freedom(&self) -> usize {
        self.rows() - self.sizes.len()
    }

    pub fn size_at(&self, row: usize) -> usize {
        self.sizes[self.labels[row] as usize]
    }

    /// Each group's rows, in increasing order.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members: Vec<_> = self.sizes.iter().map(|&size| Vec::with_capacity(size)).collect();
        for (row, &label) in self.labels.iter().enumerate() {
            members[label as usize].push(row);
        }
        members
    }

    /// Subtracts from each value the mean of its group.
    pub fn centre(&self, column: ColMut<'_, f64>) {
        let mut means = vec![0.0; self.sizes.len()];
        for (value, &label) in column.as_ref().iter().zip(&self.labels) {
            means[label as usize] += value;
        }
        for (mean, &size) in means.iter_mut().zip(&self.sizes) {
            *mean /= size as f64;
        }
        for (value, &label) in column.iter_mut().zip(&self.labels) {
            *value -= means[label as usize];
        }
    }

    /// What is left of `columns` beside the groups' means and `known`, which is centred and orthonormal.
    pub fn residuals(&self, known: MatRef<'_, f64>, mut columns: Mat<f64>) -> Mat<f64> {
        columns.col_iter_mut().for_each(|column| self.centre(column));
        let coefficients = known.transpose() * &columns;
        matmul(&mut columns, Accum::Add, known, &coefficients, -1.0, Par::Seq);
        columns
    }

    /// Gram-Schmidt on the [residuals](Self::residuals) of `columns`, from left to right. A column
    /// is dropped unless more than the share `least_new` of its norm is new.
    pub fn orthonormalise(&self, known: MatRef<'_, f64>, columns: Mat<f64>, least_new: f64) -> Mat<f64> {
        let norms: Vec<f64> = columns.col_iter().map(|column| column.norm_l2()).collect();
        let columns = self.residuals(known, columns);
        let gram = columns.transpose() * &columns;
        // Column k of `mix` says how the kth orthonormal column is made from `columns`.
        let (mut mix, mut kept) = (Mat::<f64>::zeros(norms.len(), norms.len()), 0);
        for (index, norm) in norms.into_iter().enumerate() {
            let overlaps = mix.subcols(0, kept).transpose() * gram.col(index);
            let new = (gram[(index, index)] - overlaps.squared_norm_l2()).max(0.0).sqrt();
            if new > least_new * norm {
                let mut recipe = -(mix.subcols(0, kept) * overlaps);
                recipe[index] += 1.0;
                mix.col_mut(kept).copy_from(recipe / new);
                kept += 1;
            }
        }
        columns * mix.subcols(0, kept)
    }

    /// An orthonormal basis for `columns`, centred within the groups.
    pub fn basis_for(&self, columns: Mat<f64>, least_new: f64) -> Mat<f64> {
        self.orthonormalise(Mat::zeros(self.rows(), 0).as_ref(), columns, least_new)
    }
}

/// The given columns, side by side.
pub(super) fn bind<'a>(rows: usize, columns: impl IntoIterator<Item = ColRef<'a, f64>>) -> Mat<f64> {
    let columns: Vec<_> = columns.into_iter().collect();
    let mut bound = Mat::zeros(rows, columns.len());
    for (mut target, column) in bound.col_iter_mut().zip(columns) {
        target.copy_from(column);
    }
    bound
}

/// The sum of squared deviations from the mean.
pub(super) fn scatter(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let mean = values.clone().sum::<f64>() / values.len() as f64;
    values.map(|value| (value - mean).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_basis_is_orthonormal_centred_and_spans_the_columns() {
        let groups = Groups::new((0..40).map(|row| row % 3).collect());
        // The third column repeats the first, and the fourth is constant within groups.
        let columns = Mat::from_fn(40, 5, |row, column| {
            let t = row as f64 / 40.0;
            [t, t * t, 2.0 * t + 1.0, (row % 3) as f64, (9.0 * t).sin()][column]
        });
        let basis = groups.basis_for(columns.clone(), DEPENDENT);
        assert_eq!(basis.ncols(), 3);
        assert!((basis.transpose() * &basis - Mat::<f64>::identity(3, 3)).norm_max() < 1e-12);
        let indicators = Mat::from_fn(40, 3, |row, group| f64::from(row % 3 == group));
        assert!((indicators.transpose() * &basis).norm_max() < 1e-12);
        assert!(groups.residuals(basis.as_ref(), columns).norm_max() < 1e-12);
    }
}
