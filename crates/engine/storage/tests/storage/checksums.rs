//! Checksums: those of sealed segments, and those that other writers put on their pages.

use std::ops::Range;

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use planwright_types::ErrorKind;

use super::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn all_rows(db: &Db) -> Result<Vec<String>> {
    db.table().and_then(|table| rows(&table, request(&table)))
}

fn chunks(bytes: &[u8]) -> Vec<Range<usize>> {
    let bytes = bytes::Bytes::copy_from_slice(bytes);
    let metadata: ParquetMetaData = ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
    let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    chunks
        .map(|it| it.byte_range())
        .map(|(at, length)| at as usize..(at + length) as usize)
        .collect()
}

#[track_caller]
fn assert_damaged(db: &Db, bytes: &[u8], how: impl std::fmt::Display) -> String {
    db.put("t.parquet", bytes);
    let Err(error) = all_rows(db) else { panic!("{how} went unnoticed") };
    assert_eq!(error.kind(), ErrorKind::File, "{how}: {error}");
    assert_mentions(&error, &["t.parquet is damaged"]);
    error.to_string()
}

fn flipped(whole: &[u8], byte: usize, bit: usize) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    bytes[byte] ^= 1 << bit;
    bytes
}

fn sealed(csv: &str) -> Vec<u8> {
    let db = Db::new();
    fs::read(&db.seal(csv).unwrap().segments[0]).unwrap()
}

#[test]
fn every_bit_of_a_segment_is_covered() {
    let (db, whole) = (Db::new(), sealed("n,s,b\n1,x,true\n2,,false\n3,x,\n"));
    db.put("t.parquet", &whole);
    assert_eq!(db.rows(), ["1|x|true", "2|NULL|false", "3|x|NULL"]);
    // Nothing reads the magic number at the start.
    for (byte, bit) in itertools::iproduct!(4..whole.len(), 0..8) {
        assert_damaged(&db, &flipped(&whole, byte, bit), format_args!("bit {bit} of byte {byte}"));
    }
}

#[test]
fn a_segment_that_lost_or_gained_bytes_is_refused() {
    let (db, whole) = (Db::new(), sealed("n\n1\n2\n"));
    for at in 0..whole.len() {
        let (before, after) = whole.split_at(at);
        assert_damaged(&db, before, format_args!("a cut at {at}"));
        assert_damaged(&db, &[before, &after[1..]].concat(), format_args!("a loss at {at}"));
        assert_damaged(&db, &[before, b"\r", after].concat(), format_args!("a gain at {at}"));
    }
    assert_damaged(&db, &whole.repeat(2), "a second copy");
}

#[test]
fn pages_that_are_read_one_by_one_are_verified_and_other_columns_are_not_read() {
    let db = Db::new();
    let scattered = (0..140_000i64).map(|n| n * n * 7919 % 1_000_000_007);
    let input =
        db.parquet("../in.parquet", &[("a", integers(scattered)), ("b", integers(0..140_000))]);
    let segment = db.seal_files(&[input]).unwrap().segments.remove(0);
    let whole = fs::read(&segment).unwrap();
    let read = |column: usize| {
        let table = db.table().unwrap();
        batches(table.scan(ScanRequest { output: vec![column], ..request(&table) }).unwrap())
    };
    let (right, large) = (read(1).unwrap(), chunks(&whole).remove(0));
    assert!(large.len() > 512 << 10);
    for byte in [large.start, large.start + 5, large.start + 1000, large.end - 1] {
        fs::write(&segment, flipped(&whole, byte, 0)).unwrap();
        assert_mentions(read(0).unwrap_err(), &["is damaged", "does not match its checksum"]);
        assert!(read(1).unwrap() == right);
    }
}

#[test]
fn a_segment_that_is_overwritten_in_place_is_never_read_by_its_old_footer() {
    let db = Db::new();
    let [old, new] = ["n\n1\n2\n", "n\n3\n4\n"].map(sealed);
    assert_eq!(old.len(), new.len());
    let path = db.put("t.parquet", old);
    let table = db.table().unwrap();
    let mut begun = Arc::new(table.scan(request(&table)).unwrap()).read(0).unwrap();
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    db.put("t.parquet", new);
    fs::File::open(path).unwrap().set_modified(modified).unwrap();
    // By its change time, or else by its checksums.
    assert_mentions(begun.next().unwrap().unwrap_err(), &["t.parquet"]);
    assert_mentions(rows(&table, request(&table)).unwrap_err(), &["t.parquet"]);
    assert_eq!(db.rows(), ["3", "4"]);
}

#[test]
fn the_page_checksums_of_other_writers_are_verified() {
    for name in ["pages-v1.parquet", "pages-v2.parquet"] {
        let (db, whole) = (Db::new(), fs::read(fixture("page-checksums").join(name)).unwrap());
        db.put("t.parquet", &whole);
        assert_eq!(db.rows(), ["1|first|10|[1, 2]", "2|other|30|[3]", "3|first|70|[4]"]);
        // Our decoder reads the first two columns, and Arrow's the others.
        let in_dictionary = whole.windows(5).position(|it| it == b"first").unwrap();
        for byte in chunks(&whole).iter().map(|chunk| chunk.end - 1).chain([in_dictionary]) {
            let damaged = flipped(&whole, byte, 0);
            assert_mentions(assert_damaged(&db, &damaged, byte), &["CRC checksum mismatch"]);
            let sealed = Db::new().seal_files(&[db.path("t.parquet")]);
            assert_mentions(sealed.unwrap_err(), &["CRC checksum mismatch"]);
        }
    }
}

#[test]
fn segments_of_each_format_read_whole_in_one_table() {
    let db = Db::new();
    for format in ["format-1", "format-2"] {
        let segment = fs::read(fixture(format).join("t/seal-0000000001.parquet")).unwrap();
        db.put(&format!("t/{format}.parquet"), segment);
    }
    let first = format!("0x{:040x}|{}", 171, "9".repeat(77));
    assert_eq!(db.rows(), [&first, "0xA|-12", "NULL|0", "0xa|007"].repeat(2));
    // Each has half the rows, so this shows that the shadow columns of both are trusted.
    assert!(db.table().unwrap().info.columns.iter().all(|column| column.packing.is_some()));

    fs::remove_dir_all(db.path("t")).unwrap();
    let stored = fs::read(fixture("format-2/t/seal-0000000001.parquet")).unwrap();
    assert_mentions(assert_damaged(&db, &flipped(&stored, 30, 0), "a flip"), &["checksum"]);
}
