//! The engine's results as R's lists.

use crate::arguments::Arguments;
use crate::value::Value;
use rankdep::{Contrast, GeneHit, Hit, Lead, Measure, PType, PValue, Scheme, ScreenResult, TestResult};

/// The columns `p.value`, `p.error` and `p.type`.
fn p_values<T>(rows: &[T], field: impl Fn(&T) -> PValue) -> [(&'static str, Value); 3] {
    let kind = |row: &T| match field(row).kind {
        PType::Exact => "exact",
        PType::Sampled => "sampled",
        PType::Tail => "tail",
        PType::Saddlepoint => "saddlepoint",
        PType::Floor => "floor",
    };
    [
        ("p.value", Value::numbers(rows, |row| field(row).p)),
        ("p.error", Value::numbers(rows, |row| field(row).error)),
        ("p.type", Value::labels(rows, kind)),
    ]
}

impl From<Scheme> for Value {
    fn from(scheme: Scheme) -> Self {
        let (name, strata) = match scheme {
            Scheme::Free => ("free", 1),
            Scheme::Strata(strata) => ("strata", strata),
            Scheme::Matched(strata) => ("matched", strata),
            Scheme::Adjusted => ("adjusted", 1),
            Scheme::BetweenSubjects(_) => ("between subjects", 1),
            Scheme::WithinSubjects(_) => ("within subjects", 1),
            Scheme::RiskSets => ("risk sets", 1),
        };
        let method = match scheme.recommended() {
            Measure::Multiscale => "multiscale",
            Measure::Rdc(_) => "rdc",
            Measure::Chs(_) => "chs",
        };
        Self::List(vec![
            ("name", Self::Text(name.into())),
            ("strata", (strata as f64).into()),
            ("method", Self::Text(method.into())),
        ])
    }
}

impl From<TestResult> for Value {
    fn from(test: TestResult) -> Self {
        let mut fields = vec![
            ("statistic", test.statistic.into()),
            ("estimate", test.estimate.into()),
            ("resolution", test.resolution.map_or(Self::Null, |(x, y)| Self::integers(&[x, y], |&size| size as u32))),
            ("outcomes", (test.outcomes as f64).into()),
            ("informative", (test.informative as f64).into()),
            ("null", Self::Numbers(test.null)),
            ("scheme", test.scheme.into()),
            ("hazard.ratio", test.hazard_ratio.map_or(Self::Null, Self::from)),
        ];
        fields.extend(p_values(&[test.p_value], |&p_value| p_value));
        Self::List(fields)
    }
}

/// Which columns a screen has.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Plain,
    Joint,
    Markers,
    Genes,
    Survival,
    TwoGroups,
}

impl Layout {
    pub fn of(arguments: &Arguments) -> Self {
        match (arguments.find("phenotype"), arguments.find("groups")) {
            (Some(_), _) => Self::Joint,
            (_, Some(_)) => Self::Markers,
            _ if arguments.find("windows").is_some() => Self::Genes,
            _ if arguments.find("survival").is_some() => Self::Survival,
            _ if arguments.find("two_groups").is_some() => Self::TwoGroups,
            _ => Self::Plain,
        }
    }
}

pub fn screen(result: ScreenResult, layout: Layout) -> Value {
    if layout == Layout::Genes {
        return genes(&result.genes);
    }
    let is_joint = layout == Layout::Joint;
    let ScreenResult { hits, adjusted, tests, untestable, least_p, skipped, informative, .. } = result;
    let mut rows = vec![
        ("x", Value::integers(&hits, |hit| hit.x + 1)),
        (if is_joint { "w" } else { "y" }, Value::integers(&hits, |hit| hit.y + 1)),
        ("n", Value::integers(&hits, |hit| hit.samples)),
        ("statistic", Value::numbers(&hits, |hit| hit.statistic)),
        ("estimate", Value::numbers(&hits, |hit| hit.estimate)),
    ];
    if is_joint {
        rows.push(("r.squared", Value::numbers(&hits, |hit| hit.r_squared)));
        rows.extend(
            [("rdc.x", 0), ("rdc.w", 1)].map(|(name, side)| (name, Value::numbers(&hits, |hit| hit.own_rdc[side]))),
        );
    } else {
        let label = |hit: &Hit| resolution_label(hit.resolution);
        rows.push(("spearman", Value::numbers(&hits, |hit| hit.spearman)));
        rows.push(("resolution", Value::labels_by(&hits, |hit| hit.resolution, label)));
    }
    if layout == Layout::Survival {
        rows.push(("hazard.ratio", Value::numbers(&hits, |hit| hit.hazard_ratio)));
    }
    let column = |field: fn(Contrast) -> f64| Value::numbers(&hits, |hit| hit.contrast.map_or(f64::NAN, field));
    if layout == Layout::TwoGroups {
        rows.extend([("auc", column(|own| own.auc)), ("difference", column(|own| own.difference))]);
    }
    if layout == Layout::Markers {
        rows.extend([
            ("auc", column(|own| own.auc)),
            ("log2fc", column(|own| own.log2_fold)),
            ("pct.in", column(|own| 100.0 * own.seen[0])),
            ("pct.out", column(|own| 100.0 * own.seen[1])),
        ]);
    }
    rows.extend(p_values(&hits, |hit| hit.p_value));
    rows.push(("adj.p.value", Value::Numbers(adjusted)));
    let is_difference = |own: Contrast| own.log2_fold == own.difference && own.difference != 0.0;
    let has_logarithms = hits.iter().filter_map(|hit| hit.contrast).any(is_difference);
    let skipped = vec![
        ("x", Value::integers(&skipped, |pair| pair.x + 1)),
        ("n", Value::integers(&skipped, |pair| pair.samples)),
        ("reason", Value::labels(&skipped, |pair| crate::value::reason_name(pair.reason))),
    ];
    Value::List(vec![
        ("rows", Value::List(rows)),
        ("skipped", Value::List(skipped)),
        ("informative", informative.map_or(Value::Null, |samples| (samples as f64).into())),
        ("tests", (tests as f64).into()),
        ("untestable", (untestable as f64).into()),
        ("least_p", least_p.into()),
        ("has_logarithms", f64::from(has_logarithms).into()),
    ])
}

fn resolution_label(resolution: Option<(u16, u16)>) -> String {
    resolution.map_or(String::new(), |(x, y)| format!("{x}x{y}"))
}

fn genes(genes: &[GeneHit]) -> Value {
    let of_lead = |field: fn(Lead) -> f64| Value::numbers(genes, |gene| gene.lead.map_or(f64::NAN, field));
    let resolution = |gene: &GeneHit| gene.lead.map(|lead| lead.resolution);
    Value::List(vec![
        ("y", Value::integers(genes, |gene| gene.gene + 1)),
        ("x", of_lead(|lead| f64::from(lead.variant + 1))),
        ("variants", Value::integers(genes, |gene| gene.variants)),
        ("maf", of_lead(|lead| lead.maf)),
        ("slope", of_lead(|lead| lead.slope[0])),
        ("slope.se", of_lead(|lead| lead.slope[1])),
        ("resolution", Value::labels_by(genes, resolution, |gene| resolution_label(resolution(gene)))),
        ("lead.p.value", of_lead(Lead::p_value)),
        ("p.value", Value::numbers(genes, |gene| gene.p)),
        ("adj.p.value", Value::numbers(genes, |gene| gene.adjusted)),
        ("threshold", Value::numbers(genes, |gene| gene.threshold)),
    ])
}
