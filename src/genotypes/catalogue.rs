//! What the formats have in common: listing a file's variants, and reading some of them.

use super::input::{Input, malformed};
use super::{bcf::Bcf, bed::Bed, vcf::Vcf};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::memory::require_memory;
use crate::numeric::vector::{has_nan, sum, update};
use crate::screen::{Block, Source};
use ndarray::{Array2, ShapeBuilder};
use std::io::{self, BufRead};
use std::path::PathBuf;

/// Which values of a VCF or BCF to read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Field {
    /// Each sample's dosage if it has one, and otherwise its call.
    #[default]
    Auto,
    /// `GT`.
    Calls,
    /// `DS`.
    Dosages,
}

/// A `.bed` with its `.bim` and `.fam` beside it, a VCF or a BCF. Its content tells which.
#[derive(Clone, Debug)]
pub struct GenotypeFile {
    /// Where it is.
    pub path: PathBuf,
    /// Which values to read.
    pub field: Field,
}

/// Where a variant's values are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// Its record's first byte or, in a compressed file, its virtual offset.
    pub offset: u64,
    /// Which of the record's alternative alleles it is, from 1 on.
    pub allele: u32,
}

/// One alternative allele of a site.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variant {
    /// As the file has it, so it may be repeated or empty.
    pub id: String,
    /// Its chromosome's name.
    pub chromosome: String,
    /// Counting from 1, or 0 if it is unknown.
    pub position: u64,
    /// The reference allele.
    pub reference: String,
    /// The allele that its values count.
    pub alternative: String,
    /// That allele's, among those that are known.
    pub frequency: f64,
    /// For [`GenotypeFile::read`].
    pub place: Place,
}

/// A file's samples and variants. As a [`Source`], it has a feature for each variant.
#[derive(Clone, Debug)]
pub struct Catalogue {
    file: GenotypeFile,
    /// The samples' names.
    pub samples: Vec<String>,
    /// In the file's order. They may be thinned or sorted.
    pub variants: Vec<Variant>,
}

/// A file that is open at one of its records.
pub(super) trait Records {
    fn samples(&self) -> &[String];

    fn input(&mut self) -> &mut Input;

    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> io::Result<bool>;

    /// The record's variants, if it is at this `offset`.
    fn variants(&mut self, offset: u64) -> io::Result<Vec<Variant>>;

    /// Writes how much each sample has of an `allele`, by its dosage or its call, and returns how many alleles are
    /// known in all. A record without that field has none.
    fn count(&self, allele: u32, takes_dosages: bool, values: &mut [f64]) -> io::Result<f64>;

    /// Names the record with this number, from 1 on.
    fn place(&self, number: usize) -> String;
}

impl Field {
    /// [`Records::count`] for this field of the current record.
    fn count(self, records: &dyn Records, allele: u32, values: &mut [f64]) -> io::Result<f64> {
        let mut alleles = records.count(allele, self != Self::Calls, values)?;
        if self == Self::Auto && alleles == 0.0 {
            return records.count(allele, false, values);
        }
        // A file that was merged from typed and imputed cohorts has dosages for some samples only.
        if self == Self::Auto && has_nan(values) {
            let mut calls = vec![0.0; values.len()];
            records.count(allele, false, &mut calls)?;
            for (value, call) in values.iter_mut().zip(calls).filter(|own| own.0.is_nan() && !own.1.is_nan()) {
                (*value, alleles) = (call, alleles + 2.0);
            }
        }
        Ok(alleles)
    }
}

impl GenotypeFile {
    fn open(&self, samples: Option<usize>) -> io::Result<Box<dyn Records>> {
        let mut input = Input::open(&self.path)?;
        Ok(match input.fill_buf()? {
            [0x6c, 0x1b, ..] if self.field == Field::Dosages => return Err(malformed("a .bed has no dosages")),
            [0x6c, 0x1b, ..] => Box::new(Bed::new(input, &self.path, samples)?),
            [b'B', b'C', b'F', ..] => Box::new(Bcf::new(input)?),
            [b'#', ..] | [0xef, 0xbb, 0xbf, b'#', ..] => Box::new(Vcf::new(input)?),
            _ => return Err(malformed("it does not start as a PLINK .bed, a VCF or a BCF does")),
        })
    }

