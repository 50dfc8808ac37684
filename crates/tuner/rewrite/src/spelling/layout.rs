//! Puts white space between a rewrite's words. Where two of them follow each other in the user's
//! text, it is the user's own.

use std::collections::{HashMap, HashSet};

use super::atoms::Text;
use super::comments::{Comments, follows_on};
use super::outline::{Place, Role, outline};
use super::respell::Word;
use super::style::Indentation;

/// A new subquery that ends before this column stays on one line.
const WIDTH: usize = 100;
/// Past this column, a list goes on in the next line.
const WRAP: usize = 80;
/// Past this one, so do a condition and a subquery that hugs its parenthesis.
const HALF: usize = 40;

/// Without comments, for binding.
pub fn on_one_line(user: &Text, words: &[Word]) -> String {
    (0..words.len()).flat_map(|at| [space(user, words, at), &words[at].text]).collect()
}

fn space(user: &Text, words: &[Word], at: usize) -> &'static str {
    let Some(last) = at.checked_sub(1).map(|it| &words[it]) else { return "" };
    let word = &words[at];
    let is_tight = match word.origin.filter(|_| follows_on(words, at)) {
        Some(origin) => user.atoms[origin].gap.is_empty(),
        None if last.text == "(" || matches!(&*word.text, ")" | ",") => true,
        // Its gap was after another atom.
        None if word.is_edited || last.is_edited => word.text == ":" || last.text == ":",
        None => word.atom.gap.is_empty(),
    };
    if is_tight { "" } else { " " }
}

pub fn like(user: &Text, words: &[Word]) -> String {
    let places = outline(&Vec::from_iter(words.iter().map(|it| it.atom.syntax())));
    let (style, comments) = (Indentation::of(user), Comments::of(user, words));
    let mut ends = Vec::with_capacity(words.len());
    let mut broken = HashSet::new();
    for (at, word) in words.iter().enumerate() {
        ends.push(ends.last().unwrap_or(&0) + word.text.len() + 1);
        let gap = word.origin.filter(|_| follows_on(words, at)).map(|it| user.atoms[it].gap);
        if gap.is_some_and(|gap| gap.contains('\n')) {
            let around = |&query: &usize| Some(places[query.checked_sub(1)?].query);
            broken.extend(std::iter::successors(Some(places[at].query), around));
        }
    }
    let has_lines = user.atoms.iter().skip(1).any(|it| it.gap.contains('\n'));
    let queries =
        |places: &[Place]| places.iter().enumerate().filter(|(at, it)| it.query == *at).count();
    // One line stays one line, unless new subqueries would make it hard to read.
    let has_grown = queries(&places) > queries(&user.places) && ends.last() > Some(&WIDTH);
    let is_broken = has_lines || has_grown;
    let top = Query { is_broken, reflows: !has_lines && has_grown, ..Query::default() };
    let (out, line_start, indent, queries) = (String::new(), 0, 0, HashMap::from([(0, top)]));
    let mut page = Page {
        user,
        words,
        places,
        style,
        comments,
        ends,
        broken,
        queries,
        out,
        line_start,
        indent,
    };
    page.push(user.atoms.first().map_or("", |it| it.gap));
    (0..words.len()).for_each(|at| page.write(at));
    if page.write_strays(words.len(), 0) {
        page.break_line(0);
    }
    page.out + user.tail
}

/// How one query of the rewrite is laid out.
#[derive(Clone, Copy, Default)]
struct Query {
    /// The column of its keywords.
    margin: usize,
    /// Whether new code in it may start a line.
    is_broken: bool,
    /// Whether the user's own code may too, since it had none of its line breaks from the user.
    reflows: bool,
    /// The indentation of its closing parenthesis, if that gets a line of its own.
    closes_at: Option<usize>,
}

