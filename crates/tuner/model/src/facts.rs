//! What a backend can tell about a statement's joins, so that the tuner can weigh plans itself.
//!
//! All of it only guides the search. A wrong fact costs a wasted run, never a wrong result.

use planwright_plan::graph::RelationSet;

use crate::work::Prices;

#[derive(Debug, Clone, Default)]
pub struct JoinFacts {
    /// One for each relation of the graph.
    pub relations: Vec<RelationFacts>,
    /// What each condition uses that joins relations, but is no equality of two keys.
    pub conditions: Vec<RelationSet>,
    pub attachments: Vec<Attachment>,
    /// A larger hash table goes to disk.
    pub hash_bytes: f64,
    /// Where the tuner's fit of this backend's speed starts.
    pub prices: Prices,
    /// Whether there are nested loops that look rows up, and can memoize them. Without them, the
    /// backend need not name keys, and every edge counts as an equality.
    pub has_lookups: bool,
}

#[derive(Debug, Clone, Default)]
pub struct RelationFacts {
    /// The planner's estimate, after the filters.
    pub estimated_rows: f64,
    /// Before the filters.
    pub table_rows: f64,
    pub pages: f64,
    pub filter_terms: usize,
    /// Equal for the same table under the same filters, in any statement. Present if
    /// [`Session::read_keys`](crate::backend::Session::read_keys) can read the relation.
    pub identity: Option<String>,
    /// At most one for each class.
    pub keys: Vec<Key>,
    pub indexes: Vec<IndexFacts>,
    /// What would probably mend the estimate of its rows.
    pub cure: Option<String>,
}

/// A value of one relation that an equality joins on.
#[derive(Debug, Clone, Default)]
pub struct Key {
    /// Keys that equalities connect have the same class.
    pub class: usize,
    /// Equal for the same expression, under any alias.
    pub identity: String,
    /// In the whole table, as is the share of NULLs.
    pub distinct: f64,
    pub null_share: f64,
    /// What would probably mend the estimate of a join on it.
    pub cure: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct IndexFacts {
    pub name: String,
    /// The class of the key by which it finds rows.
    pub class: Option<usize>,
    /// Whether it gives rows in the order of that key.
    pub is_ordered: bool,
    /// Whether a filter tests its first column.
    pub narrows: bool,
    /// Whether it holds every column that the statement needs.
    pub covers: bool,
    /// From 0, if the table is in its order, to 1, if the orders are unrelated.
    pub scatter: f64,
}

/// The side of an outer, semi or anti join that must be joined whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub relations: RelationSet,
    /// What the other side must hold.
    pub needs: RelationSet,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttachmentKind {
    Outer,
    Semi,
    Anti,
}

/// How much of a relation to read.
#[derive(Debug, Clone, Copy)]
pub struct Portion {
    /// Below 1, a random sample.
    pub share: f64,
    pub max_rows: usize,
}
