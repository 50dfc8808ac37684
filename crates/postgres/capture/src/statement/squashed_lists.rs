//! From PostgreSQL 18, `pg_stat_statements` writes a list of two or more constants as
//! `$1 /*, ... */`. PostgreSQL calls this squashing.

use itertools::Itertools;
use planwright_base::lexer::{Kind, tokens};

const MARK: &str = "/*, ... */";

/// `sql` with two parameters in each such list. A list of one is planned as an equality, and has
/// another query id. `None` if there is no such list.
pub fn expanded(sql: &str) -> Option<String> {
    let is_squashed =
        |(item, next): (_, _)| matches!((item, next), ((Kind::Parameter, _), (_, MARK)));
    if !tokens(sql).map(|it| (it.kind, it.text)).tuple_windows().any(is_squashed) {
        return None;
    }
    // Doubling the numbers leaves room after each. The gaps are closed when the text is written.
    let (mut text, mut copied, mut number) = (String::new(), 0, None);
    for token in tokens(sql) {
        let item = number.take().filter(|_| token.text == MARK);
        number = token.text.strip_prefix('$').and_then(|it| it.parse::<u16>().ok()).map(u32::from);
        match (item, number) {
            (Some(item), _) => text += &format!(", ${}", 2 * item + 1),
            (_, Some(number)) => text += &format!("{}${}", &sql[copied..token.start], 2 * number),
            _ => continue,
        }
        copied = token.end();
    }
    Some(text + &sql[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_squashed_list_gets_a_second_item() {
        assert_eq!(
            expanded("a IN ($1 /*, ... */) AND b = $2 AND c = ANY (ARRAY[$3 /*, ... */])").unwrap(),
            "a IN ($2, $3) AND b = $4 AND c = ANY (ARRAY[$6, $7])"
        );
        assert_eq!(expanded("a IN ($1) AND b = '$2 /*, ... */' /*, ... */"), None);
    }
}
