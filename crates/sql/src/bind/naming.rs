//! The name of a result column that has no alias: its expression as DuckDB prints it.

use itertools::Itertools;
use sqlparser::ast::{self, BinaryOperator, CastKind, Expr, UnaryOperator};

use super::calls::Call;
use super::expr::number;
use super::limits::MAX_DEPTH;
use super::types;

pub fn of(expr: &Expr) -> String {
    Printer { depth: 0 }.print(expr)
}

#[derive(Clone, Copy)]
struct Printer {
    depth: usize,
}

fn not(negated: bool, text: String) -> String {
    if negated { format!("(NOT {text})") } else { text }
}

impl Printer {
    fn list<'e>(self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.print(expr)).join(", ")
    }

    fn print(self, expr: &Expr) -> String {
        // Binding refuses what is this deep.
        if self.depth > MAX_DEPTH {
            return String::new();
        }
        let inner = Printer { depth: self.depth + 1 };
        let p = |expr: &Expr| inner.print(expr);
        if let Some(number) = number(expr) {
            return number;
        }
        match expr {
            Expr::Identifier(name) => identifier(name),
            Expr::CompoundIdentifier(parts) => parts.iter().map(identifier).join("."),
            Expr::Nested(expr) => p(expr),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(true, p(expr)),
            Expr::UnaryOp { op, expr } => format!("({op}({}))", p(expr)),
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                let (mut first, mut terms) = (expr, Vec::new());
                while let Expr::BinaryOp { left, op: next, right } = first
                    && next == op
                {
                    terms.push(p(right));
                    first = left;
                }
                terms.push(p(first));
                format!("({})", terms.iter().rev().join(&format!(" {op} ")))
            }
            Expr::BinaryOp { left, op: BinaryOperator::NotEq, right } => {
                format!("({} != {})", p(left), p(right))
            }
            Expr::BinaryOp { left, op, right } => format!("({} {op} {})", p(left), p(right)),
            Expr::IsNull(expr) => format!("({} IS NULL)", p(expr)),
            Expr::IsNotNull(expr) => format!("({} IS NOT NULL)", p(expr)),
            Expr::InList { expr, list, negated } => {
                not(*negated, format!("({} IN ({}))", p(expr), inner.list(list)))
            }
            Expr::Between { expr, negated, low, high } => {
                not(*negated, format!("({} BETWEEN {} AND {})", p(expr), p(low), p(high)))
            }
            Expr::Like { negated, expr, pattern, escape_char: None, .. } => {
                format!("({} {}~~ {})", p(expr), if *negated { "!" } else { "" }, p(pattern))
            }
            Expr::Cast { kind, expr, data_type, .. } => {
                let cast = if *kind == CastKind::TryCast { "TRY_CAST" } else { "CAST" };
                format!("{cast}({} AS {})", p(expr), type_name(data_type))
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let whens = conditions.iter().map(|when| {
                    let test = match operand {
                        Some(operand) => format!("({} = {})", p(operand), p(&when.condition)),
                        None => p(&when.condition),
                    };
                    format!(" WHEN ({test}) THEN ({})", p(&when.result))
                });
                let otherwise = else_result.as_deref().map_or("NULL".into(), p);
                format!("CASE {} ELSE {otherwise} END", whens.collect::<String>())
            }
            Expr::Array(array) if !array.named => {
                format!("list_value({})", inner.list(&array.elem))
            }
            Expr::Function(function) => inner.call(function).unwrap_or_else(|| expr.to_string()),
            other => other.to_string(),
        }
    }

    fn call(self, function: &ast::Function) -> Option<String> {
        let call = Call::new(function).ok().filter(|_| function.name.0.len() == 1)?;
        let name = match call.name.as_str() {
            "count" if call.args.is_empty() && function.over.is_none() => "count_star".into(),
            "coalesce" | "ifnull" => "COALESCE".into(),
            "grouping" | "grouping_id" => "GROUPING".into(),
            "try" => "TRY".into(),
            "if" | "left" | "nullif" | "overlay" | "position" | "replace" | "right"
            | "substring" | "trim" | "first" | "last" => format!("\"{}\"", call.name),
            name => name.into(),
        };
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let order = if call.order.is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", call.order.iter().join(", "))
        };
        let mut text = format!("{name}({distinct}{}{order})", self.list(call.args));
        text.extend(call.filter.map(|filter| format!(" FILTER (WHERE {})", self.print(filter))));
        text.extend(function.over.as_ref().map(|over| format!(" OVER {over}")));
        Some(text)
    }
}

fn identifier(name: &ast::Ident) -> String {
    let is_plain = name.value.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain { name.value.clone() } else { name.to_string() }
}

/// The types that DuckDB's grammar knows are printed by their main names, and others as written.
fn type_name(written: &ast::DataType) -> String {
    let text = written.to_string();
    let known = ["int", "integer", "smallint", "bigint", "boolean", "real", "varchar", "timestamp"];
    match types::named(written) {
        Ok(ty) if known.contains(&text.to_ascii_lowercase().as_str()) => ty.to_string(),
        _ => text,
    }
}
