//! The second and third stages: what depends on y, and then on each x tested against it.

use super::covariates::Covariates;
use super::detrended::{Detrended, Model};
use super::matching::Matching;
use super::order::Order;
use super::spectrum::{LEAST_WEIGHT, Spectrum, weight};
use super::{basis_in_blocks, test_in_blocks};
use crate::conditional::regression::{DEPENDENT, Groups, Scores, bind};
use crate::control::Control;
use crate::data::Variable;
use crate::error::{Result, Untestable};
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::chs::Chs;
use crate::permutation_test::PermutationTest;
use faer::Mat;
use std::sync::Arc;

/// A function of z is not worth a degree of freedom if the blocks and the earlier functions leave
/// less than this share of its norm.
const WORTH_REMOVING: f64 = 0.3;
const SPREAD_CURVES: usize = 4;
/// Functions that were chosen by looking at y cost more than one degree of freedom each.
const COST_OF_CHOICE: f64 = 1.2;
/// The most products of a function of x with a function of z.
const MOST_PRODUCTS: usize = 12;

pub(crate) struct Phenotype<'a> {
    z: &'a Covariates,
    chs: &'a Chs,
    order: Order,
    blocks: Groups,
    /// The functions of z on which y may still depend, orthonormal and centred in the blocks.
    nuisance: Mat<f64>,
    basis: Arc<Basis>,
    ranks: Option<Mat<f64>>,
}

impl<'a> Phenotype<'a> {
    pub fn new(y: &Variable<'_>, z: &'a Covariates, chs: &'a Chs, control: &Control) -> Result<Self> {
        let order = z.order.then_by(y)?;
        let y = Detrended::new(order.arrange(y), Side::Y, z, control)?;
        let matching = if y.models.iter().any(|model| model.is_tied) { Matching::CLOSE } else { Matching::LOOSE };
        let functions = weighted(&y.spectrum(chs, control)?, chs.eps);
        let blocks = informative(&matching.blocks(&y.models, z)?, &functions);
        let nuisance = nuisance(&y.models, z, &blocks)?;
        let basis = refilled(blocks.residuals(nuisance.as_ref(), functions), &nuisance, &blocks);
        let ranks = y.ranks()?.map(|ranks| residual_ranks(&ranks, &nuisance, &blocks));
        Ok(Self { z, chs, order, basis: basis_in_blocks(&basis, &blocks)?.into(), blocks, nuisance, ranks })
    }

    pub fn against(&self, x: &Variable<'_>, control: &Control) -> Result<(PermutationTest, f64)> {
        if self.basis.rank() == 0 {
            return Err(Untestable::ConstantY.into());
        }
        let x = Detrended::new(self.order.then_by(x)?.arrange(x), Side::X, self.z, control)?;
        let mut spectrum = x.spectrum(self.chs, control)?;
        let kept_trend = kept_trend(&x.models, &self.z.strata)?;
        spectrum.functions = self.z.strata.residuals(kept_trend.as_ref(), spectrum.functions);
        let functions = [weighted(&spectrum, self.chs.eps), products(&spectrum, &self.z.modifiers, self.chs.eps)];
        let functions = bind(self.blocks.rows(), functions.iter().flat_map(Mat::col_iter));
        let basis = basis_in_blocks(&self.blocks.residuals(self.nuisance.as_ref(), functions), &self.blocks)?;

        let spearman = x.ranks()?.zip(self.ranks.as_ref()).map_or(f64::NAN, |(x, y)| {
            let x = residual_ranks(&x, &self.nuisance, &self.blocks);
            (x.col(0).transpose() * y.col(0)).clamp(-1.0, 1.0)
        });
        Ok((test_in_blocks(self.chs, basis.into(), self.basis.clone(), &self.blocks)?, spearman))
    }
}

/// Breaks each block in which y is constant into single rows, which centring then sets to zero. Such
/// a block says nothing, and the projection would move some of y's variance into it.
fn informative(blocks: &Groups, functions: &Mat<f64>) -> Groups {
    let (mut labels, mut next) = (vec![0; blocks.rows()], 0);
    for rows in blocks.members() {
        let varies = rows.iter().any(|&row| functions.row(row) != functions.row(rows[0]));
        for part in rows.chunks(if varies { rows.len() } else { 1 }) {
            part.iter().for_each(|&row| labels[row] = next);
            next += 1;
        }
    }
    Groups::new(labels)
}

