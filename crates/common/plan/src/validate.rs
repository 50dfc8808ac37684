//! Checks an action against a statement's join graph. Each error names the way out.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_base::problem::Problem;

use crate::action::{
    JoinChoice, JoinMethod, JoinTree, PlanAction, RowCorrection, ScanChoice, ScanMethod,
};
use crate::graph::{JoinGraph, RelationId, RelationSet, Table};
use crate::settings;

/// An action that fits its graph. [`validate`] is the only constructor.
#[derive(Debug, Clone, Copy)]
pub struct ValidAction<'a> {
    pub(crate) action: &'a PlanAction,
    pub(crate) graph: &'a JoinGraph,
}

impl<'a> ValidAction<'a> {
    pub fn action(self) -> &'a PlanAction {
        self.action
    }
}

pub fn validate<'a>(
    action: &'a PlanAction,
    graph: &'a JoinGraph,
) -> Result<ValidAction<'a>, Problem> {
    let valid = ValidAction { action, graph };
    check_each("leading", &action.leading, |tree| valid.check_tree(tree))?;
    check_each("joins", &action.joins, |join| valid.check_join(join))?;
    check_each("scans", &action.scans, |scan| valid.check_scan(scan))?;
    check_each("disabled_indexes", &action.disabled_indexes, |disabled| {
        require(!disabled.indexes.is_empty(), "no index is listed", "list one, or drop the entry")?;
        let scan = action.scans.iter().find(|scan| scan.relation == disabled.relation);
        let also_wanted =
            scan.is_some_and(|scan| scan.indexes.iter().any(|i| disabled.indexes.contains(i)));
        require(
            !also_wanted,
            "an index is both disabled and asked for in scans",
            "drop one of the two",
        )?;
        valid.check_indexes(&disabled.relation, &disabled.indexes)
    })?;
    check_each("row_corrections", &action.row_corrections, |rows| valid.check_correction(rows))?;
    check_each("parallel", &action.parallel, |parallel| {
        let next = format!("ask for at most {}", settings::MAX_WORKERS);
        require(parallel.workers <= settings::MAX_WORKERS, "too many workers", next)?;
        valid.check_indexes(&parallel.relation, &[])
    })?;
    for (name, value) in &action.settings {
        settings::check(name, value).map_err(|problem| problem.at("settings"))?;
    }
    Ok(valid)
}

pub(crate) fn require(
    holds: bool,
    cause: impl Into<String>,
    next: impl Into<String>,
) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::new(cause, next)) }
}

/// `check` returns what an entry is about; no two entries may be about the same.
fn check_each<T>(
    field: &str,
    entries: &[T],
    check: impl Fn(&T) -> Result<RelationSet, Problem>,
) -> Result<(), Problem> {
    let mut subjects = BTreeSet::new();
    for (index, entry) in entries.iter().enumerate() {
        let placed = |problem: Problem| problem.at(format_args!("{field}[{index}]"));
        let is_new = subjects.insert(check(entry).map_err(placed)?);
        require(is_new, "an earlier entry names the same relations", "merge the two")
            .map_err(placed)?;
    }
    Ok(())
}

