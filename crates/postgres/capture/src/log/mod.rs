//! Reads server logs as a stream: bytes, then entries, then each session's calls.
//!
//! The format is told entry by entry, so a log may start anywhere, and files may be joined.

mod frames;
mod input;
mod message;
mod pairing;
mod prefix;
mod sessions;
mod structured;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use frames::{Format, Frame, Frames};
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_base::text::{self, Encoding, SAVE_AS_UTF8};
use prefix::Prefix;
use sessions::Sessions;
use structured::CsvParser;

use super::ranking::Ranking;
use super::{Capture, Filter, LeftOut, Sender, Skipped};

#[derive(Debug, Clone, Default)]
pub struct LogOptions {
    /// The server's `log_line_prefix`. Without it, the common ones are recognised.
    pub prefix: Option<String>,
    /// Of entries that are not UTF-8.
    pub encoding: Option<String>,
}

#[derive(Default)]
pub struct LogReader {
    prefix: Prefix,
    encoding: Option<&'static Encoding>,
    csv: CsvParser,
    /// A file's last stderr entry. Only the next file shows whether it is whole.
    held_back: Option<Vec<u8>>,
    sessions: Sessions,
    skipped: BTreeMap<Skipped, u64>,
    warnings: Vec<Warning>,
    entries: u64,
    /// The entries that were decoded on a guess.
    guessed: u64,
    formats_with_calls: BTreeSet<Format>,
}

/// One part of a server's message. In stderr each has a line of its own.
struct Entry<'a> {
    part: Part,
    text: &'a str,
    origin: &'a Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Log,
    Error,
    /// A notice, a warning or the like.
    OtherMessage,
    Detail,
    /// The statement that caused the message.
    Statement,
    /// A hint, a context or the like.
    OtherField,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Origin {
    /// A hash of the process or session id.
    session: Option<u64>,
    /// The prefix has `[7-1]`. That is the first line of process 7, which is never a duration or a
    /// detail, or else the seventh line of an unknown process.
    is_first_line: bool,
    sender: Sender,
    query_id: Option<i64>,
}

impl Part {
    const LABELS: [(&str, Part); 15] = [
        ("LOG", Part::Log),
        ("DETAIL", Part::Detail),
        ("STATEMENT", Part::Statement),
        ("ERROR", Part::Error),
        ("FATAL", Part::Error),
        ("PANIC", Part::Error),
        ("DEBUG", Part::OtherMessage),
        ("INFO", Part::OtherMessage),
        ("NOTICE", Part::OtherMessage),
        ("WARNING", Part::OtherMessage),
        ("HINT", Part::OtherField),
        ("QUERY", Part::OtherField),
        ("CONTEXT", Part::OtherField),
        ("LOCATION", Part::OtherField),
        ("BACKTRACE", Part::OtherField),
    ];

    fn labelled(label: &str) -> Option<Part> {
        Part::LABELS.iter().find(|it| it.0 == label).map(|it| it.1)
    }
}

impl LogReader {
    pub fn new(options: &LogOptions, filter: &Filter) -> Result<LogReader, Problem> {
        Ok(LogReader {
            prefix: Prefix::new(options.prefix.as_deref())?,
            encoding: options.encoding.as_deref().map(input::encoding_named).transpose()?,
            sessions: Sessions::new(Ranking::new(filter.clone())),
            ..LogReader::default()
        })
    }

    /// Sessions carry on from the file before. A file that breaks off gives what it holds.
    pub fn read(&mut self, name: &str, file: impl Read) -> Result<(), Problem> {
        let mut frames = Frames::new(input::unpack(file).map_err(|problem| problem.at(name))?);
        self.take_held_back(frames.is_mid_entry().then_some(Skipped::CutOff));
        let entries_before = self.entries;
        let mut first_line = None;
        while let Some(frame) = frames.next() {
            let Frame { format, bytes, defect, is_last, .. } = frame;
            first_line.get_or_insert_with(|| text::refuse_zero_bytes(bytes, SAVE_AS_UTF8));
            let is_entry = || self.prefix.split(&String::from_utf8_lossy(bytes)).is_some();
            if is_last && format == Format::Stderr && defect.is_none() && is_entry() {
                self.held_back = Some(bytes.to_owned());
            } else {
                self.take(&frame);
            }
        }
        if let Some(error) = frames.error {
            *self.skipped.entry(Skipped::RestOfFile).or_default() += 1;
            let message = format!("{name} breaks off ({error}); what came before was read");
            self.warnings.push(Warning::new(WarningCode::DamagedFile, message));
        } else if self.entries == entries_before && self.held_back.is_none() {
            let why = first_line.and_then(Result::err).map(|it| format!(" ({it})"));
            let message =
                format!("{name} has no entry of a PostgreSQL log{}", why.unwrap_or_default());
            self.warnings.push(Warning::new(WarningCode::NoEntries, message));
        }
        Ok(())
    }

