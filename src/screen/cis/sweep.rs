//! A run of variants against its genes and against the null genes, in tiles.

use super::embedding::{Adjusting, Feature, OF_A_GENE, OF_A_VARIANT};
use super::windows::Windows;
use crate::conditional::Adjuster;
use crate::control::{Control, chunks, lock};
use crate::data::Variable;
use crate::error::{Result, require};
use crate::measure::basis::Basis;
use crate::measure::cross::cross_matrix;
use crate::measure::reduction::{Penalty, Reduction};
use crate::measure::tile::{LANES, Packed, ROWS, Tile};
use crate::measure::{Measure, multiscale::HEAD_START};
use crate::memory::require_memory;
use crate::null::{GaussianLimit, Permutations};
use crate::numeric::vector::{known, mean_of_known, vectorized};
use crate::random::Stream;
use crate::screen::driver::{Area, Member, Sweep};
use crate::screen::genes::{Gene, Lead};
use crate::screen::table::Table;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Mutex;

/// How many functions of the variant and of the gene each resolution takes, and its penalty.
const RESOLUTIONS: [((usize, usize), f64); 5] = [
    ((1, 1), 0.0),
    ((2, 1), HEAD_START + 2.3),
    ((1, 2), HEAD_START + 2.3),
    ((2, 2), HEAD_START + 3.8),
    ((1, 4), HEAD_START + 3.8),
];
const FEWEST_DRAWS: usize = 99;
const VARIANTS_PER_TASK: usize = 32 * ROWS;

pub(in crate::screen) struct CisTests<'a> {
    adjusting: Adjusting<'a>,
    windows: &'a Windows,
    reduction: Reduction,
    limit: GaussianLimit,
    null_genes: Vec<Packed<LANES>>,
    draws: usize,
    /// Each sample is its own atom.
    rows: Vec<u32>,
    control: &'a Control,
}

/// What some variants that lie in the same windows found.
struct Found {
    first: usize,
    tested: u32,
    /// For each of the unit's genes, the best score and its variant.
    leads: Vec<(f64, usize)>,
    /// For each null gene, the best −ln p.
    null: Vec<f32>,
}

impl<'a> CisTests<'a> {
    pub fn new(z: &Variable<'_>, windows: &'a Windows, options: &Permutations, control: &'a Control) -> Result<Self> {
        require(options.count >= FEWEST_DRAWS, "B", &format!("at least {FEWEST_DRAWS}"), options.count)?;
        let (samples, draws) = (z.shape().0, options.count);
        let bytes = size_of::<f32>() as f64 * draws as f64 * (OF_A_GENE * samples + windows.0.len()) as f64;
        require_memory(bytes, "The null genes", "Lower `B`")?;
        let adjusting = Adjusting(Adjuster::new_or_invalid(z, &Measure::Multiscale, control)?);
        let reduction = Reduction::best_score(
            RESOLUTIONS.map(|(corner, fixed)| (corner, Penalty::fixed(fixed))).into(),
            adjusting.0.freedom(),
        );
        let rows = Vec::from_iter(0..samples as u32);
        let null_genes = control.map(chunks(0..draws, LANES), |numbers| {
            let bases = numbers.map(|number| adjusting.null_gene(Stream::new(options.seed, number as u64)));
            Packed::new(OF_A_GENE, samples, bases.collect::<Result<Vec<_>>>()?.iter().map(|own| (own, &rows)))
        })?;
        Ok(Self {
            adjusting,
            windows,
            limit: GaussianLimit::of_best_score(&reduction),
            reduction,
            null_genes,
            draws,
            rows,
            control,
        })
    }

