//! The text of a captured query's file, and how to tell that nobody has changed it.

use itertools::Itertools;
use planwright_base::{printable, short_hash};
use planwright_model::traffic::CAPTURED;

use super::Query;

const CHECKSUM_LABEL: &str = ", checksum ";

pub fn render(query: &Query) -> String {
    let mut comments = vec![format!("name: {}", query.name), format!("calls: {}", query.calls)];
    if let Some((total, mean)) = query.total_ms.zip(query.mean_ms()) {
        comments.push(format!("time: {total:.3} ms in all, {mean:.3} ms a call"));
    }
    comments.extend(
        query.work.map(|it| format!("work: {} rows and {} pages in all", it.rows, it.pages)),
    );
    comments.push(format!("sent: {}", query.sent.word()));
    if !query.databases.is_empty() {
        comments.push(format!("database: {}", query.databases.iter().join(", ")));
    }
    comments.extend(query.roles.iter().map(|role| format!("role: {role}")));
    comments.extend(
        query.query_ids.iter().map(|(id, calls)| format!("query_id: {id} ({calls} calls)")),
    );
    comments.extend(query.notes.iter().map(|note| format!("note: {note}")));
    if !query.samples.is_empty() {
        comments
            .push("note: the samples come from real traffic, and can hold personal data".into());
    }
    // A line break in a name would end its comment. JSON has none, and must keep its other characters.
    let comments = comments.iter().map(|comment| printable(comment));
    let samples = query.samples.iter().map(|sample| format!("params: {sample}"));
    let body = format!("-- {}\n{};\n", comments.chain(samples).join("\n-- "), query.sql);
    format!("{CAPTURED}{CHECKSUM_LABEL}{}\n{body}", short_hash([&body]))
}

pub fn is_as_captured(text: &str) -> bool {
    let checksummed = text
        .strip_prefix(CAPTURED)
        .and_then(|rest| rest.strip_prefix(CHECKSUM_LABEL)?.split_once('\n'));
    checksummed.is_some_and(|(checksum, body)| checksum == short_hash([body]))
}
