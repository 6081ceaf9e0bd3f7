//! The shuffle: which samples may trade places, and how they are drawn.
//!
//! One variable stays fixed and the other moves. Each block's largest tie in the fixed variable
//! is passive: it takes whatever the active places leave, so it needs no draws. A sparse gene
//! therefore costs only its non-zero samples.

use crate::data::Support;
use crate::random::{Stream, derive};
use statrs::function::factorial::ln_factorial;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// All that a null depends on besides the bases: each block's atoms of x and of y, both sorted.
#[derive(Default)]
pub(crate) struct Margins {
    pub x: Vec<u32>,
    pub y: Vec<u32>,
    pub blocks: Vec<Range<usize>>,
}

impl Margins {
    /// With the supports' strata as blocks.
    pub fn of_supports(x: &Support, y: &Support) -> Self {
        let mut end = 0;
        let block = |atoms: Range<usize>| {
            let start = end;
            end += x.counts[atoms].iter().sum::<u32>() as usize;
            start..end
        };
        Self { x: x.sorted_samples(), y: y.sorted_samples(), blocks: x.strata().map(block).collect() }
    }

    pub fn fingerprint(&self) -> u64 {
        let ends = self.blocks.iter().fold(0, |hash, block| derive(hash, block.end as u64));
        [&self.x, &self.y].iter().fold(ends, |hash, atoms| xxh3_64_with_seed(bytemuck::cast_slice(atoms), hash))
    }

    pub fn swapped(self) -> Self {
        Self { x: self.y, y: self.x, blocks: self.blocks }
    }

    /// The number of samples in blocks where both variables vary.
    pub fn informative(&self) -> usize {
        let varies = |atoms: &[u32], block: &Range<usize>| atoms[block.start] != atoms[block.end - 1];
        self.blocks.iter().filter(|block| varies(&self.x, block) && varies(&self.y, block)).map(Range::len).sum()
    }

    /// No outcome has a smaller chance than one arrangement of the variable that has fewer of them.
    fn rarest_outcome(&self) -> f64 {
        let ln_orders = |samples: Range<usize>| ln_factorial(samples.len() as u64);
        let ln_chance = |block: &Range<usize>| {
            let [x, y] = [&self.x, &self.y].map(|atoms| ties(&atoms[block.clone()]).map(ln_orders).sum::<f64>());
            x.max(y) - ln_orders(block.clone())
        };
        self.blocks.iter().map(ln_chance).sum::<f64>().exp()
    }

    /// The number of active places if `atoms` stay fixed.
    pub fn active_places(&self, atoms: &[u32]) -> usize {
        self.blocks.iter().map(|block| block.len() - largest_tie(&atoms[block.clone()]).len()).sum()
    }
}

pub(super) fn ties(sorted: &[u32]) -> impl Iterator<Item = Range<usize>> {
    sorted.chunk_by(|a, b| a == b).scan(0, |end, tie| {
        *end += tie.len();
        Some(*end - tie.len()..*end)
    })
}

fn largest_tie(sorted: &[u32]) -> Range<usize> {
    ties(sorted).max_by_key(Range::len).unwrap_or(0..0)
}

/// Samples that are exchangeable with each other.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub active: Range<usize>,
    pub passive: Range<usize>,
}

impl Block {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.active.end - self.active.start + self.passive.end - self.passive.start
    }

    /// The place with this index in the block, counting the active ones first.
    #[inline(always)]
    pub fn place(&self, index: usize) -> usize {
        let place = self.active.start + index;
        if place < self.active.end { place } else { place - self.active.end + self.passive.start }
    }
}

/// The places of all blocks, the active ones first. An arrangement gives each a moving atom.
pub(super) struct Layout {
    /// The fixed atom at each place.
    pub fixed: Vec<u32>,
    /// The arrangement that shuffles start from, sorted within each block.
    pub start: Vec<u32>,
    pub blocks: Vec<Block>,
    /// A lower bound on the chance of any outcome.
    pub rarest_outcome: f64,
    /// For each active place, its block, and its fixed tie as (first index in the block, size).
    homes: Vec<[u32; 3]>,
}

impl Layout {
    /// With x fixed.
    pub fn new(margins: &Margins) -> Self {
        let samples = margins.x.len();
        let mut layout = Self {
            fixed: vec![0; samples],
            start: vec![0; samples],
            blocks: Vec::new(),
            rarest_outcome: margins.rarest_outcome(),
            homes: Vec::new(),
        };
        let mut passive_end = margins.active_places(&margins.x);
        for (samples, number) in margins.blocks.iter().zip(0..) {
            let (fixed, moving) = (&margins.x[samples.clone()], &margins.y[samples.clone()]);
            let passive = largest_tie(fixed);
            let active_start = layout.homes.len();
            for tie in ties(fixed).filter(|tie| *tie != passive) {
                let first = layout.homes.len();
                layout.fixed[first..][..tie.len()].copy_from_slice(&fixed[tie.clone()]);
                layout.homes.resize(first + tie.len(), [number, (first - active_start) as u32, tie.len() as u32]);
            }
            let block =
                Block { active: active_start..layout.homes.len(), passive: passive_end..passive_end + passive.len() };
            layout.fixed[block.passive.clone()].copy_from_slice(&fixed[passive]);
            for (index, &atom) in moving.iter().enumerate() {
                layout.start[block.place(index)] = atom;
            }
            passive_end = block.passive.end;
            layout.blocks.push(block);
        }
        layout
    }

    #[inline(always)]
    pub fn active(&self) -> usize {
        self.homes.len()
    }

    /// Makes `arrangement` a uniformly random one: Fisher-Yates, stopped at the passive places.
    pub fn shuffle(&self, arrangement: &mut [u32], mut stream: Stream) {
        arrangement.copy_from_slice(&self.start);
        if let [block] = &self.blocks[..] {
            return stream.shuffle(block.active.len(), block.len(), |a, b| arrangement.swap(a, b));
        }
        for block in &self.blocks {
            let swap = |a: usize, b: usize| arrangement.swap(block.active.start + a, block.place(b));
            stream.shuffle(block.active.len(), block.len(), swap);
        }
    }

    /// An active place, and another in its block with a different fixed atom.
    #[inline(always)]
    pub fn propose_swap(&self, stream: &mut Stream) -> (usize, usize) {
        let first = stream.below(self.active());
        let [block, tie_start, tie_size] = self.homes[first].map(|number| number as usize);
        let block = &self.blocks[block];
        let index = stream.below(block.len() - tie_size);
        (first, block.place(if index < tie_start { index } else { index + tie_size }))
    }
}
