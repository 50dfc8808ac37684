//! The engine against a real DuckDB.

mod cases;