/// Ranking the residuals brings back a little of each trend, and x and y would share it. So everything that y's fits
/// used is projected out in full, with the linear terms and curves in y's fitted mean and spread.
fn nuisance(models: &[Model<'_>], z: &Covariates, blocks: &Groups) -> Result<Mat<f64>> {
    let (mut directions, mut curves) = (vec![z.normal.clone()], Vec::new());
    for Model { mean, spread, .. } in models {
        directions.extend([mean].into_iter().chain(spread).map(|trend| trend.fit.columns()));
        curves.push(Scores::of(&mean.fitted)?.link_curves());
        if let Some(spread) = spread {
            curves.push(Scores::of(&spread.fitted)?.curves(SPREAD_CURVES));
        }
    }
    let mut columns = bind(blocks.rows(), directions.iter().chain(&curves).flat_map(Mat::col_iter));
    // Only the informative rows count towards a column's norm.
    (0..blocks.rows()).filter(|&row| blocks.size_at(row) == 1).for_each(|row| columns.row_mut(row).fill(0.0));
    let mut basis = blocks.basis_for(columns, WORTH_REMOVING);
    basis.truncate(blocks.rows(), basis.ncols().min(2 * blocks.freedom() / 3));
    Ok(basis)
}

/// Curves in the fitted means of the columns that were left as they are, whose trends would be noise.
fn kept_trend(models: &[Model<'_>], strata: &Groups) -> Result<Mat<f64>> {
    let tied = models.iter().filter(|model| model.is_tied);
    let curves = tied.map(|model| Ok(Scores::of(&model.mean.fitted)?.link_curves())).collect::<Result<Vec<_>>>()?;
    // Coarse curves first, in case there are too many.
    let width = curves.first().map_or(0, Mat::ncols);
    let columns = (0..width).flat_map(|column| curves.iter().map(move |curves| curves.col(column)));
    Ok(strata.basis_for(bind(strata.rows(), columns.take(strata.freedom() / 3)), DEPENDENT))
}

/// U with UUᵀ = G(G + nεI)⁻¹.
fn weighted(spectrum: &Spectrum, eps: f64) -> Mat<f64> {
    let (samples, rank) = spectrum.functions.shape();
    let scales: Vec<f64> =
        spectrum.eigenvalues.iter().map(|&value| (weight(value, eps) / samples as f64).sqrt()).collect();
    Mat::from_fn(samples, rank, |row, column| scales[column] * spectrum.functions[(row, column)])
}

/// The leading eigenfunctions of the product kernel on (x, z) that vary with both, weighted like
/// [`weighted`]. They find dependence whose sign or shape changes with z.
fn products(x: &Spectrum, z: &Spectrum, eps: f64) -> Mat<f64> {
    // The eigenvalue of z's constant function, against which x's own functions are measured.
    let constant = 1.0 - z.eigenvalues.iter().sum::<f64>();
    let least = LEAST_WEIGHT * x.eigenvalues.first().map_or(0.0, |&first| weight(first, eps));
    let mut pairs = Vec::new();
    for (i, of_x) in x.eigenvalues.iter().enumerate() {
        pairs.extend(z.eigenvalues.iter().enumerate().map(|(j, of_z)| (of_x * of_z / constant, i, j)));
    }
    pairs.retain(|pair| weight(pair.0, eps) >= least);
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs.truncate(MOST_PRODUCTS);
    let product = |row: usize, index: usize| x.functions[(row, pairs[index].1)] * z.functions[(row, pairs[index].2)];
    let functions = Mat::from_fn(x.functions.nrows(), pairs.len(), product);
    weighted(&Spectrum { functions, eigenvalues: pairs.iter().map(|pair| pair.0).collect() }, eps)
}

/// Gives `residuals` back the variance that the projection off `nuisance` took.
///
/// Both bases lie in the f dimensions that the projection leaves, but a permutation spreads one of
/// them over all f + p. Unmended, the null would be too narrow by f / (f + p). So the p dimensions
/// are filled again, with each row's neighbour in its block standing in for fresh noise. The basis
/// of x is orthogonal to them, so the observed statistic does not change.
fn refilled(mut residuals: Mat<f64>, nuisance: &Mat<f64>, blocks: &Groups) -> Mat<f64> {
    let mut shifted = residuals.clone();
    for rows in blocks.members() {
        for (&row, &next) in rows.iter().zip(rows.iter().cycle().skip(1)) {
            shifted.row_mut(row).copy_from(residuals.row(next));
        }
    }
    let removed = nuisance.ncols();
    let ratio = (COST_OF_CHOICE * removed as f64 / (blocks.freedom() - removed).max(1) as f64).sqrt();
    let fillings = nuisance * (nuisance.transpose() * shifted);
    for (mut column, filling) in residuals.col_iter_mut().zip(fillings.col_iter()) {
        let wanted = ratio * column.as_ref().norm_l2();
        // Blocks of two shift into their own negatives, and leave only rounding error to fill with.
        if filling.norm_l2() > DEPENDENT * wanted {
            column += filling * (wanted / filling.norm_l2());
        } else if removed > 0 {
            column += nuisance * faer::Col::from_fn(removed, |_| wanted / (removed as f64).sqrt());
        }
    }
    residuals
}

/// One column of unit length.
fn residual_ranks(ranks: &[f64], nuisance: &Mat<f64>, blocks: &Groups) -> Mat<f64> {
    let residuals = blocks.residuals(nuisance.as_ref(), Mat::from_fn(ranks.len(), 1, |row, _| ranks[row]));
    &residuals / residuals.norm_l2()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn refilling_widens_the_null_and_leaves_the_statistic() {
        for size in [2, 6] {
            let mut stream = Stream::new(size.into(), 0);
            let mut noise = |columns| Mat::from_fn(60, columns, |_, _| stream.uniform());
            let blocks = Groups::new((0..60).map(|row| row / size).collect());
            let nuisance = blocks.basis_for(noise(10), DEPENDENT);
            let [x, y] = [noise(3), noise(2)].map(|columns| blocks.residuals(nuisance.as_ref(), columns));
            let filled = refilled(y.clone(), &nuisance, &blocks);
            assert!((x.transpose() * (&filled - &y)).norm_max() < 1e-12);
            let expected = 1.0 + COST_OF_CHOICE * 10.0 / (blocks.freedom() - 10) as f64;
            assert!((filled.squared_norm_l2() / y.squared_norm_l2() - expected).abs() < 1e-12);
        }
    }
}
