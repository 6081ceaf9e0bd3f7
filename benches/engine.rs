//! The Rust interface on small and large inputs, with one thread and with all.

use ndarray::{Array2, ShapeBuilder};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{
    Adjust, Chs, Control, Depth, DepthOptions, FitOptions, Groups, Measure, Pairs, Permutations, Rdc, Result, Screen,
    Selection, Subjects, Survival, TestOptions, Variable, chs, chs_cond, dep_select, dep_test, rdc, rdc_fit,
};
use std::time::{Duration, Instant};

fn report<T>(job: &str, work: impl Fn(&Control) -> Result<T>) -> Result<Duration> {
    let mut times = [Duration::MAX; 2];
    for (best, control) in times.iter_mut().zip([Control::with_threads(1), Control::default()]) {
        let begun = Instant::now();
        while *best == Duration::MAX || begun.elapsed() < Duration::from_millis(500) {
            let start = Instant::now();
            std::hint::black_box(work(&control)?);
            *best = start.elapsed().min(*best);
        }
    }
    println!("| {job} | {:.2?} | {:.2?} |", times[0], times[1]);
    Ok(times[1])
}

/// GFLOP/s with one 1,536³ product running on each core.
fn peak_rate(product: impl Fn() + Sync) -> f64 {
    let threads = Control::default().threads();
    let once = |_| {
        let start = Instant::now();
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(&product))));
        threads as f64 * 2.0 * 1_536.0_f64.powi(3) / start.elapsed().as_secs_f64() / 1e9
    };
    (0..10).map(once).fold(0.0, f64::max)
}

/// Each kind of study, of the same `features` against one `phenotype`.
fn studies(features: &Array2<f64>, phenotype: &Array2<f64>, covariates: &Array2<f64>) -> Result<()> {
    let (x, y, z) = (features.view(), phenotype.view(), Variable::from(covariates.view()));
    let ((samples, count), options) = (x.dim(), TestOptions::default);
    let run = |job: &str, screen: Screen<'_>| {
        let job = format!("{job}, {samples} × {count}");
        report(&job, |control| screen.run(&Pairs::All, &Selection::default(), control))
    };
    run("`Screen::new`", Screen::new(&x, Some(&y), None, options())?)?;
    run("The same given 5 covariates", Screen::new(&x, Some(&y), Some(&z), options())?)?;

    let outcome = Survival::new(y.column(0).to_vec(), (0..samples).map(|row| row % 3 > 0).collect())?;
    run("`Screen::survival`", Screen::survival(&x, &outcome, None, options())?)?;

    let codes = |count: u32| Vec::from_iter((0..samples as u32).map(|row| row % count));
    let subjects = Subjects::survey(&codes(75), &x, Some(&y), &Control::default())?;
    run("`Screen::with_subjects`", Screen::new(&x, Some(&y), None, options())?.with_subjects(&subjects)?)?;

    let (groups, depth) = (Groups::new(&codes(10))?, Depth::survey(&x, &DepthOptions::default(), &Control::default())?);
    run("`Screen::markers`, 10 groups", Screen::markers(&x, &groups, None, depth, options())?)?;

    let (calls, genes) = (x.mapv(|u| (3.0 * u).floor()), x.slice(ndarray::s![.., ..100]));
    let (calls, windows) = (calls.view(), Vec::from_iter((0..100).map(|gene| 40 * gene..40 * gene + 1_000)));
    run(
        "`Screen::cis`, 100 genes",
        Screen::cis([&calls, &genes], windows, Some(&z), None, Permutations { count: 999, ..Permutations::default() })?,
    )?;

    let (screen, pairs) =
        (Screen::new(&x, Some(&y), None, options())?, Vec::from_iter((0..count as u32).map(|x| (x, 0))));
    report(&format!("`Screen::shapes`, {samples} × {count}"), |control| screen.shapes(&pairs, control)).map(drop)
}

fn main() -> Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut uniform = |samples: usize, columns: usize| {
        Array2::from_shape_simple_fn((samples, columns).f(), || random.random::<f64>())
    };

    let doubles = faer::Mat::from_fn(1_536, 1_536, |i, j| (i + j) as f64);
    let singles = faer::Mat::from_fn(1_536, 1_536, |i, j| (i + j) as f32);
    let [double_rate, single_rate] = [peak_rate(|| drop(&doubles * &doubles)), peak_rate(|| drop(&singles * &singles))];
    println!(
        "faer's matrix product on all cores: {double_rate:.0} GFLOP/s in double precision, {single_rate:.0} in single"
    );

    for samples in [100, 10_000, 1_000_000] {
        let [x, y] = [0, 1].map(|_| uniform(samples, 1));
        let (x, y) = (Variable::from(x.view()), Variable::from(y.view()));
        report(&format!("`rdc`, n = {samples}"), |control| rdc(&x, &y, &Rdc::default(), control))?;
        report(&format!("`chs`, n = {samples}"), |control| chs(&x, &y, &Chs::default(), control))?;
    }
    for samples in [128, 2_000] {
        let data = uniform(samples, 3);
        let [x, y, z] = [0, 1, 2].map(|column| Variable::from(data.column(column)));
        report(&format!("`chs_cond`, n = {samples}"), |control| chs_cond(&x, &y, &z, &Chs::default(), control))?;
        report(&format!("`dep_test`, n = {samples}"), |control| {
            dep_test(&x, &y, None, &TestOptions::default(), control)
        })?;
    }
    let (x, y) = (uniform(5_000, 3), uniform(5_000, 1));
    let (x, y) = (Variable::from(x.view()), Variable::from(y.view()));
    report("`rdc_fit`, 5,000 × 3", |control| rdc_fit(&x, &y, &FitOptions::default(), control))?;
    report("`dep_select`, 2 of 5,000 × 3", |control| dep_select(&x, &y, 2, &Measure::Rdc(Rdc::default()), control))?;

    let [features, phenotype, covariates] = [5_000, 1, 5].map(|columns| uniform(300, columns));
    studies(&features, &phenotype, &covariates)?;

    // With four features a side, each pair takes 16 multiply-adds for each sample.
    let (samples, features) = (128, 12_000);
    let genes = uniform(samples, features);
    let options =
        TestOptions { measure: Some(Measure::Rdc(Rdc { k: 4, s: 1.0, ..Rdc::default() })), ..TestOptions::default() };
    for adjust in [Adjust::Bonferroni, Adjust::Bh] {
        let time = report(&format!("`Screen`, all pairs of 128 × 12,000, RDC, top 1,000, {adjust:?}"), |control| {
            Screen::new(&genes.view(), None, None, options.clone())?.run(
                &Pairs::All,
                &Selection { top: 1_000, adjust, ..Selection::default() },
                control,
            )
        })?;
        let rate = (16 * samples * features * (features - 1)) as f64 / time.as_secs_f64() / 1e9;
        println!("{rate:.0} GFLOP/s: {:.0}% of the single-precision product", 100.0 * rate / single_rate);
    }
    Ok(())
}
