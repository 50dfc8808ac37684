//! LIMIT, OFFSET and FETCH.

use planwright_aggregates::SortKey;
use planwright_types::{CompareOp, Expr, Result, Type, Value, build, eval, refuse};
use sqlparser::ast;

use super::Binder;
use super::query::Parts;
use crate::{Op, Rel};

impl Binder<'_> {
    pub fn limit(&mut self, rel: Rel, parts: &Parts) -> Result<Rel> {
        if parts.count.or(parts.offset).is_none() && parts.fetch.is_none() {
            return Ok(rel);
        }
        let one = ast::Expr::value(ast::Value::Number("1".into(), false));
        let none = ast::Expr::value(ast::Value::Null);
        let count = parts.count.or(parts.fetch.map(|it| it.quantity.as_ref().unwrap_or(&one)));
        let written = [count.unwrap_or(&none), parts.offset.unwrap_or(&none)];
        // LIMIT sees no outer columns.
        let outer = std::mem::take(&mut self.text.frames);
        let bounds = self.standalone(written, "LIMIT");
        self.text.frames = outer;
        let (bounds, mut frame) = bounds?;
        refuse(bounds.iter().any(Expr::is_volatile), "a volatile LIMIT or OFFSET")?;
        let unsigned = |bound: &Expr| {
            build::cast(build::cast(bound.clone(), &Type::BigInt, false)?, &Type::UBigInt, false)
        };
        let (count, offset) = (unsigned(&bounds[0])?, unsigned(&bounds[1])?);
        if frame.pending.is_empty() {
            let (count, offset) = (self.row_count(&count)?, self.row_count(&offset)?.unwrap_or(0));
            let is_needed = count.is_some() || offset > 0;
            return Ok(if is_needed { rel.then(Op::Limit { count, offset }) } else { rel });
        }
        // The bounds come from subqueries, so rows are numbered and filtered.
        let columns = rel.columns();
        let (rel, number) = rel.numbered(Vec::new(), Vec::new(), &mut self.ids);
        let offset = build::coalesce(vec![offset, Value::integer(0).into()])?;
        let place = self.call("-", vec![number.expr(), offset])?;
        let is_beyond = build::compare(CompareOp::Gt, place.clone(), count)?;
        let kept = vec![
            build::compare(CompareOp::Gt, place, Value::integer(0).into())?,
            build::compare(CompareOp::Distinct, is_beyond, Value::boolean(true).into())?,
        ];
        let order = vec![SortKey { expr: number.expr(), descending: false, nulls_first: false }];
        Ok(frame.filter(rel, kept).then(Op::Sort(order)).select(&columns))
    }

    fn row_count(&self, count: &Expr) -> Result<Option<u64>> {
        let count =
            eval::constant(count, self.context).map_err(|error| error.at("LIMIT or OFFSET"))?;
        Ok(count.as_i128().map(|count| count as u64))
    }
}
