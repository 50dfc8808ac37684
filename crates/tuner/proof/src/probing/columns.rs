//! Probes for a backend that makes none: a parameter that the text compares with a column gets the
//! common values of that column, and its ends.

use itertools::Itertools;
use planwright_base::lexer::Kind;
use planwright_model::backend::{Probe, Probes, Session};
use planwright_model::constant::{Class, Code};
use planwright_model::pattern::Pattern;
use planwright_model::text::parameter_index;

use crate::{TuneError, rejection};

const OPERATORS: [&str; 9] = ["=", "<>", "!=", "<", "<=", ">", ">=", "between", "in"];
const COMMON_VALUES: usize = 3;

pub(super) fn probes(session: &mut dyn Session, sql: &str) -> Result<Probes, TuneError> {
    let mut probes = Vec::new();
    for Compared { parameters, alias, column } in compared(sql) {
        let relations = session.analysis().graph.relations.clone();
        // A view's own aliases are not the statement's.
        let is_named = relations.iter().any(|it| Some(&it.alias) == alias.as_ref());
        for (id, relation) in relations.iter().enumerate() {
            let is_candidate = !is_named || Some(&relation.alias) == alias.as_ref();
            let Some(table) = session.schema(id)?.filter(|_| is_candidate) else { continue };
            let Some(found) = table.columns.iter().find(|it| it.name.eq_ignore_ascii_case(&column))
            else {
                continue;
            };
            let Ok(Some(statistics)) = rejection(session.statistics(id, &found.name))? else {
                continue;
            };
            let common = statistics.common.into_iter().take(COMMON_VALUES);
            let ends = statistics.range.into_iter().flat_map(|(lowest, highest)| {
                [(lowest, "the lowest value"), (highest, "the highest value")]
            });
            let picks = common.map(|it| (it.0, "a common value")).chain(ends);
            probes.extend(picks.map(|(value, what)| Probe {
                values: parameters.iter().map(|&at| (at, Some(value.clone()))).collect(),
                what: format!("{what} of {}.{}", table.name, found.name),
            }));
        }
    }
    Ok(Probes { probes, ..Probes::default() })
}

#[derive(Debug, PartialEq)]
struct Compared {
    /// Several for a list. 0 is `$1`.
    parameters: Vec<usize>,
    alias: Option<String>,
    column: String,
}

/// Each `column = $1`, `column BETWEEN $1 AND $2`, `column IN ($1, $2)` and the like.
fn compared(sql: &str) -> Vec<Compared> {
    let pattern = Pattern::of(sql);
    let code = pattern.code();
    let is_operator =
        |at| code.kind(at) == Some(Kind::Symbol) && !code.is_any(at, &["(", ")", ","]);
    let constants = pattern.constants.iter().enumerate();
    let parameters =
        constants.filter(|(_, it)| it.class == Class::Parameter && !is_operator(it.whole.end));
    let found = parameters.filter_map(|(at, constant)| {
        let parameter = parameter_index(&code.0[constant.core.start])?;
        let start_of = |at: usize| pattern.constants.get(at).map(|it| it.whole.start);
        let operator = match pattern.lists.iter().find(|list| list.items.contains(&at)) {
            Some(list) => start_of(list.items.start)?.checked_sub(2)?,
            None if code.is(constant.whole.start.wrapping_sub(1), "and") => {
                start_of(at.checked_sub(1)?)?.checked_sub(1).filter(|&it| code.is(it, "between"))?
            }
            None => constant.whole.start.checked_sub(1)?,
        };
        let (alias, column) = column_before(code, operator)?;
        let before = operator.wrapping_sub(if alias.is_some() { 4 } else { 2 });
        let is_plain = code.is_any(operator, &OPERATORS) && !is_operator(before);
        // The ends of a range are varied apart, so that it is not always a single point.
        let group = if code.is(operator, "in") { operator } else { constant.whole.start };
        is_plain.then_some(((group, alias, column), parameter))
    });
    let groups = found.chunk_by(|it| it.0.clone());
    let compared = groups.into_iter().map(|((_, alias, column), group)| Compared {
        parameters: group.map(|it| it.1).collect(),
        alias,
        column,
    });
    compared.collect()
}

fn column_before(code: Code, operator: usize) -> Option<(Option<String>, String)> {
    let name = |back: usize| code.0.get(operator.checked_sub(back)?)?.name();
    Some((name(3).filter(|_| code.is(operator.wrapping_sub(2), ".")), name(1)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_column_beside_a_plain_parameter_counts() {
        let sql = "SELECT FROM t WHERE t.a = $1 AND b IN ($2, $3) AND c BETWEEN $4 AND $5
                   AND a + b > $6 AND f(a) = $7 AND a = $8 + 1";
        let mut found = compared(sql)
            .into_iter()
            .map(|it| format!("{:?} {} {:?}", it.alias, it.column, it.parameters));
        assert_eq!(found.join("; "), r#"Some("t") a [0]; None b [1, 2]; None c [3]; None c [4]"#);
    }
}
