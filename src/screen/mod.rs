//! Screens: many tests that share their bases and their nulls.
//!
//! ```text
//! source ──blocks──▶ embedding ──bases──▶ sweep ──candidates──▶ p-value ──rows──▶ table
//! ```
//!
//! [`plan`] cuts the pairs into units, and [`driver`] takes each unit through those parts.

mod checkpoint;
mod cis;
mod depth;
mod driver;
mod facade;
mod genes;
mod groups;
mod joint;
mod matched;
mod max_t;
mod p_values;
mod part;
mod permutations;
mod plan;
mod ranks;
mod row;
mod run;
mod shapes;
mod source;
mod study;
mod table;
#[cfg(test)]
mod tests;
mod window_null;

pub use depth::{CountScale, Depth, DepthOptions, DepthRule, Doubt, Verdict};
pub use facade::Screen;
pub use genes::{GeneHit, Lead};
pub use groups::Groups;
pub use part::Part;
pub use plan::{Pairs, Plan};
pub use row::{Contrast, Hit, ScreenResult, Selection, Skipped};
pub use source::{Block, Source};
