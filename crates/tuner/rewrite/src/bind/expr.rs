//! Binds expressions.

use itertools::Itertools;
use planwright_model::semantics::Volatility;
use sqlparser::ast::{
    self, AccessExpr, Expr as Ast, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator,
    Value, WindowFrameBound, WindowType,
};

use super::{Binder, Bound, MAX_CHAIN, name, names, unknown};
use crate::forms::{self, VALUE_FUNCTIONS};
use crate::tree::{Call, Column, Expr, Literal, Op, Select, Window};

impl Binder<'_, '_> {
    pub(super) fn exprs(&mut self, exprs: &[Ast]) -> Bound<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn conjuncts(&mut self, condition: Option<&Ast>) -> Bound<Vec<Expr>> {
        Ok(condition.map(|it| self.expr(it)).transpose()?.map_or(Vec::new(), Expr::conjuncts))
    }

    pub(super) fn expr(&mut self, expr: &Ast) -> Bound<Expr> {
        self.nested(|binder| binder.node(expr))
    }

    fn boxed(&mut self, expr: &Ast) -> Bound<Box<Expr>> {
        self.expr(expr).map(Box::new)
    }

    fn subquery(&mut self, query: &ast::Query) -> Bound<Box<Select>> {
        self.query(query).map(Box::new)
    }

