//! Advises an ANALYZE of each table that the planner knows nothing about.
//!
//! No estimate need be seen to be wrong: the harm may be inside a recursion, or with other values.

use planwright_proof::TuneError;
use planwright_proof::episode::Episode;

pub(crate) fn advise(episode: &mut Episode, advice: &mut Vec<String>) -> Result<(), TuneError> {
    let missing = episode.session.missing_statistics();
    for change in missing.or_else(|error| error.of_statement().map(|_| Vec::new()))? {
        let command = change.sql() + ";";
        if !advice.iter().any(|line| line.contains(&command)) {
            advice.push(command);
        }
    }
    Ok(())
}
