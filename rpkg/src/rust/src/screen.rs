//! Screens, whole or in shares that travel as raw vectors.

use crate::arguments::{Arguments, malformed};
use crate::link::{Link, LinkedSource};
use crate::results::Layout;
use crate::value::{Task, Value, task};
use crate::{options, results};
use rankdep::{Control, Groups, Measure, Part, Plan, Result, Screen, Side, Source, Subjects};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn sources(arguments: &Arguments, link: Option<&Link>) -> Result<(LinkedSource, Option<LinkedSource>)> {
    let y = arguments.list("counts")?.optional("y", |_, _| LinkedSource::new(arguments, "y", link))?;
    Ok((LinkedSource::new(arguments, "x", link)?, y))
}

/// The subjects as a screen takes them, and their scheme.
pub fn subjects(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let ((x, y), codes) = (sources(arguments, link)?, arguments.codes("subject")?);
    let phenotype = arguments.optional("phenotype", |own, name| own.list(name)?.owned_columns())?;
    task(move |control| {
        let y = phenotype.as_ref().map(|own| own as &dyn Source).or(y.as_ref().map(|y| y as &dyn Source));
        let subjects = Subjects::survey(&codes, &x, y, control)?;
        Ok(Value::List(vec![("scheme", subjects.scheme().into()), ("survey", serialised(&subjects)?)]))
    })
}

/// A task that does `work` on the screen that the arguments describe.
pub fn on_screen(
    arguments: &Arguments,
    link: Option<&Link>,
    work: impl FnOnce(Screen<'_>, &Control) -> Result<Value> + Send + 'static,
) -> Result<Task> {
    let (x, y) = sources(arguments, link)?;
    let subjects: Option<Subjects> = arguments.optional("subjects", deserialised)?;
    let survival = arguments.optional("survival", Arguments::survival)?;
    let depths = arguments.list("depths")?;
    let (x_depth, y_depth) = (depths.optional("x", deserialised)?, depths.optional("y", deserialised)?);
    let groups = arguments.optional("groups", |own, name| Groups::new(&own.codes(name)?))?;
    let windows = arguments.optional("windows", |own, name| {
        let (starts, ends) = (own.list(name)?.codes("first")?, own.list(name)?.codes("last")?);
        Ok(Vec::from_iter(starts.into_iter().zip(ends).map(|(first, last)| first as usize..last as usize + 1)))
    })?;
    let (z, options) = (arguments.optional("z", Arguments::variable)?, options::test(arguments, link)?);
    let phenotype = arguments.optional("phenotype", |own, name| own.list(name)?.owned_columns())?;
    let checkpoint = arguments.optional("checkpoint", |own, name| own.text(name).map(String::from))?;
    task(move |control| {
        let y = y.as_ref().map(|y| y as &dyn Source);
        let screen = match (phenotype.into_iter().flatten().next(), y, &options.measure, &groups) {
            (Some(phenotype), Some(w), Some(Measure::Rdc(rdc)), _) => {
                Screen::joint([&x, w], phenotype, z.as_ref(), rdc.clone(), options.permutations)?
                    .with_depth(x_depth, y_depth)?
            }
            (None, Some(genes), ..) if let Some(windows) = windows => {
                Screen::cis([&x, genes], windows, z.as_ref(), y_depth, options.permutations)?
            }
            _ if let Some(y) = &survival => Screen::survival(&x, y, z.as_ref(), options)?.with_depth(x_depth, None)?,
            (Some(_), ..) => return Err(malformed("phenotype")),
            (.., Some(groups)) => {
                Screen::markers(&x, groups, z.as_ref(), x_depth.ok_or_else(|| malformed("depths"))?, options)?
            }
            _ => Screen::new(&x, y, z.as_ref(), options)?.with_depth(x_depth, y_depth)?,
        };
        let screen = subjects.iter().try_fold(screen, Screen::with_subjects)?;
        work(checkpoint.into_iter().fold(screen, Screen::with_checkpoint), control)
    })
}

pub fn matrix(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    on_screen(arguments, link, |screen, control| screen.strengths(control).map(Value::Matrix))
}

pub fn run(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let (pairs, selection) = (arguments.pairs()?, options::selection(&arguments.list("selection")?)?);
    let layout = Layout::of(arguments);
    on_screen(arguments, link, move |screen, control| {
        Ok(results::screen(screen.run(&pairs, &selection, control)?, layout))
    })
}

/// What the checkpoint holds, and the shares of the rest, each with the features that it reads.
pub fn plan(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let (pairs, selection) = (arguments.pairs()?, options::selection(&arguments.list("selection")?)?);
    let parts = arguments.count("parts")?;
    on_screen(arguments, link, move |screen, control| {
        let (plan, done) = screen.plan(&pairs, &selection, control)?;
        let share = |plan: Plan| {
            let [x, y] = [Side::X, Side::Y].map(|side| Value::integers(&plan.features(side), |index| index + 1));
            Ok(("", Value::List(vec![("plan", serialised(&plan)?), ("x", x), ("y", y)])))
        };
        let shares = plan.split(parts).into_iter().map(share).collect::<Result<_>>()?;
        Ok(Value::List(vec![
            ("done", done.as_ref().map_or(Ok(Value::Null), serialised)?),
            ("shares", Value::List(shares)),
        ]))
    })
}

pub fn run_plan(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let plan: Plan = deserialised(arguments, "plan")?;
    on_screen(arguments, link, move |screen, control| serialised(&screen.run_plan(&plan, control)?))
}

pub fn combine(arguments: &Arguments) -> Result<Task> {
    let (parts, layout) = (arguments.list("parts")?, Layout::of(arguments));
    let parts: Option<Vec<Part>> = parts.items().map(|part| postcard::from_bytes(part.as_raw_slice()?).ok()).collect();
    let parts = parts.ok_or_else(|| malformed("parts"))?;
    task(move |_| Ok(results::screen(Part::combine(parts)?, layout)))
}

fn deserialised<T: DeserializeOwned>(arguments: &Arguments, name: &str) -> Result<T> {
    postcard::from_bytes(arguments.raw(name)?).map_err(|_| malformed(name))
}

pub fn serialised(value: &impl Serialize) -> Result<Value> {
    postcard::to_vec(value).map(Value::Raw).map_err(|_| malformed("part"))
}
