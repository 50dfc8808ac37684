//! Binds an expression by its form.

use planwright_types::{CompareOp, Error, Expr, Result, Type, Value, build, functions, refuse};
use sqlparser::ast::{self, AccessExpr, CastKind, Ident, Subscript, UnaryOperator};

use super::parse::{self, located};
use super::rows::fields;
use super::scope::parts;
use super::{Binder, null, types};

pub fn unparenthesized(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// The text of a number. Its minus signs are part of it, so that `-2147483648` is one literal.
pub fn number(mut expr: &ast::Expr) -> Option<String> {
    let mut is_negative = false;
    loop {
        match unparenthesized(expr) {
            ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr: inner } => expr = inner,
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(text, _), .. }) => {
                return Some(format!("{}{text}", if is_negative { "-" } else { "" }));
            }
            _ => return None,
        }
        is_negative = !is_negative;
    }
}

pub fn column_name(expr: &ast::Expr) -> Option<&[Ident]> {
    match unparenthesized(expr) {
        ast::Expr::Identifier(name) => Some(std::slice::from_ref(name)),
        ast::Expr::CompoundIdentifier(parts) => Some(parts),
        _ => None,
    }
}

pub fn negated_if(negated: bool, term: Expr) -> Expr {
    if negated { build::not(term) } else { term }
}

impl Binder<'_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let before = self.used.nodes;
        let bound =
            self.nested(|binder| binder.key_or(expr, |binder| binder.expr_by_form(expr)))?;
        // Aliases and macros repeat their arguments, so the result can outgrow its text.
        self.count_nodes(bound.nodes().count().saturating_sub(self.used.nodes - before))?;
        Ok(bound)
    }

    pub fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        build::condition(self.expr(expr)?)
    }

    pub fn call(&self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        functions::call(name, args, self.context)
    }

    fn expr_by_form(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        if let Some(text) = number(expr) {
            return build::number(&text);
        }
        parse::operands::check(expr)?;
        match expr {
            E::Identifier(name) => self.column(std::slice::from_ref(name)),
            E::CompoundIdentifier(parts) => self.column(parts),
            E::CompoundFieldAccess { root, access_chain } => {
                self.deepen(access_chain.len())?;
                self.expr(&chain_as_calls(root, access_chain)?)
            }
            E::Nested(inner) => self.expr(inner),
            E::Value(ast::ValueWithSpan { value, span }) => {
                self.literal(value).map_err(|error| located(error, *span))
            }
            E::Cast { kind, expr, data_type, array, format } => {
                refuse(*array || format.is_some(), "this form of CAST")?;
                let to = types::named(data_type)?;
                build::cast(self.expr(expr)?, &to, *kind == CastKind::TryCast)
            }
            E::UnaryOp { op: UnaryOperator::Not, expr } => Ok(build::not(self.condition(expr)?)),
            E::UnaryOp { op, expr } => {
                let name = if *op == UnaryOperator::PGAbs { "abs".into() } else { op.to_string() };
                let operand = self.expr(expr)?;
                self.call(&name, vec![operand])
            }
            E::BinaryOp { left, op, right } => self.binary(left, op, right),
            E::IsNull(value) | E::IsUnknown(value) => Ok(build::is_null(self.expr(value)?)),
            E::IsNotNull(value) | E::IsNotUnknown(value) => {
                Ok(build::is_not_null(self.expr(value)?))
            }
            E::IsTrue(value) => self.truth(value, CompareOp::NotDistinct, true),
            E::IsNotTrue(value) => self.truth(value, CompareOp::Distinct, true),
            E::IsFalse(value) => self.truth(value, CompareOp::NotDistinct, false),
            E::IsNotFalse(value) => self.truth(value, CompareOp::Distinct, false),
            E::Between { expr, negated, low, high } => {
                Ok(negated_if(*negated, self.between(expr, low, high)?))
            }
            E::InList { expr, list, negated } => {
                Ok(negated_if(*negated, self.in_list(expr, list)?))
            }
            E::Like { negated, any: false, expr, pattern, escape_char } => {
                self.like(["~~", "like_escape"], *negated, [expr, pattern], escape_char)
            }
            E::ILike { negated, any: false, expr, pattern, escape_char } => {
                self.like(["~~*", "ilike_escape"], *negated, [expr, pattern], escape_char)
            }
            E::SimilarTo { negated, expr, pattern, escape_char } => {
                refuse(escape_char.is_some(), "SIMILAR TO with ESCAPE")?;
                self.like(["regexp_full_match"; 2], *negated, [expr, pattern], &None)
            }
            E::Case { case_token: _, end_token: _, operand, conditions, else_result } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            E::Array(ast::Array { elem, named: _ }) => {
                let items = self.exprs(elem)?;
                self.call("list_value", items)
            }
            E::Function(function) => self.function(function),
            E::Subquery(query) => self.scalar_subquery(query),
            E::Exists { subquery, negated } => Ok(negated_if(*negated, self.exists(subquery)?)),
            E::InSubquery { expr, subquery, negated } => {
                Ok(negated_if(*negated, self.any_row(expr, CompareOp::Eq, subquery)?))
            }
            E::AnyOp { left, compare_op, right, is_some: _ } => {
                self.quantified(left, compare_op, right, false)
            }
            E::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true),
            E::Tuple(_) => Err(Error::unsupported("a row as a value")),
            other => Err(Error::unsupported(format_args!("the expression {other}"))),
        }
    }

    pub fn literal(&mut self, value: &ast::Value) -> Result<Expr> {
        use ast::Value as V;
        match value {
            V::Null => Ok(null(&Type::Null)),
            V::Boolean(truth) => Ok(Value::boolean(*truth).into()),
            V::SingleQuotedString(text) | V::EscapedStringLiteral(text) => Ok(build::string(text)),
            V::DollarQuotedString(quoted) => Ok(build::string(&quoted.value)),
            V::NationalStringLiteral(text) => Ok(Value::text(text).into()),
            V::HexStringLiteral(digits) if digits.len() % 2 == 0 => {
                self.call("from_hex", vec![build::string(digits)])
            }
            V::Placeholder(text) => {
                let at = text.get(1..).and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
                let found = if text.starts_with('#') {
                    at.and_then(|at| {
                        self.frame().scope.visible().nth(at).map(|it| it.value.clone())
                    })
                } else {
                    at.and_then(|at| self.parameters.get(at).cloned().map(Ok))
                };
                found.ok_or_else(|| Error::invalid(format!("there is no {text}"), "correct it"))?
            }
            other => Err(Error::unsupported(format_args!("the literal {other}"))),
        }
    }

    fn truth(&mut self, value: &ast::Expr, op: CompareOp, truth: bool) -> Result<Expr> {
        let value = build::cast(self.expr(value)?, &Type::Boolean, false)?;
        build::compare(op, value, Value::boolean(truth).into())
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        whens: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let mut branches = Vec::new();
        // It is bound once, but evaluated for each WHEN, as in DuckDB.
        let value =
            operand.filter(|it| fields(it).is_none()).map(|it| self.expr(it)).transpose()?;
        for ast::CaseWhen { condition, result } in whens {
            let test = match (&value, operand) {
                (Some(value), _) => {
                    build::compare(CompareOp::Eq, self.copy(value)?, self.expr(condition)?)?
                }
                (None, Some(row)) => self.compare(row, CompareOp::Eq, condition)?,
                (None, None) => self.condition(condition)?,
            };
            branches.push((test, self.expr(result)?));
        }
        build::case(branches, otherwise.map(|expr| self.expr(expr)).transpose()?)
    }
}

