//! What is certain about a tree. Each answer errs on the side of not knowing, and notes the
//! constraints that it rests on.

pub mod correlation;
pub mod duplicates;
mod failure;
mod fence;
pub mod guards;
mod implied;
mod indexes;
mod keys;
mod nulls;
mod reach;
mod references;
pub mod scalar;
mod types;

pub use self::implied::{Dimension, Implied, is_always_matched, is_selective, weaken};
pub use self::nulls::{inner_conditions, is_null_if, rejects_nulls};
pub use self::references::links;
