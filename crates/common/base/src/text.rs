//! Turns a file's bytes into clean text, however an editor saved it.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::problem::Problem;

/// So many first bytes tell an encoding.
pub const START_BYTES: usize = 256;
/// Of a file of certificates or keys.
pub const MAX_PEM_MEBIBYTES: u64 = 16;
const SAVE_AS_UTF8: &str = "save it as UTF-8";

pub struct Decoded {
    pub text: String,
    /// The bytes were not Unicode, so Windows-1252 is a guess.
    pub guessed_encoding: bool,
}

/// Decodes all of `file`, and stops at the limit even if the file never ends.
pub fn read(file: io::Result<impl Read>, most_mebibytes: u64) -> Result<Decoded, Problem> {
    decode(&read_bytes(file, most_mebibytes)?)
}

pub fn read_bytes(file: io::Result<impl Read>, most_mebibytes: u64) -> Result<Vec<u8>, Problem> {
    let (mut bytes, most_bytes) = (Vec::new(), most_mebibytes << 20);
    file.and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes)).map_err(|error| {
        Problem::new(format!("cannot read it: {error}"), "check the path and its permissions")
    })?;
    if bytes.len() as u64 > most_bytes {
        let cause = format!("the file is over the limit of {most_mebibytes} MiB");
        return Err(Problem::new(cause, "check that it is the right one, or split it"));
    }
    Ok(bytes)
}

/// Reads UTF-8, UTF-16 or Windows-1252, drops a byte order mark, and ends lines with `\n`.
pub fn decode(bytes: &[u8]) -> Result<Decoded, Problem> {
    require_readable(bytes)?;
    let (encoding, mark) =
        Encoding::for_bom(bytes).unwrap_or((unmarked_utf16(bytes).unwrap_or(UTF_8), 0));
    let (bytes, mut lines) = (&bytes[mark..], LineDecoder::default());
    let text = match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) => text,
        None if encoding == UTF_8 => {
            let numbered = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..);
            let decoded = numbered.map(|(line, number)| lines.decode(line, number));
            decoded.collect::<Result<String, _>>()?.into()
        }
        None => {
            let next = "look for lines that were added in another encoding, and save it as UTF-8";
            return Err(Problem::new("the file begins as UTF-16, and is damaged", next));
        }
    };
    if text.contains('\0') {
        return Err(Problem::new("this is not a text file", SAVE_AS_UTF8));
    }
    // DOS editors end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a').replace("\r\n", "\n");
    let text = if ends_lines_with_returns(&text) { text.replace('\r', "\n") } else { text };
    Ok(Decoded { text, guessed_encoding: lines.has_guessed() })
}

/// Beside line feeds, a carriage return may be part of a string. But some tools add one last feed.
fn ends_lines_with_returns(text: &str) -> bool {
    let parts = || text.split('\'');
    let is_in_strings =
        || parts().count() % 2 == 1 && !parts().step_by(2).any(|it| it.contains('\r'));
    !text.contains('\n') || !text.trim_end().contains('\n') && !is_in_strings()
}

/// For a file too large to hold, which begins with `start`. UTF-16 becomes UTF-8, and a byte order
/// mark goes. Other bytes stay as they are.
pub fn without_utf16<R: Read>(start: &[u8], file: R) -> impl Read + use<R> {
    let unmarked = unmarked_utf16(start).filter(|_| Encoding::for_bom(start).is_none());
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(file)
}

/// Names the kinds of file that people take for text.
pub fn require_readable(start: &[u8]) -> Result<(), Problem> {
    match start {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            Err(Problem::new("the file is UTF-32", SAVE_AS_UTF8))
        }
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(Problem::new(
            "this is a workbook, a document or a zip archive",
            "unpack it, or save it as plain text or CSV",
        )),
        _ => Ok(()),
    }
}

/// In UTF-16, each space, digit and line end has a zero byte, always on the same side.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let (units, _) = bytes[..bytes.len().min(START_BYTES)].as_chunks::<2>();
    let count = |side: usize| units.iter().filter(|it| it[side] == 0 && it[1 - side] != 0).count();
    let (big, little) = (count(0), count(1));
    let is_common = big.max(little) > units.len() / 8 && !units.contains(&[0, 0]);
    is_common.then_some(if big > little { UTF_16BE } else { UTF_16LE })
}

/// Reads UTF-8 or else Windows-1252. A file with both is damaged, and neither reading is right.
#[derive(Default)]
pub struct LineDecoder {
    first_utf8: Option<u64>,
    first_other: Option<u64>,
}

impl LineDecoder {
    pub fn decode<'a>(&mut self, bytes: &'a [u8], line: u64) -> Result<Cow<'a, str>, Problem> {
        if bytes.contains(&0) {
            let next = "check that it is the right file, or take its zero bytes out";
            return Err(Problem::new(format!("line {line}: this is not text"), next));
        }
        let text = match str::from_utf8(bytes) {
            Ok(text) if text.is_ascii() => return Ok(text.into()),
            Ok(text) => {
                self.first_utf8.get_or_insert(line);
                text.into()
            }
            Err(_) => {
                self.first_other.get_or_insert(line);
                WINDOWS_1252.decode_without_bom_handling(bytes).0
            }
        };
        let (Some(utf8), Some(other)) = (self.first_utf8, self.first_other) else {
            return Ok(text);
        };
        let cause = format!("line {other} is not UTF-8, though line {utf8} is");
        Err(Problem::new(cause, "save the whole file as UTF-8"))
    }

    pub fn has_guessed(&self) -> bool {
        self.first_other.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    }

    fn refusal(bytes: &[u8]) -> String {
        decode(bytes).err().expect("it was read").cause
    }

    #[test]
    fn saved_forms_read_like_the_clean_one() {
        let clean = "€ = 'Zoë'\nFROM t\n";
        let marked = format!("\u{feff}{clean}");
        let forms: [Vec<u8>; 9] = [
            marked.clone().into(),
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            clean.replacen('\n', "\r", 1).into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(clean, u16::to_le_bytes),
            utf16(clean, u16::to_be_bytes),
            b"\x80 = 'Zo\xeb'\nFROM t\n\x1a".to_vec(),
        ];
        for form in forms {
            assert_eq!(decode(&form).unwrap().text, clean);
        }
    }

    #[test]
    fn a_carriage_return_in_a_string_stays() {
        assert_eq!(decode(b"SELECT '\r';\n").unwrap().text, "SELECT '\r';\n");
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        assert!(refusal(b"\x1f\x8b\x08\x00\x00\x00").contains("not text"));
        assert!(refusal(b"PK\x03\x04\x14\x00").contains("workbook"));
        assert!(refusal(b"\xff\xfe\0\0S\0\0\0").contains("UTF-32"));
        assert!(refusal(b"\xff\xfeS\0E\0L").contains("UTF-16"));
        assert_eq!(refusal(b"'Zo\xc3\xab'\n-- Zo\xeb\n"), "line 2 is not UTF-8, though line 1 is");
    }

    #[test]
    fn an_endless_file_is_refused_at_the_limit() {
        assert!(read(Ok(io::repeat(b' ').take(1 << 20)), 1).is_ok());
        assert!(read(Ok(io::repeat(b' ')), 1).err().unwrap().cause.contains("limit of 1 MiB"));
    }
}
