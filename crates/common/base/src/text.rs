//! Turns bytes into text. This is the only place that knows of encodings: `encoding_rs` decodes,
//! and `chardetng` tells Windows-1252 from the other encodings that are not Unicode.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::Encoding;
use encoding_rs::{
    ISO_8859_2, ISO_8859_4, ISO_8859_13, UTF_8, WINDOWS_1250, WINDOWS_1252, WINDOWS_1254,
    WINDOWS_1257, WINDOWS_1258,
};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::problem::Problem;

/// Of a file of certificates or keys.
pub const MAX_PEM_MEBIBYTES: u64 = 16;
pub const SAVE_AS_UTF8: &str = "save it as UTF-8";
/// A longer line is checked in pieces.
const PIECE_BYTES: usize = 64 << 10;
/// `chardetng` is slow, so it sees only this much of the lines that are not UTF-8.
const SAMPLE_BYTES: usize = 256 << 10;
/// Excel can save CSV in the code pages of DOS and the old Mac, which `chardetng` does not know.
/// These bytes are letters there. In Windows-1252 they are unassigned, or never inside a word.
const DOS_AND_MAC_LETTERS: &[u8] = b"\x81\x82\x84\x86\x87\x8d\x8f\x90\x94\x9d\x9f";

pub struct Decoded {
    pub text: String,
    /// The bytes were not Unicode, so Windows-1252 is a guess.
    pub guessed_encoding: bool,
}

/// Decodes all of `file`, and stops at the limit even if the file never ends.
pub fn read(file: io::Result<impl Read>, max_mebibytes: u64) -> Result<Decoded, Problem> {
    decode(&read_bytes(file, max_mebibytes)?)
}

pub fn read_bytes(file: io::Result<impl Read>, max_mebibytes: u64) -> Result<Vec<u8>, Problem> {
    let (mut bytes, max_bytes) = (Vec::new(), max_mebibytes << 20);
    file.and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > max_bytes {
        let cause = format!("the file is over the limit of {max_mebibytes} MiB");
        return Err(Problem::new(cause, "check that it is the right one, or split it"));
    }
    Ok(bytes)
}

fn unreadable(error: io::Error) -> Problem {
    Problem::new(format!("cannot read it: {error}"), "check the path and its permissions")
}

/// Decodes a file that is in memory, and ends its lines with `\n`.
pub fn decode(bytes: &[u8]) -> Result<Decoded, Problem> {
    refuse_archive(bytes)?;
    let guess = detect(bytes, None).map_err(unreadable)??;
    let (text, encoding, is_damaged) = guess.unwrap_or(UTF_8).decode(bytes);
    if is_damaged {
        let next = "look for lines that were added in another encoding, and save it as UTF-8";
        let cause = format!("the file begins as {}, and is damaged", encoding.name());
        return Err(Problem::new(cause, next));
    }
    // DOS editors end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a').replace("\r\n", "\n");
    let text = if ends_lines_with_returns(&text) { text.replace('\r', "\n") } else { text };
    Ok(Decoded { text, guessed_encoding: guess.is_some() })
}

