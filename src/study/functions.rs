//! A variable's coarse functions, given z.

use crate::conditional::{Adjusted, Adjuster, gaps};
use crate::control::Control;
use crate::data::{Atoms, Column, MISSING, Ranked, Scale, SparseColumn, Strata, Values, Variable};
use crate::error::Result;
use crate::measure::basis::Basis;
use crate::measure::{Measure, Side};
use crate::numeric::vector::{F64x4, known};
use crate::scheme::Given;
use faer::Mat;
use std::sync::Arc;

pub(super) static MULTISCALE: Measure = Measure::Multiscale;

/// A variable as it was stored.
pub(crate) enum Input<'a> {
    Dense(Variable<'a>),
    /// With the number of samples.
    Sparse(SparseColumn<'a>, usize),
}

impl<'a> From<Values<'a>> for Input<'a> {
    fn from(values: Values<'a>) -> Self {
        match values {
            Values::Dense(column) => Self::Dense(vec![column].into()),
            Values::Sparse(column, samples) => Self::Sparse(column, samples),
        }
    }
}

impl Input<'_> {
    /// The rows that its first column lacks.
    pub(super) fn gaps(&self) -> Vec<usize> {
        match self {
            Self::Dense(variable) => gaps(variable),
            Self::Sparse(own, _) => {
                own.rows.iter().zip(own.values.iter()).filter(|own| own.1.is_nan()).map(|own| *own.0 as usize).collect()
            }
        }
    }

    /// If it is canonical and has two values, the rows of one of them.
    fn one_of_two(&self) -> Option<Vec<u32>> {
        let values = match self {
            Self::Sparse(own, _) => {
                return own.values.iter().all(|value| *value == own.values[0]).then(|| own.rows.to_vec());
            }
            Self::Dense(variable) => variable.columns[0].numbers().filter(|_| variable.columns.len() == 1)?,
        };
        let first = known(values).next()?;
        let second = known(values).find(|&value| value != first)?;
        let rows = || (0..values.len() as u32).filter(|&row| values[row as usize] == first).collect();
        known(values).all(|value| value == first || value == second).then(rows)
    }

    /// See [`Values::canonical`]. Two categories become numbers, so that they have a direction.
    pub(super) fn canonical(self) -> Self {
        let values = match self {
            Self::Sparse(column, samples) => Values::Sparse(column, samples),
            Self::Dense(mut variable) if variable.columns.len() == 1 => match variable.columns.remove(0) {
                Column::Categorical(codes) => return Values::Dense(Column::Categorical(codes).ordered_if_two()).into(),
                column => Values::Dense(column),
            },
            several => return several,
        };
        values.canonical().into()
    }
}

/// Orthonormal functions, which are centred within strata.
pub(super) struct Functions {
    pub basis: Arc<Basis>,
    pub atoms: Atoms,
    /// How many of them make up each of the three coarsest scales.
    pub scales: [usize; 3],
    /// Whether the first rises with the variable.
    pub has_order: bool,
    /// For a variable with two values, by how much the first differs between them, given z.
    pub step: Option<f64>,
}

impl Functions {
    pub fn new(basis: Arc<Basis>, atoms: Atoms, has_order: bool) -> Self {
        let scales = [0, 1, 2].map(|scale| basis.scales.get(scale).map_or(0, |&size| size.min(basis.rank())));
        Self { basis, atoms, scales, has_order, step: None }
    }

    /// With an atom for each row of the `basis` but the `gaps`.
    pub fn of_rows(basis: Arc<Basis>, rows: usize, gaps: &[usize], has_order: bool) -> Self {
        let mut atoms = Vec::from_iter(0..rows as u32);
        gaps.iter().for_each(|&row| atoms[row] = MISSING);
        Self::new(basis, Atoms::Dense(atoms), has_order)
    }

    pub fn width(&self) -> usize {
        self.scales[2]
    }

    /// Their values at an atom that is not missing, in whole quads.
    #[inline(always)]
    pub fn at(&self, atom: u32) -> &[F64x4] {
        &self.basis.rows().get(atom as usize)[..self.width().div_ceil(4)]
    }

    /// How many of all `samples` have a value.
    pub fn observed(&self, samples: usize) -> usize {
        let Atoms::Dense(atoms) = &self.atoms else { return samples };
        atoms.iter().filter(|&&atom| atom != MISSING).count()
    }

