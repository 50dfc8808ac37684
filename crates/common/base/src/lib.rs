//! What every product needs: errors, files, text and SQL's tokens.
//!
//! Internal to planwright.

pub mod files;
pub mod host;
pub mod lexer;
pub mod problem;
pub mod psql;
pub mod run_kind;
pub mod secrets;
pub mod text;
pub mod typos;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks even a poisoned mutex: a panic in one thread must not lock the others out.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A short, stable name for `parts`. Stored files hold these, so the method must not change.
pub fn short_hash<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    hasher.finalize().to_hex()[..24].to_owned()
}

/// The time in UTC, to the second, as RFC 3339 writes it.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}

/// Names and messages come from files and servers. Their control characters could steer a
/// terminal or end a comment, and XML has no way to write them.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// At most so many characters, and then an ellipsis.
pub fn cut_to(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
