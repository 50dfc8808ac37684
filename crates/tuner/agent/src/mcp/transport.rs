//! The protocol's side of the server. It has a thread of its own, so that it answers pings while a
//! statement runs, and passes each tool call on in order.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use planwright_base::cut_to;
use planwright_base::problem::Problem;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout, duplex,
};
use tokio::sync::{Mutex, oneshot};

use crate::chat::TASK;
use crate::tools::Reply;

const MAX_LINE_BYTES: u64 = DEFAULT_MAX_LINE_LENGTH as u64;
const PIPE_BYTES: usize = 64 << 10;

pub(super) struct Call {
    pub name: String,
    pub arguments: Value,
    answer: oneshot::Sender<CallToolResult>,
}

impl Call {
    pub fn answer(self, reply: Reply, structured: Option<Value>) {
        let content = vec![ContentBlock::text(reply.text)];
        let mut result = match reply.is_error {
            true => CallToolResult::error(content),
            false => CallToolResult::success(content),
        };
        result.structured_content = structured;
        // The client may have given up waiting.
        let _ = self.answer.send(result);
    }

    pub fn refuse(self, problem: &Problem) {
        self.answer(Reply::refusal(problem), None);
    }
}

struct Handler {
    tools: Vec<Tool>,
    calls: Sender<Call>,
}

/// Returns when the client closes standard input.
pub(super) fn serve(tools: Vec<Tool>, calls: Sender<Call>) -> Result<(), Problem> {
    let failed = |cause: String| {
        let cause = format!("the MCP session failed: {}", cut_to(&cause, 300));
        Problem::new(cause, "let an MCP client start this command")
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|error| failed(error.to_string()))?;
    let ended = runtime.block_on(async {
        let ((requests, input), (output, replies)) = (duplex(PIPE_BYTES), duplex(PIPE_BYTES));
        let stdout = Arc::new(Mutex::new(tokio::io::stdout()));
        tokio::spawn(validate_lines(requests, stdout.clone()));
        let relaying = tokio::spawn(relay(replies, stdout));
        let ended = match (Handler { tools, calls }).serve((input, output)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|it| failed(it.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(error.to_string())),
        };
        // If that fails, the client has gone.
        let _ = relaying.await;
        ended
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    ended
}

/// Answers each line that is not JSON, which `rmcp` would drop in silence, and hands on the others.
async fn validate_lines(mut requests: DuplexStream, stdout: Arc<Mutex<Stdout>>) -> io::Result<()> {
    let mut stdin = BufReader::new(tokio::io::stdin());
    // For the rest of a line that is over the limit: whether its start was handed on.
    let mut unfinished = None;
    loop {
        let mut part = Vec::new();
        if (&mut stdin).take(MAX_LINE_BYTES).read_until(b'\n', &mut part).await? == 0 {
            return Ok(());
        }
        let is_whole = part.ends_with(b"\n");
        let text = part.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&part).trim_ascii();
        let is_forwarded = match unfinished {
            Some(is_forwarded) => is_forwarded,
            None if text.is_empty() => false,
            // `rmcp` refuses it under the request's own id.
            None if part.len() as u64 == MAX_LINE_BYTES && text.starts_with(b"{") => true,
            None => match serde_json::from_slice::<Value>(text) {
                Ok(_) => true,
                Err(error) => {
                    let error = ErrorData::parse_error(format!("Parse error: {error}"), None);
                    let reply = json!({"jsonrpc": "2.0", "id": null, "error": error});
                    send(&stdout, format!("{reply}\n").as_bytes()).await?;
                    false
                }
            },
        };
        if is_forwarded {
            requests.write_all(&part).await?;
        }
        unfinished = (!is_whole).then_some(is_forwarded);
    }
}

/// A line at a time, so that a parse error never lands inside a reply.
async fn relay(replies: DuplexStream, stdout: Arc<Mutex<Stdout>>) -> io::Result<()> {
    let (mut replies, mut line) = (BufReader::new(replies), Vec::new());
    while replies.read_until(b'\n', &mut line).await? > 0 {
        send(&stdout, &std::mem::take(&mut line)).await?;
    }
    Ok(())
}

async fn send(stdout: &Mutex<Stdout>, line: &[u8]) -> io::Result<()> {
    let mut stdout = stdout.lock().await;
    stdout.write_all(line).await?;
    stdout.flush().await
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("planwright", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "Call start_episode for each statement. {TASK} finish races the choice against \
                 the default, and locks it only if it wins with the same rows."
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (answer, result) = oneshot::channel();
        let (name, arguments) = (request.name.into_owned(), request.arguments.unwrap_or_default());
        let _ = self.calls.send(Call { name, arguments: arguments.into(), answer });
        let stopped = |_| ErrorData::internal_error("planwright is stopping", None);
        Ok(result.await.map_err(stopped)?.into())
    }
}
