//! The engine's calls, by the names that R uses for them.

use crate::arguments::{Arguments, malformed};
use crate::link::Link;
use crate::value::{Task, Value, task};
use crate::{depth, fit, genotypes, options, screen, select, shapes};
use rankdep::{Chs, Conditioning, Measure, Permutations, Rdc, Result, Scheme};

pub fn prepare(name: &str, arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let z = || arguments.optional("z", Arguments::variable);
    let pair = || Ok::<_, rankdep::Error>((arguments.variable("x")?, arguments.variable("y")?));
    match name {
        "rdc" => {
            let ((x, y), options) = (pair()?, options::rdc(&arguments.list("measure")?, link)?);
            task(move |control| rankdep::rdc(&x, &y, &options, control))
        }
        "chs" => {
            let (variables, z, options) =
                (arguments.variables("vars")?, z()?, options::chs(&arguments.list("measure")?)?);
            task(move |control| rankdep::chs_joint(&variables, z.as_ref(), &options, control))
        }
        "scheme" => {
            let (z, conditioning) = (z()?, Conditioning { detrend: arguments.flag("detrend")? });
            let measure = match arguments.text("method")? {
                "auto" => None,
                "chs" => Some(Measure::Chs(Chs::for_tests())),
                _ => Some(Measure::Multiscale),
            };
            task(move |_| z.as_ref().map_or(Ok(Scheme::Free), |z| Scheme::given(z, measure.as_ref(), &conditioning)))
        }
        "is_constant" => {
            let x = arguments.variable("x")?;
            task(move |_| Ok(f64::from(x.is_constant())))
        }
        "defaults" => task(|_| Ok(defaults())),
        "test" => {
            let ((x, y), z, options) = (pair()?, z()?, options::test(arguments, link)?);
            let subjects = arguments.optional("subject", Arguments::codes)?;
            let survival = arguments.optional("survival", Arguments::survival)?;
            task(move |control| match (survival, subjects) {
                (Some(y), subjects) => {
                    rankdep::survival_test(&x, &y, subjects.as_deref(), z.as_ref(), &options, control)
                }
                (None, Some(subjects)) => rankdep::subject_test([&x, &y], &subjects, z.as_ref(), &options, control),
                (None, None) => rankdep::dep_test(&x, &y, z.as_ref(), &options, control),
            })
        }
        "joint_test" => {
            let (variables, z, options) = (arguments.variables("vars")?, z()?, options::test(arguments, link)?);
            task(move |control| rankdep::joint_test(&variables, z.as_ref(), &options, control))
        }
        "fit" => fit::fit(arguments, link),
        "predict" => fit::predict(arguments, link),
        "select" => select::select(arguments, link),
        "depth" => depth::survey(arguments, link),
        "catalogue" => genotypes::catalogue(arguments),
        "genotypes" => genotypes::read(arguments),
        "subjects" => screen::subjects(arguments, link),
        "shapes" => shapes::of_pairs(arguments, link),
        "shape" => shapes::both_ways(arguments),
        "matrix" => screen::matrix(arguments, link),
        "screen" => screen::run(arguments, link),
        "plan" => screen::plan(arguments, link),
        "run_plan" => screen::run_plan(arguments, link),
        "combine" => screen::combine(arguments),
        _ => Err(malformed(name)),
    }
}

/// The defaults that R's signatures do not show, and those that they must agree with.
fn defaults() -> Value {
    let (rdc, count) = (Rdc::default(), Permutations::default().count);
    let values = [
        ("k", rdc.k as f64),
        ("s", rdc.s),
        ("eps", Chs::default().eps),
        ("test_eps", Chs::for_tests().eps),
        ("B", count as f64),
    ];
    Value::List(values.map(|(name, value)| (name, value.into())).into())
}
