//! The R package's entry points. They convert and run tasks, and the engine computes.
//!
//! None of them raises an R error: extendr would hand the text to R as a printf format, and users'
//! names end up in it. Those that can fail return `list(value = )` or `list(failure = )`, and R does the rest.
//! `default_rdc` returns NaN instead.

mod arguments;
mod depth;
mod fit;
mod genotypes;
mod link;
mod missing_code;
mod options;
mod results;
mod runner;
mod screen;
mod select;
mod shapes;
mod tasks;
mod transpose;
mod value;

use arguments::Arguments;
use extendr_api::prelude::*;
use rankdep::{Control, Rdc, Weights};
use runner::Runner;
use transpose::BySample;
use value::{Value, guarded, reply};

/// Runs a short task on R's own thread.
#[extendr]
fn run_now(task: &str, arguments: Robj, threads: i32) -> Robj {
    reply(guarded(|| {
        tasks::prepare(task, &Arguments::new(&arguments)?, None)?(&Control::with_threads(threads as usize))
    }))
}

/// `rdc()` of two short vectors with its defaults, where converting lists would cost more than
/// the work. NaN sends R the long way round, which can say what is wrong.
#[extendr]
fn default_rdc(x: &[f64], y: &[f64], weights: &[f64]) -> f64 {
    if [x, y].iter().any(|&values| missing_code::find(std::iter::once(values.into()), values.len()).is_some()) {
        return f64::NAN;
    }
    let (x_weights, y_weights) = weights.split_at(weights.len() / 2);
    let options = Rdc { weights: Weights::Given { x: x_weights.to_vec(), y: y_weights.to_vec() }, ..Rdc::default() };
    guarded(|| rankdep::rdc(&x.into(), &y.into(), &options, &Control::with_threads(1))).unwrap_or(f64::NAN)
}

#[extendr]
fn open_runner(threads: i32) -> Robj {
    ExternalPtr::new(Runner::new(threads as usize)).into()
}

/// One step of a runner; see [`Runner::act`].
#[extendr]
fn act(mut runner: ExternalPtr<Runner>, action: &str, arguments: Robj) -> Robj {
    reply(guarded(|| -> rankdep::Result<Value> { runner.act(action, &Arguments::new(&arguments)?) }))
}

/// The first feature of a block that seems to code missing values as a number, and that number; or NULL.
#[extendr]
fn find_missing_code(block: Robj) -> Robj {
    reply(guarded(|| {
        let found = Arguments::new(&block)?
            .with_numeric_features(|features, samples| missing_code::find(features.iter().copied(), samples))?;
        Ok(found.map_or(Value::Null, |(index, code)| Value::Numbers(vec![(index + 1) as f64, code])))
    }))
}

/// The slots `p`, `i` and `x` of the transpose of a sparse matrix that has `count` rows.
#[extendr]
fn transposed(slots: Robj, count: i32, threads: i32) -> Robj {
    let transpose = || -> rankdep::Result<Robj> {
        let slots = Arguments::new(&slots)?;
        let matrix =
            BySample { starts: slots.integers("p")?, features: slots.integers("i")?, values: slots.numbers("x")? };
        let length = matrix.values.len();
        rankdep::require_memory(12.0 * length as f64, "A copy of the features", "Keep them in an HDF5 file")?;
        // Left unwritten, their pages are first touched on all threads.
        let [mut rows, mut values] =
            [Robj::from(0), Robj::from(0.0)].map(|like| Robj::alloc_vector(like.sexptype(), length));
        let room =
            rows.as_integer_slice_mut().zip(values.as_real_slice_mut()).ok_or_else(|| arguments::malformed("slots"))?;
        let starts = matrix.transpose(count as usize, threads as usize, room.0, room.1);
        Ok(list!(value = list!(p = starts, i = rows, x = values)).into())
    };
    guarded(transpose).unwrap_or_else(|error| reply(Err(error)))
}

extendr_module! {
    mod rankdep;
    fn run_now;
    fn default_rdc;
    fn open_runner;
    fn act;
    fn find_missing_code;
    fn transposed;
}