/// Changes a file's text, and keeps its encoding. `change` sees its line ends and its byte order mark.
pub fn edit(
    bytes: &[u8],
    change: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<Vec<u8>, Problem> {
    let guess = detect(bytes, None).map_err(unreadable)??;
    let encoding = Encoding::for_bom(bytes).map(|it| it.0).or(guess).unwrap_or(UTF_8);
    let text = change(&encoding.decode_without_bom_handling(bytes).0)?;
    let (bytes, written_as, is_damaged) = encoding.encode(&text);
    if is_damaged || written_as != encoding {
        let cause = format!("the new text cannot be written as {}", encoding.name());
        return Err(Problem::new(cause, SAVE_AS_UTF8));
    }
    Ok(bytes.into_owned())
}

/// Beside line feeds, a carriage return may be part of a string. But some tools add one last feed.
fn ends_lines_with_returns(text: &str) -> bool {
    let parts = || text.split('\'');
    let is_in_strings =
        || parts().count() % 2 == 1 && !parts().step_by(2).any(|it| it.contains('\r'));
    !text.contains('\n') || !text.trim_end().contains('\n') && !is_in_strings()
}

/// Decodes a stream to UTF-8. A byte order mark outranks `encoding`, and is dropped. With neither,
/// the bytes pass as they are.
pub fn decoder<R: Read>(bytes: R, encoding: Option<&'static Encoding>) -> impl Read + use<R> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).strip_bom(true);
    builder.utf8_passthru(encoding.is_none()).build(bytes)
}

/// For one entry of a server's log, where each database writes in its own encoding. `other` is
/// that of the entries that are not UTF-8. The text is borrowed only from one that is.
pub fn decode_entry<'a>(bytes: &'a [u8], other: Option<&'static Encoding>) -> Cow<'a, str> {
    let legacy = |_| other.unwrap_or(WINDOWS_1252).decode_without_bom_handling(bytes).0;
    str::from_utf8(bytes).map_or_else(legacy, Cow::Borrowed)
}

/// The encoding to give [`decoder`]: none for Unicode, or else Windows-1252. Text that neither
/// would read rightly is refused. `advice` tells a user who can name an encoding how to.
///
/// It reads to the end, in bounded memory, since the first byte beyond ASCII may be the last.
pub fn detect(
    bytes: impl Read,
    advice: Option<&str>,
) -> io::Result<Result<Option<&'static Encoding>, Problem>> {
    let next = advice.unwrap_or(SAVE_AS_UTF8);
    let mut reader = BufReader::with_capacity(PIECE_BYTES, decoder(bytes, None));
    let (mut piece, mut sample, mut line) = (Vec::new(), Vec::new(), 1_u64);
    let (mut first_utf8, mut first_other) = (None, None);
    loop {
        let length = reader.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', &mut piece)?;
        if piece.is_empty() {
            break;
        } else if let Err(problem) = refuse_zero_bytes(&piece, next) {
            return Ok(Err(problem.at(format_args!("line {line}"))));
        }
        // A character that the piece cuts in two stays for the next one.
        let end = match str::from_utf8(&piece) {
            Err(cut) if length == PIECE_BYTES && cut.error_len().is_none() => cut.valid_up_to(),
            _ => piece.len(),
        };
        if !piece.is_ascii() {
            // A record may also end in a carriage return, or in JSON's brace.
            for record in piece[..end].split_inclusive(|byte| matches!(byte, b'\r' | b'}')) {
                if str::from_utf8(record).is_err() {
                    first_other.get_or_insert(line);
                    sample.extend(record.iter().take(SAMPLE_BYTES - sample.len()));
                } else if !record.is_ascii() {
                    first_utf8.get_or_insert(line);
                }
            }
        }
        line += u64::from(piece.ends_with(b"\n"));
        piece.drain(..end);
    }
    let Some(line) = first_other else { return Ok(Ok(None)) };
    let (why, next) = match (other_encoding(&sample, advice.is_some()), first_utf8) {
        (Some(other), _) => (format!("and looks like {other}"), next),
        (None, Some(utf8)) => (format!("though line {utf8} is"), "save the whole file as UTF-8"),
        (None, None) => return Ok(Ok(Some(WINDOWS_1252))),
    };
    Ok(Err(Problem::new(format!("line {line} is not UTF-8, {why}"), next)))
}

/// What `chardetng` takes `sample` for, if that has other words than Windows-1252, as `Dvořák`
/// for `Dvoøák`.
fn other_encoding(sample: &[u8], can_be_named: bool) -> Option<&'static str> {
    let sample = [b"\n", sample, b"\n"].concat();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    let (mut changed, mut is_dos_or_mac) = (BTreeSet::new(), false);
    for &[before, byte, after] in sample.array_windows().filter(|[_, it, _]| !it.is_ascii()) {
        let [western, guessed] = [WINDOWS_1252, guess].map(|it| it.decode(&[byte]).0.into_owned());
        let is_inside = [before, after].iter().all(|it| it.is_ascii_alphabetic() || !it.is_ascii());
        // The detector is made for prose, and takes `£5` for Polish. So signs do not count.
        if western != guessed && (is_inside || western.contains(char::is_alphabetic)) {
            changed.insert(byte);
        }
        is_dos_or_mac |= DOS_AND_MAC_LETTERS.contains(&byte)
            && [before, after].iter().all(u8::is_ascii_alphabetic);
    }
    // Nor does one letter, as `Tromsø` passes for Baltic. But one may be all that sets Czech or
    // Turkish apart, so a user who has an option to answer with is asked.
    let asks = can_be_named && [WINDOWS_1250, ISO_8859_2, WINDOWS_1254].contains(&guess);
    // `Liège fenêtre` passes for Czech too, so without an option a Latin guess settles nothing.
    let latin = [
        WINDOWS_1250,
        ISO_8859_2,
        WINDOWS_1254,
        WINDOWS_1257,
        ISO_8859_4,
        ISO_8859_13,
        WINDOWS_1258,
    ];
    let counts = can_be_named || !latin.contains(&guess);
    let is_other = counts && changed.len() > usize::from(!asks);
    // One short word is too little for the detector, but no Western word has four accents in a row.
    let is_script = |[a, b, c, d]: &[u8; 4]| a & b & c & d >= 0xc0 && [a, b, c] != [b, c, d];
    let is_unknown = is_dos_or_mac || sample.array_windows().any(is_script);
    is_other.then(|| guess.name()).or(is_unknown.then_some("a DOS, Mac or other code page"))
}

