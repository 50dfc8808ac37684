//! The `planwright` binary, run as a user runs it, against real servers.

mod bad_input;
mod capture;
mod cases;
mod demo;
#[cfg(feature = "engine")]
mod engine;
mod interruptions;
mod proof;
mod search;
mod servers;
mod support;
