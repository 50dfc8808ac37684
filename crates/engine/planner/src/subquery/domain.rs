//! Computes a correlated subquery for all outer rows at once (Neumann and Kemper's unnesting).
//!
//! The domain is the distinct values of the outer columns that the subquery uses. Each row of the
//! result carries one of them as its key, and the rows under a key are the subquery's rows for that
//! value. So every operator must keep keys apart: it groups, partitions and joins by them too.
//!
//! Counterexample: `count(*)` grouped by the key has no row for a key without input, where the
//! subquery gives 0. The domain is joined again to bring such keys back.

use std::collections::HashSet;

use planwright_aggregates::Aggregate;
use planwright_types::{Column, ColumnIds, CompareOp, Error, Expr, Result, Type, Value, build};

use super::keyed::{Keyed, has_order};
use super::pull::{can_pull, pull};
use super::terms::{Outer, coalesce, compare, exprs, is_correlated, named, sides};
use crate::rel::firsts;
use crate::rewrite::ids::{rename_in, renaming};
use crate::{JoinKind, Op, Rel, SharedId};

pub struct Domain<'a> {
    /// Holds the outer rows.
    pub source: SharedId,
    /// The outer columns in use, each with its position in `source`.
    pub columns: Vec<(Column, usize)>,
    pub outer: Outer,
    /// Whether a key may come from an inner column that must equal it. That needs no domain, but
    /// computes keys that no outer row asks for.
    pub may_infer: bool,
    pub ids: &'a mut ColumnIds,
}

