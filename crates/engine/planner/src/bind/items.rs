//! The select list, with `*` and COLUMNS expanded.

use itertools::Itertools;
use planwright_types::{Error, Expr, Result, Value, build, eval, refuse};
use sqlparser::ast::{
    self, ExcludeSelectItem, FunctionArg, FunctionArgExpr, Ident, RenameSelectItem, SelectItem,
    SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use super::Binder;
use super::expr::{column_name, unparenthesized};
use super::frame::AliasRule;
use super::parse::{located, require_name};
use super::scope::{Entry, Role, is_main, parts, same, unknown};

pub struct Item<'q> {
    pub name: String,
    pub expr: Expr,
    pub is_aliased: bool,
    pub written: Option<&'q ast::Expr>,
}

/// An expression that has COLUMNS(...) is bound once for each of those columns.
#[derive(Default)]
pub struct Expansion {
    at: usize,
    columns: Vec<(String, Expr)>,
}

impl Binder<'_> {
    pub fn items<'q>(&mut self, list: &'q [SelectItem]) -> Result<Vec<Item<'q>>> {
        self.frame().alias_rule = AliasRule::Select;
        let mut items = Vec::new();
        for item in list {
            let (written, alias) = match item {
                SelectItem::UnnamedExpr(expr) => prefix_alias(expr),
                SelectItem::ExprWithAlias { alias, .. } if alias.quote_style == Some('\'') => {
                    let cause = format!("syntax error: the string {alias} follows an expression");
                    return Err(Error::invalid(cause, "add AS or a comma"));
                }
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
                SelectItem::Wildcard(options) => {
                    items.extend(self.star(&[], options)?);
                    continue;
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    items.extend(self.star(&parts(table), options)?);
                    continue;
                }
                _ => return Err(Error::unsupported("this form of select item")),
            };
            for (column, expr) in self.expanded(written)? {
                let name = match (alias, column) {
                    (Some(alias), Some(_)) if alias.value.contains('\\') => {
                        return Err(Error::unsupported("a group of COLUMNS in an alias"));
                    }
                    (Some(alias), _) => alias.value.clone(),
                    (None, Some(column)) => column,
                    (None, None) => self.default_name(written, &expr)?,
                };
                if alias.is_some() {
                    self.frame().aliases.push((name.clone(), expr.clone()));
                }
                items.push(Item {
                    name,
                    expr,
                    is_aliased: alias.is_some(),
                    written: Some(written),
                });
            }
        }
        if items.is_empty() {
            return Err(Error::invalid("the select list has no columns", "select at least one"));
        }
        Ok(items)
    }

    /// A column keeps its name as its table spells it.
    fn default_name(&mut self, written: &ast::Expr, bound: &Expr) -> Result<String> {
        let declared = bound.as_column().and_then(|id| self.frame().scope.name_of(id));
        Ok(match (column_name(written), declared) {
            (Some([.., last]), Some(name)) if same(name, &last.value) => name.into(),
            (Some([.., last]), _) => last.value.clone(),
            (None, Some(name)) if matches!(written, ast::Expr::Value(_)) => name.into(),
            _ => self.name_of(written)?,
        })
    }

    fn star(
        &mut self,
        table: &[Ident],
        options: &WildcardAdditionalOptions,
    ) -> Result<Vec<Item<'static>>> {
        let WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike,
            opt_exclude: _,
            opt_except,
            opt_replace,
            opt_rename: _,
            opt_alias,
        } = options;
        refuse(
            opt_ilike.is_some() || opt_except.is_some() || opt_alias.is_some(),
            "this form of *",
        )?;
        let mut entries =
            self.starred(table).map_err(|error| located(error, wildcard_token.0.span))?;
        self.count_nodes(entries.len())?;
        let missing = |name: &Ident, entries: &[Entry]| {
            located(unknown("column", &name.value, entries.iter().map(|it| &*it.name)), name.span)
        };
        let (excluded, renames) = (excluded(options), renames(options));
        let replaced = opt_replace.iter().flat_map(|it| &it.items).map(|it| &it.column_name);
        let excluded = excluded.iter().map(parts).collect_vec();
        let changed = excluded.iter().filter_map(|path| path.last()).chain(replaced);
        for ast::IdentWithAlias { ident, alias } in renames {
            require_name(alias)?;
            if changed.clone().any(|name| same(&name.value, &ident.value)) {
                let cause = format!("{ident} is in RENAME, and also in EXCLUDE or REPLACE");
                return Err(located(Error::invalid(cause, "keep it in one"), ident.span));
            }
        }
        for path in &excluded {
            path.iter().take(1).try_for_each(require_name)?;
            let Some((name, table)) = path.split_last() else { continue };
            let is_named = |entry: &Entry| same(&entry.name, &name.value);
            let is_key = entries.iter().any(|it| is_named(it) && matches!(it.role, Role::Key(_)));
            refuse(is_key && !table.is_empty(), "EXCLUDE of one side of a USING column")?;
            let before = entries.len();
            entries.retain(|it| {
                !is_named(it) || table.last().is_some_and(|t| !same(&t.value, &it.table))
            });
            if entries.len() == before {
                return Err(missing(name, &entries));
            }
        }
        let mut aliased = vec![false; entries.len()];
        for replacement in opt_replace.iter().flat_map(|replace| &replace.items) {
            let name = &replacement.column_name;
            let found = entries.iter().positions(|it| same(&it.name, &name.value)).collect_vec();
            let at = *found.first().ok_or_else(|| missing(name, &entries))?;
            refuse(found.len() > 1 || aliased[at], "REPLACE of a name that occurs twice")?;
            entries[at].value = Ok(self.expr(&replacement.expr)?);
            entries[at].name.clone_from(&name.value);
            aliased[at] = true;
        }
        let items = entries.into_iter().zip(aliased).map(|(entry, is_replaced)| {
            let rename = renames.iter().rfind(|rename| same(&rename.ident.value, &entry.name));
            let name = rename.map_or(entry.name, |rename| rename.alias.value.clone());
            let (expr, is_aliased) = (entry.value?, is_replaced || rename.is_some());
            if is_aliased {
                self.frame().aliases.push((name.clone(), expr.clone()));
            }
            Ok(Item { name, expr, is_aliased, written: None })
        });
        items.collect()
    }

    fn starred(&mut self, table: &[Ident]) -> Result<Vec<Entry>> {
        self.frame().uses += 1;
        let scope = &self.frame().scope;
        let entries = match table.split_last() {
            None => scope.visible().cloned().collect_vec(),
            Some((table, schema)) => (scope.entries.iter())
                .filter(|it| is_main(schema) && same(&it.table, &table.value))
                .filter(|it| !matches!(it.role, Role::Synonym))
                .cloned()
                .collect(),
        };
        let key = |it: &&Entry| (it.table.to_ascii_lowercase(), it.name.to_ascii_lowercase());
        if let Some(entry) =
            entries.iter().filter(|it| !it.table.is_empty()).duplicates_by(key).next()
        {
            let cause = format!("two tables are named {}", entry.table);
            return Err(Error::invalid(cause, "give each an alias of its own"));
        }
        match table.last() {
            _ if !entries.is_empty() => Ok(entries),
            None => Err(Error::invalid("* has no columns to stand for", "add a FROM clause")),
            Some(table) => Err(unknown(
                "table or alias",
                &table.value,
                scope.entries.iter().map(|it| &*it.table),
            )),
        }
    }

    /// The expression once, or once for each column of its COLUMNS(...), with that column's name.
    pub fn expanded(&mut self, written: &ast::Expr) -> Result<Vec<(Option<String>, Expr)>> {
        let mut all = Vec::new();
        self.frame().expansion = Some(Expansion::default());
        loop {
            let expr = self.expr(written)?;
            let Expansion { at, columns } = self.frame().expansion.take().unwrap_or_default();
            all.push((columns.get(at).map(|(name, _)| name.clone()), expr));
            if at + 1 >= columns.len() {
                return Ok(all);
            }
            self.frame().expansion = Some(Expansion { at: at + 1, columns });
        }
    }

    pub fn expanded_column(&mut self, function: &ast::Function) -> Result<Expr> {
        let Some(Expansion { at, columns: known }) = self.frame().expansion.take() else {
            return Err(Error::unsupported("COLUMNS in this place"));
        };
        let columns = self.chosen_columns(function)?;
        refuse(!known.is_empty() && known != columns, "different COLUMNS in one expression")?;
        let expr = columns.get(at).map(|(_, expr)| expr.clone());
        self.frame().expansion = Some(Expansion { at, columns });
        expr.ok_or_else(|| Error::invalid("COLUMNS matches no column", "check its argument"))
    }

    fn chosen_columns(&mut self, function: &ast::Function) -> Result<Vec<(String, Expr)>> {
        let refusal = || Error::unsupported("this form of COLUMNS");
        let ast::FunctionArguments::List(list) = &function.args else { return Err(refusal()) };
        let [FunctionArg::Unnamed(arg)] = list.args.as_slice() else { return Err(refusal()) };
        let all = WildcardAdditionalOptions::default();
        let items = match arg {
            _ if function.over.is_some() || function.filter.is_some() => return Err(refusal()),
            FunctionArgExpr::Wildcard => self.star(&[], &all)?,
            FunctionArgExpr::WildcardWithOptions(options) => self.star(&[], options)?,
            FunctionArgExpr::QualifiedWildcard(table) => self.star(&parts(table), &all)?,
            FunctionArgExpr::Expr(pattern @ ast::Expr::Value(_)) => {
                let pattern = self.expr(pattern)?;
                let mut chosen = Vec::new();
                for Entry { name, value, .. } in self.starred(&[])? {
                    let test =
                        self.call("regexp_matches", vec![build::string(&name), pattern.clone()])?;
                    if eval::constant(&test, self.context)? == Value::boolean(true) {
                        chosen.push((name, value?));
                    }
                }
                return Ok(chosen);
            }
            FunctionArgExpr::Expr(_) => return Err(refusal()),
        };
        Ok(items.into_iter().map(|item| (item.name, item.expr)).collect())
    }
}

pub fn excluded(options: &WildcardAdditionalOptions) -> &[ast::ObjectName] {
    match &options.opt_exclude {
        None => &[],
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
    }
}

pub fn renames(options: &WildcardAdditionalOptions) -> &[ast::IdentWithAlias] {
    match &options.opt_rename {
        None => &[],
        Some(RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
        Some(RenameSelectItem::Multiple(renames)) => renames,
    }
}

/// Splits `name: expr`.
pub fn prefix_alias(expr: &ast::Expr) -> (&ast::Expr, Option<&Ident>) {
    match expr {
        ast::Expr::BinaryOp { left, op: ast::BinaryOperator::Custom(op), right } if op == ":" => {
            match unparenthesized(left) {
                ast::Expr::Identifier(alias) => (right, Some(alias)),
                _ => (expr, None),
            }
        }
        _ => (expr, None),
    }
}
