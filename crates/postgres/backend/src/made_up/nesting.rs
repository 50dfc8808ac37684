//! Where each token of a statement stands: in which brackets, list and CASE.

use std::ops::Range;

use planwright_model::constant::Code;

#[rustfmt::skip]
const AFTER_OUTPUT: [&str; 8] =
    ["from", "where", "union", "intersect", "except", "group", "order", "limit"];
#[rustfmt::skip]
const AFTER_PATTERN: [&str; 13] = [
    "and", "or", "then", "escape", "group", "order", "limit", "union", "where", "join", "left",
    "as", ",",
];

#[derive(Debug, Clone, Copy, Default)]
pub struct Level {
    /// The token of the innermost open bracket.
    pub open: Option<usize>,
    /// The commas since then.
    pub item: usize,
    /// Whether it is directly in a select list.
    pub is_output: bool,
    /// The token of the innermost CASE, and its WHENs so far.
    case: (usize, usize),
    /// The token of the LIKE whose pattern it is in.
    like: Option<usize>,
}

pub struct Nesting(Vec<Level>);

impl Nesting {
    pub fn of(code: Code) -> Nesting {
        let (mut level, mut brackets, mut cases) = (Level::default(), Vec::new(), Vec::new());
        let step = |at: usize| {
            let is = |words: &[&str]| code.is_any(at, words) && !code.is(at.wrapping_sub(1), ".");
            let is_outermost = |like: usize| level.open.is_none_or(|open| open < like);
            if is(&AFTER_PATTERN) && level.like.is_some_and(is_outermost) {
                level.like = None;
            }
            let before = level;
            if is(&["(", "["]) {
                brackets.push(level);
                level = Level { open: Some(at), item: 0, is_output: false, ..level };
            } else if is(&[")", "]"]) {
                level = brackets.pop().unwrap_or_default();
                return level;
            } else if is(&[","]) {
                level.item += 1;
            } else if is(&["select"]) {
                (level.is_output, level.like) = (true, None);
            } else if is(&AFTER_OUTPUT) && !code.is(at.wrapping_sub(1), "distinct") {
                level.is_output = false;
            } else if is(&["like", "ilike"]) {
                level.like = Some(at);
            } else if is(&["case"]) {
                cases.push(std::mem::replace(&mut level.case, (at, 0)));
            } else if is(&["when"]) {
                level.case.1 += 1;
            } else if is(&["end"]) {
                level.case = cases.pop().unwrap_or_default();
            }
            before
        };
        Nesting((0..code.0.len()).map(step).collect())
    }

    pub fn at(&self, token: usize) -> Level {
        self.0.get(token).copied().unwrap_or_default()
    }

    /// The token of the CASE, and the number of the branch.
    pub fn case_of(&self, token: usize) -> (usize, usize) {
        self.at(token).case
    }

    /// The tokens on the right of a LIKE, if this is one of them.
    pub fn pattern_around(&self, code: Code, token: usize) -> Option<Range<usize>> {
        let like = self.at(token).like?;
        let end = (token..code.0.len()).find(|&at| self.at(at).like != Some(like));
        Some(like + 1..end.unwrap_or(code.0.len()))
    }

    /// The token of the VALUES whose row this bracket opens.
    pub fn values_around(&self, code: Code, mut open: usize) -> Option<usize> {
        while code.is(open.wrapping_sub(1), ",") && code.is(open.wrapping_sub(2), ")") {
            open = self.opening(code, open - 2)?;
        }
        open.checked_sub(1).filter(|&at| code.is(at, "values"))
    }

    /// The bracket that this one closes.
    fn opening(&self, code: Code, close: usize) -> Option<usize> {
        let last = close.checked_sub(1)?;
        if code.is(last, "(") { Some(last) } else { self.at(last).open }
    }
}
