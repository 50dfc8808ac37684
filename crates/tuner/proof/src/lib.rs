//! The episode and the proof: what runs a statement's fixes, compares their rows and races them. It
//! works on any backend.
//!
//! Internal to planwright.

pub mod before_after;
pub mod calibrate;
pub mod caveats;
pub mod change;
pub mod compare;
mod entry;
pub mod episode;
mod error;
mod evidence;
pub mod journal;
mod load;
pub mod options;
mod plans;
pub mod probing;
pub mod proof;
pub mod rerun;
pub mod staleness;
pub mod stand_in;
mod summary;
pub mod validity;
pub mod workers;

pub use error::{TuneError, rejection};
pub use journal::{Stage, Watcher};
pub use options::Options;
pub use staleness::why_stale;
pub use summary::Summary;

/// For any thread that opens a statement: query trees and plans are walked by recursion, up to a
/// stated depth. A thread only takes memory for the part of its stack that it uses.
pub const STACK_BYTES: usize = 256 << 20;
