//! One role's proof holds for another only if both find the same tables and get the same rows.

use itertools::Itertools;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_base::problem::Problem;
use planwright_model::backend::{Analysis, BackendError};
use planwright_model::text::array_value;
use serde::Deserialize;

use crate::link::Link;
use crate::quote;
use crate::survey::{BUILT_INS_ONLY, first_value};

/// Each gives an answer that depends on who asks, as `has_..._privilege` does too.
const ASKS_FOR_ROLE: [&str; 8] = [
    "current_role",
    "current_user",
    "getpgusername",
    "information_schema",
    "pg_has_role",
    "row_security_active",
    "session_user",
    "user",
];

#[derive(Clone)]
pub struct StandIn {
    pub login: String,
    pub role: String,
    /// How to do without a stand-in.
    pub cure: String,
}

#[derive(Deserialize)]
struct Schema {
    name: String,
    is_open_to_login: bool,
}

#[derive(Deserialize)]
struct Reached {
    name: String,
    has_row_security: bool,
    /// A view's query, or a function's body.
    code: Option<String>,
}

fn of(link: &Link) -> Option<StandIn> {
    link.application.as_ref()?.stand_in.clone()
}

/// A role's path has its own `$user`, and silently skips each schema that it may not use. So the
/// stand-in gets the schemas that the application really searches.
pub(crate) fn match_search_path(link: &mut Link) -> Result<(), BackendError> {
    let Some(StandIn { login, role, cure }) = of(link) else { return Ok(()) };
    let path = link.transaction(|db| Ok(first_value(db, "SHOW search_path")?))?;
    let names = schema_names(&path).map(|it| Some(if it == "$user" { role.clone() } else { it }));
    let sql =
        "SELECT name, n.oid IS NULL OR has_schema_privilege(n.oid, 'USAGE') AS is_open_to_login
               FROM unnest($1::text[]) WITH ORDINALITY AS path (name, place)
               LEFT JOIN pg_namespace n ON nspname = name
               WHERE name = 'pg_temp' OR has_schema_privilege($2::name, n.oid, 'USAGE')
               ORDER BY place";
    let schemas: Vec<Schema> =
        link.select(BUILT_INS_ONLY, sql, &[array_value(names), role.clone()])?;
    if let Some(Schema { name, .. }) = schemas.iter().find(|it| !it.is_open_to_login) {
        return Err(BackendError::Refused(Problem::new(
            format!(
                "the application's role {role} searches the schema {name}, which {login} may not use"
            ),
            cure,
        )));
    }
    let path = schemas.iter().map(|it| quote::name(&it.name)).join(", ");
    link.settings.push(("search_path".to_owned(), path));
    Ok(())
}

/// As the server splits the setting.
fn schema_names(path: &str) -> impl Iterator<Item = String> {
    let mut in_quotes = false;
    let ends_name = move |it: char| {
        in_quotes ^= it == '"';
        it == ',' && !in_quotes
    };
    path.split(ends_name).map(str::trim).map(|name| {
        match name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(quoted) => quoted.replace("\"\"", "\""),
            None => name.to_ascii_lowercase(),
        }
    })
}

/// Refuses a statement that the stand-in may not get the application's rows from.
pub(crate) fn check(link: &mut Link, sql: &str, analysis: &Analysis) -> Result<(), BackendError> {
    let Some(StandIn { login, role, cure }) = of(link) else { return Ok(()) };
    let who = format!("{login} may not SET ROLE to the application's role {role}");
    match why_role_matters(link, sql, analysis)? {
        Some(why) => Err(BackendError::Refused(Problem::new(format!("{who}, and {why}"), cure))),
        None => Ok(()),
    }
}

/// It errs towards a reason. What a function reads is not known, so for a statement that calls one,
/// all of the database's tables, views and functions count.
pub(crate) fn why_role_matters(
    link: &mut Link,
    sql: &str,
    analysis: &Analysis,
) -> Result<Option<String>, BackendError> {
    if asks_for_role(sql) {
        return Ok(Some("it asks which role runs it".to_owned()));
    }
    let tables = array_value(analysis.tables.iter().map(|it| Some(&it.name)));
    let parameters = [tables, analysis.hides_queries.to_string()];
    let reached: Vec<Reached> =
        link.select(BUILT_INS_ONLY, include_str!("reached.sql"), &parameters)?;
    let reaches = if analysis.hides_queries { "may reach" } else { "reads" };
    Ok(reached.into_iter().find_map(|Reached { name, has_row_security, code }| {
        if has_row_security {
            Some(format!("it {reaches} {name}, which has row security"))
        } else {
            let asks = asks_for_role(&code?);
            asks.then(|| format!("it {reaches} {name}, which asks which role runs it"))
        }
    }))
}

fn asks_for_role(code: &str) -> bool {
    let words = code_tokens(code).filter(|token| token.kind == Kind::Word);
    words.map(|token| token.text.to_ascii_lowercase()).any(|word| {
        ASKS_FOR_ROLE.contains(&word.as_str())
            || (word.starts_with("has_") && word.ends_with("_privilege"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_split_as_the_server_splits_it() {
        let names = schema_names(r#""$user", My-App,"a,""B""#).collect_vec();
        assert_eq!(names, ["$user", "my-app", "a,\"B"]);
    }

    #[test]
    fn a_table_called_user_asks_for_no_role() {
        assert!(!asks_for_role(r#"SELECT 'current_user' FROM "user""#));
        assert!(asks_for_role("SELECT FROM t WHERE owner = USER"));
        assert!(asks_for_role("SELECT has_table_privilege('t', 'SELECT')"));
    }
}
