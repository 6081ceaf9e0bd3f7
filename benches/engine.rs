//! The Rust interface on small and large inputs, with one thread and with all.

use ndarray::{Array2, ShapeBuilder};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rankdep::{
    Chs, Control, Measure, Pairs, Rdc, Result, Screen, Selection, Side, TestOptions, Variable, chs, chs_cond, dep_test,
    rdc,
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

fn main() -> Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut uniform = |samples: usize, columns: usize| {
        Array2::from_shape_simple_fn((samples, columns).f(), || random.random::<f64>())
    };

    let square = faer::Mat::from_fn(1_536, 1_536, |i, j| (i + j) as f64);
    let product = report("Matrix product, 1,536³ (always one thread)", |_| Ok(&square * &square))?;
    println!("{:.0} GFLOP/s a core in double precision", 2.0 * 1_536.0_f64.powi(3) / product.as_secs_f64() / 1e9);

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
    let genes = uniform(200, 4_000);
    report("`Screen`, all pairs of 4,000 features, n = 200, RDC, top 1,000", |control| {
        let mut screen =
            Screen::new(200, None, TestOptions { measure: Measure::Rdc(Rdc::default()), ..TestOptions::default() })?;
        screen.add_matrix(Side::X, genes.view(), control)?;
        screen.run(&Pairs::All, &Selection { top: 1_000, ..Selection::default() }, control)
    })?;
    Ok(())
}
