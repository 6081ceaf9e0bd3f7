//! Gauss quadrature for a discrete distribution (Golub and Welsch 1969).

use super::matrix::eigen;
use super::vector::{update, vectorized};
use crate::error::Result;
use faer::Mat;

/// `size` nodes and weights that sum every polynomial of degree under `2 · size` as the given
/// points and weights do, up to one constant factor. There must be more than `size` points.
pub(crate) fn gauss_rule(points: &[f64], weights: &[f64], size: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let mut jacobi = Mat::<f64>::zeros(size, size);
    let (mut previous, mut current) = (vec![1.0; points.len()], vec![0.0; points.len()]);
    // Stieltjes's recurrence. These coefficients make its first step give the constant.
    let (mut centre, mut ratio, mut previous_norm) = (0.0, -1.0, f64::INFINITY);
    for degree in 0..size {
        let (norm, moment) = recur(points, weights, (centre, ratio), &current, &mut previous);
        std::mem::swap(&mut previous, &mut current);
        (centre, ratio, previous_norm) = (moment / norm, norm / previous_norm, norm);
        jacobi[(degree, degree)] = centre;
        if degree > 0 {
            jacobi[(degree, degree - 1)] = ratio.sqrt();
        }
    }
    let (nodes, vectors) = eigen(jacobi.as_ref())?;
    let mut weights: Vec<f64> = vectors.row(0).iter().copied().collect();
    update(&mut weights, |root| root * root);
    Ok((nodes, weights))
}

/// Replaces `previous` by the next orthogonal polynomial p, and returns Σ w p² and Σ w p² x.
fn recur(
    points: &[f64],
    weights: &[f64],
    (centre, ratio): (f64, f64),
    current: &[f64],
    previous: &mut [f64],
) -> (f64, f64) {
    const LANES: usize = 8;
    vectorized(
        #[inline(always)]
        || {
            let (mut norms, mut moments) = ([0.0; LANES], [0.0; LANES]);
            let whole = points.len() / LANES * LANES;
            let mut step = |lane: usize, point: f64, weight: f64, current: f64, previous: &mut f64| {
                *previous = (point - centre) * current - ratio * *previous;
                let term = weight * *previous * *previous;
                norms[lane] += term;
                moments[lane] += term * point;
            };
            let [x, w, c] = [points, weights, current].map(|values| values.as_chunks::<LANES>().0);
            for (((&x, &w), &c), p) in x.iter().zip(w).zip(c).zip(previous.as_chunks_mut::<LANES>().0) {
                for lane in 0..LANES {
                    step(lane, x[lane], w[lane], c[lane], &mut p[lane]);
                }
            }
            for at in whole..points.len() {
                step(0, points[at], weights[at], current[at], &mut previous[at]);
            }
            (norms.iter().sum(), moments.iter().sum())
        },
    )
}
