//! From the engine's results to plain R values.

use extendr_api::prelude::*;
use ndarray::Array2;
use rankdep::{Error, JointResult, PValue, Result, Scheme, ScreenResult, TestResult, Untestable};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// An R value that any thread can make.
pub enum Value {
    Null,
    /// NaN becomes NA.
    Numbers(Vec<f64>),
    Integers(Vec<i32>),
    Text(String),
    Raw(Vec<u8>),
    Matrix(Array2<f64>),
    List(Vec<(&'static str, Value)>),
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Numbers(vec![number])
    }
}

impl Value {
    pub fn numbers<T>(rows: &[T], field: impl Fn(&T) -> f64) -> Self {
        Self::Numbers(rows.iter().map(field).collect())
    }

    pub fn integers<T>(rows: &[T], field: impl Fn(&T) -> u32) -> Self {
        Self::Integers(rows.iter().map(|row| field(row) as i32).collect())
    }

    /// The columns `p.value`, `p.error` and `p.type`, the last as an index into R's names for them.
    pub fn p_values<T>(rows: &[T], field: impl Fn(&T) -> PValue) -> [(&'static str, Self); 3] {
        [
            ("p.value", Self::numbers(rows, |row| field(row).p)),
            ("p.error", Self::numbers(rows, |row| field(row).error)),
            ("p.type", Self::integers(rows, |row| field(row).kind as u32 + 1)),
        ]
    }

    fn into_r(self) -> Robj {
        let na_for_nan = |number: f64| if number.is_nan() { f64::na() } else { number };
        match self {
            Self::Null => ().into(),
            Self::Numbers(numbers) => numbers.into_iter().map(na_for_nan).collect_robj(),
            Self::Integers(integers) => integers.into(),
            Self::Text(text) => text.into(),
            Self::Raw(bytes) => Raw::from_bytes(&bytes).into(),
            Self::Matrix(matrix) => {
                RMatrix::new_matrix(matrix.nrows(), matrix.ncols(), |i, j| na_for_nan(matrix[(i, j)])).into()
            }
            Self::List(fields) => {
                List::from_pairs(fields.into_iter().map(|(name, value)| (name, value.into_r())).collect::<Vec<_>>())
                    .into()
            }
        }
    }
}

/// Turns a panic into a failure.
pub fn guarded(work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Failed(format!("Internal error in rankdep: {}", text.unwrap_or("a panic"))))
    })
}

pub fn reply(outcome: Result<Value>) -> Robj {
    let failure = |error: Error| {
        let kind = match error {
            Error::Invalid { .. } => "input",
            Error::TooLarge { .. } => "limit",
            Error::Untestable(_) => "untestable",
            _ => "engine",
        };
        let mut fields = vec![("kind", Value::Text(kind.into())), ("message", Value::Text(error.to_string()))];
        if let Error::Untestable(reason) = error {
            fields.push(("reason", Value::integers(&[reason], reason_code)));
        }
        ("failure", Value::List(fields))
    };
    Value::List(vec![outcome.map_or_else(failure, |value| ("value", value))]).into_r()
}

/// An index into R's names for the reasons.
pub fn reason_code(reason: &Untestable) -> u32 {
    *reason as u32 + 1
}

impl From<Scheme> for Value {
    fn from(scheme: Scheme) -> Self {
        let (name, strata) = match scheme {
            Scheme::Free => ("free", 1),
            Scheme::Strata(strata) => ("strata", strata),
            Scheme::Matched(strata) => ("matched", strata),
        };
        Self::List(vec![("name", Self::Text(name.into())), ("strata", (strata as f64).into())])
    }
}

impl From<TestResult> for Value {
    fn from(test: TestResult) -> Self {
        let mut fields = vec![
            ("statistic", test.statistic.into()),
            ("estimate", test.estimate.into()),
            ("resolution", test.resolution.map_or(Self::Null, |(x, y)| Self::integers(&[x, y], |&size| size as u32))),
            ("outcomes", (test.outcomes as f64).into()),
            ("scheme", test.scheme.into()),
            ("informative", (test.informative as f64).into()),
            ("null", Self::Numbers(test.null)),
        ];
        fields.extend(Self::p_values(&[test.p_value], |&p_value| p_value));
        Self::List(fields)
    }
}

impl From<ScreenResult> for Value {
    fn from(ScreenResult { hits, adjusted, tests, untestable, least_p, skipped, informative }: ScreenResult) -> Self {
        let mut rows = vec![
            ("x", Self::integers(&hits, |hit| hit.x + 1)),
            ("y", Self::integers(&hits, |hit| hit.y + 1)),
            ("n", Self::integers(&hits, |hit| hit.samples)),
            ("statistic", Self::numbers(&hits, |hit| hit.statistic)),
            ("estimate", Self::numbers(&hits, |hit| hit.estimate)),
            ("spearman", Self::numbers(&hits, |hit| hit.spearman)),
            (
                "resolution",
                Self::integers(&hits, |hit| hit.resolution.map_or(0, |(x, y)| 10_000 * u32::from(x) + u32::from(y))),
            ),
        ];
        rows.extend(Self::p_values(&hits, |hit| hit.p_value));
        rows.push(("adj.p.value", Self::Numbers(adjusted)));
        let skipped = vec![
            ("x", Self::integers(&skipped, |pair| pair.x + 1)),
            ("n", Self::integers(&skipped, |pair| pair.samples)),
            ("reason", Self::integers(&skipped, |pair| reason_code(&pair.reason))),
        ];
        Self::List(vec![
            ("rows", Self::List(rows)),
            ("skipped", Self::List(skipped)),
            ("informative", informative.map_or(Self::Null, |samples| (samples as f64).into())),
            ("tests", (tests as f64).into()),
            ("untestable", (untestable as f64).into()),
            ("least_p", least_p.into()),
        ])
    }
}

impl From<JointResult> for Value {
    fn from(JointResult { hits, adjusted, tests, untestable, least_p }: JointResult) -> Self {
        let mut rows = vec![
            ("x", Self::integers(&hits, |hit| hit.x + 1)),
            ("w", Self::integers(&hits, |hit| hit.w + 1)),
            ("n", Self::integers(&hits, |hit| hit.samples)),
            ("statistic", Self::numbers(&hits, |hit| hit.statistic)),
            ("estimate", Self::numbers(&hits, |hit| hit.statistic)),
            ("r.squared", Self::numbers(&hits, |hit| hit.r_squared)),
            ("rdc.x", Self::numbers(&hits, |hit| hit.own_rdc[0])),
            ("rdc.w", Self::numbers(&hits, |hit| hit.own_rdc[1])),
        ];
        rows.extend(Self::p_values(&hits, |hit| hit.p_value));
        rows.push(("adj.p.value", Self::Numbers(adjusted)));
        Self::List(vec![
            ("rows", Self::List(rows)),
            ("tests", (tests as f64).into()),
            ("untestable", (untestable as f64).into()),
            ("least_p", least_p.into()),
        ])
    }
}
