//! Plans, as the tuner and the engine both see them: join graphs and their enumeration, actions and
//! their hint text, and plan trees.
//!
//! Internal to planwright. It opens no file or socket.

pub mod action;
pub mod advice;
pub mod effect;
pub mod enumerate;
pub mod graph;
pub mod hint;
pub mod settings;
mod share;
pub mod steps;
pub mod tree;
pub mod validate;

#[cfg(test)]
mod fixtures;
