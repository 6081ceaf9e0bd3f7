//! The pairs whose trends agree best, which costs a small part of their tests.

use super::embedding::{Feature, Ranks};
use crate::control::lock;
use crate::error::Result;
use crate::measure::Side;
use crate::measure::basis::Basis;
use crate::measure::reduction::Reduction;
use crate::measure::tile::{LANES, Packed, ROWS, Tile};
use crate::screen::driver::{Area, Member, Members};
use faer::ColRef;
use std::sync::{Arc, Mutex};

/// Up to `count` pairs of a rectangle, among the features that have no missing values.
pub(super) fn strongest_trends<'f>(
    ranks: &Ranks<'_>,
    area: &Area<'f, Feature>,
    count: usize,
) -> Result<Vec<Members<'f, Feature>>> {
    const TILES_PER_TASK: usize = 8;
    let &Area::Rectangle { sides, is_triangle } = area else { return Ok(Vec::new()) };
    let is_usable = |own: &&Member<Feature>| own.feature.is_complete && !own.feature.support.is_constant();
    let [x, y] = sides.map(|side| Vec::from_iter(side.iter().filter(is_usable)));
    let (rows, lanes) = (trends::<ROWS>(ranks, &x, Side::X)?, trends::<LANES>(ranks, &y, Side::Y)?);
    // The least square that may still be among the strongest, and the pairs so far.
    let (reduction, best) = (Reduction::of_first_functions(), Mutex::new((0.0_f32, Vec::new())));
    let keep_strongest = |pairs: &mut Vec<(f32, u32, u32)>| {
        let least = pairs.select_nth_unstable_by(count - 1, |a, b| b.0.total_cmp(&a.0)).1.0;
        pairs.truncate(count);
        least
    };
    ranks.control.map(rows.chunks(TILES_PER_TASK).zip((0..).step_by(TILES_PER_TASK * ROWS)), |(rows, start)| {
        let (mut tile, least, mut found) = (Tile::new(&reduction, ranks.samples), lock(&best).0, Vec::new());
        let lanes = lanes.iter().zip((0..).step_by(LANES)).skip(if is_triangle { start / LANES } else { 0 });
        for (lanes, first_lane) in lanes {
            for (rows, first_row) in rows.iter().zip((start..).step_by(ROWS)) {
                tile.compute(rows, lanes);
                tile.each_reaching([u32::MAX; ROWS], &[least], |row, lane, (square, _)| {
                    let (row, lane) = (first_row + row, first_lane + lane);
                    if row < x.len() && lane < y.len() && (!is_triangle || row < lane) {
                        found.push((square as f32, row as u32, lane as u32));
                    }
                });
            }
        }
        let (least, pairs) = &mut *lock(&best);
        pairs.append(&mut found);
        if pairs.len() > 2 * count {
            *least = keep_strongest(pairs);
        }
        Ok(())
    })?;
    let pairs = &mut lock(&best).1;
    if pairs.len() > count {
        keep_strongest(pairs);
    }
    pairs.sort_unstable_by_key(|pair| (pair.1, pair.2));
    Ok(pairs.iter().map(|&(_, row, lane)| [x[row as usize], y[lane as usize]]).collect())
}

/// Each feature's ranks or, where it has none, the first function of its basis.
fn trends<const WIDTH: usize>(
    ranks: &Ranks<'_>,
    members: &[&Member<Feature>],
    side: Side,
) -> Result<Vec<Packed<WIDTH>>> {
    ranks.control.map(members.chunks(WIDTH), |members| {
        let trend = |member: &&Member<Feature>| {
            let pattern = ranks.pattern_of(&member.feature, side)?;
            if pattern.ranks.is_empty() {
                return Ok(pattern.basis.clone());
            }
            Ok(Basis::of_columns(ColRef::from_slice(&pattern.ranks).as_mat())?.into())
        };
        let trends = members.iter().map(trend).collect::<Result<Vec<Arc<Basis>>>>()?;
        let atoms = members.iter().map(|member| ranks.dense(&member.feature.atoms));
        Packed::new(1, ranks.samples, trends.iter().map(Arc::as_ref).zip(atoms))
    })
}
