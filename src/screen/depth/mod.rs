//! Sequencing depth: whether features are counts, how deep each sample is, and how that is taken out.
//!
//! [`Depth::survey`] reads a source before its screen does. An [`Equaliser`] then changes each feature on its
//! way to the embedding. `docs/depth.md` gives the reasons.

mod amounts;
mod equaliser;
mod excerpt;
mod gaps;
mod lattice;
mod look;
mod quantiles;
mod ratios;
mod scale;
mod storage;
mod strata;
mod survey;
mod thinning;
mod totals;

pub(super) use equaliser::Equaliser;
pub use scale::CountScale;
pub use survey::{Depth, DepthOptions, DepthRule, Doubt, Verdict};
