//! Where features come from.

use crate::control::Control;
use crate::data::{Column, SparseColumn, Values};
use crate::error::{Result, require};
use crate::memory::require_memory;
use ndarray::{ArrayView2, Axis, CowArray, Ix2};

/// A source is asked for about this many values at a time. Unit tests take few, to cross many blocks.
pub(super) const BLOCK_VALUES: usize = if cfg!(test) { 1 << 8 } else { 1 << 21 };

/// Features that can be read a block at a time, from memory or from disk.
pub trait Source: Sync {
    /// The number of samples and the number of features.
    fn shape(&self) -> (usize, usize);

    /// The features with these indices, which increase from 0 on and mostly come in runs.
    fn read(&self, features: &[u32]) -> Result<Block<'_>>;
}

/// Some features of a [`Source`].
pub enum Block<'a> {
    /// Numbers, with samples in rows, in any memory layout.
    Matrix(CowArray<'a, f64, Ix2>),
    /// Numbers or categories.
    Columns(Vec<Column<'a>>),
    /// Numbers that are mostly 0.
    Sparse(Vec<SparseColumn<'a>>),
}

impl Source for ArrayView2<'_, f64> {
    fn shape(&self) -> (usize, usize) {
        self.dim()
    }

    fn read(&self, features: &[u32]) -> Result<Block<'_>> {
        let columns: Vec<usize> = features.iter().map(|&feature| feature as usize).collect();
        Ok(Block::Matrix(match columns[..] {
            [first, .., last] if last - first + 1 == columns.len() => {
                self.slice_axis(Axis(1), (first..=last).into()).into()
            }
            _ => self.select(Axis(1), &columns).into(),
        }))
    }
}

impl Source for Vec<Column<'_>> {
    fn shape(&self) -> (usize, usize) {
        (self.first().map_or(0, Column::len), self.len())
    }

    fn read(&self, features: &[u32]) -> Result<Block<'_>> {
        Ok(Block::Columns(features.iter().map(|&feature| self[feature as usize].borrowed()).collect()))
    }
}

/// Reads `features` block by block, and applies `work` to each in parallel.
pub(super) fn map_features<T: Send>(
    source: &dyn Source,
    features: &[u32],
    work: impl Fn(Values<'_>) -> Result<T> + Sync,
    control: &Control,
) -> Result<Vec<T>> {
    const VALUES_PER_TASK: usize = 1 << 12;
    const BYTES_PER_VALUE: usize = 32;
    let (samples, mut done) = (source.shape().0, Vec::with_capacity(features.len()));
    let blocks = features.len().div_ceil((BLOCK_VALUES / samples.max(1)).max(1));
    for features in features.chunks(features.len().div_ceil(blocks.max(1)).max(1)) {
        control.check()?;
        require_memory((BYTES_PER_VALUE * samples * features.len()) as f64, "The features", "Use fewer samples")?;
        let block = source.read(features)?;
        let count = match &block {
            Block::Matrix(matrix) => matrix.ncols(),
            Block::Columns(columns) => columns.len(),
            Block::Sparse(columns) => columns.len(),
        };
        require(count == features.len(), "source", &format!("read as {} features", features.len()), count)?;
        let one = |index: usize| {
            let column = match &block {
                Block::Matrix(matrix) => matrix.column(index).into(),
                Block::Columns(columns) => columns[index].borrowed(),
                Block::Sparse(columns) => return work(Values::sparse(&columns[index], samples)?),
            };
            require(column.len() == samples, "source", "equally long in each feature", column.len())?;
            work(Values::Dense(column))
        };
        done.extend(control.map_in_runs(0..count, VALUES_PER_TASK / samples.max(1), one)?);
    }
    Ok(done)
}
