//! Turns CSV, JSON and Parquet files into new segments of a table.
//!
//! Once its encoding is known, text is read twice: first for its types and then for its rows. So
//! memory stays bounded.

mod batches;
mod budget;
mod candidates;
mod chunk;
mod columns;
mod convert;
mod copies;
mod csv;
mod digest;
mod example;
mod first_pass;
mod history;
mod infer;
mod input;
mod json;
mod kinds;
mod notation;
mod options;
mod profile;
mod renames;
mod second_pass;
mod source;
mod stage;
mod totals;
mod writer;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use budget::Budget;
use columns::{Columns, InputColumn};
use copies::Copies;
use first_pass::FirstPass;
use history::{History, Origin};
use input::{Input, require_small_footer};
use planwright_types::{Error, ErrorKind, Result};
use stage::Stage;
use writer::Writer;

use crate::footer::Footers;
use crate::layout::WideDecimals;
use crate::listing::{PARQUET, VIEWS};
use crate::{Entry, Folder, Table};
pub use options::{DateOrder, DecimalMark, JsonLayout, SealOptions};

/// What is kept of each input, and of each of the table's segments, until the seal ends.
const FILE_BYTES: usize = 1 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sealed {
    pub rows: u64,
    pub segments: Vec<PathBuf>,
    /// The files that added nothing, because their rows were sealed before.
    pub repeated: Vec<Repeated>,
    /// What was left out or assumed, and why a column of numbers became text.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repeated {
    pub file: PathBuf,
    /// The first segment that has its rows, or an earlier file of the same seal.
    pub same_as: String,
}

/// What holds for all of one seal.
struct Job<'a> {
    options: &'a SealOptions,
    budget: Budget,
    cancel: &'a AtomicBool,
    /// Of the inputs.
    footers: Arc<Footers>,
}

/// An input after the first pass.
struct Analyzed {
    input: Input,
    origin: Origin,
    /// Shared with the input before it where they are equal, since there may be thousands.
    own_columns: Rc<[InputColumn]>,
}

/// Adds the files' rows to a table as new segments: all of them, or none.
pub fn seal_with(
    folder: &Path,
    table: &str,
    files: &[PathBuf],
    options: &SealOptions,
    memory: usize,
    cancel: &AtomicBool,
) -> Result<Sealed> {
    require_table_name(table)?;
    if files.is_empty() {
        return Err(Error::invalid(
            "there is no file to seal",
            "name a CSV, JSON lines or Parquet file",
        ));
    }
    let budget = Budget(memory);
    let footers = Arc::new(Footers::new(budget.footer_cache_bytes(), WideDecimals::AsText));
    let job = Job { options, budget, cancel, footers };
    let stage = Stage::begin(folder, cancel)?;
    let catalog = Folder::open(folder, budget.footer_cache_bytes())?;
    let existing = existing(&catalog, table, budget)?;
    let existing = existing.as_deref();
    let mut history = existing.map(History::of).transpose()?.unwrap_or_default();
    let mut columns = Columns::new(existing, catalog.config.packings(table), options);
    let mut repeated = Vec::new();
    let analyzed = analyze(files, &job, &stage, &mut history, &mut columns, &mut repeated)
        .map_err(|error| among_others(error, files))?;

    let mut writer = Writer::new(&stage, budget);
    let written =
        analyzed.iter().map(|it| write(it, &columns, existing.is_none(), &job, &mut writer));
    let written: Vec<_> = written.collect::<Result<_>>().map_err(|it| among_others(it, files))?;
    let (mut rows, mut kept, mut discarded) = (0, Vec::new(), Vec::new());
    let mut copies = existing
        .filter(|_| !options.again)
        .map(|table| Copies::new(&job, &stage, table, &history.is_recorded, writer.segments));
    for (Analyzed { input, origin, .. }, segments) in analyzed.iter().zip(written) {
        let copy = copies.as_mut().map(|it| it.find(input, origin.rows, segments.clone()));
        if let Some(same_as) = copy.transpose()?.flatten() {
            repeated.push(Repeated { file: input.name().into(), same_as });
            discarded.extend(segments);
        } else {
            rows += origin.rows;
            kept.extend(segments);
        }
    }
    discarded.into_iter().try_for_each(|segment| stage.discard(segment))?;

    check(cancel)?;
    let table = existing.map_or(table, |existing| &existing.info.name);
    let segments = stage.commit(&catalog.root, table, &kept)?;
    let segments = segments.into_iter().map(|segment| folder.join(segment)).collect();
    Ok(Sealed { rows, segments, repeated, warnings: columns.notes })
}

