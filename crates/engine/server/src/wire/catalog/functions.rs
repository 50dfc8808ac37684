//! The functions that a question about the catalog may call.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, ListBuilder, StringArray, StringBuilder};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::prelude::SessionContext;
use datafusion_postgres::pgwire::api::Type as Pg;

use super::tables::{Contents, OWNER, UTF8};
use super::{Asker, PG_CATALOG};
use crate::wire::settings::{self, SCHEMA, VERSION};
use crate::wire::values::{self, PgType};

/// Called without brackets.
pub const KEYWORDS: [&str; 2] = ["current_user", "session_user"];
/// The other stock ones are wrong: each size is 0, and each privilege is held.
const OF_CATALOG: [&str; 12] = [
    "current_database",
    "current_schema",
    "current_schemas",
    "current_setting",
    "format_type",
    "pg_advisory_unlock_all",
    "pg_backend_pid",
    "pg_encoding_to_char",
    "pg_get_keywords",
    "pg_get_userbyid",
    "pg_table_is_visible",
    "version",
];
/// None gives much more than it is given, as `repeat`, `replace` or `string_agg` can.
const SMALL: [&str; 21] = [
    "array_has",
    "array_length",
    "array_to_string",
    "bool_and",
    "bool_or",
    "btrim",
    "character_length",
    "concat",
    "count",
    "left",
    "lower",
    "max",
    "min",
    "nullif",
    "right",
    "split_part",
    "starts_with",
    "strpos",
    "substr",
    "sum",
    "upper",
];

/// Whether or not it is allowed.
pub fn is_of_catalog(name: &str) -> bool {
    let is_privilege = name.starts_with("has_") && name.ends_with("_privilege");
    name.starts_with("pg_") || is_privilege || OF_CATALOG.contains(&name)
}

pub fn is_allowed(name: &str) -> bool {
    OF_CATALOG.contains(&name) || KEYWORDS.contains(&name) || SMALL.contains(&name)
}

/// The planner evaluates the arguments of a table function before any check of the plan.
pub fn keep_only_allowed(context: &SessionContext) {
    let state = context.state();
    for function in state.scalar_functions().values().filter(|it| !is_allowed(it.name())) {
        context.deregister_udf(function.name());
    }
    for function in state.aggregate_functions().values().filter(|it| !is_allowed(it.name())) {
        context.deregister_udaf(function.name());
    }
    for name in state.table_functions().keys().filter(|name| !is_allowed(name)) {
        context.deregister_udtf(name);
    }
}

/// Has the functions that tell of the session and the folder tell of these.
pub fn describe_session(context: &SessionContext, asker: &Asker, contents: &Arc<Contents>) {
    use DataType::{Boolean, Int64, Utf8};
    let constant = |name: &str, value: ScalarValue| {
        let ty = value.data_type();
        let body = Arc::new(move |_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(value.clone())));
        context.register_udf(create_udf(name, Vec::new(), ty, Volatility::Stable, body));
    };
    constant("version", format!("PostgreSQL {VERSION}").into());
    constant("current_schema", SCHEMA.into());
    constant("session_user", asker.settings.get("session_authorization").into());
    constant("pg_backend_pid", asker.client.id.into());
    // Pools call it on a connection that comes back. There are no locks to let go of.
    constant("pg_advisory_unlock_all", "".into());

    for (function, (known, name)) in [("pg_get_userbyid", OWNER), ("pg_encoding_to_char", UTF8)] {
        define(context, function, vec![Int64], Utf8, move |arguments| {
            let name = |id| (id == i64::from(known)).then_some(name).ok_or_else(|| unknown(id));
            texts(integers(&arguments[0]).map(|id| id.map(name).transpose()))
        });
    }
    // As in the C locale, which PostgreSQL uses for the names in its catalog.
    type Case = fn(&str) -> String;
    let cases: [(_, Case); 2] =
        [("lower", str::to_ascii_lowercase), ("upper", str::to_ascii_uppercase)];
    for (function, convert) in cases {
        define(context, function, vec![Utf8], Utf8, move |arguments| {
            texts(arguments[0].as_string::<i32>().iter().map(|text| Ok(text.map(convert))))
        });
    }
    let oids: HashSet<i64> = contents.relations.iter().map(|it| it.0.into()).collect();
    define(context, "pg_table_is_visible", vec![Int64], Boolean, move |arguments| {
        let visible = integers(&arguments[0]).map(|oid| oids.contains(&oid?).then_some(true));
        Ok(Arc::new(BooleanArray::from_iter(visible)))
    });
    define(context, "format_type", vec![Int64, Int64], Utf8, |arguments| {
        let pairs = integers(&arguments[0]).zip(integers(&arguments[1]));
        texts(pairs.map(|(oid, modifier)| oid.map(|oid| format_type(oid, modifier)).transpose()))
    });
    define(
        context,
        "current_schemas",
        vec![Boolean],
        DataType::new_list(Utf8, true),
        |arguments| {
            let mut lists = ListBuilder::new(StringBuilder::new());
            for has_implicit in arguments[0].as_boolean() {
                let names =
                    |it: bool| it.then_some(PG_CATALOG).into_iter().chain([SCHEMA]).map(Some);
                lists.append_option(has_implicit.map(names));
            }
            Ok(Arc::new(lists.finish()))
        },
    );
    let contents = contents.clone();
    define(context, "current_setting", vec![Utf8], Utf8, move |arguments| {
        let value = |name: &str| {
            let found = contents.settings.iter().find(|it| it.0.eq_ignore_ascii_case(name));
            let unknown = || DataFusionError::Execution(settings::unknown(name).cause);
            found.map(|it| it.1.clone()).ok_or_else(unknown)
        };
        texts(arguments[0].as_string::<i32>().iter().map(|name| name.map(value).transpose()))
    });
}

fn define(
    context: &SessionContext,
    name: &str,
    takes: Vec<DataType>,
    gives: DataType,
    body: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
) {
    let on_arrays = Arc::new(move |arguments: &[ColumnarValue]| {
        body(&ColumnarValue::values_to_arrays(arguments)?).map(ColumnarValue::Array)
    });
    context.register_udf(create_udf(name, takes, gives, Volatility::Stable, on_arrays));
}

fn integers(array: &ArrayRef) -> impl Iterator<Item = Option<i64>> {
    array.as_primitive::<Int64Type>().iter()
}

fn texts<T: AsRef<str>>(values: impl Iterator<Item = Result<Option<T>>>) -> Result<ArrayRef> {
    Ok(Arc::new(values.collect::<Result<StringArray>>()?))
}

fn unknown(id: i64) -> DataFusionError {
    DataFusionError::Execution(format!("it has no name for {id}"))
}

/// Of the types that a column can have.
fn format_type(oid: i64, modifier: Option<i64>) -> Result<String> {
    if oid == i64::from(Pg::UNKNOWN.oid()) {
        return Ok(Pg::UNKNOWN.name().to_owned());
    }
    let ty = u32::try_from(oid).ok().and_then(PgType::with_oid);
    let ty = ty.filter(|ty| i64::from(ty.oid()) == oid).ok_or_else(|| unknown(oid))?;
    let digits = match modifier.and_then(|it| values::precision_and_scale(it.try_into().ok()?)) {
        Some((precision, scale)) if ty.item().oid() == Pg::NUMERIC.oid() => {
            format!("({precision},{scale})")
        }
        _ if modifier.is_some_and(|it| it >= 0) => return Err(unknown(oid)),
        _ => String::new(),
    };
    Ok(format!("{}{digits}{}", ty.item_name(), if ty.is_array { "[]" } else { "" }))
}
