//! Parses a statement, and resolves its names. Whatever is not known here declines the statement.
//!
//! The parser's grammar is not the server's, and some of its nodes are dropped here. So the
//! caller prints the tree, and has the server confirm that the text means what the original does.

mod expr;
mod from;

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use sqlparser::ast::{self, Expr as Ast, SelectItem, SetExpr, SetQuantifier};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::Declined;
use crate::context::Context;
use crate::forms::implied_name;
use crate::tree::{
    Column, Cte, Distinct, Expr, Grouping, Id, Order, Output, Relation, Select, Source,
};

/// With the next two, this bounds the stack that a tree can take.
const MAX_TOKENS: usize = 20_000;
const MAX_DEPTH: usize = 60;
/// Of the operands of one `AND` or `OR`, and of the branches of one `UNION`.
const MAX_CHAIN: usize = 300;

const OUTER_AGGREGATE: &str = "an aggregate that belongs to an outer query";

type Bound<T> = Result<T, Declined>;

fn unknown<T>(what: &str) -> Bound<T> {
    Err(Declined(format!("it has {what}")))
}

pub fn statement(cx: &Context, sql: &str) -> Bound<Select> {
    if code_tokens(sql).count() > MAX_TOKENS {
        return unknown(&format!("over {MAX_TOKENS} tokens"));
    }
    let query = parse(sql, |parser| parser.parse_query())?;
    Binder::new(cx, &[]).query(&query)
}

/// `_1`, `_2` and so on stand for `holes`.
pub fn template(cx: &Context, sql: &str, holes: &[&Expr]) -> Bound<Expr> {
    Binder::new(cx, holes).expr(&parse(sql, |parser| parser.parse_expr())?)
}

pub fn data_type(sql: &str) -> Option<ast::DataType> {
    parse(sql, |parser| parser.parse_data_type()).ok()
}

/// The parser's own message may quote a value, so it is left out.
fn parse<T>(
    sql: &str,
    read: impl FnOnce(&mut Parser) -> Result<T, sqlparser::parser::ParserError>,
) -> Bound<T> {
    let parser = Parser::new(&PostgreSqlDialect {}).with_recursion_limit(MAX_DEPTH);
    let parsed = parser.try_with_sql(sql).ok().and_then(|mut parser| {
        let parsed = read(&mut parser).ok()?;
        while parser.consume_token(&Token::SemiColon) {}
        (parser.peek_token().token == Token::EOF).then_some(parsed)
    });
    parsed.map_or_else(|| unknown("syntax that the rewriter cannot parse"), Ok)
}

struct Binder<'a, 'c> {
    cx: &'a Context<'c>,
    holes: &'a [&'a Expr],
    /// The innermost last, as are `ctes`.
    scopes: Vec<Scope>,
    ctes: Vec<(String, Id)>,
    windows: Vec<ast::NamedWindowDefinition>,
    depth: usize,
}

#[derive(Clone, Default)]
struct Scope {
    /// Each with its alias and its columns.
    relations: Vec<(String, Vec<Column>)>,
    /// What `*` gives: `USING` merges two columns into one.
    columns: Vec<Column>,
}

fn name(ident: &ast::Ident) -> String {
    let value = &ident.value[..ident.value.floor_char_boundary(63)];
    if ident.quote_style.is_some() { value.to_owned() } else { value.to_ascii_lowercase() }
}

fn names(object: &ast::ObjectName) -> Bound<Vec<String>> {
    let parts = object.0.iter().map(|part| part.as_ident().map(name));
    parts.collect::<Option<_>>().map_or_else(|| unknown("an unknown kind of name"), Ok)
}

