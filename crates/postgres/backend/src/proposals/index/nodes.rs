//! A plan's nodes in one list, each with how often it runs and the work that it does.

use planwright_base::lexer::tokens;
use serde_json::Value;

use super::cost::{PAGE, PLANNER_COST_OF_ROW};
use crate::analysis::children;
use crate::analysis::expression::Expression;

/// The planner's own guess.
const RECURSIVE_STEPS: f64 = 10.0;

pub struct Node<'a> {
    pub json: &'a Value,
    parent: Option<usize>,
    /// True if the plan was run, and otherwise estimated. So are the rows.
    pub loops: f64,
    pub rows_per_loop: f64,
}

/// Parents come before their children.
pub struct Nodes<'a>(pub Vec<Node<'a>>);

impl<'a> Node<'a> {
    pub fn text(&self, field: &str) -> &'a str {
        self.json[field].as_str().unwrap_or_default()
    }

    /// Of a field that holds one expression, or a list of them.
    pub fn texts(&self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let value = &self.json[field];
        value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
    }

    pub fn fields(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.json.as_object().into_iter().flat_map(|fields| fields.keys())
    }

    pub fn terms(&self, fields: &[&str]) -> Vec<Expression<'a>> {
        let conditions = fields.iter().flat_map(|field| self.texts(field));
        conditions.flat_map(|condition| Expression(condition).terms()).collect()
    }

    pub fn kind(&self) -> &'a str {
        self.text("Node Type")
    }

    pub fn role(&self) -> &'a str {
        self.text("Parent Relationship")
    }

    /// The schema and name of the table that it scans.
    pub fn relation(&self) -> Option<[&'a str; 2]> {
        Some([self.json["Schema"].as_str()?, self.json["Relation Name"].as_str()?])
    }

    pub fn is_join(&self) -> bool {
        matches!(self.kind(), "Hash Join" | "Merge Join" | "Nested Loop")
    }

    pub fn is_subplan(&self) -> bool {
        matches!(self.role(), "InitPlan" | "SubPlan")
    }

    pub fn was_run(&self) -> bool {
        self.json["Actual Loops"].is_number()
    }

    pub fn rows(&self) -> f64 {
        self.rows_per_loop * self.loops
    }

    pub fn number(&self, field: &str) -> f64 {
        self.json[field].as_f64().unwrap_or(0.0)
    }

    /// The rows of a join's `Outer` or `Inner` input, each time that it runs.
    pub fn input_rows(&self, role: &str) -> f64 {
        let input = children(self.json).iter().find(|it| it["Parent Relationship"] == role);
        input.map_or(0.0, rows_per_loop)
    }

    /// Of one run of each.
    fn cost_of_repeated_subplans(&self) -> f64 {
        let subplans =
            children(self.json).iter().filter(|it| it["Parent Relationship"] == "SubPlan");
        let repeated =
            subplans.filter(|it| !self.hashes(it["Subplan Name"].as_str().unwrap_or_default()));
        repeated.filter_map(|it| it["Total Cost"].as_f64()).sum()
    }

    /// Whether its subplan of this name is run once, into a hash table.
    pub fn hashes(&self, subplan: &str) -> bool {
        let mention = format!("hashed {subplan})");
        self.fields().flat_map(|field| self.texts(field)).any(|text| text.contains(&mention))
    }
}

fn rows_per_loop(node: &Value) -> f64 {
    node["Actual Rows"].as_f64().or(node["Plan Rows"].as_f64()).unwrap_or(0.0)
}

