//! Blocks of like samples, found by median splits.

use super::regression::{Groups, scatter};

/// Small blocks follow a drift closely, and each costs a degree of freedom.
pub(super) fn block_size(samples: usize) -> usize {
    ((0.8 * (samples as f64).sqrt()) as usize).clamp(6, 24)
}

/// Halves each stratum until its parts have about `size` rows. Rows with equal `coordinates`
/// stay together, since only x, y or their order could part them.
pub(super) fn split_strata(strata: &Groups, coordinates: &[Vec<f64>], size: usize) -> Groups {
    split(strata, |rows| sort_and_cut(rows, coordinates, size))
}

/// Halves again the blocks that span far more than the others do. They lie in z's tails, where rare events gather.
pub(super) fn split_wide(blocks: &Groups, coordinates: &[Vec<f64>]) -> Groups {
    const WIDE: f64 = 2.0;
    const SMALLEST: usize = 3;
    let spread = |rows: &[usize]| coordinates.iter().map(|own| scatter(rows.iter().map(|&row| own[row]))).sum::<f64>();
    let usual = blocks.members().iter().map(|rows| spread(rows)).sum::<f64>() / blocks.rows() as f64;
    split(blocks, |rows| {
        let is_wide = rows.len() >= 2 * SMALLEST && spread(rows) > WIDE * usual * rows.len() as f64;
        is_wide.then(|| sort_and_cut(rows, coordinates, rows.len() / 2))?
    })
}

fn split(strata: &Groups, cut: impl Fn(&mut [usize]) -> Option<usize>) -> Groups {
    let (mut labels, mut next) = (vec![0; strata.rows()], 0);
    let mut members = strata.members();
    let mut pending: Vec<&mut [usize]> = members.iter_mut().map(Vec::as_mut_slice).collect();
    while let Some(rows) = pending.pop() {
        if let Some(cut) = cut(rows) {
            pending.extend(<[_; 2]>::from(rows.split_at_mut(cut)));
        } else {
            rows.iter().for_each(|&row| labels[row] = next);
            next += 1;
        }
    }
    Groups::new(labels)
}

/// Sorts `rows` along their widest coordinate, and says where to part them, if anywhere.
fn sort_and_cut(rows: &mut [usize], coordinates: &[Vec<f64>], size: usize) -> Option<usize> {
    let blocks = (rows.len() + size / 2) / size;
    if blocks < 2 {
        return None;
    }
    let widths = coordinates.iter().map(|values| (scatter(rows.iter().map(|&row| values[row])), values));
    let (_, widest) = widths.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let compare = |a: usize, b: usize| {
        let mut orders = [widest].into_iter().chain(coordinates).map(|values| values[a].total_cmp(&values[b]));
        orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
    };
    rows.sort_unstable_by(|&a, &b| compare(a, b));
    let target = rows.len() * (blocks / 2) / blocks;
    let mut nearest_first = (0..rows.len()).flat_map(|distance| [target.saturating_sub(distance), target + distance]);
    nearest_first.find(|&cut| (1..rows.len()).contains(&cut) && compare(rows[cut - 1], rows[cut]).is_ne())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_runs_of_the_widest_coordinate_within_strata() {
        let strata = Groups::new((0..60).map(|row| row / 30).collect());
        let wide: Vec<f64> = (0..60).map(|row| f64::from(row * 7 % 30)).collect();
        let narrow = (0..60).map(|row| f64::from(row % 2)).collect();
        let blocks = split_strata(&strata, &[narrow, wide.clone()], 5);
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
        assert_eq!(split_strata(&Groups::new(vec![0; 36]), &[values], 5).sizes, [12; 3]);
    }
}
