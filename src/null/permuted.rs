//! The statistic as a function of the arrangement, whole or after one swap.

use super::hits::Hits;
use super::layout::Layout;
use super::levels::Levels;
use super::ties::{Margins, Ties};
use crate::control::Control;
use crate::error::Result;
use crate::measure::basis::{Basis, Rows};
use crate::measure::comparison::Comparison;
use crate::measure::reduction::{Reduction, Threshold};
use crate::memory::reserve;
use crate::numeric::matrix::product;
use crate::numeric::vector::{F64x4, vectorized};
use faer::Mat;
use std::cmp::Ordering;
use std::sync::Arc;

/// Drawing a place costs about as much as this many vector multiply-adds.
const DRAW_COST: usize = 8;

/// Two bases, set up for one to be permuted against the other.
pub(crate) struct PermutedStatistic {
    pub(super) layout: Layout,
    pub(super) reduction: Reduction,
    form: Form,
    /// `None` if no rare values can meet.
    pub(super) hits: Option<Hits>,
}

enum Form {
    Bases(Bases),
    Kernels(Kernels),
    Levels(Levels),
}

/// The state is the cross-product: `constant` + Σ over active places of `fixed` ⊗ `moving`.
struct Bases {
    /// Each active place's row, less the row of its block's passive tie. Then one row of zeros.
    fixed: Vec<F64x4>,
    fixed_quads: usize,
    /// 0, 1, 2, …: the rows of `fixed`.
    places: Vec<u32>,
    moving: Arc<Basis>,
    constant: Vec<F64x4>,
}

/// For wide bases, the same sum of squares from the two matrices UUᵀ. The state is its value.
struct Kernels {
    /// Between places.
    fixed: Mat<f64>,
    /// Between atoms.
    moving: Mat<f64>,
}

impl PermutedStatistic {
    pub fn new(comparison: &Comparison, margins: Margins<'_>, control: &Control) -> Result<Self> {
        const MOST_FOR_KERNELS: usize = 10_000;
        let transposed = comparison.reduction.transposed();
        let cost = |ties: &Ties, reduction: &Reduction| ties.active() * (DRAW_COST + reduction.shape.cost());
        let (cost_of_x, cost_of_y) = (cost(margins.x, &comparison.reduction), cost(margins.y, &transposed));
        let x_has_levels = Levels::suit(&comparison.x, margins.x, &comparison.y, &comparison.reduction);
        let y_has_levels = Levels::suit(&comparison.y, margins.y, &comparison.x, &transposed);
        let (fixed, moving, margins, reduction) = if x_has_levels || !y_has_levels && cost_of_x <= cost_of_y {
            (&comparison.x, &comparison.y, margins, Reduction::clone(&comparison.reduction))
        } else {
            (&comparison.y, &comparison.x, margins.swapped(), transposed)
        };
        let room = reserve(24.0 * margins.x.samples() as f64, "The permutations", "Use fewer samples")?;
        let layout = Layout::new(margins);
        drop(room);
        let samples = layout.start.len();
        let kernels_are_cheaper = samples <= MOST_FOR_KERNELS && cost_of_x.min(cost_of_y) > 2 * samples * samples;
        let form = if x_has_levels || y_has_levels {
            Form::Levels(Levels::new(moving.clone(), &layout, &reduction))
        } else if reduction.is_sum_of_squares() && kernels_are_cheaper && reduction.shape.cost() > 64 {
            Form::Kernels(Kernels::new(fixed, moving, &layout, control)?)
        } else {
            Form::Bases(Bases::new(fixed, moving.clone(), &layout, &reduction)?)
        };
        let [of_fixed, of_moving] = [fixed, moving]
            .map(|basis| Vec::from_iter(basis.rows().table.chunks(basis.rows().quads).map(|row| F64x4::dot(row, row))));
        let places = layout.fixed[..layout.active()].iter().map(|&atom| of_fixed[atom as usize]);
        Ok(Self { hits: Hits::new(&layout, &Vec::from_iter(places), &of_moving), layout, reduction, form })
    }

