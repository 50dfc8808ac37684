//! Changes to a tree that several rules make.

pub mod lookup;
pub mod push;
pub mod regroup;
