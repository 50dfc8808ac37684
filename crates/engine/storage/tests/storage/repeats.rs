//! A file that is sealed again adds nothing.

use std::io::Write;

use flate2::write::GzEncoder;

use super::*;

const FILE: &str = "id,amount\n1,10\n2,25\n";
const ROWS: [&str; 2] = ["1|10", "2|25"];

fn places(sealed: &Sealed) -> Vec<&str> {
    sealed.repeated.iter().map(|it| it.same_as.as_str()).collect()
}

#[test]
fn the_same_rows_add_nothing_however_they_are_saved() {
    let db = Db::new();
    assert_eq!(places(&db.seal(FILE).unwrap()), [""; 0]);
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(FILE.as_bytes()).unwrap();
    let forms: [Vec<u8>; 5] = [
        FILE.into(),
        gzip.finish().unwrap(),
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")).into(),
        FILE.replace(',', ";").to_uppercase().into(),
        r#"[{"id":1,"amount":10},{"id":2,"amount":25}]"#.into(),
    ];
    for form in forms {
        let sealed = db.seal_files(&[db.put("../copy", form)]).unwrap();
        assert_eq!((sealed.rows, places(&sealed)), (0, vec!["t/seal-0000000001.parquet"]));
    }
    assert_eq!(db.seal_with(FILE, |it| it.skip_last = 1).unwrap().rows, 0);
    assert_eq!(db.rows(), ROWS);
    assert_eq!(db.seal_with(FILE, |it| it.again = true).unwrap().rows, 2);
    assert_eq!(db.seal(FILE.replace("25", "26")).unwrap().rows, 2);
    assert_eq!(db.rows().len(), 6);
}

#[test]
fn a_file_named_twice_counts_once_and_a_rerun_adds_only_the_new_one() {
    let db = Db::new();
    let (first, copy) = (db.put("../a", FILE), db.put("../copy", FILE));
    let parquet = db.parquet("../b.parquet", &[("id", integers([3])), ("amount", integers([7]))]);
    let sealed = db.seal_files(&[first.clone(), first.clone(), copy]).unwrap();
    assert_eq!(places(&sealed), [first.to_str().unwrap(); 2]);
    for added in [1, 0] {
        assert_eq!(db.seal_files(&[first.clone(), parquet.clone()]).unwrap().rows, added);
    }
    assert_eq!(db.rows(), ["1|10", "2|25", "3|7"]);
}

#[test]
fn of_concurrent_seals_of_one_file_one_adds_it() {
    let db = Db::new();
    let files = [db.put("../a", FILE)];
    let added: u64 = std::thread::scope(|scope| {
        let seals = [(); 6].map(|()| scope.spawn(|| db.seal_files(&files).unwrap().rows));
        seals.into_iter().map(|seal| seal.join().unwrap()).sum()
    });
    assert_eq!(added, 2);
    assert_eq!(db.rows(), ROWS);
}

#[test]
fn a_kill_before_the_rename_or_after_it_is_finished_by_a_retry() {
    for (place, added) in [(".sealing/segments/part-000000.parquet", 2), ("t/seal-1.parquet", 0)] {
        let (db, other) = (Db::new(), Db::new());
        db.put(place, fs::read(&other.seal(FILE).unwrap().segments[0]).unwrap());
        db.put(".sealing/table/litter", "");
        assert_eq!(db.seal(FILE).unwrap().rows, added);
        assert_eq!(db.rows(), ROWS);
    }
}

#[test]
fn a_file_that_has_grown_is_refused() {
    let (db, grown) = (Db::new(), format!("{FILE}3,7\n"));
    db.seal(FILE).unwrap();
    assert_mentions(db.seal(&grown).unwrap_err(), &["up to line 3", "t/seal-", "--again"]);
    assert_eq!(db.seal("id,amount\n1,10\n2,250\n3,7\n").unwrap().rows, 3);
    assert_eq!(db.seal_with(&grown, |it| it.again = true).unwrap().rows, 3);
}

#[test]
fn a_file_whose_segments_were_removed_can_be_sealed_again() {
    let db = Db::new();
    db.seal("id,amount\n9,9\n").unwrap();
    fs::remove_file(&db.seal(FILE).unwrap().segments[0]).unwrap();
    assert_eq!(db.seal(FILE).unwrap().rows, 2);
}

#[test]
fn a_file_of_several_segments_counts_only_while_all_are_there() {
    let (db, options, cancel) = (Db::new(), SealOptions::default(), AtomicBool::new(false));
    let line = |cell: String| (0..600).map(|n| format!("{cell}{n},")).collect::<String>() + "\n";
    let rows: String = ('a'..='h').map(|it| line(it.to_string().repeat(1000))).collect();
    let files = [db.put("../wide", line("c".into()) + &rows)];
    let seal =
        || planwright_storage::seal_with(&db.path(""), "t", &files, &options, 16 << 20, &cancel);
    let segments = seal().unwrap().segments;
    assert!(segments.len() > 1);
    assert_eq!(seal().unwrap().rows, 0);
    fs::remove_file(&segments[1]).unwrap();
    assert_mentions(seal().unwrap_err(), &["of its 8 rows are left", "--again"]);
}

#[test]
fn rows_are_found_in_segments_that_have_no_digest() {
    let db = Db::new();
    for (name, ids, amounts) in
        [("a", &[1, 2][..], &[10, 24][..]), ("b", &[1], &[10]), ("c", &[2], &[25])]
    {
        let columns = [("id", integers(ids.to_vec())), ("amount", integers(amounts.to_vec()))];
        db.parquet(&format!("t/{name}.parquet"), &columns);
    }
    let new = db.put("../new", "id,amount\n1,10\n2,26\n");
    let sealed = db.seal_files(&[db.put("../old", FILE), new]).unwrap();
    assert_eq!((sealed.rows, places(&sealed)), (2, vec!["t/b.parquet"]));
    for own in [db.path("t/a.parquet"), sealed.segments[0].clone()] {
        assert_eq!(db.seal_files(&[own]).unwrap().rows, 0);
    }
    assert_eq!(db.rows(), ["1|10", "2|24", "1|10", "2|25", "1|10", "2|26"]);
}

#[test]
fn the_input_of_a_segment_of_format_1_is_known_by_its_rows() {
    let (db, fixture) = (Db::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    for name in ["planwright.toml", "t/seal-0000000001.parquet"] {
        db.put(name, fs::read(fixture.join("format-1").join(name)).unwrap());
    }
    let (table, rows) = (db.table().unwrap(), db.rows());
    let names: Vec<&str> = table.info.columns.iter().map(|it| it.name.as_str()).collect();
    let csv = format!("{}\n{}\n", names.join("|"), rows.join("\n").replace("NULL", ""));
    let sealed = db.seal_with(csv, |it| it.keep_empty_rows = true).unwrap();
    assert_eq!(places(&sealed), ["t/seal-0000000001.parquet"]);
    assert_eq!(db.rows(), rows);
}

#[test]
fn the_same_bytes_in_another_partition_are_other_rows() {
    let db = Db::new();
    let part = |folder: &str| db.parquet(&format!("{folder}/a.parquet"), &[("x", integers([7]))]);
    let own = part("t/day=2026-01-01");
    let files = [own, part("../out/day=2026-01-02"), db.put("../out/day=2026-01-03/a", "x\n7\n")];
    for added in [2, 0] {
        assert_eq!(db.seal_files(&files).unwrap().rows, added);
    }
    assert_eq!(db.rows(), ["7|2026-01-01", "7|2026-01-02", "7|2026-01-03"]);
}
