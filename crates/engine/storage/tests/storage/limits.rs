//! Input past a stated limit is refused by name.

use super::*;

#[test]
fn rows_have_limits_on_columns_fields_and_bytes() {
    let db = Db::new();
    let names: Vec<String> = (0..10_001).map(|index| format!("c{index}")).collect();
    assert_mentions(db.seal(names.join(",")).unwrap_err(), &["more than 10000 columns"]);
    let wide = format!("a,b\n1,2{}\n", ",".repeat(100_000));
    assert_mentions(db.seal(wide).unwrap_err(), &["line 2", "over 100000 fields"]);
    let endless = db.put("../endless", "a,b\n");
    fs::File::options().write(true).open(&endless).unwrap().set_len(1 << 40).unwrap();
    let (files, mut options) = ([endless], SealOptions::default());
    assert_mentions(db.seal_files(&files).unwrap_err(), &["line 2", "zero bytes"]);
    options.encoding = Some("utf-8".into());
    let (folder, cancel) = (db.path(""), AtomicBool::new(false));
    let sealed = planwright_storage::seal_with(&folder, "t", &files, &options, 2 << 30, &cancel);
    assert_mentions(sealed.unwrap_err(), &["line 2", "longer than 128 MB"]);
}

#[test]
fn deep_json_stays_text() {
    let (db, deep) = (Db::new(), "[".repeat(100_000) + &"]".repeat(100_000));
    db.seal(format!("[{{\"a\":{deep}}}]")).unwrap();
    assert_eq!(db.rows(), [deep]);
}

#[test]
fn a_device_is_refused_before_it_fills_the_disk() {
    assert_mentions(Db::new().seal_files(&["/dev/zero".into()]).unwrap_err(), &["is a device"]);
}

#[test]
fn views_and_settings_have_limits() {
    let db = Db::new();
    db.put("views/t.sql", " ".repeat((4 << 20) + 1));
    assert_mentions(db.refusal(), &["views/t.sql", "limit of 4 MiB"]);
    db.put("planwright.toml", " ".repeat((4 << 20) + 1));
    assert_mentions(db.refusal(), &["planwright.toml", "limit of 4 MiB"]);
    db.put("planwright.toml", format!("a = {}", "[".repeat(100_000)));
    assert_mentions(db.refusal(), &["planwright.toml, line 1"]);
}

#[test]
fn folders_have_a_depth_and_a_loop_of_links_ends() {
    let db = Db::new();
    let deepest = format!("t/{}", "d/".repeat(64));
    db.parquet(&format!("{deepest}a.parquet"), &[("x", integers([1]))]);
    std::os::unix::fs::symlink(db.path("t"), db.path("t/d/again")).unwrap();
    assert_eq!(db.rows(), ["1"]);
    db.put(&format!("{deepest}d/b.parquet"), "");
    assert_mentions(db.refusal(), &["limit of 64 folders"]);
}

#[test]
fn a_late_row_with_many_new_keys_keeps_its_cells() {
    let db = Db::new();
    let keys: String = (0..200).map(|n| format!(",\"c{n}\":{n}")).collect();
    db.seal(format!("{}{{\"a\":7{keys}}}", "{\"a\":1}\n".repeat(4000))).unwrap();
    let (rows, values) = (db.rows(), (0..200).map(|n| format!("|{n}")).collect::<String>());
    assert_eq!(rows[3999..], [format!("1{}", "|NULL".repeat(200)), format!("7{values}")]);
}
