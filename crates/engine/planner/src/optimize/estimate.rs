//! Estimates rows from the tables' statistics, taking columns to be uniform and independent.

use std::collections::HashMap;

use planwright_types::table::ColumnInfo;
use planwright_types::{Column, ColumnId, Expr, Kind, Type, Value};

use crate::{JoinKind, Op, Rel, SharedId};

/// Keeps products finite.
pub const MAX_ROWS: f64 = 1e60;
/// No statistics cover lists. PostgreSQL guesses the same.
const ITEMS_IN_A_LIST: f64 = 10.0;
/// Only running it would tell. PostgreSQL guesses the same.
const ROUNDS_OF_A_RECURSION: f64 = 10.0;
/// Of a computed text, blob or list: a short text, with its offset.
const VARIABLE_WIDTH_BYTES: usize = 32;
/// With this many rows for each whole number in a column's span, few of them will be missing.
const ROWS_PER_DENSE_VALUE: f64 = 2.0;
/// A key's values repeat, or nobody would group by it. So a mere upper bound on them is too high.
const MIN_ROWS_PER_GROUP: f64 = 2.0;
/// Nobody writes an EXISTS that every row passes.
const MAX_SEMI_JOIN_SELECTIVITY: f64 = 0.9;
/// Nor a NOT EXISTS that none does, though by the estimate of matches each row often has one.
const MIN_ANTI_JOIN_SELECTIVITY: f64 = 0.3;

#[derive(Debug, Clone, Copy)]
pub struct Stats {
    /// The values that it draws from. A filter on another column does not lower this.
    pub distinct: f64,
    /// If not, `distinct` is only an upper bound.
    pub is_counted: bool,
    /// The rows of the relation that it comes from, before any filter.
    pub source_rows: f64,
    pub span: Option<(f64, f64)>,
    pub bytes: f64,
}

impl Stats {
    fn unknown(ty: &Type, rows: f64) -> Stats {
        let rows = rows.max(1.0);
        let (distinct, bytes) = match ty {
            Type::Boolean => (rows.min(2.0), 1),
            _ => (rows, ty.arrow().primitive_width().unwrap_or(VARIABLE_WIDTH_BYTES)),
        };
        Stats { distinct, is_counted: false, source_rows: rows, span: None, bytes: bytes as f64 }
    }

    fn stored(info: &ColumnInfo, ty: &Type, rows: f64) -> Stats {
        let point = |bound: &Option<Value>| bound.as_ref()?.as_f64().filter(|it| it.is_finite());
        let span = point(&info.range.min).zip(point(&info.range.max));
        let steps = span.filter(|_| ty.is_integer() || *ty == Type::Date);
        let steps = steps.map_or(f64::INFINITY, |(min, max)| max - min + 1.0);
        let unknown = Stats::unknown(ty, rows);
        Stats {
            distinct: info.distinct.unwrap_or(rows).min(steps).min(unknown.distinct).max(1.0),
            is_counted: info.distinct.is_some() || steps <= rows / ROWS_PER_DENSE_VALUE,
            span,
            bytes: info.bytes,
            ..unknown
        }
    }
}

/// Operators must be given children first, since each narrows what is known of its columns.
#[derive(Default)]
pub struct Estimator {
    pub(super) columns: HashMap<ColumnId, Stats>,
    shared: HashMap<SharedId, (f64, Vec<Stats>)>,
}

impl Estimator {
    /// Call it between the inputs of an operator, for the second may read the first.
    pub fn note_first_input(&mut self, op: &Op, input: &Rel, rows: f64) {
        if let Op::With { id, .. } | Op::Recursive { id, .. } = op {
            let columns = input.columns().iter().map(|it| self.stats(&it.expr())).collect();
            self.shared.insert(*id, (rows, columns));
        }
    }

