//! From the calls of a statement to the one text, with samples, that stands for them.

mod form;
mod group;
pub mod literal;
pub mod prepared;
mod samples;
mod secrets;
mod sending;
pub mod squashed;
pub mod tables;
mod template;
#[cfg(test)]
mod tests;
pub mod triage;
mod twins;

pub use group::Group;
pub use tables::main_table;
