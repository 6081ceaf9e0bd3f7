//! The leading singular pairs of the whitened cross-product.

use crate::control::Control;
use crate::error::Result;
use crate::numeric::matrix::{eigen, failed, product};
use faer::{Mat, MatRef};

/// Up to this size a whole singular value decomposition takes no noticeable time.
const SMALL: usize = 300;

/// The `count` largest singular values, or as many as there are, and their left and right vectors.
pub(super) fn leading_pairs(
    matrix: MatRef<'_, f64>,
    count: usize,
    control: &Control,
) -> Result<(Vec<f64>, [Mat<f64>; 2])> {
    let count = count.min(matrix.nrows()).min(matrix.ncols());
    if matrix.nrows() < matrix.ncols() {
        let (values, [left, right]) = leading_pairs(matrix.transpose(), count, control)?;
        return Ok((values, [right, left]));
    }
    if matrix.ncols() > SMALL.max(count) {
        let span = leading_span(product(matrix.transpose(), matrix, control)?.as_ref(), count, control)?;
        let within = product(matrix, span.as_ref(), control)?;
        let (values, [left, right]) = leading_pairs(within.as_ref(), count, control)?;
        return Ok((values, [left, product(span.as_ref(), right.as_ref(), control)?]));
    }
    let svd = matrix.thin_svd().map_err(failed)?;
    let values = svd.S().column_vector().iter().take(count).copied().collect();
    Ok((values, [svd.U(), svd.V()].map(|vectors| vectors.subcols(0, count).to_owned())))
}

/// The leading eigenvectors of a positive semidefinite matrix, by block Lanczos with thick restarts.
///
/// A dense solver would find thousands that nobody wants, and could not be cancelled meanwhile.
fn leading_span(symmetric: MatRef<'_, f64>, count: usize, control: &Control) -> Result<Mat<f64>> {
    const TOLERANCE: f64 = 1e-12;
    const MOST_STEPS: usize = 300;
    let (size, block) = (symmetric.nrows(), count + 8);
    let most_columns = (6 * block).max(200);
    if 3 * most_columns <= size {
        let mut stream = crate::random::Stream::new(0, 0);
        let mut next = Mat::from_fn(size, block, |_, _| stream.uniform() - 0.5);
        let (mut basis, mut image) = (Mat::<f64>::zeros(size, 0), Mat::<f64>::zeros(size, 0));
        for _ in 0..MOST_STEPS {
            // Twice, because a converged residual is rounding error, which normalising blows up.
            for _ in 0..2 {
                let overlap = product(basis.transpose(), next.as_ref(), control)?;
                next = (&next - product(basis.as_ref(), overlap.as_ref(), control)?).qr().compute_thin_Q();
            }
            image = faer::concat![[image, product(symmetric, next.as_ref(), control)?]];
            basis = faer::concat![[basis, next]];
            let (values, rotation) = eigen(product(basis.transpose(), image.as_ref(), control)?.as_ref())?;
            let best = |of: &Mat<f64>, columns: usize| product(of.as_ref(), rotation.subcols(0, columns), control);
            let (vectors, images) = (best(&basis, block)?, best(&image, block)?);
            next = Mat::from_fn(size, block, |row, column| {
                images[(row, column)] - values[column] * vectors[(row, column)]
            });
            if next.col_iter().take(count).all(|residual| residual.norm_l2() <= TOLERANCE * values[0]) {
                return Ok(vectors.subcols(0, count).to_owned());
            }
            if basis.ncols() + block > most_columns {
                (basis, image) = (best(&basis, most_columns / 2)?, best(&image, most_columns / 2)?);
            }
        }
    }
    Ok(eigen(symmetric)?.1.subcols(0, count).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn the_iteration_matches_a_whole_decomposition() {
        let mut stream = Stream::new(1, 1);
        let mut noise = |rows, columns| Mat::from_fn(rows, columns, |_, _| stream.uniform() - 0.5);
        let (flat, low_rank) = (noise(650, 700), noise(700, 3) * noise(3, 650));
        for matrix in [flat, low_rank, Mat::identity(650, 650), Mat::zeros(650, 650)] {
            let (values, [left, right]) = leading_pairs(matrix.as_ref(), 5, &Control::with_threads(1)).unwrap();
            let exact = matrix.singular_values().unwrap();
            let diagonal = Mat::from_fn(5, 5, |row, column| if row == column { exact[row] } else { 0.0 });
            assert!(values.iter().zip(&exact).all(|(value, own)| (value - own).abs() <= 1e-12 * exact[0]));
            assert!((&matrix * &right - &left * &diagonal).norm_max() <= 1e-10 * exact[0]);
            assert!((matrix.transpose() * &left - &right * &diagonal).norm_max() <= 1e-10 * exact[0]);
            assert!((right.transpose() * &right - Mat::<f64>::identity(5, 5)).norm_max() < 1e-12);
        }
    }
}
