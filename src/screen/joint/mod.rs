//! The joint embedding: each pair of features, as one two-column variable, against a phenotype by RDC.

mod bound;
mod pair;
mod sweep;

pub(super) use sweep::{Joint, PILOT_ROUNDS, most_pairs};
