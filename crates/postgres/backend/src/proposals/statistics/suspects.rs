//! Finds the estimates of a verbose plan where an error starts, and what each of them rests on.

use itertools::Itertools;
use serde_json::Value;

use crate::analysis::explain::{children, is_subplan, node_type};
use crate::analysis::expression::{CONDITIONS, Expression};

/// Planners cope with estimates that are off by a smaller factor. A guess.
const NOTABLE_ERROR: f64 = 4.0;
/// Fewer rows than this cost little under any plan.
const MIN_ROWS: f64 = 20.0;

pub struct Suspect<'a> {
    pub alias: String,
    /// The scan, if the estimate is its own. The planner takes that from a partition's statistics,
    /// and any other from the parent's.
    pub scan: Option<&'a Value>,
    pub basis: Basis<'a>,
    /// The true rows over the estimate. `None` if no run has shown them.
    pub error: Option<f64>,
}

pub enum Basis<'a> {
    Filters(Vec<Expression<'a>>),
    Key(Expression<'a>),
    Groups(Vec<Expression<'a>>),
}

pub fn find(root: &Value) -> Vec<Suspect<'_>> {
    let mut found = Vec::new();
    visit(root, false, &mut found);
    found.retain(|it| it.error.is_none_or(is_notable));
    found
}

/// Whether a run bore out every estimate.
pub fn is_sound(node: &Value) -> bool {
    let is_right =
        node["Actual Loops"] == 0 || error(node, false).is_some_and(|it| !is_notable(it));
    is_right && children(node).iter().all(is_sound)
}

pub fn is_notable(error: f64) -> bool {
    factor(error) >= NOTABLE_ERROR
}

/// How far off, in either direction.
pub fn factor(error: f64) -> f64 {
    error.max(1.0 / error)
}

pub fn ratio(found: f64, expected: f64, loops: f64) -> f64 {
    if found.max(expected) * loops < MIN_ROWS { 1.0 } else { found.max(1.0) / expected.max(1.0) }
}

/// A node that may have been stopped early shows only that an estimate was too low.
fn error(node: &Value, may_stop: bool) -> Option<f64> {
    let loops = node["Actual Loops"].as_f64().filter(|loops| *loops > 0.0)?;
    let error = ratio(node["Actual Rows"].as_f64()?, node["Plan Rows"].as_f64()?, loops);
    (!may_stop || error >= 1.0).then_some(error)
}

fn may_stop(parent: &Value, child: &Value, parent_may_stop: bool) -> bool {
    let is_inner = child["Parent Relationship"] == "Inner";
    match node_type(parent) {
        _ if is_subplan(child) => true,
        "Limit" | "Merge Join" => true,
        "Sort" | "Hash" => false,
        "Aggregate" if parent["Strategy"] != "Sorted" => false,
        "Nested Loop" if is_inner => {
            let needs_one = matches!(parent["Join Type"].as_str(), Some("Semi" | "Anti"));
            needs_one || parent["Inner Unique"] == true || parent_may_stop
        }
        "Hash Join" if !is_inner => {
            parent_may_stop || children(parent).iter().any(|it| it["Actual Rows"] == 0.0)
        }
        _ => parent_may_stop,
    }
}

fn visit<'a>(node: &'a Value, stops: bool, found: &mut Vec<Suspect<'a>>) {
    let mut inherited = 1.0;
    for child in children(node) {
        let stops = may_stop(node, child, stops);
        visit(child, stops, found);
        inherited *= error(child, stops).filter(|_| !is_subplan(child)).unwrap_or(1.0);
    }
    let conditions = CONDITIONS.iter().filter_map(|&field| node[field].as_str());
    let terms = conditions.flat_map(|it| Expression(it).terms()).collect_vec();
    let whole = error(node, stops);
    if let Some(alias) = node["Alias"].as_str().filter(|_| node["Relation Name"].is_string()) {
        return found.extend(of_scan(node, alias, terms, whole));
    }
    // An error of its own is what is left once its inputs' errors are allowed for.
    let error = whole.map(|whole| (whole / inherited).clamp(whole.min(1.0), whole.max(1.0)));
    if !is_doubted(node, error) {
        return;
    }
    let error = on_one_key(&terms, error);
    let mut suspect = |alias, basis| found.push(Suspect { alias, scan: None, basis, error });
    if node["Join Type"].is_string() {
        let keys = terms.iter().filter_map(|term| term.equated()).flatten();
        for (alias, key) in keys.filter_map(|key| Some((owner(key)?, key))) {
            suspect(alias, Basis::Key(key));
        }
    } else if terms.is_empty() && node["Partial Mode"] != "Partial" {
        let keys = node["Group Key"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let keys = keys.map(Expression).filter_map(|key| Some((owner(key)?, key)));
        for (alias, keys) in keys.into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            suspect(
                alias,
                if let [key] = keys[..] { Basis::Key(key) } else { Basis::Groups(keys) },
            );
        }
    }
}

/// The rows of a lookup rest on its key too, so they do not show what its filters alone pass.
fn of_scan<'a>(
    node: &'a Value,
    alias: &str,
    terms: Vec<Expression<'a>>,
    error: Option<f64>,
) -> Vec<Suspect<'a>> {
    let is_own = |it: &Expression| it.stands_alone() && owner(*it).is_some_and(|it| it == alias);
    let (filters, others): (Vec<_>, Vec<_>) = terms.into_iter().partition(is_own);
    let suspect =
        |basis, error| Suspect { alias: alias.to_owned(), scan: Some(node), basis, error };
    let keys = others.iter().filter_map(|term| term.equated()).flatten().filter(is_own);
    let keys = keys
        .filter(|_| is_doubted(node, error))
        .map(|key| suspect(Basis::Key(key), on_one_key(&others, error)));
    let alone = error.filter(|_| others.is_empty());
    let is_judged = alone.is_some() || !filters.is_empty();
    keys.chain(is_judged.then(|| suspect(Basis::Filters(filters), alone))).collect()
}

/// Without a run, every estimate is.
fn is_doubted(node: &Value, error: Option<f64>) -> bool {
    error.map_or(!node["Actual Loops"].is_number(), is_notable)
}

/// The planner takes several keys for independent whatever their statistics, so the error of such a
/// join is no evidence against any one of them.
fn on_one_key(terms: &[Expression], error: Option<f64>) -> Option<f64> {
    error.filter(|_| terms.iter().filter_map(|term| term.equated()).count() < 2)
}

/// The one alias that an expression uses.
fn owner(expression: Expression) -> Option<String> {
    expression.references().iter().map(|it| it.alias.name()).all_equal_value().ok()?
}
