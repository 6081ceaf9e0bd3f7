//! P-values: enumeration against brute force, sampling and tails against enumeration, and their level.

use crate::common::*;
use rankdep::{Chs, Control, Kernel, Measure, PType, Permutations, Rdc, TestOptions, TestResult, Variable, dep_test};

fn measures() -> [Measure; 3] {
    [Measure::Multiscale, Measure::Rdc(Rdc { k: 2, ..Rdc::default() }), Measure::Chs(Chs::for_tests())]
}

fn test(x: &[f64], y: &[f64], z: Option<&[u32]>, measure: &Measure, permutations: Permutations) -> TestResult {
    let options = TestOptions { measure: Some(measure.clone()), permutations, ..TestOptions::default() };
    dep_test(&x.into(), &y.into(), z.map(Variable::categorical).as_ref(), &options, &one_thread()).unwrap()
}

fn plain(count: usize, seed: u64) -> Permutations {
    Permutations { count, tail: false, p_min: None, seed }
}

/// Every order of `values` that keeps each within its stratum.
fn each_order(values: &mut [f64], strata: &[u32], from: usize, visit: &mut impl FnMut(&[f64])) {
    if from == values.len() {
        return visit(values);
    }
    for other in (from..values.len()).filter(|&other| strata[other] == strata[from]) {
        values.swap(from, other);
        each_order(values, strata, from + 1, visit);
        values.swap(from, other);
    }
}

#[test]
fn enumeration_matches_a_count_over_all_permutations() {
    let cases: [(&[f64], &[f64], &[u32]); 3] = [
        (&[1., 2., 3., 4., 5., 6.], &[2., 1., 4., 3., 6., 5.], &[0; 6]),
        (&[0., 0., 0., 1., 1., 2.], &[5., 5., 6., 7., 7., 7.], &[0; 6]),
        (&[0., 0., 1., 2., 3., 3., 4., 5., 1.], &[1., 2., 2., 4., 0., 1., 1., 3., 9.], &[0, 0, 0, 0, 1, 1, 1, 1, 2]),
    ];
    for (measure, (x, y, z)) in measures().iter().flat_map(|measure| cases.map(|case| (measure, case))) {
        let exact = test(x, y, Some(z), measure, Permutations::default());
        let (mut reaching, mut all) = (0.0, 0.0);
        each_order(&mut y.to_vec(), z, 0, &mut |order| {
            reaching += f64::from(test(x, order, Some(z), measure, plain(1, 0)).statistic >= exact.statistic - 1e-9);
            all += 1.0;
        });
        assert_eq!((exact.p_value.p, exact.p_value.kind), (reaching / all, PType::Exact), "{measure:?} {x:?}");
    }
}

#[test]
fn sampling_and_splitting_match_enumeration_within_their_errors() {
    let blocks = |sizes: &[usize]| -> Vec<f64> {
        sizes.iter().zip(0..).flat_map(|(&size, value)| vec![f64::from(value); size]).collect()
    };
    let (mut squares, mut count) = (0.0, 0.0);
    for (measure, swaps) in measures().iter().flat_map(|measure| [4, 9, 16, 24].map(|swaps| (measure, swaps))) {
        let (x, mut y) = (blocks(&[30, 20, 14]), blocks(&[34, 18, 12]));
        (0..swaps).for_each(|swap| y.swap(swap, 63 - 2 * swap));
        let exact = test(&x, &y, None, measure, plain(1_000_000, 0)).p_value;
        assert_eq!(exact.kind, PType::Exact);
        for seed in 0..3 {
            let estimate =
                test(&x, &y, None, measure, Permutations { count: 2_999, seed, ..Permutations::default() }).p_value;
            assert!(matches!(estimate.kind, PType::Sampled | PType::Tail));
            let deviation = (estimate.p / exact.p).log2() / estimate.error;
            assert!(deviation.abs() < 4.5, "{estimate:?} for {exact:?}");
            (squares, count) = (squares + deviation * deviation, count + 1.0);
        }
    }
    assert!(squares / count < 2.0, "the errors are understated: {}", squares / count);
}

