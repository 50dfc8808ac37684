//! Turns a tree back into the parser's, which prints it on one line with every column qualified.

mod expr;

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{self, Expr as Ast, JoinConstraint, JoinOperator, SetExpr, TableFactor};
use sqlparser::keywords::ALL_KEYWORDS;

use crate::context::Context;
use crate::forms::implied_name;
use crate::tree::{
    Cte, Distinct, Expr, Id, Join, Order, Output, Relation, Select, Source, unused_name,
};

pub fn select(cx: &Context, select: &Select) -> String {
    Printer { cx, names: Vec::new() }.query(select).to_string()
}

struct Printer<'a, 'c> {
    cx: &'a Context<'c>,
    /// Of the relations and CTEs in scope, the innermost last.
    names: Vec<(Id, String)>,
}

impl Printer<'_, '_> {
    /// Quoted where it must be, and where the user quotes it.
    fn ident(&self, name: &str) -> ast::Ident {
        match is_plain(name) && !self.cx.is_quoted(name) {
            true => ast::Ident::new(name),
            false => ast::Ident::new(quoted(name)),
        }
    }

    /// For a name that stands alone, where a keyword would be misread.
    fn label(&self, name: &str) -> ast::Ident {
        let is_keyword = ALL_KEYWORDS.binary_search(&name.to_uppercase().as_str()).is_ok();
        if is_keyword && !self.cx.is_written(name) {
            ast::Ident::new(quoted(name))
        } else {
            self.ident(name)
        }
    }

    fn name_of(&self, id: Id) -> ast::Ident {
        // A rule that leaves a reference dangling gives a text that does not bind.
        self.label(self.names.iter().rfind(|it| it.0 == id).map_or("missing relation", |it| &it.1))
    }

    fn alias(&self, id: Id, columns: &[String]) -> ast::TableAlias {
        let column =
            |name: &String| ast::TableAliasColumnDef { name: self.label(name), data_type: None };
        let columns = columns.iter().map(column).collect();
        ast::TableAlias { explicit: true, name: self.name_of(id), columns, at: None }
    }

    /// Names the select's relations, so that none hides an outer one that is used inside it.
    fn enter(&mut self, select: &Select) {
        let outer = select.outer_columns().into_iter().map(|column| column.relation);
        let outer = outer.filter_map(|id| self.names.iter().rfind(|it| it.0 == id));
        let mut taken = Vec::from_iter(outer.map(|(_, name)| name.clone()));
        for relation in &select.from {
            let wanted = if relation.alias.is_empty() { "subquery" } else { &relation.alias };
            let name = unused_name(wanted, |name| taken.iter().any(|it| it == name));
            taken.push(name.clone());
            self.names.push((relation.id, name));
        }
    }

    fn query(&mut self, select: &Select) -> ast::Query {
        let outer = self.names.len();
        self.names.extend(select.with.iter().map(|cte| (cte.id, cte.name.clone())));
        let with = (!select.with.is_empty()).then(|| ast::With {
            with_token: AttachedToken::empty(),
            recursive: select.with.iter().any(|cte| cte.is_recursive),
            cte_tables: select.with.iter().map(|cte| self.cte(cte)).collect(),
        });
        let body = match bare_source(select) {
            Some(source) => self.set_expr(source),
            None => {
                self.enter(select);
                SetExpr::Select(Box::new(self.select(select)))
            }
        };
        let order_by = (!select.order.is_empty()).then(|| {
            let keys = select.order.iter().map(|it| order(self.sort_key(&it.expr, select), it));
            ast::OrderBy { kind: ast::OrderByKind::Expressions(keys.collect()), interpolate: None }
        });
        let limit_clause = select.is_limited().then(|| ast::LimitClause::LimitOffset {
            limit: select.limit.as_ref().map(|it| self.expr(it)),
            offset: select
                .offset
                .as_ref()
                .map(|it| ast::Offset { value: self.expr(it), rows: ast::OffsetRows::None }),
            limit_by: Vec::new(),
        });
        self.names.truncate(outer);
        ast::Query { with, order_by, limit_clause, ..query_of(body) }
    }

    fn cte(&mut self, cte: &Cte) -> ast::Cte {
        use ast::CteAsMaterialized::{Materialized, NotMaterialized};
        ast::Cte {
            alias: ast::TableAlias {
                explicit: false,
                ..self.alias(cte.id, &column_list(&cte.select))
            },
            query: Box::new(self.query(&cte.select)),
            from: None,
            materialized: cte
                .materialized
                .map(|is| if is { Materialized } else { NotMaterialized }),
            closing_paren_token: AttachedToken::empty(),
        }
    }

