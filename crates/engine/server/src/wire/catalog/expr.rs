//! Writes an expression of PostgreSQL's in the engine's dialect, with the same meaning.
//!
//! Fractions and `/` are refused, so the only numbers are integers, whose arithmetic is checked.

use planwright_types::Type;
use sqlparser::ast::{
    AccessExpr, ArrayElemTypeDef, BinaryOperator, CastKind, DataType, DuplicateTreatment, Expr,
    Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArgumentList,
    FunctionArguments, SelectItem, SetExpr, Subscript, TrimWhereField, UnaryOperator, Value,
    WindowSpec, WindowType,
};

use super::definitions::{BUILTIN, SERVER, check_length, undefined};
use super::names::{self, folded, identifier};
use super::query::{Output, Translator, argument};
use super::{NILADIC, PG_CATALOG, SCHEMAS, pattern, too_large, unsupported};
use crate::wire::error::{PgError, Result};
use crate::wire::values;

/// The aggregates, window functions and variadic functions that mean the same to the engine.
const SAME_IN_ENGINE: &str = "array_agg bool_and bool_or coalesce count dense_rank greatest least \
                              max min rank row_number string_agg sum";
const OID_ALIASES: [&str; 4] = ["regclass", "regnamespace", "regproc", "regtype"];

impl Translator<'_, '_> {
    pub fn expr(&mut self, expr: &Expr) -> Result<String> {
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        let sql = match expr {
            Expr::Identifier(name)
                if name.quote_style.is_none() && NILADIC.contains(&&*folded(name)) =>
            {
                self.call(&folded(name), &[])?
            }
            Expr::Identifier(name) if self.hiding.contains(&folded(name)) => {
                return Err(unsupported(format_args!("{name} as both an alias and a column")));
            }
            Expr::Identifier(name) => identifier(name),
            Expr::CompoundIdentifier(path) => {
                let has_schema = path.len() == 3 && SCHEMAS.contains(&&*folded(&path[0]));
                Vec::from_iter(path[has_schema.into()..].iter().map(identifier)).join(".")
            }
            Expr::Nested(inner) => self.expr(inner)?,
            Expr::Value(value) => self.literal(expr, &value.value)?,
            Expr::Cast {
                kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, ..
            } => self.cast(expr, data_type)?,
            // Text is compared byte by byte. In ORDER BY, a bare name could mean an alias.
            Expr::Collate { expr, collation }
                if ["default", "C"].contains(&&*names::unqualified(collation)?) =>
            {
                format!("({} || '')", self.expr(expr)?)
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => format!("(NOT {})", self.expr(expr)?),
            Expr::UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                format!("({op} {})", self.expr(expr)?)
            }
            Expr::BinaryOp { left, op, right } => self.binary(left, &operator(op), right)?,
            Expr::IsNull(value) => format!("({} IS NULL)", self.operand(value)?),
            Expr::IsNotNull(value) => format!("({} IS NOT NULL)", self.operand(value)?),
            Expr::IsTrue(value) => format!("({} IS TRUE)", self.expr(value)?),
            Expr::IsNotTrue(value) => format!("({} IS NOT TRUE)", self.expr(value)?),
            Expr::IsFalse(value) => format!("({} IS FALSE)", self.expr(value)?),
            Expr::IsNotFalse(value) => format!("({} IS NOT FALSE)", self.expr(value)?),
            // sqlparser takes a following `AND` into the right side.
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right)
                if matches!(
                    **right,
                    Expr::Value(_)
                        | Expr::Identifier(_)
                        | Expr::CompoundIdentifier(_)
                        | Expr::Nested(_)
                ) =>
            {
                let not = not(&matches!(expr, Expr::IsNotDistinctFrom(..)));
                format!("({} IS {not}DISTINCT FROM {})", self.operand(left)?, self.operand(right)?)
            }
            Expr::Between { expr, negated, low, high } => {
                let (value, low, high) = (self.expr(expr)?, self.expr(low)?, self.expr(high)?);
                format!("({value} {}BETWEEN {low} AND {high})", not(negated))
            }
            Expr::InList { expr, list, negated } => {
                let (value, list) = (self.operand(expr)?, self.list(list, Self::operand)?);
                format!("({value} {}IN ({list}))", not(negated))
            }
            Expr::InSubquery { expr, subquery, negated } => {
                let (value, rows) = (self.operand(expr)?, self.query(subquery, Output::Compared)?);
                format!("({value} {}IN ({rows}))", not(negated))
            }
            Expr::AnyOp { left, compare_op, right, .. } => {
                self.quantified(left, compare_op, "ANY", right)?
            }
            Expr::AllOp { left, compare_op, right } => {
                self.quantified(left, compare_op, "ALL", right)?
            }
            Expr::Like { negated, any: false, expr: text, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let escape = match escape_char.as_ref().map(|it| &it.value) {
                    None => "\\",
                    Some(Value::SingleQuotedString(it)) if !it.contains(char::is_alphabetic) => it,
                    Some(other) => return Err(unsupported(format_args!("ESCAPE {other}"))),
                };
                let ignores_case = matches!(expr, Expr::ILike { .. });
                format!("({}{})", not(negated), self.like(text, pattern, escape, ignores_case)?)
            }
            Expr::Exists { subquery, negated } => {
                format!("({}EXISTS ({}))", not(negated), self.query(subquery, Output::Compared)?)
            }
            Expr::Subquery(query) => format!("({})", self.query(query, Output::Value)?),
            Expr::Case { operand, conditions, else_result, .. } => {
                let mut sql = format!("CASE{}", self.clause("", operand.as_deref())?);
                for when in conditions {
                    sql += &self.clause("WHEN", Some(&when.condition))?;
                    sql += &self.clause("THEN", Some(&when.result))?;
                    check_length(&sql)?;
                }
                format!("({sql}{} END)", self.clause("ELSE", else_result.as_deref())?)
            }
            Expr::Array(array) if !array.elem.iter().any(|it| matches!(it, Expr::Array(_))) => {
                format!("[{}]", self.list(&array.elem, Self::expr)?)
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                let (array, index) = match &access_chain[..] {
                    [AccessExpr::Subscript(Subscript::Index { index })] => {
                        (self.expr(root)?, index)
                    }
                    [
                        AccessExpr::Dot(Expr::Identifier(column)),
                        AccessExpr::Subscript(Subscript::Index { index }),
                    ] => (format!("{}.{}", self.expr(root)?, identifier(column)), index),
                    _ => return Err(unsupported(expr)),
                };
                let index = self.expr(index)?;
                self.helper("subscript", &[array, index])?
            }
            Expr::Position { expr, r#in } => self.call("strpos", &[r#in, expr])?,
            Expr::Substring {
                expr, substring_from: Some(start), substring_for, shorthand, ..
            } => {
                let arguments = [&**expr, start].into_iter().chain(substring_for.as_deref());
                let name = if *shorthand { "substr" } else { "substring" };
                self.call(name, &Vec::from_iter(arguments))?
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "btrim",
                };
                let characters =
                    trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.call(name, &Vec::from_iter([&**expr].into_iter().chain(characters)))?
            }
            Expr::Function(function) => self.function(function)?,
            other => return Err(unsupported(other)),
        };
        check_length(&sql).map(|()| sql)
    }

    /// Where a value is compared or passed on, and not shown, a `regclass` is its OID.
    pub fn operand(&mut self, expr: &Expr) -> Result<String> {
        let Some((value, alias)) = oid_alias(expr) else { return self.expr(expr) };
        let value = self.operand(value)?;
        self.helper(&format!("{alias}_oid"), &[value])
    }

    /// A macro of the schema `server`.
    pub fn helper(&mut self, name: &str, arguments: &[String]) -> Result<String> {
        Ok(self.sources.expand(SERVER, name, Some(arguments))?.ok_or_else(|| undefined(name))?)
    }

    /// A quoted literal, or a parameter that acts as one.
    pub fn text_literal(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => self.text_literal(inner),
            Expr::Value(value) => match &value.value {
                Value::Placeholder(name) => Some(self.parameter(name)?.as_text()?.to_owned()),
                Value::SingleQuotedString(text)
                | Value::EscapedStringLiteral(text)
                | Value::UnicodeStringLiteral(text) => Some(text.clone()),
                Value::DollarQuotedString(text) => Some(text.value.clone()),
                _ => None,
            },
            _ => None,
        }
    }

    fn parameter(&self, name: &str) -> Option<&planwright_types::Value> {
        let at = name.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?;
        self.parameters.get(at)?.as_value()
    }

    fn literal(&mut self, expr: &Expr, value: &Value) -> Result<String> {
        if let Some(text) = self.text_literal(expr) {
            return Ok(string(&text));
        }
        match value {
            Value::Null | Value::Boolean(_) => Ok(value.to_string()),
            Value::Number(digits, _) if digits.parse::<i64>().is_ok() => Ok(digits.clone()),
            Value::Placeholder(name) => {
                let value = self.parameter(name).cloned().ok_or_else(|| {
                    let cause = format!("there is no parameter {name}");
                    PgError::new("42P02", cause, "give it a value")
                })?;
                if value.ty == Type::Null {
                    return Ok("NULL".to_owned());
                }
                let item = if let Type::List(item) = &value.ty { item } else { &value.ty };
                if !item.is_integer() && !matches!(item, Type::Null | Type::Boolean | Type::Varchar)
                {
                    return Err(unsupported(format_args!("a parameter of type {}", value.ty)));
                }
                Ok(self.sources.parameter(value.into()))
            }
            other => Err(unsupported(format_args!("the literal {other}"))),
        }
    }

    fn cast(&mut self, value: &Expr, to: &DataType) -> Result<String> {
        if let DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)) = to {
            let item = engine_type(item)?;
            let list = match self.text_literal(value) {
                Some(text) => format!("[{}]", array_items(&text)?),
                None => self.expr(value)?,
            };
            return Ok(format!("CAST({list} AS {item}[])"));
        }
        if let Some(alias) = OID_ALIASES.iter().find(|alias| **alias == type_name(to)) {
            let value = self.operand(value)?;
            return self.helper("unsupported", &[value, string(&format!("showing a {alias}"))]);
        }
        match (engine_type(to)?, oid_alias(value)) {
            ("VARCHAR", Some((_, "regtype"))) => {
                let oid = self.operand(value)?;
                self.helper("type_name", &[oid])
            }
            ("VARCHAR", _) => self.checked("as_text", value),
            (to, _) => {
                let value = self.operand(value)?;
                Ok(format!("CAST({} AS {to})", self.helper("require_whole", &[value])?))
            }
        }
    }

    /// Passes a value through a macro that checks its type. An operator's result needs no check,
    /// and a chain of them would double at each step.
    fn checked(&mut self, check: &str, value: &Expr) -> Result<String> {
        let (sql, mut inner) = (self.expr(value)?, value);
        while let Expr::Nested(nested) = inner {
            inner = nested;
        }
        let gives_text = check != "require_integer";
        match inner {
            Expr::BinaryOp { .. } if gives_text => Ok(format!("CAST({sql} AS VARCHAR)")),
            Expr::BinaryOp { .. } | Expr::Value(_) if !gives_text => Ok(sql),
            _ => self.helper(check, &[sql]),
        }
    }

    fn binary(&mut self, left: &Expr, op: &str, right: &Expr) -> Result<String> {
        let (not, positive) = op.strip_prefix('!').map_or(("", op), |positive| ("NOT ", positive));
        let (left, right) = match positive {
            "AND" | "OR" => (self.expr(left)?, self.expr(right)?),
            "=" | "<>" | "<" | "<=" | ">" | ">=" => (self.operand(left)?, self.operand(right)?),
            "+" | "-" | "*" => {
                (self.checked("require_integer", left)?, self.checked("require_integer", right)?)
            }
            "||" if [left, right].into_iter().any(|it| column_name(it) == "array") => {
                return Err(unsupported("|| of arrays"));
            }
            "||" => (self.checked("concat_text", left)?, self.checked("concat_text", right)?),
            "~~" | "~~*" => {
                return Ok(format!("({not}{})", self.like(left, right, "\\", positive == "~~*")?));
            }
            "~" | "~*" => {
                let pattern = match self.text_literal(right) {
                    Some(text) => pattern::translate(&text, positive == "~*").map(|it| string(&it)),
                    None => Some(self.expr(right)?).filter(|it| it == "NULL"),
                };
                let pattern =
                    pattern.ok_or_else(|| unsupported(format_args!("the pattern {right}")))?;
                (self.expr(left)?, pattern)
            }
            _ => return Err(unsupported(format_args!("the operator {op}"))),
        };
        Ok(format!("({left} {op} {right})"))
    }

    /// The engine has no escape character unless it is given one.
    fn like(
        &mut self,
        text: &Expr,
        pattern: &Expr,
        escape: &str,
        ignores_case: bool,
    ) -> Result<String> {
        let mut side = |it| if ignores_case { self.call("lower", &[it]) } else { self.expr(it) };
        Ok(format!("({} LIKE {} ESCAPE {})", side(text)?, side(pattern)?, string(escape)))
    }

    fn quantified(
        &mut self,
        left: &Expr,
        op: &BinaryOperator,
        quantifier: &str,
        right: &Expr,
    ) -> Result<String> {
        let (left, op) = (self.operand(left)?, operator(op));
        if !["=", "<>", "<", "<=", ">", ">="].contains(&&*op) {
            return Err(unsupported(format_args!("{op} {quantifier}")));
        }
        if let Expr::Subquery(query) = right {
            return Ok(format!(
                "({left} {op} {quantifier} ({}))",
                self.query(query, Output::Compared)?
            ));
        }
        let Some(text) = self.text_literal(right) else {
            // To the engine, a NULL array is an empty one.
            let list = self.expr(right)?;
            return Ok(format!(
                "(CASE WHEN {list} IS NOT NULL THEN {left} {op} {quantifier} ({list}) END)"
            ));
        };
        // In a list of literals, each takes the type of the left side.
        match (&*op, quantifier, array_items(&text)?) {
            (_, _, items) if items.is_empty() => Ok((quantifier == "ALL").to_string()),
            ("=", "ANY", items) => Ok(format!("({left} IN ({items}))")),
            ("<>", "ALL", items) => Ok(format!("({left} NOT IN ({items}))")),
            _ => Err(unsupported(format_args!("{op} {quantifier} of a quoted array"))),
        }
    }

    fn function(&mut self, function: &Function) -> Result<String> {
        let Function { name, args, filter, over, null_treatment, within_group, .. } = function;
        if null_treatment.is_some() || !within_group.is_empty() {
            return Err(unsupported(function));
        }
        let name = names::unqualified(name)?;
        let list = match args {
            FunctionArguments::None => return self.call(&name, &[]),
            FunctionArguments::Subquery(query) if name == "array" => {
                return Ok(format!("ARRAY({})", self.query(query, Output::Value)?));
            }
            FunctionArguments::List(list) => list,
            _ => return Err(unsupported(function)),
        };
        let FunctionArgumentList { duplicate_treatment, args, clauses } = list;
        if !SAME_IN_ENGINE.split(' ').any(|same| same == name) {
            if duplicate_treatment.is_some()
                || !clauses.is_empty()
                || filter.is_some()
                || over.is_some()
            {
                return Err(unsupported(function));
            }
            return self.call(&name, &args.iter().map(argument).collect::<Result<Vec<_>>>()?);
        }
        let is_distinct = *duplicate_treatment == Some(DuplicateTreatment::Distinct);
        let mut sql = format!("{name}({}", if is_distinct { "DISTINCT " } else { "" });
        sql += &self.list(args, |this, it| match it {
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Ok("*".to_owned()),
            // A NULL delimiter is an empty one to PostgreSQL, and makes the engine give NULL.
            _ if name == "string_agg" && !std::ptr::eq(it, &args[0]) => {
                Ok(format!("coalesce({}, '')", this.expr(argument(it)?)?))
            }
            _ => this.expr(argument(it)?),
        })?;
        match &clauses[..] {
            [] => {}
            [FunctionArgumentClause::OrderBy(keys)] => sql += &self.order_by(keys)?,
            _ => return Err(unsupported(function)),
        }
        sql += ")";
        if let Some(filter) = filter {
            sql += &format!(" FILTER (WHERE {})", self.expr(filter)?);
        }
        match over {
            None => {}
            Some(WindowType::WindowSpec(WindowSpec {
                window_name: None,
                partition_by,
                order_by,
                window_frame: None,
            })) => {
                let keyword = if partition_by.is_empty() { "" } else { "PARTITION BY " };
                let keys = self.list(partition_by, Self::expr)?;
                sql += &format!(" OVER ({keyword}{keys}{})", self.order_by(order_by)?);
            }
            Some(other) => return Err(unsupported(format_args!("the window {other}"))),
        }
        // The engine's sum is a HUGEINT, which clients would get as `numeric`.
        Ok(if name == "sum" { format!("CAST({sql} AS BIGINT)") } else { sql })
    }

    fn call(&mut self, name: &str, arguments: &[&Expr]) -> Result<String> {
        if name == "concat" {
            let parts = self.list(arguments, |this, it| {
                let value = this.expr(it)?;
                this.helper("output", &[value])
            });
            return Ok(format!("concat({})", parts?));
        }
        let schema = if super::definitions::exists(BUILTIN, name) { BUILTIN } else { PG_CATALOG };
        let translate = if schema == BUILTIN { Self::expr } else { Self::operand };
        let mut translated = Vec::new();
        for argument in arguments {
            translated.push(translate(self, argument)?);
            check_length(&translated.concat())?;
        }
        let expanded = self.sources.expand(schema, name, Some(&translated))?;
        expanded.ok_or_else(|| unsupported(format_args!("the function {name}")))
    }
}

fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Of `{a,b}`, as literals separated by commas.
fn array_items(text: &str) -> Result<String> {
    let items = values::read_text_array(text.as_bytes())
        .ok_or_else(|| unsupported(format_args!("the array {text}")))?;
    if items.len() > values::MAX_ARRAY_ITEMS {
        return Err(too_large());
    }
    let literal = |item: Option<Vec<u8>>| {
        item.map_or("NULL".into(), |it| string(&String::from_utf8_lossy(&it)))
    };
    Ok(Vec::from_iter(items.into_iter().map(literal)).join(", "))
}

/// `OPERATOR(pg_catalog.~)` is `~`.
fn operator(op: &BinaryOperator) -> String {
    match op {
        BinaryOperator::PGCustomBinaryOperator(path) => match &path[..] {
            [schema, op] if schema == PG_CATALOG => op.clone(),
            path => path.join("."),
        },
        other => other.to_string(),
    }
}

/// The value and the type of a cast to `regclass` or its like.
fn oid_alias(expr: &Expr) -> Option<(&Expr, &'static str)> {
    match expr {
        Expr::Nested(inner) => oid_alias(inner),
        Expr::Cast { expr, data_type, .. } => {
            Some((expr, OID_ALIASES.into_iter().find(|it| *it == type_name(data_type))?))
        }
        _ => None,
    }
}

