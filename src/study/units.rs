//! Permutation problems whose units are subjects, or the two signs of each.

use super::functions::{Functions, Level, MULTISCALE};
use crate::data::{Ranked, Scale, Strata};
use crate::error::Result;
use crate::measure::basis::{Basis, Orthonormal};
use crate::measure::comparison::Comparison;
use crate::null::{NullModel, Profile, Ties};
use crate::permutation_test::PermutationTest;
use faer::MatRef;
use std::sync::Arc;

/// A pair that is still to be permuted.
pub(crate) struct Problem {
    pub test: PermutationTest,
    /// For direction, or NaN.
    pub correlation: f64,
    /// What each size of x's scales stands for, if not for itself.
    pub(super) resolutions: Vec<(usize, (usize, usize))>,
    /// The subjects that tell something.
    pub informative: usize,
}

impl Problem {
    /// The functions of x and of y behind a `corner` of the cross-product.
    pub fn resolution(&self, corner: (usize, usize)) -> (usize, usize) {
        self.resolutions.iter().find(|own| own.0 == corner.0).map_or(corner, |own| own.1)
    }
}

/// One side of a problem.
pub(super) struct Operand {
    pub basis: Arc<Basis>,
    pub profile: Arc<Profile>,
    pub atoms: Vec<u32>,
    /// The places of the columns that were kept.
    pub kept: Vec<usize>,
}

impl Operand {
    /// From `columns` with these `scales`, in which units with the same one of `keys` have the same row.
    pub fn new(columns: MatRef<'_, f64>, scales: [usize; 3], keys: &[f64], strata: &Strata) -> Result<Self> {
        /// Less than this is what rounding leaves of a function with unit norm.
        const NOISE: f64 = 1e-9;
        let ranked = Ranked::new(&keys.into(), strata, Scale::Copula)?;
        let (mass, mut kept) = (ranked.support.mass(), Vec::new());
        let mut basis = Orthonormal::new(&mass);
        for (place, column) in columns.col_iter().enumerate() {
            let mut function = ranked.per_atom(|row| column[row]);
            mass.centre(&mut function);
            if function.iter().any(|value| value.abs() > NOISE) && basis.offer(&function)? {
                kept.push(place);
            }
        }
        let basis = Arc::new(basis.into_basis()?.of_kept(&kept, &all_scales(scales)));
        let profile = Profile::of_samples(basis.clone(), Ties::of(&ranked.support), 0.0).into();
        Ok(Self { basis, profile, atoms: ranked.atom_of, kept })
    }

    pub fn against(self, y: Self) -> Result<PermutationTest> {
        let freedom = self.atoms.len() - self.profile.ties.blocks().len();
        let comparison = Comparison::of_bases(&MULTISCALE, self.basis, y.basis, freedom)?;
        let model = NullModel::new(comparison.clone(), [self.profile, y.profile]);
        Ok(PermutationTest { comparison, model, atoms: (self.atoms, y.atoms) })
    }
}

/// The measure's scales, of which the finer ones add nothing.
pub(super) fn all_scales([first, second, third]: [usize; 3]) -> [usize; 5] {
    [first, second, third, third, third]
}

/// The scales that `units` can bear: finer ones would nearly fit any permutation.
pub(super) fn bearable(scales: [usize; 3], units: usize, units_each: usize) -> [usize; 3] {
    let [first, second, third] = scales;
    let second = if second <= (units / units_each).max(2) { second } else { first };
    [first, second, if third <= units / units_each { third } else { second }]
}

/// Two variables on these `rows` of their `level`.
pub(super) fn join(pair: [&Functions; 2], rows: &[usize], level: &Level<'_>) -> Result<PermutationTest> {
    const UNITS_EACH: usize = 5;
    let strata = level.strata.of_rows(rows);
    let [x, y] = pair.map(|own| {
        let all = own.atoms.dense(&level.strata, level.samples);
        let atoms = Vec::from_iter(rows.iter().map(|&row| all[row]));
        let scales = bearable(own.scales, rows.len(), UNITS_EACH);
        let keys = Vec::from_iter(atoms.iter().map(|&atom| f64::from(atom)));
        Operand::new(own.table(&atoms).subcols(0, scales[2]), scales, &keys, &strata)
    });
    x?.against(y?)
}