    fn set_expr(&mut self, source: &Source) -> SetExpr {
        let Source::SetOp { op, all, branches } = source else {
            let rows = if let Source::Values { rows, .. } = source { &rows[..] } else { &[] };
            let rows =
                rows.iter().map(|row| ast::Parens::with_empty_span(self.exprs(row))).collect();
            return SetExpr::Values(ast::Values {
                explicit_row: false,
                value_keyword: false,
                rows,
            });
        };
        let set_quantifier = if *all { ast::SetQuantifier::All } else { ast::SetQuantifier::None };
        let branches = branches.iter().map(|branch| {
            let is_simple =
                branch.with.is_empty() && branch.order.is_empty() && !branch.is_limited();
            let query = self.query(branch);
            match is_simple && !matches!(*query.body, SetExpr::SetOperation { .. }) {
                true => *query.body,
                false => SetExpr::Query(Box::new(query)),
            }
        });
        let joined = branches.reduce(|left, right| SetExpr::SetOperation {
            left: Box::new(left),
            op: *op,
            set_quantifier,
            right: Box::new(right),
        });
        joined.unwrap_or_else(|| SetExpr::Select(Box::new(self.select(&Select::default()))))
    }

    fn select(&mut self, select: &Select) -> ast::Select {
        let projection = select.outputs.iter().map(|output| match self.expr(&output.expr) {
            expr if output.name == implied_name(&output.expr) => ast::SelectItem::UnnamedExpr(expr),
            expr => ast::SelectItem::ExprWithAlias { expr, alias: self.ident(&output.name) },
        });
        let projection = projection.collect();
        let group = select.group.iter().map(|expr| match position(expr, select) {
            Some(number) if expr.is_constant() || expr.has_subquery() => number,
            _ => self.expr(expr),
        });
        let group_by = ast::GroupByExpr::Expressions(group.collect(), Vec::new());
        ast::Select {
            distinct: match &select.distinct {
                Distinct::No => None,
                Distinct::Rows => Some(ast::Distinct::Distinct),
                Distinct::On(keys) => Some(ast::Distinct::On(
                    keys.iter().map(|it| self.sort_key(it, select)).collect(),
                )),
            },
            projection,
            from: self.from(select),
            selection: self.conjunction(&select.filter),
            group_by,
            having: self.conjunction(&select.having),
            select_token: AttachedToken::empty(),
            optimizer_hints: Vec::new(),
            select_modifiers: None,
            top: None,
            top_before_distinct: false,
            exclude: None,
            into: None,
            lateral_views: Vec::new(),
            prewhere: None,
            connect_by: Vec::new(),
            cluster_by: Vec::new(),
            distribute_by: Vec::new(),
            sort_by: Vec::new(),
            named_window: Vec::new(),
            qualify: None,
            window_before_qualify: false,
            value_table_mode: None,
            flavor: ast::SelectFlavor::Standard,
        }
    }

    /// An output that is more than a column is referred to by its name, or else by its number.
    fn sort_key(&mut self, expr: &Expr, select: &Select) -> Ast {
        let output = select.outputs.iter().find(|output| output.expr == *expr);
        match (output, position(expr, select)) {
            (Some(output), Some(number))
                if expr.as_column().is_none() || bare_source(select).is_some() =>
            {
                let is_unique =
                    select.outputs.iter().filter(|it| it.name == output.name).count() == 1;
                match is_unique
                    && self.cx.is_written(&output.name)
                    && bare_or_aliased(output, select)
                {
                    true => Ast::Identifier(self.ident(&output.name)),
                    false => number,
                }
            }
            _ => self.expr(expr),
        }
    }

