//! Ties, sparse features and many levels: the saddlepoint against exact tails, and shortcuts against the long way.

use crate::common::*;
use rankdep::{
    Adjust, Block, Chs, Column, Control, Measure, PType, Pairs, Permutations, Rdc, Screen, ScreenResult, Selection,
    Source, SparseColumn, TestOptions, TestResult, Variable, dep_test,
};
use statrs::distribution::{Discrete, Hypergeometric};

fn measures() -> [Measure; 3] {
    [Measure::Multiscale, Measure::Rdc(Rdc::default()), Measure::Chs(Chs::for_tests())]
}

fn options(measure: &Measure, permutations: Permutations) -> TestOptions {
    TestOptions { measure: Some(measure.clone()), permutations, ..TestOptions::default() }
}

fn test(x: Variable<'_>, y: &[f64], measure: &Measure, permutations: Permutations) -> TestResult {
    dep_test(&x, &y.into(), None, &options(measure, permutations), &Control::default()).unwrap()
}

fn screen(x: &dyn Source, y: &dyn Source, z: Option<&Variable<'_>>, measure: &Measure, adjust: Adjust) -> ScreenResult {
    let screen = Screen::new(x, Some(y), z, options(measure, Permutations::default())).unwrap();
    screen.run(&Pairs::All, &Selection { adjust, ..Selection::default() }, &Control::default()).unwrap()
}

/// The samples of a contingency table.
fn samples<const COLUMNS: usize>(table: &[[usize; COLUMNS]]) -> (Vec<f64>, Vec<f64>) {
    let cells = table.iter().zip(0..).flat_map(|(row, x)| row.iter().zip(0..).map(move |(&count, y)| (count, x, y)));
    cells.flat_map(|(count, x, y)| std::iter::repeat_n((f64::from(x), f64::from(y)), count)).unzip()
}

/// Counts whose mean is from 0.1 to 3.
fn counts(data: &mut Data, samples: usize) -> Vec<f64> {
    let scale = 0.4 + 3.0 * data.uniform(1)[0].powi(2);
    data.uniform(samples).iter().map(|u| (-scale * u.ln()).floor()).collect()
}

#[test]
fn the_saddlepoint_follows_hypergeometric_tails() {
    for (rows, columns, overlaps) in [(2_000, 1_500, [810, 900, 1_150]), (120, 300, [20, 35, 80])] {
        let law = Hypergeometric::new(4_000, rows as u64, columns as u64).unwrap();
        for overlap in overlaps {
            let distance = |count: usize| (count * 4_000).abs_diff(rows * columns);
            let further = (0..=rows.min(columns)).filter(|&count| distance(count) >= distance(overlap));
            let exact: f64 = further.map(|count| law.ln_pmf(count as u64).exp()).sum();
            let (x, y) = samples(&[[4_000 + overlap - rows - columns, columns - overlap], [rows - overlap, overlap]]);
            for measure in measures() {
                let got = test(x.clone().into(), &y, &measure, Permutations { count: 19, ..Permutations::default() });
                let miss = (got.p_value.p / exact).log2().abs();
                assert_eq!((got.p_value.kind, got.outcomes), (PType::Saddlepoint, 0));
                assert!(miss < 1.5 && miss < 2.0 * got.p_value.error, "{:?} for {exact}", got.p_value);
            }
        }
    }
}

#[test]
fn unrelated_counts_hold_their_level_with_and_without_strata() {
    let mut data = Data::new(1);
    let [x, y] = [0, 1].map(|_| Columns::from_iter((0..150).map(|_| counts(&mut data, 120))));
    let strata = Variable::categorical(Vec::from_iter((0..120).map(|row| row % 4)));
    for (measure, z) in measures().iter().flat_map(|measure| [(measure, None), (measure, Some(&strata))]) {
        let hits = screen(&columns(&x), &columns(&y), z, measure, Adjust::Bh).hits;
        assert!(hits.iter().filter(|hit| hit.p_value.kind == PType::Saddlepoint).count() > hits.len() / 2);
        for (level, allowed) in [(0.05, 0.6..1.1), (0.005, 0.4..1.3)] {
            let share = hits.iter().filter(|hit| hit.p_value.p <= level).count() as f64 / hits.len() as f64;
            assert!(allowed.contains(&(share / level)), "{share} at {level}: {measure:?}, {}", z.is_some());
        }
    }
}

