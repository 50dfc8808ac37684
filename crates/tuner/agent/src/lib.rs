//! Lets a language model or an MCP client propose plans, and makes the data that trains a model.
//!
//! Internal to planwright. It neither times nor judges: `proof` does both.

mod chat;
pub mod mcp;
pub mod model;
mod problems;
pub mod rollouts;
mod tools;
pub mod training;
pub mod workloads;

pub use chat::RolloutLimits;
