//! Changes to a tree that several rules make.

pub mod branches;
pub mod defer;
pub mod follow;
pub mod lookup;
pub mod measure;
pub mod per_parent;
pub mod push;
pub mod regroup;
pub mod ties;
