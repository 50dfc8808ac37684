//! Makes a workload from a schema, and splits one so that a test holds only unseen joins.

mod filters;
mod generate;
mod keys;
mod reader;
mod split;
mod topology;

pub use generate::{GenerateError, Generated, Recipe, generate};
pub use split::{Part, Shares, split};
pub use topology::{Likeness, topology};
