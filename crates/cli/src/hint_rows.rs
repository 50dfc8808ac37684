//! The hint table's rows for people: SQL to review, and what an apply did.

use planwright_postgres::hint_table;
use planwright_report::figures::counted;
use planwright_store::{Entry, Lock};
use planwright_tune::deploy::{Rollout, Step, rests_on_one_sample, unfit_for_table};

use crate::table::plain;
use crate::terminal::{self, inert};

pub const CACHED_PLANS: &str = "Open and pooled connections keep the plans of statements that they have prepared, \
                                until they reconnect or run DISCARD PLANS.";

fn comment(text: &str) -> String {
    format!("-- {}\n", inert(text))
}

pub fn transaction(parts: impl IntoIterator<Item = String>) -> String {
    format!("BEGIN;\n{}COMMIT;\n", String::from_iter(parts))
}

/// For a server that is not at hand.
pub fn portable(lock: &Lock) -> String {
    let part = |entry: &Entry| {
        let name = comment(&format!("{}: {}", entry.name, entry.change));
        if let Some(problem) = unfit_for_table(entry) {
            terminal::note(&terminal::advice(
                "warning",
                &format!("{} is left out: {}", entry.name, problem.cause),
                &problem.next,
            ));
            return String::new();
        }
        let single = "it was proven on one set of constants, and a row steers it for every value";
        let warnings = entry
            .warnings
            .iter()
            .map(|it| it.message.as_str())
            .chain(rests_on_one_sample(entry).then_some(single));
        let warnings = String::from_iter(warnings.map(|it| comment(&format!("warning: {it}"))));
        let rows = hint_table::portable(
            &entry.statement(),
            &entry.parameter_types,
            &entry.hint,
            &entry.environment.version,
        );
        format!("\n{name}{warnings}{rows}")
    };
    let header = "This works out the query ids where it runs, and leaves any row that is there. \
                  With --db, planwright checks the entries first.";
    comment(header) + &transaction(lock.entries.iter().map(part))
}

fn covered(step: &Step) -> String {
    step.coverage.map_or("unknown".to_owned(), |it| {
        format!("{}% of {}", (100.0 * it.share()).floor(), it.calls)
    })
}

pub fn for_review(rollout: &Rollout) -> String {
    let part = |step: &Step| match &step.refusal {
        Some(problem) => format!("\n{}", comment(&format!("{} is left out: {problem}", step.name))),
        None => {
            let rows = step.rows.iter().map(|row| match &row.sql {
                Some(sql) => format!("{sql}; {}", comment(&row.style)),
                None => comment(&format!("{} ({}) needs no change", row.query_id, row.style)),
            });
            format!(
                "\n{}{}",
                comment(&format!("{}; calls covered: {}", step.name, covered(step))),
                String::from_iter(rows)
            )
        }
    };
    transaction(
        rollout
            .steps
            .iter()
            .map(part)
            .chain(rollout.removals.iter().map(|sql| format!("{sql};\n"))),
    )
}

pub fn applied(rollout: &Rollout) -> String {
    let row = |step: &Step| match step.refusal {
        Some(_) => [step.name.clone(), "refused".into(), String::new(), String::new()],
        None => [step.name.clone(), "confirmed".into(), step.rows.len().to_string(), covered(step)],
    };
    let header = ["query", "status", "rows", "calls covered"].map(String::from);
    let written =
        rollout.steps.iter().flat_map(|step| &step.rows).filter(|row| row.sql.is_some()).count();
    let table = plain([header].into_iter().chain(rollout.steps.iter().map(row)), 2);
    format!(
        "{table}\nChanged {} of the hint table.\n",
        counted(written + rollout.removals.len(), "row")
    )
}
