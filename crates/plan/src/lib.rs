//! The vocabulary that planwright's crates share: statements, join graphs and their enumeration,
//! actions and their hint text, plan trees, result digests, and the traits that a backend implements.
//!
//! Internal to planwright. It opens no file or socket.

pub mod action;
pub mod backend;
pub mod catalog;
pub mod checkup;
pub mod constant;
pub mod digest;
pub mod effect;
pub mod enumerate;
pub mod facts;
pub mod graph;
pub mod hint;
pub mod hint_table;
pub mod lexer;
pub mod pattern;
pub mod problem;
pub mod psql;
pub mod redact;
pub mod secrets;
pub mod settings;
pub mod statement;
pub mod text;
pub mod traffic;
pub mod tree;
pub mod typos;
pub mod validate;
pub mod work;
pub mod workload;

#[cfg(test)]
mod fixtures;
#[cfg(test)]
mod fuzz;

/// A short, stable name for `parts`. Stored files hold these, so the method must not change.
pub fn short_hash<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    hasher.finalize().to_hex()[..24].to_owned()
}
