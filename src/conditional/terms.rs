//! The functions of z that trends are built from.

use super::ridge::{Prior, Term};
use super::scores::Scores;
use super::span::{DEPENDENT, Groups, bind};
use faer::Mat;

/// The most columns that each kind of interaction may take.
pub(super) const INTERACTION_COLUMNS: usize = 120;
/// The most slopes of a column within a stratum.
pub(super) const MOST_SLOPES: usize = 600;
/// Pairs of curves, from coarse to fine, whose products describe how two columns interact.
const PRODUCTS: [(usize, usize); 11] =
    [(0, 0), (1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1), (2, 3), (3, 2), (3, 3), (4, 4)];
/// The curves whose coefficients may differ by stratum: a slope, a bend and a twist.
const BY_STRATUM: [usize; 3] = [0, 2, 3];

/// The linear trend, which all other terms are orthogonal to.
pub(super) struct Frame {
    pub strata: Groups,
    /// The normal scores of z's columns.
    pub linear: Term,
}

impl Frame {
    pub fn new(strata: Groups, scores: &[Scores]) -> Self {
        let normal = Mat::from_fn(strata.rows(), scores.len(), |row, column| scores[column].normal[row]);
        Self { linear: Term { columns: strata.basis_for(normal, DEPENDENT), prior: Prior::Flat }, strata }
    }

    pub fn rows(&self) -> usize {
        self.strata.rows()
    }

    pub fn term(&self, columns: Mat<f64>, prior: Prior) -> Term {
        Term { columns: self.strata.orthonormalise(self.linear.columns.as_ref(), columns, DEPENDENT), prior }
    }

    /// A smooth function of fitted values.
    pub fn smooth(&self, scores: &Scores) -> Term {
        self.term(scores.link_curves(), Prior::Smooth)
    }

    /// A term for each pair of columns, so that one interaction among many can be found cheaply.
    pub fn pairs(&self, curves: &[Mat<f64>]) -> Vec<Term> {
        let pairs: Vec<_> = (0..curves.len()).flat_map(|a| (0..a).map(move |b| (&curves[a], &curves[b]))).collect();
        let width = (INTERACTION_COLUMNS / pairs.len().max(1)).min(PRODUCTS.len());
        let term = |&(a, b): &(&Mat<f64>, &Mat<f64>)| {
            let product = |row, column: usize| a[(row, PRODUCTS[column].0)] * b[(row, PRODUCTS[column].1)];
            self.term(Mat::from_fn(self.rows(), width, product), Prior::Smooth)
        };
        pairs.iter().filter(|_| width > 0).map(term).collect()
    }

    /// All products of two, and of three, raw columns. Each degree is one term, so these also catch
    /// curvature that is spread over correlated columns, where no single pair stands out.
    pub fn polynomials(&self, raw: &Mat<f64>) -> Vec<Term> {
        let (width, most) = (raw.ncols(), INTERACTION_COLUMNS.min(self.rows() / 4));
        let mut monomials: Vec<Vec<usize>> = (0..width).map(|column| vec![column]).collect();
        let mut terms: Vec<Term> = Vec::new();
        for degree in 2..=3 {
            if width <= 1 || monomials.len() * (width + degree - 1) / degree > most {
                break;
            }
            let extended = |factors: &Vec<usize>| {
                (0..=factors[degree - 2]).map(|column| [factors, &[column][..]].concat()).collect::<Vec<_>>()
            };
            monomials = monomials.iter().flat_map(extended).collect();
            let product = |row, index: usize| monomials[index].iter().map(|&column| raw[(row, column)]).product();
            let known =
                bind(self.rows(), [&self.linear].into_iter().chain(&terms).flat_map(|term| term.columns.col_iter()));
            let products = Mat::from_fn(self.rows(), monomials.len(), product);
            terms.push(Term {
                columns: self.strata.orthonormalise(known.as_ref(), products, DEPENDENT),
                prior: Prior::Flat,
            });
        }
        terms
    }

    /// Trends that differ between strata. Where there are very many, the largest get their own.
    pub fn by_stratum(&self, curves: &[Mat<f64>]) -> Vec<Term> {
        let Groups { labels, sizes } = &self.strata;
        let mut largest: Vec<usize> = (0..sizes.len()).collect();
        largest.sort_by_key(|&stratum| std::cmp::Reverse(sizes[stratum]));
        largest.truncate(if sizes.len() == 1 { 0 } else { MOST_SLOPES / curves.len().max(1) });
        let shapes = (INTERACTION_COLUMNS / (curves.len() * largest.len()).max(1)).clamp(1, BY_STRATUM.len());
        let term = |curves: &Mat<f64>, shape: usize| {
            let within =
                |row: usize, index: usize| f64::from(labels[row] as usize == largest[index]) * curves[(row, shape)];
            self.term(Mat::from_fn(self.rows(), largest.len(), within), Prior::Flat)
        };
        let wanted = curves.iter().flat_map(|curves| BY_STRATUM[..shapes].iter().map(move |&shape| (curves, shape)));
        wanted.filter(|_| !largest.is_empty()).map(|(curves, shape)| term(curves, shape)).collect()
    }
}
