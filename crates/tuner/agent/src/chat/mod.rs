//! One rollout as a chat. Tuning, the teacher and reinforcement all go through it, so a model is
//! trained on exactly what it will be sent.

mod message;
mod parse;

use planwright_base::problem::Problem;
use planwright_proof::TuneError;
use planwright_search::driven::DrivenEpisode;
use serde_json::Value;

use self::message::{Function, ToolCall};
pub(crate) use self::message::{Message, Role};
use crate::tools::{Disclosure, Reply, Toolbox, opening};

pub(crate) const TASK: &str = "Find a faster plan for the SQL. Try plans with evaluate_candidate, \
                               then call finish, or keep_default if none is faster.";
const CALL_FORM: &str = r#"write <tool_call>{"name": NAME, "arguments": {...}}</tool_call>"#;

/// What one rollout may spend and see.
#[derive(Debug, Clone, Copy)]
pub struct RolloutLimits {
    /// Calls of `evaluate_candidate`, valid or not.
    pub candidates: usize,
    /// Assistant messages.
    pub turns: usize,
    pub withhold_values: bool,
}

impl RolloutLimits {
    /// Unless `turns` is given, there are enough to look at each candidate and a few tables.
    pub fn new(candidates: usize, turns: Option<usize>, withhold_values: bool) -> RolloutLimits {
        let turns = turns.unwrap_or(candidates.saturating_mul(2).saturating_add(6));
        RolloutLimits { candidates, turns, withhold_values }
    }
}

pub(crate) struct Conversation {
    pub messages: Vec<Message>,
    pub toolbox: Toolbox,
    pub turns: usize,
    max_turns: usize,
}

impl Conversation {
    pub fn open(
        episode: &mut DrivenEpisode,
        proposer: &'static str,
        RolloutLimits { candidates, turns, withhold_values }: RolloutLimits,
    ) -> Result<Conversation, TuneError> {
        let disclosure = Disclosure::of(episode, withhold_values)?;
        let opening = opening(episode, &disclosure)?;
        Ok(Conversation {
            messages: vec![Message::new(Role::System, TASK), Message::new(Role::User, opening)],
            toolbox: Toolbox::new(proposer, candidates, disclosure),
            turns: 0,
            max_turns: turns,
        })
    }

    pub fn is_over(&self) -> bool {
        self.toolbox.has_ended() || self.turns >= self.max_turns
    }

    /// Makes the message's calls in order. Gives the message as it is kept, then its replies.
    pub fn step(
        &mut self,
        episode: &mut DrivenEpisode,
        message: &Value,
        was_cut_off: bool,
    ) -> Result<&[Message], TuneError> {
        let assistant = parse::read(message);
        let cut_off = || Problem::new("the reply was cut off", "think less, and call one tool");
        let mut kept = Message::new(Role::Assistant, assistant.content);
        kept.reasoning_content = assistant.reasoning;
        let mut replies = Vec::new();
        for call in assistant.calls {
            let parsed =
                call.parsed().map_err(|problem| if was_cut_off { cut_off() } else { problem });
            let is_object = parsed.as_ref().is_ok_and(Value::is_object);
            let reply = self.toolbox.call(episode, &call.name, parsed)?;
            let id = self.unused_id(call.id, &kept.tool_calls);
            replies.push(Message {
                tool_call_id: Some(id.clone()),
                ..Message::new(Role::Tool, reply.text)
            });
            let arguments = if is_object { call.arguments } else { "{}".to_owned() };
            kept.tool_calls
                .push(ToolCall { id, function: Function { name: call.name, arguments } });
        }
        if replies.is_empty() {
            let problem = match assistant.unreadable {
                _ if was_cut_off => cut_off(),
                Some(cause) => Problem::new(format!("the call is unreadable: {cause}"), CALL_FORM),
                None => Problem::new("no tool was called", "call one"),
            };
            replies.push(Message::new(Role::User, Reply::refusal(&problem).text));
        }
        self.turns += 1;
        let start = self.messages.len();
        self.messages.extend([kept].into_iter().chain(replies));
        Ok(&self.messages[start..])
    }

    /// Some servers give no ids, and some the same one every time.
    fn unused_id(&self, given: Option<String>, beside: &[ToolCall]) -> String {
        let calls = || self.messages.iter().flat_map(|it| &it.tool_calls).chain(beside);
        let numbered = (calls().count() + 1..).map(|number| format!("call_{number}"));
        let mut ids = given.into_iter().chain(numbered);
        ids.find(|id| calls().all(|call| call.id != *id)).unwrap_or_default()
    }
}
