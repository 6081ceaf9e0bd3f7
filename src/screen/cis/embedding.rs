//! The functions of a variant and of a gene, given the covariates.

use crate::conditional::{Adjusted, Adjuster, is_tied};
use crate::data::{Values, Variable, sorted_rows, ties};
use crate::error::{Error, Result};
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::numeric::elementary::normal_quantile;
use crate::numeric::vector::{add_scaled, dot, has_nan, known, mean_of_known, update};
use crate::random::Stream;
use crate::screen::depth::Equaliser;
use crate::screen::driver::Embedding;
use faer::Mat;
use xxhash_rust::xxh3::xxh3_64;

/// A variant has its dosage, and dominance.
pub(super) const OF_A_VARIANT: usize = 2;
pub(super) const OF_A_GENE: usize = 4;
/// What is left of a function with less than this share of its sum of squares is rounding error.
const LEAST_NEW: f64 = 1e-9;

pub(in crate::screen) struct Adjusting<'a>(pub Adjuster<'a>);

pub(in crate::screen) struct Feature {
    pub(super) values: Vec<f64>,
    pub(super) hash: u64,
    /// A gene's. Variants are projected many at a time.
    pub(super) basis: Basis,
}

impl Embedding for Adjusting<'_> {
    type Feature = Feature;

    fn embed(&self, side: Side, values: Values<'_>) -> Result<Feature> {
        let (values, name) = (values.into_column(), if side == Side::X { "genotypes" } else { "phenotypes" });
        let values = values.numbers().ok_or_else(|| Error::invalid(name, "must hold numbers alone"))?.to_vec();
        if side == Side::X && values.iter().fold(false, |any, value| any | value.is_infinite()) {
            return Err(Error::invalid(name, "must not hold infinite values"));
        }
        let basis = if side == Side::X { Basis::empty() } else { self.of_gene(&values)? };
        Ok(Feature { hash: xxh3_64(bytemuck::cast_slice(&values)), values, basis })
    }

    /// A gene is tested without its depth, and its slope is that of its own values.
    fn embed_equalised(&self, side: Side, values: Values<'_>, depth: &Equaliser) -> Result<Feature> {
        let tested = self.embed(side, depth.apply(&values))?;
        Ok(Feature { values: values.into_column().numbers().map_or(Vec::new(), <[f64]>::to_vec), ..tested })
    }
}

