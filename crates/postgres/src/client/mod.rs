//! A blocking client that connects as psql does.
