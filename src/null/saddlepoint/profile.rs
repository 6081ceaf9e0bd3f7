//! What the saddlepoint needs of one variable. Each part is made when it is first asked for.

use crate::data::Support;
use crate::error::Result;
use crate::measure::basis::Basis;
use crate::null::ties::{BlockTies, Tie, Ties};
use crate::numeric::matrix::failed;
use crate::numeric::vector::{F64x4, add_scaled, vectorized};
use faer::{Mat, Side};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Up to this many functions of one numeric column are seen through the coarse bins.
const COARSE_FUNCTIONS: usize = 4;
/// The most bins in a block: coarse, fine, and for atoms that have no order.
const COARSE_BINS: usize = 16;
const FINE_BINS: usize = 32;
const UNORDERED_BINS: usize = 256;

/// A basis with the ties that it is tabulated on.
pub(crate) struct Profile {
    pub basis: Arc<Basis>,
    pub ties: Ties,
    /// Whether neighbouring atoms have similar rows, as those of one numeric column do.
    pub(super) is_ordered: bool,
    /// Whether its atoms are samples, whose rows scatter about those of a few values.
    pub is_scattered: bool,
    /// The share of the samples in each block's largest tie, or scattered about it.
    pub(super) tied: f64,
    bins: [OnceLock<Bins>; 2],
    grams: OnceLock<Vec<Option<Mat<f64>>>>,
    pooled: OnceLock<Mat<f64>>,
    spectrum: OnceLock<Vec<f64>>,
    leverages: OnceLock<Vec<LeverageGroup>>,
}

/// Samples of about the same leverage.
#[derive(Clone, Copy, Default)]
pub(super) struct LeverageGroup {
    pub each: f64,
    /// Their share of the whole.
    pub share: f64,
}

/// Each block's atoms, merged into a few bins of similar rows.
pub(super) struct Bins {
    /// For each block, its bins' shares of it, and then each function's means in them. All in whole quads.
    table: Vec<F64x4>,
    blocks: Vec<BinnedBlock>,
    pub count: usize,
}

#[derive(Clone, Copy)]
pub(super) struct BinnedBlock {
    start: usize,
    pub bins: usize,
    pub samples: usize,
    /// Whether any bin has several atoms, and so hides some variance.
    pub is_merged: bool,
}

impl Profile {
    pub fn new(basis: Arc<Basis>, support: &Support) -> Self {
        Self { is_ordered: support.is_one_numeric_column(), ..Self::unordered(basis, Ties::of(support)) }
    }

    pub fn unordered(basis: Arc<Basis>, ties: Ties) -> Self {
        let (bins, grams, pooled, spectrum, leverages) = Default::default();
        let tied = 1.0 - ties.active() as f64 / ties.samples() as f64;
        Self { basis, ties, is_ordered: false, is_scattered: false, tied, bins, grams, pooled, spectrum, leverages }
    }

    /// Of an adjusted variable, which had the share `tied` of its samples in one tie.
    pub fn of_samples(basis: Arc<Basis>, ties: Ties, tied: f64) -> Self {
        Self { is_scattered: true, tied, ..Self::unordered(basis, ties) }
    }

