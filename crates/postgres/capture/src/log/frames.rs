//! Cuts a log into the bytes of its entries, none longer than a fixed limit.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::Skipped;

/// Room for the longest statement that a workload takes, and as much again in values.
const MAX_BYTES: usize = 2 << 20;

/// The time, user, database, process, client, session id and line number.
static CSV_START: LazyLock<Regex> = LazyLock::new(|| {
    let (time, name) = (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[^,]*", r#"(?:"(?:[^"]|"")*"|[^",]*)"#);
    let start =
        format!(r#"(?-u)^"?{time},{name},{name},"?\d+"?,{name},"?[0-9a-f]+\.[0-9a-f]+"?,"?\d+"?,"#);
    Regex::new(&start).expect("the pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Stderr,
    Csv,
    Json,
}

pub struct Frame<'a> {
    pub format: Format,
    /// Without the last line's end.
    pub bytes: &'a [u8],
    pub lines: u64,
    pub defect: Option<Skipped>,
    pub is_last: bool,
}

pub struct Frames<R> {
    reader: R,
    /// The next line, or as much of it as fits. Empty at the end.
    line: Vec<u8>,
    line_has_odd_quotes: bool,
    entry: Vec<u8>,
    /// What ended the reading early.
    pub error: Option<io::Error>,
}

impl<R: BufRead> Frames<R> {
    pub fn new(reader: R) -> Frames<R> {
        let (line, entry) = (Vec::new(), Vec::new());
        let mut frames = Frames { reader, line, line_has_odd_quotes: false, entry, error: None };
        frames.advance();
        frames
    }

    /// Whether the next line continues a stderr entry.
    pub fn is_mid_entry(&self) -> bool {
        self.line.starts_with(b"\t")
    }

    pub fn next(&mut self) -> Option<Frame<'_>> {
        while !self.line.is_empty() && self.line.trim_ascii().is_empty() {
            self.advance();
        }
        let format = match &self.line[..] {
            [] => return None,
            [b'{', rest @ ..] if rest.trim_ascii_start().starts_with(b"\"") && !has_label(rest) => {
                Format::Json
            }
            line if starts_csv(line) => Format::Csv,
            _ => Format::Stderr,
        };
        self.entry.clear();
        let (mut lines, mut in_quotes) = (0, false);
        loop {
            let room = MAX_BYTES + 1 - self.entry.len();
            self.entry.extend_from_slice(&self.line[..self.line.len().min(room)]);
            in_quotes ^= self.line_has_odd_quotes;
            lines += 1;
            self.advance();
            let continues = match format {
                Format::Stderr => self.is_mid_entry(),
                Format::Csv => in_quotes && !self.line.is_empty() && !cannot_be_quoted(&self.line),
                Format::Json => false,
            };
            if !continues {
                break;
            }
        }
        let defect = if self.entry.len() > MAX_BYTES {
            Some(Skipped::TooLong)
        } else {
            let is_open = format == Format::Csv && in_quotes;
            (is_open || !self.entry.ends_with(b"\n")).then_some(Skipped::CutOff)
        };
        // Only the entry's own end shows that line ends were converted: a value may hold any.
        if self.entry.ends_with(b"\r\n") {
            self.entry = without_returns(&self.entry);
        }
        let bytes = self.entry.strip_suffix(b"\n").unwrap_or(&self.entry);
        Some(Frame { format, bytes, lines, defect, is_last: self.line.is_empty() })
    }

    fn advance(&mut self) {
        self.line.clear();
        self.line_has_odd_quotes = false;
        while self.error.is_none() {
            let buffer = match self.reader.fill_buf() {
                Ok([]) => return,
                Ok(buffer) => buffer,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return self.error = Some(error),
            };
            let end = memchr::memchr(b'\n', buffer);
            let length = end.map_or(buffer.len(), |end| end + 1);
            let mut piece = &buffer[..length];
            // A file that was truncated under its writer starts with a hole.
            while let ([0, rest @ ..], true) = (piece, self.line.is_empty()) {
                piece = rest;
            }
            self.line_has_odd_quotes ^= memchr::memchr_iter(b'"', piece).count() % 2 == 1;
            let room = MAX_BYTES + 1 - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            self.reader.consume(length);
            if end.is_some() {
                return;
            }
        }
    }
}

/// For a `log_line_prefix` that looks like JSON. In real JSON, a label would be inside a string.
fn has_label(line: &[u8]) -> bool {
    let label = memchr::memmem::find(line, b":  ");
    label.is_some_and(|at| {
        line[..at].last().is_some_and(u8::is_ascii_uppercase)
            && !line[..at].contains(&b'\\')
            && memchr::memchr_iter(b'"', &line[..at]).count().is_multiple_of(2)
    })
}

fn starts_csv(line: &[u8]) -> bool {
    line.iter().take(40).any(|&byte| byte == b',') && CSV_START.is_match(line)
}

/// Inside a quoted field every quote is doubled. So a record's start with a single one is a real
/// start, after a record that was cut off, and no text that merely looks like one.
fn cannot_be_quoted(line: &[u8]) -> bool {
    let after_time = line.iter().position(|&byte| byte == b',').map(|comma| &line[comma..]);
    matches!(after_time, Some([b',', b'"', next, ..]) if !b"\",".contains(next)) && starts_csv(line)
}

fn without_returns(bytes: &[u8]) -> Vec<u8> {
    let is_kept = |&at: &usize| !bytes[at..].starts_with(b"\r\n");
    (0..bytes.len()).filter(is_kept).map(|at| bytes[at]).collect()
}
