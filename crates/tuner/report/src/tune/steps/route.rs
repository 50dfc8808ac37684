//! How one fix gets into production on the run's server, by the rules that `export` goes by.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::problem::WarningCode::{HintTableOverrides, MadeUpValues};
use planwright_deploy::deploy::{Form, Rules};
use planwright_model::hint_table::Destination;
use planwright_model::redact::Redactor;
use planwright_store::{Allowed, Attempt, DEFAULT_LOCK, Entry, History};

use crate::page::{Block, NextStep, Section};
use crate::text::sentence;
use crate::tune::fixes::settings_sql;
use crate::{Values, redact};

const NEEDS_HINTS: &str = " The application's role must load pg_hint_plan.";

pub(crate) struct Routes<'a> {
    history: &'a History,
    rules: Rules,
    values: Values,
}

/// One way to deploy a fix.
struct Route {
    form: Form,
    title: &'static str,
    code: String,
    cost: String,
}

impl<'a> Routes<'a> {
    pub fn of(history: &'a History, values: Values) -> Routes<'a> {
        let outcomes = history.statements.iter().filter_map(|it| it.outcome.as_ref());
        let steering = outcomes.filter_map(|it| it.entry.as_deref()).collect_vec();
        Routes { history, rules: Rules::among(&steering), values }
    }

    /// For each of the statement's fixes that needs no migration.
    pub fn section(&self, attempt: &Attempt) -> Option<Section> {
        let fixes = attempt.outcome.iter().flat_map(|it| it.fixes()).filter(|it| it.is_verified());
        let blocks = fixes.flat_map(|fix| {
            let NextStep { title, blocks, .. } = self.step(attempt, fix);
            [Block::text(format!("{title}:"))].into_iter().chain(blocks)
        });
        let has_migration = attempt.outcome.as_ref().is_some_and(|it| it.with_changes().is_some());
        Section::of(
            if has_migration { "How to deploy without a migration" } else { "How to deploy" },
            blocks,
        )
    }

    /// The cheapest route that `export` allows, with the reason why it refuses a cheaper one.
    pub fn step(&self, attempt: &Attempt, fix: &Entry) -> NextStep {
        let mut refusals = Vec::new();
        for Route { form, title, code, cost } in self.routes(attempt, fix) {
            match self.rules.refusal(fix, form, Allowed::default()) {
                Some(refusal) => refusals.push((form, refusal)),
                None => {
                    let mut blocks = vec![Block::to_copy(&code, "Copy"), Block::note("Cost", cost)];
                    blocks.extend(refusals.pop().map(|it| self.refused(attempt, Some(it.0), it.1)));
                    blocks.extend(self.warnings(attempt, fix, form));
                    return NextStep { title: title.to_owned(), blocks, ..NextStep::default() };
                }
            }
        }
        let blocks = Vec::from_iter(refusals.pop().map(|it| self.refused(attempt, None, it.1)));
        NextStep {
            title: "Clear what keeps its fix from being deployed".to_owned(),
            blocks,
            ..NextStep::default()
        }
    }

    /// The cheapest first.
    fn routes(&self, attempt: &Attempt, fix: &Entry) -> Vec<Route> {
        let export = |form| self.export(form, &[&attempt.name]);
        let new_text = |form, title, code, what: &str| {
            let hint = if fix.hint.is_empty() { "" } else { NEEDS_HINTS };
            Route { form, title, code, cost: format!("A change of code: {what}.{hint}") }
        };
        let printed =
            |title| new_text(Form::Comment, title, export("sql"), "this prints the new text");
        if fix.environment.backend != "postgres" {
            vec![self.engine(fix)]
        } else if fix.rewrite.is_some() {
            let title = "Rewrite the SQL";
            let patch =
                new_text(Form::Patch, title, export("patch"), "this prints a patch for git apply");
            // A captured file is not where the application has its SQL.
            let patch = (!fix.traffic.captured).then_some(patch);
            patch.into_iter().chain([printed(title)]).collect()
        } else if !fix.is_steered() {
            vec![printed("Take the hint out of the SQL")]
        } else {
            let first = "run this first, in the statement's transaction";
            let (title, code, what) = match fix.advice() {
                Some(_) => ("Send plan advice with the statement", settings_sql(fix), first),
                None if fix.hint.is_empty() => {
                    ("Give the statement its own settings", settings_sql(fix), first)
                }
                None => (
                    "Add a hint to the SQL",
                    format!("/*+ {} */", fix.hint),
                    "put this before the statement",
                ),
            };
            let in_code = new_text(Form::Comment, title, code, what);
            self.on_server(attempt, fix).into_iter().chain([in_code]).collect()
        }
    }

    /// A row of the hint table or the stash. A fix that came with changes gets none.
    fn on_server(&self, attempt: &Attempt, fix: &Entry) -> Option<Route> {
        attempt.outcome.as_ref().filter(|it| it.entry.as_deref() == Some(fix))?;
        let (name, title, extension) = match fix.destination() {
            Destination::Stash => {
                ("advice", "Put its plan advice into the stash", "pg_stash_advice")
            }
            Destination::HintTable if fix.hint.is_empty() => return None,
            Destination::HintTable => {
                ("hint-table", "Put its hint into the hint table", "pg_hint_plan")
            }
        };
        Some(Route {
            form: Form::of(fix.destination()),
            title,
            code: format!("{} {} --apply", self.export(name, &[&attempt.name]), self.db()),
            cost: format!(
                "No change of code. The application's role must load {extension}, and the command \
                 says how. Give it any --set and --trust that tune had. Run it on the primary; adding --undo takes it back."
            ),
        })
    }

    fn engine(&self, fix: &Entry) -> Route {
        let lock = option("--lock", self.history.lock.as_deref().unwrap_or(DEFAULT_LOCK));
        Route {
            form: Form::Engine,
            title: "Give the engine the lock",
            code: format!("planwright serve {} {lock}", option("--db", &fix.environment.database)),
            cost: "No change of code. planwright query takes the same --lock.".to_owned(),
        }
    }

    /// Without a form, each one is refused.
    fn refused(&self, attempt: &Attempt, form: Option<Form>, mut refusal: Problem) -> Block {
        self.redactor(attempt).inspect(|it| it.problem(&mut refusal));
        let label = match form {
            Some(Form::HintTable) => "export --as hint-table will refuse",
            Some(Form::Advice) => "export --as advice will refuse",
            Some(Form::Patch) => "export --as patch will refuse",
            _ if self.history.environment.backend == "postgres" => "export will refuse",
            _ => "The engine will refuse",
        };
        Block::warning(label, format!("{} {}", sentence(&refusal.cause), sentence(&refusal.next)))
    }

    /// What the proof left open, and what would make the gain differ from its figures.
    fn warnings(&self, attempt: &Attempt, fix: &Entry, form: Form) -> Option<Block> {
        let mut open = fix.open_questions(form.destination().is_some());
        let is_in_the_way = |code| matches!(code, HintTableOverrides | MadeUpValues);
        open.extend(fix.warnings.iter().filter(|it| is_in_the_way(it.code)).cloned());
        if let Some(redactor) = self.redactor(attempt) {
            open.iter_mut().for_each(|warning| redactor.warning(warning));
        }
        let words =
            open.iter().map(|it| format!("{}.", it.message.trim_end_matches('.'))).join(" ");
        (!words.is_empty()).then(|| Block::warning("Warning", words))
    }

    fn redactor(&self, attempt: &Attempt) -> Option<Redactor> {
        redact::redactor(attempt).filter(|_| self.values == Values::Hidden)
    }

    /// With no names, it is for all statements.
    pub(super) fn export(&self, form: &str, names: &[&str]) -> String {
        let lock = self.history.lock.as_deref().filter(|&it| it != DEFAULT_LOCK);
        let options =
            names.iter().map(|it| option("--only", it)).chain(lock.map(|it| option("--lock", it)));
        [format!("planwright export --as {form}")].into_iter().chain(options).join(" ")
    }

    /// The run does not record its URL. A plain `host:port/database` makes one, with no user.
    fn db(&self) -> String {
        let address = &self.history.environment.database;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_:/".contains(c);
        match address.chars().all(is_plain)
            && [':', '/'].iter().all(|&it| address.matches(it).count() == 1)
        {
            true => format!("--db postgresql://{address}"),
            false => "--db URL".to_owned(),
        }
    }
}

/// As a shell takes it, even if the value looks like an option.
pub(super) fn option(name: &str, value: &str) -> String {
    format!("{name}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_words::quote(value))
}
