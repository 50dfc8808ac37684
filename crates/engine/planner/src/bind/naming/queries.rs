//! Subqueries.

use std::collections::BTreeSet;

use itertools::Itertools;
use sqlparser::ast::{
    self, CteAsMaterialized, GroupByExpr, Ident, JoinConstraint, JoinOperator, OrderByKind,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, TableAlias, TableFactor,
    WildcardAdditionalOptions,
};

use super::{Printer, around, commas};
use crate::bind::calls::positional;
use crate::bind::expr::number;
use crate::bind::grouping::{Sets, grouping_sets};
use crate::bind::items::{excluded, prefix_alias, renames};
use crate::bind::query::{Parts, bare};
use crate::bind::scope::parts;
use crate::bind::sets::{branches, is_by_name, is_distinct};
use crate::bind::window;

impl Printer<'_> {
    pub(super) fn query(self, query: &ast::Query) -> Option<String> {
        self.query_with(query, "")
    }

    /// `more_items` ends the select list.
    fn query_with(self, query: &ast::Query, more_items: &str) -> Option<String> {
        let (inner, parts) = (self.inner().filter(|_| !self.is_spelling)?, Parts::new(query).ok()?);
        let windows = match bare(parts.body) {
            SetExpr::Select(select) => window::defined(&select.named_window).ok()?,
            _ => Vec::new(),
        };
        let inner = Printer { windows: &windows, ..inner };
        let with = parts.with.map_or(Some(String::new()), |with| inner.with(with))?;
        let body = match bare(parts.body) {
            SetExpr::Select(select) => inner.select(select, more_items)?,
            body => inner.body(body)?,
        };
        let order = match parts.order {
            None => String::new(),
            Some(OrderByKind::All(options)) => format!(" ORDER BY COLUMNS(*){options}"),
            Some(OrderByKind::Expressions(keys)) => format!(" ORDER BY {}", inner.sort_keys(keys)?),
        };
        let count = parts.count.or(parts.fetch.and_then(|fetch| fetch.quantity.as_ref()));
        let limit = match count {
            None if parts.fetch.is_some() => " LIMIT 1".into(),
            _ => inner.clause(" LIMIT ", count)?,
        };
        Some(format!("{with}{body}{order}{limit}{}", inner.clause(" OFFSET ", parts.offset)?))
    }

    /// `ARRAY(SELECT ...)`, by the query that DuckDB makes of it.
    pub(super) fn array_of(self, query: &ast::Query) -> Option<String> {
        let parts = Parts::new(query).ok()?;
        let (mut order, mut added) = (Vec::new(), Vec::new());
        let item = match (bare(parts.body), parts.order) {
            (SetExpr::Select(_) | SetExpr::Values(_), None) => "#1",
            (SetExpr::Select(_), Some(OrderByKind::Expressions(keys))) => {
                for key in keys {
                    let name = match number(&key.expr) {
                        Some(position) => format!("#{position}"),
                        None => {
                            let name = format!("__array_internal_idx_{}", added.len() + 1);
                            added.push(format!(", {} AS {name}", self.expr(&key.expr)?));
                            name
                        }
                    };
                    order.push(format!("{name}{}", key.options));
                }
                "#1"
            }
            (SetExpr::SetOperation { .. }, None) => "COLUMNS(*)",
            _ => return None,
        };
        let list = format!("array_agg({item}{})", around(" ORDER BY ", order.join(", "), ""));
        let rows = self.query_with(query, &added.concat())?;
        Some(format!(
            "(SELECT CASE  WHEN (({list} IS NULL)) THEN (list_value()) ELSE {list} END FROM ({rows}))"
        ))
    }

    fn with(self, with: &ast::With) -> Option<String> {
        let is_union = |cte: &ast::Cte| {
            matches!(bare(&cte.query.body), SetExpr::SetOperation { op: SetOperator::Union, .. })
        };
        let is_recursive = with.recursive && with.cte_tables.iter().any(is_union);
        let ctes = with.cte_tables.iter().map(|cte| {
            let columns = self.names(cte.alias.columns.iter().map(|it| &it.name), ", ");
            let how = match cte.materialized {
                None => "",
                Some(CteAsMaterialized::Materialized) => "MATERIALIZED ",
                Some(CteAsMaterialized::NotMaterialized) => "NOT MATERIALIZED ",
            };
            let (name, columns) = (self.name(&cte.alias.name.value), around(" (", columns, ")"));
            Some(format!("{name}{columns} AS {how}({})", self.query(&cte.query)?))
        });
        Some(format!("WITH {}{} ", if is_recursive { "RECURSIVE " } else { "" }, commas(ctes)?))
    }

    fn body(self, body: &SetExpr) -> Option<String> {
        let inner = self.inner()?;
        match bare(body) {
            SetExpr::Select(select) => {
                let windows = window::defined(&select.named_window).ok()?;
                Printer { windows: &windows, ..inner }.select(select, "")
            }
            SetExpr::Query(query) => inner.query(query),
            SetExpr::Values(values) => {
                let rows =
                    values.rows.iter().map(|row| Some(format!("({})", inner.list(&row.content)?)));
                Some(format!("SELECT * FROM (VALUES {}) AS valueslist", commas(rows)?))
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let all = if is_distinct(*set_quantifier) { "" } else { " ALL" };
                let by_name = if is_by_name(*set_quantifier) { " BY NAME" } else { "" };
                let mut branches = branches(left, *op, *set_quantifier, right).into_iter();
                let first = format!("({}) ", inner.body(branches.next()?)?);
                branches.try_fold(first, |text, branch| {
                    Some(text + &format!("{op}{all}{by_name} ({})", inner.body(branch)?))
                })
            }
            _ => None,
        }
    }

    fn select(self, select: &ast::Select, more_items: &str) -> Option<String> {
        let distinct = match &select.distinct {
            None | Some(ast::Distinct::All) => String::new(),
            Some(ast::Distinct::Distinct) => "DISTINCT ".into(),
            Some(ast::Distinct::On(keys)) => format!("DISTINCT ON ({}) ", self.list(keys)?),
        };
        let items = commas(select.projection.iter().map(|item| self.item(item)))?;
        let tables: Vec<_> = select.from.iter().map(|it| self.joined(it)).collect::<Option<_>>()?;
        let clauses = [
            around(" FROM ", tables.join(" , "), ""),
            self.clause(" WHERE ", select.selection.as_ref())?,
            around(" GROUP BY ", self.group_by(&select.group_by)?, ""),
            self.clause(" HAVING ", select.having.as_ref())?,
            self.clause(" QUALIFY ", select.qualify.as_ref())?,
        ];
        Some(format!("SELECT {distinct}{items}{more_items}{}", clauses.concat()))
    }

    fn item(self, item: &SelectItem) -> Option<String> {
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(expr) => prefix_alias(expr),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
            SelectItem::Wildcard(options) => return self.star(&[], options),
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(table),
                options,
            ) => return self.star(&parts(table), options),
            _ => return None,
        };
        Some(self.expr(expr)? + &around(" AS ", self.names(alias, ""), ""))
    }

    pub(super) fn star(
        self,
        table: &[Ident],
        options: &WildcardAdditionalOptions,
    ) -> Option<String> {
        // DuckDB prints longer lists in the order of a hash table.
        let excluded = excluded(options).iter().at_most_one().ok()?;
        let excluded = self.names(&excluded.map(parts).unwrap_or_default(), ".");
        let replaced = match &options.opt_replace {
            None => String::new(),
            Some(replace) => {
                let item = replace.items.iter().exactly_one().ok()?;
                format!("{} AS {}", self.expr(&item.expr)?, self.name(&item.column_name.value))
            }
        };
        let renamed = renames(options).iter().at_most_one().ok()?;
        let renamed = self.names(renamed.into_iter().flat_map(|it| [&it.ident, &it.alias]), " AS ");
        let text = [
            around("", self.names(table, "."), ".") + "*",
            around(" EXCLUDE (", excluded, ")"),
            around(" REPLACE (", replaced, ")"),
            around(" RENAME (", renamed, ")"),
        ];
        Some(text.concat())
    }

    fn group_by(self, written: &GroupByExpr) -> Option<String> {
        let keys = match written {
            GroupByExpr::All(_) => return Some("ALL".into()),
            GroupByExpr::Expressions(keys, _) if keys.is_empty() => return Some(String::new()),
            GroupByExpr::Expressions(keys, _) => keys,
        };
        let mut texts = Vec::new();
        let sets: Sets = grouping_sets(keys, &mut |key| {
            let text = self.expr(key);
            Ok(texts.iter().position(|known| *known == text).unwrap_or_else(|| {
                texts.push(text);
                texts.len() - 1
            }))
        })
        .ok()?;
        let set = |set: &BTreeSet<usize>| commas(set.iter().map(|at| texts[*at].clone()));
        match sets.as_slice() {
            [only] if only.is_empty() => Some("()".into()),
            [only] => set(only),
            _ => {
                let sets: Vec<_> = sets.iter().map(set).collect::<Option<_>>()?;
                Some(format!("GROUPING SETS (({}))", sets.join("),(")))
            }
        }
    }

    fn joined(self, tables: &ast::TableWithJoins) -> Option<String> {
        use JoinOperator as J;
        tables.joins.iter().try_fold(self.table(&tables.relation)?, |left, join| {
            let (kind, constraint) = match &join.join_operator {
                J::CrossJoin(on) => ("CROSS", on),
                J::Join(on) | J::Inner(on) => ("INNER", on),
                J::Left(on) | J::LeftOuter(on) => ("LEFT", on),
                J::Right(on) | J::RightOuter(on) => ("RIGHT", on),
                J::FullOuter(on) => ("FULL", on),
                J::Semi(on) => ("SEMI", on),
                J::Anti(on) => ("ANTI", on),
                _ => return None,
            };
            let (natural, condition) = match constraint {
                JoinConstraint::On(condition) => ("", format!(" ON ({})", self.expr(condition)?)),
                JoinConstraint::Using(keys) => {
                    let keys = keys.iter().flat_map(parts).collect_vec();
                    ("", format!(" USING ({})", self.names(&keys, ", ")))
                }
                JoinConstraint::Natural => ("NATURAL ", String::new()),
                JoinConstraint::None => ("", String::new()),
            };
            let (asof, right) =
                (if join.global { "ASOF " } else { "" }, self.table(&join.relation)?);
            Some(format!("({left} {natural}{asof}{kind} JOIN {right}{condition})"))
        })
    }

    fn table(self, factor: &TableFactor) -> Option<String> {
        let inner = self.inner()?;
        let (text, alias) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                (self.names(&parts(name), "."), alias)
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                with_ordinality,
                ..
            }
            | TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                let name = self.names(&parts(name), ".").to_ascii_lowercase();
                let ordinality = if *with_ordinality { " WITH ORDINALITY" } else { "" };
                (format!("{name}({}){ordinality}", inner.list(positional(args).ok()?)?), alias)
            }
            TableFactor::Derived { subquery, alias, .. } => {
                (format!("({})", inner.query(subquery)?), alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return inner.joined(table_with_joins);
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (format!("(SELECT * FROM {})", inner.joined(table_with_joins)?), alias)
            }
            _ => return None,
        };
        let Some(TableAlias { name, columns, .. }) = alias else { return Some(text) };
        let columns = around("(", self.names(columns.iter().map(|it| &it.name), ", "), ")");
        Some(format!("{text} AS {}{columns}", self.name(&name.value)))
    }
}
