//! Variables, and the ranks and ties that are all a measure sees of them.

mod aligned;
mod counted;
mod ranked;
mod rounding;
mod sort;
mod sparse;
mod support;
mod variable;

pub(crate) use ranked::{Ranked, Scale, Strata};
pub(crate) use rounding::{are_one_value, leading_bits};
pub(crate) use sort::{sorted_rows, ties};
pub use sparse::SparseColumn;
pub(crate) use sparse::{Atoms, SparseAtoms, Values};
pub(crate) use support::{Mass, Support};
pub use variable::{Column, MISSING, Variable};
pub(crate) use variable::{check_sample_count, complete_length, complete_rows};
