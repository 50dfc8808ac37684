//! What `doctor` found, as a list.

use planwright_base::printable;
use planwright_model::checkup::{Finding, Health, Purpose, can_tune};

use crate::figures::counted;
use crate::text::wrapped;

pub fn as_text(findings: &[Finding], width: usize) -> String {
    let mut text = String::new();
    for group in findings.chunk_by(|a, b| a.purpose == b.purpose) {
        text += match group[0].purpose {
            Purpose::Tune => "For tuning\n",
            Purpose::Capture => "For capturing a workload\n",
            Purpose::Export => "For deploying\n",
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
    let paragraph =
        |(label, text): (&str, Option<String>)| Some(wrapped(label, &printable(&text?), width));
    // Never wrapped, so that it can be pasted.
    let sql = finding.sql.iter().map(|sql| format!("{:19}{}\n", "", printable(sql)));
    parts.into_iter().filter_map(paragraph).chain(sql).collect()
}

#[cfg(test)]
mod tests {
    use planwright_model::checkup::Topic;

    use super::*;

    #[test]
    fn words_are_wrapped_and_sql_stays_on_one_line() {
        let sql = "GRANT SELECT ON ALL TABLES IN SCHEMA public TO app";
        let rights = Topic(Purpose::Tune, "rights").blocks("the role can read no table", "run");
        let findings = [rights.with_sql([sql.to_owned()]), Topic(Purpose::Capture, "log").ok("on")];
        let expected = format!(
            "For tuning\n  BLOCKS   the role can read\n           no table\n           \
             cost: nothing can\n                 be tuned\n           next: run:\n\
             {:19}{sql};\n\nFor capturing a workload\n  ok       on\n\n\
             Tuning cannot work until what blocks it is mended.\n",
            ""
        );
        assert_eq!(as_text(&findings, 30), expected);
    }
}
