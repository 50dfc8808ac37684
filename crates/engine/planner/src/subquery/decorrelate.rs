//! Makes a subquery independent of its outer rows, with a condition that pairs the two again.

use std::collections::HashMap;

use planwright_aggregates::Aggregate;
use planwright_types::{Column, ColumnIds, CompareOp, Expr, Kind, Result, Type};

use super::Unnester;
use super::domain::Domain;
use super::keyed::Keyed;
use super::pull::{can_pull, pull};
use super::terms::{Outer, is_correlated, mentions};
use crate::rel::firsts;
use crate::rewrite::ids::{free, new_id, read, with_new_ids};
use crate::rewrite::{is_selective, largest_table};
use crate::{JoinKind, Op, Rel, SharedId};

/// A subquery over fewer rows is quicker to compute for every key than to narrow down.
const MANY_ROWS: u64 = 50_000;
/// An outer table this many times smaller can hold only a small share of the subquery's keys.
const MUCH_SMALLER: u64 = 20;
/// A filter, a limit or a semi join is taken to keep few rows, unless their table is this many
/// times larger than the subquery's.
const MUCH_LARGER: u64 = 4;

/// The subquery's rows for an outer row are those of `inner` that join it `on` these terms.
pub struct Decorrelated {
    pub outer: Rel,
    pub inner: Rel,
    pub on: Vec<Expr>,
    pub shared: Shared,
}

