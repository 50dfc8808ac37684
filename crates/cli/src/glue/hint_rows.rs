//! The rows of the hint table or a stash, for people: SQL to review, and what an apply did.

use planwright_base::printable;
use planwright_deploy::deploy::{Rollout, Step};
use planwright_model::backend::Environment;
use planwright_model::hint_table::{Destination, Need, Stops};
use planwright_postgres::hint_table::{self, Proven};
use planwright_report::figures::counted;
use planwright_report::text;
use planwright_store::{Entry, Lock};

pub const CACHED_PLANS: &str = "Open and pooled connections keep the plans of statements that they have prepared, \
                                until they reconnect or run DISCARD PLANS.";

fn comment(text: &str) -> String {
    format!("-- {}\n", printable(text))
}

pub fn transaction(destination: Destination, parts: impl IntoIterator<Item = String>) -> String {
    let caution = match destination {
        Destination::HintTable => String::new(),
        Destination::Stash => {
            comment("Each write to a stash takes effect at once. ROLLBACK does not undo it.")
        }
    };
    format!("{caution}BEGIN;\n{}COMMIT;\n", String::from_iter(parts))
}

/// SQL to copy, with each cause as a comment.
pub fn setup<'a>(needs: impl IntoIterator<Item = &'a Need>) -> String {
    let part = |Need { cause, next, sql, .. }: &Need| {
        let next = next.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
        let sql = sql.iter().map(|it| format!("{};\n", printable(it)));
        comment(&format!("{cause}{next}")) + &String::from_iter(sql)
    };
    needs.into_iter().map(part).collect()
}

/// For a server that is not at hand.
pub fn portable(lock: &Lock, destination: Destination, allows_other_tables: bool) -> String {
    if lock.entries.is_empty() {
        return String::new();
    }
    let mut notes = comment(
        "This checks each proof where it runs, and adds the rows. If one check fails, nothing is added.",
    );
    for entry in &lock.entries {
        notes += &comment(&format!("{}: {}", entry.name, entry.change));
        let warnings = entry.public_warnings(true);
        notes.extend(warnings.iter().map(|it| comment(&format!("  warning: {}", it.message))));
    }
    let all = Vec::from_iter(lock.entries.iter().map(proven));
    notes
        + &transaction(destination, [hint_table::portable(&all, destination, allows_other_tables)])
}

fn proven(entry: &Entry) -> Proven<'_> {
    Proven {
        statement: entry.statement(),
        types: &entry.parameter_types,
        hint: entry.row_text(),
        environment: &entry.environment,
        tables: &entry.tables,
        proven_at: &entry.evidence.proven_at,
    }
}

fn covered(step: &Step) -> String {
    step.coverage.map_or("unknown".to_owned(), |it| {
        format!("{}% of {}", (100.0 * it.share()).floor(), it.calls)
    })
}

pub fn for_review(
    rollout: &Rollout,
    destination: Destination,
    environment: &Environment,
) -> String {
    let part = |step: &Step| match &step.refusal {
        Some(_) => format!("\n{}", comment(&format!("{} is refused, and left out", step.name))),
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
    // From PostgreSQL 18 the same ids hold on every database.
    let identity = Some(&environment.identity).filter(|it| !it.is_empty());
    let guard = identity.map(|identity| hint_table::database_guard(identity));
    let removals = rollout.removals.iter().map(|sql| format!("{sql};\n"));
    let automatic =
        |stops| setup(rollout.needs.iter().filter(|it| it.is_automatic && it.stops == stops));
    let opening = rollout.opening.iter().map(|sql| format!("{sql};\n"));
    let start = guard.into_iter().chain([automatic(Stops::Reading)]).chain(opening);
    let rows = rollout.steps.iter().map(part).chain(removals);
    transaction(destination, start.chain(rows).chain([automatic(Stops::Application)]))
}

pub fn applied(rollout: &Rollout, destination: Destination) -> String {
    let row = |step: &Step| match step.refusal {
        Some(_) => [step.name.clone(), "refused".into(), String::new(), String::new()],
        None => [step.name.clone(), "confirmed".into(), step.rows.len().to_string(), covered(step)],
    };
    let header = ["query", "status", "rows", "calls covered"];
    let written =
        rollout.steps.iter().flat_map(|step| &step.rows).filter(|row| row.sql.is_some()).count();
    let table = text::titled(header, rollout.steps.iter().map(row), 2);
    format!(
        "{table}\nChanged {} of {}.\n{}",
        counted(written + rollout.removals.len(), "row"),
        destination.noun(),
        also_ran(&rollout.needs)
    )
}

pub fn also_ran(needs: &[Need]) -> String {
    let ran = needs.iter().filter(|it| it.is_automatic).flat_map(|it| &it.sql);
    ran.map(|sql| format!("Also ran: {};\n", printable(sql))).collect()
}

#[cfg(test)]
mod tests {
    use planwright_store::LockFile;

    use super::*;

    #[test]
    fn a_name_stays_in_its_comment_and_the_rows_in_one_transaction() {
        let path =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../tuner/store/tests/fixtures/lock-3.toml");
        let mut lock = LockFile::at(path.as_ref()).require().unwrap();
        lock.entries[0].name = "q\nCOMMIT;".to_owned();
        let script = portable(&lock, Destination::HintTable, false);
        let (notes, rows) = script.split_once("BEGIN;\n").unwrap();
        assert!(notes.lines().all(|line| line.starts_with("-- ")), "{notes}");
        assert!(notes.contains("-- q COMMIT;: bitmap scan") && notes.contains("under load"));
        assert!(
            rows.contains("Set(enable_indexscan off)") && rows.ends_with("COMMIT;\n"),
            "{rows}"
        );

        lock.entries.clear();
        assert_eq!(portable(&lock, Destination::HintTable, false), "");
    }
}
