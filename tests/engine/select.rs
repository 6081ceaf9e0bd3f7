//! `dep_select` against a plain greedy loop over the public coefficients.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{Chs, Column, Control, Error, Kernel, Measure, Rdc, Selected, Variable, chs, chs_cond, dep_select, rdc};

fn uniform(samples: usize, seed: u64) -> Vec<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..samples).map(|_| (generator.next_u64() >> 11) as f64 / 2_f64.powi(52) - 1.0).collect()
}

/// Four continuous columns, two tied ones and a factor, and a response to some of each.
fn study(samples: usize) -> (Vec<Column<'static>>, Variable<'static>) {
    let mut numbers: Vec<Vec<f64>> = (0..7).map(|seed| uniform(samples, seed)).collect();
    numbers[4..].iter_mut().flatten().for_each(|value| *value = (1.5 * *value).round());
    let signal = |row: usize| numbers[2][row].powi(2) + numbers[4][row] + numbers[5][row].abs() + 0.8 * numbers[6][row];
    let y: Vec<f64> = uniform(samples, 9).iter().enumerate().map(|(row, noise)| signal(row) + 0.1 * noise).collect();
    let codes = numbers.pop().unwrap().iter().map(|value| (value + 1.0) as u32).collect();
    let columns = numbers.into_iter().map(|values| Column::Numeric(values.into())).chain([Column::Categorical(codes)]);
    (columns.collect(), y.into())
}

fn select(columns: &[Column<'_>], y: &Variable<'_>, size: usize, measure: &Measure, threads: usize) -> Selected {
    dep_select(&columns.to_vec().into(), y, size, measure, &Control::with_threads(threads)).unwrap()
}

fn by_coefficients(columns: &[Column<'_>], chosen: &[usize], next: usize, y: &Variable<'_>, measure: &Measure) -> f64 {
    let take = |features: &[usize]| Variable::from(features.iter().map(|&j| columns[j].clone()).collect::<Vec<_>>());
    let control = Control::with_threads(1);
    match measure {
        Measure::Rdc(options) => rdc(&take(&[chosen, &[next]].concat()), y, options, &control),
        Measure::Chs(options) if chosen.is_empty() => chs(&take(&[next]), y, options, &control),
        Measure::Chs(options) => chs_cond(&take(&[next]), y, &take(chosen), options, &control),
        Measure::Multiscale => unreachable!(),
    }
    .unwrap()
}

#[test]
fn each_step_takes_the_best_coefficient() {
    let measures = [
        Measure::Rdc(Rdc::default()),
        Measure::Chs(Chs::default()),
        Measure::Chs(Chs::for_tests()),
        Measure::Chs(Chs { kernel: Kernel::Laplace, copula: false, sigma: Some(0.7), ..Chs::for_tests() }),
        Measure::Chs(Chs { max_rank: Some(500), ..Chs::for_tests() }),
    ];
    let (columns, y) = study(150);
    for measure in measures {
        let (selected, mut chosen) = (select(&columns, &y, 5, &measure, 1), Vec::new());
        assert_eq!(selected, select(&columns, &y, 5, &measure, 3));
        for step in selected.steps {
            let open = (0..columns.len()).filter(|feature| !chosen.contains(feature));
            let scored = open.map(|feature| (by_coefficients(&columns, &chosen, feature, &y, &measure), feature));
            let (best, feature) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            assert!(
                step.feature == feature && (step.statistic / best - 1.0).abs() < 1e-5,
                "{measure:?}: {step:?}, {best}"
            );
            chosen.push(feature);
        }
        assert_eq!(chosen.len(), 5);
    }
}

#[test]
fn copies_and_constants_are_never_chosen() {
    let (mut columns, y) = study(120);
    let (Column::Numeric(values), Column::Categorical(codes)) = (columns[2].clone(), columns[6].clone()) else {
        unreachable!()
    };
    columns.push(Column::Numeric(values.iter().map(|value| value.exp()).collect()));
    columns.push(Column::Numeric(values.iter().map(|value| -value).collect()));
    columns.push(Column::Categorical(codes.iter().map(|code| (code + 1) % 3).collect()));
    columns.push(Column::Numeric(vec![1.0; 120].into()));
    for measure in [Measure::Rdc(Rdc::default()), Measure::Chs(Chs::for_tests())] {
        let selected = select(&columns, &y, columns.len(), &measure, 1);
        let mut originals: Vec<usize> =
            selected.steps.iter().map(|step| [0, 1, 2, 3, 4, 5, 6, 2, 2, 6][step.feature]).collect();
        originals.sort_unstable();
        assert_eq!((originals, selected.constant), ((0..7).collect(), vec![10]));
    }
}

#[test]
fn bad_requests_are_refused() {
    let (columns, y) = study(50);
    let (candidates, control, measure) = (Variable::from(columns), Control::default(), Measure::Rdc(Rdc::default()));
    let attempt = |size: usize, measure: &Measure| dep_select(&candidates, &y, size, measure, &control).unwrap_err();
    assert!(matches!(attempt(8, &measure), Error::Invalid { argument: "size", .. }));
    assert!(matches!(attempt(2, &Measure::Multiscale), Error::Invalid { argument: "measure", .. }));
    control.cancel();
    assert_eq!(attempt(2, &measure), Error::Cancelled);
}
