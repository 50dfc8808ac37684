//! What the optimizer makes of statements.
