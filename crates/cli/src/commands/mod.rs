//! One module a command. A command that has printed its results returns its exit status.

mod demo;
mod export;
mod tune;

pub use demo::demo;
pub use export::export;
pub use tune::tune;
