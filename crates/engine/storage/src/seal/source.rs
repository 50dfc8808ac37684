//! The bytes of a text input, cut into records of bounded length and decoded.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_8859_2, WINDOWS_1250, WINDOWS_1252, WINDOWS_1254};
use encoding_rs_io::DecodeReaderBytesBuilder;
use itertools::Itertools;
use planwright_base::text::{self, LineDecoder};
use planwright_types::{Error, Result};

use super::budget::Budget;
use super::input::cannot_read;
use crate::invalid;

const NAME_THE_ENCODING: &str = "save it as UTF-8, or name its encoding, as in \
    --encoding windows-1251, --encoding shift_jis or --encoding windows-1252";
/// Of the lines that are not UTF-8, so much is enough to tell their language.
const SAMPLE_BYTES: usize = 1 << 16;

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
    /// The first lines that are not UTF-8, and the number of the very first.
    sample: Option<(Vec<u8>, u64)>,
}

impl Source {
    pub fn new(bytes: Box<dyn Read>, budget: Budget, has_named_encoding: bool) -> Source {
        let bytes = BufReader::with_capacity(1 << 16, bytes);
        Source { bytes, decoder: LineDecoder::default(), budget, has_named_encoding, sample: None }
    }

    pub fn decode<'a>(&mut self, bytes: &'a [u8], line: u64) -> Result<Cow<'a, str>> {
        let text = self.decoder.decode(bytes, line).map_err(invalid)?;
        self.budget.require_row(text.len(), line)?;
        if let Cow::Owned(_) = text {
            let (sample, _) = self.sample.get_or_insert((Vec::new(), line));
            sample.extend(bytes.iter().chain(b"\n").take(SAMPLE_BYTES - sample.len()));
        }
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
    pub fn note(&self) -> Result<Option<String>> {
        let Some((sample, line)) = &self.sample else { return Ok(None) };
        let Some(name) = likelier_encoding(sample).map(Encoding::name) else {
            let note = "it is not UTF-8, and was read as Windows-1252; --encoding names another";
            return Ok(Some(note.into()));
        };
        Err(Error::invalid(
            format!("line {line} is not UTF-8, and the text reads more like {name} than Western"),
            format!("save it as UTF-8, or add --encoding {name} or --encoding windows-1252"),
        ))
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

/// One that has other letters than Windows-1252 for the text, as `Dvořák` for `Dvoøák`.
fn likelier_encoding(sample: &[u8]) -> Option<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, true);
    let guess = Some(detector.guess(None, Utf8Detection::Deny)).filter(|it| it.is_single_byte())?;
    let [western, other] = [WINDOWS_1252, guess].map(|it| it.decode_without_bom_handling(sample).0);
    let differing = western.chars().zip(other.chars()).filter(|(ours, theirs)| {
        // `£5` is no evidence of Polish.
        ours != theirs && ours.is_alphabetic()
    });
    // On one letter, as in `Tromsø` or `naïve`, the detector tends to guess Baltic.
    let needed = if [WINDOWS_1250, ISO_8859_2, WINDOWS_1254].contains(&guess) { 1 } else { 2 };
    (differing.unique().count() >= needed).then_some(guess)
}

/// Read as Windows-1252, other scripts become runs of accents, and Polish, DOS and old Mac
/// text has signs inside words.
fn is_western(guess: &str) -> bool {
    let is_run = |(a, b, c, d): (char, char, char, char)| {
        [a, b, c, d].iter().all(|it| !it.is_ascii() && !it.is_whitespace())
            && [a, b, c] != [b, c, d]
    };
    let has_sign = |(before, sign, after): (char, char, char)| {
        before.is_alphabetic() && "³¹¿£¥¼¾¯‚„”†‡Ÿ".contains(sign) && after.is_alphabetic()
    };
    !guess.contains(|it| ('\u{80}'..='\u{9f}').contains(&it))
        && !guess.chars().tuple_windows().any(is_run)
        && !guess.chars().tuple_windows().any(has_sign)
}
