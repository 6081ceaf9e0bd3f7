//! When a variable shows a term.

/// The residual sum of squares of one response, and the standard that a term must meet to explain part of it.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    pub squares: f64,
    pub freedom: f64,
    /// The least log-likelihood ratio, and the least χ² beyond the term's degrees of freedom.
    pub level: f64,
    pub excess: f64,
}

impl Standard {
    /// By how much a term with these `degrees` of freedom, which explains this sum of `squares`, passes the level.
    /// The ratio is that of its share of the variance to chance's, so large and small terms compete fairly.
    pub fn margin(self, squares: f64, degrees: f64) -> f64 {
        let (share, chance) = ((squares / self.squares).min(1.0 - 1e-12), degrees / self.freedom);
        if !(self.freedom * (share - chance) > self.excess && chance > 0.0 && squares > 0.0) {
            return f64::NEG_INFINITY;
        }
        let divergence = chance * (chance / share).ln() + (1.0 - chance) * ((1.0 - chance) / (1.0 - share)).ln();
        0.5 * self.freedom * divergence - self.level
    }

    /// The best margin among the leading columns of a term, and their number. Each column comes as its squared
    /// product with the residuals and its squared norm. Those of a `whole` term have no order.
    pub fn best_lead(self, columns: impl ExactSizeIterator<Item = (f64, f64)>, whole: bool) -> (f64, usize) {
        /// A column with less of its squared norm left is in the model already.
        const SPENT: f64 = 0.02;
        let (width, mut best, [mut squares, mut norms, mut count]) = (columns.len(), (f64::NEG_INFINITY, 0), [0.0; 3]);
        for ((square, norm), length) in columns.zip(1..) {
            if norm > SPENT {
                (squares, norms, count) = (squares + square, norms + norm, count + 1.0);
            }
            // The first check of `margin`, without its divisions.
            let may_pass = squares * count * self.freedom > (self.excess + count) * norms * self.squares;
            if may_pass && (!whole || length == width) {
                let margin = self.margin(squares * count / norms, count);
                best = if margin > best.0 { (margin, length) } else { best };
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::Standard;
    use statrs::distribution::{Beta, ContinuousCDF};

    #[test]
    fn the_ratio_bounds_the_f_test_closely() {
        let standard = Standard { squares: 1.0, freedom: 98.0, level: 0.0, excess: 0.0 };
        for (share, degrees) in [(0.1, 1.0), (0.3, 8.0), (0.75, 48.0), (0.9, 30.0)] {
            let exact = -Beta::new(degrees / 2.0, (98.0 - degrees) / 2.0).unwrap().sf(share).ln();
            assert!((0.0..4.0).contains(&(exact - standard.margin(share, degrees))), "{share}");
        }
    }
}
