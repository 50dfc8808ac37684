//! Decides which CTEs, views and subqueries are computed once, and inlines the others.
//!
//! A query without volatile functions gives the same rows each time, so one result and a copy for
//! each use are the same. With `random()` they differ: a named CTE must give every reader the
//! same rows, and two subqueries must not.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_types::{ColumnIds, Error, Result};

use super::ids::{free, with_new_ids};
use super::sharing_cost;
use crate::{Op, Rel, SharedId};

/// Each CTE of a chain can double the statement. Past this, even a cheap one is shared.
const MANY_COPIED_OPERATORS: usize = 3_000;
/// Past this, a statement whose CTEs cannot be shared is refused.
const MAX_COPIED_OPERATORS: usize = 50_000;

pub fn inline_ctes(root: &mut Rel, ids: &mut ColumnIds, may_share: bool) -> Result<()> {
    Sharing { ids, enabled: may_share, copied: 0, fixed: HashSet::new() }.visit(root)
}

struct Sharing<'a> {
    ids: &'a mut ColumnIds,
    enabled: bool,
    copied: usize,
    /// The shared rows that depend on no outer row and no round of a recursion.
    fixed: HashSet<SharedId>,
}

impl Sharing<'_> {
    fn visit(&mut self, rel: &mut Rel) -> Result<()> {
        let Op::With { id, materialized, .. } = rel.op else {
            return rel.inputs.iter_mut().try_for_each(|input| self.visit(input));
        };
        let fixed = free(&rel.inputs[0]).is_subset(&self.fixed);
        if fixed {
            self.fixed.insert(id);
        }
        rel.inputs.iter_mut().try_for_each(|input| self.visit(input))?;
        let [definition, body] = &mut rel.inputs[..] else { return Ok(()) };

        let uses = sharing_cost::uses(id, definition, body);
        let may_share = self.enabled && fixed;
        let mut shared = match materialized {
            Some(false) => vec![false; uses.len()],
            // DuckDB inlines a CTE that has one reader, so each round draws anew.
            None if definition.is_volatile() && matches!(&uses[..], [only] if only.repeated) => {
                vec![false]
            }
            _ if definition.is_volatile() => vec![true; uses.len()],
            _ if !may_share => vec![false; uses.len()],
            Some(true) => vec![true; uses.len()],
            None => sharing_cost::sharing(definition, &uses),
        };

        let inlined = shared.iter().filter(|shared| !**shared).count();
        let copies = inlined.saturating_sub(usize::from(inlined == uses.len()));
        let copied = self.copied + copies * definition.nodes().count();
        if may_share && copies > 0 && copied > MANY_COPIED_OPERATORS {
            shared.fill(true);
        } else if copied <= MAX_COPIED_OPERATORS {
            self.copied = copied;
        } else {
            return Err(Error::unsupported(format!(
                "a chain of CTEs that grows past {MAX_COPIED_OPERATORS} operators when not shared"
            )));
        }

        self.inline(body, id, definition, &mut shared.iter());
        if !shared.contains(&true) {
            *rel = body.take();
        }
        Ok(())
    }

    /// `shared` says of each reader, parents first, whether it stays one.
    fn inline(
        &mut self,
        rel: &mut Rel,
        target: SharedId,
        definition: &Rel,
        shared: &mut std::slice::Iter<bool>,
    ) {
        if let Op::Read { id, columns } = &rel.op
            && *id == target
            && shared.next() == Some(&false)
        {
            let copy = with_new_ids(definition.clone(), self.ids);
            let given = copy.columns();
            let outputs = columns.iter().map(|(it, at)| (it.clone(), given[*at].expr()));
            *rel = copy.then(Op::Project(outputs.collect_vec()));
        } else {
            rel.inputs.iter_mut().for_each(|input| self.inline(input, target, definition, shared));
        }
    }
}
