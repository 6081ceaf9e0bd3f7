//! Ranking: from a variable to its support, and each sample's place in it.

use super::aligned::aligned_copula;
use super::counted::counted;
use super::rounding::without_rounding_noise;
use super::sort::sorted_rows;
use super::sparse::{SparseAtoms, SparseColumn};
use super::support::Support;
use super::variable::{Column, MISSING, Variable};
use crate::error::{Error, Result};
use std::cmp::Reverse;

/// Which numbers stand for a numeric column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scale {
    Copula,
    /// For a single column, the copula of its distances from its strata's means (Hodges and Lehmann 1962).
    /// A column that is mostly one value has no such mean, and keeps the copula.
    Aligned,
    Raw,
}

/// Groups of samples that are ranked, centred and permuted apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Strata {
    /// Each sample's stratum, numbered from 0. Empty if there is only one.
    labels: Vec<u32>,
    last: usize,
}

impl Strata {
    /// One stratum for each distinct row of `z`, which has no missing values.
    pub fn of(z: &Variable<'_>) -> Result<Self> {
        let ties = Ranked::new(z, &Self::default(), Scale::Copula)?;
        Ok(Self::of_labels(ties.atom_of))
    }

    /// From each sample's stratum, numbered from 0.
    pub fn of_labels(labels: Vec<u32>) -> Self {
        let last = labels.iter().max().map_or(0, |&last| last as usize);
        Self { labels: if last > 0 { labels } else { Vec::new() }, last }
    }

    /// The strata of these samples alone.
    pub fn of_rows(&self, rows: &[usize]) -> Self {
        Self::of_labels(rows.iter().filter_map(|&row| self.labels.get(row).copied()).collect())
    }

    pub fn of_row(&self, row: usize) -> usize {
        self.labels.get(row).map_or(0, |&label| label as usize)
    }

    /// Each stratum's rows among the first `samples`.
    pub fn members(&self, samples: usize) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.count()];
        (0..samples).for_each(|row| members[self.of_row(row)].push(row));
        members
    }

    /// Each stratum's number of rows among the first `samples`.
    pub fn sizes(&self, samples: usize) -> Vec<u32> {
        self.members(samples).iter().map(|rows| rows.len() as u32).collect()
    }

    pub fn count(&self) -> usize {
        self.last + 1
    }
}

/// A ranked variable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ranked {
    pub support: Support,
    /// Each sample's atom, or [`MISSING`].
    pub atom_of: Vec<u32>,
}

impl Ranked {
    /// Ranks `variable` within `strata`. Values may be missing only if it has one column.
    pub fn new(variable: &Variable<'_>, strata: &Strata, scale: Scale) -> Result<Self> {
        let scale = if scale == Scale::Aligned && variable.columns.len() > 1 { Scale::Copula } else { scale };
        let mut ranked: Option<Self> = None;
        let (mut categories, whole) = (None::<Self>, Strata::default());
        for column in &variable.columns {
            // A combination of categories is the same level in every stratum.
            let (so_far, next, strata) = match column {
                Column::Numeric(values) => (&mut ranked, Self::numeric(values, strata, scale)?, strata),
                Column::Categorical(codes) => (&mut categories, Self::group(&as_numbers(codes), &whole), &whole),
            };
            *so_far = Some(match so_far.take() {
                Some(earlier) => earlier.refined_by(next, strata),
                None => next,
            });
        }
        let categorical = categories.map(|categories| categories.into_levels(ranked.as_ref(), strata));
        Ok(match (ranked, categorical) {
            (Some(ranked), Some(categorical)) => ranked.refined_by(categorical, strata),
            (ranked, categorical) => ranked.or(categorical).unwrap_or_default(),
        })
    }

    /// One column's copula, over all samples.
    pub fn of_column(column: &Column<'_>) -> Result<Self> {
        Self::new(&vec![column.borrowed()].into(), &Strata::default(), Scale::Copula)
    }

    fn numeric(values: &[f64], strata: &Strata, scale: Scale) -> Result<Self> {
        let values = &without_rounding_noise(values);
        let mut ties = Self::group(values, strata);
        let coordinate = match scale {
            Scale::Copula => ties.support.copula(),
            Scale::Aligned => {
                let aligned = aligned_copula(&ties.support, ties.per_atom(|row| values[row]));
                ties.support.is_aligned = aligned.is_some();
                aligned.unwrap_or_else(|| ties.support.copula())
            }
            Scale::Raw if values.iter().any(|value| value.is_infinite()) => {
                return Err(Error::invalid("copula", "must be on for data with infinite values"));
            }
            Scale::Raw => ties.per_atom(|row| values[row]),
        };
        ties.support.coordinates.push(coordinate);
        Ok(ties)
    }

