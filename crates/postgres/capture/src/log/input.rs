//! Unpacks a log by its first bytes, whatever its name.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use planwright_base::problem::Problem;
use planwright_base::text;

const BUFFER_BYTES: usize = 256 << 10;
/// Each with a program that unpacks it to standard output.
const OTHER_PACKINGS: [(&[u8], &str); 5] = [
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"\xfd7zXZ", "xzcat"),
    (b"BZh", "bzcat"),
    (b"\x04\x22\x4d\x18", "lz4cat"),
    (b"PK\x03\x04", "unzip -p"),
];

/// The log's bytes, in an encoding that keeps ASCII as it is.
pub fn unpack<'a>(file: impl Read + 'a) -> Result<impl BufRead + 'a, Problem> {
    let (start, file) = peek(file).map_err(|error| {
        Problem::new(format!("cannot read it: {error}"), "name a log file, such as log/*.csv")
    })?;
    if let Some((_, program)) = OTHER_PACKINGS.iter().find(|it| start.starts_with(it.0)) {
        let next = format!("pipe it in: {program} FILE | planwright capture --log - ...");
        return Err(Problem::new("it is compressed, but not with gzip", next));
    }
    let (start, bytes) = match start[..] {
        [0x1f, 0x8b, ..] => peek(MultiGzDecoder::new(file)).unwrap_or_else(broken),
        _ => (start, file),
    };
    Ok(BufReader::with_capacity(BUFFER_BYTES, text::without_utf16(&start, bytes)))
}

/// The first bytes, and a reader that still has them.
type Peeked<'a> = (Vec<u8>, Box<dyn Read + 'a>);

fn peek<'a>(mut reader: impl Read + 'a) -> io::Result<Peeked<'a>> {
    let mut start = Vec::new();
    let rest = match reader.by_ref().take(text::START_BYTES as u64).read_to_end(&mut start) {
        Ok(_) => Box::new(reader),
        Err(error) if start.is_empty() => return Err(error),
        Err(error) => broken(error).1,
    };
    Ok((start.clone(), Box::new(Cursor::new(start).chain(rest))))
}

/// So that a file that breaks off at once is treated like one that does later.
fn broken<'a>(error: io::Error) -> Peeked<'a> {
    struct Broken(Option<io::Error>);
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            self.0.take().map_or(Ok(0), Err)
        }
    }
    (Vec::new(), Box::new(Broken(Some(error))))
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
            "give the database's, such as LATIN2, WIN1251 or EUC_JP; UTF-16 needs no option",
        )
    })
}
