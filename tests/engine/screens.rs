//! Screens against single tests, and their shortcuts against the full table.

use crate::common::*;
use rankdep::{
    Adjust, Block, Chs, Column, Control, Error, Measure, Pairs, Part, Permutations, Rdc, Screen, ScreenResult,
    Selection, Side, Source, TestOptions, Variable, Weights, chs, dep_test, rdc,
};
use std::sync::Mutex;

fn options(measure: Measure) -> TestOptions {
    TestOptions {
        measure: Some(measure),
        permutations: Permutations { count: 999, p_min: Some(1e-9), ..Permutations::default() },
        ..TestOptions::default()
    }
}

fn measures() -> [Measure; 3] {
    [Measure::Multiscale, Measure::Rdc(Rdc::default()), Measure::Chs(Chs::for_tests())]
}

/// Features that note which of them are read.
struct Watched {
    columns: Vec<Column<'static>>,
    read: Mutex<Vec<u32>>,
}

impl Source for Watched {
    fn shape(&self) -> (usize, usize) {
        self.columns.shape()
    }

    fn read(&self, features: &[u32]) -> rankdep::Result<Block<'_>> {
        self.read.lock().unwrap().extend(features);
        self.columns.read(features)
    }
}

fn source(features: &Columns) -> &'static Watched {
    let columns = columns(features).into_iter().map(Column::into_owned).collect();
    Box::leak(Box::new(Watched { columns, read: Mutex::default() }))
}

fn screen_of(x: &Columns, y: &Columns, z: Option<&Variable<'_>>, measure: Measure) -> Screen<'static> {
    Screen::new(source(x), (!y.is_empty()).then(|| source(y) as &dyn Source), z, options(measure)).unwrap()
}

fn parts(screen: &Screen<'_>, pairs: &Pairs, selection: &Selection, count: usize) -> Vec<Part> {
    let shares = screen.plan(pairs, selection, &one_thread()).unwrap().0.split(count);
    shares.iter().rev().map(|plan| screen.run_plan(plan, &one_thread()).unwrap()).collect()
}

fn run(screen: &Screen<'_>, selection: &Selection) -> ScreenResult {
    screen.run(&Pairs::All, selection, &Control::default()).unwrap()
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

#[track_caller]
fn assert_barely_raised(some: &ScreenResult, full: &ScreenResult) {
    for (got, exact) in some.adjusted.iter().zip(&full.adjusted) {
        assert!((1.0 - 1e-12..1.01).contains(&(got / exact)), "{got} for {exact}");
    }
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
            let selection = Selection { adjust, max_p, top, ..Selection::default() };
            let some = screen.run(&Pairs::All, &selection, &Control::with_threads(3)).unwrap();
            let expected = full.hits.iter().filter(|hit| hit.p_value.p <= max_p).count().min(top);
            assert_eq!((some.hits.len(), some.tests, some.untestable), (expected, full.tests, full.untestable));
            some.hits.iter().zip(&full.hits).for_each(|(got, hit)| assert_eq!(got, hit));
            assert_barely_raised(&some, &full);
            assert_eq!(Part::combine(parts(&screen, &Pairs::All, &selection, 3)).unwrap(), some);
        }
    }
}

/// With so few rows wanted from so strong a module, the pairs are previewed and then sifted in bytes.
#[test]
fn the_strongest_few_are_those_of_the_full_table() {
    let mut data = Data::new(9);
    let common = data.uniform(150);
    let folded = Vec::from_iter(common.iter().map(|value| (value - 0.5).abs()));
    let feature = |index: usize| match index % 23 {
        0 => data.around(&common, 0.8),
        1 => data.around(&folded, 0.3),
        _ => data.uniform(150),
    };
    let x: Columns = (0..760).map(feature).collect();
    let covariate = Variable::from(data.uniform(150));
    for (measure, z) in
        [(Measure::Multiscale, None), (Measure::Rdc(Rdc::default()), None), (Measure::Multiscale, Some(&covariate))]
    {
        let options = TestOptions { measure: Some(measure), ..TestOptions::default() };
        let screen = Screen::new(source(&x), None, z, options).unwrap();
        let (full, selection) = (run(&screen, &Selection::default()), Selection { top: 1_200, ..Selection::default() });
        let some = run(&screen, &selection);
        assert_eq!((&some.hits[..], some.tests), (&full.hits[..1_200], full.tests));
        assert_barely_raised(&some, &full);
        assert_eq!(Part::combine(parts(&screen, &Pairs::All, &selection, 3)).unwrap(), some);
    }
}

