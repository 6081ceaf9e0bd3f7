//! Size factors by median ratios (Anders and Huber 2010), in the features that are least likely to differ.

use crate::control::Control;
use crate::error::Result;
use crate::numeric::summary::{centred, median};
use crate::numeric::vector::{add_scaled, dot, update};

/// Each sample's median of the features' centred `logs`.
///
/// If more features rise than fall in a group, they move its medians, and in a large study all others then seem to
/// fall. So those that follow the main pattern among the samples are left out, and then those that vary most.
pub(super) fn steady_medians(logs: Vec<Vec<f64>>, control: &Control) -> Result<Vec<f64>> {
    let (samples, logs) = (logs[0].len(), Vec::from_iter(logs.into_iter().map(centred)));
    let medians = |features: &[usize]| {
        control.map_in_runs(0..samples, 16, |row| Ok(median(features.iter().map(|&own| logs[own][row]).collect())))
    };
    let mut features = Vec::from_iter(0..logs.len());
    let rough = medians(&features)?;
    let less_rough = |own: &Vec<f64>| {
        Vec::from_iter(
            own.iter().zip(&rough).map(|(own, usual)| own - usual).map(|own| if own.is_nan() { 0.0 } else { own }),
        )
    };
    let residuals = Vec::from_iter(logs.iter().map(less_rough));
    let squares = Vec::from_iter(residuals.iter().map(|own| dot(own, own)));
    let loadings = loadings(&residuals, &squares);
    let usual = median(loadings.clone());
    features.sort_by(|&a, &b| (loadings[a] - usual).abs().total_cmp(&(loadings[b] - usual).abs()));
    features.truncate((2 * features.len()).div_ceil(3));
    features.sort_by(|&a, &b| squares[a].total_cmp(&squares[b]));
    medians(&features[..(2 * features.len()).div_ceil(3)])
}

/// The features' products with the first principal component of their standardised values, by the power method.
fn loadings(features: &[Vec<f64>], squares: &[f64]) -> Vec<f64> {
    const ROUNDS: usize = 8;
    let mut loadings = Vec::from_iter(squares.iter().map(|squares| squares.sqrt()));
    for _ in 0..ROUNDS {
        let mut component = vec![0.0; features[0].len()];
        for ((feature, loading), squares) in features.iter().zip(&loadings).zip(squares).filter(|own| *own.1 > 0.0) {
            add_scaled(&mut component, loading / squares, feature);
        }
        let unit = dot(&component, &component).sqrt().max(f64::MIN_POSITIVE).recip();
        update(&mut component, |value| value * unit);
        loadings = features.iter().map(|feature| dot(feature, &component)).collect();
    }
    loadings
}
