//! BCF. The samples' fields are decoded here, many times faster than value by value.

use super::catalogue::{Records, Variant};
use super::input::{Input, malformed};
use noodles::vcf::variant::record::AlternateBases;
use noodles::{bcf, vcf};
use std::io;

/// The codes of BCF's types that are not integers.
const FLOAT: u8 = 5;
const CHARACTER: u8 = 7;

pub(super) struct Bcf {
    reader: bcf::io::Reader<Input>,
    header: vcf::Header,
    samples: Vec<String>,
    record: bcf::Record,
}

/// One field of all samples: `length` values each, of one type.
#[derive(Clone, Copy)]
struct Series<'a> {
    kind: u8,
    length: usize,
    bytes: &'a [u8],
}

impl Bcf {
    pub fn new(input: Input) -> io::Result<Self> {
        let mut reader = bcf::io::Reader::from(input);
        let header = reader.read_header()?;
        let samples = Vec::from_iter(header.sample_names().iter().cloned());
        if samples.is_empty() {
            return Err(malformed("it has no samples"));
        }
        Ok(Self { reader, header, samples, record: bcf::Record::default() })
    }

    /// The field with this `name` among a record's `fields`.
    fn find<'a>(&self, name: &str, mut fields: &'a [u8]) -> Option<Option<Series<'a>>> {
        let wanted = self.header.string_maps().strings().get_index_of(name);
        while !fields.is_empty() {
            let key = Series::take(&mut fields, 1)?.integers().next()?;
            let series = Series::take(&mut fields, self.samples.len())?;
            if Some(key as usize) == wanted {
                return Some(Some(series).filter(|own| own.length > 0));
            }
        }
        Some(None)
    }
}

impl<'a> Series<'a> {
    /// Reads a type, and then `count` vectors of it.
    fn take(bytes: &mut &'a [u8], count: usize) -> Option<Self> {
        const LONG: u8 = 15;
        let &first = bytes.split_off_first()?;
        let length = if first >> 4 == LONG {
            Self::take(bytes, 1)?.integers().next()? as usize
        } else {
            usize::from(first >> 4)
        };
        let kind = first & 15;
        Some(Self { kind, length, bytes: bytes.split_off(..length.checked_mul(count * Self::width(kind))?)? })
    }

    fn width(kind: u8) -> usize {
        match kind {
            2 => 2,
            3 | FLOAT => 4,
            _ => 1,
        }
    }

    /// Those that mark a missing value or a vector's end are negative.
    fn integers(self) -> impl Iterator<Item = i32> {
        self.bytes.chunks_exact(Self::width(self.kind)).map(|bytes| match *bytes {
            [a, b] => i16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]),
            _ => (bytes[0] as i8).into(),
        })
    }

    fn by_sample(self) -> impl Iterator<Item = Self> {
        self.bytes.chunks_exact(self.length * Self::width(self.kind)).map(move |bytes| Self { bytes, ..self })
    }
}

impl Records for Bcf {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn input(&mut self) -> &mut Input {
        self.reader.get_mut()
    }

    fn advance(&mut self) -> io::Result<bool> {
        Ok(self.reader.read_record(&mut self.record)? > 0)
    }

    fn variants(&mut self, offset: u64) -> io::Result<Vec<Variant>> {
        let record = &self.record;
        let (ids, reference, alternatives) = (record.ids(), record.reference_bases(), record.alternate_bases());
        let [id, reference] = [ids.as_ref(), reference.as_ref()].map(String::from_utf8_lossy);
        let position = record.variant_start().transpose()?.map_or(0, usize::from) as u64;
        let site = (record.reference_sequence_name(self.header.string_maps())?, position, &*id, &*reference);
        Ok(Variant::of_site(
            site,
            alternatives.iter().collect::<io::Result<Vec<_>>>()?.into_iter().map(|own| own.unwrap_or(".")),
            offset,
        ))
    }

    fn count(&self, allele: u32, takes_dosages: bool, values: &mut [f64]) -> io::Result<f64> {
        let fields = self.record.samples()?;
        let (name, mut alleles) = (if takes_dosages { "DS" } else { "GT" }, 0);
        match self.find(name, fields.as_ref()).ok_or_else(|| malformed("its samples' fields are cut short"))? {
            Some(dosages @ Series { kind: FLOAT, .. }) if takes_dosages => {
                for (value, own) in values.iter_mut().zip(dosages.by_sample()) {
                    // The marks of a missing value and of a vector's end are both NaN.
                    let dosage =
                        own.integers().nth(allele as usize - 1).map_or(f32::NAN, |bits| f32::from_bits(bits as u32));
                    (*value, alleles) = (dosage.into(), alleles + if dosage.is_nan() { 0 } else { 2 });
                }
            }
            Some(calls) if !takes_dosages && !matches!(calls.kind, FLOAT | CHARACTER) => {
                for (value, own) in values.iter_mut().zip(calls.by_sample()) {
                    // An allele is stored as twice one more than its number, plus its phase. A missing one is 0.
                    let add = |(count, all, is_missing), code: i32| {
                        (count + u32::from(code >> 1 == allele as i32 + 1), all + 1, is_missing || code < 2)
                    };
                    let (count, all, is_missing) =
                        own.integers().take_while(|code| *code >= 0).fold((0, 0, false), add);
                    (*value, alleles) =
                        if is_missing || all == 0 { (f64::NAN, alleles) } else { (count.into(), alleles + all) };
                }
            }
            Some(_) => return Err(malformed("its GT is not of integers, or its DS not of floats")),
            None => values.fill(f64::NAN),
        }
        Ok(f64::from(alleles))
    }

    fn place(&self, number: usize) -> String {
        format!("record {number}")
    }
}
