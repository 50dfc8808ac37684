//! Finds the other copies of an expression that a query groups or sorts by.
//!
//! `SELECT date_trunc($1, d) ... GROUP BY date_trunc($2, d)` is an error, because the server
//! cannot know that the two are one expression. Their constants must stay the same.

use std::ops::Range;

use crate::constant::Code;
use crate::pattern::Pattern;

/// The search takes quadratic time.
const MAX_TOKENS: usize = 20_000;

/// A key of GROUP BY, ORDER BY or DISTINCT ON that has constants.
pub struct Key {
    pub tokens: Range<usize>,
    /// For each copy, in order, the indexes of the key's constants paired with the copy's.
    pub copies: Vec<Vec<(usize, usize)>>,
}

pub fn keys(pattern: &Pattern) -> Vec<Key> {
    let code = pattern.code();
    if code.0.len() > MAX_TOKENS {
        return Vec::new();
    }
    let key = |tokens: Range<usize>| {
        let elsewhere = (0..code.0.len()).filter(|at| !tokens.contains(at));
        let copies = elsewhere.filter_map(|start| pairs(pattern, &tokens, start)).collect();
        Key { tokens, copies }
    };
    let is_expression_with_constant = |tokens: &Range<usize>| {
        pattern.constants.iter().any(|it| tokens.contains(&it.whole.start) && it.whole != *tokens)
    };
    let lists = (0..code.0.len()).filter(|&at| opens_keys(code, at));
    lists.flat_map(|at| items(code, at + 1)).filter(is_expression_with_constant).map(key).collect()
}

fn opens_keys(code: Code, at: usize) -> bool {
    let before = at.wrapping_sub(1);
    (code.is(at, "by") && code.is_any(before, &["group", "order"]))
        || (code.is(at, "(") && code.is_any(before, &["rollup", "cube", "sets"]))
        || (code.is(at, "(") && code.is(before, "on") && code.is(at.wrapping_sub(2), "distinct"))
}

fn items(code: Code, first: usize) -> Vec<Range<usize>> {
    let (mut items, mut start, mut depth) = (Vec::new(), first, 0);
    for at in first..=code.0.len() {
        depth += i32::from(code.is_any(at, &["(", "["])) - i32::from(code.is_any(at, &[")", "]"]));
        let ends_list = depth < 0 || at == code.0.len() || (depth == 0 && code.ends_sort_keys(at));
        if ends_list || (depth == 0 && code.is(at, ",")) {
            let is_direction =
                |&it: &usize| code.is_any(it, &["asc", "desc", "nulls", "first", "last"]);
            items.push(start..at - (start..at).rev().take_while(is_direction).count());
            start = at + 1;
        }
        if ends_list {
            break;
        }
    }
    items
}

/// `None` unless the tokens from `start` are those of `key`, constants aside.
fn pairs(pattern: &Pattern, key: &Range<usize>, start: usize) -> Option<Vec<(usize, usize)>> {
    let (code, constants) = (pattern.code(), &pattern.constants);
    let constant_at = |at: usize| constants.binary_search_by_key(&at, |it| it.whole.start).ok();
    let (mut ours, mut theirs, mut pairs) = (key.start, start, Vec::new());
    while ours < key.end {
        (ours, theirs) = match (constant_at(ours), constant_at(theirs)) {
            (Some(one), Some(other)) => {
                pairs.push((one, other));
                (constants[one].whole.end, constants[other].whole.end)
            }
            (None, None) if code.is(theirs, code.text(ours)) => (ours + 1, theirs + 1),
            _ => return None,
        };
    }
    Some(pairs)
}
