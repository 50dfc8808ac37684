//! What is read from a statement.
