//! Dense linear algebra on faer, threaded in fixed pieces and open to cancellation.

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
    let solved = symmetric.self_adjoint_eigen(Side::Lower).map_err(failed)?;
    let values = solved.S().column_vector().iter().rev().copied().collect();
    Ok((values, solved.U().reverse_cols().to_owned()))
}

pub(crate) fn failed(cause: impl std::fmt::Debug) -> Error {
    Error::Failed(format!("A matrix factorisation failed: {cause:?}"))
}
