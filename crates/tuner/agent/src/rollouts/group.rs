//! The rollouts of one statement. They share its default's time and each plan's first runs, and
//! see nothing of each other.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use planwright_base::locked;
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_proof::TuneError;
use planwright_search::driven::{DrivenEpisode, PlanId, Speedup};
use serde::Serialize;
use serde_json::{Value, json};

use super::advantage::{Measured, Reward, rewards};
use super::pool::{EpisodeHandle, Pending};
use crate::RolloutLimits;
use crate::chat::Conversation;
use crate::tools::{Attempts, Pick, Tool};

pub(super) struct Group {
    pub name: String,
    pub handle: EpisodeHandle,
    /// The rollouts' numbers.
    pub rollouts: std::ops::Range<u64>,
    conversations: Arc<Mutex<Vec<Conversation>>>,
}

#[derive(Serialize)]
struct Score {
    rollout: u64,
    #[serde(flatten)]
    reward: Reward,
    #[serde(flatten)]
    attempts: Attempts,
    turns: usize,
}

impl Group {
    pub fn new(name: String, handle: EpisodeHandle, rollouts: std::ops::Range<u64>) -> Group {
        Group { name, handle, rollouts, conversations: Arc::default() }
    }

    pub fn begin(&self, limits: RolloutLimits) -> Pending<Value> {
        let (conversations, rollouts) = (self.conversations.clone(), self.rollouts.clone());
        self.handle.submit(move |episode| {
            let mut conversations = locked(&conversations);
            for _ in rollouts.clone() {
                conversations.push(Conversation::open(episode, "model", limits)?);
            }
            Ok(json!({
                "rollouts": rollouts.collect_vec(),
                "messages": conversations.first().map(|it| &it.messages),
                "tools": Tool::ALL.map(Tool::definition),
            }))
        })
    }

    /// `rollout` is one of this group's.
    pub fn step(&self, rollout: u64, message: Value, was_cut_off: bool) -> Pending<Value> {
        let (conversations, at) = (self.conversations.clone(), rollout - self.rollouts.start);
        self.handle.submit(move |episode| {
            let conversation = &mut locked(&conversations)[at as usize];
            if conversation.is_over() {
                let problem = Problem::new("the rollout is done", "score its group");
                return Err(BackendError::Refused(problem).into());
            }
            let added = conversation.step(episode, &message, was_cut_off)?.to_vec();
            let offered = conversation.toolbox.offered(episode).iter().map(|tool| tool.name());
            Ok(json!({
                "message": added.first(),
                "replies": added.get(1..),
                "offered": offered.collect_vec(),
                "done": conversation.is_over(),
            }))
        })
    }

    pub fn score(&self, pairs: usize) -> Pending<Value> {
        let (conversations, rollouts) = (self.conversations.clone(), self.rollouts.clone());
        self.handle.submit(move |episode| {
            let conversations = locked(&conversations);
            let measured: Vec<_> =
                conversations.iter().map(|it| measure(episode, it, pairs)).try_collect()?;
            let scores = rollouts.zip(rewards(&measured)).zip(conversations.iter());
            let scores = scores.map(|((rollout, reward), it)| Score {
                rollout,
                reward,
                attempts: it.toolbox.attempts(),
                turns: it.turns,
            });
            Ok(json!({"default_ms": episode.default_ms(), "rollouts": scores.collect_vec()}))
        })
    }
}

fn measure(
    episode: &mut DrivenEpisode,
    conversation: &Conversation,
    pairs: usize,
) -> Result<Measured<PlanId>, TuneError> {
    Ok(match conversation.toolbox.pick(episode) {
        Pick::NoValidCandidate => Measured::Invalid,
        Pick::KeptDefault => Measured::KeptDefault,
        Pick::RepeatedDefault => Measured::RepeatedDefault,
        Pick::Plan(plan) => {
            let Speedup { ratio, timed_out } = episode.time_against_default(plan, pairs)?;
            Measured::Candidate { plan, speedup: ratio, timed_out }
        }
    })
}