    /// Vector multiply-adds for one permutation, roughly.
    pub fn cost(&self) -> usize {
        let samples = self.layout.start.len();
        match self.form {
            Form::Bases(_) => 100 + samples / 8 + self.layout.active() * (DRAW_COST + self.reduction.shape.cost()),
            Form::Levels(_) => 100 + 16 * samples,
            Form::Kernels(_) => 100 + 2 * samples * samples,
        }
    }

    /// The memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        let form = match &self.form {
            Form::Bases(bases) => {
                size_of_val(&bases.fixed[..]) + size_of_val(&bases.constant[..]) + bases.moving.bytes()
            }
            Form::Levels(_) => 128 * self.layout.start.len(),
            Form::Kernels(kernels) => 8 * (kernels.fixed.nrows().pow(2) + kernels.moving.nrows().pow(2)),
        };
        form + 8 * self.layout.start.len() + 16 * self.layout.active() + 64 * self.reduction.blocks.len()
    }

    /// The memory of an arrangement with its state.
    pub(super) fn particle_bytes(&self) -> usize {
        4 * self.layout.start.len() + size_of_val(&self.new_state()[..]) + 100
    }

    pub(super) fn new_state(&self) -> Vec<F64x4> {
        match &self.form {
            Form::Bases(_) => self.reduction.shape.zeros(),
            Form::Levels(levels) => levels.new_state(),
            Form::Kernels(_) => vec![F64x4::ZERO],
        }
    }

    /// Whether the value is plainly below `threshold`, which costs less than the value itself.
    pub(super) fn is_below(&self, state: &[F64x4], threshold: &Threshold, scratch: &mut [F64x4]) -> bool {
        matches!(self.form, Form::Bases(_))
            && vectorized(
                #[inline(always)]
                || self.reduction.compare(state, threshold, scratch).is_lt(),
            )
    }

    pub(super) fn set_state(&self, arrangement: &[u32], state: &mut [F64x4]) {
        match &self.form {
            Form::Bases(bases) => {
                state.copy_from_slice(&bases.constant);
                let active = &arrangement[..bases.places.len()];
                self.reduction.shape.accumulate(bases.fixed_rows(), &bases.places, bases.moving.rows(), active, state);
            }
            Form::Levels(levels) => levels.set_state(arrangement, state),
            Form::Kernels(kernels) => state[0].0[0] = kernels.value(arrangement),
        }
    }

    pub(super) fn value(&self, state: &[F64x4], scratch: &mut [F64x4]) -> f64 {
        match &self.form {
            Form::Bases(_) => vectorized(
                #[inline(always)]
                || self.reduction.value(state, scratch),
            ),
            Form::Levels(levels) => vectorized(
                #[inline(always)]
                || levels.value(state, &self.reduction),
            ),
            Form::Kernels(_) => state[0].0[0],
        }
    }

    /// Reads the rows that these swaps need, if they cannot all be in cache, so that the misses overlap.
    #[inline(always)]
    pub(super) fn prefetch(&self, arrangement: &[u32], swaps: &[(usize, usize)]) {
        const QUADS_IN_CACHE: usize = 1 << 13;
        let Form::Bases(bases) = &self.form else { return };
        if bases.fixed.len() + bases.moving.rows().table.len() > QUADS_IN_CACHE {
            let places = || swaps.iter().flat_map(|&(first, second)| [first, second]);
            bases.moving.rows().prefetch(places().map(|place| arrangement[place] as usize));
            bases.fixed_rows().prefetch(places().map(|place| place.min(bases.places.len())));
        }
    }

    /// Writes the state after swapping two places to `next`, and compares it with `threshold`.
    #[inline(always)]
    pub(super) fn try_swap(
        &self,
        arrangement: &[u32],
        places: (usize, usize),
        (state, next): (&[F64x4], &mut [F64x4]),
        threshold: &Threshold,
        scratch: &mut [F64x4],
    ) -> Ordering {
        match &self.form {
            Form::Bases(bases) => {
                let (fixed, moving, (first, second)) = (bases.fixed_rows(), bases.moving.rows(), places);
                let left = (F64x4::flat(fixed.get(first)), F64x4::flat(fixed.get(second.min(bases.places.len()))));
                let right = (moving.get(arrangement[second] as usize), moving.get(arrangement[first] as usize));
                self.reduction.shape.add_differences(left, right, state, next);
                self.reduction.compare(next, threshold, scratch)
            }
            Form::Levels(levels) => {
                let places = <[usize; 2]>::from(places);
                next.copy_from_slice(state);
                levels.swap(
                    arrangement,
                    places.map(|place| self.layout.fixed[place]),
                    places.map(|place| arrangement[place]),
                    next,
                );
                self.reduction.compare_value(levels.value(next, &self.reduction), threshold)
            }
            Form::Kernels(kernels) => {
                next[0].0[0] = state[0].0[0] + kernels.change(arrangement, places);
                self.reduction.compare_value(next[0].0[0], threshold)
            }
        }
    }
}

