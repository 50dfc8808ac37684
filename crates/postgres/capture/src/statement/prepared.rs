//! The query behind SQL's own PREPARE and EXECUTE.

use planwright_base::lexer::code_tokens;
use planwright_model::constant::Code;
use planwright_model::pattern::Pattern;

use super::{classify, literal};

/// The name and the query of a `PREPARE name (types) AS query`.
pub fn declared(sql: &str) -> Option<(String, &str)> {
    let mut tokens = code_tokens(sql);
    tokens.next().filter(|first| first.text.eq_ignore_ascii_case("prepare"))?;
    let name = tokens.next()?.name()?;
    let keyword = tokens.find(|token| token.text.eq_ignore_ascii_case("as"))?;
    Some((name, &sql[keyword.end()..]))
}

/// The query that `execute` runs, with its values if all are constants. `source` is the string
/// that prepared it, which may hold other statements too.
pub fn executed(execute: &str, source: &str) -> Option<(String, Vec<String>)> {
    let pattern = Pattern::of(execute);
    let code: Code = pattern.code();
    let is_alone = (0..code.0.len()).all(|at| !code.is(at, ";"));
    let name = code.0.get(1).filter(|_| code.is(0, "execute") && is_alone)?.name()?;
    let mut candidates = classify::statements(source).into_iter().filter_map(|it| declared(it.0));
    let (_, query) = candidates.find(|(declared, _)| *declared == name)?;
    // Each constant has a comma or the last bracket after it.
    let covered: usize = pattern.constants.iter().map(|it| it.whole.len() + 1).sum();
    let values: Option<Vec<String>> =
        pattern.constants.iter().map(|constant| literal::json(code, constant)).collect();
    Some((query.to_owned(), values.filter(|_| covered + 3 == code.0.len()).unwrap_or_default()))
}
