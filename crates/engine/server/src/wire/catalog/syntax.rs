//! The syntax that the stock planner may be given. It passes over clauses that it does not know,
//! and the length in a cast, so whatever is not listed here is refused.

use std::fmt::Display;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    ArrayElemTypeDef, BinaryOperator, CaseWhen, CastKind, DataType, Expr, Function, FunctionArg,
    FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident, JoinConstraint, JoinOperator,
    LimitClause, Query, Select, SetExpr, SetOperator, SetQuantifier, Statement, TableFactor, Value,
    ValueWithSpan, VisitMut, VisitorMut,
};
use datafusion_postgres::datafusion_pg_catalog::sql::rules::{self, SqlStatementRewriteRule};

use super::tables::{self, Contents};
use super::{PG_CATALOG, bounds, no_rows, pattern, refused};
use crate::wire::fault::{Fault, Result};
use crate::wire::values;

/// Those that keep a statement's meaning. The others put NULL for a subquery, or guess at a cast.
const RULES: [&dyn SqlStatementRewriteRule; 8] = [
    &rules::AliasDuplicatedProjectionRewrite,
    &rules::RewriteArrayAnyAllOperation,
    &rules::PrependUnqualifiedPgTableName,
    &rules::StripCallableQualifier,
    &rules::CurrentUserVariableToSessionUserFunctionCall,
    &rules::StripCollate,
    &rules::RewritePgCatalogOperator,
    &rules::FixVersionColumnName,
];

/// The same question in the stock planner's dialect.
pub fn translate(mut statement: Statement, contents: &Contents) -> Result<Statement> {
    match statement.visit(&mut Translator(contents)) {
        ControlFlow::Break(fault) => Err(fault),
        ControlFlow::Continue(()) => Ok(RULES.iter().fold(statement, |it, rule| rule.rewrite(it))),
    }
}

/// In lower case, and without `pg_catalog.`
pub fn plain_name(name: &impl Display) -> String {
    let name = name.to_string().to_lowercase();
    name.strip_prefix(PG_CATALOG).and_then(|it| it.strip_prefix('.')).unwrap_or(&name).to_owned()
}

struct Translator<'a>(&'a Contents);

impl VisitorMut for Translator<'_> {
    type Break = Fault;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Fault> {
        no_rows::simplify(query);
        let has_plain_limit = query.limit_clause.as_ref().is_none_or(
            |it| matches!(it, LimitClause::LimitOffset { limit_by, .. } if limit_by.is_empty()),
        );
        let is_plain = query.for_clause.is_none()
            && query.settings.is_none()
            && query.format_clause.is_none()
            && query.pipe_operators.is_empty();
        require(has_plain_limit && is_plain && is_plain_body(&query.body), query)
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Fault> {
        let is_plain = match &*table {
            TableFactor::Table {
                version: None, sample: None, with_ordinality, with_hints, ..
            } => !with_ordinality && with_hints.is_empty(),
            TableFactor::Derived { lateral: false, sample: None, .. } => true,
            TableFactor::NestedJoin { table_with_joins, .. } => {
                table_with_joins.joins.iter().all(|it| is_plain_join(&it.join_operator))
            }
            _ => false,
        };
        require(is_plain, table)
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Fault> {
        if let Some(same) = rewritten(expr) {
            *expr = same;
        }
        // Elsewhere the name would be printed, and not the OID.
        if let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = expr {
            for side in [left, right] {
                if let Some(oid) = oid_named_by(side, self.0) {
                    **side = oid;
                }
            }
        }
        let is_plain = accept(expr);
        require(is_plain, expr)
    }

    /// Only the simplifier can run `coalesce`, and it is switched off.
    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Fault> {
        if let Expr::Function(call @ Function { args: FunctionArguments::List(list), .. }) = &*expr
            && plain_name(&call.name) == "coalesce"
        {
            // Each level of nesting doubles it.
            if let Err(fault) = bounds::check_length(&call.to_string()) {
                return ControlFlow::Break(fault);
            }
            let case = |argument: &FunctionArg| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(it)) => Some(CaseWhen {
                    condition: Expr::IsNotNull(Box::new(it.clone())),
                    result: it.clone(),
                }),
                _ => None,
            };
            let Some(conditions) = list.args.iter().map(case).collect() else {
                return ControlFlow::Break(refused(call));
            };
            let (case_token, end_token) = (AttachedToken::empty(), AttachedToken::empty());
            let (operand, else_result) = (None, None);
            *expr = Expr::Case { case_token, end_token, operand, conditions, else_result };
        }
        ControlFlow::Continue(())
    }
}

