//! A bound on the permutation p-value, which saves following the tail of an overwhelming statistic.

use crate::problem::Problem;

/// Bounds the chance that a permutation reaches `value`. Each sample must be its own atom, and
/// the bases centred within the blocks.
///
/// The cross-product is then a sum of independent terms with mean zero, one for each block, and
/// Bennett's inequality holds for its norm (Pinelis 1994, theorem 3.4).
pub(super) fn largest_p(problem: &Problem, value: f64) -> f64 {
    let bases = [&problem.comparison.x, &problem.comparison.y].map(|basis| basis.matrix());
    let (mut variance, mut largest_term) = (0.0, 0.0_f64);
    for block in problem.margins.blocks.iter().filter(|block| block.len() > 1) {
        let [x, y] = bases.map(|basis| basis.subrows(block.start, block.len()).norm_l2());
        variance += (x * y).powi(2) / (block.len() - 1) as f64;
        largest_term = largest_term.max(x * y);
    }
    let (reach, spread) = (value.sqrt() / largest_term, variance / largest_term.powi(2));
    (2.0 * (reach - (reach + spread) * (reach / spread).ln_1p()).exp()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::super::span::Groups;
    use super::super::{basis_in_blocks, problem_in_blocks};
    use crate::measure::chs::Chs;
    use faer::Mat;

    #[test]
    fn it_lies_above_the_binomial_tail() {
        // With blocks of two and one column of ±1, the cross-product is twice a sum of random signs.
        let blocks = Groups::new((0..120).map(|row| row / 2).collect());
        let signs = || basis_in_blocks(&Mat::from_fn(120, 1, |row, _| [1.0, -1.0][row % 2]), &blocks).unwrap().into();
        let problem = problem_in_blocks(&Chs::for_tests(), signs(), signs(), &blocks).unwrap();
        let (mut ways, mut tail) = (1.0, 0.0);
        for flipped in 0..30 {
            tail += 2.0 * ways / 2_f64.powi(60);
            ways *= f64::from(60 - flipped) / f64::from(flipped + 1);
            assert!(super::largest_p(&problem, f64::from(120 - 4 * flipped).powi(2)) >= tail);
        }
        assert!(super::largest_p(&problem, 120.0 * 120.0) < 1e-9);
    }
}
