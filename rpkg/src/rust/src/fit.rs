//! Fitted models, to plain R values and back.

use crate::arguments::{Arguments, malformed};
use crate::link::Link;
use crate::options;
use crate::value::{Task, Value, task};
use ndarray::Array2;
use rankdep::{Activation, FeatureMap, FitOptions, Margin, Result, Transform};

pub fn fit(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let (x, y) = (arguments.variable("x")?, arguments.variable("y")?);
    let options = FitOptions {
        rdc: options::rdc(&arguments.list("measure")?, link)?,
        components: arguments.count("ncomp")?,
        ridge: arguments.number("ridge")?,
    };
    task(move |control| {
        let fit = rankdep::rdc_fit(&x, &y, &options, control)?;
        Ok(Value::List(vec![("cor", Value::Numbers(fit.correlations)), ("x", stored(fit.x)), ("y", stored(fit.y))]))
    })
}

pub fn predict(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let f = options::rdc(&arguments.list("measure")?, link)?.f;
    let (transform, data) = (restored(&arguments.list("transform")?, f)?, arguments.variable("data")?);
    task(move |control| transform.scores(&data, control).map(Value::Matrix))
}

fn stored(Transform { map, origin, coefficients, intercepts, .. }: Transform) -> Value {
    let margin = |Margin { values, cumulative }| {
        ("", Value::List(vec![("values", Value::Numbers(values)), ("cumulative", Value::Numbers(cumulative))]))
    };
    let shape = (map.levels.len(), map.levels.first().map_or(0, Vec::len));
    Value::List(vec![
        ("margins", Value::List(map.margins.into_iter().map(margin).collect())),
        ("levels", Value::Matrix(Array2::from_shape_fn(shape, |(level, column)| map.levels[level][column].into()))),
        ("weights", Value::Numbers(map.weights)),
        ("origin", Value::Numbers(origin)),
        ("intercepts", Value::Numbers(intercepts)),
        ("coefficients", Value::Matrix(coefficients)),
    ])
}

fn restored(stored: &Arguments, f: Activation) -> Result<Transform> {
    let margin = |list| {
        let list = Arguments::new(list).map_err(|_| malformed("margins"))?;
        Ok(Margin { values: list.numbers("values")?.to_vec(), cumulative: list.numbers("cumulative")?.to_vec() })
    };
    let (margins, levels) = (stored.list("margins")?, stored.matrix("levels")?);
    let map = FeatureMap {
        margins: margins.items().map(margin).collect::<Result<_>>()?,
        levels: levels.outer_iter().map(|codes| codes.iter().map(|&code| code as u32).collect()).collect(),
        weights: stored.numbers("weights")?.to_vec(),
    };
    Ok(Transform {
        map,
        f,
        origin: stored.numbers("origin")?.to_vec(),
        intercepts: stored.numbers("intercepts")?.to_vec(),
        coefficients: stored.matrix("coefficients")?.to_owned(),
    })
}
