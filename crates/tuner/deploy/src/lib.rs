//! What follows the proof: deploy, check and gate. It works on any backend.
//!
//! Internal to planwright.

pub mod check;
pub mod deploy;
pub mod gate;
