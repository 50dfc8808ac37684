//! Literals, operators and casts.

use sqlparser::ast::{
    self, AccessExpr, ArrayElemTypeDef, BinaryOperator, CastKind, DataType, Expr, Subscript,
    UnaryOperator,
};

use super::{Printer, around};
use crate::bind::expr::{number, unparenthesized};
use crate::bind::scope::parts;

fn not(negated: bool, text: String) -> String {
    if negated { format!("(NOT {text})") } else { text }
}

impl Printer<'_> {
    pub(super) fn expr(self, expr: &Expr) -> Option<String> {
        let inner = self.inner()?;
        let p = |expr: &Expr| inner.expr(expr);
        let truth =
            |expr: &Expr, test: &str| Some(format!("(CAST({} AS BOOLEAN) {test})", p(expr)?));
        if let Some(number) = number(expr) {
            return Some(number);
        }
        Some(match expr {
            Expr::Identifier(name) => self.name(&name.value),
            Expr::CompoundIdentifier(path) => self.names(path, "."),
            Expr::CompoundFieldAccess { root, access_chain } => inner.chain(root, access_chain)?,
            Expr::Nested(expr) => p(expr)?,
            Expr::Value(literal) => self::literal(&literal.value),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(true, p(expr)?),
            Expr::UnaryOp { op, expr } => format!("({op}({}))", p(expr)?),
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                inner.logic(expr, op)?
            }
            Expr::BinaryOp { left, op, right } => binary(&p(left)?, &op.to_string(), &p(right)?),
            Expr::IsNull(expr) | Expr::IsUnknown(expr) => format!("({} IS NULL)", p(expr)?),
            Expr::IsNotNull(expr) | Expr::IsNotUnknown(expr) => {
                format!("({} IS NOT NULL)", p(expr)?)
            }
            Expr::IsTrue(expr) => truth(expr, "IS NOT DISTINCT FROM true")?,
            Expr::IsNotTrue(expr) => truth(expr, "IS DISTINCT FROM true")?,
            Expr::IsFalse(expr) => truth(expr, "IS NOT DISTINCT FROM false")?,
            Expr::IsNotFalse(expr) => truth(expr, "IS DISTINCT FROM false")?,
            Expr::InList { expr, list, negated } => {
                not(*negated, format!("({} IN ({}))", p(expr)?, inner.list(list)?))
            }
            Expr::Between { expr, negated, low, high } => {
                not(*negated, format!("({} BETWEEN {} AND {})", p(expr)?, p(low)?, p(high)?))
            }
            Expr::Like { negated, expr: text, pattern, escape_char, .. }
            | Expr::ILike { negated, expr: text, pattern, escape_char, .. } => {
                let (op, function) = match expr {
                    Expr::Like { .. } => ("~~", "like_escape"),
                    _ => ("~~*", "ilike_escape"),
                };
                let (text, pattern) = (p(text)?, p(pattern)?);
                match escape_char.as_ref().map(|escape| literal(&escape.value)) {
                    Some(escape) => {
                        not(*negated, format!("{function}({text}, {pattern}, {escape})"))
                    }
                    None => format!("({text} {}{op} {pattern})", if *negated { "!" } else { "" }),
                }
            }
            Expr::SimilarTo { negated, expr, pattern, .. } => {
                not(*negated, format!("regexp_full_match({}, {})", p(expr)?, p(pattern)?))
            }
            Expr::Cast { kind, expr, data_type, .. } => {
                let cast = if *kind == CastKind::TryCast { "TRY_CAST" } else { "CAST" };
                format!("{cast}({} AS {})", p(expr)?, self.type_name(data_type)?)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                inner.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            Expr::Array(array) if array.named => format!("(ARRAY[{}])", inner.list(&array.elem)?),
            Expr::Array(array) => format!("list_value({})", inner.list(&array.elem)?),
            Expr::Tuple(fields) => format!("\"row\"({})", inner.list(fields)?),
            Expr::Function(function) => inner.call(function, None)?,
            Expr::Subquery(query) => format!("({})", inner.query(query)?),
            Expr::Exists { subquery, negated } => {
                not(*negated, format!("EXISTS({})", inner.query(subquery)?))
            }
            Expr::InSubquery { expr, subquery, negated } => {
                not(*negated, format!("({} = ANY({}))", p(expr)?, inner.query(subquery)?))
            }
            Expr::AnyOp { left, compare_op, right, .. } => inner.any(left, compare_op, right)?,
            Expr::AllOp { left, compare_op, right } => {
                not(true, inner.any(left, &opposite(compare_op)?, right)?)
            }
            // How sqlparser reads a frame's offset that starts with a string.
            Expr::Interval(interval) => p(&interval.value)?,
            _ => return None,
        })
    }

    /// A long chain is walked without recursion.
    fn logic(self, expr: &Expr, op: &BinaryOperator) -> Option<String> {
        let (mut pending, mut terms) = (vec![expr], Vec::new());
        while let Some(next) = pending.pop() {
            match unparenthesized(next) {
                Expr::BinaryOp { left, op: inner, right } if inner == op => {
                    pending.extend([&**right, left]);
                }
                term => terms.push(self.expr(term)?),
            }
        }
        Some(format!("({})", terms.join(&format!(" {op} "))))
    }

    fn case(
        self,
        operand: Option<&Expr>,
        whens: &[ast::CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Option<String> {
        let (operand, mut text) = (self.clause("", operand)?, "CASE ".to_owned());
        for when in whens {
            let test = match self.expr(&when.condition)? {
                test if operand.is_empty() => test,
                value => format!("({operand} = {value})"),
            };
            text += &format!(" WHEN ({test}) THEN ({})", self.expr(&when.result)?);
            // The operand is repeated, so nested CASEs could make a name of any length.
            if text.len() > 4 * crate::bind::limits::MAX_TEXT_BYTES {
                return None;
            }
        }
        let otherwise = otherwise.map_or(Some("NULL".into()), |expr| self.expr(expr))?;
        Some(format!("{text} ELSE {otherwise} END"))
    }

    fn any(self, left: &Expr, op: &BinaryOperator, right: &Expr) -> Option<String> {
        let rows = match unparenthesized(right) {
            Expr::Subquery(query) => self.query(query)?,
            list => format!("SELECT unnest({})", self.expr(list)?),
        };
        Some(binary(&self.expr(left)?, &op.to_string(), &format!("ANY({rows})")))
    }

    fn chain(self, root: &Expr, chain: &[AccessExpr]) -> Option<String> {
        let mut text = self.expr(root)?;
        let mut is_path = matches!(root, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
        for access in chain {
            text = match access {
                AccessExpr::Dot(Expr::Identifier(name)) => {
                    text = format!("{text}.{}", self.name(&name.value));
                    continue;
                }
                AccessExpr::Dot(Expr::Function(function)) if is_path => {
                    format!("{text}.{}", self.call(function, None)?)
                }
                AccessExpr::Dot(Expr::Function(function)) => self.call(function, Some(text))?,
                AccessExpr::Dot(_) => return None,
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    format!("{text}[{}]", self.expr(index)?)
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride }) => {
                    let (lower, upper) = (lower_bound.as_ref(), upper_bound.as_ref());
                    let (lower, upper) = (self.clause("", lower)?, self.clause("", upper)?);
                    format!("{text}[{lower}:{upper}{}]", self.clause(":", stride.as_ref())?)
                }
            };
            is_path = false;
        }
        Some(text)
    }

    /// The types that DuckDB's grammar knows are printed by their main names, and others as written.
    fn type_name(self, written: &DataType) -> Option<String> {
        let (name, sizes) = match written {
            DataType::Array(ArrayElemTypeDef::SquareBracket(item, None)) => {
                return Some(self.inner()?.type_name(item)? + "[]");
            }
            DataType::Custom(name, sizes) => (parts(name).pop()?, sizes.join(", ")),
            _ => return None,
        };
        let upper = name.value.to_ascii_uppercase();
        let name = match upper.as_str() {
            _ if name.quote_style.is_some() => &name.value,
            "TIMESTAMP" => return Some(upper),
            "INT" => "INTEGER",
            "REAL" => "FLOAT",
            "DEC" | "NUMERIC" => "DECIMAL",
            "CHAR" | "CHARACTER" => "VARCHAR",
            "BIGINT" | "BOOLEAN" | "DECIMAL" | "FLOAT" | "INTEGER" | "INTERVAL" | "SMALLINT"
            | "TIME" | "VARCHAR" => &upper,
            _ if self.is_spelling => &upper,
            _ => &name.value,
        };
        Some(format!("{name}{}", around("(", sizes, ")")))
    }
}