fn require(is_plain: bool, part: &impl Display) -> ControlFlow<Fault> {
    if is_plain { ControlFlow::Continue(()) } else { ControlFlow::Break(refused(part)) }
}

fn is_plain_body(body: &SetExpr) -> bool {
    use SetQuantifier::{All, Distinct};
    match body {
        SetExpr::Select(select) => is_plain_select(select),
        SetExpr::Query(_) => true,
        // Its `EXCEPT ALL` and `INTERSECT ALL` do not count duplicates.
        SetExpr::SetOperation { left, op, set_quantifier, right } => {
            matches!(
                (op, set_quantifier),
                (_, SetQuantifier::None | Distinct) | (SetOperator::Union, All)
            ) && is_plain_body(left)
                && is_plain_body(right)
        }
        _ => false,
    }
}

fn is_plain_select(select: &Select) -> bool {
    let mut joins = select.from.iter().flat_map(|it| &it.joins);
    joins.all(|it| is_plain_join(&it.join_operator))
        && select.exclude.is_none()
        && select.prewhere.is_none()
        && select.connect_by.is_empty()
        && select.distribute_by.is_empty()
        && select.qualify.is_none()
}

/// With `USING`, the other outer joins give the left side's key, also where it is NULL.
fn is_plain_join(join: &JoinOperator) -> bool {
    use JoinOperator::{CrossJoin, FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    match join {
        Join(_) | Inner(_) | Left(_) | LeftOuter(_) | CrossJoin(_) => true,
        Right(on) | RightOuter(on) | FullOuter(on) => matches!(on, JoinConstraint::On(_)),
        _ => false,
    }
}

/// It also spells a cast's type as the planner does.
fn accept(expr: &mut Expr) -> bool {
    match expr {
        Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, data_type, format, .. } => {
            *data_type = match &*plain_name(data_type) {
                "text" | "varchar" | "character varying" | "name" => DataType::Text,
                "smallint" | "int2" => DataType::SmallInt(None),
                "integer" | "int" | "int4" => DataType::Int(None),
                "oid" => DataType::IntUnsigned(None),
                "bigint" | "int8" => DataType::BigInt(None),
                "boolean" | "bool" => DataType::Boolean,
                _ => return false,
            };
            format.is_none()
        }
        // Text is compared byte by byte.
        Expr::Collate { collation, .. } => {
            ["default", "c"].contains(&plain_name(collation).trim_matches('"'))
        }
        Expr::AnyOp { compare_op: BinaryOperator::Eq, right, .. } => {
            matches!(&**right, Expr::Function(call) if plain_name(&call.name) == "current_schemas")
        }
        Expr::Function(call) => {
            call.null_treatment.is_none()
                && call.within_group.is_empty()
                && matches!(call.parameters, FunctionArguments::None)
                && !matches!(call.args, FunctionArguments::Subquery(_))
        }
        Expr::BinaryOp { op, right, .. } if op.to_string().contains('~') => {
            accept_pattern(right, op.to_string().contains('*'))
        }
        Expr::Like { any, .. } => !*any,
        // The parser would take a following `AND` into the right side.
        Expr::IsDistinctFrom(_, right) | Expr::IsNotDistinctFrom(_, right) => {
            matches!(**right, Expr::Value(_) | Expr::Identifier(_) | Expr::CompoundIdentifier(_))
        }
        Expr::Identifier(_)
        | Expr::CompoundIdentifier(_)
        | Expr::Value(_)
        | Expr::Nested(_)
        | Expr::IsNull(_)
        | Expr::IsNotNull(_)
        | Expr::IsTrue(_)
        | Expr::IsNotTrue(_)
        | Expr::IsFalse(_)
        | Expr::IsNotFalse(_)
        | Expr::UnaryOp { .. }
        | Expr::BinaryOp { .. }
        | Expr::Between { .. }
        | Expr::InList { .. }
        | Expr::InSubquery { .. }
        | Expr::Exists { .. }
        | Expr::Subquery(_)
        | Expr::Case { .. }
        | Expr::Position { .. }
        | Expr::Substring { .. }
        | Expr::Trim { .. } => true,
        _ => false,
    }
}

fn accept_pattern(expr: &mut Expr, ignores_case: bool) -> bool {
    match expr {
        Expr::Collate { expr, .. } => accept_pattern(expr, ignores_case),
        Expr::Value(literal) => match &mut literal.value {
            Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => {
                pattern::translate(text, ignores_case).map(|same| *text = same).is_some()
            }
            other => *other == Value::Null,
        },
        _ => false,
    }
}

