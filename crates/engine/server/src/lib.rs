//! The engine on the PostgreSQL wire and across workers.
//!
//! Internal to planwright. It knows nothing of tuning.

pub mod cluster;
mod peer;
mod tls;
pub mod wire;

pub use tls::Identity;
