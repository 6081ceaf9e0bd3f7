//! Additive ridge regression with one prior variance for each term, chosen by marginal likelihood.
//!
//! Each term has orthonormal columns, so given the other terms its likelihood and its fit are sums
//! over coefficients. Backfitting then needs no matrix factorisation.

use super::span::Groups;
use crate::control::Control;
use crate::error::Result;
use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, Par};

const MOST_SWEEPS: usize = 12;
/// A sweep that moves the fit by less than this many noise variances is the last.
const SETTLED: f64 = 0.1;
/// The prior variances tried are the powers of this ratio.
const VARIANCE_STEP: f64 = 3.0;
/// What a term must add to twice the log-likelihood. It is low, because a weak trend left in both
/// variables biases the test, and a spurious one only costs a few degrees of freedom.
const LEAST_GAIN: f64 = 1.0;
/// Oscillations are flat up to some frequency, and nothing beyond. These are the ones tried.
const BANDS: [f64; 3] = [6.0, 12.0, 24.0];
/// A band takes many degrees of freedom, so it must gain this much more: a χ² of one degree at 0.5%.
const BAND_COST: f64 = 8.0;
/// A residual variance below this, for a response of unit scale, is an exact fit.
pub(super) const LEAST_NOISE: f64 = 1e-8;

/// How a term's prior variance is spread over its columns.
#[derive(Clone, Copy, Debug)]
pub(super) enum Prior {
    /// Equally: the columns have no order.
    Flat,
    /// Falling with the column's place: the columns run from coarse to fine.
    Smooth,
}

/// Orthonormal functions of z, centred within the strata, that enter a fit together.
pub(super) struct Term {
    pub columns: Mat<f64>,
    pub prior: Prior,
}

impl Prior {
    /// The relative prior variances to choose among, each with the gain that choosing it costs.
    fn shapes(self, columns: usize) -> Vec<(Vec<f64>, f64)> {
        let tabulate = |shape: &dyn Fn(f64) -> f64| (1..=columns).map(|place| shape(place as f64)).collect();
        if let Self::Flat = self {
            return vec![(tabulate(&|_| 1.0), 0.0)];
        }
        let powers = [2, 4].map(|decay| (tabulate(&|place| place.powi(-decay)), 0.0));
        let band = |band: &f64| (tabulate(&|place| 1.0 / (1.0 + (place / band).powi(8))), BAND_COST);
        powers.into_iter().chain(BANDS.iter().filter(|&&band| band < columns as f64).map(band)).collect()
    }

    /// The share of each least-squares coefficient that the most likely prior variance keeps.
    fn shrinkage(self, coefficients: ColRef<'_, f64>, noise: f64) -> Vec<f64> {
        let squares: Vec<f64> = coefficients.iter().map(|value| value * value / noise).collect();
        let (mut best_gain, mut best) = (LEAST_GAIN, vec![0.0; squares.len()]);
        for (shape, cost) in self.shapes(squares.len()) {
            // The likelihood only falls once every column's variance exceeds its square.
            let ceiling = squares.iter().zip(&shape).map(|(square, shape)| square / shape).fold(0.0, f64::max);
            let mut variance = 1.0 / VARIANCE_STEP;
            while variance < ceiling * VARIANCE_STEP {
                let kept = shape.iter().map(|shape| variance * shape / (1.0 + variance * shape));
                let gain: f64 =
                    kept.clone().zip(&squares).map(|(kept, square)| kept * square + (1.0 - kept).ln()).sum();
                if gain - cost > best_gain {
                    (best_gain, best) = (gain - cost, kept.collect());
                }
                variance *= VARIANCE_STEP;
            }
        }
        best
    }
}

pub(super) struct RidgeFit {
    pub residuals: Col<f64>,
    /// The residual variance.
    pub noise: f64,
    /// For each term.
    pub coefficients: Vec<Col<f64>>,
    /// For each term and column, the share of its coefficient that the fit kept.
    shrinkage: Vec<Vec<f64>>,
}

