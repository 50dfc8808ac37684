//! The clauses and calls of one query whose result depends on which of two tied rows comes first.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_model::digest::RowOrder;

use super::closure::{Closure, Dependencies, Stage};
use super::demand::Demand;
use super::rules::{Rules, Term};
use super::{keeps_ties, tie_breaker, window};
use crate::analysis::query::EntryKind;
use crate::analysis::tree::Tree;

pub fn order<'a>(dependencies: &Dependencies<'a>, rules: &Rules<'a>) -> RowOrder {
    let query = rules.query;
    let closure = dependencies.close(rules, Stage::Result, &rules.keys(&query["sortClause"]));
    if !query["sortClause"].is_set() {
        RowOrder::Columns(Vec::new())
    } else if closure.fixes_outputs(&rules.terms(query.outputs())) {
        RowOrder::Total
    } else {
        RowOrder::Columns(
            query.outputs().positions(|it| closure.fixes(rules.compared(it))).collect(),
        )
    }
}

pub struct Check<'a, 'd> {
    pub dependencies: &'d Dependencies<'a>,
    pub rules: &'d Rules<'a>,
    pub demand: &'d Demand<'a>,
    /// The arrays whose order does not show.
    pub unordered: &'d BTreeSet<*const Tree>,
}

impl<'a> Check<'a, '_> {
    fn sort_keys(&self) -> Vec<Term<'a>> {
        self.rules.keys(&self.rules.query["sortClause"])
    }

    fn outputs(&self) -> Vec<Term<'a>> {
        self.rules.terms(self.demand.outputs())
    }

    pub fn reasons(&self) -> Vec<String> {
        let parts = self.demand.targets().chain([&self.rules.query["havingQual"]]);
        let calls = parts.flat_map(Tree::own_nodes).filter_map(|node| match node.tag() {
            "AGGREF" => self.aggregate(node),
            "WINDOWFUNC" => self.window_function(node),
            _ => None,
        });
        calls.chain(self.spellings()).chain(self.distinct_on()).chain(self.limit()).collect()
    }

    fn missing(
        &self,
        stage: Stage,
        keys: &[Term<'a>],
        enough: impl Fn(&Closure<'a, '_>) -> bool,
    ) -> Option<String> {
        if self.keeps_a_fixed_order() {
            return None;
        }
        tie_breaker::missing(self.dependencies, self.rules, stage, keys, enough)
    }

    pub fn missing_from_order_by(&self) -> Option<String> {
        let outputs = self.outputs();
        self.missing(Stage::Result, &self.sort_keys(), |closure| closure.fixes_outputs(&outputs))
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

    /// Of texts that are alike, grouping shows whichever comes first.
    fn spellings(&self) -> Option<String> {
        let (rules, query) = (self.rules, self.rules.query);
        let merges = |node: &Tree| node.is("SETOPERATIONSTMT") && !node["all"].is_set();
        let mut keys = query["targetList"].keys(&query["groupClause"]);
        if query["setOperations"].descendants().any(merges) {
            keys.extend(query.outputs());
        } else if !query["hasDistinctOn"].is_set() {
            keys.extend(query["targetList"].keys(&query["distinctClause"]));
        }
        if keys.iter().all(|&key| rules.compared(key) == rules.term(key)) {
            return None;
        }
        let alike = keys.iter().map(|&key| rules.compared(key)).collect_vec();
        let closure = self.dependencies.close(rules, Stage::From, &alike);
        let folds = |node: &Tree| self.dependencies.catalog.builtin(node) == "lower";
        let hides = |node: &Tree| node.is("AGGREF") || node.is("QUERY") || folds(node);
        let shown = self.demand.outputs().flat_map(|output| output.walk(|node| !hides(node)));
        let shown = rules.terms(shown);
        let mut keys = rules.terms(keys).into_iter();
        let key = keys.find(|key| shown.contains(key) && !closure.fixes(*key))?;
        let name = tie_breaker::name(rules, key).unwrap_or("a key".to_owned());
        Some(format!(
            "of the values of {name} that are equal but spelt differently, any one is shown; select lower({name}) instead"
        ))
    }

    fn distinct_on(&self) -> Option<String> {
        let query = self.rules.query;
        if !query["hasDistinctOn"].is_set() {
            return None;
        }
        let keys = [self.rules.keys(&query["distinctClause"]), self.sort_keys()].concat();
        let outputs = self.outputs();
        let missing = self.missing(Stage::Result, &keys, |closure| closure.fixes_all(&outputs))?;
        Some(format!(
            "DISTINCT ON keeps any one of the rows that tie; add {missing} to the ORDER BY"
        ))
    }

    /// The name of an aggregate whose result depends on the order of its rows.
    fn ordered_aggregate(&self, call: &'a Tree, argument: &'a Tree) -> Option<&str> {
        let function = self.dependencies.catalog.function(call)?;
        let picks_a_spelling = matches!(function.name.as_str(), "min" | "max")
            && self.rules.compared(argument) != self.rules.term(argument);
        (function.order_matters || picks_a_spelling).then_some(&function.name)
    }

    fn aggregate(&self, call: &'a Tree) -> Option<String> {
        let (rules, query, targets) = (self.rules, self.rules.query, &call["args"]);
        let name = self.ordered_aggregate(call, &targets.item(1)["expr"])?;
        let reason = |missing: &str| {
            format!(
                "{name}() takes rows in no fixed order; add {missing} to an ORDER BY inside the call"
            )
        };
        let arguments = targets.items().iter().filter(|it| !it["resjunk"].is_set());
        let arguments = arguments.map(|it| &it["expr"]).collect_vec();
        // DISTINCT sorts the input by every argument, and min and max do as much.
        let mut keys = targets.keys(&call["aggorder"]);
        if call["aggdistinct"].is_set() || matches!(name, "min" | "max") {
            keys.extend(&arguments);
        }
        if self.unordered.contains(&std::ptr::from_ref(call)) {
            return None;
        } else if call["agglevelsup"].number() != 0 {
            // Its rows are those of a query further out.
            return (!arguments.iter().all(|it| keys.contains(it)))
                .then(|| reason("its arguments"));
        }
        let arguments = rules.terms(arguments);
        let mut keys = keys.into_iter().map(|key| rules.compared(key)).collect_vec();
        if !query["groupingSets"].is_set() {
            keys.extend(rules.keys(&query["groupClause"]));
        }
        // jsonb sorts an object's keys, so order matters only among values of one key.
        if name.starts_with("jsonb_object_agg") {
            keys.extend(arguments.first());
        }
        let missing = self.missing(Stage::From, &keys, |closure| closure.fixes_all(&arguments))?;
        Some(reason(&missing))
    }

    /// Whether its rows come in one order under every plan: that of a built-in function such as
    /// `unnest` or of a sorted subquery, with no join, grouping or sort in between.
    fn keeps_a_fixed_order(&self) -> bool {
        let query = self.rules.query;
        let clauses = ["groupClause", "distinctClause", "sortClause", "setOperations"];
        let mut windows = query["windowClause"].items().iter();
        let reorders = query.has_any(&clauses)
            || windows.any(|window| window.has_any(&["partitionClause", "orderClause"]))
            || query["jointree"].own_nodes().any(|node| node.is("SUBLINK"));
        let is_builtin = |call: &Tree| !self.dependencies.catalog.builtin(call).is_empty();
        let mut calls = query["targetList"].own_nodes().filter(|node| node["funcretset"].is_set());
        let has_order = |entry: &Tree| match self.dependencies.nested(entry) {
            Some(rules) => order(self.dependencies, rules) == RowOrder::Total,
            None => {
                entry.entry_kind() == EntryKind::Function
                    && entry["functions"].items().iter().all(|it| is_builtin(&it["funcexpr"]))
            }
        };
        let items = &self.rules.items;
        !reorders
            && calls.all(is_builtin)
            && items.len() <= 1
            && items.iter().all(|it| has_order(it.entry))
    }

    fn window_function(&self, call: &'a Tree) -> Option<String> {
        const ROWS: i64 = 0x4;
        const WHOLE_PARTITION: i64 = 0x20 | 0x100;
        let (query, name) = (self.rules.query, self.dependencies.catalog.builtin(call));
        let aggregate = self.ordered_aggregate(call, call["args"].item(1));
        let window = window(query, call);
        let frame = window["frameOptions"].number();
        let frame_splits_ties = frame & ROWS != 0 && frame & WHOLE_PARTITION != WHOLE_PARTITION;
        // Either a row's place among its ties matters, or only the sequence of the arguments.
        let by_place = match name {
            "rank" | "dense_rank" | "percent_rank" | "cume_dist" => return None,
            "row_number" | "ntile" | "lag" | "lead" => true,
            _ if frame_splits_ties => true,
            "first_value" | "last_value" | "nth_value" => false,
            _ if aggregate.is_some() => false,
            // A user's own window function may do anything.
            "" if !call["winagg"].is_set() => true,
            _ => return None,
        };
        let mut needed = self.rules.terms(call["args"].items());
        if by_place {
            // Rows that look alike in every other column can swap places unseen.
            let others = self.demand.targets();
            needed.extend(self.rules.terms(others.filter(|&other| other != call)));
        }
        let keys =
            ["partitionClause", "orderClause"].map(|it| self.rules.keys(&window[it])).concat();
        let missing = self.missing(Stage::Grouped, &keys, |closure| {
            closure.fixes_input_row() || closure.fixes_all(&needed)
        })?;
        let name = self.dependencies.catalog.function(call).map_or("", |function| &function.name);
        Some(format!(
            "{name}() depends on the order of rows that tie in its window; add {missing} to the window's ORDER BY"
        ))
    }
}
