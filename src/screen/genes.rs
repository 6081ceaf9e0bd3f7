//! Keeping each gene's best variant and the best scores of its null genes, from units in any order.

use super::window_null::WindowNull;
use crate::null::SMALLEST_P;
use crate::null::adjust::{Adjust, RankedP};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// A gene's result in a [cis screen](crate::Screen::cis).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GeneHit {
    /// Its index.
    pub gene: u32,
    /// The variants in its window that vary, given `z`.
    pub variants: u32,
    /// `None` if there are none, or if the gene is constant. The p-values are then NaN.
    pub lead: Option<Lead>,
    /// For the window as a whole.
    pub p: f64,
    /// That, adjusted over all genes.
    pub adjusted: f64,
    /// The largest nominal p-value with which it would pass a false discovery rate of 5%.
    pub threshold: f64,
}

/// The variant with the best score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lead {
    /// Its index.
    pub variant: u32,
    /// −ln of its nominal p-value.
    pub height: f64,
    /// How many functions of the variant and of the gene gave that.
    pub resolution: (u16, u16),
    /// The frequency of its minor allele, if each sample has two.
    pub maf: f64,
    /// The linear model's slope of the gene on its dosage, given `z`, and the standard error of that.
    pub slope: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Gene {
    pub(super) variants: u32,
    pub(super) lead: Option<Lead>,
    /// For each null gene, the best −ln p in the window.
    null: Vec<f32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Genes(BTreeMap<u32, Gene>);

impl Lead {
    /// Its nominal p-value.
    pub fn p_value(self) -> f64 {
        (-self.height).exp().max(SMALLEST_P)
    }
}

impl Gene {
    pub(super) fn new(draws: usize) -> Self {
        Self { variants: 0, lead: None, null: vec![0.0; draws] }
    }

    pub(super) fn add(&mut self, variants: u32, null: &[f32]) {
        self.variants += variants;
        self.null.iter_mut().zip(null).for_each(|(own, &other)| *own = if other > *own { other } else { *own });
    }
}

impl Genes {
    pub(super) fn add(&mut self, index: u32, gene: Gene) {
        match self.0.entry(index) {
            Entry::Vacant(place) => drop(place.insert(gene)),
            Entry::Occupied(place) => {
                let own = place.into_mut();
                own.add(gene.variants, &gene.null);
                // Copies of a variant differ by rounding alone, and the first is the lead.
                let strength = |lead: &Lead| ((lead.height as f32).to_bits(), std::cmp::Reverse(lead.variant));
                own.lead = own.lead.into_iter().chain(gene.lead).max_by_key(strength);
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(index, gene)| self.add(index, gene));
    }

    /// By increasing p-value.
    pub fn finish(self, adjust: Adjust) -> Vec<GeneHit> {
        const RATE: f64 = 0.05;
        let hit = |(gene, Gene { variants, lead, null }): (u32, Gene)| {
            let null = WindowNull::new(null, variants);
            let p = lead.map_or(f64::NAN, |lead| null.p_value(lead.height));
            (GeneHit { gene, variants, lead, p, adjusted: f64::NAN, threshold: f64::NAN }, null)
        };
        let mut genes = Vec::from_iter(self.0.into_iter().map(hit));
        let height = |hit: &GeneHit| hit.lead.map_or(0.0, |lead| lead.height);
        genes.sort_by(|(a, _), (b, _)| a.p.total_cmp(&b.p).then(height(b).total_cmp(&height(a))));
        let tested = genes.iter().filter(|own| own.0.lead.is_some()).zip(1..);
        let ranked = Vec::from_iter(tested.map(|(own, rank)| RankedP { p: own.0.p, rank }));
        let passing = Adjust::Bh.apply(&ranked, ranked.len() as u64).iter().filter(|&&own| own <= RATE).count();
        for ((hit, null), adjusted) in genes.iter_mut().zip(adjust.apply(&ranked, ranked.len() as u64)) {
            (hit.adjusted, hit.threshold) =
                (adjusted, null.nominal(RATE * passing.max(1) as f64 / ranked.len() as f64));
        }
        genes.into_iter().map(|own| own.0).collect()
    }
}
