//! How far a statement fixes its result, whichever plan runs it.

mod closure;
mod rules;
mod tie_breaker;

use itertools::Itertools;
use planwright_plan::digest::RowOrder;

use self::closure::{Closure, Dependencies};
use self::rules::{Rules, Term};
use self::tie_breaker::Stage;
use super::catalog::Catalog;
use super::query::SublinkKind;
use super::tree::Tree;

/// The order that the statement promises, and each reason why two correct plans may differ.
pub fn read(statement: &Tree, catalog: &Catalog) -> (RowOrder, Vec<String>) {
    let dependencies = Dependencies::of(statement, catalog);
    let check =
        |query| Some(Check { dependencies: &dependencies, rules: dependencies.rules(query)? });
    let mut reasons = Vec::new();
    let unread = |node: &Tree| node["cterefcount"].text() == "0";
    for node in statement.walk(|node| !unread(node)).filter(|node| !unread(node)) {
        // EXISTS asks only whether there is a row, not which.
        let (query, place) = match node.tag() {
            "QUERY" if std::ptr::eq(node, statement) => (node, String::new()),
            // PostgreSQL 14 uses the short name.
            "RANGETBLENTRY" | "RTE" => (&node["subquery"], format!("in {}, ", node.alias())),
            "COMMONTABLEEXPR" => (&node["ctequery"], format!("in {}, ", node["ctename"].text())),
            "SUBLINK" if node.sublink_kind() != SublinkKind::Exists => {
                (&node["subselect"], "in a subquery, ".to_owned())
            }
            _ => continue,
        };
        let Some(check) = check(query) else { continue };
        let array = (node.sublink_kind() == SublinkKind::Array).then(|| check.array()).flatten();
        reasons.extend(check.reasons().into_iter().map(|reason| format!("{place}{reason}")));
        reasons.extend(array);
    }
    let order = check(statement).map_or(RowOrder::Columns(Vec::new()), |check| check.order());
    (order, reasons.into_iter().unique().collect())
}

fn keeps_ties(query: &Tree) -> bool {
    const WITH_TIES: i64 = 1;
    query["limitOption"].number() == WITH_TIES
}

fn window<'a>(query: &'a Tree, call: &Tree) -> &'a Tree {
    let found = query["windowClause"].items().iter().find(|it| it["winref"] == call["winref"]);
    found.unwrap_or(&Tree::Null)
}

fn depends_on_input_order(aggregate: &str) -> bool {
    matches!(aggregate, "string_agg" | "array_agg" | "xmlagg" | "any_value")
        || (aggregate.starts_with("json") && aggregate.contains("_agg"))
}

struct Check<'a, 'd> {
    dependencies: &'d Dependencies<'a>,
    rules: &'d Rules<'a>,
}

