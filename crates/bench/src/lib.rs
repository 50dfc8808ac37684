//! Commands and builds as arms, and profiles.
//!
//! Internal to planwright. It knows no SQL, and prints nothing.

pub mod bench;
mod error;
mod machine;
mod process;
pub mod profile;
mod secrets;
pub mod stored;
mod toml_file;

pub use error::BenchError;
