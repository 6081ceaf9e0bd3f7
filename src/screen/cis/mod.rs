//! Each gene's best variant within its window, with a p-value for the window as a whole.
//!
//! Adjusted genes differ only in the order of their ranks. So each variant meets one set of null genes, whatever
//! windows it lies in, and a gene's null is the best of those scores in its window. `docs/qtl.md` has more.

mod embedding;
mod sweep;
mod windows;

pub(super) use sweep::CisTests;
pub(super) use windows::Windows;
