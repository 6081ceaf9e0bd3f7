//! A censored outcome. At each event, the one who has it is a draw from those still at risk.

mod hazards;
mod risk_sets;

pub(super) use hazards::Hazards;
pub(crate) use hazards::Tested;

use super::subjects::Subjects;
use crate::data::{Column, Variable};
use crate::error::{Error, Result, require};

/// Right-censored times.
#[derive(Clone, Debug)]
pub struct Survival {
    /// The times, as the one feature of a screen's `y`.
    pub(crate) times: Vec<Column<'static>>,
    pub(crate) events: Vec<bool>,
}

impl Survival {
    /// From each sample's time, and whether it ended in an event. No time may be missing.
    pub fn new(times: Vec<f64>, events: Vec<bool>) -> Result<Self> {
        require(times.len() == events.len(), "y", "as many times as events", (times.len(), events.len()))?;
        if times.iter().any(|time| time.is_nan()) {
            return Err(Error::invalid("y", "has missing values"));
        }
        Ok(Self { times: vec![Column::Numeric(times.into())], events })
    }

    pub(super) fn samples(&self) -> usize {
        self.events.len()
    }

    pub(crate) fn variable(&self) -> Variable<'_> {
        let events = Column::Categorical(self.events.iter().map(|&event| u32::from(event)).collect());
        vec![self.times[0].borrowed(), events].into()
    }

    /// With one time for each subject.
    pub(super) fn of_subjects(&self, subjects: &Subjects) -> Result<Self> {
        let own = subjects.of_fixed(&self.variable()).ok_or_else(several_times)?;
        Self::new(
            own.columns[0].as_numbers().to_vec(),
            own.columns[1].as_numbers().iter().map(|&own| own > 0.0).collect(),
        )
    }
}

pub(super) fn several_times() -> Error {
    Error::invalid("y", "has several censored times for one `subject`, which is not supported. Keep one for each")
}
