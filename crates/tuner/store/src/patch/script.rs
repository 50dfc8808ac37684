//! Replaces statements in a SQL file, and leaves every other byte as it is.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::{Itertools, izip};
use planwright_base::lexer::{Kind, Token, code_tokens, tokens};
use planwright_base::problem::Problem;
use planwright_base::psql::ODD_SPACES;
use planwright_base::text;
use planwright_model::statement::{Statement, statement_key};
use planwright_model::text::spliced;
use planwright_plan::hint::with_hint;

use crate::Entry;
use crate::workload::{MAX_FILE_MEBIBYTES, split};

const BY_HAND: &str = "take the new text from export --as sql, and put it in by hand";

type Edit = (Range<usize>, String);

pub(super) struct Script {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub statements: Vec<Statement>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Script, Problem> {
        let bytes = text::read_bytes(File::open(path), MAX_FILE_MEBIBYTES)?;
        let statements = split(path, &text::decode(&bytes)?.text);
        Ok(Script { path: path.to_owned(), bytes, statements })
    }

    /// `fixes` has one for each statement.
    pub fn with(&self, fixes: &[Option<&Entry>]) -> Result<Vec<u8>, Problem> {
        let bytes = text::edit(&self.bytes, |text| Ok(spliced(text, self.edits(text, fixes)?)))?;
        let new = split(&self.path, &text::decode(&bytes)?.text);
        let is_as_meant = |(old, new, fix): (&Statement, &Statement, &Option<&Entry>)| {
            let has_text = match fix {
                Some(fix) => statement_key(&new.sql) == statement_key(fix.text()),
                None => new.sql == old.sql,
            };
            has_text
                && (&new.name, &new.samples, &new.traffic)
                    == (&old.name, &old.samples, &old.traffic)
        };
        match new.len() == fixes.len() && izip!(&self.statements, &new, fixes).all(is_as_meant) {
            true => Ok(bytes),
            false => Err(Problem::new("a patch would change more than the statement", BY_HAND)),
        }
    }

    /// Reading a file shifts its bytes, but keeps its tokens. So each statement is found by counting.
    fn edits(&self, text: &str, fixes: &[Option<&Entry>]) -> Result<Vec<Edit>, Problem> {
        let plain = with_plain_spaces(text);
        let (commands, all): (Vec<Token>, Vec<Token>) =
            tokens(&plain).partition(|token| token.kind == Kind::Backslash);
        let mut places = all.iter().positions(is_code);
        let mut edits = Vec::new();
        for (statement, fix) in self.statements.iter().zip(fixes) {
            let sql = with_plain_spaces(&statement.sql);
            let own = places.by_ref().take(tokens(&sql).filter(is_code).count());
            let (Some((first, last)), Some(fix)) = (own.minmax().into_option(), fix) else {
                continue;
            };
            let span = all[first].start..all[last].end();
            if commands.iter().any(|command| span.contains(&command.start)) {
                return Err(Problem::new("a psql command stands amid the statement", BY_HAND));
            }
            let leading = first.saturating_sub(tokens(&sql).take_while(Token::is_comment).count());
            edits.extend(replace(text, &all[leading..first], &all[first..=last], fix));
        }
        Ok(edits)
    }
}

fn is_code(token: &Token) -> bool {
    !token.is_comment() && token.kind != Kind::Backslash && token.text != ";"
}

/// Of the same length.
fn with_plain_spaces(text: &str) -> String {
    let blanks =
        text.match_indices(ODD_SPACES).map(|(at, it)| (at..at + it.len(), " ".repeat(it.len())));
    spliced(text, blanks)
}

/// `leading` are the comments that are sent before the code. `old` starts and ends with code.
fn replace(text: &str, leading: &[Token], old: &[Token], fix: &Entry) -> Vec<Edit> {
    let span = old[0].start..old[old.len() - 1].end();
    let comments = old.iter().filter(|token| token.is_comment());
    let comments = comments.map(|it| (it.kind, text[it.start..it.end()].replace("\r\n", "\n")));
    let comments = Vec::from_iter(comments);
    // The tuned text's comments may since have been deleted, or be those of a captured copy.
    let is_in_file = |it: &str| comments.iter().any(|(_, own)| own.trim_end() == it.trim_end());
    let new = with_comments(&with_hint(fix.text(), ""), is_in_file);
    let ends = code_tokens(&new).flat_map(|token| [token.start, token.end()]).minmax();
    let mut code = ends.into_option().map_or("", |(start, end)| &new[start..end]).to_owned();
    // A comment that the new text lacks may be a directive, such as `-- params:`.
    let (mut opening, kept) = (String::new(), code.clone());
    for (kind, comment) in comments {
        match kind {
            Kind::LineComment if !kept.contains(&comment) => opening.extend([&comment, "\n"]),
            Kind::BlockComment if !kept.contains(&comment) => code.extend([" ", &comment]),
            _ => {}
        }
    }
    // A hint counts only if it is the first comment that is sent.
    if !fix.hint.is_empty() {
        opening += &format!("/*+ {} */ ", fix.hint);
    }
    let start = leading.first().map_or(span.start, |token| token.start);
    let old_hints = leading.iter().filter(|token| token.kind == Kind::Hint).map(|hint| {
        (hint.start..text.len() - text[hint.end()..].trim_ascii_start().len(), String::new())
    });
    let line_end = line_end(text, span.start);
    let [opening, code] = [opening, code].map(|it| it.replace('\n', line_end));
    [(start..start, opening)].into_iter().chain(old_hints).chain([(span, code)]).collect()
}

fn with_comments(sql: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let cuts = tokens(sql).filter(|it| it.is_comment() && !is_wanted(it.text)).map(|comment| {
        let start = sql[..comment.start].trim_end_matches([' ', '\t']).len();
        let is_spaced = sql[comment.end()..].starts_with(char::is_whitespace);
        (start..comment.end(), if is_spaced { "" } else { " " })
    });
    spliced(sql, cuts)
}

/// That of the line at `at`, or else of the one before.
fn line_end(text: &str, at: usize) -> &'static str {
    match text[at..].find('\n').map(|it| at + it).or_else(|| text[..at].rfind('\n')) {
        Some(feed) if text[..feed].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}