#[test]
fn very_sparse_features_are_not_liberal_and_find_one_level_of_many() {
    let mut data = Data::new(5);
    let mut rare =
        |count: usize| Vec::from_iter(data.order(2_000).iter().map(|&rank| count.saturating_sub(rank) as f64));
    let (y, x) = (vec![rare(5)], Columns::from_iter((0..1_000).map(|_| rare(40))));
    let levels = Vec::from_iter((0..1_200).map(|row| row / 30));
    let marker = Vec::from_iter((0..1_200).map(|row| f64::from(row < 6 || row % 30 == 0 && row <= 420)));
    for measure in measures() {
        let hits = screen(&columns(&x), &columns(&y), None, &measure, Adjust::Bh).hits;
        assert!(hits.iter().filter(|hit| hit.p_value.p <= 0.01).count() < 22, "{measure:?}");
        assert!(hits[0].p_value.p > 1e-5, "{:?}", hits[0]);
        // Some level of the 40 holds 6 of the 20 with a chance of 3e-4.
        let found = test(Variable::categorical(&levels[..]), &marker, &measure, Permutations::default());
        assert!(found.p_value.p < 0.005, "{measure:?}: {:?}", found.p_value);
    }
}

#[test]
fn splitting_finds_a_tail_that_rare_values_dominate() {
    let (x, y) = samples(&[[210, 117, 41, 7, 1, 0], [4, 5, 8, 0, 1, 2], [0, 0, 0, 0, 0, 4]]);
    let p_value = |count, seed| {
        test(x.clone().into(), &y, &Measure::Multiscale, Permutations { count, seed, ..Permutations::default() })
            .p_value
    };
    let (exact, estimates) = (p_value(5_000_000, 0), [0, 1, 2, 3].map(|seed| p_value(9_999, seed)));
    assert_eq!((exact.kind, estimates[0].kind), (PType::Exact, PType::Tail));
    assert!((estimates.iter().map(|estimate| (estimate.p / exact.p).log2()).sum::<f64>() / 4.0).abs() < 1.0);
    assert!(estimates.iter().all(|estimate| (estimate.p / exact.p).log2().abs() < 4.0 * estimate.error));
}

#[test]
fn a_factor_of_many_levels_has_the_null_of_its_cross_product() {
    let mut data = Data::new(2);
    let (levels, effects) = (Vec::from_iter((0..200).map(|_| data.below(40) as u32)), data.uniform(40));
    let y = data.around(&Vec::from_iter(levels.iter().map(|&level| effects[level as usize])), 2.6);
    for measure in &measures()[..2] {
        let run = |y: &[f64], count, tail| {
            test(Variable::categorical(&levels[..]), y, measure, Permutations { count, tail, p_min: None, seed: 0 })
        };
        let observed = run(&y, 1, false).statistic;
        let mut shuffled =
            |_: &i32| run(&Vec::from_iter(data.order(200).iter().map(|&row| y[row])), 1, false).statistic;
        let mut null: Vec<f64> = (0..1_000).map(|draw| shuffled(&draw)).collect();
        null.sort_by(f64::total_cmp);
        let drawn = run(&y, 100_000, false);
        for share in [0.2, 0.5, 0.9] {
            let below = drawn.null.iter().filter(|&&value| value < null[(1_000.0 * share) as usize]).count();
            assert!((below as f64 / 999.0 - share).abs() < 0.08, "{below} at {share} beside {observed}");
        }
        let followed = run(&y, 19, true).p_value;
        let error = followed.error.hypot(drawn.p_value.error);
        assert_eq!(followed.kind, PType::Tail);
        assert!((followed.p / drawn.p_value.p).log2().abs() < 4.0 * error, "{followed:?} for {:?}", drawn.p_value);
    }
}

