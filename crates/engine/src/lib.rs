//! Exact, memory-bounded SQL over Parquet.
