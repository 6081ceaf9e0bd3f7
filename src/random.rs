//! Random streams that belong to work items, so that threads cannot change a result.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Derives the seed of the work item `label` (the SplitMix64 finaliser).
#[inline(always)]
pub(crate) fn derive(seed: u64, label: u64) -> u64 {
    let mut bits = (seed.rotate_left(23) ^ label).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// The random numbers of one work item.
pub(crate) struct Stream(Xoshiro256PlusPlus);

impl Stream {
    #[inline(always)]
    pub fn new(seed: u64, item: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(derive(derive(0, seed), item)))
    }

    /// Uniform on the open interval (0, 1).
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        ((self.0.next_u64() >> 12) as f64 + 0.5) * f64::EPSILON
    }

    /// An index below `bound`.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        self.pair_below(bound, 1).0
    }

    /// The first `steps` swaps of a Fisher-Yates shuffle of `size` items.
    #[inline(always)]
    pub fn shuffle(&mut self, steps: usize, size: usize, mut swap: impl FnMut(usize, usize)) {
        let mut index = 0;
        while index + 1 < steps {
            let (first, second) = self.pair_below(size - index, size - index - 1);
            swap(index, index + first);
            swap(index + 1, index + 1 + second);
            index += 2;
        }
        if index < steps {
            swap(index, index + self.below(size - index));
        }
    }

    /// Two independent, exactly uniform indices from one word, by Lemire's multiply-and-reject.
    #[inline(always)]
    fn pair_below(&mut self, first: usize, second: usize) -> (usize, usize) {
        let product = first as u64 * second as u64;
        loop {
            let once = u128::from(self.0.next_u64()) * first as u128;
            let twice = u128::from(once as u64) * second as u128;
            let rest = twice as u64;
            if rest >= product || rest >= product.wrapping_neg() % product {
                return ((once >> 64) as usize, (twice >> 64) as usize);
            }
        }
    }
}
