//! Compiles a valid action to the text of a pg_hint_plan comment.
//!
//! pg_hint_plan ignores a hint that it cannot match and says nothing, so whatever it cannot
//! express is an error here.

use itertools::Itertools;
use planwright_base::problem::Problem;

use crate::action::{
    CorrectionMode, JoinChoice, JoinMethod, JoinTree, PlanAction, ScanChoice, ScanMethod,
};
use crate::graph::{JoinGraph, Relation};
use crate::validate::ValidAction;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    PgHintPlan17,
    /// Adds `DisableIndex`.
    PgHintPlan18,
    /// Tells repeated aliases apart, and corrects the estimate of a single relation.
    Engine,
}

/// An action on its way into one dialect.
struct Compiler<'a> {
    action: &'a PlanAction,
    graph: &'a JoinGraph,
    dialect: Dialect,
}

/// The hints, without comment marks. Empty for the empty action.
pub fn compile(valid: ValidAction, dialect: Dialect) -> Result<String, Problem> {
    let ValidAction { action, graph } = valid;
    let compiler = Compiler { action, graph, dialect };
    let mut hints = Vec::new();
    for tree in &action.leading {
        compiler.address(&tree.leaves())?;
        hints.push(format!("Leading({})", compiler.tree_text(tree)?));
    }
    for join in &action.joins {
        hints.extend(compiler.join_hints(join)?);
    }
    for relation in &graph.relations {
        hints.extend(compiler.scan_hints(relation)?);
    }
    for rows in &action.row_corrections {
        if rows.relations.len() < 2 && dialect != Dialect::Engine {
            let cause = "pg_hint_plan cannot correct the estimate of a single relation";
            return Err(Problem::new(cause, "correct a join above it, or force its scan method"));
        }
        let sign = match rows.mode {
            CorrectionMode::Absolute => '#',
            CorrectionMode::Add => '+',
            CorrectionMode::Subtract => '-',
            CorrectionMode::Multiply => '*',
        };
        hints.push(format!(
            "Rows({} {sign}{})",
            compiler.address(&rows.relations)?,
            rows.value.abs()
        ));
    }
    for parallel in &action.parallel {
        let relation = compiler.address(&[&parallel.relation])?;
        hints.push(format!("Parallel({relation} {} hard)", parallel.workers));
    }
    hints.extend(action.settings.iter().map(|(name, value)| format!("Set({name} {value})")));
    Ok(hints.join(" "))
}

/// Whether `text` can stand inside a comment without ending it or opening another.
pub fn fits_in_comment(text: &str) -> bool {
    !text.contains("*/") && !text.contains("/*")
}

/// Hints never fold letter case, so only odd characters need quotes.
fn quoted(name: &str) -> Result<String, Problem> {
    if !fits_in_comment(name) {
        return Err(Problem::new(
            format!("the name {name} would break the hint comment"),
            "rename it",
        ));
    }
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Ok(if plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) })
}