    fn pack<'b, const WIDTH: usize>(
        &self,
        rank: usize,
        bases: impl Iterator<Item = &'b Basis>,
    ) -> Result<Vec<Packed<WIDTH>>> {
        let pack = |some: &[&Basis]| Packed::new(rank, self.rows.len(), some.iter().map(|&own| (own, &self.rows)));
        Vec::from_iter(bases).chunks(WIDTH).map(pack).collect()
    }

    /// Of `variants` that lie in the same windows. Copies of a variant are worked out once.
    fn test(&self, variants: &[Member<Feature>], genes: &[Packed<LANES>]) -> Result<Found> {
        let mut seen = HashSet::new();
        let distinct = Vec::from_iter(variants.iter().filter(|own| seen.insert(own.feature.hash)));
        let bases = self.adjusting.of_variants(&Vec::from_iter(distinct.iter().map(|own| &own.feature)))?;
        let (distinct, bases): (Vec<_>, Vec<_>) =
            distinct.into_iter().zip(bases).filter(|own| own.1.rank() > 0).unzip();
        let varying = HashSet::<_>::from_iter(distinct.iter().map(|own| own.feature.hash));
        let (rows, mut tile) =
            (self.pack::<ROWS>(OF_A_VARIANT, bases.iter())?, Tile::new(&self.reduction, self.rows.len()));

        let mut leads = vec![(f64::NEG_INFINITY, 0); LANES * genes.len()];
        for (lanes, leads) in genes.iter().zip(leads.chunks_mut(LANES)) {
            for (rows, members) in rows.iter().zip(distinct.chunks(ROWS)) {
                let sums = tile.block_sums(rows, lanes);
                for ((row, member), lane) in
                    members.iter().enumerate().flat_map(|own| (0..LANES).map(move |lane| (own, lane)))
                {
                    let score = self.reduction.value_of_sums(sums.iter().map(|own| own.0[row][lane].into()));
                    leads[lane] = if score > leads[lane].0 { (score, member.index as usize) } else { leads[lane] };
                }
            }
        }
        let mut null = Vec::with_capacity(self.null_genes.len() * LANES);
        for lanes in &self.null_genes {
            self.control.check()?;
            let mut most = [[0.0_f32; LANES]; RESOLUTIONS.len()];
            for rows in &rows {
                let sums = tile.block_sums(rows, lanes);
                vectorized(
                    #[inline(always)]
                    || {
                        for (most, sums) in most.iter_mut().zip(sums) {
                            for row in &sums.0 {
                                *most =
                                    std::array::from_fn(
                                        |lane| if row[lane] > most[lane] { row[lane] } else { most[lane] },
                                    );
                            }
                        }
                    },
                );
            }
            let score = |lane: usize| self.reduction.value_of_sums(most.iter().map(|own| own[lane].into()));
            null.extend((0..LANES).map(|lane| self.limit.height(score(lane)) as f32));
        }
        null.truncate(self.draws);
        let tested = variants.iter().filter(|own| varying.contains(&own.feature.hash)).count() as u32;
        Ok(Found { first: variants[0].index as usize, tested, leads, null })
    }

    /// A gene's best variant, measured again in double precision.
    fn lead(&self, variant: &Member<Feature>, gene: &Feature) -> Result<Lead> {
        let basis = self.adjusting.of_variants(&[&variant.feature])?.remove(0);
        let cross = cross_matrix(&basis, &gene.basis, (&self.rows, &self.rows), self.control)?;
        let corner = |&(rows, columns): &(usize, usize)| (rows.min(cross.nrows()), columns.min(cross.ncols()));
        let sums = self
            .reduction
            .blocks
            .iter()
            .map(corner)
            .map(|(rows, columns)| cross.submatrix(0, 0, rows, columns).squared_norm_l2());
        let (score, block) = self.reduction.best_of_sums(sums);
        let (share, resolution) = (0.5 * mean_of_known(&variant.feature.values), corner(&self.reduction.blocks[block]));
        Ok(Lead {
            variant: variant.index,
            height: self.limit.height(score),
            resolution: (resolution.0 as u16, resolution.1 as u16),
            maf: if known(&variant.feature.values).all(|own| (0.0..=2.0).contains(&own)) {
                share.min(1.0 - share)
            } else {
                f64::NAN
            },
            slope: self.adjusting.slope(&variant.feature.values, &gene.values),
        })
    }
}

impl<'a> Sweep for CisTests<'a> {
    type Embedding = Adjusting<'a>;

    fn embedding(&self) -> &Adjusting<'a> {
        &self.adjusting
    }

    fn calibrate(&mut self, _: &Area<'_, Feature>) -> Result<f64> {
        Ok(self.windows.0.len() as f64)
    }

    fn sweep(&self, area: &Area<'_, Feature>, table: &Mutex<Table>) -> Result<()> {
        let &Area::Rectangle { sides: [variants, genes], .. } = area else { return Ok(()) };
        let range =
            |side: &[Member<Feature>]| -> Range<usize> { side[0].index as usize..side[0].index as usize + side.len() };
        let (first, packed) =
            (range(variants).start, self.pack(OF_A_GENE, genes.iter().map(|own| &own.feature.basis))?);
        let segments = self.windows.segments(range(variants), range(genes));
        let tasks = segments.into_iter().flat_map(|own| chunks(own, VARIANTS_PER_TASK));
        let found = self.control.map(tasks, |own| self.test(&variants[own.start - first..own.end - first], &packed))?;
        let gather = |(place, gene): (usize, &Member<Feature>)| {
            let window = &self.windows.0[gene.index as usize];
            let (mut own, mut best) = (Gene::new(self.draws), (f64::NEG_INFINITY, 0));
            for found in found.iter().filter(|found| window.contains(&found.first)) {
                own.add(found.tested, &found.null);
                best = if found.leads[place].0 > best.0 { found.leads[place] } else { best };
            }
            if own.variants > 0 && gene.feature.basis.rank() > 0 {
                own.lead = Some(self.lead(&variants[best.1 - first], &gene.feature)?);
            }
            Ok((gene.index, own))
        };
        let gathered = self.control.map(genes.iter().enumerate(), gather)?;
        gathered.into_iter().for_each(|(index, gene)| lock(table).genes.add(index, gene));
        Ok(())
    }
}
