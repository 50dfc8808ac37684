//! Window functions and named windows.

use planwright_aggregates::{
    Bound, Frame, FrameUnit, SortKey, WindowCall, WindowFunction, is_aggregate, window_function,
};
use planwright_types::{Column, CompareOp, Error, Expr, Result, Value, build, refuse};
use sqlparser::ast::{self, Ident, NullTreatment, WindowFrameBound, WindowSpec, WindowType};

use super::Binder;
use super::calls::Call;
use super::frame::Stage;
use super::parse::{located, require_name};
use super::rows::flattened;
use super::scope::{same, unknown};
use crate::{Op, Rel};

/// The calls that share a partition and an order.
pub struct Window {
    partition: Vec<Expr>,
    order: Vec<SortKey>,
    calls: Vec<(Column, WindowCall)>,
}

impl From<Window> for Op {
    fn from(Window { partition, order, calls }: Window) -> Op {
        Op::Window { partition, order, calls }
    }
}

/// The windows of a WINDOW clause, each with the clauses of its base.
pub fn defined(definitions: &[ast::NamedWindowDefinition]) -> Result<Vec<(Ident, WindowSpec)>> {
    let mut known = Vec::new();
    for ast::NamedWindowDefinition(name, definition) in definitions {
        let ast::NamedWindowExpr::WindowSpec(spec) = definition else {
            return Err(Error::unsupported("a window without parentheses"));
        };
        require_name(name)?;
        if named(name, &known).is_ok() {
            let error = Error::invalid(format!("two windows are named {name}"), "rename one");
            return Err(located(error, name.span));
        }
        known.push((name.clone(), with_base(spec, &known)?));
    }
    Ok(known)
}

pub fn resolved(over: &WindowType, known: &[(Ident, WindowSpec)]) -> Result<WindowSpec> {
    match over {
        WindowType::NamedWindow(name) => named(name, known),
        WindowType::WindowSpec(spec) => with_base(spec, known),
    }
}

fn named(name: &Ident, known: &[(Ident, WindowSpec)]) -> Result<WindowSpec> {
    let found = known.iter().find(|(other, _)| same(&other.value, &name.value));
    found.map(|(_, spec)| spec.clone()).ok_or_else(|| {
        located(unknown("window", &name.value, known.iter().map(|it| &*it.0.value)), name.span)
    })
}

/// Adds the clauses of the window that `spec` builds on.
fn with_base(spec: &WindowSpec, known: &[(Ident, WindowSpec)]) -> Result<WindowSpec> {
    let mut spec = spec.clone();
    if let Some(name) = spec.window_name.as_ref().filter(|name| !name.value.is_empty()) {
        let WindowSpec { window_name: _, partition_by, order_by, window_frame } =
            named(name, known)?;
        if window_frame.is_some()
            || !(partition_by.is_empty() || spec.partition_by.is_empty())
            || !(order_by.is_empty() || spec.order_by.is_empty())
        {
            let cause = format!("the window {name} has a frame, or a clause that is given again");
            return Err(located(Error::invalid(cause, "write the window out"), name.span));
        }
        spec.partition_by.extend(partition_by);
        spec.order_by.extend(order_by);
    }
    Ok(spec)
}

