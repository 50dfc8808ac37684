//! The functional dependencies that hold among the rows of one query's FROM and WHERE.
//!
//! A rule speaks of any two such rows: if they agree on all of `given`, they agree on `then`. Two
//! NULLs agree. What holds inside the nullable side of an outer join holds above the join only for
//! two rows that agree on whether that side was filled with NULLs. Counterexample: in
//! `a LEFT JOIN b ON b.x = 1`, `b.x` is not constant, but 1 or NULL.

use std::collections::BTreeSet;

use super::unique;
use crate::analysis::catalog::{Catalog, Looseness};
use crate::analysis::query::{EntryKind, JoinKind};
use crate::analysis::tree::Tree;

/// What two rows can agree on. Numbers are positions in the range table.
#[derive(Clone, Copy, PartialEq)]
pub enum Term<'a> {
    Column(i64, i64),
    Expression(&'a Tree),
    /// A column's value as its own loose comparison sees it: in citext, `Ann` and `ANN` are alike.
    Alike(i64, i64),
    /// The same for any other value that is compared loosely.
    AlikeExpression(&'a Tree),
    /// Whether their grouping set has this key.
    InSet(&'a Tree),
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
    /// Sets of terms that tell its rows apart.
    pub keys: Vec<Vec<Term<'a>>>,
}

pub struct Rules<'a> {
    pub query: &'a Tree,
    pub items: Vec<Item<'a>>,
    pub rules: Vec<Rule<'a>>,
    /// Columns that are NULL only where an outer join filled them in.
    pub not_null: BTreeSet<(i64, i64)>,
    /// Conditions that every row of the items that they mention has passed.
    pub filters: Vec<&'a Tree>,
    /// Expressions that an equality has shown not to be NULL in such a row.
    pub equated_sides: Vec<&'a Tree>,
    pub catalog: &'a Catalog,
}

impl<'a> Rules<'a> {
    pub fn of(query: &'a Tree, catalog: &'a Catalog) -> Rules<'a> {
        let (items, rules, not_null, filters, equated_sides) = Default::default();
        let mut rules = Rules { query, items, rules, not_null, filters, equated_sides, catalog };
        rules.join(&query["jointree"], None);
        for at in 0..rules.items.len() {
            rules.add_keys(at);
        }
        rules
    }

    /// Without what changes only how its value is compared.
    pub fn bare(&self, expression: &'a Tree) -> &'a Tree {
        let expression = self.query.resolve(expression);
        let is_collated = expression["collOid"].is_set();
        if is_collated { self.bare(&expression["arg"]) } else { expression }
    }

    /// What two rows agree on if they tie when sorted or grouped by this.
    pub fn compared(&self, expression: &'a Tree) -> Term<'a> {
        self.compared_by(expression, self.looseness(expression))
    }

    fn looseness(&self, expression: &Tree) -> Looseness {
        let mut looseness = self.catalog.looseness(expression);
        // Neither names its type itself.
        if expression["collOid"].is_set() {
            looseness.by_type = self.looseness(&expression["arg"]).by_type;
        } else if expression.is("SUBLINK") {
            looseness =
                expression["subselect"].outputs().next().map_or(looseness, |it| self.looseness(it));
        }
        looseness
    }

    fn compared_by(&self, expression: &'a Tree, looseness: Looseness) -> Term<'a> {
        match self.term(expression) {
            term if looseness == Looseness::default() => term,
            Term::Column(item, column) if looseness == self.looseness(self.bare(expression)) => {
                Term::Alike(item, column)
            }
            _ => Term::AlikeExpression(expression),
        }
    }

    /// One side of an equality.
    fn equated(&self, side: &'a Tree, equality: &Tree) -> Term<'a> {
        let collation = self.catalog.loose_collation(&equality["inputcollid"]);
        self.compared_by(side, Looseness { collation, ..self.looseness(side) })
    }

    pub fn term(&self, expression: &'a Tree) -> Term<'a> {
        let expression = self.bare(expression);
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
        self.query["targetList"].keys(clause).into_iter().map(|it| self.compared(it)).collect()
    }

    /// What tells one group from another. Grouping sets put NULL for a key that a set lacks, so
    /// the value shows whether the set has the key only if the key is never NULL itself.
    pub fn group(&self) -> Vec<Term<'a>> {
        const IN_EVERY_SET: i64 = 1;
        let (query, sets) = (self.query, &self.query["groupingSets"]);
        let mut terms = self.keys(&query["groupClause"]);
        let plain = sets.items().iter().filter(|set| set["kind"].number() == IN_EVERY_SET);
        let plain: Vec<&Tree> = plain.flat_map(|set| set["content"].items()).collect();
        let keys = query["groupClause"].items().iter();
        for (clause, key) in keys.zip(query["targetList"].keys(&query["groupClause"])) {
            if sets.is_set()
                && !plain.contains(&&clause["tleSortGroupRef"])
                && self.may_be_null(key)
            {
                terms.push(Term::InSet(key));
            }
        }
        terms
    }

    fn may_be_null(&self, expression: &'a Tree) -> bool {
        let Term::Column(number, column) = self.term(expression) else { return true };
        !self.not_null.contains(&(number, column))
            || self.items.iter().any(|item| item.number == number && item.side.is_some())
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
            if restricted(self, conjunct) {
                self.filters.push(conjunct);
            }
            if let Some([left, right]) = self.catalog.equated(conjunct) {
                for (from, to) in [(left, right), (right, left)] {
                    if restricted(self, to) {
                        let given =
                            side.into_iter().chain([self.equated(from, conjunct)]).collect();
                        self.rules.push(Rule { given, then: self.equated(to, conjunct) });
                        self.equated_sides.push(to);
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
            // Neither a unique index nor NOT NULL need hold for the rows of inheritance children.
            if !(table.has_children && entry["inh"].is_set()) {
                self.not_null.extend(table.not_null.iter().map(|&column| (number, column)));
                let indexes = table.indexes.iter().filter_map(|index| index.unique.as_ref());
                let item = &self.items[at];
                keys = indexes.filter_map(|index| unique::key(self, item, index)).collect();
            }
        } else if let [function] = entry["functions"].items() {
            let columns = entry["eref"]["colnames"].items().len() as i64;
            keys.extend(
                entry["funcordinality"].is_set().then(|| vec![Term::Column(number, columns)]),
            );
            if self.catalog.builtin(&function["funcexpr"]) == "generate_series" {
                keys.push(vec![Term::Column(number, 1)]);
            } else if !function["funcexpr"]["funcretset"].is_set() {
                self.rules.push(Rule { given: self.context(at), then: Term::Row(number) });
            }
        }
        for key in &keys {
            let mut given = self.inputs(&entry["functions"]);
            given.extend(key);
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
