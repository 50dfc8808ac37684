//! Whether the engine can work on a folder.

use std::path::Path;

use planwright_engine::{ErrorKind, Query};
use planwright_model::checkup::{Finding, Purpose, Topic};

use crate::engine;
use crate::failure::Failure;
use crate::limits::Limits;

const TABLES: Topic = Topic(Purpose::Tune, "tables");
const SPILL: Topic = Topic(Purpose::Tune, "spill");

pub fn examine(folder: &Path, limits: &Limits) -> Result<Vec<Finding>, Failure> {
    let (engine, cancel) = engine::open(folder, limits)?;
    let names = engine.names()?;
    let mut errors = Vec::new();
    for name in &names {
        // Planning reads each file's footer, and binds each view.
        let sql = format!("SELECT * FROM \"{}\"", name.replace('"', "\"\""));
        match engine.explain(Query::new(&sql).cancel_by(cancel.clone())) {
            Ok(_) => {}
            Err(error) if matches!(error.kind(), ErrorKind::Cancelled) => return Err(error.into()),
            Err(error) => errors.push((name, Failure::from(error).problem)),
        }
    }
    let opened = names.len() - errors.len();
    let mut findings = Vec::new();
    if names.is_empty() {
        findings.push(TABLES.warning(
            format!("{} has no tables", folder.display()),
            "only demo has something to tune here",
            "put TABLE.parquet there, or make a table with planwright seal",
        ));
    } else if opened > 0 {
        findings
            .push(TABLES.ok(format!("tables and views that open: {opened} of {}", names.len())));
    }
    findings.extend(errors.into_iter().map(|(name, problem)| {
        let found = format!("{name} does not open: {}", problem.cause);
        match opened {
            0 => TABLES.blocks(found, &problem.next),
            _ => TABLES.warning(found, "a statement that names it fails", &problem.next),
        }
    }));
    findings.push(spill(limits));
    Ok(findings)
}

fn spill(limits: &Limits) -> Finding {
    if limits.no_spill {
        return SPILL.ok("spilling is off");
    }
    let folder = limits.spill.clone().unwrap_or_else(std::env::temp_dir);
    // The engine creates the folder when it needs it. The trial file has no name, so nothing stays.
    let existing = folder.ancestors().find(|it| it.exists()).unwrap_or(Path::new("."));
    match tempfile::tempfile_in(existing) {
        Ok(_) => SPILL.ok(format!("the engine can spill to {}", folder.display())),
        Err(error) => SPILL.warning(
            format!("the engine cannot spill to {}: {}", folder.display(), error.kind()),
            "a query that does not fit in --memory fails",
            "name a folder that you can write to with --spill",
        ),
    }
}