impl<'a> Nodes<'a> {
    pub fn of(root: &'a Value) -> Nodes<'a> {
        let (mut nodes, mut pending) = (Nodes(Vec::new()), vec![(root, None)]);
        while let Some((json, parent)) = pending.pop() {
            pending.extend(children(json).iter().rev().map(|child| (child, Some(nodes.0.len()))));
            let mut node = Node { json, parent, loops: 1.0, rows_per_loop: rows_per_loop(json) };
            node.loops = json["Actual Loops"].as_f64().unwrap_or_else(|| nodes.likely_loops(&node));
            nodes.0.push(node);
        }
        nodes
    }

    fn likely_loops(&self, node: &Node) -> f64 {
        let Some(parent) = self.parent(node) else { return 1.0 };
        match (parent.kind(), node.role()) {
            (_, "InitPlan") => 1.0,
            (_, "SubPlan") if parent.hashes(node.text("Subplan Name")) => 1.0,
            // No node shows the rows that a scan tests, but its cost is mostly that of the subplans.
            (_, "SubPlan") if parent.relation().is_some() => {
                parent.loops * parent.number("Total Cost")
                    / parent.cost_of_repeated_subplans().max(1.0)
            }
            (_, "SubPlan") => parent.loops * parent.rows_per_loop.max(parent.input_rows("Outer")),
            ("Nested Loop", "Inner") => parent.loops * parent.input_rows("Outer"),
            ("Recursive Union", "Inner") => parent.loops * RECURSIVE_STEPS,
            ("Materialize", _) => self.parent(parent).map_or(1.0, |join| join.loops),
            _ => parent.loops,
        }
    }

    pub fn parent(&self, node: &Node) -> Option<&Node<'a>> {
        self.0.get(node.parent?)
    }

    /// Each node that the rows of `node` pass through, with the child that hands them over.
    pub fn above<'s>(&'s self, node: &'s Node<'a>) -> Vec<(&'s Node<'a>, &'s Node<'a>)> {
        let step = |child: &'s Node<'a>| {
            self.parent(child).filter(|_| !child.is_subplan()).map(|parent| (parent, child))
        };
        std::iter::successors(step(node), |(parent, _)| step(parent)).collect()
    }

    pub fn scans(&self) -> impl Iterator<Item = &Node<'a>> {
        self.0.iter().filter(|node| node.relation().is_some())
    }

    /// In rows read. The rows that a `Materialize` hands out again count too.
    pub fn work(&self, scan: &Node) -> f64 {
        let repeated = self.parent(scan).filter(|it| it.kind() == "Materialize");
        let own = if scan.was_run() {
            let removed = ["Rows Removed by Filter", "Rows Removed by Index Recheck"];
            let removed: f64 = removed.iter().map(|field| scan.number(field)).sum();
            let pages = scan.number("Shared Hit Blocks") + scan.number("Shared Read Blocks");
            let in_subplans =
                children(scan.json).iter().filter(|it| it["Subplan Name"].is_string());
            let fields =
                in_subplans.flat_map(|it| [&it["Shared Hit Blocks"], &it["Shared Read Blocks"]]);
            let pages = (pages - fields.filter_map(Value::as_f64).sum::<f64>()).max(0.0);
            scan.rows() + removed * scan.loops + PAGE * pages
        } else if scan.cost_of_repeated_subplans() > 0.0 {
            scan.rows() * PAGE
        } else {
            scan.number("Total Cost") * scan.loops / PLANNER_COST_OF_ROW
        };
        own + repeated.map_or(0.0, Node::rows)
    }
}

/// A computed value is printed in one more pair of parentheses at each node that passes it on.
pub fn without_extra_parentheses(mut text: &str) -> &str {
    while let Some(inner) = inside_parentheses(text) {
        // An operation needs its own pair.
        let mut depth = 0;
        let is_operation = tokens(inner).any(|token| {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            depth == 0 && (is_operator(token.text) || OPERATOR_WORDS.contains(&token.text))
        });
        if is_operation {
            break;
        }
        text = inner;
    }
    text
}

const OPERATOR_WORDS: [&str; 7] = ["AND", "AT", "COLLATE", "IS", "NOT", "OPERATOR", "OR"];

pub fn is_operator(token: &str) -> bool {
    token.bytes().all(|byte| b"+-*/<>=~!@#%^&|`?".contains(&byte))
}

/// If one pair of parentheses holds all of it.
pub fn inside_parentheses(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;
    let mut depth = 0;
    let stays_open = tokens(inner).all(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth >= 0
    });
    stays_open.then_some(inner)
}
