//! A screen's coefficients without their tests.

use super::adjusted::adjusted;
use super::embedding::{Feature, Ranks};
use super::job::Jobs;
use super::pair::EmbeddedPair;
use crate::control::lock;
use crate::error::{Result, if_testable};
use crate::measure::basis::Basis;
use crate::measure::comparison::Comparison;
use crate::measure::{Measure, correlation};
use crate::memory::reserve;
use crate::numeric::matrix::product;
use crate::numeric::vector::{F64x4, vectorized};
use crate::screen::driver::{Area, Loader, Member, indices};
use crate::screen::plan::{Dimensions, Pairs, Unit};
use crate::screen::row::Pair;
use faer::Mat;
use ndarray::{Array2, ShapeBuilder};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Here and in the caller's copy.
const BYTES_PER_ENTRY: f64 = 24.0;
/// A matrix product pays from about this many features a side.
const FEWEST_IN_BLOCK: usize = 8;

pub(in crate::screen) fn coefficients(
    ranks: &Ranks<'_>,
    mut loader: Loader<'_, Feature>,
    shape: &Dimensions,
    is_scaled: bool,
) -> Result<Array2<f64>> {
    let ([rows, columns], control) = (shape.counts, ranks.control);
    let room = reserve(
        BYTES_PER_ENTRY * rows as f64 * columns as f64,
        "The matrix",
        "Screen the pairs with `top` or `max_p` instead",
    )?;
    let matrix = Mutex::new(Array2::from_elem((rows, columns).f(), f64::NAN));
    drop(room);
    let store = |values: Vec<(Pair, f64)>| {
        let mut matrix = lock(&matrix);
        for ((x, y), value) in values {
            matrix[(x as usize, y as usize)] = value;
            if shape.is_within {
                matrix[(y as usize, x as usize)] = matrix[(x as usize, y as usize)];
            }
        }
    };
    let one_by_one = |area: &Area<'_, Feature>| {
        let measure = |pair| {
            let pair = ranks.refined(ranks.pair(pair)?, false)?;
            Ok(coefficient_of(ranks.measure, &pair, is_scaled)?(pair.comparison.value_of(&pair.cross(ranks)?)))
        };
        let value = |pair| Ok((indices(pair), if_testable(measure(pair))?.unwrap_or(f64::NAN)));
        ranks.map(area, value).map(store)
    };
    let fill = |area: &Area<'_, Feature>| {
        let Some(Ok(first)) = area.pairs().next().map(|pair| if_testable(ranks.pair(pair))).transpose()? else {
            return Ok(());
        };
        let has_gaps = adjusted(first.members).is_some_and(|pair| pair.iter().any(|own| !own.gaps.is_empty()));
        match blocks(ranks, &first.comparison, area).filter(|_| !has_gaps) {
            Some(blocks) => {
                control.map(blocks, |block| block_values(ranks, &first, block, is_scaled).map(store)).map(drop)
            }
            None => one_by_one(area),
        }
    };
    let units = shape.units(&Pairs::All)?;
    control.expect(units.iter().map(Unit::len).sum());
    for unit in &units {
        let area = loader.load(unit, ranks)?;
        let Jobs { rectangles, mut others } = Jobs::of(&area, FEWEST_IN_BLOCK.pow(2) as u64 / 2, |_| true);
        if let Area::Rectangle { sides: [diagonal, _], is_triangle: true } = area {
            others.extend(diagonal.iter().map(|member| [member; 2]));
        }
        control.map(&rectangles, fill)?;
        one_by_one(&Area::Listed(others))?;
        control.advance(unit.len());
    }
    Ok(matrix.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// From a value to the coefficient, for pairs like this one.
///
/// A multiscale score for each degree of freedom estimates the mutual information I, and √(1 − exp(−2I)) is the
/// correlation that normal variables would need for it (Linfoot 1957). What chance gives is taken off first.
fn coefficient_of<'m>(
    measure: &'m Measure,
    pair: &EmbeddedPair<'_>,
    is_scaled: bool,
) -> Result<impl Fn(f64) -> f64 + use<'m>> {
    /// This share of unrelated pairs get more than 0.
    const ABOVE_ZERO: f64 = 0.25;
    let Comparison { reduction, freedom, .. } = &pair.comparison;
    let chance = (is_scaled && reduction.has_resolutions())
        .then(|| pair.model.saddlepoint().map(|own| own.limit.value(-ABOVE_ZERO.ln())));
    let (chance, freedom) = (chance.transpose()?, *freedom as f64);
    let square = move |score: f64, chance: f64| -(-2.0 * (score - chance).max(0.0) / freedom).exp_m1();
    let best = reduction.value_of_sums(reduction.blocks.iter().map(|&(rows, columns)| rows.min(columns) as f64));
    Ok(move |value: f64| match chance {
        Some(_) if value > best - 1e-6 => 1.0,
        Some(chance) => correlation(square(value, chance) / square(best, chance).max(f64::MIN_POSITIVE)),
        None => measure.statistic(value),
    })
}

