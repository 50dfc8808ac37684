//! ASOF JOIN, as one sort of both sides together.
//!
//! Within each key, rows are ordered so that those of the right which satisfy the inequality come
//! before a row of the left, the nearest last. Its match is then the last right row before it.
//! Equal times would break this, so the right's go first for `>=` and last for `>`. So would
//! NULLs, which partitions and sorts take as values: right rows with one are dropped first, and
//! left rows without a time go before all others.

use planwright_aggregates::{
    Aggregate, Frame, FrameUnit, SortKey, WindowCall, WindowFunction, aggregate,
};
use planwright_types::{Column, CompareOp, Error, Expr, Kind, Result, Value, build};

use super::expr::negated_if;
use super::scope::Scope;
use super::{Binder, null};
use crate::rel::firsts;
use crate::rewrite::ids::renaming;
use crate::{JoinKind, Op, Rel};

/// `sides[0] op sides[1]`, with the left input's expression first.
struct Comparison {
    op: CompareOp,
    sides: [Expr; 2],
}

fn comparison(term: &Expr, left: &Rel, right: &Rel) -> Option<Comparison> {
    use CompareOp::{Eq, Gt, GtEq, Lt, LtEq, NotDistinct};
    let (&Kind::Compare(op @ (Eq | NotDistinct | Lt | LtEq | Gt | GtEq)), [one, other]) =
        (&term.kind, term.args.as_slice())
    else {
        return None;
    };
    let uses =
        |expr: &Expr| [left, right].map(|side| !expr.columns().is_disjoint(&side.column_ids()));
    let (op, sides) = match (uses(one), uses(other)) {
        ([true, false], [false, true]) => (op, [one, other]),
        ([false, true], [true, false]) => (op.commuted(), [other, one]),
        _ => return None,
    };
    Some(Comparison { op, sides: sides.map(Expr::clone) })
}

impl Binder<'_> {
    pub fn asof(
        &mut self,
        left: Rel,
        right: Rel,
        kind: JoinKind,
        on: Vec<Expr>,
        scope: &mut Scope,
    ) -> Result<Rel> {
        use CompareOp::{Eq, Gt, Lt, LtEq, NotDistinct};
        let (mut terms, mut times, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for term in &on {
            match comparison(term, &left, &right) {
                Some(key @ Comparison { op: Eq | NotDistinct, .. }) => terms.push(key),
                Some(time) => times.push(time),
                None => others.push(term.clone()),
            }
        }
        let Ok([time]) = <[Comparison; 1]>::try_from(times) else {
            let next = "compare one column with <, <=, > or >=, and the others with =";
            return Err(Error::invalid("ASOF JOIN needs exactly one inequality", next));
        };
        let (descending, is_strict) = (matches!(time.op, Lt | LtEq), matches!(time.op, Lt | Gt));
        let of_left = left.column_ids();
        if others.iter().any(|term| !term.columns().is_disjoint(&of_left)) {
            let [_, expr] = time.sides;
            let nearest = SortKey { expr, descending: !descending, nulls_first: false };
            return self.nearest_of_all_matches(left, right, kind, on, nearest);
        }
        terms.push(time);
        let needed = terms.iter().filter(|term| term.op != NotDistinct);
        others.extend(needed.map(|term| build::is_not_null(term.sides[1].clone())));
        let right = right.filter(others);

        // Each row has the left's columns, the right's, the keys, the time, and its side.
        let originals = [left.columns(), right.columns()];
        let mut inputs = Vec::new();
        for (side, rel) in [left, right].into_iter().enumerate() {
            let values = originals.iter().enumerate().flat_map(|(owner, columns)| {
                columns.iter().map(move |it| if owner == side { it.expr() } else { null(&it.ty) })
            });
            let keys = terms.iter().map(|term| term.sides[side].clone());
            let row = values.chain(keys).chain([Value::boolean(side == 1).into()]);
            inputs.push(rel.then(Op::Project(row.map(|expr| self.ids.define(expr)).collect())));
        }
        let columns = self.ids.like(&inputs[0].columns());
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
        let matched = firsts(&calls);
        let mut kept = vec![build::not(is_right.expr())];
        if kind != JoinKind::Left {
            let is_alone = build::is_null(matched[of_right.len()].expr());
            kept.push(negated_if(kind != JoinKind::Anti, is_alone));
        }
        let order = vec![
            SortKey { expr: time.expr(), descending, nulls_first: true },
            SortKey { expr: is_right.expr(), descending: !is_strict, nulls_first: false },
        ];
        let window =
            Op::Window { partition: keys.iter().map(Column::expr).collect(), order, calls };
        let results = [of_left, &matched[..of_right.len()]].concat();
        scope.rename(&renaming(&originals.concat(), &results));
        Ok(Rel::new(Op::Union(columns), inputs).then(window).filter(kept).select(&results))
    }

    /// A further condition on the left makes each left row see other right rows, so one sort
    /// cannot serve them all.
    fn nearest_of_all_matches(
        &mut self,
        left: Rel,
        right: Rel,
        kind: JoinKind,
        on: Vec<Expr>,
        nearest: SortKey,
    ) -> Result<Rel> {
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            return Ok(left.join(kind, right, on));
        }
        let (left, row) = left.numbered(Vec::new(), Vec::new(), &mut self.ids);
        self.first_of_each(left.join(kind, right, on), vec![row.expr()], vec![nearest])
    }
}