impl<'a, 'c> Binder<'a, 'c> {
    fn new(cx: &'a Context<'c>, holes: &'a [&'a Expr]) -> Self {
        let (scopes, ctes, windows) = Default::default();
        Binder { cx, holes, scopes, ctes, windows, depth: 0 }
    }

    fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Bound<T>) -> Bound<T> {
        if self.depth == MAX_DEPTH {
            return unknown(&format!("over {MAX_DEPTH} levels of nesting"));
        }
        self.depth += 1;
        let bound = bind(self);
        self.depth -= 1;
        bound
    }

    fn within<T>(&mut self, scope: Scope, bind: impl FnOnce(&mut Self) -> Bound<T>) -> Bound<T> {
        self.scopes.push(scope);
        let bound = bind(self);
        self.scopes.pop();
        bound
    }

    fn query(&mut self, query: &ast::Query) -> Bound<Select> {
        if !query.locks.is_empty() || query.fetch.as_ref().is_some_and(|it| it.with_ties) {
            return unknown("a locking clause or WITH TIES");
        }
        let outer = self.ctes.len();
        let mut with = Vec::new();
        for (list, cte) in
            query.with.iter().flat_map(|it| it.cte_tables.iter().map(move |cte| (it, cte)))
        {
            with.push(self.nested(|binder| binder.cte(cte, list.recursive))?);
        }
        let order = match query.order_by.as_ref().map(|it| &it.kind) {
            Some(ast::OrderByKind::Expressions(order)) => &order[..],
            _ => &[],
        };
        let mut select = self.nested(|binder| binder.body(&query.body, order))?;
        let (limit, offset) = match &query.limit_clause {
            Some(ast::LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|it| &it.value))
            }
            _ => (None, None),
        };
        let limit = limit.or(query.fetch.as_ref().and_then(|it| it.quantity.as_ref()));
        if let Some(limit) = limit {
            select.limit = Some(self.expr(limit)?);
        } else if query.fetch.is_some() {
            select.limit = Some(Expr::integer(1));
        }
        if let Some(offset) = offset {
            select.offset = Some(self.expr(offset)?);
        }
        let sources = select.from.iter().flat_map(|it| it.source.exprs());
        if sources.chain(&select.limit).chain(&select.offset).any(|it| it.any(Expr::is_aggregate)) {
            return unknown(OUTER_AGGREGATE);
        }
        select.with.splice(..0, with);
        self.ctes.truncate(outer);
        Ok(select)
    }

    fn cte(&mut self, cte: &ast::Cte, is_recursive: bool) -> Bound<Cte> {
        let materialized =
            cte.materialized.as_ref().map(|it| *it == ast::CteAsMaterialized::Materialized);
        let (id, name) = (self.cx.fresh_id(), name(&cte.alias.name));
        let bind = |binder: &mut Self, select: Bound<Select>| {
            let select = renamed(select?, &cte.alias.columns)?;
            let bound = Cte { id, name: name.clone(), select, materialized, is_recursive };
            binder.cx.learn_cte(&bound);
            binder.ctes.push((name.clone(), id));
            Ok(bound)
        };
        // The first branch gives the columns by which the second refers to the CTE.
        if let (true, SetExpr::SetOperation { left, .. }) = (is_recursive, &*cte.query.body) {
            let first = self.body(left, &[]);
            bind(self, first)?;
        }
        let select = self.query(&cte.query);
        bind(self, select)
    }

    fn body(&mut self, body: &SetExpr, order: &[ast::OrderByExpr]) -> Bound<Select> {
        let source = match body {
            SetExpr::Select(select) => return self.select(select, order),
            SetExpr::Query(query) if order.is_empty() => return self.query(query),
            SetExpr::Values(values) => {
                let rows = values.rows.iter().map(|row| self.exprs(&row.content));
                let rows: Vec<Vec<Expr>> = rows.collect::<Bound<_>>()?;
                let names = (1..=rows.first().map_or(0, Vec::len)).map(|n| format!("column{n}"));
                Source::Values { names: names.collect(), rows }
            }
            SetExpr::SetOperation { op, set_quantifier, .. } => {
                let all = *set_quantifier == SetQuantifier::All;
                let (mut first, mut rest) = (body, Vec::new());
                while let SetExpr::SetOperation { left, op: next, set_quantifier, right } = first
                    && (next, *set_quantifier == SetQuantifier::All) == (op, all)
                {
                    rest.push(&**right);
                    first = left;
                }
                if rest.len() > MAX_CHAIN {
                    return unknown(&format!("a union of over {MAX_CHAIN} branches"));
                }
                let branches = [first].into_iter().chain(rest.into_iter().rev());
                let branches = branches.map(|it| self.nested(|binder| binder.body(it, &[])));
                Source::SetOp { op: *op, all, branches: branches.collect::<Bound<_>>()? }
            }
            _ => return unknown("a kind of query that the rewriter does not know"),
        };
        let mut select = self.cx.select_all(self.cx.relation("", source));
        if !select.names().iter().all_unique() {
            return unknown("a union with two columns of one name");
        }
        select.order = self.order(order, &select.outputs)?;
        Ok(select)
    }

    fn select(&mut self, ast: &ast::Select, order: &[ast::OrderByExpr]) -> Bound<Select> {
        let (from, scope) = self.from(&ast.from)?;
        let outer_windows = std::mem::replace(&mut self.windows, ast.named_window.clone());
        let select = self.within(scope.clone(), |binder| {
            let mut select = Select { from, ..Select::default() };
            for item in &ast.projection {
                select.outputs.extend(binder.outputs(item, &scope)?);
            }
            select.filter = binder.conjuncts(ast.selection.as_ref())?;
            select.having = binder.conjuncts(ast.having.as_ref())?;
            if let ast::GroupByExpr::Expressions(exprs, _) = &ast.group_by {
                for expr in exprs {
                    select.group.push(binder.group_item(expr, &select.outputs, &scope)?);
                }
            }
            select.order = binder.order(order, &select.outputs)?;
            select.distinct = match &ast.distinct {
                None | Some(ast::Distinct::All) => Distinct::No,
                Some(ast::Distinct::Distinct) => Distinct::Rows,
                Some(ast::Distinct::On(exprs)) => {
                    let exprs = exprs.iter().map(|it| binder.sort_key(it, &select.outputs));
                    Distinct::On(exprs.collect::<Bound<_>>()?)
                }
            };
            Ok(select)
        })?;
        self.windows = outer_windows;
        let is_outer = |aggregate: &&Expr| {
            let relations = aggregate.relations();
            !relations.is_empty() && relations.iter().all(|&id| select.relation(id).is_none())
        };
        if select.returns_sets() && !select.from.is_empty() {
            return unknown("a function that returns a set, among the outputs of a table's rows");
        } else if select.aggregates().iter().any(is_outer) {
            return unknown(OUTER_AGGREGATE);
        }
        Ok(select)
    }

    fn outputs(&mut self, item: &SelectItem, scope: &Scope) -> Bound<Vec<Output>> {
        let columns = match item {
            SelectItem::UnnamedExpr(expr) => {
                let expr = self.expr(expr)?;
                return Ok(vec![Output { name: implied_name(&expr), expr }]);
            }
            SelectItem::ExprWithAlias { expr, alias } => {
                return Ok(vec![Output { expr: self.expr(expr)?, name: name(alias) }]);
            }
            SelectItem::Wildcard(_) => &scope.columns[..],
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(of),
                _,
            ) => self.columns_of(&names(of)?.pop().unwrap_or_default())?,
            _ => return unknown("an unknown kind of output"),
        };
        let output = |column: &Column| Output::new(Expr::Column(column.clone()), &column.name);
        Ok(columns.iter().map(output).collect())
    }

    /// An output's number or name, or else an expression.
    fn sort_key(&mut self, expr: &Ast, outputs: &[Output]) -> Bound<Expr> {
        if let Ast::Identifier(ident) = expr
            && let Some(output) = outputs.iter().find(|it| it.name == name(ident))
        {
            return Ok(output.expr.clone());
        }
        let expr = self.expr(expr)?;
        let at = expr.as_integer().and_then(|n| usize::try_from(n).ok()?.checked_sub(1));
        Ok(at.and_then(|at| outputs.get(at)).map_or(expr, |output| output.expr.clone()))
    }

    /// Here a column of `FROM` comes before an output of the same name.
    fn group_item(&mut self, expr: &Ast, outputs: &[Output], scope: &Scope) -> Bound<Expr> {
        let (kind, sets) = match expr {
            Ast::Identifier(ident) if scope.columns.iter().any(|it| it.name == name(ident)) => {
                return self.expr(expr);
            }
            Ast::Tuple(fields) => {
                let fields = fields.iter().map(|it| self.group_item(it, outputs, scope));
                return fields.collect::<Bound<_>>().map(Expr::Row);
            }
            Ast::GroupingSets(sets) => (Grouping::Sets, sets),
            Ast::Rollup(sets) => (Grouping::Rollup, sets),
            Ast::Cube(sets) => (Grouping::Cube, sets),
            _ => return self.sort_key(expr, outputs),
        };
        let sets = sets
            .iter()
            .map(|set| set.iter().map(|it| self.group_item(it, outputs, scope)).collect());
        Ok(Expr::Grouping(kind, sets.collect::<Bound<_>>()?))
    }

    fn order(&mut self, order: &[ast::OrderByExpr], outputs: &[Output]) -> Bound<Vec<Order>> {
        let bound = order.iter().map(|it| {
            let descending = it.options.asc == Some(false);
            let nulls_first = it.options.nulls_first.unwrap_or(descending);
            Ok(Order { expr: self.sort_key(&it.expr, outputs)?, descending, nulls_first })
        });
        bound.collect()
    }
}

