//! Tells what a server permits, what each shortcoming costs, and how to mend it. It only reads.

mod capture;
mod facts;
mod hints;
mod measuring;
mod server;
mod tables;
mod ways;

use std::collections::HashSet;

use planwright_model::backend::BackendError;
use planwright_model::checkup::{Finding, Purpose, Topic, can_tune};

use self::facts::Facts;
use crate::Postgres;

const AS_SUPERUSER: &str = "as a superuser, run";

type Findings = Result<Vec<Finding>, BackendError>;
type Examination = fn(&mut Postgres, &Facts) -> Findings;

const EXAMINATIONS: [(Topic, Examination); 8] = [
    (server::ANALYSIS, server::examine),
    (tables::TABLES, tables::examine),
    (ways::STEERING, ways::steering),
    (hints::EXTENSION, hints::extension),
    (measuring::LOAD, measuring::examine),
    (capture::STATEMENTS, capture::statements),
    (capture::LOGGING, capture::logging),
    (ways::DEPLOYING, ways::deploying),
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
    let mut given = HashSet::new();
    for finding in findings.iter_mut().filter(|it| !it.sql.is_empty()) {
        finding.sql.retain(|sql| given.insert(sql.clone()));
        if finding.sql.is_empty() {
            finding.next = Some("the SQL above mends this too".to_owned());
        }
    }
    Ok(findings)
}
