//! Compares the engine with DuckDB, and benchmarks it.
