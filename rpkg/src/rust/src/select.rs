//! Forward selection.

use crate::input::Arguments;
use crate::output::Value;
use crate::runner::Link;
use crate::tasks::{Task, task};
use rankdep::{Result, Selected};

pub fn select(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let (candidates, y) = (arguments.variable("x")?, arguments.variable("y")?);
    let (size, measure) = (arguments.count("size")?, arguments.list("measure")?.measure(link)?);
    task(move |control| {
        let Selected { steps, constant } = rankdep::dep_select(&candidates, &y, size, &measure, control)?;
        Ok(Value::List(vec![
            ("feature", Value::integers(&steps, |step| step.feature as u32 + 1)),
            ("statistic", Value::numbers(&steps, |step| step.statistic)),
            ("constant", Value::integers(&constant, |&feature| feature as u32 + 1)),
        ]))
    })
}
