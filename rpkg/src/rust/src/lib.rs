//! The R package's entry points. They convert, and the engine computes.
//!
//! None of them raises an R error: extendr would hand the text to R as a printf format, and users'
//! names end up in it. Each returns `list(value = )` or `list(failure = )`, and R does the rest.

mod input;
mod output;
mod session;
mod tasks;

use extendr_api::prelude::*;
use input::Arguments;
use output::{Value, guarded, reply};
use rankdep::Control;
use session::Session;

/// Runs a short task on R's own thread.
#[extendr]
fn run_now(task: &str, arguments: Robj, threads: i32) -> Robj {
    reply(guarded(|| {
        tasks::prepare(task, &Arguments::new(&arguments)?, None)?(&Control::with_threads(threads as usize))
    }))
}

#[extendr]
fn open_session(threads: i32) -> Robj {
    ExternalPtr::new(Session::new(threads as usize)).into()
}

/// One step of a session; see [`Session::act`].
#[extendr]
fn act(mut session: ExternalPtr<Session>, action: &str, arguments: Robj) -> Robj {
    reply(guarded(|| -> rankdep::Result<Value> { session.act(action, &Arguments::new(&arguments)?) }))
}

#[extendr]
fn available_threads() -> i32 {
    Control::default().threads() as i32
}

extendr_module! {
    mod rankdep;
    fn run_now;
    fn open_session;
    fn act;
    fn available_threads;
}
