//! PIVOT and UNPIVOT in FROM, where the statement lists the values or the columns.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use planwright_types::{CompareOp, Error, Expr, Result, Type, Value, build, eval, refuse};
use sqlparser::ast::{self, ExprWithAlias, Ident, PivotValueSource};

use super::calls::Call;
use super::expr::column_name;
use super::frame::Frame;
use super::from::Table;
use super::scope::{Scope, unknown};
use super::{Binder, Bound};
use crate::Op;

/// The columns of `scope` that no expression in `used` reads.
fn others<'e>(scope: &Scope, used: impl Iterator<Item = &'e Expr>) -> Result<Vec<(String, Expr)>> {
    let used: BTreeSet<_> = used.flat_map(Expr::columns).collect();
    let all: Vec<_> = scope
        .visible()
        .map(|it| it.value.clone().map(|value| (it.name.clone(), value)))
        .try_collect()?;
    Ok(all.into_iter().filter(|(_, value)| value.columns().is_disjoint(&used)).collect())
}

impl Binder<'_> {
    /// Groups by the other columns, with each aggregate once for each value, filtered to its rows.
    pub fn pivot(
        &mut self,
        (input, scope): Table,
        calls: &[ExprWithAlias],
        keys: &[ast::Expr],
        values: &PivotValueSource,
    ) -> Result<Bound> {
        let ([key], PivotValueSource::List(values)) = (keys, values) else {
            return Err(Error::unsupported(
                "PIVOT on several columns, or without a list of values",
            ));
        };
        let ((key, aggregates), frame) = self.within(Frame::new(scope), |binder| {
            let key = binder.expr(key)?;
            let aggregates = calls.iter().map(|call| match &call.expr {
                ast::Expr::Function(function) if function.over.is_none() => {
                    binder.aggregate(&Call::new(function)?)
                }
                _ => Err(Error::unsupported("PIVOT of anything but an aggregate")),
            });
            Ok((key, aggregates.collect::<Result<Vec<_>>>()?))
        })?;
        let used = || aggregates.iter().flat_map(|call| call.exprs()).chain([&key]);
        frame.forbid(.., used(), "PIVOT")?;
        refuse(!frame.pending.is_empty() || key.is_volatile(), "a subquery or random() in PIVOT")?;
        let (mut names, groups): (Vec<_>, Vec<_>) =
            others(&frame.scope, used())?.into_iter().unzip();

        // DuckDB matches the values by their text.
        let key = build::cast(key.clone(), &Type::Varchar, false)?;
        let (mut cells, mut seen) = (Vec::new(), HashSet::new());
        for ExprWithAlias { expr, alias } in values {
            let given = self.pivot_value(expr)?;
            let value = eval::constant(&given, self.context)?;
            let text = value.as_text().unwrap_or("NULL").to_owned();
            if !given.is_unbound() && !seen.insert(value.clone()) {
                return Err(Error::invalid(format!("PIVOT lists {text} twice"), "remove one"));
            }
            let label = alias.as_ref().map_or(text, |alias| alias.value.clone());
            let test = build::compare(CompareOp::NotDistinct, key.clone(), value.into())?;
            for (aggregate, call) in aggregates.iter().zip(calls) {
                let mut cell = aggregate.clone();
                cell.filter =
                    Some(build::and(cell.filter.into_iter().chain([test.clone()]).collect()));
                self.count_nodes(cell.exprs().flat_map(Expr::nodes).count())?;
                cells.push((self.ids.column(cell.ty.clone()), cell));
                names.push(match &call.alias {
                    Some(alias) => format!("{label}_{}", alias.value),
                    None if calls.len() > 1 => format!("{label}_{}", self.name_of(&call.expr)?),
                    None => label.clone(),
                });
            }
        }
        let groups = groups.into_iter().map(|key| self.ids.define(key)).collect();
        Ok(Bound::new(input.then(Op::Aggregate { groups, aggregates: cells }), names))
    }

    /// As text. A bare name stands for its own text.
    fn pivot_value(&mut self, written: &ast::Expr) -> Result<Expr> {
        if let Some([name]) = column_name(written) {
            return Ok(Value::text(&name.value).into());
        }
        let value = self.standalone([written], "PIVOT")?.0.remove(0);
        refuse(!value.is_constant(), "a value of PIVOT that is not constant")?;
        build::cast(value, &Type::Varchar, false)
    }

    /// Unnests a list of the columns' names beside a list of their values.
    pub fn unpivot(
        &mut self,
        (input, scope): Table,
        name: &Ident,
        value: &ast::Expr,
        columns: &[ExprWithAlias],
        keeps_nulls: bool,
    ) -> Result<Bound> {
        let refusal = || Error::unsupported("UNPIVOT of anything but single columns");
        let Some([value]) = column_name(value) else { return Err(refusal()) };
        let (mut labels, mut values) = (Vec::new(), Vec::new());
        for ExprWithAlias { expr, alias } in columns {
            let Some([column]) = column_name(expr) else { return Err(refusal()) };
            let known = || scope.visible().map(|entry| entry.name.as_str());
            let entry = (scope.find(None, &column.value)?)
                .ok_or_else(|| unknown("column", &column.value, known()))?;
            labels.push(Value::text(alias.as_ref().map_or(&entry.name, |it| &it.value)).into());
            values.push(entry.value.clone()?);
        }
        let (mut names, mut outputs): (Vec<_>, Vec<_>) =
            others(&scope, values.iter())?.into_iter().unzip();
        let labels = self.items_of(self.call("list_value", labels)?)?;
        let values = self.items_of(self.call("list_value", values)?)?;
        let has_value = (!keeps_nulls).then(|| build::is_not_null(values.0.expr()));
        names.extend([name.value.clone(), value.value.clone()]);
        outputs.extend([labels.0.expr(), values.0.expr()]);
        let rel = input.then(Op::Unnest(vec![labels, values])).filter(Vec::from_iter(has_value));
        let outputs = outputs.into_iter().map(|expr| self.ids.define(expr)).collect();
        Ok(Bound::new(rel.then(Op::Project(outputs)), names))
    }
}
