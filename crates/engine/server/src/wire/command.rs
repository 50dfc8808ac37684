//! Tells the commands that concern a session from the queries, which the engine judges.

use planwright_base::lexer::{Kind, Token, code_tokens};

use super::error::{PgError, Result};
use super::settings::{ISOLATION, Settings};

/// No command but DECLARE and EXPLAIN is longer, and only their beginnings are read here.
const MAX_TOKENS: usize = 200;

#[derive(Default)]
pub enum Command {
    #[default]
    Empty,
    Query(String),
    Explain(String),
    Transaction(TransactionCommand),
    /// No value means the default.
    Set {
        name: String,
        value: Option<String>,
        is_local: bool,
    },
    /// It asks for what is so already. This is its tag.
    NoOp(&'static str),
    /// No name means all, here and below.
    Reset(Option<String>),
    Show(Option<&'static str>),
    Deallocate(Option<String>),
    Close(Option<String>),
    Discard,
    Declare {
        name: String,
        with_hold: bool,
        sql: String,
    },
    Fetch {
        name: String,
        count: usize,
        is_move: bool,
    },
}

pub enum TransactionCommand {
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
}

/// The statements of a text, with their comments, less the empty ones.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let ends = code_tokens(text).filter(|token| token.text == ";").map(|token| token.start);
    let mut start = 0;
    let pieces = ends.chain([text.len()]).map(move |end| {
        let piece = &text[start..end];
        start = end + 1;
        piece
    });
    pieces.filter(|piece| code_tokens(piece).next().is_some())
}

/// The highest `$n`.
pub fn parameter_count(sql: &str) -> usize {
    let parameters = code_tokens(sql).filter(|token| token.kind == Kind::Parameter);
    parameters.map(|token| token.text[1..].parse().unwrap_or(usize::MAX)).max().unwrap_or(0)
}

/// The text with a number of its own for each use of a parameter, and each use's index among the
/// parameters. A test for NULL suits any type, so it becomes no use.
pub fn number_each_use(sql: &str) -> (String, Vec<usize>) {
    let (mut apart, mut uses, mut copied) = (String::new(), Vec::new(), 0);
    let mut tokens = code_tokens(sql).peekable();
    while let Some(token) = tokens.next() {
        let number = token.text.strip_prefix('$').filter(|_| token.kind == Kind::Parameter);
        let Some(at) = number.and_then(|it| it.parse::<usize>().ok()?.checked_sub(1)) else {
            continue;
        };
        apart += &sql[copied..token.start];
        copied = token.end();
        let after = code_tokens(&sql[copied..]).take(3).map(|it| it.text.to_ascii_lowercase());
        let is_tested = tokens.peek().is_some_and(|next| next.text.eq_ignore_ascii_case("is"))
            && after.skip(1).find(|word| word != "not").is_some_and(|word| word == "null");
        if is_tested {
            apart += " NULL ";
        } else {
            uses.push(at);
            apart += &format!("${}", uses.len());
        }
    }
    (apart + &sql[copied..], uses)
}

impl Command {
    pub fn of(sql: &str) -> Result<Command> {
        let tokens: Vec<Token> = code_tokens(sql).take(MAX_TOKENS).collect();
        let mut words = Words { sql, rest: &tokens };
        let Some(first) = words.rest.split_off_first() else { return Ok(Command::Empty) };
        let command = match first.text.to_ascii_lowercase().as_str() {
            "explain" => return words.explain(),
            "declare" => return words.declare(),
            "show" => return Ok(words.show()),
            "begin" | "start" => {
                words.eat_any(&["work", "transaction"]);
                words.modes().map(|()| Command::Transaction(TransactionCommand::Begin))?
            }
            "commit" | "end" => {
                words.eat_any(&["work", "transaction"]);
                Command::Transaction(TransactionCommand::Commit)
            }
            "rollback" | "abort" => {
                words.eat_any(&["work", "transaction"]);
                Command::Transaction(match words.eat("to savepoint") || words.eat("to") {
                    true => TransactionCommand::RollbackTo(words.name()?),
                    false => TransactionCommand::Rollback,
                })
            }
            "savepoint" => Command::Transaction(TransactionCommand::Savepoint(words.name()?)),
            "release" => {
                words.eat("savepoint");
                Command::Transaction(TransactionCommand::Release(words.name()?))
            }
            "set" => words.set()?,
            "reset" if words.eat("time zone") => Command::Reset(Some("timezone".into())),
            "reset" => Command::Reset(words.name_or_all()?),
            "deallocate" => {
                words.eat("prepare");
                Command::Deallocate(words.name_or_all()?)
            }
            "close" => Command::Close(words.name_or_all()?),
            "unlisten" if words.eat("*") => Command::NoOp("UNLISTEN"),
            "discard" if words.eat("all") => Command::Discard,
            verb @ ("fetch" | "move") => words.fetch(verb == "move")?,
            _ => return Ok(Command::Query(sql.to_owned())),
        };
        if words.rest.is_empty() { Ok(command) } else { Err(words.unexpected()) }
    }

    /// The query in it, if there is one.
    pub fn sql(&self) -> Option<&str> {
        match self {
            Command::Query(sql) | Command::Explain(sql) | Command::Declare { sql, .. } => Some(sql),
            _ => None,
        }
    }
}

struct Words<'a> {
    sql: &'a str,
    rest: &'a [Token<'a>],
}

