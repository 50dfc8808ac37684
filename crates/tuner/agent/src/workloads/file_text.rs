//! A statement as a workload's file holds it.

use planwright_model::statement::Statement;
use planwright_model::traffic::{CAPTURED, Values};
use serde_json::json;

/// A statement's `sql` lacks the comments above it.
pub fn file_text(statement: &Statement) -> String {
    let traffic = &statement.traffic;
    let captured = traffic.captured.then(|| format!("{CAPTURED}\n"));
    let calls = traffic.calls.map(|calls| format!("-- calls: {calls}\n"));
    let sent = (!traffic.sent.is_unknown()).then(|| format!("-- sent: {}\n", traffic.sent.word()));
    let made_up =
        (traffic.values == Values::MadeUp).then(|| format!("-- values: {}\n", Values::MADE_UP));
    let samples = statement.samples.iter().filter(|sample| !sample.is_empty());
    let samples = samples.map(|sample| format!("-- params: {}\n", json!(sample)));
    [captured, calls, sent, made_up].into_iter().flatten().chain(samples).collect::<String>()
        + &statement.sql
}

#[cfg(test)]
mod tests {
    use planwright_model::workload::split;

    use super::*;

    #[test]
    fn a_captured_statement_stays_captured() {
        let first = split("q.sql", "q", &format!("{CAPTURED}\n-- sent: bound\nSELECT 'a'"));
        assert_eq!(split("q.sql", "q", &file_text(&first[0]))[0].traffic, first[0].traffic);
    }

    #[test]
    fn calls_and_samples_are_read_back() {
        let text =
            "-- calls: 7\n-- params: [1, \"a\\nb\"]\n-- params: [null, [2, 3]]\nSELECT $1, $2";
        let first = split("q.sql", "q", text).remove(0);
        let again = split("q.sql", "q", &file_text(&first)).remove(0);
        assert_eq!((again.traffic.calls, again.samples.len()), (Some(7), 2));
        assert_eq!((again.sql, again.samples), (first.sql, first.samples));
    }
}
