//! The functional dependencies that hold among the rows of one query's FROM and WHERE.
//!
//! A rule speaks of any two such rows: if they agree on all of `given`, they agree on `then`. Two
//! NULLs agree. What holds inside the nullable side of an outer join holds above the join only for
//! two rows that agree on whether that side was filled with NULLs. Counterexample: in
//! `a LEFT JOIN b ON b.x = 1`, `b.x` is not constant, but 1 or NULL.

use std::collections::BTreeSet;

use crate::analysis::catalog::Catalog;
use crate::analysis::query::{EntryKind, JoinKind};
use crate::analysis::tree::Tree;

/// What two rows can agree on. Numbers are positions in the range table.
#[derive(Clone, Copy, PartialEq)]
pub enum Term<'a> {
    Column(i64, i64),
    Expression(&'a Tree),
    /// Which row of this FROM item they come from.
    Row(i64),
    /// Whether this side of an outer join found a match.
    Matched(*const Tree),
}

pub struct Rule<'a> {
    pub given: Vec<Term<'a>>,
    pub then: Term<'a>,
}

/// A table, subquery or function in FROM.
pub struct Item<'a> {
    pub number: i64,
    pub entry: &'a Tree,
    /// The innermost nullable side that holds it.
    pub side: Option<Term<'a>>,
    /// Sets of columns that tell its rows apart.
    pub keys: Vec<Vec<i64>>,
}

pub struct Rules<'a> {
    pub query: &'a Tree,
    pub items: Vec<Item<'a>>,
    pub rules: Vec<Rule<'a>>,
    /// Columns that are NULL only where an outer join filled them in.
    not_null: BTreeSet<(i64, i64)>,
    catalog: &'a Catalog,
}

