//! The bytes of a text input as UTF-8, cut into records of bounded length.

use std::io::{BufRead, BufReader, Read};

use planwright_base::text;
use planwright_types::{Error, Result};

use super::budget::Budget;
use super::input::cannot_read;
use crate::invalid;

pub const NAME_THE_ENCODING: &str = "save it as UTF-8, or name its encoding, as in \
    --encoding windows-1252, --encoding windows-1251, --encoding shift_jis or --encoding utf-16le";

pub struct Source {
    bytes: BufReader<Box<dyn Read>>,
    pub budget: Budget,
    /// The bytes were decoded from a given encoding, so U+FFFD stands for those that did not fit it.
    is_decoded: bool,
}

impl Source {
    pub fn new(bytes: Box<dyn Read>, budget: Budget, is_decoded: bool) -> Source {
        Source { bytes: BufReader::with_capacity(1 << 16, bytes), budget, is_decoded }
    }

    pub fn as_text<'a>(&self, record: &'a [u8], line: u64) -> Result<&'a str> {
        text::refuse_zero_bytes(record, NAME_THE_ENCODING)
            .map_err(|problem| invalid(problem.at(format_args!("line {line}"))))?;
        let fits = |text: &&str| !self.is_decoded || !text.contains(char::REPLACEMENT_CHARACTER);
        str::from_utf8(record).ok().filter(fits).ok_or_else(|| {
            let cause = format!("line {line} is not in the encoding that was named or marked");
            Error::invalid(cause, NAME_THE_ENCODING)
        })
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