impl Binder<'_> {
    pub fn window_call(&mut self, call: &Call, over: &WindowType) -> Result<Expr> {
        let WindowSpec { window_name, partition_by, order_by, window_frame } =
            resolved(over, &self.frame().named_windows)?;
        let function = self.window_function(call)?;
        let partition = self.exprs(flattened(&partition_by))?;
        let mut order = self.sort_keys(&order_by)?;
        let mut frame = window_frame.map_or(Ok(Frame::DEFAULT), |it| self.window_frame(&it))?;
        let exclude = window_name.and_then(|name| self.text.notes.excludes.get(&name.span.start));
        frame.exclude = exclude.copied().unwrap_or(frame.exclude);
        let frame = planwright_aggregates::frame(frame, &mut order, self.context)?;
        let call = WindowCall { function, frame };

        let column = self.ids.column(call.function.ty().clone());
        let select = self.frame();
        let exprs =
            call.exprs().into_iter().chain(&partition).chain(order.iter().map(|it| &it.expr));
        select.forbid(Stage::Window.., exprs, "a window function")?;
        let known =
            select.windows.iter().position(|it| it.partition == partition && it.order == order);
        let at = known.unwrap_or_else(|| {
            select.windows.push(Window { partition, order, calls: Vec::new() });
            select.windows.len() - 1
        });
        let calls = &mut select.windows[at].calls;
        if let Some((known, _)) = calls.iter().find(|known| known.1 == call) {
            return Ok(known.expr());
        }
        calls.push((column.clone(), call));
        select.stages.insert(column.id, Stage::Window);
        Ok(column.expr())
    }

    fn window_function(&mut self, call: &Call) -> Result<WindowFunction> {
        let name = match call.name.as_str() {
            "first" if call.is_plain() => "first_value",
            "last" if call.is_plain() => "last_value",
            name => name,
        };
        if is_aggregate(name) {
            if call.nulls.is_some() {
                let cause = format!("{name} takes no IGNORE or RESPECT NULLS");
                return Err(Error::invalid(cause, "use FILTER (WHERE x IS NOT NULL)"));
            }
            return self.aggregate(call).map(WindowFunction::Aggregate);
        }
        if !call.is_plain() {
            return Err(Error::unsupported(format_args!(
                "*, DISTINCT, FILTER or ORDER BY in {name}"
            )));
        }
        let args = self.exprs(call.args.to_vec())?;
        window_function(name, args, call.nulls == Some(NullTreatment::IgnoreNulls))
            .unwrap_or_else(|| Err(Error::unsupported(format_args!("the window function {name}"))))
    }

    fn window_frame(&mut self, frame: &ast::WindowFrame) -> Result<Frame> {
        let ast::WindowFrame { units, start_bound, end_bound } = frame;
        let end_bound = end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
        if *start_bound == WindowFrameBound::Following(None)
            || *end_bound == WindowFrameBound::Preceding(None)
        {
            let cause = "a frame cannot start after the last row, or end before the first";
            return Err(Error::invalid(cause, "swap PRECEDING and FOLLOWING"));
        }
        let unit = match units {
            ast::WindowFrameUnits::Rows => FrameUnit::Rows,
            ast::WindowFrameUnits::Range => FrameUnit::Range,
            ast::WindowFrameUnits::Groups => FrameUnit::Groups,
        };
        Ok(Frame {
            unit,
            start: self.bound(start_bound)?,
            end: self.bound(end_bound)?,
            ..Frame::DEFAULT
        })
    }

    fn bound(&mut self, bound: &WindowFrameBound) -> Result<Bound> {
        Ok(match bound {
            WindowFrameBound::CurrentRow => Bound::CurrentRow,
            WindowFrameBound::Preceding(None) | WindowFrameBound::Following(None) => {
                Bound::Unbounded
            }
            WindowFrameBound::Preceding(Some(offset)) => Bound::Preceding(self.offset(offset)?),
            WindowFrameBound::Following(Some(offset)) => Bound::Following(self.offset(offset)?),
        })
    }

    /// sqlparser reads an offset that starts with a string as an interval.
    fn offset(&mut self, offset: &ast::Expr) -> Result<Expr> {
        let ast::Expr::Interval(interval) = offset else { return self.expr(offset) };
        refuse(interval.leading_field.is_some(), "a unit without INTERVAL")?;
        self.expr(&interval.value)
    }

    pub fn first_of_each(
        &mut self,
        rel: Rel,
        partition: Vec<Expr>,
        order: Vec<SortKey>,
    ) -> Result<Rel> {
        let columns = rel.columns();
        let (rel, number) = rel.numbered(partition, order, &mut self.ids);
        let is_first = build::compare(CompareOp::Eq, number.expr(), Value::bigint(1).into())?;
        Ok(rel.filter(vec![is_first]).select(&columns))
    }
}
