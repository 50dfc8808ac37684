//! The engine against a real DuckDB.

mod answers;
mod cases;
mod generated;
mod harness;
mod large;
mod logical;
mod zones;
