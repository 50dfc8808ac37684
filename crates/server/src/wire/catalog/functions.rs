//! The functions that a question about the catalog may call.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{AsArray, StringArray};
use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::prelude::SessionContext;

use super::Asker;
use crate::wire::settings::{self, SCHEMA, VERSION};

/// Called without brackets.
pub const KEYWORDS: [&str; 2] = ["current_user", "session_user"];
const OF_CATALOG: [&str; 7] = [
    "current_database",
    "current_schema",
    "current_schemas",
    "current_setting",
    "format_type",
    "quote_ident",
    "version",
];
/// None gives much more than it is given, as `repeat`, `replace` or `string_agg` can.
const SMALL: [&str; 27] = [
    "array_element",
    "array_has",
    "array_length",
    "array_lower",
    "array_to_string",
    "array_upper",
    "bool_and",
    "bool_or",
    "btrim",
    "character_length",
    "coalesce",
    "concat",
    "count",
    "left",
    "lower",
    "make_array",
    "max",
    "min",
    "nullif",
    "regexp_like",
    "right",
    "split_part",
    "starts_with",
    "strpos",
    "substr",
    "sum",
    "upper",
];

pub fn is_of_catalog(name: &str) -> bool {
    let is_privilege = name.starts_with("has_") && name.ends_with("_privilege");
    name.starts_with("pg_") || is_privilege || OF_CATALOG.contains(&name)
}

pub fn is_allowed(name: &str) -> bool {
    is_of_catalog(name) || KEYWORDS.contains(&name) || SMALL.contains(&name)
}

/// The planner evaluates the arguments of a table function before any check of the plan.
pub fn keep_only_small_ones(context: &SessionContext) {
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

/// Has the functions that tell of the session tell of this one.
pub fn describe_session(context: &SessionContext, asker: &Asker) {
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

    let all = asker.settings.all().map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let all: HashMap<String, String> = all.collect();
    let body = Arc::new(move |arguments: &[ColumnarValue]| {
        let value = |name: &str| {
            let unknown = || DataFusionError::Execution(settings::unknown(name).cause);
            all.get(&name.to_lowercase()).ok_or_else(unknown)
        };
        let names = ColumnarValue::values_to_arrays(arguments)?;
        let values = names[0].as_string::<i32>().iter().map(|name| name.map(value).transpose());
        Ok(ColumnarValue::Array(Arc::new(values.collect::<Result<StringArray, _>>()?)))
    });
    let text = DataType::Utf8;
    let setting = create_udf("current_setting", vec![text.clone()], text, Volatility::Stable, body);
    context.register_udf(setting);
}
