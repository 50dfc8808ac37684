//! Writes a query of PostgreSQL's in the engine's dialect. Any form that is not named here or in
//! `expr` is refused, since it may mean something else to the engine.

use planwright_types::Expr as Literal;
use sqlparser::ast::{
    Distinct, Expr, FunctionArg, FunctionArgExpr, GroupByExpr, Ident, Join, JoinConstraint,
    JoinOperator, LimitClause, OrderByExpr, OrderByKind, Query, Select, SelectFlavor, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, TableAlias, TableFactor,
    TableWithJoins,
};

use super::definitions::check_length;
use super::names::{self, folded, identifier, quoted};
use super::sources::Sources;
use super::{PG_CATALOG, SCHEMAS, unsupported};
use crate::wire::error::{PgError, Result};

pub struct Translator<'t, 'a> {
    pub sources: &'t mut Sources<'a>,
    /// The client's.
    pub parameters: &'t [Literal],
    /// The CTEs in scope.
    ctes: Vec<String>,
    /// Whether a name may mean a column of an outer query.
    is_correlated: bool,
    /// The aliases that the engine would take for such a column.
    pub hiding: Vec<String>,
}

/// What becomes of a query's columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    /// They have names: it is the statement, or stands in FROM or WITH.
    Named,
    Value,
    /// They are only compared, so a `regclass` may be its OID.
    Compared,
}

impl<'t, 'a> Translator<'t, 'a> {
    pub fn new(sources: &'t mut Sources<'a>, parameters: &'t [Literal]) -> Self {
        Translator {
            sources,
            parameters,
            ctes: Vec::new(),
            is_correlated: false,
            hiding: Vec::new(),
        }
    }

    /// Separated by commas.
    pub fn list<T>(
        &mut self,
        items: &[T],
        translate: impl Fn(&mut Self, &T) -> Result<String>,
    ) -> Result<String> {
        let mut sql = String::new();
        for item in items {
            sql += if sql.is_empty() { "" } else { ", " };
            sql += &translate(self, item)?;
            check_length(&sql)?;
        }
        Ok(sql)
    }

    /// Nothing if there is no `expr`.
    pub fn clause(&mut self, keyword: &str, expr: Option<&Expr>) -> Result<String> {
        expr.map_or(Ok(String::new()), |expr| Ok(format!(" {keyword} {}", self.expr(expr)?)))
    }

    pub fn query(&mut self, query: &Query, output: Output) -> Result<String> {
        self.subquery(query, output, output != Output::Named)
    }

    fn subquery(&mut self, query: &Query, output: Output, sees_outer: bool) -> Result<String> {
        let was_correlated = self.is_correlated;
        self.is_correlated |= sees_outer;
        let sql = self.branch(query, output, &[]);
        self.is_correlated = was_correlated;
        sql
    }

