//! The `planwright` binary, run as a user runs it, against real servers.

mod agent;
mod bad_input;
mod capture;
mod cases;
mod check;
mod demo;
mod deploy;
#[cfg(feature = "engine")]
mod engine;
mod gate;
mod interruptions;
mod lab;
mod limits;
mod parameters;
mod proof;
#[cfg(feature = "engine")]
mod s3;
mod saved_files;
mod search;
#[cfg(feature = "engine")]
mod serve;
mod servers;
mod shop;
mod support;
#[cfg(feature = "engine")]
mod workers;
