//! Connecting and querying.
