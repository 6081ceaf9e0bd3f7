//! Variables, and the ranks and ties that are all a measure sees of them.

mod rounding;
mod sort;
mod support;
mod ties;
mod variable;

pub(crate) use support::{Mass, Support};
pub(crate) use ties::{Scale, Strata, Ties};
pub use variable::{Column, MISSING, Variable};
pub(crate) use variable::{check_sample_count, complete_length};
