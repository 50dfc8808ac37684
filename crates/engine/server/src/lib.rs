//! The engine on the PostgreSQL wire.
//!
//! Internal to planwright. It knows nothing of tuning.

pub mod peer;
pub mod tls;
pub mod wire;

pub use tls::Identity;
