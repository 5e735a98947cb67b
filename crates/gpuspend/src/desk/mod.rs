//! Answers any number of requests from the histories that it keeps at hand. `serve`, `mcp` and `ask` stand on it.
//!
//! ```text
//! source ─ Reader ─ Library ─ Edition ─ Visit ─ Answer
//! ```
//!
//! One thread reads windows in turn, and requests only ever look at what it has read.

mod answering;
pub(crate) mod asking;
mod edition;
mod library;
mod reader;
mod reply;
mod visit;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use report::documents::Statement;

pub(crate) use self::edition::Edition;
use self::library::Library;
pub(crate) use self::library::{Keeping, State};
pub(crate) use self::reader::Reader;
pub(crate) use self::reply::{Content, Refusal};
pub(crate) use self::visit::Visit;
use crate::cli::Scope;
use crate::commands::session::Session;

/// How old a history may get before it is read again.
pub(crate) const USUAL_REFRESH: Duration = Duration::from_secs(300);

/// It lives as long as the process.
pub(crate) struct Desk {
    session: Session<'static>,
    pub scope: &'static Scope,
    pub library: Library,
    /// Held while the source is read, so that many requests can't flood it.
    source: Mutex<()>,
    workers: reply::Workers,
    /// By the month as it was asked for.
    statements: Mutex<BTreeMap<String, (Instant, Statement)>>,
}

impl Desk {
    /// Nothing is read until the reader is set to work.
    pub fn open(session: &Session, scope: Scope, keeping: Keeping) -> Result<(&'static Self, Reader)> {
        let (scope, settings) = (&*Box::leak(Box::new(scope)), Box::leak(Box::new(session.settings.clone())));
        let session = Session {
            settings,
            named_file: session.named_file.map(|own| &*Box::leak(Box::from(own))),
            now: session.now,
        };
        let reader = Reader::new(&session, scope, &keeping)?;
        let library = Library::new(reader.main_window(), keeping);
        let desk = Self {
            session,
            scope,
            library,
            source: Mutex::default(),
            workers: Default::default(),
            statements: Mutex::default(),
        };
        Ok((Box::leak(Box::new(desk)), reader))
    }

    /// One that reads a window only when it is asked for.
    pub fn on_demand(session: &Session, scope: Scope) -> Result<&'static Self> {
        let (desk, reader) =
            Self::open(session, scope, Keeping { refresh: USUAL_REFRESH, is_eager: false, collects: false })?;
        thread::spawn(move || reader.keep_reading(desk));
        Ok(desk)
    }

    /// The session, as of now.
    pub fn session(&self) -> Session<'static> {
        Session { now: Timestamp::now().into(), ..self.session }
    }
}