pub fn refuse_zero_bytes(bytes: &[u8], next: &str) -> Result<(), Problem> {
    let cause = "it has zero bytes: it is UTF-16 without a byte order mark, UTF-32, or not text";
    if bytes.contains(&0) { Err(Problem::new(cause, next)) } else { Ok(()) }
}

/// Names the kinds of file that people take for text.
pub fn refuse_archive(start: &[u8]) -> Result<(), Problem> {
    if !start.starts_with(b"PK\x03\x04") && !start.starts_with(b"\xd0\xcf\x11\xe0") {
        return Ok(());
    }
    let cause = "this is a workbook, a document or a zip archive";
    Err(Problem::new(cause, "unpack it, or save it as plain text or CSV"))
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
        let forms: [Vec<u8>; 7] = [
            marked.clone().into(),
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            clean.replacen('\n', "\r", 1).into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            b"\x80 = 'Zo\xeb'\nFROM t\n\x1a".to_vec(),
        ];
        for form in forms {
            assert_eq!(decode(&form).unwrap().text, clean);
        }
    }

    #[test]
    fn a_few_western_letters_or_signs_are_not_taken_for_another_encoding() {
        for text in ["Liège", "Liège fenêtre", "Tromsø Ærø", "naïve", "£5", "µg", "m³", "“a” – ‘b’"]
        {
            let Decoded { text: read, guessed_encoding } =
                decode(&WINDOWS_1252.encode(text).0).expect(text);
            assert_eq!((&*read, guessed_encoding), (text, true));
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
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert!(refusal(&utf16("'Zoë'", order)).contains("UTF-16 without a byte order mark"));
        }
        assert!(refusal(b"\xff\xfeS\0E\0L").contains("begins as UTF-16"));
        assert!(refusal(b"name\n\xc8\xe2\xe0\xed\n").contains("line 2 is not UTF-8"));
        assert!(refusal(b"\xef\xbb\xbf'Zo\xeb'").contains("begins as UTF-8"));
        assert_eq!(refusal(b"'Zo\xc3\xab'\n-- Zo\xeb\n"), "line 2 is not UTF-8, though line 1 is");
        for dos_or_mac in [&b"K\x94ln"[..], b"H\x82l\x8ane", b"M\x9fller", b"cr\x8fme"] {
            assert!(refusal(dos_or_mac).contains("line 1 is not UTF-8, and looks like"));
        }
        assert_eq!(
            refusal(b"SELECT\n'\xcc\xee\xf1\xea\xe2\xe0'"),
            "line 2 is not UTF-8, and looks like windows-1251"
        );
    }

    #[test]
    fn the_last_byte_of_a_long_file_counts() {
        // Some of these lengths put the end of a piece inside a character.
        for length in (PIECE_BYTES - 4..=PIECE_BYTES).chain([20 * PIECE_BYTES]) {
            let ascii = " ".repeat(length);
            let clean = format!("{ascii}€ caf\u{e9}");
            for bytes in [clean.as_bytes(), &WINDOWS_1252.encode(&clean).0] {
                assert!(decode(bytes).unwrap().text == clean, "{length}");
            }
            for end in ["\n", "\r", "}"] {
                let mixed = ["Zoë".as_bytes(), end.as_bytes(), ascii.as_bytes(), b"Zo\xeb"];
                assert!(refusal(&mixed.concat()).contains("though line 1 is"), "{length}");
            }
        }
    }

    #[test]
    fn an_endless_file_is_refused_at_the_limit() {
        assert!(read(Ok(io::repeat(b' ').take(1 << 20)), 1).is_ok());
        assert!(read(Ok(io::repeat(b' ')), 1).err().unwrap().cause.contains("limit of 1 MiB"));
    }
}
