//! Function calls: scalar, aggregate, and those that DuckDB's binder treats itself.

use itertools::Itertools;
use planwright_aggregates::{Aggregate, SortKey, aggregate, is_aggregate};
use planwright_types::{Error, Expr, Kind, Result, Type, build, refuse};
use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, NullTreatment,
};

use super::Binder;
use super::expr::as_method;
use super::frame::{AliasRule, Stage};
use super::parse::{self, located};
use super::rows::fields;
use super::scope::{is_main, parts};

/// A call as written, apart from its OVER.
#[derive(Default)]
pub struct Call<'e> {
    /// In lower case.
    pub name: String,
    pub args: Vec<&'e ast::Expr>,
    pub has_star: bool,
    pub distinct: bool,
    pub filter: Option<&'e ast::Expr>,
    pub order: &'e [ast::OrderByExpr],
    pub nulls: Option<NullTreatment>,
}

impl<'e> Call<'e> {
    pub fn new(function: &'e ast::Function) -> Result<Call<'e>> {
        let ast::Function {
            name,
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args: FunctionArguments::List(list),
            filter,
            null_treatment,
            over: _,
            within_group,
        } = function
        else {
            return Err(Error::unsupported("this form of call"));
        };
        let ast::FunctionArgumentList { duplicate_treatment, args, clauses } = list;
        let name = parts(name).pop().map(|it| it.value.to_ascii_lowercase()).unwrap_or_default();
        if within_group.is_empty() == name.starts_with("percentile_") && name != "mode" {
            let cause = "WITHIN GROUP goes with percentile_cont, percentile_disc and mode";
            return Err(Error::invalid(cause, "for other aggregates, write f(x ORDER BY y)"));
        }
        let mut call = Call {
            name,
            distinct: *duplicate_treatment == Some(DuplicateTreatment::Distinct),
            filter: filter.as_deref(),
            order: within_group,
            nulls: *null_treatment,
            ..Call::default()
        };
        match args.as_slice() {
            [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] => call.has_star = true,
            _ => call.args = positional(args)?,
        }
        for clause in clauses {
            match clause {
                FunctionArgumentClause::OrderBy(order) if call.order.is_empty() => {
                    call.order = order
                }
                other => return Err(Error::unsupported(format_args!("{other} in a call"))),
            }
        }
        Ok(call)
    }

    pub fn is_plain(&self) -> bool {
        !(self.has_star || self.distinct) && self.filter.is_none() && self.order.is_empty()
    }
}

pub fn positional(args: &[FunctionArg]) -> Result<Vec<&ast::Expr>> {
    let each = args.iter().map(|arg| match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
        FunctionArg::Unnamed(_) => Err(Error::unsupported("* as an argument here")),
        _ => Err(Error::unsupported("a named argument")),
    });
    each.collect()
}

/// The name and arguments of a call that has nothing else.
pub fn plain_call(expr: &ast::Expr) -> Option<(String, Vec<&ast::Expr>)> {
    let ast::Expr::Function(function) = expr else { return None };
    let call = Call::new(function).ok()?;
    let is_plain = call.is_plain() && function.over.is_none() && function.name.0.len() == 1;
    is_plain.then_some((call.name, call.args))
}

/// DuckDB's macros that stand for aggregates or for UNNEST.
fn macro_body(call: &Call) -> Option<ast::Expr> {
    let of = |name: &str, args: &[&ast::Expr]| {
        parse::call(ast::Ident::new(name), args.iter().copied().cloned().collect())
    };
    Some(match (call.name.as_str(), call.args.as_slice()) {
        ("geomean" | "geometric_mean", args @ [_]) => of("exp", &[&of("avg", &[&of("ln", args)])]),
        ("wavg" | "weighted_avg", args @ [value, weight]) => {
            let has_value = ast::Expr::IsNotNull(Box::new((*value).clone()));
            let zero = ast::Expr::value(ast::Value::Number("0".into(), false));
            let weights = of("sum", &[&of("if", &[&has_value, weight, &zero])]);
            of("/", &[&of("sum", &[&of("*", args)]), &weights])
        }
        ("regexp_split_to_table", args @ [_, _]) => {
            of("unnest", &[&of("string_split_regex", args)])
        }
        ("generate_subscripts", args @ [_, _]) => {
            let one = ast::Expr::value(ast::Value::Number("1".into(), false));
            of("unnest", &[&of("generate_series", &[&one, &of("array_length", args)])])
        }
        _ => return None,
    })
}

