//! How the user writes, so that new code can follow.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token};

use super::atoms::Text;
use super::outline::Role;
use crate::print::quoted;

/// The case of words, and the quoting of names.
pub struct Vocabulary<'a> {
    printed: &'a Text<'a>,
    /// How the user first spells each word that has no quotes, as a function and otherwise.
    words: HashMap<(String, bool), &'a str>,
    has_capital_keywords: bool,
    has_capital_functions: bool,
    /// The rewrite's columns and relations, if the user quotes most names.
    to_quote: HashSet<String>,
}

impl<'a> Vocabulary<'a> {
    pub fn of(user: &'a Text, printed: &'a Text) -> Vocabulary<'a> {
        let words = user.atoms.iter().enumerate().rev().flat_map(|(at, atom)| {
            let words = atom.parts.iter().filter(|it| it.kind == Kind::Word);
            words.map(move |it| ((it.text.to_ascii_lowercase(), is_called(user, at)), it.text))
        });
        let is_capital = |text: &str| !text.contains(char::is_lowercase);
        let keywords =
            user.atoms.iter().filter(|it| matches!(it.syntax(), "select" | "from" | "where"));
        let has_capital_keywords = mostly(keywords.map(|it| is_capital(it.text)));
        let functions = user.atoms.iter().filter(|it| {
            matches!(it.syntax(), "count" | "sum" | "avg" | "min" | "max" | "coalesce")
        });
        let names = |text: &'a Text| {
            text.atoms.iter().filter(|it| it.parts.len() > 1).flat_map(|it| &it.parts)
        };
        let quotes_names = mostly(names(user).map(|it| it.kind == Kind::QuotedName));
        Vocabulary {
            printed,
            words: words.collect(),
            has_capital_keywords,
            has_capital_functions: mostly(functions.map(|it| is_capital(it.text))),
            to_quote: names(printed).filter(|_| quotes_names).filter_map(Token::name).collect(),
        }
    }

    /// An atom of the printed text, whose keywords are in capitals.
    pub fn spell(&self, at: usize) -> String {
        let atoms = &self.printed.atoms;
        let is_called = is_called(self.printed, at);
        let spell = |Token { kind, text, .. }: &Token| {
            let lower = text.to_ascii_lowercase();
            let is_keyword = lower != *text || matches!(*text, "true" | "false");
            match self.words.get(&(lower.clone(), is_called)) {
                _ if *kind != Kind::Word => text.to_string(),
                Some(written) => written.to_string(),
                None if is_keyword && self.has_capital_keywords => text.to_ascii_uppercase(),
                None if is_called && self.has_capital_functions => text.to_ascii_uppercase(),
                None if !is_keyword && !is_called && self.to_quote.contains(&lower) => quoted(text),
                None => lower,
            }
        };
        atoms[at].parts.iter().map(spell).join(".")
    }
}

fn is_called(text: &Text, at: usize) -> bool {
    text.atoms.get(at + 1).is_some_and(|it| it.text == "(" && it.gap.is_empty())
}

fn mostly(cases: impl Iterator<Item = bool>) -> bool {
    cases.map(|holds| if holds { 1 } else { -1 }).sum::<isize>() > 0
}

/// Where lines break, and how they are indented.
pub struct Indentation {
    pub line_end: &'static str,
    pub fill: char,
    /// For one level.
    pub step: usize,
    /// Whether a subquery starts right after its parenthesis, and not on a line of its own.
    pub hugs_subqueries: bool,
    /// The leftmost column of each query's keywords, by its first atom.
    pub margins: HashMap<usize, usize>,
    /// For each role that the user has: how far in from the margin it starts a line, if it mostly does.
    pub habits: HashMap<Role, Option<usize>>,
}

impl Indentation {
    pub fn of(user: &Text) -> Indentation {
        let placed = || user.atoms.iter().zip(&user.places).enumerate();
        let lines = || placed().skip(1).map(|it| it.1).filter(|(atom, _)| atom.gap.contains('\n'));
        let mut margins = HashMap::new();
        for (at, (atom, place)) in placed() {
            if at == place.query || matches!(place.role, Some(Role::Clause(_))) {
                let margin = margins.entry(place.query).or_insert(atom.column);
                *margin = atom.column.min(*margin);
            }
        }
        // A query on one line shows no habit.
        let broken: HashSet<usize> = lines().map(|(_, place)| place.query).collect();
        let roles = placed().filter(|(_, (_, place))| broken.contains(&place.query));
        let roles = roles.filter_map(|(_, (atom, place))| {
            let inset = atom.column.saturating_sub(*margins.get(&place.query)?);
            Some((place.role?, atom.gap.contains('\n').then_some(inset)))
        });
        let habit = |(role, insets): (Role, Vec<Option<usize>>)| {
            let usual = insets.iter().flatten().counts().into_iter().max_by_key(|it| (it.1, it.0));
            let breaks = 2 * insets.iter().flatten().count() >= insets.len();
            (role, usual.filter(|_| breaks).map(|(inset, _)| *inset))
        };
        let has_tabs =
            mostly(lines().filter(|it| it.0.column > 0).map(|it| it.0.gap.ends_with('\t')));
        let subqueries = placed().filter(|(at, (_, it))| *at == it.query && it.depth > 0);
        let subqueries = subqueries.filter(|(at, _)| broken.contains(at));
        let narrowest = lines().map(|(atom, _)| atom.column).filter(|&column| column > 1).min();
        Indentation {
            line_end: if user.sql.contains("\r\n") { "\r\n" } else { "\n" },
            fill: if has_tabs { '\t' } else { ' ' },
            step: if has_tabs { 1 } else { narrowest.filter(|&it| it <= 4).unwrap_or(2) },
            hugs_subqueries: !has_tabs
                && mostly(subqueries.map(|(_, it)| !it.0.gap.contains('\n'))),
            habits: roles.into_group_map().into_iter().map(habit).collect(),
            margins,
        }
    }
}
