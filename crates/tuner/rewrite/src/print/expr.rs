//! Prints expressions, with the parentheses that both the server's grammar and the parser's need.

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{self, Expr as Ast, FunctionArg, FunctionArgExpr, FunctionArguments, Value};

use super::{Printer, is_plain, order, quoted};
use crate::forms::{self, VALUE_FUNCTIONS};
use crate::tree::{Call, Expr, Grouping, Literal, Op, Order, Select};

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Logic,
    Not,
    Predicate,
    Operator,
    Sum,
    Product,
    Sign,
    Atom,
}

fn precedence(expr: &Expr) -> Precedence {
    match expr {
        Expr::And(_) | Expr::Or(_) => Precedence::Logic,
        Expr::Not(_) => Precedence::Not,
        Expr::Binary(_, Op::Plus | Op::Minus, _) => Precedence::Sum,
        Expr::Binary(_, Op::Multiply | Op::Divide | Op::Modulo, _) => Precedence::Product,
        Expr::Binary(..) if expr.as_comparison().is_none() => Precedence::Operator,
        Expr::Binary(..) | Expr::IsNull { .. } | Expr::Between { .. } => Precedence::Predicate,
        Expr::InList { .. } | Expr::In(..) | Expr::Quantified { .. } => Precedence::Predicate,
        Expr::Literal(Literal::Number(text)) if text.starts_with('-') => Precedence::Sign,
        Expr::Form(form, _) => match **form {
            Ast::IsDistinctFrom(..) | Ast::IsNotDistinctFrom(..) => Precedence::Logic,
            Ast::UnaryOp { .. } | Ast::TypedString(_) | Ast::Interval(_) => Precedence::Sign,
            Ast::AtTimeZone { .. } | Ast::Collate { .. } => Precedence::Operator,
            Ast::Position { .. } | Ast::CompoundFieldAccess { .. } => Precedence::Atom,
            _ if is_enclosing(form) => Precedence::Atom,
            _ => Precedence::Predicate,
        },
        _ => Precedence::Atom,
    }
}

/// Whether the form has brackets of its own around its operands.
fn is_enclosing(form: &Ast) -> bool {
    use Ast::{Array, Ceil, Extract, Floor, Substring, Trim};
    matches!(
        form,
        Array(_) | Ceil { .. } | Extract { .. } | Floor { .. } | Substring { .. } | Trim { .. }
    )
}

impl Printer<'_, '_> {
    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Vec<Ast> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn conjunction(&mut self, all: &[Expr]) -> Option<Ast> {
        (!all.is_empty()).then(|| self.expr(&Expr::and(all.to_vec())))
    }

    fn operand(&mut self, expr: &Expr, at_least: Precedence) -> Box<Ast> {
        let printed = Box::new(self.expr(expr));
        if precedence(expr) < at_least { Box::new(Ast::Nested(printed)) } else { printed }
    }

    /// An operand of a predicate.
    fn value(&mut self, expr: &Expr) -> Box<Ast> {
        self.operand(expr, Precedence::Operator)
    }

    fn subquery(&mut self, select: &Select) -> Box<ast::Query> {
        Box::new(self.query(select))
    }

