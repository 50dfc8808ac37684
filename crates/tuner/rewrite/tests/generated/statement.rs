//! Makes a statement: a template, perhaps nested in another statement, and perhaps mutated.

use itertools::Itertools;
use rand::prelude::*;

use crate::template::Templates;

/// Small edits, which move a statement across the edge of a rule's conditions.
const MUTATIONS: &[(&str, &[&str])] = &[
    (" LEFT JOIN ", &[" JOIN ", " RIGHT JOIN ", " FULL JOIN "]),
    (" JOIN ", &[" LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "]),
    (" = ", &[" <> ", " <= ", " IS NOT DISTINCT FROM ", " = 1 + ", " = -"]),
    (" < ", &[" <= ", " > "]),
    (" > ", &[" >= ", " < "]),
    (" AND ", &[" OR ", " AND NOT "]),
    (" OR ", &[" AND ", " OR NOT "]),
    (" NOT ", &[" "]),
    (" IN (", &[" NOT IN ("]),
    (" IN (SELECT ", &[" = ALL (SELECT ", " < ANY (SELECT ", " <> ALL (SELECT "]),
    (" EXISTS ", &[" NOT EXISTS "]),
    (" WHERE ", &[" WHERE NOT "]),
    ("SELECT ", &["SELECT DISTINCT "]),
    (" DISTINCT ", &[" "]),
    (" UNION ALL ", &[" UNION ", " EXCEPT ALL ", " INTERSECT "]),
    (" DESC", &["", " DESC NULLS LAST"]),
    (" LIMIT ", &[" OFFSET ", " DESC LIMIT ", " NULLS FIRST LIMIT ", " OFFSET 1 LIMIT "]),
    ("count(*)", &["count(*) OVER ()", "count(*) FILTER (WHERE false)", "sum(1)", "count(NULL)"]),
    ("count(", &["count(DISTINCT ", "sum("]),
    ("sum(", &["sum(DISTINCT ", "avg(", "count(", "max("]),
    ("max(", &["count(", "min(", "sum("]),
    (".id", &[".k", ".n", ".f", ".id::float8"]),
    (".k", &[".id", ".j", ".n", ".f", ".k % 2"]),
    (".i ", &[".n ", ".f "]),
    (".ts", &[".tz", ".d"]),
];

/// What an edit must not leave.
#[rustfmt::skip]
const NONSENSE: &[&str] = &[
    "LEFT LEFT", "LEFT RIGHT", "LEFT FULL", "RIGHT LEFT", "RIGHT RIGHT", "RIGHT FULL", "FULL LEFT", "FULL RIGHT",
    "FULL FULL", "CROSS LEFT", "CROSS RIGHT", "CROSS FULL", "NOT NOT IN", "DISTINCT DISTINCT", "DISTINCT *)", "sum(*)",
    "DESC DESC", "FIRST DESC", "LAST DESC", "FIRST NULLS", "LAST NULLS", "IS FROM", "-$",
];

pub struct Statement {
    pub sql: String,
    pub values: Vec<Option<String>>,
}

impl Statement {
    pub fn generate(templates: &Templates, file: &str, rng: &mut StdRng) -> Statement {
        let (text, made) = templates.expand(file, "@nested", rng);
        let mut text = text.split(' ').filter(|it| !it.is_empty()).join(" ");
        while rng.random_bool(0.25) {
            let places = Vec::from_iter(MUTATIONS.iter().flat_map(|&(old, new)| {
                text.match_indices(old).map(move |(at, _)| (at..at + old.len(), new))
            }));
            if let Some((place, new)) = places.choose(rng) {
                let (before, after) = (&text[..place.start], &text[place.end..]);
                let mutant = [before, new.choose(rng).unwrap(), after].concat();
                if !NONSENSE.iter().any(|it| mutant.contains(it)) {
                    text = mutant;
                }
            }
        }
        numbered(&text, &made)
    }
}

/// Numbers the parameters that are used from 1, without a gap.
fn numbered(text: &str, made: &[String]) -> Statement {
    let mut pieces = text.split('$');
    let (mut sql, mut used) = (pieces.next().unwrap().to_owned(), Vec::new());
    for piece in pieces {
        let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
        let number: usize = piece[..piece.len() - rest.len()].parse().unwrap();
        if !used.contains(&number) {
            used.push(number);
        }
        sql += &format!("${}{rest}", used.iter().position(|&it| it == number).unwrap() + 1);
    }
    let value = |number: &usize| {
        let literal = made.get(number - 1).expect("a template makes a parameter with @param");
        Some(literal.trim()).filter(|it| *it != "NULL").map(|it| it.trim_matches('\'').to_owned())
    };
    Statement { sql, values: used.iter().map(value).collect() }
}
