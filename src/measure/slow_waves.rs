//! RDC's usual case: slow waves in one column, which are polynomials to rounding error.
//!
//! The rank rule and Gram-Schmidt can then run on 12 coefficients in place of n values. Only the
//! few functions that they keep are ever tabulated.

use super::basis::{Basis, Orthonormal};
use crate::data::Support;
use crate::error::Result;
use crate::numeric::vector::{F64x4, vectorized};

const DEGREE: usize = 12;
/// Up to this slope, the terms beyond `DEGREE` are rounding error.
const STEEPEST: f64 = 0.3;
/// With fewer atoms, tabulating every feature costs no more.
const FEWEST_ATOMS: usize = 24;
/// A squared norm below this share of its terms has lost too many digits, as where one tie holds most samples.
const MOST_CANCELLATION: f64 = 1e-6;

/// Of 1, 2, …
const INVERSE_FACTORIALS: [f64; DEGREE] = {
    let (mut table, mut place) = ([1.0; DEGREE], 1);
    while place < DEGREE {
        table[place] = table[place - 1] / (place + 1) as f64;
        place += 1;
    }
    table
};

/// The coefficients of t, t², …, where t is the copula moved to (−1, 1].
type Polynomial = [F64x4; DEGREE / 4];

/// A feature f(a + `slope`·t), where f″ = −f.
pub(super) struct Wave {
    pub slope: f64,
    /// f(a) and f′(a).
    pub start: [f64; 2],
    /// With a smaller root mean square, a part of the tabulated feature is visibly rounding error.
    pub noise_floor: f64,
}

/// The basis and the waves kept for it, or `None` where this route would not be accurate.
pub(super) fn basis(support: &Support, waves: &[Wave]) -> Result<Option<(Basis, Vec<usize>)>> {
    let is_slow = waves.iter().all(|wave| wave.slope.abs() <= STEEPEST);
    if !is_slow || support.stratum_ends.len() > 1 || support.atoms() < FEWEST_ATOMS {
        return Ok(None);
    }
    let copula = &support.coordinates[0];
    let mut polynomials = [Polynomial::default(); DEGREE];
    let (sums, kept) = vectorized(
        #[inline(always)]
        || {
            let sums = power_sums(copula, &support.counts);
            (sums, orthonormalise(waves, &sums, &mut polynomials))
        },
    );
    let Some(kept) = kept else { return Ok(None) };
    let mut basis = Basis::zeroed(copula.len(), kept.len())?;
    for (quad, polynomials) in polynomials[..kept.len()].chunks(4).enumerate() {
        let mut coefficients = [F64x4::ZERO; DEGREE + 1];
        for (lane, polynomial) in polynomials.iter().enumerate() {
            for (&coefficient, power) in F64x4::flat(polynomial).iter().zip(1..) {
                coefficients[power].0[lane] = coefficient;
                coefficients[0].0[lane] -= coefficient * sums[power] / sums[0];
            }
        }
        tabulate(&coefficients, copula, quad, basis.table_mut());
    }
    Ok(Some((basis, kept)))
}

/// Σ tʲ over the samples, for each j.
#[inline(always)]
fn power_sums(copula: &[f64], counts: &[u32]) -> [f64; 2 * DEGREE + 1] {
    let mut sums = [F64x4::ZERO; 2 * DEGREE + 1];
    let ((fours, rest), (four_counts, rest_counts)) = (copula.as_chunks::<4>(), counts.as_chunks::<4>());
    let (mut last, mut last_counts) = ([0.0; 4], [0; 4]);
    last[..rest.len()].copy_from_slice(rest);
    last_counts[..rest.len()].copy_from_slice(rest_counts);
    for (&copula, counts) in fours.iter().zip(four_counts).chain([(&last, &last_counts)]) {
        let first = F64x4([-1.0; 4]).plus_scaled(2.0, F64x4(copula));
        let second = first.times(first);
        let (third, fourth) = (second.times(first), second.times(second));
        let mut term = F64x4(counts.map(|count| f64::from(count as i32)));
        for sums in sums.as_chunks_mut::<4>().0 {
            sums[0] = sums[0].plus(term);
            sums[1] = sums[1].plus_product(term, first);
            sums[2] = sums[2].plus_product(term, second);
            sums[3] = sums[3].plus_product(term, third);
            term = term.times(fourth);
        }
        sums[2 * DEGREE] = sums[2 * DEGREE].plus(term);
    }
    sums.map(F64x4::sum)
}

