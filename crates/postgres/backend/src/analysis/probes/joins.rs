//! Values that match one row of their own table, and most rows of a table that is joined to it.
//!
//! `accounts.slug` is unique, so its statistics do not show that one account has most of the posts.
//! Those of `posts.account_id` do, and that account's slug is then looked up.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_postgres_client::Connection;

use super::picks::COMMON_VALUES;
use super::uses::Operand;
use super::values::{self, SampledRows};
use crate::analysis::AnalysisError;

/// As from an organisation, through its projects and their tasks, to the tasks' events.
const MAX_JOINS_AWAY: usize = 3;

struct Search<'a> {
    conn: &'a mut Connection,
    /// Equated columns, each pair in both orders.
    joins: &'a [[Operand; 2]],
    followed: HashSet<&'a Operand>,
    has_failed: bool,
}

pub struct MostJoined {
    pub values: Vec<String>,
    /// Whether a lookup failed, so that some may be missing.
    pub is_partial: bool,
}

/// The operand's values in the rows that join the most rows of other tables.
pub fn most_joined(
    conn: &mut Connection,
    joins: &[[Operand; 2]],
    operand: &Operand,
) -> Result<MostJoined, AnalysisError> {
    let mut search = Search { conn, joins, followed: HashSet::new(), has_failed: false };
    let values = search.within(operand, MAX_JOINS_AWAY)?;
    Ok(MostJoined { values, is_partial: search.has_failed })
}

impl Search<'_> {
    fn within(&mut self, operand: &Operand, steps: usize) -> Result<Vec<String>, AnalysisError> {
        let mut found = Vec::new();
        for [own, other] in self.joins.iter().filter(|it| steps > 0 && it[0].table == operand.table)
        {
            if !self.followed.insert(other) {
                continue;
            }
            self.followed.insert(own);
            let mut keys = self.most_common(other)?;
            keys.extend(self.within(other, steps - 1)?);
            let keys = keys.into_iter().unique().collect_vec();
            if !keys.is_empty() {
                let values = values::look_up(self.conn, operand, own, &keys)?;
                self.has_failed |= values.is_none();
                found.extend(values.into_iter().flatten());
            }
        }
        Ok(found.into_iter().unique().collect())
    }

    fn most_common(&mut self, column: &Operand) -> Result<Vec<String>, AnalysisError> {
        let mut found = values::from_statistics(self.conn, column)?;
        if found.is_empty() {
            let roots = values::roots(self.conn, [&column.table].into_iter())?;
            let pages = roots.get(&column.table).map_or(0.0, |root| root.pages);
            found = SampledRows::read(self.conn, vec![column.clone()], pages)?.values(column);
        }
        Ok(found.common.into_iter().take(COMMON_VALUES).collect())
    }
}
