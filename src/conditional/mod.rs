//! Tests given a z that strata cannot hold, for which no exact test exists (Shah and Peters 2020).
//!
//! Each variable is [regressed](regression) on z. The multiscale measure and RDC then compare [`Adjusted`]
//! bases, and CHS permutes within [`matched`] blocks. `docs/conditional.md` gives the reasons.

mod adjusted;
mod blocks;
mod functions;
pub(crate) mod matched;
mod pair;
mod regression;
mod residuals;

pub(crate) use adjusted::{Adjusted, Adjuster};
pub(crate) use functions::FREEDOM_EACH;
pub(crate) use regression::{MOST_LEVERAGE, Scores, settle};
pub(crate) use residuals::{gaps, is_tied};
