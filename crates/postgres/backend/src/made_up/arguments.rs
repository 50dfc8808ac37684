//! The usual constants among the arguments of PostgreSQL's own functions.

use itertools::Itertools;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::backend::TableFacts;

use super::roles::Form;
use super::text::Slot;

const USUAL_LANGUAGE: &str = "'english'";

#[rustfmt::skip]
const TAKE_ANY_TYPE: [&str; 8] = [
    "concat", "concat_ws", "count", "format", "json_build_array", "json_build_object",
    "jsonb_build_array", "jsonb_build_object",
];

pub fn takes_any_type(function: &str) -> bool {
    TAKE_ANY_TYPE.contains(&function)
}

/// `position` starts at 0. `None` if the argument may choose rows, or the function is not known.
pub fn of(function: &str, position: usize, is_only: bool) -> Option<Form> {
    let literal = |text: &str| Form::Literal(text.to_owned());
    let is_text_search =
        function.ends_with("to_tsquery") || matches!(function, "to_tsvector" | "ts_headline");
    Some(match (function, position) {
        (_, 0) if is_text_search && !is_only => literal(USUAL_LANGUAGE),
        ("date_trunc", 0) => literal("'day'"),
        ("extract" | "date_part", 0) => literal("'year'"),
        ("timezone", 0) | ("date_trunc", 2) => literal("'UTC'"),
        ("date_bin", 0) | ("time_bucket", 0) => literal("'1 day'"),
        ("to_char" | "to_date" | "to_timestamp", 1) => literal("'YYYY-MM-DD'"),
        ("string_agg" | "array_to_string" | "string_to_array" | "split_part", 1)
        | ("concat_ws", 0) => literal("','"),
        ("setweight", 1) => literal("'A'"),
        ("encode" | "decode", 1) => literal("'hex'"),
        ("regexp_replace", 3) => literal("'g'"),
        ("percentile_cont" | "percentile_disc", 0) => literal("0.5"),
        ("count", 0) | ("sum" | "grouping", _) => literal("1"),
        ("json_build_object" | "jsonb_build_object", _) => literal(&format!("'key{position}'")),
        _ if takes_any_type(function) => literal("' '"),
        ("round" | "trunc" | "power", 1) => literal("2"),
        ("ntile", 0) => literal("4"),
        ("left" | "right" | "lpad" | "rpad", 1) | ("substr" | "substring", 2) => literal("5"),
        ("generate_series", 1) => Form::Inferred(10),
        ("substring", _) => literal("1"),
        ("generate_series" | "trim" | "date_bin", _) => Form::Inferred(1),
        ("coalesce" | "nullif" | "greatest" | "least", 1..) => Form::Inferred(0),
        (
            "substr"
            | "split_part"
            | "replace"
            | "translate"
            | "regexp_replace"
            | "btrim"
            | "ltrim"
            | "rtrim"
            | "lpad"
            | "rpad"
            | "lag"
            | "lead"
            | "nth_value"
            | "array_length"
            | "array_upper"
            | "array_lower"
            | "array_remove"
            | "array_to_string"
            | "mod"
            | "ts_headline"
            | "jsonb_extract_path"
            | "jsonb_extract_path_text",
            1..,
        )
        | ("ts_rank" | "ts_rank_cd", 2) => Form::Inferred(1),
        _ => return None,
    })
}

/// An application searches text in the language that it has an index for.
pub fn follow_indexes(slots: &mut [Slot], tables: &[TableFacts]) {
    let tokens = tables.iter().flat_map(|it| &it.indexes).flat_map(|it| code_tokens(it));
    let Some((.., language)) = tokens.tuple_windows().find(|(function, _, language)| {
        function.text == "to_tsvector" && language.kind == Kind::String
    }) else {
        return;
    };
    for slot in slots.iter_mut().filter(|it| it.form == Form::Literal(USUAL_LANGUAGE.into())) {
        slot.form = Form::Literal(language.text.to_owned());
    }
}
