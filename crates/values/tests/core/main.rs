//! Stored formats, and what the evaluator promises beyond DuckDB's answers.
