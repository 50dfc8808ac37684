//! Rewrites and changes in the lock, in an outcome and in a patch.

mod changes;
mod lock;
mod patch;

use std::path::Path;

use planwright_model::rewrite::{Constraint, Rewrite, Step};
use planwright_model::workload::split;
use planwright_store::{Entry, LockFile};

/// For the first statement of `workload`. It is 17.826 times as fast.
fn steering(workload: &str) -> Entry {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/lock-3.toml");
    let template = LockFile::at(&fixture).require().unwrap().entries.remove(0);
    let statement = split("q.sql", "q", workload).remove(0);
    Entry {
        key: statement.key(),
        parameter_types: vec!["integer".to_owned(); statement.samples[0].len()],
        name: statement.name,
        sql: statement.sql,
        samples: statement.samples,
        traffic: statement.traffic,
        warnings: Vec::new(),
        ..template
    }
    .with_checksum()
}

fn rewrite(workload: &str, sql: &str, hint: &str) -> Entry {
    let (rule, change, why_valid) = ("not_in".into(), "an anti join".into(), "no NULL".into());
    let rewrite = Some(Rewrite {
        sql: sql.to_owned(),
        steps: vec![Step { rule, change, why_valid, orm: None }],
        rests_on: vec![Constraint::NotNull { table: "public.u".into(), column: "a".into() }],
    });
    Entry { rewrite, hint: hint.to_owned(), ..steering(workload) }.with_checksum()
}
