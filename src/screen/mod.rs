//! Screens: many tests that share their bases and their nulls.
//!
//! ```text
//! source ──blocks──▶ embedding ──bases──▶ sweep ──candidates──▶ p-value ──rows──▶ table
//! ```
//!
//! [`plan`] cuts the pairs into units, and [`driver`] takes each unit through those parts.

mod checkpoint;
mod driver;
mod facade;
mod joint;
mod matched;
mod max_t;
mod p_values;
mod part;
mod plan;
mod ranks;
mod row;
mod source;
mod table;
#[cfg(test)]
mod tests;

pub use facade::Screen;
pub use part::Part;
pub use plan::{Pairs, Plan};
pub use row::{Hit, ScreenResult, Selection, Skipped};
pub use source::{Block, Source};
