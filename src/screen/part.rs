//! What some units of a screen found.

use super::row::ScreenResult;
use super::table::Table;
use crate::error::{Error, Result, require};
use serde::{Deserialize, Serialize};

/// Hashes of all that a screen's result depends on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    /// Of the shapes, `z`, the phenotype or outcome, depths, subjects, windows and the pilot's features. With a
    /// checkpoint, of all features.
    pub data: u64,
    pub options: u64,
    pub seed: u64,
}

impl Identity {
    /// The first way in which `other` differs.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let kinds = [
            (self.data != other.data, "other data"),
            (self.options != other.options, "other options"),
            (self.seed != other.seed, "another seed"),
        ];
        kinds.into_iter().find_map(|(differs, kind)| differs.then_some(kind))
    }
}

/// A share of a screen's result, from [`Screen::run_plan`](super::Screen::run_plan). It can be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub(super) identity: Identity,
    /// The numbers of the units here, and how many the screen has.
    pub(super) units: Vec<u32>,
    pub(super) unit_count: u32,
    pub(super) table: Table,
}

impl Part {
    pub(super) fn merge(&mut self, other: Self) -> Result<()> {
        if let Some(difference) = self.identity.difference(&other.identity) {
            return Err(Error::invalid("parts", format!("must be of one screen, but one has {difference}")));
        }
        self.units.extend(other.units);
        self.table.merge(other.table)
    }

    /// The result of a whole screen, identical to that of [`Screen::run`](super::Screen::run).
    /// Every unit must be there once.
    pub fn combine(parts: impl IntoIterator<Item = Self>) -> Result<ScreenResult> {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().ok_or_else(|| Error::invalid("parts", "must not be empty"))?;
        parts.try_for_each(|part| whole.merge(part))?;
        whole.units.sort_unstable();
        let is_whole = whole.units.iter().copied().eq(0..whole.unit_count);
        require(is_whole, "parts", &format!("each of {} units once", whole.unit_count), whole.units.len())?;
        Ok(whole.table.finish())
    }
}

pub(super) fn serialised(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(value).map_err(|cause| Error::Failed(cause.to_string()))
}