impl Compiler<'_> {
    fn alias<'a>(&'a self, name: &'a str) -> &'a str {
        let found = self.graph.find(name).filter(|_| self.dialect != Dialect::Engine);
        found.map_or(name, |id| &self.graph.relations[id].alias)
    }

    /// A hint acts on every block that has all of its aliases, so exactly one block may have
    /// them, and only once each.
    fn address<S: AsRef<str>>(&self, names: &[S]) -> Result<String, Problem> {
        let aliases: Vec<&str> = names.iter().map(|name| self.alias(name.as_ref())).collect();
        let matching =
            self.graph.relations.iter().filter(|relation| aliases.contains(&&*relation.alias));
        let blocks = matching.into_group_map_by(|relation| relation.block);
        let has_all = |block: &&Vec<&Relation>| {
            aliases.iter().all(|alias| block.iter().any(|r| r.alias == *alias))
        };
        let reached = blocks.values().filter(has_all).flatten().count();
        let is_ambiguous = reached != aliases.len() || !aliases.iter().all_unique();
        if is_ambiguous && self.dialect != Dialect::Engine {
            return Err(Problem::new(
                format!(
                    "a hint on {} would also reach another relation with the same alias",
                    names.iter().map(AsRef::as_ref).join(", ")
                ),
                "give each table its own alias in the statement, or use settings",
            ));
        }
        aliases.into_iter().map(quoted).process_results(|mut aliases| aliases.join(" "))
    }

    fn tree_text(&self, tree: &JoinTree) -> Result<String, Problem> {
        match tree {
            JoinTree::Relation(name) => quoted(self.alias(name)),
            JoinTree::Join { probe, build } => {
                Ok(format!("({} {})", self.tree_text(probe)?, self.tree_text(build)?))
            }
        }
    }

    fn join_hints(&self, join: &JoinChoice) -> Result<Vec<String>, Problem> {
        let keyword = |method: &JoinMethod| match method {
            JoinMethod::Hash => "HashJoin",
            JoinMethod::Merge => "MergeJoin",
            JoinMethod::NestLoop => "NestLoop",
        };
        let relations = self.address(&join.relations)?;
        // A join takes one method hint, so forbidding two is forcing the third.
        let method = match join.allowed().as_slice() {
            [only] => Some(keyword(only).to_owned()),
            _ => join.forbid.first().map(|method| format!("No{}", keyword(method))),
        };
        let memoize = join.memoize.map(|on| if on { "Memoize" } else { "NoMemoize" }.to_owned());
        Ok(method.into_iter().chain(memoize).map(|hint| format!("{hint}({relations})")).collect())
    }

    /// A table takes one scan hint, so its scan choice and disabled indexes are merged.
    fn scan_hints(&self, relation: &Relation) -> Result<Vec<String>, Problem> {
        let scan = self.action.scans.iter().find(|scan| scan.relation == relation.name);
        let disabled =
            self.action.disabled_indexes.iter().find(|entry| entry.relation == relation.name);
        let (Some(table), true) = (&relation.table, scan.is_some() || disabled.is_some()) else {
            return Ok(Vec::new());
        };
        let alias = self.address(&[&relation.name])?;
        let hint = |keyword: &str, indexes: &[String]| {
            let names = [Ok(alias.clone())].into_iter().chain(indexes.iter().map(|it| quoted(it)));
            names.process_results(|mut names| format!("{keyword}({})", names.join(" ")))
        };
        let mut scan = scan.cloned().unwrap_or_default();
        let mut hints = Vec::new();
        match disabled {
            Some(disabled) if self.dialect == Dialect::PgHintPlan18 => {
                hints.push(hint("DisableIndex", &disabled.indexes)?)
            }
            Some(disabled) => keep_other_indexes(&mut scan, &table.indexes, &disabled.indexes)?,
            None => {}
        }
        if let Some(keyword) = scan_keyword(&scan)? {
            hints.push(hint(keyword, &scan.indexes)?);
        }
        Ok(hints)
    }
}

/// Without `DisableIndex`, an index is kept out by listing the others, which forces their use.
fn keep_other_indexes(
    scan: &mut ScanChoice,
    all: &[String],
    disabled: &[String],
) -> Result<(), Problem> {
    if !scan.indexes.is_empty() {
        return Ok(());
    }
    let remaining: Vec<String> =
        all.iter().filter(|index| !disabled.contains(index)).cloned().collect();
    let allowed = scan.allowed();
    let by_index = allowed.iter().find(|&&method| method != ScanMethod::Seq);
    match by_index.filter(|_| !remaining.is_empty()) {
        Some(&method) => (scan.force, scan.indexes) = (Some(method), remaining),
        None if allowed.contains(&ScanMethod::Seq) => scan.force = Some(ScanMethod::Seq),
        None => {
            let cause =
                format!("every index of {} is disabled, yet its scan needs one", scan.relation);
            return Err(Problem::new(cause, "leave an index, or allow a sequential scan"));
        }
    }
    Ok(())
}

