//! Finds what each parameter is compared with, in a verbose generic plan.
//!
//! The planner has by then flattened views and subqueries, and carried equalities across joins.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, tokens};
use planwright_model::text::parameter_index;
use serde_json::Value;

use crate::analysis::explain::children;
use crate::analysis::explain::expression::{CONDITIONS, Expression};

/// A parameter inside one of these is still a value of the column.
const TRANSPARENT: [&str; 9] =
    ["all", "any", "array", "btrim", "coalesce", "lower", "nullif", "unnest", "upper"];
/// NULL means something beside these. Anywhere else it matches no row, whatever the plan.
const NULL_TESTS: [&str; 3] = ["IS", "COALESCE", "NULLIF"];

/// What a row's value must be, beside the parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    Above,
    Below,
    Like,
    /// A regular expression, or a prefix.
    Matches,
    /// Such as containment, overlap and text search.
    Other,
}

/// An expression over the columns of one table.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Operand {
    /// Its schema and name.
    pub table: [String; 2],
    /// With `r.` for the table.
    pub expression: String,
    /// If it is one column, perhaps under a cast.
    pub column: Option<String>,
}

#[derive(Debug)]
pub struct Comparison {
    /// Several for a list. 0 is `$1`.
    pub parameters: Vec<usize>,
    pub test: Test,
    pub operand: Option<Operand>,
    /// False if something is computed from the parameter first, as in `now() - $1`.
    pub is_direct: bool,
}

impl Comparison {
    pub fn is_plain_equality(&self) -> bool {
        self.test == Test::Equal && self.is_direct
    }
}

#[derive(Default)]
pub struct Uses {
    pub comparisons: Vec<Comparison>,
    pub null_tested: BTreeSet<usize>,
    /// Those that are part of the result, and choose no rows.
    pub only_returned: BTreeSet<usize>,
    /// Equated columns, each pair in both orders.
    pub joins: Vec<[Operand; 2]>,
}

impl Uses {
    pub fn of(root: &Value) -> Uses {
        let (mut nodes, mut pending) = (Vec::new(), vec![root]);
        while let Some(node) = pending.pop() {
            nodes.push(node);
            pending.extend(children(node).iter().rev());
        }
        let mut uses =
            Uses { only_returned: parameters_in(&root["Output"]).collect(), ..Uses::default() };
        let tables = Tables::of(&nodes);
        for node in nodes {
            let fields = node.as_object().into_iter().flatten().filter(|it| it.0 != "Output");
            for parameter in fields.flat_map(|(_, value)| parameters_in(value)) {
                uses.only_returned.remove(&parameter);
            }
            // HAVING tests groups, whose values no table holds.
            let tables = Some(&tables).filter(|_| node["Node Type"] != "Aggregate");
            for field in CONDITIONS.iter().chain(&["One-Time Filter"]) {
                let text = node[field].as_str().unwrap_or_default();
                Reader { text, tables, uses: &mut uses }.group(&tokens(text).collect_vec());
                uses.joins.extend(tables.iter().flat_map(|tables| tables.joins(text)));
            }
        }
        uses
    }
}

/// In a field that holds an expression, or a list of them.
fn parameters_in(field: &Value) -> impl Iterator<Item = usize> {
    let texts = field.as_array().into_iter().flatten().chain([field]).filter_map(Value::as_str);
    texts.flat_map(tokens).filter_map(|token| parameter_index(&token))
}

#[derive(Default)]
struct Tables {
    by_alias: HashMap<String, [String; 2]>,
    by_column: HashMap<String, [String; 2]>,
    /// The first output of each subquery, by a name such as `InitPlan 1`.
    subqueries: HashMap<String, String>,
}

impl Tables {
    fn of(nodes: &[&Value]) -> Tables {
        let mut tables = Tables::default();
        for node in nodes {
            let subquery = node["Subplan Name"].as_str().zip(node["Output"][0].as_str());
            tables.subqueries.extend(subquery.map(|(name, output)| (name.into(), output.into())));
            let [Some(alias), Some(schema), Some(name)] =
                ["Alias", "Schema", "Relation Name"].map(|field| node[field].as_str())
            else {
                continue;
            };
            let table = [schema.to_owned(), name.to_owned()];
            let outputs = node["Output"].as_array().into_iter().flatten().filter_map(Value::as_str);
            for column in outputs.filter_map(|output| Expression(output).column()?.name()) {
                tables.by_column.entry(column).or_insert_with(|| table.clone());
            }
            tables.by_alias.insert(alias.to_owned(), table);
        }
        tables
    }

