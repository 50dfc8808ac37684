//! SQL for the hint table or the stash of a server that is not at hand. It works out the query ids as it runs, and
//! raises an error wherever `export --db` would refuse an entry.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::lexer::{Kind, tokens};
use planwright_model::backend::{Environment, TableFacts};
use planwright_model::hint_table::{Destination, Spelling, major_version};
use planwright_model::statement::Statement;
use planwright_plan::settings::allowed_names;
use serde_json::{Value, json};

use super::layout::Layout;
use super::placeholder::INFERRED;
use super::reach;
use super::spellings::Speller;
use super::stash::OWN_PREFIX;
use super::text_key::text_key;
use crate::quote::{self, literal, value};
use crate::survey::{ALSO_RECORDED, BUILT_INS_ONLY, HINT_TABLE};

const NEXT: &str =
    "Give planwright export this database with --db, or leave the statement out with --only.";

/// Holds the advice by query id, as JSON, until all checks have passed.
const GATHERED: &str = "planwright.advice";

const SHORT_HASH: &str = include_str!("short_hash.sql");

/// A hint or advice, and what its proof rested on.
pub struct Proven<'a> {
    pub statement: Statement,
    pub types: &'a [String],
    pub hint: &'a str,
    pub environment: &'a Environment,
    pub tables: &'a [TableFacts],
    pub proven_at: &'a str,
}

/// The statements that check each proof, and then add the rows for its usual spellings. They must
/// run in one transaction.
pub fn portable(all: &[Proven], destination: Destination, allows_other_tables: bool) -> String {
    let identities = all.iter().map(|it| &it.environment.identity).unique();
    let mut script: String = identities.map(|identity| database_guard(identity)).collect();
    script += &format!(
        "{BUILT_INS_ONLY}; SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO;\n{}",
        proof_guard(all, allows_other_tables)
    );
    script += &match destination {
        Destination::HintTable => format!("SET LOCAL {HINT_TABLE} = on;\n"),
        Destination::Stash => format!("LOAD 'pg_stash_advice'; SET LOCAL {GATHERED} = '{{}}';\n"),
    };
    script.extend(all.iter().map(|it| rows(it, destination)));
    if destination == Destination::Stash {
        script += &into_stash(all);
    }
    script
}

/// No error undoes a write to a stash, so this comes last, and writes only after its own checks.
fn into_stash(all: &[Proven]) -> String {
    let roles = all.iter().map(|it| literal(&it.environment.role)).unique().join(", ");
    let variables = format!(
        "roles text[] := ARRAY[{roles}]; stash text := concat_ws('_', {}, here.oid, r.oid) \
         FROM pg_database here, pg_roles r WHERE datname = current_database() AND rolname = roles[1]; \
         gathered jsonb := current_setting('{GATHERED}'); \
         next text := {}; role_name text;",
        literal(OWN_PREFIX),
        literal(NEXT)
    );
    block(&variables, include_str!("into_stash.sql"))
}

/// Raises an error on any other database than the one with this identity.
pub fn database_guard(identity: &str) -> String {
    let is_other = format!(
        "{} <> (SELECT pg_catalog.concat(system_identifier, '/', oid)\n    \
         FROM pg_catalog.pg_control_system(), pg_catalog.pg_database WHERE datname = pg_catalog.current_database())",
        literal(identity)
    );
    block("", &refuse_if(&is_other, "'these plans were proven on another database'"))
}

fn proof_guard(all: &[Proven], allows_other_tables: bool) -> String {
    let stale =
        include_str!("stale.sql").replace("{tables}", include_str!("../analysis/tables.sql"));
    let proofs = all.iter().map(|it| format!("    ({}::json)", literal(&grounds(it).to_string())));
    let mut body = format!(
        "  FOR proof IN VALUES\n{}\n  LOOP\n  FOR cause, parts, old_hash IN EXECUTE {}\n  \
         USING ARRAY(SELECT to_regclass(it ->> 'name')::oid FROM json_array_elements(proof -> 'tables') AS it), proof\n  \
         LOOP\n{SHORT_HASH}{}  END LOOP;\n",
        proofs.format(",\n"),
        dollar_quoted(&format!("\n{stale}")),
        refuse_if(
            "cause IS NOT NULL AND hash IS DISTINCT FROM old_hash",
            "format('%s is stale: %s', proof ->> 'name', cause)"
        )
    );
    if !allows_other_tables {
        let refusal =
            "format('%s: its rows would also steer statements on %s', proof ->> 'name', cause)";
        body += &format!(
            "  EXECUTE {} INTO cause USING proof -> 'reach';\n{}",
            dollar_quoted(&format!("\n{}", reach::QUERY)),
            refuse_if("cause IS NOT NULL", refusal)
        );
    }
    block(
        "proof json; cause text; parts text[]; hash text; old_hash text;",
        &(body + "  END LOOP;\n"),
    )
}

