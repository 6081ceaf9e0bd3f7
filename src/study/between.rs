//! Comparing whole subjects, by the means of their samples' functions.

use super::Embedded;
use super::functions::{Functions, Input, Level};
use super::subjects::Subjects;
use super::units::{Problem, all_scales, bearable, join};
use crate::conditional::FREEDOM_EACH;
use crate::conditional::is_tied;
use crate::control::Control;
use crate::data::{Column, MISSING, Strata, Variable};
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::numeric::matrix::eigen;
use crate::numeric::vector::{F64x4, add_quads, dot, known, vectorized};
use crate::scheme::{Given, Split};
use faer::Mat;
use std::collections::BTreeMap;

pub(super) struct Between<'a> {
    pub subjects: &'a Subjects,
    /// Of the subjects.
    pub level: Level<'a>,
    /// The subjects in each of its strata.
    members: Vec<Vec<usize>>,
    /// How many samples each subject has in each of the samples' strata.
    cells: Vec<((u32, usize), f64)>,
    /// Contrasts of subjects that centring in those strata shrinks, each with the share that it leaves.
    shrunken: Vec<(Vec<f64>, f64)>,
}

impl<'a> Between<'a> {
    /// `varying` is what the samples are given, of all the covariates `z`.
    pub fn new(
        subjects: &'a Subjects,
        of_samples: &Level<'_>,
        [z, varying]: [Option<&Variable<'_>>; 2],
        control: &'a Control,
    ) -> Result<Self> {
        let cells_in = |strata: &Strata| {
            let mut cells = BTreeMap::new();
            for (row, &subject) in subjects.codes.iter().enumerate() {
                *cells.entry((subject, strata.of_row(row))).or_insert(0.0) += 1.0;
            }
            Vec::from_iter(cells)
        };
        let level = Level::new(subjects.count(), &Given::new(subjects.covariates(z, varying)?)?, control)?;
        let (cells, members) = (cells_in(&of_samples.strata), level.strata.members(level.samples));
        // A regression centres the samples too, within the levels of each factor. The one that shrinks most counts.
        let centred = match of_samples.adjuster.as_ref().and(varying) {
            Some(varying) => Split::of(varying)?.levels()?,
            None => vec![of_samples.strata.clone()],
        };
        let shrink = |own: &Strata| shrunken_contrasts(&cells_in(own), &subjects.sizes, &own.sizes(subjects.samples()));
        let least_left = |own: &Vec<(Vec<f64>, f64)>| own.first().map_or(1.0, |contrast| contrast.1);
        let by_factor = centred.iter().map(shrink).collect::<Result<Vec<_>>>()?;
        let shrunken = by_factor.into_iter().min_by(|a, b| least_left(a).total_cmp(&least_left(b))).unwrap_or_default();
        Ok(Self { subjects, members, level, cells, shrunken })
    }

    pub fn embed(&self, side: Side, input: Input<'_>, of_samples: &Level<'_>) -> Result<Embedded> {
        let count = self.subjects.count();
        let is_plain = of_samples.strata.count() == 1 && of_samples.adjuster.is_none();
        let may_be_fixed = is_plain || self.subjects.is_fixed[side as usize];
        if let Some(variable) = may_be_fixed.then(|| self.subjects.of_fixed_input(&input)).flatten() {
            let mut sizes = Vec::from_iter(self.subjects.sizes.iter().map(|&size| f64::from(size)));
            input.gaps().into_iter().for_each(|row| sizes[self.subjects.codes[row] as usize] -= 1.0);
            let (functions, adjusted) = self.level.embed(Input::Dense(variable).canonical())?;
            return Ok(Embedded { functions, adjusted, details: Default::default(), sizes, damping: 1.0 });
        }
        let own = of_samples.embed(self.detrended(input.canonical())?)?.0;
        let (mut means, sizes) = self.means(&own, &of_samples.strata);
        let (samples, gaps) = (sizes.iter().sum::<f64>(), Vec::from_iter((0..count).filter(|&row| sizes[row] == 0.0)));
        // Each function has a sum of squares of 1.
        let noises = Vec::from_iter(means.col_iter().map(|means| {
            let between: f64 = means.iter().zip(&sizes).map(|(mean, size)| size * mean * mean).sum();
            (1.0 - between).max(0.0) / (samples - (count - gaps.len()) as f64).max(1.0)
        }));
        for (function, &noise) in noises.iter().enumerate() {
            self.restore(means.col_as_slice_mut(function), &sizes, noise);
        }
        if let Some(adjuster) = &self.level.adjuster {
            means = adjuster.linear_residuals(means, &gaps).0;
        }
        let observed = |rows: &Vec<usize>| Vec::from_iter(rows.iter().copied().filter(|&row| sizes[row] > 0.0));
        let strata = Vec::from_iter(self.members.iter().map(observed).filter(|rows| !rows.is_empty()));
        let whitened = |(function, noise)| whiten(means.col_as_slice_mut(function), &sizes, noise, &strata);
        let spreads = Vec::from_iter(noises.into_iter().enumerate().map(whitened));
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let is_uneven = sizes.iter().any(|&size| size > 0.0 && 2.0 * size < largest);
        let damping = spreads.first().copied().filter(|_| is_uneven).unwrap_or(1.0);
        let (basis, adjusted) = match &self.level.adjuster {
            Some(adjuster) => {
                let scales = bearable(own.scales, adjuster.freedom(), FREEDOM_EACH);
                means.truncate(count, scales[2]);
                let adjusted = adjuster.adjust_functions(means, &all_scales(scales), gaps.clone())?;
                (adjusted.basis.clone(), Some(adjusted))
            }
            None => {
                let all = Vec::from_iter(0..means.ncols());
                (Basis::of_columns(means.as_ref())?.of_kept(&all, &all_scales(own.scales)).into(), None)
            }
        };
        let functions = Functions::of_rows(basis, count, &gaps, own.has_order);
        Ok(Embedded { functions, adjusted, details: Default::default(), sizes, damping })
    }

    /// Gives the shrunken contrasts of these `means` the variance of all others. Centring leaves the share λ of
    /// the variance that comes from the samples' `noise`, and λ² of the subjects' own.
    fn restore(&self, means: &mut [f64], sizes: &[f64], noise: f64) {
        let scores = Vec::from_iter(means.iter().zip(sizes).map(|(mean, size)| mean * size.sqrt()));
        for (contrast, left) in &self.shrunken {
            let size = dot(contrast, &scores);
            let of_noise = (noise * (scores.len() as f64 - 2.0) / (dot(&scores, &scores) - size * size)).abs().min(1.0);
            let gain = (left * (of_noise + left * (1.0 - of_noise))).sqrt().recip() - 1.0;
            for ((mean, part), own) in means.iter_mut().zip(contrast).zip(sizes).filter(|own| *own.1 > 0.0) {
                *mean += gain * size * part / own.sqrt();
            }
        }
    }

    /// A continuous column less the linear model of its subjects' means, which ranking would bend.
    fn detrended<'i>(&self, input: Input<'i>) -> Result<Input<'i>> {
        let (Some(adjuster), Input::Dense(variable)) = (&self.level.adjuster, &input) else { return Ok(input) };
        let [Column::Numeric(values)] = &variable.columns[..] else { return Ok(input) };
        let (codes, mut sums) = (&self.subjects.codes, vec![(0.0, 0.0); self.level.samples]);
        for (value, &subject) in values.iter().zip(codes).filter(|own| own.0.is_finite()) {
            let (sum, count) = &mut sums[subject as usize];
            (*sum, *count) = (*sum + value, *count + 1.0_f64);
        }
        if is_tied(values, known(values).count())? || sums.iter().any(|own| !own.0.is_finite()) {
            return Ok(input);
        }
        let gaps = Vec::from_iter((0..sums.len()).filter(|&row| sums[row].1 == 0.0));
        let means = Mat::from_fn(sums.len(), 1, |row, _| sums[row].0 / sums[row].1.max(1.0));
        let fitted = &means - adjuster.linear_residuals(means.clone(), &gaps).0;
        let left = values.iter().zip(codes).map(|(value, &subject)| value - fitted[(subject as usize, 0)]);
        Ok(Input::Dense(Vec::from_iter(left).into()))
    }

    /// Each subject's means of the functions, and its number of samples.
    fn means(&self, own: &Functions, strata: &Strata) -> (Mat<f64>, Vec<f64>) {
        let (count, quads) = (self.subjects.count(), own.width().div_ceil(4));
        let (mut sums, mut sizes) = (vec![F64x4::ZERO; count * quads], vec![0.0; count]);
        let mut add = |subject: u32, atom: u32, times: f64| {
            sizes[subject as usize] += times;
            add_quads(&mut sums[subject as usize * quads..][..quads], times, own.at(atom));
        };
        vectorized(
            #[inline(always)]
            || {
                for &((subject, stratum), size) in &self.cells {
                    own.unlisted(stratum).into_iter().for_each(|zero| add(subject, zero, size));
                }
                own.each_listed(
                    #[inline(always)]
                    |row, atom| {
                        add(self.subjects.codes[row], atom, 1.0);
                        if let Some(zero) = own.unlisted(strata.of_row(row)) {
                            add(self.subjects.codes[row], zero, -1.0);
                        }
                    },
                );
            },
        );
        let mean = |row: usize, function: usize| F64x4::flat(&sums[row * quads..])[function] / sizes[row].max(1.0);
        (Mat::from_fn(count, own.width(), mean), sizes)
    }
}

