//! Which expressions may raise an error on some row. Only those listed here are known not to.
//!
//! Limits of size do not count: 131,072 digits of a `numeric`, 1 GB of text, or 2^32 rows in a sum.

use planwright_model::semantics::{Kind, Volatility};
use sqlparser::ast::DataType;
use sqlparser::ast::DateTimeField::{Day, Month, Quarter, Year};
use sqlparser::ast::Expr as Ast;

use crate::context::Context;
use crate::tree::{Call, Expr, Literal, Op, Relation, Select, Source};

impl Context<'_> {
    pub fn can_fail(&self, expr: &Expr) -> bool {
        self.can_fail_given(expr, &[])
    }

    /// `nonzero` are those that a `CASE` around it has tested.
    fn can_fail_given(&self, expr: &Expr, nonzero: &[&Expr]) -> bool {
        // A constant that fails does so whatever the rows are, unless a user's function hides it.
        let is_standard = |it: &Expr| it.as_call().is_none_or(|call| call.function.is_builtin);
        if expr.is_constant() && expr.nodes().into_iter().all(is_standard) {
            return false;
        }
        if let Expr::Case { operand, arms, otherwise } = expr {
            return !self.is_total(expr)
                || self.case_can_fail(operand.as_deref(), arms, otherwise.as_deref(), nonzero);
        }
        // An aggregate or a window is computed before any `CASE` around it.
        let nonzero = if expr.is_aggregate() || expr.is_window() { &[] } else { nonzero };
        !(self.is_total(expr) || self.is_guarded_division(expr, nonzero))
            || expr.operands().into_iter().any(|it| self.can_fail_given(it, nonzero))
            || expr.subquery().is_some_and(|it| self.select_can_fail(it))
    }

    fn case_can_fail<'e>(
        &self,
        operand: Option<&'e Expr>,
        arms: &'e [[Expr; 2]],
        otherwise: Option<&Expr>,
        nonzero: &[&'e Expr],
    ) -> bool {
        let mut nonzero = nonzero.to_vec();
        if operand.is_some_and(|it| self.can_fail_given(it, &nonzero)) {
            return true;
        }
        for [when, then] in arms {
            let (mut if_true, mut if_not) = (nonzero.clone(), None);
            match (operand, when.as_comparison()) {
                (Some(_), _) if is_zero(when) => if_not = operand,
                (None, Some((tested, Op::Eq, zero))) if is_zero(zero) => if_not = Some(tested),
                (None, Some((tested, Op::NotEq | Op::Gt | Op::Lt, zero))) if is_zero(zero) => {
                    if_true.push(tested);
                }
                _ => {}
            }
            if self.can_fail_given(when, &nonzero) || self.can_fail_given(then, &if_true) {
                return true;
            }
            nonzero.extend(if_not);
        }
        otherwise.is_some_and(|it| self.can_fail_given(it, &nonzero))
    }

    /// Integers are left out, since the least of them cannot be divided by -1.
    fn is_guarded_division(&self, expr: &Expr, nonzero: &[&Expr]) -> bool {
        let Expr::Binary(_, Op::Divide, divisor) = expr else { return false };
        let is_nullif = divisor.as_call().is_some_and(|call| {
            call.builtin() == "nullif" && call.args.get(1).is_some_and(is_zero)
        });
        (is_nullif || nonzero.contains(&&**divisor)) && self.kind_of(expr) == Kind::Numeric
    }

    pub fn select_can_fail(&self, select: &Select) -> bool {
        // A count that comes from a row may be negative.
        select.limit.iter().chain(&select.offset).any(|it| !it.is_constant())
            || select.outputs.iter().any(|it| self.has_failing_input(&it.expr))
            || select.exprs().into_iter().any(|it| self.can_fail(it))
            || select.from.iter().any(|it| self.source_can_fail(it))
    }

    /// Whether it has a constant such as `current_setting('a.b')` or `10 / $1`. In an output, that
    /// fails only if the output is read.
    pub fn has_failing_input(&self, output: &Expr) -> bool {
        let is_input = |it: &Expr| match it {
            Expr::Call(call) => {
                call.function.volatility == Volatility::Stable && !call.args.is_empty()
            }
            _ => matches!(it, Expr::Parameter(_)),
        };
        output.any(is_input)
            && output.any(|it| it.is_constant() && it.any(is_input) && !self.is_total(it))
    }

    /// What a view computes is not known.
    pub fn source_can_fail(&self, relation: &Relation) -> bool {
        match &relation.source {
            Source::Table(table) => table.facts.view.is_some(),
            Source::Cte(id) => self.cte(*id).is_none_or(|cte| {
                cte.is_recursive || self.is_vast(&cte.select) || self.select_can_fail(&cte.select)
            }),
            Source::Function { .. } => true,
            source => {
                !self.columns_unify(source)
                    || source.selects().into_iter().any(|it| self.select_can_fail(it))
                    || source.exprs().into_iter().any(|it| self.can_fail(it))
            }
        }
    }

    /// Whether the node itself gives a result for any operands.
    fn is_total(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Column(_)
            | Expr::Literal(_)
            | Expr::Parameter(_)
            | Expr::Row(_)
            | Expr::Grouping(..) => true,
            Expr::And(_) | Expr::Or(_) | Expr::Not(_) | Expr::IsNull { .. } | Expr::Exists(_) => {
                true
            }
            Expr::Between { .. } | Expr::InList { .. } => self.are_compatible(&expr.operands()),
            Expr::Case { .. } => self.unify(&expr.operands()),
            Expr::Binary(..) if expr.as_comparison().is_some() => {
                self.are_compatible(&expr.operands())
            }
            Expr::In(left, select) | Expr::Quantified { expr: left, select, .. } => left
                .fields()
                .iter()
                .zip(&select.outputs)
                .all(|(left, right)| self.are_compatible(&[left, &right.expr])),
            Expr::Scalar(select) => self.is_unique(select, &[]),
            Expr::Array(_) => false,
            Expr::Binary(_, Op::Plus | Op::Minus | Op::Multiply, _) => {
                self.kind_of(expr) == Kind::Numeric
            }
            Expr::Binary(_, Op::Divide | Op::Modulo, divisor) => {
                let is_positive = matches!(&**divisor, Expr::Literal(Literal::Number(text)) if text.parse::<f64>().is_ok_and(|it| it > 0.0));
                is_positive && is_exact_number(self.kind_of(expr))
            }
            Expr::Binary(_, op, _) => *op == Op::StringConcat && self.kind_of(expr).is_text(),
            // The server describes a domain as its base type, without its checks.
            Expr::Cast(_, DataType::Custom(name, _)) if name.to_string() != "bpchar" => false,
            Expr::Cast(from, _) => self.is_total_cast(from, expr),
            Expr::Call(call) => self.is_total_call(call),
            Expr::Form(form, operands) => match (&**form, &operands[..]) {
                (
                    Ast::IsTrue(_)
                    | Ast::IsNotTrue(_)
                    | Ast::IsFalse(_)
                    | Ast::IsNotFalse(_)
                    | Ast::Trim { .. },
                    _,
                ) => true,
                (Ast::IsDistinctFrom(..) | Ast::IsNotDistinctFrom(..), _) => {
                    self.are_compatible(&expr.operands())
                }
                (Ast::AnyOp { compare_op: Op::Eq, .. }, [left, _]) => {
                    self.kind_of(left) != Kind::Numeric
                }
                (Ast::UnaryOp { .. }, _) => self.kind_of(expr) == Kind::Numeric,
                (
                    Ast::Like { escape_char, .. } | Ast::ILike { escape_char, .. },
                    [text, pattern],
                ) => {
                    let escape = escape_char
                        .as_ref()
                        .map_or(Some("\\".to_owned()), |it| it.value.clone().into_string());
                    self.kind_of(text) != Kind::Other
                        && escape.is_some_and(|it| ends_well(pattern, &it))
                }
                (Ast::Extract { field: Year | Quarter | Month | Day, .. }, [from]) => {
                    matches!(self.kind_of(from), Kind::Date | Kind::Timestamp)
                }
                (Ast::Substring { .. }, [_, bounds @ ..]) => {
                    bounds.iter().all(|it| it.as_integer().is_some_and(|n| n >= 0))
                }
                _ => false,
            },
        }
    }

    /// A `numeric` that meets a float becomes one, and may be too large for that.
    fn are_compatible(&self, operands: &[&Expr]) -> bool {
        let has_numeric =
            operands.iter().any(|it| !it.is_constant() && self.kind_of(it) == Kind::Numeric);
        !has_numeric
            || !operands.iter().any(|it| matches!(self.kind_of(it), Kind::Float4 | Kind::Float8))
    }

    /// Whether each can be made their common type. A date may lie beyond the last timestamp.
    fn unify(&self, operands: &[&Expr]) -> bool {
        let has = |kind: Kind| operands.iter().any(|it| self.kind_of(it) == kind);
        let varies =
            |kind: Kind| operands.iter().any(|it| !it.is_constant() && self.kind_of(it) == kind);
        let widens = (varies(Kind::Date) && (has(Kind::Timestamp) || has(Kind::Timestamptz)))
            || (varies(Kind::Timestamp) && has(Kind::Timestamptz));
        !widens && self.are_compatible(operands)
    }

    /// Those of a `UNION` or of `VALUES`.
    fn columns_unify(&self, source: &Source) -> bool {
        let rows: Vec<Vec<&Expr>> = match source {
            Source::SetOp { branches, .. } => {
                branches.iter().map(|it| it.outputs.iter().map(|it| &it.expr).collect()).collect()
            }
            Source::Values { rows, .. } => rows.iter().map(Vec::from_iter).collect(),
            _ => return true,
        };
        let column = |at: usize| Vec::from_iter(rows.iter().filter_map(|it| it.get(at).copied()));
        (0..rows.first().map_or(0, Vec::len)).all(|at| self.unify(&column(at)))
    }

    fn is_total_cast(&self, from: &Expr, cast: &Expr) -> bool {
        let (from, Some(to)) = (self.kind_of(from), self.type_of(cast)) else { return false };
        match to.kind {
            _ if from == Kind::Other => false,
            Kind::Text | Kind::Varchar | Kind::Bpchar => true,
            Kind::Int2 | Kind::Int4 | Kind::Int8 => from.is_integer() && from <= to.kind,
            Kind::Numeric => is_exact_number(from) && !to.has_modifier,
            Kind::Float4 | Kind::Float8 => from.is_integer() || from == Kind::Float4,
            Kind::Date => matches!(from, Kind::Date | Kind::Timestamp),
            _ => false,
        }
    }

    fn is_total_call(&self, call: &Call) -> bool {
        let first = call.args.first().map_or(Kind::Other, |it| self.kind_of(it));
        match call.builtin() {
            "count" | "min" | "max" | "bool_and" | "bool_or" | "every" | "grouping"
            | "string_agg" => true,
            "row_number" | "rank" | "dense_rank" => true,
            "coalesce" | "nullif" | "greatest" | "least" => self.unify(&Vec::from_iter(&call.args)),
            "lower" | "upper" | "btrim" | "ltrim" | "rtrim" | "char_length" => first != Kind::Other,
            "sum" | "avg" | "stddev_samp" | "stddev_pop" | "var_samp" | "var_pop" => {
                is_exact_number(first)
            }
            "abs" | "round" => first == Kind::Numeric,
            _ => false,
        }
    }
}

/// A pattern of `LIKE` must not end in its escape character.
fn ends_well(pattern: &Expr, escape: &str) -> bool {
    let is_sign = escape.len() == 1 && escape.bytes().all(|it| it.is_ascii_punctuation());
    match pattern {
        Expr::Literal(Literal::Text(text)) => is_sign && !text.ends_with(escape),
        Expr::Call(call) if matches!(call.builtin(), "lower" | "upper") => {
            call.args.iter().all(|it| ends_well(it, escape))
        }
        Expr::Binary(_, Op::StringConcat, last) => {
            matches!(&**last, Expr::Literal(Literal::Text(text)) if !text.is_empty())
                && ends_well(last, escape)
        }
        _ => false,
    }
}

fn is_zero(expr: &Expr) -> bool {
    expr.as_integer() == Some(0)
}

fn is_exact_number(kind: Kind) -> bool {
    kind.is_integer() || kind == Kind::Numeric
}
