//! Splits the text of a SQL file into named statements with their parameter samples.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token, code_tokens, tokens};
use planwright_base::problem::{Problem, line_at};
use planwright_base::psql::{self, Script};
use planwright_base::typos;
use serde_json::value::RawValue;

use crate::statement::{Sample, Statement, parameter_count};
use crate::text::array_value;
use crate::traffic::{CAPTURED, Recorded, Sent, Traffic, Values};

pub const MAX_STATEMENT_BYTES: usize = 1 << 20;
pub const MAX_STATEMENTS: usize = 100_000;
const MAX_SAMPLES: usize = 1000;

/// The statements in `text`. `file` is shown in messages, and `stem` names the statements.
///
/// It stops at one more than [`MAX_STATEMENTS`], for the caller to refuse.
pub fn split(file: &str, stem: &str, text: &str) -> Vec<Statement> {
    split_with(file, stem, text, &[])
}

/// As [`split`], but a statement with no samples of its own takes `spare`.
pub fn split_with(file: &str, stem: &str, text: &str, spare: &[Sample]) -> Vec<Statement> {
    let Script { sql: text, variables } = &psql::read(text);
    let pieces = pieces(text);
    let (mut line, mut counted) = (1, 0);
    let statements = pieces.iter().enumerate().map(|(index, piece)| {
        let name =
            if pieces.len() == 1 { stem.to_owned() } else { format!("{stem}:{}", index + 1) };
        line += line_at(&text[counted..], piece[0].start - counted) - 1;
        counted = piece[0].start;
        Piece { file, text, variables, spare, line, tokens: piece }.into_statement(name)
    });
    statements.collect()
}

/// Groups the tokens by statement, semicolons left out. A comment goes with the next statement,
/// unless it ends the line of the one before, or no statement follows.
///
/// Of a run of plain code only the ends are kept, so that a huge statement takes no memory.
fn pieces(text: &str) -> Vec<Vec<Token<'_>>> {
    let mut pieces: Vec<Vec<Token>> = Vec::new();
    let mut open: Vec<Token> = Vec::new();
    let mut has_code = false;
    let mut last_semicolon = None;
    for token in tokens(text) {
        if token.kind == Kind::Symbol && token.text == ";" {
            if std::mem::take(&mut has_code) {
                pieces.push(std::mem::take(&mut open));
                last_semicolon = Some(token.end());
            }
            if pieces.len() > MAX_STATEMENTS {
                break;
            }
            continue;
        }
        if let Some(semicolon) = last_semicolon {
            if text[semicolon..token.start].contains('\n') {
                pieces.last_mut().into_iter().for_each(|before| before.append(&mut open));
                last_semicolon = None;
            } else if !token.is_comment() {
                last_semicolon = None;
            } else {
                last_semicolon = Some(token.start);
            }
        }
        let is_plain = |it: &Token| !it.is_comment() && it.kind != Kind::Parameter;
        if matches!(&open[..], [.., one, other] if !one.is_comment() && is_plain(other) && !token.is_comment())
        {
            open.pop();
        }
        has_code |= !token.is_comment();
        open.push(token);
    }
    match pieces.last_mut() {
        Some(last) if !has_code => last.append(&mut open),
        _ if has_code => pieces.push(open),
        _ => {}
    }
    pieces
}

struct Piece<'a> {
    file: &'a str,
    text: &'a str,
    variables: &'a HashSet<String>,
    spare: &'a [Sample],
    /// The line of the first token.
    line: usize,
    tokens: &'a [Token<'a>],
}

