//! Runs a workload on the engine over and over, for a profile.

use std::time::{Duration, Instant};

use planwright_engine::{Cancel, Engine, Error, ErrorKind, Parameter, Query};
use planwright_model::statement::Statement;

/// Repeats the whole workload until `time` has passed, and discards the rows. A statement that fails
/// is handed to `failed` once and then left out. If none is left, the last failure is the error.
pub fn replay(
    engine: &Engine,
    cancel: &Cancel,
    mut statements: Vec<Statement>,
    time: Duration,
    failed: &mut dyn FnMut(Error),
) -> Result<(), Error> {
    let started = Instant::now();
    loop {
        let mut errors = Vec::new();
        statements.retain(|it| {
            run(engine, cancel, it).map_err(|error| errors.push(error.at(&it.name))).is_ok()
        });
        let fatal = if statements.is_empty() { errors.pop() } else { None };
        errors.into_iter().for_each(&mut *failed);
        if fatal.is_some() || started.elapsed() >= time {
            return fatal.map_or(Ok(()), Err);
        }
    }
}

fn run(engine: &Engine, cancel: &Cancel, statement: &Statement) -> Result<(), Error> {
    if let Some(defect) = &statement.defect {
        return Err(Error::new(ErrorKind::Unsupported, &defect.cause, &defect.next));
    }
    statement.samples.iter().try_for_each(|sample| {
        let values = sample.iter().map(|value| value.clone().map(Parameter::Untyped));
        let query = values.fold(Query::new(statement.sql.as_str()), Query::parameter);
        engine.query(query.cancel_by(cancel.clone()))?.try_for_each(|batch| batch.map(drop))
    })
}

#[cfg(test)]
mod tests {
    use planwright_engine::Options;
    use planwright_model::workload::split;

    use super::*;

    #[test]
    fn a_failure_is_the_error_only_when_no_statement_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let engine = Engine::open(&folder, Options::default()).unwrap();
        let name = |error: Error| error.cause().split(':').next().unwrap().to_owned();
        let once = |sql: &str| {
            let (statements, mut failed) = (split("q.sql", "q", sql), Vec::new());
            let note = &mut |error| failed.push(name(error));
            let ended = replay(&engine, &Cancel::default(), statements, Duration::ZERO, note);
            (ended.map_err(name), failed.join(" "))
        };
        let broken = "-- name: a\nFROM gone;\n-- name: b\nSELECT $1;\n";
        assert_eq!(once(broken), (Err("b".into()), "a".into()));
        let sound = format!("{broken}-- name: c\n-- params: [1]\nSELECT $1 + 1");
        assert_eq!(once(&sound), (Ok(()), "a b".into()));
    }
}
