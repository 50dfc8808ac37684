//! Chat messages as OpenAI's API has them. Trajectories store these.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Message {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "function")]
pub(crate) struct ToolCall {
    pub id: String,
    pub function: Function,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Function {
    pub name: String,
    /// Always a JSON object, since servers refuse a history with anything else.
    pub arguments: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Message {
        let (reasoning_content, tool_calls, tool_call_id) = Default::default();
        Message { role, content: content.into(), reasoning_content, tool_calls, tool_call_id }
    }
}
