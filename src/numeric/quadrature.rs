//! Gauss quadrature for a discrete distribution (Golub and Welsch 1969).

use super::matrix::eigen;
use super::vector::{add_scaled, update, update_with, weighted_dot};
use crate::error::Result;
use faer::Mat;

/// `size` nodes and weights that sum every polynomial of degree under `2 · size` as the given
/// points and weights do, up to one constant factor. There must be more than `size` points.
pub(crate) fn gauss_rule(points: &[f64], weights: &[f64], size: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let mut jacobi = Mat::<f64>::zeros(size, size);
    let mut previous = vec![0.0; points.len()];
    let mut current = vec![1.0; points.len()];
    let mut moved = vec![0.0; points.len()];
    let mut previous_norm = f64::INFINITY;
    for degree in 0..size {
        moved.copy_from_slice(&current);
        update_with(&mut moved, points, |value, point| value * point);
        let norm = weighted_dot(weights, &current, &current);
        let centre = weighted_dot(weights, &current, &moved) / norm;
        let ratio = norm / previous_norm;
        jacobi[(degree, degree)] = centre;
        if degree > 0 {
            jacobi[(degree, degree - 1)] = ratio.sqrt();
        }
        update_with(&mut previous, &moved, |previous, moved| moved - ratio * previous);
        add_scaled(&mut previous, -centre, &current);
        std::mem::swap(&mut previous, &mut current);
        previous_norm = norm;
    }
    let (nodes, vectors) = eigen(jacobi.as_ref())?;
    let mut weights: Vec<f64> = vectors.row(0).iter().copied().collect();
    update(&mut weights, |root| root * root);
    Ok((nodes, weights))
}
