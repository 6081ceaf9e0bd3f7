//! A folder of finished units. `docs/screens.md` has the format.

use super::part::{Identity, Part, serialised};
use crate::control::Control;
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

const MAGIC: &[u8; 8] = b"rankdep\n";
/// Raise it with any change to [`Part`], to the units, or to the numbers that they give.
const VERSION: u32 = 2;

fn refusal(folder: &Path, problem: impl std::fmt::Display) -> Error {
    Error::invalid("checkpoint", format!("\"{}\" {problem}", folder.display()))
}

/// Keeps a part of one unit.
pub(super) fn save(folder: &Path, part: &Part) -> Result<()> {
    let body = serialised(part)?;
    let bytes = [&MAGIC[..], &VERSION.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat();
    std::fs::write(folder.join(format!("unit-{:06}.rankdep", part.units[0])), bytes)
        .map_err(|cause| refusal(folder, format!("cannot be written to: {cause}. Every worker must see this folder")))
}

/// All the units in `folder`, which is made if need be. Files that were cut short or damaged are passed over.
pub(super) fn load(folder: &Path, identity: &Identity, control: &Control) -> Result<Option<Part>> {
    let unusable = |cause: std::io::Error| refusal(folder, format!("cannot be used as a folder: {cause}"));
    std::fs::create_dir_all(folder).map_err(unusable)?;
    let entries = std::fs::read_dir(folder).map_err(unusable)?;
    let paths: Vec<PathBuf> =
        entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>().map_err(unusable)?;
    let (mut all, mut seen) = (None::<Part>, std::collections::HashSet::new());
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "rankdep")) {
        control.check()?;
        let Some(part) = decode(folder, &std::fs::read(path).map_err(unusable)?)? else { continue };
        if let Some(difference) = identity.difference(&part.identity) {
            let advice = "Repeat that call exactly, with its seed, or choose an empty folder";
            return Err(refusal(folder, format!("holds a screen with {difference}. {advice}")));
        }
        match &mut all {
            _ if !seen.insert(part.units[0]) => {}
            Some(all) => all.merge(part)?,
            None => all = Some(part),
        }
    }
    Ok(all)
}

fn decode(folder: &Path, bytes: &[u8]) -> Result<Option<Part>> {
    let header = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    let Some((version, (checksum, body))) =
        header.and_then(|(version, rest)| Some((version, rest.split_first_chunk()?)))
    else {
        return Ok(None);
    };
    match u32::from_le_bytes(*version) {
        _ if u64::from_le_bytes(*checksum) != xxh3_64(body) => Ok(None),
        VERSION => Ok(postcard::from_bytes(body).ok()),
        other => {
            let advice = "Finish it with the release that began it, or choose an empty folder";
            Err(refusal(folder, format!("has format version {other}, not {VERSION}. {advice}")))
        }
    }
}
