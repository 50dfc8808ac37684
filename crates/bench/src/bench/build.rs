//! The build phase, or the search for what an earlier one left.

use std::cell::RefCell;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use planwright_base::short_hash;

use super::artifact::Contents;
use super::matrix::{Cell, CellIndex, Script};
use super::session::{CellError, CellResult, Session};
use super::toolchain::Toolchains;
use super::{Phase, Step};
use crate::BenchError;
use crate::process::{Ending, Purpose, RunOptions, Tail};
use crate::stored::Build;

const LOG_BYTES: usize = 16 << 20;

/// A cell that can be run.
pub struct Built {
    pub place: CellIndex,
    pub contents: Option<Contents>,
    /// `None` also when the artifact is no longer what the build left.
    pub build_ms: Option<f64>,
    /// Stands for the toolchain's file and its version.
    pub toolchain: String,
}

/// For each program, in order of variant.
pub fn all(session: &mut Session) -> Result<Vec<Vec<Built>>, BenchError> {
    let (mut programs, mut toolchains) = (Vec::new(), Toolchains::default());
    for (program, cells) in session.job.matrix.programs.iter().map(|it| &it.cells).enumerate() {
        let mut ready = Vec::new();
        for variant in (0..cells.len()).filter(|&variant| !cells[variant].left_out) {
            let place = CellIndex { program, variant };
            match one(session, place, &mut toolchains)? {
                Ok(built) => ready.push(built),
                Err(error) => session.record_error(place, error),
            }
        }
        programs.push(ready);
    }
    Ok(programs)
}

fn one(session: &mut Session, place: CellIndex, toolchains: &mut Toolchains) -> CellResult<Built> {
    let cell = session.job.matrix.cell(place);
    let toolchain = match find_toolchain(session, cell, toolchains) {
        Ok(toolchain) => toolchain,
        Err(error) => return Ok(Err(error)),
    };
    let mut build = None;
    if let Some((script, out)) = &cell.build {
        // Two checkouts of one file can share a run folder, and must not share its builds.
        let folder = &session.job.matrix.folder;
        let folder = folder.canonicalize().as_ref().unwrap_or(folder).display().to_string();
        let env = cell.env.iter().flat_map(|(name, value)| [name, value]);
        let fingerprint = short_hash([&script.text, &toolchain, &folder].into_iter().chain(env));
        let mut detail = None;
        if session.job.phases.contains(&Phase::Build) {
            detail = run(session, place, script, out, &fingerprint)?;
        }
        let Some(stored) = session.state.builds.get(&cell.key).cloned() else {
            return Ok(Err(CellError::not_run("it is not built; run --phase build")));
        };
        if stored.fingerprint != fingerprint {
            let reason = "its command, folder, environment or toolchain has changed since it was \
                          built; run --phase build";
            return Ok(Err(CellError::not_run(reason)));
        }
        let log = session.folder.as_ref().map(|folder| folder.log(&cell.key));
        session.entry(place).build_log = log.map(|log| log.display().to_string());
        if let Some(failure) = stored.failure {
            return Ok(Err(CellError::failed(failure, detail)));
        }
        if let Some(artifact) = cell.artifact.as_ref().filter(|_| session.job.purge) {
            artifact
                .purge_around(out)
                .map_err(|error| BenchError::system("purge a build", error))?;
        }
        build = Some(stored);
    }
    Ok(contents(cell).map(|contents| {
        let digest = contents.as_ref().map(|contents| &contents.digest);
        let build_ms = build.filter(|build| build.artifact.as_ref() == digest).map(|it| it.ms);
        Built { place, contents, build_ms, toolchain }
    }))
}

pub fn contents(cell: &Cell) -> Result<Option<Contents>, CellError> {
    let Some(artifact) = &cell.artifact else { return Ok(None) };
    artifact.contents().map(Some).map_err(|error| {
        let path = artifact.path.display();
        let reason = match artifact.path.exists() {
            true => format!("cannot read its artifact {path}: {error}"),
            false => format!("its artifact {path} is not there"),
        };
        CellError::failed(reason, None)
    })
}

fn find_toolchain(
    session: &mut Session,
    cell: &Cell,
    toolchains: &mut Toolchains,
) -> Result<String, CellError> {
    let Some(toolchain) = &cell.toolchain else { return Ok(String::new()) };
    let (matrix, tools) = (session.job.matrix, &mut session.record.environment.tools);
    let found = toolchains.find(toolchain, &cell.env, &matrix.folder, session.job.interrupt);
    let found = found.map_err(CellError::not_run)?;
    let mut name = toolchain.program.clone();
    if tools.get(&name).is_some_and(|version| *version != found.version) {
        name = format!("{name} for {}", cell.label);
    }
    let stands_for = short_hash([&found.sha256, &found.version]);
    tools.insert(name, found.version);
    Ok(stands_for)
}

/// Stores how the build went, and gives the end of its log.
fn run(
    session: &mut Session,
    place: CellIndex,
    script: &Script,
    out: &Path,
    fingerprint: &str,
) -> Result<Option<String>, BenchError> {
    let (matrix, interrupt) = (session.job.matrix, session.job.interrupt);
    let cell = matrix.cell(place);
    (session.job.progress)(Step::Building(&matrix.name(place)));
    // A build that is cut short must not pass for the one before it.
    session.state.builds.remove(&cell.key);
    session.save()?;
    let emptied = match fs::remove_dir_all(out) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(out),
    };
    emptied.map_err(|error| BenchError::system(&format!("empty {}", out.display()), error))?;

    let log = RefCell::new(Tail::of(LOG_BYTES));
    let mut keep = |bytes: &[u8]| log.borrow_mut().push(bytes);
    let options =
        RunOptions { purpose: Purpose::Untimed, timeout: matrix.settings.build_timeout, interrupt };
    let finished = matrix.invocation(cell, script).run(options, Some(&mut { keep }), &mut keep)?;
    let (log, ending) = (log.into_inner(), finished.ending);
    if let Some(folder) = &session.folder {
        let gap = if log.is_whole() { "" } else { "[only the last 16 MiB are kept]\n" };
        let text = format!("$ {}\n{gap}{}\n[it {ending}]\n", script.text, log.text());
        folder.write_log(&cell.key, &matrix.secrets.redact(&text))?;
    }
    let artifact = match ending {
        Ending::Interrupted => return Err(BenchError::Interrupted),
        Ending::Exited(0) => contents(cell).map_err(|error| error.reason),
        _ => Err(format!("its build {ending}")),
    };
    let build = Build {
        fingerprint: fingerprint.to_owned(),
        ms: finished.wall_ms,
        failure: artifact.as_ref().err().map(|reason| matrix.secrets.redact(reason)),
        artifact: artifact.ok().flatten().map(|contents| contents.digest),
    };
    session.state.builds.insert(cell.key.clone(), build);
    session.save()?;
    Ok(log.last_lines())
}
