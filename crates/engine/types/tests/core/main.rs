//! Stored formats, and what the evaluator promises beyond DuckDB's answers.

mod evaluation;
mod external;
mod formats;