    /// The memory that it may come to hold.
    pub fn bytes(&self) -> usize {
        let rank = self.basis.rank();
        let of_block = |block: BlockTies<'_>| {
            let bins = block.ties.len().min(self.most_bins(rank)).next_multiple_of(4);
            bins * (rank + COARSE_FUNCTIONS + 2) + if block.samples > COARSE_BINS { rank * rank } else { 0 }
        };
        self.basis.bytes() + self.ties.bytes() + size_of::<f64>() * self.ties.blocks().map(of_block).sum::<usize>()
    }

    fn most_bins(&self, functions: usize) -> usize {
        match functions {
            _ if self.is_scattered => FINE_BINS.max(2 * self.basis.scales.first().unwrap_or(&0)),
            // A factor's levels all stay apart.
            _ if !self.is_ordered => UNORDERED_BINS.max(self.basis.rank() + 1),
            ..=COARSE_FUNCTIONS => COARSE_BINS,
            _ => FINE_BINS,
        }
    }

    /// The bins for the first `functions` functions.
    pub(super) fn bins(&self, functions: usize) -> &Bins {
        let is_coarse = self.is_ordered && functions <= COARSE_FUNCTIONS;
        let functions = self.basis.rank().min(if is_coarse { COARSE_FUNCTIONS } else { usize::MAX });
        self.bins[usize::from(is_coarse)].get_or_init(|| {
            let mut bins = Bins { table: Vec::new(), blocks: Vec::new(), count: 0 };
            self.ties.blocks().for_each(|block| self.add_block(block, functions, &mut bins));
            bins
        })
    }

    fn row(&self, tie: Tie, functions: usize) -> &[f64] {
        &F64x4::flat(self.basis.rows().get(tie.atom as usize))[..functions]
    }

    fn add_block(&self, block: BlockTies<'_>, functions: usize, bins: &mut Bins) {
        let (most, mut ranges) = (self.most_bins(functions), Vec::new());
        let mut atoms: Vec<(Tie, f64)> = block.ties.iter().map(|&tie| (tie, 0.0)).collect();
        if atoms.len() > most {
            // Bins hold equal shares of samples and leverage together, so an outlying atom stays alone.
            let leverage =
                |tie: Tie| f64::from(tie.count) * self.row(tie, functions).iter().map(|u| u * u).sum::<f64>();
            atoms.iter_mut().for_each(|atom| atom.1 = leverage(atom.0));
            let per_sample = atoms.iter().map(|atom| atom.1).sum::<f64>() / block.samples as f64;
            atoms.iter_mut().for_each(|atom| atom.1 += per_sample * f64::from(atom.0.count));
        }
        self.split(&mut atoms, 0..block.ties.len(), most, &mut ranges);

        let (start, width) = (bins.table.len(), ranges.len().next_multiple_of(4));
        bins.table.resize(start + (functions + 1) * width / 4, F64x4::ZERO);
        let (table, mut sums) = (F64x4::flat_mut(&mut bins.table[start..]), vec![F64x4::ZERO; functions.div_ceil(4)]);
        for (bin, range) in ranges.iter().enumerate() {
            let mut count = 0.0;
            sums.fill(F64x4::ZERO);
            vectorized(
                #[inline(always)]
                || {
                    for (tie, _) in &atoms[range.clone()] {
                        count += f64::from(tie.count);
                        for (sum, &value) in sums.iter_mut().zip(self.basis.rows().get(tie.atom as usize)) {
                            *sum = sum.plus_scaled(tie.count.into(), value);
                        }
                    }
                },
            );
            table[bin] = count / block.samples as f64;
            for (function, sum) in F64x4::flat(&sums)[..functions].iter().enumerate() {
                table[(function + 1) * width + bin] = sum / count;
            }
        }
        let is_merged = ranges.len() < atoms.len();
        bins.blocks.push(BinnedBlock { start, bins: ranges.len(), samples: block.samples, is_merged });
        bins.count += ranges.len();
    }

    /// Halves `range` by weight until it is in at most `most` bins.
    fn split(&self, atoms: &mut [(Tie, f64)], range: Range<usize>, most: usize, bins: &mut Vec<Range<usize>>) {
        if range.len() <= most {
            return bins.extend(range.map(|atom| atom..atom + 1));
        }
        if most == 1 {
            return bins.push(range);
        }
        let part = &mut atoms[range.clone()];
        if !self.is_ordered {
            let function = self.widest_function(part);
            let value = |atom: &(Tie, f64)| self.row(atom.0, function + 1)[function];
            part.sort_by(|a, b| value(a).total_cmp(&value(b)));
        }
        let mut rest = 0.5 * part.iter().map(|atom| atom.1).sum::<f64>();
        let before_half = part.iter().take_while(|atom| {
            rest -= atom.1;
            rest > -0.5 * atom.1
        });
        let cut = before_half.count().clamp(1, range.len() - 1);
        // A half with few atoms leaves its spare bins to the other.
        let first = (most / 2).max(most.saturating_sub(range.len() - cut)).min(cut);
        self.split(atoms, range.start..range.start + cut, first, bins);
        self.split(atoms, range.start + cut..range.end, most - first, bins);
    }

    /// The function that varies most among these atoms.
    fn widest_function(&self, atoms: &[(Tie, f64)]) -> usize {
        const ENOUGH_ATOMS: usize = 256;
        let (rank, mut count) = (self.basis.rank(), 0.0);
        let [mut sums, mut squares] = [vec![0.0; rank], vec![0.0; rank]];
        for &(tie, _) in atoms.iter().step_by(atoms.len().div_ceil(ENOUGH_ATOMS)) {
            add_scaled(&mut sums, 1.0, self.row(tie, rank));
            squares.iter_mut().zip(self.row(tie, rank)).for_each(|(square, value)| *square += value * value);
            count += 1.0;
        }
        let spread = |function: &usize| squares[*function] - sums[*function].powi(2) / count;
        (0..rank).max_by(|a, b| spread(a).total_cmp(&spread(b))).unwrap_or(0)
    }

    /// The samples by leverage, in steps of a factor of 2.
    pub(super) fn leverages(&self) -> &[LeverageGroup] {
        self.leverages.get_or_init(|| {
            let (mut groups, whole) = ([LeverageGroup::default(); 32], self.basis.moments[0]);
            for &tie in self.ties.blocks().flat_map(|block| block.ties) {
                let row = self.basis.rows().get(tie.atom as usize);
                let each = F64x4::dot(row, row);
                let (group, share) =
                    (&mut groups[(-each.log2()).min(31.0) as usize], f64::from(tie.count) * each / whole);
                (group.each, group.share) = (group.each + share * each, group.share + share);
            }
            let groups = groups.into_iter().filter(|group| group.share > 0.0);
            groups.map(|group| LeverageGroup { each: group.each / group.share, ..group }).collect()
        })
    }

    /// UᵀU over these ties.
    fn gram_of(&self, ties: impl Iterator<Item = Tie>) -> Mat<f64> {
        const ROWS_AT_ONCE: usize = 1 << 10;
        let (rank, ties) = (self.basis.rank(), Vec::from_iter(ties));
        let mut gram = Mat::zeros(rank, rank);
        for ties in ties.chunks(ROWS_AT_ONCE) {
            let mut rows = Mat::zeros(rank, ties.len());
            for (index, &tie) in ties.iter().enumerate() {
                add_scaled(rows.col_as_slice_mut(index), f64::from(tie.count).sqrt(), self.row(tie, rank));
            }
            gram += &rows * rows.transpose();
        }
        gram
    }

    /// UᵀU in a block large enough for either variable's bins to be merged. `None` stands for the identity.
    pub(super) fn gram(&self, block: usize) -> Option<&Mat<f64>> {
        if self.ties.blocks().len() == 1 && self.basis.is_orthonormal() {
            return None;
        }
        let gram =
            |block: BlockTies<'_>| (block.samples > COARSE_BINS).then(|| self.gram_of(block.ties.iter().copied()));
        self.grams.get_or_init(|| self.ties.blocks().map(gram).collect())[block].as_ref()
    }

    /// UᵀU over all blocks.
    pub(super) fn pooled_gram(&self) -> &Mat<f64> {
        self.pooled.get_or_init(|| self.gram_of(self.ties.blocks().flat_map(|block| block.ties).copied()))
    }

    /// Its eigenvalues.
    pub(super) fn spectrum(&self) -> Result<&[f64]> {
        if let Some(known) = self.spectrum.get() {
            return Ok(known);
        }
        let values = self.pooled_gram().self_adjoint_eigenvalues(Side::Lower).map_err(failed)?;
        Ok(self.spectrum.get_or_init(|| values))
    }
}

impl Bins {
    pub fn blocks(&self) -> &[BinnedBlock] {
        &self.blocks
    }

    /// Each bin's share of the block's samples.
    #[inline(always)]
    pub fn shares(&self, block: BinnedBlock) -> &[F64x4] {
        &self.table[block.start..][..block.quads()]
    }

    /// A function's mean in each bin.
    #[inline(always)]
    pub fn means(&self, block: BinnedBlock, function: usize) -> &[F64x4] {
        &self.table[block.start + (function + 1) * block.quads()..][..block.quads()]
    }
}

impl BinnedBlock {
    #[inline(always)]
    pub fn quads(self) -> usize {
        self.bins.div_ceil(4)
    }
}
