//! A marked value in captured traffic reaches no file that others may read.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shop::{Shop, server};
use crate::support::Desk;

/// A sample, a literal that never varies, a number, and a value in a comment.
const MARKS: [&str; 4] = ["MARK_sample", "MARK_literal", "918273645", "MARK_comment"];

fn captured() -> Shop<'static> {
    let shop = Shop::on(server(), "");
    let call = |sql: String| {
        format!("2027-01-02 10:00:00.000 UTC [7] LOG:  duration: 50.0 ms  statement: {sql};\n")
    };
    let calls = [1, 2].into_iter().flat_map(|n| {
        [
            format!(
                "SELECT /* by='MARK_comment' */ id FROM orders WHERE warehouse_id = 1 \
                 AND status <> 'MARK_sample{n}' AND status NOT LIKE 'it''s MARK_literal' \
                 AND total + 1 <> 918273645 ORDER BY id DESC LIMIT 20"
            ),
            // The server's error quotes the value.
            format!("SELECT total FROM orders WHERE id = 'MARK_sample\"{n}'"),
        ]
    });
    shop.desk.write("pg.log", String::from_iter(calls.map(call)));
    git(&shop.desk, &["init", "-q"]);
    shop.desk.run(&["capture", "--log", "pg.log", "--out", "w"]).exits(0);
    fs::remove_file(shop.desk.path("pg.log")).unwrap();
    shop
}

fn git(desk: &Desk, arguments: &[&str]) -> String {
    let ended = Command::new("git").args(arguments).current_dir(desk.path("")).output();
    String::from_utf8(ended.unwrap().stdout).unwrap()
}

/// As a shell's `> NAME.out 2> NAME.err`. Gives the first file's text.
fn redirected(desk: &Desk, name: &str, arguments: &[&str]) -> String {
    let [out, err] = ["out", "err"].map(|ending| {
        let file = File::create(desk.path(&format!("{name}.{ending}"))).unwrap();
        file.set_permissions(Permissions::from_mode(0o644)).unwrap();
        file
    });
    let mut command = Command::new(env!("CARGO_BIN_EXE_planwright"));
    command.args(arguments).current_dir(desk.path("")).stdout(out).stderr(err).status().unwrap();
    desk.read(&format!("{name}.out"))
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn marks_in(text: &str) -> Vec<&'static str> {
    MARKS.into_iter().filter(|mark| text.contains(mark)).collect()
}

fn is_private(file: &Path) -> bool {
    file.metadata().unwrap().permissions().mode() & 0o077 == 0
}

#[track_caller]
fn assert_no_leak(desk: &Desk) {
    for file in files(desk.path("")).into_iter().filter(|file| !is_private(file)) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert_eq!(marks_in(&text), [""; 0], "in {}:\n{text}", file.display());
    }
}

#[test]
fn captured_values_stay_in_private_files_and_out_of_git() {
    let Shop { db, desk } = &captured();
    // The run folder is not one that planwright made.
    fs::create_dir(desk.path("run")).unwrap();
    let tuned = desk.run(&["tune", "w", "--db", &db.url(), "--out", "run", "--json"]);
    let mut statuses = Vec::from_iter(tuned.queries().iter().map(|it| it["status"].to_string()));
    statuses.sort();
    assert_eq!(statuses, [r#""failed""#, r#""tuned""#], "{}", tuned.stdout);

    desk.run(&["report", "run", "--html", "report.html"]).exits(0);
    let markdown = desk.run(&["report", "run"]).exits(0).stdout;
    assert!(markdown.contains("status <> $1 AND status NOT LIKE ?"), "{markdown}");
    desk.write("report.md", markdown);
    assert_no_leak(desk);
    assert_eq!(marks_in(&desk.read("planwright.lock.private")), MARKS);
    git(desk, &["add", "."]);
    let tracked = ".gitignore\nplanwright.lock\nq.sql\nreport.html\nreport.md\nrun/.gitignore\n";
    assert_eq!(git(desk, &["ls-files"]), tracked);

    // The statement still comes out whole, and its proof can be checked.
    let exported = desk.run(&["export", "--as", "sql"]).exits(0).stdout;
    assert!(exported.contains("NOT LIKE 'it''s MARK_literal'"), "{exported}");
    let checked = desk.run(&["check", "--db", &db.url(), "--json"]);
    checked.has_statuses(&["holds"]);

    desk.run(&["report", "run", "--html", "report.html", "--show-values"]).exits(0);
    assert_eq!(marks_in(&desk.read("report.html")), MARKS);
    assert_no_leak(desk);
}

#[test]
fn output_that_is_sent_to_a_file_shows_no_captured_value_to_others() {
    let Shop { db, desk } = &captured();
    let tune = ["tune", "w", "--db", &db.url(), "--out", "run"];
    assert!(redirected(desk, "tune", &tune).contains("invalid input syntax"));
    assert!(redirected(desk, "json", &[&tune[..], &["--json"]].concat()).contains("MARK_literal"));
    assert_eq!(marks_in(&redirected(desk, "report", &["report", "run", "--show-values"])), MARKS);
    assert!(redirected(desk, "export", &["export", "--as", "sql"]).contains("MARK_literal"));

    // The samples no longer suit their column, and the server's error quotes one.
    db.sql(
        "ALTER TABLE orders DROP status, ADD status int;
         CREATE FUNCTION no(int, text) RETURNS bool IMMUTABLE RETURN false;
         CREATE OPERATOR !~~ (LEFTARG = int, RIGHTARG = text, FUNCTION = no)",
    );
    let url = db.url();
    redirected(desk, "check", &["check", "--db", &url, "--race"]);
    redirected(desk, "rows", &["export", "--as", "hint-table", "--db", &url]);
    assert!(desk.read("check.err").contains("invalid input syntax"), "{}", desk.read("check.err"));
    assert_no_leak(desk);
}

#[test]
fn the_files_of_gate_and_calibrate_show_no_captured_value() {
    let Shop { db, desk } = &captured();
    let other = Shop::on(server(), "");
    let sides = ["--baseline", &db.url(), "--candidate", &other.db.url()];
    let files = ["--out", "gate", "--markdown", "gate.md", "--junit", "gate.xml"];
    let gated = desk.run(&[&["gate", "w"][..], &sides, &files].concat()).exits(1);
    let calibrated = desk.run(&["calibrate", "w", "--db", &db.url(), "--out", "noise"]);
    for ended in [gated, calibrated] {
        let printed = ended.stdout + &ended.stderr;
        assert!(
            printed.contains("invalid input syntax") && marks_in(&printed).is_empty(),
            "{printed}"
        );
    }
    for run in ["gate", "noise"] {
        desk.run(&["report", run, "--html", &format!("{run}.html")]).exits(0);
        assert!(desk.read(&format!("{run}.html")).contains("status NOT LIKE ?"));
    }
    assert!(desk.read("gate.md").contains("invalid input syntax"));
    assert_no_leak(desk);
}