    fn node(&mut self, ast: &Ast) -> Bound<Expr> {
        let negated_if = |negated: &bool, expr: Expr| if *negated { expr.negated() } else { expr };
        Ok(match ast {
            Ast::Nested(inner) => self.expr(inner)?,
            Ast::Identifier(ident) => self.bare_name(ident)?,
            Ast::CompoundIdentifier(parts) => self.qualified(parts)?,
            Ast::Value(value) => literal(&value.value).map_or_else(|| self.form(ast), Ok)?,
            Ast::UnaryOp { op: UnaryOperator::Not, expr } => Expr::Not(self.boxed(expr)?),
            Ast::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
                Ast::Value(ast::ValueWithSpan { value: Value::Number(text, _), .. }) => {
                    Expr::Literal(Literal::Number(format!("-{text}")))
                }
                _ => self.form(ast)?,
            },
            Ast::BinaryOp { op: Op::And, .. } => Expr::and(self.chain(ast, &Op::And)?),
            Ast::BinaryOp { op: Op::Or, .. } => Expr::or(self.chain(ast, &Op::Or)?),
            Ast::BinaryOp { left, op, right } => {
                Expr::Binary(self.boxed(left)?, op.clone(), self.boxed(right)?)
            }
            Ast::IsNull(expr) => Expr::IsNull { expr: self.boxed(expr)?, negated: false },
            Ast::IsNotNull(expr) => Expr::IsNull { expr: self.boxed(expr)?, negated: true },
            Ast::Between { expr, negated, low, high } => {
                let (expr, low, high) = (self.boxed(expr)?, self.boxed(low)?, self.boxed(high)?);
                Expr::Between { expr, low, high, negated: *negated }
            }
            Ast::InList { expr, list, negated } => {
                Expr::InList { expr: self.boxed(expr)?, list: self.exprs(list)?, negated: *negated }
            }
            Ast::Cast { expr, data_type, .. } => Expr::Cast(self.boxed(expr)?, data_type.clone()),
            Ast::Case { operand, conditions, else_result, .. } => {
                let arms = conditions
                    .iter()
                    .map(|it| Ok([self.expr(&it.condition)?, self.expr(&it.result)?]));
                Expr::Case {
                    arms: arms.collect::<Bound<_>>()?,
                    operand: operand.as_ref().map(|it| self.boxed(it)).transpose()?,
                    otherwise: else_result.as_ref().map(|it| self.boxed(it)).transpose()?,
                }
            }
            Ast::Tuple(fields) => Expr::Row(self.exprs(fields)?),
            Ast::Function(function) => self.function_call(function)?,
            Ast::Subquery(query) => Expr::Scalar(self.subquery(query)?),
            Ast::Exists { subquery, negated } => {
                negated_if(negated, Expr::Exists(self.subquery(subquery)?))
            }
            Ast::InSubquery { expr, subquery, negated } => {
                negated_if(negated, Expr::In(self.boxed(expr)?, self.subquery(subquery)?))
            }
            Ast::AnyOp { left, compare_op, right, .. } | Ast::AllOp { left, compare_op, right } => {
                let Ast::Subquery(query) = &**right else { return self.form(ast) };
                let (expr, select) = (self.boxed(left)?, self.subquery(query)?);
                match (compare_op.clone(), matches!(ast, Ast::AllOp { .. })) {
                    (Op::Eq, false) => Expr::In(expr, select),
                    (op, all) => Expr::Quantified { expr, op, all, select },
                }
            }
            _ => self.form(ast)?,
        })
    }

    /// A long `AND` or `OR` is deep on its left, so it is read without recursion.
    fn chain(&mut self, mut ast: &Ast, of: &Op) -> Bound<Vec<Expr>> {
        let mut operands = Vec::new();
        while let Ast::BinaryOp { left, op, right } = ast
            && op == of
        {
            operands.push(&**right);
            ast = left;
        }
        if operands.len() > MAX_CHAIN {
            return unknown(&format!("an {of} of over {MAX_CHAIN} conditions"));
        }
        [ast].into_iter().chain(operands.into_iter().rev()).map(|it| self.expr(it)).collect()
    }

    fn form(&mut self, ast: &Ast) -> Bound<Expr> {
        let mut form = ast.clone();
        match &mut form {
            // The parser takes `t.a[1]` for a field of `t`.
            Ast::CompoundFieldAccess { root, access_chain } => {
                if let (Ast::Identifier(table), Some(AccessExpr::Dot(Ast::Identifier(column)))) =
                    (&**root, access_chain.first())
                {
                    **root = Ast::CompoundIdentifier(vec![table.clone(), column.clone()]);
                    access_chain.remove(0);
                }
            }
            // It reads `a IS DISTINCT FROM b AND c` as `a IS DISTINCT FROM (b AND c)`.
            Ast::IsDistinctFrom(_, right) | Ast::IsNotDistinctFrom(_, right) => {
                if let Ast::BinaryOp { left, op: op @ (Op::And | Op::Or), right: rest } =
                    (**right).clone()
                {
                    *right = left;
                    return self.expr(&Ast::BinaryOp { left: Box::new(form), op, right: rest });
                }
            }
            _ => {}
        }
        let Some(slots) = forms::operands(&mut form) else {
            return unknown("a kind of expression that the rewriter does not know");
        };
        let operands = slots
            .into_iter()
            .map(|slot| self.expr(&std::mem::replace(slot, Ast::value(Value::Null))));
        let operands = operands.collect::<Bound<_>>()?;
        Ok(Expr::Form(Box::new(form), operands))
    }

    fn bare_name(&mut self, ident: &ast::Ident) -> Bound<Expr> {
        let wanted = name(ident);
        let hole = wanted.strip_prefix('_').and_then(|n| n.parse::<usize>().ok()?.checked_sub(1));
        if let Some(&expr) = hole.and_then(|at| self.holes.get(at)) {
            return Ok(expr.clone());
        } else if ident.quote_style.is_none() && VALUE_FUNCTIONS.contains(&wanted.as_str()) {
            return Ok(Expr::Call(Box::new(self.call(vec![wanted], Vec::new())?)));
        }
        let scope =
            self.scopes.iter().rfind(|scope| scope.columns.iter().any(|it| it.name == wanted));
        only(scope.map_or(&[], |scope| &scope.columns), &wanted)
    }

    fn qualified(&self, parts: &[ast::Ident]) -> Bound<Expr> {
        let [.., relation, column] = parts else { return unknown("an unknown kind of name") };
        only(self.columns_of(&name(relation))?, &name(column))
    }

    pub(super) fn columns_of(&self, alias: &str) -> Bound<&[Column]> {
        let mut relations = self.scopes.iter().rev().flat_map(|scope| &scope.relations);
        match relations.find(|(name, _)| name == alias) {
            Some((_, columns)) => Ok(columns),
            None => unknown("a relation that the rewriter cannot find"),
        }
    }

    pub(super) fn call(&self, name: Vec<String>, args: Vec<Expr>) -> Bound<Call> {
        let shown = name.join(".");
        let Some(function) = self.cx.function(&name) else {
            return unknown(&format!("a call of {shown}, which the rewriter cannot resolve"));
        };
        if function.volatility == Volatility::Volatile {
            return unknown(&format!("a call of {shown}, which is volatile"));
        }
        let (order, within_group, filter, over) = Default::default();
        Ok(Call { name, function, args, distinct: false, order, within_group, filter, over })
    }

    /// The `*` of `count(*)` gives none.
    pub(super) fn arguments(&mut self, args: &[FunctionArg]) -> Bound<Vec<Expr>> {
        let bound = args.iter().filter_map(|arg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(self.expr(expr)),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => None,
            _ => Some(unknown("a named argument, or a whole row as an argument")),
        });
        bound.collect()
    }

    fn function_call(&mut self, function: &ast::Function) -> Bound<Expr> {
        let name = names(&function.name)?;
        let list = match &function.args {
            FunctionArguments::Subquery(query) if name == ["array"] => {
                return Ok(Expr::Array(self.subquery(query)?));
            }
            FunctionArguments::List(list) => Some(list),
            _ => None,
        };
        let args = self.arguments(list.map_or(&[], |it| &it.args))?;
        if name == ["row"] && args.len() > 1 {
            return Ok(Expr::Row(args));
        }
        let mut call = self.call(name, args)?;
        call.distinct = list
            .is_some_and(|it| it.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct));
        for clause in list.iter().flat_map(|it| &it.clauses) {
            if let ast::FunctionArgumentClause::OrderBy(order) = clause {
                call.order = self.order(order, &[])?;
            }
        }
        call.within_group = self.order(&function.within_group, &[])?;
        call.filter = function.filter.as_ref().map(|it| self.expr(it)).transpose()?;
        call.over = function.over.as_ref().map(|it| self.window(it)).transpose()?;
        Ok(Expr::Call(Box::new(call)))
    }

    fn window(&mut self, window: &WindowType) -> Bound<Window> {
        let spec = match window {
            WindowType::WindowSpec(spec) => Some(spec.clone()),
            WindowType::NamedWindow(wanted) => {
                self.windows.iter().find_map(|named| match &named.1 {
                    ast::NamedWindowExpr::WindowSpec(spec) if name(&named.0) == name(wanted) => {
                        Some(spec.clone())
                    }
                    _ => None,
                })
            }
        };
        let Some(spec) = spec.filter(|it| it.window_name.is_none()) else {
            return unknown("a window that extends another");
        };
        let bounds = spec
            .window_frame
            .iter()
            .flat_map(|it| [&it.start_bound].into_iter().chain(&it.end_bound));
        for bound in bounds {
            if let WindowFrameBound::Preceding(Some(offset))
            | WindowFrameBound::Following(Some(offset)) = bound
                && !self.expr(offset)?.is_constant()
            {
                return unknown("a window whose frame is not constant");
            }
        }
        let (partition, order) =
            (self.exprs(&spec.partition_by)?, self.order(&spec.order_by, &[])?);
        Ok(Window { partition, order, frame: spec.window_frame })
    }
}

fn only(columns: &[Column], name: &str) -> Bound<Expr> {
    match columns.iter().filter(|column| column.name == name).exactly_one() {
        Ok(column) => Ok(Expr::Column(column.clone())),
        Err(_) => unknown(&format!("the name {name}, which is no ordinary column")),
    }
}

fn literal(value: &Value) -> Option<Expr> {
    Some(Expr::Literal(match value {
        Value::Placeholder(text) => {
            return text.strip_prefix('$')?.parse().ok().map(Expr::Parameter);
        }
        Value::Null => Literal::Null,
        Value::Boolean(value) => Literal::Bool(*value),
        Value::Number(text, _) => Literal::Number(text.clone()),
        Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => {
            Literal::Text(text.clone())
        }
        Value::DollarQuotedString(text) => Literal::Text(text.value.clone()),
        _ => return None,
    }))
}