    /// `inputs` has the rows of each input.
    pub fn rows(&mut self, rel: &Rel, inputs: &[f64]) -> f64 {
        let input = inputs.first().copied().unwrap_or(1.0);
        let own = || rel.op.own_columns();
        let rows = match &rel.op {
            Op::Scan { table, columns, filters, .. } => {
                let rows = table.rows as f64;
                for it in columns {
                    let stats = Stats::stored(&table.columns[it.index], &it.column.ty, rows);
                    self.columns.insert(it.column.id, stats);
                }
                rows * self.apply(filters)
            }
            Op::Values { rows, .. } => self.define(own(), rows.len() as f64),
            Op::Series { count, .. } => self.define(own(), *count as f64),
            Op::Filter(terms) => input * self.apply(terms),
            Op::Project(outputs) => {
                self.compute(outputs);
                input
            }
            Op::Join { kind, on, .. } => input * self.fanout(kind, on, input, inputs[1]),
            Op::Aggregate { groups, aggregates } => {
                let keys = groups.iter().map(|(_, key)| self.stats(key));
                let keys = keys
                    .map(|it| it.distinct / if it.is_counted { 1.0 } else { MIN_ROWS_PER_GROUP });
                let rows = keys.map(|keys| keys.max(1.0)).product::<f64>().min(input);
                self.compute(groups);
                self.define(aggregates.iter().map(|(column, _)| column), rows)
            }
            Op::Window { .. } => self.define(own(), input),
            Op::Limit { count, offset } => {
                (input - *offset as f64).min(count.map_or(f64::INFINITY, |count| count as f64))
            }
            Op::Union(columns) => self.unite(columns, &rel.inputs, inputs.iter().sum()),
            Op::Unnest(_) => self.define(own(), input * ITEMS_IN_A_LIST),
            Op::With { .. } => inputs[1],
            Op::Recursive { .. } => self.define(own(), input + inputs[1] * ROUNDS_OF_A_RECURSION),
            Op::Read { id, columns } => {
                let Some((rows, stats)) = self.shared.get(id) else { return 1.0 };
                self.columns.extend(columns.iter().map(|(column, at)| (column.id, stats[*at])));
                *rows
            }
            Op::Sort(_) | Op::Named(_) | Op::Apply(_) => input,
        };
        rows.clamp(1.0, MAX_ROWS)
    }

    /// The rows that a join gives for each left row.
    pub fn fanout(&self, kind: &JoinKind, on: &[Expr], left_rows: f64, right_rows: f64) -> f64 {
        let matches = right_rows * self.join_selectivity(on);
        match kind {
            JoinKind::Inner => matches,
            JoinKind::Left => matches.max(1.0),
            JoinKind::Full => matches.max(1.0).max(right_rows / left_rows),
            JoinKind::Semi => matches.min(MAX_SEMI_JOIN_SELECTIVITY),
            JoinKind::Anti => (1.0 - matches).max(MIN_ANTI_JOIN_SELECTIVITY),
            JoinKind::Mark(_) => 1.0,
        }
    }

    /// The bytes of a row.
    pub fn width(&self, rel: &Rel) -> f64 {
        rel.columns().iter().map(|column| self.stats(&column.expr()).bytes).sum()
    }

    pub fn stats(&self, expr: &Expr) -> Stats {
        let mut stats = Stats::unknown(&expr.ty, 1.0);
        match &expr.kind {
            Kind::Column(id) => self.columns.get(id).copied().unwrap_or(stats),
            Kind::Literal { .. } => Stats { is_counted: true, ..stats },
            Kind::Key | Kind::Pack(_) | Kind::Unpack => self.stats(&expr.args[0]),
            Kind::Cast { .. } => {
                let from = self.stats(&expr.args[0]);
                let keeps_span = expr.ty.is_numeric() && expr.args[0].ty.is_numeric();
                Stats { span: from.span.filter(|_| keeps_span), bytes: stats.bytes, ..from }
            }
            _ => {
                for arg in expr.args.iter().map(|arg| self.stats(arg)) {
                    stats.source_rows = stats.source_rows.max(arg.source_rows);
                    stats.distinct = (stats.distinct * arg.distinct).min(MAX_ROWS);
                }
                let max_distinct = Stats::unknown(&expr.ty, stats.source_rows).distinct;
                Stats { distinct: stats.distinct.min(max_distinct), ..stats }
            }
        }
    }

    fn define<'a>(&mut self, columns: impl IntoIterator<Item = &'a Column>, rows: f64) -> f64 {
        self.columns.extend(columns.into_iter().map(|it| (it.id, Stats::unknown(&it.ty, rows))));
        rows
    }

    fn compute(&mut self, outputs: &[(Column, Expr)]) {
        for (column, expr) in outputs {
            self.columns.insert(column.id, self.stats(expr));
        }
    }

    /// Branches mostly draw from the same values, so the one with the most stands for all.
    fn unite(&mut self, columns: &[Column], branches: &[Rel], rows: f64) -> f64 {
        for branch in branches {
            for (column, own) in columns.iter().zip(branch.columns()) {
                let own = Stats { source_rows: rows, span: None, ..self.stats(&own.expr()) };
                let all = self.columns.entry(column.id).or_insert(own);
                *all = if own.distinct > all.distinct { own } else { *all };
                all.distinct = all.distinct.max(branches.len() as f64);
            }
        }
        rows
    }
}
