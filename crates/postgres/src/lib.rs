//! `Backend` for PostgreSQL: connection, safety, catalog and EXPLAIN.
//!
//! Internal to planwright.

pub mod analysis;

pub mod client;
