//! Where NULL cannot be, and what a NULL does to a condition.

use planwright_model::rewrite::Constraint;
use planwright_model::semantics::Kind;
use sqlparser::ast::Expr as Ast;

use crate::context::Context;
use crate::tree::{Column, Expr, Literal, Op, Relation, Select, Source};

/// Whether the expression is NULL whenever the chosen columns all are.
pub fn is_null_if(expr: &Expr, is_null: &dyn Fn(&Column) -> bool) -> bool {
    let any = |operands: &[&Expr]| operands.iter().any(|it| is_null_if(it, is_null));
    match expr {
        Expr::Column(column) => is_null(column),
        Expr::Not(inner) | Expr::Cast(inner, _) => any(&[inner]),
        Expr::Between { expr, .. } | Expr::InList { expr, .. } => any(&[expr]),
        Expr::Binary(_, op, _) if is_arithmetic(op) || expr.as_comparison().is_some() => {
            any(&expr.operands())
        }
        Expr::Call(call) if !call.function.is_aggregate && call.over.is_none() => {
            call.function.is_strict && any(&expr.operands())
        }
        Expr::Form(form, _) => match **form {
            Ast::Like { any: false, .. } | Ast::ILike { any: false, .. } => any(&expr.operands()),
            Ast::UnaryOp { .. } | Ast::Extract { .. } => any(&expr.operands()),
            Ast::AtTimeZone { .. } | Ast::Substring { .. } => any(&expr.operands()),
            _ => false,
        },
        _ => false,
    }
}

fn is_arithmetic(op: &Op) -> bool {
    matches!(op, Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::Modulo)
}

/// Whether the condition is false or NULL whenever the chosen columns are all NULL.
pub fn rejects_nulls(condition: &Expr, is_null: &dyn Fn(&Column) -> bool) -> bool {
    match condition {
        Expr::And(all) => all.iter().any(|it| rejects_nulls(it, is_null)),
        Expr::Or(any) => any.iter().all(|it| rejects_nulls(it, is_null)),
        Expr::IsNull { expr, negated: true } | Expr::In(expr, _) => is_null_if(expr, is_null),
        Expr::Form(form, operands) if matches!(**form, Ast::AnyOp { .. }) => {
            matches!(**form, Ast::AnyOp { compare_op: Op::Eq, .. })
                && is_null_if(&operands[0], is_null)
        }
        _ => is_null_if(condition, is_null),
    }
}

/// The conjuncts that hold for every row that passes `FROM` and `WHERE`: those of `WHERE`, of inner
/// joins, and of left joins whose unmatched rows they reject.
pub fn inner_conditions(select: &Select) -> Vec<&Expr> {
    let mut found = Vec::from_iter(&select.filter);
    for relation in select.from.iter().rev().filter(|_| !select.has_right_or_full_join()) {
        if relation.join.is_inner()
            || found.iter().any(|it| rejects_nulls(it, &|it| it.relation == relation.id))
        {
            found.extend(&relation.on);
        }
    }
    found
}

impl Context<'_> {
    /// For the rows that pass the select's `FROM` and `WHERE`, and for its groups. It says nothing
    /// of the rows that an `ON` meets.
    pub fn is_not_null(&self, select: &Select, expr: &Expr) -> bool {
        let all =
            |operands: Vec<&Expr>| operands.into_iter().all(|it| self.is_not_null(select, it));
        self.proves(|| match expr {
            Expr::Column(column) => {
                !select.has_grouping_sets() && self.column_is_not_null(select, column)
            }
            Expr::Literal(literal) => *literal != Literal::Null && !select.has_grouping_sets(),
            Expr::Call(call) if call.builtin() == "count" => true,
            _ if select.has_grouping_sets() => false,
            Expr::Exists(_) | Expr::IsNull { .. } => true,
            // Infinity has no time of day.
            Expr::Cast(inner, _) => {
                self.kind_of(inner) != Kind::Other
                    && !matches!(self.kind_of(expr), Kind::Other | Kind::Time)
                    && all(vec![inner])
            }
            Expr::Binary(_, op, _) => {
                is_arithmetic(op) && self.kind_of(expr) != Kind::Other && all(expr.operands())
            }
            Expr::Call(call) => match call.builtin() {
                "row_number" | "rank" | "dense_rank" => call.over.is_some(),
                "coalesce" => call.args.iter().any(|it| self.is_not_null(select, it)),
                "min" | "max" | "sum" | "avg" => {
                    let has_rows =
                        !select.group.is_empty() && call.filter.is_none() && call.over.is_none();
                    has_rows && all(call.args.iter().collect())
                }
                _ => false,
            },
            _ => false,
        })
    }

    fn column_is_not_null(&self, select: &Select, column: &Column) -> bool {
        let conditions = inner_conditions(select);
        // An aggregate without GROUP BY gives its row, with outer columns in it, even if no row passes.
        let is_filtered = select.relation(column.relation).is_some()
            || !select.group.is_empty()
            || !select.is_grouped();
        let rejects = |is_null: &dyn Fn(&Column) -> bool| {
            is_filtered && conditions.iter().any(|it| rejects_nulls(it, is_null))
        };
        if rejects(&|it| it == column) {
            return true;
        }
        let is_matched = || rejects(&|it| it.relation == column.relation);
        match select.relation(column.relation) {
            Some(own) => {
                (!select.is_null_extended(own.id) || is_matched())
                    && self.source_is_not_null(own, &column.name)
            }
            None => self.known(column.relation).is_some_and(|outer| {
                (!outer.is_null_extended || is_matched())
                    && self.source_is_not_null(&outer.relation, &column.name)
            }),
        }
    }

    /// For the relation's own rows, before any join.
    pub fn source_is_not_null(&self, relation: &Relation, name: &str) -> bool {
        let in_output =
            |select: &Select| select.output(name).is_some_and(|it| self.is_not_null(select, it));
        self.proves(|| match &relation.source {
            Source::Table(table) => {
                table.facts.column(name).is_some_and(|it| it.not_null)
                    && self.rests_on(Constraint::NotNull {
                        table: table.facts.name.clone(),
                        column: name.to_owned(),
                    })
            }
            Source::Select(select) => in_output(select),
            Source::Cte(id) => {
                self.cte(*id).is_some_and(|cte| !cte.is_recursive && in_output(&cte.select))
            }
            Source::SetOp { branches, .. } => {
                let at = self.column_names(relation).iter().position(|it| it == name);
                let holds = |it: &Select| {
                    at.and_then(|at| it.outputs.get(at))
                        .is_some_and(|output| self.is_not_null(it, &output.expr))
                };
                branches.iter().all(holds)
            }
            Source::Values { .. } | Source::Function { .. } => false,
        })
    }
}
