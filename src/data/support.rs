//! A variable's distinct values: everything about it that a permutation leaves unchanged.

use crate::numeric::vector::{dot, sum, update, weighted_dot};
use crate::random::derive;
use bytemuck::cast_slice;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The distinct rows ("atoms") of a variable, sorted within each stratum, and how often each occurs.
///
/// A basis is a function of the support alone, and a null distribution of two supports alone. For
/// one ranked column the support is its tie pattern, so it is the key under which screens share both.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Support {
    pub counts: Vec<u32>,
    /// Where each stratum's atoms end. Strata without samples are left out.
    pub stratum_ends: Vec<usize>,
    /// For each numeric column, each atom's copula value (or its raw value).
    pub coordinates: Vec<Vec<f64>>,
    /// Each atom's combination of categories, numbered from 0. Empty without categorical columns.
    pub levels: Vec<u32>,
    /// Whether its one column was ranked across the strata, less their means, and not within each.
    pub is_aligned: bool,
    /// Whether only its coarse functions are wanted, as for reads, which have no fine detail.
    pub is_coarse: bool,
}

impl Support {
    /// Of one column without ties.
    pub fn of_distinct(samples: usize) -> Self {
        let mut support = Self { counts: vec![1; samples], stratum_ends: vec![samples], ..Self::default() };
        support.coordinates.push(support.copula());
        support
    }

    pub fn atoms(&self) -> usize {
        self.counts.len()
    }

    pub fn samples(&self) -> usize {
        self.counts.iter().map(|&count| count as usize).sum()
    }

    /// The dimension left to a basis once each stratum is centred.
    pub fn freedom(&self) -> usize {
        self.samples() - self.stratum_ends.len()
    }

    pub fn level_count(&self) -> usize {
        self.levels.iter().max().map_or(0, |&last| last as usize + 1)
    }

    pub fn is_constant(&self) -> bool {
        self.atoms() == self.stratum_ends.len()
    }

    pub fn is_one_numeric_column(&self) -> bool {
        self.coordinates.len() == 1 && self.levels.is_empty()
    }

    /// Whether its many values repeat far more evenly than measurements would, as the numbers of subjects do.
    pub fn is_numbering(&self) -> bool {
        /// With this many values, the variance of their counts must be under this share of chance's.
        const EVEN: [(usize, f64); 2] = [(9, 1e-9), (20, 0.4)];
        let mean = self.samples() as f64 / self.atoms() as f64;
        let squares = self.counts.iter().map(|&count| (f64::from(count) - mean).powi(2)).sum::<f64>();
        EVEN.iter()
            .any(|&(values, share)| self.atoms() >= values && squares < share * (mean - 1.0) * self.atoms() as f64)
    }

    /// The atoms of each stratum.
    pub fn strata(&self) -> impl Iterator<Item = Range<usize>> {
        ranges(&self.stratum_ends)
    }

    /// Each atom, repeated as often as it occurs.
    pub fn sorted_samples(&self) -> Vec<u32> {
        let samples = self.samples();
        if samples == self.atoms() {
            return (0..samples as u32).collect();
        }
        let mut atoms = Vec::with_capacity(samples);
        for (&count, atom) in self.counts.iter().zip(0..) {
            atoms.extend(std::iter::repeat_n(atom, count as usize));
        }
        atoms
    }

    pub fn mass(&self) -> Mass {
        Mass::new(self.counts.iter().map(|&count| f64::from(count)).collect(), self.stratum_ends.clone())
    }

    /// Average ranks within each stratum, over the stratum's size.
    pub fn copula(&self) -> Vec<f64> {
        let mut copula = Vec::with_capacity(self.atoms());
        for atoms in self.strata() {
            let size: u32 = self.counts[atoms.clone()].iter().sum();
            // Divided, as `rank(x) / n` is, because RDC can magnify the last bit.
            let twice = 2.0 * f64::from(size);
            if size as usize == atoms.len() {
                copula.extend((0..size as i32).map(|below| f64::from(2 * below + 2) / twice));
                continue;
            }
            let mut below = 0;
            copula.extend(self.counts[atoms].iter().map(|&count| {
                below += count;
                f64::from(2 * below + 1 - count) / twice
            }));
        }
        copula
    }