impl Piece<'_> {
    fn into_statement(self, default_name: String) -> Statement {
        let (first, sql) = self.sql();
        let named = self.directives("name").filter(|(_, name)| !name.is_empty()).last();
        // sqlc writes `-- name: GetOrder :one`.
        let name = named.and_then(|(_, name)| name.split(" :").next()).map(str::to_owned);
        let (checked, mut traffic) = (self.check_text(&sql), self.traffic());
        let samples = checked.clone().and_then(|()| self.samples(parameter_count(&sql)));
        let has_none = samples.is_err() && self.directives("params").next().is_none();
        if traffic.captured && checked.is_ok() && has_none {
            traffic.values = Values::Missing;
        }
        Statement {
            name: name.unwrap_or(default_name),
            file: self.file.to_owned(),
            line: self.line_of(first),
            sql,
            traffic,
            defect: samples.as_ref().err().cloned(),
            samples: samples.unwrap_or_else(|_| vec![Sample::new()]),
        }
    }

    /// The statement's first token and its text. Line comments around it are left out, so that
    /// anything can be written before or after it.
    fn sql(&self) -> (&Token<'_>, String) {
        let kept = |token: &&Token| token.kind != Kind::LineComment;
        // A comment before an empty statement's semicolon is no part of this one.
        let leading = self.tokens.windows(2).take_while(|pair| pair[0].is_comment()).enumerate();
        let is_cut = |pair: &[Token]| self.text[pair[0].end()..pair[1].start].contains(';');
        let own = leading.filter(|it| is_cut(it.1)).last().map_or(0, |it| it.0 + 1);
        let first = self.tokens[own..].iter().find(kept).unwrap_or(&self.tokens[0]);
        let last_code = self.tokens.iter().rposition(|token| !token.is_comment()).unwrap_or(0);
        let mut sql = self.text[first.start..self.tokens[last_code].end()].to_owned();
        for comment in self.tokens[last_code + 1..].iter().filter(kept) {
            sql.extend([" ", comment.text]);
        }
        (first, sql)
    }

    fn line_of(&self, token: &Token) -> usize {
        let start = self.tokens[0].start;
        self.line + line_at(&self.text[start..], token.start - start) - 1
    }

    fn problem(&self, token: &Token, cause: String, next: &str) -> Problem {
        Problem::new(cause, next).at(format_args!("{}:{}", self.file, self.line_of(token)))
    }

    /// The values of each `-- key: value` comment.
    fn directives(&self, key: &str) -> impl Iterator<Item = (&Token<'_>, &str)> {
        self.tokens.iter().filter(|token| token.kind == Kind::LineComment).filter_map(
            move |token| {
                let (found, value) = token.text.trim_start_matches('-').split_once(':')?;
                found.trim().eq_ignore_ascii_case(key).then_some((token, value.trim()))
            },
        )
    }

    /// A comment that starts the same but holds no number, or no known word, is prose.
    fn traffic(&self) -> Traffic {
        // TOML, which stores them, has no larger integer.
        let count = |text: &str| {
            let digits = text.split_whitespace().next()?.replace([',', '_', '(', ')'], "");
            u64::try_from(digits.parse::<i64>().ok()?).ok()
        };
        let query_id = |(_, text): (_, &str)| {
            let (id, calls) = text.split_once(' ').unwrap_or((text, ""));
            Some((id.parse().ok()?, count(calls).unwrap_or(1)))
        };
        let query_ids: Vec<_> = self.directives("query_id").filter_map(query_id).collect();
        // Any one of the comments that only `capture` writes will do, since people edit its files.
        let is_made_up = self.directives("values").any(|it| it.1.starts_with(Values::MADE_UP));
        let captured = !query_ids.is_empty()
            || is_made_up
            || self.tokens.iter().any(|token| token.text.starts_with(CAPTURED))
            || self.directives("time").any(|(_, text)| text.contains(" ms in all"));
        let sent = self.directives("sent").filter_map(|(_, text)| Sent::from_word(text));
        let ms = self.directives("time").find_map(|it| it.1.split(' ').next()?.parse::<f64>().ok());
        let recorded = self.directives("work").find_map(|(_, text)| {
            let (rows, pages) = text.split_once(" rows and ")?;
            let microseconds = (1000.0 * ms?) as i64;
            let microseconds = microseconds.try_into().ok()?;
            Some(Recorded { microseconds, rows: count(rows)?, pages: count(pages)? })
        });
        Traffic {
            captured,
            has_captured_copy: false,
            calls: self.directives("calls").filter_map(|(_, text)| count(text)).last(),
            query_ids,
            // In a file that someone wrote, such a comment may be prose.
            roles: (self.directives("role").filter(|it| captured && !it.1.is_empty()))
                .map(|it| it.1.to_owned())
                .collect(),
            sent: sent.last().unwrap_or_default(),
            recorded,
            values: if is_made_up { Values::MadeUp } else { Values::Given },
        }
    }

    fn check_text(&self, sql: &str) -> Result<(), Problem> {
        if let Some(open) = self.tokens.iter().find(|token| token.kind == Kind::Unterminated) {
            let cause = "a quote or comment opens here and is never closed".to_owned();
            return Err(self.problem(open, cause, "close it; it hides the rest of the file"));
        }
        if sql.len() > MAX_STATEMENT_BYTES {
            let cause = format!("the statement has {} bytes, and the limit is 1 MiB", sql.len());
            return Err(self.problem(self.sql().0, cause, "move long value lists into a table"));
        }
        if code_tokens(sql).any(|token| token.kind == Kind::Backslash) {
            let cause = "the statement has a backslash outside quotes".to_owned();
            let next = "remove it, or give psql's command a line of its own";
            return Err(self.problem(self.sql().0, cause, next));
        }
        if let Some(name) = self.variable_in(sql) {
            let cause = format!("the statement uses the psql variable :{name}");
            let next = "write its value there, or $1 with a comment above: -- params: [10]";
            return Err(self.problem(self.sql().0, cause, next));
        }
        Ok(())
    }

    /// `:name`, `:'name'` or `:"name"`, but not the cast `::name`.
    fn variable_in<'a>(&self, sql: &'a str) -> Option<&'a str> {
        if self.variables.is_empty() {
            return None;
        }
        code_tokens(sql).find_map(|token| {
            let name = token.text.trim_matches(['\'', '"']);
            let before = sql[..token.start].strip_suffix(':')?;
            (!before.ends_with(':') && self.variables.contains(name)).then_some(name)
        })
    }

    fn samples(&self, parameters: usize) -> Result<Vec<Sample>, Problem> {
        const EXAMPLE: &str =
            r#"write one JSON array a sample above the statement: -- params: [10, "SE"]"#;
        let Some(first_use) = self.tokens.iter().find(|token| token.kind == Kind::Parameter) else {
            return Ok(vec![Sample::new()]);
        };
        let mut samples = Vec::new();
        for (comment, json) in self.directives("params") {
            if samples.len() == MAX_SAMPLES || json.len() > MAX_STATEMENT_BYTES {
                let cause = format!("a statement may have {MAX_SAMPLES} samples of 1 MiB each");
                return Err(self.problem(comment, cause, "keep a few that differ in their rows"));
            }
            let values: Vec<&RawValue> = serde_json::from_str(json).map_err(|_| {
                let cause = "the sample is not a JSON array".to_owned();
                match typos::pasted(json) {
                    Some(typo) => {
                        self.problem(comment, format!("{cause}: {}", typo.cause), &typo.next)
                    }
                    None => self.problem(comment, cause, EXAMPLE),
                }
            })?;
            if values.len() != parameters {
                let cause = format!(
                    "the statement takes {parameters} values, and this sample has {}",
                    values.len()
                );
                return Err(self.problem(comment, cause, EXAMPLE));
            }
            samples.push(values.into_iter().map(parameter_text).collect::<Sample>());
        }
        if samples.is_empty() {
            samples = self.spare.to_vec();
        }
        if samples.is_empty() {
            let cause = format!("{} has no sample value", first_use.text);
            return Err(self.problem(first_use, cause, EXAMPLE));
        }
        Ok(samples.into_iter().unique().collect())
    }
}

