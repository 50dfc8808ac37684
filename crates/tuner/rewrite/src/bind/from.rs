//! Binds `FROM`.

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::{Binder, Bound, Scope, name, names, renamed, unknown};
use crate::tree::{Column, Expr, Join, Relation, Source, TableRef};

impl Scope {
    fn with(mut self, other: Scope) -> Scope {
        self.relations.extend(other.relations);
        self.columns.extend(other.columns);
        self
    }

    fn take(&mut self, name: &str) -> Bound<Column> {
        match self.columns.iter().position(|column| column.name == name) {
            Some(at) => Ok(self.columns.remove(at)),
            None => unknown("a USING that the rewriter cannot resolve"),
        }
    }
}

impl Binder<'_, '_> {
    pub(super) fn from(&mut self, from: &[ast::TableWithJoins]) -> Bound<(Vec<Relation>, Scope)> {
        let (mut relations, mut scope) = (Vec::new(), Scope::default());
        for item in from {
            let joined = self.joined(item, &scope, &mut relations)?;
            scope = scope.with(joined);
        }
        Ok((relations, scope))
    }

    /// `before` is what precedes the last comma: `LATERAL` sees it, and `ON` does not.
    fn joined(
        &mut self,
        item: &ast::TableWithJoins,
        before: &Scope,
        relations: &mut Vec<Relation>,
    ) -> Bound<Scope> {
        let mut scope = match &item.relation {
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                self.nested(|binder| binder.joined(table_with_joins, before, relations))?
            }
            first => {
                let (relation, scope) = self.relation(first, before.clone())?;
                relations.push(relation);
                scope
            }
        };
        for join in &item.joins {
            let (kind, constraint) = match &join.join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                    (Join::Inner, on)
                }
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (Join::Left, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (Join::Right, on),
                JoinOperator::FullOuter(on) => (Join::Full, on),
                _ => return unknown("an unknown kind of join"),
            };
            let (mut relation, mut right) =
                self.relation(&join.relation, before.clone().with(scope.clone()))?;
            let mut merged = Vec::new();
            match constraint {
                JoinConstraint::Using(columns) if matches!(kind, Join::Inner | Join::Left) => {
                    for column in columns {
                        let column = names(column)?.pop().unwrap_or_default();
                        let (left, right) = (scope.take(&column)?, right.take(&column)?);
                        relation.on.push(Expr::Column(left.clone()).equals(Expr::Column(right)));
                        merged.push(left);
                    }
                }
                JoinConstraint::On(_) | JoinConstraint::None => {}
                _ => return unknown("NATURAL, or USING in a right or full join"),
            }
            scope = scope.with(right);
            scope.columns.splice(..0, merged);
            if let JoinConstraint::On(on) = constraint {
                relation.on = self.within(scope.clone(), |binder| binder.conjuncts(Some(on)))?;
            }
            relations.push(Relation { join: kind, ..relation });
        }
        Ok(scope)
    }

    fn relation(&mut self, factor: &TableFactor, lateral: Scope) -> Bound<(Relation, Scope)> {
        let (alias, source) = match factor {
            TableFactor::Table { name: table, alias, args: None, sample: None, .. } => {
                if alias.as_ref().is_some_and(|it| !it.columns.is_empty()) {
                    return unknown("a table whose columns are renamed");
                }
                let written = names(table)?;
                (alias_or(alias, &written), self.table(written)?)
            }
            TableFactor::Derived { lateral: is_lateral, subquery, alias, sample: None } => {
                let scope = if *is_lateral { lateral } else { Scope::default() };
                let select = self.within(scope, |binder| binder.query(subquery))?;
                let select = renamed(select, alias.as_ref().map_or(&[], |it| &it.columns))?;
                let is_bare =
                    select.with.is_empty() && select.order.is_empty() && !select.is_limited();
                let source = match select.bare_source() {
                    Some(source) if is_bare && select.from[0].alias.is_empty() => source.clone(),
                    _ => Source::Select(Box::new(select)),
                };
                (alias_or(alias, &["subquery".to_owned()]), source)
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                with_ordinality,
                ..
            }
            | TableFactor::Function { name, alias, args, with_ordinality, .. } => {
                let args = self.within(lateral, |binder| binder.arguments(args))?;
                self.function(names(name)?, args, alias, *with_ordinality)?
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, .. } => {
                let args = self.within(lateral, |binder| binder.exprs(array_exprs))?;
                self.function(vec!["unnest".to_owned()], args, alias, *with_ordinality)?
            }
            TableFactor::NestedJoin { .. } => {
                return unknown("a join in parentheses on the right of another");
            }
            _ => return unknown("an unknown kind of relation"),
        };
        let relation = self.cx.relation(&alias, source);
        let names = self.cx.column_names(&relation).into_iter();
        let columns = Vec::from_iter(names.map(|name| Column { relation: relation.id, name }));
        Ok((relation, Scope { relations: vec![(alias, columns.clone())], columns }))
    }

    fn table(&self, written: Vec<String>) -> Bound<Source> {
        if let Some((_, id)) =
            self.ctes.iter().rfind(|(name, _)| written == std::slice::from_ref(name))
        {
            return Ok(Source::Cte(*id));
        }
        match self.cx.table(&written) {
            Some(facts) => Ok(Source::Table(TableRef { written, facts })),
            None => unknown("a relation that the rewriter cannot find"),
        }
    }

    fn function(
        &self,
        function: Vec<String>,
        args: Vec<Expr>,
        alias: &Option<ast::TableAlias>,
        with_ordinality: bool,
    ) -> Bound<(String, Source)> {
        let named = alias_or(alias, &function);
        let given =
            Vec::from_iter(alias.iter().flat_map(|it| &it.columns).map(|it| name(&it.name)));
        let call = Expr::Call(Box::new(self.call(function, args)?));
        let Some(mut columns) = self.cx.function_columns(&call, &named, with_ordinality) else {
            return unknown("a function in FROM whose columns the rewriter cannot tell");
        };
        columns.iter_mut().zip(given).for_each(|(column, name)| column.0 = name);
        Ok((named, Source::Function { call, with_ordinality, columns }))
    }
}

fn alias_or(alias: &Option<ast::TableAlias>, own: &[String]) -> String {
    alias.as_ref().map(|it| name(&it.name)).or_else(|| own.last().cloned()).unwrap_or_default()
}
