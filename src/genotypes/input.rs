//! A file's bytes, whether it is plain or compressed by bgzip, with places that can be returned to.

use noodles::bgzf;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

const GZIP: [u8; 2] = [0x1f, 0x8b];
/// The empty block that ends every whole file from bgzip, in which the subfield "BC" starts at this byte.
const LAST_BLOCK: [u8; 28] = *b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
const SUBFIELD: usize = 12;

pub(super) enum Input {
    Plain(BufReader<File>),
    Blocks(bgzf::io::Reader<BufReader<File>>),
}

pub(super) fn malformed(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}

/// From the `start` of a text file.
pub(super) fn check_line_ends(start: &[u8]) -> io::Result<()> {
    let is_bare = start.trim_ascii_end().contains(&b'\r') && !start.contains(&b'\n');
    if is_bare { Err(malformed("its lines end in carriage returns alone. Save it with line feeds")) } else { Ok(()) }
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let start = file.fill_buf()?;
        if !start.starts_with(&GZIP) {
            return Ok(Self::Plain(file));
        }
        if start.get(SUBFIELD..SUBFIELD + 2) != Some(b"BC") {
            return Err(malformed("it was compressed by gzip, which cannot be read in parts. Unpack it, or use bgzip"));
        }
        let mut end = [0; LAST_BLOCK.len()];
        let read_end = file.seek(SeekFrom::End(-(end.len() as i64))).and_then(|_| file.read_exact(&mut end));
        if read_end.is_err() || end != LAST_BLOCK {
            return Err(malformed(format!("it is cut short, at byte {}", file.get_ref().metadata()?.len())));
        }
        file.rewind()?;
        Ok(Self::Blocks(bgzf::io::Reader::new(file)))
    }

    pub fn offset(&mut self) -> io::Result<u64> {
        match self {
            Self::Plain(file) => file.stream_position(),
            Self::Blocks(blocks) => Ok(blocks.virtual_position().into()),
        }
    }

    pub fn go_to(&mut self, offset: u64) -> io::Result<()> {
        let now = self.offset()?;
        match self {
            _ if now == offset => Ok(()),
            Self::Plain(file) => file.seek_relative(offset as i64 - now as i64),
            // A seek would unpack the block again.
            Self::Blocks(blocks) if now < offset && now >> 16 == offset >> 16 => {
                blocks.fill_buf()?;
                blocks.consume((offset - now) as usize);
                Ok(())
            }
            Self::Blocks(blocks) => blocks.seek(offset.into()).map(drop),
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buffer),
            Self::Blocks(blocks) => blocks.read(buffer),
        }
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self {
            Self::Plain(file) => file.fill_buf(),
            Self::Blocks(blocks) => blocks.fill_buf(),
        }
    }

    fn consume(&mut self, amount: usize) {
        match self {
            Self::Plain(file) => file.consume(amount),
            Self::Blocks(blocks) => blocks.consume(amount),
        }
    }
}
