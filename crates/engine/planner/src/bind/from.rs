//! What a FROM clause reads: tables, views, CTEs and subqueries.

use std::rc::Rc;
use std::sync::Arc;

use planwright_types::table::{ScanColumn, TableInfo};
use planwright_types::{Error, Expr, Result, build, refuse};
use sqlparser::ast::{self, Ident, TableAlias, TableFactor};

use super::limits::{self, MAX_VIEW_DEPTH};
use super::parse::{self, Notes, View, located, read_only, require_name, require_names};
use super::scope::{Scope, is_main, parts, unknown};
use super::{Binder, Bound, Text};
use crate::{Op, Rel, Relation};

#[derive(Clone)]
pub enum Found {
    Table(Arc<TableInfo>),
    View { view: Rc<View>, notes: Rc<Notes>, file: String },
}

pub type Table = (Rel, Scope);

/// The names and values of a table's columns.
pub type Columns = Vec<(String, Result<Expr>)>;

pub fn columns_of(bound: &Bound) -> Columns {
    bound.names.iter().cloned().zip(bound.rel.columns().iter().map(|it| Ok(it.expr()))).collect()
}

fn rename_columns<'n>(
    names: impl ExactSizeIterator<Item = &'n mut String>,
    given: impl ExactSizeIterator<Item = &'n Ident>,
) -> Result<()> {
    if given.len() > names.len() {
        let cause = format!("{} names are given for {} columns", given.len(), names.len());
        return Err(Error::invalid(cause, "give fewer names"));
    }
    names.zip(given).for_each(|(name, given)| name.clone_from(&given.value));
    Ok(())
}

fn table_name<'n>(alias: &'n Option<TableAlias>, otherwise: &'n str) -> &'n str {
    alias.as_ref().map_or(otherwise, |alias| &alias.name.value)
}

