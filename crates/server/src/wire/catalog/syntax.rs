//! The syntax that the stock planner may be given. It passes over clauses that it does not know,
//! and the length in a cast, so whatever is not listed here is refused.

use std::fmt::Display;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CaseWhen, CastKind, DataType, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArgumentList, FunctionArguments, Ident, JoinConstraint, JoinOperator, LimitClause,
    Query, Select, SetExpr, SetOperator, SetQuantifier, Statement, TableFactor, Value, VisitMut,
    VisitorMut,
};
use datafusion_postgres::datafusion_pg_catalog::sql::rules::{self, SqlStatementRewriteRule};

use super::{PG_CATALOG, bounds, no_rows, refused};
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
pub fn translate(mut statement: Statement) -> Result<Statement> {
    match statement.visit(&mut Translator) {
        ControlFlow::Break(fault) => Err(fault),
        ControlFlow::Continue(()) => Ok(RULES.iter().fold(statement, |it, rule| rule.rewrite(it))),
    }
}

/// In lower case, and without `pg_catalog.`
pub fn plain_name(name: &impl Display) -> String {
    let name = name.to_string().to_lowercase();
    name.strip_prefix(PG_CATALOG).and_then(|it| it.strip_prefix('.')).unwrap_or(&name).to_owned()
}

struct Translator;

impl VisitorMut for Translator {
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
        SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } => {
            matches!(set_quantifier, SetQuantifier::None | All | Distinct)
                && is_plain_body(left)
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
                "integer" | "int" | "int4" | "oid" => DataType::Int(None),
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
        Expr::BinaryOp { op, right, .. } if op.to_string().contains('~') => accept_pattern(right),
        Expr::Like { any, .. } | Expr::ILike { any, .. } => !*any,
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
        | Expr::Case { .. }
        | Expr::Position { .. }
        | Expr::Substring { .. }
        | Expr::Trim { .. } => true,
        _ => false,
    }
}

/// Rust's `.` matches no line break by default, and its escapes and classes differ from POSIX's.
fn accept_pattern(pattern: &mut Expr) -> bool {
    let text = match pattern {
        Expr::Collate { expr, .. } => return accept_pattern(expr),
        Expr::Value(literal) => match &mut literal.value {
            Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => text,
            other => return *other == Value::Null,
        },
        _ => return false,
    };
    let is_foreign =
        |next: char| next.is_alphanumeric() && !"dsw".contains(next) || "<>".contains(next);
    let has_foreign_escape = text.split('\\').skip(1).any(|rest| rest.starts_with(is_foreign));
    let has_set_operator =
        text.contains('[') && ["&&", "--", "~~"].iter().any(|it| text.contains(it));
    text.insert_str(0, "(?s)");
    !has_foreign_escape && !has_set_operator
}

fn rewritten(expr: &Expr) -> Option<Expr> {
    match expr {
        Expr::Subquery(query) if no_rows::gives_none(query) => Some(Expr::value(Value::Null)),
        Expr::Cast { expr: inner, data_type, .. } if plain_name(data_type) == "text" => {
            match &**inner {
                Expr::Cast { expr: oid, data_type, .. } if plain_name(data_type) == "regtype" => {
                    Some(type_name(oid))
                }
                _ => None,
            }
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
    let literal = |item: Option<Vec<u8>>| match item {
        Some(bytes) => Some(Expr::value(Value::SingleQuotedString(String::from_utf8(bytes).ok()?))),
        None => Some(Expr::value(Value::Null)),
    };
    let list: Vec<Expr> = match array {
        Expr::Array(array) => array.elem.clone(),
        Expr::Value(it) => match &it.value {
            Value::Null => vec![array.clone()],
            Value::SingleQuotedString(text) => {
                let items = values::read_text_array(text.as_bytes())?;
                items.into_iter().map(literal).collect::<Option<_>>()?
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(match list.is_empty() {
        true => Expr::value(Value::Boolean(negated)),
        false => Expr::InList { expr: Box::new(value.clone()), list, negated },
    })
}

fn type_name(oid: &Expr) -> Expr {
    let arguments = [oid.clone(), Expr::value(Value::Null)];
    let args = arguments.map(|it| FunctionArg::Unnamed(FunctionArgExpr::Expr(it))).into();
    let list = FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() };
    Expr::Function(Function {
        name: vec![Ident::new("format_type")].into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(list),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}