    fn take_held_back(&mut self, defect: Option<Skipped>) {
        if let Some(bytes) = &self.held_back.take() {
            self.take(&Frame { format: Format::Stderr, bytes, lines: 1, defect, is_last: true });
        }
    }

    fn take(&mut self, frame: &Frame) {
        if let Err(reason) = self.parse(frame) {
            let count = if reason == Skipped::StrayLine { frame.lines } else { 1 };
            *self.skipped.entry(reason).or_default() += count;
        }
    }

    fn parse(&mut self, frame: &Frame) -> Result<(), Skipped> {
        let text = text::decode_entry(frame.bytes, self.encoding);
        self.guessed += u64::from(self.encoding.is_none() && matches!(text, Cow::Owned(_)));
        let calls_before = self.sessions.calls;
        let taken = match frame.format {
            Format::Stderr => self.take_stderr(&text, frame.defect),
            _ if frame.defect == Some(Skipped::TooLong) => Err(Skipped::TooLong),
            Format::Csv | Format::Json => {
                let record = match frame.format {
                    Format::Csv => self.csv.parse(&text),
                    _ => structured::parse_json(&text),
                };
                let record = record.ok_or(frame.defect.unwrap_or(Skipped::Malformed))?;
                self.entries += 1;
                record.entries().try_for_each(|entry| self.sessions.take(&entry))
            }
        };
        if self.sessions.calls > calls_before {
            self.formats_with_calls.insert(frame.format);
        }
        taken
    }

    fn take_stderr(&mut self, text: &str, defect: Option<Skipped>) -> Result<(), Skipped> {
        let (origin, part, body) = self.prefix.split(text).ok_or(Skipped::StrayLine)?;
        self.entries += 1;
        // Whatever is missing after a semicolon, the statement before it is whole.
        if let Some(defect) =
            defect.filter(|&defect| defect != Skipped::CutOff || !body.ends_with(';'))
        {
            self.sessions.note_gap(&origin, part);
            return Err(defect);
        }
        let text =
            if body.contains('\n') { Cow::from(body.replace("\n\t", "\n")) } else { body.into() };
        self.sessions.take(&Entry { part, text: &text, origin: &origin })
    }

    pub fn finish(mut self, top: usize) -> Result<Capture, Problem> {
        self.take_held_back(None);
        if self.entries == 0 {
            let next = match self.prefix {
                Prefix::Guessed => "name a server's log in the stderr, csvlog or jsonlog format",
                Prefix::Given(_) => "give --log-line-prefix as SHOW log_line_prefix prints it",
            };
            let cause = self.warnings.pop().map(|warning| warning.message);
            return Err(Problem::new(cause.unwrap_or_else(|| "no log was read".to_owned()), next));
        }
        let (ranking, unattributed) = self.sessions.finish();
        let mut capture = ranking.finish(top);
        if unattributed > 0 {
            *self.skipped.entry(Skipped::Unattributed).or_default() += unattributed;
        }
        if self.skipped.contains_key(&Skipped::Unattributed) {
            let message = "the log's sessions cannot be told apart, so durations and values that \
                           may be another session's are not used; give --log-line-prefix, or add \
                           [%p] to the server's log_line_prefix";
            self.warnings.push(Warning::new(WarningCode::UnknownSessions, message));
        }
        if capture.calls == 0 && self.skipped.keys().all(|&reason| reason == Skipped::StrayLine) {
            return Err(Problem::new(
                "the log holds no statement",
                "set log_min_duration_statement = 0 (or a threshold) and lc_messages = 'C' on \
                 the server, and capture again after some traffic",
            ));
        }
        if capture.queries.is_empty() && capture.left_out.contains_key(&LeftOut::UnknownSender) {
            return Err(Problem::new(
                "the log's lines do not show the database, user or application to filter by",
                "give the server's setting with --log-line-prefix; it needs %d, %u or %a",
            ));
        }
        if self.guessed > 0 {
            let message = format!(
                "{} of the entries are not UTF-8, and were read as Windows-1252; if that is \
                 wrong, give --encoding",
                self.guessed
            );
            self.warnings.push(Warning::new(WarningCode::GuessedEncoding, message));
        }
        if self.formats_with_calls.len() > 1 {
            let message = "statements were found in more than one format; if the server wrote \
                           each to several logs, it is counted several times";
            self.warnings.push(Warning::new(WarningCode::SeveralFormats, message));
        }
        capture.warnings.splice(..0, self.warnings);
        Ok(Capture { skipped: self.skipped, ..capture })
    }
}
