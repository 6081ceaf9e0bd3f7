//! Projections off the means of groups of rows, and off orthonormal columns.

use crate::numeric::matrix::recipes;
use crate::numeric::tall::{add_combinations, inner_products};
use crate::numeric::vector::{dot, sum, update, update_with};
use faer::{ColRef, Mat, MatRef};

/// A column with less than this share of its norm left is taken to depend on the earlier ones.
/// Gram-Schmidt runs on inner products here, which is fast, and accurate down to about this.
pub(in crate::conditional) const DEPENDENT: f64 = 1e-3;

/// A partition of the rows: a factor's levels, or matched blocks.
#[derive(Clone)]
pub(in crate::conditional) struct Groups {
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

    pub fn single(rows: usize) -> Self {
        Self { labels: vec![0; rows], sizes: vec![rows] }
    }

    /// From labels that may leave gaps.
    pub fn of(labels: impl Iterator<Item = u32>) -> Self {
        let Self { labels, sizes } = Self::new(labels.collect());
        let ends = Vec::from_iter(sizes.iter().scan(0, |count, &size| {
            *count += u32::from(size > 0);
            Some(*count)
        }));
        Self::new(labels.into_iter().map(|label| ends[label as usize] - 1).collect())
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

    /// An indicator for each group but the first.
    pub fn indicators(&self) -> Mat<f64> {
        Mat::from_fn(self.rows(), self.sizes.len() - 1, |row, group| f64::from(self.labels[row] as usize == group + 1))
    }

    pub(super) fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.sizes.len()];
        values.zip(&self.labels).for_each(|(value, &label)| sums[label as usize] += value);
        sums
    }

    /// What is left of `columns` beside the groups' means and `known`, which is centred and orthonormal.
    pub fn residuals(&self, known: MatRef<'_, f64>, columns: Mat<f64>) -> Mat<f64> {
        beside(known, self.centred(columns))
    }

    fn centred(&self, mut columns: Mat<f64>) -> Mat<f64> {
        for place in 0..columns.ncols() {
            let values = columns.col_as_slice_mut(place);
            if let [size] = self.sizes[..] {
                let mean = sum(values) / size as f64;
                update(values, |value| value - mean);
            } else {
                let mut means = self.sums(values.iter().copied());
                means.iter_mut().zip(&self.sizes).for_each(|(mean, &size)| *mean /= size as f64);
                values.iter_mut().zip(&self.labels).for_each(|(value, &label)| *value -= means[label as usize]);
            }
        }
        columns
    }

    /// An orthonormal basis for `columns`, centred within the groups.
    pub fn basis_for(&self, columns: Mat<f64>, least_new: f64) -> Mat<f64> {
        self.orthonormalise(columns, least_new).0
    }

    /// The same, with the places of the columns that were kept.
    pub fn orthonormalise(&self, columns: Mat<f64>, least_new: f64) -> (Mat<f64>, Vec<usize>) {
        orthonormalise(columns, |columns| self.centred(columns), least_new)
    }
}

/// Functions of z that are projected out together: some groups' means and slopes, and orthonormal columns beside those.
#[derive(Clone)]
pub(super) struct Span {
    pub groups: Groups,
    /// Within each group these are centred and orthonormal, or 0.
    slopes: Vec<Vec<f64>>,
    pub columns: Mat<f64>,
    pub leverage: Vec<f64>,
    freedom: usize,
}

impl Span {
    /// Each group has its own slope along each of the `trends`.
    pub fn new(groups: Groups, trends: &[Vec<f64>], columns: Mat<f64>) -> Self {
        /// Rounding error is far below this, and what is really new in nearly collinear columns above it.
        const COLLINEAR: f64 = 1e-6;
        let leverage = Vec::from_iter((0..groups.rows()).map(|row| 1.0 / groups.size_at(row) as f64));
        let mut span = Self { slopes: Vec::new(), columns: Mat::zeros(groups.rows(), 0), groups, leverage, freedom: 0 };
        for trend in trends {
            span.slopes.push(span.slopes_along(trend));
        }
        // A second pass restores the accuracy that such columns cost the first.
        span.columns = span.new_part(span.new_part(columns, COLLINEAR), 0.5);
        let columns = (0..span.columns.ncols()).map(|place| span.columns.col_as_slice(place));
        for function in span.slopes.iter().map(Vec::as_slice).chain(columns) {
            update_with(&mut span.leverage, function, |sum, value| sum + value * value);
        }
        Self { freedom: span.groups.rows().saturating_sub(sum(&span.leverage).round() as usize), ..span }
    }

    /// The same on fewer rows. Each of the `gaps` becomes a group, so that centring sets it to 0.
    pub fn without(&self, gaps: &[usize]) -> Self {
        let mut labels = self.groups.labels.clone();
        gaps.iter().zip(self.groups.sizes.len() as u32..).for_each(|(&row, label)| labels[row] = label);
        Self::new(Groups::of(labels.into_iter()), &self.slopes, self.columns.clone())
    }

    pub fn freedom(&self) -> usize {
        self.freedom
    }