/// Numbers keep their digits, objects stay JSON, and an array becomes an array literal.
fn parameter_text(value: &RawValue) -> Option<String> {
    match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
        Ok(items) => Some(array_value(items.into_iter().map(parameter_text_of_scalar))),
        Err(_) => parameter_text_of_scalar(value),
    }
}

fn parameter_text_of_scalar(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).unwrap_or_else(|_| Some(value.get().to_owned()))
}

#[cfg(test)]
mod tests {
    use planwright_testbed::seeded;
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Vec<Statement> {
        split("q.sql", "q", text)
    }

    fn outline(text: &str) -> Vec<String> {
        read(text).iter().map(|s| format!("{} {} {}", s.name, s.line, s.sql)).collect()
    }

    fn defect(text: &str) -> String {
        read(text).pop().unwrap().defect.unwrap().cause
    }

    #[test]
    fn statements_are_named_by_stem_position_or_comment() {
        assert_eq!(outline("-- about\nSELECT 1; -- done\n"), ["q 2 SELECT 1"]);
        assert_eq!(
            outline(
                "SELECT ';';;\n-- name: second :one\nSELECT 2;\n\nSELECT 3; -- name: third\nSELECT 4"
            ),
            ["q:1 1 SELECT ';'", "second 3 SELECT 2", "third 5 SELECT 3", "q:4 6 SELECT 4"]
        );
        assert_eq!(outline("-- nothing\n;\n"), [""; 0]);
    }

