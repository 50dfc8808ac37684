//! The bytes of a text input, cut into records of bounded length and decoded.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;
use planwright_plan::text::{self, LineDecoder};
use planwright_values::{Error, Result};

use super::budget::Budget;
use super::input::cannot_read;
use crate::invalid;

const NAME_THE_ENCODING: &str = "save it as UTF-8, or name its encoding, as in \
    --encoding windows-1251, --encoding shift_jis or --encoding windows-1252";

/// `bytes`, which begin with `start`, as UTF-8 if they are UTF-16 or the `encoding` is named.
pub fn decoded(
    start: &[u8],
    bytes: Box<dyn Read>,
    encoding: Option<&str>,
) -> Result<Box<dyn Read>> {
    text::require_readable(start).map_err(invalid)?;
    let Some(label) = encoding else { return Ok(Box::new(text::without_utf16(start, bytes))) };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(format!("there is no encoding {label}"), NAME_THE_ENCODING)
    })?;
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(builder.encoding(Some(encoding)).bom_override(true).strip_bom(true).build(bytes)))
}

pub struct Source {
    bytes: BufReader<Box<dyn Read>>,
    decoder: LineDecoder,
    pub budget: Budget,
    has_named_encoding: bool,
}

impl Source {
    pub fn new(bytes: Box<dyn Read>, budget: Budget, has_named_encoding: bool) -> Source {
        let bytes = BufReader::with_capacity(1 << 16, bytes);
        Source { bytes, decoder: LineDecoder::default(), budget, has_named_encoding }
    }

    pub fn decode<'a>(&mut self, bytes: &'a [u8], line: u64) -> Result<Cow<'a, str>> {
        let text = self.decoder.decode(bytes, line).map_err(invalid)?;
        self.budget.require_row(text.len(), line)?;
        let cause = match &text {
            Cow::Owned(guess) if !is_western(guess) => "is not UTF-8, nor does it read as Western",
            _ if self.has_named_encoding && text.contains(char::REPLACEMENT_CHARACTER) => {
                "is not in the encoding that was named"
            }
            _ => return Ok(text),
        };
        Err(Error::invalid(format!("line {line} {cause}"), NAME_THE_ENCODING))
    }

    /// On what was read so far.
    pub fn note(&self) -> Option<String> {
        let note = "it is not UTF-8, and was read as Windows-1252; --encoding names another";
        self.decoder.has_guessed().then(|| note.into())
    }

    /// Appends bytes until `end`, which is shown them a block at a time, says how many are left
    /// to take. False if the input ended first.
    pub fn read_record(
        &mut self,
        record: &mut Vec<u8>,
        line: u64,
        mut end: impl FnMut(&[u8]) -> Option<usize>,
    ) -> Result<bool> {
        loop {
            let block = self
                .bytes
                .fill_buf()
                .map_err(|error| cannot_read(error).at(format!("line {line}")))?;
            if block.is_empty() {
                return Ok(false);
            }
            let found = end(block);
            let length = found.unwrap_or(block.len());
            record.extend_from_slice(&block[..length]);
            self.bytes.consume(length);
            self.budget.require_row(record.len(), line)?;
            if found.is_some() {
                return Ok(true);
            }
        }
    }
}

/// Read as Windows-1252, other scripts become runs of accents, and Polish has signs inside words.
fn is_western(guess: &str) -> bool {
    let is_run = |(a, b, c, d): (char, char, char, char)| {
        [a, b, c, d].iter().all(|it| !it.is_ascii() && !it.is_whitespace())
    };
    let has_sign = |(before, sign, after): (char, char, char)| {
        before.is_alphabetic() && "³¹¿£¥¼¾¯".contains(sign) && after.is_alphabetic()
    };
    !guess.contains(|it| ('\u{80}'..='\u{9f}').contains(&it))
        && !guess.chars().tuple_windows().any(is_run)
        && !guess.chars().tuple_windows().any(has_sign)
}