impl Binder<'_> {
    /// `unnamed` counts the subqueries without an alias in this FROM clause.
    pub fn table(&mut self, factor: &TableFactor, unnamed: &mut usize) -> Result<Table> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_hints,
            } => {
                refuse(
                    with_hints.len() + index_hints.len() + partitions.len() > 0,
                    "a hint on a table",
                )?;
                refuse(version.is_some() || json_path.is_some(), "a version or a path of a table")?;
                refuse(sample.is_some(), "a sample")?;
                refuse(*with_ordinality && args.is_none(), "WITH ORDINALITY on a table")?;
                match args {
                    Some(args) => {
                        self.table_function(&parts(name), &args.args, *with_ordinality, alias)
                    }
                    None => self.named_table(&parts(name), alias),
                }
            }
            TableFactor::Function { lateral: _, name, args, with_ordinality, alias } => {
                self.table_function(&parts(name), args, *with_ordinality, alias)
            }
            TableFactor::Derived { lateral: _, subquery, alias, sample } => {
                refuse(sample.is_some(), "a sample")?;
                *unnamed += usize::from(alias.is_none());
                let number = if *unnamed > 1 { unnamed.to_string() } else { String::new() };
                let bound = self.query(subquery)?;
                self.named(bound, alias, &format!("unnamed_subquery{number}"))
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let (rel, scope) =
                    self.nested(|binder| binder.joined(table_with_joins, unnamed))?;
                if alias.is_none() {
                    return Ok((rel, scope));
                }
                let columns = scope.visible().map(|it| (it.name.clone(), it.value.clone()));
                Ok((rel, self.scope(columns.collect(), alias, "")?))
            }
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source,
                default_on_null,
                alias,
            } => {
                refuse(default_on_null.is_some(), "DEFAULT ON NULL")?;
                let input = self.nested(|binder| binder.table(table, unnamed))?;
                let bound = self.pivot(input, aggregate_functions, value_column, value_source)?;
                self.named(bound, alias, "unnamed_pivot")
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let input = self.nested(|binder| binder.table(table, unnamed))?;
                let keeps_nulls = *null_inclusion == Some(ast::NullInclusion::IncludeNulls);
                let bound = self.unpivot(input, name, value, columns, keeps_nulls)?;
                self.named(bound, alias, "unnamed_pivot")
            }
            _ => Err(Error::unsupported("this kind of table")),
        }
    }

    pub fn scope(
        &mut self,
        mut columns: Columns,
        alias: &Option<TableAlias>,
        name: &str,
    ) -> Result<Scope> {
        self.count_relation(columns.len())?;
        if let Some(written @ TableAlias { explicit: _, name, columns: given, at }) = alias {
            let is_typed = given.iter().any(|column| column.data_type.is_some());
            refuse(is_typed || at.is_some(), "a type or AT in a table's alias")?;
            require_names(written)?;
            if name.quote_style == Some('\'') {
                let cause = format!("syntax error: the string {name} follows a table");
                return Err(Error::invalid(cause, "add AS"));
            }
            rename_columns(columns.iter_mut().map(|it| &mut it.0), given.iter().map(|it| &it.name))
                .map_err(|error| located(error, name.span))?;
        }
        Ok(Scope::new(table_name(alias, name), columns))
    }

    fn named(&mut self, bound: Bound, alias: &Option<TableAlias>, name: &str) -> Result<Table> {
        let scope = self.scope(columns_of(&bound), alias, name)?;
        Ok((bound.rel.then(Op::Named(table_name(alias, name).into())), scope))
    }

    fn named_table(&mut self, path: &[Ident], alias: &Option<TableAlias>) -> Result<Table> {
        let Some((name, schema)) = path.split_last() else {
            return Err(Error::internal("no name"));
        };
        require_name(&path[0])?;
        if schema.is_empty()
            && let Some(bound) = self.read_cte(&name.value)?
        {
            return self.named(bound, alias, &name.value);
        }
        match if is_main(schema) { self.find(&name.value)? } else { None } {
            Some(Found::Table(table)) => self.scan(table, alias, &name.value),
            Some(Found::View { view, notes, file }) => {
                let bound = self.view(&view, notes, file)?;
                self.named(bound, alias, &name.value)
            }
            None => Err(located(self.no_table(path), name.span)),
        }
    }

    fn no_table(&self, path: &[Ident]) -> Error {
        let name = itertools::join(path.iter().map(|part| &part.value), ".");
        let endings = [".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".db"];
        if path[0].quote_style == Some('\'')
            || name.contains(['/', '\\'])
            || endings.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
        {
            return read_only(format_args!("reading the file {name}"));
        }
        let known = self.catalog.names();
        let ctes = self.text.ctes.iter().map(|cte| &cte.name);
        unknown("table or view", &name, known.iter().chain(ctes).map(String::as_str))
    }

    fn find(&mut self, name: &str) -> Result<Option<Found>> {
        let key = name.to_ascii_lowercase();
        if let Some(found) = self.found.get(&key) {
            return Ok(Some(found.clone()));
        }
        let found = match self.catalog.find(name)? {
            None => return Ok(None),
            Some(Relation::Table(table)) => Found::Table(table),
            Some(Relation::View { sql, file }) => {
                let (view, notes) = parse::view(&sql).map_err(|error| error.at(&file))?;
                if notes.parameters > 0 {
                    let next = "filter in the statement that reads it";
                    return Err(Error::invalid("a view cannot have parameters", next).at(file));
                }
                Found::View { view: Rc::new(view), notes: Rc::new(notes), file }
            }
        };
        self.found.insert(key, found.clone());
        Ok(Some(found))
    }

    fn scan(
        &mut self,
        table: Arc<TableInfo>,
        alias: &Option<TableAlias>,
        name: &str,
    ) -> Result<Table> {
        let (mut read, mut outputs, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for (index, info) in table.columns.iter().enumerate() {
            let column = info.ty.clone().map(|ty| self.ids.column(ty));
            read.extend(column.iter().map(|column| ScanColumn { column: column.clone(), index }));
            let output = column.map(|column| match info.logical {
                Some(logical) => self.ids.define(build::labelled(column.expr(), logical)),
                None => (column.clone(), column.expr()),
            });
            outputs.extend(output.iter().cloned());
            columns.push((info.name.clone(), output.map(|(column, _)| column.expr())));
        }
        let scope = self.scope(columns, alias, name)?;
        let alias = table_name(alias, &table.name).into();
        let has_logical = table.columns.iter().any(|column| column.logical.is_some());
        let scan = Op::Scan { table, alias, columns: read, filters: Vec::new() };
        let scan = Rel::new(scan, Vec::new());
        Ok((if has_logical { scan.then(Op::Project(outputs)) } else { scan }, scope))
    }

    fn view(&mut self, view: &View, notes: Rc<Notes>, file: String) -> Result<Bound> {
        if let Some(start) = self.open_views.iter().position(|open| *open == file) {
            let cause = format!(
                "views read each other: {} -> {file}",
                self.open_views[start..].join(" -> ")
            );
            return Err(Error::invalid(cause, "break the cycle, or use WITH RECURSIVE"));
        }
        if self.open_views.len() == MAX_VIEW_DEPTH {
            return Err(limits::exceeded(MAX_VIEW_DEPTH, "views within views"));
        }
        self.open_views.push(file.clone());
        let outer = std::mem::replace(&mut self.text, Text { notes, ..Text::default() });
        let bound = self.query(&view.query).and_then(|mut bound| {
            rename_columns(bound.names.iter_mut(), view.columns.iter())?;
            Ok(bound)
        });
        self.text = outer;
        self.open_views.pop();
        bound.map_err(|error| self.in_view(error, &file))
    }

    /// Only the innermost view is named, since the error's line and column are in its file.
    fn in_view(&self, error: Error, file: &str) -> Error {
        let names_a_view = self.found.values().any(
            |found| matches!(found, Found::View { file, .. } if error.cause().starts_with(file.as_str())),
        );
        if names_a_view { error } else { error.at(file) }
    }

    pub fn from(&mut self, tables: &[ast::TableWithJoins]) -> Result<Table> {
        let Some((first, others)) = tables.split_first() else {
            return Ok((Rel::unit(), Scope::default()));
        };
        let mut unnamed = 0;
        let first = self.joined(first, &mut unnamed)?;
        others.iter().try_fold(first, |left, next| {
            self.cross(left, |binder| binder.joined(next, &mut unnamed))
        })
    }
}