impl Domain<'_> {
    pub fn push(&mut self, rel: Rel) -> Result<Keyed> {
        if can_pull(&rel, &self.outer) {
            return Ok(self.attach(rel));
        }
        let Rel { op, mut inputs } = rel;
        match op {
            Op::Values { columns, rows } => {
                let row = |row: Vec<Expr>| Rel::unit().then(Op::Project(named(row, self.ids)));
                let rows = rows.into_iter().map(row).collect();
                self.union(columns, rows)
            }
            Op::Union(columns) => self.union(columns, inputs),
            Op::Read { id, mut columns } => {
                let keys = self.new_keys();
                columns.iter_mut().for_each(|(_, at)| *at += keys.len());
                columns.extend(keys.iter().cloned().zip(0..));
                Ok(Keyed::new(Rel::new(Op::Read { id, columns }, inputs), keys))
            }
            Op::With { id, .. } => {
                if is_correlated(&inputs[0], &self.outer) {
                    inputs[0] = self.keys_first(inputs[0].take())?;
                    self.outer.insert(id);
                }
                let body = self.push(inputs[1].take())?;
                Ok(Keyed { rel: Rel::new(op, vec![inputs[0].take(), body.rel]), ..body })
            }
            Op::Recursive { id, columns, distinct } => {
                if !ends_with_its_rows(&inputs[1], id) {
                    return Err(Error::unsupported(
                        "a correlated recursive CTE that can add rows after an empty round",
                    ));
                }
                self.outer.insert(id);
                let inputs =
                    inputs.into_iter().map(|it| self.keys_first(it)).collect::<Result<_>>()?;
                let keys = self.new_keys();
                let columns = [keys.clone(), columns].concat();
                Ok(Keyed::new(Rel::new(Op::Recursive { id, columns, distinct }, inputs), keys))
            }
            Op::Join { kind, on, .. } => self.join(inputs[0].take(), kind, inputs[1].take(), on),
            Op::Aggregate { groups, mut aggregates } if groups.is_empty() => {
                let defaults = defaults(&mut aggregates, self.ids);
                let groups = self.grouped(inputs[0].take(), groups, aggregates)?;
                let mut all = self.values();
                let on = groups.matching(&all.keys);
                all.rel = all.rel.join(JoinKind::Left, groups.rel, on).extend(defaults);
                Ok(all)
            }
            Op::Aggregate { groups, aggregates } => {
                self.grouped(inputs[0].take(), groups, aggregates)
            }
            Op::Scan { .. } | Op::Series { .. } | Op::Apply(_) => {
                Err(Error::internal("a scan or a subquery is left that uses an outer row"))
            }
            op => {
                let input = self.push(inputs[0].take())?;
                Ok(self.above(input, op))
            }
        }
    }

    pub fn grouped(
        &mut self,
        input: Rel,
        mut groups: Vec<(Column, Expr)>,
        aggregates: Vec<(Column, Aggregate)>,
    ) -> Result<Keyed> {
        let mut input = self.push(input)?;
        let keys = named(exprs(&input.keys), self.ids);
        groups.extend(keys.iter().cloned());
        let ordered = aggregates.iter().any(|(_, call)| call.depends_on_input_order());
        let mut op = Op::Aggregate { groups, aggregates };
        self.use_keys(op.exprs_mut(), &input.keys);
        let rel = if ordered { input.sorted() } else { input.rel };
        Ok(Keyed { has_nulls: input.has_nulls, ..Keyed::new(rel.then(op), firsts(&keys)) })
    }

    /// Puts an operator of one input on top.
    fn above(&mut self, mut input: Keyed, mut op: Op) -> Keyed {
        self.use_keys(op.exprs_mut(), &input.keys);
        input.rel = match op {
            Op::Project(mut outputs) => {
                let carried = input.keys.iter().cloned().chain(firsts(&input.order));
                outputs.extend(carried.map(|column| (column.clone(), column.expr())));
                input.rel.then(Op::Project(outputs))
            }
            Op::Window { mut partition, order, calls } => {
                partition.extend(exprs(&input.keys));
                let rel = if order.is_empty() { input.sorted() } else { input.rel };
                rel.then(Op::Window { partition, order, calls })
            }
            Op::Sort(keys) => {
                let values = named(keys.iter().map(|key| key.expr.clone()), self.ids);
                input.order = firsts(&values).into_iter().zip(keys).collect();
                input.rel.extend(values)
            }
            Op::Limit { count, offset } => {
                if input.order.is_empty() {
                    input.remember_order(self.ids);
                }
                let (partition, order) = (exprs(&input.keys).collect(), input.sort_keys());
                let (rel, number) = input.rel.numbered(partition, order, self.ids);
                let bound = |op, rows: u64| {
                    let rows = Value::bigint(rows.try_into().unwrap_or(i64::MAX));
                    compare(op, number.expr(), rows.into())
                };
                let last = count.map(|count| bound(CompareOp::LtEq, count.saturating_add(offset)));
                let first = (offset > 0).then(|| bound(CompareOp::Gt, offset));
                rel.filter(last.into_iter().chain(first).collect())
            }
            op => input.rel.then(op),
        };
        input
    }

    fn join(&mut self, left: Rel, kind: JoinKind, right: Rel, mut on: Vec<Expr>) -> Result<Keyed> {
        let [left_uses, right_uses] = [&left, &right].map(|it| is_correlated(it, &self.outer));
        if kind == JoinKind::Inner && !left_uses && right_uses {
            return self.join(right, kind, left, on);
        }
        let left = self.push(left)?;
        self.use_keys(&mut on, &left.keys);
        if !right_uses && kind != JoinKind::Full {
            return Ok(Keyed { rel: left.rel.join(kind, right, on), ..left });
        }
        let right = self.push(right)?;
        let on = [right.matching(&left.keys), on].concat();
        let rel = left.rel.join(kind.clone(), right.rel, on);
        if kind != JoinKind::Full {
            return Ok(Keyed { rel, ..left });
        }
        let either = exprs(&left.keys).zip(exprs(&right.keys)).map(|(a, b)| coalesce(a, b));
        let keys = named(either, self.ids);
        Ok(Keyed::new(rel.extend(keys.clone()), firsts(&keys)))
    }

    fn union(&mut self, columns: Vec<Column>, inputs: Vec<Rel>) -> Result<Keyed> {
        let inputs = inputs.into_iter().map(|it| self.keys_first(it)).collect::<Result<_>>()?;
        let keys = self.new_keys();
        Ok(Keyed::new(Rel::new(Op::Union([keys.clone(), columns].concat()), inputs), keys))
    }

    /// For operators that know columns by position: the keys, then the columns as they were.
    fn keys_first(&mut self, rel: Rel) -> Result<Rel> {
        let columns = rel.columns();
        let mut keyed = self.push(rel)?;
        Ok(keyed.sorted().select(&[keyed.keys, columns].concat()))
    }

    /// Gives keys to a subquery that uses the outer row only in terms that can be pulled out.
    fn attach(&mut self, mut rel: Rel) -> Keyed {
        if rel.is_unit() {
            return self.values();
        }
        let mut terms = pull(&mut rel, &self.outer);
        let ordered = has_order(&rel);
        let mut keyed = Keyed::new(rel, Vec::new());
        if ordered {
            keyed.remember_order(self.ids);
        }
        if let Some(equals) = self.equals(&terms) {
            let keys = named(equals.iter().map(|(_, _, inner)| inner.clone()), self.ids);
            keyed.keys = firsts(&keys);
            keyed.has_nulls = equals.iter().any(|(_, op, _)| *op != CompareOp::Eq);
            let taken: HashSet<usize> = equals.iter().map(|(at, ..)| *at).collect();
            let rest = terms.into_iter().enumerate().filter(|(at, _)| !taken.contains(at));
            let strict = equals.iter().zip(&keyed.keys).filter(|(it, _)| it.1 == CompareOp::Eq);
            terms = (strict.map(|(_, key)| build::is_not_null(key.expr())))
                .chain(rest.map(|(_, term)| term))
                .collect();
            self.use_keys(&mut terms, &keyed.keys);
            keyed.rel = keyed.rel.extend(keys).filter(terms);
        } else {
            let values = self.values();
            self.use_keys(&mut terms, &values.keys);
            keyed.rel = keyed.rel.join(JoinKind::Inner, values.rel, terms);
            keyed.keys = values.keys;
        }
        keyed
    }

    /// For each column of the domain, the term that equates it with an inner value, and that value.
    fn equals(&self, terms: &[Expr]) -> Option<Vec<(usize, CompareOp, Expr)>> {
        let find = |column: &Column| {
            // Equal floats and intervals can be told apart, so one cannot stand for another.
            let exact =
                !column.ty.is_float() && !matches!(column.ty, Type::Interval | Type::List(_));
            terms.iter().enumerate().find_map(|(at, term)| {
                let (op, outer, inner) = sides(term, &self.outer)?;
                let equal = matches!(op, CompareOp::Eq | CompareOp::NotDistinct);
                let fits = self.may_infer && exact && equal && outer.as_column() == Some(column.id);
                fits.then(|| (at, op, inner.clone()))
            })
        };
        self.columns.iter().map(|(column, _)| find(column)).collect()
    }

    /// The domain itself.
    fn values(&mut self) -> Keyed {
        let read = self.new_keys();
        let groups = named(exprs(&read), self.ids);
        let columns = read.into_iter().zip(self.columns.iter().map(|(_, at)| *at)).collect();
        let (rows, keys) = (Op::Read { id: self.source, columns }, firsts(&groups));
        let distinct = Op::Aggregate { groups, aggregates: Vec::new() };
        Keyed::new(Rel::new(rows, Vec::new()).then(distinct), keys)
    }

    fn new_keys(&mut self) -> Vec<Column> {
        self.ids.like(&firsts(&self.columns))
    }

    fn use_keys<'e>(&self, exprs: impl IntoIterator<Item = &'e mut Expr>, keys: &[Column]) {
        let renaming = renaming(&firsts(&self.columns), keys);
        exprs.into_iter().for_each(|expr| rename_in(expr, &renaming));
    }
}