    fn from(&mut self, select: &Select) -> Vec<ast::TableWithJoins> {
        // `ON` cannot see past a comma, so any comma that is in its way becomes a `CROSS JOIN`.
        let is_crossed = |comma: usize| {
            let mut later = select.from[comma..].iter().flat_map(|it| &it.on);
            later.any(|on| select.from[..comma].iter().any(|earlier| on.uses(earlier.id)))
        };
        let mut items: Vec<ast::TableWithJoins> = Vec::new();
        for (at, bound) in select.from.iter().enumerate() {
            let relation = self.relation(bound, select);
            let Some(item) = items
                .last_mut()
                .filter(|_| bound.join != Join::Comma || !bound.on.is_empty() || is_crossed(at))
            else {
                items.push(ast::TableWithJoins { relation, joins: Vec::new() });
                continue;
            };
            let on = JoinConstraint::On(self.expr(&Expr::and(bound.on.clone())));
            let join_operator = match bound.join {
                Join::Comma | Join::Inner if bound.on.is_empty() => {
                    JoinOperator::CrossJoin(JoinConstraint::None)
                }
                Join::Comma | Join::Inner => JoinOperator::Join(on),
                Join::Left => JoinOperator::Left(on),
                Join::Right => JoinOperator::Right(on),
                Join::Full => JoinOperator::FullOuter(on),
            };
            item.joins.push(ast::Join { relation, global: false, join_operator });
        }
        items
    }

    fn relation(&mut self, relation: &Relation, of: &Select) -> TableFactor {
        let lateral =
            relation.lateral_columns().iter().any(|it| of.relation(it.relation).is_some());
        let (name, args, with_ordinality, columns) = match &relation.source {
            Source::Table(table) => {
                (table.written.iter().map(|it| self.label(it)).collect(), None, false, Vec::new())
            }
            Source::Cte(id) => (vec![self.name_of(*id)], None, false, Vec::new()),
            Source::Function { call, with_ordinality, columns } => {
                let (name, args) = call
                    .as_call()
                    .map(|it| (self.function_name(it), self.arguments(it)))
                    .unwrap_or_default();
                let args = Some(ast::TableFunctionArgs { args, settings: None });
                (name, args, *with_ordinality, columns.iter().map(|it| it.0.clone()).collect())
            }
            source => {
                let (query, columns) = match source {
                    Source::Select(select) => (self.query(select), column_list(select)),
                    _ => (query_of(self.set_expr(source)), source_column_list(source)),
                };
                let alias = Some(self.alias(relation.id, &columns));
                return TableFactor::Derived {
                    lateral,
                    subquery: Box::new(query),
                    alias,
                    sample: None,
                };
            }
        };
        let is_own_name = columns.is_empty() && name.last() == Some(&self.name_of(relation.id));
        TableFactor::Table {
            alias: (!is_own_name).then(|| self.alias(relation.id, &columns)),
            name: ast::ObjectName::from(name),
            args,
            with_ordinality,
            with_hints: Vec::new(),
            version: None,
            partitions: Vec::new(),
            json_path: None,
            sample: None,
            index_hints: Vec::new(),
        }
    }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_lowercase() || it == '_')
        && name.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_')
}

/// The parser would take a quote after a backslash, or two in a row, for one that is already escaped.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Only then is the name certain: see [`implied_name`].
fn bare_or_aliased(output: &Output, select: &Select) -> bool {
    bare_source(select).is_some() || output.name != implied_name(&output.expr)
}

fn bare_source(select: &Select) -> Option<&Source> {
    select.bare_source().filter(|_| select.from[0].alias.is_empty())
}

/// `VALUES` cannot name its own columns.
fn column_list(select: &Select) -> Vec<String> {
    bare_source(select).map_or(Vec::new(), source_column_list)
}

fn source_column_list(source: &Source) -> Vec<String> {
    match source {
        Source::Values { names, .. } => names.clone(),
        _ => source.selects().first().map_or(Vec::new(), |first| column_list(first)),
    }
}

fn position(expr: &Expr, select: &Select) -> Option<Ast> {
    let at = select.outputs.iter().position(|output| output.expr == *expr)?;
    Some(Ast::value(ast::Value::Number((at + 1).to_string(), false)))
}

fn order(expr: Ast, order: &Order) -> ast::OrderByExpr {
    let nulls_first = (order.nulls_first != order.descending).then_some(order.nulls_first);
    let options = ast::OrderByOptions { asc: order.descending.then_some(false), nulls_first };
    ast::OrderByExpr { expr, options, with_fill: None }
}

fn query_of(body: SetExpr) -> ast::Query {
    let (
        with,
        order_by,
        limit_clause,
        fetch,
        locks,
        for_clause,
        settings,
        format_clause,
        pipe_operators,
    ) = Default::default();
    let body = Box::new(body);
    ast::Query {
        with,
        body,
        order_by,
        limit_clause,
        fetch,
        locks,
        for_clause,
        settings,
        format_clause,
        pipe_operators,
    }
}
