//! `rdc_fit` against `rdc`, and against canonical correlations worked out densely.

use faer::{Mat, Side};
use ndarray::{Array2, Axis, s};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{Activation, Control, Error, Fit, FitOptions, Rdc, Untestable, Variable, Weights, rdc, rdc_fit};

fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || (generator.next_u64() >> 11) as f64 / 2_f64.powi(52) - 1.0)
}

/// x, with ties, and a noisy square of it.
fn related(rows: usize, columns: usize) -> (Array2<f64>, Array2<f64>) {
    let x = uniform(rows, columns, 1).mapv(|value| (40.0 * value).round() / 40.0);
    let y = &x * &x + 0.3 * uniform(rows, columns, 2);
    (x, y)
}

fn fit(x: &Array2<f64>, y: &Array2<f64>, options: &FitOptions, threads: usize) -> Fit {
    rdc_fit(&x.view().into(), &y.view().into(), options, &Control::with_threads(threads)).unwrap()
}

fn scores(fit: &Fit, x: &Array2<f64>, y: &Array2<f64>) -> [Array2<f64>; 2] {
    [(&fit.x, x), (&fit.y, y)].map(|(side, data)| side.scores(&data.view().into(), &Control::with_threads(1)).unwrap())
}

fn covariance(a: &Array2<f64>, b: &Array2<f64>) -> Array2<f64> {
    let centred = |matrix: &Array2<f64>| matrix - matrix.mean_axis(Axis(0)).unwrap();
    centred(a).t().dot(&centred(b)) / (a.nrows() - 1) as f64
}

fn assert_close(a: &Array2<f64>, b: &Array2<f64>, tolerance: f64) {
    assert!(a.dim() == b.dim() && (a - b).iter().all(|gap| gap.abs() < tolerance), "{a} is not {b}");
}

#[test]
fn the_scores_are_canonical_and_the_first_correlation_is_rdc() {
    // Collinear features; few samples; well-spread features, streamed; as large, but too collinear for that.
    let cases = [(600, 1, 20, 1.0 / 6.0), (90, 2, 20, 1.0 / 6.0), (9000, 12, 340, 20.0), (9000, 1, 340, 1.0)];
    for (rows, columns, k, s) in cases {
        let (x, y) = related(rows, columns);
        let options = FitOptions { rdc: Rdc { k, s, ..Rdc::default() }, components: 3, ridge: 0.0 };
        let model = fit(&x, &y, &options, 1);
        let coefficient = rdc(&x.view().into(), &y.view().into(), &options.rdc, &Control::with_threads(1)).unwrap();
        assert!((model.correlations[0] - coefficient).abs() < 1e-10, "{rows} by {columns}");

        let [x_scores, y_scores] = scores(&model, &x, &y);
        let diagonal = Array2::from_diag(&ndarray::arr1(&model.correlations));
        assert_close(&covariance(&x_scores, &y_scores), &diagonal, 1e-6);
        for own in [x_scores, y_scores] {
            assert_close(&covariance(&own, &own), &Array2::eye(3), 1e-6);
            assert!(own.mean_axis(Axis(0)).unwrap().iter().all(|mean| mean.abs() < 1e-5));
        }
    }
}

#[test]
fn large_fits_stay_accurate_as_the_features_grow_collinear() {
    let (x, y) = related(9000, 6);
    for s in [5.0, 4.0, 3.0] {
        let options = FitOptions { rdc: Rdc { k: 340, s, ..Rdc::default() }, ..FitOptions::default() };
        let coefficient = rdc(&x.view().into(), &y.view().into(), &options.rdc, &Control::with_threads(1)).unwrap();
        assert!((fit(&x, &y, &options, 1).correlations[0] - coefficient).abs() < 1e-7, "s = {s}");
    }
}

fn dense_features(data: &Array2<f64>, weights: &[f64], s: f64) -> Array2<f64> {
    let (rows, columns) = data.dim();
    let copula = |(row, column): (usize, usize)| {
        if column == columns {
            return 1.0;
        }
        let own = data[(row, column)];
        let count = |keep: fn(&f64, &f64) -> bool| data.column(column).iter().filter(|value| keep(value, &own)).count();
        (count(f64::lt) + count(f64::le) + 1) as f64 / (2 * rows) as f64
    };
    let weights = Array2::from_shape_vec((weights.len() / (columns + 1), columns + 1), weights.to_vec()).unwrap();
    Array2::from_shape_fn((rows, columns + 1), copula)
        .dot(&weights.t())
        .mapv(|sum| (s * sum / (columns + 1) as f64).sin())
}