    fn branch(&mut self, query: &Query, mut output: Output, texts: &[usize]) -> Result<String> {
        let Query { with, body, order_by, limit_clause, fetch, locks, for_clause, .. } = query;
        if fetch.is_some() || !locks.is_empty() || for_clause.is_some() {
            return Err(unsupported(query));
        }
        if with.as_ref().is_some_and(|with| with.recursive) {
            return Err(unsupported("WITH RECURSIVE"));
        }
        let (outer_ctes, mut sql) = (self.ctes.len(), String::new());
        for cte in with.iter().flat_map(|with| &with.cte_tables) {
            let (keyword, alias) = (if sql.is_empty() { "WITH" } else { "," }, alias(&cte.alias)?);
            sql += &format!("{keyword} {alias} AS ({}) ", self.query(&cte.query, Output::Named)?);
            check_length(&sql)?;
            self.ctes.push(folded(&cte.alias.name));
        }
        if order_by.is_some() {
            output = Output::Named;
        }
        let mut texts = texts.to_vec();
        if matches!(**body, SetExpr::SetOperation { .. }) {
            texts.extend(self.literal_columns(body));
        }
        sql += &self.body(body, output, &texts)?;
        match order_by.as_ref().map(|it| &it.kind) {
            Some(OrderByKind::Expressions(keys)) => sql += &self.order_by(keys)?,
            Some(OrderByKind::All(_)) => return Err(unsupported("ORDER BY ALL")),
            None => {}
        }
        match limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                sql += &self.clause("LIMIT", limit.as_ref())?;
                sql += &self.clause("OFFSET", offset.as_ref().map(|it| &it.value))?;
            }
            Some(other) => return Err(unsupported(other)),
            None => {}
        }
        self.ctes.truncate(outer_ctes);
        Ok(sql)
    }

    /// To PostgreSQL, NULL is the greatest value. The engine puts it last in either direction.
    pub fn order_by(&mut self, keys: &[OrderByExpr]) -> Result<String> {
        let keys = self.list(keys, |this, key| {
            let is_descending = key.options.asc == Some(false);
            let direction = if is_descending { "DESC" } else { "ASC" };
            let nulls =
                if key.options.nulls_first.unwrap_or(is_descending) { "FIRST" } else { "LAST" };
            Ok(format!("{} {direction} NULLS {nulls}", this.expr(&key.expr)?))
        })?;
        Ok(if keys.is_empty() { keys } else { format!(" ORDER BY {keys}") })
    }

    /// The columns in which some branch has a quoted literal. They must be text in every branch:
    /// `SELECT 10 UNION SELECT '010'` is of numbers to PostgreSQL, and of text to the engine.
    fn literal_columns(&self, body: &SetExpr) -> Vec<usize> {
        match body {
            SetExpr::Select(select) => {
                let items = select.projection.iter().map(item_expr).enumerate();
                items.filter_map(|(at, expr)| self.text_literal(expr?).and(Some(at))).collect()
            }
            SetExpr::Query(query) => self.literal_columns(&query.body),
            SetExpr::SetOperation { left, right, .. } => {
                [self.literal_columns(left), self.literal_columns(right)].concat()
            }
            _ => Vec::new(),
        }
    }

    fn body(&mut self, body: &SetExpr, output: Output, texts: &[usize]) -> Result<String> {
        use SetQuantifier::{All, Distinct, None};
        Ok(match body {
            SetExpr::Select(select) => self.select(select, output, texts)?,
            SetExpr::Query(query) => format!("({})", self.branch(query, output, texts)?),
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier: all @ (All | Distinct | None),
                right,
            } if *op != SetOperator::Minus => {
                let (left, right) =
                    (self.body(left, output, texts)?, self.body(right, output, texts)?);
                let sql = format!("({left}) {op} {all} ({right})");
                check_length(&sql).map(|()| sql)?
            }
            SetExpr::Values(values) if texts.is_empty() => {
                let width = values.rows.first().map_or(0, |row| row.len());
                let names = Vec::from_iter((1..=width).map(|at| format!("column{at}"))).join(", ");
                let rows = self.list(&values.rows, |this, row| {
                    Ok(format!("({})", this.list(row, |this, it| this.output(it, output))?))
                })?;
                format!("SELECT * FROM (VALUES {rows}) AS _values({names})")
            }
            other => return Err(unsupported(other)),
        })
    }

    fn output(&mut self, expr: &Expr, output: Output) -> Result<String> {
        if output == Output::Compared { self.operand(expr) } else { self.expr(expr) }
    }

    fn select(&mut self, select: &Select, output: Output, texts: &[usize]) -> Result<String> {
        let GroupByExpr::Expressions(groups, modifiers) = &select.group_by else {
            return Err(unsupported(&select.group_by));
        };
        // sqlparser reads these clauses of other databases in any dialect.
        let is_standard = select.flavor == SelectFlavor::Standard
            && (select.top.is_none() && select.exclude.is_none() && select.into.is_none())
            && (select.prewhere.is_none() && select.qualify.is_none())
            && (select.lateral_views.is_empty() && select.connect_by.is_empty())
            && (select.cluster_by.is_empty() && select.distribute_by.is_empty())
            && (select.sort_by.is_empty()
                && select.named_window.is_empty()
                && modifiers.is_empty());
        if !is_standard {
            return Err(unsupported(select));
        }
        let distinct = match &select.distinct {
            Some(Distinct::On(keys)) => format!("DISTINCT ON ({}) ", self.list(keys, Self::expr)?),
            Some(Distinct::Distinct) => "DISTINCT ".to_owned(),
            Some(Distinct::All) | None => String::new(),
        };
        // In the engine an alias hides an outer query's column, so needless ones are left out.
        let is_named = output == Output::Named || !groups.is_empty() || !distinct.is_empty();
        let outer_aliases = self.hiding.len();
        let items = Vec::from_iter(select.projection.iter().enumerate());
        let items = self.list(&items, |this, &(at, item)| {
            let (expr, name) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, super::expr::column_name(expr)),
                SelectItem::ExprWithAlias { alias, .. } if ends_expression(alias) => {
                    return Err(unsupported(format_args!("{alias} after a value")));
                }
                SelectItem::ExprWithAlias { expr, alias } => (expr, folded(alias)),
                _ if texts.is_empty() => return wildcard(item),
                _ => return Err(unsupported("* in a set operation with a quoted literal")),
            };
            let mut sql = this.output(expr, output)?;
            if texts.contains(&at) && this.text_literal(expr).is_none() {
                sql = this.helper("require_text", &[sql])?;
            }
            if is_named && this.is_correlated && name != super::expr::column_name(expr) {
                this.hiding.push(name.clone());
            }
            Ok(if is_named { format!("{sql} AS {}", quoted(&name)) } else { sql })
        })?;
        let mut sql = format!("SELECT {distinct}{items}");
        if !select.from.is_empty() {
            sql += &format!(" FROM {}", self.list(&select.from, Self::joined)?);
        }
        sql += &self.clause("WHERE", select.selection.as_ref())?;
        let having = self.clause("HAVING", select.having.as_ref())?;
        self.hiding.truncate(outer_aliases);
        if !groups.is_empty() {
            sql += &format!(" GROUP BY {}", self.list(groups, Self::expr)?);
        }
        Ok(sql + &having)
    }

    fn joined(&mut self, tables: &TableWithJoins) -> Result<String> {
        let mut sql = self.table(&tables.relation)?;
        for join @ Join { relation, join_operator, .. } in &tables.joins {
            let (kind, constraint) = match join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) => ("INNER", on),
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ("LEFT", on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ("RIGHT", on),
                JoinOperator::FullOuter(on) => ("FULL", on),
                JoinOperator::CrossJoin(on) => ("CROSS", on),
                _ => return Err(unsupported(join)),
            };
            let table = format!("{kind} JOIN {}", self.table(relation)?);
            sql += &match constraint {
                JoinConstraint::On(on) => format!(" {table} ON {}", self.expr(on)?),
                JoinConstraint::Using(columns) => {
                    let columns =
                        self.list(columns, |_, it| Ok(quoted(&names::path(it)?.join("."))))?;
                    format!(" {table} USING ({columns})")
                }
                JoinConstraint::Natural => format!(" NATURAL {table}"),
                JoinConstraint::None => format!(" {table}"),
            };
            check_length(&sql)?;
        }
        Ok(sql)
    }

    fn table(&mut self, table: &TableFactor) -> Result<String> {
        let (sql, given) = match table {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                with_ordinality: false,
                sample: None,
                ..
            } if with_hints.is_empty() => {
                let path = names::path(name)?;
                let sql = match args {
                    Some(args) => self.table_function(&names::unqualified(name)?, &args.args)?,
                    None => self.named_table(&path)?,
                };
                match (alias, path.last()) {
                    (None, Some(name)) => return Ok(format!("{sql} AS {}", quoted(name))),
                    _ => (sql, alias),
                }
            }
            TableFactor::Derived { subquery, alias, sample: None, lateral } => {
                let keyword = if *lateral { "LATERAL " } else { "" };
                (format!("{keyword}({})", self.subquery(subquery, Output::Named, *lateral)?), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (format!("({})", self.joined(table_with_joins)?), alias)
            }
            other => return Err(unsupported(other)),
        };
        let Some(given) = given else { return Ok(sql) };
        Ok(format!("{sql} AS {}", alias(given)?))
    }

    fn named_table(&mut self, path: &[String]) -> Result<String> {
        let (schema, name) = match path {
            [name] if self.ctes.contains(name) => return Ok(quoted(name)),
            [name] => (PG_CATALOG, name),
            [.., schema, name] if path.len() == 2 || path[0] == "planwright" => (&**schema, name),
            _ => return Err(unsupported(path.join("."))),
        };
        if SCHEMAS.contains(&schema)
            && let Some(view) = self.sources.expand(schema, name, None)?
        {
            return Ok(view);
        }
        let written = path.join(".");
        if (path.len() == 1 || !SCHEMAS.contains(&schema)) && self.sources.is_in_folder(name)? {
            let what = format!("using {written} and the catalog in one statement");
            return Err(PgError::unsupported(what, "query them apart"));
        }
        let cause = format!("there is no table or view named {written:.200}");
        Err(PgError::new("42P01", cause, "check its name, or use SHOW TABLES and DESCRIBE"))
    }

    fn table_function(&mut self, name: &str, args: &[FunctionArg]) -> Result<String> {
        match (name, args) {
            ("generate_series" | "unnest", _) => {
                Ok(format!("{name}({})", self.list(args, |this, it| this.expr(argument(it)?))?))
            }
            ("pg_get_keywords", []) => self.helper(name, &[]),
            _ => Err(unsupported(format_args!("the table function {name}"))),
        }
    }
}

pub fn argument(argument: &FunctionArg) -> Result<&Expr> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
        other => Err(unsupported(format_args!("the argument {other}"))),
    }
}

/// sqlparser finds an alias in `name 'abc'` and `a ISNULL`, which PostgreSQL reads as one value.
fn ends_expression(alias: &Ident) -> bool {
    alias.quote_style.map_or(folded(alias) == "isnull", |quote| quote == '\'')
}

fn item_expr(item: &SelectItem) -> Option<&Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

fn wildcard(item: &SelectItem) -> Result<String> {
    match item {
        SelectItem::Wildcard(_) => Ok("*".to_owned()),
        SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
            Ok(format!("{}.*", quoted(&names::unqualified(table)?)))
        }
        other => Err(unsupported(other)),
    }
}

fn alias(alias: &TableAlias) -> Result<String> {
    if alias.columns.iter().any(|it| it.data_type.is_some()) {
        return Err(unsupported(alias));
    }
    let columns = Vec::from_iter(alias.columns.iter().map(|it| identifier(&it.name))).join(", ");
    let name = identifier(&alias.name);
    Ok(if columns.is_empty() { name } else { format!("{name}({columns})") })
}
