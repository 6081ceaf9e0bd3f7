//! Threads, progress and cancellation.
//!
//! Each call builds its own pool, because a pool that outlives a call hangs after a fork.

use crate::error::{Error, Result};
use rayon::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Below about this many multiply-adds, starting threads costs more than it saves.
const WORTH_THREADS: f64 = 1e6;

thread_local! {
    static IN_POOL: Cell<bool> = const { Cell::new(false) };
}

/// How many threads a call may use, and a way to watch or stop it from another thread.
///
/// Results never depend on the number of threads.
#[derive(Debug)]
pub struct Control {
    threads: usize,
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Default for Control {
    /// Uses every available core.
    fn default() -> Self {
        Self::with_threads(std::thread::available_parallelism().map_or(1, usize::from))
    }
}

impl Control {
    /// Uses at most `threads` threads.
    pub fn with_threads(threads: usize) -> Self {
        Self { threads, cancelled: false.into(), done: 0.into(), total: 0.into() }
    }

    /// The most threads that a call may use.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Makes the running call, and any later one, return [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The share of a screen that is done, from 0 to 1.
    pub fn progress(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.total.load(Relaxed).max(1) as f64).min(1.0)
    }

    pub(crate) fn expect(&self, steps: u64) {
        self.done.store(0, Relaxed);
        self.total.store(steps, Relaxed);
    }

    pub(crate) fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `job`, on a pool if its `work` in multiply-adds pays for one.
    pub(crate) fn run<T: Send>(&self, work: f64, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.threads <= 1 || work < WORTH_THREADS || IN_POOL.get() {
            return job();
        }
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .start_handler(|_| IN_POOL.set(true))
            .build()
            .map_err(|cause| Error::Failed(format!("Threads could not be started: {cause}")))?
            .install(job)
    }

    /// Applies `job` to each item, in parallel inside [`Self::run`], and keeps the order.
    pub(crate) fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        job: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |item: I| self.check().and_then(|()| job(item));
        if !IN_POOL.get() {
            return items.into_iter().map(checked).collect();
        }
        let items: Vec<I> = items.into_iter().collect();
        items.into_par_iter().with_max_len(1).map(checked).collect()
    }

    /// The same for jobs so small that a task is a run of `size` items.
    pub(crate) fn map_in_runs<I: Copy + Send + Sync, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        size: usize,
        job: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let items: Vec<I> = items.into_iter().collect();
        let runs =
            self.map(items.chunks(size.max(1)), |run| run.iter().map(|&item| job(item)).collect::<Result<Vec<T>>>())?;
        let mut done = Vec::with_capacity(items.len());
        runs.into_iter().for_each(|run| done.extend(run));
        Ok(done)
    }

    /// Deals `items` out at once or, if `gradually`, in growing waves. Work between waves, such as
    /// tightening a cutoff, then comes early and soon costs little.
    pub(crate) fn waves<I>(&self, mut items: impl Iterator<Item = I>, gradually: bool) -> impl Iterator<Item = Vec<I>> {
        let first = if gradually { self.threads.max(1) } else { usize::MAX };
        let sizes = std::iter::successors(Some(first), |size| Some(size.saturating_mul(2)));
        sizes.map(move |size| items.by_ref().take(size).collect::<Vec<I>>()).take_while(|wave| !wave.is_empty())
    }

    /// Runs two jobs, side by side inside [`Self::run`].
    pub(crate) fn both<A: Send, B: Send>(
        &self,
        first: impl FnOnce() -> Result<A> + Send,
        second: impl FnOnce() -> Result<B> + Send,
    ) -> Result<(A, B)> {
        if !IN_POOL.get() {
            return Ok((first()?, second()?));
        }
        let (first, second) = rayon::join(first, second);
        Ok((first?, second?))
    }
}

/// Splits `range` into consecutive ranges of at most `size`.
pub(crate) fn chunks(
    range: std::ops::Range<usize>,
    size: usize,
) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
    let (end, size) = (range.end, size.max(1));
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Locks `mutex`. A thread that panicked with it has already failed the call.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
