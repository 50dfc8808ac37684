//! The closing lines of `tune`: how its fixes reach the application.

use std::path::Path;

use planwright_base::secrets::{names_a_secret, without_passwords};
use planwright_deploy::deploy::{self, Form, Rules};
use planwright_model::backend::Backend;
use planwright_model::hint_table::{Destination, Need};
use planwright_proof::Options;
use planwright_store::{Allowed, Entry, Outcome};

use crate::arguments::LOCK;
use crate::commands::tune::Tune;
use crate::database::{Access, Database};
use crate::terminal;

/// The last command is the one that deploys with the least change to the application.
pub fn suggest(database: &mut Database, arguments: &Tune, outcomes: &[Outcome], options: Options) {
    let export = |form: &str| {
        let lock = (arguments.lock != Path::new(LOCK)).then(|| arguments.lock.to_string_lossy());
        let lock = lock.map(|it| option("--lock", &it)).unwrap_or_default();
        format!("planwright export --as {form}{lock}")
    };
    let locked = Vec::from_iter(outcomes.iter().flat_map(|it| options.lockable_fixes(it)));
    if !locked.is_empty() {
        terminal::line(&format!("To see each fix as SQL: {}", export("sql")));
    }
    // A captured file is not where the application has its SQL.
    if locked.iter().any(|fix| fix.rewrite.is_some() && !fix.traffic.captured) {
        terminal::line(&format!("To patch the files: {}", export("patch")));
    }
    let mut changed =
        outcomes.iter().filter(|it| it.prefers_changed).flat_map(|it| it.changed.first());
    if changed.any(|fix| fix.is_verified() || options.lock_unverified) {
        terminal::line(&format!("To get the changes: {}", export("migration")));
    }
    let Database::Postgres(server) = database else { return };
    let Some((destination, names, has_refusals)) = rows(&locked) else { return };
    let Some(needs) = needs(&mut **server, destination) else { return };
    let plans =
        if names.len() == 1 { "1 plan".to_owned() } else { format!("{} plans", names.len()) };
    terminal::line(&format!("To deploy {plans}, with no change to the application:"));
    for Need { cause, next, .. } in &needs {
        next.iter().for_each(|next| terminal::line(&format!("  Since {cause}, {next}.")));
    }
    if needs.iter().any(|it| !it.sql.is_empty()) {
        terminal::line("  Have a superuser run this once,");
        needs.iter().flat_map(|it| &it.sql).for_each(|sql| terminal::line(&format!("    {sql};")));
        terminal::line("  and then run");
    }
    let only = names.iter().filter(|_| has_refusals).map(|it| option("--only", it));
    let database = &arguments.search.database;
    terminal::line(&format!(
        "    {}{}{}{} --apply",
        export(if destination.is_hint_table() { "hint-table" } else { "advice" }),
        option("--db", &without_password(&database.db)),
        session(&database.access),
        String::from_iter(only),
    ));
}

/// The plans that `export` would let the server look up, and whether it would refuse others.
fn rows<'a>(locked: &[&'a Entry]) -> Option<(Destination, Vec<&'a str>, bool)> {
    let steering = Vec::from_iter(locked.iter().copied().filter(|it| it.rewrite.is_none()));
    let rules = Rules::among(&steering);
    let is_allowed =
        |it: &&&Entry| rules.refusal(it, Form::of(it.destination()), Allowed::default()).is_none();
    let destination = steering.iter().find(is_allowed)?.destination();
    let allowed = steering.iter().filter(is_allowed).filter(|it| it.destination() == destination);
    let names = Vec::from_iter(allowed.map(|it| it.name.as_str()));
    let has_refusals = names.len() < steering.len();
    Some((destination, names, has_refusals))
}

/// What an apply does not see to itself. The run has ended well, so an error here is only advice lost.
fn needs(backend: &mut dyn Backend, destination: Destination) -> Option<Vec<Need>> {
    let mut needs = deploy::open(backend, destination).ok()?.needs().ok()?;
    needs.retain(|it| !it.is_automatic);
    Some(needs)
}

/// The lock has the role, but not these.
fn session(Access { settings, trusted, .. }: &Access) -> String {
    let setting = |(name, value): &(String, String)| {
        let value = if names_a_secret(name) { "***".to_owned() } else { without_passwords(value) };
        option("--set", &format!("{name}={value}"))
    };
    settings.iter().map(setting).chain(trusted.iter().map(|it| option("--trust", it))).collect()
}

/// The command then asks for it.
fn without_password(db: &str) -> String {
    let blanked = without_passwords(db).replace(":***@", "@");
    let forms =
        ["&password=***", "password=***&", "?password=***", " password=***", "password=*** "];
    forms.iter().fold(blanked, |db, form| db.replace(form, ""))
}

/// As a shell takes it, even if the value looks like an option.
fn option(name: &str, value: &str) -> String {
    format!(
        " {name}{}{}",
        if value.starts_with('-') { '=' } else { ' ' },
        shell_words::quote(value)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suggested_address_has_no_password() {
        for (given, expected) in [
            ("postgresql://me:p%40w@db/shop", "postgresql://me@db/shop"),
            ("postgresql://db/shop?password=pw&user=me", "postgresql://db/shop?user=me"),
            ("host=db password='p w' user=me", "host=db user=me"),
            ("service=shop", "service=shop"),
        ] {
            assert_eq!(without_password(given), expected);
        }
    }
}