    fn failure(&self, place: Option<String>, cause: &io::Error) -> Error {
        let place = place.map_or(String::new(), |place| format!(" at {place}"));
        let cause =
            if cause.kind() == io::ErrorKind::UnexpectedEof { "it is cut short".into() } else { cause.to_string() };
        Error::invalid("path", format!("names \"{}\", which cannot be read{place}: {cause}", self.path.display()))
    }

    /// Checks every record, and lists the variants.
    pub fn catalogue(self, control: &Control) -> Result<Catalogue> {
        let mut records = self.open(None).map_err(|cause| self.failure(None, &cause))?;
        let (mut variants, mut values, mut has_values) = (Vec::new(), vec![0.0; records.samples().len()], false);
        for number in 1.. {
            control.check()?;
            let mut list = || {
                let offset = records.input().offset()?;
                let is_there = records.advance()?;
                for variant in if is_there { records.variants(offset)? } else { Vec::new() } {
                    let alleles = self.field.count(&*records, variant.place.allele, &mut values)?;
                    update(&mut values, |value| if value.is_nan() { 0.0 } else { value });
                    has_values |= alleles > 0.0;
                    variants.push(Variant { frequency: sum(&values) / alleles, ..variant });
                }
                Ok(is_there)
            };
            if !list().map_err(|cause| self.failure(Some(records.place(number)), &cause))? {
                break;
            }
        }
        if !has_values {
            let wanted = ["GT or DS", "GT", "DS"][self.field as usize];
            return Err(self.failure(None, &malformed(format!("it has no variants with values of {wanted}"))));
        }
        Ok(Catalogue { samples: records.samples().to_vec(), variants, file: self })
    }

    /// The values at these `places`, with a row for each of the catalogue's `samples`. A missing one is NaN.
    pub fn read(&self, places: &[Place], samples: usize) -> Result<Array2<f64>> {
        let mut records = self.open(Some(samples)).map_err(|cause| self.failure(None, &cause))?;
        require_memory(16.0 * samples as f64 * places.len() as f64, "The genotypes", "Read fewer variants at a time")?;
        let (mut values, mut current) = (vec![0.0; samples * places.len()], None);
        for (&Place { offset, allele }, values) in places.iter().zip(values.chunks_mut(samples.max(1))) {
            let mut read = || {
                if current.replace(offset) != Some(offset) {
                    records.input().go_to(offset)?;
                    records.advance()?.then_some(()).ok_or(io::ErrorKind::UnexpectedEof)?;
                }
                self.field.count(&*records, allele, values)
            };
            read().map_err(|cause| self.failure(Some("a variant that it had when it was opened".into()), &cause))?;
        }
        Array2::from_shape_vec((samples, places.len()).f(), values).map_err(|cause| Error::Failed(cause.to_string()))
    }
}

impl Source for Catalogue {
    fn shape(&self) -> (usize, usize) {
        (self.samples.len(), self.variants.len())
    }

    fn read(&self, features: &[u32]) -> Result<Block<'_>> {
        let places = Vec::from_iter(features.iter().map(|&feature| self.variants[feature as usize].place));
        Ok(Block::Matrix(self.file.read(&places, self.samples.len())?.into()))
    }
}

impl Variant {
    /// A site's variants, from its fields as VCF orders them.
    pub(super) fn of_site<'a>(
        (chromosome, position, id, reference): (&str, u64, &str, &str),
        alternatives: impl Iterator<Item = &'a str>,
        offset: u64,
    ) -> Vec<Self> {
        let variant = |(alternative, allele): (&str, u32)| Self {
            id: if id == "." { String::new() } else { id.into() },
            chromosome: chromosome.into(),
            position,
            reference: reference.into(),
            alternative: alternative.into(),
            frequency: f64::NAN,
            place: Place { offset, allele },
        };
        alternatives.zip(1..).map(variant).collect()
    }
}
