//! Tests given a continuous z, through the public API.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{
    Adjust, Chs, Column, Conditioning, Control, Measure, Pairs, Part, Permutations, Rdc, Scheme, Screen, Selection,
    TestOptions, TestResult, Untestable, Variable, chs_cond, dep_test,
};

struct Normals(Xoshiro256PlusPlus);

impl Normals {
    fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn one(&mut self) -> f64 {
        let [radius, turn]: [f64; 2] = self.0.random();
        (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * turn).cos()
    }

    fn many(&mut self, samples: usize) -> Vec<f64> {
        (0..samples).map(|_| self.one()).collect()
    }

    /// `law(value, noise)` for each value.
    fn given(&mut self, values: &[f64], law: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        values.iter().map(|&value| law(value, self.one())).collect()
    }
}

fn options(count: usize, tail: bool) -> TestOptions {
    let permutations = Permutations { count, tail, ..Permutations::default() };
    TestOptions { permutations, ..TestOptions::default() }
}

fn by_chs(options: TestOptions) -> TestOptions {
    TestOptions { measure: Some(Measure::Chs(Chs::for_tests())), ..options }
}

fn test(x: &[f64], y: &[f64], z: &[f64], options: &TestOptions) -> rankdep::Result<TestResult> {
    dep_test(&x.into(), &y.into(), Some(&z.into()), options, &Control::with_threads(1))
}

#[test]
fn true_nulls_are_rejected_at_about_the_level() {
    const DRAWS: u64 = 300;
    let laws: [fn(f64, f64) -> f64; 6] = [
        |z, e| z + 0.1 * e,
        |z, e| (2.0 * z).sin() + 0.3 * e,
        |z, e| (10.0 * z).sin() + 0.3 * e,
        |z, e| z * e,
        |z, e| 2.0 * f64::from(z > 0.3) + 0.5 * e,
        |z, e| (z + 0.3 * e).max(0.0),
    ];
    let methods = [options(99, true), by_chs(options(99, false))];
    for ((number, law), options) in
        laws.into_iter().enumerate().flat_map(|law| methods.each_ref().map(|own| (law, own)))
    {
        let p_value = |seed| {
            let mut normals = Normals::new(seed);
            let z = normals.many(150);
            test(&normals.given(&z, law), &normals.given(&z, law), &z, options).unwrap().p_value.p
        };
        // Binomial(300, 0.1) leaves this range once in a thousand times.
        let rejected = (0..DRAWS).filter(|&seed| p_value(seed) <= 0.1).count();
        assert!((14..=48).contains(&rejected), "law {number}, {:?}: {rejected}", options.measure);
    }
}

#[test]
fn it_finds_linear_curved_and_reversing_dependence() {
    let mut normals = Normals::new(1);
    let (z, own, noise) = (normals.many(400), normals.many(400), normals.many(400));
    let x: Vec<f64> = (0..400).map(|row| z[row] + own[row]).collect();
    let effects: [fn(f64, f64) -> f64; 3] = [|_, e| e, |_, e| e * e, |z, e| e * z.signum()];
    for effect in effects {
        let y: Vec<f64> = (0..400).map(|row| z[row].powi(2) + effect(z[row], own[row]) + noise[row]).collect();
        for (options, scheme) in
            [(options(999, true), Scheme::Adjusted), (by_chs(options(999, true)), Scheme::Matched(1))]
        {
            let result = test(&x, &y, &z, &options).unwrap();
            assert!(result.p_value.p < 1e-7 && result.scheme == scheme, "{:?} {scheme:?}", result.p_value);
        }
    }
}

#[test]
fn the_tail_agrees_with_plain_sampling() {
    let mut normals = Normals::new(2);
    let mut compared = 0;
    for _ in 0..200 {
        let (z, shared) = (normals.many(60), normals.many(60));
        let trend: Vec<f64> = z.iter().zip(&shared).map(|(z, shared)| z + shared).collect();
        let [x, y] = [(); 2].map(|()| normals.given(&trend, |trend, e| trend + e));
        let sampled = test(&x, &y, &z, &by_chs(options(200_000, false))).unwrap().p_value;
        if (1e-4..2e-3).contains(&sampled.p) {
            let tail = test(&x, &y, &z, &by_chs(options(199, true))).unwrap().p_value;
            assert!((tail.p / sampled.p).log2().abs() < 4.0 * tail.error.hypot(sampled.error), "{tail:?} {sampled:?}");
            compared += 1;
        }
        if compared == 3 {
            return;
        }
    }
    panic!("only {compared} data sets had a p-value that both can show");
}

#[test]
fn the_tail_goes_as_far_as_it_is_asked() {
    let mut normals = Normals::new(3);
    let (z, x) = (normals.many(5_000), normals.many(5_000));
    let y = normals.given(&x, |x, e| x + e);
    let mut deeper = options(99, true);
    deeper.permutations.p_min = Some(1e-12);
    for (options, p) in [(options(99, true), 1e-300), (deeper, 1e-12), (options(99, false), 0.01)] {
        assert_eq!(test(&x, &y, &z, &options).unwrap().p_value.p, p);
    }
}

#[test]
fn without_detrending_the_statistic_is_the_coefficient() {
    let mut normals = Normals::new(4);
    let z = normals.many(80);
    let [x, y] = [(); 2].map(|()| normals.given(&z, |z, e| z + e));
    let (measure, conditioning) = (Measure::Chs(Chs::default()), Conditioning { detrend: false });
    let statistic = test(&x, &y, &z, &TestOptions { measure: Some(measure), conditioning, ..options(19, false) })
        .unwrap()
        .statistic;
    let coefficient = chs_cond(&x.into(), &y.into(), &z.into(), &Chs::default(), &Control::default()).unwrap();
    assert!((statistic / coefficient - 1.0).abs() < 1e-9);
}