/// Applies the list of columns in `AS t (a, b)`.
fn renamed(mut select: Select, columns: &[ast::TableAliasColumnDef]) -> Bound<Select> {
    rename(&mut select, &Vec::from_iter(columns.iter().map(|it| name(&it.name))));
    if !select.names().iter().all_unique() {
        // Columns are told apart by name.
        return unknown("a subquery with two columns of one name");
    }
    Ok(select)
}

fn rename(select: &mut Select, new: &[String]) {
    let (old, is_bare) = (select.names(), select.bare_source().is_some());
    select.outputs.iter_mut().zip(new).for_each(|(output, name)| output.name.clone_from(name));
    if let (true, [Relation { id, alias, source, .. }]) = (is_bare, &mut select.from[..])
        && alias.is_empty()
    {
        match source {
            Source::SetOp { branches, .. } => {
                branches.iter_mut().take(1).for_each(|it| rename(it, new))
            }
            Source::Values { names, .. } => {
                names.iter_mut().zip(new).for_each(|(old, new)| old.clone_from(new))
            }
            _ => {}
        }
        let relation = *id;
        select.replace(&mut |expr| {
            let column = expr.as_column().filter(|it| it.relation == relation)?;
            let name = new.get(old.iter().position(|it| *it == column.name)?)?.clone();
            Some(Expr::Column(Column { relation, name }))
        });
    }
}
