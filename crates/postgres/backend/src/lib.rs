//! `Backend` for PostgreSQL: safety, catalog, EXPLAIN, runs and the hint table.
//!
//! Internal to planwright.

mod advice;
pub mod analysis;
mod application;
mod backend;
pub mod demo;
pub mod doctor;
mod errors;
pub mod hint_table;
mod inspection;
mod link;
mod load;
mod made_up;
pub mod migration;
mod prepared;
mod proposals;
mod quote;
mod run;
mod session;
mod steering;
mod survey;
mod tables;
mod trials;

pub use backend::{Config, Postgres, SetupError};
pub use trials::Trials;
