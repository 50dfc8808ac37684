//! How large a statement may be. Its views, aliases and macros count each time they are used.

use planwright_types::{Error, Expr, Result};

use super::Binder;

pub const MAX_TEXT_BYTES: usize = 1 << 20;
pub const MAX_TOKENS: usize = 250_000;
/// Of brackets, subqueries and chained operators together. AND, OR and UNION do not nest.
pub const MAX_DEPTH: usize = 1000;
pub const MAX_TERMS: usize = 20_000;
pub const MAX_VIEW_DEPTH: usize = 100;
/// SELECTs, tables in FROM, CTEs and grouping sets.
pub const MAX_RELATIONS: usize = 10_000;
/// Nodes of expressions, and columns of relations.
pub const MAX_NODES: usize = 1_000_000;

pub fn exceeded(limit: usize, what: &str) -> Error {
    let cause = format!("the statement passes the limit of {limit} {what}");
    Error::invalid(cause, "simplify it, or seal part of it as a table")
}

pub fn too_deep() -> Error {
    exceeded(MAX_DEPTH, "levels of nesting")
}

#[derive(Default)]
pub struct Used {
    pub depth: usize,
    pub nodes: usize,
    relations: usize,
}

impl Binder<'_> {
    /// Runs `bind` a level down. Levels that it adds with `deepen` end with it.
    pub fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.used.depth;
        let result = self.deepen(1).and_then(|()| bind(self));
        self.used.depth = depth;
        result
    }

    pub fn deepen(&mut self, levels: usize) -> Result<()> {
        self.used.depth += levels;
        if self.used.depth > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    pub fn count_nodes(&mut self, nodes: usize) -> Result<()> {
        self.used.nodes = self.used.nodes.saturating_add(nodes);
        if self.used.nodes > MAX_NODES {
            return Err(exceeded(MAX_NODES, "expression nodes"));
        }
        Ok(())
    }

    pub fn count_relation(&mut self, columns: usize) -> Result<()> {
        self.used.relations += 1;
        if self.used.relations > MAX_RELATIONS {
            return Err(exceeded(MAX_RELATIONS, "tables and SELECTs"));
        }
        self.count_nodes(columns)
    }

    pub fn copy(&mut self, expr: &Expr) -> Result<Expr> {
        self.count_nodes(expr.nodes().count())?;
        Ok(expr.clone())
    }
}
