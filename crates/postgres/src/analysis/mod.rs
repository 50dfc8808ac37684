//! Reads a statement as the server understands it, without running it.