fn scan_keyword(scan: &ScanChoice) -> Result<Option<&'static str>, Problem> {
    use ScanMethod::{Bitmap, Index, IndexOnly, Seq};
    Ok(Some(match scan.allowed().as_slice() {
        [Seq, Index, IndexOnly, Bitmap] => return Ok(None),
        [Seq] => "SeqScan",
        [Index] => "IndexScan",
        [IndexOnly] | [Index, IndexOnly] => "IndexOnlyScan",
        [Bitmap] => "BitmapScan",
        [Index, IndexOnly, Bitmap] => "NoSeqScan",
        [Seq, Index, Bitmap] => "NoIndexOnlyScan",
        // PostgreSQL has no index-only scan without index scans.
        [Seq, IndexOnly, Bitmap] | [Seq, Bitmap] => "NoIndexScan",
        [Seq, Index, IndexOnly] => "NoBitmapScan",
        _ => {
            let cause =
                format!("pg_hint_plan cannot forbid those two scans of {} at once", scan.relation);
            return Err(Problem::new(cause, "force the scan that you want"));
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{action, shop};
    use crate::validate::validate;

    fn hints_on(graph: &JoinGraph, json: &str, has_disable_index: bool) -> String {
        let dialect = if has_disable_index { Dialect::PgHintPlan18 } else { Dialect::PgHintPlan17 };
        compile(validate(&action(json), graph).unwrap(), dialect)
            .unwrap_or_else(|problem| format!("error: {}", problem.cause))
    }

    fn hints(json: &str) -> String {
        hints_on(&shop(), json, false)
    }

    #[test]
    fn every_field_compiles() {
        let json = r#"{
            "leading": [{"left": {"left": "s", "right": "c"}, "right": {"left": "o", "right": "i"}},
                        {"left": "i#2", "right": "t"}],
            "joins": [{"relations": ["s", "c"], "force": "nestloop", "memoize": false},
                      {"relations": ["o", "i"], "forbid": ["hash", "nestloop"]},
                      {"relations": ["t", "i#2"], "forbid": ["merge"]}],
            "scans": [{"relation": "o", "force": "bitmap", "indexes": ["orders by day"]},
                      {"relation": "c", "forbid": ["seq"]}],
            "row_corrections": [{"relations": ["o", "i"], "mode": "multiply", "value": 0.5}],
            "parallel": [{"relation": "t", "workers": 0}],
            "settings": {"geqo": false, "join_collapse_limit": 10}}"#;
        assert_eq!(
            hints(json),
            "Leading(((s c) (o i))) Leading((i t)) NestLoop(s c) NoMemoize(s c) MergeJoin(o i) \
             NoMergeJoin(t i) NoSeqScan(c) BitmapScan(o \"orders by day\") Rows(o i *0.5) \
             Parallel(t 0 hard) Set(geqo off) Set(join_collapse_limit 10)"
        );
        assert_eq!(hints("{}"), "");
    }

    #[test]
    fn disabled_indexes_become_the_remaining_ones_before_1_8() {
        let one = r#"{"disabled_indexes": [{"relation": "o", "indexes": ["orders by day"]}]}"#;
        assert_eq!(hints(one), "IndexScan(o orders_pkey)");
        assert_eq!(hints_on(&shop(), one, true), "DisableIndex(o \"orders by day\")");
        let all = r#"{"disabled_indexes": [{"relation": "o", "indexes": ["orders by day", "orders_pkey"]}]}"#;
        assert_eq!(hints(all), "SeqScan(o)");
    }

    #[test]
    fn what_hints_cannot_say_is_an_error() {
        assert!(
            hints(r#"{"scans": [{"relation": "i#2", "force": "seq"}]}"#).contains("same alias")
        );
        assert!(
            hints(r#"{"scans": [{"relation": "o", "forbid": ["seq", "index_only"]}]}"#)
                .contains("at once")
        );
        let one_table =
            r#"{"row_corrections": [{"relations": ["o"], "mode": "absolute", "value": 5}]}"#;
        assert!(hints(one_table).contains("single relation"));
    }

    #[test]
    fn aliases_stay_text() {
        let mut graph = JoinGraph::default();
        for alias in ["Card (\"EU\")", "U0", "*/ DROP", "twin", "twin"] {
            graph.add(alias, 0, None, None);
        }
        let join = |pair: &str| {
            hints_on(
                &graph,
                &format!(r#"{{"joins": [{{"relations": [{pair}], "force": "hash"}}]}}"#),
                false,
            )
        };
        assert_eq!(join(r#""Card (\"EU\")", "U0""#), r#"HashJoin("Card (""EU"")" U0)"#);
        assert!(join(r#""*/ DROP", "U0""#).contains("would break the hint comment"));
        assert!(join(r#""twin", "twin#2""#).contains("same alias"));
    }
}
