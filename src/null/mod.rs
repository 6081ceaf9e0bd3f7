//! Null distributions of a statistic under permutation, and the p-values read from them.

pub(crate) mod adjust;
mod bound;
mod budget;
mod distribution;
mod enumerate;
mod index;
mod layout;
mod log_p_map;
mod p_value;
mod permuted;
mod splitting;

pub(crate) use bound::is_rarer_than;
pub(crate) use budget::{Budget, Effort};
pub(crate) use distribution::Null;
pub(crate) use index::StepIndex;
pub(crate) use layout::Margins;
pub(crate) use log_p_map::LogPMap;
pub use p_value::{PType, PValue, Permutations};
