//! Whether the engine can work on a folder.

use std::path::Path;

use planwright_base::secrets::without_passwords;
use planwright_engine::{Cancel, Engine, Error, ErrorKind, Query};
use planwright_model::checkup::{Finding, Purpose, Topic};

const TABLES: Topic = Topic(Purpose::Tune, "tables");
const SPILL: Topic = Topic(Purpose::Tune, "spill");

/// `spill` is the folder that the engine spills to, if it may.
pub fn examine(
    engine: &Engine,
    cancel: &Cancel,
    folder: &Path,
    spill: Option<&Path>,
) -> Result<Vec<Finding>, Error> {
    let names = engine.names()?;
    let mut errors = Vec::new();
    for name in &names {
        // Planning reads each file's footer, and binds each view.
        let sql = format!("SELECT * FROM \"{}\"", name.replace('"', "\"\""));
        match engine.explain(Query::new(&sql).cancel_by(cancel.clone())) {
            Ok(_) => {}
            Err(error) if matches!(error.kind(), ErrorKind::Cancelled) => return Err(error),
            Err(error) => errors.push((name, error)),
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
    findings.extend(errors.into_iter().map(|(name, error)| {
        let found = format!("{name} does not open: {}", without_passwords(error.cause()));
        match opened {
            0 => TABLES.blocks(found, error.next()),
            _ => TABLES.warning(found, "a statement that names it fails", error.next()),
        }
    }));
    findings.push(spill.map_or_else(|| SPILL.ok("spilling is off"), try_spilling));
    Ok(findings)
}

fn try_spilling(folder: &Path) -> Finding {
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

#[cfg(test)]
mod tests {
    use std::fs;

    use planwright_engine::Options;
    use planwright_model::checkup::Health::{Blocks, Ok, Warning};

    use super::*;

    #[test]
    fn a_broken_view_blocks_only_if_nothing_else_opens() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, views) = (folder.path(), folder.path().join("views"));
        let health = |spill: Option<&Path>| {
            let engine = Engine::open(folder, Options::default()).unwrap();
            let findings = examine(&engine, &Cancel::default(), folder, spill).unwrap();
            Vec::from_iter(findings.iter().map(|it| it.status))
        };
        assert_eq!(health(None), [Warning, Ok]);
        fs::create_dir(&views).unwrap();
        fs::write(views.join("broken.sql"), "FROM gone").unwrap();
        assert_eq!(health(Some(&folder.join("not/yet"))), [Blocks, Ok]);
        fs::write(views.join("sound.sql"), "SELECT 1 AS a").unwrap();
        assert_eq!(health(Some(&views.join("sound.sql"))), [Ok, Warning, Warning]);
    }
}
