//! Interpolatory quadrature for a discrete distribution on [0, 1], at Chebyshev's nodes (Fejér's rule).

use super::elementary::cos;
use super::vector::{Quad, update, vectorized};
use std::f64::consts::PI;

const NODES: usize = 16;

/// Nodes and weights that sum every polynomial of degree under 16 as the given points and weights
/// do. `None` if a weight would not be positive, as happens when the points leave wide gaps.
pub(crate) fn quadrature_rule(points: &[f64], weights: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
    let moments = chebyshev_moments(points, weights);
    let mut nodes: Vec<f64> = (0..NODES).map(|node| PI * (node as f64 + 0.5) / NODES as f64).collect();
    update(&mut nodes, cos);
    // Clenshaw's recurrence for m₀ + 2 Σ mⱼ Tⱼ(node).
    let weight = |&node: &f64| {
        let step = |(last, before): (f64, f64), moment: &f64| (2.0 * (moment + node * last) - before, last);
        let (last, before) = moments[1..].iter().rev().fold((0.0, 0.0), step);
        (moments[0] + node * last - before) / NODES as f64
    };
    let rule: Vec<f64> = nodes.iter().map(weight).collect();
    update(&mut nodes, |node| 0.5 * (node + 1.0));
    rule.iter().all(|&weight| weight > 0.0).then_some((nodes, rule))
}

/// Σ w Tⱼ(2x − 1), for each degree j.
fn chebyshev_moments(points: &[f64], weights: &[f64]) -> [f64; NODES] {
    let padded = |rest: &[f64]| std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0));
    let ((points, last_points), (weights, last_weights)) = (points.as_chunks::<4>(), weights.as_chunks::<4>());
    let mut sums = [Quad::ZERO; NODES];
    for (points, weights) in [(points, weights), (&[padded(last_points)], &[padded(last_weights)])] {
        vectorized(
            #[inline(always)]
            || {
                for (&points, &weights) in points.iter().zip(weights) {
                    let twice = Quad([-2.0; 4]).plus_scaled(4.0, Quad(points));
                    // From w T₋₁ = w T₁ and w T₀.
                    let mut before = Quad::ZERO.plus_product(Quad::ZERO.plus_scaled(0.5, twice), Quad(weights));
                    let mut term = Quad(weights);
                    for sum in &mut sums {
                        *sum = sum.plus(term);
                        (before, term) = (term, Quad([-0.0; 4]).minus(before).plus_product(twice, term));
                    }
                }
            },
        );
    }
    sums.map(Quad::sum)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_sums_powers_as_the_points_do() {
        let points: Vec<f64> = (1..=301).map(|rank| f64::from(rank) / 301.0).collect();
        let weights: Vec<f64> = (0..301).map(|rank| f64::from(1 + rank % 3)).collect();
        let (nodes, rule) = super::quadrature_rule(&points, &weights).unwrap();
        let sum = |at: &[f64], by: &[f64], power| at.iter().zip(by).map(|(x, w)| w * f64::powi(*x, power)).sum::<f64>();
        for power in 0..16 {
            assert!((sum(&nodes, &rule, power) / sum(&points, &weights, power) - 1.0).abs() < 1e-12);
        }
        assert!(super::quadrature_rule(&points[200..], &weights[200..]).is_none());
    }
}
