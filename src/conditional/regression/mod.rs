//! How one variable depends on z: a linear model, and such other terms as the variable shows.
//!
//! A [`Design`] is made once for z. A [`Fit`] grows from it by forward selection, and a [`Trend`] is
//! a fitted column.

mod design;
mod determined;
mod dictionary;
mod evidence;
mod fit;
mod jump;
mod partition;
mod scores;
mod span;
mod trend;

pub(crate) use design::Design;
pub(super) use design::LEAST_FREEDOM;
pub(super) use determined::Course;
pub(super) use fit::{Caution, Fit};
pub(crate) use scores::Scores;
pub(super) use span::{DEPENDENT, Groups, bind, column, owned, scatter};
pub(super) use trend::Trend;
pub(crate) use trend::{MOST_LEVERAGE, settle};