struct Page<'a> {
    user: &'a Text<'a>,
    words: &'a [Word<'a>],
    places: Vec<Place>,
    style: Indentation,
    comments: Comments<'a>,
    /// Where each word would end, on one line.
    ends: Vec<usize>,
    /// The queries that hold one of the user's line breaks.
    broken: HashSet<usize>,
    queries: HashMap<usize, Query>,
    out: String,
    line_start: usize,
    /// Of the line being written.
    indent: usize,
}

enum Gap<'a> {
    /// The user's, with its lines moved so far to the right.
    Written(&'a str, isize),
    Line(usize),
    Space,
}

impl<'a> Page<'a> {
    fn write(&mut self, at: usize) {
        let is_subquery = at > 0 && self.places[at].query == at;
        let gap = if is_subquery { self.open(at) } else { self.gap(at) };
        let indent = match gap {
            Gap::Line(indent) => indent,
            Gap::Written(gap, shift) if gap.contains('\n') => {
                indentation(gap.rsplit('\n').next().unwrap_or_default())
                    .saturating_add_signed(shift)
            }
            _ => self.indent + self.style.step,
        };
        let must_break = self.write_strays(at, indent);
        match gap {
            Gap::Written(gap, shift) if self.comments.stay[at] || gap.trim().is_empty() => {
                if must_break && !gap.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']) {
                    self.break_line(indent);
                }
                self.push_shifted(gap, shift);
            }
            Gap::Written(gap, _) if gap.contains('\n') => self.break_line(indent),
            Gap::Line(_) => self.break_line(indent),
            _ if must_break => self.break_line(indent),
            _ => self.push(space(self.user, self.words, at)),
        }
        if is_subquery && !self.is_in_place(at) {
            let column = self.column();
            self.queries.entry(at).and_modify(|query| query.margin = column);
        }
        self.push(&self.words[at].text);
    }

    /// Whether it stands where the user has it, in as many queries.
    fn is_in_place(&self, at: usize) -> bool {
        let origin = self.words[at].origin.filter(|_| self.words[at].is_in_place);
        origin.is_some_and(|it| self.user.places[it].depth == self.places[at].depth)
    }

    fn query(&self, first: usize) -> Query {
        self.queries.get(&first).copied().unwrap_or_default()
    }

    fn user_margin(&self, origin: usize) -> usize {
        self.style.margins.get(&self.user.places[origin].query).copied().unwrap_or_default()
    }

    /// The gap before the word's origin.
    fn written(&self, at: usize) -> Option<Gap<'a>> {
        let origin = self.words[at].origin?;
        let shift =
            self.query(self.places[at].query).margin as isize - self.user_margin(origin) as isize;
        Some(Gap::Written(self.user.atoms[origin].gap, shift))
    }

    /// Whether the subquery that starts there needs more than one line.
    fn needs_lines(&self, first: usize) -> bool {
        let close = self.places[first - 1].partner.unwrap_or(first);
        let is_long = self.column() + self.ends[close] - self.ends[first - 1] > WIDTH;
        self.broken.contains(&first)
            || (is_long && self.query(self.places[first - 1].query).is_broken)
    }

    /// Plans the subquery that starts there, and gives the gap after its parenthesis.
    fn open(&mut self, at: usize) -> Gap<'a> {
        let (outer, is_broken) = (self.query(self.places[at - 1].query), self.needs_lines(at));
        let is_kept = self.is_in_place(at) && !outer.reflows;
        let reflows = is_broken && !is_kept && !self.broken.contains(&at);
        let mut query = Query { is_broken, reflows, ..Query::default() };
        let gap = match self.words[at].origin {
            Some(origin) if is_kept => {
                query.margin = self.user_margin(origin);
                let gap = self.user.atoms[origin].gap;
                if follows_on(self.words, at) { Gap::Written(gap, 0) } else { Gap::Space }
            }
            _ if is_broken && !self.style.hugs_subqueries => {
                (query.margin, query.closes_at) =
                    (self.indent + self.style.step, Some(self.indent));
                Gap::Line(query.margin)
            }
            _ => Gap::Space,
        };
        self.queries.insert(at, query);
        gap
    }

    fn gap(&self, at: usize) -> Gap<'a> {
        let Place { query, partner, role, .. } = self.places[at];
        let (query, follows_on) = (self.query(query), follows_on(self.words, at));
        let closed = partner.filter(|&open| open < at && self.places[open + 1].query == open + 1);
        if let Some(indent) = closed.and_then(|open| self.query(open + 1).closes_at) {
            return Gap::Line(indent);
        } else if at == 0
            || (closed.is_some_and(|open| !self.is_in_place(open + 1)) && !self.comments.stay[at])
        {
            return Gap::Space;
        }
        let origin = self.words[at].origin;
        let keeps_line = origin.is_some_and(|it| {
            self.user.atoms[it].gap.contains('\n') && self.user.places[it].role == role
        });
        let is_list = matches!(role, None | Some(Role::Item(_) | Role::Comma(_) | Role::First(_)));
        let is_kept =
            (follows_on && (is_list || !query.reflows)) || (keeps_line && self.is_in_place(at));
        if let Some(gap) = self.written(at).filter(|_| is_kept) {
            return gap;
        }
        let opens_subquery = self.places.get(at + 1).is_some_and(|it| it.query == at + 1);
        let inset = role.filter(|_| query.is_broken).and_then(|role| self.inset(role));
        match inset {
            Some(inset) => Gap::Line(query.margin + inset),
            None if opens_subquery
                && self.style.hugs_subqueries
                && self.column() > query.margin + HALF
                && self.needs_lines(at + 1) =>
            {
                Gap::Line(self.indent + self.style.step)
            }
            None => Gap::Space,
        }
    }

    /// How far in from the margin a line starts, if one does.
    fn inset(&self, role: Role) -> Option<usize> {
        let (habit, step) = (self.style.habits.get(&role).copied(), self.style.step);
        let width = self.column().saturating_sub(self.indent);
        habit.flatten().or(match role {
            Role::Clause(_) | Role::Join | Role::Item("with") => Some(0),
            Role::Logic(_) if width > if habit.is_some() { WRAP } else { HALF } => Some(step),
            Role::Item(_) | Role::On if width > WRAP => Some(step),
            _ => None,
        })
    }

    /// Whether the line must end after them.
    fn write_strays(&mut self, at: usize, indent: usize) -> bool {
        let mut must_break = false;
        for comment in std::mem::take(&mut self.comments.strays[at]) {
            match must_break || comment.has_own_line {
                true => self.break_line(indent),
                false => self.push(" "),
            }
            self.push(comment.text);
            must_break = comment.has_own_line || comment.text.starts_with("--");
        }
        must_break
    }

    fn push_shifted(&mut self, gap: &str, shift: isize) {
        if shift == 0 {
            return self.push(gap);
        }
        for (number, line) in gap.split_inclusive('\n').enumerate() {
            let is_moved = number > 0 && !(line.ends_with('\n') && line.trim().is_empty());
            let old = if is_moved { indentation(line) } else { 0 };
            self.push_indentation(if is_moved { old.saturating_add_signed(shift) } else { 0 });
            self.push(&line[old..]);
        }
        if gap.ends_with('\n') {
            self.push_indentation(0_usize.saturating_add_signed(shift));
        }
    }

    fn break_line(&mut self, indent: usize) {
        self.push(self.style.line_end);
        self.push_indentation(indent);
    }

    fn push_indentation(&mut self, width: usize) {
        self.push(&String::from(self.style.fill).repeat(width.min(WIDTH)));
    }

    fn push(&mut self, text: &str) {
        let was_blank = self.column() == self.indent;
        self.out.push_str(text);
        let line_end = text.rfind('\n');
        self.line_start =
            line_end.map_or(self.line_start, |at| self.out.len() - text.len() + at + 1);
        if was_blank || line_end.is_some() {
            self.indent = indentation(&self.out[self.line_start..]);
        }
    }

    fn column(&self) -> usize {
        self.out.len() - self.line_start
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