/// Rare values that avoid each other have a lighter tail than the Gaussian limit, so their plain scores understate them.
#[test]
fn a_cutoff_loses_no_pair_that_gains_on_its_plain_score() {
    let mut data = Data::new(10);
    let rising = data.uniform(1_201);
    let sides = [rising.clone(), rising.iter().map(|value| 1.0 - value).collect()];
    let feature = |index: usize| {
        let (values, cut) =
            (data.around(&sides[index % 2], if index < 40 { 0.9 } else { 1e3 }), 0.6 + index as f64 % 17.0 / 60.0);
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        let [low, high] = [cut, cut + 0.1].map(|share| sorted[(share * 1_200.0) as usize + index % 7]);
        values.iter().map(|&value| f64::from(value > low) + f64::from(value > high)).collect()
    };
    let x: Columns = (0..370).map(feature).collect();
    let screen = Screen::new(source(&x), None, None, TestOptions::default()).unwrap();
    let full = run(&screen, &Selection::default());
    for top in [100, 300, 600] {
        let by_top = Selection { top, adjust: Adjust::Holm, ..Selection::default() };
        let by_p = Selection { max_p: full.hits[top - 1].p_value.p, top: usize::MAX, ..by_top };
        for selection in [by_top, by_p] {
            assert!(run(&screen, &selection).hits[..top] == full.hits[..top], "{selection:?}");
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
fn tiles_of_more_samples_than_one_run_lose_no_row() {
    let mut data = Data::new(6);
    let common = data.uniform(300);
    let x: Columns = (0..370).map(|index| data.around(&common, 2.0 + f64::from(index) / 20.0)).collect();
    let screen = screen_of(&x, &Vec::new(), None, Measure::Rdc(Rdc::default()));
    let (full, some) =
        (run(&screen, &Selection::default()), run(&screen, &Selection { top: 500, ..Selection::default() }));
    assert_eq!(some.hits, full.hits[..500]);
}

#[test]
fn a_lost_repeated_or_foreign_part_is_an_error() {
    let parts_of = |seed: u64| {
        let screen = screen_of(&many_features(&mut Data::new(seed), 9), &Vec::new(), None, Measure::Multiscale);
        parts(&screen, &Pairs::All, &Selection::default(), 2)
    };
    let (own, other) = (parts_of(3), parts_of(4));
    assert!(Part::combine(own.clone()).is_ok());
    for parts in [vec![&own[0]], vec![&own[0], &own[1], &own[1]], vec![&own[0], &other[1]]] {
        assert!(matches!(Part::combine(parts.into_iter().cloned()), Err(Error::Invalid { argument: "parts", .. })));
    }
}

#[test]
fn each_share_reads_only_its_own_features_and_they_add_up_to_the_whole() {
    let mut data = Data::new(7);
    let (x, y) = (source(&many_features(&mut data, 3_000)), source(&vec![data.uniform(40), data.of_kind(40, 2)]));
    let screen = Screen::new(x, Some(y), None, options(Measure::Multiscale)).unwrap();
    let listed = Pairs::Listed((0..3_000).rev().map(|x| (x, u32::from(x < 1_000))).collect());
    for (pairs, adjust) in [(Pairs::All, Adjust::Bh), (Pairs::All, Adjust::MaxT), (listed, Adjust::MaxT)] {
        let selection = Selection { adjust, ..Selection::default() };
        let share = |plan: rankdep::Plan| {
            x.read.lock().unwrap().clear();
            let (part, own) = (screen.run_plan(&plan, &one_thread()).unwrap(), plan.features(Side::X));
            assert!(
                own.len() < 1_050 && x.read.lock().unwrap().iter().all(|feature| own.binary_search(feature).is_ok())
            );
            part
        };
        let parts: Vec<Part> =
            screen.plan(&pairs, &selection, &one_thread()).unwrap().0.split(4).into_iter().map(share).collect();
        assert_eq!(Part::combine(parts).unwrap(), screen.run(&pairs, &selection, &Control::default()).unwrap());
    }
}

#[test]
fn a_checkpoint_gives_the_same_result_from_whatever_it_holds() {
    let (x, folder) = (many_features(&mut Data::new(8), 380), tempfile::tempdir().unwrap());
    let selection = Selection { top: 300, ..Selection::default() };
    let screen = screen_of(&x, &Vec::new(), None, Measure::Rdc(Rdc::default()));
    let (whole, screen) = (run(&screen, &selection), screen.with_checkpoint(folder.path()));
    let left = || screen.plan(&Pairs::All, &selection, &one_thread()).unwrap().0;
    screen.run_plan(&left().split(3)[1], &one_thread()).unwrap();
    assert!((0.6..0.7).contains(&(left().pairs() as f64 / (380.0 * 379.0 / 2.0))));
    assert_eq!(run(&screen, &selection), whole);
    assert_eq!(left().pairs(), 0);

    let (mut data, files) = (Data::new(9), Vec::from_iter(std::fs::read_dir(folder.path()).unwrap().flatten()));
    for (file, kind) in files.iter().zip(0..24) {
        let mut bytes = std::fs::read(file.path()).unwrap();
        let place = data.below(if kind < 8 { 20 } else { bytes.len() });
        if kind % 2 == 0 {
            bytes.truncate(place)
        } else {
            bytes[place.max(12)] ^= 1
        }
        std::fs::write(file.path(), bytes).unwrap();
    }
    assert!(left().pairs() > 0);
    assert_eq!(run(&screen, &selection), whole);

    let refusal = |screen: Screen<'_>, selection: &Selection| {
        screen.with_checkpoint(folder.path()).run(&Pairs::All, selection, &one_thread()).unwrap_err().to_string()
    };
    let (mut changed, rdc) = (x.clone(), |rdc: Rdc| screen_of(&x, &Vec::new(), None, Measure::Rdc(rdc)));
    changed[379][7] += 1e-9;
    assert!(
        refusal(screen_of(&changed, &Vec::new(), None, Measure::Rdc(Rdc::default())), &selection)
            .contains("other data")
    );
    assert!(refusal(rdc(Rdc { k: 19, ..Rdc::default() }), &selection).contains("other options"));
    assert!(refusal(rdc(Rdc::default()), &Selection { top: 301, ..selection }).contains("other options"));
    assert!(refusal(rdc(Rdc { weights: Weights::Seed(1), ..Rdc::default() }), &selection).contains("another seed"));
    let mut bytes = std::fs::read(files[0].path()).unwrap();
    bytes[8] += 1;
    std::fs::write(files[0].path(), bytes).unwrap();
    assert!(refusal(rdc(Rdc::default()), &selection).contains("format version"));
}

#[test]
fn max_t_matches_the_step_down_rule_on_each_measures_own_statistic() {
    const DRAWS: usize = 4_000;
    let mut data = Data::new(10);
    let y = data.uniform(30);
    // With one tie pattern, the statistic orders the pairs as their p-values do.
    let x: Columns = (0..24).map(|index| data.around(&y, 1.0 + f64::from(index) / 6.0)).collect();
    let shuffled: Columns = (0..DRAWS).map(|_| data.order(30).iter().map(|&row| y[row]).collect()).collect();
    for measure in measures() {
        let null = screen_of(&x, &shuffled, None, measure.clone()).coefficients(&Control::default()).unwrap();
        let options =
            TestOptions { permutations: Permutations { count: DRAWS, ..Permutations::default() }, ..options(measure) };
        let screen = Screen::new(source(&x), Some(source(&vec![y.clone()])), None, options).unwrap();
        let result = run(&screen, &Selection { adjust: Adjust::MaxT, ..Selection::default() });
        let mut expected = 0.0_f64;
        for (hit, adjusted) in result.hits.iter().zip(&result.adjusted) {
            let weaker = || result.hits.iter().filter(|other| other.statistic <= hit.statistic);
            let reaches = |draw: &usize| weaker().any(|other| null[(other.x as usize, *draw)] >= hit.statistic);
            expected = expected.max((0..DRAWS).filter(reaches).count() as f64 / DRAWS as f64);
            let error = (2.0 * expected * (1.0 - expected) / DRAWS as f64).sqrt();
            // The last rows are held up to their own p-values, which have errors too.
            assert!((adjusted - expected.max(hit.p_value.p)).abs() < 4.0 * error + 0.002, "{adjusted} for {expected}");
        }
        assert!(result.adjusted[0] < 0.05 && expected > 0.3);
    }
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
    let phenotype = Column::Numeric(data.around(&signal, 0.1).into());
    let screen = Screen::joint([source(&x), source(&w)], phenotype, None, Rdc::default(), permutations).unwrap();
    let full = run(&screen, &Selection::default());
    assert_eq!((full.hits[0].x, full.hits[0].y, full.tests), (1, 2, 260 * 260));

    for (max_p, top, max_r2) in [(1e-3, usize::MAX, 1.0), (1.0, 30, 0.02)] {
        let selection = Selection { max_p, top, max_r2, ..Selection::default() };
        let some = run(&screen, &selection);
        let wanted = full
            .hits
            .iter()
            .zip(&full.adjusted)
            .filter(|(hit, _)| hit.p_value.p <= max_p && hit.r_squared <= max_r2)
            .take(top);
        assert_eq!(some.hits.len(), wanted.clone().count());
        for ((got, adjusted), (hit, exact)) in some.hits.iter().zip(&some.adjusted).zip(wanted) {
            assert!((got.x, got.y, got.p_value) == (hit.x, hit.y, hit.p_value) && *adjusted >= exact * (1.0 - 1e-12));
        }
        assert_eq!(Part::combine(parts(&screen, &Pairs::All, &selection, 2)).unwrap(), some);
    }
}