/// Features of each side whose bases are multiplied at once, and whether the two are the same.
type Block<'a> = ([&'a [Member<Feature>]; 2], bool);

/// `None` if the job has too few features for blocks.
fn blocks<'a>(ranks: &Ranks<'_>, comparison: &Comparison, area: &Area<'a, Feature>) -> Option<Vec<Block<'a>>> {
    const MOST_COLUMNS: usize = 768;
    const MOST_VALUES: usize = 1 << 22;
    let &Area::Rectangle { sides: [x, y], is_triangle } = area else { return None };
    let size = MOST_COLUMNS.min(MOST_VALUES / ranks.samples) / comparison.x.rank().max(comparison.y.rank());
    if size.min(x.len()).min(y.len()) < FEWEST_IN_BLOCK {
        return None;
    }
    let even = |side: &'a [Member<Feature>]| side.chunks(side.len().div_ceil(side.len().div_ceil(size))).zip(0..);
    let all = even(x).flat_map(|(x, i)| even(y).map(move |(y, j)| ([x, y], i, j)));
    Some(all.filter(|(_, i, j)| !is_triangle || i <= j).map(|(sides, i, j)| (sides, is_triangle && i == j)).collect())
}

fn block_values(
    ranks: &Ranks<'_>,
    first: &EmbeddedPair<'_>,
    ([x, y], is_triangle): Block<'_>,
    is_scaled: bool,
) -> Result<Vec<(Pair, f64)>> {
    let (comparison, coefficient) = (&first.comparison, coefficient_of(ranks.measure, first, is_scaled)?);
    let reduction = &comparison.reduction;
    let stacked = |members: &[Member<Feature>], basis: &Basis, functions: Range<usize>| {
        let mut rows = Mat::<f64>::zeros(members.len() * functions.len(), ranks.samples);
        for (member, start) in members.iter().zip((0..).step_by(functions.len())) {
            let basis = member.feature.adjusted.as_ref().map_or(basis, |own| &own.0.basis);
            basis.gather(&ranks.dense(&member.feature.atoms), |sample, row| {
                rows.col_as_slice_mut(sample)[start..][..functions.len()].copy_from_slice(&row[functions.clone()])
            });
        }
        rows
    };
    // One product for each step of the staircase of entries that the reduction reads.
    let (mut steps, mut start) = (Vec::new(), 0);
    for run in reduction.shape.widths.chunk_by(|a, b| a == b) {
        let rows = start..start + run.len();
        let width = reduction.blocks.iter().filter(|block| block.0 > start).map(|block| block.1).max().unwrap_or(0);
        let (of_y, of_x) = (stacked(y, &comparison.y, 0..width), stacked(x, &comparison.x, rows.clone()));
        start = rows.end;
        steps.push((product(of_y.as_ref(), of_x.transpose(), ranks.control)?, rows, width));
    }
    let (mut cross, mut scratch, mut values) = (reduction.shape.zeros(), reduction.scratch(), Vec::new());
    for (i, first) in x.iter().enumerate() {
        for (j, second) in y.iter().enumerate().skip(if is_triangle { i + 1 } else { 0 }) {
            for (products, rows, width) in &steps {
                for (place, row) in
                    cross.chunks_mut(reduction.shape.stride()).skip(rows.start).take(rows.len()).enumerate()
                {
                    let entries = &products.col_as_slice(i * rows.len() + place)[j * width..][..*width];
                    F64x4::flat_mut(row)[..*width].copy_from_slice(entries);
                }
            }
            let value = vectorized(
                #[inline(always)]
                || reduction.value(&cross, &mut scratch),
            );
            values.push(((first.index, second.index), coefficient(value)));
        }
    }
    Ok(values)
}
