//! What `doctor` finds out about a server or a folder.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    /// Nothing can be tuned.
    Blocks,
}

/// The command that a finding matters to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Tune,
    Capture,
    Export,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    #[serde(rename = "for")]
    pub purpose: Purpose,
    pub status: Health,
    pub found: String,
    pub cost: Option<String>,
    pub next: Option<String>,
    /// The statements that `next` speaks of, in order.
    pub sql: Vec<String>,
}

/// One thing that is looked at.
#[derive(Debug, Clone, Copy)]
pub struct Topic(pub Purpose, pub &'static str);

impl Topic {
    pub fn ok(self, found: impl Into<String>) -> Finding {
        let (Topic(purpose, code), found) = (self, found.into());
        Finding { code, purpose, status: Health::Ok, found, cost: None, next: None, sql: vec![] }
    }

    pub fn warning(self, found: impl Into<String>, cost: &str, next: &str) -> Finding {
        let (cost, next) = (Some(cost.to_owned()), Some(next.to_owned()));
        Finding { status: Health::Warning, cost, next, ..self.ok(found) }
    }

    pub fn blocks(self, found: impl Into<String>, next: &str) -> Finding {
        Finding { status: Health::Blocks, ..self.warning(found, "nothing can be tuned", next) }
    }
}

impl Finding {
    pub fn with_sql(self, statements: impl IntoIterator<Item = String>) -> Finding {
        Finding { sql: statements.into_iter().map(|sql| sql + ";").collect(), ..self }
    }
}

pub fn can_tune(findings: &[Finding]) -> bool {
    findings.iter().all(|finding| finding.status != Health::Blocks)
}
