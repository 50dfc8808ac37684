//! What the stock session may be asked: one small query that only reads the catalog.
//!
//! `meter` bounds how many rows are made. This bounds the work of planning, and how wide one row
//! can get, since either can double with each level of a short statement.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result as StockResult;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast::{Query, Statement, Visit, Visitor, visit_relations};
use planwright_base::lexer::code_tokens;
use planwright_exec::serving::Relation;

use super::{SCHEMAS, functions};
use crate::wire::fault::{Fault, Result};

const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_TOKENS: usize = 2000;
const MAX_SCANS: usize = 32;
/// For all the values that one step computes for a row.
const MAX_WIDTH: usize = 64 << 10;
const USUAL_WIDTH: usize = 64;

pub fn too_large() -> Fault {
    Fault::new("54000", "the question is too much work for the catalog", "ask a simpler one")
}

pub fn check_length(sql: &str) -> Result<()> {
    if sql.len() > MAX_TEXT_BYTES { Err(too_large()) } else { Ok(()) }
}

pub fn check_text(sql: &str) -> Result<()> {
    check_length(sql)?;
    if code_tokens(sql).count() > MAX_TOKENS { Err(too_large()) } else { Ok(()) }
}

pub fn check_statement(statement: Option<Statement>) -> Result<Statement> {
    struct FindWith;
    impl Visitor for FindWith {
        type Break = ();

        fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
            if query.with.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
    match statement {
        // The planner copies a CTE for each use.
        Some(query @ Statement::Query(_)) if query.visit(&mut FindWith).is_break() => {
            Err(Fault::unsupported("WITH on the catalog", "write a subquery"))
        }
        Some(query @ Statement::Query(_)) => Ok(query),
        _ => Err(only_queries()),
    }
}

pub fn check_names(statement: &Statement, of_folder: &[Relation]) -> Result<()> {
    let found = visit_relations(statement, |name| {
        let parts = name.0.iter().filter_map(|part| part.as_ident());
        let parts: Vec<String> = parts.map(|part| part.value.to_ascii_lowercase()).collect();
        let is_of_folder = parts.split_last().is_some_and(|(table, qualifiers)| {
            qualifiers.last().is_none_or(|schema| !SCHEMAS.contains(&schema.as_str()))
                && of_folder.iter().any(|relation| relation.name.eq_ignore_ascii_case(table))
        });
        if is_of_folder { ControlFlow::Break(mixed(name)) } else { ControlFlow::Continue(()) }
    });
    found.break_value().map_or(Ok(()), Err)
}

fn mixed(table: impl std::fmt::Display) -> Fault {
    let what = format!("using {table} and the catalog in one statement");
    Fault::unsupported(what, "query them apart")
}

/// Gives its steps, with those of its subqueries.
pub fn check_plan(plan: &LogicalPlan) -> Result<Vec<LogicalPlan>> {
    let (mut steps, mut widths) = (Vec::new(), Widths::default());
    plan.apply_with_subqueries(|step| {
        steps.push(step.clone());
        Ok(TreeNodeRecursion::Continue)
    })?;
    if steps.iter().filter(|step| matches!(step, LogicalPlan::TableScan(_))).count() > MAX_SCANS {
        return Err(too_large());
    }
    // Inputs come before the steps that use them.
    steps.iter().rev().try_for_each(|step| check_kind(step).and_then(|()| widths.add(step)))?;
    Ok(steps)
}

fn check_kind(step: &LogicalPlan) -> Result<()> {
    use LogicalPlan as Step;
    match step {
        Step::TableScan(scan) => {
            let name = &scan.table_name;
            let is_function = name.schema().is_none() && name.table() == "pg_get_keywords()";
            let is_of_catalog = name.schema().is_some_and(|schema| SCHEMAS.contains(&schema));
            if is_function || is_of_catalog { Ok(()) } else { Err(mixed(name)) }
        }
        Step::Projection(_)
        | Step::Filter(_)
        | Step::Window(_)
        | Step::Aggregate(_)
        | Step::Sort(_)
        | Step::Join(_)
        | Step::Union(_)
        | Step::EmptyRelation(_)
        | Step::Subquery(_)
        | Step::SubqueryAlias(_)
        | Step::Limit(_)
        | Step::Distinct(_) => Ok(()),
        Step::Unnest(_) => Err(Fault::unsupported("unnest on the catalog", "select the array")),
        _ => Err(only_queries()),
    }
}

fn only_queries() -> Fault {
    Fault::new("25006", "the catalog can only be read", "write a plain SELECT")
}

/// About how wide the values can be of any column with a given name.
#[derive(Default)]
struct Widths(HashMap<String, usize>);

impl Widths {
    fn add(&mut self, step: &LogicalPlan) -> Result<()> {
        let widths: Vec<usize> =
            step.expressions().iter().map(|expr| self.of(expr)).collect::<Result<_>>()?;
        if widths.iter().sum::<usize>() > MAX_WIDTH {
            return Err(too_large());
        }
        let names = |step: &LogicalPlan| {
            Vec::from_iter(step.schema().fields().iter().map(|it| it.name().clone()))
        };
        let inputs: Vec<String> = step.inputs().into_iter().flat_map(names).collect();
        // A union gives the columns of its later inputs other names.
        let is_union = matches!(step, LogicalPlan::Union(_));
        let passed = inputs.iter().filter(|_| is_union).map(|name| self.of_column(name));
        let widest = widths.iter().copied().chain(passed).max().unwrap_or(0);
        for (at, name) in names(step).into_iter().enumerate() {
            let width = match step {
                LogicalPlan::Projection(_) => widths[at],
                _ if !is_union && inputs.contains(&name) => continue,
                _ => widest,
            };
            let width = width.max(self.of_column(&name));
            self.0.insert(name, width);
        }
        Ok(())
    }

    fn of_column(&self, name: &str) -> usize {
        self.0.get(name).copied().unwrap_or(USUAL_WIDTH)
    }

    fn of(&self, expr: &Expr) -> Result<usize> {
        let mut parts = Vec::new();
        expr.apply_children(|child| -> StockResult<_> {
            parts.push(self.of(child));
            Ok(TreeNodeRecursion::Continue)
        })?;
        let parts: Vec<usize> = parts.into_iter().collect::<Result<_>>()?;
        let sum: usize = parts.iter().sum();
        let width = match expr {
            Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
                self.of_column(&column.name)
            }
            Expr::ScalarSubquery(it) => {
                it.subquery.schema().fields().iter().map(|it| self.of_column(it.name())).sum()
            }
            Expr::Literal(value, _) => 1 + value.to_string().len(),
            Expr::GroupingSet(_) => return Err(too_large()),
            Expr::ScalarFunction(call) if !functions::is_allowed(call.name()) => {
                let what = format!("the function {} on the catalog", call.name());
                return Err(Fault::unsupported(what, "write the statement without it"));
            }
            // The separator comes once for each item.
            Expr::ScalarFunction(call) if call.name() == "array_to_string" => {
                sum + parts.first().map_or(0, |list| list * (sum - list))
            }
            // These may double their text, or be rewritten with two copies of an argument.
            Expr::ScalarFunction(_) | Expr::Between(_) | Expr::InList(_) => USUAL_WIDTH + 2 * sum,
            _ => 1 + sum,
        };
        if width > MAX_WIDTH { Err(too_large()) } else { Ok(width) }
    }
}
