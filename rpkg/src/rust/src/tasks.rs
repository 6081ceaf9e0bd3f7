//! The engine's calls, by the names that R uses for them.

use crate::input::{Arguments, malformed};
use crate::output::Value;
use crate::runner::Runner;
use rankdep::{Control, JointFilter, JointPart, Part, Result, Scheme};
use serde::{Serialize, de::DeserializeOwned};

/// A call with its arguments converted, ready to run on any thread.
pub type Task = Box<dyn FnOnce(&Control) -> Result<Value> + Send>;

pub fn task<T: Into<Value>>(work: impl FnOnce(&Control) -> Result<T> + Send + 'static) -> Result<Task> {
    Ok(Box::new(|control| work(control).map(Into::into)))
}

pub fn prepare(name: &str, arguments: &Arguments, runner: Option<&mut Runner>) -> Result<Task> {
    let link = runner.as_ref().map(|runner| runner.link.clone());
    let z = arguments.optional("z", Arguments::variable)?;
    let pair = || Ok::<_, rankdep::Error>((arguments.variable("x")?, arguments.variable("y")?));
    let runner = || runner.ok_or_else(|| malformed("runner"));
    match name {
        "rdc" => {
            let ((x, y), options) = (pair()?, arguments.list("measure")?.rdc(link.as_ref())?);
            task(move |control| rankdep::rdc(&x, &y, &options, control))
        }
        "chs" => {
            let (variables, options) = (arguments.variables("vars")?, arguments.list("measure")?.chs()?);
            task(move |control| rankdep::chs_joint(&variables, z.as_ref(), &options, control))
        }
        "scheme" => task(move |_| z.as_ref().map_or(Ok(Scheme::Free), Scheme::of)),
        "is_constant" => {
            let x = arguments.variable("x")?;
            task(move |_| Ok(f64::from(x.is_constant())))
        }
        "test" => {
            let ((x, y), options) = (pair()?, arguments.test_options(link.as_ref())?);
            task(move |control| rankdep::dep_test(&x, &y, z.as_ref(), &options, control))
        }
        "joint_test" => {
            let (variables, options) = (arguments.variables("vars")?, arguments.test_options(link.as_ref())?);
            task(move |control| rankdep::joint_test(&variables, z.as_ref(), &options, control))
        }
        "fit" => crate::fit::fit(arguments, link.as_ref()),
        "predict" => crate::fit::predict(arguments, link.as_ref()),
        "select" => crate::select::select(arguments, link.as_ref()),
        "matrix" => {
            let screen = runner()?.take_screen()?;
            task(move |control| screen.coefficients(control).map(Value::Matrix))
        }
        "screen" => {
            let (screen, pairs, selection) = (runner()?.take_screen()?, arguments.pairs()?, arguments.selection()?);
            match arguments.share()? {
                None => task(move |control| screen.run(&pairs, &selection, control)),
                Some(share) => task(move |control| serialised(&screen.run_part(&pairs, &selection, share, control)?)),
            }
        }
        "joint_screen" => {
            let (screen, pairs, selection) =
                (runner()?.take_joint_screen()?, arguments.pairs()?, arguments.selection()?);
            let filter = JointFilter { max_r2: arguments.number("max_r2")?, min_rdc: arguments.number("min_rdc")? };
            match arguments.share()? {
                None => task(move |control| screen.run(&pairs, &selection, &filter, control)),
                Some(share) => {
                    task(move |control| serialised(&screen.run_part(&pairs, &selection, &filter, share, control)?))
                }
            }
        }
        "screen_combine" => {
            let parts = parts(arguments)?;
            task(move |_| Part::combine(parts))
        }
        "joint_screen_combine" => {
            let parts = parts(arguments)?;
            task(move |_| JointPart::combine(parts))
        }
        _ => Err(malformed(name)),
    }
}

fn serialised(part: &impl Serialize) -> Result<Value> {
    postcard::to_stdvec(part).map(Value::Raw).map_err(|_| malformed("part"))
}

fn parts<P: DeserializeOwned>(arguments: &Arguments) -> Result<Vec<P>> {
    let parts = arguments.list("parts")?;
    let parts = parts.items().map(|part| postcard::from_bytes(part.as_raw_slice()?).ok());
    parts.collect::<Option<_>>().ok_or_else(|| malformed("parts"))
}