impl Bases {
    fn new(fixed: &Basis, moving: Arc<Basis>, layout: &Layout, reduction: &Reduction) -> Result<Self> {
        let rows = fixed.rows();
        let _room = reserve((32 * layout.active() * rows.quads) as f64, "The basis", "Lower `k` or `max_rank`")?;
        let mut table = Vec::with_capacity((layout.active() + 1) * rows.quads);
        let mut constant = reduction.shape.zeros();
        for block in &layout.blocks {
            let passive = layout.fixed[block.passive.start];
            for &atom in &layout.fixed[block.active.clone()] {
                table.extend(rows.get(atom as usize).iter().zip(rows.get(passive as usize)).map(|(a, &b)| a.minus(b)));
            }
            let atoms = [&layout.start[block.active.clone()], &layout.start[block.passive.clone()]].concat();
            reduction.shape.accumulate(rows, &vec![passive; atoms.len()], moving.rows(), &atoms, &mut constant);
        }
        table.resize(table.len() + rows.quads, F64x4::ZERO);
        let places = (0..layout.active() as u32).collect();
        Ok(Self { fixed: table, fixed_quads: rows.quads, places, moving, constant })
    }

    #[inline(always)]
    fn fixed_rows(&self) -> Rows<'_> {
        Rows { table: &self.fixed, quads: self.fixed_quads }
    }
}

impl Kernels {
    fn new(fixed: &Basis, moving: &Basis, layout: &Layout, control: &Control) -> Result<Self> {
        let samples = layout.fixed.len();
        let _room = reserve((24 * samples * samples) as f64, "The kernel matrices", "Set `max_rank`")?;
        let by_place = fixed.at(&layout.fixed);
        Ok(Self {
            fixed: product(by_place.as_ref(), by_place.transpose(), control)?,
            moving: product(moving.matrix(), moving.matrix().transpose(), control)?,
        })
    }

    fn value(&self, arrangement: &[u32]) -> f64 {
        let mut total = 0.0;
        for (place, &atom) in arrangement.iter().enumerate() {
            let (fixed, moving) = (self.fixed.col_as_slice(place), self.moving.col_as_slice(atom as usize));
            let mut sums = [0.0; 4];
            let (fixed_runs, (atom_runs, rest)) = (fixed.as_chunks::<4>().0, arrangement[..place].as_chunks::<4>());
            for (fixed, atoms) in fixed_runs.iter().zip(atom_runs) {
                for lane in 0..4 {
                    sums[lane] += fixed[lane] * moving[atoms[lane] as usize];
                }
            }
            for (fixed, &atom) in fixed[place - rest.len()..].iter().zip(rest) {
                sums[0] += fixed * moving[atom as usize];
            }
            total += 2.0 * F64x4(sums).sum() + fixed[place] * moving[atom as usize];
        }
        total
    }

    fn change(&self, arrangement: &[u32], (i, j): (usize, usize)) -> f64 {
        let (a, b) = (arrangement[i] as usize, arrangement[j] as usize);
        let [fixed_i, fixed_j] = [i, j].map(|place| self.fixed.col_as_slice(place));
        let [moving_a, moving_b] = [a, b].map(|atom| self.moving.col_as_slice(atom));
        let terms = fixed_i.iter().zip(fixed_j).zip(arrangement);
        let linear: f64 =
            terms.map(|((i, j), &atom)| (i - j) * (moving_b[atom as usize] - moving_a[atom as usize])).sum();
        2.0 * linear + (fixed_i[i] + fixed_j[j] - 2.0 * fixed_i[j]) * (moving_a[a] + moving_b[b] - 2.0 * moving_a[b])
    }
}
