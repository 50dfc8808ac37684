//! `Backend` for PostgreSQL: connection, safety, catalog, EXPLAIN and capture.
//!
//! Internal to planwright.

pub mod analysis;
mod backend;
pub mod capture;
pub mod client;
pub mod demo;
mod errors;
mod link;
mod session;
mod survey;

pub use backend::{Config, Postgres, SetupError};
