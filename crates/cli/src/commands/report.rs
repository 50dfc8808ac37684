//! `planwright report`

use std::path::{Path, PathBuf};

use clap::Args;
use planwright_base::files::{private, write_atomically};
use planwright_report::{Page, Run, Values};
use planwright_store::output_file;

use crate::arguments::path;
use crate::failure::{Exit, Failure};
use crate::terminal;

#[derive(Args)]
pub struct Report {
    /// The folder that tune, demo, gate, calibrate or bench wrote
    #[arg(value_name = "RUN_DIR", value_parser = path)]
    run: PathBuf,
    /// Write one page that needs no network, instead of printing Markdown
    #[arg(long, value_name = "FILE", value_parser = path)]
    html: Option<PathBuf>,
    /// Also show samples and captured literals; only you can then read the file
    #[arg(long)]
    show_values: bool,
}

pub fn run(Report { run, html, show_values }: &Report) -> Result<Exit, Failure> {
    html.iter().try_for_each(|file| output_file::check(file, Some(run)))?;
    let values = if *show_values { Values::Shown } else { Values::Hidden };
    let page = Page::of(Run::read(run)?, values);
    if *show_values && html.is_none() {
        terminal::keep_private()?;
    }
    match html {
        None => terminal::print(&page.as_markdown())?,
        Some(file) => {
            let html = page.as_html().map_err(Failure::bug)?;
            let write = if *show_values { private::write } else { write_atomically };
            write(file, html.as_bytes())?;
            terminal::line(&format!("Wrote {}.", file.display()));
        }
    }
    Ok(Exit::Done)
}

/// Tells how to get the report on a run that was just kept.
pub(super) fn suggest(folder: &Path) {
    let folder = folder.to_string_lossy();
    let here = if folder.starts_with('-') { "./" } else { "" };
    let folder = shell_words::quote(&folder);
    let command = format!("planwright report {here}{folder} --html report.html");
    terminal::line(&format!("To see the report: {command}"));
}
