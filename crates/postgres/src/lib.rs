//! `Backend` for PostgreSQL: connection, safety, catalog, EXPLAIN and capture.
//!
//! Internal to planwright.

pub mod analysis;
mod backend;
pub mod capture;
pub mod client;
pub mod demo;
pub mod doctor;
mod errors;
pub mod hint_table;
mod inspection;
mod link;
mod load;
mod prepared;
mod quote;
mod run;
mod session;
mod survey;
mod tables;

pub use backend::{Config, Postgres, SetupError};
