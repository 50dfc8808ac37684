//! Makes a workload from a schema, and splits one so that a test holds only unseen joins.

mod file_text;
mod filters;
mod generate;
mod keys;
mod reader;
mod split;
pub mod sql_folder;
mod topology;

pub use file_text::file_text;
pub use generate::{GenerateError, GenerateOptions, Generated, generate};
pub use split::{Part, Shares, split};
pub use topology::{Equivalence, with_topologies};
