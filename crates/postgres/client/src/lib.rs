//! A blocking client that connects as psql does.
//!
//! Results are text and arrive row by row. A query uses the unnamed statement, so that nothing
//! stays behind on a connection that a pooler hands to someone else.

mod auth;
mod connection;
mod dial;
mod failure;
mod open;
mod reply;
mod request;
mod target;
mod tls;
mod watchdog;
mod wire;

pub use connection::{Connection, Rows};
pub use failure::ConnectError;
pub use reply::{Column, Description, Error, ServerMessage};
pub use target::Target;
