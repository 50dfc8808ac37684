//! An index that may help: whether the table has it already, what to know of it, and its changes.

use itertools::Itertools;
use planwright_base::lexer::tokens;
use planwright_model::change::{Change, Definition, Index};

use super::access::Access;
use super::catalog::{Direction, ExistingIndex, ExistingKey};
use super::operand::{Operand, without_own_parentheses};
use crate::analysis::expression::Expression;

/// A third of a page, less the headers.
const MAX_ENTRY_BYTES: u32 = 2_600;
/// Names of operator classes that order values alike.
const SAME_CLASSES: [&str; 2] = ["text_pattern_ops", "varchar_pattern_ops"];

#[derive(Clone)]
pub struct Key {
    pub operand: Operand,
    /// Unless it is the default.
    pub class: Option<&'static str>,
    /// If the statement needs an order.
    pub direction: Option<Direction>,
}

#[derive(Clone)]
pub struct Shape {
    pub method: &'static str,
    /// The one that has its operator classes.
    pub extension: Option<&'static str>,
    pub keys: Vec<Key>,
    /// So many of the first keys are tested for equality, and would do in any order.
    pub equalities: usize,
    pub include: Vec<Operand>,
    pub predicate: Vec<Operand>,
}

/// What the plan wastes without the index.
#[derive(Clone, Copy, PartialEq)]
pub enum Waste {
    Filter,
    Join,
    HeapFetches,
    Sort,
    /// With the share of the rows that the index would leave unread.
    SortUnderLimit {
        unread: f64,
    },
}

pub struct Candidate {
    /// Several for the arms of an OR.
    pub shapes: Vec<Shape>,
    pub waste: Waste,
    /// Of reading the table with it.
    pub cost: f64,
    /// Whether the planner may well find no use for it.
    pub is_doubtful: bool,
}

impl Key {
    pub fn plain(operand: &Operand) -> Key {
        Key { operand: operand.clone(), class: None, direction: None }
    }

    fn is(&self, existing: &ExistingKey) -> bool {
        let has_class = match (self.class, existing.class.as_deref()) {
            (Some(one), Some(other)) => one == other || [one, other] == SAME_CLASSES,
            // The default class for jsonb has all of this one's operators.
            (Some(class), None) => class == "jsonb_path_ops",
            // A pattern class also finds equal values.
            (None, Some(class)) => self.direction.is_none() && SAME_CLASSES.contains(&class),
            (None, None) => true,
        };
        has_class && !existing.has_own_collation && words(&self.operand.sql) == words(&existing.sql)
    }
}

impl Shape {
    pub fn new(method: &'static str, keys: Vec<Key>) -> Shape {
        let (include, predicate) = Default::default();
        Shape { method, extension: None, keys, equalities: 0, include, predicate }
    }

    /// The keys and the included columns.
    pub fn held(&self) -> impl Iterator<Item = &Operand> {
        self.keys.iter().map(|key| &key.operand).chain(&self.include)
    }

    pub fn entry_bytes(&self) -> f64 {
        self.held().map(|operand| operand.width).sum()
    }

    pub fn exists(&self, access: &Access) -> bool {
        access.source.table.indexes.iter().any(|index| self.is_given_by(index, access))
    }

    fn is_given_by(&self, index: &ExistingIndex, access: &Access) -> bool {
        let finds_equals = self.method == "hash" && index.method == "btree";
        let Some(leading) = index.keys.get(..self.keys.len()) else { return false };
        let (equal, ordered) = self.keys.split_at(self.equalities);
        let pairs = || ordered.iter().zip(&leading[equal.len()..]);
        let has_keys = match self.method {
            "btree" | "hash" => {
                equal.iter().all(|key| leading[..equal.len()].iter().any(|it| key.is(it)))
                    && pairs().all(|(key, it)| key.is(it))
            }
            _ => self.keys.iter().all(|key| index.keys.iter().any(|it| key.is(it))),
        };
        let agreements = pairs().filter_map(|(key, it)| Some((key.direction?, it.direction)));
        let has_order = agreements.clone().all(|(wanted, given)| wanted == given)
            || agreements.clone().all(|(wanted, given)| wanted == given.reversed());
        let holds = |sql: &String| {
            index.keys.iter().any(|it| it.sql == *sql) || index.include.contains(sql)
        };

        let given = index.predicate.iter().flat_map(|it| Expression(it).terms());
        let given = given.map(|term| words(term.0)).collect_vec();
        let known = access.filters.iter().flat_map(|term| &term.predicate);
        let known = known.map(|it| words(&it.sql)).collect_vec();
        (index.method == self.method || finds_equals)
            && has_keys
            && has_order
            && self.include.iter().all(|it| holds(&it.sql))
            && given.iter().all(|term| known.contains(term))
            && self.predicate.iter().all(|it| given.contains(&words(&it.sql)))
    }

