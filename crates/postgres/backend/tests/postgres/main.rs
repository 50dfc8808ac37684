//! Tests against real servers.

mod actions;
mod analysis;
