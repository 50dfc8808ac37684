//! The type of an expression, as the server gives it.

use planwright_model::semantics::{Kind, Type};
use sqlparser::ast;

use crate::bind::data_type;
use crate::context::Context;
use crate::print;
use crate::tree::{Column, Expr, Literal, Output, Select, SetOperator, Source};

impl Context<'_> {
    /// A string literal or a NULL that stands alone counts as text.
    pub fn type_of(&self, expr: &Expr) -> Option<Type> {
        match expr {
            Expr::Column(column) => return self.column_type(column),
            Expr::Parameter(number) => {
                return self.memory.parameters.get(number.checked_sub(1)?).cloned();
            }
            Expr::Scalar(select) => return self.type_of(&select.outputs.first()?.expr),
            _ => {}
        }
        let mut leaves = Vec::new();
        let outputs = vec![Output::new(self.stand_in(expr, &mut leaves)?, "x")];
        let found = self.first_type(&Select { outputs, ..Select::default() }, &leaves)?;
        let is_collated = expr.any(|it| match it {
            Expr::Form(form, _) => matches!(**form, ast::Expr::Collate { .. }),
            // A domain may have a collation of its own.
            Expr::Cast(_, ast::DataType::Custom(name, _)) => name.to_string() != "bpchar",
            _ => false,
        });
        Some(if is_collated && is_collatable(&found) {
            Type { kind: Kind::Other, ..found }
        } else {
            found
        })
    }

    pub fn kind_of(&self, expr: &Expr) -> Kind {
        self.type_of(expr).map_or(Kind::Other, |it| it.kind)
    }

    /// Whether `left = right` is the equality by which each side is grouped and kept unique.
    pub fn compare_exactly(&self, left: &Expr, right: &Expr) -> bool {
        let is_untyped = |expr: &Expr| matches!(expr, Expr::Literal(Literal::Text(_)));
        match (self.type_of(left), self.type_of(right)) {
            (Some(typed), _) if is_untyped(right) => typed.kind != Kind::Other,
            (_, Some(typed)) if is_untyped(left) => typed.kind != Kind::Other,
            (Some(left), Some(right)) => left.compares_exactly_with(&right),
            _ => false,
        }
    }

    /// Adds a cast only if the expression has another type.
    pub fn cast(&self, expr: Expr, to: &Type) -> Option<Expr> {
        let is_typed = !matches!(expr, Expr::Literal(Literal::Null | Literal::Text(_)));
        match is_typed && self.type_of(&expr)?.sql == to.sql {
            true => Some(expr),
            false => Some(Expr::Cast(Box::new(expr), data_type(&to.sql)?)),
        }
    }

    /// For a value that leaves its comparison. A client may write a parameter into the text in
    /// quotes, and it then has no type of its own.
    pub fn typed(&self, value: &Expr) -> Option<Expr> {
        match (value, self.type_of(value)?) {
            (Expr::Parameter(_), own) if own.kind.is_quoted() => {
                Some(Expr::Cast(Box::new(value.clone()), data_type(&own.sql)?))
            }
            _ => Some(value.clone()),
        }
    }

    pub fn function_columns(
        &self,
        call: &Expr,
        alias: &str,
        with_ordinality: bool,
    ) -> Option<Vec<(String, Type)>> {
        let mut leaves = Vec::new();
        let call = self.stand_in(call, &mut leaves)?;
        let from = vec![
            self.relation(alias, Source::Function { call, with_ordinality, columns: Vec::new() }),
        ];
        let sql = print::select(self, &Select { from, ..Select::default() })
            .replacen("SELECT", "SELECT *", 1);
        let columns = self.describe(&sql)?.columns.clone();
        Some(columns.into_iter().map(|(name, found)| (name, collated(found, &leaves))).collect())
    }

    fn column_type(&self, column: &Column) -> Option<Type> {
        let relation = self.known(column.relation)?.relation;
        let at = || self.column_names(&relation).iter().position(|name| *name == column.name);
        match &relation.source {
            Source::Table(table) => Some(table.facts.column(&column.name)?.ty.clone()),
            Source::Function { columns, .. } => Some(columns.get(at()?)?.1.clone()),
            Source::Select(select) => self.type_of(select.output(&column.name)?),
            Source::Cte(id) => {
                let cte = self.cte(*id)?;
                match cte.select.bare_source() {
                    // The server makes the first branch's types those of a recursion.
                    Some(Source::SetOp { branches, .. }) if cte.is_recursive => {
                        self.type_of(branches.first()?.output(&column.name)?)
                    }
                    _ => self.type_of(cte.select.output(&column.name)?),
                }
            }
            Source::SetOp { branches, .. } => {
                let at = at()?;
                self.common_type(
                    branches
                        .iter()
                        .map(|it| it.outputs.get(at).map(|it| &it.expr))
                        .collect::<Option<_>>()?,
                )
            }
            Source::Values { rows, .. } => {
                let at = at()?;
                self.common_type(rows.iter().map(|row| row.get(at)).collect::<Option<_>>()?)
            }
        }
    }

    fn common_type(&self, exprs: Vec<&Expr>) -> Option<Type> {
        let types: Vec<Type> = exprs.iter().map(|it| self.type_of(it)).collect::<Option<_>>()?;
        if types.iter().all(|it| *it == types[0]) {
            return types.into_iter().next();
        }
        let (mut leaves, mut branches) = (Vec::new(), Vec::new());
        for expr in exprs {
            let outputs = vec![Output::new(self.stand_in(expr, &mut leaves)?, "x")];
            branches.push(Select { outputs, ..Select::default() });
        }
        branches.dedup();
        let union =
            self.relation("", Source::SetOp { op: SetOperator::Union, all: true, branches });
        self.first_type(&self.select_all(union), &leaves)
    }

    fn first_type(&self, select: &Select, leaves: &[Type]) -> Option<Type> {
        let described = self.describe(&print::select(self, select))?;
        Some(collated(described.columns.first()?.1.clone(), leaves))
    }

    /// The expression with a typed NULL for all that needs a table. `leaves` gets their types.
    fn stand_in(&self, expr: &Expr, leaves: &mut Vec<Type>) -> Option<Expr> {
        match expr {
            Expr::Column(_) | Expr::Parameter(_) | Expr::Scalar(_) => {
                let found = self.type_of(expr)?;
                let null = self.cast(Expr::NULL, &found);
                leaves.push(found);
                null
            }
            Expr::Array(select) => {
                self.expr("ARRAY[_1]", &[&self.stand_in(&select.outputs.first()?.expr, leaves)?])
            }
            Expr::Exists(_) | Expr::In(..) | Expr::Quantified { .. } => Some(Expr::TRUE),
            Expr::And(_) | Expr::Or(_) | Expr::Not(_) | Expr::IsNull { .. } => Some(Expr::TRUE),
            Expr::Between { .. } | Expr::InList { .. } => Some(Expr::TRUE),
            Expr::Call(call) if call.builtin() == "grouping" => Some(Expr::integer(0)),
            _ => {
                let mut expr = expr.clone();
                for operand in expr.operands_mut() {
                    *operand = self.stand_in(operand, leaves)?;
                }
                Some(expr)
            }
        }
    }
}

fn is_collatable(found: &Type) -> bool {
    found.kind.is_text() || matches!(found.kind, Kind::Bpchar | Kind::Other)
}

/// The server does not tell a result's collation, which comes from the operands.
fn collated(found: Type, leaves: &[Type]) -> Type {
    let collated = || leaves.iter().filter(|leaf| leaf.collation.is_some());
    match collated().next().filter(|_| is_collatable(&found)) {
        Some(first) => {
            let is_plain =
                collated().all(|it| it.kind != Kind::Other && it.collation == first.collation);
            Type {
                kind: if is_plain { found.kind } else { Kind::Other },
                collation: first.collation.clone(),
                ..found
            }
        }
        None => found,
    }
}
