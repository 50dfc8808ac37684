//! The built-in proposer. It offers the likeliest and simplest actions first, so that a small
//! budget is well spent, and then builds on whichever leads.

mod edits;
mod feedback;
mod orders;
mod settings;

use planwright_plan::action::PlanAction;

use crate::TuneError;
use crate::episode::{DEFAULT, Episode};

/// Rounds of improving the leader. Each must find a new one for the next to start.
const MOST_CLIMBS: usize = 4;

pub(crate) fn search(episode: &mut Episode, locked: Option<&PlanAction>) -> Result<(), TuneError> {
    episode.observe(DEFAULT)?;
    let unhinted = episode.statement.has_hint().then(PlanAction::default);
    offer(episode, "unhinted", unhinted)?;
    offer(episode, "locked", locked.cloned())?;
    offer(episode, "settings", settings::wider_join_search(episode.analysis()))?;

    let base = leader(episode);
    offer(episode, "settings", settings::likeliest(&base))?;
    feedback::feed_back(episode, &base)?;
    edits::edit_leader(episode)?;
    orders::reorder_leader(episode)?;
    offer(episode, "settings", settings::switch_sets(&base))?;

    for _ in 0..MOST_CLIMBS {
        let before = episode.best();
        offer(episode, "settings", settings::likeliest(&leader(episode)))?;
        offer(episode, "settings", settings::rarer(&leader(episode)))?;
        edits::edit_leader(episode)?;
        if episode.best() == before {
            break;
        }
    }
    Ok(())
}

fn leader(episode: &Episode) -> PlanAction {
    episode.trials()[episode.best()].action.clone()
}

fn offer(
    episode: &mut Episode,
    proposer: &str,
    actions: impl IntoIterator<Item = PlanAction>,
) -> Result<(), TuneError> {
    for action in actions {
        if action.settings.keys().all(|name| episode.analysis().settings.contains_key(name)) {
            episode.evaluate(proposer, &action)?;
        }
    }
    Ok(())
}
