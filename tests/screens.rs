//! Screens against single tests, and their shortcuts against the full table.

mod common;

use common::*;
use rankdep::{
    Adjust, Chs, Column, Control, JointFilter, JointPart, JointScreen, Measure, Pairs, Part, Permutations, Rdc, Screen,
    Selection, Side, TestOptions, Variable, Weights, chs, dep_test, rdc,
};

fn options(measure: Measure) -> TestOptions {
    TestOptions {
        measure,
        permutations: Permutations { count: 999, p_min: Some(1e-9), ..Permutations::default() },
        ..TestOptions::default()
    }
}

fn measures() -> [Measure; 3] {
    [Measure::Multiscale, Measure::Rdc(Rdc::default()), Measure::Chs(Chs::for_tests())]
}

fn screen_of(x: &Columns, y: &Columns, z: Option<&Variable<'_>>, measure: Measure) -> Screen {
    let mut screen = Screen::new(x[0].len(), z, options(measure)).unwrap();
    screen.add_columns(Side::X, &columns(x), &one_thread()).unwrap();
    screen.add_columns(Side::Y, &columns(y), &one_thread()).unwrap();
    screen
}

#[test]
fn each_row_is_the_single_test_on_the_samples_it_has() {
    let mut data = Data::new(1);
    let strata: Vec<u32> = (0..60).map(|row| row / 25).collect();
    let mut x: Columns = (0..12).map(|kind| data.of_kind(60, kind)).collect();
    let mut y = vec![data.around(&x[0], 2.0), data.of_kind(60, 3)];
    for (feature, column) in x.iter_mut().enumerate().skip(4) {
        (0..feature).for_each(|_| column[data.below(60)] = f64::NAN);
    }
    x[11][25..50].fill(f64::NAN);
    y[1][..3].fill(f64::NAN);
    for (measure, stratified) in measures().into_iter().flat_map(|measure| [(measure.clone(), false), (measure, true)])
    {
        let z = |rows: &[usize]| {
            stratified.then(|| Variable::categorical(rows.iter().map(|&row| strata[row]).collect::<Vec<_>>()))
        };
        let screen = screen_of(&x, &y, z(&(0..60).collect::<Vec<_>>()).as_ref(), measure.clone());
        let result = screen.run(&Pairs::All, &Selection::default(), &Control::default()).unwrap();
        assert_eq!(result.hits.len(), 24);
        for hit in result.hits {
            let (x, y) = (&x[hit.x as usize], &y[hit.y as usize]);
            let rows: Vec<usize> = (0..60).filter(|&row| !(x[row] + y[row]).is_nan()).collect();
            let kept = |values: &[f64]| Variable::from(rows.iter().map(|&row| values[row]).collect::<Vec<_>>());
            let single =
                dep_test(&kept(x), &kept(y), z(&rows).as_ref(), &options(measure.clone()), &one_thread()).unwrap();
            assert_eq!(hit.samples as usize, rows.len());
            // Strata may be numbered differently, and a kernel's factor then truncates elsewhere.
            assert_close(hit.statistic, single.statistic, if matches!(measure, Measure::Chs(_)) { 1e-6 } else { 1e-9 });
            let error = hit.p_value.error.hypot(single.p_value.error);
            assert!(
                (hit.p_value.p / single.p_value.p).log2().abs() <= 5.0 * error + 0.02,
                "{hit:?} {:?}",
                single.p_value
            );
        }
    }
}

/// Features with a few tie patterns, some related, a constant one, and one with missing values.
fn many_features(data: &mut Data, count: usize) -> Columns {
    let common = data.uniform(40);
    let feature = |index: usize| match index % 8 {
        0 => data.around(&common, 0.5 + index as f64 / 100.0),
        1 => data.order(40).iter().map(|&rank| (rank / 14) as f64).collect(),
        2 => data.order(40).iter().map(|&rank| rank.max(30) as f64).collect(),
        _ => data.uniform(40),
    };
    let mut features: Columns = (0..count).map(feature).collect();
    features[3].fill(1.0);
    features[8][..4].fill(f64::NAN);
    features
}

#[test]
fn dropping_rows_keeps_the_others_and_barely_raises_their_adjustment() {
    let mut data = Data::new(2);
    let (x, y) = (many_features(&mut data, 380), many_features(&mut data, 190));
    for (measure, y) in measures().into_iter().zip([&Vec::new(), &y, &Vec::new()]) {
        let screen = screen_of(&x, y, None, measure);
        for (adjust, max_p, top) in
            [(Adjust::Bh, 1.0, 900), (Adjust::Bh, 0.02, usize::MAX), (Adjust::Hochberg, 0.5, 40)]
        {
            let full =
                screen.run(&Pairs::All, &Selection { adjust, ..Selection::default() }, &Control::default()).unwrap();
            let selection = Selection { adjust, max_p, top };
            let some = screen.run(&Pairs::All, &selection, &Control::with_threads(3)).unwrap();
            let expected = full.hits.iter().filter(|hit| hit.p_value.p <= max_p).count().min(top);
            assert_eq!(
                (&some.hits[..], some.tests, some.untestable),
                (&full.hits[..expected], full.tests, full.untestable)
            );
            for (got, exact) in some.adjusted.iter().zip(&full.adjusted) {
                assert!((1.0 - 1e-12..1.01).contains(&(got / exact)), "{got} for {exact}");
            }
            let part = |index| screen.run_part(&Pairs::All, &selection, (index, 3), &one_thread()).unwrap();
            assert_eq!(Part::combine(vec![part(2), part(0), part(1)]).unwrap(), some);
        }
    }
}

