//! `planwright transcripts`

use std::path::PathBuf;

use clap::Args;
use planwright_agent::training::{Ending, read_trajectories};

use crate::arguments::path;
use crate::failure::{Exit, Failure};
use crate::terminal;

#[derive(Args)]
pub struct Transcripts {
    /// Files that record wrote
    #[arg(required = true, value_parser = path)]
    files: Vec<PathBuf>,
    /// Leave out the trajectories that keep the default
    #[arg(long)]
    only_wins: bool,
}

pub fn run(arguments: &Transcripts) -> Result<Exit, Failure> {
    terminal::keep_private()?;
    let (mut read, mut printed) = (0_u64, 0_u64);
    for file in &arguments.files {
        read_trajectories(file, |it| {
            read += 1;
            if it.is_sound() && (it.ending == Ending::Won || !arguments.only_wins) {
                printed += 1;
                terminal::print(&it.transcript())?;
            }
            Ok::<_, Failure>(())
        })?;
    }
    terminal::note(&format!("Exported {printed} of {read} trajectories."));
    Ok(Exit::Done)
}
