//! The embedding by ranks, within strata or adjusted for covariates. Features with the same support share a
//! basis, and pairs with the same two supports a null.

mod adjusted;
mod embedding;
mod entrants;
mod job;
mod markers;
pub(super) mod matrix;
mod pair;
mod sweep;
mod tiles;
mod trends;

pub(super) use embedding::{MOST_PAIRS, Ranks};
pub(super) use sweep::RankTests;