#[test]
fn a_matrix_multiplied_in_blocks_holds_each_pairs_coefficient() {
    let mut data = Data::new(5);
    let (x, y) = (many_features(&mut data, 210), many_features(&mut data, 20));
    let weights: Vec<f64> = data.uniform(40).iter().map(|u| 4.0 * u - 2.0).collect();
    let options = Rdc { weights: Weights::Given { x: weights.clone(), y: weights }, ..Rdc::default() };
    for (y, by_rdc) in [(&Vec::new(), true), (&y, true), (&y, false)] {
        let measure = if by_rdc { Measure::Rdc(options.clone()) } else { Measure::Chs(Chs::default()) };
        let matrix = screen_of(&x, y, None, measure).coefficients(&Control::default()).unwrap();
        let y = if y.is_empty() { &x } else { y };
        for ((i, j), &value) in
            matrix.indexed_iter().filter(|((i, j), _)| ![3, 8].iter().any(|odd| [i, j].contains(&odd)))
        {
            let (x, y) = (x[i][..].into(), y[j][..].into());
            let single =
                if by_rdc { rdc(&x, &y, &options, &one_thread()) } else { chs(&x, &y, &Chs::default(), &one_thread()) };
            assert!((value - single.unwrap()).abs() < 1e-10, "{i} {j}");
        }
    }
}

#[test]
fn a_lost_or_repeated_part_is_an_error() {
    let screen = screen_of(&many_features(&mut Data::new(3), 9), &Vec::new(), None, Measure::Multiscale);
    let part = screen.run_part(&Pairs::All, &Selection::default(), (0, 2), &one_thread()).unwrap();
    assert!(Part::combine(vec![part.clone()]).is_err() && Part::combine(vec![part.clone(), part]).is_err());
}

#[test]
fn the_joint_screens_shortcuts_lose_no_row() {
    let mut data = Data::new(4);
    let mut side =
        |count: usize| -> Columns { (0..count).map(|index| data.of_kind(80, usize::from(index % 50 == 49))).collect() };
    let (x, mut w) = (side(260), side(260));
    w[5] = data.around(&x[5], 0.2);
    w[6][0] = f64::NAN;
    let signal: Vec<f64> = x[1].iter().zip(&w[2]).map(|(x, w)| (x - 0.5) * (w - 0.5)).collect();
    let permutations = Permutations { count: 1_999, ..Permutations::default() };
    let mut screen =
        JointScreen::new(Column::Numeric(data.around(&signal, 0.1).into()), None, Rdc::default(), permutations)
            .unwrap();
    for (side, features) in [(Side::X, &x), (Side::Y, &w)] {
        columns(features).iter().for_each(|feature| screen.add(side, feature).unwrap());
    }
    let run = |selection: &Selection, filter: &JointFilter| {
        screen.run(&Pairs::All, selection, filter, &Control::default()).unwrap()
    };
    let full = run(&Selection::default(), &JointFilter::default());
    assert_eq!((full.hits[0].x, full.hits[0].w, full.tests), (1, 2, 260 * 260));

    for (max_p, top, max_r2) in [(1e-3, usize::MAX, 1.0), (1.0, 30, 0.02)] {
        let (selection, filter) =
            (Selection { max_p, top, ..Selection::default() }, JointFilter { max_r2, min_rdc: 0.0 });
        let some = run(&selection, &filter);
        let wanted = full
            .hits
            .iter()
            .zip(&full.adjusted)
            .filter(|(hit, _)| hit.p_value.p <= max_p && hit.r_squared <= max_r2)
            .take(top);
        assert_eq!(some.hits.len(), wanted.clone().count());
        for ((got, adjusted), (hit, exact)) in some.hits.iter().zip(&some.adjusted).zip(wanted) {
            assert!((got.x, got.w, got.p_value) == (hit.x, hit.w, hit.p_value) && *adjusted >= exact * (1.0 - 1e-12));
        }
        let part = |index| screen.run_part(&Pairs::All, &selection, &filter, (index, 2), &one_thread()).unwrap();
        assert_eq!(JointPart::combine(vec![part(0), part(1)]).unwrap(), some);
    }
}