    /// `None` if it needs an extension that the server lacks.
    pub fn changes(&self, access: &Access) -> Option<Vec<Change>> {
        let (table, mut changes) = (access.source.table, Vec::new());
        let mut prefix = String::new();
        if let Some(name) = self.extension {
            let extension = access.catalog.extensions.iter().find(|it| it.name == name)?;
            let schema = extension.schema.clone().unwrap_or_else(|| table.name.schema.clone());
            prefix = if schema == "pg_catalog" { prefix } else { format!("{schema}.") };
            if !extension.is_installed {
                changes.push(Change {
                    name: name.into(),
                    definition: Definition::Extension { schema },
                });
            }
        }
        let key = |key: &Key| {
            let class = key.class.map(|class| format!(" {prefix}{class}")).unwrap_or_default();
            format!("{}{class}{}", key.operand.sql, key.direction.unwrap_or_default().sql())
        };
        let predicate = match &self.predicate[..] {
            [] => None,
            [only] => Some(without_own_parentheses(&only.sql).to_owned()),
            all => Some(all.iter().map(|it| &it.sql).sorted().join(" AND ")),
        };
        changes.push(Change::named(Definition::Index(Index {
            table: table.name.clone(),
            method: self.method.into(),
            keys: self.keys.iter().map(key).collect(),
            include: self.include.iter().map(|it| it.sql.clone()).collect(),
            predicate,
            is_partitioned: table.is_partitioned,
        })));
        // An expression has no statistics until then.
        if self.keys.iter().any(|key| !key.operand.is_column()) {
            changes.push(Change::named(Definition::Analyze { table: table.name.clone() }));
        }
        Some(changes)
    }

    pub fn caveats(&self, access: &Access) -> Vec<String> {
        let operands = self.held().chain(&self.predicate);
        let mut caveats = operands.flat_map(|it| it.caveats.clone()).collect_vec();
        let bounded: u32 = self.held().filter_map(|it| it.max_bytes).fold(0, u32::saturating_add);
        let may_be_long = |it: &&Operand| match self.method {
            "btree" if access.source.table.holds_in_btree(&it.sql) => false,
            "btree" => {
                it.max_bytes.is_none() || (bounded > MAX_ENTRY_BYTES && it.data_type.length < 0)
            }
            "gin" => matches!(&*it.data_type.name, "_text" | "_varchar" | "_bytea" | "_citext"),
            _ => false,
        };
        let long = self.held().filter(may_be_long).flat_map(|it| &it.columns).unique().join(", ");
        if !long.is_empty() {
            caveats.push(format!(
                "an entry of this index holds about 2,700 bytes, so a write of a longer value to {long} would fail"
            ));
        }
        caveats
    }
}

/// The catalog and a plan print one expression with different parentheses.
fn words(sql: &str) -> Vec<&str> {
    tokens(sql).map(|token| token.text).filter(|it| !matches!(*it, "(" | ")")).collect()
}

impl Candidate {
    /// Whether it lets the planner join or sort in a new way, and not only fetch less.
    pub fn opens_a_path(&self, access: &Access) -> bool {
        let is_new = |shape: &Shape| {
            let keys =
                shape.keys.iter().take(if self.waste == Waste::Join { 1 } else { usize::MAX });
            let keys = keys.cloned().collect_vec();
            !Shape {
                equalities: shape.equalities.min(keys.len()),
                ..Shape::new(shape.method, keys)
            }
            .exists(access)
        };
        matches!(self.waste, Waste::Join | Waste::SortUnderLimit { .. })
            && self.shapes.iter().any(is_new)
    }

    pub fn why(&self, access: &Access) -> String {
        let table = &access.source.table.name.name;
        let tested = self
            .shapes
            .iter()
            .flat_map(|it| it.keys.iter().map(|key| &key.operand).chain(&it.predicate));
        let columns = tested.flat_map(|it| &it.columns).unique().join(", ");
        match self.waste {
            Waste::Filter => {
                format!("the plan reads rows of {table} only to discard them by {columns}")
            }
            Waste::Join => format!("a join reads more of {table} than lookups by {columns} would"),
            Waste::HeapFetches => format!("the plan reads whole rows of {table} for a few columns"),
            Waste::Sort => format!(
                "the plan sorts or groups {table}, which an index on {columns} has in order"
            ),
            Waste::SortUnderLimit { .. } => {
                format!("the plan reads many rows of {table} to find the first few by {columns}")
            }
        }
    }
}