/// Renames the aggregates that are not NULL over no rows. What it returns gives their columns
/// again, above the outer join that brings back the keys without rows.
pub fn defaults(
    aggregates: &mut [(Column, Aggregate)],
    ids: &mut ColumnIds,
) -> Vec<(Column, Expr)> {
    let mut outputs = Vec::new();
    for (column, call) in aggregates {
        let default = call.over_no_rows();
        if !default.is_null() {
            let original = std::mem::replace(column, ids.column(column.ty.clone()));
            outputs.push((original, coalesce(column.expr(), default.into())));
        }
    }
    outputs
}

/// Whether a recursion's step gives no rows after a round without any. If not, a key that has
/// ended would go on for as long as the others do.
fn ends_with_its_rows(rel: &Rel, recursion: SharedId) -> bool {
    let ends = |input: &Rel| ends_with_its_rows(input, recursion);
    match &rel.op {
        Op::Read { id, .. } => *id == recursion,
        Op::Aggregate { groups, .. } if groups.is_empty() => false,
        Op::Union(_) | Op::Join { kind: JoinKind::Full, .. } => rel.inputs.iter().all(ends),
        Op::Join { kind: JoinKind::Inner | JoinKind::Semi, .. } => rel.inputs.iter().any(ends),
        Op::With { id, .. } => {
            ends(&rel.inputs[1])
                || (ends(&rel.inputs[0]) && ends_with_its_rows(&rel.inputs[1], *id))
        }
        _ => rel.inputs.first().is_some_and(ends),
    }
}