#[test]
fn row_order_threads_and_units_change_nothing() {
    let mut normals = Normals::new(5);
    let z: Vec<f64> = normals.many(600).iter().map(|z| (5.0 * z).round()).collect();
    let (x, y) = (normals.given(&z, |z, e| z + 4.0 * e), normals.given(&z, |z, e| (z / 4.0 + e).round()));
    let options = options(499, true);
    let expected = test(&x, &y, &z, &options).unwrap();

    let shuffled = |values: &[f64]| (0..600).map(|row| values[row * 77 % 600]).collect::<Vec<_>>();
    let rescaled = Vec::from_iter(x.iter().map(|x| 7.0 - 1e9 * x));
    for same in [test(&shuffled(&x), &shuffled(&y), &shuffled(&z), &options), test(&rescaled, &y, &z, &options)] {
        assert!((same.unwrap().p_value.p / expected.p_value.p - 1.0).abs() < 1e-6);
    }
    assert_eq!(dep_test(&x.into(), &y.into(), Some(&z.into()), &options, &Control::with_threads(3)).unwrap(), expected);
}

#[test]
fn what_cannot_be_tested_is_refused_with_its_reason() {
    let mut normals = Normals::new(6);
    let (z, x) = (normals.many(50), normals.many(50));
    let by_z: Vec<f64> = z.iter().map(|z| (-z).exp()).collect();
    let rdc = TestOptions { measure: Some(Measure::Rdc(Rdc::default())), ..options(19, false) };
    for options in [options(19, false), by_chs(options(19, false)), rdc] {
        assert_eq!(test(&[1.0; 50], &x, &z, &options), Err(Untestable::ConstantX.into()));
        assert_eq!(test(&by_z, &x, &z, &options), Err(Untestable::ConstantX.into()));
        assert_eq!(test(&x, &by_z, &z, &options), Err(Untestable::ConstantY.into()));
        assert_eq!(test(&x[..4], &x[9..13], &z[..4], &options), Err(Untestable::TooFewSamples.into()));
    }
}

#[test]
fn rare_events_that_coincide_are_no_rarer_than_by_chance() {
    let z = Normals::new(8).many(60);
    for events in 1..=4 {
        let x = Vec::from_iter((0..60).map(|row| f64::from(row < events)));
        let chance: f64 = (0..events).map(|met| f64::from(events - met) / f64::from(60 - met)).product();
        let p = test(&x, &x, &z, &TestOptions::default()).unwrap().p_value.p;
        assert!((chance..50.0 * chance).contains(&p), "{events}: {p} {chance}");
    }
}

/// Genes with ties, gaps and a constant; two phenotypes, one with gaps; a mixed z.
fn study() -> (Array2<f64>, Array2<f64>, Variable<'static>) {
    let mut normals = Normals::new(7);
    let age = normals.many(70);
    let mut genes = Array2::from_shape_fn((70, 6), |(row, _)| age[row] + normals.one());
    let mut phenotypes = Array2::from_shape_fn((70, 2), |(row, _)| genes[(row, 0)] + normals.one());
    genes.column_mut(1).mapv_inplace(|value| value.round().max(0.0));
    genes.column_mut(2).fill(3.0);
    (genes[(4, 3)], genes[(9, 3)], phenotypes[(9, 1)], phenotypes[(20, 1)]) = (f64::NAN, f64::NAN, f64::NAN, f64::NAN);
    let sex = Column::Categorical((0..70).map(|row| u32::from(row % 3 == 0)).collect());
    (genes, phenotypes, vec![Column::Numeric(age.into()), sex].into())
}

#[test]
fn a_screen_is_the_same_whole_in_parts_and_by_listed_pairs() {
    let ((genes, phenotypes, z), control, selection) = (study(), Control::with_threads(2), Selection::default());
    let (genes, phenotypes) = (genes.view(), phenotypes.view());
    let screen = Screen::new(&genes, None, Some(&z), options(199, true)).unwrap();
    let within = screen.run(&Pairs::All, &selection, &control).unwrap();
    assert_eq!((within.tests, within.untestable), (10, 5));
    assert!(within.hits.iter().all(|hit| hit.x < hit.y));

    let screen = Screen::new(&genes, Some(&phenotypes), Some(&z), options(199, true)).unwrap();
    let whole = screen.run(&Pairs::All, &selection, &control).unwrap();
    assert_eq!((whole.tests, whole.untestable, whole.hits[0].x), (10, 2, 0));
    let shares = screen.plan(&Pairs::All, &selection, &control).unwrap().0.split(3);
    assert_eq!(Part::combine(shares.iter().map(|plan| screen.run_plan(plan, &control).unwrap())).unwrap(), whole);
    let listed = screen.run(&Pairs::Listed(vec![(3, 1), (0, 0), (5, 1)]), &selection, &control).unwrap();
    assert!(listed.tests == 3 && listed.hits.iter().all(|hit| whole.hits.contains(hit)));

    let max_t = Selection { adjust: Adjust::MaxT, ..selection };
    let families = screen.run(&Pairs::All, &max_t, &control).unwrap();
    assert!(families.tests == 10 && families.adjusted[0] < 0.02, "{:?}", families.adjusted);
}
