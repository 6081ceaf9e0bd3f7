//! The population's effect of a y that varies within subjects, by flipping the sign of each subject's part in it
//! (Hemerik, Goeman and Finos 2020). A flip is a swap within a pair of units, so the usual nulls serve.

use super::Embedded;
use super::functions::{Functions, Input, Level};
use super::subjects::Subjects;
use super::units::{Operand, Problem, bearable};
use crate::conditional::MOST_LEVERAGE;
use crate::data::{Column, MISSING, Strata};
use crate::error::{Result, Untestable};
use crate::numeric::matrix::eigen;
use crate::numeric::summary::largest_magnitude;
use crate::numeric::vector::{F64x4, add_quads, vectorized};
use faer::Mat;

pub(super) struct Within<'a> {
    subjects: &'a Subjects,
    /// Functions are centred in these, and each lies in one subject.
    blocks: Strata,
    members: Vec<Vec<usize>>,
    /// Two units for each subject.
    signs: Strata,
}

/// What is known of a variable besides its functions.
pub(super) struct Details {
    /// One numeric column's own values, less what z explains. They are NaN in a block that lacks any.
    pub values: Option<Vec<f64>>,
    /// Of each function in each block.
    pub squares: Mat<f64>,
}

impl Default for Details {
    fn default() -> Self {
        Self { values: None, squares: Mat::new() }
    }
}

/// For each subject, the products of some functions of x with those of y, and their variances if the two were
/// independent.
struct Parts {
    products: Mat<f64>,
    variances: Mat<f64>,
}

impl<'a> Within<'a> {
    pub fn new(subjects: &'a Subjects, level: &Level<'_>) -> Self {
        let blocks =
            if level.adjuster.is_some() { Strata::of_labels(subjects.codes.clone()) } else { level.strata.clone() };
        let signs = Strata::of_labels((0..2 * subjects.count() as u32).map(|unit| unit / 2).collect());
        Self { subjects, members: blocks.members(level.samples), blocks, signs }
    }

    pub fn units(&self) -> (usize, &Strata) {
        (2 * self.subjects.count(), &self.signs)
    }

