//! `Backend` for PostgreSQL: connection, safety, catalog and EXPLAIN.
//!
//! Internal to planwright.

pub mod analysis;
mod backend;
pub mod client;
pub mod demo;
mod errors;
mod link;
mod session;
mod survey;

pub use backend::{Config, Postgres, SetupError};
