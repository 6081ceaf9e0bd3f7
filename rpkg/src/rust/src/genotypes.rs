//! Listing and reading a genotype file.

use crate::arguments::{Arguments, malformed};
use crate::value::{Task, Value, task};
use rankdep::{Field, GenotypeFile, Place, Result, Variant};

fn file(arguments: &Arguments) -> Result<GenotypeFile> {
    let field = match arguments.text("field")? {
        "auto" => Field::Auto,
        "GT" => Field::Calls,
        "DS" => Field::Dosages,
        _ => return Err(malformed("field")),
    };
    Ok(GenotypeFile { path: arguments.text("path")?.into(), field })
}

/// An offset has 64 bits, so R holds its two halves.
pub fn catalogue(arguments: &Arguments) -> Result<Task> {
    let file = file(arguments)?;
    task(move |control| {
        let catalogue = file.catalogue(control)?;
        let variants = &catalogue.variants;
        let texts = |field: fn(&Variant) -> &String| Value::Texts(variants.iter().map(field).cloned().collect());
        let listed = vec![
            ("id", texts(|own| &own.id)),
            ("chr", texts(|own| &own.chromosome)),
            ("start", Value::numbers(variants, |own| if own.position > 0 { own.position as f64 } else { f64::NAN })),
            ("ref", texts(|own| &own.reference)),
            ("alt", texts(|own| &own.alternative)),
            ("maf", Value::numbers(variants, |own| own.frequency.min(1.0 - own.frequency))),
        ];
        let places = vec![
            ("high", Value::numbers(variants, |own| (own.place.offset >> 32) as f64)),
            ("low", Value::numbers(variants, |own| f64::from(own.place.offset as u32))),
            ("allele", Value::integers(variants, |own| own.place.allele)),
        ];
        let samples = Value::Texts(catalogue.samples);
        Ok(Value::List(vec![("samples", samples), ("variants", Value::List(listed)), ("places", Value::List(places))]))
    })
}

pub fn read(arguments: &Arguments) -> Result<Task> {
    let halves = arguments.numbers("high")?.iter().zip(arguments.numbers("low")?);
    let place = |((&high, &low), &allele): ((&f64, &f64), &i32)| Place {
        offset: (high as u64) << 32 | low as u64,
        allele: allele.max(1) as u32,
    };
    let (file, places) = (file(arguments)?, Vec::from_iter(halves.zip(arguments.integers("allele")?).map(place)));
    let samples = arguments.count("samples")?;
    task(move |_| file.read(&places, samples).map(Value::Matrix))
}