fn literal(value: &ast::Value) -> String {
    use ast::Value as V;
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    match value {
        V::SingleQuotedString(text) | V::EscapedStringLiteral(text) => quoted(text),
        V::DollarQuotedString(text) => quoted(&text.value),
        V::NationalStringLiteral(text) => format!("CAST({} AS VARCHAR)", quoted(text)),
        other => other.to_string(),
    }
}

fn binary(left: &str, op: &str, right: &str) -> String {
    let negated = op.starts_with('!') || op.starts_with("NOT ");
    let text = match op {
        "~" | "!~" => format!("regexp_matches({left}, {right})"),
        "~*" | "!~*" => format!("regexp_matches({left}, {right}, 'i')"),
        "IN" | "NOT IN" => format!("contains({right}, {left})"),
        "GLOB" | "NOT GLOB" => format!("({left} ~~~ {right})"),
        "AT TIME ZONE" => format!("timezone({right}, {left})"),
        "<>" => format!("({left} != {right})"),
        _ => return format!("({left} {op} {right})"),
    };
    not(negated, text)
}

fn opposite(op: &BinaryOperator) -> Option<BinaryOperator> {
    use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    let pairs = [[Eq, NotEq], [Lt, GtEq], [Gt, LtEq]];
    pairs.into_iter().find(|pair| pair.contains(op))?.into_iter().find(|other| other != op)
}