/// Stores every value that is not 0, and some that are.
struct Compressed<'a>(&'a Columns);

impl Source for Compressed<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.0[0].len(), self.0.len())
    }

    fn read(&self, features: &[u32]) -> rankdep::Result<Block<'_>> {
        let compress = |&feature: &u32| {
            let stored =
                self.0[feature as usize].iter().zip(0..).filter(|(value, row)| **value != 0.0 || row % 50 == 0);
            let (values, rows): (Vec<f64>, Vec<u32>) = stored.map(|(&value, row)| (value, row)).unzip();
            SparseColumn { rows: rows.into(), values: values.into() }
        };
        Ok(Block::Sparse(features.iter().map(compress).collect()))
    }
}

#[test]
fn sparse_features_give_the_rows_of_dense_ones() {
    let mut data = Data::new(3);
    let mut x: Columns = (0..24).map(|_| counts(&mut data, 300)).collect();
    x[1] = data.uniform(300).iter().map(|u| if (0.1..0.8).contains(u) { 0.0 } else { u - 0.5 }).collect();
    // A stratum without zeros, a stratum of them, a missing value and a constant.
    x[2] = data.uniform(300).iter().zip(0..).map(|(&u, row)| if row < 100 { u } else { 0.0 }).collect();
    (x[3][7], x[4]) = (f64::NAN, vec![0.0; 300]);
    let y = vec![data.uniform(300), data.of_kind(300, 3)];
    let strata = Variable::categorical(Vec::from_iter((0..300).map(|row| row / 100)));
    // Without zeros, the same ranks take the dense path.
    let shifted =
        |side: &Columns| Columns::from_iter(side.iter().map(|own| own.iter().map(|value| value + 2.0).collect()));
    for (measure, z) in measures().iter().flat_map(|measure| [(measure, None), (measure, Some(&strata))]) {
        for y in [y.clone(), y[..1].to_vec()] {
            let mut sparse = screen(&Compressed(&x), &Compressed(&y), z, measure, Adjust::Bh);
            assert!(sparse == screen(&columns(&x), &columns(&y), z, measure, Adjust::Bh));
            let mut dense = screen(&columns(&shifted(&x)), &columns(&shifted(&y)), z, measure, Adjust::Bh);
            [&mut sparse, &mut dense].into_iter().for_each(|own| own.hits.sort_by_key(|hit| (hit.x, hit.y)));
            assert_eq!((sparse.hits.len(), dense.hits.len()), (23 * y.len(), 23 * y.len()));
            for (got, hit) in sparse.hits.iter().zip(&dense.hits) {
                assert_close(got.statistic, hit.statistic, 1e-8);
                assert_close(got.p_value.p, hit.p_value.p, 1e-3);
                assert!((got.spearman - hit.spearman).abs() < 1e-12);
                assert!(y.len() > 1 || (got.r_squared - hit.r_squared).abs() < 1e-12);
            }
        }
    }
}

#[test]
fn max_t_of_independent_features_with_gaps_is_sidaks() {
    let mut data = Data::new(4);
    let groups = Vec::from_iter((0..90).map(|row| f64::from(row < 30)));
    for (measure, y) in measures()
        .iter()
        .flat_map(|measure| [(measure, groups.clone()), (measure, data.uniform(90))])
        .collect::<Vec<_>>()
    {
        // Missingness follows the phenotype.
        let mut feature = |_| {
            let values = data.uniform(90).into_iter().zip(data.uniform(90)).zip(&y);
            Vec::from_iter(values.map(|((value, u), y)| if u < 0.05 + 0.3 * y { f64::NAN } else { value }))
        };
        let x: Columns = (0..20).map(&mut feature).collect();
        let result = screen(&columns(&x), &vec![Column::Numeric(y.into())], None, measure, Adjust::MaxT);
        // The p-value of one feature that the adjusted one implies.
        let implied = 1.0 - (1.0 - result.adjusted[0]).powf(1.0 / 20.0);
        assert!((0.5..2.0).contains(&(implied / result.hits[0].p_value.p)), "{implied} for {:?}", result.hits[0]);
    }
}
