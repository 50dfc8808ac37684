//! Tells what a server permits, what each shortcoming costs, and how to mend it. It only reads.

mod capture;
mod facts;
mod hints;
mod measuring;
mod server;
mod tables;

use planwright_model::backend::BackendError;
use planwright_model::checkup::{Finding, Purpose, Topic, can_tune};

use self::facts::Facts;
use crate::Postgres;

const AS_SUPERUSER: &str = "as a superuser, run";

type Findings = Result<Vec<Finding>, BackendError>;
type Examination = fn(&mut Postgres, &Facts) -> Findings;

const EXAMINATIONS: [(Topic, Examination); 7] = [
    (server::ANALYSIS, server::examine),
    (tables::TABLES, tables::examine),
    (hints::EXTENSION, hints::extension),
    (measuring::LOAD, measuring::examine),
    (capture::STATEMENTS, capture::statements),
    (capture::LOGGING, capture::logging),
    (hints::TABLE, hints::table),
];

/// In the order in which their advice is to be followed.
pub fn examine(server: &mut Postgres) -> Findings {
    let facts = Facts::read(server)?;
    let mut findings = vec![server::version(server, &facts)];
    if !can_tune(&findings) {
        return Ok(findings);
    }
    for (topic @ Topic(purpose, code), examination) in EXAMINATIONS {
        match examination(server, &facts) {
            Ok(found) => findings.extend(found),
            Err(
                BackendError::Refused(problem)
                | BackendError::Rejected { problem, .. }
                | BackendError::Obstructed(problem),
            ) => {
                let cost = match purpose {
                    Purpose::Tune => "tune may meet the same error",
                    Purpose::Capture => "capture may meet the same error",
                    Purpose::Export => "export may meet the same error",
                };
                let found = format!("the check '{code}' failed: {}", problem.cause);
                findings.push(topic.warning(found, cost, "mend that, and run doctor again"));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(findings)
}
