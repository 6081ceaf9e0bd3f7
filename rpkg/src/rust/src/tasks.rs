//! The engine's calls, by the names that R uses for them.

use crate::input::{Arguments, malformed};
use crate::output::Value;
use crate::session::Session;
use rankdep::{Control, Part, Result, Scheme};

/// A call with its arguments converted, ready to run on any thread.
pub type Task = Box<dyn FnOnce(&Control) -> Result<Value> + Send>;

pub fn task<T: Into<Value>>(work: impl FnOnce(&Control) -> Result<T> + Send + 'static) -> Result<Task> {
    Ok(Box::new(|control| work(control).map(Into::into)))
}

pub fn prepare(name: &str, arguments: &Arguments, session: Option<&mut Session>) -> Result<Task> {
    let link = session.as_ref().map(|session| session.link.clone());
    let z = arguments.optional("z", Arguments::variable)?;
    let pair = || Ok::<_, rankdep::Error>((arguments.variable("x")?, arguments.variable("y")?));
    let screen = || session.ok_or_else(|| malformed("session"))?.take_screen();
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
        "test" => {
            let ((x, y), options) = (pair()?, arguments.test_options(link.as_ref())?);
            task(move |control| rankdep::dep_test(&x, &y, z.as_ref(), &options, control))
        }
        "joint_test" => {
            let (variables, options) = (arguments.variables("vars")?, arguments.test_options(link.as_ref())?);
            task(move |control| rankdep::joint_test(&variables, z.as_ref(), &options, control))
        }
        "matrix" => {
            let screen = screen()?;
            task(move |control| screen.coefficients(control).map(Value::Matrix))
        }
        "screen" => {
            let (screen, pairs, selection) = (screen()?, arguments.pairs()?, arguments.selection()?);
            task(move |control| screen.run(&pairs, &selection, control))
        }
        "screen_part" => {
            let (screen, pairs, selection, share) =
                (screen()?, arguments.pairs()?, arguments.selection()?, arguments.share()?);
            task(move |control| {
                let part = screen.run_part(&pairs, &selection, share, control)?;
                postcard::to_stdvec(&part).map(Value::Raw).map_err(|_| malformed("part"))
            })
        }
        "screen_combine" => {
            let parts = arguments.list("parts")?;
            let parts = parts.items().map(|part| postcard::from_bytes(part.as_raw_slice()?).ok());
            let parts: Vec<Part> = parts.collect::<Option<_>>().ok_or_else(|| malformed("parts"))?;
            task(move |_| Part::combine(parts))
        }
        _ => Err(malformed(name)),
    }
}