/// Starts `basis` with what [`Orthonormal`] would make of the waves, and returns which of them it would keep.
#[inline(always)]
fn orthonormalise(
    waves: &[Wave],
    sums: &[f64; 2 * DEGREE + 1],
    basis: &mut [Polynomial; DEGREE],
) -> Option<Vec<usize>> {
    let mut gram = [Polynomial::default(); DEGREE];
    for (row, i) in gram.iter_mut().zip(1..) {
        for (entry, j) in F64x4::flat_mut(row).iter_mut().zip(1..) {
            *entry = sums[i + j] - sums[i] / sums[0] * sums[j];
        }
    }
    let (mut images, mut kept) = ([Polynomial::default(); DEGREE], Vec::with_capacity(DEGREE));
    for (index, wave) in waves.iter().enumerate() {
        let whole = wave.taylor_series();
        let (centred, noise) = (F64x4::dot(&whole, &image(&gram, &whole)), sums[0] * wave.noise_floor.powi(2));
        if centred < noise {
            return None;
        }
        let least = Orthonormal::LEAST_NEW.powi(2) * centred;
        let new = without(whole, &basis[..kept.len()], &images);
        // No power has a larger norm than the constant, so this bounds the terms of the squared norm.
        let size: f64 = F64x4::flat(&new).iter().map(|coefficient| coefficient.abs()).sum();
        let terms = sums[0] * size * size;
        if terms <= least {
            continue;
        }
        let square = F64x4::dot(&new, &image(&gram, &new));
        if square < MOST_CANCELLATION * terms || (least..noise).contains(&square) {
            return None;
        }
        if square > least {
            let new = without(new, &basis[..kept.len()], &images);
            let factor = F64x4([F64x4::dot(&new, &image(&gram, &new)).sqrt().recip(); 4]);
            let unit = new.map(|quad| quad.times(factor));
            *basis.get_mut(kept.len())? = unit;
            images[kept.len()] = image(&gram, &unit);
            kept.push(index);
        }
    }
    Some(kept)
}

impl Wave {
    #[inline(always)]
    fn taylor_series(&self) -> Polynomial {
        let (slope, [value, derivative]) = (self.slope, self.start);
        let square = slope * slope;
        let mut terms = F64x4([slope, square, slope * square, square * square]);
        terms = terms.times(F64x4([derivative, -value, -derivative, value]));
        let mut series = Polynomial::default();
        for (quad, &factors) in series.iter_mut().zip(INVERSE_FACTORIALS.as_chunks().0) {
            (*quad, terms) = (terms.times(F64x4(factors)), terms.times(F64x4([square * square; 4])));
        }
        series
    }
}

/// The inner products of `polynomial` with each power.
#[inline(always)]
fn image(gram: &[Polynomial; DEGREE], polynomial: &Polynomial) -> Polynomial {
    let mut image = Polynomial::default();
    for (row, &coefficient) in gram.iter().zip(F64x4::flat(polynomial)) {
        add_multiple(&mut image, coefficient, row);
    }
    image
}

/// `polynomial` less its projection on an orthonormal `basis` with these `images`.
#[inline(always)]
fn without(polynomial: Polynomial, basis: &[Polynomial], images: &[Polynomial]) -> Polynomial {
    let mut rest = polynomial;
    for (unit, image) in basis.iter().zip(images) {
        add_multiple(&mut rest, -F64x4::dot(&polynomial, image), unit);
    }
    rest
}

#[inline(always)]
fn add_multiple(target: &mut Polynomial, factor: f64, other: &Polynomial) {
    for (target, &other) in target.iter_mut().zip(other) {
        *target = target.plus_scaled(factor, other);
    }
}

/// Writes four polynomials to this `quad` of each row, by Horner's rule on several rows at once.
fn tabulate(coefficients: &[F64x4; DEGREE + 1], copula: &[f64], quad: usize, table: &mut [F64x4]) {
    const ROWS: usize = 6;
    let stride = table.len() / copula.len();
    vectorized(
        #[inline(always)]
        || {
            // The last run overlaps the one before it.
            for start in (0..copula.len()).step_by(ROWS).map(|start| start.min(copula.len() - ROWS)) {
                let copula = &copula[start..start + ROWS];
                let mut values = [coefficients[DEGREE]; ROWS];
                for coefficient in coefficients[..DEGREE].iter().rev() {
                    for (value, place) in values.iter_mut().zip(copula) {
                        *value = coefficient.plus_scaled(place.mul_add(2.0, -1.0), *value);
                    }
                }
                for (value, row) in values.into_iter().zip(start..) {
                    table[row * stride + quad] = value;
                }
            }
        },
    );
}