impl Words<'_> {
    fn explain(mut self) -> Result<Command> {
        if self.eat_any(&["analyze", "analyse", "verbose"]) {
            return Err(PgError::unsupported(
                "EXPLAIN with options",
                "write EXPLAIN and the query",
            ));
        }
        Ok(Command::Explain(self.remainder("explain")))
    }

    fn declare(mut self) -> Result<Command> {
        let name = self.name()?;
        while self.eat_any(&["insensitive", "asensitive", "no scroll"]) {}
        if !self.eat("cursor") {
            let next = "write DECLARE name [NO SCROLL] CURSOR [WITH HOLD] FOR query";
            return Err(PgError::unsupported("this kind of cursor", next));
        }
        let with_hold = !self.eat("without hold") && self.eat("with hold");
        if !self.eat("for") {
            return Err(self.unexpected());
        }
        Ok(Command::Declare { name, with_hold, sql: self.remainder("for") })
    }

    /// The engine has SHOW TABLES, and SHOW of a table.
    fn show(mut self) -> Command {
        let name = match self.rest {
            [only] if only.text.eq_ignore_ascii_case("all") => return Command::Show(None),
            [only] => only.name().and_then(|name| Settings::known(&name)),
            [_, _] => Settings::known("timezone").filter(|_| self.eat("time zone")),
            _ => self.eat("transaction isolation level").then_some(ISOLATION),
        };
        name.map_or_else(|| Command::Query(self.sql.to_owned()), |name| Command::Show(Some(name)))
    }

    fn set(&mut self) -> Result<Command> {
        if self.eat_any(&["transaction", "session characteristics as transaction"]) {
            return self.modes().map(|()| Command::NoOp("SET"));
        }
        let is_local = !self.eat("session") && self.eat("local");
        let name = if self.eat("time zone") {
            "timezone".to_owned()
        } else if self.eat("names") {
            "client_encoding".to_owned()
        } else {
            let name = self.name()?;
            if !self.eat_any(&["to", "="]) {
                return Err(self.unexpected());
            }
            name
        };
        if self.eat_any(&["default", "local"]) {
            return Ok(Command::Set { name, value: None, is_local });
        }
        let mut value = String::new();
        while let Some(token) = self.rest.split_off_first() {
            match (token.kind, token.text.strip_prefix('\'')) {
                (Kind::String, Some(text)) => value += &text[..text.len() - 1].replace("''", "'"),
                _ if token.text == "," => value += ", ",
                _ => value += &token.name().unwrap_or_else(|| token.text.to_owned()),
            }
        }
        Ok(Command::Set { name, value: Some(value), is_local })
    }

    fn modes(&mut self) -> Result<()> {
        let harmless = [
            ",",
            "read only",
            "read write",
            "deferrable",
            "not deferrable",
            "isolation level read committed",
            "isolation level read uncommitted",
        ];
        while self.eat_any(&harmless) {}
        if self.eat("isolation level") {
            let next =
                "use READ COMMITTED: each statement sees the files that are there as it begins";
            return Err(PgError::unsupported("this isolation level", next));
        }
        Ok(())
    }

    fn fetch(&mut self, is_move: bool) -> Result<Command> {
        if self.eat_any(&["prior", "first", "last", "absolute", "relative", "backward", "-"]) {
            return Err(PgError::unsupported("scrolling a cursor", "fetch forward"));
        }
        self.eat_any(&["next", "forward"]);
        let count = match self.rest.first().and_then(|token| token.text.parse().ok()) {
            Some(0) => return Err(PgError::unsupported("fetching a row again", "fetch 1 or more")),
            Some(count) => self.rest.split_off_first().map_or(1, |_| count),
            None if self.eat("all") => usize::MAX,
            None => 1,
        };
        self.eat_any(&["from", "in"]);
        Ok(Command::Fetch { name: self.name()?, count, is_move })
    }

    /// Passes over the words of `phrase`, if all of them come next.
    fn eat(&mut self, phrase: &str) -> bool {
        let mut rest = self.rest;
        let is_next =
            |word| rest.split_off_first().is_some_and(|it| it.text.eq_ignore_ascii_case(word));
        let found = phrase.split(' ').all(is_next);
        if found {
            self.rest = rest;
        }
        found
    }

    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    fn name(&mut self) -> Result<String> {
        let name = self.rest.first().and_then(Token::name).ok_or_else(|| self.unexpected())?;
        self.rest = &self.rest[1..];
        Ok(name)
    }

    fn name_or_all(&mut self) -> Result<Option<String>> {
        if self.eat("all") { Ok(None) } else { self.name().map(Some) }
    }

    /// What follows the first `word`, comments included, since one may be a hint.
    fn remainder(&self, word: &str) -> String {
        let found = code_tokens(self.sql).find(|token| token.text.eq_ignore_ascii_case(word));
        self.sql[found.map_or(0, |token| token.end())..].to_owned()
    }

    fn unexpected(&self) -> PgError {
        let found = self.rest.first().map_or("the end of the text", |token| token.text);
        PgError::new("42601", format!("syntax error at {found:.100}"), "correct the statement")
    }
}
