//! Surveying the depth of one side of a study.

use crate::arguments::{Arguments, malformed};
use crate::link::{Link, LinkedSource};
use crate::screen::serialised;
use crate::value::{Task, Value, task};
use rankdep::{CountScale, Depth, DepthOptions, DepthRule, Doubt, Result, Verdict};

pub fn survey(arguments: &Arguments, link: Option<&Link>) -> Result<Task> {
    let source = LinkedSource::new(arguments, "x", link)?;
    let sizes = arguments.optional("sizes", |own, name| own.numbers(name).map(<[f64]>::to_vec))?;
    let rule = match arguments.text("rule")? {
        "auto" => DepthRule::Auto,
        "always" => DepthRule::Always,
        "never" => DepthRule::Never,
        _ => return Err(malformed("rule")),
    };
    let options = DepthOptions {
        rule,
        sizes,
        is_counts: arguments.flag("is_counts")?,
        is_for_pairs: arguments.flag("is_for_pairs")?,
    };
    task(move |control| {
        let depth = Depth::survey(&source, &options, control)?;
        let verdict = match depth.verdict() {
            Verdict::Ignore => "ignore",
            Verdict::Strata => "strata",
            Verdict::Quantiles => "quantiles",
            Verdict::Covariate => "covariate",
            Verdict::Ask(Doubt::Scores) => "scores",
            Verdict::Ask(Doubt::FewFeatures) => "few features",
            Verdict::Ask(Doubt::Unreadable) => "unreadable",
        };
        Ok(Value::List(vec![
            ("verdict", Value::Text(verdict.into())),
            ("is_normalised", f64::from(depth.is_normalised()).into()),
            ("log_sizes", Value::Numbers(depth.log_sizes())),
            ("factors", depth.to_mean_depth().map_or(Value::Null, Value::Numbers)),
            ("scale", depth.scale().into()),
            ("survey", serialised(&depth)?),
        ]))
    })
}

impl From<CountScale> for Value {
    fn from(scale: CountScale) -> Self {
        let (name, log_base, pseudocount) = match scale {
            CountScale::None | CountScale::Shift(_) => ("linear", 0.0, 0.0),
            CountScale::Logarithm { log_base, pseudocount } => ("logarithm", log_base, pseudocount),
            CountScale::Root => ("root", 0.0, 0.0),
            CountScale::Asinh => ("asinh", 0.0, 0.0),
        };
        Self::List(vec![
            ("name", Self::Text(name.into())),
            ("log_base", log_base.into()),
            ("pseudocount", pseudocount.into()),
        ])
    }
}