    /// The columns that a condition equates, each pair in both orders.
    fn joins(&self, condition: &str) -> Vec<[Operand; 2]> {
        let column = |side: Expression| {
            let subquery = side.0.strip_prefix('(').and_then(|it| it.strip_suffix(").col1"));
            let output =
                subquery.and_then(|it| self.subqueries.get(it.trim_start_matches("hashed ")));
            self.operand(output.map_or(side, |it| Expression(it))).filter(|it| it.column.is_some())
        };
        let pairs = Expression(condition).terms().into_iter().filter_map(|term| {
            let listed = term.0.strip_prefix("(ANY ").and_then(|it| it.strip_suffix(')'));
            let [one, other] = listed.map_or(term, Expression).equated()?;
            column(one).zip(column(other))
        });
        pairs.flat_map(|(one, other)| [[one.clone(), other.clone()], [other, one]]).collect()
    }

    /// A column of a CTE or subquery is taken for the table's column of the same name.
    fn operand(&self, side: Expression) -> Option<Operand> {
        let references = side.references();
        let alias = references.iter().map(|it| it.alias.name()).all_equal_value().ok()??;
        let column = side.column().and_then(|column| column.name());
        let table = self.by_alias.get(&alias).or_else(|| self.by_column.get(column.as_ref()?))?;
        let (table, expression) = (table.clone(), side.with_prefix("r."));
        side.stands_alone().then_some(Operand { table, expression, column })
    }
}

struct Reader<'a> {
    text: &'a str,
    tables: Option<&'a Tables>,
    uses: &'a mut Uses,
}

impl Reader<'_> {
    /// `inside` is what one pair of brackets holds. EXPLAIN gives each operation a pair of its own.
    fn group(&mut self, inside: &[Token]) {
        if !inside.iter().any(|token| token.kind == Kind::Parameter) {
            return;
        }
        let parts = parts(inside);
        let word = |at: usize| parts.get(at).map_or("", |part| inside[part.start].text);
        for (at, part) in parts.iter().enumerate() {
            if NULL_TESTS.contains(&word(at)) {
                self.uses.null_tested.extend(inside.iter().filter_map(parameter_index));
            }
            if let [_, nested @ .., _] = &inside[part.clone()] {
                self.group(nested);
            }
        }
        let comparison = (0..parts.len()).find_map(|at| match (word(at), word(at + 1)) {
            ("IS", "DISTINCT") => Some((Test::Equal, at, at + 3)),
            (operator, _) => Some((test(operator)?, at, at + 1)),
        });
        let Some((test, operator, right)) = comparison.filter(|it| it.2 < parts.len()) else {
            return;
        };
        let (left, right) = (&inside[..parts[operator].start], &inside[parts[right].start..]);
        let flipped = match test {
            Test::Above => Test::Below,
            Test::Below => Test::Above,
            symmetric => symmetric,
        };
        for (left, right) in row_items(left).into_iter().zip(row_items(right)) {
            self.compare(left, test, right);
            self.compare(right, flipped, left);
        }
    }

    fn compare(&mut self, tested: &[Token], test: Test, given: &[Token]) {
        let parameters = given.iter().filter_map(parameter_index).unique().collect_vec();
        let tested = match tested {
            [any, array @ ..] if matches!(any.text, "ANY" | "ALL") => array,
            _ => tested,
        };
        let (Some(first), Some(last), false) =
            (tested.first(), tested.last(), parameters.is_empty())
        else {
            return;
        };
        let side = Expression(&self.text[first.start..last.end()]);
        let operand = self.tables.and_then(|tables| tables.operand(side));
        let is_direct = is_direct(given);
        self.uses.comparisons.push(Comparison { parameters, test, operand, is_direct });
    }
}

fn test(operator: &str) -> Option<Test> {
    Some(match operator {
        "=" | "<>" => Test::Equal,
        ">" | ">=" => Test::Above,
        "<" | "<=" => Test::Below,
        "~~" | "~~*" | "!~~" | "!~~*" => Test::Like,
        "~" | "~*" | "!~" | "!~*" | "^@" => Test::Matches,
        "@>" | "<@" | "&&" | "@@" | "<<" | "<<=" | ">>" | ">>=" => Test::Other,
        _ => return None,
    })
}

