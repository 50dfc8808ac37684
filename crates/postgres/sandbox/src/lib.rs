//! Sandboxes: copies of a PostgreSQL database on which changes may be tried.
//!
//! A database is a sandbox only if it has the mark. [`claim`] is the one way to a connection that
//! may change it.
//!
//! Internal to planwright.

mod adopt;
mod claim;
mod create;
mod drift;
mod error;
mod figures;
mod followers;
mod mark;
mod password_file;
mod reach;
mod remove;
mod server;
mod sql;
mod trials;

pub use adopt::Adoption;
pub use claim::{Claim, claim};
pub use create::{Created, Method, create};
pub use error::SandboxError;
pub use remove::{Removed, remove};
pub use trials::TRIAL;