    /// What is new in `trend` within each group, with unit norm there unless it is nothing.
    pub fn slopes_along(&self, trend: &[f64]) -> Vec<f64> {
        let (groups, new) = (&self.groups, self.within_groups(owned(column(trend))));
        let new = new.col_as_slice(0);
        let [whole, left] = [trend, new].map(|own| groups.sums(own.iter().map(|value| value * value)));
        let unit = |group: usize| if left[group] > 1e-12 * whole[group] { left[group].sqrt().recip() } else { 0.0 };
        new.iter().zip(&groups.labels).map(|(value, &group)| value * unit(group as usize)).collect()
    }

    fn within_groups(&self, columns: Mat<f64>) -> Mat<f64> {
        let mut columns = self.groups.centred(columns);
        let places = 0..columns.ncols();
        for (slope, place) in self.slopes.iter().flat_map(|own| places.clone().map(move |place| (own, place))) {
            let values = columns.col_as_slice_mut(place);
            let sizes = self.groups.sums(values.iter().zip(slope).map(|(value, slope)| value * slope));
            for ((value, slope), &group) in values.iter_mut().zip(slope).zip(&self.groups.labels) {
                *value -= slope * sizes[group as usize];
            }
        }
        columns
    }

    pub fn residuals(&self, columns: Mat<f64>) -> Mat<f64> {
        beside(self.columns.as_ref(), self.within_groups(columns))
    }

    /// An orthonormal basis for what `columns` add to it.
    pub fn new_part(&self, columns: Mat<f64>, least_new: f64) -> Mat<f64> {
        orthonormalise(columns, |columns| self.residuals(columns), least_new).0
    }
}

/// What is left of `columns` beside the orthonormal `known`.
pub(super) fn beside(known: MatRef<'_, f64>, mut columns: Mat<f64>) -> Mat<f64> {
    if known.ncols() > 0 {
        let coefficients = inner_products(known, columns.as_ref());
        add_combinations(&mut columns, -1.0, known, coefficients.as_ref());
    }
    columns
}

/// Gram-Schmidt on the `residuals` of `columns`, from left to right, with the places of those that were
/// kept. A column is dropped unless more than the share `least_new` of its norm is new.
pub(super) fn orthonormalise(
    columns: Mat<f64>,
    residuals: impl FnOnce(Mat<f64>) -> Mat<f64>,
    least_new: f64,
) -> (Mat<f64>, Vec<usize>) {
    let raw = Unmixed::new(columns, residuals);
    let (mix, kept) = recipes(raw.gram.as_ref(), &raw.squares, least_new);
    let mut basis = Mat::zeros(raw.columns.nrows(), kept.len());
    add_combinations(&mut basis, 1.0, raw.columns.as_ref(), mix.as_ref());
    (basis, kept)
}

/// Columns with what Gram-Schmidt needs of them. Most that a fit considers need never be made orthonormal.
#[derive(Clone)]
pub(super) struct Unmixed {
    pub columns: Mat<f64>,
    gram: Mat<f64>,
    /// Their squared norms before anything was projected out.
    squares: Vec<f64>,
}

impl Unmixed {
    /// The `residuals` of `columns`.
    pub fn new(columns: Mat<f64>, residuals: impl FnOnce(Mat<f64>) -> Mat<f64>) -> Self {
        let squares = (0..columns.ncols()).map(|place| columns.col_as_slice(place)).map(|own| dot(own, own)).collect();
        let columns = residuals(columns);
        Self { gram: inner_products(columns.as_ref(), columns.as_ref()), columns, squares }
    }

    /// Only those that have more than the share `least_new` of their norm beside the earlier ones.
    pub fn distinct(self, least_new: f64) -> Self {
        let kept = recipes(self.gram.as_ref(), &self.squares, least_new).1;
        Self {
            columns: bind(self.columns.nrows(), kept.iter().map(|&place| self.columns.col(place))),
            gram: Mat::from_fn(kept.len(), kept.len(), |a, b| self.gram[(kept[a], kept[b])]),
            squares: kept.iter().map(|&place| self.squares[place]).collect(),
        }
    }

    /// The products of `residuals` with their orthonormal basis beside `known`, and the places of those that it keeps.
    /// The residuals too are orthogonal to `known`.
    pub fn products(&self, known: MatRef<'_, f64>, residuals: MatRef<'_, f64>) -> (Mat<f64>, Vec<usize>) {
        let overlaps = inner_products(known, self.columns.as_ref());
        let gram = &self.gram - inner_products(overlaps.as_ref(), overlaps.as_ref());
        let (mix, kept) = recipes(gram.as_ref(), &self.squares, DEPENDENT);
        (inner_products(mix.as_ref(), inner_products(self.columns.as_ref(), residuals).as_ref()), kept)
    }
}

/// A copy, by whole columns.
pub(in crate::conditional) fn owned(columns: MatRef<'_, f64>) -> Mat<f64> {
    bind(columns.nrows(), columns.col_iter())
}

/// `values` as a matrix of one column.
pub(in crate::conditional) fn column(values: &[f64]) -> MatRef<'_, f64> {
    ColRef::from_slice(values).as_mat()
}

/// The given columns, side by side.
pub(in crate::conditional) fn bind<'a>(rows: usize, columns: impl IntoIterator<Item = ColRef<'a, f64>>) -> Mat<f64> {
    let columns: Vec<_> = columns.into_iter().collect();
    let mut bound = Mat::zeros(rows, columns.len());
    for (mut target, column) in bound.col_iter_mut().zip(columns) {
        target.copy_from(column);
    }
    bound
}

/// The sum of squared deviations from the mean.
pub(in crate::conditional) fn scatter(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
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
