//! What joins the tuner to a backend. No crate of either may know both.
//!
//! Internal to planwright. It reads no arguments and prints nothing.

#[cfg(feature = "engine")]
pub mod doctor;
pub mod hint_rows;
#[cfg(feature = "engine")]
pub mod locked_plans;
pub mod migration;
#[cfg(feature = "engine")]
pub mod replay;
