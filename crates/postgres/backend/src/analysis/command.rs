//! Refuses, from the text alone, a command that is known not to be a query.

use planwright_base::lexer::{Kind, code_tokens};
use planwright_base::problem::Problem;

const OTHER_COMMANDS: &str = "abort alter analyse analyze begin call checkpoint close cluster \
    comment commit copy create deallocate declare delete discard do drop end execute explain fetch \
    grant import insert listen load lock merge move notify prepare reassign refresh reindex release \
    reset revoke rollback savepoint security set show start truncate unlisten update vacuum";

/// A misspelt first word passes, so that the server can report the syntax error.
pub fn refuse_by_text(sql: &str) -> Result<(), Problem> {
    let first = code_tokens(sql).find(|token| !matches!(token.text, "(" | ";"));
    let word = first.filter(|token| token.kind == Kind::Word).and_then(|token| token.name());
    let Some(command) = word.filter(|word| OTHER_COMMANDS.split(' ').any(|known| known == word))
    else {
        return Ok(());
    };
    let next = match command.as_str() {
        "set" | "reset" => "take it out of the workload, and pass --set NAME=VALUE",
        "explain" => "remove EXPLAIN and its options, and keep the query",
        "copy" | "declare" | "prepare" | "execute" => "give the query itself",
        "begin" | "start" | "commit" | "end" | "rollback" | "abort" | "savepoint" | "release" => {
            "take it out of the workload: planwright opens its own read-only transactions"
        }
        _ => "planwright runs a statement many times, so give it only queries that read",
    };
    Err(Problem::new(format!("{} is not a SELECT", command.to_ascii_uppercase()), next))
}