impl Adjusting<'_> {
    fn of_gene(&self, values: &[f64]) -> Result<Basis> {
        let Some(values) = without_ties(values)? else { return Ok(Basis::empty()) };
        let Adjusted { basis, gaps, .. } = self.0.adjust(&values[..].into(), Side::Y)?;
        // Products with covariates come after the functions of the rank, and only when there are more of those.
        let mut functions = basis.matrix().subcols(0, basis.rank().min(OF_A_GENE)).to_owned();
        if !gaps.is_empty() {
            // Otherwise the carriers that are left would weigh more than they do in the null genes, which are complete.
            functions *= faer::Scale((1.0 - gaps.len() as f64 / self.0.freedom() as f64).max(0.0).sqrt());
            let noise = self.null_gene(stream_of(&values))?;
            for place in 0..functions.ncols().min(noise.rank()) {
                gaps.iter().for_each(|&row| functions[(row, place)] = noise.matrix()[(row, place)]);
            }
        }
        Basis::of_columns(functions.as_ref())
    }

    /// The basis of a gene that is pure noise.
    pub(super) fn null_gene(&self, mut stream: Stream) -> Result<Basis> {
        self.of_gene(&Vec::from_iter((0..self.0.samples()).map(|_| normal_quantile(stream.uniform()))))
    }

    /// Each variant's orthonormal functions, with its gaps filled. Its rank is 0 if its dosage is constant.
    pub(super) fn of_variants(&self, variants: &[&Feature]) -> Result<Vec<Basis>> {
        let (samples, mut wholes) = (self.0.samples(), Vec::new());
        let mut columns = Mat::zeros(samples, OF_A_VARIANT * variants.len());
        for place in 0..columns.ncols() {
            let column = columns.col_as_slice_mut(place);
            column.copy_from_slice(&variants[place / OF_A_VARIANT].values);
            fill_many_gaps(column);
            if place % OF_A_VARIANT == 1 {
                update(column, |dosage| (dosage - 1.0).powi(2));
            }
            fill_with_mean(column);
            wholes.push(dot(column, column));
        }
        let columns = self.0.linear_residuals(columns, &[]).0;
        let basis = |(variant, wholes): (usize, &[f64])| {
            let (mut own, mut rank) = (columns.subcols(OF_A_VARIANT * variant, OF_A_VARIANT).to_owned(), 0);
            for (place, whole) in wholes.iter().enumerate() {
                let earlier = (place > 0).then(|| own.col_as_slice(0).to_vec());
                let column = own.col_as_slice_mut(place);
                earlier.iter().for_each(|earlier| add_scaled(column, -dot(earlier, column), earlier));
                let squares = dot(column, column);
                if squares <= LEAST_NEW * whole {
                    break;
                }
                update(column, |value| value / squares.sqrt());
                rank += 1;
            }
            Basis::of_columns(own.subcols(0, rank))
        };
        wholes.chunks(OF_A_VARIANT).enumerate().map(basis).collect()
    }

    /// The linear model's slope of a `gene` on a `variant` and its standard error, in the samples that have both.
    pub(super) fn slope(&self, variant: &[f64], gene: &[f64]) -> [f64; 2] {
        let is_gap = |row: usize| variant[row].is_nan() || !gene[row].is_finite();
        let gaps = Vec::from_iter((0..gene.len()).filter(|&row| is_gap(row)));
        let both = Mat::from_fn(gene.len(), 2, |row, side| if is_gap(row) { 0.0 } else { [variant, gene][side][row] });
        let whole = both.col(0).squared_norm_l2();
        let (both, freedom) = self.0.linear_residuals(both, &gaps);
        let [x, y] = [0, 1].map(|side| both.col_as_slice(side));
        if dot(x, x) <= LEAST_NEW * whole {
            return [f64::NAN; 2];
        }
        let slope = dot(x, y) / dot(x, x);
        [slope, ((dot(y, y) / dot(x, x) - slope * slope).max(0.0) / (freedom as f64 - 1.0)).sqrt()]
    }
}

/// A gene's values or, if many are tied, normal scores of their ranks with the ties broken at random. Its ranks are
/// then like any other gene's. `None` if it is constant.
fn without_ties(values: &[f64]) -> Result<Option<Vec<f64>>> {
    let known = Vec::from_iter(known(values));
    if Variable::from(&known[..]).is_constant() {
        return Ok(None);
    }
    let mut scores = values.to_vec();
    if is_tied(values, known.len())? {
        let (mut rows, is_new) = sorted_rows(values);
        let mut stream = stream_of(values);
        for tie in ties(&is_new) {
            stream.shuffle(tie.len() - 1, tie.len(), |a, b| rows.swap(tie.start + a, tie.start + b));
        }
        for (rank, &row) in rows.iter().enumerate() {
            scores[row as usize] = normal_quantile((rank as f64 + 0.5) / rows.len() as f64);
        }
    }
    Ok(Some(scores))
}

/// Random numbers that follow from the known values alone, whatever kind of NaN marks the others.
fn stream_of(values: &[f64]) -> Stream {
    Stream::new(xxh3_64(bytemuck::cast_slice(&Vec::from_iter(known(values)))), 0)
}

/// The mean would put a variant's whole weight on the samples that have calls, where a gene may vary more than the
/// null genes do. So unless the gaps are few, each takes the call of a random sample. The gaps alone pick those samples,
/// which keeps the linkage between variants of one array.
fn fill_many_gaps(values: &mut [f64]) {
    /// This share of gaps can raise the statistic's variance by no more than as much.
    const FEW: f64 = 0.02;
    let gaps = values.iter().filter(|value| value.is_nan()).count();
    if gaps as f64 > FEW * values.len() as f64 && gaps < values.len() {
        let called = Vec::from_iter((0..values.len() as u32).filter(|&row| !values[row as usize].is_nan()));
        let mut stream = Stream::new(xxh3_64(bytemuck::cast_slice(&called)), 0);
        for row in 0..values.len() {
            if values[row].is_nan() {
                values[row] = values[called[stream.below(called.len())] as usize];
            }
        }
    }
}

fn fill_with_mean(values: &mut [f64]) {
    if has_nan(values) {
        let mean = mean_of_known(values);
        update(values, |value| if value.is_nan() { mean } else { value });
    }
}
