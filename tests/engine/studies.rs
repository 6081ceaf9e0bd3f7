//! Markers, cis screens, subjects and survival as a Rust caller runs them.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Poisson};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{Column, Scheme, Source, Subjects, Survival, TestOptions, Variable, Verdict, survival_test};
use rankdep::{Control, Depth, DepthOptions, Field, GenotypeFile, Groups, Pairs, Permutations, Screen, Selection};

#[test]
fn only_the_planted_gene_marks_a_deeper_group() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let codes = Vec::from_iter((0..800).map(|cell| cell % 2));
    let depths = Vec::from_iter(codes.iter().map(|&code| (1.5 * random.random::<f64>() + 0.4 * f64::from(code)).exp()));
    let counts = Array2::from_shape_fn((800, 300), |(cell, gene)| {
        let rate = if gene == 7 && codes[cell] == 1 { 1.2 } else { 0.3 };
        Poisson::new(rate * depths[cell]).unwrap().sample(&mut random)
    });
    let (counts, groups, control) = (counts.view(), Groups::new(&codes).unwrap(), Control::default());
    let depth = Depth::survey(&counts, &DepthOptions::default(), &control).unwrap();
    assert_eq!(depth.verdict(), Verdict::Strata);
    let screen = Screen::markers(&counts, &groups, None, depth, TestOptions::default()).unwrap();
    let result = screen.run(&Pairs::All, &Selection::default(), &control).unwrap();
    assert_eq!(result.adjusted.iter().filter(|&&p| p < 0.01).count(), 2);
    let up = result.hits.iter().find(|hit| hit.y == 1).unwrap();
    assert!(up.x == 7 && up.spearman > 0.0 && (up.contrast.unwrap().log2_fold - 2.0).abs() < 0.25);
}

#[test]
fn a_file_is_a_source_of_a_cis_screen() {
    let (mut random, control) = (Xoshiro256PlusPlus::seed_from_u64(1), Control::default());
    let file = GenotypeFile { path: "rpkg/inst/extdata/variants.vcf.gz".into(), field: Field::Auto };
    let variants = file.clone().catalogue(&control).unwrap();
    let causal = file.read(&[variants.variants[700].place], variants.samples.len()).unwrap();
    let genes = Array2::from_shape_fn((variants.shape().0, 2), |(person, gene)| {
        random.random::<f64>() + if gene == 1 { causal[(person, 0)] } else { 0.0 }
    });
    let genes = genes.view();
    let screen = Screen::cis(
        [&variants, &genes],
        vec![0..900, 600..1_500],
        None,
        None,
        Permutations { count: 999, ..Permutations::default() },
    );
    let found = screen.unwrap().run(&Pairs::All, &Selection::default(), &control).unwrap().genes;
    let lead = found[0].lead.unwrap();
    assert!(found[0].gene == 1 && found[0].p < 1e-20 && found[1].p > 1e-3);
    assert!(lead.variant.abs_diff(700) < 50 && (lead.slope[0].abs() - 1.0).abs() < 4.0 * lead.slope[1]);
}

#[test]
fn subjects_are_permuted_whole_and_the_order_of_depth_does_not_matter() {
    let (mut random, control) = (Xoshiro256PlusPlus::seed_from_u64(1), Control::default());
    let codes = Vec::from_iter((0..400).map(|cell| 7 * (cell % 8)));
    let arm = vec![Column::Categorical(codes.iter().map(|code| code % 2).collect())];
    let depths = Vec::from_iter(codes.iter().map(|_| (1.5 * random.random::<f64>()).exp()));
    let counts = Array2::from_shape_fn((400, 200), |(cell, gene)| {
        let rate = if gene == 7 && cell % 2 == 1 { 2.0 } else { 0.3 };
        Poisson::new(rate * depths[cell]).unwrap().sample(&mut random)
    });
    let counts = counts.view();
    let subjects = Subjects::survey(&codes, &counts, Some(&arm), &control).unwrap();
    let depth = Some(Depth::survey(&counts, &DepthOptions::default(), &control).unwrap());
    let new = || Screen::new(&counts, Some(&arm), None, TestOptions::default()).unwrap();
    let screens = [
        new().with_depth(depth.clone(), None).unwrap().with_subjects(&subjects).unwrap(),
        new().with_subjects(&subjects).unwrap().with_depth(depth, None).unwrap(),
    ];
    assert_eq!(screens[0].scheme(), Scheme::BetweenSubjects(8));
    let [first, second] = screens.map(|own| own.run(&Pairs::All, &Selection::default(), &control).unwrap());
    assert_eq!(first, second);
    assert!(first.hits[0].x == 7 && (first.hits[0].p_value.p - 2.0 / 70.0).abs() < 1e-12);
}

#[test]
fn exponential_times_give_their_hazard_ratio() {
    let (mut random, control) = (Xoshiro256PlusPlus::seed_from_u64(1), Control::default());
    let codes = Vec::from_iter((0..4_000).map(|sample| sample % 2));
    let deaths = Vec::from_iter(codes.iter().map(|&code| -random.random::<f64>().ln() / f64::from(1 + code)));
    let y =
        Survival::new(deaths.iter().map(|own| own.min(1.0)).collect(), deaths.iter().map(|&own| own < 1.0).collect());
    let test = survival_test(&Variable::categorical(codes), &y.unwrap(), None, None, &TestOptions::default(), &control);
    assert!((test.unwrap().hazard_ratio.unwrap() - 2.0).abs() < 0.2);
}
