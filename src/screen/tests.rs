//! The driver across many small blocks.

use super::plan::{Dimensions, Unit};
use super::{Pairs, Plan, Screen, Selection, Source};
use crate::control::Control;
use crate::null::Permutations;
use crate::null::adjust::Adjust;
use crate::permutation_test::TestOptions;
use crate::random::Stream;
use ndarray::Array2;

fn features(count: usize, seed: u64) -> Array2<f64> {
    let mut stream = Stream::new(seed, 0);
    Array2::from_shape_fn((12, count), |(_, feature)| match (feature % 5, stream.uniform()) {
        (0, value) if value < 0.1 => f64::NAN,
        (1, value) => (4.0 * value).floor(),
        (_, value) => value,
    })
}

fn screen<'a>(x: &'a dyn Source, y: Option<&'a dyn Source>) -> Screen<'a> {
    let permutations = Permutations { count: 19, tail: false, ..Permutations::default() };
    Screen::new(x, y, None, TestOptions { permutations, ..TestOptions::default() }).unwrap()
}

#[test]
fn rectangles_and_lists_give_each_pair_once_with_its_own_statistic() {
    let (control, x, y) = (Control::default(), features(190, 1), features(180, 2));
    let (x, y, few) = (x.view(), y.view(), y.slice_axis(ndarray::Axis(1), (..3).into()));
    for (x, y) in [(&x, None), (&x, Some(&y)), (&x, Some(&few)), (&few, Some(&x))] {
        let screen = screen(x, y.map(|y| y as &dyn Source));
        let matrix = screen.coefficients(&control).unwrap();
        let all = matrix.indexed_iter().filter(|((i, j), _)| y.is_some() || i < j);
        let expected: Vec<_> =
            all.filter(|(_, value)| !value.is_nan()).map(|((i, j), _)| (i as u32, j as u32)).collect();
        let max_t = Selection { adjust: Adjust::MaxT, ..Selection::default() };
        for (pairs, selection) in [(Pairs::All, Selection::default()), (Pairs::Listed(expected.clone()), max_t)] {
            let hits = screen.run(&pairs, &selection, &control).unwrap().hits;
            let mut found: Vec<_> = hits.iter().map(|hit| (hit.x, hit.y)).collect();
            found.sort_unstable();
            assert_eq!(found, expected);
            assert!(hits.iter().all(|hit| (hit.statistic - matrix[(hit.x as usize, hit.y as usize)]).abs() < 1e-9));
        }
    }
}

#[test]
fn no_share_of_four_has_over_35_percent_of_the_pairs() {
    let data = features(3, 3);
    let whole =
        screen(&data.view(), None).plan(&Pairs::All, &Selection::default(), &Control::default()).unwrap().0.whole;
    for counts in [[100, 1], [1, 137], [5_000, 7], [20, 20], [33, 500], [700, 700]] {
        let listed = Pairs::Listed(
            (0..counts[0] * counts[1]).map(|k| ((k % counts[0]) as u32, (k / counts[0]) as u32)).collect(),
        );
        for (pairs, by_family, is_within) in
            [(&Pairs::All, false, counts[0] == counts[1]), (&Pairs::All, true, false), (&listed, false, false)]
        {
            let units: Vec<Unit> =
                Dimensions { samples: 1, counts, is_within, by_family, ..whole.shape }.units(pairs).unwrap();
            let plan = Plan { units: (0..).zip(units).collect(), whole: whole.clone() };
            let all = plan.pairs() as f64;
            assert!(plan.split(4).iter().all(|share| share.pairs() as f64 <= 0.35 * all), "{counts:?} {by_family}");
        }
    }
}
