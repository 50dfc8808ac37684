//! `planwright doctor`

#[cfg(feature = "engine")]
mod folder;

use clap::Args;
use planwright_model::checkup::{Finding, Health, Purpose, can_tune};
use planwright_postgres::doctor;
use planwright_report::figures::counted;
use serde_json::json;

use crate::database::{self, Access, Database};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::table;
use crate::terminal::{self, inert};

#[derive(Args)]
pub struct Doctor {
    #[arg(long, help = database::HELP)]
    db: String,
    /// Print one JSON document instead of the list
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

pub fn doctor(arguments: &Doctor) -> Result<Exit, Failure> {
    let Doctor { db, json, access, limits } = arguments;
    let findings = match Database::open(db, access, limits)? {
        Database::Postgres(mut server) => doctor::examine(&mut server)?,
        #[cfg(feature = "engine")]
        Database::Engine(_) => folder::examine(db.as_ref(), limits)?,
        #[cfg(not(feature = "engine"))]
        Database::Engine(_) => return Err(database::no_engine()),
    };
    let can_tune = can_tune(&findings);
    match json {
        true => {
            terminal::print_json(&json!({"can_tune": can_tune, "checks": findings, "error": null}))
        }
        false => terminal::print(&list(&findings)),
    }?;
    Ok(if can_tune { Exit::Done } else { Exit::Finding })
}

fn list(findings: &[Finding]) -> String {
    let (mut text, width) = (String::new(), table::width());
    for group in findings.chunk_by(|a, b| a.purpose == b.purpose) {
        text += match group[0].purpose {
            Purpose::Tune => "For tuning\n",
            Purpose::Capture => "For capturing a workload\n",
            Purpose::Export => "For deploying through the hint table\n",
        };
        text.extend(group.iter().map(|finding| entry(finding, width)));
        text += "\n";
    }
    let warnings = findings.iter().filter(|it| it.status == Health::Warning).count();
    match (can_tune(findings), warnings) {
        (false, _) => text + "Tuning cannot work until what blocks it is mended.\n",
        (true, 0) => text + "Tuning can work, and there is nothing to mend.\n",
        (true, _) => format!("{text}Tuning can work, with {}.\n", counted(warnings, "warning")),
    }
}

fn entry(finding: &Finding, width: usize) -> String {
    let status = match finding.status {
        Health::Ok => "  ok       ",
        Health::Warning => "  warning  ",
        Health::Blocks => "  BLOCKS   ",
    };
    let colon = if finding.sql.is_empty() { "" } else { ":" };
    let parts = [
        (status, Some(finding.found.clone())),
        ("           cost: ", finding.cost.clone()),
        ("           next: ", finding.next.as_ref().map(|next| format!("{next}{colon}"))),
    ];
    let wrapped =
        |(label, text): (&str, Option<String>)| Some(table::wrapped(label, &inert(&text?), width));
    // Never wrapped, so that it can be pasted.
    let sql = finding.sql.iter().map(|sql| format!("{:19}{}\n", "", inert(sql)));
    parts.into_iter().filter_map(wrapped).chain(sql).collect()
}