    pub fn values(&self, input: &Input<'_>, level: &Level<'_>) -> Option<Vec<f64>> {
        let Input::Dense(variable) = input else { return None };
        let [Column::Numeric(values)] = &variable.columns[..] else { return None };
        let gaps = Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_finite()));
        let largest = largest_magnitude(values.iter().filter(|own| own.is_finite()));
        let scaled = |row: usize, _| if values[row].is_finite() { values[row] / largest } else { 0.0 };
        let mut left = Mat::from_fn(values.len(), 1, scaled);
        if let Some(adjuster) = &level.adjuster {
            left = adjuster.linear_residuals(left, &gaps).0;
        }
        let mut left = left.col_as_slice(0).to_vec();
        gaps.iter().for_each(|&row| left[row] = f64::NAN);
        self.members.iter().for_each(|rows| centre(&mut left, rows));
        Some(left)
    }

    pub fn problem(&self, [x, y]: [&Embedded; 2]) -> Result<Problem> {
        const SUBJECTS_EACH: usize = 2;
        let ([coarsest, ..], [first, second, third]) = (x.functions.scales, y.functions.scales);
        if coarsest == 0 || first == 0 {
            return Err(if first == 0 { Untestable::ConstantY } else { Untestable::ConstantX }.into());
        }
        let (of_y, count) = (&y.details.squares, self.subjects.count());
        let means = self.parts([&x.functions, &y.functions], [&x.details.squares, of_y]);
        let spreads = x.details.values.as_ref().and_then(|own| self.spread_of(own, y));
        let spreads = spreads.map(|own| self.parts([&own, &y.functions], [&self.block_squares(&own), of_y]));
        // From coarse to fine: the trend, then curves in y and a change of spread, and then finer curves.
        let of_means = |functions: std::ops::Range<usize>| {
            functions.flat_map(|b| (0..coarsest).map(move |a| a * third + b)).map(|entry| (&means, entry))
        };
        let of_spreads = spreads.iter().flat_map(|own| (0..first).map(move |entry| (own, entry)));
        let entries = Vec::from_iter(of_means(0..second).chain(of_spreads).chain(of_means(second..third)));
        let all = [coarsest * first, entries.len() - coarsest * (third - second), entries.len()];
        let informative = means.variances.row_iter().filter(|own| own.norm_max() > 0.0).count();
        let mut scales = bearable(all, informative, SUBJECTS_EACH);

        let weights = self.weights(&means, of_y);
        let weighted = |row: usize, entry: usize| weights[row] * entries[entry].0.products[(row, entries[entry].1)];
        let mut parts = Mat::from_fn(count, scales[2], weighted);
        // Few events leave most parts small and of one sign, so they count as no less varied than chance makes them.
        let damping = [0..scales[0], scales[0]..scales[1], scales[1]..scales[2]].map(|scale| {
            let variances = entries[scale.clone()].iter().flat_map(|(own, entry)| own.variances.col(*entry).iter());
            let least: f64 = variances.zip(weights.iter().cycle()).map(|(own, weight)| own * weight * weight).sum();
            let share = parts.subcols(scale.start, scale.len()).squared_norm_l2() / least;
            if share < 1.0 - 1e-9 { share.sqrt() } else { 1.0 }
        });
        let most = (informative / SUBJECTS_EACH).max(1);
        if scales[0] > most {
            // No flip changes the parts' principal axes.
            let coarse = parts.subcols(0, scales[0]);
            (parts, scales) = (coarse * eigen((coarse.transpose() * coarse).as_ref())?.1.subcols(0, most), [most; 3]);
        }

        let sign = |unit: usize| if unit.is_multiple_of(2) { 1.0 } else { -1.0 };
        let key = |unit: usize| if parts.row(unit / 2).norm_max() > 0.0 { sign(unit) } else { 0.0 };
        let signed = Mat::from_fn(2 * count, parts.ncols(), |unit, entry| sign(unit) * parts[(unit / 2, entry)]);
        let of_x = Operand::new(signed.as_ref(), scales, &Vec::from_iter((0..2 * count).map(key)), &self.signs)?;
        let signs = Vec::from_iter((0..2 * count).map(sign));
        let of_y = Operand::new(faer::ColRef::from_slice(&signs).as_mat(), [1; 3], &signs, &self.signs)?;
        let factors =
            Vec::from_iter(of_x.kept.iter().map(|&entry| damping[scales.partition_point(|&end| end <= entry)]));
        let wide = coarsest + usize::from(spreads.is_some());
        let resolutions = of_x.basis.scales.iter().copied().zip([(coarsest, first), (wide, second), (wide, third)]);
        let resolutions = resolutions.collect();
        let mut test = of_x.against(of_y)?;
        test.comparison.x = test.comparison.x.times(&factors).into();
        let has_order = x.functions.has_order && y.functions.has_order;
        let correlation = if has_order { means.products.col(0).sum() } else { f64::NAN };
        Ok(Problem { test, correlation, resolutions, informative })
    }

    /// For each block, the sums of squares of each function.
    pub fn block_squares(&self, own: &Functions) -> Mat<f64> {
        let mut squares = Mat::zeros(self.members.len(), own.width());
        for function in 0..own.width() {
            let (value, squares) = (|atom| F64x4::flat(own.at(atom))[function], squares.col_as_slice_mut(function));
            let unlisted = |block: usize| own.unlisted(block).map_or(0.0, |zero| value(zero).powi(2));
            for (block, rows) in self.members.iter().enumerate() {
                squares[block] = rows.len() as f64 * unlisted(block);
            }
            own.each_listed(|row, atom| {
                let block = self.blocks.of_row(row);
                squares[block] += value(atom).powi(2) - unlisted(block);
            });
        }
        squares
    }

    /// Of x's coarsest functions, with a column for each of them and each of y's.
    fn parts(&self, [x, y]: [&Functions; 2], [of_x, of_y]: [&Mat<f64>; 2]) -> Parts {
        let (count, rows, columns, quads) = (self.subjects.count(), x.scales[0], y.width(), y.width().div_ceil(4));
        let mut sums = vec![F64x4::ZERO; count * rows * quads];
        let partners = y.atoms.dense(&self.blocks, self.subjects.samples());
        vectorized(
            #[inline(always)]
            || {
                x.each_listed(
                    #[inline(always)]
                    |row, atom| {
                        if partners[row] == MISSING {
                            return;
                        }
                        // y is centred in each block, so a sparse x's zeros can be taken to be 0.
                        let zero = x.unlisted(self.blocks.of_row(row)).map(|zero| F64x4::flat(x.at(zero)));
                        let sums = &mut sums[self.subjects.codes[row] as usize * rows * quads..][..rows * quads];
                        for (function, sums) in sums.chunks_exact_mut(quads).enumerate() {
                            let value = F64x4::flat(x.at(atom))[function] - zero.map_or(0.0, |zero| zero[function]);
                            add_quads(sums, value, y.at(partners[row]));
                        }
                    },
                );
            },
        );
        let mut variances = Mat::zeros(count, rows * columns);
        for (block, members) in self.members.iter().enumerate().filter(|own| own.1.len() > 1) {
            for entry in 0..rows * columns {
                variances[(self.subjects.codes[members[0]] as usize, entry)] +=
                    of_x[(block, entry / columns)] * of_y[(block, entry % columns)] / (members.len() - 1) as f64;
            }
        }
        let product =
            |row: usize, entry: usize| F64x4::flat(&sums[(row * rows + entry / columns) * quads..])[entry % columns];
        Parts { products: Mat::from_fn(count, rows * columns, product), variances }
    }

    /// Those of a model with random slopes. They depend on no sign, so flipping stays exact.
    fn weights(&self, parts: &Parts, of_y: &Mat<f64>) -> Vec<f64> {
        let mut shares = vec![0.0; self.subjects.count()];
        for (block, rows) in self.members.iter().enumerate().filter(|own| !own.1.is_empty()) {
            shares[self.subjects.codes[rows[0]] as usize] += of_y[(block, 0)];
        }
        let (noise, products) = (parts.variances.col(0).sum(), parts.products.col(0));
        let telling = products.iter().zip(&shares).filter(|own| *own.1 > 1e-18);
        let excess = telling.map(|(product, share)| product * product / (share * noise) - 1.0).sum::<f64>().max(0.0);
        shares.iter().map(|share| (1.0 + excess) / (1.0 + excess * share)).collect()
    }

    /// The squares of x's residuals about each block's own line in y, or its own means in y's categories.
    /// Subjects that respond each in their own way would otherwise pass for a change in spread.
    fn spread_of(&self, x: &[f64], y: &Embedded) -> Option<Functions> {
        let atoms = y.functions.atoms.dense(&self.blocks, x.len());
        let mut terms = match &y.details.values {
            Some(values) => faer::ColRef::from_slice(values).as_mat().to_owned(),
            None => y.functions.table(&atoms).subcols(0, y.functions.scales[0]).to_owned(),
        };
        let (mut left, mut squares, mut whole) = (x.to_vec(), vec![0.0; x.len()], 0.0);
        let mut leverage = vec![0.0; x.len()];
        let is_whole = |rows: &&Vec<usize>| rows.iter().all(|&row| !x[row].is_nan() && atoms[row] != MISSING);
        for rows in self.members.iter().filter(|rows| rows.len() > 2).filter(is_whole) {
            for term in 0..terms.ncols() {
                let norm = rows.iter().map(|&row| terms[(row, term)].powi(2)).sum::<f64>().sqrt();
                if norm > 1e-9 {
                    let unit = Vec::from_iter(rows.iter().map(|&row| terms[(row, term)] / norm));
                    (term + 1..terms.ncols()).for_each(|later| remove(terms.col_as_slice_mut(later), rows, &unit));
                    remove(&mut left, rows, &unit);
                    rows.iter().zip(unit).for_each(|(&row, unit)| leverage[row] += unit * unit);
                }
            }
            rows.iter().for_each(|&row| leverage[row] += 1.0 / rows.len() as f64);
            let free = Vec::from_iter(rows.iter().copied().filter(|&row| leverage[row] < MOST_LEVERAGE));
            free.iter().for_each(|&row| squares[row] = left[row].powi(2) / (1.0 - leverage[row]));
            whole += rows.iter().map(|&row| x[row].powi(4)).sum::<f64>();
            centre(&mut squares, &free);
        }
        let norm = crate::numeric::vector::dot(&squares, &squares);
        let column = Mat::from_fn(x.len(), 1, |row, _| squares[row] / norm.sqrt());
        let basis = crate::measure::basis::Basis::of_columns(column.as_ref()).ok().filter(|_| norm > 1e-20 * whole)?;
        Some(Functions::of_rows(basis.of_kept(&[0], &[1; 3]).into(), x.len(), &[], false))
    }
}

fn centre(values: &mut [f64], rows: &[usize]) {
    let mean = rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
    rows.iter().for_each(|&row| values[row] -= mean);
}

/// Projects a `unit` vector on these `rows` out of `values`.
fn remove(values: &mut [f64], rows: &[usize], unit: &[f64]) {
    let product: f64 = rows.iter().zip(unit).map(|(&row, unit)| values[row] * unit).sum();
    rows.iter().zip(unit).for_each(|(&row, unit)| values[row] -= product * unit);
}