    /// Ranks a sparse column with no stored zero and no missing value, in strata of these `sizes`.
    pub fn sparse(column: &SparseColumn<'_>, strata: &Strata, sizes: &[u32], scale: Scale) -> (Support, SparseAtoms) {
        let (mut zeros, mut values) = (sizes.to_vec(), column.values.to_vec());
        let mut labels = Vec::from_iter(column.rows.iter().filter_map(|&row| strata.labels.get(row as usize).copied()));
        column.rows.iter().for_each(|&row| zeros[strata.of_row(row as usize)] -= 1);
        // One sample stands for all of a stratum's zeros.
        for (_, stratum) in zeros.iter().zip(0..).filter(|(zeros, _)| **zeros > 0) {
            values.push(0.0);
            labels.extend((sizes.len() > 1).then_some(stratum));
        }
        let mut ties = Self::group(&values, &Strata { labels, last: strata.last });
        let raw = (scale == Scale::Raw).then(|| ties.per_atom(|row| values[row]));
        for (zeros, atom) in zeros.iter().filter(|zeros| **zeros > 0).zip(&ties.atom_of[column.rows.len()..]) {
            ties.support.counts[*atom as usize] = *zeros;
        }
        let mut stand_ins = ties.atom_of.split_off(column.rows.len()).into_iter();
        let zeros =
            zeros.iter().map(|&count| (count > 0).then(|| stand_ins.next()).flatten().unwrap_or(MISSING)).collect();
        ties.support.coordinates.push(raw.unwrap_or_else(|| ties.support.copula()));
        (ties.support, SparseAtoms { rows: column.rows.to_vec(), atoms: ties.atom_of, zeros })
    }

    /// Groups equal values within each stratum, in increasing order.
    fn group(values: &[f64], strata: &Strata) -> Self {
        if let Some(ties) = counted(values, strata) {
            return ties;
        }
        let (mut rows, mut is_new) = sorted_rows(values);
        let stratum = |row: u32| strata.of_row(row as usize);
        let mut atom_of = vec![MISSING; values.len()];
        if !strata.labels.is_empty() {
            let mut tie = 0;
            for (&row, &is_new) in rows.iter().zip(&is_new) {
                tie += u32::from(is_new);
                atom_of[row as usize] = tie;
            }
            rows.sort_by_key(|&row| stratum(row));
            for (flag, pair) in is_new.iter_mut().skip(1).zip(rows.windows(2)) {
                let [before, row] = [pair[0], pair[1]].map(|row| (stratum(row), atom_of[row as usize]));
                *flag = before != row;
            }
        }
        // Each atom's end among the rows. Storing it, not adding to a count, leaves the loop no chain of waits.
        let mut ends = vec![0_u32; rows.len() + 1];
        let mut atoms = 0;
        for ((&row, is_new), end) in rows.iter().zip(is_new).zip(1..) {
            atoms += usize::from(is_new);
            ends[atoms] = end;
            atom_of[row as usize] = atoms as u32 - 1;
        }
        let counts = ends[..=atoms].windows(2).map(|pair| pair[1] - pair[0]).collect();
        let (mut stratum_ends, mut rest) = (Vec::new(), &rows[..]);
        while let Some(&first) = rest.first() {
            let size = rest.partition_point(|&row| stratum(row) == stratum(first));
            stratum_ends.push(atom_of[rest[size - 1] as usize] as usize + 1);
            rest = &rest[size..];
        }
        Self { support: Support { counts, stratum_ends, ..Support::default() }, atom_of }
    }

    /// Numbers these categories by size, then by their place in `ranked`, so that codes do not matter.
    fn into_levels(self, ranked: Option<&Self>, strata: &Strata) -> Self {
        let mut places = vec![0_u64; self.support.atoms()];
        for (&category, &atom) in self.atom_of.iter().zip(ranked.map_or(&[][..], |r| &r.atom_of)) {
            places[category as usize] += u64::from(atom);
        }
        let last_rows = self.per_atom(|row| row);
        let mut by_size: Vec<usize> = (0..self.support.atoms()).collect();
        by_size.sort_by_key(|&atom| (Reverse(self.support.counts[atom]), places[atom], last_rows[atom]));
        let mut level_of = vec![0; by_size.len()];
        for (&atom, level) in by_size.iter().zip(0..) {
            level_of[atom] = level;
        }
        let level = |&atom: &u32| level_of.get(atom as usize).copied().unwrap_or(MISSING);
        let levels: Vec<u32> = self.atom_of.iter().map(level).collect();
        let mut ties = Self::group(&as_numbers(&levels), strata);
        ties.support.levels = ties.per_atom(|row| levels[row]);
        ties
    }

