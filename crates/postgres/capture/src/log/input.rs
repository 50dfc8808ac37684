//! Unpacks a log by its first bytes, whatever its name.

use std::io::{BufRead, BufReader, Cursor, Read};

use flate2::read::MultiGzDecoder;
use planwright_base::problem::Problem;
use planwright_base::text::{self, Encoding};

const BUFFER_BYTES: usize = 256 << 10;
/// Enough for any of the magic numbers below.
const MAGIC_BYTES: u64 = 8;
/// Each with a program that unpacks it to standard output.
const OTHER_COMPRESSORS: [(&[u8], &str); 5] = [
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"\xfd7zXZ", "xzcat"),
    (b"BZh", "bzcat"),
    (b"\x04\x22\x4d\x18", "lz4cat"),
    (b"PK\x03\x04", "unzip -p"),
];

/// The log's bytes, in an encoding that keeps ASCII as it is.
pub fn unpack<'a>(mut file: impl Read + 'a) -> Result<impl BufRead + 'a, Problem> {
    let mut start = Vec::new();
    file.by_ref().take(MAGIC_BYTES).read_to_end(&mut start).map_err(|error| {
        Problem::new(format!("cannot read it: {error}"), "name a log file, such as log/*.csv")
    })?;
    if let Some((_, program)) = OTHER_COMPRESSORS.iter().find(|it| start.starts_with(it.0)) {
        let next = format!("pipe it in: {program} FILE | planwright capture --log - ...");
        return Err(Problem::new("it is compressed, but not with gzip", next));
    }
    let is_gzip = start.starts_with(b"\x1f\x8b");
    let file = Cursor::new(start).chain(file);
    let bytes: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(BufReader::with_capacity(BUFFER_BYTES, text::decoder(bytes, None)))
}

/// Takes PostgreSQL's names as well as the web's.
pub fn encoding_named(name: &str) -> Result<&'static Encoding, Problem> {
    let lower = name.to_ascii_lowercase().replace('_', "-");
    let label = match lower.as_str() {
        "euc-cn" => "gbk".to_owned(),
        "koi8r" | "koi8u" => lower.replace('8', "8-"),
        "latin7" => "iso-8859-13".to_owned(),
        "latin8" => "iso-8859-14".to_owned(),
        "latin9" => "iso-8859-15".to_owned(),
        "latin10" => "iso-8859-16".to_owned(),
        "win866" => "ibm866".to_owned(),
        _ if lower.starts_with("windows") => lower.clone(),
        _ => lower.replace("win", "windows-"),
    };
    Encoding::for_label(label.as_bytes()).filter(|it| it.is_ascii_compatible()).ok_or_else(|| {
        Problem::new(
            format!("--encoding {name} is not a server encoding that planwright reads"),
            "give the database's, such as LATIN2, WIN1251 or EUC_JP; UTF-16 with a byte order mark needs no option",
        )
    })
}
