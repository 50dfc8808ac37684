//! The tuner's vocabulary: statements, fixes, result digests, and the traits that a backend implements.
//!
//! Internal to planwright. It opens no file or socket.

pub mod backend;
pub mod catalog;
pub mod change;
pub mod change_state;
pub mod checkup;
pub mod clock;
pub mod constant;
pub mod digest;
pub mod facts;
pub mod fix;
pub mod hint_table;
pub mod key_copies;
pub mod pattern;
pub mod proposer;
pub mod redact;
pub mod rewrite;
pub mod sandbox;
pub mod semantics;
pub mod statement;
pub mod text;
pub mod traffic;
pub mod work;
pub mod workload;
pub mod write;

#[cfg(test)]
mod fuzz;
