//! PostgreSQL 19's plan advice: its items, its names for relations, and actions written in it.

mod compile;
mod item;
mod target;

pub use compile::{Address, Partition, can_express, compile};
pub use item::{Item, items, text};
pub use target::Target;

/// The setting that holds a session's advice.
pub const SETTING: &str = "pg_plan_advice.advice";