fn is_direct(side: &[Token]) -> bool {
    let computes = side.iter().any(|it| it.kind == Kind::Symbol && !"()[],:.".contains(it.text));
    let calls = side.iter().tuple_windows().any(|(name, open)| {
        open.text == "(" && name.name().is_some_and(|name| !TRANSPARENT.contains(&name.as_str()))
    });
    !computes && !calls
}

/// Each token by itself, but for those in brackets, which make one part with them.
fn parts(all: &[Token]) -> Vec<std::ops::Range<usize>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, token) in all.iter().enumerate() {
        match token.text {
            "(" | "[" => depth += 1,
            ")" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 {
            parts.push(start..at + 1);
            start = at + 1;
        }
    }
    parts
}

/// The items of `ROW(a, b)`, or else the whole.
fn row_items<'a, 't>(side: &'a [Token<'t>]) -> Vec<&'a [Token<'t>]> {
    let [Token { text: "ROW", .. }, _, items @ .., _] = side else { return vec![side] };
    let parts = parts(items);
    let between_commas = parts.split(|part| items[part.start].text == ",");
    between_commas.filter_map(|it| Some(&items[it.first()?.start..it.last()?.end])).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn uses(filter: &str) -> Uses {
        let table = json!({"Alias": "o", "Schema": "s", "Relation Name": "t", "Output": ["o.a"]});
        Uses::of(&json!({"Output": ["$8", "$1"], "Filter": filter, "Plans": [table]}))
    }

    fn found(filter: &str) -> String {
        let words = |it: &Comparison| {
            let operand = it.operand.as_ref().map_or("?", |it| &it.expression);
            let how = if it.is_direct { "" } else { " computed" };
            format!("{operand} {:?} {:?}{how}", it.test, it.parameters)
        };
        uses(filter).comparisons.iter().map(words).join("; ")
    }

    #[test]
    fn each_parameter_is_found_with_what_it_is_compared_with() {
        for (filter, expected) in [
            ("((o.a = $1) OR ($2 <= o.b))", "r.a Equal [0]; r.b Above [1]"),
            ("(lower((o.a)::text) = lower($1))", "lower((r.a)::text) Equal [0]"),
            ("(o.a = ANY (ARRAY[$1, $2]))", "r.a Equal [0, 1]"),
            ("($1 = ANY (o.tags))", "(r.tags) Equal [0]"),
            ("(ROW(o.a, o.b) < ROW($1, $2))", "r.a Below [0]; r.b Below [1]"),
            ("(o.at > (now() - $1))", "r.at Above [0] computed"),
            ("(o.a ~~ ($1 || '%'::text))", "r.a Like [0] computed"),
            ("(NOT (o.a IS DISTINCT FROM $1))", "r.a Equal [0]"),
            ("((cte.a = $1) AND (cte.z = $2))", "r.a Equal [0]; ? Equal [1]"),
            ("(o.a = '$1 = ('::text)", ""),
        ] {
            assert_eq!(found(filter), expected, "{filter}");
        }
    }

    #[test]
    fn a_join_is_found_in_a_subquery_too() {
        let scan = |alias| json!({"Alias": alias, "Schema": "s", "Relation Name": alias});
        let subquery =
            |name| json!({"Subplan Name": name, "Output": ["a.id"], "Plans": [scan("a")]});
        let plans = [scan("p"), subquery("InitPlan 1"), subquery("SubPlan 2")];
        for filter in [
            "((p.n > a.id) AND (p.owner = a.id))",
            "(p.owner = (InitPlan 1).col1)",
            "(ANY (p.owner = (hashed SubPlan 2).col1))",
        ] {
            let joins = Uses::of(&json!({"Filter": filter, "Plans": plans})).joins;
            let mut found =
                joins.iter().map(|[own, other]| format!("{} {}", own.table[1], other.expression));
            assert_eq!(found.join("; "), "p r.id; a r.owner", "{filter}");
        }
    }

    #[test]
    fn null_counts_only_where_it_is_tested_and_a_filter_is_no_mere_output() {
        let uses = uses("((($1 IS NULL) OR (o.a = $1)) AND (o.b = $2))");
        assert_eq!((uses.null_tested, uses.only_returned), ([0].into(), [7].into()));
    }
}
