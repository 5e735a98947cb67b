//! `serve`: the [desk](crate::desk)'s answers over HTTP.
//!
//! ```text
//!        ┌─ api ───┐
//! Desk ──┼─ pages ─┼─ routes ─ access ─ http
//!        └─ MCP ───┘
//! ```

mod access;
mod api;
pub(crate) mod http;
mod openapi;
mod pages;
mod routes;

use std::net::TcpListener;

use anyhow::{Context, Result};

use self::access::Access;
pub(crate) use self::routes::plain;
use crate::cli::ServeArgs;
use crate::commands::session::Session;
use crate::console;
use crate::desk::{Desk, Keeping, USUAL_REFRESH};

/// What every request has. It lives as long as the process.
struct Server {
    desk: &'static Desk,
    access: Access,
}

/// Serves until the process is told to stop.
pub(crate) fn run(session: &Session, args: ServeArgs) -> Result<()> {
    args.scope.check_is_whole("serve")?;
    let (access, ServeArgs { listen, refresh, collect, scope, .. }) = (Access::of(&args)?, args);
    let collects = scope.source.store.is_some() && (collect || scope.source.is_live());
    let keeping = Keeping { refresh: refresh.unwrap_or(USUAL_REFRESH), is_eager: true, collects };
    let (desk, reader) = Desk::open(session, scope, keeping)?;
    let listener = TcpListener::bind(listen).with_context(|| format!("can't listen on {listen}"))?;
    console::note(&format!("serving on http://{}", listener.local_addr()?));
    let server: &Server = Box::leak(Box::new(Server { desk, access }));
    let _runtime = http::start(listener, Box::leak(Box::new(|request: &_| routes::answer(server, request))))?;
    reader.keep_reading(desk)
}