#[test]
fn a_ridge_matches_the_dense_solution_even_with_more_features_than_samples() {
    for (rows, k) in [(2500, 30), (50, 80)] {
        let ((x, y), ridge, s) = (related(rows, 3), 1e-2, 8.0);
        let [x_weights, y_weights] = [3, 4].map(|seed| uniform(4 * k, 1, seed).into_iter().collect::<Vec<_>>());
        let features = [dense_features(&x, &x_weights, s), dense_features(&y, &y_weights, s)];
        let to_mat = |matrix: Array2<f64>| Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)]);
        let inverse_roots = features.each_ref().map(|own| {
            let own = covariance(own, own);
            let solved = to_mat(&own + Array2::<f64>::eye(k) * ridge * own.diag().mean().unwrap());
            let solved = solved.self_adjoint_eigen(Side::Lower).unwrap();
            Mat::from_fn(k, k, |i, j| solved.U()[(i, j)] / solved.S()[j].sqrt())
        });
        let whitened =
            inverse_roots[0].transpose() * to_mat(covariance(&features[0], &features[1])) * &inverse_roots[1];
        let svd = whitened.svd().unwrap();
        let directions = [&inverse_roots[0] * svd.U(), &inverse_roots[1] * svd.V()];
        let expected = [0, 1].map(|side| {
            let raw = features[side].dot(&Array2::from_shape_fn((k, 2), |index| directions[side][index]));
            (&raw - raw.mean_axis(Axis(0)).unwrap()) / raw.std_axis(Axis(0), 1.0)
        });

        let rdc = Rdc { k, s, f: Activation::Sin, weights: Weights::Given { x: x_weights, y: y_weights } };
        let model = fit(&x, &y, &FitOptions { rdc, components: 2, ridge }, 1);
        let found = scores(&model, &x, &y);
        let signs = covariance(&found[0], &expected[0]).diag().mapv(f64::signum);
        (0..2).for_each(|side| assert_close(&(&found[side] * &signs), &expected[side], 1e-8));
        let correlations = covariance(&expected[0], &expected[1]);
        (0..2).for_each(|pair| assert!((model.correlations[pair] - correlations[(pair, pair)]).abs() < 1e-10));
    }
}

#[test]
fn threads_change_nothing() {
    let (x, y) = related(5000, 4);
    for ridge in [0.0, 1e-3] {
        let options = FitOptions { rdc: Rdc { k: 120, s: 10.0, ..Rdc::default() }, components: 4, ridge };
        let [one, three] = [1, 3].map(|threads| fit(&x, &y, &options, threads));
        assert_eq!((one.correlations, one.x.coefficients), (three.correlations, three.x.coefficients));
    }
}

#[test]
fn new_values_are_placed_by_their_order_alone() {
    let (x, y) = related(300, 1);
    let (model, control) = (fit(&x, &y, &FitOptions::default(), 1), Control::default());
    let new = vec![-1.0, f64::NEG_INFINITY, 1.0, 7.0, 0.301, 0.324, 0.3, 0.325, f64::NAN];
    let found = model.x.scores(&new.into(), &control).unwrap().column(0).to_vec();
    assert_eq!((found[0], found[2], found[4]), (found[1], found[3], found[5]));
    assert!((found[6] - found[4]) * (found[4] - found[7]) > 0.0 && found[8].is_nan());
    let too_wide = model.x.scores(&uniform(5, 2, 1).view().into(), &control);
    assert!(matches!(too_wide, Err(Error::Invalid { argument: "data", .. })));
}

#[test]
fn data_that_define_no_model_are_refused() {
    let (x, y) = related(100, 3);
    let attempt = |x: Variable<'_>, rows: usize, ridge: f64, control: &Control| {
        rdc_fit(&x, &y.slice(s![..rows, ..]).into(), &FitOptions { ridge, ..FitOptions::default() }, control).err()
    };
    let control = Control::default();
    assert_eq!(attempt(x.slice(s![..20, ..]).into(), 20, 0.0, &control), Some(Untestable::TooFewSamples.into()));
    for ridge in [0.0, 0.1] {
        assert_eq!(attempt(vec![2.0; 100].into(), 100, ridge, &control), Some(Untestable::ConstantX.into()));
    }
    assert!(matches!(attempt(x.view().into(), 100, -1.0, &control), Some(Error::Invalid { argument: "ridge", .. })));
    control.cancel();
    assert_eq!(attempt(x.view().into(), 100, 0.1, &control), Some(Error::Cancelled));
}
