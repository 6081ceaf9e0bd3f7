//! The coefficients against dense formulas, and their invariances.

use crate::common::*;
use faer::Mat;
use rankdep::{Chs, Control, Error, Kernel, Rdc, Untestable, Variable, Weights, chs, chs_cond, rdc};

#[test]
fn chs_matches_the_dense_formulas() {
    let mut data = Data::new(1);
    for case in 0..24 {
        let samples = 30 + data.below(250);
        let x: Columns = (0..1 + case % 4).map(|column| data.of_kind(samples, case / 4 + column)).collect();
        let (y, z) = (vec![data.around(&x[0], 2.0)], vec![data.of_kind(samples, case / 3)]);
        let (kernel, shape): (_, fn(f64) -> f64) =
            if case % 3 == 0 { (Kernel::Laplace, |d| (-d).exp()) } else { (Kernel::Gaussian, gaussian) };
        let options = Chs { eps: [1e-6, 1e-2][case % 5 % 2], kernel, ..Chs::default() };
        let dense = |values: &[Vec<f64>]| operator(values, options.eps, shape);

        let got = chs(&variable(&x), &variable(&y), &options, &Control::default()).unwrap();
        assert_close(got, trace(dense(&x) * dense(&y)), 1e-6);
        let rest = Mat::<f64>::identity(samples, samples) - dense(&z);
        let got = chs_cond(&variable(&x), &variable(&y), &variable(&z), &options, &Control::default()).unwrap();
        assert_close(got, trace(dense(&y) * &rest * dense(&[x, z].concat()) * &rest), 1e-6);
    }
}

#[test]
fn rdc_of_two_binary_variables_is_their_correlation() {
    let (x, y) = (vec![0., 0., 0., 0., 0., 0., 0., 1.], vec![0., 0., 0., 0., 1., 1., 1., 1.]);
    assert_close(rdc(&x.into(), &y.into(), &Rdc::default(), &one_thread()).unwrap(), 7.0_f64.powf(-0.5), 1e-14);
}

#[test]
fn row_order_increasing_transforms_and_threads_change_no_bit() {
    let mut data = Data::new(2);
    for case in 0..16 {
        let samples = [40, 700, 2_500, 12_000][case % 4];
        let x: Columns = (0..1 + case / 8).map(|column| data.of_kind(samples, case / 4 + column)).collect();
        let y = vec![data.around(&x[0], 3.0)];
        let order = data.order(samples);
        let changed = |values: &Columns| -> Columns {
            values.iter().map(|column| order.iter().map(|&row| (3.0 * column[row]).exp()).collect()).collect()
        };
        let measure = |x: &Columns, y: &Columns, threads: usize| {
            let (x, y, control) = (variable(x), variable(y), Control::with_threads(threads));
            let weights = Weights::Seed(case as u64);
            (
                rdc(&x, &y, &Rdc { weights, ..Rdc::default() }, &control).unwrap(),
                chs(&x, &y, &Chs::default(), &control).unwrap(),
            )
        };
        assert_eq!(measure(&x, &y, 1), measure(&changed(&x), &changed(&y), 3), "case {case}");
    }
}

#[test]
fn bad_input_is_an_error_that_names_the_cause() {
    let run = |x: Vec<f64>, y: Vec<f64>| rdc(&x.into(), &y.into(), &Rdc::default(), &one_thread()).unwrap_err();
    assert_eq!(run(vec![1., 2., 3.], vec![1., 2.]).to_string(), "`y` has 2 samples, but `x` has 3.");
    assert_eq!(run(vec![1., f64::NAN], vec![1., 2.]).to_string(), "`x` has missing values.");
    assert_eq!(run(vec![1., 2., 3.], vec![0., -0., 0.]), Untestable::ConstantY.into());
    assert_eq!(run(vec![1., 2., 3.], vec![3., 1., 2.]), Untestable::TooFewSamples.into());
}

#[test]
fn a_kernel_too_large_is_refused_and_max_rank_is_a_way_out() {
    let x = Variable::from(Data::new(3).uniform(40_000));
    let options = Chs { kernel: Kernel::Laplace, ..Chs::default() };
    assert!(
        matches!(chs(&x, &x, &options, &one_thread()), Err(Error::TooLarge { advice, .. }) if advice.contains("max_rank"))
    );
    // Each direction kept adds almost 1, but the one that centring nearly removes.
    let value = chs(&x, &x, &Chs { max_rank: Some(20), ..options }, &one_thread()).unwrap();
    assert!((18.9..20.0).contains(&value), "{value}");
}

#[test]
fn a_cancelled_control_stops_the_call() {
    let (x, control) = (Variable::from(Data::new(4).uniform(100)), one_thread());
    control.cancel();
    assert_eq!(chs(&x, &x, &Chs::default(), &control), Err(Error::Cancelled));
}
