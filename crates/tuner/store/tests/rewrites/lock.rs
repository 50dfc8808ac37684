use std::fs;

use planwright_model::workload::split;
use planwright_store::{Entry, LockFile, Outcome, RewriteIndex, RowCheck, Status, as_sql};
use tempfile::TempDir;

use crate::{rewrite, steering};

const OLD: &str = "SELECT a FROM t WHERE b = 'ann@example.org' AND a NOT IN (SELECT a FROM u)";
const NEW: &str =
    "SELECT a FROM t WHERE b = 'ann@example.org' AND NOT EXISTS (SELECT FROM u WHERE u.a = t.a)";

pub struct Scratch {
    folder: TempDir,
    pub file: LockFile,
}

impl Scratch {
    pub fn with(fixes: &[Entry]) -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        let file = LockFile::at(&folder.path().join("x.lock"));
        file.merge(fixes).unwrap();
        Scratch { folder, file }
    }

    pub fn text(&self) -> String {
        fs::read_to_string(self.folder.path().join("x.lock")).unwrap()
    }

    pub fn edit(&self, from: &str, to: &str) {
        assert!(self.text().contains(from), "no {from} in {}", self.text());
        fs::write(self.folder.path().join("x.lock"), self.text().replace(from, to)).unwrap();
    }
}

fn with_speedup(mut entry: Entry, speedup: f64) -> Entry {
    (entry.evidence.speedup, entry.evidence.tuned_ms) = (speedup, 100.0 / speedup);
    entry
}

#[test]
fn a_captured_statement_s_two_fixes_keep_their_values_apart_and_private() {
    let old = format!("-- query_id: 1\n-- params: [987654]\n{OLD} AND c = $1");
    let fixes = [steering(&old), rewrite(&old, &format!("{NEW} AND c = $1"), "SeqScan(u)")];
    let scratch = Scratch::with(&fixes);
    let text = scratch.text();
    assert!(text.contains("b = ? AND NOT EXISTS"), "{text}");
    assert!(!text.contains("ann@") && !text.contains("987654"), "{text}");
    let lock = scratch.file.require().unwrap();
    assert_eq!((&lock.entries[..], &lock.rewrites[..]), fixes.split_at(1));

    // Nor can the value be guessed from the checksum.
    let other = rewrite(&old, &format!("{} AND c = $1", NEW.replace("ann", "bob")), "SeqScan(u)");
    assert_eq!(other.evidence.raced, fixes[1].evidence.raced);

    let after = scratch.file.update(|lock| lock.replace(&fixes[0], None)).unwrap();
    assert_eq!(scratch.file.require().unwrap(), after);
    assert_eq!((after.entries.len(), after.rewrites.len()), (0, 1));

    let values = fs::read_to_string(scratch.file.values_path()).unwrap();
    fs::write(scratch.file.values_path(), values.replace("NOT EXISTS", "EXISTS")).unwrap();
    let read = scratch.file.require().unwrap().rewrites.remove(0);
    assert!(read.why_edited().is_none());
    assert!(read.missing_values.unwrap().cause.contains("were edited after its proof"));
}

#[test]
fn an_edit_of_the_new_text_or_its_grounds_shows() {
    let mut entry = rewrite(OLD, NEW, "");
    entry.column_types.insert("public.u".into(), [("a".into(), "bigint".into())].into());
    let fixes = [entry.with_checksum()];
    assert!(Scratch::with(&fixes).file.require().unwrap().rewrites[0].why_edited().is_none());
    for (from, to) in
        [("NOT EXISTS", "EXISTS"), ("column = \"a\"", "column = \"b\""), ("bigint", "text")]
    {
        let scratch = Scratch::with(&fixes);
        scratch.edit(from, to);
        assert!(scratch.file.require().unwrap().rewrites[0].why_edited().is_some(), "{from}");
    }
}

#[test]
fn a_rewrite_cannot_pass_for_steering() {
    let scratch = Scratch::with(&[rewrite(OLD, NEW, "SeqScan(u)")]);
    scratch.edit("[rewrite", "[statement");
    let error = scratch.file.require().unwrap_err().to_string();
    assert!(error.contains("x.lock:4: the lock is damaged: q: each [[rewrite]] has"), "{error}");
}

#[test]
fn steering_is_recommended_unless_the_rewrite_gains_a_tenth_more() {
    let outcome = |speedup: f64, row_check| {
        let (own, mut other) = (steering(OLD), rewrite(OLD, NEW, ""));
        other.evidence.row_check = row_check;
        let mut outcome = Outcome::new(&own.statement(), Status::Tuned);
        outcome.default_ms = Some(100.0);
        outcome.entry = Some(with_speedup(own, 10.0).into());
        outcome.rewritten = Some(with_speedup(other, speedup).into());
        let [recommended, proven] =
            [outcome.recommended(), outcome.proven()].map(|it| it.unwrap().evidence.speedup);
        [recommended, outcome.speedup().unwrap(), proven]
    };
    assert_eq!(outcome(9.0, RowCheck::Same), [10.0, 10.0, 10.0]);
    assert_eq!(outcome(10.9, RowCheck::Same), [10.0, 10.9, 10.9]);
    assert_eq!(outcome(11.1, RowCheck::Same), [11.1, 11.1, 11.1]);
    assert_eq!(outcome(50.0, RowCheck::NotCompared), [10.0, 50.0, 10.0]);
}

#[test]
fn exported_sql_has_each_statement_once_with_its_recommended_fix() {
    for (speedup, chosen, form) in [(10.5, 0, "patch"), (50.0, 1, "hint-table")] {
        let fixes =
            [with_speedup(steering(OLD), 10.0), with_speedup(rewrite(OLD, NEW, ""), speedup)];
        let sql = as_sql(&Scratch::with(&fixes).file.require().unwrap());
        let texts = Vec::from_iter(split("", "", &sql).into_iter().map(|it| it.sql));
        assert_eq!(texts, [fixes[chosen].tuned_sql()]);
        assert!(sql.contains(&format!("see export --as {form}")), "{sql}");
        assert_eq!(sql.contains("-- valid only while public.u.a is NOT NULL"), chosen == 1);
    }
}

#[test]
fn a_text_that_was_rewritten_twice_rests_on_both_rewrites() {
    let last = "SELECT a FROM t EXCEPT SELECT a FROM u";
    let (first, second) = (rewrite(OLD, NEW, ""), rewrite(NEW, last, "SeqScan(u)"));
    let index = RewriteIndex::of(&[&first, &second]);
    let [old, new, last] = [OLD, NEW, last].map(|sql| split("", "", sql).remove(0));
    assert_eq!((index.pending(&old), index.applied(&old)), (Some(&first), vec![]));
    assert_eq!((index.pending(&new), index.applied(&new)), (Some(&second), vec![&first]));
    assert_eq!((index.pending(&last), index.applied(&last)), (None, vec![&second, &first]));
}