    pub(super) fn expr(&mut self, bound: &Expr) -> Ast {
        match bound {
            Expr::Column(column) => Ast::CompoundIdentifier(vec![
                self.name_of(column.relation),
                self.ident(&column.name),
            ]),
            Expr::Literal(literal) => Ast::value(match literal {
                Literal::Null => Value::Null,
                Literal::Bool(value) => Value::Boolean(*value),
                Literal::Number(text) => Value::Number(text.clone(), false),
                // Quoted here, for the reason that `quoted` gives.
                Literal::Text(text) => {
                    Value::Placeholder(format!("'{}'", text.replace('\'', "''")))
                }
            }),
            Expr::Parameter(number) => Ast::value(Value::Placeholder(format!("${number}"))),
            Expr::And(all) => self.chain(all, Op::And),
            Expr::Or(any) => self.chain(any, Op::Or),
            Expr::Not(inner) => match &**inner {
                Expr::Exists(select) => {
                    Ast::Exists { subquery: self.subquery(select), negated: true }
                }
                Expr::In(expr, select) => Ast::InSubquery {
                    expr: self.value(expr),
                    subquery: self.subquery(select),
                    negated: true,
                },
                _ => Ast::UnaryOp {
                    op: ast::UnaryOperator::Not,
                    expr: self.operand(inner, Precedence::Predicate),
                },
            },
            Expr::Binary(left, op, right) => {
                let is_chained = matches!(&**left, Expr::Binary(_, before, _) if before == op);
                let [before, after] = match precedence(bound) {
                    Precedence::Predicate => [Precedence::Operator; 2],
                    Precedence::Sum => [Precedence::Sum, Precedence::Product],
                    Precedence::Product => [Precedence::Product, Precedence::Sign],
                    _ if is_chained => [Precedence::Operator, Precedence::Atom],
                    _ => [Precedence::Atom; 2],
                };
                Ast::BinaryOp {
                    left: self.operand(left, before),
                    op: op.clone(),
                    right: self.operand(right, after),
                }
            }
            Expr::IsNull { expr, negated: false } => Ast::IsNull(self.value(expr)),
            Expr::IsNull { expr, negated: true } => Ast::IsNotNull(self.value(expr)),
            Expr::Between { expr, low, high, negated } => Ast::Between {
                expr: self.value(expr),
                negated: *negated,
                low: self.value(low),
                high: self.value(high),
            },
            Expr::InList { expr, list, negated } => {
                Ast::InList { expr: self.value(expr), list: self.exprs(list), negated: *negated }
            }
            Expr::Cast(expr, to) => Ast::Cast {
                kind: ast::CastKind::DoubleColon,
                expr: self.operand(expr, Precedence::Atom),
                data_type: to.clone(),
                array: false,
                format: None,
            },
            Expr::Case { operand, arms, otherwise } => Ast::Case {
                case_token: AttachedToken::empty(),
                end_token: AttachedToken::empty(),
                operand: operand.as_ref().map(|it| Box::new(self.expr(it))),
                conditions: (arms.iter())
                    .map(|[when, then]| ast::CaseWhen {
                        condition: self.expr(when),
                        result: self.expr(then),
                    })
                    .collect(),
                else_result: otherwise.as_ref().map(|it| Box::new(self.expr(it))),
            },
            Expr::Row(fields) => Ast::Tuple(self.exprs(fields)),
            Expr::Call(call) => Ast::Function(self.call(call)),
            Expr::Exists(select) => Ast::Exists { subquery: self.subquery(select), negated: false },
            Expr::In(expr, select) => Ast::InSubquery {
                expr: self.value(expr),
                subquery: self.subquery(select),
                negated: false,
            },
            Expr::Quantified { expr, op, all, select } => {
                let (left, compare_op) = (self.value(expr), op.clone());
                let right = Box::new(Ast::Subquery(self.subquery(select)));
                match all {
                    true => Ast::AllOp { left, compare_op, right },
                    false => Ast::AnyOp { left, compare_op, right, is_some: false },
                }
            }
            Expr::Scalar(select) => Ast::Subquery(self.subquery(select)),
            Expr::Array(select) => Ast::Function(function(
                vec!["ARRAY".into()],
                FunctionArguments::Subquery(self.subquery(select)),
            )),
            Expr::Grouping(kind, sets) => {
                let sets = sets.iter().map(|set| self.exprs(set)).collect();
                match kind {
                    Grouping::Sets => Ast::GroupingSets(sets),
                    Grouping::Rollup => Ast::Rollup(sets),
                    Grouping::Cube => Ast::Cube(sets),
                }
            }
            Expr::Form(form, operands) => {
                let at_least =
                    if is_enclosing(form) { Precedence::Operator } else { Precedence::Atom };
                let mut form = (**form).clone();
                for (slot, operand) in
                    forms::operands(&mut form).into_iter().flatten().zip(operands)
                {
                    *slot = *self.operand(operand, at_least);
                }
                // The parentheses of `LIKE ANY (...)` and of `(...)[1]` are part of the syntax.
                if let Ast::Like { any: true, pattern: inner, .. }
                | Ast::ILike { any: true, pattern: inner, .. }
                | Ast::CompoundFieldAccess { root: inner, .. } = &mut form
                    && !matches!(**inner, Ast::Nested(_))
                {
                    **inner = Ast::Nested(inner.clone());
                }
                form
            }
        }
    }

    fn chain(&mut self, operands: &[Expr], op: Op) -> Ast {
        let printed = operands.iter().map(|it| self.operand(it, Precedence::Not));
        let joined =
            printed.reduce(|left, right| Box::new(Ast::BinaryOp { left, op: op.clone(), right }));
        joined.map_or_else(|| Ast::value(Value::Boolean(op == Op::And)), |it| *it)
    }

    /// `coalesce` and its like are syntax, and would not be found if they were quoted.
    pub(super) fn function_name(&self, call: &Call) -> Vec<ast::Ident> {
        let part = |name: &String| {
            ast::Ident::new(if is_plain(name) { name.clone() } else { quoted(name) })
        };
        call.name.iter().map(part).collect()
    }

    pub(super) fn arguments(&mut self, call: &Call) -> Vec<FunctionArg> {
        if call.args.is_empty() && call.builtin() == "count" {
            return vec![FunctionArg::Unnamed(FunctionArgExpr::Wildcard)];
        }
        call.args
            .iter()
            .map(|it| FunctionArg::Unnamed(FunctionArgExpr::Expr(self.expr(it))))
            .collect()
    }

    fn orders(&mut self, keys: &[Order]) -> Vec<ast::OrderByExpr> {
        keys.iter().map(|key| order(self.expr(&key.expr), key)).collect()
    }

    fn call(&mut self, call: &Call) -> ast::Function {
        let sorted = (!call.order.is_empty())
            .then(|| ast::FunctionArgumentClause::OrderBy(self.orders(&call.order)));
        let args =
            match call.args.is_empty() && VALUE_FUNCTIONS.contains(&call.name.join(".").as_str()) {
                true => FunctionArguments::None,
                false => FunctionArguments::List(ast::FunctionArgumentList {
                    duplicate_treatment: call.distinct.then_some(ast::DuplicateTreatment::Distinct),
                    args: self.arguments(call),
                    clauses: sorted.into_iter().collect(),
                }),
            };
        ast::Function {
            filter: call.filter.as_ref().map(|it| Box::new(self.expr(it))),
            within_group: self.orders(&call.within_group),
            over: call.over.as_ref().map(|window| {
                ast::WindowType::WindowSpec(ast::WindowSpec {
                    window_name: None,
                    partition_by: self.exprs(&window.partition),
                    order_by: self.orders(&window.order),
                    window_frame: window.frame.clone(),
                })
            }),
            ..function(self.function_name(call), args)
        }
    }
}

fn function(name: Vec<ast::Ident>, args: FunctionArguments) -> ast::Function {
    ast::Function {
        name: name.into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args,
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    }
}
