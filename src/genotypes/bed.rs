//! PLINK 1's binary files: two bits for each call in the `.bed`, variants in the `.bim`, and samples in the `.fam`.

use super::catalogue::{Records, Variant};
use super::input::{Input, check_line_ends, malformed};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Lines, Read};
use std::path::Path;

/// How many of the `.bim`'s first allele, which is the alternative one, each pair of bits means.
const COUNTS: [f64; 4] = [2.0, f64::NAN, 1.0, 0.0];

pub(super) struct Bed {
    input: Input,
    samples: Vec<String>,
    sites: Lines<BufReader<File>>,
    record: Vec<u8>,
    /// Whether all variants so far were listed, so that the `.bim` must end with the `.bed`.
    is_listing: bool,
}

impl Bed {
    /// If the number of samples is `known`, their names are not read.
    pub fn new(mut input: Input, path: &Path, known: Option<usize>) -> io::Result<Self> {
        let mut start = [0; 3];
        input.read_exact(&mut start)?;
        if start[2] != 1 {
            return Err(malformed("it is not stored by variant, as PLINK 1 is. Convert it with `plink2 --make-bed`"));
        }
        let samples = if known.is_some() { Vec::new() } else { sample_names(path)? };
        let record = vec![0; known.unwrap_or(samples.len()).div_ceil(4)];
        Ok(Self { input, record, samples, sites: lines(path, "bim")?, is_listing: false })
    }

    fn next_site(&mut self) -> io::Result<Option<String>> {
        self.sites.find(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty())).transpose()
    }
}

/// Of the file beside the `.bed` that has this `extension`.
fn lines(path: &Path, extension: &str) -> io::Result<Lines<BufReader<File>>> {
    let open = || {
        let mut file = BufReader::new(File::open(path.with_extension(extension))?);
        check_line_ends(file.fill_buf()?).map(|()| file.lines())
    };
    open().map_err(|cause| malformed(format!("its .{extension}: {cause}")))
}

fn sample_names(path: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for (line, number) in lines(path, "fam")?.zip(1..) {
        match line?.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [family, own, _, _, _, ..] => names.push([family, own].map(String::from)),
            _ => return Err(malformed(format!("line {number} of its .fam has under 5 fields"))),
        }
    }
    if names.is_empty() {
        return Err(malformed("its .fam has no samples"));
    }
    let is_unique = HashSet::<_>::from_iter(names.iter().map(|name| &name[1])).len() == names.len();
    Ok(names.iter().map(|name| if is_unique { name[1].clone() } else { name.join("_") }).collect())
}

impl Records for Bed {
    fn samples(&self) -> &[String] {
        &self.samples
    }

    fn input(&mut self) -> &mut Input {
        &mut self.input
    }

    fn advance(&mut self) -> io::Result<bool> {
        let is_there = !self.input.fill_buf()?.is_empty();
        if !is_there && !(self.is_listing && self.next_site()?.is_some()) {
            return Ok(false);
        }
        let problem = "the .bed is shorter than its .bim and .fam imply, so it is cut short or they are not its own";
        self.input.read_exact(&mut self.record).map(|()| true).map_err(|_| malformed(problem))
    }

    fn variants(&mut self, offset: u64) -> io::Result<Vec<Variant>> {
        self.is_listing = true;
        let line = self.next_site()?.ok_or_else(|| malformed("the .bed is longer than its .bim and .fam imply"))?;
        let ([chromosome, id, _, position, first, second] | [chromosome, id, position, first, second]) =
            line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(malformed("its line of the .bim does not have 6 fields"));
        };
        let position: i64 = position.parse().map_err(|_| malformed(format!("\"{position}\" is not a position")))?;
        Ok(Variant::of_site((chromosome, position.max(0) as u64, id, second), [first].into_iter(), offset))
    }

    fn count(&self, _: u32, takes_dosages: bool, values: &mut [f64]) -> io::Result<f64> {
        if takes_dosages {
            values.fill(f64::NAN);
            return Ok(0.0);
        }
        for (values, &byte) in values.chunks_mut(4).zip(&self.record) {
            values
                .iter_mut()
                .zip([0, 2, 4, 6])
                .for_each(|(value, shift)| *value = COUNTS[usize::from(byte >> shift & 3)]);
        }
        Ok(2.0 * values.iter().filter(|value| !value.is_nan()).count() as f64)
    }

    fn place(&self, number: usize) -> String {
        format!("variant {number}")
    }
}
