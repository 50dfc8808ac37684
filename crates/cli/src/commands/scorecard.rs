//! `planwright scorecard`

use clap::Args;
use planwright_agent::model::Model;
use planwright_model::fix::Kinds;
use planwright_model::proposer::Proposer;
use planwright_model::statement::Statement;
use planwright_proof::Options;
use planwright_report::scorecard::comparison::{self, Contender};
use planwright_report::scorecard::{as_json, as_text};
use planwright_search::Advisor;
use planwright_search::Scorecard;
use planwright_store::LockFile;

use super::demo::scratch_in;
use super::tune::{Run, explain_unmeasured, nothing_judged};
use crate::arguments::{Search, one_of};
use crate::database::Database;
use crate::failure::{Exit, Failure};
use crate::model::ModelOptions;
use crate::progress::Progress;
use crate::{input, terminal};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub search: Search,
    /// Leave a proposer out, to see what it adds
    #[arg(long, value_name = "PROPOSER", value_parser = one_of(Proposer::SEARCHING.map(|it| (it.name(), it, ""))))]
    pub without: Option<Proposer>,
    #[command(flatten)]
    pub model: ModelOptions,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let search = &arguments.search;
    let mut options = Options { without: arguments.without, ..search.options() };
    if options.fixes.has_changes() {
        let cause = "scorecard looks for rewrites and steering alone";
        return Err(Failure::bad_input(cause, "leave the other kinds out of --fixes, or use tune"));
    }
    let statements = input::workload(&search.workload)?;
    let model = arguments.model.model(options.budget)?;
    // A model only steers, so rewrites would hide how it compares with the search.
    if model.is_some() && search.fixes.is_none() {
        options.fixes = Kinds::STEERING;
    }
    let mut database = search.open_database(&search.database.access)?;
    let mut take = |model| tune_and_score(model, &statements, &mut database, options);
    // The model goes first, since its server is the likelier to fail.
    let by_model = model.map(|model| take(Some(model))).transpose()?;
    let (run, card) = take(None)?;
    let findings = |card: &Scorecard| card.wrong() + card.regressions();
    let found = findings(&card) + by_model.as_ref().map_or(0, |(_, card)| findings(card));
    let (document, text) = match by_model {
        Some((models_run, models_card)) => {
            let stats = models_run.model.unwrap_or_default();
            let by_model = Contender {
                name: if arguments.model.with_search { "model and search" } else { "model" },
                card: models_card,
                candidates: stats.candidates,
                valid_candidates: stats.valid_candidates,
                tokens: stats.tokens(),
            };
            let both =
                [Contender::search(card, &Vec::from_iter(run.credits.into_values())), by_model];
            (comparison::as_json(&both), comparison::as_text(&both))
        }
        None => {
            let (credits, count) = (&run.credits, statements.len());
            (as_json(&card, credits, count), as_text(&card, credits, count))
        }
    };
    terminal::print_results(search.json, document, &text)?;
    Ok(if found > 0 { Exit::Finding } else { Exit::Done })
}

fn tune_and_score(
    model: Option<Model>,
    statements: &[Statement],
    database: &mut Database,
    options: Options,
) -> Result<(Run, Scorecard), Failure> {
    let scratch = scratch_in(&std::env::temp_dir())?;
    let lock = LockFile::at(&scratch.path().join("scorecard.lock"));
    let run = Run::of(
        model,
        statements,
        (database, Advisor::default()),
        options,
        &lock,
        Some(scratch.path()),
    )?;
    let tuning = run.start.elapsed();
    explain_unmeasured(&run.outcomes);
    if let Some(failure) = run.stopped.clone().or_else(|| nothing_judged(&run.outcomes)) {
        return Err(failure);
    }
    let progress = &mut Progress::new(statements.len(), Some(options.time));
    let card =
        Scorecard::take(database.backend(), &run.outcomes, tuning, options.timeout, progress)?;
    for cause in &card.unscored {
        terminal::line(&format!("warning: not timed again: {cause}"));
    }
    Ok((run, card))
}
