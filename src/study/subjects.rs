//! Which samples share a subject, and what that makes of a study's variables.

use super::functions::Input;
use crate::data::{Column, MISSING, Strata, Variable};
use crate::error::{Error, Result, require};
use crate::numeric::vector::known;
use crate::scheme::{Scheme, Split};
use serde::{Deserialize, Serialize};

/// Each sample's subject: a patient with several visits, or a donor with many cells.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subjects {
    /// From 0, without gaps.
    pub(super) codes: Vec<u32>,
    /// For each subject.
    pub(super) sizes: Vec<u32>,
    /// Whether a variable is fixed within them, so that they are compared with each other.
    pub(crate) are_compared: bool,
    /// For x and for y, whether it is that variable. The other's samples may agree by chance.
    pub(super) is_fixed: [bool; 2],
}

impl Subjects {
    /// From any codes, with none missing.
    pub(crate) fn new(codes: &[u32]) -> Result<Self> {
        require(!codes.contains(&MISSING), "subject", "complete", "missing")?;
        let strata = Strata::of(&Variable::categorical(codes))?;
        // In order of appearance, so that their labels play no part.
        let (mut numbers, mut sizes) = (vec![MISSING; strata.count()], Vec::new());
        let mut number = |row: usize| {
            let number = &mut numbers[strata.of_row(row)];
            if *number == MISSING {
                *number = sizes.len() as u32;
                sizes.push(0);
            }
            sizes[*number as usize] += 1;
            *number
        };
        let codes = (0..codes.len()).map(&mut number).collect();
        require(sizes.len() >= 2, "subject", "at least 2 subjects", sizes.len())?;
        Ok(Self { codes, sizes, are_compared: true, is_fixed: [false, true] })
    }

    /// Settles from some features of `x`, and of `y` if there is one, whether subjects are compared.
    pub(crate) fn with_scheme_for(self, x: &[Variable<'_>], y: Option<&[Variable<'_>]>) -> Result<Self> {
        /// So few are phenotypes, each of which is meant to be tested.
        const FEW: usize = 16;
        // For each feature that is not constant: its number of observed samples if it is fixed within subjects.
        let observed_if_fixed = |features: &[Variable<'_>]| {
            let telling = features.iter().filter(|own| !own.columns.iter().all(is_one_value));
            Vec::from_iter(telling.map(|own| self.of_fixed(own).map(|_| known(&own.columns[0].as_numbers()).count())))
        };
        let (of_x, of_y) = (observed_if_fixed(x), observed_if_fixed(y.unwrap_or(x)));
        let [in_x, in_y] = [&of_x, &of_y].map(|own| own.iter().copied().min().flatten());
        let are_compared = in_x.or(in_y).is_some() || self.count() == self.samples();
        if !are_compared && y.is_some_and(|y| y.len() < FEW) && of_y.iter().any(Option::is_some) {
            let problem =
                "has columns that are fixed within each `subject` and others that vary. Screen the two kinds apart";
            return Err(Error::invalid("y", problem));
        }
        Ok(Self { are_compared, is_fixed: [in_x > in_y || y.is_none(), in_x <= in_y], ..self })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    /// Whether they are permuted whole, or their signs are flipped.
    pub fn scheme(&self) -> Scheme {
        if self.are_compared { Scheme::BetweenSubjects(self.count()) } else { Scheme::WithinSubjects(self.count()) }
    }

    pub(super) fn samples(&self) -> usize {
        self.codes.len()
    }

    /// A variable with a row for each subject, if none has two values. A missing one is no other value.
    pub(super) fn of_fixed(&self, variable: &Variable<'_>) -> Option<Variable<'static>> {
        let column = |column: &Column<'_>| {
            let (values, mut rows) = (column.as_numbers(), vec![usize::MAX; self.count()]);
            for (row, (&value, &subject)) in values.iter().zip(&self.codes).enumerate() {
                let first = &mut rows[subject as usize];
                match values.get(*first).filter(|known| !known.is_nan()) {
                    // Sums and units leave errors in the last digits.
                    Some(known) if (known - value).abs() > 1e-12 * known.abs().min(f64::MAX) => return None,
                    Some(_) => {}
                    None => *first = row,
                }
            }
            Some(column.of_rows(&rows))
        };
        variable.columns.iter().map(column).collect::<Option<Vec<_>>>().map(Variable::from)
    }

    /// The same for any input.
    pub(super) fn of_fixed_input(&self, input: &Input<'_>) -> Option<Variable<'static>> {
        match input {
            Input::Dense(variable) => self.of_fixed(variable),
            Input::Sparse(column, samples) => {
                let first = self.codes[column.rows.first().map_or(0, |&row| row as usize)];
                let listed = column.rows.iter().filter(|&&row| self.codes[row as usize] == first).count();
                let may_be = listed == self.sizes[first as usize] as usize || column.values.first() == Some(&0.0);
                may_be.then(|| self.of_fixed(&column.dense(*samples).into()))?
            }
        }
    }

    /// The columns of `z` that vary within subjects, and the subjects too unless they are compared.
    pub(super) fn of_samples(&self, z: Option<&Variable<'_>>) -> Option<Variable<'static>> {
        let varying = z.iter().flat_map(|z| &z.columns).filter(|own| self.of_column(own).is_none());
        let own = (!self.are_compared).then(|| Column::Categorical(self.codes.clone().into()));
        let columns = Vec::from_iter(varying.map(|own| own.clone().into_owned()).chain(own));
        (!columns.is_empty()).then(|| columns.into())
    }

    fn of_column(&self, column: &Column<'_>) -> Option<Column<'static>> {
        self.of_fixed(&vec![column.borrowed()].into())?.columns.pop()
    }

    /// What subjects are compared given: the columns of `z` that are fixed within them, and their means of those
    /// continuous `varying` ones that differ much between them. A fit to the samples would leave some of those behind.
    pub(super) fn covariates(
        &self,
        z: Option<&Variable<'_>>,
        varying: Option<&Variable<'_>>,
    ) -> Result<Option<Variable<'static>>> {
        let mut columns = Vec::from_iter(z.iter().flat_map(|z| &z.columns).filter_map(|own| self.of_column(own)));
        let split = varying.map(Split::of).transpose()?;
        let numbers = split.iter().flat_map(|own| &own.continuous.columns).filter_map(Column::numbers);
        columns.extend(numbers.filter_map(|values| self.means_if_apart(values)));
        Ok((!columns.is_empty()).then(|| columns.into()))
    }

    fn means_if_apart(&self, values: &[f64]) -> Option<Column<'static>> {
        /// The share of the variance that lies between subjects, beyond chance's.
        const APART: f64 = 0.3;
        let (samples, count) = (self.samples() as f64, self.count() as f64);
        let mean = values.iter().sum::<f64>() / samples;
        let (mut means, mut whole) = (vec![0.0; self.count()], 0.0);
        for (value, &subject) in values.iter().zip(&self.codes) {
            means[subject as usize] += (value - mean) / f64::from(self.sizes[subject as usize]);
            whole += (value - mean).powi(2);
        }
        let between: f64 = means.iter().zip(&self.sizes).map(|(mean, &size)| f64::from(size) * mean * mean).sum();
        let is_apart = (whole - between) / (samples - count) < (1.0 - APART) * whole / (samples - 1.0);
        is_apart.then(|| Column::Numeric(means.into()))
    }
}

fn is_one_value(column: &Column<'_>) -> bool {
    let values = column.as_numbers();
    let mut rest = known(&values);
    rest.next().is_none_or(|first| rest.all(|value| value == first))
}
