//! A screen's features, ranked once and grouped by tie pattern.

use crate::control::{Control, chunks};
use crate::data::{Column, MISSING, Scale, Strata, Support, Ties};
use crate::error::{Result, require, require_memory};
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// The features that have one support.
pub(crate) struct Group {
    pub support: Support,
    pub fingerprint: u64,
    pub members: Vec<u32>,
    /// Whether the members are observed in every sample.
    pub is_complete: bool,
    /// Each stratum's most frequent atom, for the strata in order. Its samples are not stored.
    modes: Vec<u32>,
}

/// Sparse data stay sparse: only the samples outside each stratum's largest tie are listed.
struct Feature {
    group: u32,
    /// Those samples by increasing atom, and then the missing ones. If they are half or more,
    /// every sample's atom instead.
    rows: Box<[u32]>,
}

#[derive(Default)]
pub(crate) struct Features {
    pub groups: Vec<Group>,
    features: Vec<Feature>,
    group_of: HashMap<u64, u32>,
    stored_bytes: usize,
}

impl Features {
    pub fn len(&self) -> usize {
        self.features.len()
    }

    pub fn group_of(&self, feature: u32) -> usize {
        self.features[feature as usize].group as usize
    }

    pub fn group(&self, feature: u32) -> &Group {
        &self.groups[self.group_of(feature)]
    }

    /// Ranks and stores `count` more features.
    pub fn extend<'a>(
        &mut self,
        count: usize,
        column: impl Fn(usize) -> Column<'a> + Sync,
        (samples, strata, scale): (usize, &Strata, Scale),
        control: &Control,
    ) -> Result<()> {
        const VALUES_AT_ONCE: usize = 1 << 20;
        const VALUES_PER_TASK: usize = 1 << 13;
        require(self.len() + count < u32::MAX as usize, "x", "under 2³² features", self.len() + count)?;
        let rank = |index: usize| {
            let column = column(index);
            require(column.len() == samples, "x", &format!("{samples} samples long"), column.len())?;
            let ties = Ties::new(&vec![column].into(), strata, scale)?;
            Ok((ties.support.fingerprint(), listed_rows(&ties), ties.support))
        };
        for wave in chunks(0..count, (VALUES_AT_ONCE / samples.max(1)).max(control.threads())) {
            let bytes = 40 * samples * wave.len() + self.stored_bytes / 8;
            require_memory(bytes as f64, "Ranking the features", "Screen fewer features at once")?;
            let tasks = chunks(wave, VALUES_PER_TASK / samples.max(1));
            let ranked = control.map(tasks, |task: Range<usize>| task.map(rank).collect::<Result<Vec<_>>>())?;
            for (fingerprint, rows, support) in ranked.into_iter().flatten() {
                self.stored_bytes += 4 * rows.len();
                let group = *self.group_of.entry(fingerprint).or_insert_with(|| {
                    let (is_complete, modes) = (support.samples() == samples, modes(&support));
                    self.groups.push(Group { support, fingerprint, members: Vec::new(), is_complete, modes });
                    self.groups.len() as u32 - 1
                });
                self.groups[group as usize].members.push(self.features.len() as u32);
                self.features.push(Feature { group, rows });
            }
        }
        Ok(())
    }

    /// Each of the `samples` samples' atom, or [`MISSING`].
    pub fn atoms(&self, feature: u32, samples: usize, strata: &Strata) -> Cow<'_, [u32]> {
        let Group { support, modes, .. } = self.group(feature);
        let mut rows = &self.features[feature as usize].rows[..];
        if rows.len() == samples {
            return rows.into();
        }
        let mut atom_of = vec![0; samples];
        let missing = &rows[rows.len() - (atom_of.len() - support.samples())..];
        if let [mode] = modes[..] {
            atom_of.fill(mode);
        } else {
            fill_with_modes(modes, missing, strata, &mut atom_of);
        }
        for (atoms, &mode) in support.strata().zip(modes) {
            for atom in atoms.filter(|&atom| atom != mode as usize) {
                let tied;
                (tied, rows) = rows.split_at(support.counts[atom] as usize);
                tied.iter().for_each(|&row| atom_of[row as usize] = atom as u32);
            }
        }
        missing.iter().for_each(|&row| atom_of[row as usize] = MISSING);
        atom_of.into()
    }
}

/// A support leaves out the strata in which its feature is never observed, so they are found again.
fn fill_with_modes(modes: &[u32], missing: &[u32], strata: &Strata, atom_of: &mut [u32]) {
    let mut observed = strata.sizes(atom_of.len());
    missing.iter().for_each(|&row| observed[strata.of_row(row as usize)] -= 1);
    let mut modes = modes.iter().copied();
    let by_stratum: Vec<u32> =
        observed.iter().map(|&count| if count > 0 { modes.next().unwrap_or(MISSING) } else { MISSING }).collect();
    for (row, atom) in atom_of.iter_mut().enumerate() {
        *atom = by_stratum[strata.of_row(row)];
    }
}

fn modes(support: &Support) -> Vec<u32> {
    support
        .strata()
        .filter_map(|atoms| atoms.max_by_key(|&atom| support.counts[atom]))
        .map(|atom| atom as u32)
        .collect()
}

fn listed_rows(ties: &Ties) -> Box<[u32]> {
    let mut next = ties.support.counts.clone();
    let modes = modes(&ties.support);
    if 2 * modes.iter().map(|&mode| next[mode as usize] as usize).sum::<usize>() <= ties.atom_of.len() {
        return ties.atom_of[..].into();
    }
    modes.iter().for_each(|&mode| next[mode as usize] = 0);
    let mut listed = 0;
    for place in &mut next {
        listed += std::mem::replace(place, listed);
    }
    modes.iter().for_each(|&mode| next[mode as usize] = MISSING);
    let mut rows = vec![0; listed as usize];
    for (&atom, row) in ties.atom_of.iter().zip(0..) {
        match next.get_mut(atom as usize) {
            None => rows.push(row),
            Some(&mut MISSING) => {}
            Some(place) => {
                rows[*place as usize] = row;
                *place += 1;
            }
        }
    }
    rows.into()
}