/// `a.f(b)[1]` as `array_extract(f(a, b), 1)`.
fn chain_as_calls(root: &ast::Expr, chain: &[AccessExpr]) -> Result<ast::Expr> {
    use ast::Expr as E;
    chain.iter().try_fold(root.clone(), |value, access| {
        Ok(match (value, access) {
            (E::Identifier(first), AccessExpr::Dot(E::Identifier(name))) => {
                E::CompoundIdentifier(vec![first, name.clone()])
            }
            (E::CompoundIdentifier(path), AccessExpr::Dot(E::Identifier(name))) => {
                E::CompoundIdentifier([path, vec![name.clone()]].concat())
            }
            (value, AccessExpr::Dot(E::Function(function))) => {
                let value = match parts(&function.name).split_last() {
                    Some((_, [])) => value,
                    _ => column_path(value, function)?,
                };
                E::Function(as_method(function, value))
            }
            (_, AccessExpr::Dot(_)) => return Err(Error::unsupported("a struct's field")),
            (value, AccessExpr::Subscript(Subscript::Index { index })) => {
                parse::call(Ident::new("array_extract"), vec![value, index.clone()])
            }
            (
                value,
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride }),
            ) => {
                let is_open = lower_bound.is_none() || upper_bound.is_none();
                refuse(is_open && stride.is_some(), "a slice with a step and an open end")?;
                let or = |bound: &Option<E>, end: &str| {
                    bound.clone().unwrap_or_else(|| E::value(ast::Value::Number(end.into(), false)))
                };
                let args = [value, or(lower_bound, "1"), or(upper_bound, "-1")];
                parse::call(
                    Ident::new("array_slice"),
                    args.into_iter().chain(stride.clone()).collect(),
                )
            }
        })
    })
}

/// In `t.a.f()`, sqlparser takes `a` for a part of the function's name.
fn column_path(table: ast::Expr, function: &ast::Function) -> Result<ast::Expr> {
    let mut rest = parts(&function.name);
    rest.pop();
    let path = column_name(&table).ok_or_else(|| Error::unsupported("a struct's field"))?;
    Ok(ast::Expr::CompoundIdentifier([path, &rest].concat()))
}

/// The call under its bare name, with `receiver` as its first argument.
pub fn as_method(function: &ast::Function, receiver: ast::Expr) -> ast::Function {
    let mut function = function.clone();
    function.name.0.drain(..function.name.0.len().saturating_sub(1));
    if let ast::FunctionArguments::List(list) = &mut function.args {
        list.args.insert(0, ast::FunctionArg::Unnamed(receiver.into()));
    }
    function
}
