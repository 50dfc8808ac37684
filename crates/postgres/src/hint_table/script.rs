//! SQL for the hint table of a server that is not at hand. It works out the query ids as it runs.

use itertools::Itertools;
use planwright_plan::hint_table::Spelling;
use planwright_plan::lexer::{Kind, tokens};
use planwright_plan::statement::Statement;

use super::hole::INFERRED;
use super::layout::{Layout, text_key};
use super::spellings::Speller;
use crate::quote::{literal, value};

/// The statements that add the rows for the usual spellings, and leave any row that is there.
/// `types` and `version` are those of the proof.
pub fn portable(statement: &Statement, types: &[String], hint: &str, version: &str) -> String {
    let spellers =
        statement.samples.iter().map(|sample| Speller::new(&statement.sql, types, sample));
    let spellings = spellers.flat_map(|it| it.usual(&it.list_lengths()));
    let (layout, hint) = (Layout::of_version(version), literal(hint));
    if layout == Layout::ByText {
        let keys =
            spellings.map(|it| text_key(&it.sql)).unique().flat_map(|key| [format!("{key};"), key]);
        return keys.map(|key| layout.insert(&literal(&key), &hint) + ";\n").collect();
    }
    let insert = layout.insert("(plan -> 0 ->> 'Query Identifier')::bigint", &hint);
    let spellings = spellings.unique_by(|it| (text_key(&it.sql), it.types.clone()));
    let steps: String = spellings.map(|spelling| step(&spelling, types, &insert)).collect();
    let body = format!("\nDECLARE plan json;\nBEGIN\n{steps}END\n");
    let tag = (0..)
        .map(|n| format!("$planwright{n}$"))
        .find(|tag| !body.contains(tag))
        .unwrap_or_default();
    format!("SET LOCAL pg_hint_plan.enable_hint_table = on;\nDO {tag}{body}{tag};\n")
}

/// A spelling that the server turns down is no client's, and is passed over.
fn step(spelling: &Spelling, inferred: &[String], insert: &str) -> String {
    let is_type = |name: &&String| {
        tokens(name)
            .all(|it| matches!(it.kind, Kind::Word | Kind::QuotedName) || ".[]".contains(it.text))
    };
    let typed = spelling.values.iter().zip(&spelling.types).enumerate().map(|(at, (text, ty))| {
        let ty = if ty == INFERRED { inferred.get(at).filter(is_type) } else { Some(ty) };
        format!("{}::{}", value(text), ty.map_or("text", String::as_str))
    });
    let using = if spelling.values.is_empty() {
        String::new()
    } else {
        format!(" USING {}", typed.format(", "))
    };
    let explain = literal(&format!("EXPLAIN (VERBOSE, FORMAT JSON) {}", spelling.sql));
    format!(
        "  BEGIN -- {}\n    EXECUTE {explain} INTO plan{using};\n    {insert};\n  \
         EXCEPTION WHEN data_exception OR undefined_function OR ambiguous_function OR datatype_mismatch THEN\n    \
         RAISE NOTICE 'passed over: %', SQLERRM;\n  END;\n",
        spelling.style
    )
}
