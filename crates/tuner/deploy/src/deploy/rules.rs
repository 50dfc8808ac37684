//! What may be deployed, by its evidence alone. Every form of `export`, the engine's `--lock` and
//! `check` go by these rules.

use std::collections::HashSet;

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::problem::{Problem, WarningCode};
use planwright_model::constant::Class;
use planwright_model::hint_table::{Destination, merges_lists};
use planwright_model::pattern::{Pattern, pattern_key};
use planwright_model::redact::BLANK;
use planwright_plan::advice;
use planwright_store::{Allowed, Entry, RowCheck, ValueCheck};

/// How a fix reaches the application.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Comment,
    /// A row steers the statement whatever its literals.
    HintTable,
    /// As `HintTable`, through a stash of plan advice.
    Advice,
    /// The engine reads the lock.
    Engine,
    /// The workload's files get the new text, with its hint as a comment.
    Patch,
}

impl Form {
    pub fn of(destination: Destination) -> Form {
        match destination {
            Destination::HintTable => Form::HintTable,
            Destination::Stash => Form::Advice,
        }
    }

    /// `None` unless the server looks the statement up.
    pub fn destination(self) -> Option<Destination> {
        Destination::ALL.into_iter().find(|it| Form::of(*it) == self)
    }
}

/// For entries that are deployed together.
pub struct Rules {
    /// The keys of those that share a pattern and a hint, but not their constants.
    corroborated: HashSet<String>,
}

impl Rules {
    pub fn among(entries: &[&Entry]) -> Rules {
        let steering = entries.iter().filter(|it| it.rewrite.is_none());
        let sound =
            steering.filter(|it| of_harm(it, Form::HintTable, Allowed::default()).is_none());
        let groups = sound.into_group_map_by(|it| {
            (
                pattern_key(&it.sql),
                it.row_text(),
                &it.environment.identity,
                it.environment.search_path(),
            )
        });
        let varied = groups
            .into_values()
            .filter(|group| !group.iter().map(|it| (constants(it), &it.samples)).all_equal());
        Rules { corroborated: varied.flatten().map(|it| it.key.clone()).collect() }
    }

    /// Why the entry may not be deployed in this form.
    pub fn refusal(&self, entry: &Entry, form: Form, allowed: Allowed) -> Option<Problem> {
        of_form(entry, form)
            .or_else(|| of_harm(entry, form, allowed))
            .or_else(|| of_missing_values(entry, form))
            .or_else(|| self.of_unproven(entry, form, allowed))
            .map(|problem| worded_for(entry, problem))
    }

    /// As [`Rules::refusal`], for a plan that may be deployed already.
    pub(crate) fn breach(&self, entry: &Entry, form: Form, allowed: Allowed) -> Option<Problem> {
        let breach = of_harm(entry, form, allowed);
        breach.or_else(|| self.of_unproven(entry, form, allowed)).map(|it| worded_for(entry, it))
    }

    /// What no proof covers, and the user may allow.
    fn of_unproven(&self, entry: &Entry, form: Form, allowed: Allowed) -> Option<Problem> {
        let evidence = &entry.evidence;
        let refuse = |cause: &str, cure: &str, option: &str| {
            let or =
                if form == Form::Engine { String::new() } else { format!(", or pass {option}") };
            Some(Problem::new(cause, format!("{cure}{or}")))
        };
        let may_vary = match evidence.row_check {
            RowCheck::Same => false,
            RowCheck::MayVary => true,
            // Only --lock-unverified puts a fix whose rows were not compared into a lock.
            RowCheck::NotCompared => {
                entry.warnings.iter().any(|it| it.code == WarningCode::RowsMayVary)
            }
        };
        if may_vary && !allowed.varying_rows {
            let detail = entry.detail(WarningCode::RowsMayVary);
            let fix = if entry.rewrite.is_some() { "rewrite" } else { "plan" };
            let cause = format!("the {fix} may change the rows that it returns{detail}");
            return refuse(&cause, "mend that and tune it again", "--allow-varying-rows");
        }

        if form.destination().is_none() || allowed.unjudged {
            return None;
        }
        const RACE: &str =
            "run check --race, which tries them where it can; or deploy it as a comment";
        let (cause, cure) = if has_one_sample(entry)
            && !constants(entry).is_empty()
            && !self.corroborated.contains(&entry.key)
        {
            let cause =
                "it was proven on one set of constants, and a row steers it for every value";
            (cause, "tune it with $1 and several '-- params:' samples")
        } else if evidence.other_parameters == ValueCheck::NotJudged {
            ("other values of its parameters were not judged, and the plan may harm them", RACE)
        } else if evidence.other_literals == ValueCheck::NotJudged {
            ("other values of its literals were not judged, and a row steers them too", RACE)
        } else if steers_every_list_length(entry) {
            let cause =
                "from PostgreSQL 18 a row steers its lists at every length, and only one was raced";
            (cause, "deploy it as a comment")
        } else {
            return None;
        };
        refuse(cause, cure, "--allow-single-sample")
    }
}