impl ValidAction<'_> {
    fn list(&self, set: &RelationSet) -> String {
        self.graph.names(set).join(", ")
    }

    /// The query block of the set's first member.
    fn block_of(&self, set: &RelationSet) -> RelationSet {
        set.first().map(|&id| self.graph.block_of(id)).unwrap_or_default()
    }

    fn relation(&self, name: &str) -> Result<RelationId, Problem> {
        self.graph.find(name).ok_or_else(|| {
            let known = self.graph.relations.iter().map(|relation| &relation.name).join(", ");
            let next = if known.is_empty() {
                "use settings alone".to_owned()
            } else {
                format!("use one of {known}")
            };
            Problem::new(format!("the statement has no alias {name}"), next)
        })
    }

    /// Two or more distinct relations of one block.
    fn joined<S: AsRef<str>>(&self, names: &[S]) -> Result<RelationSet, Problem> {
        let mut set = RelationSet::new();
        for name in names.iter().map(AsRef::as_ref) {
            let is_new = set.insert(self.relation(name)?);
            require(is_new, format!("{name} is used twice"), "name it once")?;
        }
        require(set.len() > 1, "a join needs two or more relations", "name all that are below it")?;
        let block = self.block_of(&set);
        let cause = format!("{} are in different query blocks", self.list(&set));
        let next = format!("keep to one block, such as {}", self.list(&block));
        require(set.is_subset(&block), cause, next)?;
        Ok(set)
    }

    fn check_tree(&self, tree: &JoinTree) -> Result<RelationSet, Problem> {
        let set = self.joined(&tree.leaves())?;
        let missing = &self.block_of(&set) - &set;
        let cause = format!("the tree is missing {}", self.list(&missing));
        require(missing.is_empty(), cause, "name every relation of the query block once")?;
        for (probe, build) in tree.joins() {
            let (probe, build) = (self.graph.set(&probe.leaves()), self.graph.set(&build.leaves()));
            let [left, right, others] =
                [&probe, &build, &self.graph.neighbours(&probe)].map(|it| self.list(it));
            require(
                self.graph.joinable(&probe, &build),
                format!("no predicate connects {left} with {right}"),
                format!("join {left} to one of {others} first"),
            )?;
        }
        Ok(set)
    }

    fn check_join(&self, join: &JoinChoice) -> Result<RelationSet, Problem> {
        let set = self.joined(&join.relations)?;
        let allowed = join.allowed();
        require(!allowed.is_empty(), "every join method is forbidden", "leave one open")?;
        let can_memoize = join.memoize != Some(true) || allowed.contains(&JoinMethod::NestLoop);
        require(can_memoize, "only a nested loop can memoize", "allow nestloop, or drop memoize")?;
        for tree in &self.action.leading {
            let below = |(probe, build): (&JoinTree, &JoinTree)| {
                self.graph.set(&[probe.leaves(), build.leaves()].concat())
            };
            let joins: Vec<RelationSet> = tree.joins().into_iter().map(below).collect();
            require(
                joins.contains(&set) || joins.iter().all(|join| join.is_disjoint(&set)),
                format!("leading has no join of exactly {}", self.list(&set)),
                "name all the relations below one of its joins",
            )?;
        }
        Ok(set)
    }

    fn check_scan(&self, scan: &ScanChoice) -> Result<RelationSet, Problem> {
        let subject = self.check_indexes(&scan.relation, &scan.indexes)?;
        require(!scan.allowed().is_empty(), "every scan method is forbidden", "leave one open")?;
        require(
            scan.indexes.is_empty() || scan.force.is_some_and(|method| method != ScanMethod::Seq),
            "indexes are listed without a scan that uses them",
            "set force to index, index_only or bitmap",
        )?;
        Ok(subject)
    }

    /// `name` is a table, and has these indexes.
    fn check_indexes(&self, name: &str, wanted: &[String]) -> Result<RelationSet, Problem> {
        let id = self.relation(name)?;
        let Some(Table { indexes, .. }) = &self.graph.relations[id].table else {
            return Err(Problem::new(format!("{name} is not a table"), "name a table inside it"));
        };
        if let Some(unknown) = wanted.iter().find(|index| !indexes.contains(index)) {
            let next = if indexes.is_empty() {
                "it has none".to_owned()
            } else {
                format!("use one of {}", indexes.join(", "))
            };
            return Err(Problem::new(format!("{name} has no index {unknown}"), next));
        }
        Ok(RelationSet::from([id]))
    }

    fn check_correction(&self, rows: &RowCorrection) -> Result<RelationSet, Problem> {
        let cause = format!("{} is no row count or factor", rows.value);
        require((0.0..=1e18).contains(&rows.value), cause, "give a number from 0 to 1e18")?;
        match rows.relations.as_slice() {
            [only] => Ok(RelationSet::from([self.relation(only)?])),
            several => self.joined(several),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{action, shop};

    #[test]
    fn each_mistake_is_named_with_its_way_out() {
        let whole = r#"{"left":{"left":"s","right":"c"},"right":{"left":"o","right":"i"}}"#;
        let cases = [
            (
                r#"{"scans":[{"relation":"x"}]}"#,
                "scans[0]: the statement has no alias x; use one of c, o, i, s, t, i#2",
            ),
            (r#"{"leading":{"left":"c","right":"c"}}"#, "c is used twice"),
            (r#"{"leading":{"left":"c","right":"o"}}"#, "missing i, s"),
            (r#"{"leading":"c"}"#, "two or more"),
            (
                r#"{"leading":{"left":{"left":"c","right":"i"},"right":{"left":"o","right":"s"}}}"#,
                "no predicate connects c with i; join c to one of o, s first",
            ),
            (
                &format!(r#"{{"leading":{whole},"joins":[{{"relations":["c","o"]}}]}}"#),
                "no join of exactly c, o",
            ),
            (r#"{"joins":[{"relations":["c","t"]}]}"#, "different query blocks"),
            (
                r#"{"joins":[{"relations":["c","o"]},{"relations":["o","c"]}]}"#,
                "joins[1]: an earlier entry",
            ),
            (
                r#"{"joins":[{"relations":["c","o"],"force":"hash","forbid":["hash"]}]}"#,
                "every join method",
            ),
            (
                r#"{"joins":[{"relations":["c","o"],"force":"hash","memoize":true}]}"#,
                "only a nested loop",
            ),
            (
                r#"{"scans":[{"relation":"o","force":"index","indexes":["z"]}]}"#,
                "no index z; use one of orders_pkey",
            ),
            (r#"{"scans":[{"relation":"o","indexes":["orders_pkey"]}]}"#, "set force"),
            (r#"{"scans":[{"relation":"s","force":"seq"}]}"#, "s is not a table"),
            (r#"{"disabled_indexes":[{"relation":"o","indexes":["z"]}]}"#, "no index z"),
            (
                r#"{"row_corrections":[{"relations":["c","o"],"mode":"add","value":-1}]}"#,
                "from 0 to",
            ),
            (r#"{"parallel":[{"relation":"o","workers":900}]}"#, "at most 64"),
            (r#"{"settings":{"work_mem":"1GB"}}"#, "work_mem is not a planner setting"),
            (r#"{"settings":{"geqo":"off) */ DROP"}}"#, "give true or false"),
            (r#"{"settings":{"join_collapse_limit":1.5}}"#, "a whole number"),
        ];
        for (json, message) in cases {
            let error = validate(&action(json), &shop()).unwrap_err().to_string();
            assert!(error.contains(message), "{json}: {error}");
        }
        let sound =
            format!(r#"{{"leading":{whole},"joins":[{{"relations":["i","o"],"force":"hash"}}]}}"#);
        assert!(validate(&action(&sound), &shop()).is_ok());
    }
}