impl Binder<'_> {
    pub fn function(&mut self, function: &ast::Function) -> Result<Expr> {
        let mut path = parts(&function.name);
        let Some(name) = path.pop() else { return Err(Error::unsupported("this form of call")) };
        if !is_main(&path) {
            return self.function(&as_method(function, ast::Expr::CompoundIdentifier(path)));
        }
        if name.value.eq_ignore_ascii_case("columns") {
            return self.expanded_column(function);
        }
        let here = |error| located(error, name.span);
        let call = Call::new(function).map_err(here)?;
        if let Some(over) = &function.over {
            return self.window_call(&call, over);
        }
        if call.nulls.is_some() {
            let cause = "IGNORE and RESPECT NULLS are for window functions";
            return Err(here(Error::invalid(cause, "add OVER, or use FILTER")));
        }
        if let Some(body) = macro_body(&call).filter(|_| call.is_plain()) {
            return self.expr(&body);
        }
        if is_aggregate(&call.name) {
            return self.aggregate_call(&call);
        }
        if !call.is_plain() {
            let cause =
                format!("{name} is no aggregate, so it takes no *, DISTINCT, FILTER or ORDER BY");
            return Err(here(Error::invalid(cause, "check the function's name")));
        }
        if let ("array", [ast::Expr::Subquery(query)]) = (call.name.as_str(), call.args.as_slice())
        {
            return self.array_subquery(query);
        }
        let args = self.exprs(call.args)?;
        self.scalar_call(&call.name, args).map_err(here)
    }

    fn scalar_call(&mut self, name: &str, mut args: Vec<Expr>) -> Result<Expr> {
        match (name, args.len()) {
            ("try", 1) => {
                self.frame().forbid(.., &args, "TRY")?;
                if args[0].is_volatile() || self.frame().is_pending(&args[0]) {
                    let cause = "TRY cannot contain a subquery or a volatile function";
                    return Err(Error::invalid(cause, "compute it in a subquery in FROM"));
                }
                let ty = args[0].ty.clone();
                Ok(Expr::new(Kind::Try, args, ty))
            }
            ("grouping" | "grouping_id", 1..64) => {
                let column = self.ids.column(Type::BigInt);
                self.frame().stages.insert(column.id, Stage::Aggregate);
                self.frame().groupings.push((column.clone(), args));
                Ok(column.expr())
            }
            ("unnest" | "unlist", 1) => {
                self.frame().forbid(Stage::Unnest.., &args, "UNNEST")?;
                let (column, list) = self.items_of(args.remove(0))?;
                let frame = self.frame();
                if let Some((known, _)) = frame.unnests.iter().find(|known| known.1 == list) {
                    return Ok(known.expr());
                }
                frame.stages.insert(column.id, Stage::Unnest);
                frame.unnests.push((column.clone(), list));
                Ok(column.expr())
            }
            _ if planwright_aggregates::window_function(name, args.clone(), false).is_some() => {
                Err(Error::invalid(format!("{name} is a window function"), "add OVER (...)"))
            }
            _ => self.call(name, args),
        }
    }

    /// An aggregate belongs to the innermost SELECT whose columns it uses.
    fn aggregate_call(&mut self, call: &Call) -> Result<Expr> {
        let uses = self.text.frames.iter().map(|frame| frame.uses).collect_vec();
        let rule = self.frame().alias_rule;
        if rule == AliasRule::Having {
            self.frame().alias_rule = AliasRule::Unseen;
        }
        let aggregate = self.without_keys(|binder| binder.aggregate(call));
        self.frame().alias_rule = rule;
        let aggregate = aggregate?;
        let has_subquery = aggregate.exprs().any(|expr| self.frame().is_pending(expr));
        let innermost = uses.len() - 1;
        let frames = &mut self.text.frames;
        let owner = (0..uses.len()).rfind(|at| frames[*at].uses != uses[*at]).unwrap_or(innermost);
        frames[innermost].forbid(.., aggregate.exprs(), "an aggregate")?;
        let frame = &mut frames[owner];
        frame.forbid(.., aggregate.exprs(), "an aggregate")?;
        refuse(
            owner != innermost && (has_subquery || frame.is_lateral),
            "this aggregate of an outer query's columns",
        )?;
        if let Some((known, _)) = frame.aggregates.iter().find(|known| known.1 == aggregate) {
            return Ok(known.expr());
        }
        let column = self.ids.column(aggregate.ty.clone());
        frame.stages.insert(column.id, Stage::Aggregate);
        frame.aggregates.push((column.clone(), aggregate));
        Ok(column.expr())
    }

    pub fn aggregate(&mut self, call: &Call) -> Result<Aggregate> {
        if call.has_star && (call.name != "count" || call.distinct) {
            return Err(Error::invalid("only count takes *, without DISTINCT", "name a column"));
        }
        let mut filter = call.filter.map(|filter| self.condition(filter)).transpose()?;
        let mut order = self.sort_keys(call.order)?;
        let row = call.args.last().and_then(|last| fields(last));
        let (name, args) = match (call.name.as_str(), call.args.as_slice(), row) {
            ("count", [_], Some(row)) => ("count", vec![self.row_identity(row)?]),
            // The value at the least or greatest row is the first in the rows' order.
            (name @ ("arg_min" | "arg_max" | "min_by" | "max_by"), [value, _], Some(row))
                if !call.distinct =>
            {
                let value = self.expr(value)?;
                let value = self.once(value);
                order.splice(..0, self.row_order(row, name.contains("max"))?);
                let has_value = build::is_not_null(value.clone());
                filter = Some(build::and(filter.into_iter().chain([has_value]).collect()));
                ("first", vec![value])
            }
            (name, args, _) => (name, self.exprs(args.to_vec())?),
        };
        if call.distinct && !order.iter().all(|key| args.contains(&key.expr)) {
            let cause = "an aggregate with DISTINCT can be ordered only by its arguments";
            return Err(Error::invalid(cause, "remove the repeats in a subquery"));
        }
        Ok(Aggregate {
            distinct: call.distinct,
            filter,
            ..aggregate(name, args, order, self.context)?
        })
    }

    /// Of an aggregate or a window, where a number is not a position.
    pub fn sort_keys(&mut self, order: &[ast::OrderByExpr]) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for ast::OrderByExpr { expr, options, with_fill } in order {
            refuse(with_fill.is_some(), "WITH FILL")?;
            match fields(expr) {
                Some(row) => keys.extend(self.row_order(row, options.asc == Some(false))?),
                None => keys.push(sort_key(self.expr(expr)?, options)),
            }
        }
        Ok(keys)
    }
}

pub fn sort_key(expr: Expr, options: &ast::OrderByOptions) -> SortKey {
    let ast::OrderByOptions { asc, nulls_first } = options;
    SortKey { expr, descending: *asc == Some(false), nulls_first: *nulls_first == Some(true) }
}
