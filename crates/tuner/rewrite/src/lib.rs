//! Rewrites a PostgreSQL statement by rules that are valid by construction.
//!
//! Internal to planwright. It plans and runs nothing: [`Semantics`] answers all that it asks.

mod apply;
mod bind;
#[cfg(test)]
mod cases;
mod compose;
mod context;
mod definitions;
mod edit;
mod facts;
mod forms;
mod print;
mod rules;
mod sizes;
mod spelling;
mod tree;

use planwright_base::lexer::{Token, code_tokens};
use planwright_model::backend::BackendError;
use planwright_model::rewrite::Rewrite;
use planwright_model::semantics::{Description, Semantics, Type};
use planwright_model::text::spliced;

pub use self::compose::Candidate;
use self::context::{Context, Memory};
pub use self::definitions::{Suspect, advice_on_definitions};
use self::rules::{IN_PLACE_OF_HINTS, RULES};
pub use self::sizes::{KeySize, Sizes, Uncounted};

/// Why no rule can be tried on a statement, such as "it has a locking clause". It quotes no value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declined(pub String);

pub fn rule_names() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|&(name, _)| name)
}

pub struct Rewriter {
    written: String,
    printed: String,
    description: Description,
    /// As a client that writes the values into the text gets it, if such a client can send it.
    with_literals: Option<Description>,
    memory: Memory,
    replaces_hints: bool,
}

impl Rewriter {
    /// The statement must have passed the safety check, and must call nothing volatile in its views.
    pub fn new(
        server: &mut dyn Semantics,
        sql: &str,
    ) -> Result<Result<Rewriter, Declined>, BackendError> {
        let declined = |why: &str| Ok(Err(Declined(why.to_owned())));
        let Some(description) = server.describe(sql)? else {
            return declined("the server rejects it");
        };
        if !server.has_standard_operators()? {
            return declined(
                "its search path has a comparison or arithmetic operator of the database's own",
            );
        }
        let memory = Memory::new(sql, description.parameters.clone());
        let reprint = |cx: &Context| bind::statement(cx, sql).map(|root| print::select(cx, &root));
        let printed = match Context::with(server, &memory, reprint)? {
            Ok(printed) => printed,
            Err(why) => return Ok(Err(why)),
        };
        if !mean_the_same(server, sql, &printed)? {
            #[cfg(test)]
            eprintln!("misread as: {printed}");
            return declined("the server reads it otherwise than the rewriter's parser does");
        }
        let has_quoted = description.parameters.iter().any(|it| it.kind.is_quoted());
        let with_literals = match has_quoted {
            true => server.describe(&with_literals(sql, &description.parameters))?,
            false => None,
        };
        Ok(Ok(Rewriter {
            written: sql.to_owned(),
            printed,
            description,
            with_literals,
            memory,
            replaces_hints: false,
        }))
    }

    /// With `on`, it also uses the rules that do a hint's work, for a server that takes none.
    pub fn replacing_hints(self, on: bool) -> Rewriter {
        Rewriter { replaces_hints: on, ..self }
    }

    /// The statement itself, with no steps.
    pub fn original(&self) -> Candidate {
        let rewrite =
            Rewrite { sql: self.printed.clone(), steps: Vec::new(), rests_on: Vec::new() };
        Candidate { rewrite, promise: 1.0 }
    }

    /// Each further use of one rule, and for each rule with several, all of its uses together.
    pub fn expand(
        &self,
        server: &mut dyn Semantics,
        from: &Candidate,
    ) -> Result<Vec<Candidate>, BackendError> {
        self.expand_with_sizes(server, &mut Uncounted, from)
    }

    pub fn expand_with_sizes(
        &self,
        server: &mut dyn Semantics,
        sizes: &mut dyn Sizes,
        from: &Candidate,
    ) -> Result<Vec<Candidate>, BackendError> {
        let is_used = |name: &str| self.replaces_hints || !IN_PLACE_OF_HINTS.contains(&name);
        let rules = Vec::from_iter(RULES.iter().copied().filter(|it| is_used(it.0)));
        Context::with_sizes(server, sizes, &self.memory, |cx| compose::expand(cx, from, &rules))
    }

    /// Whether the server accepts the text, with the statement's own columns and parameters, from
    /// each kind of client that can send the statement.
    pub fn accepts(&self, server: &mut dyn Semantics, sql: &str) -> Result<bool, BackendError> {
        let parameters = &self.description.parameters;
        Ok(server.describe(sql)?.is_some_and(|it| it == self.description)
            && (self.with_literals.is_none()
                || server.describe(&with_literals(sql, parameters))? == self.with_literals))
    }

    /// The rewrite in the user's own spelling. `None` unless the server [accepts](Self::accepts) it.
    pub fn finish(
        &self,
        server: &mut dyn Semantics,
        candidate: &Candidate,
    ) -> Result<Option<Rewrite>, BackendError> {
        let printed = &candidate.rewrite.sql;
        if !self.accepts(server, printed)? {
            return Ok(None);
        }
        let sql = Context::with(server, &self.memory, |cx| {
            spelling::restore(cx, &self.written, printed)
        })?;
        let is_sound = sql == *printed
            || (mean_the_same(server, printed, &sql)? && self.accepts(server, &sql)?);
        Ok(Some(Rewrite {
            sql: if is_sound { sql } else { printed.clone() },
            ..candidate.rewrite.clone()
        }))
    }
}

/// NULL stands for each value. Bare, it lacks a type as a quoted literal does.
fn with_literals(sql: &str, parameters: &[Type]) -> String {
    let literal = |token: Token| {
        let number: usize = token.text.strip_prefix('$')?.parse().ok()?;
        let own = parameters.get(number.checked_sub(1)?)?;
        let null =
            if own.kind.is_quoted() { " NULL ".into() } else { format!("(NULL::{})", own.sql) };
        Some((token.start..token.end(), null))
    };
    spliced(sql, code_tokens(sql).filter_map(literal))
}

fn mean_the_same(server: &mut dyn Semantics, one: &str, other: &str) -> Result<bool, BackendError> {
    let meaning = server.meaning(one)?;
    Ok(meaning.is_some() && meaning == server.meaning(other)?)
}
