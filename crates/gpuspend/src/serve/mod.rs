//! `serve`: the commands' answers over HTTP.
//!
//! ```text
//! source ─ reader ─ Library ─ Edition ─┬─ api ───┬─ routes ─ access ─ http
//!                                      └─ pages ─┘
//! ```
//!
//! One thread reads windows in turn, and requests only ever look at what it has read.

mod access;
mod api;
mod edition;
mod http;
mod library;
mod openapi;
mod pages;
mod reader;
mod reply;
mod routes;

use std::net::TcpListener;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use self::access::Access;
use self::library::Library;
use self::reader::Reader;
use crate::cli::{Scope, ServeArgs};
use crate::commands::session::Session;
use crate::{BadUsage, console};

const DEFAULT_REFRESH: Duration = Duration::from_secs(300);

/// What every request has. It lives as long as the process.
struct Server {
    session: Session<'static>,
    scope: &'static Scope,
    access: Access,
    library: Library,
    /// Held while the source is read, so that a busy page can't flood it.
    source: Mutex<()>,
    workers: reply::Workers,
}

/// Serves until the process is told to stop.
pub(crate) fn run(session: &Session, args: ServeArgs) -> Result<()> {
    let args: &'static ServeArgs = Box::leak(Box::new(args));
    let scope = &args.scope;
    if !scope.filter().conditions().is_empty() || !scope.gates.is_empty() {
        return Err(BadUsage::error(
            "serve shows the whole fleet, and takes no filter or gate. Each page has its own filter",
        ));
    }
    let named_file = session.named_file.map(|path| &*Box::leak(Box::from(path)));
    let session = Session { settings: Box::leak(Box::new(session.settings.clone())), named_file, now: session.now };
    let (access, reader) = (Access::of(args)?, Reader::new(&session, args)?);
    let listener = TcpListener::bind(args.listen).with_context(|| format!("can't listen on {}", args.listen))?;
    console::note(&format!("serving on http://{}", listener.local_addr()?));
    let library = Library::new(reader.main_window(), args.refresh.unwrap_or(DEFAULT_REFRESH));
    let server = Box::leak(Box::new(Server {
        session,
        scope,
        access,
        library,
        source: Mutex::default(),
        workers: Default::default(),
    }));
    let _runtime = http::start(listener, server)?;
    reader.keep_reading(server)
}

impl Server {
    /// The session, as of now.
    fn session(&self) -> Session<'static> {
        Session { now: Timestamp::now().into(), ..self.session }
    }
}
