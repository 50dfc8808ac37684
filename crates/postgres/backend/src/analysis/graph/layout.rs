//! Where each relation of the graph sits in the statement, which is what finds it in a plan.

use planwright_plan::graph::RelationId;

use crate::analysis::tree::Oid;

#[derive(Debug, Default)]
pub struct Layout {
    /// One for each relation of the graph.
    pub origins: Vec<Origin>,
    /// One for each block of the graph.
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub struct Origin {
    pub source: Source,
    /// What EXPLAIN calls it, before any suffix.
    pub shown: String,
    /// Whether it came into its block out of a flattened view, subquery or sublink.
    pub pulled_up: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Source {
    Table(Oid),
    Subquery,
    Cte(String),
    Other,
}

#[derive(Debug)]
pub struct Block {
    pub parent: Option<usize>,
    pub role: Role,
    pub inside: Option<RelationId>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Role {
    Statement,
    Subquery,
    SetOperationArm,
    Cte(String),
    /// Sublinks are planned in the order of their blocks, unless flattening has moved them.
    Sublink {
        moved: bool,
    },
}

impl Layout {
    /// `block`, then each block around it.
    pub fn outwards(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |&block| self.blocks[block].parent)
    }

    /// The block at the top of the subplan that holds `block`; `None` in the main plan.
    pub fn subplan(&self, block: usize) -> Option<usize> {
        self.outwards(block)
            .find(|&it| matches!(self.blocks[it].role, Role::Cte(_) | Role::Sublink { .. }))
    }
}
