//! Changes to a tree that several rules make.

pub mod lookup;
pub mod push;
pub mod regroup;
pub mod defer;
pub mod follow;
pub mod per_parent;
