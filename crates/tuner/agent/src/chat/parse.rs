//! Reads an assistant's message in any of the forms that servers and small models give it.

use std::collections::HashMap;

use planwright_base::problem::Problem;
use serde_json::Value;
use serde_json::value::RawValue;

/// Further calls in one message are dropped.
const MAX_CALLS: usize = 16;
const CALL_START: &str = "<tool_call>";

#[derive(Debug, Default)]
pub(super) struct ParsedMessage {
    pub content: String,
    pub reasoning: String,
    pub calls: Vec<Call>,
    /// What was wrong with a call in the text, which then stays in `content`.
    pub unreadable: Option<String>,
}

#[derive(Debug)]
pub(super) struct Call {
    pub id: Option<String>,
    pub name: String,
    /// As written: a model learns its own order of keys.
    pub arguments: String,
}

impl Call {
    pub fn parsed(&self) -> Result<Value, Problem> {
        serde_json::from_str(&self.arguments).map_err(|error| {
            Problem::new(format!("the arguments are not JSON: {error}"), "send one whole object")
        })
    }
}

pub(super) fn read(message: &Value) -> ParsedMessage {
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let (thought, text) = without_thought(&text);
    let given = ["reasoning_content", "reasoning"].iter().find_map(|key| message[key].as_str());
    let reasoning = given.filter(|it| !it.is_empty()).unwrap_or(thought).trim().to_owned();
    let mut assistant = ParsedMessage { reasoning, ..ParsedMessage::default() };
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        let id = call["id"].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        let function = call.get("function").unwrap_or(call);
        let name = function["name"].as_str().unwrap_or_default().to_owned();
        assistant.calls.push(Call {
            id,
            name,
            arguments: unwrapped(&function["arguments"].to_string()),
        });
    }
    if assistant.calls.is_empty() {
        take_calls(text, &mut assistant);
    } else {
        assistant.content = text.to_owned();
    }
    assistant.calls.truncate(MAX_CALLS);
    ParsedMessage { content: assistant.content.trim().to_owned(), ..assistant }
}

/// A chat template may have opened the thought itself, and a cut-off reply never closes it.
fn without_thought(text: &str) -> (&str, &str) {
    let opened = text.trim_start().strip_prefix("<think>");
    let unclosed = opened.map_or(("", text), |thought| (thought, ""));
    opened.unwrap_or(text).split_once("</think>").unwrap_or(unclosed)
}

fn take_calls(mut text: &str, assistant: &mut ParsedMessage) {
    while let Some((before, after)) = text.split_once(CALL_START) {
        assistant.content += before;
        text = match call_at(after) {
            Ok((call, rest)) => {
                assistant.calls.push(call);
                // A server may have taken the closing tag for a stop word.
                rest.trim_start().strip_prefix("</tool_call>").unwrap_or(rest)
            }
            Err(cause) => {
                assistant.unreadable = Some(cause);
                assistant.content += CALL_START;
                after
            }
        };
        if assistant.calls.len() >= MAX_CALLS || assistant.unreadable.is_some() {
            break;
        }
    }
    assistant.content += text;
}

/// Also gives the text after it.
fn call_at(text: &str) -> Result<(Call, &str), String> {
    let mut objects =
        serde_json::Deserializer::from_str(text).into_iter::<HashMap<String, &RawValue>>();
    let fields = objects.next().ok_or("it is empty")?.map_err(|error| error.to_string())?;
    let name = fields.get("name").and_then(|name| serde_json::from_str(name.get()).ok());
    let arguments = fields.get("arguments").or(fields.get("parameters"));
    let arguments = unwrapped(arguments.map_or("null", |it| it.get()));
    let call = Call { id: None, name: name.ok_or("it has no name")?, arguments };
    Ok((call, &text[objects.byte_offset()..]))
}

/// Arguments come as an object, as a string that holds one, or not at all.
fn unwrapped(json: &str) -> String {
    let inner = serde_json::from_str::<String>(json).unwrap_or_else(|_| json.to_owned());
    if ["", "null"].contains(&inner.trim()) { "{}".to_owned() } else { inner }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn calls(message: Value) -> Vec<String> {
        read(&message).calls.iter().map(|it| format!("{} {}", it.name, it.arguments)).collect()
    }

    #[test]
    fn every_form_of_a_call_reads_the_same() {
        let structured = |arguments| json!({"tool_calls": [{"function": {"name": "f", "arguments": arguments}}]});
        for message in [
            structured(json!({"a": 1})),
            structured(json!(r#"{"a":1}"#)),
            json!({"content": r#"<tool_call> {"name": "f", "arguments": {"a":1}} </tool_call>"#}),
            json!({"content": r#"So: <tool_call>{"arguments": "{\"a\":1}", "name": "f"}"#}),
            json!({"content": [{"text": r#"<tool_call>{"name":"f","parameters":{"a":1}}"#}]}),
        ] {
            assert_eq!(calls(message), [r#"f {"a":1}"#]);
        }
        assert_eq!(calls(structured(json!(""))), ["f {}"]);
    }

    #[test]
    fn a_call_inside_a_thought_is_not_made() {
        let call = r#"<tool_call>{"name": "finish"}</tool_call>"#;
        let assistant =
            read(&json!({"content": format!("<think>{call}?</think> Yes.{call}{call}")}));
        assert_eq!(
            (assistant.reasoning, assistant.content),
            (format!("{call}?"), "Yes.".to_owned())
        );
        assert_eq!(assistant.calls.len(), 2);
        assert!(calls(json!({"content": format!("<think>{call}")})).is_empty());
    }

    #[test]
    fn a_broken_call_stays_in_the_text() {
        let deep = format!("<tool_call>{{\"name\":{}", "[".repeat(100_000));
        for text in ["<tool_call>", "<tool_call>{}", r#"<tool_call>{"name": "f", "ar"#, &deep] {
            let assistant = read(&json!({"content": text}));
            assert!(
                assistant.calls.is_empty()
                    && assistant.unreadable.is_some()
                    && assistant.content == text
            );
        }
        let flood = r#"<tool_call>{"name": "f"}"#.repeat(1000);
        assert_eq!(calls(json!({"content": flood})).len(), MAX_CALLS);
    }
}
