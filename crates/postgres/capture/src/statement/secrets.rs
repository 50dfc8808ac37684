//! Whether a query or one of its values may hold a password.

use planwright_base::lexer::{Kind, code_tokens, tokens};
use planwright_base::secrets::without_passwords;
use planwright_model::constant::Code;
use planwright_model::write::Write;

const COLUMN_ENDINGS: [&str; 6] =
    ["password", "passwd", "pwd", "passphrase", "password_hash", "password_digest"];
#[rustfmt::skip]
const TAKES_A_KEY: [&str; 10] = [
    "crypt", "decrypt", "encrypt", "hmac", "pgp_pub_decrypt", "pgp_pub_decrypt_bytea",
    "pgp_sym_decrypt", "pgp_sym_decrypt_bytea", "pgp_sym_encrypt", "pgp_sym_encrypt_bytea",
];
/// Parts of the names of columns that a write may put a password in, and of tables that may have one.
const COLUMN_PARTS: [&str; 4] = ["passw", "pwd", "passphrase", "secret"];
const TABLE_PARTS: [&str; 6] = ["user", "account", "auth", "login", "credential", "member"];
const COMPARISONS: [&str; 5] = ["=", "<>", "!=", "like", "in"];
/// Enough to see the value in `password = md5(lower('x'))`.
const REACH: usize = 5;

/// Finds connection strings, and JSON with a `password` key.
pub fn in_value(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    ["password\":", "password\\\":"].iter().any(|key| lower.contains(key))
        || without_passwords(text) != text
}

pub fn in_query(sql: &str) -> bool {
    let all: Vec<_> = code_tokens(sql).collect();
    let code = Code(&all);
    let is_value = |at: usize| match code.kind(at) {
        Some(Kind::String) => code.text(at) != "''",
        kind => kind == Some(Kind::Parameter),
    };
    let compared_with_value = |at: usize| {
        let operator = (at + 1..).find(|&it| !code.is_any(it, &[")", ":", "text"])).unwrap_or(at);
        let mut operand = (operator + 1..=operator + REACH).take_while(|&it| !code.is(it, "and"));
        let before = if code.is(at.wrapping_sub(1), ".") { 3 } else { 1 };
        (code.is_any(operator, &COMPARISONS) && operand.any(is_value))
            || (code.is(at.wrapping_sub(before), "=") && is_value(at.wrapping_sub(before + 1)))
    };
    let gives_one_away = |at: usize| {
        let name = all[at].name().unwrap_or_default().to_ascii_lowercase();
        (COLUMN_ENDINGS.iter().any(|ending| name.ends_with(ending)) && compared_with_value(at))
            || (TAKES_A_KEY.contains(&name.as_str()) && code.is(at + 1, "("))
    };
    (0..all.len()).any(gives_one_away)
        || tokens(sql).any(|it| (it.kind == Kind::String || it.is_comment()) && in_value(it.text))
}

/// A write's values are far from their columns' names, so naming such a column is enough. So is
/// inserting into a table of accounts without naming any.
pub fn in_write(code: Code) -> bool {
    let has_any = |name: &str, parts: &[&str]| {
        let name = name.to_ascii_lowercase();
        parts.iter().any(|part| name.contains(part))
    };
    let hides_columns = |write: &Write| {
        let list = write.end + if code.is(write.end, "as") { 2 } else { 0 };
        let names_columns =
            code.is(list, "(") && code.is_name(list + 1) && code.is_any(list + 2, &[",", ")"]);
        matches!(write.command, "insert" | "merge") && !names_columns
    };
    code.0.iter().filter_map(|it| it.name()).any(|name| has_any(&name, &COLUMN_PARTS))
        || Write::all(code).any(|it| has_any(&it.table, &TABLE_PARTS) && hides_columns(&it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_told_from_a_column_that_only_names_one() {
        for sql in [
            "SELECT FROM dblink('host=a password=b', 'SELECT 1') t (a int)",
            "SELECT f('postgres://me:pw@db/app')",
            r#"SELECT FROM u WHERE u."Password"::text = md5($1)"#,
            "SELECT FROM u WHERE 'pw' = u.passwd",
            "SELECT FROM u WHERE h = crypt($1, h)",
            r#"SELECT login('{"password": "pw"}')"#,
            "SELECT 1 /* password=pw */",
        ] {
            assert!(in_query(sql), "{sql}");
        }
        for sql in [
            r#"SELECT u."password", u.name FROM u WHERE id = $1"#,
            "SELECT FROM u WHERE reset_password = true AND a = 'b' AND password <> ''",
            "SELECT FROM u WHERE password_changed_at = $1 AND topic = 'password'",
        ] {
            assert!(!in_query(sql), "{sql}");
        }
    }
}
