//! Dense linear algebra on faer, threaded in fixed pieces and open to cancellation.

use super::tall::slice;
use crate::control::Control;
use crate::error::{Error, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

/// Splits `matrix` into runs of `size` rows, each with its first row's index.
pub(crate) fn row_chunks(matrix: MatMut<'_, f64>, size: usize) -> Vec<(usize, MatMut<'_, f64>)> {
    let (mut pieces, mut rest, mut start) = (Vec::new(), matrix, 0);
    while rest.nrows() > 0 {
        let rows = size.min(rest.nrows());
        let (piece, after) = rest.split_at_row_mut(rows);
        pieces.push((start, piece));
        (rest, start) = (after, start + rows);
    }
    pieces
}

/// `target = left · right`.
pub(crate) fn multiply_into(
    target: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    control: &Control,
) -> Result<()> {
    let rows_at_once = ((1 << 22) / (right.nrows() * right.ncols()).max(1)).max(192);
    control.map(row_chunks(target, rows_at_once), |(start, piece)| {
        let rows = left.subrows(start, piece.nrows());
        matmul(piece, Accum::Replace, rows, right, 1.0, Par::Seq);
        Ok(())
    })?;
    Ok(())
}

/// `left · right`.
pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, control: &Control) -> Result<Mat<f64>> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    multiply_into(result.as_mut(), left, right, control)?;
    Ok(result)
}

/// A symmetric matrix's eigenvalues, largest first, and their eigenvectors.
pub(crate) fn eigen(symmetric: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    // faer needs a row.
    if symmetric.nrows() == 0 {
        return Ok((Vec::new(), Mat::new()));
    }
    let solved = symmetric.self_adjoint_eigen(Side::Lower).map_err(failed)?;
    let values = solved.S().column_vector().iter().rev().copied().collect();
    Ok((values, solved.U().reverse_cols().to_owned()))
}

/// Gram-Schmidt on a `gram` matrix: how each orthonormal column is made from the given ones, and which it stands for.
/// A column is dropped unless more than the share `least_new` of the root of its `squares` is new.
pub(crate) fn recipes(gram: MatRef<'_, f64>, squares: &[f64], least_new: f64) -> (Mat<f64>, Vec<usize>) {
    let width = squares.len();
    let (mut mix, mut kept, mut recipe) = (Mat::<f64>::zeros(width, width), Vec::new(), vec![0.0; width]);
    for (place, squares) in squares.iter().enumerate() {
        let (products, mut new) = (slice(gram, place), gram[(place, place)]);
        recipe.fill(0.0);
        for (earlier, &last) in kept.iter().enumerate() {
            let earlier = &mix.col_as_slice(earlier)[..=last];
            let overlap: f64 = earlier.iter().zip(products).map(|(a, b)| a * b).sum();
            recipe.iter_mut().zip(earlier).for_each(|(own, earlier)| *own -= overlap * earlier);
            new -= overlap * overlap;
        }
        if new > least_new * least_new * squares {
            recipe[place] = 1.0;
            mix.col_as_slice_mut(kept.len()).iter_mut().zip(&recipe).for_each(|(own, part)| *own = part / new.sqrt());
            kept.push(place);
        }
    }
    mix.truncate(width, kept.len());
    (mix, kept)
}

/// Solves normal equations, with 0 for each column that has no more than `least` that is new.
pub(crate) fn solve(gram: MatRef<'_, f64>, products: &[f64], least: f64) -> Vec<f64> {
    let (mix, mut solution) = (recipes(gram, &vec![least; products.len()], 1.0).0, vec![0.0; products.len()]);
    for recipe in (0..mix.ncols()).map(|column| mix.col_as_slice(column)) {
        let size: f64 = recipe.iter().zip(products).map(|(a, b)| a * b).sum();
        solution.iter_mut().zip(recipe).for_each(|(own, part)| *own += size * part);
    }
    solution
}

pub(crate) fn failed(cause: impl std::fmt::Debug) -> Error {
    Error::Failed(format!("A matrix factorisation failed: {cause:?}"))
}
