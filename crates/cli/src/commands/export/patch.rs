//! `planwright export --as patch`

use planwright_base::printable;
use planwright_base::problem::Problem;
use planwright_deploy::deploy::migration::lacking;
use planwright_deploy::deploy::{Form, Request, Rules};
use planwright_proof::validity::why_invalid;
use planwright_report::figures::factor;
use planwright_store::patch::{Patch, Placement};
use planwright_store::{Entry, Lock, LockFile};

use super::{Export, exit, report_refusal};
use crate::database::Database;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::terminal;

pub fn run(arguments: &Export, lock: &Lock, request: &Request) -> Result<Exit, Failure> {
    if arguments.apply || arguments.undo || arguments.overwrite || arguments.json {
        let cause = "--apply, --undo, --overwrite and --json are for the hint table";
        return Err(Failure::bad_input(cause, "pipe the patch to git apply, or to patch -p1"));
    }
    let is_latest = |it: &&Entry| it.rewrite.is_some() && lock.dependent_beside(it) == Some(it);
    let all = lock.rewrites.iter().chain(lock.dependent.iter().filter(is_latest));
    let mut asked = Vec::from_iter(all.filter(|it| request.covers(&it.name)));
    let mut rewrites = exportable(arguments, lock, &asked, request)?;
    // Of a statement's two rewrites, the one that needs changes is the recommended one.
    let exportable = rewrites.clone();
    let stands = |it: &&Entry| {
        lock.dependent_beside(it).is_none_or(|other| other == *it || !exportable.contains(&other))
    };
    asked.retain(stands);
    rewrites.retain(stands);
    let patch = Patch::of(&rewrites, &LockFile::at(&arguments.lock), &arguments.workload)?;
    if patch.is_private {
        terminal::keep_private()?;
    }
    // Both git apply and patch skip what comes before the first file, and a reviewer sees it.
    for (entry, _) in rewrites.iter().zip(&patch.placements).filter(|it| it.1.is_patched) {
        if let Some(words) = entry.prerequisite() {
            terminal::print(&format!("# {}: {words}\n", printable(&entry.name)))?;
        }
    }
    terminal::print_bytes(&patch.diff)?;
    for (entry, placement) in rewrites.iter().zip(&patch.placements) {
        tell(entry, placement, lock);
    }
    for entry in lock.entries.iter().filter(|it| request.covers(&it.name)) {
        if asked.iter().all(|it| it.key != entry.key) {
            note(entry, "it has steering alone; see export --as sql, or --as hint-table");
        }
    }
    match (patch.diff.is_empty(), &patch.folder) {
        (true, _) => terminal::note("There is nothing to patch."),
        (false, folder) => {
            let place =
                folder.as_ref().map(|it| format!(" in {}", it.display())).unwrap_or_default();
            terminal::line(&format!(
                "Apply it{place} with git apply, or patch -p1. Keep the lock: check guards the rewrites by it."
            ));
        }
    }
    let is_done = |it: &&Placement| it.problem.is_none();
    let missing = asked.len() - patch.placements.iter().filter(is_done).count();
    Ok(if missing > 0 && !patch.diff.is_empty() {
        Exit::Finding
    } else {
        exit(missing, asked.len())
    })
}

/// Reports the others.
fn exportable<'a>(
    arguments: &Export,
    lock: &Lock,
    rewrites: &[&'a Entry],
    request: &Request,
) -> Result<Vec<&'a Entry>, Failure> {
    let access = arguments.access.for_lock(lock, &request.only);
    let open = |db: &String| Database::open(db, &access, &Limits::default());
    let mut database = arguments.db.as_ref().map(open).transpose()?;
    let (rules, mut allowed) = (Rules::among(rewrites), Vec::new());
    for &entry in rewrites {
        let mut refusals = Vec::from_iter(rules.refusal(entry, Form::Patch, request.allowed));
        if let Some(database) = &mut database {
            refusals.extend(why_invalid(database.backend(), entry)?);
            let names = lacking(database.backend(), lock, entry)?.join(", ");
            let next = "run what export --as migration prints first, or leave out --db";
            refusals.extend((!names.is_empty()).then(|| {
                Problem::new(format!("it needs {names}, which this database lacks"), next)
            }));
        }
        refusals.iter().for_each(|refusal| report_refusal(&entry.name, refusal));
        allowed.extend(refusals.is_empty().then_some(entry));
    }
    Ok(allowed)
}

fn tell(entry: &Entry, placement: &Placement, lock: &Lock) {
    if let Some(problem) = &placement.problem {
        terminal::explain("not patched", &problem.clone().at(&entry.name));
    } else if !placement.is_patched {
        note(entry, "it is patched already");
    }
    if !placement.is_patched {
        return;
    }
    note(
        entry,
        &format!("{} faster, by a {}", factor(entry.evidence.speedup), entry.description()),
    );
    entry.prerequisite().inspect(|words| note(entry, words));
    if let Some(better) = lock.dependent_beside(entry).filter(|it| *it != entry) {
        let (names, speedup) =
            (better.names_of_needs().join(", "), factor(better.evidence.speedup));
        note(
            entry,
            &format!("another fix gives {speedup} with {names}, and is recommended instead"),
        );
    }
    for constraint in entry.rewrite.iter().flat_map(|it| &it.rests_on) {
        note(entry, &format!("valid only while {constraint}"));
    }
    if let Some(steering) = lock
        .steering_beside(entry)
        .filter(|it| entry.needs.is_empty() && !entry.is_preferred_to(it))
    {
        let speedup = factor(steering.evidence.speedup);
        note(
            entry,
            &format!("steering gives {speedup} with no change of code, and is recommended"),
        );
    }
    terminal::warn(Some(&entry.name), &entry.public_warnings(false));
}

fn note(entry: &Entry, words: &str) {
    terminal::line(&format!("note: {}: {words}", entry.name));
}