    /// A column's copula less half a step, (rank − ½) / n, which is symmetric about ½ in each stratum.
    pub fn mid_ranks(&self, column: usize) -> Vec<f64> {
        let mut ranks = self.coordinates[column].clone();
        for atoms in self.strata() {
            let half_step = 0.5 / f64::from(self.counts[atoms.clone()].iter().sum::<u32>());
            update(&mut ranks[atoms], |copula| copula - half_step);
        }
        ranks
    }

    /// Each atom's rank, centred in its stratum and scaled to unit length. Empty unless it is one numeric column,
    /// or two levels, which then count as 0 and 1.
    pub fn standard_ranks(&self) -> Vec<f64> {
        let mut ranks = match self.level_count() {
            0 if self.is_one_numeric_column() => self.copula(),
            2 if self.coordinates.is_empty() => self.levels.iter().map(|&level| f64::from(level)).collect(),
            _ => return Vec::new(),
        };
        let mass = self.mass();
        mass.centre(&mut ranks);
        let length = weighted_dot(&mass.weights, &ranks, &ranks).sqrt();
        ranks.iter().map(|rank| rank / length).collect()
    }

    /// Appends the columns of `other`, in which this support's atoms are `parents`.
    pub(super) fn adopt_columns(&mut self, other: &Self, parents: &[usize]) {
        for coordinate in &other.coordinates {
            self.coordinates.push(parents.iter().map(|&atom| coordinate[atom]).collect());
        }
        self.is_aligned = other.is_aligned;
        if !other.levels.is_empty() {
            self.levels = parents.iter().map(|&atom| other.levels[atom]).collect();
        }
    }

    /// These atoms alone, as one stratum.
    pub fn subset(&self, atoms: &[usize]) -> Self {
        let counts = atoms.iter().map(|&atom| self.counts[atom]).collect();
        let mut subset = Self { counts, stratum_ends: vec![atoms.len()], ..Self::default() };
        subset.adopt_columns(self, atoms);
        subset
    }

    /// A 64-bit hash that names this support in a screen.
    pub fn fingerprint(&self) -> u64 {
        let ends = self.stratum_ends.iter().fold(self.is_coarse.into(), |hash, &end| derive(hash, end as u64));
        let columns = self.coordinates.iter().map(|column| cast_slice(column));
        [cast_slice(&self.counts), cast_slice(&self.levels)]
            .into_iter()
            .chain(columns)
            .fold(ends, |hash, bytes| xxh3_64_with_seed(bytes, hash))
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.atoms() * (8 + 8 * self.coordinates.len())
    }
}

fn ranges(ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
    std::iter::once(&0).chain(ends).zip(ends).map(|(&start, &end)| start..end)
}

/// Weights on atoms: the inner product under which bases are centred and orthogonal.
pub(crate) struct Mass {
    pub weights: Vec<f64>,
    stratum_ends: Vec<usize>,
    totals: Vec<f64>,
}

impl Mass {
    pub fn new(weights: Vec<f64>, stratum_ends: Vec<usize>) -> Self {
        let totals = ranges(&stratum_ends).map(|atoms| sum(&weights[atoms])).collect();
        Self { weights, stratum_ends, totals }
    }

    /// The most linearly independent centred functions there can be.
    pub fn dimension(&self) -> usize {
        self.weights.len() - self.stratum_ends.len()
    }

    /// Subtracts the double nearest to each stratum's mean, as R's `scale` does.
    pub fn centre_as_r(&self, function: &mut [f64]) {
        let mut rest = function.to_vec();
        for (atoms, total) in ranges(&self.stratum_ends).zip(&self.totals) {
            let (weights, rest) = (&self.weights[atoms.clone()], &mut rest[atoms.clone()]);
            let rough = dot(weights, rest) / total;
            update(rest, |value| value - rough);
            let mean = rough + dot(weights, rest) / total;
            update(&mut function[atoms], |value| value - mean);
        }
    }

    /// Subtracts each stratum's mean. A constant becomes exactly zero.
    pub fn centre(&self, function: &mut [f64]) {
        for (atoms, total) in ranges(&self.stratum_ends).zip(&self.totals) {
            let (weights, values) = (&self.weights[atoms.clone()], &mut function[atoms]);
            let first = values[0];
            let is_constant = values.iter().all(|&value| value == first);
            let mean = if is_constant { first } else { dot(weights, values) / total };
            update(values, |value| value - mean);
        }
    }
}
