//! The functions that FROM can read: `range`, `generate_series` and `unnest`.

use planwright_types::{
    Column, CompareOp, Error, Expr, Result, Type, build, eval, parameter, refuse,
};
use sqlparser::ast::{FunctionArg, Ident, TableAlias};

use super::calls::positional;
use super::from::{Table, columns_of};
use super::parse::{located, read_only};
use super::scope::{Entry, Role, is_main, same};
use super::{Binder, Bound};
use crate::{Op, Rel};

fn reads_files(name: &str) -> bool {
    ["read_", "parquet_", "sniff_", "query", "duckdb_", "pragma_"]
        .iter()
        .any(|it| name.starts_with(it))
        || name.ends_with("_scan")
        || name == "glob"
}

impl Binder<'_> {
    pub fn table_function(
        &mut self,
        path: &[Ident],
        args: &[FunctionArg],
        with_ordinality: bool,
        alias: &Option<TableAlias>,
    ) -> Result<Table> {
        let Some((written, schema)) = path.split_last() else {
            return Err(Error::internal("no name"));
        };
        let name = written.value.to_ascii_lowercase();
        let here = |error| located(error, written.span);
        if reads_files(&name) {
            return Err(here(read_only(format_args!("the function {name}"))));
        }
        if !is_main(schema) || !matches!(name.as_str(), "range" | "generate_series" | "unnest") {
            return Err(here(Error::unsupported(format_args!("the table function {name}"))));
        }
        let (args, mut frame) = self.standalone(positional(args)?, &name)?;
        let rel = match self.series(&name, &args).map_err(here)? {
            Some(series) => Rel::new(series, Vec::new()),
            None => {
                let list = match args.as_slice() {
                    [list] if name == "unnest" && list.ty != Type::Null => list.clone(),
                    _ if name == "unnest" => {
                        return Err(here(Error::invalid("unnest takes one list", "give it one")));
                    }
                    _ => self.stepping(&name, args).map_err(here)?,
                };
                let item = self.items_of(list).map_err(here)?;
                let column = item.0.clone();
                frame.stack(Rel::unit(), Op::Unnest(vec![item])).select(&[column])
            }
        };
        // A bare alias names the column as well as the table.
        let bare_alias = alias.as_ref().filter(|alias| alias.columns.is_empty());
        let column_name = bare_alias.map_or(&name, |alias| &alias.name.value);
        let mut bound = Bound::new(rel, vec![column_name.clone()]);
        if with_ordinality {
            bound.rel = bound.rel.numbered(Vec::new(), Vec::new(), &mut self.ids).0;
            bound.names.push("ordinality".into());
        }
        let mut scope = self.scope(columns_of(&bound), alias, &name)?;
        if !same(column_name, &name) {
            let first = scope.entries[0].clone();
            scope.entries.push(Entry { name: name.clone(), role: Role::Synonym, ..first });
        }
        let table = scope.entries[0].table.clone();
        Ok((bound.rel.then(Op::Named(table)), scope))
    }

    /// `None` unless the arguments are constant integers. Other series are unnested lists.
    fn series(&mut self, name: &str, args: &[Expr]) -> Result<Option<Op>> {
        let is_integer = |arg: &Expr| build::implicit_cost(arg, &Type::BigInt).is_some();
        if name == "unnest" || !args.iter().all(|arg| arg.is_constant() && is_integer(arg)) {
            return Ok(None);
        }
        let args = args.iter().map(|arg| build::coerce(arg.clone(), &Type::BigInt));
        let args = args.collect::<Result<Vec<_>>>()?;
        let values = args.iter().map(|arg| Ok(eval::constant(arg, self.context)?.as_i128()));
        let (start, stop, step) = match values.collect::<Result<Option<Vec<i128>>>>()?.as_deref() {
            None => (1, 0, 1),
            Some(&[stop]) => (0, stop, 1),
            Some(&[start, stop]) => (start, stop, 1),
            Some(&[start, stop, step]) if step != 0 => (start, stop, step),
            Some(_) => {
                let next = "give a stop, or a start and a stop, and then a step other than 0";
                return Err(Error::invalid(format!("{name} cannot take these arguments"), next));
            }
        };
        let reach = (stop - start) * step.signum() - i128::from(name == "range");
        let count = if reach < 0 { 0 } else { reach / step.abs() + 1 };
        refuse(count > i128::from(u64::MAX), "a series of every BIGINT")?;
        let column = self.ids.column(Type::BigInt);
        Ok(Some(Op::Series { column, start: start as i64, step: step as i64, count: count as u64 }))
    }

    /// The series as a list. A step of 0, which gives an empty list elsewhere, is an error in FROM.
    fn stepping(&mut self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let list = self.call(name, args)?;
        let [_, _, step] = list.args.as_slice() else { return Ok(list) };
        let zero = build::string(if step.ty == Type::Interval { "0 seconds" } else { "0" });
        let is_zero = build::compare(CompareOp::Eq, step.clone(), zero)?;
        if is_zero.is_constant() && eval::constant(&is_zero, self.context)?.as_bool() != Some(true)
        {
            return Ok(list);
        }
        let has_bounds = build::is_not_null(self.copy(&list)?);
        let error = self.call("error", vec![build::string(&format!("the step of {name} is 0"))])?;
        build::case(vec![(build::and(vec![is_zero, has_bounds]), error)], Some(list))
    }

    /// A column for the items of `list`, as `Op::Unnest` takes it.
    pub fn items_of(&mut self, list: Expr) -> Result<(Column, Expr)> {
        let list = parameter::as_list(list)?;
        match &list.ty {
            Type::List(item) => Ok((self.ids.column(Type::clone(item)), list)),
            Type::Null => self.items_of(build::cast(list, &Type::list(Type::Null), false)?),
            other => Err(Error::invalid(format!("a list is needed, not {other}"), "give a list")),
        }
    }
}
