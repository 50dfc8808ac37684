//! The built-in search as a teacher. It searches out of sight, and then plays the shortest
//! conversation that comes to the same end, through the real tools.

use itertools::Itertools;
use planwright_measure::TIE;
use planwright_plan::action::{JoinChoice, JoinMethod, PlanAction};
use planwright_plan::settings::Knob;
use planwright_proof::TuneError;
use planwright_search::driven::{Choice, DrivenEpisode, PlanId};
use serde_json::json;

use crate::RolloutLimits;
use crate::chat::Conversation;
use crate::tools::Tool;

const PROPOSER: &str = "teacher";
/// Beyond the search's budget: one plan to show, and one more so that the budget never looks spent.
pub(super) const SPARE_PLANS: usize = 2;
/// A loser with more hints than this teaches more noise than form.
const MAX_HINTS_OF_A_LOSER: usize = 2;
/// The episode adds these by itself where a plan needs them.
const ADDED_SETTINGS: [Knob; 2] = [Knob::Jit, Knob::MaxWorkers];

pub(super) fn teach(
    episode: &mut DrivenEpisode,
    withhold_values: bool,
) -> Result<(Choice, Vec<Conversation>), TuneError> {
    // First, since a faster plan would cut off the run that counts the default's rows.
    let limits = RolloutLimits::new(2, None, withhold_values);
    let mut conversation = Conversation::open(episode, PROPOSER, limits)?;
    let winner = episode.search(SPARE_PLANS)?;
    let shown = Some(winner).filter(|&it| it != PlanId::DEFAULT).or_else(|| short_loser(episode));
    let lesson = match shown {
        Some(plan) => Some((episode.change(plan), plainest_action(episode, plan)?)),
        None => other_join_method(episode),
    };
    let Some((idea, action)) = lesson else { return Ok((Choice::default(), Vec::new())) };

    let action = serde_json::to_string(&action).unwrap_or_default();
    say(&mut conversation, episode, &format!("Try: {idea}."), Tool::EvaluateCandidate, &action)?;
    let (thought, tool) = match is_faster(episode, conversation.toolbox.pick(episode).plan()) {
        true => ("It is faster.", Tool::Finish),
        false => ("It is no faster.", Tool::KeepDefault),
    };
    say(&mut conversation, episode, thought, tool, "{}")?;
    let plans = vec![conversation.toolbox.pick(episode).plan()];
    Ok((Choice { plans, ..Choice::default() }, vec![conversation]))
}

pub(super) fn is_faster(episode: &DrivenEpisode, plan: PlanId) -> bool {
    episode.result(plan).ms().is_some_and(|ms| ms * TIE < episode.default_ms())
}

fn say(
    conversation: &mut Conversation,
    episode: &mut DrivenEpisode,
    thought: &str,
    tool: Tool,
    arguments: &str,
) -> Result<(), TuneError> {
    let call = json!({"function": {"name": tool.name(), "arguments": arguments}});
    let message = json!({"reasoning_content": thought, "tool_calls": [call]});
    conversation.step(episode, &message, false).map(drop)
}

fn short_loser(episode: &DrivenEpisode) -> Option<PlanId> {
    let hints = |plan: PlanId| without_added_settings(episode.action(plan)).hints();
    let ran = episode.plans().skip(1).filter(|&plan| episode.least_ms(plan).is_finite());
    let losers = ran.filter(|&it| !is_faster(episode, it) && hints(it) <= MAX_HINTS_OF_A_LOSER);
    losers.min_by_key(|&plan| hints(plan))
}

fn plainest_action(episode: &mut DrivenEpisode, plan: PlanId) -> Result<PlanAction, TuneError> {
    let action = episode.action(plan).clone();
    let plain = without_added_settings(&action);
    Ok(if plain != action && episode.gives(PROPOSER, &plain, plan)? { plain } else { action })
}

fn without_added_settings(action: &PlanAction) -> PlanAction {
    let mut plain = action.clone();
    plain.settings.retain(|name, _| !ADDED_SETTINGS.map(Knob::name).contains(&name.as_str()));
    plain
}

/// For the default plan's topmost join, which every order of its tables has.
fn other_join_method(episode: &DrivenEpisode) -> Option<(String, PlanAction)> {
    let join = episode.plan(PlanId::DEFAULT).joins(episode.graph()).into_iter().next()?;
    let method = if join.method == JoinMethod::Hash { JoinMethod::Merge } else { JoinMethod::Hash };
    let relations = episode.graph().names(&join.relations);
    let idea =
        format!("{method} instead of a {} over {}", join.method, relations.iter().join(", "));
    let joins = vec![JoinChoice { relations, force: Some(method), ..JoinChoice::default() }];
    Some((idea, PlanAction { joins, ..PlanAction::default() }))
}
