//! Null distributions of a statistic under permutation, and the p-values read from them.

pub(crate) mod adjust;
mod bound;
mod distribution;
mod enumerate;
mod index;
mod layout;
mod p_value;
mod pairing;
mod splitting;

pub(crate) use bound::is_rarer_than;
pub(crate) use distribution::{Effort, Null};
pub(crate) use index::StepIndex;
pub(crate) use layout::Margins;
pub use p_value::{PType, PValue, Permutations};
pub(crate) use pairing::Pairing;
