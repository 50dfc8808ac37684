//! The names in a text that may stand for objects of the database.

use std::collections::BTreeSet;

use planwright_base::lexer::Kind;
use serde::Serialize;

use crate::analysis::code::Code;

/// The server looks these up by name, as if they had been written out.
const KEYWORD_OPERATORS: [(&str, &str); 6] = [
    ("like", "~~ !~~"),
    ("ilike", "~~* !~~*"),
    ("similar", "~ !~"),
    ("between", "< <= >= >"),
    ("in", "= <>"),
    ("distinct nullif case using natural", "="),
];

/// As are these, in `pg_catalog`.
const KEYWORD_FUNCTIONS: [(&str, &str); 7] = [
    ("trim", "btrim ltrim rtrim"),
    ("at", "timezone"),
    ("escape", "like_escape"),
    ("similar", "similar_to_escape"),
    ("overlaps", "overlaps"),
    ("normalized", "is_normalized"),
    ("collation", "pg_collation_for"),
];

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mention {
    role: Role,
    qualifier: Option<String>,
    name: String,
}

/// A name in any role may be a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Call,
    /// `c.total` can mean `total(c)`.
    Field,
    Relation,
    Operator,
    Other,
}

pub fn of(code: &Code) -> BTreeSet<Mention> {
    (0..code.tokens.len()).flat_map(|at| mentions_at(code, at)).collect()
}

/// Every name, as if it were a table's.
pub fn as_relations(code: &Code) -> BTreeSet<Mention> {
    of(code).into_iter().map(|it| Mention { role: Role::Relation, ..it }).collect()
}

fn mentions_at(code: &Code, at: usize) -> Vec<Mention> {
    let (token, word) = (code.tokens[at], code.word(at, 0));
    let is_dotted = at >= 2 && code.word(at, -1) == ".";
    let qualifier = if is_dotted { code.name(at - 2) } else { None };
    if token.kind == Kind::Symbol {
        let name = if word == "!=" { "<>" } else { word }.to_owned();
        return vec![Mention { role: Role::Operator, qualifier, name }];
    }
    let Some(name) = token.name() else { return Vec::new() };
    let unqualified = |role, name: &str| Mention { role, qualifier: None, name: name.to_owned() };
    let mut found = Vec::from_iter(is_dotted.then(|| unqualified(Role::Field, &name)));
    for (role, table) in
        [(Role::Operator, &KEYWORD_OPERATORS[..]), (Role::Call, &KEYWORD_FUNCTIONS)]
    {
        let rows = table.iter().filter(|(keywords, _)| keywords.split(' ').any(|it| it == word));
        found.extend(rows.flat_map(|(_, names)| names.split(' ')).map(|it| unqualified(role, it)));
    }
    let mut first = at;
    while first >= 2 && code.word(first, -1) == "." {
        first -= 2;
    }
    let role = match (code.word(first, -1), code.word(at, 1)) {
        (_, "(") => Role::Call,
        // The table of `t.c%TYPE`.
        (_, ".") if code.word(at, 3) == "%" => Role::Other,
        (_, ".") => return found,
        ("from" | "join" | "only" | "table" | "," | "(", _) => Role::Relation,
        _ => Role::Other,
    };
    found.push(Mention { role, qualifier, name });
    found
}