fn grounds(proven: &Proven) -> Value {
    let Proven { statement, environment, tables, proven_at, .. } = proven;
    let watched = allowed_names().chain(ALSO_RECORDED).filter(|name| *name != "search_path");
    let settings: BTreeMap<_, _> = watched.map(|it| (it, environment.settings.get(it))).collect();
    json!({
        "name": statement.name,
        "major": major_version(&environment.version),
        "proven_at": proven_at,
        "settings": settings,
        "tables": tables,
        "reach": reach::describe(&statement.sql, tables),
    })
}

fn rows(proven: &Proven, destination: Destination) -> String {
    let Proven { statement, types, environment, .. } = proven;
    let refusal = |cause: &str| literal(&format!("{}: {cause}", statement.name));
    let search_path = match environment.search_path() {
        "" => "\"$user\", public",
        given => given,
    };
    let search_path = search_path.replace("\"$user\"", &quote::name(&environment.role));
    let mut body = format!(
        "  PERFORM pg_catalog.set_config('search_path', {}, true);\n",
        literal(&search_path)
    );
    let references = reach::references(&statement.sql, proven.tables);
    let unqualified =
        references.iter().filter(|it| !it.is_qualified).into_group_map_by(|it| &it.name);
    for (name, candidates) in unqualified.into_iter().sorted_by_key(|it| it.0) {
        let tables =
            candidates.iter().map(|it| literal(&it.table) + "::regclass").unique().join(", ");
        let has_moved =
            format!("pg_catalog.to_regclass({}) NOT IN ({tables})", literal(&quote::name(name)));
        body += &refuse_if(&has_moved, &refusal(&format!("{name} is now another table")));
    }

    let (layout, hint) = (Layout::of_version(&environment.version), literal(proven.hint));
    let add = |key: &str| {
        if destination == Destination::Stash {
            let gathered = format!("pg_catalog.current_setting('{GATHERED}')::jsonb");
            let is_taken = format!("{gathered} ->> {key}::text <> {hint}");
            let guard = refuse_if(
                &is_taken,
                &refusal("another statement has its query id, and other advice"),
            );
            let more = format!("{gathered} || pg_catalog.jsonb_build_object({key}, {hint})");
            return format!(
                "{guard}  PERFORM pg_catalog.set_config('{GATHERED}', ({more})::text, true);\n"
            );
        }
        let is_taken = format!(
            "EXISTS (SELECT FROM hint_plan.hints WHERE {} = {key} AND application_name = '' AND hints <> {hint})",
            layout.column()
        );
        let guard = refuse_if(&is_taken, &refusal("a row with another hint steers it"));
        format!("{guard}  {};\n", layout.insert(key, &hint))
    };
    let spellers =
        statement.samples.iter().map(|sample| Speller::new(&statement.sql, types, sample));
    let spellings = spellers.flat_map(|it| it.usual(&it.list_lengths()));
    if layout == Layout::ByText {
        let keys =
            spellings.map(|it| text_key(&it.sql)).unique().flat_map(|key| [format!("{key};"), key]);
        body.extend(keys.map(|key| add(&literal(&key))));
    } else {
        let add = add("(plan -> 0 ->> 'Query Identifier')::bigint");
        let spellings = spellings.unique_by(|it| (text_key(&it.sql), it.types.clone()));
        body.extend(spellings.map(|spelling| step(&spelling, types, &add)));
    }
    block("plan json;", &body)
}

