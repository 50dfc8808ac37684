//! Drops the overflow checks that value ranges prove needless.
//!
//! Valid while each column's range covers every value that it can hold at that place in the tree.
//!
//! Counterexample: `n + 1` in a recursion that starts from 1. The first round's range says nothing
//! of the later ones, so a recursion's columns have no bounds.

use std::collections::HashMap;

use planwright_aggregates::{Aggregate, WindowFunction};
use planwright_types::range::{self, Range};
use planwright_types::{Column, ColumnId, Context, Expr, Type, Value};

use crate::{Apply, JoinKind, Op, Rel, SharedId};

pub fn drop_proven_checks(root: &mut Rel, context: &Context) {
    Ranges::new(context).drop_checks(root);
}

/// What is proven about each column, as of the last operator seen.
pub struct Ranges<'a> {
    columns: HashMap<ColumnId, Range>,
    shared: HashMap<SharedId, Vec<Column>>,
    context: &'a Context,
}

impl<'a> Ranges<'a> {
    pub fn new(context: &'a Context) -> Ranges<'a> {
        Ranges { columns: HashMap::new(), shared: HashMap::new(), context }
    }

    pub fn learn(&mut self, rel: &Rel) {
        self.enter(rel);
        rel.inputs.iter().for_each(|input| self.learn(input));
        self.leave(rel);
    }

    pub fn of(&self, expr: &Expr) -> Range {
        range::range_of(expr, &|id| self.column(id), self.context)
    }

    fn drop_checks(&mut self, rel: &mut Rel) {
        self.enter(rel);
        rel.inputs.iter_mut().for_each(|input| self.drop_checks(input));
        for expr in rel.op.exprs_mut() {
            range::drop_proven_checks(expr, &|id| self.column(id), self.context);
        }
        self.leave(rel);
    }

    fn column(&self, id: ColumnId) -> Range {
        self.columns.get(&id).cloned().unwrap_or(Range::ANY)
    }

    fn set(&mut self, column: &Column, mut range: Range) {
        // Packed values are not in the order of their texts.
        if matches!(column.ty, Type::Packed(_)) {
            (range.min, range.max) = (None, None);
        }
        self.columns.insert(column.id, range);
    }

    fn enter(&mut self, rel: &Rel) {
        match &rel.op {
            Op::With { id, .. } => _ = self.shared.insert(*id, rel.inputs[0].columns()),
            Op::Scan { table, columns, .. } => {
                for it in columns {
                    self.set(&it.column, table.columns[it.index].range.clone());
                }
            }
            _ => {}
        }
    }

    fn leave(&mut self, rel: &Rel) {
        let cover = |ranges: Vec<Range>| {
            ranges.into_iter().reduce(|all, range| all.union(&range)).unwrap_or(Range::ANY)
        };
        match &rel.op {
            Op::Values { columns, rows } => {
                for (at, column) in columns.iter().enumerate() {
                    self.set(column, cover(rows.iter().map(|row| self.of(&row[at])).collect()));
                }
            }
            Op::Series { column, start, step, count } => {
                let last = i128::from(*step) * i128::from(count.saturating_sub(1));
                if let Ok(last) = i64::try_from(last.saturating_add(i128::from(*start))) {
                    self.set(column, between(last.min(*start), last.max(*start)));
                }
            }
            Op::Project(outputs) => {
                outputs.iter().for_each(|(it, expr)| self.set(it, self.of(expr)))
            }
            Op::Aggregate { groups, aggregates } => {
                groups.iter().for_each(|(it, expr)| self.set(it, self.of(expr)));
                aggregates.iter().for_each(|(it, call)| self.set(it, self.aggregate(call)));
            }
            Op::Window { calls, .. } => {
                for (column, call) in calls {
                    let range = match &call.function {
                        WindowFunction::Aggregate(call) => self.aggregate(call),
                        WindowFunction::Positional {
                            name: "row_number" | "rank" | "dense_rank",
                            ..
                        } => between(1, i64::MAX),
                        WindowFunction::Positional { .. } => Range::ANY,
                    };
                    self.set(column, range);
                }
            }
            Op::Union(columns) => {
                let inputs: Vec<_> = rel.inputs.iter().map(Rel::columns).collect();
                for (at, column) in columns.iter().enumerate() {
                    let ranges = inputs.iter().map(|given| self.column(given[at].id));
                    self.set(column, cover(ranges.collect()));
                }
            }
            Op::Read { id, columns } => {
                for (column, at) in columns {
                    if let Some(given) = self.shared.get(id) {
                        self.set(column, self.column(given[*at].id));
                    }
                }
            }
            Op::Join { kind, .. } | Op::Apply(Apply::Lateral { kind, .. }) => {
                let padded = match kind {
                    JoinKind::Left => &rel.inputs[1..],
                    JoinKind::Full => &rel.inputs[..],
                    _ => &[],
                };
                for column in padded.iter().flat_map(Rel::columns) {
                    self.columns.entry(column.id).and_modify(|range| range.may_be_null = true);
                }
            }
            _ => {}
        }
    }

    fn aggregate(&self, call: &Aggregate) -> Range {
        match (call.name, call.args.as_slice()) {
            ("count", _) => between(0, i64::MAX),
            ("min" | "max" | "first" | "last" | "any_value", [arg]) if arg.ty == call.ty => {
                Range { may_be_null: true, ..self.of(arg) }
            }
            _ => Range::ANY,
        }
    }
}

fn between(min: i64, max: i64) -> Range {
    let (min, max) = (Some(Value::bigint(min)), Some(Value::bigint(max)));
    Range { min, max, may_be_null: false, may_have_value: true }
}
