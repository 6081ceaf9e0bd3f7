//! Rank-based dependence measures with permutation p-values, from one pair to a whole genome.
//!
//! | Question | Call |
//! |---|---|
//! | How strong is the dependence? | [`rdc`], [`chs`], [`chs_cond`], [`chs_joint`] |
//! | Is there any, and still so given `z`? | [`dep_test`], [`joint_test`] |
//! | The same with several samples a subject, or a censored outcome? | [`subject_test`], [`survival_test`] |
//! | Which of these thousands of features, or pairs of them, are related? | [`Screen`] |
//! | Which genes mark each cluster, whatever the cells' depth? | [`Screen::markers`], [`Depth`] |
//! | Which genes have a variant nearby that acts on them? | [`Screen::cis`], [`GenotypeFile`] |
//! | Which pairs of features, taken together, are related to a phenotype? | [`Screen::joint`] |
//! | Does it rise, fall or turn? | [`Screen::shapes`] |
//! | Which functions of the two are correlated? | [`rdc_fit`] |
//! | Which few features tell most about `y` together? | [`dep_select`] |
//!
//! ```
//! use rankdep::{Control, TestOptions, Variable, dep_test};
//!
//! let dose: Vec<f64> = (0..60).map(f64::from).collect();
//! let responded: Vec<u32> = (0..60).map(|dose| u32::from((20..40).contains(&dose))).collect();
//! let (x, y) = (Variable::from(dose), Variable::categorical(responded));
//! let result = dep_test(&x, &y, None, &TestOptions::default(), &Control::default())?;
//! assert!(result.p_value.p < 1e-9);
//! # Ok::<(), rankdep::Error>(())
//! ```
//!
//! A seed reproduces every result bit for bit on one kind of processor, whatever the threads.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod cache;
mod coefficient;
mod conditional;
mod control;
mod data;
mod error;
mod fit;
mod genotypes;
mod measure;
mod memory;
mod null;
mod numeric;
mod permutation_test;
mod random;
mod scheme;
mod screen;
mod select;
mod shape;
mod study;
mod test;

pub use coefficient::{chs, chs_cond, chs_joint, rdc};
pub use control::Control;
pub use data::{Column, MISSING, SparseColumn, Variable};
pub use error::{Error, Result, Untestable};
pub use fit::{FeatureMap, Fit, FitOptions, Margin, Transform, rdc_fit};
pub use genotypes::{Catalogue, Field, GenotypeFile, Place, Variant};
pub use measure::chs::Chs;
pub use measure::kernel::Kernel;
pub use measure::rdc::{Activation, CustomActivation, Rdc, Weights};
pub use measure::{Measure, Side};
pub use memory::require_memory;
pub use null::adjust::Adjust;
pub use null::{PType, PValue, Permutations};
pub use permutation_test::{TestOptions, TestResult};
pub use scheme::{Conditioning, Scheme};
pub use screen::{
    Block, Contrast, CountScale, Depth, DepthOptions, DepthRule, Doubt, GeneHit, Groups, Hit, Lead, Pairs, Part, Plan,
    Screen, ScreenResult, Selection, Skipped, Source, Verdict,
};
pub use select::{Selected, Step, dep_select};
pub use shape::{Description, Shape};
pub use study::{Subjects, Survival};
pub use test::{dep_test, joint_test, subject_test, survival_test};