/// The OID that `'name'::regclass` or `'name'::regnamespace` stands for.
fn oid_named_by(expr: &Expr, contents: &Contents) -> Option<Expr> {
    let Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, .. } = expr
    else {
        return None;
    };
    let Expr::Value(literal) = &**expr else { return None };
    let find = match &*plain_name(data_type) {
        "regclass" => Contents::relation_oid,
        "regnamespace" => |_: &Contents, name: &str| tables::namespace_oid(name),
        _ => return None,
    };
    match &literal.value {
        Value::Null => Some(Expr::value(Value::Null)),
        Value::SingleQuotedString(name) => {
            Some(Expr::value(Value::Number(find(contents, name)?.to_string(), false)))
        }
        _ => None,
    }
}

fn rewritten(expr: &Expr) -> Option<Expr> {
    use BinaryOperator::{PGLikeMatch, PGNotLikeMatch};
    match expr {
        Expr::Subquery(query) if no_rows::gives_none(query) => Some(Expr::value(Value::Null)),
        Expr::Cast { expr: inner, data_type, .. } if plain_name(data_type) == "text" => {
            match &**inner {
                Expr::Cast { expr: oid, data_type, .. } if plain_name(data_type) == "regtype" => {
                    Some(call("format_type", [(**oid).clone(), Expr::value(Value::Null)]))
                }
                _ => None,
            }
        }
        Expr::BinaryOp { left, op: op @ (PGLikeMatch | PGNotLikeMatch), right } => {
            let (negated, expr, pattern) = (*op == PGNotLikeMatch, left.clone(), right.clone());
            Some(Expr::Like { negated, any: false, expr, pattern, escape_char: None })
        }
        // The stock one gives a case to letters beyond ASCII.
        Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
            let [expr, pattern] =
                [expr, pattern].map(|it| Box::new(call("lower", [(**it).clone()])));
            let (negated, escape_char) = (*negated, escape_char.clone());
            Some(Expr::Like { negated, any: false, expr, pattern, escape_char })
        }
        Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => {
            in_list(left, right, false)
        }
        Expr::AllOp { left, compare_op: BinaryOperator::NotEq, right } => {
            in_list(left, right, true)
        }
        _ => None,
    }
}

fn in_list(value: &Expr, array: &Expr, negated: bool) -> Option<Expr> {
    let list = items(array)?;
    Some(match list.is_empty() {
        true => Expr::value(Value::Boolean(negated)),
        false => Expr::InList { expr: Box::new(value.clone()), list, negated },
    })
}

fn items(array: &Expr) -> Option<Vec<Expr>> {
    let literal = |item: Option<Vec<u8>>| match item {
        Some(bytes) => Some(Expr::value(Value::SingleQuotedString(String::from_utf8(bytes).ok()?))),
        None => Some(Expr::value(Value::Null)),
    };
    match array {
        Expr::Array(array) => Some(array.elem.clone()),
        Expr::Cast {
            kind,
            expr,
            data_type: DataType::Array(ArrayElemTypeDef::SquareBracket(item_type, _)),
            format: None,
            ..
        } => {
            let cast = |item: Expr| Expr::Cast {
                kind: kind.clone(),
                expr: Box::new(item),
                data_type: (**item_type).clone(),
                array: false,
                format: None,
            };
            // A list parameter is written as the engine prints it.
            let is_of_integers = |it: char| it.is_ascii_digit() || "[], -".contains(it);
            let items = match &**expr {
                Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(text), .. })
                    if text.chars().all(is_of_integers) =>
                {
                    let braced = text.replace('[', "{").replace(']', "}");
                    items(&Expr::value(Value::SingleQuotedString(braced)))
                }
                other => items(other),
            };
            Some(items?.into_iter().map(cast).collect())
        }
        Expr::Value(it) => match &it.value {
            Value::Null => Some(vec![array.clone()]),
            Value::SingleQuotedString(text) => {
                values::read_text_array(text.as_bytes())?.into_iter().map(literal).collect()
            }
            _ => None,
        },
        _ => None,
    }
}

fn call<const N: usize>(name: &str, arguments: [Expr; N]) -> Expr {
    let args = arguments.map(|it| FunctionArg::Unnamed(FunctionArgExpr::Expr(it))).into();
    let list = FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() };
    Expr::Function(Function {
        name: vec![Ident::new(name)].into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(list),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}
