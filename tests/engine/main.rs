//! Tests of the public interface. They are one program, so that the generic code they share compiles once.

mod coefficients;
mod common;
mod conditional;
mod fit;
mod nulls;
mod screens;
mod select;
mod studies;
mod ties;
