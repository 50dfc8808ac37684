//! Tests against real servers.

mod analysis;

mod client;