#[test]
fn wide_bases_permuted_as_kernels_match_the_dense_null() {
    let mut data = Data::new(1);
    let x = data.uniform(60);
    let y = data.around(&x, 1.6);
    let [left, right] =
        [&x, &y].map(|values| operator(std::slice::from_ref(values), 1e-2, |distance| (-distance).exp()));
    let value = |order: &[usize]| {
        (0..3_600).map(|at| left[(at / 60, at % 60)] * right[(order[at / 60], order[at % 60])]).sum::<f64>()
    };
    let observed = value(&(0..60).collect::<Vec<_>>());
    let reaching = (0..20_000).filter(|_| value(&data.order(60)) >= observed).count() as f64;
    assert!((10.0..1_000.0).contains(&reaching), "the case should lie in the near tail: {reaching}");

    let measure = Measure::Chs(Chs { kernel: Kernel::Laplace, ..Chs::for_tests() });
    for permutations in [plain(20_000, 1), Permutations { count: 99, ..Permutations::default() }] {
        let result = test(&x, &y, None, &measure, permutations);
        assert_close(result.statistic, observed, 1e-6);
        let error = result.p_value.error.hypot(1.45 / reaching.sqrt());
        assert!((result.p_value.p * 20_000.0 / reaching).log2().abs() < 4.0 * error, "{:?}", result.p_value);
    }
}

#[test]
fn null_p_values_hold_their_level_with_and_without_ties() {
    const DRAWS: usize = 600;
    let mut data = Data::new(2);
    for (measure, kind) in measures().iter().flat_map(|measure| (0..4).map(move |kind| (measure, kind))) {
        let strata: Vec<u32> = (0..48).map(|row| row % (1 + kind as u32 % 3)).collect();
        let mut draw = |seed: usize| {
            let shifted =
                |values: Vec<f64>| -> Vec<f64> { values.iter().zip(&strata).map(|(v, &s)| v + f64::from(s)).collect() };
            let (x, y) = (shifted(data.of_kind(48, kind)), shifted(data.of_kind(48, 3 * (kind % 2))));
            test(&x, &y, Some(&strata), measure, plain(99, seed as u64)).p_value.p
        };
        let p_values: Vec<f64> = (0..DRAWS).map(&mut draw).collect();
        for level in [0.05, 0.2, 0.5] {
            let share = p_values.iter().filter(|&&p| p <= level).count() as f64 / DRAWS as f64;
            assert!(
                (share - level).abs() < 4.0 * (level * (1.0 - level) / DRAWS as f64).sqrt(),
                "{share} at {level}: {measure:?}, {kind}"
            );
        }
    }
}

#[test]
fn an_overwhelming_statistic_gets_the_floor_without_its_tail() {
    let mut data = Data::new(4);
    let x = data.uniform(30_000);
    let y = data.around(&x, 0.1);
    for measure in measures() {
        let result = test(&x, &y, None, &measure, Permutations::default());
        assert_eq!((result.p_value.p, result.p_value.kind, result.outcomes), (1e-300, PType::Floor, 0), "{measure:?}");
    }
}

#[test]
fn threads_and_row_order_change_no_bit_of_a_tail() {
    let mut data = Data::new(3);
    let x = data.of_kind(150, 3);
    let (y, order) = (data.around(&x, 0.5), data.order(150));
    let moved = |values: &[f64]| Variable::from(order.iter().map(|&row| values[row]).collect::<Vec<_>>());
    for measure in measures() {
        let alone = test(&x, &y, None, &measure, Permutations::default());
        assert_eq!(alone.p_value.kind, PType::Tail);
        let options = TestOptions { measure: Some(measure), ..TestOptions::default() };
        assert_eq!(dep_test(&moved(&x), &moved(&y), None, &options, &Control::with_threads(3)).unwrap(), alone);
    }
}