impl<'a> Rules<'a> {
    pub fn of(query: &'a Tree, catalog: &'a Catalog) -> Rules<'a> {
        let mut rules =
            Rules { query, items: vec![], rules: vec![], not_null: BTreeSet::new(), catalog };
        // Grouping sets put NULLs where no rule expects them.
        if !query["groupingSets"].is_set() {
            rules.join(&query["jointree"], None);
        }
        for at in 0..rules.items.len() {
            rules.add_keys(at);
        }
        rules
    }

    pub fn term(&self, expression: &'a Tree) -> Term<'a> {
        let expression = self.query.resolve(expression);
        if expression.is("VAR") && expression["varlevelsup"].number() == 0 {
            Term::Column(expression["varno"].number(), expression["varattno"].number())
        } else {
            Term::Expression(expression)
        }
    }

    pub fn terms(&self, expressions: impl IntoIterator<Item = &'a Tree>) -> Vec<Term<'a>> {
        expressions.into_iter().map(|expression| self.term(expression)).collect()
    }

    /// The terms of an ORDER BY, GROUP BY or like clause.
    pub fn keys(&self, clause: &Tree) -> Vec<Term<'a>> {
        self.terms(self.query["targetList"].keys(clause))
    }

    /// The columns that `tree`, or a subquery in it, takes from this query.
    pub fn inputs(&self, tree: &Tree) -> Vec<Term<'a>> {
        let inputs = tree.local_variables().map(|variable| match self.query.behind(variable) {
            Tree::Null => Term::Column(variable["varno"].number(), variable["varattno"].number()),
            behind => self.term(behind),
        });
        inputs.collect()
    }

    /// Adds a part of the FROM clause, and gives the numbers of its items.
    fn join(&mut self, node: &'a Tree, side: Option<Term<'a>>) -> BTreeSet<i64> {
        if node.is("RANGETBLREF") {
            let (number, entry) = (node["rtindex"].number(), self.query.entry(&node["rtindex"]));
            self.items.push(Item { number, entry, side, keys: Vec::new() });
            return [number].into();
        }
        let (left, right) = (&node["larg"], &node["rarg"]);
        let (kept, nullable) = match node.join_kind() {
            JoinKind::Left => (left, right),
            JoinKind::Right => (right, left),
            JoinKind::Full if node.is("JOINEXPR") => {
                let sides = [left, right].map(|it| self.join(it, Some(Term::Matched(it))));
                return &sides[0] | &sides[1];
            }
            _ => {
                let parts = node["fromlist"].items().iter().chain([left, right]);
                let all =
                    parts.filter(|it| it.is_set()).flat_map(|it| self.join(it, side)).collect();
                self.condition(&node["quals"], side, &all);
                return all;
            }
        };
        let matched = Term::Matched(nullable);
        let (kept, nullable) = (self.join(kept, side), self.join(nullable, Some(matched)));
        self.condition(&node["quals"], Some(matched), &nullable);
        // Rows that bring the same values to the condition find the same matches.
        let lateral = self.items.iter().filter(|item| nullable.contains(&item.number));
        let sources = lateral.map(|item| item.entry).chain([&node["quals"]]);
        let mut given: Vec<Term> = sources.flat_map(|source| self.inputs(source)).collect();
        given.retain(|term| !matches!(term, Term::Column(item, _) if nullable.contains(item)));
        given.extend(side);
        self.rules.push(Rule { given, then: matched });
        &kept | &nullable
    }

    /// The condition restricts only the rows of `filtered`, and only where `side` matched.
    fn condition(&mut self, condition: &'a Tree, side: Option<Term<'a>>, filtered: &BTreeSet<i64>) {
        const IS_NULL: &str = "0";
        for conjunct in condition.conjuncts() {
            let restricted = |rules: &Self, expression: &Tree| {
                let inputs = rules.inputs(expression);
                inputs.iter().all(|it| matches!(it, Term::Column(n, _) if filtered.contains(n)))
            };
            let mut not_null = Vec::new();
            if let Some([left, right]) = self.catalog.equated(conjunct) {
                for (from, to) in [(left, right), (right, left)] {
                    if restricted(self, to) {
                        let given = side.into_iter().chain([self.term(from)]).collect();
                        self.rules.push(Rule { given, then: self.term(to) });
                        not_null.push(to);
                    }
                }
            } else if conjunct.is("NULLTEST") && restricted(self, conjunct) {
                if conjunct["nulltesttype"].text() != IS_NULL {
                    not_null.push(&conjunct["arg"]);
                } else if !conjunct["argisrow"].is_set() {
                    let given = side.into_iter().collect();
                    self.rules.push(Rule { given, then: self.term(&conjunct["arg"]) });
                }
            }
            for term in self.terms(not_null) {
                if let Term::Column(item, column) = term {
                    self.not_null.insert((item, column));
                }
            }
        }
    }

    fn add_keys(&mut self, at: usize) {
        let Item { number, entry, side, .. } = self.items[at];
        let mut keys = Vec::new();
        if entry.entry_kind() == EntryKind::Table
            && let Some(table) = self.catalog.tables.get(&entry["relid"].oid())
        {
            self.not_null.extend(table.not_null.iter().map(|&column| (number, column)));
            if !(table.has_heirs && entry["inh"].is_set()) {
                keys.extend(table.indexes.iter().filter_map(|index| index.unique_key.clone()));
            }
            keys.retain(|key| key.iter().all(|&it| self.not_null.contains(&(number, it))));
        } else if let [function] = entry["functions"].items() {
            let columns = entry["eref"]["colnames"].items().len() as i64;
            keys.extend(entry["funcordinality"].is_set().then(|| vec![columns]));
            if self.catalog.builtin(&function["funcexpr"]) == "generate_series" {
                keys.push(vec![1]);
            } else if !function["funcexpr"]["funcretset"].is_set() {
                self.rules.push(Rule { given: self.context(at), then: Term::Row(number) });
            }
        }
        for key in &keys {
            let mut given = self.inputs(&entry["functions"]);
            given.extend(key.iter().map(|&column| Term::Column(number, column)));
            self.rules.push(Rule { given, then: Term::Row(number) });
        }
        self.items[at].keys = keys;
        if let Some(side) = side {
            let columns = self.not_null.iter().filter(|(item, _)| *item == number);
            let witnesses = columns.map(|&(item, column)| Term::Column(item, column));
            let witnesses = witnesses.chain([Term::Row(number)]);
            self.rules.extend(witnesses.map(|witness| Rule { given: vec![witness], then: side }));
        }
    }

    /// What two rows must agree on before they can be said to draw on one result of this item.
    pub fn context(&self, at: usize) -> Vec<Term<'a>> {
        let mut context = self.inputs(self.items[at].entry);
        context.extend(self.items[at].side);
        context
    }
}