impl RidgeFit {
    /// Regresses `response` on the means of `strata` and on `terms`.
    pub fn new(response: &[f64], strata: &Groups, terms: &[&Term], control: &Control) -> Result<Self> {
        let mut residuals = ColRef::from_slice(response).to_owned();
        strata.centre(residuals.as_mut());
        let widths = terms.iter().map(|term| term.columns.ncols());
        let mut shrinkage: Vec<_> = widths.clone().map(|width| vec![0.0; width]).collect();
        let mut coefficients: Vec<_> = widths.map(Col::<f64>::zeros).collect();
        let (freedom, mut spent) = (strata.freedom() as f64, 0.0);
        let variance =
            |residuals: &Col<f64>, spent: f64| (residuals.squared_norm_l2() / (freedom - spent)).max(LEAST_NOISE);
        let mut noise = variance(&residuals, spent);
        for _ in 0..MOST_SWEEPS {
            let mut moved = 0.0;
            for ((term, old), kept) in terms.iter().zip(&mut coefficients).zip(&mut shrinkage) {
                control.check()?;
                let unshrunk = term.columns.transpose() * &residuals + &*old;
                let proposal = term.prior.shrinkage(unshrunk.as_ref(), noise);
                let extra = proposal.iter().sum::<f64>() - kept.iter().sum::<f64>();
                // A fit that nearly interpolates would lower the noise estimate, and so feed itself.
                if spent + extra <= freedom / 2.0 {
                    (spent, *kept) = (spent + extra, proposal);
                }
                let new = Col::from_fn(kept.len(), |column| kept[column] * unshrunk[column]);
                let change = &new - &*old;
                if change.squared_norm_l2() > 0.0 {
                    matmul(residuals.as_mat_mut(), Accum::Add, &term.columns, change.as_mat(), -1.0, Par::Seq);
                    moved += change.squared_norm_l2() / noise;
                    (noise, *old) = (variance(&residuals, spent), new);
                }
            }
            if moved < SETTLED {
                break;
            }
        }
        Ok(Self { residuals, noise, coefficients, shrinkage })
    }

    /// The columns of `terms` that the fit used, each with the share that it kept.
    pub fn used<'a>(&'a self, terms: &'a [&'a Term]) -> impl Iterator<Item = (ColRef<'a, f64>, f64)> {
        let shares = terms.iter().zip(&self.shrinkage);
        shares
            .flat_map(|(term, kept)| term.columns.col_iter().zip(kept.iter().copied()))
            .filter(|&(_, kept)| kept > 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::super::span::{DEPENDENT, bind};
    use super::*;
    use crate::random::Stream;
    use faer::linalg::solvers::Solve;

    #[test]
    fn a_flat_prior_shrinks_like_james_and_stein() {
        // With a mean square of 10 noise variances, the likeliest prior variance is 9.
        let kept = Prior::Flat.shrinkage(Col::from_fn(6, |_| 20_f64.sqrt()).as_ref(), 2.0);
        assert!(kept.iter().all(|kept| (kept - 0.9).abs() < 1e-12), "{kept:?}");
        assert_eq!(Prior::Flat.shrinkage(Col::from_fn(6, |_| 1.0).as_ref(), 2.0), [0.0; 6]);
    }

    #[test]
    fn backfitting_solves_the_penalised_normal_equations() {
        let (samples, mut stream) = (300, Stream::new(1, 0));
        let strata = Groups::new(vec![0; samples]);
        let raw = Mat::from_fn(samples, 8, |_, _| stream.uniform());
        let term =
            |start| Term { columns: strata.basis_for(raw.subcols(start, 4).to_owned(), DEPENDENT), prior: Prior::Flat };
        let terms = [&term(0), &term(4)];
        let response: Vec<f64> =
            (0..samples).map(|row| raw[(row, 0)] - raw[(row, 5)] / 2.0 + stream.uniform()).collect();
        let fit = RidgeFit::new(&response, &strata, &terms, &Control::default()).unwrap();

        let design = bind(samples, fit.used(&terms).map(|used| used.0));
        assert_eq!(design.ncols(), 8);
        let mut normal = design.transpose() * &design;
        for (column, (_, kept)) in fit.used(&terms).enumerate() {
            normal[(column, column)] += (1.0 - kept) / kept;
        }
        let mut centred = ColRef::from_slice(&response).to_owned();
        strata.centre(centred.as_mut());
        let dense = &centred - &design * normal.partial_piv_lu().solve(design.transpose() * &centred);
        assert!((dense - &fit.residuals).squared_norm_l2() < SETTLED * fit.noise);
    }
}
