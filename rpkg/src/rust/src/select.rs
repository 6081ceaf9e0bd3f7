//! Forward selection.

use crate::arguments::Arguments;
use crate::link::Link;
use crate::options;
use crate::value::{Task, Value, task};
use rankdep::{Result, Selected};

pub fn select(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let (candidates, y) = (arguments.variable("x")?, arguments.variable("y")?);
    let (size, measure) = (arguments.count("size")?, options::measure(&arguments.list("measure")?, link)?);
    task(move |control| {
        let Selected { steps, constant, .. } = rankdep::dep_select(&candidates, &y, size, &measure, control)?;
        Ok(Value::List(vec![
            ("feature", Value::integers(&steps, |step| step.feature as u32 + 1)),
            ("statistic", Value::numbers(&steps, |step| step.statistic)),
            ("constant", Value::integers(&constant, |&feature| feature as u32 + 1)),
        ]))
    })
}