/// Rows that the sides of a join read. Each may read those before it.
#[derive(Default)]
pub struct Shared(Vec<(SharedId, &'static str, Rel)>);

impl Shared {
    /// Shares `rel`, and puts a reader in its place.
    pub fn hold(&mut self, id: SharedId, name: &'static str, rel: &mut Rel, ids: &mut ColumnIds) {
        let reader = read(id, rel.columns());
        self.0.push((id, name, with_new_ids(std::mem::replace(rel, reader), ids)));
    }

    pub fn around(self, body: Rel) -> Rel {
        self.0.into_iter().rfold(body, |body, (id, name, rows)| {
            let with = Op::With { id, name: name.to_owned(), materialized: Some(true) };
            Rel::new(with, vec![rows, body])
        })
    }
}

impl Decorrelated {
    pub fn join(self, kind: JoinKind, more: Vec<Expr>) -> Rel {
        self.shared.around(self.outer.join(kind, self.inner, [self.on, more].concat()))
    }
}

impl Unnester<'_> {
    pub(super) fn pair(&mut self, outer: Rel, mut inner: Rel) -> Result<Decorrelated> {
        let columns = outer.column_ids();
        if can_pull(&inner, &columns) {
            let on = pull(&mut inner, &columns);
            return Ok(Decorrelated { outer, inner, on, shared: Shared::default() });
        }
        self.pair_by_keys(outer, inner, |domain, inner| domain.push(inner))
    }

    /// Pairs each outer row with the aggregates of its rows of `input`, if it has any.
    pub(super) fn pair_with_totals(
        &mut self,
        outer: Rel,
        input: Rel,
        aggregates: Vec<(Column, Aggregate)>,
    ) -> Result<Decorrelated> {
        let inner =
            input.then(Op::Aggregate { groups: Vec::new(), aggregates: aggregates.clone() });
        self.pair_by_keys(outer, inner, |domain, mut inner| {
            domain.grouped(inner.inputs[0].take(), Vec::new(), aggregates)
        })
    }

    fn pair_by_keys(
        &mut self,
        mut outer: Rel,
        mut inner: Rel,
        give_keys: impl FnOnce(&mut Domain, Rel) -> Result<Keyed>,
    ) -> Result<Decorrelated> {
        let mut computed = HashMap::new();
        self.hoist(&mut inner, &outer.column_ids(), &mut computed);
        if !computed.is_empty() {
            let mut more: Vec<_> = computed.into_iter().map(|(expr, it)| (it, expr)).collect();
            more.sort_by_key(|(column, _)| column.id);
            outer = outer.extend(more);
        }
        let (mut in_use, volatile) = (free(&inner), inner.is_volatile());
        if volatile {
            // Equal outer rows each get a run of their own.
            let number;
            (outer, number) = outer.numbered(Vec::new(), Vec::new(), self.ids);
            in_use.insert(number.id);
        }
        let columns: Vec<_> = outer
            .columns()
            .into_iter()
            .zip(0..)
            .filter(|(it, _)| in_use.contains(&it.id))
            .collect();
        let (keys, source, ids) = (firsts(&columns), new_id(self.ids), outer.column_ids());
        let may_infer = !volatile && !may_fail(&inner, &ids) && !asks_for_few_keys(&outer, &inner);
        let mut domain = Domain { source, columns, outer: ids, may_infer, ids: self.ids };
        let inner = give_keys(&mut domain, inner)?;

        let mut shared = Shared::default();
        if free(&inner.rel).contains(&source) {
            shared.hold(source, "outer rows", &mut outer, self.ids);
        }
        Ok(Decorrelated { outer, on: inner.matching(&keys), inner: inner.rel, shared })
    }

    /// Has the outer rows compute their side of each equality, such as a cast, so that it is a key.
    fn hoist(&mut self, rel: &mut Rel, outer: &Outer, computed: &mut HashMap<Expr, Column>) {
        rel.inputs.iter_mut().for_each(|input| self.hoist(input, outer, computed));
        let (Op::Filter(terms) | Op::Join { on: terms, .. }) = &mut rel.op else { return };
        let equalities = terms.iter_mut().filter(|term| term.kind == Kind::Compare(CompareOp::Eq));
        for side in equalities.flat_map(|term| &mut term.args) {
            let is_outer = mentions(side, outer) && side.columns().is_subset(outer);
            if is_outer && side.as_column().is_none() && !side.can_fail() && !side.is_volatile() {
                let new = || self.ids.column(side.ty.clone());
                *side = computed.entry(side.clone()).or_insert_with(new).expr();
            }
        }
    }
}

/// Whether the subquery could fail, or never end, for a key that no outer row has.
fn may_fail(rel: &Rel, outer: &Outer) -> bool {
    if !is_correlated(rel, outer) {
        return false;
    }
    let narrowed = rel.inputs.iter().any(|input| is_correlated(input, outer));
    let fails = |expr: &Expr| expr.can_fail() && (narrowed || mentions(expr, outer));
    let overflows = |(_, call): &(Column, Aggregate)| {
        let is_wide = |arg: &Expr| {
            matches!(arg.ty, Type::HugeInt | Type::UHugeInt | Type::Decimal { precision: 29.., .. })
        };
        !matches!(call.name, "count" | "min" | "max" | "first") && call.args.iter().any(is_wide)
    };
    let itself = match &rel.op {
        Op::Recursive { .. } => true,
        Op::With { .. } if is_correlated(&rel.inputs[0], outer) => true,
        Op::Aggregate { aggregates, .. } if aggregates.iter().any(overflows) => true,
        op => op.exprs().into_iter().any(fails),
    };
    itself || rel.inputs.iter().any(|input| may_fail(input, outer))
}

/// A guess at whether the domain would spare the subquery most of its work.
fn asks_for_few_keys(outer: &Rel, inner: &Rel) -> bool {
    let (outer_rows, inner_rows) = (largest_table(outer), largest_table(inner));
    let narrowed = outer.nodes().any(|node| match &node.op {
        Op::Filter(terms) => terms.iter().any(is_selective),
        Op::Limit { .. } | Op::Join { kind: JoinKind::Semi, .. } => true,
        _ => false,
    });
    inner_rows >= MANY_ROWS
        && (outer_rows < inner_rows / MUCH_SMALLER
            || (narrowed && outer_rows / MUCH_LARGER < inner_rows))
}
