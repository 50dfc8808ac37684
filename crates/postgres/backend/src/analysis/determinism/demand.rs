//! Which columns of each nested query can reach the result.
//!
//! Rows that differ only in other columns may be exchanged unseen: `SELECT count(*)` over a LIMIT
//! is the same whichever rows are cut.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::query::{EntryKind, SublinkKind};
use crate::analysis::tree::Tree;

/// Numbers of output columns, from 1. The whole row is 0.
type Columns = BTreeSet<i64>;

const WHOLE_ROW: i64 = 0;

pub struct Demand<'a> {
    pub query: &'a Tree,
    /// Such as "in w, ".
    pub place: String,
    columns: Columns,
    /// The `ARRAY(...)` that lists its rows, if one does.
    pub array: Option<&'a Tree>,
}

impl<'a> Demand<'a> {
    fn has(&self, column: i64) -> bool {
        self.columns.contains(&WHOLE_ROW) || self.columns.contains(&column)
    }

    /// The outputs that are read.
    pub fn outputs(&self) -> impl Iterator<Item = &'a Tree> {
        (1..).zip(self.query.outputs()).filter(|(column, _)| self.has(*column)).map(|it| it.1)
    }

    /// Those, and the targets that decide which rows there are.
    pub fn targets(&self) -> impl Iterator<Item = &'a Tree> {
        let is_live = |target: &&Tree| {
            self.has(target["resno"].number())
                || target["ressortgroupref"].number() != 0
                || self.query["hasTargetSRFs"].is_set()
        };
        self.query["targetList"].items().iter().filter(is_live).map(|target| &target["expr"])
    }
}

/// The query's own comes first.
pub fn within(query: &Tree) -> Vec<Demand<'_>> {
    let mut walk = Walk::default();
    walk.visit(Demand { query, place: String::new(), columns: [WHOLE_ROW].into(), array: None });
    walk.found
}

#[derive(Default)]
struct Walk<'a> {
    found: Vec<Demand<'a>>,
    /// For each query around the one at hand, what is read of its CTEs so far.
    ctes: Vec<BTreeMap<&'a str, Columns>>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, demand: Demand<'a>) {
        let query = demand.query;
        let clauses = ["jointree", "havingQual", "limitCount", "limitOffset", "windowClause"];
        let entries = query["rtable"].items().iter().flat_map(Tree::fields);
        let entries = entries.filter(|(name, _)| name != "joinaliasvars").map(|(_, part)| part);
        let parts = demand.targets().chain(clauses.map(|clause| &query[clause])).chain(entries);
        let parts: Vec<&Tree> = parts.collect();
        self.found.push(demand);
        self.ctes.push(BTreeMap::new());

        let read = columns_read(query, &parts);
        for (number, entry) in (1..).zip(query["rtable"].items()) {
            let columns = match query["setOperations"].is_set() {
                true => of_each_arm(query, &read),
                false => read.get(&number).cloned().unwrap_or_default(),
            };
            if entry["subquery"].is("QUERY") {
                let place = format!("in {}, ", entry.alias());
                self.visit(Demand { query: &entry["subquery"], place, columns, array: None });
            } else if entry.entry_kind() == EntryKind::Cte
                && let Some(home) =
                    self.ctes.iter_mut().rev().nth(entry["ctelevelsup"].oid() as usize)
            {
                home.entry(entry["ctename"].text()).or_default().extend(columns);
            }
        }
        for sublink in parts.iter().flat_map(|it| it.own_nodes()).filter(|it| it.is("SUBLINK")) {
            let kind = sublink.sublink_kind();
            self.visit(Demand {
                query: &sublink["subselect"],
                place: "in a subquery, ".to_owned(),
                columns: Columns::from_iter((kind != SublinkKind::Exists).then_some(WHOLE_ROW)),
                array: (kind == SublinkKind::Array).then_some(sublink),
            });
        }
        // A CTE is read only by later ones, unless they are recursive.
        for cte in query["cteList"].items().iter().rev() {
            let name = cte["ctename"].text();
            let columns = match query["hasRecursive"].is_set() {
                true => (cte["cterefcount"].number() != 0).then(|| [WHOLE_ROW].into()),
                false => self.ctes.last_mut().and_then(|read| read.remove(name)),
            };
            if let Some(columns) = columns {
                let place = format!("in {name}, ");
                self.visit(Demand { query: &cte["ctequery"], place, columns, array: None });
            }
        }
        self.ctes.pop();
    }
}

/// By position in the range table.
fn columns_read(query: &Tree, parts: &[&Tree]) -> BTreeMap<i64, Columns> {
    let mut read: BTreeMap<i64, Columns> = BTreeMap::new();
    let mut pending: Vec<&Tree> = parts.iter().flat_map(|part| part.local_variables()).collect();
    while let Some(variable) = pending.pop() {
        let column = variable["varattno"].number();
        if read.entry(variable["varno"].number()).or_default().insert(column) {
            let merged = &query.entry(&variable["varno"])["joinaliasvars"];
            let behind = if column == WHOLE_ROW { merged } else { merged.item(column) };
            pending.extend(behind.local_variables());
        }
    }
    read
}

/// The targets of a set operation name only its first arm. All but UNION ALL compare whole rows.
fn of_each_arm(query: &Tree, read: &BTreeMap<i64, Columns>) -> Columns {
    const UNION: i64 = 1;
    let mut operations =
        query["setOperations"].descendants().filter(|it| it.is("SETOPERATIONSTMT"));
    match operations.all(|it| it["op"].number() == UNION && it["all"].is_set()) {
        true => read.values().flatten().copied().collect(),
        false => [WHOLE_ROW].into(),
    }
}