/// Where a hint can go into a comment, advice is set before the statement.
pub(super) fn worded_for(entry: &Entry, problem: Problem) -> Problem {
    match entry.destination() {
        Destination::HintTable => problem,
        Destination::Stash => {
            Problem { next: problem.next.replace("as a comment", "by SET LOCAL"), ..problem }
        }
    }
}

/// The samples themselves may be missing.
pub(crate) fn has_one_sample(entry: &Entry) -> bool {
    entry.samples.len() < 2 && entry.evidence.cases.iter().all(|case| case.sample < 2)
}

fn of_form(entry: &Entry, form: Form) -> Option<Problem> {
    const AS_SQL: &str = "take it from export --as sql, which has its SET LOCAL lines";
    let refuse = |cause: &str, next: &str| Some(Problem::new(cause, next));
    let Some(destination) = form.destination() else {
        let cause = "it was proven with settings, which a patch cannot hold";
        return refuse(cause, AS_SQL).filter(|_| form == Form::Patch && !entry.settings.is_empty());
    };
    let own = entry.destination();
    let settings = entry.settings.keys().filter(|name| *name != advice::SETTING).join(", ");
    if entry.environment.backend != "postgres" {
        refuse("it is a plan for the engine", "give the engine the lock, with --lock")
    } else if !settings.is_empty() && own.is_hint_table() && destination.is_hint_table() {
        let cause = "it was proven with settings, on a server without pg_hint_plan";
        refuse(cause, &format!("{AS_SQL}, or tune it again where hints work"))
    } else if !settings.is_empty() {
        refuse(&format!("it was proven with {settings}, and a stash holds no settings"), AS_SQL)
    } else if own != destination {
        let means = if own.is_hint_table() { "a hint" } else { "plan advice" };
        refuse(&format!("it is steered by {means}"), &format!("run {}", own.export()))
    } else {
        None
    }
}

fn of_harm(entry: &Entry, form: Form, allowed: Allowed) -> Option<Problem> {
    let evidence = &entry.evidence;
    // The user's word that the application sends this one set of constants, and so no harmed one.
    let is_only_text = allowed.unjudged && has_one_sample(entry);
    if let Some(edit) = entry.why_edited() {
        Some(edit)
    } else if evidence.other_parameters == ValueCheck::Harmed {
        let cause = format!("it was measured to do harm{}", entry.detail(WarningCode::HarmsValue));
        Some(Problem::new(cause, "tune it again, or drop it with check --retire"))
    } else if form.destination().is_some()
        && evidence.other_literals == ValueCheck::Harmed
        && !is_only_text
    {
        let detail = entry.detail(WarningCode::HarmsConstant);
        Some(Problem::new(
            format!("it harms other values of its literals{detail}"),
            "deploy it as a comment, or make that literal a parameter and tune it again",
        ))
    } else {
        None
    }
}

/// A comment or a patch needs only the text.
fn of_missing_values(entry: &Entry, form: Form) -> Option<Problem> {
    let missing = entry.missing_values.clone()?;
    if !matches!(form, Form::Comment | Form::Patch) {
        return Some(missing.at("its plan cannot be checked"));
    }
    let mut code = code_tokens(&entry.sql).chain(code_tokens(entry.text()));
    let has_blanks = code.any(|token| token.text.contains(BLANK));
    (entry.traffic.captured && has_blanks).then(|| missing.at("its text lacks its literals"))
}

fn steers_every_list_length(entry: &Entry) -> bool {
    merges_lists(&entry.environment.version)
        && Pattern::of(&entry.sql).lists.iter().any(|list| list.items.len() > 1)
}

/// Parameters count, as they are written.
fn constants(entry: &Entry) -> Vec<&str> {
    let pattern = Pattern::of(&entry.sql);
    let constants = pattern.constants.iter().filter(|it| it.class != Class::Null);
    constants.map(|it| &entry.sql[pattern.code().bytes(&it.core)]).collect()
}
