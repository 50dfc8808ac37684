//! What a statement's names mean, and what the database guarantees. Rewrite rules rest on this alone.

use serde::Deserialize;

use crate::backend::BackendError;

/// Names are written as in SQL, and resolved as the statement's own are. Nothing is planned or run.
pub trait Semantics {
    /// A table or a view.
    fn table(&mut self, name: &str) -> Result<Option<Table>, BackendError>;

    fn function(&mut self, name: &str) -> Result<Option<Function>, BackendError>;

    /// `None` if the server rejects the text.
    fn describe(&mut self, sql: &str) -> Result<Option<Description>, BackendError>;

    /// A hash of the server's own tree, without aliases or spelling. Two texts with the same hash
    /// are one statement.
    fn meaning(&mut self, sql: &str) -> Result<Option<String>, BackendError>;

    /// False if a user's operator may stand in for a comparison or for arithmetic on built-in types.
    fn has_standard_operators(&mut self) -> Result<bool, BackendError>;
}

/// What a client learns of a statement before it runs it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Description {
    pub columns: Vec<(String, Type)>,
    pub parameters: Vec<Type>,
}

/// A domain counts as its base type.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Type {
    pub kind: Kind,
    /// As a cast writes it, with its length or scale.
    pub sql: String,
    /// Whether it has a length, or a precision and a scale.
    pub has_modifier: bool,
    /// Only if it is not the database's own.
    pub collation: Option<String>,
}

/// The types whose comparisons and arithmetic are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Bool,
    Int2,
    Int4,
    Int8,
    Numeric,
    Float4,
    Float8,
    Text,
    Varchar,
    Bpchar,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    Interval,
    Uuid,
    Bytea,
    Enum,
    /// Also text under a collation that can call two spellings equal.
    #[serde(other)]
    Other,
}

impl Kind {
    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Int2 | Kind::Int4 | Kind::Int8)
    }

    /// Whether its literals stand in quotes, and so take their type from what is around them.
    pub fn is_quoted(self) -> bool {
        !self.is_integer()
            && !matches!(self, Kind::Bool | Kind::Numeric | Kind::Float4 | Kind::Float8)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Kind::Text | Kind::Varchar)
    }
}

impl Type {
    /// Whether `=` between the two tells apart all that `GROUP BY` tells apart in either. It does
    /// not between `bigint` and `float8`, which rounds, or `text` and `char`, which drops spaces.
    pub fn compares_exactly_with(&self, other: &Type) -> bool {
        let (one, two) = (self.kind, other.kind);
        let is_exact_number = |kind: Kind| kind.is_integer() || kind == Kind::Numeric;
        (one == two && one != Kind::Other)
            || (is_exact_number(one) && is_exact_number(two))
            || (one.is_text() && two.is_text())
    }

    /// Whether two equal values are always printed alike. 1.0 and 1.00 are not, nor 0 and -0.
    pub fn equal_is_identical(&self) -> bool {
        match self.kind {
            Kind::Numeric | Kind::Bpchar => self.has_modifier,
            Kind::Float4 | Kind::Float8 | Kind::Interval | Kind::Other => false,
            _ => true,
        }
    }
}

/// It lists only the constraints that hold, at every moment, for all rows that a query of it reads.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Table {
    /// With its schema, and quoted where SQL needs it.
    pub name: String,
    pub columns: Vec<Column>,
    /// Each is unique among the rows that have no NULL in it.
    pub keys: Vec<Vec<String>>,
    /// Those whose parent rows the role can see.
    pub foreign_keys: Vec<ForeignKey>,
    /// The columns of each B-tree that covers all rows, up to its first expression.
    pub indexes: Vec<Vec<String>>,
    /// The planner's estimate, or 0.
    pub rows: f64,
    /// A view's query.
    pub view: Option<String>,
    /// Those that filter what the role reads. A view has those of the tables that its query names.
    pub policies: Vec<Policy>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    pub not_null: bool,
    /// Whether the statistics say that the rows are stored in its order. It guarantees nothing.
    pub is_clustered: bool,
    /// Whether the table is partitioned by it first.
    pub is_partition_key: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    /// As [`Table::name`].
    pub parent: String,
    pub parent_columns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Policy {
    pub name: String,
    /// As [`Table::name`].
    pub table: String,
    pub using: String,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}

/// What holds for every function that a name may stand for.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Function {
    pub is_aggregate: bool,
    pub volatility: Volatility,
    pub returns_set: bool,
    /// Whether a call with arguments of built-in types is sure to get the server's own function.
    pub is_builtin: bool,
    /// Whether a NULL argument gives NULL.
    pub is_strict: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Volatility {
    Immutable,
    Stable,
    Volatile,
}