impl<'a> Check<'a, '_> {
    fn sort_keys(&self) -> Vec<Term<'a>> {
        self.rules.keys(&self.rules.query["sortClause"])
    }

    fn order(&self) -> RowOrder {
        let query = self.rules.query;
        let closure = self.dependencies.close(self.rules, &self.sort_keys());
        if !query["sortClause"].is_set() {
            RowOrder::Columns(Vec::new())
        } else if closure.fixes_outputs() {
            RowOrder::Total
        } else {
            let fixed = query.outputs().positions(|it| closure.fixes(self.rules.term(it)));
            RowOrder::Columns(fixed.collect())
        }
    }

    fn reasons(&self) -> Vec<String> {
        let query = self.rules.query;
        let nodes = query["targetList"].own_nodes().chain(query["havingQual"].own_nodes());
        let calls = nodes.filter_map(|node| match node.tag() {
            "AGGREF" => self.aggregate(node),
            "WINDOWFUNC" => self.window_function(node),
            _ => None,
        });
        calls.chain(self.distinct_on()).chain(self.limit()).collect()
    }

    fn missing(
        &self,
        stage: Stage,
        keys: &[Term<'a>],
        enough: impl Fn(&Closure<'a, '_>) -> bool,
    ) -> Option<String> {
        tie_breaker::missing(self.dependencies, self.rules, stage, keys, enough)
    }

    fn missing_from_order_by(&self) -> Option<String> {
        self.missing(Stage::Result, &self.sort_keys(), |closure| closure.fixes_outputs())
    }

    fn limit(&self) -> Option<String> {
        let query = self.rules.query;
        let cuts = |count: &Tree| !count.is_unbounded() && count.small_count() != Some(0);
        let clause = if cuts(&query["limitCount"]) && !keeps_ties(query) {
            "LIMIT"
        } else {
            cuts(&query["limitOffset"]).then_some("OFFSET")?
        };
        let missing = self.missing_from_order_by()?;
        Some(if query["sortClause"].is_set() {
            format!("{clause} cuts rows that tie on the ORDER BY; add {missing} to it")
        } else {
            format!(
                "{clause} without ORDER BY cuts whichever rows the plan likes; order by {missing}"
            )
        })
    }

    fn array(&self) -> Option<String> {
        let missing = self.missing_from_order_by()?;
        Some(format!("ARRAY(subquery) lists rows in no fixed order; add {missing} to its ORDER BY"))
    }

    fn distinct_on(&self) -> Option<String> {
        let query = self.rules.query;
        if !query["hasDistinctOn"].is_set() {
            return None;
        }
        let keys = [self.rules.keys(&query["distinctClause"]), self.sort_keys()].concat();
        let outputs = self.rules.terms(query.outputs());
        let missing = self.missing(Stage::Result, &keys, |closure| closure.fixes_all(&outputs))?;
        Some(format!(
            "DISTINCT ON keeps any one of the rows that tie; add {missing} to the ORDER BY"
        ))
    }

    fn aggregate(&self, call: &'a Tree) -> Option<String> {
        let (query, name) = (self.rules.query, self.dependencies.catalog.builtin(call));
        // DISTINCT sorts the input by every argument.
        if !depends_on_input_order(name) || call["aggdistinct"].is_set() {
            return None;
        }
        if !call["aggorder"].is_set() && self.reads_one_sorted_subquery() {
            return None;
        }
        let arguments = self.rules.terms(call["args"].items().iter().map(|it| &it["expr"]));
        let mut keys = self.rules.terms(call["args"].keys(&call["aggorder"]));
        if !query["groupingSets"].is_set() {
            keys.extend(self.rules.keys(&query["groupClause"]));
        }
        // jsonb sorts an object's keys, so order matters only among values of one key.
        if name.starts_with("jsonb_object_agg") {
            keys.extend(arguments.first());
        }
        let missing = self.missing(Stage::From, &keys, |closure| closure.fixes_all(&arguments))?;
        Some(format!(
            "{name}() takes rows in no fixed order; add {missing} to an ORDER BY inside the call"
        ))
    }

    /// With no join or grouping in between, an aggregate gets the rows in the subquery's order.
    fn reads_one_sorted_subquery(&self) -> bool {
        let [only] = &self.rules.items[..] else { return false };
        let Some(rules) = self.dependencies.nested(only.entry) else { return false };
        let query = self.rules.query;
        !query["groupClause"].is_set()
            && !query["jointree"].own_nodes().any(|node| node.is("SUBLINK"))
            && Check { rules, ..*self }.order() == RowOrder::Total
    }

    fn window_function(&self, call: &'a Tree) -> Option<String> {
        const ROWS: i64 = 0x4;
        const WHOLE_PARTITION: i64 = 0x20 | 0x100;
        let (query, name) = (self.rules.query, self.dependencies.catalog.builtin(call));
        let window = window(query, call);
        let frame = window["frameOptions"].number();
        let frame_splits_ties = frame & ROWS != 0 && frame & WHOLE_PARTITION != WHOLE_PARTITION;
        // Either a row's place among its ties matters, or only the sequence of the arguments.
        let by_place = match name {
            "rank" | "dense_rank" | "percent_rank" | "cume_dist" => return None,
            "row_number" | "ntile" | "lag" | "lead" => true,
            _ if frame_splits_ties => true,
            "first_value" | "last_value" | "nth_value" => false,
            _ if depends_on_input_order(name) => false,
            _ => return None,
        };
        let mut needed = self.rules.terms(call["args"].items());
        if by_place {
            // Rows that look alike in every other column can swap places unseen.
            let others = query["targetList"].items().iter().map(|target| &target["expr"]);
            needed.extend(self.rules.terms(others.filter(|&other| other != call)));
        }
        let keys =
            ["partitionClause", "orderClause"].map(|it| self.rules.keys(&window[it])).concat();
        let missing = self.missing(Stage::Grouped, &keys, |closure| {
            closure.fixes_input_row() || closure.fixes_all(&needed)
        })?;
        let subject = if name.is_empty() { "a ROWS frame".to_owned() } else { format!("{name}()") };
        Some(format!(
            "{subject} depends on the order of rows that tie in its window; add {missing} to the window's ORDER BY"
        ))
    }
}
