use std::fs;
use std::path::Path;

use planwright_model::change::{Change, Definition, Index, Setting, TableName};
use planwright_store::{Entry, Lock, LockFile, ProvenChange, RewriteIndex, as_sql};

use crate::lock::Scratch;
use crate::{rewrite, steering};

const ONE: &str = "-- name: one\nSELECT a FROM t WHERE b = 'ann@example.org'";
const TWO: &str = "-- name: two\nSELECT a FROM t WHERE a NOT IN (SELECT a FROM u)";
const TWO_REWRITTEN: &str = "SELECT a FROM t WHERE NOT EXISTS (SELECT FROM u WHERE u.a = t.a)";

fn table() -> TableName {
    TableName { schema: "public".into(), name: "t".into() }
}

fn index(key: &str, predicate: Option<&str>) -> Change {
    Change::named(Definition::Index(Index {
        table: table(),
        method: "btree".into(),
        keys: vec![key.to_owned()],
        include: Vec::new(),
        predicate: predicate.map(String::from),
        is_partitioned: false,
    }))
}

fn target() -> Change {
    Change::named(Definition::Target {
        table: table(),
        column: "b".into(),
        target: 900,
        before: -1,
    })
}

fn setting(value: &str) -> Change {
    let setting = Setting {
        role: None,
        database: "shop".into(),
        value: value.into(),
        takes_memory: false,
        before: None,
    };
    Change { name: "random_page_cost".into(), definition: Definition::Setting(setting) }
}

fn needing(fix: Entry, needs: &[&Change]) -> Entry {
    Entry { needs: needs.iter().map(|&it| it.clone()).collect(), ..fix }.with_checksum()
}

fn as_written(workload: &str, needs: &[&Change]) -> Entry {
    needing(Entry { hint: String::new(), change: String::new(), ..steering(workload) }, needs)
}

fn recommend(file: &LockFile, fixes: &[&Entry]) -> Lock {
    let mut changes = Vec::<ProvenChange>::new();
    for (fix, change) in fixes.iter().flat_map(|fix| fix.needs.iter().map(move |it| (fix, it))) {
        changes.retain(|it| it.change != *change);
        changes.push(ProvenChange {
            change: change.clone(),
            why: "the scan of t discards 99% of its rows".into(),
            statements: Vec::new(),
            bytes: change.index().map(|_| 8192),
            build_ms: change.index().map(|_| 12.5),
            writes: Vec::new(),
            makes_redundant: Vec::new(),
            caveats: Vec::new(),
            proven_at: fix.evidence.proven_at.clone(),
            environment: fix.environment.clone(),
        });
    }
    file.merge_changes(&changes, fixes).unwrap();
    file.require().unwrap()
}

fn held(lock: &Lock) -> Vec<&Change> {
    assert!(lock.changes.iter().all(|it| lock.why_unproven(it).is_none()));
    lock.changes.iter().map(|it| it.change()).collect()
}

fn captured_fixes() -> [Entry; 2] {
    let partial = index("a", Some("b = 'ann@example.org'"));
    let analyze = Change::named(Definition::Analyze { table: table() });
    [
        as_written(&format!("-- query_id: 1\n{ONE}"), &[&partial, &setting("1.1")]),
        needing(rewrite(TWO, TWO_REWRITTEN, ""), &[&target(), &analyze]),
    ]
}

#[test]
fn a_lock_with_changes_opens_and_is_written_as_it_was() {
    let (scratch, fixes) = (Scratch::with(&[]), captured_fixes());
    let lock = recommend(&scratch.file, &[&fixes[0], &fixes[1]]);
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/lock-4-changes.toml");
    assert_eq!(LockFile::at(&fixture).require().unwrap(), lock);
    assert_eq!(scratch.text(), fs::read_to_string(fixture).unwrap());
    assert_eq!((held(&lock).len(), &lock.dependent[..]), (4, &fixes[..]));
}

