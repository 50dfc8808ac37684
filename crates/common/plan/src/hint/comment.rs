//! Puts a hint into a statement's text.

use planwright_base::lexer::{Kind, tokens};

/// `sql` with `hint` in place of any hint that it has.
///
/// The hint goes at byte 0, because before PostgreSQL 17 any comment in front disables it. The
/// old one must go, because from 17 a second hint is an error.
pub fn with_hint(sql: &str, hint: &str) -> String {
    let mut bare = String::with_capacity(sql.len());
    let mut copied = 0;
    for old in tokens(sql).filter(|token| token.kind == Kind::Hint) {
        bare.push_str(sql[copied..old.start].trim_end_matches(' '));
        copied = old.end();
        if !sql[copied..].starts_with([' ', '\n']) {
            bare.push(' ');
        }
    }
    bare.push_str(&sql[copied..]);
    let bare = bare.trim_ascii();
    if hint.is_empty() { bare.to_owned() } else { format!("/*+ {hint} */ {bare}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_hint_replaces_the_old_one_and_spares_strings() {
        let sql = "SELECT/*+ SeqScan(o) */a, '/*+ x */' FROM o";
        assert_eq!(
            with_hint(sql, "IndexScan(o)"),
            "/*+ IndexScan(o) */ SELECT a, '/*+ x */' FROM o"
        );
        assert_eq!(with_hint("SELECT /*+ SeqScan(o) */ a", ""), "SELECT a");
    }
}