/// As `pg_type` has it.
fn type_name(ty: &DataType) -> String {
    let written = ty.to_string().to_ascii_lowercase();
    match written.strip_prefix("pg_catalog.").unwrap_or(&written) {
        "boolean" => "bool",
        "smallint" => "int2",
        "integer" | "int" => "int4",
        "bigint" => "int8",
        "character varying" => "varchar",
        other => other,
    }
    .to_owned()
}

fn engine_type(ty: &DataType) -> Result<&'static str> {
    Ok(match &*type_name(ty) {
        "text" | "varchar" | "name" => "VARCHAR",
        "bool" => "BOOLEAN",
        "int2" => "SMALLINT",
        "int4" => "INTEGER",
        "int8" => "BIGINT",
        "oid" => "UINTEGER",
        other => return Err(unsupported(format_args!("a cast to {other}"))),
    })
}

/// What PostgreSQL calls a column that has no alias.
pub fn column_name(expr: &Expr) -> String {
    own_name(expr).unwrap_or_else(|| match expr {
        Expr::Cast { data_type, .. } => type_name(data_type).trim_end_matches("[]").to_owned(),
        Expr::Case { .. } => "case".to_owned(),
        Expr::Nested(inner) => column_name(inner),
        _ => "?column?".to_owned(),
    })
}

fn own_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) => Some(folded(name)),
        Expr::CompoundIdentifier(path) => path.last().map(folded),
        Expr::Function(function) => names::path(&function.name).ok()?.pop(),
        Expr::Nested(inner)
        | Expr::Cast { expr: inner, .. }
        | Expr::Collate { expr: inner, .. } => own_name(inner),
        Expr::Case { else_result, .. } => own_name(else_result.as_ref()?),
        Expr::Exists { negated: false, .. } => Some("exists".to_owned()),
        Expr::Array(_) => Some("array".to_owned()),
        Expr::Subquery(query) => match &*query.body {
            SetExpr::Select(select) => match select.projection.first()? {
                SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias)),
                SelectItem::UnnamedExpr(expr) => Some(column_name(expr)),
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}
