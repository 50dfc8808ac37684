//! A tree of relational operators.
//!
//! Exactly one operator defines each column id, and others pass it on. Rows keep their order
//! through `Filter`, `Project`, `Limit`, `Unnest`, `Union`, `Named`, `With` and `Read`, so a sort
//! in a subquery still holds above it.

use std::collections::BTreeSet;
use std::sync::Arc;

use planwright_aggregates::{Aggregate, Frame, SortKey, WindowCall, WindowFunction};
use planwright_plan::action::JoinMethod;
use planwright_types::table::{ScanColumn, TableInfo};
use planwright_types::{Column, ColumnId, ColumnIds, Expr, Type};

#[derive(Debug, Clone)]
pub struct Rel {
    pub op: Op,
    pub inputs: Vec<Rel>,
}

/// Names what a `With` or a `Recursive` holds. It is drawn from the statement's column ids.
pub type SharedId = ColumnId;

#[derive(Debug, Clone, PartialEq)]
pub enum Op {
    /// `filters` are applied in order, and may use any of `columns`.
    Scan {
        table: Arc<TableInfo>,
        alias: String,
        columns: Vec<ScanColumn>,
        filters: Vec<Expr>,
    },
    /// A SELECT without FROM reads one row of no columns.
    Values {
        columns: Vec<Column>,
        rows: Vec<Vec<Expr>>,
    },
    /// BIGINTs from `start`, `step` apart.
    Series {
        column: Column,
        start: i64,
        step: i64,
        count: u64,
    },
    /// The terms of an AND, applied in order.
    Filter(Vec<Expr>),
    /// To pass a column on, give it with its own `expr()`.
    Project(Vec<(Column, Expr)>),
    /// Of two inputs, on the terms of an AND. The left's columns come first.
    Join {
        kind: JoinKind,
        on: Vec<Expr>,
        strategy: Option<Strategy>,
    },
    /// Of two inputs, of which the second may use columns of the first. It is gone once optimized.
    Apply(Apply),
    /// Without groups, one row. Groups come first, and each has an id of its own.
    Aggregate {
        groups: Vec<(Column, Expr)>,
        aggregates: Vec<(Column, Aggregate)>,
    },
    /// Adds a column for each call.
    Window {
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        calls: Vec<(Column, WindowCall)>,
    },
    Sort(Vec<SortKey>),
    Limit {
        count: Option<u64>,
        offset: u64,
    },
    /// UNION ALL of any number of inputs, whose columns have these types, by position.
    Union(Vec<Column>),
    /// Adds the items of each list, side by side. Shorter lists are filled up with NULL.
    Unnest(Vec<(Column, Expr)>),
    /// The second input, in which `Read` gives the rows of the first, computed once.
    With {
        id: SharedId,
        name: String,
        materialized: Option<bool>,
    },
    /// The first input, then the second again and again, in which `Read` gives the rows of the
    /// round before. Both have these types, by position.
    Recursive {
        id: SharedId,
        columns: Vec<Column>,
        distinct: bool,
    },
    /// Each column comes with its position among those of the shared rows.
    Read {
        id: SharedId,
        columns: Vec<(Column, usize)>,
    },
    /// Its input, under the alias by which hints know a view, a subquery or a CTE.
    Named(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
    /// Every left row, and a column, never NULL, that says whether it has a match.
    Mark(Column),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Strategy {
    pub method: JoinMethod,
    /// The input that is held in memory.
    pub build: Side,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Apply {
    /// An inner or left join with a LATERAL subquery.
    Lateral { kind: JoinKind, on: Vec<Expr> },
    /// Adds the subquery's one column, under a new id: NULL for no row, an error for several.
    Scalar(Column),
    /// Adds whether the subquery has a row.
    Exists(Column),
    /// Adds TRUE if `test`, over both inputs, is true of some row of the subquery; else NULL if
    /// it is NULL of some row; else FALSE. This is IN, ANY and, negated twice, ALL.
    Any { result: Column, test: Expr },
}

/// Gives `Op` both `exprs` and `exprs_mut`.
macro_rules! expressions {
    ($name:ident, $iter:ident, $($mutability:tt)?) => {
        /// The operator's own expressions, not its inputs'.
        pub fn $name(&$($mutability)? self) -> Vec<&$($mutability)? Expr> {
            match self {
                Op::Scan { filters: exprs, .. }
                | Op::Filter(exprs)
                | Op::Join { on: exprs, .. }
                | Op::Apply(Apply::Lateral { on: exprs, .. }) => exprs.$iter().collect(),
                Op::Apply(Apply::Any { test, .. }) => vec![test],
                Op::Values { rows, .. } => rows.$iter().flatten().collect(),
                Op::Project(outputs) | Op::Unnest(outputs) => {
                    outputs.$iter().map(|(_, expr)| expr).collect()
                }
                Op::Aggregate { groups, aggregates } => (groups.$iter().map(|(_, expr)| expr))
                    .chain(aggregates.$iter().flat_map(|(_, call)| call.$name()))
                    .collect(),
                Op::Window { partition, order, calls } => (partition.$iter())
                    .chain(order.$iter().map(|key| &$($mutability)? key.expr))
                    .chain(calls.$iter().flat_map(|(_, call)| call.$name()))
                    .collect(),
                Op::Sort(keys) => keys.$iter().map(|key| &$($mutability)? key.expr).collect(),
                _ => Vec::new(),
            }
        }
    };
}

/// Gives `Op` both `own_columns` and `own_columns_mut`.
macro_rules! own_columns {
    ($name:ident, $iter:ident, $($mutability:tt)?) => {
        /// The columns that the operator lists itself. A `Project` lists those that it passes on too.
        pub fn $name(&$($mutability)? self) -> Vec<&$($mutability)? Column> {
            match self {
                Op::Scan { columns, .. } => columns.$iter().map(|it| &$($mutability)? it.column).collect(),
                Op::Values { columns, .. } | Op::Union(columns) | Op::Recursive { columns, .. } => {
                    columns.$iter().collect()
                }
                Op::Series { column, .. }
                | Op::Join { kind: JoinKind::Mark(column), .. }
                | Op::Apply(Apply::Scalar(column) | Apply::Exists(column))
                | Op::Apply(Apply::Any { result: column, .. }) => vec![column],
                Op::Project(pairs) | Op::Unnest(pairs) => pairs.$iter().map(|(it, _)| it).collect(),
                Op::Aggregate { groups, aggregates } => (groups.$iter().map(|(it, _)| it))
                    .chain(aggregates.$iter().map(|(it, _)| it))
                    .collect(),
                Op::Window { calls, .. } => calls.$iter().map(|(it, _)| it).collect(),
                Op::Read { columns, .. } => columns.$iter().map(|(it, _)| it).collect(),
                _ => Vec::new(),
            }
        }
    };
}

impl Op {
    expressions!(exprs, iter,);
    expressions!(exprs_mut, iter_mut, mut);

    own_columns!(own_columns, iter,);
    own_columns!(own_columns_mut, iter_mut, mut);
}

pub fn firsts<T>(pairs: &[(Column, T)]) -> Vec<Column> {
    pairs.iter().map(|(column, _)| column.clone()).collect()
}

impl Rel {
    pub fn new(op: Op, inputs: Vec<Rel>) -> Rel {
        Rel { op, inputs }
    }

    /// One row of no columns.
    pub fn unit() -> Rel {
        Rel::new(Op::Values { columns: Vec::new(), rows: vec![Vec::new()] }, Vec::new())
    }

    pub fn is_unit(&self) -> bool {
        matches!(&self.op, Op::Values { columns, rows } if columns.is_empty() && rows.len() == 1)
    }

    /// Puts `op` on top.
    pub fn then(self, op: Op) -> Rel {
        Rel::new(op, vec![self])
    }

    pub fn join(self, kind: JoinKind, right: Rel, on: Vec<Expr>) -> Rel {
        Rel::new(Op::Join { kind, on, strategy: None }, vec![self, right])
    }

    pub fn filter(self, terms: Vec<Expr>) -> Rel {
        if terms.is_empty() { self } else { self.then(Op::Filter(terms)) }
    }

    /// Keeps these columns, in this order.
    pub fn select(self, columns: &[Column]) -> Rel {
        self.then(Op::Project(columns.iter().map(|it| (it.clone(), it.expr())).collect()))
    }

    /// Keeps every column, and adds these.
    pub fn extend(self, more: Vec<(Column, Expr)>) -> Rel {
        let kept = self.columns().into_iter().map(|it| (it.clone(), it.expr()));
        self.then(Op::Project(kept.chain(more).collect()))
    }

    /// Adds `row_number()`.
    pub fn numbered(
        self,
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        ids: &mut ColumnIds,
    ) -> (Rel, Column) {
        let (name, ty) = ("row_number", Type::BigInt);
        let number = ids.column(ty.clone());
        let function =
            WindowFunction::Positional { name, args: Vec::new(), ignore_nulls: false, ty };
        let calls = vec![(number.clone(), WindowCall { function, frame: Frame::DEFAULT })];
        (self.then(Op::Window { partition, order, calls }), number)
    }

    /// Leaves a placeholder, for a rewrite to overwrite.
    pub fn take(&mut self) -> Rel {
        std::mem::replace(self, Rel::unit())
    }

    /// The output, in order.
    pub fn columns(&self) -> Vec<Column> {
        let passed_on = match &self.op {
            Op::Scan { .. } | Op::Values { .. } | Op::Series { .. } | Op::Read { .. } => 0..0,
            Op::Project(_) | Op::Aggregate { .. } | Op::Union(_) | Op::Recursive { .. } => 0..0,
            Op::Filter(_) | Op::Sort(_) | Op::Limit { .. } | Op::Named(_) => 0..1,
            Op::Join { kind: JoinKind::Inner | JoinKind::Left | JoinKind::Full, .. }
            | Op::Apply(Apply::Lateral { .. }) => 0..2,
            Op::Join { .. } | Op::Apply(_) | Op::Window { .. } | Op::Unnest(_) => 0..1,
            Op::With { .. } => 1..2,
        };
        let own = self.op.own_columns().into_iter().cloned();
        self.inputs[passed_on].iter().flat_map(Rel::columns).chain(own).collect()
    }

    pub fn column_ids(&self) -> BTreeSet<ColumnId> {
        self.columns().into_iter().map(|column| column.id).collect()
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Rel> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending.pop().inspect(|it| pending.extend(it.inputs.iter().rev()))
        })
    }

    pub fn is_volatile(&self) -> bool {
        self.nodes().flat_map(|node| node.op.exprs()).any(Expr::is_volatile)
    }
}
