//! The shuffle: which samples may trade places, and how they are drawn.
//!
//! One variable stays fixed and the other moves. Each block's largest tie in the fixed variable
//! is passive: it takes whatever the active places leave, so it needs no draws. A sparse gene
//! therefore costs only its non-zero samples.

use super::ties::Margins;
use crate::random::Stream;
use std::iter::repeat_n;
use std::ops::Range;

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
    /// For each active place, its block, and its fixed tie as (first index in the block, size).
    homes: Vec<[u32; 3]>,
}

impl Layout {
    /// With x fixed.
    pub fn new(margins: Margins<'_>) -> Self {
        let samples = margins.x.samples();
        let mut layout =
            Self { fixed: vec![0; samples], start: vec![0; samples], blocks: Vec::new(), homes: Vec::new() };
        let mut passive_end = margins.x.active();
        for ((fixed, moving), number) in margins.x.blocks().zip(margins.y.blocks()).zip(0..) {
            let active_start = layout.homes.len();
            for tie in fixed.others() {
                let (first, count) = (layout.homes.len(), tie.count as usize);
                layout.fixed[first..][..count].fill(tie.atom);
                layout.homes.resize(first + count, [number, (first - active_start) as u32, tie.count]);
            }
            let passive = passive_end..passive_end + fixed.largest().count as usize;
            let block = Block { active: active_start..layout.homes.len(), passive };
            layout.fixed[block.passive.clone()].fill(fixed.largest().atom);
            for (index, atom) in moving.ties.iter().flat_map(|tie| repeat_n(tie.atom, tie.count as usize)).enumerate() {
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
