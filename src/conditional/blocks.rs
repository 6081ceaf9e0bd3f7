//! Blocks of samples in which y has nearly one distribution, found by median splits.

use super::covariates::Covariates;
use super::detrended::Model;
use super::scores::Scores;
use super::span::{Groups, scatter};
use crate::error::Result;

/// How closely to match, and the weights of the fitted spread and of z's copula beside the fitted mean.
pub(super) struct Matching {
    size: usize,
    spread: f64,
    covariates: f64,
}

impl Matching {
    /// Standardised residuals are nearly exchangeable already. Blocks absorb what the fits missed,
    /// and each costs a degree of freedom.
    pub const LOOSE: Self = Self { size: 10, spread: 6.0, covariates: 0.5 };
    /// A variable that was left as it is relies on its blocks, and above all on their means.
    pub const CLOSE: Self = Self { size: 5, spread: 1.0, covariates: 0.05 };

    pub fn blocks(&self, models: &[Model], z: &Covariates) -> Result<Groups> {
        let scaled = |values: &[f64], weight: f64| values.iter().map(|value| weight * value).collect::<Vec<f64>>();
        let mut coordinates = Vec::new();
        for Model { mean, spread, .. } in models {
            // The mean matters in proportion to its size against the noise.
            let [signal, noise] = [&mean.fitted, &mean.residuals].map(|values| scatter(values.iter().copied()));
            coordinates.push(scaled(&Scores::of(&mean.fitted)?.uniform, (signal / noise.max(1e-12)).sqrt()));
            coordinates.extend(spread.iter().map(|spread| scaled(&spread.fitted, self.spread)));
        }
        coordinates.extend(z.copula.iter().map(|copula| scaled(copula, self.covariates)));
        Ok(split_strata(&z.frame.strata, &z.order.runs, &coordinates, self.size))
    }
}

/// Halves each stratum until its parts have about `size` rows. Rows with one `profile`, that is
/// with equal z, stay together: they are exactly exchangeable, and only x or y could part them.
fn split_strata(strata: &Groups, profile: &[u32], coordinates: &[Vec<f64>], size: usize) -> Groups {
    let (mut labels, mut next) = (vec![0; strata.rows()], 0);
    let mut members = strata.members();
    let mut pending: Vec<&mut [usize]> = members.iter_mut().map(Vec::as_mut_slice).collect();
    while let Some(rows) = pending.pop() {
        if let Some(cut) = sort_and_cut(rows, profile, coordinates, size) {
            pending.extend(<[_; 2]>::from(rows.split_at_mut(cut)));
        } else {
            rows.iter().for_each(|&row| labels[row] = next);
            next += 1;
        }
    }
    Groups::new(labels)
}

/// Sorts `rows` along their widest coordinate, and says where to part them, if anywhere.
fn sort_and_cut(rows: &mut [usize], profile: &[u32], coordinates: &[Vec<f64>], size: usize) -> Option<usize> {
    let blocks = (rows.len() + size / 2) / size;
    if blocks < 2 {
        return None;
    }
    let widths = coordinates.iter().map(|values| (scatter(rows.iter().map(|&row| values[row])), values));
    let (_, widest) = widths.max_by(|a, b| a.0.total_cmp(&b.0))?;
    rows.sort_unstable_by(|&a, &b| widest[a].total_cmp(&widest[b]).then(a.cmp(&b)));
    let target = rows.len() * (blocks / 2) / blocks;
    let cuts = (1..rows.len()).filter(|&cut| profile[rows[cut - 1]] != profile[rows[cut]]);
    cuts.min_by_key(|cut| cut.abs_diff(target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_runs_of_the_widest_coordinate_within_strata() {
        let strata = Groups::new((0..60).map(|row| row / 30).collect());
        let wide: Vec<f64> = (0..60).map(|row| f64::from(row * 7 % 30)).collect();
        let narrow = (0..60).map(|row| f64::from(row % 2)).collect();
        let blocks = split_strata(&strata, &(0..60).collect::<Vec<_>>(), &[narrow, wide.clone()], 5);
        assert_eq!(blocks.sizes, [5; 12]);
        for rows in blocks.members() {
            let cell = |row: usize| (row / 30, wide[row] as usize / 5);
            assert!(rows.iter().all(|&row| cell(row) == cell(rows[0])), "{rows:?}");
        }
    }

    #[test]
    fn equal_rows_of_z_share_a_block() {
        let profile: Vec<u32> = (0..36).map(|row| row / 12).collect();
        let values = profile.iter().map(|&value| f64::from(value)).collect();
        assert_eq!(split_strata(&Groups::new(vec![0; 36]), &profile, &[values], 5).sizes, [12; 3]);
    }
}
