//! Numerical building blocks that know nothing of statistics' data types.

pub(crate) mod chi_square;
pub(crate) mod elementary;
pub(crate) mod factorial;
pub(crate) mod matrix;
pub(crate) mod spectral;
pub(crate) mod spectral_x8;
pub(crate) mod summary;
pub(crate) mod tall;
pub(crate) mod vector;