#[test]
fn a_captured_literal_in_an_index_stays_private() {
    let (scratch, [fix, _]) = (Scratch::with(&[]), captured_fixes());
    assert_eq!(held(&recommend(&scratch.file, &[&fix]))[0], &fix.needs[0]);
    assert!(!scratch.text().contains("ann@"), "{}", scratch.text());

    let values = fs::read_to_string(scratch.file.values_path()).unwrap();
    fs::write(scratch.file.values_path(), values.replace("\"b = 'ann", "\"b = 'bob")).unwrap();
    let lock = scratch.file.require().unwrap();
    assert!(lock.changes[0].missing_values.is_some() && lock.changes[1].missing_values.is_none());
}

#[test]
fn a_fix_that_needs_changes_passes_for_no_other() {
    let (scratch, fixes) = (Scratch::with(&[]), captured_fixes());
    let lock = recommend(&scratch.file, &[&fixes[0], &fixes[1]]);
    assert_eq!(lock.fixes().count(), 0);
    let rewrites = RewriteIndex::of(&lock.all_rewrites_for(&fixes[1].environment));
    assert_eq!(rewrites.pending(&fixes[1].statement()), None);
    assert_eq!(rewrites.applied(&fixes[1].fixed_statement()), [&fixes[1]]);
    assert!(as_sql(&lock).contains(&format!("-- make these first: {}", target().name)));

    scratch.edit("[fix", "[rewrite");
    assert!(scratch.file.require().unwrap_err().to_string().contains("only a [[fix]] has needs"));
}

#[test]
fn an_edit_of_a_change_or_of_its_fixes_shows_even_after_a_later_run() {
    let fix = needing(steering(ONE), &[&index("a", Some("c > 5"))]);
    type Edit = fn(&str) -> String;
    let edits: [Edit; 4] = [
        |text| text.replacen("c > 5", "c > 6", 1),
        |text| text.replace("c > 5", "c > 6"),
        |text| text.replace("hint = \"", "hint = \"SeqScan(t) "),
        |text| text.split("[[fix]]").next().unwrap().to_owned(),
    ];
    for edit in edits {
        let scratch = Scratch::with(&[]);
        recommend(&scratch.file, &[&fix]);
        scratch.edit(&scratch.text(), &edit(&scratch.text()));
        let lock = recommend(&scratch.file, &[&as_written(TWO, &[&target()])]);
        let unproven = lock.changes.iter().map(|it| lock.why_unproven(it).is_some());
        assert_eq!(Vec::from_iter(unproven), [true, false], "{}", scratch.text());
    }
}

#[test]
fn a_later_run_replaces_what_was_never_made_and_keeps_the_rest() {
    let (scratch, [a, b, c]) = (Scratch::with(&[]), ["a", "b", "c"].map(|it| index(it, None)));
    let file = &scratch.file;
    recommend(file, &[&as_written(ONE, &[&a]), &as_written(TWO, &[&a])]);
    let lock = recommend(file, &[&as_written(ONE, &[&b])]);
    assert_eq!(
        (held(&lock), &lock.changes[0].proven.statements),
        (vec![&a, &b], &vec!["two".into()])
    );
    assert_eq!(held(&recommend(file, &[&as_written(TWO, &[&b])])), [&b]);

    let mut later = as_written(ONE, &[&c]);
    later.tables[0].indexes.push("CREATE INDEX theirs ON public.t USING btree (b)".into());
    let lock = recommend(file, &[&later]);
    assert_eq!((held(&lock), lock.dependent.len()), (vec![&b, &c], 3));
    assert_eq!(held(&file.withdraw_changes(&[&b, &c]).unwrap()), [&b]);
}

#[test]
fn statistics_stay_once_they_are_noted_and_a_setting_has_one_value() {
    let (scratch, a) = (Scratch::with(&[]), index("a", None));
    recommend(&scratch.file, &[&as_written(ONE, &[&target()]), &as_written(TWO, &[&setting("2")])]);
    scratch.file.note_made(&[(&target(), true)]).unwrap();
    let lock = recommend(&scratch.file, &[&as_written(ONE, &[&a, &setting("1.1")])]);
    assert_eq!(held(&lock), [&a, &target(), &setting("1.1")]);
    assert!(lock.dependent.iter().all(|it| it.name == "one"));
}
