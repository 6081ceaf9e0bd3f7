//! The shapes of listed pairs.

use crate::arguments::{Arguments, malformed};
use crate::link::Link;
use crate::screen::on_screen;
use crate::value::{Task, Value, task};
use rankdep::{Description, Pairs, Result, Screen, Shape, TestOptions};

pub fn of_pairs(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let Pairs::Listed(pairs) = arguments.pairs()? else { return Err(malformed("pairs")) };
    on_screen(arguments, link, move |screen, control| Ok(columns(&screen.shapes(&pairs, control)?)))
}

/// Of the first of two columns along the second, and the reverse.
pub fn both_ways(arguments: &Arguments) -> Result<Task> {
    let (pair, z) = (arguments.list("pair")?.owned_columns()?, arguments.optional("z", Arguments::variable)?);
    task(move |control| {
        let screen = Screen::new(&pair, None, z.as_ref(), TestOptions::default())?;
        Ok(columns(&screen.shapes(&[(0, 1), (1, 0)], control)?))
    })
}

fn columns(found: &[Option<Description>]) -> Value {
    let name = |own: &Option<Description>| match own.map(|own| own.shape) {
        Some(Shape::Increasing) => "increasing",
        Some(Shape::Decreasing) => "decreasing",
        Some(Shape::Peak) => "peak",
        Some(Shape::Valley) => "valley",
        Some(Shape::Wave) => "wave",
        Some(Shape::Spread) => "spread",
        Some(Shape::Flat) | None => "none",
    };
    Value::List(vec![
        ("shape", Value::labels(found, name)),
        ("turn", Value::numbers(found, |own| own.and_then(|own| own.turn).unwrap_or(f64::NAN))),
        ("p.monotone", Value::numbers(found, |own| own.map_or(f64::NAN, |own| own.p_monotone))),
    ])
}