/// The canonical contrasts of a table of subjects by strata, where they lose much but not all.
fn shrunken_contrasts(cells: &[((u32, usize), f64)], subjects: &[u32], strata: &[u32]) -> Result<Vec<(Vec<f64>, f64)>> {
    const MOST_CELLS: usize = 1 << 22;
    const MOST_STRATA: usize = 500;
    const LOST: std::ops::Range<f64> = 0.05..0.9;
    if strata.len() > MOST_STRATA || subjects.len() * strata.len() > MOST_CELLS {
        return Ok(Vec::new());
    }
    let mut table = Mat::<f64>::zeros(subjects.len(), strata.len());
    for &((subject, stratum), count) in cells {
        let margins = f64::from(subjects[subject as usize]) * f64::from(strata[stratum]);
        table[(subject as usize, stratum)] = count / margins.sqrt();
    }
    let (shares, axes) = eigen((table.transpose() * &table).as_ref())?;
    let contrast = |(&lost, axis): (&f64, faer::ColRef<'_, f64>)| {
        ((&table * axis).iter().map(|part| part / lost.sqrt()).collect(), 1.0 - lost)
    };
    Ok(shares.iter().zip(axes.col_iter()).filter(|own| LOST.contains(own.0)).map(contrast).collect())
}

/// Makes the `means` of subjects with unequal `sizes` exchangeable within `strata`, and gives them unit norm.
///
/// Each is weighted by its precision, given the `noise` of one sample. The residuals are then orthogonal to the
/// roots of the weights, and the least rotation that makes them orthogonal to a constant leaves them uncorrelated.
/// Returns their spread as a share of what the noise alone would give, or 1 if that is less.
fn whiten(means: &mut [f64], sizes: &[f64], noise: f64, strata: &[Vec<usize>]) -> f64 {
    const ROUNDS: usize = 6;
    let weighted_mean = |means: &[f64], rows: &[usize], weight: &dyn Fn(usize) -> f64| {
        rows.iter().map(|&row| weight(row) * means[row]).sum::<f64>() / rows.iter().map(|&row| weight(row)).sum::<f64>()
    };
    // The variance between subjects, by restricted likelihood.
    let (mut variance, noise) = (1.0, noise.max(1e-12 / sizes.iter().sum::<f64>()));
    for _ in 0..ROUNDS {
        let (weight, mut excess, mut total) = (|row: usize| (variance + noise / sizes[row]).recip(), 0.0, 0.0);
        for rows in strata {
            let (mean, whole) = (weighted_mean(means, rows, &weight), rows.iter().map(|&row| weight(row)).sum::<f64>());
            for &row in rows {
                let (square, free) = (weight(row).powi(2), 1.0 - weight(row) / whole);
                excess += square * ((means[row] - mean).powi(2) - free * noise / sizes[row]);
                total += square * free;
            }
        }
        variance = (excess / total).max(0.0);
    }
    let weight = |row: usize| (variance + noise / sizes[row]).recip();
    for rows in strata {
        let (mean, even) = (weighted_mean(means, rows, &weight), (rows.len() as f64).sqrt().recip());
        let total = rows.iter().map(|&row| weight(row)).sum::<f64>();
        let root = |row: usize| (weight(row) / total).sqrt();
        rows.iter().for_each(|&row| means[row] = (means[row] - mean) * weight(row).sqrt());
        let turn = even * rows.iter().map(|&row| means[row]).sum::<f64>()
            / (1.0 + even * rows.iter().map(|&row| root(row)).sum::<f64>());
        rows.iter().for_each(|&row| means[row] -= turn * (root(row) + even));
    }
    // They are standard scores now, unless they were all equal but for rounding.
    let norm = dot(means, means).sqrt();
    means.iter_mut().for_each(|mean| *mean = if norm > 1e-6 { *mean / norm } else { 0.0 });
    let freedom = strata.iter().map(|rows| rows.len() - 1).sum::<usize>() as f64;
    if variance > 0.0 { 1.0 } else { (norm / freedom.sqrt()).min(1.0) }
}

