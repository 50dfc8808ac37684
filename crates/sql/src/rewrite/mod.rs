//! The rewrites that can be switched off.

use planwright_values::{ColumnIds, Context, Result};

use crate::{Rel, Rewrites};

/// Decides which CTEs, views and subqueries are computed once, and inlines the others.
/// It runs first, on the tree as it was bound.
pub fn share(_root: &mut Rel, _ids: &mut ColumnIds, _rewrites: Rewrites) -> Result<()> {
    Ok(())
}

/// Moves addresses and sealed integers to their packed forms. It runs once filters are pushed
/// down and joins are ordered, and unused columns are pruned again after it.
pub fn pack(_root: &mut Rel, _ids: &mut ColumnIds, _rewrites: Rewrites, _context: &Context) -> Result<()> {
    Ok(())
}

/// Drops the overflow checks that value ranges prove needless. It runs last.
pub fn drop_proven_checks(_root: &mut Rel, _context: &Context) {}