    /// Joins two sets of columns: `other` breaks the ties that these leave.
    fn refined_by(mut self, other: Self, strata: &Strata) -> Self {
        if self.support.atoms() < self.atom_of.len() {
            let width = other.support.atoms() as f64;
            let pairs = self.atom_of.iter().zip(&other.atom_of);
            let keys: Vec<f64> = pairs.map(|(&a, &b)| f64::from(a) * width + f64::from(b)).collect();
            let coarser = std::mem::replace(&mut self, Self::group(&keys, strata));
            self.adopt_columns(&coarser);
        }
        self.adopt_columns(&other);
        self
    }

    fn adopt_columns(&mut self, coarser: &Self) {
        let parents = self.per_atom(|row| coarser.atom_of[row] as usize);
        self.support.adopt_columns(&coarser.support, &parents);
    }

    /// `value` of the last sample in each atom.
    pub fn per_atom<T: Clone + Default>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        let mut values = vec![T::default(); self.support.atoms()];
        for (row, &atom) in self.atom_of.iter().enumerate().filter(|(_, atom)| **atom != MISSING) {
            values[atom as usize] = value(row);
        }
        values
    }

    /// One column, given as `support` and `atom_of`, without the samples that `other` lacks. Copula values are
    /// worked out again; aligned and raw ones are kept.
    pub fn where_observed(support: &Support, atom_of: &[u32], other: &[u32], scale: Scale) -> Self {
        let shared = |(&atom, &other): (&u32, &u32)| if other == MISSING { MISSING } else { atom };
        let mut atom_of: Vec<u32> = atom_of.iter().zip(other).map(shared).collect();
        let mut counts = vec![0_u32; support.atoms()];
        for &atom in atom_of.iter().filter(|&&atom| atom != MISSING) {
            counts[atom as usize] += 1;
        }
        let (mut parents, mut kept) = (Vec::with_capacity(counts.len()), Support::default());
        let mut renamed = vec![MISSING; counts.len()];
        for atoms in support.strata() {
            for atom in atoms.filter(|&atom| counts[atom] > 0) {
                renamed[atom] = parents.len() as u32;
                parents.push(atom);
            }
            if parents.len() > kept.stratum_ends.last().copied().unwrap_or(0) {
                kept.stratum_ends.push(parents.len());
            }
        }
        counts.retain(|&count| count > 0);
        kept.counts = counts;
        if scale != Scale::Raw && support.levels.is_empty() && !support.is_aligned {
            kept.coordinates.push(kept.copula());
        } else {
            kept.adopt_columns(support, &parents);
        }
        kept.is_coarse = support.is_coarse;
        for atom in atom_of.iter_mut().filter(|atom| **atom != MISSING) {
            *atom = renamed[*atom as usize];
        }
        Self { support: kept, atom_of }
    }

    /// The atoms of both variables for each sample, in an order that the rows' order does not affect.
    pub fn paired_atoms(&self, other: &Self) -> (Vec<u32>, Vec<u32>) {
        let mut partners = vec![0; self.atom_of.len()];
        if self.support.atoms() == partners.len() {
            self.atom_of.iter().zip(&other.atom_of).for_each(|(&atom, &partner)| partners[atom as usize] = partner);
            return (self.support.sorted_samples(), partners);
        }
        let mut ends = Vec::with_capacity(self.support.atoms());
        ends.extend(self.support.counts.iter().scan(0, |start, &count| Some(std::mem::replace(start, *start + count))));
        for (&atom, &partner) in self.atom_of.iter().zip(&other.atom_of) {
            partners[ends[atom as usize] as usize] = partner;
            ends[atom as usize] += 1;
        }
        for (&end, &count) in ends.iter().zip(&self.support.counts).filter(|(_, count)| **count > 1) {
            partners[(end - count) as usize..end as usize].sort_unstable();
        }
        (self.support.sorted_samples(), partners)
    }
}

pub(super) fn as_numbers(codes: &[u32]) -> Vec<f64> {
    codes.iter().map(|&code| if code == MISSING { f64::NAN } else { f64::from(code) }).collect()
}
