//! How one fix gets into production on the run's server, by the rules that `export` goes by.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::problem::WarningCode::{HintTableOverrides, HintsNotEnabled, MadeUpValues};
use planwright_deploy::deploy::{Form, Rules};
use planwright_model::redact::Redactor;
use planwright_plan::advice;
use planwright_store::{Allowed, Attempt, DEFAULT_LOCK, Entry, History};

use crate::page::{Block, NextStep, Section};
use crate::text::sentence;
use crate::tune::fixes::settings_sql;
use crate::{Values, redact};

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
        Section::of("How to deploy", blocks)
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
        let name = [attempt.name.as_str()];
        let on_server = |form: &str| format!("{} {} --apply", self.export(form, &name), self.db());
        let route =
            |form, title, code, cost: &str| Route { form, title, code, cost: cost.to_owned() };
        // The others were proven with the changes, and no row or stash entry is written for them.
        let is_own = attempt.outcome.iter().any(|it| it.fixes().contains(&fix));
        if fix.environment.backend != "postgres" {
            let lock = option("--lock", self.history.lock.as_deref().unwrap_or(DEFAULT_LOCK));
            let code =
                format!("planwright serve {} {lock}", option("--db", &fix.environment.database));
            let cost = "No change of code. planwright query takes the same --lock.";
            vec![route(Form::Engine, "Give the engine the lock", code, cost)]
        } else if fix.rewrite.is_some() {
            let (title, hint) = ("Rewrite the SQL", if fix.hint.is_empty() { "" } else { LOADED });
            let patch = format!("A change of code. This prints a patch for git apply.{hint}");
            let text = format!("A change of code. This prints the new text.{hint}");
            // A captured file is not where the application has its SQL.
            let has_file = !fix.traffic.captured && fix.settings.is_empty();
            let patch =
                has_file.then(|| route(Form::Patch, title, self.export("patch", &name), &patch));
            patch
                .into_iter()
                .chain([route(Form::Comment, title, self.export("sql", &name), &text)])
                .collect()
        } else if !fix.settings.is_empty() {
            let cost = "A change of code: run this first, in the statement's transaction.";
            let title = if fix.settings.contains_key(advice::SETTING) {
                "Send plan advice with the statement"
            } else {
                "Give the statement its own settings"
            };
            let stash = format!("No change of code. The server needs pg_stash_advice. {ON_SERVER}");
            let stash = (is_own && fix.settings.contains_key(advice::SETTING)).then(|| {
                route(
                    Form::Comment,
                    "Put its plan advice into the stash",
                    on_server("advice"),
                    &stash,
                )
            });
            stash
                .into_iter()
                .chain([route(Form::Comment, title, settings_sql(fix), cost)])
                .collect()
        } else if fix.hint.is_empty() {
            let (title, code) = ("Take the hint out of the SQL", self.export("sql", &name));
            vec![route(Form::Comment, title, code, "A change of code. This prints the new text.")]
        } else {
            let row = format!(
                "No change of code. The application's role needs pg_hint_plan, with its hint table on. {ON_SERVER}"
            );
            let row = is_own.then(|| {
                route(
                    Form::HintTable,
                    "Put its hint into the hint table",
                    on_server("hint-table"),
                    &row,
                )
            });
            let cost = format!("A change of code: put this before the statement.{LOADED}");
            let comment = route(
                Form::Comment,
                "Add a hint to the SQL",
                format!("/*+ {} */", fix.hint),
                &cost,
            );
            row.into_iter().chain([comment]).collect()
        }
    }

    /// Without a form, each one is refused.
    fn refused(&self, attempt: &Attempt, form: Option<Form>, mut refusal: Problem) -> Block {
        self.redactor(attempt).inspect(|it| it.problem(&mut refusal));
        let label = match form {
            Some(Form::HintTable) => "export --as hint-table will refuse",
            Some(Form::Patch) => "export --as patch will refuse",
            _ if self.history.environment.backend == "postgres" => "export will refuse",
            _ => "The engine will refuse",
        };
        Block::warning(label, format!("{} {}", sentence(&refusal.cause), sentence(&refusal.next)))
    }

    /// What the proof left open, and what the server lacked for the application.
    fn warnings(&self, attempt: &Attempt, fix: &Entry, form: Form) -> Option<Block> {
        let mut open = fix.open_questions(form == Form::HintTable);
        let is_in_the_way =
            |code| matches!(code, HintsNotEnabled | HintTableOverrides | MadeUpValues);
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

const LOADED: &str = " The application's role needs pg_hint_plan.";
const ON_SERVER: &str =
    "--db must be the primary. export checks it first, and --undo takes the step back.";

/// As a shell takes it, even if the value looks like an option.
pub(super) fn option(name: &str, value: &str) -> String {
    format!("{name}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_words::quote(value))
}
