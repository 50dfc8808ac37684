//! Turns a file's bytes into clean text, however an editor saved it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::problem::Problem;

pub struct Decoded {
    pub text: String,
    /// The bytes were not Unicode, so Windows-1252 is a guess.
    pub guessed_encoding: bool,
}

/// Reads UTF-8, UTF-16 or Windows-1252, drops a byte order mark, and ends lines with `\n`.
pub fn decode(bytes: &[u8]) -> Result<Decoded, Problem> {
    let declared = Encoding::for_bom(bytes).or(match bytes {
        [0, 1..=0x7f, ..] => Some((UTF_16BE, 0)),
        [1..=0x7f, 0, ..] => Some((UTF_16LE, 0)),
        _ => None,
    });
    let mut guessed_encoding = false;
    let text = match (declared, str::from_utf8(bytes)) {
        (Some((encoding, mark)), _) => {
            encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        }
        (None, Ok(text)) => Some(Cow::Borrowed(text)),
        (None, Err(_)) => {
            guessed_encoding = true;
            Some(WINDOWS_1252.decode_without_bom_handling(bytes).0)
        }
    };
    let text = text
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| Problem::new("this is not a text file", "save it as UTF-8"))?;
    // DOS editors end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a');
    let text =
        if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") };
    Ok(Decoded { text, guessed_encoding })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_read_like_the_clean_one() {
        let clean = "SELECT 'Zoë'\nFROM t\n";
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms: [Vec<u8>; 6] = [
            format!("\u{feff}{clean}").into(),
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            utf16(&format!("\u{feff}{clean}")),
            utf16(clean),
            b"SELECT 'Zo\xeb'\nFROM t\n".to_vec(),
        ];
        for form in forms {
            assert_eq!(decode(&form).unwrap().text, clean);
        }
    }

    #[test]
    fn a_binary_file_is_refused() {
        assert!(decode(b"\x1f\x8b\x08\x00\x00").is_err());
    }
}
