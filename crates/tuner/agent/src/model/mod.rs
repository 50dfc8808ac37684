//! A language model as the proposer.

mod client;
mod endpoint;
mod proxy;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::BackendError;
use planwright_proof::TuneError;
use planwright_search::driven::{Choice, DrivenEpisode, Driver};
use serde::Serialize;

use self::client::{ApiError, Client};
pub use self::endpoint::Endpoint;
use crate::RolloutLimits;
use crate::chat::Conversation;
use crate::tools::Pick;

pub struct Settings {
    pub name: String,
    pub endpoint: Endpoint,
    /// For one request.
    pub timeout: Duration,
    pub temperature: Option<f64>,
    /// For each statement. They share its budget, and one final choice.
    pub rollouts: usize,
    pub limits: RolloutLimits,
    /// Read and written in one rollout.
    pub tokens: u64,
    pub reply_tokens: u64,
    /// Whether the built-in search gets what the model leaves of the budget.
    pub with_search: bool,
}

/// What the model did for a workload.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct ModelStats {
    pub rollouts: usize,
    /// Those with a valid candidate.
    pub valid_rollouts: usize,
    /// Those that the model ended itself.
    pub finished_rollouts: usize,
    pub candidates: usize,
    pub valid_candidates: usize,
    pub turns: usize,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

impl ModelStats {
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens + self.completion_tokens
    }
}

pub struct Model {
    client: Client,
    pub stats: ModelStats,
}

impl Model {
    pub fn new(settings: Settings, interrupt: Arc<AtomicBool>) -> Model {
        Model { client: Client::new(settings, interrupt), stats: ModelStats::default() }
    }

    pub fn name(&self) -> &str {
        &self.client.settings.name
    }

    /// Also gives the rollouts behind the choice.
    pub(crate) fn choose(
        &mut self,
        episode: &mut DrivenEpisode,
    ) -> Result<(Choice, Vec<Conversation>), TuneError> {
        let Settings { rollouts, limits, with_search, .. } = self.client.settings;
        let deadline = Instant::now() + episode.time_left() / if with_search { 2 } else { 1 };
        let (mut conversations, mut cut_short) = (Vec::new(), None);
        while conversations.len() < rollouts && !episode.is_spent() && Instant::now() < deadline {
            let mut conversation = Conversation::open(episode, "model", limits)?;
            cut_short = self.run_rollout(episode, &mut conversation, deadline)?.or(cut_short);
            self.count(&conversation);
            conversations.push(conversation);
        }
        conversations.retain(|conversation| conversation.turns > 0);
        if conversations.is_empty() && !with_search {
            return match cut_short {
                Some(problem) => Err(BackendError::Obstructed(problem).into()),
                None if Instant::now() >= deadline => Err(TuneError::OutOfTime),
                None => Ok((Choice::default(), conversations)),
            };
        }
        let picks: Vec<Pick> = conversations.iter().map(|it| it.toolbox.pick(episode)).collect();
        let reported = picks.iter().max_by_key(|pick| **pick != Pick::NoValidCandidate);
        let mut choice = match with_search {
            // The search weighs the model's plans beside its own.
            true => Choice { plans: vec![episode.search(0)?], ..Choice::default() },
            false => Choice {
                plans: picks.iter().map(|pick| pick.plan()).collect(),
                reason: reported.and_then(|pick| pick.reason("the model")),
                ..Choice::default()
            },
        };
        choice
            .warnings
            .extend(cut_short.map(|it| Warning::new(WarningCode::ModelCutShort, it.to_string())));
        Ok((choice, conversations))
    }

    /// Gives what cut the rollout short. Its candidates count all the same.
    fn run_rollout(
        &mut self,
        episode: &mut DrivenEpisode,
        conversation: &mut Conversation,
        deadline: Instant,
    ) -> Result<Option<Problem>, TuneError> {
        let Settings { tokens, reply_tokens, .. } = self.client.settings;
        let end = self.stats.tokens().saturating_add(tokens);
        while !conversation.is_over() {
            let max_tokens = reply_tokens.min(end.saturating_sub(self.stats.tokens()));
            if max_tokens == 0 {
                let cause = format!("a rollout used its {tokens} tokens");
                return Ok(Some(Problem::new(cause, "raise --tokens")));
            }
            let tools = conversation.toolbox.offered(episode);
            let reply =
                match self.client.complete(&conversation.messages, tools, max_tokens, deadline) {
                    Ok(reply) => reply,
                    Err(ApiError::Rollout(problem)) => return Ok(Some(problem)),
                    Err(ApiError::OutOfTime) => {
                        return Ok(Some(Problem::new("the model's time ran out", "raise --time")));
                    }
                    Err(ApiError::Server(problem)) => {
                        return Err(BackendError::Unavailable(problem).into());
                    }
                    Err(ApiError::Interrupted) => return Err(BackendError::Interrupted.into()),
                };
            self.stats.prompt_tokens += reply.prompt_tokens;
            self.stats.completion_tokens += reply.completion_tokens;
            conversation.step(episode, &reply.message, reply.was_cut_off)?;
        }
        let cause = format!("a rollout used its {} turns", conversation.turns);
        Ok((!conversation.toolbox.has_ended()).then(|| Problem::new(cause, "raise --turns")))
    }

    fn count(&mut self, conversation: &Conversation) {
        let (stats, attempts) = (&mut self.stats, conversation.toolbox.attempts());
        stats.rollouts += 1;
        stats.valid_rollouts += usize::from(attempts.valid_candidates > 0);
        stats.finished_rollouts += usize::from(conversation.toolbox.has_ended());
        stats.candidates += attempts.candidates;
        stats.valid_candidates += attempts.valid_candidates;
        stats.turns += conversation.turns;
    }
}

impl Driver for Model {
    /// A result that a cap cut short must not outlive that cap.
    fn identity(&self) -> String {
        let Settings { name, rollouts, limits, with_search, tokens, reply_tokens, .. } =
            &self.client.settings;
        let RolloutLimits { candidates, turns, .. } = limits;
        format!(
            "model {name} {rollouts} {candidates} {with_search} {turns} {tokens} {reply_tokens}"
        )
    }

    fn drive(&mut self, episode: &mut DrivenEpisode) -> Result<Choice, TuneError> {
        Ok(self.choose(episode)?.0)
    }
}
