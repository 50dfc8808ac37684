//! `planwright split`

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use planwright_agent::workloads::{
    self, Equivalence, Part, Shares, file_text, sql_folder, with_topologies,
};
use planwright_base::printable;
use serde_json::{Map, json};

use crate::arguments::{one_of, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::{input, terminal};

#[derive(Args)]
pub struct Split {
    /// SQL files, and folders of them
    #[arg(required = true)]
    workload: Vec<PathBuf>,
    /// Gets the folders train, validation and test
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: PathBuf,
    /// Of the statements
    #[arg(long, value_name = "SHARE", default_value_t = 0.2, value_parser = share)]
    test_share: f64,
    /// Of the statements
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    validation_share: f64,
    /// What makes two join graphs one topology
    #[arg(long, default_value = "tables", value_parser = one_of([
        ("tables", Equivalence::Tables, "The same tables, joined in the same pairs"),
        ("shape", Equivalence::Shape, "The same graph, of any tables"),
    ]))]
    by: Equivalence,
    /// Report which of these statements share a topology with each part
    #[arg(long, value_name = "WORKLOAD", num_args = 1..)]
    against: Vec<PathBuf>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub fn run(arguments: &Split) -> Result<Exit, Failure> {
    let folder = |part: Part| arguments.out.join(part.name());
    Part::ALL.into_iter().try_for_each(|part| sql_folder::require_unused(&folder(part)))?;
    let (own, other) =
        (input::workload(&arguments.workload)?, input::workload(&arguments.against)?);
    let mut database = arguments.database.open_and_warn()?;
    let equivalence = arguments.by;
    let warn = &mut input::warn;
    let (statements, topologies) = with_topologies(database.backend(), own, equivalence, warn)?;
    let (others, their_topologies) = with_topologies(database.backend(), other, equivalence, warn)?;
    let shares = Shares { validation: arguments.validation_share, test: arguments.test_share };
    let parts = workloads::split(&topologies, shares, arguments.seed)?;

    let (mut text, mut document) = (String::new(), Map::new());
    for part in Part::ALL {
        let members: Vec<usize> = (0..parts.len()).filter(|&at| parts[at] == part).collect();
        let files = members.iter().map(|&at| (&statements[at].name, file_text(&statements[at])));
        sql_folder::write(&folder(part), files)?;
        let held: HashSet<&String> = members.iter().map(|&at| &topologies[at]).collect();
        let overlap = others.iter().zip(&their_topologies).filter(|(_, it)| held.contains(it));
        let overlap: Vec<&str> = overlap.map(|(statement, _)| &*statement.name).collect();
        let (name, size, kinds) = (part.name(), members.len(), held.len());
        text += &format!("{name}: {size} statements in {kinds} topologies\n");
        if !arguments.against.is_empty() {
            let (shared, all, names) =
                (overlap.len(), others.len(), printable(&overlap.join(", ")));
            let colon = if shared == 0 { "" } else { ": " };
            text +=
                &format!("  shares a topology with {shared} of the {all} others{colon}{names}\n");
        }
        document.insert(
            name.into(),
            json!({"statements": size, "topologies": kinds, "overlap": overlap}),
        );
    }
    terminal::print_results(arguments.json, json!(document), &text)?;
    Ok(Exit::Done)
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..1.0).contains(it)).ok_or("give a number from 0 to under 1")
}
