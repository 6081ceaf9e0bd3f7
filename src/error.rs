//! What can go wrong, as values.

use serde::{Deserialize, Serialize};

/// The result of every fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is outside its domain.
    #[error("`{argument}` {problem}.")]
    Invalid {
        /// The argument's name.
        argument: &'static str,
        /// What is wrong with it, as the rest of a sentence.
        problem: String,
    },
    /// The arguments are valid, but the data define no answer.
    #[error(transparent)]
    Untestable(#[from] Untestable),
    /// The job would pass a stated limit, or the machine's memory.
    #[error("{problem}. {advice}.")]
    TooLarge {
        /// What was asked for, and the limit.
        problem: String,
        /// Which argument to change.
        advice: &'static str,
    },
    /// [`Control::cancel`](crate::Control::cancel) was called.
    #[error("The computation was cancelled.")]
    Cancelled,
    /// The operating system or a matrix factorisation failed.
    #[error("{0}.")]
    Failed(String),
}

/// Why valid data have no coefficient or p-value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Untestable {
    /// The first variable takes one value (in each stratum).
    #[error("x is constant")]
    ConstantX,
    /// The second variable takes one value (in each stratum).
    #[error("y is constant")]
    ConstantY,
    /// There are under two samples, or so few that the two bases must overlap.
    #[error("too few samples")]
    TooFewSamples,
    /// A censored outcome has under two events, or under two more for each term of `z`.
    #[error("too few events")]
    TooFewEvents,
}

impl Error {
    pub(crate) fn invalid(argument: &'static str, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::Invalid { argument, problem }
    }
}

/// Refuses an argument unless `holds`; `rule` completes "must be".
pub(crate) fn require(holds: bool, argument: &'static str, rule: &str, value: impl std::fmt::Debug) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::invalid(argument, format!("must be {rule}, not {value:?}")))
}

/// Sets data that define no answer apart from real failures.
pub(crate) fn if_testable<T>(result: Result<T>) -> Result<std::result::Result<T, Untestable>> {
    match result {
        Err(Error::Untestable(reason)) => Ok(Err(reason)),
        other => other.map(Ok),
    }
}
