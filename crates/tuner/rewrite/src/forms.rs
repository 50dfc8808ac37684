//! The syntax that rules carry along without taking it apart, and the names that syntax implies.

use sqlparser::ast::{self, AccessExpr, Expr as Ast, Subscript, UnaryOperator};

use crate::tree::Expr;

/// Written without parentheses.
pub const VALUE_FUNCTIONS: [&str; 10] = [
    "current_catalog",
    "current_date",
    "current_role",
    "current_schema",
    "current_time",
    "current_timestamp",
    "current_user",
    "localtime",
    "localtimestamp",
    "session_user",
];

/// `None` for syntax that is not known.
pub fn operands(form: &mut Ast) -> Option<Vec<&mut Ast>> {
    Some(match form {
        Ast::TypedString(_) => Vec::new(),
        Ast::Interval(interval) if matches!(*interval.value, Ast::Value(_)) => Vec::new(),
        Ast::IsTrue(expr) | Ast::IsNotTrue(expr) | Ast::IsFalse(expr) | Ast::IsNotFalse(expr) => {
            vec![expr]
        }
        Ast::IsUnknown(expr) | Ast::IsNotUnknown(expr) | Ast::Collate { expr, .. } => vec![expr],
        Ast::Extract { expr, .. } | Ast::Ceil { expr, .. } | Ast::Floor { expr, .. } => vec![expr],
        Ast::UnaryOp { op: UnaryOperator::Minus | UnaryOperator::Plus, expr } => vec![expr],
        Ast::IsDistinctFrom(left, right) | Ast::IsNotDistinctFrom(left, right) => vec![left, right],
        Ast::AnyOp { left, right, .. } | Ast::AllOp { left, right, .. } => vec![left, right],
        Ast::Like { expr, pattern, .. }
        | Ast::ILike { expr, pattern, .. }
        | Ast::SimilarTo { expr, pattern, .. } => vec![expr, pattern],
        Ast::AtTimeZone { timestamp, time_zone } => vec![timestamp, time_zone],
        Ast::Position { expr, r#in } => vec![expr, r#in],
        Ast::Array(array) => array.elem.iter_mut().collect(),
        Ast::Substring { expr, substring_from, substring_for, .. } => [expr]
            .into_iter()
            .chain(substring_from)
            .chain(substring_for)
            .map(|it| &mut **it)
            .collect(),
        Ast::Trim { expr, trim_what, trim_characters, .. } => {
            let first = [expr].into_iter().chain(trim_what).map(|it| &mut **it);
            first.chain(trim_characters.iter_mut().flatten()).collect()
        }
        Ast::CompoundFieldAccess { root, access_chain } => match &mut access_chain[..] {
            [AccessExpr::Subscript(Subscript::Index { index })] => vec![root, index],
            _ => return None,
        },
        _ => return None,
    })
}

/// What the server calls an output that has no alias. If this is wrong about a changed output, the
/// rewrite fails the check of its column names.
pub fn implied_name(expr: &Expr) -> String {
    own_name(expr).unwrap_or_else(|| match expr {
        Expr::Cast(_, to) => type_name(to),
        Expr::Case { .. } => "case".to_owned(),
        Expr::Form(form, _) => match &**form {
            Ast::TypedString(typed) => type_name(&typed.data_type),
            Ast::Interval(_) => "interval".to_owned(),
            _ => "?column?".to_owned(),
        },
        _ => "?column?".to_owned(),
    })
}

/// One that a cast around the expression keeps.
fn own_name(expr: &Expr) -> Option<String> {
    let name = match expr {
        Expr::Column(column) => &column.name,
        Expr::Call(call) => call.name.last()?,
        Expr::Scalar(select) => &select.outputs.first()?.name,
        Expr::Cast(inner, _) => return own_name(inner),
        Expr::Case { otherwise, .. } => return own_name(otherwise.as_ref()?),
        Expr::Exists(_) => "exists",
        Expr::Array(_) => "array",
        Expr::Row(_) => "row",
        Expr::Form(form, operands) => match &**form {
            Ast::Collate { .. } | Ast::CompoundFieldAccess { .. } => {
                return own_name(operands.first()?);
            }
            Ast::Array(_) => "array",
            Ast::AtTimeZone { .. } => "timezone",
            Ast::Ceil { .. } => "ceil",
            Ast::Extract { .. } => "extract",
            Ast::Floor { .. } => "floor",
            Ast::Position { .. } => "position",
            Ast::Substring { shorthand: true, .. } => "substr",
            Ast::Substring { .. } => "substring",
            Ast::Trim { trim_where: Some(ast::TrimWhereField::Leading), .. } => "ltrim",
            Ast::Trim { trim_where: Some(ast::TrimWhereField::Trailing), .. } => "rtrim",
            Ast::Trim { .. } => "btrim",
            _ => return None,
        },
        _ => return None,
    };
    Some(name.to_owned())
}

fn type_name(to: &ast::DataType) -> String {
    let text = to.to_string().to_lowercase();
    let name = match text.split(['(', '[']).next().unwrap_or_default() {
        "timestamp with time zone" => "timestamptz",
        "timestamp without time zone" => "timestamp",
        "character varying" => "varchar",
        "character" | "char" => "bpchar",
        "double precision" | "float" => "float8",
        "real" => "float4",
        "decimal" => "numeric",
        "bigint" => "int8",
        "integer" | "int" => "int4",
        "smallint" => "int2",
        "boolean" => "bool",
        other => other,
    };
    name.to_owned()
}
