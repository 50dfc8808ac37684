//! The rows from which a statement's values are taken: each has a part in every compared table.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planwright_postgres_client::Connection;

use super::walk;
use crate::analysis::AnalysisError;
use crate::analysis::probes::uses::{Operand, Uses};
use crate::analysis::probes::values;

/// A table under one alias.
pub type Scan<'a> = (&'a [String; 2], &'a str);

pub fn scan(operand: &Operand) -> Scan<'_> {
    (&operand.table, &operand.alias)
}

#[derive(Clone, Default)]
pub struct Row<'a> {
    pub values: HashMap<&'a Operand, String>,
    /// The joins that it does not pass.
    pub misses: usize,
}

pub struct Tables {
    /// The compared ones first.
    pub operands: Vec<Operand>,
    pub compared: usize,
    pub joins: Vec<[Operand; 2]>,
    pub anti_joins: Vec<[Operand; 2]>,
    pub filters: Vec<Operand>,
    pub pages: HashMap<[String; 2], f64>,
}

impl Tables {
    /// Puts each partitioned table in place of its partitions, in `uses` too.
    pub fn of(conn: &mut Connection, uses: &mut Uses) -> Result<Tables, AnalysisError> {
        let Uses { comparisons, joins, anti_joins, filters, .. } = uses;
        let compared = comparisons.iter_mut().flat_map(|it| &mut it.operand);
        let joined = joins.iter_mut().chain(anti_joins.iter_mut()).flatten();
        let all = compared.chain(joined).chain(filters.iter_mut()).collect_vec();
        let roots = values::roots(conn, all.iter().map(|it| &it.table))?;
        for operand in all {
            if let Some(root) = roots.get(&operand.table).filter(|it| it.name != operand.table) {
                (operand.table, operand.alias) = (root.name.clone(), String::new());
            }
        }
        // The planner turns `a = b AND a = $1` into two comparisons, and shows no join.
        let equated = comparisons.iter().filter(|it| it.is_plain_equality() && !it.is_negated);
        let equated =
            equated.filter_map(|it| Some((&it.parameters, it.operand.as_ref()?))).unique();
        for ((parameters, one), (others, other)) in
            equated.collect_vec().into_iter().tuple_combinations()
        {
            if parameters == others {
                joins.extend([[one.clone(), other.clone()], [other.clone(), one.clone()]]);
            }
        }
        let compared = comparisons.iter().flat_map(|it| &it.operand).unique().collect_vec();
        Ok(Tables {
            operands: compared
                .iter()
                .copied()
                .chain(joins.iter().flatten())
                .unique()
                .cloned()
                .collect(),
            compared: compared.len(),
            joins: joins.iter().unique().cloned().collect(),
            anti_joins: anti_joins.clone(),
            filters: filters.iter().unique().cloned().collect(),
            pages: roots.into_values().map(|it| (it.name, it.pages)).collect(),
        })
    }

    /// Those that join best come first. There are none if no compared table shows a row. `views`
    /// are read where the role may not read a table.
    pub fn rows(
        &self,
        conn: &mut Connection,
        views: &[[String; 2]],
    ) -> Result<Vec<Row<'_>>, AnalysisError> {
        let compared = &self.operands[..self.compared];
        let size = |it: &Scan| Reverse(self.pages.get(it.0).map_or(0, |pages| *pages as u64));
        let by_size = self.operands.iter().map(scan).unique().sorted_by_key(size).collect_vec();
        // From the largest table, a value comes as often as it has rows there. From the compared
        // table, the rare values come too.
        let starts = compared.first().into_iter().flat_map(|it| [by_size[0], scan(it)]).unique();
        let (mut rows, mut shows_rows) = (Vec::new(), false);
        for start in starts {
            let (mut read, mut joined) = (HashSet::new(), Vec::new());
            for start in [start].into_iter().chain(compared.iter().map(scan)) {
                let rows = walk::from(conn, start, (self, views), &mut read)?;
                shows_rows |=
                    !rows.is_empty() && compared.iter().any(|it| read.contains(&scan(it)));
                joined = side_by_side(joined, rows, compared);
            }
            rows.extend(joined);
        }
        rows.retain(|_| shows_rows);
        for row in &mut rows {
            row.misses += compared.iter().filter(|it| !row.values.contains_key(it)).count();
        }
        rows.sort_by_key(|it| it.misses);
        Ok(rows)
    }
}

/// Pairs the rows of two parts of a statement that no join connects. Where both compare the same
/// column, as the subqueries for one tenant do, they get the same value if they can.
fn side_by_side<'a>(
    mut rows: Vec<Row<'a>>,
    others: Vec<Row<'a>>,
    compared: &[Operand],
) -> Vec<Row<'a>> {
    let others =
        if rows.is_empty() { return others } else { others.iter().min_set_by_key(|it| it.misses) };
    let Some(other) = others.first() else { return rows };
    let shared = compared.iter().cartesian_product(compared).find(|(own, theirs)| {
        (&own.table, &own.expression) == (&theirs.table, &theirs.expression)
            && rows[0].values.contains_key(own)
            && other.values.contains_key(theirs)
    });
    let by_value: HashMap<_, _> =
        others.iter().filter_map(|it| Some((it.values.get(shared?.1)?, it))).collect();
    for (row, any) in rows.iter_mut().zip(others.iter().cycle()) {
        let alike = shared.and_then(|(own, _)| by_value.get(row.values.get(own)?));
        row.misses += usize::from(shared.is_some() && alike.is_none());
        row.values.extend(alike.copied().unwrap_or(any).values.clone());
    }
    rows
}
