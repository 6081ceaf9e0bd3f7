//! Seeded data, and the formulas on dense matrices.

use faer::Mat;
use faer::linalg::solvers::Solve;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{Column, Control, Variable};

pub type Columns = Vec<Vec<f64>>;

pub struct Data(Xoshiro256PlusPlus);

impl Data {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    pub fn uniform(&mut self, samples: usize) -> Vec<f64> {
        (0..samples).map(|_| self.0.random()).collect()
    }

    /// `signal` plus uniform noise.
    pub fn around(&mut self, signal: &[f64], noise: f64) -> Vec<f64> {
        signal.iter().map(|value| value + noise * self.0.random::<f64>()).collect()
    }

    /// Continuous, rounded, binary or mostly zero, by `kind`.
    pub fn of_kind(&mut self, samples: usize, kind: usize) -> Vec<f64> {
        let shape = |u: f64| [u, (5.0 * u).floor(), u.round(), (u - 0.7).max(0.0)][kind % 4];
        self.uniform(samples).into_iter().map(shape).collect()
    }

    pub fn order(&mut self, samples: usize) -> Vec<usize> {
        let keys = self.uniform(samples);
        let mut order: Vec<usize> = (0..samples).collect();
        order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
        order
    }
}

pub fn columns(values: &[Vec<f64>]) -> Vec<Column<'_>> {
    values.iter().map(|column| Column::Numeric(column.into())).collect()
}

pub fn variable(values: &[Vec<f64>]) -> Variable<'_> {
    columns(values).into()
}

pub fn one_thread() -> Control {
    Control::with_threads(1)
}

pub fn copula(values: &[f64]) -> Vec<f64> {
    let share = |keep: &dyn Fn(f64) -> bool| values.iter().filter(|&&other| keep(other)).count() as f64;
    values.iter().map(|&own| (share(&|v| v < own) + share(&|v| v <= own) + 1.0) / 2.0 / values.len() as f64).collect()
}

/// G(G + nεI)⁻¹ for the kernel `shape` of distance over its median.
pub fn operator(values: &[Vec<f64>], eps: f64, shape: fn(f64) -> f64) -> Mat<f64> {
    let (points, n): (Columns, usize) = (values.iter().map(|column| copula(column)).collect(), values[0].len());
    let distances = Mat::from_fn(n, n, |i, j| points.iter().map(|c| (c[i] - c[j]).powi(2)).sum::<f64>().sqrt());
    let mut sorted: Vec<f64> =
        (0..n).flat_map(|i| distances.col_as_slice(i)[..i].to_vec()).filter(|&d| d > 0.0).collect();
    sorted.sort_by(f64::total_cmp);
    let sigma = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
    let centring = Mat::from_fn(n, n, |i, j| f64::from(i == j) - 1.0 / n as f64);
    let centred = &centring * Mat::from_fn(n, n, |i, j| shape(distances[(i, j)] / sigma)) * &centring;
    Mat::from_fn(n, n, |i, j| centred[(i, j)] + f64::from(i == j) * n as f64 * eps).partial_piv_lu().solve(&centred)
}

pub fn gaussian(distance: f64) -> f64 {
    (-distance * distance / 2.0).exp()
}

pub fn trace(matrix: Mat<f64>) -> f64 {
    matrix.diagonal().column_vector().iter().sum()
}

#[track_caller]
pub fn assert_close(got: f64, expected: f64, tolerance: f64) {
    assert!((got - expected).abs() <= tolerance * expected.abs(), "{got} is not within {tolerance} of {expected}");
}
