//! From the calls of a statement to the one text, with samples, that stands for them.

pub mod classify;
mod form;
mod group;
pub mod literal;
pub mod prepared;
mod protocol;
mod samples;
mod secrets;
pub mod squashed_lists;
pub mod tables;
mod template;
#[cfg(test)]
mod tests;

pub use group::Group;
