//! VCF. A sample's field is parsed here, since those are nearly all of a file and only one is wanted.

use super::catalogue::{Records, Variant};
use super::input::{Input, check_line_ends, malformed};
use noodles::vcf;
use std::io::{self, BufRead};

const FIXED_COLUMNS: usize = 9;

pub(super) struct Vcf {
    reader: vcf::io::Reader<Input>,
    samples: Vec<String>,
    /// Those of the header, and blank ones so far.
    other_lines: usize,
    record: vcf::Record,
}

impl Vcf {
    /// The header is not parsed, since real ones often break rules that do not matter here.
    pub fn new(mut input: Input) -> io::Result<Self> {
        check_line_ends(input.fill_buf()?)?;
        let (mut line, mut header_lines) = (Vec::new(), 0);
        while !line.starts_with(b"#CHROM") {
            line.clear();
            header_lines += 1;
            if input.read_until(b'\n', &mut line)? == 0 || header_lines > 1 && !line.starts_with(b"#") {
                return Err(malformed(format!("its header ends at line {header_lines}, without the line #CHROM")));
            }
        }
        let names = String::from_utf8_lossy(line.trim_ascii_end());
        let samples = Vec::from_iter(names.split('\t').skip(FIXED_COLUMNS).map(String::from));
        if samples.is_empty() {
            return Err(malformed("its line #CHROM has no samples, or no tabs between them"));
        }
        Ok(Self {
            reader: vcf::io::Reader::new(input),
            samples,
            other_lines: header_lines,
            record: vcf::Record::default(),
        })
    }

    fn alternatives(&self) -> Vec<String> {
        self.record.alternate_bases().as_ref().split(',').filter(|own| !own.is_empty()).map(String::from).collect()
    }
}

impl Records for Vcf {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn input(&mut self) -> &mut Input {
        self.reader.get_mut()
    }

    fn advance(&mut self) -> io::Result<bool> {
        while let &[byte @ (b'\n' | b'\r' | b' ' | b'\t'), ..] = self.input().fill_buf()? {
            self.other_lines += usize::from(byte == b'\n');
            self.input().consume(1);
        }
        Ok(self.reader.read_record(&mut self.record)? > 0)
    }

    fn variants(&mut self, offset: u64) -> io::Result<Vec<Variant>> {
        let (record, alternatives) = (&self.record, self.alternatives());
        let position = record.variant_start().transpose().map_err(|_| malformed("its position is not a number"))?;
        if record.samples().is_empty() {
            return Err(malformed("it has no samples' values"));
        }
        let (position, ids) = (position.map_or(0, usize::from) as u64, record.ids());
        let site = (record.reference_sequence_name(), position, ids.as_ref(), record.reference_bases());
        Ok(Variant::of_site(site, alternatives.iter().map(String::as_str), offset))
    }

    fn count(&self, allele: u32, takes_dosages: bool, values: &mut [f64]) -> io::Result<f64> {
        let (samples, last_allele) = (self.record.samples(), self.alternatives().len() as u32);
        let Some(key) = samples.keys().iter().position(|own| own == if takes_dosages { "DS" } else { "GT" }) else {
            values.fill(f64::NAN);
            return Ok(0.0);
        };
        let (mut texts, mut alleles) = (samples.iter(), 0);
        for (done, (value, name)) in values.iter_mut().zip(&self.samples).enumerate() {
            let text =
                texts.next().ok_or_else(|| malformed(format!("it has {done} samples, not {}", self.samples.len())))?;
            // Trailing fields may be left out.
            let own = text.as_ref().as_bytes().trim_ascii_end().split(|&byte| byte == b':').nth(key).unwrap_or(b".");
            let parsed = match *own {
                _ if takes_dosages => dosage(own, allele),
                [a @ (b'0' | b'1'), b'|' | b'/', b @ (b'0' | b'1')] if allele == 1 => {
                    Some((f64::from(a + b - 2 * b'0'), 2))
                }
                _ => call(own, allele, last_allele),
            };
            let problem = || format!("sample \"{name}\" has \"{}\" for a genotype", String::from_utf8_lossy(own));
            let known;
            (*value, known) = parsed.ok_or_else(|| malformed(problem()))?;
            alleles += known;
        }
        if texts.any(|own| !own.as_ref().trim().is_empty()) {
            return Err(malformed(format!("it has more than {} samples", self.samples.len())));
        }
        Ok(f64::from(alleles))
    }

    fn place(&self, number: usize) -> String {
        format!("line {}", self.other_lines + number)
    }
}

/// How many of a call's alleles are this one, and how many it has. One that is partly missing is missing.
fn call(text: &[u8], allele: u32, last_allele: u32) -> Option<(f64, u32)> {
    let is_separator = |byte: &u8| matches!(byte, b'|' | b'/');
    // From version 4.4 on, the first allele too may have a mark of its phase.
    let text = if text.first().is_some_and(is_separator) { &text[1..] } else { text };
    let (mut count, mut alleles) = (0.0, 0);
    for own in text.split(is_separator) {
        count += match own {
            b"." => f64::NAN,
            _ => f64::from(str::from_utf8(own).ok()?.parse::<u32>().ok().filter(|own| *own <= last_allele)? == allele),
        };
        alleles += 1;
    }
    Some((count, if count.is_nan() { 0 } else { alleles }))
}

/// The same for a list of dosages, which are taken to be of two alleles.
fn dosage(text: &[u8], allele: u32) -> Option<(f64, u32)> {
    match text.split(|&byte| byte == b',').nth(allele as usize - 1) {
        Some(b".") | None => Some((f64::NAN, 0)),
        // In single precision, as BCF has them.
        Some(own) => {
            str::from_utf8(own).ok()?.parse::<f32>().ok().map(|own| (own.into(), if own.is_nan() { 0 } else { 2 }))
        }
    }
}
