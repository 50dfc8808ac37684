//! Finds a password in a file of `host:port:database:user:password` lines.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use planwright_base::problem::Problem;
use planwright_base::text;

const MAX_BYTES: u64 = 16 << 20;

/// `wanted` is the host, the port, the database and the user.
pub fn find(file: &Path, wanted: [&str; 4]) -> Result<Option<Vec<u8>>, Problem> {
    let shown = file.display();
    let unusable = |fault: &str, next: String| {
        Problem::new(format!("the server asks for a password, and {shown} {fault}"), next)
    };
    let unreadable = |error: io::Error| {
        unusable(&format!("cannot be read: {error}"), "mend that, or set PGPASSWORD".into())
    };
    let metadata = match file.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(unreadable)?,
    };
    if !metadata.is_file() {
        return Err(unusable("is not a plain file", "point PGPASSFILE at one".into()));
    }
    if metadata.permissions().mode() & 0o077 != 0 {
        let fault = "is ignored because other users have access to it";
        return Err(unusable(fault, format!("run chmod 600 {shown}")));
    }
    if metadata.len() > MAX_BYTES {
        return Err(unusable("is over the limit of 16 MiB", "point PGPASSFILE at another".into()));
    }
    // A password is bytes, so those that are not UTF-16 are sent as they are.
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|it| text::decoder(it, None).read_to_end(&mut bytes));
    read.map_err(unreadable)?;
    let password = search(&bytes, wanted);
    if password.is_none() {
        text::refuse_zero_bytes(&bytes, text::SAVE_AS_UTF8)
            .map_err(|it| unusable(&format!("cannot be read: {}", it.cause), it.next))?;
    }
    Ok(password)
}

fn search(text: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.starts_with(b"#")).find_map(
        |mut rest| {
            for value in wanted {
                let is_wildcard = rest.starts_with(b"*:");
                let (field, after) = field(rest);
                rest = after.filter(|_| is_wildcard || field == value.as_bytes())?;
            }
            Some(field(rest).0)
        },
    )
}

/// The first field without its escapes, and what follows the colon that ends it.
fn field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    let mut bytes = line.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(&byte)),
            _ => field.push(byte),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_in(bytes: Vec<u8>) -> Result<Option<Vec<u8>>, Problem> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        find(file.path(), ["::1", "5432", "app", "me"])
    }

    #[test]
    fn the_first_matching_line_gives_the_password() {
        for (text, password) in [
            ("\u{feff}\\:\\:1:5432:app:me:one\r\n*:*:*:*:two", Some("one")),
            ("#*:*:*:*:one\n*:5433:*:*:two\n\n*:*:*:me:three \n", Some("three ")),
            (r"*:*:*:*:a\:b\\c:ignored", Some(r"a:b\c")),
            (r"*:*:\*:*:one", None),
            ("*:*:ap:me:one\n*:*:app:me", None),
        ] {
            let utf16 = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
            for form in [text.into(), utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
                assert_eq!(
                    find_in(form).unwrap().as_deref(),
                    password.map(str::as_bytes),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn utf16_without_a_byte_order_mark_is_named() {
        let unmarked = "*:*:*:*:one".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(find_in(unmarked).unwrap_err().cause.contains("UTF-16 without a byte order mark"));
    }

    #[test]
    fn a_huge_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_BYTES + 1).unwrap();
        assert!(find(file.path(), [""; 4]).unwrap_err().cause.contains("limit of 16 MiB"));
    }
}