    /// Visits each sample that has a value, but for a sparse variable's zeros, with its row and its atom.
    #[inline(always)]
    pub fn each_listed(&self, mut visit: impl FnMut(usize, u32)) {
        match &self.atoms {
            Atoms::Dense(atoms) => {
                for (row, &atom) in atoms.iter().enumerate().filter(|own| *own.1 != MISSING) {
                    visit(row, atom);
                }
            }
            Atoms::Sparse(own) => {
                for (&row, &atom) in own.rows.iter().zip(&own.atoms) {
                    visit(row as usize, atom);
                }
            }
        }
    }

    /// The atom of the samples of a `stratum` that are not listed, if there are any.
    #[inline(always)]
    pub fn unlisted(&self, stratum: usize) -> Option<u32> {
        let Atoms::Sparse(own) = &self.atoms else { return None };
        Some(own.zeros[stratum]).filter(|&atom| atom != MISSING)
    }

    /// Their values at these `atoms`, with 0 for a missing one.
    pub fn table(&self, atoms: &[u32]) -> Mat<f64> {
        let value = |row: usize, function: usize| match atoms[row] {
            MISSING => 0.0,
            atom => F64x4::flat(self.at(atom))[function],
        };
        Mat::from_fn(atoms.len(), self.width(), value)
    }
}

/// Samples or subjects, with what their variables are given: strata, or covariates to adjust for.
pub(super) struct Level<'a> {
    pub samples: usize,
    pub strata: Strata,
    sizes: Vec<u32>,
    pub adjuster: Option<Adjuster<'a>>,
    scale: Scale,
    control: &'a Control,
}

impl<'a> Level<'a> {
    pub fn new(samples: usize, given: &Given, control: &'a Control) -> Result<Self> {
        let z = given.z.as_ref().filter(|_| given.strata.is_none());
        let adjuster = z.map(|z| Adjuster::new_or_invalid(z, &MULTISCALE, control)).transpose()?;
        let strata = given.strata.clone().unwrap_or_default();
        let (sizes, scale) = (strata.sizes(samples), MULTISCALE.scale_in(&strata, samples));
        Ok(Self { samples, strata, sizes, adjuster, scale, control })
    }

    /// With ranks across the strata however large they are, which keep the size of each one's effect.
    pub fn aligned(self) -> Self {
        Self { scale: Scale::Aligned, ..self }
    }

    /// Of a [canonical](Input::canonical) input.
    pub fn embed(&self, input: Input<'_>) -> Result<(Functions, Option<Adjusted>)> {
        let rows = input.one_of_two();
        let (own, adjusted) = self.tabulate(input)?;
        let sum =
            |rows: Vec<u32>| own.atoms.at(&rows, &self.strata).iter().map(|&atom| own.at(atom)[0].0[0]).sum::<f64>();
        Ok((Functions { step: rows.filter(|_| own.width() > 0).map(|rows| sum(rows).abs().recip()), ..own }, adjusted))
    }

    fn tabulate(&self, input: Input<'_>) -> Result<(Functions, Option<Adjusted>)> {
        let (mut support, atoms) = match (input, &self.adjuster) {
            (Input::Sparse(column, samples), Some(_)) => {
                return self.tabulate(Input::Dense(column.dense(samples).into()));
            }
            (Input::Dense(variable), Some(adjuster)) => {
                let own = adjuster.adjust(&variable, Side::X)?;
                let has_order = matches!(variable.columns[..], [Column::Numeric(_)]);
                return Ok((Functions::of_rows(own.basis.clone(), self.samples, &own.gaps, has_order), Some(own)));
            }
            (Input::Sparse(column, _), None) => {
                let (support, atoms) = Ranked::sparse(&column, &self.strata, &self.sizes, self.scale);
                (support, Atoms::Sparse(atoms))
            }
            (Input::Dense(variable), None) => {
                let Ranked { support, atom_of } = Ranked::new(&variable, &self.strata, self.scale)?;
                (support, Atoms::Dense(atom_of))
            }
        };
        support.is_coarse = true;
        let basis = MULTISCALE.basis(&support, Side::X, self.control)?;
        Ok((Functions::new(basis.into(), atoms, support.is_one_numeric_column()), None))
    }
}