    #[test]
    fn a_hint_stays_with_its_statement() {
        assert_eq!(
            outline("SELECT 1; /*+ A */\nSELECT 2; /*+ B */ SELECT 3 -- x\n;\n/*+ C */"),
            ["q:1 1 SELECT 1 /*+ A */", "q:2 2 SELECT 2", "q:3 2 /*+ B */ SELECT 3 /*+ C */"]
        );
    }

    #[test]
    fn psql_commands_are_passed_over() {
        assert_eq!(
            outline("\\timing on\n\\echo it's\nSELECT 1 \\gx\nSELECT '\n\\x'"),
            ["q:1 3 SELECT 1", "q:2 4 SELECT '\n\\x'"]
        );
    }

    #[test]
    fn each_way_to_send_a_statement_ends_it() {
        for text in [
            "SELECT 1 \\g (format=csv)\nSELECT 2 \\gdesc",
            "SELECT 1\\g|less\nSELECT 2\\g;",
            "SELECT 1 \\; SELECT 2 \\bind \\g",
            "\\x \\\\ SELECT 1; \\echo '\\g \\\\ '\nSELECT 2",
            "\\x\\\\ SELECT 1;\n\\timing \\\\SELECT 2",
            "/* SELECT 0 */;\nSELECT 1;\n/*+ SeqScan(a) */;SELECT 2",
            "SELECT 1 \\x\\g\\x\nSELECT 2",
            "\\c shop\rSELECT 1;\n\\i C:\\sql\\go.sql\nSELECT 2",
            "SELECT\u{a0}1;\n\u{feff}\\timing\n\u{feff}SELECT 2",
        ] {
            let found: Vec<String> = read(text).into_iter().map(|it| it.sql).collect();
            assert_eq!(found, ["SELECT 1", "SELECT 2"], "{text}");
        }
        assert!(defect("SELECT 4 \\ 2").contains("backslash"));
    }

    #[test]
    fn a_psql_variable_and_a_curly_quote_are_named() {
        assert!(defect("\\set id 7\nSELECT a FROM t WHERE b = :'id'").contains("variable :id"));
        assert_eq!(read("\\set int 7\nSELECT a[1:n], b::int")[0].defect, None);
        assert!(defect("-- params: [“SE”]\nSELECT $1").contains("curly quote"));
    }

