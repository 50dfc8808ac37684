//! Finds what each parameter is compared with, in a verbose generic plan.
//!
//! The planner has by then flattened views and subqueries, and carried equalities across joins.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, tokens};
use planwright_model::text::{parameter_index, spliced};
use serde_json::Value;

use crate::analysis::explain::children;
use crate::analysis::explain::expression::{CONDITIONS, Expression};
use crate::quote;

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
    /// Tells apart two scans of one table.
    pub alias: String,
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
    /// As with `<>` and `NOT LIKE`.
    pub is_negated: bool,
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
    /// Those of `joins` that keep the rows without a match.
    pub anti_joins: Vec<[Operand; 2]>,
    /// The conditions on one table that have no parameter.
    pub filters: Vec<Operand>,
    /// The comparisons that only compute a column, as in `CASE WHEN a = $1`.
    pub in_outputs: Vec<Comparison>,
    /// Of `a = $1 AND a = $2`, the planner tests only `a = $1` on rows. This has the other.
    pub implied: Vec<Comparison>,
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
        uses.implied = tables.implied(&nodes);
        for node in nodes {
            let fields = node.as_object().into_iter().flatten().filter(|it| it.0 != "Output");
            for parameter in fields.flat_map(|(_, value)| parameters_in(value)) {
                uses.only_returned.remove(&parameter);
            }
            let mut in_outputs = Uses::default();
            for text in node["Output"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                let mut reader = Reader { text, tables: Some(&tables), uses: &mut in_outputs };
                reader.group(&tokens(text).collect_vec());
            }
            uses.in_outputs.extend(in_outputs.comparisons);
            let filter = node["Filter"].as_str().filter(|_| node["Relation Name"].is_string());
            let terms = filter.into_iter().flat_map(|it| Expression(it).terms());
            uses.filters.extend(terms.filter_map(|term| tables.operand(term)));
            let is_anti = node["Join Type"].as_str().is_some_and(|it| it.ends_with("Anti"));
            // HAVING tests groups, whose values no table holds.
            let tables = Some(&tables).filter(|_| node["Node Type"] != "Aggregate");
            for field in CONDITIONS.iter().chain(&["One-Time Filter"]) {
                let text = node[field].as_str().unwrap_or_default();
                Reader { text, tables, uses: &mut uses }.group(&tokens(text).collect_vec());
                let joins = tables.map(|tables| tables.joins(text)).unwrap_or_default();
                uses.anti_joins.extend(joins.iter().filter(|_| is_anti).cloned());
                uses.joins.extend(joins);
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
    /// The aliases of the scans that give a column of this name.
    by_column: HashMap<String, Vec<String>>,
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
                tables.by_column.entry(column).or_default().push(alias.to_owned());
            }
            tables.by_alias.insert(alias.to_owned(), table);
        }
        tables
    }

    fn implied(&self, nodes: &[&Value]) -> Vec<Comparison> {
        let equated = |fields: &[&str]| {
            let texts =
                nodes.iter().flat_map(|node| fields.iter().filter_map(|it| node[it].as_str()));
            let pairs = texts.flat_map(|it| Expression(it).terms()).filter_map(Expression::equated);
            pairs.flat_map(|[one, other]| [[one, other], [other, one]]).collect_vec()
        };
        let on_rows = equated(&CONDITIONS);
        let implied = equated(&["One-Time Filter"]).into_iter().filter_map(|[own, partner]| {
            let parameter = tokens(own.0).find_map(|it| parameter_index(&it))?;
            let mut tested = on_rows.iter().filter(|[_, given]| given.0 == partner.0);
            let operand = Some(tested.find_map(|[tested, _]| self.operand(*tested))?);
            let (parameters, test) = (vec![parameter], Test::Equal);
            Some(Comparison { parameters, test, operand, is_direct: true, is_negated: false })
        });
        implied.collect()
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
        // Where a plan has one table, its outputs name no alias.
        if let (true, Ok(alias)) = (references.is_empty(), self.by_alias.keys().exactly_one()) {
            let name = tokens(side.0).find(|it| it.text != "(").filter(|it| it.name().is_some())?;
            let prefix = (name.start..name.start, format!("{}.", quote::name(alias)));
            let qualified = spliced(side.0, [prefix]);
            let is_column = Expression(&qualified).column().is_some()
                && !Expression(&qualified).references().is_empty()
                && !["true", "false", "NULL"].contains(&name.text)
                && !name.text.starts_with("CURRENT_");
            return is_column.then(|| self.operand(Expression(&qualified)))?;
        }
        let alias = references.iter().map(|it| it.alias.name()).all_equal_value().ok()??;
        let column = side.column().and_then(|column| column.name());
        let alias = if self.by_alias.contains_key(&alias) {
            alias
        } else {
            // The partitions of `o` are scanned as `o_1`, `o_2` and so on.
            let (scans, partition) = (self.by_column.get(column.as_ref()?)?, format!("{alias}_1"));
            scans.iter().find(|it| **it == partition).or(scans.first())?.clone()
        };
        let (table, expression) = (self.by_alias.get(&alias)?.clone(), side.with_prefix("r."));
        side.stands_alone().then_some(Operand { table, alias, expression, column })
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
        let is_negated = word(operator) == "<>" || word(operator).starts_with('!');
        for (left, right) in row_items(left).into_iter().zip(row_items(right)) {
            self.compare(left, (test, is_negated), right);
            self.compare(right, (flipped, is_negated), left);
        }
    }

    fn compare(&mut self, tested: &[Token], (test, is_negated): (Test, bool), given: &[Token]) {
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
        self.uses.comparisons.push(Comparison { parameters, test, operand, is_direct, is_negated });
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
mod tests;
