//! The protocol's side of the server. It has a thread of its own, so that it answers pings while a
//! statement runs, and passes each tool call on in order.

use std::sync::mpsc::Sender;

use planwright_plan::problem::Problem;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::chat::TASK;
use crate::tools::{Reply, cut_to};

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
        match (Handler { tools, calls }).serve((tokio::io::stdin(), tokio::io::stdout())).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|it| failed(it.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(error.to_string())),
        }
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    ended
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