/// A spelling that the server turns down is no client's, and is passed over.
fn step(spelling: &Spelling, inferred: &[String], add: &str) -> String {
    let is_type = |name: &&String| {
        tokens(name)
            .all(|it| matches!(it.kind, Kind::Word | Kind::QuotedName) || ".[]".contains(it.text))
    };
    let typed = spelling.values.iter().zip(&spelling.types).enumerate().map(|(at, (text, ty))| {
        let ty = if ty == INFERRED { inferred.get(at).filter(is_type) } else { Some(ty) };
        format!("{}::{}", value(text), ty.map_or("text", String::as_str))
    });
    let typed = typed.format(", ").to_string();
    let using = if typed.is_empty() { typed } else { format!(" USING {typed}") };
    let explain = literal(&format!("EXPLAIN (VERBOSE, FORMAT JSON) {}", spelling.sql));
    format!(
        "  BEGIN -- {}\n  EXECUTE {explain} INTO plan{using};\n{add}  \
         EXCEPTION WHEN data_exception OR undefined_function OR ambiguous_function OR datatype_mismatch THEN\n    \
         RAISE NOTICE 'passed over: %', SQLERRM;\n  END;\n",
        spelling.style
    )
}

/// Both are SQL.
fn refuse_if(condition: &str, message: &str) -> String {
    format!(
        "  IF {condition} THEN\n    RAISE USING MESSAGE = {message}, HINT = {};\n  END IF;\n",
        literal(NEXT)
    )
}

fn block(variables: &str, body: &str) -> String {
    format!("DO {};\n", dollar_quoted(&format!("\nDECLARE {variables}\nBEGIN\n{body}END\n")))
}

fn dollar_quoted(text: &str) -> String {
    let tag = (0..).map(|n| format!("$planwright{n}$")).find(|tag| !text.contains(tag));
    format!("{0}{text}{0}", tag.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use planwright_base::short_hash;
    use planwright_model::workload::split;
    use planwright_testbed::Server;

    use super::*;

    #[test]
    fn up_to_16_the_script_checks_the_proof_and_writes_the_text() {
        let server = Server::start_older();
        // That server has no pg_hint_plan, so this stands in for its table.
        let db = server.database(
            "CREATE TABLE t (id int); CREATE SCHEMA hint_plan;
             CREATE TABLE hint_plan.hints (norm_query_string text, application_name text, hints text,
                                           UNIQUE (norm_query_string, application_name))",
        );
        let identity = db.sql(
            "SELECT concat(system_identifier, '/', oid) FROM pg_control_system(), pg_database
             WHERE datname = current_database()",
        );
        let (version, role) = ("15.1".to_owned(), "postgres".to_owned());
        let environment = &Environment { identity, version, role, ..Environment::default() };
        let (name, definition) = ("public.t".to_owned(), short_hash(["id integer f"]));
        let tables = &[TableFacts { name, rows: 0, definition, indexes: Vec::new() }];
        let statement = split("q.sql", "q", "SELECT id FROM t WHERE id = 5").remove(0);
        let (hint, proven_at) = ("SeqScan(t)", "2020-01-01T00:00:00Z");
        let proven = Proven { statement, types: &[], hint, environment, tables, proven_at };
        let script = portable(&[proven], Destination::HintTable, false);
        assert_eq!(
            db.sql(&format!("BEGIN; {script} COMMIT; TABLE hint_plan.hints")),
            "SELECT id FROM t WHERE id = ?;||SeqScan(t)\nSELECT id FROM t WHERE id = ?||SeqScan(t)"
        );
    }

    #[test]
    fn the_server_hashes_a_definition_as_the_lock_does() {
        let db = Server::shared().database("");
        // With the 8 bytes of its length, a part ends at or just after a block, a chunk or a pair.
        let lengths = [0, 56, 57, 1016, 1017, 2040, 2041, 5000];
        let long = lengths.map(|length| vec!["x".repeat(length)]);
        for parts in long.into_iter().chain([vec![], vec!["id integer t".into(), "größe".into()]])
        {
            let array = parts.iter().map(|part| literal(part)).join(", ");
            let variables = format!("parts text[] := ARRAY[{array}]::text[]; hash text;");
            let keep = "PERFORM set_config('test.hash', hash, false);";
            let script = block(&variables, &format!("{SHORT_HASH}{keep}"));
            assert_eq!(db.sql(&format!("{script} SHOW test.hash")), short_hash(&parts));
        }
    }
}