    #[test]
    fn statements_and_samples_have_limits() {
        assert_eq!(read(&"1;".repeat(MAX_STATEMENTS + 50)).len(), MAX_STATEMENTS + 1);
        let sampled =
            |count| (0..count).map(|n| format!("-- params: [{n}]\n")).join("") + "SELECT $1";
        assert_eq!(read(&sampled(1000))[0].samples.len(), 1000);
        assert!(defect(&sampled(1001)).starts_with("q.sql:1001: a statement may have 1000"));
        let deep = |depth| format!("-- params: {}{}\n$1", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(read(&deep(100_000))[0].defect, None);
        assert!(defect(&deep(600_000)).contains("1 MiB"));
    }

    /// Each comment used to search all of those before it for a line's end.
    #[test]
    fn many_comments_on_one_line_take_linear_time() {
        assert_eq!(read(&format!("SELECT 1;{}", "/* comment */".repeat(300_000))).len(), 1);
    }

    #[test]
    fn samples_keep_their_exact_text() {
        let text = r#"-- params: [12345678901234567890.10, "O'N\"", null, [1, "a\"", null]]
            SELECT $1, $2, $3, $4"#;
        let expected =
            [Some("12345678901234567890.10"), Some("O'N\""), None, Some(r#"{"1","a\"",NULL}"#)];
        assert_eq!(read(text)[0].samples, [expected.map(|value| value.map(String::from))]);
    }

    #[test]
    fn traffic_is_read_from_comments() {
        let text = "-- calls: 1,200\n-- calls: none\n-- query_id: -7 (9 calls)\nSELECT 1";
        assert_eq!(
            read(text)[0].traffic,
            Traffic {
                captured: true,
                calls: Some(1200),
                query_ids: vec![(-7, 9)],
                ..Traffic::default()
            }
        );
    }

    #[test]
    fn only_a_captured_statement_has_its_values_made_up() {
        let traffic = |text: &str| read(text).remove(0).traffic;
        let header = "-- time: 2.5 ms in all\n-- work: 30 rows and 400 pages in all\n";
        let captured = traffic(&format!("{header}SELECT $1"));
        assert_eq!(captured.recorded, Some(Recorded { microseconds: 2500, rows: 30, pages: 400 }));
        assert_eq!(captured.values, Values::Missing);
        assert_eq!(traffic("SELECT $1").values, Values::Given);
        assert_eq!(traffic(&format!("{header}-- params: 1\nSELECT $1")).values, Values::Given);
        let made_up = traffic("-- values: made up\n-- params: [1]\nSELECT $1");
        assert_eq!((made_up.values, made_up.captured), (Values::MadeUp, true));
    }

    #[test]
    fn only_a_prepared_statement_can_get_a_generic_plan() {
        for (comment, sent, generic) in [
            ("literals", Sent::Literals, false),
            ("Bound", Sent::Bound, false),
            ("prepared", Sent::Prepared, true),
            ("mixed", Sent::Mixed, true),
            ("by the nightly job", Sent::Unknown, true),
        ] {
            let found = read(&format!("-- sent: {comment}\nSELECT 1"))[0].traffic.sent;
            assert_eq!((found, found.can_get_generic_plan()), (sent, generic));
        }
    }

    #[test]
    fn defects_name_their_line() {
        assert_eq!(defect("SELECT 1;\nSELECT\n$1"), "q.sql:3: $1 has no sample value");
        assert!(
            defect("\n-- params: [1]\nSELECT $2").starts_with("q.sql:2: the statement takes 2")
        );
        assert!(defect("-- params: 1, 2\nSELECT $2").starts_with("q.sql:1: the sample is not"));
        assert!(defect("SELECT 1;\nSELECT\n'a;").starts_with("q.sql:3: a quote"));
        assert!(defect(&format!("SELECT '{}'", "x".repeat(1 << 20))).contains("1 MiB"));
    }

    proptest! {
        #![proptest_config(seeded(2000))]
        #[test]
        fn a_statement_splits_into_itself(text in r#"[ag1é$'"/*+;; \n\n-]{0,60}"#) {
            for statement in read(&text).into_iter().filter(|s| s.defect.is_none()) {
                let again: Vec<_> = read(&format!("{};", statement.sql)).into_iter().map(|s| s.sql).collect();
                prop_assert_eq!(again, [statement.sql]);
            }
        }
    }
}
