//! The embedding by ranks, within strata if there are any. Pairs with the same two supports make a
//! job, which shares two bases and one exact null.

mod job;
pub(super) mod matrix;
mod permutations;
mod sweep;
mod tiles;

pub(super) use job::{MOST_PAIRS, Ranks};
pub(super) use sweep::RankTests;
