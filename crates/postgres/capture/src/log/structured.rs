//! Reads one record of csvlog or jsonlog.

use std::ops::RangeInclusive;

use csv_core::ReadRecordResult;
use serde::Deserialize;

use super::{Entry, Origin, Part};
use crate::{Sender, hash_of};

/// PostgreSQL 12 has 23, and later versions add theirs at the end.
const COLUMNS: RangeInclusive<usize> = 23..=40;

pub struct Record {
    origin: Origin,
    part: Part,
    message: String,
    detail: Option<String>,
    statement: Option<String>,
}

/// By jsonlog's names. It leaves out what is empty.
#[derive(Deserialize)]
struct Fields {
    user: Option<String>,
    dbname: Option<String>,
    pid: Option<u64>,
    error_severity: Option<String>,
    message: String,
    detail: Option<String>,
    statement: Option<String>,
    application_name: Option<String>,
    query_id: Option<i64>,
}

impl Record {
    fn new(fields: Fields) -> Record {
        let [database, user, application] = [fields.dbname, fields.user, fields.application_name]
            .map(|it| Some(it.unwrap_or_default()));
        let origin = Origin {
            session: fields.pid.map(|pid| hash_of(pid.to_string())),
            is_first_line: false,
            sender: Sender { database, user, application },
            query_id: fields.query_id.filter(|&id| id != 0),
        };
        let part = Part::labelled(fields.error_severity.as_deref().unwrap_or("LOG"));
        let Fields { message, detail, statement, .. } = fields;
        Record { origin, part: part.unwrap_or(Part::OtherMessage), message, detail, statement }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        [
            (self.part, Some(&self.message)),
            (Part::Detail, self.detail.as_ref()),
            (Part::Statement, self.statement.as_ref()),
        ]
        .into_iter()
        .filter_map(|(part, text)| Some(Entry { part, text: text?, origin: &self.origin }))
    }
}

pub fn parse_json(line: &str) -> Option<Record> {
    serde_json::from_str(line).ok().map(Record::new)
}

/// Building a parser takes longer than reading a record, so one serves all.
pub struct CsvParser {
    parser: Box<csv_core::Reader>,
    unquoted: Vec<u8>,
}

impl Default for CsvParser {
    fn default() -> CsvParser {
        CsvParser { parser: Box::new(csv_core::Reader::new()), unquoted: Vec::new() }
    }
}

impl CsvParser {
    pub fn parse(&mut self, record: &str) -> Option<Record> {
        let mut ends = [0; *COLUMNS.end() + 1];
        self.parser.reset();
        self.unquoted.resize(record.len() + 1, 0);
        let (_, _, written, before_last) =
            self.parser.read_record(record.as_bytes(), &mut self.unquoted, &mut ends);
        // Unlike the end of the input, a line's end does not close a quote that was cut off.
        let (result, _, _, last) =
            self.parser.read_record(b"\n", &mut self.unquoted[written..], &mut ends[before_last..]);
        let columns = before_last + last;
        if result != ReadRecordResult::Record || !COLUMNS.contains(&columns) {
            return None;
        }
        // Counted from 1, and never the first.
        let column = |number: usize| {
            let bytes = self.unquoted.get(ends[number - 2]..*ends[..columns].get(number - 1)?)?;
            str::from_utf8(bytes).ok().filter(|text| !text.is_empty())
        };
        let text = |number| column(number).map(str::to_owned);
        Some(Record::new(Fields {
            user: text(2),
            dbname: text(3),
            pid: column(4).and_then(|pid| pid.parse().ok()),
            error_severity: text(12),
            message: text(14).unwrap_or_default(),
            detail: text(15),
            statement: text(20),
            application_name: text(23),
            query_id: column(26).and_then(|id| id.parse().ok()),
        }))
    }
}