/// A pair on the subjects that both have.
pub(super) fn problem([x, y]: [&Embedded; 2], level: &Level<'_>) -> Result<Problem> {
    let mut test = match (&level.adjuster, &x.adjusted, &y.adjusted) {
        (Some(adjuster), Some(x), Some(y)) => adjuster.problem([x, y], true)?,
        _ => {
            let [a, b] = [x, y].map(|own| own.functions.atoms.dense(&level.strata, level.samples));
            let rows = Vec::from_iter((0..level.samples).filter(|&row| a[row] != MISSING && b[row] != MISSING));
            join([&x.functions, &y.functions], &rows, level)?
        }
    };
    let first = |basis: &Basis, atom: u32| basis.rows().get(atom as usize)[0].0[0];
    let products = test.atoms.0.iter().zip(&test.atoms.1);
    let products = products.map(|(&a, &b)| first(&test.comparison.x, a) * first(&test.comparison.y, b));
    let correlation = if x.functions.has_order && y.functions.has_order { products.sum() } else { f64::NAN };
    test.comparison.x = test.comparison.x.times(&vec![x.damping * y.damping; test.comparison.x.rank()]).into();
    Ok(Problem { informative: test.model.margins().informative(), test, correlation, resolutions: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::whiten;
    use crate::numeric::elementary::normal_quantile;
    use crate::random::Stream;

    #[test]
    fn whitened_means_are_exchangeable_whatever_the_sizes() {
        const DRAWS: usize = 20_000;
        let (sizes, mut stream) = ([1.0, 1.0, 2.0, 30.0, 900.0, 900.0], Stream::new(1, 0));
        let mut squares = [0.0; 6];
        for _ in 0..DRAWS {
            let mut means = sizes.map(|size: f64| 5.0 + normal_quantile(stream.uniform()) / size.sqrt());
            // A larger noise keeps the estimate of the subjects' variance at its true 0.
            whiten(&mut means, &sizes, 100.0, &[Vec::from_iter(0..6)]);
            assert!(means.iter().sum::<f64>().abs() < 1e-9);
            squares.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean * mean / DRAWS as f64);
        }
        assert!(squares.iter().all(|own| (6.0 * own - 1.0).abs() < 0.04), "{squares:?}");
    }
}