fn existing(catalog: &Folder, table: &str, budget: Budget) -> Result<Option<Arc<Table>>> {
    if let Some((_, location)) = catalog.config.location(table) {
        let cause = format!("{table} is at {location}, which planwright only reads");
        return Err(Error::invalid(cause, "seal into a table of the folder, and upload its files"));
    }
    for (name, path) in catalog.root.children(&catalog.root.0)? {
        if name.strip_suffix(PARQUET).unwrap_or(&name).eq_ignore_ascii_case(table) {
            let files = catalog.root.segments(&name, path, usize::MAX)?;
            let what = || format!("a table of {} segments", files.len());
            budget.require(files.len() * FILE_BYTES, 4, what)?;
            files.iter().try_for_each(|file| require_small_footer(file, budget))?;
        }
    }
    match catalog.find(table)? {
        Some(Entry::Table(existing)) => Ok(Some(existing)),
        Some(Entry::View { file, .. }) => {
            Err(Error::invalid(format!("{table} is the view {file}"), "choose another table name"))
        }
        None => Ok(None),
    }
}

/// The first pass, which leaves out the inputs that the `history` has.
fn analyze(
    files: &[PathBuf],
    job: &Job,
    stage: &Stage,
    history: &mut History,
    columns: &mut Columns,
    repeated: &mut Vec<Repeated>,
) -> Result<Vec<Analyzed>> {
    enum Content {
        Text(Box<FirstPass>),
        Parquet(Arc<Table>),
    }
    let (mut analyzed, mut bytes) = (Vec::<Analyzed>::new(), 0);
    for file in files {
        let input = Input::open(file, stage, job)?;
        let content = match input.is_parquet {
            true => Content::Parquet(input.table(&job.footers, job.budget)?),
            false => {
                let first_pass =
                    FirstPass::of(&input, job, &mut columns.profiles, &history.lengths)?;
                Content::Text(Box::new(first_pass))
            }
        };
        let (rows, cells, prefixes) = match &content {
            Content::Parquet(table) => (table.info.rows, None, &[][..]),
            Content::Text(it) => {
                (it.cells.rows, Some(it.cells.digest.clone()), &*it.cells.prefixes)
            }
        };
        let origin = Origin { rows, bytes: digest::of_bytes(&input, job)?, cells };
        if !job.options.again
            && let Some(place) =
                history.find(&origin, prefixes).map_err(|it| it.at(input.name()))?
        {
            repeated.push(Repeated { file: file.clone(), same_as: place.to_owned() });
            continue;
        }
        history.add(&origin, input.name(), rows);
        let own_columns = match content {
            Content::Text(first_pass) => columns.add_text(&input, *first_pass)?,
            Content::Parquet(table) => columns.add_parquet(&input, &table)?,
        };
        let shared =
            analyzed.last().map(|last| last.own_columns.clone()).filter(|it| **it == *own_columns);
        bytes += FILE_BYTES + if shared.is_some() { 0 } else { size_of_val(&*own_columns) };
        job.budget.require(bytes, 4, || format!("a seal of {} files", files.len()))?;
        job.budget.require_columns(columns.count())?;
        analyzed.push(Analyzed {
            input,
            origin,
            own_columns: shared.unwrap_or_else(|| own_columns.into()),
        });
    }
    columns.validate()?;
    Ok(analyzed)
}

/// The second pass. Returns the numbers of the input's segments.
fn write(
    Analyzed { input, origin, own_columns }: &Analyzed,
    columns: &Columns,
    is_new_table: bool,
    job: &Job,
    writer: &mut Writer,
) -> Result<Range<usize>> {
    let first = writer.segments;
    writer.metadata = vec![origin.for_footer()?];
    if input.is_parquet {
        let table = input.table(&job.footers, job.budget)?;
        second_pass::parquet(input, &table, own_columns, columns, job, writer)?;
    } else {
        second_pass::text(input, own_columns, columns, job, writer)?;
    }
    // Without rows, a segment serves only to give a new table its columns.
    writer.end(is_new_table && writer.segments == 0)?;
    Ok(first..writer.segments)
}

/// An option that settles one file could take rows from the others.
fn among_others(error: Error, files: &[PathBuf]) -> Error {
    if files.len() == 1 || !matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Value) {
        return error;
    }
    let next =
        format!("{}. An option holds for all the files that are sealed together", error.next());
    Error::new(error.kind(), error.cause(), next)
}

fn require_table_name(name: &str) -> Result<()> {
    let is_unusable = name.is_empty()
        || name.len() > 200
        || name.starts_with(['.', '_'])
        || name.contains(|it: char| it.is_control() || it == '/' || it == '\\')
        || name.ends_with(PARQUET)
        || name.eq_ignore_ascii_case(VIEWS);
    let next = "use letters, digits and underscores, beginning with a letter, and not `views`";
    if is_unusable {
        Err(Error::invalid(format!("{name:?} cannot name a table"), next))
    } else {
        Ok(())
    }
}

fn check(cancel: &AtomicBool) -> Result<()> {
    match cancel.load(Ordering::Relaxed) {
        true => Err(Error::new(
            ErrorKind::Cancelled,
            "the seal was cancelled",
            "the table is as it was",
        )),
        false => Ok(()),
    }
}
