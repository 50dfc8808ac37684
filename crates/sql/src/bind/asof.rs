//! ASOF JOIN, as one sort of both sides together.
//!
//! Within each key, rows are ordered so that those of the right which satisfy the inequality come
//! before a row of the left, the nearest last. Its match is then the last right row before it.
//! Equal times would break this, so the right's go first for `>=` and last for `>`. So would
//! NULLs, which partitions and sorts take as values: right rows with one are dropped first, and
//! left rows without a time go before all others.

use itertools::Itertools;
use planwright_aggregates::{
    Aggregate, Frame, FrameUnit, SortKey, WindowCall, WindowFunction, aggregate,
};
use planwright_values::{Column, CompareOp, Error, Expr, Kind, Result, Value, build};

use super::expr::negated_if;
use super::scope::{Scope, renames};
use super::{Binder, null};
use crate::{JoinKind, Op, Rel};

/// `sides[0] op sides[1]`, with the left input's expression first.
struct Comparison {
    op: CompareOp,
    sides: [Expr; 2],
}

fn comparison(term: Expr, left: &Rel, right: &Rel) -> Result<Comparison> {
    use CompareOp::{Eq, Gt, GtEq, Lt, LtEq, NotDistinct};
    let refusal = || Error::unsupported("an ASOF condition that does not compare the two sides");
    let (Kind::Compare(op @ (Eq | NotDistinct | Lt | LtEq | Gt | GtEq)), Ok([one, other])) =
        (term.kind, <[Expr; 2]>::try_from(term.args))
    else {
        return Err(refusal());
    };
    let uses =
        |expr: &Expr| [left, right].map(|side| !expr.columns().is_disjoint(&side.column_ids()));
    let mirrored = match op {
        Lt => Gt,
        LtEq => GtEq,
        Gt => Lt,
        GtEq => LtEq,
        same => same,
    };
    match (uses(&one), uses(&other)) {
        ([true, false], [false, true]) => Ok(Comparison { op, sides: [one, other] }),
        ([false, true], [true, false]) => Ok(Comparison { op: mirrored, sides: [other, one] }),
        _ => Err(refusal()),
    }
}

impl Binder<'_> {
    pub fn asof(
        &mut self,
        left: Rel,
        right: Rel,
        kind: &JoinKind,
        on: Vec<Expr>,
        scope: &mut Scope,
    ) -> Result<Rel> {
        use CompareOp::{Eq, Gt, Lt, LtEq, NotDistinct};
        let terms: Vec<_> =
            on.into_iter().map(|term| comparison(term, &left, &right)).try_collect()?;
        let (mut terms, times): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|it| matches!(it.op, Eq | NotDistinct));
        let Ok([time]) = <[Comparison; 1]>::try_from(times) else {
            let next = "compare one column with <, <=, > or >=, and the others with =";
            return Err(Error::invalid("ASOF JOIN needs exactly one inequality", next));
        };
        let (descending, is_strict) = (matches!(time.op, Lt | LtEq), matches!(time.op, Lt | Gt));
        terms.push(time);
        let needed = terms.iter().filter(|term| term.op != NotDistinct);
        let right = right
            .filter(needed.map(|it| build::not(build::is_null(it.sides[1].clone()))).collect());

        // Each row has the left's columns, the right's, the keys, the time, and its side.
        let originals = [left.columns(), right.columns()];
        let mut inputs = Vec::new();
        for (side, rel) in [left, right].into_iter().enumerate() {
            let values = originals.iter().enumerate().flat_map(|(owner, columns)| {
                columns.iter().map(move |it| if owner == side { it.expr() } else { null(&it.ty) })
            });
            let keys = terms.iter().map(|term| term.sides[side].clone());
            let row = values.chain(keys).chain([Value::boolean(side == 1).into()]);
            inputs.push(rel.then(Op::Project(row.map(|expr| self.define(expr)).collect())));
        }
        let columns = self.columns_like(&inputs[0].columns());
        self.count_nodes(4 * columns.len())?;
        let (of_left, rest) = columns.split_at(originals[0].len());
        let (of_right, rest) = rest.split_at(originals[1].len());
        let [keys @ .., time, is_right] = rest else { return Err(Error::internal("no time")) };

        let mut calls = Vec::new();
        for column in of_right.iter().chain([is_right]) {
            let last = aggregate("last", vec![column.expr()], Vec::new(), self.context)?;
            let function =
                WindowFunction::Aggregate(Aggregate { filter: Some(is_right.expr()), ..last });
            let frame = Frame { unit: FrameUnit::Rows, ..Frame::DEFAULT };
            calls.push((self.ids.column(column.ty.clone()), WindowCall { function, frame }));
        }
        let matched = calls.iter().map(|(column, _)| column.clone()).collect_vec();
        let mut kept = vec![build::not(is_right.expr())];
        if *kind != JoinKind::Left {
            let is_alone = build::is_null(matched[of_right.len()].expr());
            kept.push(negated_if(*kind != JoinKind::Anti, is_alone));
        }
        let order = vec![
            SortKey { expr: time.expr(), descending, nulls_first: true },
            SortKey { expr: is_right.expr(), descending: !is_strict, nulls_first: false },
        ];
        let window =
            Op::Window { partition: keys.iter().map(Column::expr).collect(), order, calls };
        let results = [of_left, &matched[..of_right.len()]].concat();
        scope.rename(&renames(&originals.concat(), &results));
        Ok(Rel::new(Op::Union(columns), inputs).then(window).filter(kept).select(&results))
    }
}
