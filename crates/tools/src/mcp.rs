//! The tools over the Model Context Protocol, by its official SDK.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, LazyLock, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use app::{App, Error, Result, Session};
use model::{Exceeded, Limit};
use request::Selection;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, ReadBuf, Stdin};
use tokio::runtime::Builder;

use crate::tools::{INSTRUCTIONS, TOOLS, call, input_schema, output_schema};

/// Clients give up after a minute. The read goes on, and the next call gets it.
const READ_WAIT: Duration = Duration::from_secs(25);

const MESSAGE: Limit = Limit::mebibytes("a message", 1);

static LISTED: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let tool = |(name, description): (&'static str, &'static str)| {
        let hints = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
        Tool::new(name, description, input_schema(name))
            .with_raw_output_schema(output_schema(name).into())
            .with_annotations(hints)
    };
    TOOLS.map(tool).into()
});

/// Answers the protocol's messages.
pub struct Handler(App);

/// Answers until standard input ends.
pub fn over_stdio(app: App) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::failed)?;
    let refusal = Arc::new(OnceLock::new());
    let ended = runtime.block_on(async {
        match Handler(app)
            .serve((Lines { stdin: tokio::io::stdin(), length: 0, refusal: refusal.clone() }, tokio::io::stdout()))
            .await
        {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::failed(error)),
        }
    });
    // A read of standard input can't be cancelled.
    runtime.shutdown_background();
    refusal.get().map_or(ended, |exceeded| Err(Error::failed(exceeded)))
}

/// Standard input, which fails within a message that is too long. The SDK would hold all of it.
struct Lines {
    stdin: Stdin,
    length: usize,
    refusal: Arc<OnceLock<Exceeded>>,
}

impl AsyncRead for Lines {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stdin).poll_read(context, buffer))?;
        let new = &buffer.filled()[before..];
        self.length = new.iter().rev().position(|byte| *byte == b'\n').unwrap_or(self.length + new.len());
        Poll::Ready(MESSAGE.check(self.length).map_err(|exceeded| (*self.refusal.get_or_init(|| exceeded)).into()))
    }
}

/// The protocol as an HTTP service, without sessions. The server in front of it checks the host and the origin.
pub fn over_http(app: App) -> StreamableHttpService<Handler, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let config = config.disable_allowed_hosts().disable_allowed_origins();
    StreamableHttpService::new(move || Ok(Handler(app.clone())), Arc::default(), config)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("gpuspend", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(LISTED.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let app = self.0.clone();
        let work = tokio::task::spawn_blocking(move || {
            let (arguments, session) = (request.arguments.unwrap_or_default(), &mut Session::new(READ_WAIT));
            call(&app, session, &request.name, arguments, &Selection::default()).map(|(_, result)| result)
        });
        let result = work.await.map_err(|_| ErrorData::internal_error("gpuspend failed on this call", None))?;
        Ok(result
            .map_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error)]), CallToolResult::structured)
            .into())
    }
}
