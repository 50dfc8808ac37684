//! A migration for people: its steps, with comments that say what each change is for.

mod frameworks;

use planwright_base::{printable, short_hash};
use planwright_model::change::{Change, Definition};
use planwright_postgres::migration::{self, CLOSING, OPENING, Partition, Step};
use planwright_report::figures::{factor, megabytes, time};
use planwright_store::{Entry, Lock, LockedChange, RowCheck};

pub use self::frameworks::Framework;

const TITLE: &str =
    "Changes that planwright proved. If a step fails, run it all again: what is done stays.";

pub struct Migration {
    parts: Vec<Part>,
    undo: Vec<String>,
    /// The same for the same changes.
    id: String,
}

struct Part {
    notes: Vec<String>,
    steps: Vec<Step>,
}

impl Part {
    fn plain(statements: &[&str]) -> Part {
        Part {
            notes: Vec::new(),
            steps: statements.iter().map(|it| Step::Run(it.to_string())).collect(),
        }
    }
}

impl Migration {
    /// Each change comes with its table's partitions, if those were read.
    pub fn of(lock: &Lock, changes: &[(&LockedChange, Option<Vec<Partition>>)]) -> Migration {
        let all = Vec::from_iter(changes.iter().map(|it| it.0.change()));
        let mut analyses = Vec::from_iter(all.iter().copied().filter_map(migration::analysis_for));
        analyses.sort_by(|a, b| a.name.cmp(&b.name));
        analyses.dedup();

        let mut parts = vec![Part::plain(&OPENING)];
        parts.extend(changes.iter().map(|(locked, partitions)| Part {
            notes: notes(lock, locked),
            steps: migration::steps(locked.change(), partitions.as_deref()),
        }));
        let is_listed = |it: &Change| all.iter().any(|other| other.definition == it.definition);
        parts.extend(analyses.iter().filter(|it| !is_listed(it)).map(|analysis| Part {
            notes: vec!["The new statistics take effect here.".to_owned()],
            steps: migration::steps(analysis, None),
        }));
        parts.push(Part::plain(&CLOSING));

        let mut undo = Vec::from(OPENING.map(String::from));
        undo.extend(all.iter().rev().copied().flat_map(migration::undo));
        undo.extend(
            analyses.iter().flat_map(migration::plain_steps).chain(CLOSING.map(String::from)),
        );
        Migration { parts, undo, id: short_hash(all.iter().map(|it| it.sql())) }
    }

    /// Whether it needs psql, which can run the rows of a query.
    pub fn looks_up_partitions(&self) -> bool {
        self.parts.iter().flat_map(|it| &it.steps).any(|it| matches!(it, Step::RunEach(_)))
    }

    /// The undo follows, as a comment.
    pub fn sql(&self) -> String {
        let client = match self.looks_up_partitions() {
            true => "It needs psql for \\gexec. Export it with --db for any other client.",
            false => "Any other client must send one statement at a time.",
        };
        let mut text = comments("--", [TITLE, RUN_IT, client]);
        for Part { notes, steps } in &self.parts {
            text += &format!("\n{}", comments("--", notes));
            text.extend(steps.iter().map(|step| match step {
                Step::Run(sql) => format!("{sql};\n"),
                Step::RunEach(query) => format!("{query}\n\\gexec\n"),
            }));
        }
        let heading =
            "To undo it, run the following. export --as migration --undo prints it as a script.";
        text + "\n" + &comments("--", [heading].into_iter().chain(self.undo_statements().lines()))
    }

    pub fn undo_sql(&self) -> String {
        let title = "Undoes planwright's changes, whether all of them were made or only some.";
        format!("{}\n{}", comments("--", [title, RUN_IT]), self.undo_statements())
    }

    fn undo_statements(&self) -> String {
        self.undo.iter().map(|sql| format!("{sql};\n")).collect()
    }
}

const RUN_IT: &str =
    "Run it as the tables' owner, outside a transaction: psql -v ON_ERROR_STOP=1 -f FILE";

/// A line break in a name must not end the comment.
fn comments(mark: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("{mark} {}\n", printable(line.as_ref()))).collect()
}

fn notes(lock: &Lock, locked: &LockedChange) -> Vec<String> {
    let (proven, change) = (&locked.proven, locked.change());
    let mut notes = vec![format!("{}: {}", change.name, proven.why)];
    let fixes = Vec::from_iter(lock.fixes_needing(change));
    notes.extend(fixes.iter().map(|fix| gain(fix)));
    let others = proven.statements.iter().filter(|name| fixes.iter().all(|it| it.name != **name));
    notes.extend(others.map(|name| format!("For {name}.")));
    notes.extend(proven.bytes.zip(proven.build_ms).map(|(bytes, ms)| {
        format!("On the sandbox it took {}, and {} to build.", megabytes(bytes), time(ms))
    }));
    notes.extend(proven.writes.iter().map(|it| {
        format!("Cost to {}: {} before, {} after.", it.write, time(it.before_ms), time(it.after_ms))
    }));
    let redundant = proven.makes_redundant.iter();
    notes.extend(redundant.map(|it| format!("It makes {it} redundant. Nothing here drops that.")));
    notes.extend(proven.caveats.iter().map(|it| format!("Note: {it}")));
    if let Definition::Setting(_) = change.definition {
        notes.push("It holds for sessions that start afterwards.".to_owned());
    }
    notes
}

fn gain(fix: &Entry) -> String {
    let evidence = &fix.evidence;
    let over = if evidence.speedup_is_lower_bound { "over " } else { "" };
    let (before, after) = (time(evidence.default_ms), time(evidence.tuned_ms));
    let condition = match (&fix.rewrite, fix.is_steered()) {
        (Some(_), _) => ", once it is rewritten (export --as patch)",
        (None, true) => ", with its steering (export --as sql)",
        (None, false) => "",
    };
    let rows = match evidence.row_check {
        RowCheck::Same => "",
        RowCheck::MayVary => " Its new plan may choose otherwise among tied rows.",
        RowCheck::NotCompared => " Its rows were not compared.",
    };
    let speedup = factor(evidence.speedup);
    format!("For {}: {over}{before} before, {after} after ({speedup}){condition}.{rows}", fix.name)
}
