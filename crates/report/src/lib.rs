//! Results as pages, and as files for other tools.
//!
//! Internal to planwright. It reaches no database.

pub mod bench;
pub mod figures;
pub mod gate;
mod markdown;
