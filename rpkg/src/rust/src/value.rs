//! Plain R values, and the tasks that give them.

use extendr_api::prelude::*;
use ndarray::Array2;
use rankdep::{Control, Error, Result, Untestable};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// An R value that any thread can make.
pub enum Value {
    Null,
    /// NaN becomes NA.
    Numbers(Vec<f64>),
    Integers(Vec<i32>),
    Text(String),
    Texts(Vec<String>),
    /// A character vector, as places among its distinct values.
    Labels(Vec<u16>, Vec<String>),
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

    pub fn labels<T>(rows: &[T], label: impl Fn(&T) -> &'static str) -> Self {
        Self::labels_by(rows, &label, |row| label(row).into())
    }

    /// Text that is the same for rows with the same `key`.
    pub fn labels_by<T, K: Ord>(rows: &[T], key: impl Fn(&T) -> K, label: impl Fn(&T) -> String) -> Self {
        let (mut codes, mut labels) = (BTreeMap::new(), Vec::new());
        let code = |row: &T| {
            *codes.entry(key(row)).or_insert_with(|| {
                labels.push(label(row));
                labels.len() as u16 - 1
            })
        };
        Self::Labels(rows.iter().map(code).collect(), labels)
    }

    fn into_r(self) -> Robj {
        let na_for_nan = |number: f64| if number.is_nan() { f64::na() } else { number };
        match self {
            Self::Null => ().into(),
            Self::Numbers(numbers) => numbers.into_iter().map(na_for_nan).collect_robj(),
            Self::Integers(integers) => integers.into(),
            Self::Text(text) => text.into(),
            Self::Texts(texts) => Strings::from_values(texts.into_iter().map(|text| text.replace('\0', ""))).into(),
            Self::Labels(codes, labels) => {
                let (labels, mut text): (Vec<Rstr>, _) =
                    (labels.into_iter().map(Rstr::from).collect(), Strings::new(codes.len()));
                codes.into_iter().enumerate().for_each(|(row, code)| text.set_elt(row, labels[code as usize].clone()));
                text.into()
            }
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
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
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
            fields.push(("reason", Value::Text(reason_name(reason).into())));
        }
        ("failure", Value::List(fields))
    };
    Value::List(vec![outcome.map_or_else(failure, |value| ("value", value))]).into_r()
}

/// R's name for it.
pub fn reason_name(reason: Untestable) -> &'static str {
    match reason {
        Untestable::ConstantX => "constant",
        Untestable::ConstantY => "constant y",
        Untestable::TooFewSamples => "too few samples",
        Untestable::TooFewEvents => "too few events",
    }
}

/// A call with its arguments converted, ready to run on any thread.
pub type Task = Box<dyn FnOnce(&Control) -> Result<Value> + Send>;

pub fn task<T: Into<Value>>(work: impl FnOnce(&Control) -> Result<T> + Send + 'static) -> Result<Task> {
    Ok(Box::new(|control| work(control).map(Into::into)))
}
